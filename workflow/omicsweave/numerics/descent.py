"""The compiled inner loop of `omicsweave.numerics.penalised`.

It works in place, and its arrays come from outside, since allocating them would double the time
that it takes to compile.
"""

from typing import Any

import numpy as np
from numba import njit

LINEAR, MULTINOMIAL, COX = range(3)
MAX_NEWTON_STEPS, MAX_SWEEPS = 200, 50
#: The least weight of a sample, which bounds a step where classes separate.
LEAST_WEIGHT = 1e-5
OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


@njit(**OPTIONS)
def _descend(
    xt: np.ndarray,
    strong: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
    beta: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    curvatures: np.ndarray,
    tolerance: float,
) -> float:
    """Solve a weighted least-squares step roughly; return the largest gain of its first sweep.

    Later sweeps visit only the features that the first one gave a curvature.
    """
    n, first = len(weight), 0.0
    for sweep in range(MAX_SWEEPS):
        largest = 0.0
        for j in range(len(xt)):
            if sweep == 0:
                curvatures[j] = 0.0
            if not strong[j] or (sweep > 0 and curvatures[j] == 0.0):
                continue
            pull = 0.0
            for i in range(n):
                pull += xt[j, i] * residual[i]
            if sweep == 0:
                if beta[j] == 0.0 and abs(pull) <= l1[j]:
                    continue
                total = 1e-12
                for i in range(n):
                    total += weight[i] * xt[j, i] * xt[j, i]
                curvatures[j] = total
            pull += curvatures[j] * beta[j]
            shrunk = (abs(pull) - l1[j]) / (curvatures[j] + l2[j]) if abs(pull) > l1[j] else 0.0
            step = (shrunk if pull > 0 else -shrunk) - beta[j]
            beta[j] += step
            gain = curvatures[j] * step * step
            largest = gain if gain > largest else largest
            for i in range(n):
                residual[i] -= step * weight[i] * xt[j, i]
        first = largest if sweep == 0 else first
        if largest < tolerance or largest < 0.02 * first:
            break
    return first


@njit(cache=True, **OPTIONS)
def newton(
    family: int,
    xt: np.ndarray,
    y: np.ndarray,
    given: np.ndarray,
    strong: np.ndarray,
    beta: np.ndarray,
    residual: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    tolerance: float,
    room: np.ndarray,
    curvatures: np.ndarray,
) -> None:
    """Fit the ``strong`` features to one row of ``y``, outputs x samples, at a time.

    For `LINEAR`, ``given`` has the samples' weights. For `COX`, it has the rank of their times and
    ``y`` their events; a sample's weight is its expected number of events, which bounds the
    curvature from above. `MULTINOMIAL` fits one row alone against 0. ``room`` has two rows for
    each of ``y``, and two more.
    """
    k, n = y.shape
    eta, odds, weight, baseline = room[:k], room[k : 2 * k], room[2 * k], room[2 * k + 1]
    for c in range(k):
        for i in range(n):
            eta[c, i] = 0.0
        for j in range(len(xt)):
            if beta[c, j] != 0.0:
                for i in range(n):
                    eta[c, i] += beta[c, j] * xt[j, i]
    done, stale = False, k
    for step in range(MAX_NEWTON_STEPS + 1):
        gain = 0.0
        for c in range(k):
            # At first every row's odds are stale, and later only those of the row just fitted.
            for back in range(0 if family == LINEAR else stale):
                for i in range(n):
                    value = eta[c - 1 - back, i]
                    value = 250.0 if value > 250.0 else -250.0 if value < -250.0 else value
                    odds[c - 1 - back, i] = np.exp(value)
            if family == COX:
                for i in range(n):
                    baseline[i], weight[i] = 0.0, 0.0
                for i in range(n):
                    baseline[int(given[i])] += odds[0, i]
                    weight[int(given[i])] += y[0, i]
                for t in range(n - 2, -1, -1):
                    baseline[t] += baseline[t + 1]
                hazard = 0.0
                for t in range(n):
                    hazard += weight[t] / baseline[t] if weight[t] > 0 else 0.0
                    baseline[t] = hazard
            for i in range(n):
                if family == LINEAR:
                    weight[i], residual[c, i] = given[i], (y[c, i] - eta[c, i]) * given[i]
                    continue
                if family == COX:
                    mean = variance = odds[0, i] * baseline[int(given[i])]
                else:
                    total = 1.0 if k == 1 else 0.0
                    for other in range(k):
                        total += odds[other, i]
                    mean = odds[c, i] / total
                    variance = mean * (1 - mean)
                weight[i] = (variance if variance > LEAST_WEIGHT else LEAST_WEIGHT) / n
                residual[c, i] = (y[c, i] - mean) / n
            stale = 0 if done else 1
            if not done:
                for i in range(n):
                    eta[c, i] += residual[c, i] / weight[i]
                made = _descend(
                    xt, strong[c], weight, residual[c], beta[c], l1, l2, curvatures, tolerance
                )
                gain = made if made > gain else gain
                for i in range(n):
                    eta[c, i] -= residual[c, i] / weight[i]
        if done:
            return
        done = gain < tolerance or step == MAX_NEWTON_STEPS - 1
