"""Add the association of scores or groups with the sample sheet to any family's section."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.interpret.clinical import ADJUSTED
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.wording import p_text, series

SIGNIFICANT = 0.05
FIGURE_VARIABLES = 25
TESTS = {
    "Spearman": "Spearman's correlation",
    "Kruskal-Wallis": "the Kruskal-Wallis test",
    "chi-square": "the chi-square test",
    "paired": "a test of the changes within patients",
    "Cox": "Cox models",
}


def show_associations(
    section: Section, table: pd.DataFrame, noun: str, name: str = "associations"
) -> None:
    """Add a table of `clinical_associations`, strongest evidence first."""
    if table.empty:
        section.text(f"There is no annotation or batch to test each {noun} against.")
        return
    shown = table.drop(columns=["endpoint", "lower", "upper"])
    section.table(
        name,
        table,
        f"Each {noun} against the sample sheet",
        "Strength runs from 0 (unrelated) to 1: a correlation, a correlation ratio, Cramér's V "
        "or, for survival, Somers' D. Effect is the signed correlation, or the hazard ratio per "
        "standard deviation. 'has BLOCK' is whether a patient has that assay. n counts patients, "
        "or samples in a paired test. Survival has its own q-values, over all endpoints.",
        shown=shown.sort_values(["p_value", "strength"], ascending=[True, False]),
    )
    made = set(table["test"].str.removesuffix(", permuted"))
    section.methods(
        f"Each {noun} was tested against clinical and technical variables by "
        f"{series(words for test, words in TESTS.items() if test in made)}, with "
        "Benjamini-Hochberg correction."
    )


def add_association_map(
    section: Section, table: pd.DataFrame, scores: Iterable[str], noun: str
) -> None:
    """Draw the strength of these ``scores`` with the variables that any of them fits best."""
    scores = list(scores)
    table = table[table["score"].isin(scores)]
    if table.empty:
        return
    leading = table.groupby("variable", sort=False)["p_value"].min().nsmallest(FIGURE_VARIABLES)
    variables = [name for name in table["variable"].unique() if name in leading.index]
    strength, q = (
        table.pivot_table(values, "score", "variable").reindex(index=scores, columns=variables)
        for values in ("strength", "q_value")
    )
    section.figure(
        "associations",
        partial(matrix_heatmap, strength, "Strength", limits=(0, 1), text=stars(q)),
        f"What each {noun} goes with",
        "Darker is a stronger association. Stars mark q < 0.05, 0.01 and 0.001. A dark cell for a "
        f"batch, or for having an assay, means that the {noun} may be technical.",
        "associations",
    )


def stars(q: pd.DataFrame) -> pd.DataFrame:
    """Mark q-values below 0.05, 0.01 and 0.001."""
    return pd.DataFrame(np.select([q < 0.001, q < 0.01, q < SIGNIFICANT], ["***", "**", "*"], ""))


def hazard_text(ratio: float) -> str:
    """Write ``hazard ratio 2.10``. There is none if, say, one side has every event."""
    return f"hazard ratio {ratio:.2f}" if np.isfinite(ratio) else "no hazard ratio can be estimated"


def outlook(ratio: float) -> str:
    """Say how one side fares against the other: ``worse, hazard ratio 2.10``."""
    return ("worse, " if ratio > 1 else "better, ") * bool(np.isfinite(ratio)) + hazard_text(ratio)


def ties_in_words(
    rows: pd.DataFrame, cohort: Cohort, limit: int = 4, *, ratios: bool = True
) -> str:
    """List the variables of one score's significant associations, in the order of the rows."""
    variables, words = set(rows["variable"]), []
    for row in rows.itertuples():
        name, note = row.variable, p_text(row.q_value, "q")
        if row.role == "survival":
            if name != row.endpoint and row.endpoint in variables:
                continue
            name = f"a {'worse' if row.effect > 1 else 'better'} {row.endpoint} outcome"
            if row.endpoint == "survival":
                name = f"{'shorter' if row.effect > 1 else 'longer'} survival"
            if not np.isfinite(row.effect):
                name, note = row.endpoint, f"{hazard_text(row.effect)}, {note}"
            elif ratios:
                note = f"{hazard_text(row.effect)} per standard deviation, {note}"
            if row.variable != row.endpoint:
                note += "; only after adjustment"
            elif cohort.covariates and row.endpoint + ADJUSTED not in variables:
                note += "; not after adjustment"
            elif cohort.covariates and ratios:
                note += "; also after adjustment"
        elif pd.notna(row.effect):
            name = f"{'higher' if row.effect > 0 else 'lower'} {name}"
        if isinstance(event := getattr(row, "restates", None), str):
            note = f"a column that only restates {event}"
        words.append(f"{name} ({note})")
    return series(words, limit=limit)
