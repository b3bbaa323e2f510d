"""Read a sample sheet: one row per sample, with ids as text."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from omicsweave.config.blocks import SampleTable
from omicsweave.errors import InputError
from omicsweave.io.dialects import SHEET, recognise
from omicsweave.io.flags import unflagged
from omicsweave.io.numbers import NO_NUMBER, decimal_mark, is_missing, looks_numeric, to_numbers
from omicsweave.io.reading import Reading
from omicsweave.io.tables import Table, bare_name, masked, named_column, open_table

ID_HEADINGS = ("sampleid", "sample", "samplename", "id")
#: The GDC heads each column with the table that it comes from.
TABLE_PREFIX = r"^(project|cases|demographic|diagnoses|treatments|exposures)\."
#: A measurement or a date.
NOT_AN_ID = r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Sheet:
    """A sheet's cells as text, NaN where missing, indexed by line number."""

    label: str
    cells: pd.DataFrame
    id_column: str
    #: The decimal mark that the config gives or the numbers prove, if any.
    decimal: str | None
    delimiter: str
    reading: Reading
    #: Columns that were left out, since one patient's rows differ in them; each with an example.
    varying: Mapping[str, str] = field(default_factory=dict)


def read_sheet(spec: SampleTable) -> Sheet:
    """Read a table of samples or patients, or the sample descriptions of a GEO series matrix."""
    with open_table(spec) as table:
        dialect = recognise(table, None) or SHEET
        reading = Reading(table.container or dialect.name)
        if any(row[:1] == ["!Sample_geo_accession"] for row in table.preamble):
            cells, ids = _series_samples(table), "geo_accession"
            reading.taken_for = "GEO series matrix"
        elif spec.get("samples_in") == "columns" or table.header[0] == "Hybridization REF":
            cells, ids = _transposed(table), "sample"
            reading.taken_for += " with samples in columns"
        else:
            at = dialect.find(table, "id")
            at = _id_position(table) if at is None else at
            table.rename(_distinct(table.header))
            cells, ids = table.frame(), table.header[at]
    reading.rows, reading.columns = cells.shape
    if flags := dialect.flags_in(table):
        cells = cells[unflagged(table, flags, cells.iloc[:, list(flags)], None, reading)]
    cells = masked(cells, spec)
    cells = cells.loc[:, cells.notna().any() | ~cells.columns.str.fullmatch(r"column \d+")]
    if cells.empty:
        raise InputError(f"{table.label} has a header but no samples.")
    varying: dict[str, str] = {}
    if dialect.repeats_patients:
        cells, varying = _folded(cells, ids, reading)
        short = cells.columns.str.replace(TABLE_PREFIX, "", regex=True)
        needed = short.duplicated(keep=False) | (cells.columns == ids)
        cells.columns = cells.columns.where(needed, short)
    flat = pd.Series(pd.unique(cells.to_numpy().ravel()), dtype="str").dropna()
    decimal = spec.get("decimal") or decimal_mark(flat, doubt_points=False)[0]
    return Sheet(table.label, cells, ids, decimal, table.delimiter, reading, varying)


