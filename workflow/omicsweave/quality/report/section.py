"""Report what went in, what was dropped, and whether to trust the rest."""

from functools import partial

import numpy as np
import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.prepare.description import block_table, methods_text, reading_table
from omicsweave.quality.checks import Assessment, assess, by_block, evidence_for, flags
from omicsweave.quality.report.checks import add_checks
from omicsweave.quality.report.figures import inputs as figures
from omicsweave.report.figures.lines import line_chart
from omicsweave.report.section import Section
from omicsweave.report.style import block_colours


def describe(cohort: Cohort, section: Section) -> None:
    """Fill a cohort's quality section."""
    assessment = assess(cohort)
    found = evidence_for(cohort, assessment)
    for (text, level), evidence in found.items():
        section.finding(text, level, evidence)
    section.write("findings", pd.DataFrame(list(found), columns=["finding", "level"]))
    for sentence, citations in methods_text(cohort):
        section.methods(sentence, citations)
    _add_inputs(section, cohort)
    section.write("flags", flags(assessment))
    add_checks(section, cohort, assessment)
    _add_values(section, cohort, assessment)
    _add_filters(section, cohort)


def _add_inputs(section: Section, cohort: Cohort) -> None:
    section.table(
        "blocks",
        block_table(cohort),
        "What went in",
        "Each block after preparation. Methods may narrow it to its most variable features.",
    )
    if len(readings := reading_table(cohort)):
        caption = "What each file was taken for, and what became of its rows and columns."
        section.table("readings", readings, "How each file was read", caption)
    assays = cohort.assays.rename_axis("sample")
    section.write("assays", assays)
    if not assays.all(axis=None):
        section.figure(
            "assays",
            partial(figures.assay_map, assays, cohort.design["normal"]),
            "Which samples have which assays",
            f"One column per sample: blue if a {cohort.noun} has the assay, green if a normal has "
            "it, grey if it is missing.",
            "assays",
            paper="cohort",
        )
    if dropped := [row for row in cohort.notes["dropped"] if row["reason"] != "not needed"]:
        table = pd.DataFrame(dropped).fillna({"block": "all"})
        section.table(
            "dropped_counts",
            table.assign(examples=table["examples"].str.join(", ")),
            "What was dropped",
            "Counts by reason. prepared/dropped.tsv lists every item.",
        )


def _add_values(section: Section, cohort: Cohort, assessment: Assessment) -> None:
    section.heading("Values, missingness and outliers", folded=True)
    table = by_block({name: rows.reset_index() for name, rows in assessment.samples.items()})
    section.write("samples", table.assign(flag=table["flag"].replace("", np.nan)))
    section.figure(
        "distributions",
        partial(figures.distributions, table),
        "Values of each sample",
        "After normalising. The line is each sample's mean, the dark band its quartiles and the "
        "light band its 5% to 95% range. Samples of a well-normalised block look alike; red dots "
        "mark outliers.",
        "samples",
    )
    section.figure(
        "outliers",
        partial(figures.sample_strips, table),
        "Missing values and outliers",
        "One dot per sample. A distance of 1 is the typical one; it is not measured where "
        "samples differ by nature, as in copy number and mutations. Red samples are flagged, and "
        "stay in the analysis unless you exclude them.",
        "samples",
    )


def _add_filters(section: Section, cohort: Cohort) -> None:
    section.heading("Filters and feature ids", folded=True)
    steps = by_block({name: pd.DataFrame(rows) for name, rows in cohort.notes["filters"].items()})
    section.table(
        "filters",
        steps,
        "What each filter keeps",
        "The features left after each filter that dropped any, and their share of the block's "
        "variance.",
    )
    curves = {}
    for name, unsorted in cohort.variances.items():
        variances = np.sort(unsorted)[::-1]
        if variances.any():
            counts = np.unique(np.rint(np.linspace(0, 1, 41) ** 2 * len(variances))).astype(int)
            kept = np.append(0, variances.cumsum())[counts] / variances.sum()
            curves[name] = pd.DataFrame(
                {"features_kept": counts / len(variances), "variance_kept": kept}
            )
    if curves:
        shares = by_block(curves)
        percent = shares.assign(x=100 * shares["features_kept"], y=100 * shares["variance_kept"])
        labels = {"x": "most variable features kept (%)", "y": "variance kept (%)"}
        section.figure(
            "variance",
            partial(line_chart, percent, labels, "block", colours=block_colours(cohort.blocks)),
            "What a top-variance filter keeps",
            "Read off the variance that a given `top_variance` keeps. A curve that rises steeply "
            "loses little to a hard filter.",
            shares,
        )
    section.table(
        "identifier_counts",
        pd.DataFrame(cohort.notes["identifiers"]).T.rename_axis("block"),
        "Features and genes",
        "Features, before filtering, that map to one gene, to several or to none. Only mapped "
        "features count in enrichment. prepared/identifiers.tsv lists the others.",
    )
