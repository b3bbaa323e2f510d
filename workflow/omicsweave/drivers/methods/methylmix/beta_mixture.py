"""Mixtures of one to three beta distributions, fitted to many features at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, digamma, logsumexp

from omicsweave.drivers.core.groups import quantiles

MAX_COMPONENTS = 3
MAX_ROUNDS, TOLERANCE = 100, 1e-6
#: The likelihood grows without bound as a component closes on one value; this caps a + b.
MAX_PRECISION = 1e7


@dataclass(frozen=True)
class Mixtures:
    """Each feature's chosen mixture, its components in order of their means."""

    #: Features x 3, NaN beyond a feature's number of components.
    a: np.ndarray
    b: np.ndarray
    weight: np.ndarray
    log_likelihood: np.ndarray
    #: Features x samples: the most responsible component, from 0; -1 for a missing value.
    component: np.ndarray


def fit_mixtures(beta: np.ndarray, *, min_gap: float, min_size: int) -> Mixtures:
    """Add components while that lowers the BIC and each is distinct.

    ``beta`` is features x samples, NaN where missing, and no row is constant. Distinct components
    have means more than ``min_gap`` apart, and ``min_size`` samples of at least two values.
    """
    count = len(beta)
    seen = ~np.isnan(beta)
    n = seen.sum(axis=1)
    inner = _off_the_bounds(beta)
    terms = np.nan_to_num(np.stack([np.log(inner), np.log1p(-inner), seen], axis=1))
    a, b, weight = (np.full((count, MAX_COMPONENTS), np.nan) for _ in range(3))
    chosen = Mixtures(a, b, weight, np.full(count, np.nan), np.where(seen, 0, -1))
    best_bic, rows = np.full(count, np.inf), np.arange(count)
    for k in range(1, MAX_COMPONENTS + 1):
        groups = _quantile_groups(beta[rows], k)
        startable = groups.sum(axis=2).min(axis=1) > 0
        rows = rows[startable]
        fit = _expectation_maximisation(terms[rows], inner[rows], groups[startable])
        bic = -2 * fit.log_likelihood + (3 * k - 1) * np.log(n[rows])
        better = bic < best_bic[rows]
        if k > 1:
            better &= _distinct(fit, beta[rows], min_gap, min_size)
        rows = rows[better]
        best_bic[rows] = bic[better]
        a[rows, :k], b[rows, :k] = fit.a[better], fit.b[better]
        weight[rows, :k] = fit.weight[better]
        chosen.log_likelihood[rows] = fit.log_likelihood[better]
        chosen.component[rows] = fit.component[better]
    return chosen


def _off_the_bounds(beta: np.ndarray) -> np.ndarray:
    """Move 0 and 1, where the density is 0 or infinite, halfway to the nearest other value."""
    inside = (beta > 0) & (beta < 1)
    smallest = np.min(beta, axis=1, keepdims=True, where=inside, initial=0.5)
    largest = np.max(beta, axis=1, keepdims=True, where=inside, initial=0.5)
    return np.where(beta <= 0, smallest / 2, np.where(beta >= 1, (1 + largest) / 2, beta))


def _quantile_groups(beta: np.ndarray, k: int) -> np.ndarray:
    seen = ~np.isnan(beta)
    cuts = quantiles(beta, *np.arange(1, k) / k)
    group = (beta >= cuts[:, :, None]).sum(axis=0)
    return (group[:, None] == np.arange(k)[:, None]) & seen[:, None]


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _expectation_maximisation(terms: np.ndarray, beta: np.ndarray, groups: np.ndarray) -> Mixtures:
    """Fit from hard groups. ``terms`` is features x (ln y, ln(1 - y), 1) x samples.

    A component's log density is linear in these terms, and their weighted sums are all that
    its M step needs, so a round is two small matrix products per feature.
    """
    sums = groups @ terms.swapaxes(1, 2)
    a, b = _maximise(*_moment_estimates(beta, groups), sums, steps=12)
    size = sums[:, :, 2].copy()
    active, live = np.arange(len(terms) if groups.shape[1] > 1 else 0), terms
    for _ in range(MAX_ROUNDS - 1):
        if not len(active):
            break
        old_a, old_b = a[active], b[active]
        shares = _log_density(old_a, old_b, size[active]) @ live
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, -200, out=shares), out=shares)  # Underflow is slow.
        shares /= shares.sum(axis=1, keepdims=True)
        sums = shares @ live.swapaxes(1, 2)
        new_a, new_b = _maximise(old_a, old_b, sums, steps=2)
        a[active], b[active], size[active] = new_a, new_b, sums[:, :, 2]
        moved = np.abs(new_a / (new_a + new_b) - old_a / (old_a + old_b)).max(axis=1) >= TOLERANCE
        if not moved.all():
            active, live = active[moved], live[moved]

    order = np.argsort(a / (a + b), axis=1)
    a, b, size = (np.take_along_axis(values, order, axis=1) for values in (a, b, size))
    weight, seen = size / size.sum(axis=1, keepdims=True), terms[:, 2] > 0
    densities = _log_density(a, b, weight) @ terms
    log_likelihood = (logsumexp(densities, axis=1) * seen).sum(axis=1)
    return Mixtures(a, b, weight, log_likelihood, np.where(seen, densities.argmax(axis=1), -1))


def _log_density(a: np.ndarray, b: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.stack([a - 1, b - 1, np.log(weight) - betaln(a, b)], axis=2)


def _moment_estimates(beta: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, size = np.nan_to_num(beta)[:, :, None], groups.sum(axis=2)
    mean = (groups @ values)[:, :, 0] / size
    variance = np.maximum((groups @ values**2)[:, :, 0] / size - mean**2, 1e-300)
    precision = np.clip(mean * (1 - mean) / variance - 1, 0.01, MAX_PRECISION)
    return mean * precision, (1 - mean) * precision


def _maximise(
    a: np.ndarray, b: np.ndarray, sums: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Take Newton steps towards the a and b that have these weighted means of the two logs."""
    targets = sums[:, :, :2].transpose(2, 0, 1) / sums[:, :, 2]
    shapes = np.array([a, b, a + b])
    for _ in range(steps):
        psi, slopes = digamma(shapes), _trigamma(shapes)
        gap = (targets - psi[:2] + psi[2]) / slopes[:2]
        coupling = gap.sum(axis=0) / (1 / slopes[2] - (1 / slopes[:2]).sum(axis=0))
        shapes[:2] = np.maximum(shapes[:2] + gap + coupling / slopes[:2], shapes[:2] / 4)
        shapes[2] = shapes[0] + shapes[1]
        shapes *= np.minimum(MAX_PRECISION / shapes[2], 1.0)
    return shapes[0], shapes[1]


def _trigamma(x: np.ndarray) -> np.ndarray:
    """Approximate the trigamma function well enough to steer Newton's steps, and quickly."""
    inverse = 1 / (x + 2)
    tail = inverse * (1 + inverse * (1 / 2 + inverse * (1 / 6 - inverse * inverse / 30)))
    return 1 / (x * x) + 1 / (x + 1) ** 2 + tail


def _distinct(fit: Mixtures, beta: np.ndarray, min_gap: float, min_size: int) -> np.ndarray:
    good = (np.diff(fit.a / (fit.a + fit.b), axis=1) > min_gap).all(axis=1)
    for component in range(fit.a.shape[1]):
        member = fit.component == component
        lowest = np.min(beta, axis=1, where=member, initial=np.inf)
        highest = np.max(beta, axis=1, where=member, initial=-np.inf)
        good &= (member.sum(axis=1) >= min_size) & (highest > lowest)
    return good
