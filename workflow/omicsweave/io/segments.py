"""Keep a file's copy-number segments, and give genes their values."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.io.dialects import Dialect
from omicsweave.io.genes import genome_order
from omicsweave.io.matrix import Matrix
from omicsweave.io.reading import Reading
from omicsweave.io.streams import check_cells

RECORD = ("sample", "chromosome", "start", "end", "markers", "value")
BUILD_IN_NAME = re.compile(r"(?i)(?<![a-z])(hg1[89]|hg38|grch3[78])(?!\d)")
#: Longer than any chromosome, so that one number can stand for a chromosome and a position.
STRIDE = 1e10


def segment_records(label: str, rows: pd.DataFrame, dialect: Dialect, reading: Reading) -> Matrix:
    """Return a matrix that has the segments as its records, and as yet no features."""
    records = rows.reindex(columns=RECORD).assign(start=rows["start"] + dialect.zero_based)
    whole = records.drop(columns="markers").notna().all(axis=1)
    reading.unused_rows["without a place or a value"] += int((~whole).sum())
    records = records[whole]
    for line, row in records[records["end"] < records["start"]].head(1).iterrows():
        raise InputError(
            f"{label}, line {line}: the segment ends at {row['end']:,.0f}, before its start. "
            "Correct or remove the row."
        )
    samples = pd.Index(records["sample"].unique())
    stated = BUILD_IN_NAME.findall(label.rpartition("/")[2])
    matrix = Matrix(label, np.empty((0, len(samples))), pd.Index([]), samples, layout="segments")
    matrix.reading, matrix.records = reading, records.reset_index(drop=True)
    matrix.build = stated[-1] if stated else None
    return matrix


def on_genes(matrix: Matrix, genes: pd.DataFrame) -> Matrix:
    """Give each gene the mean of the segments that it overlaps, weighted by the overlap."""
    assert matrix.records is not None
    genes, records = genes.iloc[genome_order(genes)], matrix.records
    gene_at, chromosomes = pd.factorize(genes["chromosome"])
    places = genes[["start", "end"]].to_numpy() + STRIDE * gene_at[:, None]
    offsets = STRIDE * chromosomes.get_indexer(records["chromosome"])
    spans = records[["start", "end"]].to_numpy() + offsets[:, None]
    means = records["value"].to_numpy()
    check_cells(matrix.label, len(genes) * len(matrix.samples))
    values = np.full((len(matrix.samples), len(genes)), np.nan)
    for sample, rows in records.groupby("sample").indices.items():
        rows = rows[np.argsort(spans[rows, 0])]
        values[matrix.samples.get_loc(sample)] = _means(places, spans[rows], means[rows])
    covered = ~np.isnan(values).all(axis=0)
    if not covered.any():
        raise InputError(
            f"{matrix.label}: no segment overlaps a gene. Its chromosomes are "
            f"{examples(records['chromosome'].unique())}; check them, and its starts and ends."
        )
    placed = genes.loc[covered, ["chromosome", "start", "end"]]
    return replace(matrix, values=values.T[covered], features=placed.index, annotation=placed)


def _means(genes: np.ndarray, spans: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Take one sample's segments, in order of their starts, to a value per gene."""
    first = np.searchsorted(np.maximum.accumulate(spans[:, 1]), genes[:, 0])
    number = np.searchsorted(spans[:, 0], genes[:, 1], side="right") - first
    values = np.where(number == 1, means.take(first, mode="clip"), np.nan)
    split = np.flatnonzero(number > 1)
    gene = np.repeat(np.arange(len(split)), number[split])
    segment = first[split][gene] + np.arange(len(gene)) - np.searchsorted(gene, gene)
    ends = np.minimum(spans[segment, 1], genes[split[gene], 1])
    weights = np.maximum(ends - np.maximum(spans[segment, 0], genes[split[gene], 0]) + 1, 0)
    values[split] = np.bincount(gene, weights * means[segment]) / np.bincount(gene, weights)
    return values
