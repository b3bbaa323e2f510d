"""Say what a driver run found, and how the runs of a cohort compare."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.drivers.inputs import WITHOUT_EXPRESSION, DriverInputs
from omicsweave.drivers.report.consequences import add_consequences
from omicsweave.drivers.report.drivers import describe_drivers
from omicsweave.drivers.report.evidence import add_genome, add_panels, dosage_alterations
from omicsweave.drivers.report.figures.genes import overlap_curves
from omicsweave.drivers.report.landscape import add_oncoprint
from omicsweave.drivers.report.lists import (
    CURVE_CAPTION,
    add_cancer_genes,
    add_enrichment,
    add_truth,
    cancer_overlaps,
)
from omicsweave.drivers.report.trans import interpret_targets
from omicsweave.drivers.result import driver_list
from omicsweave.interpret.overlap import intersections, membership
from omicsweave.io.annotation import read_cancer_genes
from omicsweave.report.figures.overlap import upset, venn
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

SHOWN_GENES = 50
#: With more than this share of the tested genes, a list is no shortlist.
LONG_LIST = 0.15
#: Columns that the page leaves to the file.
HIDDEN = [
    *("feature", "expression_feature", "reason", "concordant", "lead_gene", "start", "end", "arm"),
    *("chromosome", "cytoband", "gene_type", "recurrence", "recurrence_q"),
    *("legacy_p", "legacy_q", "gene_q_value", "support", "permutations", "lead", "coding"),
    *("agreement", "n_features", "cds_length", "expression_level", "recurrent"),
]


def interpret(job: Finished, section: Section) -> None:
    """Describe one run: its list, where the evidence lies, and what the list holds."""
    genes = job.table("genes")
    if job.has_table("pairs"):
        return interpret_targets(job, section, genes)
    tested, selective = genes[genes["p_value"].notna()], job.method.name in WITHOUT_EXPRESSION
    if selective:
        describe_drivers(job, section, genes)
        if job.leading and job.has_table("altered"):
            add_consequences(job, section)
        section.heading("Every gene")
    else:
        section.finding(_headline(job, genes, tested), "headline")
        _note_untested(section, genes)
        _note_calls(job, section)
    add_truth(job, section, genes)
    if tested.empty:
        return None

    _note_cell_mixtures(job, section, genes)
    if section.formats:
        add_genome(job, section, tested)
        add_panels(job, section, tested)
    if job.leading and not selective:
        inputs = DriverInputs(job)
        alterations = dosage_alterations(inputs, tested)
        section.write("alterations", alterations[alterations["gene"].isin(driver_list(genes))])
        add_oncoprint(inputs, section, alterations)
    shown = genes.head(SHOWN_GENES).drop(columns=HIDDEN, errors="ignore").dropna(axis=1, how="all")
    shown, caption = shown.loc[:, ~shown.columns.str.endswith("_rank")], "Listed marks the list."
    if not selective:
        caption += " A small q shows that expression follows the alteration, as in most passengers."
    section.table("genes", genes, "Genes, strongest first", caption, shown=shown)
    add_cancer_genes(job, section, tested)
    add_enrichment(job, section, tested)
    return None


def _headline(job: Finished, genes: pd.DataFrame, tested: pd.DataFrame) -> str:
    title, listed, total = job.method.title, driver_list(genes), tested["gene"].nunique()
    among, tumours = count(total, "tested gene"), count(job.summary["n_samples"], job.cohort.noun)
    if not total:
        return f"{title} could test no gene in these {tumours}: too few were altered or varied."
    if not listed:
        return f"{title} lists none of {among} in {tumours}."
    sentence = f"{title} lists {len(listed):,} of {among}, led by {series(listed[:5])}."
    if len(listed) > LONG_LIST * total:
        sentence += " So long a list is mostly passengers; driver_consensus ranks for selection."
    return sentence


def _note_calls(job: Finished, section: Section) -> None:
    kinds = {block.kind for block in job.blocks.values()}
    if "high_threshold" in job.parameters and kinds & set(COPY_NUMBER) == {"copy_number"}:
        low, high = job.parameters["call_threshold"], job.parameters["high_threshold"]
        section.methods(
            f"Log ratios beyond ±{low:g} were called gains and losses, "
            f"and beyond ±{high:g} high-level."
        )


def _note_cell_mixtures(job: Finished, section: Section, genes: pd.DataFrame) -> None:
    if "cell_mixture" in genes and (n := genes["gene"][genes["cell_mixture"].eq(True)].nunique()):
        section.finding(
            f"In {count(n, 'gene')}, expression follows methylation only because both follow the "
            f"mix of cells ({series(job.summary['cell_mixture_by'])}). That link lists no gene.",
            evidence="genes",
        )


def _note_untested(section: Section, genes: pd.DataFrame) -> None:
    untested = genes.loc[genes["p_value"].isna(), "reason"].value_counts()
    if len(untested):
        causes = series(f"{reason} ({n:,})" for reason, n in untested.items())
        causes = causes if len(untested) > 1 else untested.index[0]
        section.text(f"{count(untested.sum(), 'row has', 'rows have')} no p-value: {causes}.")


def compare(jobs: Sequence[Finished], section: Section) -> None:
    """Set the driver lists side by side. Lists of trans targets are another matter."""
    tables = {job.name: job.table("genes") for job in jobs if not job.has_table("pairs")}
    if len(tables) < 2:
        return
    lists = {name: driver_list(genes) for name, genes in tables.items()}
    found = membership(lists)
    votes, filled = found.sum(axis=1), [name for name in lists if lists[name]]
    if not filled:
        section.finding(f"None of the {len(lists)} driver methods lists a gene.", "headline")
        return
    loose = any(job.name in filled and job.method.name not in WITHOUT_EXPRESSION for job in jobs)
    caution = " Tests of expression alone list passengers too." if loose else ""
    section.finding(
        f"The {len(lists)} driver methods list {count(len(found), 'gene')} between them: "
        f"{(votes > len(lists) / 2).sum():,} are on most lists and {(votes == 1).sum():,} on one "
        f"alone.{caution}"
    )
    section.figure(
        "upset",
        partial(upset, lists),
        "Overlap of the driver lists",
        "Each bar counts the genes that are on exactly the lists marked below it; the largest "
        "combinations are shown. Methods that read different assays overlap little.",
        intersections(lists),
    )
    if len(filled) > 1:
        longest = sorted(filled, key=lambda name: -len(lists[name]))[:4]
        some = {name: lists[name] for name in filled if name in longest}
        section.figure(
            "venn",
            partial(venn, some),
            "The longest lists as a Venn diagram",
            "Each number counts the genes in exactly that region. Areas are not to scale.",
            intersections(some),
        )
    table = found.assign(n_lists=votes).sort_values("n_lists", ascending=False, kind="stable")
    section.write("membership", table.rename_axis("gene"))
    _compare_with_cancer_genes(jobs[0], section, tables)


def _compare_with_cancer_genes(
    job: Finished, section: Section, tables: dict[str, pd.DataFrame]
) -> None:
    known = read_cancer_genes(job.annotation["cancer_genes"])
    if known.empty:
        return
    by_run = {name: cancer_overlaps(genes, known) for name, genes in tables.items()}
    overlaps = pd.concat(by_run, names=["run"]).reset_index("run")
    curves = overlaps[overlaps["list"] == "top"].dropna(subset="fold")
    if len(curves):
        title = "Known cancer genes, by method and list length"
        figure = partial(overlap_curves, curves)
        section.figure("cancer_genes", figure, title, CURVE_CAPTION, "cancer_genes")
    section.table(
        "cancer_genes",
        overlaps,
        "Known cancer genes on each method's list",
        "A longer list holds more cancer genes by chance alone: compare folds, not counts.",
        shown=overlaps[overlaps["list"] == "listed"].drop(columns="list"),
    )
