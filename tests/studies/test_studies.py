"""The shipped studies, from an empty cache to their section, against the local server."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import InputError
from omicsweave.io.output import read_json
from omicsweave.studies import drivers_2020, simulations_2020, subtypes_2020
from tests.studies import public
from tests.support import load_block, load_sheet, material, read_result, run_steps

#: Other tests cover each run's own section; the benchmarks run the studies whole.
FOLLOW_UP = ("quality", "interpret", "compare", "report")


def run_study(folder, config, skip=FOLLOW_UP):
    outdir = run_steps(folder, config, skip)
    for path in outdir.glob("*/*/summary.json"):
        assert read_json(path).get("status", "ok") == "ok", (path, read_json(path)["reason"])
    table = read_result(outdir / "study" / "comparison.tsv")
    return outdir, table.set_index(["task", "method", "measure"]).sort_index()


def keep_runs(config, cohort, *names):
    methods = config["cohorts"][cohort]["methods"]
    return config["cohorts"][cohort] | {"methods": {name: methods[name] for name in names}}


@pytest.mark.long
def test_drivers(services, tmp_path):
    config = public.study_config("drivers_2020", services, tmp_path / "cache")
    config["cohorts"] = {k: v for k, v in config["cohorts"].items() if k.startswith("skcm")}
    public.publish_drivers(services, {"SKCM": (50, 60, 51, 62)}, n_genes=400)
    outdir, table = run_study(tmp_path, config)

    # Metastases are tumours; 40 silent genes and 40 with a gap in an unused sample are dropped.
    inputs = table.loc["skcm", "input, methylation"]
    assert inputs.loc["tumours"].tolist() == [366, 50, 59]
    assert inputs.loc["genes"].tolist() == [16045, 320, 360]
    assert table.loc[("skcm", "input, copy number", "genes"), "same_settings"] < 320
    folds = table.xs("fold over chance", level="measure")["same_settings"].dropna()
    assert len(folds) == 6
    assert (folds > 1).all()
    lists = read_result(outdir / "study" / "top_lists.tsv").query("settings == 'same_settings'")
    sizes = table.xs("genes listed", level="measure").loc["skcm", "same_settings"].dropna()
    assert lists.groupby("method").size().to_dict() == sizes.to_dict()
    terms = read_result(outdir / "study" / "term_overlap.tsv")
    assert set(terms["collection"]) == {"go_bp", "go_cc", "go_mf", "reactome"}
    assert len(list(outdir.glob("study/figures/venn_*.svg"))) == 2


@pytest.mark.long
def test_subtypes_pairs_the_liver_files_by_their_token(services, tmp_path):
    config = public.study_config("subtypes_2020", services, tmp_path / "cache")
    public.publish_simulated_gbm(services, config)
    public.publish_liver(services, n_genes=400, n_probes=1000)
    config["cohorts"] = {
        "gbm": keep_runs(config, "gbm", "snf_2020", "ensemble"),
        "liver_3class_2020": keep_runs(config, "liver_3class_2020", "snf"),
        "liver_2class": keep_runs(config, "liver_2class", "ensemble"),
    }
    outdir, table = run_study(tmp_path, config)
    accuracy = table.xs("accuracy", level="measure")
    assert accuracy.loc[("liver_3class", "snf"), "published"] == 0.67
    assert accuracy.loc[("liver_3class", "snf"), "same_settings"] > 0.7
    assert accuracy.loc[("liver_2class", "ensemble"), "defaults"] > 0.8
    tested = read_result(outdir / "gbm/ensemble/predictions.tsv").query("evaluation == 'test'")
    assert len(tested) == 25
    right = (tested["label"] == tested["predicted"]).mean()
    assert accuracy.loc[("gbm", "ensemble"), "defaults"] == pytest.approx(right)


@pytest.mark.long
def test_breast(services, tmp_path):
    config = public.study_config("breast_2021", services, tmp_path / "cache")
    public.publish_breast(services, n_samples=60, n_genes=200)
    breast = keep_runs(config, "breast", "ajive_2021", "component_models_2021", "ajive")
    breast["methods"]["component_models_2021"] |= {"folds": 3, "trees": 20}
    _, table = run_study(tmp_path, config | {"cohorts": {"breast": breast}})
    assert table.dropna(subset="published")["same_settings"].notna().all()
    assert table.loc["breast", "ajive"]["defaults"].notna().all()
    assert table.loc[("breast", "component_models", "AUC, logistic, pca"), "same_settings"] > 0.8
    assert len(services.requests) == 1


@pytest.mark.long
def test_stategra(services, tmp_path):
    config = public.study_config("stategra", services, tmp_path / "cache")
    public.publish_simulated_stategra(services)
    config["cohorts"]["platforms"]["methods"]["npc_published"]["permutations"] = 99
    outdir, table = run_study(tmp_path, config)
    counts = table[~table.index.get_level_values("measure").str.startswith("VAF")]
    assert len(counts) == 15
    assert counts.notna().all(axis=None)
    paired = [
        read_json(path)["n_paired_patients"] for path in sorted(outdir.glob("*/npc*/summary.json"))
    ]
    assert paired == [16, 0]


def test_simulations_reach_a_report_without_a_network(services, tmp_path):
    config = public.study_config("simulations_2020", services, tmp_path / "cache")
    methods = {name: config["designs"]["methods"][name] for name in ("snf_2020", "snf", "ensemble")}
    sizes = {"scenarios": ["A", "C"], "n_samples": [30, 60], "noisy": [False], "seeds": 2}
    config["designs"] |= sizes | {"methods": methods}
    outdir, table = run_study(tmp_path, config, skip=())
    accuracy = table.loc["A, 60 samples", "snf", "accuracy"]
    assert accuracy["published"] == 0.73
    assert accuracy["same_settings"] < 0.8 < accuracy["defaults"]
    assert np.isnan(table.loc[("A, 30 samples", "snf", "accuracy"), "published"])
    needed = read_result(outdir / "study/samples_needed.tsv").set_index(["scenario", "run"])
    assert needed.loc[("A", "snf"), "samples_needed"] == 30
    assert needed.loc["C", "samples_needed"].isna().all()
    assert "Mean accuracy over the designs" in (outdir / "report.html").read_text()
    assert services.requests == []


def test_simulations_refuse_a_method_that_gives_no_classes(tmp_path):
    with pytest.raises(InputError, match=r"designs\.methods\.mofa"):
        run_steps(tmp_path, {"study": "simulations_2020", "designs": {"methods": ["mofa"]}})


def test_samples_needed_ignores_a_lucky_small_size():
    fits = pd.DataFrame({"n_samples": [30, 60, 90, 120], "accuracy": [0.95, 0.8, 0.9, 0.93]})
    fits = fits.assign(scenario="A", noisy=False, run="snf")
    assert simulations_2020.samples_needed(fits, 0.9)["samples_needed"].item() == 90


@pytest.mark.long
def test_the_real_glioblastomas_give_the_published_snf_accuracy(services, tmp_path):
    config = public.study_config("subtypes_2020", services, tmp_path / "cache")
    sheet = load_sheet("gbm_subtypes")
    assert set(config["cohorts"]["gbm"]["split"]) == set(sheet.index[sheet["split"] == "test"])
    blocks = {name: load_block("gbm_subtypes", name) for name in ("mrna", "methylation", "protein")}
    public.publish_gbm(services, blocks, sheet["label"])
    _, table = run_study(
        tmp_path, config | {"cohorts": {"gbm": keep_runs(config, "gbm", "snf_2020")}}
    )
    assert table.loc[("gbm", "snf", "accuracy"), "same_settings"] == pytest.approx(0.63)


@pytest.mark.long
def test_the_real_stategra_data_give_the_published_figures(services, tmp_path):
    config = public.study_config("stategra", services, tmp_path / "cache")
    public.publish_real_stategra(services, material("data/stategra_gbm").parent)
    config["cohorts"] = {
        "components": keep_runs(config, "components", "disco_published", "jive_published"),
        "features": keep_runs(config, "features", "feature_clustering_published"),
    }
    _, table = run_study(tmp_path, config)
    table = table.drop("o2pls", level="method")
    assert len(table) == 23
    np.testing.assert_allclose(table["same_settings"], table["published"], atol=5e-5)


def test_the_published_figures_are_copied_rightly():
    tools = {"SNF": "snf", "BCC": "bcc", "iClusterPlus": "icluster", "mixOmics": "diablo"}
    tasks = {"gbm_4class": "gbm", "hpc_binary": "liver_2class", "hpc_3class": "liver_3class"}
    for row in read_result(material("reference/published/subtypes/table6.tsv")).itertuples():
        assert subtypes_2020.FIGURES[tasks[row.task], tools[row.tool]][:2] == (
            row.accuracy,
            row.mean_f1,
        )

    scores = read_result(material("reference/published/subtypes/simulation_scores.tsv"))
    scores = scores.assign(method=scores["tool"].map(tools), noisy=scores["noisy"] == 1)
    assert len(simulations_2020.published_scores().merge(scores)) == 64

    figures = {value[:3]: value.value for value in drivers_2020.published_values()}
    for row in read_result(
        material("reference/published/drivers/overlap_vs_chance.tsv")
    ).itertuples():
        sort = "methylation" if "methyl" in row.method else "copy number"
        key = (row.cohort.lower(), f"{row.method.removesuffix('_methylation')}, {sort}")
        assert figures[*key, "genes listed"] == row.paper_n
        assert figures[*key, "fold over chance"] == pytest.approx(row.input_fold, abs=6e-4)
        assert figures[*key, "p"] == pytest.approx(row.input_p, rel=6e-3)
