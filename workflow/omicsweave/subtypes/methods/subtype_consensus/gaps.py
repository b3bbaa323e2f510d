"""Measure how far samples thin out between two sets. No gradient does that, whatever its shape."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, xlogy

#: Bins from one set's centre to the other's. Half as many again lie beyond each.
BINS = 16
#: The stretches searched for a gap, as first and last bin edge, and the half-widths of the
#: stretches around the two centres that it is compared with.
VALLEYS = np.array(
    [(start, end) for start in (2, 4, 6) for end in (10, 12, 14)]
    + [(2, 8), (4, 8), (8, 12), (8, 14)]
)
PEAKS = np.array([1, 2, 4, 6])
BEND_P = 0.01
#: The share of the mean variance within the sets that is added in every direction. Without it,
#: the thin directions of a curved gradient can be combined into a step at any place.
SHRINKAGE = 0.25
RIDGE = 1e-6
#: Samples in one histogram without a gap. From about this many, chance depths no longer grow.
NULL_SIZE = 200
TESTS_PER_DRAW = 40


def positions(points: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Place each sample on the discriminant of a set and the rest, fitted without that sample.

    ``sides`` is samples x sets, true for a member. The centre of the rest lies at 0, and that of
    the set at 1. A set without a discriminant has NaN.
    """
    n, sizes, target = len(points), sides.sum(axis=0), sides.astype(float)
    if not (usable := np.minimum(sizes, n - sizes) >= 3).any():
        return np.full(sides.shape, np.nan)
    x, others = points - points.mean(axis=0), np.maximum(n - sizes, 1)
    values, axes = np.linalg.eigh(x.T @ x)
    x, sizes = x @ axes, np.maximum(sizes, 1)
    sums = x.T @ target
    within = values.sum() - np.sum(sums**2, axis=0) * n / (sizes * others)
    ridges = values[:, None] + SHRINKAGE * within / len(values) + RIDGE * np.sum(points**2)
    leverage = x**2 @ (1 / ridges) + 1 / n
    along = target - (target - sizes / n - x @ (sums / ridges)) / np.maximum(1 - leverage, 1e-6)
    high, low = np.sum(along * target, axis=0) / sizes, np.sum(along * ~sides, axis=0) / others
    return (along - low) / np.where(usable & (high > low), high - low, np.nan)


def gap_depth(points: np.ndarray, side: np.ndarray) -> float:
    """Return the depth of the gap between two sets of samples x coordinates.

    With one mode, no stretch between the centres is emptier than both of them. The depth is the
    evidence against that, as the root of a likelihood ratio, so it reads like a z-score.

    Seen from the side, the arms of a horseshoe pile up at both ends. So where the two sets bend
    towards each other, the gap must also show in the halves that come nearest.
    """
    along = positions(points, side[:, None])[:, 0]
    depth = _depth_along(along)
    if depth > 1 and (near := _inner_halves(points, side, along)) is not None:
        return min(depth, _depth_along(positions(points[near], side[near, None])[:, 0]))
    return depth


@dataclass(frozen=True)
class Chance:
    """The depths of gaps in uniform data, rising.

    Of all shapes with one mode, that shows the deepest gaps by chance (Hartigan and Hartigan,
    1985), so it covers the skewed ones too.
    """

    depths: np.ndarray

    @classmethod
    def drawn(cls, draws: int, seed: int) -> "Chance":
        """Draw `TESTS_PER_DRAW` histograms for each of so many data sets."""
        rng, even = np.random.default_rng(seed), np.full(2 * BINS, 0.5 / BINS)
        found = [_deepest(rng.multinomial(NULL_SIZE, even, draws)) for _ in range(TESTS_PER_DRAW)]
        return cls(np.sort(found, axis=None))

    def p_value(self, depth: ArrayLike, tests: int) -> np.ndarray:
        """Return the chance that one of so many tests finds a gap this deep (Šidák)."""
        shallower = np.searchsorted(self.depths, depth) / (len(self.depths) + 1)
        return 1 - shallower**tests

    def deepest(self, tests: int) -> np.ndarray:
        """Return the percentiles of the deepest gap in so many tests."""
        return np.quantile(self.depths, (np.arange(1, 100) / 100) ** (1 / tests))


def barriers(depths: np.ndarray) -> np.ndarray:
    """Return the deepest gap on the easiest way between two clusters, which may cross others."""
    for via in range(depths.shape[-1]):
        depths = np.minimum(depths, np.maximum(depths[..., via, None], depths[..., None, via, :]))
    return depths


def _depth_along(along: np.ndarray) -> float:
    if np.isnan(along).all():
        return 0.0
    # Identical samples sit on their centre, a bin's edge, where rounding must not decide.
    bins = np.clip(np.floor((along + 0.5) * BINS + 1e-6) + 1, 0, 2 * BINS + 1).astype(int)
    return float(_deepest(np.bincount(bins, minlength=2 * BINS + 2)[1:-1]))


def _deepest(counts: np.ndarray) -> np.ndarray:
    """Find the valley that is emptiest against the lower of its two peaks."""
    below = np.cumsum(counts, axis=-1) - counts
    start, end = VALLEYS.T
    valley = (below[..., BINS // 2 + end] - below[..., BINS // 2 + start])[..., None]
    share = (end - start)[:, None] / ((end - start)[:, None] + 2 * PEAKS)
    whole = np.arange(counts.sum(axis=-1).max() + 1)
    x_log_x, sides = xlogy(whole, whole), []
    for centre, room in ((BINS // 2, start), (BINS // 2 + BINS, BINS - end)):
        peak = (below[..., centre + PEAKS] - below[..., centre - PEAKS])[..., None, :]
        both = valley + peak
        ratio = x_log_x[valley] + x_log_x[peak] - x_log_x.take(both, mode="clip")
        ratio -= valley * np.log(share) + peak * np.log(1 - share)
        ratio *= (both * share > valley) & (room[:, None] >= PEAKS)
        sides.append(reduce(np.maximum, np.moveaxis(ratio, -1, 0)))
    return np.sqrt(2 * np.minimum(*sides).max(axis=-1).clip(0))


def _inner_halves(points: np.ndarray, side: np.ndarray, along: np.ndarray) -> np.ndarray | None:
    """Mark the half of each of two sets that leans towards the other, if they do lean."""
    centres = np.array([points[~side].mean(axis=0), points[side].mean(axis=0)])
    residuals, along = points - centres[side.astype(int)], along - side
    onward = np.where(side, -along, along)
    across = residuals - np.outer(along, along @ residuals / max(along @ along, 1e-12))
    lean = across @ np.linalg.lstsq(across, onward, rcond=RIDGE)[0]
    if len(side) * (lean @ lean) <= chdtri(max(points.shape[1] - 1, 1), BEND_P) * (onward @ onward):
        return None
    return lean >= np.where(side, np.median(lean[side]), np.median(lean[~side]))
