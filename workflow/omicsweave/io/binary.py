"""Workbooks, Parquet and R data files."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples, suggest
from omicsweave.io.streams import check_cells, check_expansion

WORKBOOK, PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), (b"PAR1",)
R_DATA = (b"RDX2\n", b"RDX3\n", b"X\n\x00\x00")
#: Memory that one cell of a worksheet takes while it is read.
WORKBOOK_CELL_BYTES = 100


def as_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """Write typed rows as the lines of a TSV, so that one reader serves every format."""
    return ("\t".join(map(_cell_text, row)) + "\n" for row in rows)


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    text = re.sub(r"[\t\r\n]+", " ", str(value))
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def worksheet_rows(content: bytes, label: str, worksheet: str | None) -> list[list[Any]]:
    """Return the rows of the named worksheet, or of the first visible one that holds a table."""
    import python_calamine as calamine

    if content.startswith(WORKBOOK[0]):
        _check_workbook(content, label)
    merges = b"application/vnd.oasis" not in content[:100]
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if worksheet is not None and worksheet not in book.sheet_names:
            hint = suggest(worksheet, book.sheet_names)
            raise InputError(f"{label} has no worksheet '{worksheet}'. {hint}")
        visible = calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=merges)
            for name in ([worksheet] if worksheet else names)
        ]
    except calamine.CalamineError as error:
        raise InputError(f"{label} cannot be read as a workbook ({error}). Save it anew.") from None
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    if not tables or not tables[0].height:
        return []
    rows = tables[0].to_python(skip_empty_area=False)
    # A cell that is merged down a column speaks for each of its rows.
    for (top, left), (bottom, right) in tables[0].merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _check_workbook(content: bytes, label: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(label, len(content), sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                check_cells(f"{label} ({name})", width * int(corner[2]), WORKBOOK_CELL_BYTES)


def parquet_frame(stream: Any, label: str) -> pd.DataFrame:
    """Read Parquet. An index that pandas stored becomes the first column."""
    import pyarrow
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(stream)
        check_cells(label, parquet.metadata.num_rows * parquet.metadata.num_columns, 16)
        frame = parquet.read(use_threads=False).to_pandas(self_destruct=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{label} cannot be read as Parquet ({error}). Write it anew.") from None
    return _with_index_column(frame)


def r_frame(content: bytes, label: str, wanted: str | None) -> pd.DataFrame:
    """Read a matrix, data frame or named vector of an RData or RDS file. No R code is run."""
    import rdata

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = rdata.conversion.convert(rdata.parser.parse_data(content))
    except (ValueError, NotImplementedError, EOFError, IndexError, AssertionError) as error:
        raise InputError(f"{label} cannot be read as R data ({error}). Export a TSV.") from None
    around: Any = None
    for part in filter(None, re.split(r"[$/]", wanted or "")):
        found = vars(found) if isinstance(found, SimpleNamespace) else found
        if not isinstance(found, Mapping) or part not in found:
            names = found if isinstance(found, Mapping) else ()
            raise InputError(f"{label} has no object '{part}'. {suggest(part, names)}")
        around, found = found, found[part]
    while isinstance(found, Mapping):
        if len(found) != 1:
            raise InputError(f"{label} holds {examples(found, 12)}. Choose one with `object`.")
        found = next(iter(found.values()))
    if isinstance(found, SimpleNamespace):  # An ExpressionSet, or its phenoData.
        found = found.assayData["exprs"] if hasattr(found, "assayData") else vars(found).get("data")
    if hasattr(found, "to_pandas"):
        unnamed = found.ndim == 2 and found.dims[1] not in found.coords
        found = found.to_pandas()
        found = found.rename(columns=lambda at: f"sample{at + 1}") if unnamed else found
    if np.ndim(found) == 1:
        found = _vector_frame(found, around, re.split(r"[$/]", wanted or "value")[-1])
    if not isinstance(found, pd.DataFrame):
        raise InputError(f"{label}: '{wanted}' is no table with row and column names.")
    return _with_index_column(found)


def _vector_frame(vector: Any, around: Any, name: str) -> pd.DataFrame | None:
    """Make a column of a vector. One without names goes by the rows of the matrices beside it."""
    if isinstance(vector, pd.Series):
        return vector.to_frame(name)
    for other in around.values() if around else ():
        if np.ndim(other) == 2 and len(other) == len(vector):
            rows = (other.to_pandas() if hasattr(other, "to_pandas") else other).index
            return pd.DataFrame({name: np.asarray(vector)}, index=rows)
    return None


def _with_index_column(frame: pd.DataFrame) -> pd.DataFrame:
    numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    # Whole numbers beside nothing but measurements are ids, such as Entrez's, unless they count.
    if numbered and frame.shape[1] and pd.api.types.is_float_dtype(frame.dtypes.iloc[0]):
        numbered = frame.index.is_monotonic_increasing and frame.index.max() <= len(frame)
    frame = frame if numbered else frame.reset_index(allow_duplicates=True)
    return frame.set_axis([str(name) for name in frame.columns], axis="columns")
