"""The supplementary workbook: the report's tables, one per sheet."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from omicsweave.io.output import atomic


@dataclass(frozen=True)
class Sheet:
    """A table, or its first rows, and where the whole of it is."""

    name: str
    title: str
    table: pd.DataFrame
    total_rows: int
    file: str


def write_workbook(path: Path, sheets: Sequence[Sheet]) -> None:
    """Write the sheets after a list of contents. Text stays text, even if it starts with ``=``."""
    names = [
        re.sub(r"[^\w .+-]", "_", f"S{number} {sheet.name}")[:31]
        for number, sheet in enumerate(sheets, 1)
    ]
    contents = pd.DataFrame(
        [
            (name, s.title, len(s.table), s.total_rows, s.file)
            for name, s in zip(names, sheets, strict=True)
        ],
        columns=["sheet", "table", "rows here", "rows in the file", "file"],
    )
    with atomic(path) as partial, Workbook(partial, {"in_memory": True}) as workbook:
        # A fixed date, so that the same results give the same file.
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})
        bold = workbook.add_format({"bold": True})
        _fill(workbook.add_worksheet("Contents"), contents, bold)
        for name, sheet in zip(names, sheets, strict=True):
            _fill(workbook.add_worksheet(name), sheet.table, bold)


def _fill(worksheet: Any, table: pd.DataFrame, bold: Any) -> None:
    worksheet.freeze_panes(1, 1)
    for column, (name, values) in enumerate(table.items()):
        worksheet.write_string(0, column, str(name), bold)
        width = len(str(name))
        for row, value in enumerate(values.tolist(), 1):
            if isinstance(value, bool):
                worksheet.write_boolean(row, column, value)
            elif isinstance(value, int | float) and abs(value) < float("inf"):
                worksheet.write_number(row, column, value)
            elif not pd.isna(value):
                worksheet.write_string(row, column, str(value))
                width = max(width, len(str(value)))
        worksheet.set_column(column, column, min(max(width, 10) + 2, 60))
