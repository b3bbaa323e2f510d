"""The small annotation tables that ship. Each is cached: do not change what is returned."""

import gzip
from functools import cache
from typing import Literal

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from omicsweave import ROOT

RESOURCES = ROOT / "resources"
Species = Literal["human", "mouse"]


def read_shipped(name: str, *numbers: str) -> pd.DataFrame:
    """Read a table of ``resources/`` as text, but for the columns of ``numbers``."""
    with gzip.open(RESOURCES / f"{name}.tsv.gz") as stream:
        columns = stream.readline().decode().split()
    types = {column: pa.float64() if column in numbers else pa.large_string() for column in columns}
    return csv.read_csv(
        RESOURCES / f"{name}.tsv.gz",
        csv.ReadOptions(use_threads=False, block_size=2**24),
        csv.ParseOptions(delimiter="\t"),
        csv.ConvertOptions(column_types=types, null_values=["", "NA"], strings_can_be_null=True),
    ).to_pandas(use_threads=False)


@cache
def gene_covariates(species: Species = "human") -> pd.DataFrame:
    """Return what bears on a coding gene's mutation rate, by symbol.

    The columns are ``cds_length``, ``gc_percent``, ``log2_tpm`` and ``genes_per_mb``, each
    missing where unknown. A mouse gene has those of its human orthologue.
    """
    columns = ["cds_length", "gc_percent", "log2_tpm", "genes_per_mb"]
    return _for(species, read_shipped("gene_covariates", *columns).set_index("symbol")[columns])


@cache
def cancer_genes(species: Species = "human") -> pd.DataFrame:
    """Return the mutation drivers of Bailey et al. 2018, or their orthologues, by symbol.

    ``role`` is ``oncogene``, ``suppressor`` or ``unknown``; ``confidence`` is ``firm``,
    ``possible`` or missing; ``cancers`` holds TCGA codes joined by ``|``.
    """
    genes = read_shipped("cancer_genes").set_index("symbol")
    return _for(species, genes[["role", "confidence", "cancers"]])


@cache
def mouse_genes() -> pd.DataFrame:
    """Return ``symbol``, ``aliases``, ``ensembl``, ``entrez`` and the ``human`` orthologue."""
    genes = read_shipped("mouse_genes")[["symbol", "aliases", "ensembl"]]
    pairs = read_shipped("mouse_orthologues").sort_values("best", ascending=False, kind="stable")
    # The two tables are of different years, so a gene is followed by its id before its symbol.
    current = genes.drop_duplicates("ensembl").set_index("ensembl")["symbol"]
    pairs["symbol"] = pairs["mouse_ensembl"].map(current).fillna(pairs["mouse_symbol"])
    pairs = pairs.drop_duplicates("symbol")
    genes = genes.merge(pairs, on="symbol", how="outer")
    return genes[["symbol", "aliases"]].assign(
        ensembl=genes["ensembl"].fillna(genes["mouse_ensembl"]),
        entrez=genes["mouse_entrez"],
        human=genes["human_symbol"].where(genes["best"] == "1"),
    )


@cache
def orthologues() -> pd.Series:
    """Return the best-supported human symbol of each mouse symbol that has one."""
    return mouse_genes().drop_duplicates("symbol").set_index("symbol")["human"].dropna()


def _for(species: Species, table: pd.DataFrame) -> pd.DataFrame:
    """Give each mouse gene the rows of its orthologue, if the species is the mouse."""
    if species == "human":
        return table
    return orthologues().to_frame().join(table, on="human", how="inner").drop(columns="human")


@cache
def progeny(species: Species = "human") -> pd.DataFrame:
    """Return PROGENy's ``pathway``, ``symbol``, ``weight`` and ``rank``, 500 genes a pathway.

    A mouse gene takes the weight and rank of its human orthologue.
    """
    weights = read_shipped("progeny", "weight").astype({"rank": int})
    return _for(species, weights.set_index("symbol")).reset_index()[list(weights.columns)]


@cache
def mirna_names() -> pd.Series:
    """Return the name of each mature human miRNA, by its miRBase accession."""
    return read_shipped("mirbase").set_index("accession")["name"]


@cache
def antibodies() -> pd.DataFrame:
    """Return ``antibody``, ``genes``, ``form`` and ``site`` for RPPA, by `antibody_keys`."""
    return read_shipped("rppa_antibodies").set_index("key")


def antibody_keys(names: pd.Series) -> pd.Series:
    """Spell ``4E-BP1_pS65-R-V`` and R's ``X4E.BP1_pS65`` alike."""
    keys = names.str.upper().str.replace(r"[-._][RMG][-._](?:[VCEQ]|NA)$", "", regex=True)
    return keys.str.replace(r"[^A-Z0-9]", "", regex=True).str.replace(r"^X(\d)", r"\1", regex=True)
