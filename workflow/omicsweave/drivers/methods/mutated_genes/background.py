"""The rate at which each gene would be mutated without selection, and the test against it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, gammaln

from omicsweave.drivers.core.tails import FLOOR

#: Some recorded lengths are wrong, and some genes are hard to sequence or mutate for reasons of
#: their own. This share of the genes is taken to have a rate that the covariates hardly predict.
STRAY_SHARE, STRAY_SHAPE = 0.02, 1.0
#: The gamma shapes that are tried for the others; the larger, the nearer the predicted rate.
SHAPES = np.geomspace(1.0, 30.0, 12)
#: A gene of unknown length may well be a long one: it is allowed this multiple of the usual rate.
UNKNOWN_LENGTH = 3.0
#: If even a stray gene would have so many silent calls only with this chance, they set its rate.
RUNAWAY_P = 0.001
#: The prior spread of a coefficient, per standard deviation of its covariate.
PRIOR_WIDTH = 0.2
#: Replication timing, which sets much of the rate, is shared over about so many bases.
NEIGHBOURHOOD = 2e6
#: A neighbourhood's rate is drawn towards the usual one as if by so many calls.
NEIGHBOUR_PRIOR = 5.0


@dataclass(frozen=True)
class Background:
    """Each gene's expected number of passengers, and how far the truth may be from it."""

    mean: np.ndarray
    #: The true rate is a gamma variable of this shape or, with the chance ``stray``, a wider one.
    shape: float
    stray: np.ndarray

    def scaled(self, factor: float) -> "Background":
        """Return the background of ``factor`` times as many calls."""
        return Background(self.mean * factor, self.shape, self.stray)


def _log_pmf(count: np.ndarray, mean: np.ndarray, shape: np.ndarray | float) -> np.ndarray:
    """Return the logarithm of the negative binomial law."""
    ways = gammaln(count + shape) - gammaln(shape) - gammaln(count + 1)
    return ways - shape * np.log1p(mean / shape) - count * np.log1p(shape / (mean + 1e-12))


def fit_background(counts: np.ndarray, genes: pd.DataFrame) -> Background:
    """Regress the genes' numbers of calls on their length, expression and surroundings.

    ``genes`` has the shipped covariates, the place, the rank of the cohort's own ``expression``,
    and the ``exposure``: the share of the cohort's calls that are from tumours sequenced for it.
    """
    length = np.log(genes["cds_length"])
    unknown = length.isna().to_numpy()
    # Where most lengths are unknown, the fitted shape takes in their spread.
    odd = unknown & (unknown.mean() < 0.5)
    stray = np.where(odd, 1.0, STRAY_SHARE)
    filled = length.fillna(0.0 if unknown.all() else length.median())
    covariates = genes[["gc_percent", "log2_tpm", "expression"]].assign(
        density=np.log1p(genes["genes_per_mb"]),
        introns=np.log(genes["end"] - genes["start"] + 1) - filled,
        length=length,
        on_x=(genes["chromosome"] == "X").astype(float),
    )
    z = ((covariates - covariates.mean()) / covariates.std()).clip(-3, 3).fillna(0.0)
    x = np.column_stack([np.ones(len(z)), z, unknown, genes["expression"].isna()])
    offset = (filled + np.log(genes["exposure"].clip(lower=1e-6))).to_numpy()
    mean, _, usual = _regress(counts, x, offset, stray)
    local = _neighbourhood(counts * usual, mean * usual, genes) / PRIOR_WIDTH
    mean, shape, _ = _regress(counts, np.column_stack([x, local]), offset, stray)
    mean[odd] = np.maximum(mean[odd], UNKNOWN_LENGTH * np.median(mean[~odd]))
    return Background(mean, shape, stray)


