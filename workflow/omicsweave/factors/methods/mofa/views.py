"""A block's observed values, reduced to the sums that MOFA's updates need.

Arrays have one row per factor. Sums of products of two factors are *packed*: one row per pair,
the K squares first. No update forms a samples x features table for a Gaussian block.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import digamma, expit, gammaln

#: Shape and rate of the prior on each noise precision.
NOISE_PRIOR = 1e-3
#: With a smaller share of gaps, it is quicker to subtract their terms than to add the others.
FEW_GAPS = 0.05
#: Below this many cells, dense products beat the fixed cost of sparse ones.
SMALL = 100_000
NEWTON_STEPS = 8


@cache
def _pairs(rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second = (np.r_[:rank, each] for each in np.triu_indices(rank, 1))
    position = np.empty((rank, rank), dtype=np.intp)
    position[first, second] = position[second, first] = np.arange(len(first))
    return first, second, position


def packed_products(mean: np.ndarray, square: np.ndarray) -> np.ndarray:
    """Return the expected product of each pair of factors, for each column."""
    first, second, _ = _pairs(len(mean))
    packed = mean.take(first, axis=0)
    packed *= mean.take(second, axis=0)
    packed[: len(mean)] = square
    return packed


def packed_sums(weighted: np.ndarray, mean: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return `packed_products` summed over the columns, through one small matrix product."""
    packed = (weighted @ mean.T)[_pairs(len(mean))[:2]]
    packed[: len(mean)] = squares
    return packed


