"""Survival of groups of patients and along scores, adjusted for covariates.

``survival`` is a table of ``time`` and ``event``, with a row per patient. Everything is matched to
it by sample id.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.design import is_numeric, term_columns
from omicsweave.numerics.survival import (
    Z_95,
    LogRank,
    concordance,
    kaplan_meier,
    log_rank,
    median_time,
)
from omicsweave.numerics.survival_cox import CoxFit, cox, likelihood_ratio, proportional_hazards

#: With fewer events per coefficient, estimates are unstable and tests too liberal.
EVENTS_PER_COEFFICIENT = 5


def _coded(predictors: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the design matrix, and each column's ``variable``, ``level`` and ``reference``."""
    columns = [np.empty((len(predictors), 0))]
    terms: list[tuple] = []
    for name, column in predictors.items():
        if is_numeric(column):
            terms.append((name, None, None))
        elif len(sizes := column.value_counts().sort_index().loc[lambda n: n > 0]):
            # The first level is the reference, as in R, unless it is too rare to compare against.
            first = sizes.index[0] if sizes.iloc[0] >= max(5, sizes.max() / 10) else sizes.idxmax()
            others = [level for level in sizes.index if level != first]
            column = pd.Series(pd.Categorical(column.astype(object), [first, *others]))
            terms += [(name, str(level), str(first)) for level in others]
        columns.append(term_columns(column).to_numpy())
    table = pd.DataFrame(terms, columns=["variable", "level", "reference"], dtype=object)
    return np.hstack(columns), table


def _with_outcome(table: pd.DataFrame, survival: pd.DataFrame) -> tuple:
    """Return the complete rows of the table that have survival, and their times and events."""
    usable = survival[["time", "event"]].dropna()
    samples = table.dropna().index.intersection(usable.index).sort_values()
    time, event = usable.loc[samples].to_numpy(dtype=float).T
    return table.loc[samples], time, event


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
    used, time, event = _with_outcome(predictors, survival)
    if not event.any():
        raise DataError(
            f"None of the {len(used)} patients with {examples(predictors.columns)} and a survival "
            "time had an event, so no Cox model can be fitted."
        )
    x, terms = _coded(used)
    fit = cox(x, time, event)
    if event.sum() < EVENTS_PER_COEFFICIENT * fit.df:
        warn(
            f"The Cox model of {examples(predictors.columns)} has {event.sum():.0f} events for "
            f"{fit.df} coefficients, so its estimates are unstable."
        )
    masks = [(terms["variable"] == name).to_numpy() for name in used.columns]
    drift = proportional_hazards(x, time, event, fit, [*masks, np.ones(len(terms), bool)])[:, 2]
    tests = pd.DataFrame(
        [likelihood_ratio(fit, cox(x[:, ~mask], time, event)) for mask in masks],
        index=used.columns.rename("variable"),
        columns=["statistic", "df", "p_value"],
    )
    return CoxModel(
        terms=terms.assign(**_estimates(fit)),
        tests=tests.assign(proportional_p=drift[:-1]),
        n=len(used),
        events=int(event.sum()),
        concordance=concordance(time, event, x @ np.nan_to_num(fit.coefficients)),
        proportional_p=float(drift[-1]),
    )


def _estimates(fit: CoxFit) -> dict[str, np.ndarray]:
    beta = np.where(fit.infinite, np.copysign(np.inf, fit.coefficients), fit.coefficients)
    errors = np.where(fit.infinite, np.nan, fit.standard_errors)
    with np.errstate(over="ignore"):
        return {
            "coefficient": beta,
            "standard_error": errors,
            "hazard_ratio": np.exp(beta),
            "lower": np.exp(beta - Z_95 * errors),
            "upper": np.exp(beta + Z_95 * errors),
            "p_value": np.where(fit.infinite, np.nan, fit.p_values),
        }


def added_to_covariates(
    score: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame | None = None
) -> dict[str, float]:
    """Test whether a score or grouping improves a Cox model of the covariates, or of nothing.

    Returns ``n``, the likelihood-ratio ``p_value``, and the ``concordance`` of the score's part of
    the model; for a numeric score also the ``hazard_ratio`` per standard deviation.
    """
    others = pd.DataFrame(index=score.index) if covariates is None else covariates
    table = pd.concat([score, others], axis=1, ignore_index=True)
    used, time, event = _with_outcome(table, survival)
    x, terms = _coded(used)
    own = (terms["variable"] == 0).to_numpy()
    result = {"n": len(used), "p_value": np.nan, "concordance": np.nan, "hazard_ratio": np.nan}
    if event.sum() > x.shape[1] + 1 and own.any():
        fit = cox(x, time, event)
        result["p_value"] = likelihood_ratio(fit, cox(x[:, ~own], time, event))[2]
        risk = x[:, own] @ np.nan_to_num(fit.coefficients[own])
        result["concordance"] = concordance(time, event, risk)
        if is_numeric(score) and not fit.infinite[0]:
            result["hazard_ratio"] = float(np.exp(fit.coefficients[0] * x[:, 0].std(ddof=1)))
    return result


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
    used, time, event = _with_outcome(groups.to_frame(), survival)
    codes, levels = pd.factorize(used.iloc[:, 0], sort=True)
    if len(levels) < 2 or not event.any():
        raise DataError(
            f"The {len(used)} patients with a survival time fall into {len(levels)} group(s) and "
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


def holm(p_values: pd.Series) -> pd.Series:
    """Correct the p-values of several attempts for their number (Holm 1979); NaN is not counted."""
    rising = p_values.dropna().sort_values(kind="stable")
    corrected = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1.0)
    return corrected.reindex(p_values.index)
