import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

from omicsweave.factors import mofa
from omicsweave.factors.reading import (
    cluster_samples,
    continuum_silhouette,
    match_factors,
    mean_following,
    regress_out,
)
from omicsweave.interpret.mirna_targets import targets_among_top
from tests.planted import planted_blocks


def test_only_an_offset_of_whole_samples_is_called_one():
    blocks, _ = planted_blocks(60, {"a": 200, "b": 200}, ["ab", "a"], noise=0.5)
    assert mean_following(mofa(blocks), blocks).empty
    offsets = np.random.default_rng(0).standard_normal(60)
    blocks["b"] = blocks["b"].add(offsets, axis=0)
    result = mofa(blocks)
    [(factor, block, _)] = mean_following(result, blocks).to_numpy()
    assert block == "b"
    assert abs(np.corrcoef(result.scores[factor], offsets)[0, 1]) > 0.95


def test_regressing_out_leaves_means_and_gaps():
    blocks, truth = planted_blocks(50, {"a": 20}, ["a", "a"], missing=0.1)
    cleared = regress_out(blocks["a"] + 3, truth[["factor_0"]].iloc[::-1]).sort_index()
    assert cleared.corrwith(truth["factor_0"]).abs().max() < 1e-8
    assert cleared.corrwith(truth["factor_1"]).abs().max() > 0.5
    pd.testing.assert_series_equal(cleared.mean(), blocks["a"].mean() + 3)
    assert cleared.isna().equals(blocks["a"].isna())


def test_clusters_and_their_silhouette():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [30, 20, 10])
    space = pd.DataFrame(8 * np.eye(3)[groups] + rng.standard_normal((60, 3)))
    clusters, widths = cluster_samples(space, None, seed=1)
    assert clusters.tolist() == [f"K{group + 1}" for group in groups]
    assert widths[3] == pytest.approx(silhouette_score(space, groups))
    assert widths[3] > continuum_silhouette(space, 3, seed=1) + 0.2
    cloud = pd.DataFrame(rng.standard_normal((200, 2)) * [3, 1])
    assert cluster_samples(cloud, 2, seed=1)[1][2] < continuum_silhouette(cloud, 2, seed=1) + 0.05


def test_a_turned_space_agrees_in_r_squared_and_an_unrelated_one_does_not():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.standard_normal((200, 2)), columns=["x", "y"])
    turned = match_factors(scores, (scores @ np.array([[1, 1], [1, -1]])).iloc[::-1])
    assert turned["correlation"].abs().max() < 0.8
    np.testing.assert_allclose(turned["r_squared"], 1)
    unrelated = match_factors(scores, pd.DataFrame(rng.standard_normal((200, 60))))
    assert unrelated["r_squared"].max() < 0.15


def test_target_test_finds_a_planted_mirna_and_holds_its_level():
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.standard_normal((1000, 40))).rename(index="G{}".format)
    mirnas = pd.DataFrame(rng.standard_normal((10, 40))).rename(index="miR-{}".format)
    targets = {name: pd.Index(rng.choice(genes.index, 80, replace=False)) for name in mirnas.index}
    assert 0.005 < (targets_among_top(mirnas, genes, targets)["p_value"] < 0.05).mean() < 0.07

    genes.loc[targets["miR-3"], 0] -= 3 * np.sign(mirnas.loc["miR-3", 0])
    best = targets_among_top(mirnas, genes, targets).nsmallest(1, "q_value").iloc[0]
    assert (best["factor"], best["mirna"]) == (0, "miR-3")
    assert best["opposite_sign"] == best["targets_in_top"] > 50
