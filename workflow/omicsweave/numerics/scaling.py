"""Column means, variances and z-scores that skip missing values."""

import numpy as np

from omicsweave.numerics.chunks import pieces

#: Cells handled at once, which bounds the temporary memory on a very wide block.
CHUNK_CELLS = 1_000_000


def column_moments(x: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and variance (divisor n - 1), over ``rows`` if given.

    A column with fewer than two distinct values has a variance of exactly 0.
    """
    means, variances = np.empty(x.shape[1]), np.empty(x.shape[1])
    for columns in pieces(x.shape[1], max(CHUNK_CELLS // 16 // max(len(x), 1), 64)):
        # Features first, as a stored block keeps them.
        part = x[:, columns].T
        part = np.array(part, float) if rows is None else np.asarray(part.take(rows, 1), float)
        count, total, gaps = part.shape[1], part.sum(axis=1), None
        if np.isnan(total).any():
            part[gaps := np.isnan(part)] = 0.0
            count, total = count - gaps.sum(axis=1), part.sum(axis=1)
        means[columns] = total / np.maximum(count, 1)
        part -= means[columns, None]
        if gaps is not None:
            part[gaps] = 0.0
        variances[columns] = np.einsum("ij,ij->i", part, part) / np.maximum(count - 1, 1)
    # Rounding leaves a constant column such as 0.1, 0.1, 0.1 with a trace of variance.
    return means, np.where(variances > (1e-12 * means) ** 2, variances, 0.0)


def centre_and_scale(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation; a deviation of 0 counts as 1."""
    means, variances = column_moments(x)
    return means, np.sqrt(np.where(variances > 0, variances, 1.0))


def zscore(x: np.ndarray) -> np.ndarray:
    """Scale each column to mean 0 and variance 1 (divisor n - 1). NaN stays NaN."""
    means, scales = centre_and_scale(x)
    return (x - means) / scales
