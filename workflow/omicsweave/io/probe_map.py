"""Read what is known of features: probe maps, manifests, positions and plain lists."""

import json
from functools import lru_cache

import numpy as np
import pandas as pd

from omicsweave.config.blocks import TableFile
from omicsweave.config.identity import Identity
from omicsweave.errors import InputError, examples
from omicsweave.io.dialects import ROLES
from omicsweave.io.genes import current_names, gene_table, plain_chromosomes
from omicsweave.io.numbers import looks_numeric, to_numbers
from omicsweave.io.shipped import Species
from omicsweave.io.streams import path_of
from omicsweave.io.tables import Table, open_table

#: Headings in Xena's and GEO's maps and in Illumina's and Zhou's manifests.
COLUMNS = {
    "gene": (
        *ROLES["gene"],
        "ucscrefgenename",
        "genesuniq",
        "hgncsymbol",
        "geneassignment",
        *ROLES["entrez"],
    ),
    "region": ("ucscrefgenegroup", "region", "group"),
    "chromosome": (*ROLES["chromosome"], "cpgchrm", "chromosomename"),
    "start": (*ROLES["start"], "cpgbeg", "left"),
    "end": (*ROLES["end"], "cpgend", "right"),
    "strand": ("strand",),
}
#: One entry of Affymetrix's "accession // SYMBOL // title // band // id /// accession // ...".
GENE_ASSIGNMENT = r".*? // (\S+).*?(?: /// |$)"
#: The design suffix of an EPIC v2 probe, as in cg00000029_TC21.
DESIGN_SUFFIX = r"^((?:cg|ch\.|rs|nv).+)_[TB][CO]\d+$"


def without_design_suffix(ids: pd.Index) -> pd.Index:
    """Return the CpG that each EPIC v2 probe measures; other ids stay as they are."""
    return ids.str.replace(DESIGN_SUFFIX, r"\1", regex=True) if ids.str.contains("_").any() else ids


def read_probe_map(spec: TableFile, *, by_gene: bool = False) -> pd.DataFrame:
    """Return those of `COLUMNS` that the table has, indexed by id, which may repeat.

    The last maps read are cached: do not change the table.
    """
    status = path_of(spec).stat()
    return _read_map(json.dumps(spec, default=str), (status.st_mtime_ns, status.st_size), by_gene)


@lru_cache(maxsize=4)
def _read_map(keys: str, version: tuple[int, int], by_gene: bool) -> pd.DataFrame:
    spec = json.loads(keys)
    with open_table(spec) as table:
        _name_bed_columns(table)
        ids = table.id_position(spec.get("id_column"))
        found = {role: table.find(*names) for role, names in COLUMNS.items()}
        if spec.get("gene_column"):
            found["gene"] = table.column(spec["gene_column"], "gene_column")
        named = table.find("name", "id", "peak", "probeid")
        placing = (found[role] for role in ("chromosome", "start", "end", "strand"))
        if ids in placing and named is not None:
            ids = named
        if by_gene and found["gene"] is not None and not spec.get("id_column"):
            ids = found["gene"]
        if len(table.header) == 2 and not any(found.values()):
            found["gene"] = 1 - ids
        columns = {role: at for role, at in found.items() if at is not None and at != ids}
        if "gene" not in columns and not {"chromosome", "start"} <= columns.keys():
            raise InputError(
                f"{table.label} has neither a gene column nor a chromosome and a position; its "
                f"header is {examples(table.header, 8)}. Rename the columns, or set `gene_column`."
            )
        rows = table.frame([ids, *columns.values()]).set_axis(["id", *columns], axis="columns")
    known = rows.set_index("id")
    if "gene" in known and known["gene"].str.contains(" // ", regex=False).any():
        known["gene"] = known["gene"].str.replace(GENE_ASSIGNMENT, r"\1;", regex=True)
    if "chromosome" in known and "start" in known:
        start = _positions(known["start"])
        end = _positions(known["end"]) if "end" in known else start
        chromosome = plain_chromosomes(known["chromosome"].replace("NA", ""))
        placed = chromosome.notna().to_numpy() & (start >= 0)
        places = {"start": np.where(placed, start, np.nan), "end": np.where(placed, end, np.nan)}
        return known.assign(chromosome=chromosome.array, **places)
    return known.drop(columns=["chromosome", "start", "end"], errors="ignore")


def _positions(cells: pd.Series) -> np.ndarray:
    """Read base positions, which are whole: any mark before three digits groups thousands."""
    numbers = to_numbers(cells, ".")
    grouped = np.asarray(cells.str.fullmatch(r"\d{1,3}(?:\D\d{3})+"))
    if grouped.any():
        digits = cells[grouped].str.replace(r"\D", "", regex=True)
        numbers = numbers.copy()
        numbers[grouped] = digits.astype(float)
    return numbers


def _name_bed_columns(table: Table) -> None:
    """Give a BED file, which has no header, the names of its columns."""
    if len(table.header) >= 4 and looks_numeric(pd.Series(table.header[1:3], dtype="str")).all():
        names = ["chrom", "start", "end", "name", "score", "strand"]
        table.unread_header([*names, *[""] * len(table.header)][: len(table.header)])


def placed_genes(
    spec: Identity,
    genome: str | None = None,
    species: Species | None = None,
    *,
    coding: bool = False,
) -> pd.DataFrame:
    """Return ``chromosome``, ``start``, ``end`` and ``strand`` by current symbol.

    They come from the ``gene_positions`` of ``spec``, or else from the table that ships.
    """
    columns = ["chromosome", "start", "end", "strand"]
    species = species or "human"
    if own := spec.get("gene_positions"):
        genes = read_probe_map(own, by_gene=True).reindex(columns=columns)
        if genes["start"].isna().all():
            raise InputError(f"{own['path']} gives no gene a chromosome and a start.")
        genes = genes[~genes.index.duplicated()]
        if spec.get("map_ids") != "none":
            genes.index = current_names(genes.index, species)
    else:
        table = gene_table(genome, species)
        genes = table.loc[(table["gene_type"] == "protein-coding") | (not coding), columns]
    return genes.dropna(subset=["chromosome", "start"])


def read_list(spec: TableFile) -> pd.Index:
    """Return the ids of a list, or of a table's id column. A heading passes as one more id."""
    with open_table(spec) as table:
        at = table.id_position(spec.get("id_column"))
        return pd.Index([table.header[at], *table.frame([at]).iloc[:, 0]], dtype="str")
