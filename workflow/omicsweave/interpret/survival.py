"""Survival of groups of patients and along scores, adjusted for covariates.

``survival`` is a table of ``time`` and ``event``, with a row per patient. Everything is matched to
it by sample id.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, examples, warn
from omicsweave.interpret.pair_tests import sequential_p, shuffling
from omicsweave.numerics.censored import (
    Z_95,
    LogRank,
    concordance,
    kaplan_meier,
    log_rank,
    log_rank_scores,
    median_time,
    restricted_mean,
)
from omicsweave.numerics.cox import CoxFit, cox, likelihood_ratio, proportional_hazards
from omicsweave.numerics.design import is_numeric, orthonormal_basis

#: With fewer events per coefficient, estimates are unstable and tests too liberal.
EVENTS_PER_COEFFICIENT = 5
COX_PERMUTATIONS = 5000
#: A quantity is cut into this many strata.
QUANTILES = 4
RATIOS = ("hazard_ratio", "lower", "upper")


class _Patients:
    """The complete rows of a table that have survival, as arrays."""

    def __init__(self, table: pd.DataFrame, survival: pd.DataFrame) -> None:
        at = survival.index.get_indexer(table.index)
        time, event = (
            np.append(survival[n].to_numpy(float), np.nan)[at] for n in ("time", "event")
        )
        self.kept = ~np.isnan(time + event) & table.notna().to_numpy().all(axis=1)
        self.table, self.time, self.event = table, time[self.kept], event[self.kept]

    def levels(self, column: pd.Series) -> tuple[np.ndarray, pd.Index]:
        """Return a column's codes, and the sorted levels that these patients have."""
        codes, levels = pd.factorize(column, sort=True)
        present = np.bincount(codes[self.kept], minlength=len(levels)) > 0
        return present.cumsum()[codes[self.kept]] - 1, levels[present]

    def coded(self, column: pd.Series) -> tuple[np.ndarray, list[tuple]]:
        """Return a column's part of the design, with each ``variable``, ``level``, ``reference``.

        The last two are None for a quantity.
        """
        if is_numeric(column):
            return column.to_numpy(dtype=float)[self.kept, None], [(column.name, None, None)]
        if not len(self.time):
            return np.empty((0, 0)), []
        codes, levels = self.levels(column)
        sizes = np.bincount(codes)
        # The first level is the reference, as in R, unless it is too rare to serve.
        first = 0 if sizes[0] >= max(5, sizes.max() / 10) else int(sizes.argmax())
        others = np.delete(np.arange(len(levels)), first)
        words = [str(level) for level in levels.tolist()]
        names = [(column.name, words[at], words[first]) for at in others]
        return (codes[:, None] == others).astype(float), names

    def design(self) -> tuple[np.ndarray, list[tuple], np.ndarray]:
        """Return the design matrix, its columns' names, and the table's column behind each."""
        parts = [self.coded(column) for _, column in self.table.items()]
        x = np.hstack([np.empty((len(self.time), 0)), *(part for part, _ in parts)])
        sources = [position for position, (_, names) in enumerate(parts) for _ in names]
        return x, [name for _, names in parts for name in names], np.array(sources)


@dataclass(frozen=True)
class CoxModel:
    """A Cox model of the patients who have every predictor."""

    #: A row per coefficient: ``variable``, ``level``, ``reference``, ``coefficient``,
    #: ``standard_error``, ``hazard_ratio``, its 95% ``lower`` and ``upper``, Wald's ``p_value``.
    terms: pd.DataFrame
    #: By ``variable``: the likelihood-ratio test for dropping it (``statistic``, ``df``,
    #: ``p_value``), and ``proportional_p``, which is small if its effect changes with time.
    tests: pd.DataFrame
    n: int
    events: int
    #: Harrell's C, on the patients that the model was fitted to.
    concordance: float
    #: The proportional-hazards check of the whole model.
    proportional_p: float


