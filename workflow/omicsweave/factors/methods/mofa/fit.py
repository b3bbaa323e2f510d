"""Coordinate ascent on MOFA's evidence bound. Names follow the paper: z, w, alpha, theta."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import betaln, digamma, gammaln

from omicsweave.factors.methods.mofa.views import (
    BinaryView,
    View,
    contracting,
    gamma_divergence,
    sample_sums,
)

#: Shape and rate of the prior on each precision of the weights.
WEIGHT_PRIOR = 1e-14
#: The bound is evaluated at iterations 1, 6, 11 and so on.
CHECK_EVERY = 5
#: A factor is dead when the data fix less than this share of its scores' variance.
DEAD = 0.02
#: From this iteration, a factor must also raise the bound.
JUDGE_FROM = 30
#: The share of the scores' last step that is taken again, while the bound keeps rising.
MOMENTUM = 0.8
#: The log evidence for a weight is cut here: beyond it, exp is slow and changes nothing.
SURE = 100.0


@dataclass(frozen=True)
class Schedule:
    """How a fit proceeds."""

    max_iterations: int
    #: The change in the bound between checks below which it counts as flat.
    tolerance: float
    #: The iteration from which each factor's share of non-zero weights is learnt.
    learn_sparsity: int = 50
    #: Solve for the scale of each factor and its weights, and hurry their turning: both creep.
    accelerate: bool = False
    drop_dead: bool = False

    @property
    def min_iterations(self) -> int:
        """It cannot end before sparsity is learnt and the factors are judged."""
        return max(self.learn_sparsity + CHECK_EVERY, JUDGE_FROM + 1)


class Fit:
    """The variational posterior. Arrays have one row per factor, and all blocks side by side."""

    def __init__(self, views: list[View], z: np.ndarray, variance: float, sparsity: bool) -> None:
        self.views, self.sparsity = views, sparsity
        self.sizes = np.array([len(view.counts) for view in views])
        ends = np.cumsum([0, *self.sizes])
        self.starts, self.columns = ends[:-1], [slice(*pair) for pair in pairwise(ends)]
        self.z, self.z_variance = z.copy(), np.full(z.shape, variance)
        self.unhurried = self.z
        self.w, self.w_square = np.zeros((len(z), ends[-1])), np.ones((len(z), ends[-1]))
        self.inclusion = np.ones_like(self.w)
        self.alpha = np.ones((len(z), len(views)))
        #: The two parameters of theta's Beta distribution.
        self.on, self.off = np.ones_like(self.alpha), np.ones_like(self.alpha)
        self.trace: list[tuple[int, float, int]] = []
        self.converged, self.iterations = False, 0

    def weights(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each block's expected weights and their expected squares."""
        return [(self.w[:, columns], self.w_square[:, columns]) for columns in self.columns]

    def run(self, schedule: Schedule) -> None:
        """Iterate until the bound has been flat at two checks running."""
        z_square = self.z**2 + self.z_variance
        for view, (w, w_square) in zip(self.views, self.weights(), strict=True):
            if isinstance(view, BinaryView):
                spread = w if schedule.accelerate else w_square
                z, learn = self.z[:, view.rows], not view.intercepts
                view.linearise(z, z_square[:, view.rows], w, spread, learn)
            view.sum_over_samples(self.z[:, view.rows], z_square[:, view.rows])
        flat, momentum = 0, MOMENTUM * schedule.accelerate
        while self.iterations < schedule.max_iterations and not self.converged:
            self.iterations += 1
            self._update_weights()
            self._update_priors(schedule)
            self._update_factors(schedule.accelerate)
            if momentum:
                self._hurry(momentum * (self.iterations - 1) / (self.iterations + 1))
            self._refresh_views()
            if self.iterations % CHECK_EVERY == 1:
                if schedule.drop_dead:
                    self._drop_dead()
                self.trace.append((self.iterations, self.bound(), len(self.z)))
                change = self.trace[-1][1] - self.trace[-2][1] if len(self.trace) > 1 else np.inf
                momentum *= 1 if change > 0 else 0.5
                flat = flat + 1 if abs(change) < schedule.tolerance else 0
                self.converged = flat >= 2 and self.iterations >= schedule.min_iterations

    def _per_feature(self, per_block: np.ndarray) -> np.ndarray:
        return np.repeat(per_block, self.sizes, axis=1)

    def _per_block(self, per_feature: np.ndarray) -> np.ndarray:
        return np.add.reduceat(per_feature, self.starts, axis=1)

    def _update_weights(self) -> None:
        w, alpha = self.w, self._per_feature(self.alpha)
        noise = np.concatenate([view.precision for view in self.views])
        pull = np.concatenate([view.yz for view in self.views], axis=1)
        self.slab = alpha + np.concatenate([v.square * v.precision for v in self.views], axis=1)
        variance, means = 1 / self.slab, np.empty_like(w)
        gain, fall = noise * variance, self.slab / -2
        # The odds for a weight are these, over exp(fall * mean**2).
        odds = self._per_feature(np.exp(digamma(self.on) - digamma(self.off)))
        odds *= np.sqrt(alpha * variance)
        others, evidence = np.empty((2, w.shape[1]))
        views = zip(self.views, self.columns, strict=True)
        parts = [(contracting(v.cross), v.cross, w[:, c], others[c]) for v, c in views]
        for k, (mean, inclusion) in enumerate(zip(means, self.inclusion, strict=True)):
            for contract, cross, block, out in parts:
                contract(cross[k], block, out=out)
            np.subtract(pull[k], others, out=mean)
            mean *= gain[k]
            if self.sparsity:
                np.multiply(mean, mean, out=evidence)
                evidence *= fall[k]
                np.exp(np.maximum(evidence, -SURE, out=evidence), out=evidence)
                evidence += odds[k]
                np.divide(odds[k], evidence, out=inclusion)
            np.multiply(inclusion, mean, out=w[k])
        self.w_square = self.inclusion * (means**2 + variance)

    def _update_priors(self, schedule: Schedule) -> None:
        included, squares = self._per_block(self.inclusion), self._per_block(self.w_square)
        if schedule.accelerate:
            # Excluded weights follow the prior, so alpha and their variance are solved together.
            self.alpha = (2 * WEIGHT_PRIOR + included) / (2 * WEIGHT_PRIOR + squares)
        #: The expected sum of squares of the slab, excluded weights included.
        self.spread = squares + (self.sizes - included) / self.alpha
        self.alpha = (WEIGHT_PRIOR + self.sizes / 2) / (WEIGHT_PRIOR + self.spread / 2)
        if self.iterations >= schedule.learn_sparsity:
            self.on, self.off = 1 + included, 1 + self.sizes - included

    def _update_factors(self, rescale: bool) -> None:
        z = self.z.copy()
        pull, square, cross = sample_sums(zip(self.views, self.weights(), strict=True), *z.shape)
        precision, cross = 1 + square, cross[..., 0] if cross.shape[2] == 1 else cross
        contract = contracting(cross)
        for k in range(len(z)):
            np.divide(pull[k] - contract(cross[k], z), precision[k], out=z[k])
        self.z, self.z_variance = z, np.broadcast_to(1 / precision, z.shape)
        if rescale:
            # The likelihood sees only the product of z and w; the priors prefer z of unit size.
            square = np.mean(z**2 + self.z_variance, axis=1, keepdims=True)
            self.z, self.z_variance = z / np.sqrt(square), self.z_variance / square
            self.w, self.w_square = self.w * np.sqrt(square), self.w_square * square
            self.slab, self.alpha = self.slab / square, self.alpha / square
            self.spread = self.spread * square

    def _hurry(self, momentum: float) -> None:
        step, self.unhurried = self.z - self.unhurried, self.z
        self.z = self.z + momentum * step

    def _refresh_views(self) -> None:
        z_square = self.z**2 + self.z_variance
        for view, weights in zip(self.views, self.weights(), strict=True):
            view.refresh(self.z[:, view.rows], z_square[:, view.rows], *weights)

    def _drop_dead(self) -> None:
        alive = np.mean(self.z**2, axis=1) >= DEAD
        if self.iterations >= JUDGE_FROM and alive.any():
            alive &= self.evidence() > 0
        if not alive.all():
            for name, array in vars(self).items():
                if isinstance(array, np.ndarray) and array.ndim == 2:
                    setattr(self, name, array[alive])
            self._refresh_views()

    def evidence(self) -> np.ndarray:
        """Return how far the bound would fall without each factor.

        The fixed charge that the nearly flat prior on alpha makes for every block is left out.
        """
        gains = sum(v.gains(*own) for v, own in zip(self.views, self.weights(), strict=True))
        return gains + self._factor_terms() + len(self.views) * gammaln(WEIGHT_PRIOR)

    def bound(self) -> float:
        """Return the evidence lower bound."""
        return float(sum(view.bound() for view in self.views) + self._factor_terms().sum())

    def _factor_terms(self) -> np.ndarray:
        """Return minus the divergence of each factor's posterior from its prior."""
        shape = WEIGHT_PRIOR + self.sizes / 2
        log_alpha = digamma(shape) - np.log(shape / self.alpha)
        included = self._per_block(self.inclusion)
        excluded = self.sizes - included
        weights = self.sizes * (1 + log_alpha) - self.alpha * self.spread
        weights -= self._per_block(self.inclusion * np.log(self.slab))
        terms = (weights - excluded * np.log(self.alpha)) / 2
        terms -= gamma_divergence(shape, shape / self.alpha, WEIGHT_PRIOR)
        if self.sparsity:
            log_on, log_off = digamma([self.on, self.off]) - digamma(self.on + self.off)
            for chance in (self.inclusion, 1 - self.inclusion):
                terms -= self._per_block(chance * np.log(chance + 1e-300))
            terms += (included - self.on + 1) * log_on + (excluded - self.off + 1) * log_off
            terms += betaln(self.on, self.off)
        scores = 1 + np.log(self.z_variance) - self.z**2 - self.z_variance
        return terms.sum(axis=1) + scores.sum(axis=1) / 2
