"""A factor says nothing of the samples that lack its blocks."""

import numpy as np
import pandas as pd

from omicsweave.factors import mofa
from omicsweave.factors.reading import cluster_samples
from tests.planted import planted_blocks
from tests.support import read_result, run_steps


def test_a_sample_without_a_factors_blocks_has_no_score_on_it():
    blocks = planted_blocks(50, {"a": 90, "b": 80}, ["ab", "a"], noise=0.7)[0]
    lacking = blocks["a"].index[:6]
    blocks["a"] = blocks["a"].iloc[3:].copy()
    blocks["a"].iloc[:3] = np.nan
    result = mofa(blocks)
    shared, own = result.structure.sort_values("part", ascending=False).index
    assert result.scores.index[result.scores[own].isna()].sort_values().equals(lacking)
    assert result.scores[shared].notna().all()
    pd.testing.assert_frame_equal(result.project(blocks), result.scores, atol=1e-8)
    assert result.impute(blocks)["a"].notna().all(axis=None)


def test_a_sample_joins_a_cluster_only_if_its_own_factors_decide():
    rng, side = np.random.default_rng(0), np.arange(60) % 2
    space = pd.DataFrame({"parting": 8.0 * side, "other": 0.0}) + rng.normal(size=(60, 2))
    space.loc[:3, "parting"] = space.loc[4:7, "other"] = np.nan
    clusters = cluster_samples(space, 2, 1)[0]
    assert clusters.loc[:3].isna().all()
    assert clusters.loc[4:].groupby(side[4:]).nunique().tolist() == [1, 1]


def test_a_skewed_factor_of_one_block_is_not_tied_to_having_that_block(tmp_path):
    rng = np.random.default_rng(0)
    samples = [f"s{i}" for i in range(200)]
    scores = {"rna": rng.normal(size=200), "protein": rng.exponential(size=200) ** 2}
    blocks = {}
    for name, score in scores.items():
        values = np.outer(rng.normal(size=40), score) + rng.normal(size=(40, 200))
        table = pd.DataFrame(values, columns=samples).rename(index=f"{name}{{}}".format)
        table.iloc[:, : 200 if name == "rna" else 120].to_csv(tmp_path / f"{name}.tsv", sep="\t")
        blocks[name] = {"path": f"{name}.tsv", "kind": "continuous"}
    config = {"cohorts": {"c": {"blocks": blocks, "methods": ["mofa"]}}}
    folder = run_steps(tmp_path, config, skip=("quality", "report")) / "c"
    assert sorted(read_result(folder / "mofa" / "factors.tsv")["blocks"]) == ["protein", "rna"]
    tests = read_result(folder / "mofa" / "associations.tsv").query("variable == 'has protein'")
    assert len(tests) == 1
    assert tests["q_value"].min() > 0.05
    assert read_result(folder / "mofa" / "scores.tsv").isna().sum().max() == 80
