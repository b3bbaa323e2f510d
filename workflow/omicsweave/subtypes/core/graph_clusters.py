"""From a network of samples to subtypes: what `snf` and `nemo` share."""

from collections.abc import Sequence

import numpy as np

from omicsweave.numerics.spectral import graph_spectrum, rotate_to_labels, spectral_clusters

CONFIDENCE = "share of a sample's nearest neighbours, weighted by similarity, in its own cluster"


def cut_network(
    network: np.ndarray, ks: Sequence[int], starts: np.ndarray | int = 30
) -> tuple[dict[int, np.ndarray], dict[str, np.ndarray]]:
    """Return the labels at each k, and the Laplacian's k-th eigenvalue and gap to the next."""
    sizes = np.array(ks)
    values = graph_spectrum(network, max(ks) + 1, self_loops=False)[0]
    vectors = graph_spectrum(network, max(ks))[1]
    gaps = {"k": sizes, "eigenvalue": values[sizes - 1], "gap": np.diff(values)[sizes - 1]}
    return {k: rotate_to_labels(vectors[:, :k], starts) for k in ks}, gaps


def cut_alone(network: np.ndarray, k: int, starts: np.ndarray | int = 30) -> np.ndarray:
    """Cluster one block's network, which may hold fewer than k samples."""
    return spectral_clusters(network, min(k, len(network)), starts)
