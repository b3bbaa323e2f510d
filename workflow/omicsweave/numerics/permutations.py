"""Permutations that respect strata, and the p-values that they give."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

#: Statistics this close, relatively, are tied: rounding must not decide an exact tie.
TIE = 1e-10


def _codes(labels: ArrayLike | None, n: int) -> np.ndarray:
    if labels is None:
        return np.zeros(n, dtype=np.intp)
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def draw_permutations(
    n: int, count: int, rng: np.random.Generator, strata: ArrayLike | None = None
) -> np.ndarray:
    """Return count x n positions, so that ``values[row]`` is one shuffle within the strata.

    Sort the samples by id first if the result must not depend on the order of the input.
    """
    codes = _codes(strata, n)
    orders = np.tile(np.arange(n), (count, 1))
    for members in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        if len(members) > 1:
            orders[:, members] = rng.permuted(orders[:, members], axis=1)
    return orders


def count_arrangements(values: ArrayLike, strata: ArrayLike | None = None) -> float:
    """Return how many distinct orders of ``values`` shuffling within the strata can give."""
    levels = _codes(values, 0)
    codes = _codes(strata, len(levels))
    cells = np.unique(codes * len(levels) + levels, return_counts=True)[1]
    log_count = gammaln(np.bincount(codes) + 1).sum() - gammaln(cells + 1).sum()
    return float(np.rint(np.exp(min(log_count, 700.0))))


def count_reaching(observed: ArrayLike, null: np.ndarray, axis: int = 0) -> np.ndarray:
    """Count the ``null`` values along ``axis`` that reach the observed one, ties included."""
    observed = np.asarray(observed, dtype=float)
    bar = observed * (1 - TIE * np.sign(observed))
    return np.count_nonzero(null >= np.expand_dims(bar, axis), axis=axis)


def permutation_p(observed: ArrayLike, null: np.ndarray, axis: int = 0) -> np.ndarray:
    """Return (1 + b) / (1 + B), where b of the B ``null`` values reach the observed one."""
    p = (1 + count_reaching(observed, null, axis)) / (1 + null.shape[axis])
    return np.where(np.isnan(np.asarray(observed, dtype=float)), np.nan, p)
