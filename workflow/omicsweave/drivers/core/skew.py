"""Keep a correlation's p-value honest when both variables are skewed.

A gene that is silent in most tumours, set against an alteration that is rare, correlates by
chance far more often than normal theory allows: it takes only the same two or three tumours.
The third moment of the correlation over all shuffles is known exactly, and measures that.
"""

import numpy as np
from scipy.special import ndtr, ndtri


def third_moments(deviations: np.ndarray) -> np.ndarray:
    """Return each centred row's sum of cubes, once scaled to length 1; 0 for a constant row."""
    cubes = np.vecdot(deviations * deviations, deviations)
    return cubes / np.maximum(np.vecdot(deviations, deviations) ** 1.5, 1e-300)


def allow_for_skew(
    p: np.ndarray, first: np.ndarray, second: np.ndarray, n: np.ndarray
) -> np.ndarray:
    """Move one-sided p-values from the normal law to a gamma law as skewed as the shuffles.

    ``first`` and ``second`` are the `third_moments` of the two variables, signed so that their
    correlation is positive. No p-value is made smaller. The gamma tail is that of Wilson and
    Hilferty (1931).
    """
    skew = np.maximum(first * second * n * np.sqrt(np.maximum(n - 1, 0)) / np.maximum(n - 2, 1), 0)
    z = -ndtri(np.clip(p, 1e-300, 0.5))
    root = np.cbrt(1 + skew * z / 2)
    # This is 6/skew (root - 1) + skew/6, in a form that holds as the skew goes to 0.
    tamed = 3 * z / (root**2 + root + 1) + np.minimum(skew, 2 * z) / 6
    return np.where(skew > 0, np.maximum(p, ndtr(-tamed)), p)
