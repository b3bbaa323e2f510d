"""Fit iCluster's sparse factor model by expectation-maximisation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from omicsweave.subtypes.methods.icluster.families import MIN_VARIANCE, Family


@dataclass(frozen=True)
class Factors:
    """The posterior of each sample's factors: samples x q, and samples x q x q."""

    means: np.ndarray
    covariances: np.ndarray

    def standardised(self) -> "Factors":
        """Give each factor mean 0 and variance 1, or it would grow to dodge the penalty."""
        centred = self.means - self.means.mean(axis=0)
        scales = np.sqrt(np.mean(centred**2 + self.covariances.diagonal(0, 1, 2), axis=0))
        return Factors(centred / scales, self.covariances / np.outer(scales, scales))


@dataclass(frozen=True)
class Coefficients:
    """One block's parameters: an intercept, q loadings and a dispersion per feature."""

    intercepts: np.ndarray
    loadings: np.ndarray
    dispersions: np.ndarray
    #: The posterior covariance of each feature's loadings, in the Bayesian variant.
    uncertainty: np.ndarray | float = 0.0

    @classmethod
    def null(cls, family: Family, q: int) -> "Coefficients":
        """Return the model without factors."""
        intercepts = family.null_intercepts
        return cls(intercepts, np.zeros((len(intercepts), q)), family.dispersion(intercepts))

    def predictor(self, means: np.ndarray) -> np.ndarray:
        """Return the linear predictor, samples x features."""
        return self.intercepts + means @ self.loadings.T

    @cached_property
    def outer(self) -> np.ndarray:
        """The expected outer product of each feature's loadings, flattened."""
        products = self.loadings[:, :, None] * self.loadings[:, None, :] + self.uncertainty
        return products.reshape(len(products), -1)


@dataclass(frozen=True)
class Regression:
    """Each feature's weighted regression on the factors, with its intercept profiled out.

    Where all features share their weights, ``gram`` and ``factor_means`` have one row.
    """

    gram: np.ndarray
    cross: np.ndarray
    factor_means: np.ndarray
    response_means: np.ndarray
    current: Coefficients
    counts: np.ndarray
    #: The deviation of each feature's score, which puts penalties on the scale of a correlation.
    scales: np.ndarray
    #: That of each factor's posterior means, for the same end.
    factor_scales: np.ndarray

    def explained(self, loadings: np.ndarray) -> np.ndarray:
        """Return how far these loadings lower each feature's weighted sum of squares."""
        fitted = np.einsum("...rs,...s->...r", self.gram, loadings)
        return np.einsum("jr,jr->j", 2 * self.cross - fitted, loadings)


#: From a block's regression to its loadings and their covariance.
Update = Callable[[Regression], tuple[np.ndarray, np.ndarray | float]]


@dataclass(frozen=True)
class Fit:
    """Factors, and the coefficients of every block."""

    factors: Factors
    blocks: list[Coefficients]
    converged: bool = False


def start_fit(families: Sequence[Family], scores: np.ndarray) -> Fit:
    """Start from principal component scores, samples x q, and no loadings."""
    n, q = scores.shape
    scaled = scores / np.maximum(scores.std(axis=0), 1e-9)
    factors = Factors(scaled, np.broadcast_to(1e-3 * np.eye(q), (n, q, q))).standardised()
    return Fit(factors, [Coefficients.null(family, q) for family in families])


def improve(
    families: Sequence[Family], fit: Fit, update: Update, iterations: int, tolerance: float
) -> Fit:
    """Alternate the two steps until the factors move by less than ``tolerance``, on average."""
    for iteration in range(iterations):
        blocks = maximise(families, fit, update)
        factors = expect(families, Fit(fit.factors, blocks)).standardised()
        change = np.sqrt(np.mean((factors.means - fit.factors.means) ** 2))
        fit = Fit(factors, blocks, converged=bool(iteration > 0 and change < tolerance))
        if fit.converged:
            break
    return fit


def expect(families: Sequence[Family], fit: Fit) -> Factors:
    """Return the factors' posterior; a sample has no term for a block or value that it lacks."""
    n, q = fit.factors.means.shape
    precision, linear = np.tile(np.eye(q).ravel(), (n, 1)), np.zeros((n, q))
    for family, block in zip(families, fit.blocks, strict=True):
        weights, weighted = _working(family, block, fit.factors)
        scaled = block.loadings / block.dispersions[:, None]
        rows = family.view.rows
        precision[rows] += _over_features(weights, block.outer / block.dispersions[:, None])
        offsets = _over_features(weights, block.intercepts[:, None] * scaled)
        linear[rows] += weighted @ scaled - offsets
    covariances = np.linalg.inv(precision.reshape(n, q, q))
    return Factors(np.einsum("irs,is->ir", covariances, linear), covariances)