def _folded(cells: pd.DataFrame, ids: str, reading: Reading) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give each patient one row, and return the columns in which their rows differ."""
    patients = cells.groupby(ids, sort=False)
    levels = cells.apply(lambda column: column.str.casefold()).groupby(cells[ids]).nunique()
    varying = {name: column.idxmax() for name, column in levels.items() if column.max() > 1}
    reading.skip("column", varying, "that differ between one patient's rows")
    firsts = cells.index[cells[ids].notna() & ~cells[ids].duplicated()]
    reading.unused_rows["merged with the patient's first"] += len(cells) - len(firsts)
    return patients.first().reset_index().set_axis(firsts).drop(columns=list(varying)), varying


def _id_position(table: Table) -> int:
    """Take the first column, unless it cannot hold ids and another is headed as if it does."""
    first, named = table.id_position(), table.find(*ID_HEADINGS)
    cells = [row[first] for row in table.head if row[first:]]
    unfit = len(set(cells)) < len(cells) or any(re.fullmatch(NOT_AN_ID, cell) for cell in cells)
    # cBioPortal's sample sheet starts with the patient.
    displaced = unfit or table.header[first] == "PATIENT_ID"
    return named if displaced and named is not None else first


def _distinct(names: list[str]) -> list[str]:
    """Name unnamed columns by their number, and number the repeats of a name."""
    seen: Counter[str] = Counter()
    distinct = []
    for at, name in enumerate(names):
        seen[name] += 1
        numbered = name if seen[name] == 1 else f"{name}_{seen[name]}"
        distinct.append(numbered if name else f"column {at + 1}")
    return distinct


def _transposed(table: Table) -> pd.DataFrame:
    rows = table.frame()
    rows = rows[rows.iloc[:, 0] != "Composite Element REF"]
    cells = rows.iloc[:, 1:].T.set_axis(_distinct(rows.iloc[:, 0].tolist()), axis="columns")
    return cells.rename_axis("sample").reset_index().astype("str")


def _series_samples(table: Table) -> pd.DataFrame:
    """Parse each characteristic by its own key, since a sample that omits one shifts the rest."""
    rows = [row for row in table.preamble if row and row[0].startswith("!Sample_")]
    accessions = next(row[1:] for row in rows if row[0] == "!Sample_geo_accession")
    samples: list[dict[str, str]] = [{"geo_accession": name} for name in accessions]
    plain = [row for row in rows if not row[0].startswith("!Sample_characteristics")]
    for name, row in zip(_distinct([row[0] for row in plain]), plain, strict=True):
        if not name.startswith("!Sample_contact"):
            for sample, cell in zip(samples, row[1:], strict=False):
                sample[name.removeprefix("!Sample_")] = cell
    for row in rows:
        if row[0].startswith("!Sample_characteristics"):
            for sample, cell in zip(samples, row[1:], strict=False):
                key, colon, value = cell.partition(":")
                if cell:
                    sample |= {key.strip(): value.strip()} if colon else {"characteristics": cell}
    return pd.DataFrame(samples, dtype="str")


def typed_column(cells: pd.Series, sheet: Sheet, *, needed: bool = False) -> pd.Series:
    """Return a column as floats if it holds only numbers and missing values, or else as text.

    Zero-padded codes and truth values stay text. If a ``needed`` column holds nearly only
    numbers, the cell that spoils it is named.
    """
    present = cells[~is_missing(cells, NO_NUMBER)]
    numeric = looks_numeric(present) & present.str.contains(r"\d")
    if present.empty or present.str.fullmatch(r"0\d+").any():
        return cells if cells.notna().any() else cells.astype(float)
    own, doubtful = decimal_mark(present, doubt_points=sheet.delimiter == ";")
    decimal = own or sheet.decimal
    numbers = pd.Series(to_numbers(cells, decimal or "."), cells.index, name=cells.name)
    spoilt = present[~numeric | numbers[present.index].isna()]
    place = f"{sheet.label}, column '{cells.name}'"
    if needed and 0 < len(spoilt) <= len(present) / 4 and present[numeric].nunique() > 6:
        raise InputError(
            f"{place}: '{spoilt.iloc[0]}' (sample '{spoilt.index[0]}') is not a number, though "
            "most others are. Correct it, or list it under `missing_values`."
        )
    if needed and doubtful and not decimal:
        raise InputError(
            f"{place}: '{doubtful}' may hold a decimal mark or a thousands separator. Say which "
            "mark is the decimal one, with `decimal: '.'` or `decimal: ','`."
        )
    return cells if len(spoilt) or (doubtful and not decimal) else numbers


def column_of(sheet: Sheet, name: str, key: str) -> str:
    """Return the sheet's spelling of the column that the config's ``key`` names."""
    short = re.sub(TABLE_PREFIX, "", name)
    if short in sheet.cells:
        return name if name in sheet.cells else short
    for column, patient in sheet.varying.items():
        if bare_name(name) in (bare_name(column), bare_name(re.sub(TABLE_PREFIX, "", column))):
            raise InputError(
                f"`{key}`: the rows of '{patient}' in {sheet.label} differ in '{column}'. Keep "
                "the row of each patient that holds the value to use."
            )
    return named_column(sheet.cells.columns, name, sheet.label, key)
