"""The parts of the quality section that show structure, batches and sample identity."""

from functools import partial

import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.quality.block_agreement import agreement_table
from omicsweave.quality.checks import Assessment, by_block, label_by_batch, tracking_batches
from omicsweave.quality.report.figures import checks as figures
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.wording import series

#: The most variables that get a row of panels, and pairs of blocks that get a panel.
MAX_VARIABLES, MAX_PAIRS = 12, 6


def add_checks(section: Section, cohort: Cohort, assessment: Assessment) -> None:
    """Add the tables and figures behind the findings."""
    _add_identity(section, assessment)
    _add_batches(section, cohort, assessment)
    _add_components(section, assessment)


def _add_identity(section: Section, assessment: Assessment) -> None:
    swaps, twins, sex = assessment.swaps, assessment.duplicates, assessment.sex
    agreement = agreement_table(assessment.agreements)
    tables = {"swaps": swaps, "duplicates": twins, "sex": sex, "agreement": agreement}
    for name, table in tables.items():
        section.write(name, table)
    doubtful = len(swaps) or len(twins) or sex["mismatch"].any()
    if doubtful or len(agreement) or len(sex):
        section.heading("Sample identity", folded=not doubtful)
    if len(swaps):
        section.table(
            "swaps",
            swaps,
            "Likely swaps",
            "In `blocks`, the sample looks like its partner, judged by the blocks under `against`. "
            "The evidence is a log likelihood ratio; from about 20 it is strong.",
        )
    if len(twins):
        caption = "Two patients' samples that are far more alike than any others."
        section.table("duplicates", twins, "Likely duplicates", caption)
    if len(agreement):
        strongest = agreement.groupby("blocks")["own"].median().nlargest(MAX_PAIRS).index
        named = {*swaps["sample"], *swaps["partner"][swaps["finding"] == "swap"]}
        section.figure(
            "agreement",
            partial(figures.self_agreement, agreement[agreement["blocks"].isin(strongest)], named),
            "How well each sample matches itself",
            "Agreement between a sample's two blocks, in standard deviations from that of two "
            "different samples. A sample far above the dashed line matches another better than "
            "itself; red ones are named as swapped or mislabelled.",
            "agreement",
        )
    if len(sex):
        section.figure(
            "sex",
            partial(figures.sex_scores, sex),
            "Sex, as measured and as recorded",
            "Males lie to the right. Rings mark mismatches. A tumour that has lost Y, or its "
            "inactive X, drifts towards the other group and is not counted as one.",
            "sex",
        )


def _add_batches(section: Section, cohort: Cohort, assessment: Assessment) -> None:
    corrected, tracking = cohort.notes.get("batches", {}), tracking_batches(assessment)
    if corrected or len(tracking):
        section.heading("Batches", folded=tracking.empty)
    for number, batch in enumerate(tracking["score"], 1):
        section.table(
            f"label_by_batch_{number}",
            label_by_batch(cohort, batch),
            f"The label by {batch}",
            "Samples by batch and label. In a balanced design every row has the same proportions.",
        )
    correlations = {}
    for block, facts in corrected.items():
        samples, stages = pd.Index(facts["samples"], name="sample"), ("before", "after")
        points = pd.concat(
            pd.DataFrame(facts[when]["scores"], samples)
            .reindex(columns=[0, 1], fill_value=0.0)
            .set_axis(["x", "y"], axis="columns")
            .assign(when=when, components=series(f"PC{n}" for n in facts[when]["components"]))
            for when in stages
        )
        section.figure(
            f"batch_{block}",
            partial(figures.before_and_after, points, cohort.samples[facts["column"]]),
            f"{block} before and after correction",
            f"The two leading components that follow {facts['column']} most closely, coloured by "
            "it. After correction the colours should mix.",
            points,
        )
        table = pd.DataFrame({when: pd.Series(facts[when]["r"], dtype=float) for when in stages})
        correlations[block] = table.set_axis(table.index + 1).rename_axis("component").reset_index()
    if correlations:
        section.table(
            "batch_correlation",
            by_block(correlations),
            "Components and batch",
            "How closely each leading component follows the batch, from 0 to 1: with two batches, "
            "the absolute correlation.",
        )


def _add_components(section: Section, assessment: Assessment) -> None:
    scores = {name: table for name, table in assessment.scores.items() if table.shape[1] > 1}
    if not scores:
        return
    section.heading("Principal components", folded=True)
    tests = assessment.associations
    section.write(
        "components", by_block({name: rows.reset_index() for name, rows in scores.items()})
    )
    section.write("component_associations", tests)
    closest = tests.groupby("variable")["p_value"].min().sort_values(kind="stable").index
    leading = [name for name, role in assessment.roles.items() if role in ("label", "batch")]
    shown = list(dict.fromkeys([*leading, *closest]))[:MAX_VARIABLES]
    section.figure(
        "components",
        partial(figures.component_grid, scores, assessment.explained, assessment.variables[shown]),
        "Each block, coloured by each annotation",
        "The first two principal components of each block (columns, with their shares "
        "of the variance), coloured by each annotation (rows). Colours that separate show what "
        f"drives a block. Of more than {MAX_VARIABLES} annotations, the most associated are shown.",
        "components",
    )
    if len(tests):
        best = tests.sort_values("strength").drop_duplicates(["variable", "block"], keep="last")
        best = best.assign(word=best["score"].where(best["q_value"] < 0.05, "")).set_index(
            ["variable", "block"]
        )
        strength, words = (
            best[column].unstack().reindex(closest[:30]) for column in ("strength", "word")
        )
        section.figure(
            "component_associations",
            partial(matrix_heatmap, strength, "strength", limits=(0, 1), text=words),
            "What the leading components follow",
            "The strongest association of each annotation with one of a block's first five "
            "components, which is named where q < 0.05.",
            "component_associations",
            paper="cohort",
        )
