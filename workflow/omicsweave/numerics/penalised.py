"""Elastic-net paths for linear, multinomial and Cox regression, with a penalty per feature.

A path minimises ``-loglik / n + sum(penalty * (l1 * |b| + l2 * b**2 / 2) + fixed * b**2 / 2)``
for falling penalties, by coordinate descent on the features that the strong rule keeps (Friedman
et al. 2010; Simon et al. 2011). scikit-learn has neither Cox regression nor per-feature penalties.
Paths are generators, so that cross-validation can stop them once its loss has turned.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from omicsweave.numerics.descent import COX, LINEAR, MULTINOMIAL, newton

TOLERANCE = 1e-7
#: Large enough to hold every penalised feature at 0.
INFINITE = 1e30


@dataclass(frozen=True)
class Penalty:
    """Each feature's lasso and ridge factors, and a ridge that does not vary along the path."""

    l1: np.ndarray
    l2: np.ndarray
    fixed: np.ndarray


class Path:
    """A solution that moves along the path. ``xt`` is features x samples; see `newton`."""

    def __init__(
        self,
        family: int,
        xt: np.ndarray,
        y: np.ndarray,
        given: np.ndarray,
        penalty: Penalty,
        tolerance: float,
    ) -> None:
        self.xt, y, given = (np.ascontiguousarray(x, dtype=float) for x in (xt, y, given))
        width, self.penalty, self.smooth = len(y), penalty, not penalty.l1.any()
        self._problem = (family, self.xt, y, given)
        self._working = (tolerance, np.empty((2 * width + 2, y.shape[1])), np.empty(len(xt)))
        #: ``beta @ xt``, which the solver keeps in the first rows of its room.
        self.fitted = self._working[1][:width]
        self.beta, self.pull = np.zeros((2, width, len(xt)))
        self.residual = np.zeros_like(y)
        self._solve(INFINITE, np.tile((penalty.l1 == 0) & (penalty.l2 == 0), (width, 1)))
        factors = penalty.l1[penalty.l1 > 0]
        #: The smallest strength at which no lasso feature is in the model.
        self.entry = float(np.max(self.pull[:, penalty.l1 > 0] / factors, initial=0))

    def follow(self, strengths: Iterable[float]) -> Iterator[np.ndarray]:
        """Yield the coefficients, outputs x features, at each of the falling strengths."""
        previous, before = self.entry, self.beta.copy()
        for strength in strengths:
            if strength < (INFINITE if self.smooth else self.entry):
                # Coefficients move almost evenly along a geometric grid: start where they head.
                ahead, before = 2 * self.beta - before, self.beta
                moving = previous < self.entry
                self.beta = np.where(ahead * before > 0, ahead, 0.0) if moving else before.copy()
                likely = self.pull >= (2 * strength - previous) * self.penalty.l1
                self._solve(strength, likely | (before != 0))
                previous = strength
            yield self.beta

    def _solve(self, strength: float, strong: np.ndarray) -> None:
        l1, l2 = strength * self.penalty.l1, strength * self.penalty.l2 + self.penalty.fixed
        while True:
            newton(*self._problem, strong, self.beta, self.residual, l1, l2, *self._working)
            if self.smooth:
                return
            # One matrix-vector product per class is twice as fast as one thin matrix product.
            self.pull = np.abs(self.xt @ self.residual[:, :, None])[:, :, 0]
            missed = (self.pull > l1) & ~strong
            if strength == INFINITE or not missed.any():
                return
            strong = strong | missed


def multinomial_path(
    xt: np.ndarray, y: np.ndarray, penalty: Penalty, tolerance: float = TOLERANCE
) -> Path:
    """Start a path for class indicators ``y``; give the intercept as an unpenalised row of ones.

    Two classes have one row of coefficients, the log odds of the second.
    """
    targets = y.T[1:] if y.shape[1] == 2 else y.T
    return Path(MULTINOMIAL, xt, targets, np.empty(0), penalty, tolerance)


def linear_path(
    xt: np.ndarray, y: np.ndarray, rows: np.ndarray, penalty: Penalty, tolerance: float = TOLERANCE
) -> Path:
    """Start a path for the values ``y`` of some samples; ``tolerance`` is a share of variance.

    The other samples get next to no weight, which saves a copy of ``xt``.
    """
    weight = np.full(len(y), 1e-100)
    weight[rows] = 1 / len(rows)
    return Path(LINEAR, xt, y[None], weight, penalty, tolerance * y[rows].var())


def cox_path(
    xt: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    penalty: Penalty,
    tolerance: float = TOLERANCE,
) -> Path:
    """Start a path for Cox regression with Breslow's ties."""
    return Path(COX, xt, event[None], np.searchsorted(np.sort(time), time), penalty, tolerance)


def cox_loss(
    time: np.ndarray, event: np.ndarray, among: np.ndarray | bool = True
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from risks to minus Breslow's log partial likelihood.

    Samples lie along the last axis of the risks, and of ``among``, which marks those that count.
    """
    order = np.argsort(-time, kind="stable")
    cases = np.flatnonzero(event[order])
    last = np.searchsorted(-time[order], -time[order][cases], "right") - 1
    counted = (among * np.ones(len(time)))[..., order]

    def loss(risk: np.ndarray) -> np.ndarray:
        shifted = (risk - risk.max(axis=-1, keepdims=True)).take(order, axis=-1)
        at_risk = np.cumsum(np.exp(shifted) * counted, axis=-1).take(last, axis=-1)
        return np.vecdot(np.log(at_risk + 1e-300) - shifted[..., cases], counted[..., cases])

    return loss
