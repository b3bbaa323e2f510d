import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.manifold import trustworthiness

from omicsweave.errors import DataWarning
from omicsweave.interpret.agreement import closest_levels, label_agreement, renamed_after
from omicsweave.numerics import embedding
from omicsweave.numerics.agreement import (
    adjusted_rand,
    class_scores,
    cross_table,
    matched_accuracy,
    normalised_mutual_information,
)

PAIRS = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=2, max_size=60)


@given(PAIRS)
@settings(max_examples=60, deadline=None, derandomize=True)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_scores_equal_those_of_scikit_learn_and_scipy(pairs):
    a, b = np.array(pairs).T
    assert adjusted_rand(a, b) == pytest.approx(metrics.adjusted_rand_score(a, b))
    expected = metrics.normalized_mutual_info_score(a, b)
    assert normalised_mutual_information(a, b) == pytest.approx(expected, abs=1e-9)
    counts = cross_table(a, b).to_numpy()
    best = counts[linear_sum_assignment(counts, maximize=True)].sum()
    assert matched_accuracy(a, b) == pytest.approx(best / len(a))
    scores = class_scores(a, b)
    expected = metrics.precision_recall_fscore_support(a, b, labels=scores.index, zero_division=0)
    assert np.allclose(scores[["precision", "recall", "f1", "n"]].T, expected)


def test_series_match_by_id_and_unlabelled_samples_are_left_out():
    label = pd.Series(["x", "x", "y", "y", "z", None], index=list("abcdef"))
    clusters = pd.Series(["C1", "C2", "C2", "C2", "C1", "C1", "C1"], index=list("fedcbag"))
    scores = label_agreement(label, clusters)
    assert (scores["n"], scores["accuracy"]) == (5, pytest.approx(0.8))
    assert scores["mean_f1"] == pytest.approx((1 + 0.8 + 0) / 3)
    assert class_scores(label, clusters, match=True)["cluster"].isna().tolist() == [0, 0, 1]


def test_clusters_take_the_names_of_their_partners():
    reference = pd.Series(["C1"] * 4 + ["C2"] * 2)
    other = pd.Series(["C3", "C3", "C3", "C2", "C1", "C1"])
    assert renamed_after(reference, other).tolist() == ["C1", "C1", "C1", "C3", "C2", "C2"]


def test_the_level_behind_a_group_is_found():
    groups = pd.Series(["C1"] * 10 + ["C2"] * 5)
    batch = pd.Series(["a", "b"] * 4 + ["a"] + ["c"] * 6)
    row = closest_levels(groups, batch).loc["C2"]
    assert (row["level"], row["share_of_group"]) == ("c", 1)
    assert row["share_of_level"] == pytest.approx(5 / 6)


def blobs(n=150, width=20, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(n) % 3
    return rng.standard_normal((n, width)) + 2 * rng.standard_normal((3, width))[labels], labels


def test_tsne_keeps_neighbours_and_repeats():
    x, labels = blobs()
    layout = embedding.embed(x)
    assert metrics.silhouette_score(layout, labels) > 0.6
    assert trustworthiness(x, layout) > 0.92
    assert np.array_equal(layout, embedding.embed(x))


def test_large_cohorts_take_the_tree_route(monkeypatch):
    monkeypatch.setattr(embedding, "EXACT_SAMPLES", 50)
    x, labels = blobs(60)
    assert metrics.silhouette_score(embedding.embed(x), labels) > 0.5


@pytest.mark.parametrize("x", [np.zeros((12, 3)), np.eye(3), np.arange(20.0)[:, None] // 5])
def test_degenerate_data_get_a_finite_layout(x):
    layout = embedding.embed(x)
    assert layout.shape == (len(x), 2)
    assert np.isfinite(layout).all()


def test_umap_falls_back_with_a_warning(monkeypatch):
    monkeypatch.setattr(embedding, "find_spec", lambda name: None)
    x = blobs(30)[0]
    with pytest.warns(DataWarning, match=r"omicsweave\[umap\]"):
        assert np.array_equal(embedding.embed(x, "umap"), embedding.embed(x))


def test_samples_that_lack_a_block_do_not_form_a_group():
    (first, labels), (second, _) = blobs(), blobs(seed=1)
    second[:45] = np.nan
    layout = embedding.embed(embedding.joint_components([first, second]))
    centres = [layout[45:][labels[45:] == group].mean(axis=0) for group in range(3)]
    assert (metrics.pairwise_distances_argmin(layout[:45], centres) == labels[:45]).all()
    assert metrics.silhouette_score(layout, labels) > 0.6


def test_clusters_of_a_sorted_subset_of_the_labelled_samples():
    label = pd.Series(list("xxyyzz"), index=list("abcdef"))
    clusters = pd.Series(["C1", "C2", "C2"], index=list("acd"))
    assert adjusted_rand(label, clusters) == adjusted_rand(clusters, label) == 1


@pytest.mark.filterwarnings("error")
def test_a_network_of_tight_cliques_has_a_finite_layout():
    cliques = np.arange(300) // 3
    weights = np.random.default_rng(0).lognormal(0, 4, 100)[cliques]
    links = (cliques[:, None] == cliques) * weights * (1 - np.eye(300))
    assert np.isfinite(embedding.graph_layout(links)).all()