def unpack(packed: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the squares (K x ...) and the cross-products (K x K x ...) with a zero diagonal."""
    cross = packed.take(_pairs(rank)[2], axis=0)
    cross.reshape(rank * rank, *packed.shape[1:])[:: rank + 1] = 0.0
    return packed[:rank], cross


def contracting(cross: np.ndarray) -> Callable[..., np.ndarray]:
    """Return the function that sums a factor's cross-products times the other factors' means."""
    return np.matmul if cross.ndim == 2 else partial(np.einsum, "jd,jd->d")


def gamma_divergence(shape: Any, rate: np.ndarray, prior: float) -> np.ndarray:
    """Return the Kullback-Leibler divergence of Gamma(shape, rate) from Gamma(prior, prior)."""
    fixed = (shape - prior) * digamma(shape) - gammaln(shape) + gammaln(prior)
    return fixed + prior * np.log(rate / prior) + shape * (prior - rate) / rate


class View:
    """The samples that have a block. A value's precision is its ``weight`` times ``precision``."""

    #: The values times their weights, with 0 in the gaps.
    y: np.ndarray
    #: Samples x features, or None where every observed value has the weight 1.
    weights: np.ndarray | None = None
    #: A sparse 0/1 matrix of the gaps, if they are few.
    gaps: Any = None
    precision: np.ndarray

    def __init__(self, seen: np.ndarray, rows: np.ndarray | slice) -> None:
        self.rows = rows
        self.counts = seen.sum(axis=0)
        self.precision = np.ones(seen.shape[1])

    def sum_over_samples(self, z: np.ndarray, z_square: np.ndarray) -> None:
        """Store each feature's weighted sums of y times z, and of the factors' products."""
        self.yz = z @ self.y
        if self.weights is not None:
            packed = packed_products(z, z_square) @ self.weights
        else:
            packed = packed_sums(z, z, z_square.sum(axis=1))
            if self.gaps is not None:
                packed = packed[:, None] - packed_products(z, z_square) @ self.gaps
        square, self.cross = unpack(packed, len(z))
        self.square = square if square.ndim == 2 else square[:, None]

    def sum_over_features(self, w: np.ndarray, w_square: np.ndarray, n: int) -> np.ndarray:
        """Return the weighted sums of the w's products for all ``n`` samples, or one for all."""
        if self.weights is not None:
            weights = np.zeros((n, len(self.precision)))
            weights[self.rows] = self.weights
            weights *= self.precision
            return packed_products(w, w_square) @ weights.T
        packed = packed_sums(w * self.precision, w, w_square @ self.precision)[:, None]
        if self.gaps is not None:
            packed = packed - (packed_products(w, w_square) * self.precision) @ self.gaps.T
        if isinstance(self.rows, slice):
            return packed
        # Gathering is quicker than scattering. A sample without the block takes the zeros.
        places = np.full(n, packed.shape[1])
        places[self.rows] = np.arange(packed.shape[1])
        return np.hstack([packed, np.zeros((len(packed), 1))]).take(places, axis=1)

    def refresh(self, z: np.ndarray, z_sq: np.ndarray, w: np.ndarray, w_sq: np.ndarray) -> None:
        """Update the noise for new factors, and the stored sums."""
        raise NotImplementedError

    def bound(self) -> float:
        """Return the block's term of the evidence bound, as of the last `refresh`."""
        raise NotImplementedError

    def gains(self, w: np.ndarray, w_square: np.ndarray) -> np.ndarray:
        """Return how far the block's term of the bound would fall without each factor."""
        return self.savings(w, w_square).sum(axis=1) / 2

    def _others(self, w: np.ndarray) -> np.ndarray:
        return self.cross @ w if self.cross.ndim == 2 else np.einsum("kjd,jd->kd", self.cross, w)

    def savings(self, w: np.ndarray, w_square: np.ndarray) -> np.ndarray:
        """Return what each factor takes off each feature's expected squared residuals."""
        return 2 * w * (self.yz - self._others(w)) - w_square * self.square

    def explained(self, w: np.ndarray, w_square: np.ndarray) -> np.ndarray:
        """Return what all factors together take off each feature's sum of squares."""
        return np.sum(w * (2 * self.yz - self._others(w)) - w_square * self.square, axis=0)


class GaussianView(View):
    """Centred values with a noise precision per feature. It takes over the array ``y``."""

    def __init__(self, y: np.ndarray, rows: np.ndarray | slice) -> None:
        self.missing = missing = np.isnan(y)
        super().__init__(~missing, rows)
        if n_gaps := np.count_nonzero(missing):
            y[missing] = 0.0
            if n_gaps < FEW_GAPS * y.size and y.size > SMALL:
                from scipy.sparse import csr_array

                self.gaps = csr_array(missing).astype(float)
            else:
                self.weights = 1.0 - missing
        self.y = y
        self.squares = np.einsum("ij,ij->j", y, y)
        self.shape = NOISE_PRIOR + self.counts / 2

    def refresh(self, z: np.ndarray, z_sq: np.ndarray, w: np.ndarray, w_sq: np.ndarray) -> None:
        self.sum_over_samples(z, z_sq)
        self.errors = np.maximum(self.squares - self.explained(w, w_sq), 0.0)
        self.precision = self.shape / (NOISE_PRIOR + self.errors / 2)

    def bound(self) -> float:
        # At the optimal noise precisions, the likelihood and their divergence sum to this.
        evidence = gammaln(self.shape) - self.shape * np.log(NOISE_PRIOR + self.errors / 2)
        prior = NOISE_PRIOR * np.log(NOISE_PRIOR) - gammaln(NOISE_PRIOR)
        return float(np.sum(evidence + prior - self.counts * np.log(2 * np.pi) / 2))

    def gains(self, w: np.ndarray, w_square: np.ndarray) -> np.ndarray:
        relative = self.savings(w, w_square) / (2 * NOISE_PRIOR + self.errors)
        # Centring spent a degree of freedom, which in a tiny cohort would pass for a factor.
        return np.log1p(np.maximum(relative, -0.999)) @ (self.shape - 0.5)


class BinaryView(View):
    """0/1 values under the quadratic bound of Jaakkola and Jordan (2000).

    With ``intercepts``, each feature's base rate is a parameter and every update raises the bound.
    Without, the working values are centred over the observed samples, and their weights lag
    an iteration behind: mofapy2's heuristic, but for its counting missing values as 0.
    """

    weights: np.ndarray

    def __init__(
        self, y: np.ndarray, rows: np.ndarray | slice, offsets: np.ndarray, intercepts: bool
    ) -> None:
        seen = ~np.isnan(y)
        super().__init__(seen, rows)
        self.seen = seen.astype(float)
        self.half = np.where(seen, y - 0.5, 0.0)
        self.offsets, self.intercepts = offsets, intercepts
        self.weights = self.upcoming = self.seen

    def linearise(
        self, z: np.ndarray, z_sq: np.ndarray, w: np.ndarray, w_sq: np.ndarray, learn: bool = False
    ) -> None:
        """Touch the bound to the likelihood at these factors; ``learn`` moves the offsets too."""
        self.logits = z.T @ w
        if self.intercepts:
            if learn:
                pull = self.half.sum(axis=0) - np.einsum("ij,ij->j", self.weights, self.logits)
                self.offsets = pull / self.weights.sum(axis=0)
            self.logits += self.offsets
        variance = np.concatenate([z_sq, -(z**2)]).T @ np.concatenate([w_sq, w**2])
        self.xi = np.sqrt(np.maximum(self.logits**2 + variance, 1e-8))
        # This is tanh(xi / 2) / (2 xi), and exp is four times as fast.
        curvature = (1 / (1 + np.exp(-self.xi)) - 0.5) / self.xi
        if learn and not self.intercepts:
            working = self.half / curvature
            self.offsets = working.sum(axis=0) / self.counts
            self.weights, self.upcoming = self.upcoming, curvature * self.seen
            self.y = self.weights * (working - self.offsets)
        else:
            self.weights = curvature * self.seen
            self.y = self.half - self.weights * self.offsets

    def base_rates(self, z: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the intercepts at which each feature's mean probability is its observed rate.

        The bound's own offsets overstate the rate of a rare feature.
        """
        logits, intercepts = z.T @ w, self.offsets
        for _ in range(NEWTON_STEPS):
            half = (expit(logits + intercepts) - 0.5) * self.seen
            slope = np.sum(self.seen / 4 - half**2, axis=0) + 1e-12
            intercepts = intercepts + (step := (np.sum(self.half - half, 0) / slope).clip(-1, 1))
            if np.abs(step).max() < 1e-5:
                break
        return intercepts

    def refresh(self, z: np.ndarray, z_sq: np.ndarray, w: np.ndarray, w_sq: np.ndarray) -> None:
        self.linearise(z, z_sq, w, w_sq, learn=True)
        self.sum_over_samples(z, z_sq)

    def bound(self) -> float:
        touching = -np.log1p(np.exp(-self.xi)) - self.xi / 2
        return float(np.vdot(touching, self.seen) + np.vdot(self.half, self.logits))


def sample_sums(
    views: Iterable[tuple[View, tuple[np.ndarray, np.ndarray]]], rank: int, n: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add up blocks, each with its weights: per sample the pull, squares and cross-products.

    If every sample has every value, the last two are the same for all and have one column.
    """
    pull, parts = np.zeros((rank, n)), []
    for view, (w, w_square) in views:
        pull[:, view.rows] += (w * view.precision) @ view.y.T
        parts.append(view.sum_over_features(w, w_square, n))
    *others, packed = sorted(parts, key=np.size)
    for part in others:
        packed += part
    return pull, *unpack(packed, rank)
