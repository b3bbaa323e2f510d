"""Permutation p-values for thousands of genes, with more shuffles only where they matter."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from omicsweave.drivers.settings import Shuffling
from omicsweave.numerics.permutations import draw_permutations

#: A gene's p-value is settled once this many shuffles have reached its statistic.
SETTLED = 5
#: Shuffling stops when even the unsettled genes have q-values below this.
SMALL_Q = 0.05
#: Shuffles held in memory at once.
BATCH = 2000

#: From the positions of some genes, and one order of the samples per shuffle, how often each
#: gene's statistic is reached.
Counter = Callable[[np.ndarray, np.ndarray], np.ndarray]


def shuffle_test(
    count: Counter, tested: np.ndarray, n_samples: int, limits: Shuffling, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return, per gene, b and B: of B shuffles, b reached its statistic. Untested genes get NaN.

    All ``tested`` genes get the same ``permutations``. Where few genes respond, 1/B is too
    coarse to pass a correction for thousands of tests, so the number is doubled, again and
    again, for the genes that hardly any shuffle has reached (Besag and Clifford, 1991).
    """
    reached, shuffles = np.where(tested, 0.0, np.nan), np.where(tested, 0.0, np.nan)
    active = np.flatnonzero(tested)
    family, done, goal = len(active), 0, limits["permutations"]
    while len(active) and done < goal:
        size = min(BATCH, goal - done)
        orders = draw_permutations(n_samples, size, rng).astype(np.int32)
        reached[active] += count(active, orders)
        done += size
        shuffles[active] = done
        if done == goal:
            active = active[reached[active] < SETTLED]
            if SETTLED * family > SMALL_Q * done * len(active):
                goal = min(2 * done, limits["max_permutations"])
    return reached, shuffles


def equal_values(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each distinct whole number and the positions that hold it."""
    order = np.argsort(values, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
        if len(positions):
            yield int(values[positions[0]]), positions


def among_first(orders: np.ndarray, size: int, count: int) -> np.ndarray:
    """Turn shuffles of all samples into the first ``count`` places of shuffles of ``size``."""
    total = orders.shape[1]
    if size == total:
        return orders[:, :count]
    width = (count + 4 * math.isqrt(count) + 8) * total // size
    while True:
        start = orders[:, :width].ravel()
        kept = start < size
        found = np.count_nonzero(kept.reshape(len(orders), -1), axis=1)
        if found.min() >= count:
            return sliding_window_view(start.compress(kept), count)[found.cumsum() - found]
        width *= 2
