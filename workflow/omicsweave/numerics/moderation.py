"""limma's moderated t and F tests (Smyth 2004), and the tails of t and F on the log scale."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from omicsweave.numerics.linear import LinearFit, fit_terms, residualise


@dataclass(frozen=True)
class ModeratedTest:
    """Per feature; NaN where a feature cannot be tested."""

    #: Features x terms.
    effects: np.ndarray
    t: np.ndarray
    #: All terms together; the square of ``t`` for one term.
    f: np.ndarray
    #: The natural logarithm of the two-sided p-value, which never underflows.
    log_p: np.ndarray
    #: The denominator's degrees of freedom, those of the prior included.
    df: np.ndarray
    prior_df: float
    prior_variance: float
    fit: LinearFit

    @property
    def p_value(self) -> np.ndarray:
        """The p-value of all terms together."""
        return np.exp(self.log_p)


def f_log_p(f: ArrayLike, df_terms: ArrayLike, df_residual: ArrayLike) -> np.ndarray:
    """Return the logarithm of the upper tail of F; for a two-sided t, give t squared and 1."""
    f, q, d = np.broadcast_arrays(*(np.asarray(v, dtype=float) for v in (f, df_terms, df_residual)))
    with np.errstate(divide="ignore", invalid="ignore"):
        log_p = np.asarray(np.log(special.fdtrc(q, d, f)))
        far = (log_p < -650) & np.isfinite(f)
        if far.any():
            # The first term of the incomplete beta's continued fraction, which is ample out here.
            a, b = d[far] / 2, q[far] / 2
            x = a / (a + b * f[far])
            leading = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
            log_p[far] = leading - np.log1p(-(a + b) * x / (a + 1))
    return log_p


def fit_prior(variance: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """Return the degrees of freedom and scale of the features' prior variance, by moments."""
    usable = np.isfinite(variance) & (df > 0)
    variance, half = variance[usable], df[usable] / 2
    if len(variance) < 2 or not variance.any():
        return 0.0, 0.0
    variance = np.maximum(variance, 1e-5 * (np.median(variance) or variance.mean()))
    halves, which = np.unique(half, return_inverse=True)
    logs = np.log(variance) - (special.digamma(halves) - np.log(halves))[which]
    excess = logs.var(ddof=1) - special.zeta(2, halves)[which].mean()
    if excess <= 0:
        return np.inf, float(variance.mean())
    prior_half = _inverse_trigamma(float(excess))
    scale = np.exp(logs.mean() + special.digamma(prior_half) - np.log(prior_half))
    return 2 * prior_half, float(scale)


def _inverse_trigamma(value: float) -> float:
    """Solve by Newton's method on the reciprocal, which is nearly linear."""
    x = 0.5 + 1 / value
    for _ in range(50):
        trigamma = special.zeta(2, x)
        step = trigamma * (1 - trigamma / value) / (-2 * special.zeta(3, x))
        x += step
        if abs(step) < 1e-9 * x:
            break
    return float(x)


def shrink(
    variance: np.ndarray, df: np.ndarray, prior_df: float, prior_variance: float
) -> np.ndarray:
    """Return each variance, moved towards the prior."""
    share = 1.0 if np.isinf(prior_df) else prior_df / np.maximum(prior_df + df, 1e-300)
    return variance + share * (prior_variance - variance)


def moderate(fit: LinearFit, correlation: np.ndarray | None = None) -> ModeratedTest:
    """Test a fit against variances shrunk towards a prior that all features share.

    F is the exact ratio of sums of squares. Given the ``correlation`` of the effects, it is
    formed from the t values instead, as limma does for weighted fits.
    """
    flat = (fit.variance == 0) & (fit.explained == 0)
    variance = np.where(flat, np.nan, fit.variance)
    prior_df, prior_variance = fit_prior(variance, fit.df)
    shrunk = shrink(variance, fit.df, prior_df, prior_variance)
    df = np.minimum(fit.df + prior_df, fit.df[np.isfinite(variance)].sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        t = fit.effects / np.sqrt(fit.unscaled * shrunk[:, None])
        f = np.where(fit.n_terms > 0, fit.explained / (fit.n_terms * shrunk), np.nan)
    if correlation is not None:
        from_t = ((t @ np.linalg.inv(correlation)) * t).mean(axis=1)
        f = np.where(np.isnan(from_t), f, from_t)
    log_p = f_log_p(f, fit.n_terms, df)
    return ModeratedTest(fit.effects, t, f, log_p, df, prior_df, prior_variance, fit)


def moderated_test(
    y: ArrayLike,
    terms: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    weights: np.ndarray | None = None,
    groups: ArrayLike | None = None,
) -> ModeratedTest:
    """Test each column of ``y`` (samples x features, NaN allowed) for the effect of ``terms``.

    The arguments are those of `fit_terms`. Results equal limma's ``lmFit`` and ``eBayes``, but
    that constant features are not tested and do not pull the prior down.
    """
    fit = fit_terms(y, terms, covariates, weights=weights, groups=groups)
    if weights is None or fit.effects.shape[1] == 1:
        return moderate(fit)
    free = residualise(terms, covariates, groups=groups)
    covariance = np.linalg.pinv(free.T @ free)
    if np.linalg.matrix_rank(covariance) < len(covariance):
        return moderate(fit)
    deviations = np.sqrt(np.diag(covariance))
    return moderate(fit, covariance / np.outer(deviations, deviations))
