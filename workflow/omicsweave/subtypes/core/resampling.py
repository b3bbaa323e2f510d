"""Combine many clusterings of the same samples into one, and measure how far they agree."""

import numpy as np
import pandas as pd

from omicsweave.errors import DataError
from omicsweave.numerics.agreement import best_renaming
from omicsweave.numerics.kmeans import first_best, indicators, kmeans, kmeans_runs
from omicsweave.subtypes.core.components import principal_scores

CONFIDENCE = "share of the resampled clusterings that put the sample in its cluster"
SIMILARITY = "share of the resampled clusterings that put two samples together"
#: Merging true clusters is stable too, so a larger k wins if its score is this near the best.
NEARLY_AS_STABLE = 0.03


def consensus_of(runs: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Combine clusterings (runs x samples) by k-means on their 0/1 label matrices, side by side.

    That is the same as clustering the co-association matrix, without holding it.
    """
    return kmeans(principal_scores(_side_by_side(runs, k), 2 * k), k, rng)


def membership(runs: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Rename each run's clusters after ``labels``, and return each sample's share in each."""
    # Tables of runs x clusters x clusters, and then of samples x clusters, by counting cells.
    cells = (np.arange(len(runs))[:, None] * k + runs) * k + labels
    overlaps = np.bincount(cells.ravel(), minlength=len(runs) * k * k).reshape(-1, k, k)
    renamed = np.take_along_axis(np.array([best_renaming(one) for one in overlaps]), runs, axis=1)
    cells = np.arange(len(labels)) * k + renamed
    return np.bincount(cells.ravel(), minlength=len(labels) * k).reshape(-1, k) / len(runs)


def own_shares(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each sample's `membership` of its own cluster."""
    return shares[np.arange(len(labels)), labels]


def co_association(runs: np.ndarray, k: int) -> np.ndarray:
    """Return, per pair, the share of the runs holding both in which they share a cluster.

    A label of -1 marks a sample that a run left out.
    """
    members = _side_by_side(runs, k).astype(np.float32)
    together = members @ members.T
    if (runs >= 0).all():
        together /= len(runs)
        return together
    drawn = (runs >= 0).astype(np.float32)
    together /= np.maximum(drawn.T @ drawn, 1)
    return together


def _side_by_side(runs: np.ndarray, k: int) -> np.ndarray:
    return indicators(runs.T, k).reshape(runs.shape[1], -1)


def cluster_draws(
    points: np.ndarray, k: int, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return k-means labels for each row of ``weights``, from the best of three starts."""
    tries = [kmeans_runs(points, k, weights, rng) for _ in range(3)]
    best = first_best(-np.column_stack([run.inertia for run in tries]))
    return np.array([run.labels for run in tries])[best, np.arange(len(weights))]


def draw_patients(patients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of one sample of each patient, in random order.

    A negative patient code marks a sample that is never drawn.
    """
    order = rng.permutation(np.flatnonzero(patients >= 0))
    return rng.permutation(order[np.unique(patients[order], return_index=True)[1]])


def require_patients(codes: np.ndarray, k: int | None) -> int:
    """Return the number of patients, which must exceed the number of clusters."""
    count = len(np.unique(codes[codes >= 0]))
    if count <= max(k or 0, 3):
        raise DataError(
            f"The {len(codes)} samples come from {count} distinct patients, too few for "
            f"{k or 2} clusters."
        )
    return count


def subsample_size(available: int, share: float, k: int) -> int:
    """Return how many samples a resample holds: that share, but enough for k clusters."""
    return min(available, max(round(share * available), k + 1))


def most_stable(table: pd.DataFrame) -> int:
    """Return the largest ``k`` whose ``score`` is nearly the best."""
    return int(table["k"][table["score"] >= table["score"].max() - NEARLY_AS_STABLE].max())
