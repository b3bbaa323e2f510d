"""From latent coordinates to subtypes: what `icluster` and `autoencoder` share."""

import numpy as np

from omicsweave.numerics.kmeans import kmeans
from omicsweave.subtypes.core.resampling import cluster_draws, membership, own_shares

MEANINGS = {
    "confidence": "share of bootstrapped k-means runs on the embedding that keep the "
    "sample's cluster",
    "similarity": "nearness in the embedding",
    "k_criterion": "mean silhouette width",
}
BOOTSTRAPS = 50


def latent_labels(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Cluster samples x coordinates by k-means."""
    return kmeans(points, k, np.random.default_rng([seed, k]), starts=50)


def bootstrapped(points: np.ndarray, labels: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Measure how firmly each sample keeps its label when k-means is rerun on bootstraps.

    ``points`` may hold a draw from their posterior for each of the `BOOTSTRAPS`, on a first axis.
    """
    rng, n = np.random.default_rng(seed), len(labels)
    weights = rng.multinomial(n, np.full(n, 1 / n), BOOTSTRAPS).astype(float)
    return own_shares(membership(cluster_draws(points, k, weights, rng), labels, k), labels)
