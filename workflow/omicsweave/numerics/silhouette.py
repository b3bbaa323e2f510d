"""Silhouette widths (Rousseeuw, 1987)."""

import numpy as np

from omicsweave.numerics.kmeans import indicators

#: The mean width is read from at most this many points.
MAX_COMPARED = 1000


def silhouette_widths(totals: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each point's width, from its summed distance to each cluster (points x clusters).

    Labels count from 0 and leave no cluster empty. A point on its own has a width of 0.
    """
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    within = totals[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    means = totals / sizes
    means[rows, labels] = np.inf
    between = means.min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-300)
    return widths * (sizes[labels] > 1)


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean width of points x dimensions under Euclidean distance; 0 for one cluster."""
    step = -(-len(points) // MAX_COMPARED)
    x, codes = points[::step], np.unique(labels[::step], return_inverse=True)[1]
    if not codes.any():
        return 0.0
    gram = x @ x.T
    distances = np.sqrt(np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0))
    return float(silhouette_widths(distances @ indicators(codes), codes).mean())
