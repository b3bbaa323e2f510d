"""Precision weights for log counts (voom; Law et al. 2014), and the lowess smoother behind them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from omicsweave.numerics.linear import fit_terms, residualise


@dataclass(frozen=True)
class LogCounts:
    """Counts on voom's scale. Nothing here depends on the design."""

    #: Samples x features: log2 counts per million.
    values: np.ndarray
    #: Per sample: what turns a value back into a log2 count.
    offsets: np.ndarray
    #: Per feature: whether it has any read.
    seen: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, sizes: np.ndarray) -> "LogCounts":
        """Take samples x features of counts, and each sample's effective library size."""
        offsets = np.log2((sizes + 1) / 1e6)
        return cls(np.log2(counts + 0.5) - offsets[:, None], offsets, counts.any(axis=0))

    def weights(self, design: ArrayLike | None, groups: ArrayLike | None = None) -> np.ndarray:
        """Return each value's precision, read off the trend of deviation against abundance."""
        residuals = residualise(self.values, design, groups=groups)
        df = fit_terms(self.offsets, np.empty((len(self.offsets), 0)), design, groups=groups).df[0]
        if df < 1 or self.seen.sum() < 2:
            return np.ones_like(self.values)
        roots = (np.einsum("ij,ij->j", residuals, residuals) / df) ** 0.25
        abundance = self.values.mean(axis=0) + self.offsets.mean()
        knots, trend = lowess(abundance[self.seen], roots[self.seen])
        fitted = np.subtract(self.values, residuals, out=residuals)
        fitted += self.offsets[:, None]
        # A smoothed deviation can dip to zero where few features lie.
        squares = np.interp(fitted, knots, np.maximum(trend, 1e-3)) ** 2
        return np.reciprocal(np.square(squares, out=squares), out=squares)


def lowess(
    x: np.ndarray, y: np.ndarray, span: float = 0.5, rounds: int = 3
) -> tuple[np.ndarray, np.ndarray]:
    """Smooth by robust local lines (Cleveland 1979), as R's ``lowess`` does.

    Returns knots about 1% of the range apart and the curve there; it is linear between them.
    """
    order = np.argsort(x, kind="stable")
    centre = x[order[len(x) // 2]]
    x, y = x[order] - centre, y[order]
    knots = _knots(np.unique(x))
    kernel = _tricube(x, knots, max(2, int(span * len(x) + 1e-7)))
    powers = np.stack([np.ones_like(x), x, x * x, y, x * y], axis=1)
    trust = np.ones_like(x)
    for _ in range(rounds + 1):
        sums = kernel @ (powers * trust[:, None])
        empty = sums[:, 0] <= 0
        mean_x, mean_xx, mean_y, mean_xy = sums.T[1:] / np.where(empty, 1.0, sums[:, 0])
        spread = mean_xx - mean_x**2
        spread[spread <= (1e-3 * (x[-1] - x[0])) ** 2] = np.inf
        curve = mean_y + (mean_xy - mean_x * mean_y) / spread * (knots - mean_x)
        curve[empty] = y[x.searchsorted(knots[empty])]
        misses = np.abs(y - np.interp(x, knots, curve))
        limit = 6 * np.median(misses)
        if limit <= 1e-7 * misses.mean():
            break
        trust = _taper(misses / limit, 2)
    return knots + centre, curve


def _knots(distinct: np.ndarray) -> np.ndarray:
    step = 0.01 * (distinct[-1] - distinct[0])
    reach = distinct.searchsorted(distinct + step, side="right") - 1
    chosen = [0]
    while chosen[-1] < len(distinct) - 1:
        chosen.append(max(chosen[-1] + 1, reach[chosen[-1]]))
    return distinct[chosen]


def _tricube(x: np.ndarray, knots: np.ndarray, neighbours: int) -> np.ndarray:
    distances = np.abs(x - knots[:, None])
    radius = np.partition(distances, neighbours - 1, axis=1)[:, neighbours - 1 : neighbours]
    return _taper(np.minimum(distances, radius + 1e-100) / (radius + 1e-100), 3)


def _taper(scaled: np.ndarray, power: int) -> np.ndarray:
    """Return (1 - u^k)^k, taken as 1 and 0 within a thousandth of the two ends."""
    weights = (1 - scaled**power) ** power
    weights[scaled <= 1e-3] = 1.0
    weights[scaled > 0.999] = 0.0
    return weights
