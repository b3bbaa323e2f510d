"""Precision weights for log counts (voom; Law et al. 2014), and the lowess smoother behind them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from omicsweave.numerics.linear import residuals_and_df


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
        return cls(
            np.log2(counts + 0.5) - offsets[:, None], offsets, np.asarray(counts.any(axis=0))
        )

    @cached_property
    def smoother(self) -> "Lowess":
        """The smoother along the mean log2 counts of the features that have reads."""
        return Lowess((self.values.mean(axis=0) + self.offsets.mean())[self.seen])

    def weights(self, design: ArrayLike | None, groups: ArrayLike | None = None) -> np.ndarray:
        """Return each value's precision, read off the trend of deviation against abundance."""
        residuals, df = residuals_and_df(self.values, design, groups=groups)
        if df.max(initial=0) < 1 or self.seen.sum() < 2:
            return np.ones_like(self.values)
        roots = (np.einsum("ij,ij->j", residuals, residuals) / df) ** 0.25
        # A smoothed deviation can dip to zero where few features lie.
        trend = np.maximum(self.smoother.fit(roots[self.seen]), 1e-3)
        fitted = np.subtract(self.values, residuals, out=residuals)
        fitted += self.offsets[:, None]
        # Along a feature the values are close, which interpolation is much quicker on.
        squares = np.interp(fitted.T, self.smoother.knots, trend).T
        np.square(squares, out=squares)
        return np.reciprocal(np.square(squares, out=squares), out=squares)


class Lowess:
    """Robust local lines along ``x`` (Cleveland 1979), as R's ``lowess`` fits them."""

    def __init__(self, x: np.ndarray, span: float = 0.5) -> None:
        #: About 1% of the range apart; the curve is linear between them.
        self.knots = _knots(np.unique(x))
        self._x, self._centre = x, float(np.median(x))
        self._kernel = _tricube(x, self.knots, max(2, int(span * len(x) + 1e-7)))
        self._at_knots = np.abs(x - self.knots[:, None]).argmin(axis=1)

    def fit(self, y: np.ndarray, rounds: int = 3) -> np.ndarray:
        """Return the curve at the knots, after so many rounds that discount outliers."""
        x, knots = self._x - self._centre, self.knots - self._centre
        powers, trust = np.array([np.ones_like(x), x, x * x, y, x * y]), np.ones_like(x)
        for remaining in range(rounds, -1, -1):
            sums = (powers * trust) @ self._kernel.T
            mean_x, mean_xx, mean_y, mean_xy = sums[1:] / np.maximum(sums[0], 1e-300)
            spread = mean_xx - mean_x**2
            spread[spread <= (1e-3 * (knots[-1] - knots[0])) ** 2] = np.inf
            line = mean_y + (mean_xy - mean_x * mean_y) / spread * (knots - mean_x)
            curve = np.where(sums[0] > 0, line, y[self._at_knots])
            if not remaining:
                break
            misses = np.abs(y - np.interp(x, knots, curve))
            ordered = np.sort(misses)
            six_medians = 3 * (ordered[len(y) // 2] + ordered[(len(y) - 1) // 2])
            if six_medians <= 1e-7 * misses.sum() / len(y):
                break
            trust = _taper(misses / six_medians, 2)
        return curve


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
