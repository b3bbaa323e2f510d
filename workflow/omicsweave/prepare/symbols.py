"""Give each gene one name throughout a cohort: its current symbol. Features keep their ids."""

import re

import numpy as np
import pandas as pd

from omicsweave.errors import examples
from omicsweave.io.genes import (
    NEVER_GENES,
    antibody_genes,
    are_entrez_ids,
    gene_table,
    map_ids,
    narrowed,
)
from omicsweave.io.matrix import Matrix
from omicsweave.io.shipped import Species, mirna_names
from omicsweave.prepare.draft import Draft

#: With fewer ids mapped than this, aliases that match a gene do so by chance.
BY_DESIGN = 0.3
#: Headings that call a column of numbers gene ids.
GENE_HEADING = re.compile(r"(?i)entrez|gene|locus")


def settle_symbols(blocks: list[Draft], species: Species) -> None:
    """Rename the genes of calls. What a chromosome shows of an old name holds in every block."""
    named = [block.matrix for block in blocks if block.spec["map_ids"] == "offline"]
    shown: dict[str, str] = {}
    for matrix in named:
        if (calls := matrix.records) is not None and "gene" in calls:
            new = _by_chromosome(calls, species)
            genes = calls["gene"].map(new).astype("str").fillna(calls["gene"])
            matrix.records, shown = calls.assign(gene=genes), shown | new
    for matrix in named:
        if shown and (known := pd.Series(matrix.features).map(shown).astype("str")).notna().any():
            matrix.annotation["gene"] = known.fillna(matrix.annotation.get("gene", known))


def _by_chromosome(calls: pd.DataFrame, species: Species) -> dict[str, str]:
    """Return the gene of each other name: its one candidate, or the one on its chromosome."""
    chromosomes = calls.groupby("gene")["chromosome"].first()
    found = map_ids(chromosomes.index, species)
    found = found[found["gene"] != found.index]
    candidates = found["gene"].fillna(found["candidates"]).dropna().str.split("|").explode()
    theirs = gene_table(None, species)["chromosome"].reindex(candidates).set_axis(candidates.index)
    ours = chromosomes.reindex(candidates.index)
    fitting = candidates[(ours == theirs) | ours.isna() | theirs.isna()]
    return fitting[~fitting.index.duplicated(keep=False)].to_dict()


def genes_of_ids(block: Draft, species: Species) -> pd.Series:
    """Return each id's symbol, or its candidates joined by ``;``."""
    matrix, ids = block.matrix, block.matrix.features
    if ids.str.match(NEVER_GENES).all():
        return pd.Series(index=range(len(ids)), dtype="str")
    if species == "human" and (targets := antibody_genes(ids)) is not None:
        return targets
    found = map_ids(ids, species).reset_index(drop=True)
    numbers = np.asarray(ids.str.fullmatch(r"\d+"))
    if numbers.mean() > 0.5 and not _numbers_are_genes(matrix, numbers, species):
        found.loc[numbers, ["gene", "candidates"]] = np.nan
        block.note(
            f"{block} has numbers for ids ({examples(ids[numbers], 3)}), which were not "
            "taken for genes. If they are Entrez ids, head their column `entrez`."
        )
    if found["route"].isin(["symbol", "ensembl"]).mean() < BY_DESIGN:
        _check_species(block, species)
    if found["gene"].notna().mean() >= BY_DESIGN:
        # What the file says of an id that could mean several genes is better than our inference.
        own = matrix.annotation.get("gene", found["gene"]).fillna("")
        return narrowed(found).mask((found["route"] == "ambiguous") & (own != ""))
    return found["gene"].where(found["route"].isin(["symbol", "ensembl"]))


def _check_species(block: Draft, species: Species) -> None:
    ids = block.matrix.features
    other: Species = "mouse" if species == "human" else "human"
    some = ids[:: len(ids) // 1000 + 1]
    # The mouse table is read only for ids that are spelt like its own.
    if other == "mouse" and some.str.fullmatch(r"[A-Z][a-z\d-]+|ENSMUSG.*").mean() <= 0.5:
        return
    if map_ids(some, other)["route"].isin(["symbol", "ensembl"]).mean() > 0.5:
        block.warn(
            f"{block} has {other} genes ({examples(ids[:3])}), but the cohort is "
            f"{species}. Set `species: {other}`."
        )


def _numbers_are_genes(matrix: Matrix, numbers: np.ndarray, species: Species) -> bool:
    """Ask for evidence: the column's heading, or numbers that match genes beyond chance."""
    ids = matrix.features
    counter = any(all(n == str(at) for at, n in enumerate(ids[:50], first)) for first in (0, 1))
    headed = bool(GENE_HEADING.search(matrix.heading))
    return not counter and (headed or are_entrez_ids(ids[numbers], species))


def printed_names(ids: pd.Index, genes: pd.Series) -> pd.Series:
    """Return what to call each feature whose id stands for a gene or a miRNA; others keep the id.

    Antibodies keep theirs, and so do features that share a gene.
    """
    own = pd.Series(ids)
    if own.str.startswith("MIMAT").any():
        genes = genes.fillna(own.map(mirna_names()))
    if genes.isna().all() or antibody_genes(ids) is not None:
        return own
    return genes.mask(genes.duplicated(keep=False)).fillna(own)
