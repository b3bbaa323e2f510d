"""Read tables with one row per observation."""

import re

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError, examples
from omicsweave.io.cells import Converter
from omicsweave.io.dialects import TOTALS, Dialect
from omicsweave.io.flags import unflagged
from omicsweave.io.genes import plain_chromosomes
from omicsweave.io.matrix import Matrix, coded_levels, sample_in_name
from omicsweave.io.numbers import to_numbers
from omicsweave.io.reading import Reading
from omicsweave.io.streams import check_cells
from omicsweave.io.tables import Table, masked

#: The config's key for each role that a user may have to name.
KEYS = {"sample": "sample_id_column", "id": "id_column", "value": "value_column"}
#: The roles that each shape of list cannot do without.
NEEDED = {"long": ("sample", "id", "value"), "mutations": ("sample", "id"), "segments": ("value",)}
#: Roles whose cells are numbers.
NUMERIC = ("value", "start", "end", "markers", "position")


def positions_of(table: Table, spec: BlockFile, dialect: Dialect) -> dict[str, int]:
    """Return the column of each role that the table has: the config's, or else the layout's."""
    found = {role: dialect.find(table, role) for role in dialect.columns}
    found["value"] = table.find(*dialect.value_headings(spec["kind"]))
    named = {role: (spec.get(key), key) for role, key in KEYS.items()}
    found |= {role: table.column(str(name), key) for role, (name, key) in named.items() if name}
    return {role: at for role, at in found.items() if at is not None}


def read_rows(
    table: Table, spec: BlockFile, dialect: Dialect, file_sample: str, reading: Reading, alone: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Return the unflagged rows with a column per role, and every sample that the file names.

    A table without a column of samples is that of ``file_sample``. A file that is not ``alone`` may
    have all its rows flagged.
    """
    at = positions_of(table, spec, dialect)
    flags = dialect.flags_in(table, spec.get("ignore_flags"))
    if dialect.shape == "segments" and "sample" not in at and _starts_with_sample(table, at):
        at["sample"] = 0
    _require(table, dialect, at)
    cells = table.frame([*at.values(), *flags])
    rows = cells.iloc[:, : len(at)].set_axis(list(at), axis="columns")
    reading.rows += len(rows)
    if not reading.columns:
        _describe_columns(table, at, {*at.values(), *flags}, reading)
    if "sample" in at:
        written = (name for name in rows["sample"].unique() if not re.fullmatch(f"{TOTALS}|", name))
        names = {name: sample_in_name(name, spec.get("sample_pattern")) for name in written}
        rows["sample"] = rows["sample"].map(names).astype("str")
    else:
        rows["sample"] = pd.Series(file_sample, rows.index, dtype="str")
    named = rows["sample"].notna().to_numpy()
    reading.unused_rows["without a sample, or outside `sample_pattern`"] += int((~named).sum())
    rows = rows[named]
    kept = unflagged(table, flags, cells.iloc[named, len(at) :], None, reading, alone=alone)
    samples, rows = list(rows["sample"].unique()), rows[kept]
    if "chromosome" in rows:
        rows["chromosome"] = _chromosomes(rows["chromosome"])
    for role in (role for role in NUMERIC if role in rows):
        if role != "value" or spec["kind"] != "categorical":
            # Positions and numbers of markers are whole, so a comma in them is no decimal mark.
            converter = Converter(table, spec["kind"] if role == "value" else "counts")
            rows[role] = converter.frame(rows[role].to_frame(table.header[at[role]]))[:, 0]
    return rows, samples


def _chromosomes(cells: pd.Series) -> pd.Series:
    """Spell chromosomes as the gene table does, also where a spreadsheet took them for numbers."""
    written = pd.Series(cells.unique(), dtype="str")
    names = written.str.normalize("NFKC")
    numbers = pd.Series(to_numbers(names.str.replace(",", "."), "."))
    names = plain_chromosomes(names.mask(numbers.notna(), numbers.astype("str")))
    return cells.map(dict(zip(written, names, strict=True))).astype("str")


def _starts_with_sample(table: Table, at: dict[str, int]) -> bool:
    """A SEG file starts with the sample, under any heading."""
    return 0 not in at.values() and table.header[0] not in ("", "Unnamed: 0")


def _require(table: Table, dialect: Dialect, at: dict[str, int]) -> None:
    if dialect.shape == "segments" and not {"chromosome", "start", "end"} <= at.keys():
        raise InputError(
            f"{table.label}: segments need columns named chromosome, start and end; it has "
            f"{examples(table.header, 8)}. Rename them."
        )
    for role in NEEDED[dialect.shape]:
        if role not in at:
            free = [name for column, name in enumerate(table.header) if column not in at.values()]
            raise InputError(
                f"{table.label} was taken for {dialect.name}, but the column with the {role}s is "
                f"unknown. Choose one of {examples(free or table.header, 12)} with `{KEYS[role]}`."
            )


def _describe_columns(table: Table, at: dict[str, int], used: set[int], reading: Reading) -> None:
    names = {role: f"'{table.header[column]}'" for role, column in at.items()}
    samples = f"samples in {names['sample']}" if "sample" in at else "samples by file name"
    reading.ids = f"{names.get('id', 'positions')}; {samples}"
    reading.values = names.get("value") or names.get("variant_class") or "each row is a mutation"
    reading.columns = len(table.header)
    unused = (name for column, name in enumerate(table.header) if column not in used)
    reading.skip("column", unused, "not needed")


def tidy_matrix(label: str, rows: pd.DataFrame, spec: BlockFile, reading: Reading) -> Matrix:
    """Turn rows of ``sample``, ``id`` and ``value`` into a matrix."""
    if "entrez" in rows:
        rows["id"] = rows["id"].mask(rows["id"] == "", rows["entrez"])
    keys = [role for role in ("id", "key") if role in rows]
    distinct = rows.drop_duplicates(["sample", *keys, "value"])
    reading.unused_rows["that repeat a value"] += len(rows) - len(distinct)
    rows = distinct
    for line, row in rows[rows.duplicated(["sample", *keys])].head(1).iterrows():
        raise InputError(
            f"{label}, line {line}: sample '{row['sample']}' has a second value for "
            f"'{row['id']}'. Keep one row for each, or name a column of finer ids as `id_column`."
        )
    numbers, levels = rows[["value"]].to_numpy(), None
    if spec["kind"] == "categorical":
        numbers, levels = coded_levels(masked(rows[["value"]], spec))
    row_at = rows.groupby(keys, sort=False).ngroup().to_numpy()
    firsts, (column_at, samples) = rows.drop_duplicates(keys), pd.factorize(rows["sample"])
    check_cells(label, len(firsts) * len(samples))
    values = np.full((len(firsts), len(samples)), np.nan)
    values[row_at, column_at] = numbers[:, 0]
    features, genes = pd.Index(firsts["id"]), firsts.filter(["gene"])
    return Matrix(
        label, values, features, samples, genes, levels=levels, layout="long table", reading=reading
    )