def maximise(families: Sequence[Family], fit: Fit, update: Update) -> list[Coefficients]:
    """Return every block's coefficients, given the factors."""
    blocks = []
    for family, current in zip(families, fit.blocks, strict=True):
        problem = regression(family, current, fit.factors)
        loadings, uncertainty = update(problem)
        intercepts = problem.response_means - np.sum(problem.factor_means * loadings, axis=1)
        if family.linear:
            # A standardised feature's sum of squares is its count less one.
            residual = family.counts - 1 - problem.explained(loadings)
            dispersions = np.maximum(residual / family.counts, MIN_VARIANCE)
        else:
            means = fit.factors.means[family.view.rows]
            dispersions = family.dispersion(intercepts + means @ loadings.T)
        blocks.append(Coefficients(intercepts, loadings, dispersions, uncertainty))
    return blocks


def regression(family: Family, block: Coefficients, factors: Factors) -> Regression:
    """Sum up what the M-step needs of one block."""
    weights, weighted = _working(family, block, factors)
    means, covariances = factors.means[family.view.rows], factors.covariances[family.view.rows]
    n, q = means.shape
    second = (means[:, :, None] * means[:, None, :] + covariances).reshape(n, -1)
    total = weights.sum(axis=0)
    sums = np.vstack([np.ones(n), means.T]) @ weighted
    centres = weights.T @ means / total[:, None]
    gram = (weights.T @ second).reshape(-1, q, q)
    gram -= total[:, None, None] * centres[:, :, None] * centres[:, None, :]
    cross = sums[1:].T - centres * sums[0, :, None]
    scales = np.ones(1) if family.linear else family.view.scales
    spreads = factors.means.std(axis=0)
    return Regression(gram, cross, centres, sums[0] / total, block, family.counts, scales, spreads)


def lasso(penalty: float, mixing: float = 1.0) -> Update:
    """Return the update that penalises loadings: one coordinate at a time, all features at once."""

    def update(problem: Regression) -> tuple[np.ndarray, float]:
        loadings = problem.current.loadings.copy()
        for r in range(loadings.shape[1]):
            weight = penalty * problem.counts * problem.scales * problem.factor_scales[r]
            loadings[:, r] = 0
            left = problem.cross[:, r] - np.einsum("...s,...s->...", problem.gram[:, r], loadings)
            kept = np.sign(left) * np.maximum(np.abs(left) - weight * mixing, 0)
            loadings[:, r] = kept / (problem.gram[:, r, r] + weight * (1 - mixing))
        return loadings, 0.0

    return update


def unshrunk(problem: Regression) -> tuple[np.ndarray, float]:
    """Refit the loadings that are not zero, without the penalty."""
    loadings = lasso(0.0)(problem)[0]
    return loadings * (problem.current.loadings != 0), 0.0


def slab_posterior(problem: Regression, prior: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each feature's inclusion probability, and its loadings' mean and covariance if in."""
    dispersions = problem.current.dispersions[:, None]
    precision = problem.gram / dispersions[:, :, None] + np.eye(problem.cross.shape[1])
    covariance = np.linalg.inv(precision)
    mean = np.einsum("jrs,js->jr", covariance, problem.cross / dispersions)
    evidence = np.sum(mean * problem.cross / dispersions, axis=1) - np.linalg.slogdet(precision)[1]
    return expit(logit(prior) + evidence / 2), mean, covariance


def spike_and_slab(prior: float) -> Update:
    """Return the variational update in which a feature is in the model with this probability."""

    def update(problem: Regression) -> tuple[np.ndarray, np.ndarray]:
        inclusion, mean, covariance = slab_posterior(problem, prior)
        inside = inclusion[:, None, None]
        spread = inside * (covariance + (1 - inside) * mean[:, :, None] * mean[:, None, :])
        return inclusion[:, None] * mean, spread

    return update


def log_likelihood(families: Sequence[Family], fit: Fit) -> float:
    """Return the log-likelihood with the factors integrated out, up to a constant.

    It is exact for Gaussian blocks, and a Laplace approximation for the others.
    """
    factors = expect(families, fit)
    total = np.sum(factors.means**2) - np.linalg.slogdet(factors.covariances)[1].sum()
    for family, block in zip(families, fit.blocks, strict=True):
        deviance = family.deviance(block.predictor(factors.means[family.view.rows]))
        total += np.sum(deviance / block.dispersions + family.counts * np.log(block.dispersions))
    return float(-total / 2)


def _working(
    family: Family, block: Coefficients, factors: Factors
) -> tuple[np.ndarray, np.ndarray]:
    if family.linear:
        return family.seen, family.x
    rows = family.view.rows
    spread = factors.covariances[rows].reshape(len(rows), -1) @ block.outer.T
    return family.working(block.predictor(factors.means[rows]), spread)


def _over_features(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return weights @ values, where one column of weights may stand for all."""
    return weights @ (values.sum(axis=0, keepdims=True) if weights.shape[1] == 1 else values)
