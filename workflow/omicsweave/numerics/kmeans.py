"""k-means for points in a few dimensions, with all starts or resamples advancing at once."""

from dataclasses import dataclass

import numpy as np

MAX_ROUNDS = 100


@dataclass(frozen=True)
class Partitions:
    """Several runs of k-means on the same points."""

    #: Runs x points, from 0. A point of weight 0 has the label of its nearest centre.
    labels: np.ndarray
    #: Runs x k x dimensions.
    centres: np.ndarray
    #: Each run's weighted sum of squared distances to the centres.
    inertia: np.ndarray


def kmeans(x: np.ndarray, k: int, rng: np.random.Generator, *, starts: int = 20) -> np.ndarray:
    """Return the labels (from 0) of the best of several k-means++ starts on points x dimensions."""
    runs = kmeans_runs(x, k, np.ones((starts, len(x))), rng)
    return runs.labels[first_best(-runs.inertia)]


def kmeans_runs(
    x: np.ndarray,
    k: int,
    weights: np.ndarray,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
) -> Partitions:
    """Run k-means++ once per row of ``weights`` (runs x points), which may mark a subsample.

    ``x`` is points x dimensions, or runs x points x dimensions to give each run its own points.
    ``start`` gives the first centres in place of k-means++.
    With fewer than k distinct points, some labels stay unused.
    """
    squares = np.einsum("...ij,...ij->...i", x, x)
    centres = _spread_centres(x, squares, k, weights, rng) if start is None else start.copy()
    labels, active, clusters = np.full(weights.shape, -1), np.arange(len(weights)), np.arange(k)
    for _ in range(MAX_ROUNDS):
        points, own = x if x.ndim == 2 else x[active], centres[active]
        closeness = points @ own.swapaxes(1, 2)
        closeness -= 0.5 * np.vecdot(own, own)[:, None]
        nearest = closeness.argmax(axis=2)
        members = (nearest[:, None, :] == clusters[:, None]) * weights[active, None, :]
        sizes = members.sum(axis=2, keepdims=True)
        centres[active] = np.divide(members @ points, sizes, out=own, where=sizes > 0)
        moved = (nearest != labels[active]).any(axis=1)
        labels[active] = nearest
        if not len(active := active[moved]):
            break
    distances = np.take_along_axis(_distances(x, squares, centres), labels[:, None], axis=1)
    return Partitions(labels, centres, np.vecdot(weights, distances[:, 0]))


def first_best(scores: np.ndarray) -> np.ndarray:
    """Return the position of the highest score along the last axis; rounding breaks no tie."""
    best = scores.max(axis=-1, keepdims=True)
    return (scores >= best - 1e-9 * np.abs(best)).argmax(axis=-1)


def indicators(labels: np.ndarray, k: int | None = None) -> np.ndarray:
    """Add a last axis of 0/1 columns, one per cluster. The label -1 has no 1."""
    k = k or labels.max() + 1
    return np.eye(k + 1, k).take(labels, axis=0)


def _distances(x: np.ndarray, squares: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return squared distances, runs x centres x points."""
    distances = -2 * centres @ x.swapaxes(-1, -2)
    distances += np.einsum("rkd,rkd->rk", centres, centres)[:, :, None]
    distances += squares[..., None, :]
    return np.maximum(distances, 0.0, out=distances)


def _spread_centres(
    x: np.ndarray, squares: np.ndarray, k: int, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw each centre with chance proportional to its squared distance from those before it."""
    runs = np.arange(len(weights))
    points = np.broadcast_to(x, (*weights.shape, x.shape[-1]))
    centres = np.empty((len(runs), k, x.shape[-1]))
    nearest = np.ones(weights.shape)
    for j in range(k):
        cumulative = np.cumsum(weights * nearest, axis=1)
        threshold = rng.random((len(runs), 1)) * cumulative[:, -1:]
        centres[:, j] = points[runs, (cumulative > threshold).argmax(axis=1)]
        distances = _distances(x, squares, centres[:, j : j + 1])[:, 0]
        nearest = np.minimum(nearest, distances) if j else distances
    return centres
