"""Describe the lists that rank for selection: the consensus, mutated genes, and peaks."""

import pandas as pd

from omicsweave.drivers.cancer_genes import mark_known
from omicsweave.drivers.inputs import DriverInputs
from omicsweave.drivers.methods.driver_consensus.methylation import ABERRANT_BETA, RECURRENT
from omicsweave.drivers.report.landscape import add_burden, add_lollipops, add_oncoprint, add_peaks
from omicsweave.drivers.settings import GISTIC, MUTSIG
from omicsweave.io.annotation import known_cancer_genes
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

NAMED = 6
#: For each direction, how it is said and the column with its share of the tumours.
VERBS = {
    "mutation": ("mutated", "mutated_share"),
    "gain": ("focally gained", "focal_share"),
    "loss": ("focally lost", "focal_share"),
    "hyper": ("hypermethylated", "altered_share"),
    "hypo": ("hypomethylated", "altered_share"),
}
#: The columns shown of the drivers, the loci and the peaks.
OF_DRIVERS = [
    *("evidence", "role", "altered_share", "focal_share", "target_share", "mutated_share"),
    *("hotspot", "n_two_hits", "q_value"),
]
OF_LOCI = [
    *("locus", "known_genes", "kind", "listed", "target_share", "fragile", "altered_share"),
    *("focal_share", "recurrence_q", "n_genes", "runners_up"),
]
OF_PEAKS = ["focal_share", "q_value", "start", "end", "fragile", "n_genes"]
#: The columns that are shown only for the genes with that kind of evidence.
EXPLAINS = {
    "mutation": ("role", "hotspot", "n_two_hits"),
    "gain|loss": ("focal_share", "target_share"),
}


def describe_drivers(job: Finished, section: Section, genes: pd.DataFrame) -> None:
    """Give the list, with known cancer genes marked, and the figures of its alterations."""
    inputs, listed = DriverInputs(job), genes[genes["listed"]]
    known = known_cancer_genes(job.annotation["cancer_genes"], inputs.atlas.species).index
    section.finding(_headline(job, listed), "headline")
    if job.has_table("alterations"):
        add_oncoprint(inputs, section, job.table("alterations"))
    peaks = None
    if job.has_table("loci"):
        loci = mark_known(job.table("loci"), known)
        _add_loci(section, listed, loci, known)
        peaks = loci[loci["kind"] == "peak"].rename(columns=lambda c: c.removeprefix("peak_"))
        _add_methods(job, section, genes)
    elif job.has_table("peaks"):
        peaks = job.table("peaks")
        _add_peak_table(section, mark_known(peaks, known))
    if peaks is not None and job.has_table("arms"):
        add_peaks(job, section, peaks, known)
    if section.formats:
        add_lollipops(inputs, section, listed)
    add_burden(job, section)


def _headline(job: Finished, listed: pd.DataFrame) -> str:
    tumours = count(job.summary["n_samples"], job.cohort.noun)
    if listed.empty:
        return f"No gene stands out as a driver in these {tumours}."
    first, named, last = listed.head(NAMED + (len(listed) == NAMED + 1)), [], None
    for row in first.itertuples():
        verb, column = VERBS[row.direction]
        share = f"{getattr(row, column):.0%}"
        named.append(f"{row.gene} ({share if verb == last else f'{verb} in {share}'})")
        last = verb
    led = ", led by" if len(listed) > len(first) else ":"
    total = count(len(listed), "driver gene")
    return f"The {tumours} show {total}{led} {series(named, limit=len(named))}."