def _regress(
    counts: np.ndarray, x: np.ndarray, offset: np.ndarray, stray: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Fit a negative binomial regression without the genes that stand far above it.

    Returns the means, the shape, and which genes were used.
    """
    ridge = np.diag(np.append(0.0, np.full(x.shape[1] - 1, PRIOR_WIDTH**-2)))
    beta, shape, rates = np.zeros(x.shape[1]), 5.0, counts / np.exp(offset)
    beta[0] = np.log(np.minimum(rates, np.quantile(rates[counts > 0], 0.9)).mean())
    for step in range(8):
        mean = np.exp(offset + x @ beta)
        usual, high = np.ones(len(counts), dtype=bool), counts > mean + 1
        tail = betainc(counts[high], shape, mean[high] / (mean[high] + shape))
        usual[high] = tail > min(0.5 / len(counts), 0.01)
        if step in (2, 6):
            shape = _shape(counts[usual], mean[usual], stray[usual])
        weight = usual / (1 + mean / np.where(stray < 1, shape, STRAY_SHAPE))
        slope = x.T @ (weight * (counts - mean)) - ridge @ beta
        beta += np.linalg.lstsq((x.T * (weight * mean)) @ x + ridge, slope)[0].clip(-1, 1)
    return np.exp(offset + x @ beta), shape, usual


@np.errstate(divide="ignore")
def _shape(counts: np.ndarray, mean: np.ndarray, stray: np.ndarray) -> float:
    """Return the widest gamma law that fits the counts nearly as well as the best."""
    wide, rest = np.log(stray) + _log_pmf(counts, mean, STRAY_SHAPE), np.log1p(-stray)
    fits = np.array([np.logaddexp(wide, rest + _log_pmf(counts, mean, s)).sum() for s in SHAPES])
    return float(SHAPES[np.argmax(fits >= fits.max() - 1)])


def _neighbourhood(counts: np.ndarray, mean: np.ndarray, genes: pd.DataFrame) -> np.ndarray:
    """Return the log ratio of observed to expected calls in the other genes around each."""
    middle = (genes["start"] + genes["end"]).to_numpy() / 2
    place = pd.factorize(genes["chromosome"])[0] * 1e10 + middle
    order = np.argsort(place)
    low, high = (np.searchsorted(place[order], place + side * NEIGHBOURHOOD) for side in (-1, 1))

    def around(values: np.ndarray) -> np.ndarray:
        total = np.append(0, values[order].cumsum())
        return np.where(np.isnan(place), 0, total[high] - total[low] - values) + NEIGHBOUR_PRIOR

    return np.log(around(counts) / around(mean))


@np.errstate(divide="ignore")
def recurrence_test(
    score: np.ndarray, law: np.ndarray, background: Background, silent: np.ndarray, ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's mid-p-value of so large a sum of weights, and its expected calls.

    A passenger has the whole-number weight w with the chance ``law[w]``. Each gene's rate is first
    updated by its ``silent`` calls, of which there are ``ratio`` for every other one.
    """
    shapes = np.array([[background.shape], [STRAY_SHAPE]])
    usual, stray = background.mean, background.stray
    if silent.any():
        share = 1 / (1 + STRAY_SHAPE / (usual * ratio))
        chance = betainc(np.maximum(silent, 1), STRAY_SHAPE, share)
        runaway = (silent > 1) & (chance < RUNAWAY_P)
        usual, stray = np.where(runaway, silent / ratio, usual), np.where(runaway, 1.0, stray)
    quiet = usual * ratio
    odds = np.log([1 - stray, stray]) + _log_pmf(silent, quiet, shapes)
    weight = np.exp(odds - np.logaddexp(*odds))
    shape = shapes + silent
    mean = usual * shape / (shapes + quiet)
    expected, p = (weight * mean).sum(axis=0), np.where(score > 0, 0.0, 1.0)

    # Add up, for n = 1, 2, ... passengers, the chance of so many and that they weigh so much.
    genes = np.flatnonzero(score > 0)
    weight, shape, step = (v[:, genes] for v in (weight, shape, mean / (mean + shape)))
    chance, sums, beyond, n = weight * (1 - step) ** shape, np.ones(1), 0.0, 0
    while len(genes):
        n, top = n + 1, score[genes].max() + 1
        sums = np.convolve(sums, law)
        beyond, sums = beyond + sums[top:].sum(), sums[:top]
        tails = np.append(sums[::-1].cumsum()[::-1] - sums / 2, 0.0) + beyond
        tail = tails[np.minimum(score[genes], len(sums))]
        chance = chance * step * (shape + n - 1) / n
        p[genes] += tail * chance.sum(axis=0)
        done = (tail > 0.99) | (chance.sum(axis=0) < np.maximum(1e-6 * p[genes], FLOOR))
        p[genes[done]] += (weight[:, done] * betainc(n + 1, shape[:, done], step[:, done])).sum(0)
        genes, weight, shape, step, chance = (
            v[..., ~done] for v in (genes, weight, shape, step, chance)
        )
    return np.clip(p, FLOOR, 1.0), expected
