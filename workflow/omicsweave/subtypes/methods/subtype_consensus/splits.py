"""Find directions along which samples fall into two normal groups better than into one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omicsweave.numerics.svd import nearest_orthonormal

ROUNDS = 25
#: A discriminant is fitted in at most one dimension for every so many samples.
SAMPLES_PER_AXIS = 7
#: Each side's variance is drawn towards the pooled one as by this many samples.
POOLING = 10
#: Samples that are alike to the last digit must not give an endless likelihood.
LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class Splits:
    """Several mixtures of two normals, each along its own axis."""

    #: Dimensions x splits.
    axes: np.ndarray
    #: Two sides x splits; the second side lies further along the axis.
    shares: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def densities(self, points: np.ndarray) -> np.ndarray:
        """Return log densities, but for a constant: sides x points x splits."""
        squares = (points @ self.axes - self.means[:, None]) ** 2 / self.variances[:, None]
        return (np.log(self.shares) - 0.5 * np.log(self.variances))[:, None] - 0.5 * squares

    def inside(self, points: np.ndarray) -> np.ndarray:
        """Mark the points on the second side: points x splits."""
        along, (out, within) = points @ self.axes, self.densities(points)
        # The wider side must not claim what lies beyond the narrower one.
        return ((within > out) & (along > self.means[0])) | (along > self.means[1])

    def gains(self, points: np.ndarray) -> np.ndarray:
        """Return the gain in log likelihood per point over one standard normal."""
        return np.logaddexp(*self.densities(points)).mean(axis=0) + 0.5

    @property
    def distances(self) -> np.ndarray:
        """How far apart the sides lie, in standard deviations."""
        return (self.means[1] - self.means[0]) / np.sqrt(self.variances.mean(axis=0))


def fit_splits(white: np.ndarray, starts: np.ndarray) -> Splits:
    """Refine each column of 0/1 ``starts`` by expectation-maximisation.

    ``white`` is centred, with unit covariance. There, the discriminant of two groups is simply
    the direction of either one's mean.
    """
    n, chances = len(white), starts.astype(float)
    for _ in range(ROUNDS):
        share = chances.mean(axis=0).clip(1 / n, 1 - 1 / n)
        axes = white.T @ chances / n
        length = np.linalg.norm(axes, axis=0) + 1e-12
        axes /= length
        shares = np.array([1 - share, share])
        means = np.array([-length, length]) / shares
        along = white @ axes
        squares = np.einsum("ij,ij,ij->j", chances, along, along) / n
        spread = np.maximum(np.array([1 - squares, squares]) - shares * means**2, 0)
        pooled = np.maximum(spread.sum(axis=0), LEAST_VARIANCE)
        variances = (n * spread + POOLING * pooled) / (n * shares + POOLING)
        # The log odds of the first side are a parabola along the axis.
        level = np.log(shares**2 / variances) - means**2 / variances
        bend, slope, offset = np.diff([1 / variances, -2 * means / variances, -level], axis=1) / 2
        chances = 1 / (1 + np.exp(((bend * along + slope) * along + offset).clip(-40, 40)))
    return Splits(axes, shares, means, variances)


def search(white: np.ndarray, hints: Sequence[np.ndarray]) -> Splits:
    """Fit splits from the best cut and the tails of each independent component, and from hints."""
    along = white @ _independent_axes(white)
    both_ways = np.hstack([along, white[:, :3], -along, -white[:, :3]])
    tails = [both_ways > limits for limits in np.quantile(both_ways, [0.7, 0.9], axis=0)]
    return fit_splits(white, np.column_stack([best_cuts(along)[0], *tails, *hints]))


def best_cuts(x: np.ndarray, least_share: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Cut each column where two normals of one variance fit best; return the cuts and their gains.

    The gain is in log likelihood per sample, with every sample counted on its own side: about 0
    for a uniform or skewed column, and 0.3 for two equal groups five deviations apart.
    """
    n = len(x)
    ordered = np.sort((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-12), axis=0)
    share = np.arange(1, n)[:, None] / n
    between = (np.cumsum(ordered, axis=0)[:-1] / n) ** 2 / (share * (1 - share))
    gains = -0.5 * np.log(np.maximum(1 - between, LEAST_VARIANCE))
    gains += share * np.log(share) + (1 - share) * np.log(1 - share)
    if (edge := min(max(smallest_group(n), round(least_share * n)), n // 2) - 1) > 0:
        gains[:edge] = gains[-edge:] = -np.inf
    cuts = np.sort(x, axis=0)[gains.argmax(axis=0), np.arange(x.shape[1])]
    return x > cuts, gains.max(axis=0)


def smallest_group(n: int) -> int:
    """Return the fewest of n patients who count as a group."""
    return max(5, n // 100)


def _independent_axes(white: np.ndarray) -> np.ndarray:
    """FastICA (Hyvärinen, 1999), from the principal axes."""
    axes = np.eye(white.shape[1])
    for _ in range(40):
        bent = np.tanh(white @ axes)
        axes = nearest_orthonormal(white.T @ bent / len(white) - axes * (1 - bent**2).mean(axis=0))
    return axes
