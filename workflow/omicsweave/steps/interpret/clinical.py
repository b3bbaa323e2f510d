"""Add the association of scores or groups with the sample sheet to any family's section."""

import numpy as np
import pandas as pd

from omicsweave.interpret.clinical import clinical_associations
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.steps.interpret.notes import add_methods
from omicsweave.steps.job import Job

SIGNIFICANT = 0.05
FIGURE_VARIABLES = 25


def add_associations(
    job: Job,
    section: Section,
    scores: pd.DataFrame,
    *,
    noun: str = "score",
    figure: bool = True,
    survival: bool = True,
) -> pd.DataFrame:
    """Add the table of `clinical_associations` and its heatmap, and return the table.

    ``scores`` is samples x numeric or categorical columns. What it means is the caller's to say.
    Switch ``survival`` off if the scores were fitted to it, or if it is tested elsewhere.
    """
    table = clinical_associations(scores, job.cohort, survival=survival, seed=job.seed)
    if table.empty:
        section.text(f"There is no annotation, batch or survival to test each {noun} against.")
        return table
    if figure:
        _add_heatmap(section, table, scores.columns, noun)
    section.table(
        "associations",
        table,
        f"Each {noun} against the sample sheet",
        "Strength runs from 0 (unrelated) to 1: a rank correlation, a correlation ratio, Cramér's "
        "V or, for survival, Somers' D. Effect is the signed correlation, or the hazard ratio per "
        "standard deviation. 'has BLOCK' is whether a patient has that assay. Each patient counts "
        "once, and q-values are over the whole table.",
        shown=table.sort_values(["p_value", "strength"], ascending=[True, False]),
    )
    add_methods(
        section,
        "Associations with clinical and technical variables were tested on one sample per patient "
        "(Spearman, Kruskal-Wallis, chi-square or Cox likelihood-ratio tests, by type of variable), "
        "with Benjamini-Hochberg correction.",
    )
    return table


def _add_heatmap(section: Section, table: pd.DataFrame, scores: pd.Index, noun: str) -> None:
    leading = table.groupby("variable", sort=False)["p_value"].min().nsmallest(FIGURE_VARIABLES)
    variables = [name for name in table["variable"].unique() if name in leading.index]
    strength, q = (
        table.pivot_table(values, "variable", "score").reindex(index=variables, columns=scores)
        for values in ("strength", "q_value")
    )
    stars = np.select([q < 0.001, q < 0.01, q < SIGNIFICANT], ["***", "**", "*"], "")
    section.figure(
        "associations",
        matrix_heatmap(strength, "Strength", limits=(0, 1), text=pd.DataFrame(stars)),
        f"What each {noun} goes with",
        "Darker is a stronger association. Stars mark q < 0.05, 0.01 and 0.001. A dark cell for a "
        f"batch, or for having an assay, means that the {noun} may be technical.",
        "associations",
    )
