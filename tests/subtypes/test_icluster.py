"""iCluster against the originals' stored outputs, factor analysis and planted features."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import FactorAnalysis

from omicsweave.numerics.agreement import adjusted_rand, matched_accuracy
from omicsweave.subtypes import icluster
from tests.subtypes.cohorts import (
    CONTINUOUS,
    correlated_noise,
    ids,
    planted,
    reference,
    stored_blocks,
)
from tests.support import load_sheet, material

pytestmark = pytest.mark.filterwarnings("ignore::omicsweave.errors.DataWarning")
MIXED = ("mrna", "mutation", "counts")
COUNTS = {"counts": "counts"}


@pytest.mark.parametrize(
    ("folder", "names", "variant"),
    [
        ("icluster/synthetic_subtypes", CONTINUOUS, "lasso"),
        ("icluster/synthetic_subtypes_mixed", MIXED, "lasso"),
        ("icluster_bayes/synthetic_subtypes_mixed", MIXED, "bayes"),
    ],
)
def test_agrees_with_the_original_as_it_does_with_itself(folder, names, variant):
    result = icluster(stored_blocks(names=names), k=3, variant=variant, kinds=COUNTS)
    assert adjusted_rand(load_sheet("synthetic_subtypes")["label"], result.labels) >= 0.9
    ours = result.tables["embedding"]
    for _, run in reference(f"{folder}/latent.tsv", index_col="sample").groupby("seed"):
        theirs = run.loc[ours.index, ["z1", "z2"]]
        assert np.cos(subspace_angles(ours - ours.mean(), theirs - theirs.mean()).max()) >= 0.7
    for _, run in reference(f"{folder}/coefficients.tsv").groupby("seed"):
        kept = run["inclusion"] > 0.5 if variant == "bayes" else run[["beta1", "beta2"]].any(axis=1)
        theirs = set(run["feature"][kept])
        strongest = set(result.tables["features"]["feature"][: len(theirs)])
        assert len(theirs & strongest) / len(theirs | strongest) >= 0.6


def test_without_a_penalty_it_is_factor_analysis():
    x = correlated_noise(300, widths=(12,))["block0"]
    result = icluster(x, k=3, penalty=0, tolerance=1e-9, iterations=5000)
    loadings = result.tables["features"].set_index("feature").sort_index().filter(like="factor")
    peer = FactorAnalysis(2, tol=1e-12, max_iter=20_000, svd_method="lapack")
    theirs = peer.fit((x - x.mean()) / x.std()).components_
    np.testing.assert_allclose(loadings @ loadings.T, theirs.T @ theirs, atol=1e-4)


@pytest.mark.parametrize("variant", ["lasso", "bayes"])
def test_selected_features_are_the_planted_ones(variant):
    truth = pd.read_csv(material("data/synthetic_subtypes/truth_features.tsv"), sep="\t")
    blocks = stored_blocks(names=(*CONTINUOUS, "counts"))
    features = icluster(blocks, k=3, variant=variant, kinds=COUNTS).tables["features"]
    informative = features["feature"].isin(truth.query("informative == 1")["feature"])
    assert features["selected"][informative].mean() > 0.8
    assert features["selected"][~informative].mean() < 0.15
    assert features["inclusion"][~informative].median() < 0.1
    assert features["inclusion"][informative].median() > 0.9


@pytest.mark.parametrize("variant", ["lasso", "bayes"])
@pytest.mark.parametrize("n", [20, 60, 300])
def test_noise_selects_few_features(variant, n):
    features = icluster(planted(n, widths=(300, 200), shift=0)[0], variant=variant).tables[
        "features"
    ]
    assert features["selected"].mean() < 0.1


def test_library_size_is_not_a_cluster():
    rng, classes = np.random.default_rng(0), np.arange(60) % 2
    depth = np.where(np.arange(60) < 30, 1, 20)[:, None]
    means = depth * np.exp(rng.normal(3, 1.5, 80) + rng.normal(0, 0.4, (2, 80))[classes])
    counts = pd.DataFrame(rng.poisson(means * rng.gamma(5, 0.2, means.shape)), ids(60))
    result = icluster({"counts": counts}, k=2, kinds=COUNTS)
    assert adjusted_rand(classes, result.labels) == 1
    assert result.tables["deviance"]["family"].tolist() == ["count"]


def test_a_factor_that_the_clusters_do_not_need_adds_no_noise():
    blocks = stored_blocks("sim_a_small", ("omics1", "omics2", "omics3"))
    assert matched_accuracy(load_sheet("sim_a_small")["label"], icluster(blocks, k=3).labels) == 1


def test_a_larger_penalty_selects_fewer_features():
    counts = [
        icluster(stored_blocks(), k=3, penalty=p).summary["selected"] for p in (0.1, 0.4, 0.7)
    ]
    assert counts[0] > counts[1] > counts[2] > 0
