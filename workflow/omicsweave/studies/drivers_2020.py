"""Five driver-gene tools on four TCGA cohorts (Sathyanarayanan et al. 2020)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from omicsweave.drivers.cancer_genes import list_overlap
from omicsweave.drivers.result import driver_list
from omicsweave.interpret.enrichment import hypergeometric_tail, over_representation
from omicsweave.io.gene_sets import GeneSets
from omicsweave.studies.comparison import PUBLISHED, SAME_SETTINGS, Run, Value, side_by_side, values

CANCERS = ("meso", "paad", "coad", "skcm")
COPY_NUMBER, METHYLATION = "copy number", "methylation"
ALTERATIONS = {
    "copy_number": COPY_NUMBER,
    "copy_number_calls": COPY_NUMBER,
    "methylation": METHYLATION,
}

#: For each of `CANCERS`: the tumours, the genes given to the tools, and the cancer genes of those.
INPUTS = {
    COPY_NUMBER: ((87, 8372, 455), (177, 12977, 696), (276, 12358, 679), (366, 14745, 833)),
    METHYLATION: ((87, 16114, 877), (177, 16144, 875), (276, 15935, 876), (366, 16045, 876)),
}
#: For each of `CANCERS`: the list's genes, its cancer genes, and the seconds in the scripts.
LISTS = {
    ("cnamet", COPY_NUMBER): (
        (1997, 103, None),
        (2824, 147, 3677),
        (2539, 146, 3406),
        (2366, 140, 4650),
    ),
    ("igc", COPY_NUMBER): (
        (1155, 63, 10.0),
        (2495, 138, 15.1),
        (2879, 181, 21.2),
        (2876, 172, 31.5),
    ),
    ("plrs", COPY_NUMBER): (
        (2472, 124, 176),
        (3000, 180, 760),
        (3000, 188, 406),
        (3000, 198, 1111),
    ),
    ("oncodrive_cis", COPY_NUMBER): (
        (663, 43, None),
        (2150, 122, None),
        (2733, 165, None),
        (2758, 181, None),
    ),
    ("cnamet", METHYLATION): (
        (956, 50, 2106),
        (1771, 94, 2055),
        (1886, 101, 2686),
        (2826, 136, 3672),
    ),
    ("methylmix", METHYLATION): (
        (2346, 150, 15.9),
        (3000, 181, 16.4),
        (2156, 120, 17.8),
        (2492, 139, 15.5),
    ),
}
#: Enriched terms of the cancer genes themselves.
CANCER_TERMS = {"go_bp": 2649, "go_cc": 118, "go_mf": 232, "reactome": 462}
LISTED, KNOWN, FOLD = "genes listed", "cancer genes listed", "fold over chance"
FDR = 0.05


@dataclass(frozen=True)
class GeneList:
    """What one run lists for one sort of alteration."""

    run: Run
    alteration: str
    genes: list[str]
    #: The genes that the run was given: those with expression and this alteration.
    offered: pd.Index
    tumours: int

    @property
    def name(self) -> str:
        """The tool and the alteration."""
        return f"{self.run.method}, {self.alteration}"


def gene_lists(runs: Sequence[Run]) -> Iterator[GeneList]:
    """Yield each driver run's list, apart for copy number and methylation."""
    for run in runs:
        if "genes_listed" not in run.summary or not run.summary["expression"]:
            continue
        table, blocks = run.table("genes"), run.cohort.blocks
        expression = blocks[run.summary["expression"]]
        sorts = {name: ALTERATIONS.get(block.kind) for name, block in blocks.items()}
        for alteration, rows in table.groupby(table["block"].map(sorts)):
            altered = blocks[rows["block"].iloc[0]]
            shared = expression.values.index.intersection(altered.values.index)
            genes = [
                pd.Index(block.features["gene"].fillna(block.features.index.to_series()))
                for block in (expression, altered)
            ]
            tumours = run.cohort.design.loc[shared.intersection(run.cohort.tumours), "patient"]
            offered = genes[0].intersection(genes[1])
            yield GeneList(run, str(alteration), driver_list(rows), offered, tumours.nunique())


