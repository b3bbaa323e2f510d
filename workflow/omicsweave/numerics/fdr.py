"""False discovery rates."""

import numpy as np
from numpy.typing import ArrayLike


def benjamini_hochberg(p_values: ArrayLike, n_tests: int | None = None) -> np.ndarray:
    """Return Benjamini-Hochberg q-values. NaN stays NaN and is not counted as a test.

    ``n_tests`` is the size of the whole family, when only its smallest p-values are given.
    SciPy's version takes neither, and importing ``scipy.stats`` costs more than most methods.
    """
    p = np.asarray(p_values, dtype=float)
    flat = p.ravel()
    n_finite = int(np.count_nonzero(~np.isnan(flat)))
    order = np.argsort(flat, kind="stable")[:n_finite]
    scaled = flat[order] * (n_tests or n_finite) / np.arange(1, n_finite + 1)
    q = np.full(flat.shape, np.nan)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1.0)
    return q.reshape(p.shape)
