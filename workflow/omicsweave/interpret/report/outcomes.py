"""Add the survival of groups of patients, on every endpoint, to any family's section."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog import references
from omicsweave.cohort import Cohort
from omicsweave.errors import DataError
from omicsweave.interpret.report.clinical import SIGNIFICANT
from omicsweave.interpret.report.hazards import add_cox, add_drift
from omicsweave.interpret.survival import (
    EVENTS_PER_COEFFICIENT,
    CoxModel,
    GroupSurvival,
    cox_model,
    group_survival,
    holm,
    scores_against_survival,
)
from omicsweave.report import style
from omicsweave.report.figures.survival import survival_curves
from omicsweave.report.section import Level, Section
from omicsweave.wording import count, p_text, series

PERMUTATIONS = 9999
SMALLEST_P = 1 / (PERMUTATIONS + 1)
#: With fewer events than this, the absence of a difference says nothing.
FEW_EVENTS = 20


@dataclass(frozen=True)
class _Comparison:
    """The groups on one endpoint."""

    result: GroupSurvival
    model: CoxModel | None
    adjusted_p: float


def add_group_survival(
    section: Section,
    groups: pd.Series,
    cohort: Cohort,
    *,
    noun: str = "group",
    level: Level = "result",
    colours: Mapping[Any, str] | None = None,
    forest: bool = True,
    endpoints: Iterable[str] | None = None,
    seed: int = 1,
) -> dict[str, Any] | None:
    """Add Kaplan-Meier curves, a permutation log-rank test and a Cox model for each endpoint.

    The groups must have been formed without looking at survival. Returns the figures behind the
    first endpoint's finding, with those of all under ``endpoints``, and keeps them as the fact
    ``survival``; or None if nothing can be compared. P-values allow for the number of endpoints.
    """
    covariates = pd.DataFrame(cohort.adjustment())
    groups = groups.rename(noun if noun not in covariates else f"{noun} found")
    compared = {}
    for name in cohort.endpoints if endpoints is None else endpoints:
        try:
            compared[name] = _compare(groups, cohort.endpoints[name], covariates, seed)
        except DataError as error:
            section.finding(f"The {noun}s were not compared in {name}. {error}", "warning")
    if not compared:
        return None
    table = _tests(compared)
    colours = colours or style.colours(groups)
    found = {name: _facts(name, one, table, list(covariates)) for name, one in compared.items()}
    suffixes = {name: f"_{name}" if at else "" for at, name in enumerate(compared)}
    if len(found) > 1:
        section.finding(endpoints_sentence(found, f"The {noun}s"), level)
        level = "result"
    for name, facts in found.items():
        section.finding(survival_sentence(facts, f"The {noun}s"), level)
        _add_remarks(section, compared[name].result, facts, noun)
        _add_curves(section, compared[name].result, cohort, facts, suffixes[name], noun, colours)
    if len(table) > 1:
        section.table(
            "survival_endpoints",
            table,
            f"The {noun}s on every endpoint",
            "The Cox test is beside the covariates. Corrected p-values, which the findings quote, "
            "allow for the number of endpoints (Holm's method).",
        )
    section.heading("Cox models", folded=True)
    for name, one in compared.items():
        if one.model:
            add_cox(section, one.model, name, suffixes[name], noun, colours if forest else None)
            add_drift(
                section, one.model, one.result.curves, groups, cohort, name, suffixes[name], noun
            )
    _add_methods(section, list(compared), list(covariates))
    section.fact("survival", next(iter(found.values())) | {"endpoints": found})
    return section.facts["survival"]


def _compare(
    groups: pd.Series, survival: pd.DataFrame, covariates: pd.DataFrame, seed: int
) -> _Comparison:
    result = group_survival(groups, survival, permutations=PERMUTATIONS, seed=seed)
    try:
        model = cox_model(groups.to_frame().join(covariates), survival)
    except DataError:  # No patient with every covariate had an event.
        return _Comparison(result, None, np.nan)
    added = scores_against_survival(groups.to_frame(), survival, covariates, seed=seed)
    return _Comparison(result, model, added["p_value"].item())


def _tests(compared: Mapping[str, _Comparison]) -> pd.DataFrame:
    rows = [
        one.result.groups[["patients", "events"]].sum().to_dict()
        | {"log_rank_p": one.result.log_rank.permutation_p, "cox_p": one.adjusted_p}
        for one in compared.values()
    ]
    table = pd.DataFrame(rows, pd.Index(compared, name="endpoint"))
    return table.join(table[["log_rank_p", "cox_p"]].apply(holm).add_suffix("_corrected"))


def _facts(
    name: str, comparison: _Comparison, table: pd.DataFrame, covariates: list[str]
) -> dict[str, Any]:
    row, model, groups = table.loc[name], comparison.model, comparison.result.groups
    excess = (groups["events"] / groups["expected"]).dropna()
    return {
        "endpoint": name,
        "endpoints_tested": len(table),
        "patients": int(row["patients"]),
        "events": int(row["events"]),
        "log_rank_p": row["log_rank_p_corrected"],
        "unreached": row["log_rank_p"] <= SMALLEST_P,
        "worst": excess.idxmax(),
        "best": excess.idxmin(),
        "covariates": covariates,
        "adjusted_p": row["cox_p_corrected"],
        "adjusted_patients": model.n if model else 0,
        "proportional_p": model.tests["proportional_p"].iloc[0] if model else np.nan,
    }


def _permutation_text(facts: Mapping[str, Any]) -> str:
    """Write the log-rank p-value, as a bound if no permutation reached the data."""
    return p_text(facts["log_rank_p"]).replace("=", "≤" if facts["unreached"] else "=")


def _log_rank_text(facts: Mapping[str, Any]) -> str:
    several = f", for {facts['endpoints_tested']} endpoints" * (facts["endpoints_tested"] > 1)
    return f"permutation log-rank {_permutation_text(facts)}{several}"


def endpoints_sentence(endpoints: Mapping[str, Mapping[str, Any]], subject: str) -> str:
    """Say in one sentence on which endpoints some groups differ, and which group does worst."""
    differing = {name: f for name, f in endpoints.items() if f["log_rank_p"] < SIGNIFICANT}
    tests = {name: f"in {name} (log-rank {_permutation_text(f)})" for name, f in endpoints.items()}
    alike = " or ".join(words for name, words in tests.items() if name not in differing)
    if not differing:
        return f"{subject} do not differ detectably {alike}."
    sentence = f"{subject} differ {series(tests[name] for name in differing)}"
    first = next(iter(differing.values()))
    held = [name for name, f in differing.items() if f["adjusted_p"] < SIGNIFICANT]
    if first["covariates"]:
        which = f"in {series(held)} also" if held else "but not"
        sentence += f", {'also' if len(held) == len(differing) else which} after adjusting for "
        sentence += series(first["covariates"])
    worst = series(dict.fromkeys(f["worst"] for f in differing.values()))
    verb = "does" if all(f["worst"] == first["worst"] for f in differing.values()) else "do"
    return f"{sentence}{f'; not {alike}' * bool(alike)}. {worst} {verb} worst."


def survival_sentence(facts: Mapping[str, Any], subject: str) -> str:
    """Say whether some groups differ on one endpoint, before and after adjustment."""
    crude, adjusted = facts["log_rank_p"], facts["adjusted_p"]
    test = _log_rank_text(facts)
    verdict = "differ" if crude < SIGNIFICANT else "do not differ detectably"
    size = f"{count(facts['patients'], 'patient')}, {count(facts['events'], 'event')}"
    sentence = f"{subject} {verdict} in {facts['endpoint']} ({test}; {size})"
    worst = f" {facts['worst']} does worst." if crude < SIGNIFICANT else ""
    if not facts["covariates"] or pd.isna(adjusted):
        return f"{sentence}.{worst}"
    link = {
        (True, True): "and still do",
        (True, False): "but not",
        (False, True): "but do differ",
        (False, False): "nor",
    }[bool(crude < SIGNIFICANT), bool(adjusted < SIGNIFICANT)]
    test = f"Cox {p_text(adjusted)}"
    if facts["adjusted_patients"] < facts["patients"]:
        test += f"; {count(facts['adjusted_patients'], 'patient')} with every covariate"
    return f"{sentence}, {link} after adjusting for {series(facts['covariates'])} ({test}).{worst}"


def _add_remarks(
    section: Section, result: GroupSurvival, facts: Mapping[str, Any], noun: str
) -> None:
    groups, name = result.groups, facts["endpoint"]
    if differ := facts["log_rank_p"] < SIGNIFICANT:
        worst, best = groups.loc[facts["worst"]], groups.loc[facts["best"]]
        section.finding(
            f"Before any adjustment, {name} is worst in {worst.name} "
            f"({count(int(worst['events']), 'event')} in {worst['patients']:,.0f} patients) "
            f"and best in {best.name} ({best['events']:,.0f} in {best['patients']:,.0f})."
        )
    if facts["events"] < max(FEW_EVENTS, EVENTS_PER_COEFFICIENT * len(groups)):
        few = f"With {count(facts['events'], 'event')} in {count(len(groups), noun)}"
        weak = f"only a very large difference in {name} could show, and " * (not differ)
        section.finding(f"{few}, {weak}hazard ratios are imprecise.", "warning")
    if lost := facts["patients"] - facts["adjusted_patients"]:
        section.text(f"The Cox model leaves out {count(lost, 'patient')} with a missing covariate.")


def _add_curves(
    section: Section,
    result: GroupSurvival,
    cohort: Cohort,
    facts: Mapping[str, Any],
    suffix: str,
    noun: str,
    colours: Mapping[Any, str],
) -> None:
    test, name = result.log_rank, facts["endpoint"]
    note = _log_rank_text(facts).capitalize()
    time = f"Time ({cohort.time_unit})" if cohort.time_unit else "Time"
    share = "Probability of survival" if name == "survival" else f"Share without event ({name})"
    words: dict[str, Any] = {"note": note, "time_label": time, "share_label": share}
    section.figure(
        f"survival_curves{suffix}",
        partial(survival_curves, result.curves, colours=colours, **words),
        f"{'Survival' if name == 'survival' else name} by {noun}",
        "Kaplan-Meier curves: a lower curve is a worse outcome. Ticks are censored patients, and "
        "bands, where drawn, are 95% intervals. Distrust a curve's tail, where few are at risk.",
        result.curves,
        paper="survival",
    )
    unit = f", in {cohort.time_unit}," if cohort.time_unit else ","
    section.table(
        f"survival_groups{suffix}",
        result.groups,
        f"Events and median {name} by {noun}",
        f"Expected is the number of events if all shared one hazard. A median{unit} or an end of "
        f"its 95% interval, is NA if it was not reached. Log-rank chi-square {test.statistic:.4g} "
        f"on {count(test.df, 'degree')} of freedom, asymptotic {p_text(test.p_value)}.",
    )


def _add_methods(section: Section, endpoints: list[str], covariates: list[str]) -> None:
    adjusted = f" adjusted for {series(covariates, limit=20)}" if covariates else ""
    section.methods(
        "Survival was estimated by the Kaplan-Meier method and compared by a log-rank test with "
        f"{PERMUTATIONS:,} permutations, and by Cox models{adjusted} (Efron's ties; "
        "likelihood-ratio test; proportional hazards checked on scaled Schoenfeld residuals).",
        [references.PROPORTIONAL_HAZARDS],
    )
    if len(endpoints) > 1:
        section.methods(
            f"P-values were corrected for the {len(endpoints)} endpoints "
            f"({series(endpoints, limit=20)}) by Holm's method."
        )
