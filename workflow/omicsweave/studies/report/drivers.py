"""The section of the driver-gene study."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from omicsweave.catalog import references
from omicsweave.config.annotation import Annotation
from omicsweave.interpret.overlap import intersections
from omicsweave.io.annotation import read_cancer_genes
from omicsweave.io.gene_sets import load_gene_sets
from omicsweave.report.figures.overlap import venn
from omicsweave.report.section import Section
from omicsweave.studies import drivers_2020
from omicsweave.studies.comparison import COLUMNS, PUBLISHED, SAME_SETTINGS, Run
from omicsweave.studies.drivers_2020 import FOLD, LISTED, GeneList
from omicsweave.studies.report.common import (
    SECONDS,
    add_comparison,
    add_dots,
    add_run_times,
    paired,
    three_figures,
)

#: Genes of each list that the page shows.
SHOWN_GENES = 10


def report_drivers(section: Section, runs: Sequence[Run], annotation: Annotation) -> None:
    """Top lists, their overlap with each other and with cancer genes, terms, and run times."""
    lists = list(drivers_2020.gene_lists(runs))
    cancer_genes = read_cancer_genes(annotation["cancer_genes"])
    table = drivers_2020.compare(lists, cancer_genes)
    terms = drivers_2020.term_overlap(lists, cancer_genes, load_gene_sets(annotation))
    _findings(section, table)
    add_dots(
        section,
        "list_sizes",
        table[table["measure"] == LISTED],
        "Genes on each tool's list",
        "The paper kept at most 3,000 genes per tool; our defaults set no limit.",
        label="Genes listed",
    )
    add_dots(
        section,
        "cancer_genes",
        table[table["measure"] == FOLD],
        "Cancer genes on each list, against chance",
        "At the dashed line a list holds as many cancer genes as a random one of its size.",
        label="Fold over chance",
        reference=1,
    )
    notes = (
        "Fold and p set a list against a random one from the tool's input genes; the published "
        f"ones are worked out from the authors' counts. {SECONDS}"
    )
    whole = pd.concat([table, drivers_2020.compare_terms(terms)], ignore_index=True)
    add_comparison(section, whole, notes)
    add_run_times(section, table)
    _top_lists(section, lists, cancer_genes)
    _terms(section, terms)
    _venn_diagrams(section, lists, cancer_genes)
    section.methods(
        "Driver lists were compared with a list of cancer genes by the hypergeometric test, "
        "against the genes that each tool was given.",
        [references.SATHYANARAYANAN],
    )


def _findings(section: Section, table: pd.DataFrame) -> None:
    if len(sizes := paired(table, LISTED)):
        gap = (sizes[SAME_SETTINGS] / sizes[PUBLISHED] - 1).abs()
        section.finding(
            f"With the published settings, {(gap <= 0.1).sum()} of {len(gap)} driver lists are "
            f"within 10% of their published length; the median difference is {gap.median():.0%}.",
            "headline",
        )
    if len(folds := paired(table, FOLD)):
        section.finding(
            "The median list's cancer genes, as a multiple of what chance gives, are "
            f"{three_figures(folds[list(COLUMNS)].median())}.",
            "headline",
        )


def _top_lists(section: Section, lists: Sequence[GeneList], cancer_genes: pd.Index) -> None:
    keys = ["task", "method", "settings"]
    rows = [
        (found.run.task, found.name, found.run.column, rank, gene)
        for found in lists
        for rank, gene in enumerate(found.genes, start=1)
    ]
    table = pd.DataFrame(rows, columns=[*keys, "rank", "gene"])
    table["cancer_gene"] = table["gene"].isin(cancer_genes)
    first = table[table["rank"] <= SHOWN_GENES]
    marked = first["gene"] + first["cancer_gene"].map({True: "*", False: ""})
    shown = marked.groupby([first[key] for key in keys]).agg(", ".join).rename("first genes")
    section.heading("Top lists", folded=True)
    caption = (
        f"Each list's first {SHOWN_GENES} genes; * marks a cancer gene. The file has them all."
    )
    section.table("top_lists", table, "The driver lists", caption, shown=shown.reset_index())


def _terms(section: Section, terms: pd.DataFrame) -> None:
    section.heading("GO and Reactome terms shared with the cancer genes", folded=True)
    caption = (
        "terms are enriched in a list at an FDR of 0.05, cancer_terms in the cancer genes, and "
        "shared in both. The published settings test against the whole genome, which rewards any "
        "list of expressed genes; our defaults test against the genes that the tool was given."
    )
    shown = terms.pivot_table("shared", ["task", "method", "settings"], "collection", sort=False)
    section.table(
        "term_overlap",
        terms,
        "Enriched terms shared with the cancer genes",
        f"The page counts the shared terms. In the file, {caption}",
        shown=shown.astype(int),
    )


def _venn_diagrams(section: Section, lists: Sequence[GeneList], cancer_genes: pd.Index) -> None:
    section.heading("Venn diagrams", folded=True)
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for found in lists:
        if found.run.column == SAME_SETTINGS:
            tools = groups.setdefault((found.run.task, found.alteration), {})
            tools[found.run.method] = found.genes
    for (task, alteration), tools in groups.items():
        sets = dict(list((tools | {"cancer genes": list(cancer_genes)}).items())[:4])
        section.figure(
            f"venn_{task}_{alteration.replace(' ', '_')}",
            partial(venn, sets),
            f"{task}: the {alteration} lists",
            "Each number counts the genes on exactly those lists, with the published settings.",
            intersections(sets),
        )
