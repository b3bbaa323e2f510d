"""How well two labellings of the same samples agree.

Two Series are matched by sample id; anything else by position. A sample that lacks either label
is left out.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def _paired(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray]:
    by_id = isinstance(first, pd.Series) and isinstance(second, pd.Series)
    if by_id and not first.index.equals(second.index):
        at = second.index.get_indexer(first.index)
        first, second = first.iloc[at >= 0], second.iloc[at[at >= 0]]
    left, right = np.asarray(first), np.asarray(second)
    known = ~(pd.isna(left) | pd.isna(right))
    return left[known], right[known]


def _coded(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.dtype.kind == "i":  # Several times quicker, for the methods' inner loops.
        return np.unique(labels, return_inverse=True)[::-1]
    return pd.factorize(labels, sort=True)


def _counts(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cross-table, and the sorted levels of its rows and columns."""
    (row, rows), (column, columns) = map(_coded, _paired(first, second))
    cells = np.bincount(row * len(columns) + column, minlength=len(rows) * len(columns))
    return cells.reshape(len(rows), len(columns)), rows, columns


def cross_table(first: ArrayLike, second: ArrayLike) -> pd.DataFrame:
    """Count the samples with each level of ``first`` (rows) and of ``second`` (columns)."""
    return pd.DataFrame(*_counts(first, second))


def adjusted_rand(first: ArrayLike, second: ArrayLike) -> float:
    """Return the adjusted Rand index: 1 for equal partitions, about 0 for unrelated ones.

    Hubert and Arabie (1985). It is NaN with fewer than two samples.
    """
    counts = _counts(first, second)[0].astype(float)
    if counts.sum() < 2:
        return float("nan")
    both, rows, columns, total = (
        np.sum(n * (n - 1)) for n in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    expected = rows * columns / total
    spread = (rows + columns) / 2 - expected
    return float((both - expected) / spread) if spread else 1.0


def normalised_mutual_information(first: ArrayLike, second: ArrayLike) -> float:
    """Return the mutual information over the mean of the two entropies, from 0 to 1."""
    counts = _counts(first, second)[0]
    if not counts.size:
        return float("nan")
    margins = _entropy(counts.sum(axis=0)) + _entropy(counts.sum(axis=1))
    return max(0.0, 2 * (margins - _entropy(counts)) / margins) if margins else 1.0


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Correlate each 0/1 column of one table with each of another; 0 for a constant one."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    lengths = np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    return first.T @ second / np.maximum(lengths, 1e-12)


def best_pairs(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair rows with columns one to one for the largest total; returns their positions."""
    if table.size and len(set((greedy := table.argmax(axis=1)).tolist())) == len(table):
        return np.arange(len(table)), greedy
    from scipy.optimize import linear_sum_assignment  # Slow to import, and often not needed.

    return linear_sum_assignment(table, maximize=True)


def best_renaming(overlap: np.ndarray) -> np.ndarray:
    """Return the column to pair with each row of a square table, for the largest total."""
    return best_pairs(overlap)[1]


def match_labels(truth: ArrayLike, clusters: ArrayLike) -> dict[Any, Any]:
    """Pair clusters with classes one to one, so that most samples agree (Hungarian algorithm).

    Returns each cluster's class. With more clusters than classes, some are left out.
    """
    counts, classes, names = _counts(truth, clusters)
    rows, columns = best_pairs(counts)
    return dict(zip(names[columns].tolist(), classes[rows].tolist(), strict=True))


def matched_accuracy(truth: ArrayLike, clusters: ArrayLike) -> float:
    """Return the share of samples whose cluster is paired with their class by `match_labels`."""
    counts = _counts(truth, clusters)[0]
    return float(counts[best_pairs(counts)].sum() / counts.sum()) if counts.size else float("nan")


def class_scores(truth: ArrayLike, predicted: ArrayLike, *, match: bool = False) -> pd.DataFrame:
    """Return ``n``, ``precision``, ``recall`` and ``f1`` per class; each is 0 where undefined.

    With ``match``, ``predicted`` holds clusters: they are paired with classes first, and the
    column ``cluster`` names each class's partner.
    """
    counts = cross_table(truth, predicted)
    partner = {name: name for name in counts.index}
    if match:
        partner = {name: cluster for cluster, name in match_labels(truth, predicted).items()}
    partners = [partner.get(name) for name in counts.index]
    paired = counts.reindex(columns=partners, fill_value=0).to_numpy()
    hits, called, sizes = paired.diagonal(), paired.sum(axis=0), counts.to_numpy().sum(axis=1)
    scores = {"n": sizes, "precision": hits / np.maximum(called, 1), "recall": hits / sizes}
    scores["f1"] = 2 * hits / (called + sizes)
    named = {"cluster": partners} if match else {}
    return pd.DataFrame({**named, **scores}, counts.index.rename("class"))
