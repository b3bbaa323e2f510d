"""Open a table, whatever its format and whatever stands above its header."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from omicsweave.config.blocks import TableFile
from omicsweave.errors import InputError, examples, suggest
from omicsweave.io import binary, h5ad, r_objects
from omicsweave.io.cells import read_cells
from omicsweave.io.fields import Lines, count_lines, split_fields
from omicsweave.io.layout import (
    HEAD_ROWS,
    PREAMBLE_MARKS,
    filled,
    find_delimiter,
    find_header,
    read_top,
)
from omicsweave.io.numbers import is_missing, looks_numeric, missing_words
from omicsweave.io.streams import Source, Unpacked, path_of, sources_at, unpacked


@dataclass
class Table:
    """An open table. ``lines`` yields all that lies below the header, once."""

    label: str
    spec: TableFile
    header: list[str]
    #: The rows above the header, and the first rows below it.
    preamble: list[list[str]]
    head: list[list[str]]
    delimiter: str
    lines: Lines
    #: The number of the last line that is not in ``lines``, counted from 1.
    header_line: int
    share_read: Callable[[], float]
    #: The whole table with its own types, for Parquet, R data and AnnData.
    typed: pd.DataFrame | None = None
    #: The container and its part, such as ``AnnData, X``, where it says which axis has the samples.
    container: str | None = None

    def is_data(self, row: list[str], line: int) -> bool:
        """Say whether a row is neither blank, nor a comment, nor a repeat of the header."""
        width = len(self.header)
        if not any(row) or (filled(row) == 1 and row[0].startswith(PREAMBLE_MARKS)):
            return False
        if any(row[width:]):
            raise InputError(
                f"{self.label}, line {line}: {len(row)} fields, but the header has {width}. Put "
                f"quotes around values that hold {self.delimiter!r}, or set `skip_rows` if the "
                "header was mistaken."
            )
        return row[:width] != self.header

    def skip(self, count: int) -> list[str]:
        """Pass over further rows of the header, and return the first of them."""
        first, self.head = self.head[0], self.head[count:]
        vars(self).pop("words_and_numbers", None)
        while count and (text := self.lines.block()):
            self.header_line += count_lines(text)
            row = split_fields(text, self.delimiter, self.label).rows()[0]
            count -= self.is_data(row, self.header_line)
        return (first + [""] * len(self.header))[: len(self.header)]

    def unread_header(self, names: list[str]) -> None:
        """Take the header for the first row of a file that has none, and name the columns."""
        self.lines.pending.appendleft(self.delimiter.join(self.header) + "\n")
        self.head, self.header_line = [self.header, *self.head], self.header_line - 1
        self.rename(names)

    def column(self, name: str, key: str) -> int:
        """Return the position of the column that the config's ``key`` names."""
        return self.header.index(named_column(self.header, name, self.label, key))

    def find(self, *names: str) -> int | None:
        """Return the position of the first of these columns, whatever its case and punctuation."""
        return next((self._bare[n] for n in map(bare_name, names) if n in self._bare), None)

    @cached_property
    def _bare(self) -> dict[str, int]:
        return {bare_name(name): at for at, name in reversed(list(enumerate(self.header)))}

    def rename(self, header: list[str]) -> None:
        """Give the columns other names."""
        self.header = header
        vars(self).pop("_bare", None)
        vars(self).pop("words_and_numbers", None)

    @cached_property
    def words_and_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """Marks of the cells of the head that are words, and of those that are numbers."""
        width = len(self.header)
        flat = [cell for row in self.head for cell in (row + [""] * width)[:width]]
        cells = pd.Series(flat, dtype="str")
        numbers = looks_numeric(cells).to_numpy(dtype=bool)
        words = ~numbers & ~is_missing(cells, missing_words(self.spec, numeric=True)).to_numpy()
        return words.reshape(-1, width), numbers.reshape(-1, width)

    def id_position(self, named: str | None = None) -> int:
        """Return the ``named`` column of ids, or the first that is neither empty nor a counter."""
        if named:
            return self.column(named, "id_column")
        for position, name in enumerate(self.header[:-1]):
            cells = [row[position] for row in self.head if len(row) > position + 1]
            if name and not name.startswith("Unnamed: "):
                return position
            counter = any(cells == [str(i + first) for i in range(len(cells))] for first in (0, 1))
            after = pd.Series([row[position + 1] for row in self.head[:5] if row[position + 1 :]])
            if any(cells) and not (counter and not looks_numeric(after.astype("str")).all()):
                return position
        return len(self.header) - 1

    def frame(self, positions: Collection[int] | None = None) -> pd.DataFrame:
        """Read the rows as text, indexed by line number; ``positions`` picks columns."""
        wanted = list(range(len(self.header)) if positions is None else positions)
        cells, _ = read_cells(self, wanted, [])
        return cells.set_axis([self.header[at] for at in wanted], axis="columns")


