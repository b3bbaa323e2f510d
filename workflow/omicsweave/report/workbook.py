"""The supplementary workbook: the report's tables, one per sheet.

XlsxWriter makes the file, its sheets and their headers. It spends ten microseconds on a cell, and
a genome-wide study has millions, so the rows are written a column at a time and put in afterwards.
"""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from omicsweave.io.output import atomic
from omicsweave.report.packing import as_arrow, by_level, joined

#: Excel's limits on a sheet's name and on a cell's text.
NAME_LENGTH, TEXT_LENGTH = 31, 32_767
#: What XML cannot hold, and what Excel would take for its escape.
UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class Sheet:
    """A table, or its first rows, and where the whole of it is."""

    #: Words that name it, of which the first are left out as far as Excel's limit demands.
    name: str
    title: str
    table: pd.DataFrame
    total_rows: int
    file: str


def write_workbook(path: Path, sheets: Sequence[Sheet]) -> None:
    """Write the sheets after a list of contents. Text stays text, even if it starts with ``=``."""
    names = [_sheet_name(number, sheet.name) for number, sheet in enumerate(sheets, 1)]
    contents = pd.DataFrame(
        [
            (name, s.title, len(s.table), s.total_rows, s.file)
            for name, s in zip(names, sheets, strict=True)
        ],
        columns=["sheet", "table", "rows here", "rows in the file", "file"],
    )
    tables = {"Contents": contents} | {n: s.table for n, s in zip(names, sheets, strict=True)}
    files = {f"xl/worksheets/sheet{n}.xml": table for n, table in enumerate(tables.values(), 1)}
    with (
        zipfile.ZipFile(_with_headers(tables)) as headed,
        atomic(path) as partial,
        zipfile.ZipFile(partial, "w") as book,
    ):
        for member in headed.infolist():
            content = headed.read(member)
            if member.filename in files:
                content = _filled(content, files[member.filename])
            book.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _sheet_name(number: int, name: str) -> str:
    """Keep whole words only: the contents give every sheet's full title."""
    words = re.sub(r"[^\w .+-]", "_", name).split()
    options = (" ".join([f"S{number}", *words[start:]]) for start in range(len(words) + 1))
    return next(option for option in options if len(option) <= NAME_LENGTH)


def _with_headers(tables: dict[str, pd.DataFrame]) -> io.BytesIO:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        # A fixed date, so that the same results give the same file.
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})
        bold = workbook.add_format({"bold": True})
        for name, table in tables.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 1)
            first = table.head(50).to_numpy(dtype=object).T
            for column, (title, values) in enumerate(zip(table.columns, first, strict=True)):
                sheet.write_string(0, column, str(title), bold)
                width = max(len(text) for text in [str(title), *values] if isinstance(text, str))
                sheet.set_column(column, column, min(max(width, 10) + 2, 60))
    return file


def _filled(sheet: bytes, table: pd.DataFrame) -> bytes:
    """Put a table's rows under the header of a sheet's XML."""
    if table.empty:
        return sheet
    cells = [_cells(column) for _, column in table.items()]
    rows = joined(pc.binary_join_element_wise("<row>", *cells, "</row>", ""))
    extent = f'<dimension ref="A1:{xl_rowcol_to_cell(len(table), len(cells) - 1)}"/>'
    above, end, below = re.sub(b"<dimension [^>]*>", extent.encode(), sheet).partition(
        b"</sheetData>"
    )
    return b"".join([above, rows, end, below])


def _cells(column: pd.Series) -> pa.Array:
    values = as_arrow(column)
    if column.dtype.kind in "if" and not pc.any(pc.is_inf(values)).as_py():
        numbers = values.cast(pa.string())
        return pc.binary_join_element_wise("<c><v>", numbers, "</v></c>", "").fill_null("<c/>")
    text = isinstance(column.dtype, pd.StringDtype)
    return by_level(values, _texts if text else lambda some: map(_cell, some), "<c/>")


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return f'<c t="b"><v>{value:d}</v></c>'
    if isinstance(value, int | float) and np.isfinite(value):
        return f"<c><v>{value!r}</v></c>"
    return _texts([str(value)])[0]


def _texts(values: list[str]) -> list[str]:
    """Escape all at once, kept apart by a character that no file can hold."""
    joined = escape("\ud800".join(value[:TEXT_LENGTH] for value in values))
    joined = UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", joined)
    cell = '<c t="inlineStr"><is><t xml:space="preserve">%s</t></is></c>'
    return [cell % text for text in joined.split("\ud800")]
