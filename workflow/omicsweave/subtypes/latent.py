"""From latent coordinates to subtypes: what `icluster` and `autoencoder` share."""

import numpy as np

from omicsweave.numerics.kmeans import indicators, kmeans
from omicsweave.subtypes.affinity import squared_distances
from omicsweave.subtypes.resampling import Consensus, cluster_draws, membership

CONFIDENCE = "share of bootstrapped k-means runs on the embedding that keep the sample's cluster"
SIMILARITY = "nearness in the embedding"
BOOTSTRAPS = 50
#: The silhouette is read from at most this many samples.
MAX_COMPARED = 1000


def latent_labels(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Cluster samples x coordinates by k-means."""
    return kmeans(points, k, np.random.default_rng([seed, k]), starts=50)


def bootstrapped(points: np.ndarray, labels: np.ndarray, k: int, seed: int) -> Consensus:
    """Measure how firmly each sample keeps its label when k-means is rerun on bootstraps.

    ``points`` may hold a draw from their posterior for each of the `BOOTSTRAPS`, on a first axis.
    """
    rng, n = np.random.default_rng(seed), len(labels)
    weights = rng.multinomial(n, np.full(n, 1 / n), BOOTSTRAPS).astype(float)
    return Consensus(labels, membership(cluster_draws(points, k, weights, rng), labels, k))


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean silhouette width (Rousseeuw, 1987); a sample on its own counts as 0."""
    step = -(-len(points) // MAX_COMPARED)
    members = indicators(np.unique(labels[::step], return_inverse=True)[1])
    if members.shape[1] < 2:
        return 0.0
    totals = np.sqrt(squared_distances(points[::step])) @ members
    others = members @ members.sum(axis=0) - 1
    within = np.sum(totals * members, axis=1) / np.maximum(others, 1)
    between = np.where(members, np.inf, totals / members.sum(axis=0)).min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-300)
    return float(np.mean(widths * (others > 0)))