def bare_name(name: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", name.lower())


def named_column(columns: Iterable[str], name: str, label: str, key: str) -> str:
    """Return the column that a config names: exactly, or else but for case and punctuation."""
    columns = list(columns)
    alike = [column for column in columns if bare_name(column) == bare_name(name)]
    if name in columns or len(alike) == 1:
        return name if name in columns else alike[0]
    raise InputError(f"`{key}`: no column '{name}' in {label}. {suggest(name, columns)}")


def read_frame(spec: TableFile) -> pd.DataFrame:
    """Read any table as text, with NaN for missing cells, indexed by line number."""
    with open_table(spec) as table:
        frame = table.frame()
    return masked(frame, spec)


def masked(cells: pd.DataFrame, spec: TableFile) -> pd.DataFrame:
    """Put NaN in the cells of text that hold nothing."""
    flat = pd.Series(cells.to_numpy().ravel(), dtype="str")
    absent = is_missing(flat, missing_words(spec, numeric=False))
    return cells.mask(absent.to_numpy().reshape(cells.shape))


@contextmanager
def open_table(spec: TableFile) -> Iterator[Table]:
    """Open the one table at the ``path`` of ``spec``."""
    with sources_at(path_of(spec), spec.get("files")) as sources:
        if len(sources) > 1:
            names = examples(source.name for source in sources)
            raise InputError(f"{spec['path']} holds {names}. Choose one with `files`.")
        with open_source(sources[0], spec) as table:
            yield table


@contextmanager
def open_source(source: Source, spec: TableFile, kind: str | None = None) -> Iterator[Table]:
    """Open one file as a table. Of a container, a block's ``kind`` takes the values."""
    with unpacked(source) as raw:
        stream = io.BufferedReader(raw, 2**18)
        if (table := _binary_table(stream, raw, spec, kind)) is not None:
            yield table
            return
        marked = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if marked else spec.get("encoding") or "utf-8-sig"
        try:
            text = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise InputError(f"`encoding`: '{encoding}' is unknown. Try cp1252.") from None
        try:
            yield _lay_out(source.label, text, spec, lambda: raw.share_read)
        except UnicodeError as error:
            raise InputError(
                f"{source.label} is not {encoding.removesuffix('-sig').upper()} text ({error}). "
                "Save it as UTF-8, or set `encoding`, such as cp1252."
            ) from None


def _binary_table(
    stream: "io.BufferedReader[Unpacked]", raw: Unpacked, spec: TableFile, kind: str | None
) -> Table | None:
    label, start, container = raw.source.label, stream.peek(8), None
    tabbed = spec | {"delimiter": "\t"}
    if start.startswith(binary.WORKBOOK):
        rows = binary.worksheet_rows(stream.read(), label, spec.get("worksheet"))
        return _lay_out(label, binary.as_text(rows), tabbed, lambda: 1.0)
    if start.startswith(r_objects.R_DATA):
        frame, container = r_objects.r_frame(stream.read(), label, spec.get("object"), kind)
    elif start.startswith((*binary.PARQUET, *h5ad.HDF5)):
        with io.BytesIO(stream.read()) if raw.compressed else raw.source.open() as file:
            if start.startswith(binary.PARQUET):
                frame = binary.parquet_frame(file, label)
            else:
                frame, container = h5ad.h5_frame(file, label, spec.get("object"), kind)
    else:
        return None
    frame = binary.with_index_column(frame)
    head = binary.as_text([frame.columns, *frame.iloc[:HEAD_ROWS].to_numpy(object)])
    table = _lay_out(label, head, tabbed | {"skip_rows": 0}, lambda: 1.0)
    table.typed, table.container = frame, container
    return table


def _lay_out(label: str, text: io.TextIOBase, spec: TableFile, share: Callable[[], float]) -> Table:
    lines = Lines(text, label)
    skipped = len(list(islice(lines, spec.get("skip_rows") or 0)))
    top, body = read_top(lines)
    if not body:
        raise InputError(f"{label} holds no table. Check that it is the right file, and whole.")
    if "\0" in body[0] or re.match(r"(?i)\s*(<!doctype|<html|<\?xml|version https://git)", body[0]):
        raise InputError(
            f"{label} is not a table: it starts with {body[0][:40]!r}. Export it as TSV, CSV, "
            "xlsx or Parquet."
        )
    delimiter = (spec.get("delimiter") or find_delimiter(body)).replace("\\t", "\t")
    if len(delimiter) != 1:
        raise InputError(f"`delimiter`: {delimiter!r} is not one character.")
    # Preamble lines are parsed one by one, since their quotes need not pair up.
    marked = next(at for at, line in enumerate(top) if line is body[0])
    rows = [
        split_fields(line, delimiter, label).rows()[0] if delimiter in line else [line.strip()]
        for line in top[:marked]
    ]
    fields = split_fields("".join(top[marked:]), delimiter, label, skipped + marked)
    rows += fields.rows()
    at = 0 if spec.get("skip_rows") is not None else find_header(rows, marked)
    below = [row for row in rows[at + 1 :] if filled(row) > 1 or filled(rows[at]) < 2]
    below = [row for row in below if any(row)]
    header = [" ".join(name.split()) for name in rows[at]]
    header[:1] = [name.lstrip("# ") or name for name in header[:1]]
    if below and all(len(row) == len(header) + 1 for row in below) and any(r[-1] for r in below):
        header.insert(0, "")  # R writes no heading above the row names.
    line = at + 1 if at < marked else int(fields.lines[at - marked]) - skipped
    lines.pending.extend(top[line:])
    return Table(label, spec, header, rows[:at], below, delimiter, lines, skipped + line, share)
