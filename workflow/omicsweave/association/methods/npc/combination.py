"""From statistics under shared shuffles to partial and combined permutation p-values.

Matrices are rows x shuffles, with the observed arrangement in column 0. A row that is in one block
alone keeps its order through every step, so there its `landmarks` stand for all its shuffles.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from omicsweave.numerics.permutations import TIE

COMBINATIONS = ("fisher", "liptak", "tippett")
#: Ranks are trusted down to this one; above it, a statistic's size counts too.
ANCHOR = 10
#: With fewer shuffles the anchor is not in the tail, and nothing is extended.
LEAST_SHUFFLES = 50


@dataclass(frozen=True)
class Evidence:
    """A block's partial p-values, as -log p and as normal deviates."""

    logs: np.ndarray
    deviates: np.ndarray
    #: How many of the row's values reach the observed one.
    reaching: np.ndarray


def landmarks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the observed value, and the shuffles' median, anchor, next after it, and best.

    With them come the numbers of the row's values that reach each.
    """
    null, n = np.sort(values[:, 1:], axis=1), values.shape[1] - 1
    places = np.clip([n // 2, n - ANCHOR, n - ANCHOR + 1, n - 1], 0, None)
    marks = np.column_stack([values[:, 0], null[:, places]])
    bars = marks - TIE * np.abs(marks).max(axis=1, keepdims=True)
    reaching = np.append(0, n - places) + (values[:, :1] >= bars)
    reaching[:, 0] = np.count_nonzero(values >= bars[:, :1], axis=1)
    tied = (null[:, places - 1] >= bars[:, 1:]).any(axis=1)
    reaching[tied] = np.count_nonzero(values[tied, None] >= bars[tied, :, None], axis=2)
    return marks, reaching


def weigh_evidence(
    statistics: np.ndarray, surprise: Callable[[np.ndarray], np.ndarray] | None, *, alone: bool
) -> Evidence:
    """Turn each row into partial p-values, its ranks over the number of shuffles plus one.

    Ranks cannot tell a strong effect from an overwhelming one. Given ``surprise``, the -log p of
    the few values above the anchor is therefore that of the anchor, times how much more
    surprising they are. Every column is treated alike, so the permutation test stays exact.
    """
    width = statistics.shape[1]
    values, reaching = landmarks(statistics) if alone else (statistics, _reaching(statistics))
    table = np.log((width + 1) / np.maximum(np.arange(width + 1), 1))
    logs, deviates = table.take(reaching), (-ndtri_exp(-table)).take(reaching)
    if surprise is not None:
        top = reaching < ANCHOR
        anchor = np.arange(len(values)), np.where(top, -1, values).argmax(axis=1)
        row, column = np.divmod(np.flatnonzero(top), top.shape[1])
        size, at_anchor = surprise(values[anchor])[row], logs[anchor][row]
        beyond = (surprise(values[row, column]) - size) / np.maximum(size, at_anchor)
        logs[row, column] = extended = at_anchor * (1 + beyond)
        deviates[row, column] = -ndtri_exp(-extended)
    return Evidence(logs, deviates, reaching[:, 0])


def _reaching(statistics: np.ndarray) -> np.ndarray:
    """Return how many of a row's values reach each one."""
    height, width = statistics.shape
    # Non-negative floats sort as integers. Carrying the column in the last bits makes one
    # vectorised sort do the work of argsort, which is several times slower.
    mask = np.int64(2 ** int(width - 1).bit_length() - 1)
    keys = np.ascontiguousarray(statistics, dtype=float).view(np.int64) & ~mask
    keys |= np.arange(width)
    keys.sort(axis=1)
    order, ordered = keys & mask, keys.view(np.float64)
    tied = np.diff(ordered, axis=1) <= TIE * ordered[:, -1:]
    reaching = np.empty(statistics.shape, dtype=np.intp)
    reaching[np.arange(height)[:, None], order] = np.arange(width, 0, -1)
    if len(rows := np.flatnonzero(tied.any(axis=1))):
        below = np.maximum.accumulate(np.where(tied[rows], 0, np.arange(1, width)), axis=1)
        reaching[rows[:, None], order[rows, 1:]] = width - below
    return reaching


def combine(
    parts: Sequence[tuple[np.ndarray, Evidence, float]], rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each combined statistic for ``rows``; a part is its own rows, evidence and weight."""
    shape = (len(rows), parts[0][1].logs.shape[1])
    fisher, liptak, tippett = np.zeros(shape), np.zeros(shape), np.full(shape, -np.inf)
    for own_rows, evidence, weight in parts:
        at = slice(None) if len(own_rows) == len(rows) else rows.searchsorted(own_rows)
        fisher[at] += 2 * weight * evidence.logs
        liptak[at] += weight * evidence.deviates
        tippett[at] = np.maximum(tippett[at], evidence.logs + np.log(weight))
    return dict(zip(COMBINATIONS, (fisher, liptak, tippett), strict=True))


class Tally:
    """Gathers, a few rows at a time, where the observed value lies among the shuffled ones."""

    def __init__(self, n_rows: int, n_shuffles: int, extend: bool) -> None:
        self.n_shuffles, self.extend = n_shuffles, extend
        #: Per row: the observed value; how many values reach it; and by how much it, and the best
        #: of the others, clear the anchor, in units of the anchor's distance from the median.
        self._columns = np.full((4, n_rows), np.nan)

    def add(self, rows: np.ndarray, values: np.ndarray, reaching: np.ndarray | None) -> None:
        """Take in some rows: all their values or, with ``reaching``, their `landmarks`."""
        if reaching is None:
            values, reaching = landmarks(values)
            reaching = reaching[:, 0]
        observed, median, anchor, next_up, best = values.T
        # Had the observed value been one of the others, it would have pushed the anchor up.
        anchors = np.stack([next_up, anchor])
        unit = np.where(anchors - median > 1e-6, anchors - median, np.inf)
        self._columns[:, rows] = observed, reaching, *(np.stack([observed, best]) - anchors) / unit

    @property
    def observed(self) -> np.ndarray:
        """The observed statistic of each row."""
        return self._columns[0]

    def p_values(self) -> np.ndarray:
        """Return the permutation p-values, NaN for rows that were never added.

        A row that beats all its shuffles would stop at one over their number. When extending,
        that is multiplied by the share of all rows whose best shuffle stands out as far. Under
        the null hypothesis the row is itself such a best shuffle, so the share is uniform.
        """
        _, reaching, margin, best = self._columns
        p = reaching / self.n_shuffles
        if self.extend:
            pool, unbeaten = np.sort(best[~np.isnan(best)]), reaching == 1
            as_far = len(pool) - pool.searchsorted(margin[unbeaten] * (1 - TIE))
            p[unbeaten] *= (1 + as_far) / (1 + len(pool))
        return p
