"""Reference and alternate read counts, from the tables of GATK's ASEReadCounter."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from omicsweave.config.blocks import TableFile
from omicsweave.errors import InputError, examples
from omicsweave.io.genes import plain_chromosomes
from omicsweave.io.matrix import Matrix
from omicsweave.io.reading import Reading
from omicsweave.io.streams import path_of
from omicsweave.io.tables import read_frame
from omicsweave.io.vcf import variant_ids

#: ASEReadCounter's columns, and our names for them.
COLUMNS = {
    "contig": "chromosome",
    "position": "start",
    "refAllele": "reference",
    "altAllele": "alternate",
    "refCount": "reference_reads",
    "altCount": "alternate_reads",
}
NUMBERS = ("position", "refCount", "altCount")
SUFFIX = re.compile(r"(\.ase)?\.(tsv|txt|csv|table|rtable)(\.gz)?$", re.IGNORECASE)


def read_allele_counts(spec: TableFile) -> Matrix:
    """Read a folder of tables named after their samples, or one table with a ``sample`` column.

    The values are the alternate allele's share of the layers ``reference`` and ``alternate``, NaN
    where a sample has no row. Sites have a ``gene`` if the tables have that column.
    """
    path = path_of(spec)
    files = [path]
    if path.is_dir():
        files = [f for f in sorted(path.iterdir()) if SUFFIX.search(f.name) and f.name[0] != "."]
    rows = pd.concat([_read(file, spec) for file in files] or [pd.DataFrame()], ignore_index=True)
    if rows.empty:
        raise InputError(
            f"{path} holds no allele counts. Give ASEReadCounter tables named like SAMPLE.tsv."
        )
    site, sites = pd.factorize(variant_ids(rows))
    sample, samples = pd.factorize(rows["sample"], sort=True)
    if (repeated := pd.Index(sample * len(sites) + site).duplicated()).any():
        first = repeated.argmax()
        raise InputError(
            f"{path}: sample '{samples[sample[first]]}' has site {sites[site[first]]} twice. "
            "Keep one row for each sample and site."
        )
    features = rows.groupby(site)[["gene", "chromosome", "start"]].first().astype({"start": float})
    features["end"] = features["start"]
    reference, alternate = counts = np.full((2, len(sites), len(samples)), np.nan)
    counts[:, site, sample] = rows[["reference_reads", "alternate_reads"]].T
    with np.errstate(invalid="ignore"):
        matrix = Matrix(str(path), alternate / (reference + alternate), sites, samples, features)
    matrix.layers, matrix.layout = {"reference": reference, "alternate": alternate}, "sites"
    matrix.reading = Reading(
        "ASEReadCounter tables", "positions", "'refCount' and 'altCount'", len(rows)
    )
    return matrix


def _read(file: Path, spec: TableFile) -> pd.DataFrame:
    table = read_frame(spec | {"path": str(file)})
    if absent := [name for name in COLUMNS if name not in table]:
        raise InputError(
            f"{file} lacks the columns {examples(absent, 6)}; it has {examples(table.columns)}. "
            "Give the table as ASEReadCounter wrote it."
        )
    for name in NUMBERS:
        numbers = pd.to_numeric(table[name], errors="coerce")
        if (bad := ~((numbers >= 0) & (numbers % 1 == 0))).any():
            raise InputError(
                f"{file}, line {bad.idxmax()}: {name} is '{table[name][bad].iloc[0]}'. "
                "It must be a whole number, 0 or more."
            )
        table[name] = numbers.astype(np.int64)
    if "sample" not in table:
        table["sample"] = SUFFIX.sub("", file.name)
    elif (unnamed := table["sample"].isna()).any():
        raise InputError(f"{file}, line {unnamed.idxmax()}: the sample is empty. Name it.")
    table["contig"] = plain_chromosomes(table["contig"])
    table = table.reindex(columns=["sample", "gene", *COLUMNS]).astype({"gene": "str"})
    return table.rename(columns=COLUMNS)