def _add_loci(section: Section, listed: pd.DataFrame, loci: pd.DataFrame, known: pd.Index) -> None:
    """Add the table that a reader wants first, and then that of all loci."""
    marked = listed["locus"].map(loci.drop_duplicates("locus").set_index("locus")["known_genes"])
    beside = [
        ", ".join(name for name in names.split(", ") if name != gene) or None
        for gene, names in zip(listed["gene"], marked.astype(object).fillna(""), strict=True)
    ]
    table = listed[["rank", "gene", "locus"]].assign(known=listed["gene"].isin(known))
    table = table.assign(known_in_peak=beside).join(listed.filter(OF_DRIVERS))
    for words, columns in EXPLAINS.items():
        for name in table.filter(columns):
            table[name] = table[name].where(table["evidence"].astype("str").str.contains(words))
    if len(table):
        section.table(
            "drivers",
            table,
            "The drivers",
            "Known marks a published cancer gene, and known_in_peak others in the same peak; "
            "neither affects the ranking. The shipped list has only mutation drivers: add others "
            "with `cancer_genes`. The altered share is of the alteration that the locus names. Two "
            "hits are tumours with a mutation and the loss or silencing of the other copy. The "
            "target share is the gene's part of its peak's odds.",
        )
        held = count(table["known"].sum(), "known cancer gene")
        section.finding(f"The list of {len(table):,} holds {held}.", evidence="drivers")
    if len(pairs := listed["locus"][listed["locus"].astype("str").str.contains(" or ")].unique()):
        sentence = f"The data cannot tell two neighbours apart in {series(pairs, limit=4)}."
        section.finding(f"{sentence} One of each pair is probably a passenger.", evidence="loci")
    peaks = loci[loci["kind"] == "peak"]
    if len(other := peaks[peaks["listed"] & peaks["rank"].isna() & peaks["fragile"].ne(True)]):
        marks = " (holds " + other["known_genes"] + ")"
        marks = marks.where(other["known_genes"] != other["lead_gene"].astype("str"))
        section.finding(
            f"{count(len(other), 'further peak is', 'further peaks are')} significant, "
            f"with no gene sure enough to list: {series(other['locus'] + marks.fillna(''))}.",
            evidence="loci",
        )
    if len(peaks):
        section.table(
            "loci",
            loci,
            "Loci: peaks, single genes and arms",
            "A peak has no lead if none of its genes stands out. A fragile peak is a deletion in a "
            "very long gene or a gene desert, or is both gained and lost: it lists no driver. An "
            "arm has no lead.",
            shown=loci.loc[loci["kind"].isin(["peak", "arm"]), OF_LOCI],
        )


def _add_peak_table(section: Section, peaks: pd.DataFrame) -> None:
    if peaks.empty:
        return

    section.table(
        "peaks",
        peaks,
        "Focal peaks",
        "The lead is the gene with most focal events. Without expression it is often one of "
        "several that are equally likely: driver_consensus weighs more evidence.",
        shown=peaks[["locus", "known_genes", "listed", *OF_PEAKS]],
    )


def _add_methods(job: Finished, section: Section, genes: pd.DataFrame) -> None:
    """Describe the steps of the consensus that these data allowed."""
    kinds, members = job.summary["evidence"], {n for n, run in job.upstream.items() if run.ok}
    if "mutation" in kinds and "mutated_genes" not in members:
        section.methods(
            "Mutations were tested against a negative binomial background fitted to coding length "
            "and other covariates, with less weight for tumours of high burden.",
            [MUTSIG],
        )
    if "mutation" in kinds and len(kinds) > 1:
        section.methods(
            "A gene's evidence was raised if its mutated tumours also lost its other copy "
            "more often than expected."
        )
    if "copy_number" in kinds:
        response = f" and the response of its expression{job.summary['adjusted']}"
        response = response if "copy_number_r" in genes else ""
        section.methods(
            "Focal peaks were found after each tumour's arms were taken out, and the lead of each "
            f"was chosen by its focal events{response}.",
            [GISTIC],
        )
    if "methylation" in kinds:
        cells = job.summary.get("cell_mixture_by")
        barred = f", unless {series(cells)} explained the link" if cells else ""
        section.methods(
            f"A gene was a methylation driver if its beta value strayed by over {ABERRANT_BETA} in "
            f"{RECURRENT:.0%} of the tumours and its expression followed{barred}."
        )
    if runs := [run.method for run in job.upstream.values() if run.ok]:
        section.methods(
            f"The results of {series((method.title for method in runs), limit=10)} "
            "are given beside each gene.",
            [method.citation for method in runs],
        )
