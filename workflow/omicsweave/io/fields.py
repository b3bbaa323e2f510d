"""Cut text into lines, and lines into fields."""

import io
import re
from collections import deque
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from omicsweave.errors import InputError
from omicsweave.io import streams

MAX_CELL_LINES = 1000
#: So many adjacent columns are copied faster row by row than cell by cell.
LONG_RUN = 50
INVISIBLE = " \0\t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
#: ASCII's separators of records and of units, which no text holds.
END, UNUSED = "\x1e", "\x1f"


class Lines:
    """The lines of a text that are still to be read, one by one or in blocks."""

    def __init__(self, text: io.TextIOBase, label: str) -> None:
        self.text, self.label = text, label
        #: Lines that were put back.
        self.pending: deque[str] = deque()

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        line = (
            self.pending.popleft() if self.pending else self.text.readline(streams.MAX_LINE_BYTES)
        )
        if not line:
            raise StopIteration
        if len(line) == streams.MAX_LINE_BYTES:
            raise InputError(
                f"{self.label} has a line of over {streams.MAX_LINE_BYTES // 2**20} MiB, which is "
                "beyond the limit. Save the table with features in rows."
            )
        return line

    def block(self, size: int = 0) -> str:
        """Return whole rows of about this many characters, or else one; nothing at the end."""
        parts = []
        if size:
            parts = [*self.pending, self.text.read(size)]
            self.pending.clear()
        parts.append(next(self, ""))
        # A quoted cell may hold line ends.
        quotes = sum(part.count('"') for part in parts if '"' in part)
        for line in islice(self, MAX_CELL_LINES if quotes % 2 else 0):
            parts.append(line)
            if line.count('"') % 2:
                break
        return "".join(parts)


class Fields(NamedTuple):
    """Rows of any lengths, as one array in which a null ends each row."""

    cells: pa.Array
    #: For each row: its first cell, its number of cells, and the number of its last line.
    starts: np.ndarray
    widths: np.ndarray
    lines: np.ndarray

    def only(self, rows: np.ndarray) -> "Fields":
        """Keep the marked rows."""
        return Fields(self.cells, self.starts[rows], self.widths[rows], self.lines[rows])

    def take(self, columns: list[int] | np.ndarray) -> pa.Array:
        """Return these columns, row after row; null where a row is too short."""
        short = self.widths.min(initial=2**31) <= np.max(columns)
        if not short and len(columns) >= LONG_RUN and (np.diff(columns) == 1).all():
            runs = self.starts + columns[0], np.full_like(self.starts, len(columns))
            return pa.LargeListViewArray.from_arrays(*runs, self.cells).flatten()
        steps = np.minimum(columns, self.widths[:, None]) if short else columns
        return self.cells.take((self.starts[:, None] + steps).ravel())

    def rows(self) -> list[list[str]]:
        """Return each row's trimmed cells."""
        cells = trimmed(self.cells).tolist() if len(self.starts) else []
        return [cells[at : at + n] for at, n in zip(self.starts, self.widths, strict=True)]


def trimmed(cells: pa.Array) -> Any:
    """Return cells as pandas' text, unpadded and with each accent and space spelt one way."""
    cells = pc.utf8_trim(cells.fill_null(""), INVISIBLE)
    text = pd.array(cells, dtype="str")
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return text
    return pd.Series(text).str.normalize("NFC").str.replace("\N{NO-BREAK SPACE}", " ").array


def count_lines(text: str) -> int:
    """Count line ends, in a third of the time of `str.count`."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _cell_per_line(text: str, delimiter: str) -> bytes:
    """Put `END` after each row and a line end for each delimiter, without holding up threads."""
    mark = delimiter if delimiter.isascii() else UNUSED
    text = text.replace(END, " ").replace(UNUSED, " ").replace(delimiter, mark)
    codes = np.frombuffer(text.encode().replace(b"\n", f"\n{END}\n".encode()), np.uint8)
    return (codes ^ (codes == ord(mark)) * np.uint8(ord(mark) ^ ord("\n"))).tobytes()


def split_fields(text: str, delimiter: str, label: str, before: int = 0) -> Fields:
    """Split the lines that follow line number ``before``.

    Arrow is given each cell on a line of its own. So rows may differ in length, a run of spaces
    can be one delimiter, and a wide table costs no more per cell than a narrow one.
    """
    text = text if text.endswith("\n") else text + "\n"
    data, quoted = _cell_per_line(text, delimiter), '"' in text
    data = re.sub(b'\n +"', b'\n"', data) if quoted and b' "' in data else data
    cells = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, column_names=["cell"], block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=UNUSED, quote_char=quoted and '"', ignore_empty_lines=delimiter == " "
        ),
        csv.ConvertOptions(
            column_types={"cell": pa.string()},
            null_values=[END],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )["cell"].chunk(0)
    if cells[-1].is_valid:  # A quote was left open.
        cells = pa.concat_arrays([cells, pa.nulls(1, pa.string())])
    if " " in text:
        cells = pc.ascii_trim(cells, " ")
    ends = pc.indices_nonzero(cells.is_null()).to_numpy().astype(int)
    starts, lines = np.append(0, ends[:-1] + 1), np.arange(1, len(ends) + 1)
    if quoted and len(cells) != data.count(b"\n"):
        for written, meant in ((f"\n{END}\n", END), ("\n", delimiter), (END, "\n")):
            cells = pc.replace_substring(cells, written, meant)
        breaks, marks = (pc.count_substring(cells, x).fill_null(0) for x in ("\n", delimiter))
        lines = np.minimum(lines + np.cumsum(breaks)[ends], count_lines(text))
        spans, swallowed = np.diff(lines, prepend=0), np.maximum.reduceat(np.array(marks), starts)
        for row in np.flatnonzero((spans > 1) & (swallowed >= (ends - starts).clip(2) + spans))[:1]:
            raise InputError(
                f"{label}, line {before + lines[row] - spans[row] + 1}: a quotation mark is never "
                "closed. Close or remove the stray quote."
            )
    return Fields(cells, starts, ends - starts, before + lines)
