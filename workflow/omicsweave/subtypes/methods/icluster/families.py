"""iCluster's likelihoods, each as a weighted least-squares problem around the current fit."""

from dataclasses import replace

import numpy as np
from scipy.special import logit, xlogy

from omicsweave.numerics.scaling import centre_and_scale
from omicsweave.numerics.tmm import tmm_factors
from omicsweave.subtypes.core.views import View, without_gaps

#: The least residual variance of a standardised feature. Without it a factor would copy one
#: feature, or a run of genes that share a copy-number segment.
MIN_VARIANCE = 0.05


class Family:
    """A Gaussian block, standardised; the other families override what differs.

    Matrices are the block's samples x features. ``eta`` is the linear predictor at the factors'
    posterior means, and ``spread`` its posterior variance.
    """

    name = "gaussian"
    #: Whether the working problem is the same at every fit.
    linear = True

    def __init__(self, view: View) -> None:
        self.view = view
        self.x, self.seen = without_gaps(view.centred() if self.linear else view.values)
        self.counts = self.seen.sum(axis=0)
        self.null_intercepts = np.zeros(self.x.shape[1])

    def linearised(self) -> View:
        """Return the block on a scale that suits principal components."""
        return self.view

    def working(self, eta: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights, and the weights times the working response."""
        return self.seen, self.x

    def deviance(self, eta: np.ndarray) -> np.ndarray:
        """Return each feature's deviance."""
        return np.sum(self.seen * (self.x - eta) ** 2, axis=0)

    def dispersion(self, eta: np.ndarray) -> np.ndarray:
        """Return each feature's variance, as a multiple of the family's own."""
        return np.ones(self.x.shape[1])


class Binary(Family):
    """0/1 features, under the bound of Jaakkola and Jordan (2000)."""

    name = "binary"
    linear = False

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.null_intercepts = logit(view.means)

    def working(self, eta: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights, and the weights times the working response."""
        xi = np.sqrt(eta**2 + spread + 1e-12)
        return self.seen * np.tanh(xi / 2) / (2 * xi), self.seen * (self.x - 0.5)

    def deviance(self, eta: np.ndarray) -> np.ndarray:
        """Return each feature's deviance."""
        return 2 * np.sum(self.seen * (np.logaddexp(0, eta) - self.x * eta), axis=0)


class Categorical(Family):
    """A softmax over each feature's levels, under Böhning's (1992) fixed curvature."""

    name = "categorical"
    linear = False

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.null_intercepts = np.log(view.means)
        _, self._first, self._feature = np.unique_all(view.sources)[:3]

    def _log_shares(self, eta: np.ndarray) -> np.ndarray:
        return eta - np.logaddexp.reduceat(eta, self._first, axis=1)[:, self._feature]

    def working(self, eta: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights, and the weights times the working response."""
        return self.seen / 2, self.seen * (eta / 2 + self.x - np.exp(self._log_shares(eta)))

    def deviance(self, eta: np.ndarray) -> np.ndarray:
        """Return each level's part of its feature's deviance."""
        return -2 * np.sum(self.x * self._log_shares(eta), axis=0)


class Counts(Family):
    """Poisson counts, with an offset for library size and a dispersion per feature."""

    name = "count"
    linear = False

    def __init__(self, view: View) -> None:
        super().__init__(view)
        sizes = np.maximum(self.x.sum(axis=1), 1)
        if self.x.sum(axis=1).all():
            sizes = sizes * tmm_factors(self.x)
        self._sizes = sizes[:, None] / sizes.mean()
        self.null_intercepts = np.log(self.x.sum(axis=0) / np.sum(self.seen * self._sizes, axis=0))

    def linearised(self) -> View:
        """Return the log of the counts, at equal library size."""
        logged = np.log1p(self.view.values / self._sizes)
        means, scales = centre_and_scale(logged)
        return replace(self.view, values=logged, means=means, scales=scales)

    def _mean(self, eta: np.ndarray) -> np.ndarray:
        return self._sizes * np.exp(np.clip(eta, -30, 30))

    def working(self, eta: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights, and the weights times the working response."""
        mean = self._mean(eta)
        # Newton's step overshoots where a count is far above its mean; more curvature damps it.
        weights = self.seen * np.maximum(mean, (mean + self.x) / 2)
        return weights, weights * eta + self.seen * (self.x - mean)

    def deviance(self, eta: np.ndarray) -> np.ndarray:
        """Return each feature's deviance."""
        mean = self._mean(eta)
        return 2 * np.sum(self.seen * (xlogy(self.x, self.x / mean) - self.x + mean), axis=0)

    def dispersion(self, eta: np.ndarray) -> np.ndarray:
        """Return each feature's variance, as a multiple of its mean."""
        return np.maximum(self.deviance(eta) / self.counts, 1.0)


FAMILIES = {"numeric": Family, "binary": Binary, "categorical": Categorical, "counts": Counts}
