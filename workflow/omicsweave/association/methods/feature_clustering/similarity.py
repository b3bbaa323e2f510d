"""Similarities between features within each block, and their weighted blends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from omicsweave.numerics.ranks import column_ranks
from omicsweave.numerics.scaling import column_moments
from omicsweave.numerics.svd import axis_signs, top_eigen

#: Each distance, as SciPy names it.
DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock", "maximum": "chebyshev"}


class View:
    """One block's view of the reference features; parts of its matrix are computed on demand."""

    def __init__(self, profiles: np.ndarray, metric: str, fill: float, typical: np.ndarray) -> None:
        """Take samples x features. The ``typical`` features set the scale of a distance."""
        self.metric, self.fill, self.scale = metric, fill, 1.0
        values = column_ranks(profiles) if metric in ("spearman", "kendall") else profiles
        means, variances = column_moments(values)
        #: A feature without a profile, or with a constant one, has no similarity to any other.
        self.mapped = variances > 0
        if metric in DISTANCES:
            self.rows = np.ascontiguousarray(np.where(np.isnan(values), means, values).T)
            some = typical[self.mapped[typical]]
            distances = self._raw(some, some)
            self.scale = (float(distances.mean()) if len(some) else 0.0) or 1.0
            self.fill = float(distances.max(initial=0.0)) / self.scale or 1.0
        elif metric == "kendall":
            self.rows = np.ascontiguousarray(values.T, dtype=np.float32)
        else:
            centred = np.nan_to_num(values - means).T
            lengths = np.where(self.mapped, np.linalg.norm(centred, axis=1), np.inf)
            self.rows = np.ascontiguousarray(centred / lengths[:, None])

    def _raw(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        left = self.rows[first]
        right = left if second is first else self.rows[second]
        if self.metric in DISTANCES:
            return cdist(left, right, DISTANCES[self.metric]) / self.scale
        return _kendall(left, right) if self.metric == "kendall" else left @ right.T

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the values for these positions; pairs with an unmapped feature get the fill."""
        values = self._raw(first, second)
        values[~self.mapped[first]] = self.fill
        values[:, ~self.mapped[second]] = self.fill
        return values


def _kendall(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return tau-b: the cosine between the signs of all differences between samples."""
    products = np.zeros((len(left), len(right)))
    sizes = [np.zeros(len(left)), np.zeros(len(right))]
    for i in range(left.shape[1] - 1):
        signs = [np.nan_to_num(np.sign(x[:, i + 1 :] - x[:, i : i + 1])) for x in (left, right)]
        products += signs[0] @ signs[1].T
        for size, sign in zip(sizes, signs, strict=True):
            size += np.count_nonzero(sign, axis=1)
    return products / np.sqrt(np.maximum(np.outer(*sizes), 1))


@dataclass(frozen=True)
class Blend:
    """Weighted sums of the views, the reference's first."""

    views: Sequence[View]
    #: Whether a pair's weights are spread over the views that map both of its features.
    renormalise: bool

    @property
    def is_distance(self) -> bool:
        """Whether small values mean alike."""
        return self.views[0].metric in DISTANCES

    def between(self, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return weightings x first x second, for ``weights`` of weightings x views."""
        blends = np.zeros((len(weights), len(first), len(second)))
        for view, column in zip(self.views, weights.T, strict=True):
            if not column.any():
                continue
            values = view.between(first, second)
            if self.renormalise:
                values *= np.outer(view.mapped[first], view.mapped[second])
            for blend, weight in zip(blends, column, strict=True):
                blend += weight * values
        if self.renormalise:
            mapped = np.array([view.mapped for view in self.views], dtype=float)
            for blend, row in zip(blends, weights, strict=True):
                available = (mapped[:, first].T * row) @ mapped[:, second]
                np.divide(blend, available, out=blend, where=available > 0)
                blend[available == 0] = row @ [view.fill for view in self.views]
        return blends


def compare_weightings(blends: np.ndarray) -> np.ndarray:
    """Return Spearman's correlation between all entries of each two symmetric matrices."""
    size = blends.shape[1]
    upper = ~np.tri(size, dtype=bool)
    # Each entry above the diagonal stands for two, so only half of the matrix needs sorting.
    copies = np.concatenate([np.full(size * (size - 1) // 2, 2.0), np.ones(size)])
    ranks = np.empty((len(blends), len(copies)))
    for rank, blend in zip(ranks, blends, strict=True):
        values = np.concatenate([blend[upper], blend.diagonal()]).round(12)
        order = values.argsort()
        starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf))
        totals = np.add.reduceat(copies[order], starts)
        centred = totals.cumsum() - totals / 2 - size**2 / 2
        rank[order] = np.repeat(centred, np.diff(starts, append=len(order)))
    products = (ranks * copies) @ ranks.T
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.nan))
    return products / np.outer(lengths, lengths)


def classical_scaling(distances: np.ndarray) -> np.ndarray:
    """Return points x 2 whose distances come closest to those given."""
    squares = np.nan_to_num(distances, nan=1.0) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = top_eigen(-centred / 2, 2)
    points = vectors * axis_signs(vectors) * np.sqrt(np.where(values > 1e-12, values, 0.0))
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