def cox_model(predictors: pd.DataFrame, survival: pd.DataFrame) -> CoxModel:
    """Fit a Cox model (Efron ties) to numeric and categorical columns, samples x predictors.

    A level without events has an infinite coefficient: its interval and p-value are missing.
    """
    patients = _Patients(predictors, survival)
    time, event = patients.time, patients.event
    if not event.any():
        raise DataError(
            f"None of the {len(time)} patients with {examples(predictors.columns)} and a survival "
            "time had an event, so no Cox model can be fitted."
        )
    x, names, sources = patients.design()
    fit = cox(x, time, event)
    if event.sum() < EVENTS_PER_COEFFICIENT * fit.df:
        warn(
            f"The Cox model of {examples(predictors.columns)} has {event.sum():.0f} events for "
            f"{fit.df} coefficients, so its estimates are unstable."
        )
    masks = [sources == position for position in range(predictors.shape[1])]
    drift = proportional_hazards(x, time, event, fit, [*masks, np.ones(len(names), bool)])[:, 2]
    tests = [
        (*likelihood_ratio(fit, cox(x[:, ~mask], time, event)), p)
        for mask, p in zip(masks, drift, strict=False)
    ]
    columns = ["statistic", "df", "p_value", "proportional_p"]
    return CoxModel(
        terms=_terms(names, fit),
        tests=pd.DataFrame(tests, predictors.columns.rename("variable"), columns),
        n=len(time),
        events=int(event.sum()),
        concordance=concordance(time, event, x @ np.nan_to_num(fit.coefficients)),
        proportional_p=float(drift[-1]),
    )


def _terms(names: list[tuple], fit: CoxFit) -> pd.DataFrame:
    beta = np.where(fit.infinite, np.copysign(np.inf, fit.coefficients), fit.coefficients)
    errors = np.where(fit.infinite, np.nan, fit.standard_errors)
    with np.errstate(over="ignore"):
        estimates = {
            "coefficient": beta,
            "standard_error": errors,
            "hazard_ratio": np.exp(beta),
            "lower": np.exp(beta - Z_95 * errors),
            "upper": np.exp(beta + Z_95 * errors),
            "p_value": np.where(fit.infinite, np.nan, fit.p_values),
        }
    labels = np.array(names, dtype=object).reshape(-1, 3).T
    words = dict(zip(("variable", "level", "reference"), labels, strict=True))
    return pd.DataFrame(words | estimates, copy=False)


def stratified_model(
    groups: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame, strata: list[str]
) -> tuple[pd.DataFrame, float]:
    """Refit a Cox model with a baseline hazard for each level of the covariates in ``strata``.

    Their effects may then change with time. A quantity is cut at its quartiles, and keeps its
    slope within them. Returns the terms, as `CoxModel` has them, and the groups' p-value.
    """
    patients = _Patients(groups.to_frame().join(covariates), survival)
    x, names, sources = patients.design()
    cuts = patients.table.loc[patients.kept, strata].apply(
        lambda c: np.ceil(QUANTILES * c.rank(pct=True)) if is_numeric(c) else c
    )
    codes = cuts.groupby(strata).ngroup().to_numpy()
    time, event = patients.time, patients.event
    fit, rest = cox(x, time, event, codes), cox(x[:, sources > 0], time, event, codes)
    return _terms(names, fit).dropna(subset="coefficient"), likelihood_ratio(fit, rest)[2]


def scores_against_survival(
    scores: pd.DataFrame,
    survival: pd.DataFrame,
    covariates: pd.DataFrame | None = None,
    *,
    per_sd: bool = True,
    seed: int = 1,
) -> pd.DataFrame:
    """Test whether each score or grouping improves a Cox model of the covariates, or of nothing.

    Returns, by score: ``n``, ``events``, the likelihood-ratio ``p_value``, and the ``concordance``
    of the score's part of the model; for a numeric score the ``hazard_ratio`` per standard
    deviation (or per unit, without ``per_sd``), with its 95% ``lower`` and ``upper``; and where p
    is below 0.05, ``proportional_p``. With few events per coefficient the chi-square is too
    liberal, so such a p is worked out again by permutation.
    """
    scores = scores.reindex(survival.index.sort_values())
    others = pd.DataFrame(covariates).reindex(scores.index)
    baselines: dict[bytes, _Baseline] = {}
    rows = []
    for _, score in scores.items():
        known = score.notna().to_numpy()
        if (pattern := known.tobytes()) not in baselines:
            baselines[pattern] = _Baseline(others[known], survival)
        rows.append(baselines[pattern].test(score[known], per_sd, seed))
    columns = ["n", "events", "p_value", "concordance", *RATIOS, "proportional_p"]
    return pd.DataFrame(rows, scores.columns, columns)


