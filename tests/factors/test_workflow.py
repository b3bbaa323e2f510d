import json
import re

import numpy as np
import pandas as pd
import pytest

from omicsweave.io.genes import gene_table
from tests.planted import planted_blocks
from tests.support import read_result, read_summary, run_steps, stored_cohort

METHODS = ["mofa", "ajive", "jive", "disco", "o2pls", "slide", "mcia"]
NOT_OURS = ("quality", "report")


def written(folder, blocks, kinds=None, **keys):
    """Write blocks as files, and return their cohort's config."""
    specs = {}
    for name, block in blocks.items():
        block.T.rename_axis("feature").to_csv(folder / f"{name}.tsv", sep="\t", na_rep="NA")
        specs[name] = {"path": f"{name}.tsv", "kind": (kinds or {}).get(name, "continuous")}
    return {"blocks": specs, **keys}


def findings(folder):
    return " ".join(
        f["text"] for f in json.loads((folder / "section.json").read_text())["findings"]
    )


def read_block(path):
    return read_result(path).set_index("feature").T


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Expression, miRNA and methylation, where miR-1 represses its targets along one factor."""
    folder, rng = tmp_path_factory.mktemp("factors"), np.random.default_rng(0)
    blocks, truth = planted_blocks(
        60, {"g": 200, "m": 30, "b": 60}, ["gmb", "gm", "g", "b"], noise=0.6
    )
    genes = gene_table().index[:200]
    mrna, mirna = blocks["g"].set_axis(genes, axis=1) + 8, blocks["m"] + 5
    mirna.columns = [f"hsa-miR-{i + 1}-5p" for i in range(30)]
    mrna.iloc[:, :15] = mrna.iloc[:, :15].sub(5 * truth["factor_0"], axis=0)
    mirna.iloc[:, 0] += 5 * truth["factor_0"]
    pairs = [(mirna.columns[0], gene) for gene in genes[:15]]
    pairs += [(name, gene) for name in mirna.columns[1:] for gene in rng.choice(genes, 15)]
    pd.DataFrame(pairs, columns=["mirna", "gene"]).to_csv(folder / "targets.csv", index=False)
    whole = {"mrna": mrna, "mirna": mirna, "meth": 1 / (1 + np.exp2(-blocks["b"]))}
    gappy = whole | {
        "meth": whole["meth"].iloc[5:],
        "mrna": mrna.mask(rng.random(mrna.shape) < 0.03),
    }
    sheet = {"group": np.where(truth["factor_0"] > 0, "high", "low"), "age": rng.normal(60, 9, 60)}
    pd.DataFrame(sheet, truth.index.rename("sample")).to_csv(folder / "samples.csv")
    methods = {name: {} for name in METHODS}
    methods["mofa"] = {"impute": True, "regress_out": ["factor_1"]}
    methods["ajive"] = {"impute": True, "colour_by": "age", "k": 4, "resamples": 100}
    methods["typo"] = {"method": "jive", "regress_out": "jiont_1"}
    kinds = {"mrna": "expression", "mirna": "expression", "meth": "methylation"}
    cohort = written(folder, gappy, kinds, samples="samples.csv", label="group", methods=methods)
    config = {
        "cohorts": {"c": cohort},
        "mirna_targets": "targets.csv",
        "enrichment": {"go": ["cc"]},
    }
    return run_steps(folder, config, skip=NOT_OURS) / "c", whole


@pytest.mark.parametrize("method", METHODS)
def test_every_method_writes_the_contract_and_finds_the_label(study, method):
    folder = study[0] / method
    scores, variance = read_result(folder / "scores.tsv"), read_result(folder / "variance.tsv")
    loadings = read_result(folder / "loadings.tsv")
    assert list(loadings)[:4] == ["block", "feature", "factor", "loading"]
    assert list(variance) == ["block", "factor", "part", "variance_explained"]
    assert scores.columns[0] == "sample"
    assert set(scores.columns[1:]) == set(loadings["factor"]) == set(variance["factor"])
    assert len(read_result(folder / "embedding.tsv")) == read_summary(folder)["n_samples"]
    assert "goes with group" in findings(folder)
    assert ("the first two of the config" in findings(folder)) == (method in ("disco", "o2pls"))
    best = read_result(folder / "mirna_targets.tsv").nsmallest(1, "p_value").iloc[0]
    assert best["mirna"] == "hsa-miR-1-5p"
    assert best["q_value"] < 1e-6


@pytest.mark.parametrize("method", ["mofa", "ajive"])
def test_imputed_blocks_are_complete_and_in_their_own_units(study, method):
    folder, whole = study
    filled = read_block(folder / method / "imputed_meth.tsv").loc[
        whole["meth"].index, whole["meth"].columns
    ]
    np.testing.assert_allclose(filled.iloc[5:], whole["meth"].iloc[5:], atol=1e-9)
    assert filled.stack().between(0, 1).all()
    errors = [
        ((guess - whole["meth"].iloc[:5]) ** 2).mean(axis=None)
        for guess in (filled.iloc[:5], whole["meth"].mean())
    ]
    assert errors[0] < errors[1]
    assert read_block(folder / method / "imputed_mrna.tsv").notna().all(axis=None)


def test_requests_are_met_or_refused_by_name(study):
    folder = study[0]
    scores = read_result(folder / "mofa/scores.tsv").set_index("sample")
    cleared = read_block(folder / "mofa/regressed_mrna.tsv")
    assert cleared.corrwith(scores["factor_1"]).abs().max() < 1e-6
    assert read_result(folder / "ajive/clusters.tsv")["cluster"].nunique() == 4
    assert "age" in read_result(folder / "ajive/figures/scores.tsv")
    assert not list(folder.glob("slide/imputed_*"))
    assert "Did you mean 'joint_1'?" in read_summary(folder / "typo")["reason"]


def test_the_leading_factor_is_described_with_the_signs_of_its_features(study):
    folder = study[0] / "mofa"
    sentence = re.search(r"A high factor_1 means (high|low) (\S+) .*?\((\w+)\)", findings(folder))
    level, name, block = sentence.groups()
    top = read_result(folder / "top_features.tsv").query("factor == 'factor_1' and rank == 1")
    [row] = top[top["block"] == block].itertuples()
    assert (row.name, row.loading > 0) == (name, level == "high")


def test_methods_agree_on_the_strongest_factor(study):
    table = read_result(study[0] / "comparison/factors/agreement.tsv")
    leading = table.query("run == 'mofa' and factor == 'factor_1'")
    assert len(leading) == 6
    assert leading["r_squared"].min() > 0.9


def test_noise_is_reported_as_a_result_and_an_offset_as_a_warning(tmp_path):
    noise, _ = planted_blocks(30, {"a": 60, "b": 60}, [])
    shifted = {"c": noise["a"].add(np.random.default_rng(0).standard_normal(30), axis=0)}
    cohorts = {
        "noise": written(tmp_path, noise, methods=METHODS),
        "offset": written(tmp_path, shifted, methods=["mofa"]),
    }
    out = run_steps(tmp_path, {"cohorts": cohorts}, skip=NOT_OURS)
    for method in METHODS:
        assert read_summary(out / "noise" / method)["status"] == "ok"
        assert "found no factor" in findings(out / "noise" / method)
        assert read_result(out / "noise" / method / "loadings.tsv").empty
    [warning] = read_summary(out / "offset/mofa")["warnings"]
    assert warning.startswith("factor_1 follows each sample's mean over block 'c'")


def test_published_tables_of_stategra(tmp_path):
    methods = {name: {"preset": "published"} for name in ("disco", "jive")}
    kinds = {"mrna": "continuous", "mirna": "continuous"}
    config = {"cohorts": {"c": stored_cohort("stategra_components", kinds, methods=methods)}}
    out = run_steps(tmp_path, config, skip=(*NOT_OURS, "interpret", "compare")) / "c"
    disco = read_result(out / "disco/vaf.tsv")
    published = [
        0.5474045,
        0.1743704,
        0.1986758,
        0.0795354,
        0.6189477,
        0.0927475,
        0.163224,
        0.1249985,
    ]
    np.testing.assert_allclose(disco.query("part != 'cross'")["vaf"], published, atol=5e-5)
    assert disco.query("part == 'cross'")["vaf"].max() < 5e-7
    published = [0.8136602, 0.1863398, 0.7141268, 0.2858732, 0.5662978, 0.4337022]
    np.testing.assert_allclose(read_result(out / "jive/vaf.tsv")["vaf"], published, atol=1e-6)


def test_a_column_that_restates_a_factors_mutation_stays_out_of_the_headline(tmp_path):
    rng, samples = np.random.default_rng(0), [f"s{i}" for i in range(80)]
    mutated = np.arange(80) < 30
    rna = np.outer(rng.normal(size=60), 3 * mutated) + rng.normal(size=(60, 80))
    pd.DataFrame(rna, columns=samples).rename("g{}".format).to_csv(tmp_path / "rna.tsv", sep="\t")
    calls = pd.DataFrame([mutated, rng.random(80) < 0.3], ["BAP1", "TTN"], samples).astype(int)
    calls.to_csv(tmp_path / "calls.tsv", sep="\t")
    sheet = pd.DataFrame({"sample": samples, "status": np.where(mutated, "mutant", "wild")})
    sheet.to_csv(tmp_path / "samples.tsv", sep="\t", index=False)
    blocks = {"rna": {"path": "rna.tsv", "kind": "continuous"}}
    blocks["calls"] = {"path": "calls.tsv", "kind": "mutation"}
    config = {"cohorts": {"c": {"samples": "samples.tsv", "blocks": blocks, "methods": ["mofa"]}}}
    folder = run_steps(tmp_path, config, skip=("quality", "report")) / "c" / "mofa"
    findings = json.loads((folder / "section.json").read_text())["findings"]
    [said] = [each for each in findings if "status" in each["text"]]
    assert said["level"] == "result"
    assert "only restates BAP1 mutated" in said["text"]


def test_an_earlier_table_lends_its_numbers_and_signs(tmp_path):
    blocks, _ = planted_blocks(60, {"a": 60, "b": 60}, ["ab", "ab"], noise=0.3)

    def scores(**settings):
        cohort = written(tmp_path, blocks, methods={"mofa": settings})
        out = run_steps(tmp_path, {"cohorts": {"c": cohort}}, only=("prepare", "mofa"))
        return read_result(out / "c/mofa/scores.tsv").set_index("sample")

    first = scores()
    earlier = pd.DataFrame({"factor_1": -first["factor_2"], "factor_2": first["factor_1"]})
    earlier[::-1].to_csv(tmp_path / "earlier.tsv", sep="\t")
    pd.testing.assert_frame_equal(scores(numbered_like="earlier.tsv")[list(earlier)], earlier)
