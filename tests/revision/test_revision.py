"""`compare` and `export`, on a small study and its revision."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

import omicsweave
from omicsweave.cli import main
from omicsweave.revision.compare import compare
from tests.prepare.helpers import prepare
from tests.support import read_result, run_steps


def study(folder, seed=1, **keys):
    blocks = {
        "mrna": {"simulate": "expression", "kind": "expression"},
        "protein": {"simulate": "protein", "kind": "intensity"},
        "cn": {"simulate": "copy_number", "kind": "copy_number"},
    }
    methods = {"snf": {"k": 3}, "ajive": {}, "cis_correlation": {}, "diablo": {"repeats": 1}}
    methods["npc"] = {"permutations": 200}
    cohort = {
        "simulation": {"n_samples": 45, "n_genes": 200, "n_proteins": 30, "n_normals": 0},
        "samples": {"simulate": "samples"},
        "label": "subtype",
        "patient": "patient",
        "blocks": blocks,
        "methods": methods | keys.pop("methods", {}),
    }
    config = {"seed": seed, "cohorts": {"c": cohort | keys}}
    return run_steps(folder, config, only=("simulate", "prepare", *methods))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return study(tmp_path_factory.mktemp("old"))


def edited(old, folder, name, change):
    """Copy the results, and change one table."""
    new = shutil.copytree(old, folder / "new")
    change(read_result(new / "c" / name)).to_csv(
        new / "c" / name, sep="\t", index=False, na_rep="NA"
    )
    return compare(old, new)


def test_a_copy_has_no_changes(old, tmp_path):
    changes = compare(old, shutil.copytree(old, tmp_path / "copy"))
    assert changes.lines == ["Cohort c", "  Nothing changed."]
    assert all(table.empty for table in changes.tables.values())


def test_a_revision_shows_its_settings_samples_clusters_and_drivers(old, tmp_path, capsys):
    methods = {"snf": {"k": 2}, "cis_correlation": {"max_genes": 3}}
    new = study(tmp_path, exclude=["P01-T"], methods=methods)
    assert main(["compare", str(old), str(new), "--outdir", str(tmp_path / "changes")]) == 0
    said = capsys.readouterr().out
    for words in ("snf: k: 3 -> 2", "1 sample removed: P01-T", "3 -> 2 clusters", "drivers lost"):
        assert words in said
    before, after = (omicsweave.load(folder)["c"] for folder in (old, new))
    listed = [
        set(r.drivers["cis_correlation"].genes.query("listed")["gene"]) for r in (before, after)
    ]
    drivers = read_result(tmp_path / "changes/changed_drivers.tsv")
    lost = drivers.query("run == 'cis_correlation' and change == 'lost'")
    assert set(lost["gene"]) == listed[0] - listed[1]


def test_renamed_clusters_move_nobody_and_a_moved_patient_is_named(old, tmp_path):
    def change(table):
        other = table.loc[table["cluster"] != table["cluster"][0], "cluster"].iloc[0]
        table.loc[0, "cluster"] = other
        return table.assign(cluster="new " + table["cluster"].astype(str))[::-1]

    moved = edited(old, tmp_path, "snf/clusters.tsv", change).tables["clusters"]
    assert moved[["sample", "patient"]].to_numpy().tolist() == [["P01-T", "P01"]]


def test_factors_are_paired_by_their_scores(old, tmp_path):
    def change(table):
        first, second = table.columns[1:3]
        return table.assign(**{first: -table[second], second: table[first]})

    rows = edited(old, tmp_path, "ajive/scores.tsv", change).tables["scores"]
    np.testing.assert_allclose(rows["correlation"], [1, -1])
    assert rows["old"].tolist() == rows["new"].tolist()[::-1]


def test_a_changed_accuracy_is_shown(old, tmp_path):
    def change(table):
        return table.assign(estimate=table["estimate"] - 0.25 * (table["measure"] == "accuracy"))

    rows = edited(old, tmp_path, "diablo/performance.tsv", change).tables["performance"]
    assert rows["measure"].str.endswith("accuracy").all()
    np.testing.assert_allclose(rows["old"] - rows["new"], [0.25])


def test_a_feature_that_is_no_longer_significant_is_named(old, tmp_path):
    best = read_result(old / "c/npc/features.tsv").nsmallest(1, "q_value")["feature"].item()

    def change(table):
        return table.assign(q_value=table["q_value"].mask(table["feature"] == best, 0.5))

    lines = edited(old, tmp_path, "npc/features.tsv", change).lines
    assert any(f"1 significant feature lost: {best}" in line for line in lines)


def test_export_reads_back_as_a_cohort_with_its_results(old, tmp_path):
    assert main(["export", str(old), "--to", str(tmp_path)]) == 0
    assert main(["export", str(old), "--to", str(tmp_path)]) == 0
    path, results = str(tmp_path / "c.h5mu"), omicsweave.load(old)["c"]
    blocks = {name: (path, "continuous", {"object": name}) for name in ("mrna", "protein")}
    again = prepare(tmp_path, blocks, path)
    for name in blocks:
        expected = results.cohort.blocks[name].values
        pd.testing.assert_frame_equal(again.blocks[name].values, expected, check_like=True)
    assert again.samples["snf_cluster"].to_dict() == results.subtypes["snf"].labels.to_dict()
    with h5py.File(path) as root:
        assert root["obsm/protein"][()].sum() == len(results.cohort.blocks["protein"].values) < 45
        names = (root[key].asstr()[()] for key in ("obs/_index", "uns/obsm_columns/X_ajive"))
        stored, scores = (
            pd.DataFrame(root["obsm/X_ajive"][()], *names),
            results.factors["ajive"].scores,
        )
        np.testing.assert_allclose(stored.loc[scores.index, scores.columns], scores)


def test_export_spares_a_file_of_the_users(old, tmp_path, capsys):
    (tmp_path / "c.h5mu").write_text("mine")
    assert main(["export", str(old), "--to", str(tmp_path)]) == 1
    assert (tmp_path / "c.h5mu").read_text() == "mine"
    assert main(["export", str(old), "--cohort", "d"]) == 1
    assert "no cohort 'd'" in capsys.readouterr().err
