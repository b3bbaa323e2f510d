"""Exact tests of counts over tumours, each of which has its own chance."""

import numpy as np
import pandas as pd
from scipy.special import expit

#: The smallest p-value that is reported.
FLOOR = 1e-300
#: The prior spread of a coefficient in `fit_chances`: wide, so that it only keeps the fit finite.
PRIOR_WIDTH = 5.0
#: The trials that `_count_law` takes together.
BATCH = 32


def count_tail(groups: np.ndarray, chances: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return each group's mid-p-value of ``observed`` or more successes.

    Every trial has a group, which is a position in ``observed``, and its own chance of success.
    """
    sizes = np.bincount(groups, minlength=len(observed))
    trials, first = chances[np.argsort(groups, kind="stable")], sizes.cumsum() - sizes
    p, goals = np.empty(len(observed)), observed.astype(int)
    # Groups with like goals are done together, so that most need few columns.
    scale = np.log2(goals + 1).astype(int) // 2
    for like in np.unique(scale):
        rows = np.flatnonzero(scale == like)
        rows = rows[np.argsort(-sizes[rows], kind="stable")]
        lacking, beyond = np.zeros((len(rows), goals[rows].max() + 1)), np.zeros(len(rows))
        lacking[np.arange(len(rows)), goals[rows]] = 1.0
        for trial, n in enumerate(np.searchsorted(-sizes[rows], -np.arange(sizes[rows[0]]))):
            moved = lacking[:n] * trials[first[rows[:n]] + trial, None]
            lacking[:n] -= moved
            lacking[:n, :-1] += moved[:, 1:]
            beyond[:n] += moved[:, 0]
        p[rows] = beyond + lacking[:, 0] / 2
    return np.clip(p, FLOOR, 1.0)


def _count_law(chances: np.ndarray, most: int) -> np.ndarray:
    """Return, for each row of trials, the probability of 0 to ``most`` successes."""
    # The laws of small batches are built trial by trial, all at once. A row's batches are then
    # convolved directly, since a Fourier transform would lose the far tails.
    batches = -(-np.count_nonzero(chances, axis=1) // BATCH)
    trials = np.zeros((len(chances), chances.shape[1] + BATCH))
    trials[:, :-BATCH] = -np.sort(-chances)
    trials = trials[np.arange(trials.shape[1]) < BATCH * batches[:, None]].reshape(-1, BATCH)
    parts = np.zeros((BATCH + 1, len(trials)))
    parts[0] = 1.0
    for trial, chance in enumerate(trials.T.copy()):
        moved = parts[: trial + 1] * chance
        parts[: trial + 1] -= moved
        parts[1 : trial + 2] += moved
    laws = np.zeros((len(chances), most + 1))
    for law, own in zip(laws, np.split(parts.T, batches.cumsum()), strict=False):
        joined = _joined(own, most)
        law[: len(joined)] = joined
    return laws


def _joined(laws: np.ndarray, most: int) -> np.ndarray:
    if len(laws) < 2:
        return laws[0, : most + 1] if len(laws) else np.ones(1)
    halves = (_joined(half, most) for half in (laws[::2], laws[1::2]))
    law = np.convolve(next(halves), next(halves))[: most + 1]
    law[law < np.finfo(float).tiny] = 0.0  # Subnormal numbers are slow.
    return law


def overlap_test(
    first: np.ndarray, second: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Test rows x tumours of events for how often ``second`` falls where ``first`` is.

    This is Fisher's exact test, but that each tumour has its own ``chances`` of the second event.
    Returns the expected overlap, and the mid-p-values of so small and of so large a one.
    """
    total, overlap = second.sum(axis=1), (first & second).sum(axis=1)
    counts = np.arange(total.max(initial=0) + 1)
    inside, outside = (_count_law(chances * side, counts[-1]) for side in (first, ~first))
    rest = total[:, None] - counts
    law = inside * np.take_along_axis(outside, rest.clip(0), axis=1) * (rest >= 0)
    law /= np.maximum(law.sum(axis=1, keepdims=True), FLOOR)
    side = np.sign(counts - overlap[:, None])
    fewer, more = (np.clip((law * (1 + s * side)).sum(axis=1) / 2, FLOOR, 1) for s in (-1, 1))
    return law @ counts, fewer, more


def fit_chances(events: np.ndarray, measured: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return rows x tumours: the chance of each event by logistic regression, 0 if unmeasured.

    ``design`` is tumours x columns, or one such table for each row.
    """
    x = design - design.mean(axis=-2, keepdims=True)
    x = np.insert(x / np.maximum(x.std(axis=-2, keepdims=True), 1e-12), 0, 1.0, axis=-1)
    ridge, beta = np.eye(x.shape[-1]) / PRIOR_WIDTH**2, np.zeros((len(events), x.shape[-1], 1))
    for _ in range(15):
        chances = expit(x @ beta) * measured[..., None]
        slope = x.mT @ (events[..., None] - chances) - ridge @ beta
        curve = (x * chances * (1 - chances)).mT @ x + ridge
        beta += np.linalg.solve(curve, slope).clip(-2, 2)
    return expit(x @ beta)[..., 0] * measured


def fisher(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Join two independent p-values by Fisher's method."""
    product = np.maximum(first * second, FLOOR)
    return product * (1 - np.log(product))


def as_odds(p: pd.Series) -> np.ndarray:
    """Turn p-values into factors by which they raise the odds; 1 where there is none.

    On null data the factors average 1, so an independent p-value may be divided by them.
    """
    return (0.5 + 0.15 * p.astype(float).clip(lower=1e-30) ** -0.7).fillna(1.0).to_numpy()
