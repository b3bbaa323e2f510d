"""Read files that hold one sample each, and join them."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError, examples
from omicsweave.io.columns import assign_columns
from omicsweave.io.dialects import DETECTION, MATRIX, ONE_SAMPLE, QUANTITIES, Dialect
from omicsweave.io.matrix import Matrix
from omicsweave.io.numbers import looks_numeric
from omicsweave.io.reading import Reading
from omicsweave.io.streams import check_cells
from omicsweave.io.tables import Table, bare_name
from omicsweave.io.wide import read_wide

#: The most columns of a file that is taken for one sample's by their headings.
MAX_WIDTH = 12


def is_one_sample(table: Table, spec: BlockFile, known: Collection[str]) -> bool:
    """Say whether a lone file of no known layout holds one sample, and is no matrix."""
    if (
        spec.get("samples_in")
        or len(table.header) > MAX_WIDTH
        or any(name in known for name in table.header)
    ):
        return False
    if len(table.header) == 2:
        return _lacks_header(table)
    return sum(bool(QUANTITIES.fullmatch(bare_name(name))) for name in table.header) > 1


def _lacks_header(table: Table) -> bool:
    """Say whether the first row holds an id and numbers, as any other does."""
    first = pd.Series(table.header[1:], dtype="str")
    return bool(table.header[0]) and bool((looks_numeric(first) | (first == "NA")).all())


def read_one_sample(table: Table, spec: BlockFile, dialect: Dialect, sample: str) -> Matrix:
    """Read a sample's ids, and the column that the config or the layout names, or the only one."""
    if dialect.headings or _lacks_header(table):
        numbered = (f"column {n}" for n in range(2, len(table.header) + 1))
        table.unread_header([*dialect.headings] or ["column 1", *numbered])
    spec = spec | {"sample_pattern": None}
    wanted = table.header[_value_position(table, spec, dialect)]
    others = [name for name in table.header if name not in (wanted, "")]
    ignored = [name for name in others if not DETECTION.fullmatch(name)]
    matrix = read_wide(
        table, spec | {"value_column": None, "annotation_columns": ignored}, [wanted]
    )
    matrix.take_samples(np.array([0]))
    matrix.samples, matrix.layout = pd.Index([sample], dtype="str"), "files"
    reading = matrix.reading
    reading.undetected = Counter({sample: reading.undetected.total()})
    reading.taken_for, reading.values = dialect.name, f"'{wanted}'"
    reading.skip("column", reading.skipped.pop(("column", "of annotation"), ()), "not needed")
    return matrix


def _value_position(table: Table, spec: BlockFile, dialect: Dialect) -> int:
    if named := str(spec.get("value_column") or ""):
        if named.isdigit() and named not in table.header and 0 < int(named) <= len(table.header):
            return int(named) - 1
        return table.column(named, "value_column")
    if (at := table.find(*dialect.value_headings(spec["kind"]))) is not None:
        return at
    numeric = list(assign_columns(table, spec, MATRIX, (), Reading()).samples)
    if len(numeric) > 1:
        raise InputError(
            f"{table.label} was taken for one sample's file, but has numbers in "
            f"{examples([table.header[at] for at in numeric], 8)}. Name the one with the values as "
            "`value_column`; if it is a matrix, set `samples_in`, and choose it alone with `files`."
        )
    return numeric[0]


def join_samples(label: str, parts: Iterable[Matrix], count: int) -> Matrix:
    """Join ``count`` matrices of one sample each, on their feature ids."""
    columns, names, annotations, readings = [], [], [], []
    features = pd.Index([], dtype="str")
    for one in parts:
        rows: np.ndarray | slice = slice(0, len(one.features))
        if not one.features.equals(features):
            rows, new = _rows_among(one.features, features)
            features = features.append(one.features[new])
            annotations.append(one.annotation[new])
        check_cells(label, len(features) * count, 16)
        columns.append((rows, one.values[:, 0].copy()))
        names.append(one.samples[0])
        readings.append(one.reading)
    values = np.full((len(names), len(features)), np.nan)
    for sample, (rows, column) in zip(values, columns, strict=True):
        sample[rows] = column
    reading = max(readings, key=lambda one: one.rows)
    sorts = {(one.taken_for, one.values) for one in readings}
    if len({name for name, _ in sorts} - {ONE_SAMPLE.name}) > 1:
        raise InputError(
            f"{label} mixes files of several sorts: {examples(sorted(name for name, _ in sorts))}. "
            "Choose one with `files`."
        )
    reading.values = reading.values if len(sorts) == 1 else "each file's column of numbers"
    reading.undetected = sum((one.undetected for one in readings), Counter())
    annotation = pd.concat(annotations, ignore_index=True)
    matrix = Matrix(label, values.T, features, pd.Index(names), annotation, layout="files")
    matrix.heading, matrix.reading = one.heading, reading
    return matrix


def _rows_among(ids: pd.Index, features: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Place ids among the features so far, new ones after them. A repeat pairs with a repeat."""

    def numbered(index: pd.Index) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([index, index.to_series().groupby(level=0).cumcount()])

    rows = numbered(features).get_indexer(numbered(ids)) if len(features) else np.full(len(ids), -1)
    new = rows < 0
    rows[new] = len(features) + np.arange(new.sum())
    return rows, new