def compare(lists: Sequence[GeneList], cancer_genes: pd.Index) -> pd.DataFrame:
    """Set each list's size, cancer genes and run time beside the paper's."""
    ours: list[Value] = []
    for found in lists:
        task, column = found.run.task, found.run.column
        given = {"tumours": found.tumours, "genes": len(found.offered)}
        ours += values(task, f"input, {found.alteration}", column, given)
        measures: dict[str, float] = {LISTED: len(found.genes)}
        if len(cancer_genes):
            overlap = list_overlap(found.genes, found.offered, cancer_genes)
            measures |= {KNOWN: overlap["observed"], FOLD: overlap["fold"], "p": overlap["p_value"]}
        measures["seconds"] = found.run.summary["cpu_seconds"]
        ours += values(task, found.name, column, measures)
    return side_by_side([*published_values(), *ours])


def published_values() -> Iterator[Value]:
    """Yield the paper's figures, and what its counts imply about chance."""
    for at, cancer in enumerate(CANCERS):
        for alteration, inputs in INPUTS.items():
            given = {"tumours": inputs[at][0], "genes": inputs[at][1]}
            yield from values(cancer, f"input, {alteration}", PUBLISHED, given)
        for (method, alteration), figures in LISTS.items():
            (listed, known, seconds), (_, genes, possible) = figures[at], INPUTS[alteration][at]
            measures = {LISTED: listed, KNOWN: known, FOLD: known / listed / (possible / genes)}
            measures["p"] = float(hypergeometric_tail(known, possible, listed, genes))
            name = f"{method}, {alteration}"
            yield from values(cancer, name, PUBLISHED, measures | {"seconds": seconds})


def term_overlap(
    lists: Sequence[GeneList], cancer_genes: pd.Index, gene_sets: Mapping[str, GeneSets]
) -> pd.DataFrame:
    """Count each list's enriched terms, and those that the cancer genes are enriched in too.

    A published run is tested as in the paper, against the whole genome. Any other is tested
    against the genes that it was given.
    """
    groups: dict[str, list[GeneList]] = {}
    for found in lists:
        published = found.run.column == SAME_SETTINGS
        own = "" if published else f"{found.run.cohort.name}, {found.alteration}"
        groups.setdefault(own, []).append(found)
    rows = []
    for own, members in groups.items():
        named = {"cancer": list(cancer_genes), **{str(i): m.genes for i, m in enumerate(members)}}
        background, counted = (members[0].offered, "all") if own else (None, "overlapping")
        table = over_representation(named, gene_sets, background, adjust_over=counted, max_p=FDR)
        enriched = table[table["q_value"] < FDR].groupby(["list", "collection"])["term"]
        terms = {key: set(found) for key, found in enriched}
        for at, found in enumerate(members):
            for collection in gene_sets:
                listed, known = (
                    terms.get((name, collection), set()) for name in (str(at), "cancer")
                )
                place = (found.run.task, found.name, found.run.column, collection)
                rows.append((*place, len(listed), len(known), len(listed & known)))
    columns = ["task", "method", "settings", "collection", "terms", "cancer_terms", "shared"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(share_of_cancer_terms=table["shared"] / table["cancer_terms"])


def compare_terms(overlap: pd.DataFrame) -> pd.DataFrame:
    """Set the cancer genes' own enriched terms beside the paper's counts."""
    own = overlap[overlap["settings"] == SAME_SETTINGS].drop_duplicates("collection")
    counts = {PUBLISHED: CANCER_TERMS, SAME_SETTINGS: own.set_index("collection")["cancer_terms"]}
    cells = [
        Value("all", "cancer genes", f"terms, {collection}", column, n)
        for column, terms in counts.items()
        for collection, n in terms.items()
    ]
    return side_by_side(cells)
