"""Where genes lie, whether they code for a protein, and whether they are expressed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.io.genes import gene_table, locate, plain_chromosomes, to_symbols
from omicsweave.io.genome import cytobands_at
from omicsweave.io.shipped import Species, gene_covariates

COLUMNS = ["chromosome", "start", "end", "arm", "cytoband", "gene_type"]
UNPLACED = "Most copy-number features have no known position; set the block's `gene_positions`."
#: The mean log2(TPM + 1) over many tumours below which a gene is seldom expressed.
SELDOM_EXPRESSED = 1.0


@dataclass(frozen=True)
class Atlas:
    """The gene table of one build and species, and the ``positions`` that override it."""

    genome: str | None = None
    species: Species = "human"
    #: ``chromosome``, ``start`` and ``end``, by gene.
    positions: pd.DataFrame | None = None

    @property
    def build(self) -> str | None:
        """The human build whose arms and bands apply, if any does."""
        return (self.genome or "GRCh38") if self.species == "human" else None

    def place(self, genes: Iterable[str]) -> pd.DataFrame:
        """Return `COLUMNS` for each gene, missing where unknown.

        A gene whose arm is unknown has its chromosome in that column.
        """
        table = locate(pd.Index(genes), self.genome, self.species)[COLUMNS]
        table = table.astype(dict.fromkeys(["chromosome", "arm", "cytoband"], object))
        if self.positions is not None:
            given = self.positions.dropna(subset="chromosome")
            given = given[~given.index.duplicated()].reindex(table.index)
            given["chromosome"] = plain_chromosomes(given["chromosome"]).astype(object)
            known = given["chromosome"].notna().to_numpy()
            for column in given.columns.intersection(COLUMNS[:3]):
                table.loc[known, column] = given[column].to_numpy()[known]
            bands = pd.Series(self.bands(table[known]), dtype="str")
            table.loc[known, "cytoband"] = bands.to_numpy()
            table.loc[known, "arm"] = bands.str.replace(r"[\d.]+$", "", regex=True).to_numpy()
        return table.assign(arm=table["arm"].fillna(table["chromosome"]))

    def bands(self, places: pd.DataFrame) -> np.ndarray:
        """Return the cytoband at the middle of each row's ``start`` and ``end``."""
        if self.build is None:
            return np.full(len(places), None)
        middle = places[["start", "end"]].astype(float).mean(axis=1)
        return cytobands_at(places["chromosome"], middle, self.build)

    def coding_genes(self, beside: pd.Index) -> pd.Index:
        """Return, sorted, the genes ``beside`` and all other placed ones that code for protein."""
        table = gene_table(self.genome, self.species)
        coding = table.index[(table["gene_type"] == "protein-coding") & table["start"].notna()]
        if coding.empty and self.positions is not None:
            coding = self.positions.index
        return coding.difference(to_symbols(beside, self.species).dropna()).union(beside.unique())

    def seldom_expressed(self, genes: pd.Index, means: pd.Series) -> np.ndarray:
        """Mark the genes that are silent in most cancers, unless their own ``means`` are high."""
        usual = gene_covariates(self.species)["log2_tpm"].reindex(to_symbols(genes, self.species))
        own = means.reindex(genes) >= means.median()
        return (usual < SELDOM_EXPRESSED).to_numpy() & ~own.to_numpy()
