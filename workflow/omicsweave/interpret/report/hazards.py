"""Show a Cox model, and what stands in for it where hazards are not proportional."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.interpret.survival import (
    CoxModel,
    group_survival,
    holm,
    restricted_means,
    stratified_model,
)
from omicsweave.report.figures.survival import forest_plot
from omicsweave.report.section import Section
from omicsweave.wording import cell, count, p_text, series

FAILED = 0.05
#: With fewer events, one late death can fail the check.
CHECKED_EVENTS = 20


def add_cox(
    section: Section,
    model: CoxModel,
    endpoint: str,
    suffix: str,
    noun: str,
    colours: Mapping[Any, str] | None,
) -> None:
    """Add the model's tables and, given ``colours``, its forest plot."""
    if colours and len(model.terms):
        section.figure(
            f"hazard_ratios{suffix}",
            partial(forest_plot, model.terms, colours=colours),
            f"Hazard ratios of the {noun}s for {endpoint}",
            "From one Cox model, so each ratio is adjusted for the other rows. Right of 1 is a "
            "higher risk than the reference; an interval that crosses 1 allows no difference.",
            f"cox{suffix}",
            paper=None if suffix else "survival",
        )
    section.table(
        f"cox{suffix}",
        model.terms,
        f"Cox model of {endpoint}",
        f"{count(model.n, 'patient')}, {count(model.events, 'event')}; concordance on these same "
        f"patients {model.concordance:.2f}. Lower and upper bound the 95% interval. A level "
        "without events, or one that other variables determine, cannot be estimated.",
    )
    section.table(
        f"cox_tests{suffix}",
        model.tests,
        "Tests of each variable",
        "The likelihood-ratio test for dropping the variable, and the check that its effect is "
        "constant over time: a small proportional_p says that it is not. For the whole model, "
        f"{p_text(model.proportional_p)}. These p-values are asymptotic; with under ten events per "
        "coefficient, the one in the finding above is by permutation.",
    )


def add_drift(
    section: Section,
    model: CoxModel,
    curves: pd.DataFrame,
    groups: pd.Series,
    cohort: Cohort,
    endpoint: str,
    suffix: str,
    noun: str,
) -> None:
    """Answer a failed check with restricted means for the groups, and strata for a covariate."""
    checks = model.tests["proportional_p"]
    if model.events < CHECKED_EVENTS:
        return
    if checks.iloc[0] < FAILED:
        means = restricted_means(curves)
        section.finding(
            f"The hazards of the {noun}s are not proportional in {endpoint} "
            f"({p_text(checks.iloc[0])}), so one hazard ratio does not describe them. "
            f"{_means_sentence(means, cohort)}",
            "warning",
        )
        _show_means(section, f"restricted_means{suffix}", means, f"each {noun}")
    corrected = holm(checks.iloc[1:])
    if strata := list(corrected.index[corrected < FAILED]):
        covariates = pd.DataFrame(cohort.adjustment())
        terms, p = stratified_model(groups, cohort.endpoints[endpoint], covariates, strata)
        section.finding(
            f"The hazards of {series(strata)} are not proportional in {endpoint} "
            f"({p_text(corrected.min())}). In a Cox model stratified by {series(strata)}, the "
            f"{noun}s have {p_text(p)}, beside {p_text(model.tests['p_value'].iloc[0])} without "
            "strata.",
            "warning",
        )
        section.table(
            f"cox_stratified{suffix}",
            terms,
            f"Cox model of {endpoint}, stratified by {series(strata)}",
            "Each level, or each quartile of a quantity, has its own baseline hazard.",
        )
        section.methods(
            f"The Cox model of {endpoint} was also stratified by {series(strata)}, whose hazards "
            "were not proportional."
        )


def add_score_drift(
    section: Section, name: str, found: pd.DataFrame, scores: pd.DataFrame, cohort: Cohort
) -> None:
    """Compare the halves of each score that goes with survival but fails the check of its hazards.

    ``found`` holds the significant rows of `survival_associations`.
    """
    found = found.assign(check=holm(found["proportional_p"])).sort_values("check", kind="stable")
    failed = found[found["check"] < FAILED].drop_duplicates(["score", "endpoint"])
    tables = {}
    for row in failed.itertuples():
        survival = cohort.endpoints[row.endpoint]
        score = scores[row.score].reindex(survival.index).dropna()
        if pd.api.types.is_numeric_dtype(score):
            score = (score.rank(pct=True) > 0.5).map({True: "upper half", False: "lower half"})
        if score.nunique() > 1:
            curves = group_survival(score, survival, permutations=0).curves
            tables[row.score, row.endpoint] = restricted_means(curves)
    if not tables:
        return
    (score, endpoint), means = next(iter(tables.items()))
    others = [other for other, _ in tables if other != score]
    section.finding(
        f"The hazards of {score} are not proportional in {endpoint} "
        f"({p_text(failed['check'].iloc[0])}), so one hazard ratio does not describe it. "
        f"{_means_sentence(means, cohort)}"
        + (f" The check also fails for {series(dict.fromkeys(others), 4)}." if others else ""),
        "warning",
    )
    _show_means(section, name, pd.concat(tables, names=["score", "endpoint"]), "each half")


def _means_sentence(means: pd.DataFrame, cohort: Cohort) -> str:
    unit = f" {cohort.time_unit}" if cohort.time_unit else ""
    rising = means["mean"].sort_values()
    return (
        f"Up to {cell(means['horizon'].iloc[0])}{unit}, the mean time without an event is "
        f"{cell(rising.iloc[0])}{unit} in {rising.index[0]} and {cell(rising.iloc[-1])} in "
        f"{rising.index[-1]}."
    )


def _show_means(section: Section, name: str, means: pd.DataFrame, subject: str) -> None:
    section.table(
        name,
        means,
        f"Restricted mean survival of {subject}",
        "The area under the Kaplan-Meier curve up to the horizon, the last time at which every "
        "curve is known, with its 95% interval. It assumes nothing of the hazards, and is not "
        "adjusted for covariates.",
    )
    section.methods("Where hazards were not proportional, restricted mean survival was reported.")
