"""Small dense models: discriminant analysis, ridges, logistic regression and stacking."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn scores into probabilities along the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Linear:
    """The map ``x @ weights + offset``."""

    weights: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.offset


def times_each(
    multiply: Callable[[np.ndarray], np.ndarray], *parts: np.ndarray
) -> list[np.ndarray]:
    """Multiply a large matrix by several narrow ones, in one pass over it."""
    ends = np.cumsum([part.shape[1] for part in parts])
    return np.split(multiply(np.hstack(parts)), ends[:-1], axis=1)


def ridge_solver(products: np.ndarray, ridge: float) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function that divides by cross-products with ``ridge`` added to their diagonal."""
    penalised = products.copy().T
    penalised.flat[:: len(products) + 1] += ridge
    factor = cho_factor(penalised, lower=True, overwrite_a=True, check_finite=False)
    return lambda y: cho_solve(factor, y.astype(products.dtype), check_finite=False)


def fit_ridge(x: np.ndarray, y: np.ndarray, ridge: float) -> Linear:
    """Regress the columns of ``y`` on ``x``. The map gives their departures from their means."""
    mean = x.mean(axis=0)
    centred = x - mean
    if len(x) < x.shape[1]:
        weights = centred.T @ ridge_solver(centred @ centred.T, ridge)(y - y.mean(axis=0))
    else:
        weights = ridge_solver(centred.T @ centred, ridge)(centred.T @ y)
    return Linear(weights, -mean @ weights)


def fit_discriminant(
    x: np.ndarray, y: np.ndarray, shrinkage: float, seen: np.ndarray | None = None
) -> Linear:
    """Fit linear discriminant analysis. The map gives log likelihoods, without class priors.

    ``y`` holds class indicators. The pooled covariance moves by ``shrinkage`` towards a multiple
    of the identity. Where ``seen`` is False, the cell of ``x`` is missing.
    """
    mask = np.ones(x.shape) if seen is None else seen.astype(float)
    means = (y.T @ (x * mask)) / np.maximum(y.T @ mask, 1)
    residuals = (x - y @ means) * mask / np.sqrt(np.maximum(mask.sum(axis=0) - y.shape[1], 1))
    covariance = residuals.T @ residuals
    # The floor serves classes without any spread, such as those that one mutation defines.
    spread = max(np.trace(covariance), 1e-3 * np.mean(np.sum(means**2, axis=1)), 1e-300)
    identity = np.eye(x.shape[1]) * spread / x.shape[1]
    weights = np.linalg.solve((1 - shrinkage) * covariance + shrinkage * identity, means.T)
    return Linear(weights, -0.5 * np.einsum("kd,dk->k", means, weights))


@dataclass(frozen=True)
class KernelRidge:
    """Class scores from a Gaussian kernel on the training points."""

    points: np.ndarray
    coefficients: np.ndarray
    width: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _gaussian(x, self.points, self.width) @ self.coefficients


def fit_kernel_ridge(x: np.ndarray, y: np.ndarray, width: float, ridge: float) -> KernelRidge:
    """Regress centred class indicators on a kernel; ``width`` is in units of total variance."""
    width *= max(float(x.var(axis=0).sum()), 1e-300)
    return KernelRidge(x, ridge_solver(_gaussian(x, x, width), ridge)(y - y.mean(axis=0)), width)


def _gaussian(a: np.ndarray, b: np.ndarray, width: float) -> np.ndarray:
    # Two more columns bring the squared lengths into the product.
    left = np.column_stack([2 * a, -(a**2).sum(axis=1), -np.ones(len(a))])
    exponents = left @ np.column_stack([b, np.ones(len(b)), (b**2).sum(axis=1)]).T
    np.minimum(exponents, 0, out=exponents)
    return np.exp(np.divide(exponents, width, out=exponents), out=exponents)


def fit_logistic(x: np.ndarray, y: np.ndarray, ridge: float) -> Linear:
    """Fit logistic or multinomial regression by Newton's method. The map gives log odds.

    It minimises minus the log likelihood plus ``ridge / 2`` times the summed squared slopes.
    """
    design = np.column_stack([np.ones(len(x)), x])
    (n, d), k = design.shape, y.shape[1]
    penalty = np.r_[1e-8, np.full(d - 1, max(ridge, 1e-8))][:, None] * np.ones(k)
    beta = np.zeros((d, k))

    def loss(trial: np.ndarray) -> float:
        return log_loss(design @ trial, y) + 0.5 * np.sum(penalty * trial**2)

    current = loss(beta)
    for _ in range(100):
        p = softmax(design @ beta)
        gradient = design.T @ (p - y) + penalty * beta
        weighted = (design[:, :, None] * p[:, None, :]).reshape(n, d * k)
        hessian = np.diag(penalty.ravel()) - weighted.T @ weighted
        for c in range(k):
            hessian[c::k, c::k] += design.T @ weighted[:, c::k]
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(d, k)
        for _ in range(30):
            if (proposed := loss(beta - step)) <= current:
                break
            step /= 2
        beta, gain, current = beta - step, current - proposed, proposed
        if gain < 1e-9 * (current + 1):
            break
    beta -= beta.mean(axis=1, keepdims=True)
    return Linear(beta[1:], beta[0])


def log_loss(scores: np.ndarray, y: np.ndarray) -> float:
    """Return minus the log likelihood of class indicators ``y``, summed over samples."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return float(np.log(np.exp(shifted).sum(axis=-1)).sum() - np.sum(shifted * y))


def fit_stacking(
    evidence: np.ndarray, y: np.ndarray, log_prior: np.ndarray, ridge: float
) -> np.ndarray:
    """Return the weights w >= 0 that make ``softmax(log_prior + sum(w * evidence))`` fit best.

    ``evidence`` is members x samples x classes, from held-out samples. One fit both weighs the
    members and calibrates their sum. The ridge shares weight among members that agree.
    """
    centred = evidence - evidence.mean(axis=2, keepdims=True)
    sizes = np.sqrt(np.mean(centred**2, axis=(1, 2)))
    scales = np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 1e-12)
    members = centred * scales[:, None, None]
    flat = members.reshape(len(members), -1)

    def scores(w: np.ndarray) -> np.ndarray:
        return log_prior + (w @ flat).reshape(y.shape)

    weights = np.zeros(len(members))
    current = log_loss(scores(weights), y)
    for _ in range(50):
        p = softmax(scores(weights))
        gradient = flat @ (p - y).ravel() + ridge * weights
        free = (weights > 1e-9) | (gradient < 0)
        means = np.einsum("mnk,nk->mn", members[free], p)
        hessian = (flat[free] * p.ravel()) @ flat[free].T - means @ means.T
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(hessian + ridge * np.eye(len(hessian)), gradient[free])
        for _ in range(20):
            trial = np.maximum(weights - step, 0)
            proposed = log_loss(scores(trial), y) + ridge / 2 * float(trial @ trial)
            if proposed <= current:
                break
            step /= 2
        else:
            break
        weights, gain, current = trial, current - proposed, proposed
        if gain < 1e-6 * (current + 1):
            break
    return weights * scales


def fit_blend(evidence: np.ndarray, y: np.ndarray, ridge: float) -> np.ndarray:
    """Return the weights w >= 0 of least squares for a centred ``y``, as `fit_stacking` does."""
    from scipy.optimize import nnls

    sizes = np.sqrt(np.mean(evidence**2, axis=1))
    scales = np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 1e-9 * y.std())
    design = np.vstack([evidence.T * scales, np.sqrt(ridge) * np.eye(len(scales))])
    return nnls(design, np.r_[y, np.zeros(len(scales))])[0] * scales
