"""Read a table with one column per sample, or per feature."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError
from omicsweave.io.cells import Converter, read_cells
from omicsweave.io.columns import Columns, assign_columns, gct_sizes
from omicsweave.io.dialects import MATRIX, Dialect
from omicsweave.io.flags import unflagged
from omicsweave.io.matrix import Matrix, coded_levels
from omicsweave.io.numbers import to_numbers
from omicsweave.io.reading import Reading
from omicsweave.io.tables import Table, masked

MAX_DETECTION_P = 0.01


def read_wide(
    table: Table, spec: BlockFile, known: Collection[str] = (), dialect: Dialect = MATRIX
) -> Matrix:
    """Read the table's rows as features. A column in ``known`` is never taken for annotation."""
    reading = Reading(table.container or dialect.name)
    if dialect.header_rows:
        table.rename(table.skip(len(dialect.header_rows)))
    if spec.get("samples_in") == "rows" or dialect.samples_in_rows:
        spec = spec | {"sample_pattern": None}
    columns = assign_columns(table, spec, dialect, known, reading)
    texts, samples = [*columns.labels.values(), *columns.flags], list(columns.samples)
    values, levels = None, None
    if spec["kind"] == "categorical" or dialect.header_rows:
        cells = table.frame([*texts, *samples])
    elif columns.detection:
        cells, values = _detected(table, spec, texts, columns, reading)
    else:
        cells, values = read_cells(table, texts, samples, spec["kind"])
    _check_row_count(table, len(cells))
    reading.rows = len(cells)
    described = cells.iloc[:, : len(columns.labels)].set_axis(list(columns.labels), axis="columns")
    features = _feature_ids(described, columns.labels)
    flagged = cells.iloc[:, len(columns.labels) : len(texts)]
    kept = unflagged(table, columns.flags, flagged, features, reading)
    if values is None:
        words = cells.iloc[:, len(texts) :].mask(pd.Series(~kept, cells.index), "", axis="index")
        if spec["kind"] == "categorical":
            values, levels = coded_levels(masked(words, spec))
        else:
            values = Converter(table, spec["kind"]).frame(words)
    matrix = Matrix(
        table.label,
        values,
        pd.Index(features),
        pd.Index(columns.samples.values()),
        _annotation(described, columns.labels),
        levels=levels,
        layout="assay" if table.container or dialect.samples_in_rows else "matrix",
        heading=table.header[columns.labels["id"]],
        reading=reading,
        not_genes=not dialect.ids_are_genes,
    )
    matrix.keep_features(kept)
    if not dialect.samples_in_rows:
        return matrix
    reading.ids, reading.values = f"the row {reading.ids}", "a row per sample"
    return matrix.transposed()


def _detected(
    table: Table, spec: BlockFile, texts: list[int], columns: Columns, reading: Reading
) -> tuple[pd.DataFrame, np.ndarray]:
    """Read the values, as missing where their detection p-value is too high."""
    samples, limit = list(columns.samples), spec.get("max_detection_p") or MAX_DETECTION_P
    tested = [at for at, column in enumerate(samples) if column in columns.detection]
    failed = np.zeros(len(tested), int)

    def detected(numbers: np.ndarray) -> np.ndarray:
        values = numbers[:, : len(samples)].copy()
        marks = (numbers[:, len(samples) :] > limit) & ~np.isnan(values[:, tested])
        values[:, tested] = np.where(marks, np.nan, values[:, tested])
        failed[:] += marks.sum(axis=0)
        return values

    numeric = [*samples, *columns.detection.values()]
    cells, values = read_cells(table, texts, numeric, spec["kind"], detected)
    for at, number in zip(tested, failed.tolist(), strict=True):
        reading.undetected[columns.samples[samples[at]]] += number
    reading.steps.append(f"made missing where the detection p-value exceeded {limit:g}")
    return cells, values


def _check_row_count(table: Table, rows: int) -> None:
    if not rows and any(row[:1] == ["!series_matrix_table_begin"] for row in table.preamble):
        raise InputError(
            f"{table.label} is a series matrix without values, as those of sequencing studies "
            "are. Use it as the sample sheet, and the series' supplementary files as the block. "
            "For a human RNA-seq series, `ncbi_counts: true` takes NCBI's own counts."
        )
    if not rows:
        raise InputError(f"{table.label} has a header but no rows. Export it again.")
    if rows < (declared := [*gct_sizes(table), 0][0]):
        raise InputError(f"{table.label} ends after {rows} of {declared} rows. Copy it again.")


def _feature_ids(described: pd.DataFrame, labels: dict[str, int]) -> pd.Series:
    ids = described["id"]
    if labels.get("chromosome") == labels["id"] and "start" in labels:
        end = "-" + described["end"] if "end" in labels else ""
        return "chr" + ids.str.removeprefix("chr") + ":" + described["start"] + end
    return ids.mask(ids == "", described["entrez"]) if "entrez" in labels else ids


def _annotation(described: pd.DataFrame, labels: dict[str, int]) -> pd.DataFrame:
    """Keep what the file says of each feature. featureCounts lists every exon, joined by ``;``."""
    known = pd.DataFrame(index=described.index)
    if "gene" in labels and labels["gene"] != labels["id"]:
        known["gene"] = described["gene"]
    if "chromosome" in labels and "start" in labels:
        known["chromosome"] = described["chromosome"].str.replace(";.*", "", regex=True)
        ends = described["end" if "end" in labels else "start"].str.replace(".*;", "", regex=True)
        known["start"] = to_numbers(described["start"].str.replace(";.*", "", regex=True), ".")
        known["end"] = to_numbers(ends, ".")
    return known
