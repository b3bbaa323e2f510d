"""A run's factors against the sample sheet and survival."""

import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.factors.report.run import FactorRun
from omicsweave.interpret.clinical import clinical_associations
from omicsweave.interpret.report.clinical import (
    SIGNIFICANT,
    add_association_map,
    show_associations,
    ties_in_words,
)
from omicsweave.interpret.report.hazards import add_score_drift
from omicsweave.report.section import Section
from omicsweave.report.style import natural_order
from omicsweave.wording import series


def add_clinical(run: FactorRun, section: Section) -> pd.DataFrame:
    """Add the table of `clinical_associations` and its heatmap, and return the table."""
    cohort, seed = run.job.cohort, run.job.seed
    section.heading("What the factors go with")
    blocks, paired = run.job.block_names, cohort.paired
    table = clinical_associations(run.scores, cohort, changes=paired, blocks=blocks, seed=seed)
    if run.full:
        add_association_map(section, table, run.shown, "factor")
    show_associations(section, table, "factor")
    found = table[table["q_value"] < SIGNIFICANT]
    add_score_drift(section, "restricted_means", found, run.scores, cohort)
    if cohort.paired:
        _add_changes(run.scores, section, cohort, seed)
    return table


def _add_changes(scores: pd.DataFrame, section: Section, cohort: Cohort, seed: int) -> None:
    """Test each patient's change between the label's two levels against what is theirs alone."""
    if cohort.labels is None or cohort.labels.nunique() != 2:
        return
    first, second = natural_order(cohort.labels)
    labels, owners = cohort.labels.reindex(scores.index), cohort.patients[scores.index]
    before, after = (scores[labels == level].groupby(owners).mean() for level in (first, second))
    chosen = cohort.one_per_patient()
    changes = (after - before).reindex(cohort.patients[chosen]).set_axis(chosen)
    table = clinical_associations(changes, cohort, seed=seed)
    if table.empty:
        return
    found = table[table["q_value"] < SIGNIFICANT].sort_values("p_value", kind="stable")
    ties = (
        f"in {f} goes with {ties_in_words(r, cohort)}"
        for f, r in found.groupby("score", sort=False)
    )
    change = f"change from {first} to {second}"
    section.finding(
        f"A patient's {change} {series(ties, 3)}."
        if len(found)
        else f"On no factor does a patient's {change} go with another variable (q < {SIGNIFICANT})."
    )
    show_associations(section, table, f"factor's {change}", "change_associations")
