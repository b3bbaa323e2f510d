"""Kaplan-Meier curves, the log-rank test and concordance, as in R's survival package.

``time`` and ``event`` (1 for an event, 0 if censored) are complete arrays in one order.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.permutations import count_reaching
from omicsweave.numerics.survival_metrics import weighted_concordance

#: The normal quantile of a two-sided 95% interval.
Z_95 = float(ndtri(0.975))
#: Cells of the largest temporary array.
CHUNK_CELLS = 2_000_000


def _risk_table(time: ArrayLike, event: ArrayLike) -> tuple[np.ndarray, ...]:
    """Return the distinct times, each patient's place among them, and those at risk and dying."""
    times, place = np.unique(np.asarray(time, dtype=float), return_inverse=True)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1]
    return times, place, at_risk, np.bincount(place, np.asarray(event, dtype=float))


def kaplan_meier(time: ArrayLike, event: ArrayLike) -> pd.DataFrame:
    """Estimate the survival curve, with Greenwood's 95% band on the log scale.

    Returns a row per distinct time: ``time``, ``at_risk``, ``events``, ``censored``,
    ``survival``, ``lower`` and ``upper``. The band is missing once the curve reaches 0.
    """
    times, place, at_risk, events = _risk_table(time, event)
    survival = np.cumprod(1 - events / at_risk)
    left = np.where(at_risk > events, at_risk - events, np.nan)
    margin = np.exp(Z_95 * np.sqrt(np.cumsum(events / at_risk / left)))
    return pd.DataFrame(
        {
            "time": times,
            "at_risk": at_risk,
            "events": events.astype(int),
            "censored": np.bincount(place) - events.astype(int),
            "survival": survival,
            "lower": survival / margin,
            "upper": np.minimum(survival * margin, 1.0),
        }
    )


def median_time(curve: pd.DataFrame, column: str = "survival") -> float:
    """Return when a column of `kaplan_meier` falls to a half, or NaN if it never does.

    Where it rests at exactly a half, the median is midway to its next drop.
    """
    values, times = curve[column].to_numpy(), curve["time"].to_numpy()
    reached, passed = times[values <= 0.5 + 1e-9], times[values < 0.5 - 1e-9]
    if not len(reached):
        return float("nan")
    return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])


def restricted_mean(curve: pd.DataFrame, horizon: float) -> tuple[float, float]:
    """Return the area under a `kaplan_meier` curve up to ``horizon``, and its standard error."""
    early = curve[curve["time"] < horizon]
    at_risk, events = early[["at_risk", "events"]].to_numpy(dtype=float).T
    areas = np.append(1.0, early["survival"]) * np.diff(early["time"], prepend=0, append=horizon)
    ahead = areas[::-1].cumsum()[::-1]
    variance = ahead[1:] ** 2 @ (events / at_risk / np.maximum(at_risk - events, 1))
    return float(ahead[0]), float(np.sqrt(variance))


@dataclass(frozen=True)
class LogRank:
    """A log-rank test. ``observed`` and ``expected`` are events per group, in sorted order."""

    statistic: float
    df: int
    #: From the chi-square distribution, which is too liberal for small or unequal groups.
    p_value: float
    #: NaN unless permutations were asked for.
    permutation_p: float
    observed: np.ndarray
    expected: np.ndarray


def breslow(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct times, and the cumulative hazard by each at a relative ``risk`` of 1."""
    times, place, _, events = _risk_table(time, event)
    at_risk = np.bincount(place, np.broadcast_to(risk, place.shape))[::-1].cumsum()[::-1]
    return times, np.cumsum(events / at_risk)


def log_rank_scores(time: ArrayLike, event: ArrayLike, risk: ArrayLike = 1.0) -> np.ndarray:
    """Return each patient's observed minus expected events, given their relative ``risk``."""
    times, hazard = breslow(time, event, risk)
    return np.asarray(event, dtype=float) - np.asarray(risk) * hazard[np.searchsorted(times, time)]


def log_rank(
    time: ArrayLike, event: ArrayLike, groups: ArrayLike, *, permutations: int = 0, seed: int = 0
) -> LogRank:
    """Test whether groups differ in survival.

    The permutation p-value reassigns patients to groups and recomputes the whole statistic, its
    variance included, so that it also holds in large samples when follow-up differs by group.
    """
    codes = pd.factorize(np.asarray(groups), sort=True)[0]
    times, died = np.asarray(time, dtype=float), np.asarray(event, dtype=float)
    # One fixed order, so that the permutations do not depend on the order of the input.
    order = np.lexsort((codes, died, -times))
    times, died, codes = times[order], died[order], codes[order]
    statistics = _LogRankStatistics(times, died, int(codes.max()) + 1)
    observed = np.bincount(codes, died)
    expected = observed - np.bincount(codes, statistics.scores)
    df = int(np.count_nonzero(expected > 1e-12)) - 1
    if df < 1:
        return LogRank(np.nan, 0, np.nan, np.nan, observed, expected)
    statistic = float(statistics.of(codes[None])[0])

    rng, exceeding = np.random.default_rng(seed), 0
    for piece in pieces(permutations, CHUNK_CELLS // (len(codes) * len(observed))):
        shuffled = rng.permuted(np.tile(codes, (piece.stop - piece.start, 1)), axis=1)
        exceeding += int(count_reaching(statistic, statistics.of(shuffled)))
    permutation_p = (exceeding + 1) / (permutations + 1) if permutations else np.nan
    return LogRank(statistic, df, float(chdtrc(df, statistic)), permutation_p, observed, expected)


class _LogRankStatistics:
    """The log-rank chi-square of many groupings of patients, who are sorted by falling time."""

    def __init__(self, time: np.ndarray, event: np.ndarray, n_groups: int) -> None:
        _, _, at_risk, events = _risk_table(time, event)
        at_risk, events = at_risk[events > 0], events[events > 0]
        self.n_groups = n_groups
        self.scores = log_rank_scores(time, event)
        self.at_risk = at_risk
        self.weights = events * (at_risk - events) / np.maximum(at_risk - 1, 1)

    def of(self, codes: np.ndarray) -> np.ndarray:
        """Return the statistic of each row of ``codes``, groupings x patients."""
        member = codes[:, None, :] == np.arange(self.n_groups - 1)[:, None]
        excess = member @ self.scores
        shares = member.cumsum(axis=2, dtype=np.int32)[:, :, self.at_risk - 1] / self.at_risk
        variance = -(shares * self.weights) @ shares.transpose(0, 2, 1)
        diagonal = np.arange(self.n_groups - 1)
        # The trace of ridge lets a group that is never at risk drop out of the statistic.
        variance[:, diagonal, diagonal] += shares @ self.weights + 1e-11
        return np.sum(excess * np.linalg.solve(variance, excess[..., None])[..., 0], axis=1)


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Return Harrell's C: the share of comparable pairs in which the riskier patient dies first.

    Tied risks count a half. A patient censored at the time of another's event outlived them.
    It is NaN if no pair is comparable.
    """
    outcome = (np.asarray(each, dtype=float) for each in (time, event, risk))
    return float(weighted_concordance(np.ones((1, np.size(time))), *outcome)[0])
