"""Say how many subtypes there are, what marks them and how firm they are, with the evidence."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from omicsweave.catalog import references
from omicsweave.interpret.agreement import label_agreement
from omicsweave.interpret.clinical import TECHNICAL
from omicsweave.report.section import Section
from omicsweave.subtypes.report.figures.diagnostics import gap_histograms
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.subtypes.settings import GAP_P, PARTITION_RECURS
from omicsweave.wording import count, p_text, series

DOUBTFUL = 0.6
#: Correlation ratios from which a variable explains the clusters. Estimated purity comes from
#: the same expression, so it must go further.
EXPLAINS, ESTIMATE_EXPLAINS = 0.65, 0.8
#: Cramér's V, likewise. One cluster of three that is a batch stays below it.
BATCH_EXPLAINS = 0.75
MEMBER_WORDS = {
    "snf": ("similarity network fusion", references.SNF),
    "snf_components": ("similarity network fusion of principal components", references.SNF),
    "nemo": ("NEMO", references.NEMO),
    "shared": ("NEMO on weighted principal components", references.NEMO),
    "concatenation": ("k-means on the joined blocks", references.CONSENSUS_CLUSTERING),
    "denoised": (
        "k-means on denoised, weighted components",
        "Gavish M, Donoho DL (2017). Optimal shrinkage of singular values. IEEE Transactions on "
        "Information Theory 63, 2137-2152.",
    ),
}

Marks = Mapping[str, list[str]]


def add_verdict(run: SubtypeRun, section: Section, marks: Marks) -> None:
    """Open the section with the clusters, their marks and their verdict."""
    tumours = count(len(run.labels), run.job.cohort.noun)
    section.finding(_headline(run, tumours, marks), "headline", "heatmap")
    if run.verdict is None:
        section.finding(
            f"{run.job.name} returns clusters even where there are none; subtype_consensus tests "
            "that."
        )
    else:
        _add_methods(run, section)
    if doubtful := int((run.clusters["confidence"] < DOUBTFUL).sum()):
        text = f"Confidence is below {DOUBTFUL:g} for {doubtful:,} of {tumours}."
        section.finding(text, evidence="clusters")
    section.fact("subtypes", {"k": len(run.sizes), "stable": run.job.summary.get("stable")})
    section.fact("colours", run.inks)
    section.fact("marks", {name: ", ".join(own) for name, own in marks.items()})
    if (truth := run.planted) is not None:
        scores = label_agreement(truth, run.labels)
        measures = {
            f"subtypes found ({truth.nunique()} planted)": len(run.sizes),
            "accuracy against the planted subtypes": scores["accuracy"],
            "adjusted Rand index with the planted subtypes": scores["ari"],
        }
        section.fact("truth", measures)


def described(name: str, size: int, marks: Marks, most: int = 2, more: str = "") -> str:
    """Write ``C1 (42; chromosome 3 loss, BAP1 mutated)``."""
    own = ", ".join(marks.get(name, [])[:most])
    return f"{name} ({'; '.join(filter(None, [f'{size:,}', own, more]))})"


def _headline(run: SubtypeRun, tumours: str, marks: Marks) -> str:
    summary, k = run.job.summary, len(run.sizes)
    most = 0 if k > 5 else 6 // k
    listed = series((described(name, n, marks, most) for name, n in run.sizes.items()), limit=10)
    if run.verdict == "none":
        tried = run.job.table("k_choice")
        if len(passing := tried.loc[tried["p_value"] < GAP_P, "k"]) and not summary["k_chosen"]:
            return (
                f"The {k} clusters asked for do not recur in other patients. There is a gap at "
                f"k = {series(passing)}; leave `k` out to have it chosen."
            )
        return (
            f"No subtypes were found among {tumours}: the {k} clusters do not recur when two "
            "halves of the patients are clustered apart."
        )
    kind = f"{run.verdict} " if run.verdict else ""
    if cause := _cause(run):
        return f"{cause} largely explains the {k} {kind}clusters of {tumours}: {listed}."
    if run.verdict == "overlapping":
        return (
            f"The {tumours} form {k} overlapping subtypes, usable strata with soft borders: "
            f"{listed}."
        )
    if run.verdict and (joined := [group for group in summary["groups"] if len(group) > 1]):
        overlap = "; ".join(f"{series(group)} overlap" for group in joined)
        if apart := [group[0] for group in summary["groups"] if len(group) == 1]:
            overlap = f"{series(apart)} {'is' if len(apart) == 1 else 'are'} distinct; {overlap}"
        return f"The {tumours} fall into {k} subtypes: {listed}. {overlap}."
    return f"The {tumours} fall into {k} {kind}subtypes: {listed}."


def _cause(run: SubtypeRun) -> str | None:
    """Name what explains the clusters, if it is purity, a batch or a single gradient."""
    cohort, tests = run.job.cohort, run.associations
    technical = tests[tests["role"].isin(TECHNICAL) & (tests["q_value"] < 0.05)]
    if (technical["strength"] >= BATCH_EXPLAINS).any():
        row = technical.loc[technical["strength"].idxmax()]
        name = str(row["variable"])
        return f"Having {name[4:]}" if row["role"] == "assay" else f"The batch '{name}'"
    estimate = cohort.scores.get("microenvironment", pd.DataFrame()).get("purity")
    if cohort.purity is not None:
        if _correlation_ratio(cohort.purity, run.labels) >= EXPLAINS:
            return "Tumour purity"
    elif estimate is not None and _correlation_ratio(estimate, run.labels) >= ESTIMATE_EXPLAINS:
        return "Stromal and immune content"
    return "A single gradient" if run.job.summary.get("one_gradient") else None


def _correlation_ratio(values: pd.Series, labels: pd.Series) -> float:
    values = values.reindex(labels.index).dropna()
    if len(values) < 5 * labels.nunique() or not values.std():
        return 0.0
    return float(np.sqrt(values.groupby(labels).transform("mean").var() / values.var()))


def add_grades(run: SubtypeRun, section: Section, marks: Marks) -> None:
    """Show what the verdict rests on: gaps, disjoint halves and assays left out."""
    job = run.job
    gaps, verdicts = job.table("gaps"), job.table("verdicts")
    section.finding(_gap_sentence(run, gaps), evidence="gaps")
    recurs = job.summary["recurrence"]
    section.finding(
        f"Two halves of the patients, clustered apart, agree with an adjusted Rand index of "
        f"{recurs:z.2f} (chance is 0; {PARTITION_RECURS:g} counts as recurring).",
        evidence="verdicts",
    )
    if run.verdict != "none":
        rests = bool(job.summary["rests_on"]) and len(job.summary["blocks_used"]) > 1
        section.finding(_support_sentence(run), "headline" if rests else "result", "block_support")
    section.table(
        "verdicts",
        verdicts,
        f"The verdict on each {run.noun}",
        "Distinct: a gap divides it from every other. Overlapping: no gap, but it recurs. None: it "
        "does not recur. Gap is the depth of its shallowest gap, like a z-score. Recurrence is the "
        "correlation between two halves' versions of it. The assays tell it from the rest.",
        shown=verdicts.assign(
            marks=[", ".join(marks.get(name, [])) for name in verdicts["cluster"]]
        ),
    )
    add_histograms(run, section, "gap_histograms", verdicts.set_index("cluster")["verdict"])
    section.table(
        "gaps",
        gaps,
        "Where gaps were sought",
        "Each block, and the blocks together in the patients who have them all. Separation is the "
        "depth of the deepest gap between clusters. A block that is only noise is not searched.",
    )
    section.table(
        "block_support",
        job.table("block_support"),
        "Each block left out",
        "Weight is the share of the resamples that used the block. Shows is how well it predicts "
        "the clusters (Cohen's kappa; 0 is chance). The other blocks were also clustered without "
        "it: ari_without compares those clusters with the reported ones, and predicts_others is "
        "how well the block predicts them.",
    )


def add_histograms(run: SubtypeRun, section: Section, name: str, verdicts: pd.Series) -> None:
    """Draw how far each of some sets lies from the other patients."""
    table = run.job.table("positions")
    # Of two clusters, each is the rest of the other.
    names = verdicts.index[: 1 if set(verdicts.index) == set(run.sizes.index[:2]) else None]
    if len(table := table[table["set"].isin(names)]):
        section.figure(
            name,
            partial(gap_histograms, table, verdicts, run.inks),
            "Is there a gap?",
            "Patients along the axis that best tells a set (coloured) from the rest (grey), each "
            "placed by an axis fitted without them. A distinct set has an empty stretch before it. "
            "The number counts the patients in a row's tallest bar.",
            table,
        )


def _searched(gaps: pd.DataFrame) -> str:
    return "; ".join(
        f"{series(blocks.split(', '))}{' together' * (place != blocks)} ({count(n, 'patient')})"
        for place, blocks, n in gaps[["place", "blocks", "patients"]].to_numpy()
    )


def _gap_sentence(run: SubtypeRun, gaps: pd.DataFrame) -> str:
    summary = run.job.summary
    p, deepest = p_text(summary["p_value"]), gaps.at[gaps["separation"].idxmax(), "place"]
    found = f"No gap divides the clusters ({p}; one counts below {GAP_P:g})."
    if run.verdict == "distinct":
        found = f"A gap divides the clusters, most clearly in {deepest} ({p})."
    left = {"outlier": len(summary["outliers"]), "possible replicate": summary["replicates"]}
    without = series(count(n, noun) for noun, n in left.items() if n)
    return f"{found} It was sought in {_searched(gaps)}{f', without {without}' * bool(without)}."


def _support_sentence(run: SubtypeRun) -> str:
    summary = run.job.summary
    if summary["rests_on"]:
        return f"The {run.noun}s rest on {summary['rests_on']} alone: no other assay confirms them."
    if confirming := summary["confirmed_by"]:
        each = " each" * (len(confirming) > 1)
        return (
            f"Left out of the clustering, {series(confirming)}{each} still "
            f"predict{'' if each else 's'} the {run.noun}s that the other assays give."
        )
    return f"Several assays show the {run.noun}s, but none predicts those that the others give."


def _add_methods(run: SubtypeRun, section: Section) -> None:
    summary, gaps = run.job.summary, run.job.table("gaps")
    words, citations = zip(*(MEMBER_WORDS[name] for name in summary["members"]), strict=True)
    section.methods(
        f"Each subsample was clustered by {series(words)}, and the borders were redrawn by "
        f"discriminant analysis. Gaps in sample density between the clusters were sought in "
        f"{_searched(gaps)}, and compared with those in uniform data. Recurrence was measured by "
        f"clustering disjoint halves of the patients apart, {count(summary['halvings'], 'time')}.",
        citations,
    )
