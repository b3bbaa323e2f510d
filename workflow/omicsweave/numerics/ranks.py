"""Ranks of each column, with ties averaged and missing values left missing."""

import numpy as np
from scipy.special import ndtri


def column_ranks(x: np.ndarray) -> np.ndarray:
    """Rank each column from 1. SciPy's version costs the import of ``scipy.stats``."""
    rows = np.ascontiguousarray(x.T, dtype=float)
    missing, n = np.isnan(rows), rows.shape[1]
    # NaN would keep NumPy from its vectorised sort.
    order = np.where(missing, np.inf, rows).argsort(axis=1)
    ordered = np.take_along_axis(rows, order, axis=1)
    first = np.ones(rows.shape, dtype=bool)
    first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(first)
    lengths = np.diff(starts, append=first.size)
    averages = np.repeat(starts % max(n, 1) + (lengths + 1) / 2, lengths).reshape(rows.shape)
    ranks = np.empty_like(rows)
    np.put_along_axis(ranks, order, averages, axis=1)
    ranks[missing] = np.nan
    return ranks.T


def normal_scores(x: np.ndarray) -> np.ndarray:
    """Replace each column's values by the normal quantiles of their ranks."""
    return ndtri((column_ranks(x) - 0.5) / np.maximum((~np.isnan(x)).sum(axis=0), 1))
