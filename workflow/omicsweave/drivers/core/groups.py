"""Counts, means and variances of a group of samples that differs from gene to gene."""

import numpy as np


def centred(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows less their means, with 0 in the gaps, and the means.

    A constant row becomes exactly 0.
    """
    seen = ~np.isnan(y)
    if seen.all():
        shifted = y - y[:, :1]
        mean = shifted.mean(axis=1)
        shifted -= mean[:, None]
        return shifted, y[:, 0] + mean
    first = np.nan_to_num(y[np.arange(len(y)), seen.argmax(axis=1)])
    shifted = np.where(seen, y - first[:, None], 0.0)
    mean = shifted.sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
    shifted -= mean[:, None]
    shifted *= seen
    return shifted, first + mean


def group_moments(y: np.ndarray, member: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the size, mean and sum of squared deviations of each row's members.

    ``y`` is centred and has no gaps. An empty group has a mean of NaN.
    """
    inside = y * member
    size = np.count_nonzero(member, axis=1)
    total = inside @ np.ones(y.shape[1])
    raw = np.vecdot(inside, inside)
    mean = np.divide(total, size, out=np.full(len(y), np.nan), where=size > 0)
    squares = raw - total * np.nan_to_num(mean)
    return size, mean, np.where(squares > 1e-13 * raw, squares, 0.0)


def quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """Return shares x rows: the quantiles of each row's known values. NumPy's loops over rows."""
    ordered, size = np.sort(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1)
    place = np.outer(shares, np.maximum(size - 1, 0))
    low, rows = place.astype(int), np.arange(len(ordered))
    below, above = ordered[rows, low], ordered[rows, np.ceil(place).astype(int)]
    return below + (place - low) * (above - below)
