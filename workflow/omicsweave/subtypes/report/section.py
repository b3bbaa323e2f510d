"""Say what a run's subtypes are and mean, and compare the family's runs."""

import pandas as pd

from omicsweave.interpret.report.scores import add_score_links
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.subtypes.report.clinical import add_clinical, add_label, add_survival
from omicsweave.subtypes.report.compare import compare
from omicsweave.subtypes.report.groups import add_groups
from omicsweave.subtypes.report.markers import (
    add_heatmap,
    add_markers,
    best_markers,
    find_all_markers,
)
from omicsweave.subtypes.report.marks import descriptions, find_marks
from omicsweave.subtypes.report.own import add_own_tables
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.subtypes.report.structure import add_blocks, add_embedding, add_evidence
from omicsweave.subtypes.report.verdict import add_grades, add_verdict

__all__ = ["compare", "interpret"]


def interpret(job: Finished, section: Section) -> None:
    """Write one run's section. The family's leading run gets every figure; others the main ones."""
    run = SubtypeRun(job)
    if run.labels.nunique() < 2:
        add_verdict(run, section, {})
        return
    markers, of_clusters, of_groups = find_all_markers(run)
    events = find_marks(job.cohort, pd.get_dummies(run.labels)[run.sizes.index].join(run.groups))
    marks = descriptions(events, best_markers(run, of_clusters) | best_markers(run, of_groups))

    add_verdict(run, section, marks)
    add_heatmap(run, section, markers)
    add_embedding(run, section)
    if len(events):
        section.table(
            "marks",
            events,
            "Gains, losses and mutations that mark them",
            "Events in a much larger share of a cluster or group than of the rest (Fisher's exact "
            "test, q < 0.05). For an assay that helped to form them, the p-values only rank the "
            "events. Known says that the gene is a known cancer gene.",
        )
    if run.verdict:
        add_groups(run, section, marks, of_groups)
    add_survival(run, section)
    add_label(run, section)
    section.heading("How firm the division is")
    if run.verdict:
        add_grades(run, section, marks)
    add_evidence(run, section)
    add_clinical(run, section)
    add_score_links(job, section, run.labels, noun=run.noun)
    add_blocks(run, section, markers)
    add_markers(run, section, markers, of_clusters)
    add_own_tables(run, section)
