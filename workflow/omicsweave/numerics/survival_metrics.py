"""Measures of a predicted risk, for draws x samples ``weights``, as in `metrics`."""

import numpy as np

from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.metrics import class_aucs, ratio

#: Events whose pairs are formed at once.
PAIRED_EVENTS = 64


def weighted_concordance(
    weights: np.ndarray, time: np.ndarray, event: np.ndarray, risk: np.ndarray
) -> np.ndarray:
    """Return Harrell's concordance, with each pair weighed by the product of its two weights."""
    # From the last time to the first; a patient censored at another's event outlived them.
    place = (event > 0) - 2 * np.unique(time, return_inverse=True)[1]
    order = np.argsort(place, kind="stable")
    place, risk, weights = place[order], risk[order], np.ascontiguousarray(weights.T[order], float)
    cases = np.flatnonzero(event[order])
    #: For each event, how many patients outlived it.
    ends = np.searchsorted(place, place[cases])
    lead, pairs = np.zeros((2, weights.shape[1]))
    running = np.vstack([pairs, weights]).cumsum(axis=0)
    for piece in pieces(len(cases), PAIRED_EVENTS):
        own, end = cases[piece], ends[piece.stop - 1]
        signs = np.sign(risk[own, None] - risk[:end]) * (np.arange(end) < ends[piece, None])
        lead += np.einsum("ij,ij->j", signs @ weights[:end], weights[own])
        pairs += np.einsum("ij,ij->j", running[ends[piece]], weights[own])
    return ratio(pairs + lead, 2 * pairs)


def censoring_weights(time: np.ndarray, event: np.ndarray, horizon: float) -> np.ndarray:
    """Return one over each patient's chance of a known state at ``horizon``; 0 if it is unknown."""
    times, place = np.unique(time, return_inverse=True)
    lost = np.bincount(place, event == 0)
    # Of an event and a loss at one time, the event comes first.
    at_risk = np.bincount(place)[::-1].cumsum()[::-1] - np.bincount(place, event > 0)
    followed = np.r_[1.0, np.cumprod(1 - lost / np.maximum(at_risk, 1))]
    chance = followed[np.where(time <= horizon, place, np.searchsorted(times, horizon, "right"))]
    return np.where((time > horizon) | (event > 0), 1 / np.maximum(chance, 1e-12), 0.0)


def horizon_measures(
    weights: np.ndarray, time: np.ndarray, event: np.ndarray, survival: np.ndarray, horizon: float
) -> dict[str, np.ndarray]:
    """Return the cumulative AUC (Uno et al. 2007) and the Brier score (Graf et al. 1999)."""
    known, alive = weights * censoring_weights(time, event, horizon), time > horizon
    chances = np.column_stack([1 - survival, survival])
    return {
        "auc": class_aucs(known, alive.astype(int), chances)[1][:, 1],
        "brier": ratio(known @ (alive - survival) ** 2, known.sum(axis=1)),
    }