class _Baseline(_Patients):
    """The Cox model of the covariates alone, which every score of these patients must improve."""

    def __init__(self, covariates: pd.DataFrame, survival: pd.DataFrame) -> None:
        super().__init__(covariates, survival)
        self.x = self.design()[0]

    @cached_property
    def fit(self) -> CoxFit:
        return cox(self.x, self.time, self.event)

    def test(self, score: pd.Series, per_sd: bool, seed: int) -> dict[str, float]:
        time, event, own = self.time, self.event, self.coded(score)[0]
        x, width = np.hstack([own, self.x]), own.shape[1]
        result: dict[str, float] = {"n": len(time), "events": int(event.sum())}
        if event.sum() <= x.shape[1] + 1 or not width:
            return result
        fit = cox(x, time, event)
        p = likelihood_ratio(fit, self.fit)[2]
        if p < 0.05 and event.sum() < 2 * EVENTS_PER_COEFFICIENT * fit.df:
            p = self._permuted_p(own, seed)
        if p < 0.05:
            drift = proportional_hazards(x, time, event, fit, [np.arange(x.shape[1]) < width])
            result["proportional_p"] = drift[0, 2]
        if is_numeric(score) and not fit.infinite[0]:
            bounds = fit.coefficients[0] + Z_95 * fit.standard_errors[0] * np.array([0, -1, 1])
            unit = own.std(ddof=1) if per_sd else 1.0
            result |= dict(zip(RATIOS, np.exp(bounds * unit), strict=True))
        risk = own @ np.nan_to_num(fit.coefficients[:width])
        return result | {"p_value": p, "concordance": concordance(time, event, risk)}

    def _permuted_p(self, own: np.ndarray, seed: int) -> float:
        """Shuffle the events that the covariates leave unexplained, against the rest of a score."""
        linear = self.x @ np.nan_to_num(self.fit.coefficients)
        risk = np.exp(np.maximum(linear - linear.max(), -600.0))
        residuals = log_rank_scores(self.time, self.event, risk)
        known = orthonormal_basis(np.column_stack([np.ones(len(own)), self.x]))
        new = orthonormal_basis(np.hstack([known, own]))[:, known.shape[1] :]

        def explained(rows: np.ndarray) -> np.ndarray:
            left = np.sum(rows**2, axis=1) - np.sum((rows @ known) ** 2, axis=1)
            return np.sum((rows @ new) ** 2, axis=1) / left

        observed = explained(residuals[None])[0]
        return sequential_p(observed, shuffling(residuals, explained), COX_PERMUTATIONS, seed)


@dataclass(frozen=True)
class GroupSurvival:
    """The survival of each group of patients."""

    #: ``group``, then the columns of `kaplan_meier`.
    curves: pd.DataFrame
    #: By ``group``: ``patients``, ``events``, ``expected``, and the ``median`` time with its 95%
    #: interval, ``median_lower`` and ``median_upper``.
    groups: pd.DataFrame
    log_rank: LogRank


def group_survival(
    groups: pd.Series, survival: pd.DataFrame, *, permutations: int = 9999, seed: int = 1
) -> GroupSurvival:
    """Estimate each group's survival curve, and compare them by a permutation log-rank test."""
    patients = _Patients(groups.to_frame(), survival)
    time, event = patients.time, patients.event
    codes, levels = patients.levels(groups)
    if len(levels) < 2 or not event.any():
        raise DataError(
            f"The {len(time)} patients with a survival time fall into {len(levels)} group(s) and "
            f"had {event.sum():.0f} events. A comparison needs two groups and some events."
        )
    test = log_rank(time, event, codes, permutations=permutations, seed=seed)
    curves = [kaplan_meier(time[codes == i], event[codes == i]) for i in range(len(levels))]
    medians = {"median": "survival", "median_lower": "lower", "median_upper": "upper"}
    summary = pd.DataFrame(
        {
            "patients": np.bincount(codes),
            "events": test.observed.astype(int),
            "expected": test.expected,
            **{name: [median_time(c, column) for c in curves] for name, column in medians.items()},
        },
        index=pd.Index(levels, name="group"),
    )
    joined = pd.concat(curves, keys=levels, names=["group", None]).reset_index("group")
    return GroupSurvival(joined.reset_index(drop=True), summary, test)


def restricted_means(curves: pd.DataFrame) -> pd.DataFrame:
    """Return each group's mean time without the event, from the ``curves`` of `group_survival`.

    That assumes nothing of the hazards. It is counted up to the ``horizon``, the last time at which
    every curve is known. ``lower`` and ``upper`` bound its 95% interval.
    """
    ends = curves.groupby("group").last()
    horizon = ends["time"].where(ends["survival"] > 0, ends["time"].max()).min()
    means = [restricted_mean(curve, horizon) for _, curve in curves.groupby("group")]
    table = pd.DataFrame(means, ends.index, ["mean", "standard_error"])
    margin = Z_95 * table["standard_error"]
    lower, upper = (table["mean"] - margin).clip(lower=0), (table["mean"] + margin)
    return table.assign(lower=lower, upper=upper.clip(upper=horizon), horizon=horizon)


def holm(p_values: pd.Series) -> pd.Series:
    """Correct the p-values of several attempts for their number (Holm 1979); NaN is not counted."""
    rising = p_values.dropna().sort_values(kind="stable")
    corrected = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1.0)
    return corrected.reindex(p_values.index)
