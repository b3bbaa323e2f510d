"""One block of Bayesian consensus clustering: a mixture of independent normal features."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln, zeta

from omicsweave.numerics.kmeans import indicators
from omicsweave.subtypes.core.views import View, without_gaps

#: A block is wide with this many features, and this many per member of an average cluster.
WIDE_FEATURES = 300
WIDE_PER_MEMBER = 10
MAX_REMEMBERED = 2000
#: Every sample is weighed in one sweep of this many. In the others, those are passed over whose
#: cluster led by this log likelihood, and by this many standard deviations of it besides.
FULL_EVERY, SURE_LEAD, SURE_DEVIATIONS = 25, 25.0, 4.0
EVERYONE = slice(None)


@dataclass(frozen=True)
class NormalGamma:
    """The posterior of each cluster's feature means and precisions: ... x features."""

    centre: np.ndarray
    #: Members plus one: what the precision is multiplied by for the mean.
    weight: np.ndarray
    shape: np.ndarray
    rate: np.ndarray

    @classmethod
    def after(cls, count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> "NormalGamma":
        """Update the prior, which has mean 0 and rate 1, with each cluster's sums."""
        centre = total / (1 + count)
        return cls(centre, 1 + count, 1 + count / 2, 1 + (squares - centre * total) / 2)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw means and precisions."""
        precision = rng.standard_gamma(self.shape, self.rate.shape) / self.rate
        noise = rng.standard_normal(self.rate.shape)
        return self.centre + noise / np.sqrt(self.weight * precision), precision


class MixtureBlock:
    """A standardised block, where the prior has mean 0 and rate 1. Gaps are left out of sums."""

    def __init__(self, view: View) -> None:
        self.rows = view.rows
        x, self.seen = without_gaps(view.centred())
        self.x = np.ascontiguousarray(x)
        #: The values and their squares side by side. A sweep's time goes into reading them.
        self.powers = np.hstack([self.x, self.x**2], dtype=np.float32)

    def sums(self, members: np.ndarray, at: np.ndarray | slice = EVERYONE) -> list[np.ndarray]:
        """Return counts, sums and sums of squares, for rows of weights over the samples ``at``."""
        x = self.x[at]
        return [members @ self.seen[at], members @ x, members @ x**2]

    def posterior(self, members: np.ndarray) -> NormalGamma:
        """Return the posterior for clusters given as 0/1 rows over the samples."""
        inside = np.flatnonzero(members.any(axis=0))
        return NormalGamma.after(*self.sums(members[:, inside], inside))

    def log_likelihood(
        self, means: np.ndarray, precisions: np.ndarray, at: np.ndarray | slice = EVERYONE
    ) -> np.ndarray:
        """Return clusters x the samples ``at``, up to a constant."""
        weighted = precisions * means
        fixed = self._over_seen(np.log(precisions) - weighted * means)[:, at]
        factors = np.hstack([weighted, -0.5 * precisions], dtype=np.float32)
        return (self.powers[at] @ factors.T).T + 0.5 * fixed

    def likelihood_moments(self, members: np.ndarray) -> np.ndarray:
        """Return the mean and deviation of `log_likelihood` over one cluster's posterior."""
        post = self.posterior(members[None])
        scaled = self.x - post.centre
        scaled *= scaled
        scaled *= post.shape / post.rate
        if self.seen.shape[1] > 1:
            scaled *= self.seen
        mean = self._over_seen(digamma(post.shape) - np.log(post.rate) - 1 / post.weight)
        ones = np.ones(scaled.shape[1])
        variance = self._over_seen(ones * (zeta(2, post.shape) / 4 + 0.5 / post.weight**2))
        variance = variance + (ones * (1 / post.weight - 0.5 / post.shape)) @ scaled.T
        mean = (mean - scaled @ ones) / 2
        scaled *= scaled
        variance += (ones / (4 * post.shape)) @ scaled.T
        return np.vstack([mean, np.sqrt(variance)])

    def log_evidence(self, labels: np.ndarray, k: int) -> float:
        """Return the log probability of the block given its labels, up to a constant."""
        post = self.posterior(indicators(labels, k).T)
        terms = gammaln(post.shape) - post.shape * np.log(post.rate) - np.log(post.weight) / 2
        return float(terms.sum())

    def _over_seen(self, values: np.ndarray) -> np.ndarray:
        complete = self.seen.shape[1] == 1
        return (values.sum(axis=1, keepdims=True) if complete else values) @ self.seen.T


class LikelihoodDraws:
    """Draws each chain's cluster parameters given its labels, and the samples' log-likelihoods.

    In a wide block a log-likelihood is a sum over so many independent features that it is normal,
    and labels seldom move. It is then drawn directly, from moments that are kept until they do.
    In other blocks, the samples that cannot move are weighed only now and then.
    """

    def __init__(self, block: MixtureBlock, chains: int, k: int, *, exact: bool) -> None:
        n, p = block.x.shape
        self.block, self.k = block, k
        self.direct = not exact and p >= max(WIDE_FEATURES, WIDE_PER_MEMBER * n / k)
        self._every, self._sweep = 1 if exact else FULL_EVERY, 0
        self._sums = block.sums(np.zeros((chains * k, n)))
        self._unsure = np.arange(n)
        self._labels = np.full((chains, n), -1)
        self._moments, self._drawn = np.empty((2, chains, k, n)), np.empty((chains, k, n))
        self._remembered: dict[bytes, np.ndarray] = {}

    def __call__(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return chains x clusters x samples, for labels of chains x samples."""
        moved = np.flatnonzero((labels != self._labels).any(axis=1))
        before, self._labels = self._labels, labels
        if self.direct:
            for chain in moved:
                for cluster in range(self.k):
                    self._moments[:, chain, cluster] = self._moments_of(labels[chain] == cluster)
            mean, deviation = self._moments
            return mean + deviation * rng.standard_normal(mean.shape)
        if len(moved):
            at = np.flatnonzero((labels != before).any(axis=0))
            change = indicators(labels[:, at], self.k) - indicators(before[:, at], self.k)
            added = self.block.sums(change.swapaxes(1, 2).reshape(-1, len(at)), at)
            self._sums = [total + more for total, more in zip(self._sums, added, strict=True)]
            self._posterior = NormalGamma.after(*self._sums)
        parameters, shape = self._posterior.draw(rng), (len(labels), self.k, -1)
        self._sweep += 1
        sparing = self._sweep > FULL_EVERY and self._sweep % self._every
        if not (sparing and len(self._unsure) < labels.shape[1] / 2):
            self._drawn = self.block.log_likelihood(*parameters).reshape(shape)
            if self._sweep % FULL_EVERY == 0:
                self._unsure = self._may_move(labels)
        elif len(at := self._unsure):
            self._drawn[:, :, at] = self.block.log_likelihood(*parameters, at).reshape(shape)
        return self._drawn

    def _may_move(self, labels: np.ndarray) -> np.ndarray:
        """Return the samples whose cluster, in some chain, is not far ahead of every other."""
        own = indicators(labels, self.k).swapaxes(1, 2) > 0
        deviations = np.sqrt(2 * self.block.x.shape[1] / (1 + own.sum(axis=2, keepdims=True)))
        slack = SURE_DEVIATIONS * deviations
        least = np.where(own, self._drawn - slack, -np.inf).max(axis=1)
        rival = np.where(own, -np.inf, self._drawn + slack).max(axis=1)
        return np.flatnonzero((least - rival < SURE_LEAD).any(axis=0))

    def _moments_of(self, members: np.ndarray) -> np.ndarray:
        if (key := members.tobytes()) not in self._remembered:
            if len(self._remembered) >= MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = self.block.likelihood_moments(members * 1.0)
        return self._remembered[key]
