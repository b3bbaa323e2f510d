"""Read a table's cells as text and as numbers, in pieces."""

import functools
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omicsweave.errors import InputError
from omicsweave.io.binary import cell_text
from omicsweave.io.fields import Fields, count_lines, split_fields, trimmed
from omicsweave.io.layout import PREAMBLE_MARKS
from omicsweave.io.matrix import precision
from omicsweave.io.numbers import decimal_mark, is_missing, missing_words, to_numbers
from omicsweave.io.streams import check_cells

if TYPE_CHECKING:
    from omicsweave.io.tables import Table

#: The characters of a piece of text, the pieces that are read ahead, and the cells of a typed one.
PIECE, AHEAD, TYPED_PIECE = 2**21, 6, 2**24
#: Memory that one cell takes when it is kept as text.
TEXT_CELL_BYTES = 80


class Piece(NamedTuple):
    """Some rows of a table."""

    lines: np.ndarray
    texts: list[pa.Array]
    numbers: np.ndarray


class Converter:
    """Turns a file's cells into numbers, under one decimal mark throughout."""

    def __init__(self, table: "Table", kind: str | None) -> None:
        self.label, self.delimiter, spec = table.label, table.delimiter, table.spec
        self.counts = kind == "counts"
        self.decimal: str | None = spec.get("decimal")
        self.doubt_points = self.counts or table.delimiter == ";"
        self.missing = missing_words(spec, numeric=True)
        own = spec.get("missing_values") or ()
        # Looking each cell up among all spellings takes as long as converting it.
        self.usual = ["", "NA", *map(str, own)]
        self.codes = [code for code in own if not isinstance(code, str)]

    def learn(self, cells: pd.Series) -> None:
        """Settle the decimal mark, if it is open and these cells have one."""
        if self.decimal is None:
            self.decimal, doubtful = decimal_mark(cells, doubt_points=self.doubt_points)
            if doubtful and self.counts and "," in doubtful and self.delimiter != ";":
                self.decimal = "."
            elif doubtful:
                raise InputError(
                    f"{self.label}: '{doubtful}' may hold a decimal mark or a thousands "
                    "separator. Say which mark is the decimal one, with `decimal: '.'` or "
                    "`decimal: ','`."
                )

    def without_codes(self, numbers: np.ndarray) -> np.ndarray:
        """Make the numbers that stand for a missing value NaN, however they were written."""
        return np.where(np.isin(numbers, self.codes), np.nan, numbers) if self.codes else numbers

    def _plain(self, cells: pa.Array, absent: pa.Array) -> np.ndarray | None:
        """Convert cells as programs write them; None if one needs a closer look."""
        cells = pc.if_else(absent, None, cells) if absent.true_count else cells
        if self.decimal == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        try:
            numbers = np.asarray(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
        in_doubt = self.decimal is None and self.doubt_points
        odd = np.isinf(numbers).any() or (in_doubt and (numbers % 1 > 0).any())
        return None if odd else numbers

    def convert(self, cells: pa.Array, lines: Sequence[int], columns: Sequence[str]) -> np.ndarray:
        """Convert rows of cells, or name the first that is neither a number nor missing."""
        numbers = self._plain(
            cells, functools.reduce(pc.or_, (pc.equal(cells, x) for x in self.usual))
        )
        if numbers is None:
            numbers = self._plain(cells, pc.is_in(cells, pa.array(self.missing)))
        if numbers is None:
            text = pd.Series(trimmed(cells))
            self.learn(text)
            absent = is_missing(text, self.missing).to_numpy()
            numbers = np.where(absent, np.nan, to_numbers(text, self.decimal or "."))
            for at in np.flatnonzero(~np.isfinite(numbers) & ~absent)[:1]:
                row, column = divmod(at, len(columns))
                place = f"{self.label}, line {lines[row]}, column '{columns[column]}'"
                if decimal_mark(text[[at]], doubt_points=False)[0] not in (None, self.decimal):
                    raise InputError(
                        f"{place}: '{text[at]}' is not a number with the decimal mark "
                        f"'{self.decimal}'. Use one mark throughout, or correct `decimal`."
                    )
                raise InputError(
                    f"{place}: '{text[at][:60]}' is not a finite number. Correct it, or list it "
                    "under `missing_values`; if the column is no sample, list it under "
                    "`annotation_columns`."
                )
        return self.without_codes(numbers).reshape(len(lines), len(columns))

    def frame(self, cells: pd.DataFrame) -> np.ndarray:
        """Convert a table of text that is indexed by line."""
        flat = pa.array(cells.to_numpy().ravel(), pa.string())
        return self.convert(flat, cells.index, cells.columns)


def read_cells(
    table: "Table",
    labels: list[int],
    columns: list[int],
    kind: str | None = None,
    reduce: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Read the rest of a table: the text of ``labels``, by line, and the numbers of ``columns``.

    ``reduce`` is given each piece of the numbers, and returns what to keep of it.
    """
    pieces = _text_pieces if table.typed is None else _typed_pieces
    matrix, lines, texts, filled = np.empty((0, len(columns))), [np.empty(0, int)], [], 0
    for piece in pieces(table, Converter(table, kind), labels, columns):
        values = reduce(piece.numbers) if reduce else piece.numbers
        end = filled + len(values)
        expected = end / table.share_read() if table.typed is None else len(table.typed)
        if expected > len(matrix):
            # Room is made for the whole file at once. Pages that stay unused cost nothing.
            check_cells(table.label, expected * values.shape[1])
            check_cells(table.label, expected * len(labels), TEXT_CELL_BYTES)
            dtype = precision(kind, expected * values.shape[1])
            grown = np.empty((int(1.25 * expected) + 1, values.shape[1]), dtype)
            if filled:
                grown[:filled] = matrix[:filled]
            matrix = grown
        if len(values):
            matrix[filled:end], filled = values, end
        lines.append(piece.lines)
        texts.append(piece.texts)
    parts = (pa.chunked_array([one[at] for one in texts], pa.string()) for at in range(len(labels)))
    cells = pd.DataFrame(dict(enumerate(map(trimmed, parts))), np.concatenate(lines), dtype="str")
    return cells, matrix[:filled]


def _text_pieces(
    table: "Table", converter: Converter, labels: list[int], columns: list[int]
) -> Iterator[Piece]:
    """Read on as many threads as Arrow is allowed, with the same result on any number."""
    head = [row[at] for row in table.head for at in columns if at < len(row)]
    converter.learn(pd.Series(head, dtype="str"))
    headings, numeric = [table.header[at] for at in columns], np.array(columns, dtype=int)

    def read(text: str, before: int) -> Piece:
        fields = _data_rows(
            table, split_fields(text, table.delimiter, table.label, before), numeric
        )
        numbers = np.empty((len(fields.lines), 0))
        if columns:
            numbers = converter.convert(fields.take(numeric), fields.lines.tolist(), headings)
        return Piece(fields.lines, [fields.take([at]) for at in labels], numbers)

    # Once it has freed a block this large, glibc reuses smaller ones instead of mapping each anew,
    # which would add a third to the time.
    np.empty(12 * PIECE, np.uint8)
    before, waiting = table.header_line, deque[Future[Piece]]()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while text := table.lines.block(PIECE):
            waiting.append(pool.submit(read, text, before))
            before += count_lines(text)
            # While the decimal mark is open, each piece may settle it for the next.
            if len(waiting) > (AHEAD if converter.decimal else 0):
                yield waiting.popleft().result()
        yield from (piece.result() for piece in waiting)


def _data_rows(table: "Table", fields: Fields, numeric: np.ndarray) -> Fields:
    """Leave out blank rows, comments, footnotes and repeats of the header; refuse short rows."""
    starts = "|".join(map(re.escape, PREAMBLE_MARKS))
    pattern = rf"^\s*({starts}|({re.escape(table.header[0])})?\s*$)"
    marked = pc.match_substring_regex(fields.take([0]), pattern).fill_null(True)
    odd = np.array(marked) | (fields.widths != len(table.header))
    suspects, kept = fields.only(odd), ~odd
    # Among numbers, a lone cell is a footnote.
    kept[odd] = [
        table.is_data(row, line) and (len(row) > 1 or not len(numeric))
        for row, line in zip(suspects.rows(), suspects.lines, strict=True)
    ]
    for row in np.flatnonzero(kept & (fields.widths <= numeric.max(initial=0)))[:1]:
        raise InputError(
            f"{table.label}, line {fields.lines[row]}: {fields.widths[row]} fields, but the header "
            f"has {len(table.header)}. The file may be cut short; write NA for missing values."
        )
    return fields.only(kept)


def _typed_pieces(
    table: "Table", converter: Converter, labels: list[int], columns: list[int]
) -> Iterator[Piece]:
    """Take the cells of a table that has its own types. Its rows are numbered as a TSV's lines."""
    assert table.typed is not None
    # A first row that was taken for the header is none of the frame's.
    frame = table.typed.iloc[max(table.header_line - 1, 0) :]
    numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes.iloc[columns]))
    step = max(TYPED_PIECE // (len(labels) + len(columns)), 1)
    for start in range(0, len(frame), step):
        part = frame.iloc[start : start + step]
        lines = table.header_line + 1 + start + np.arange(len(part))
        cells = part.iloc[:, columns]
        values = cells.to_numpy(dtype=float, na_value=np.nan) if numeric else None
        if values is None or np.isinf(values).any():
            values = converter.frame(cells.astype(object).map(cell_text).set_axis(lines))
        texts = [_as_text(part.iloc[:, at]) for at in labels]
        yield Piece(lines, texts, converter.without_codes(values))


def _as_text(column: pd.Series) -> pa.Array:
    codes, values = pd.factorize(column.astype("str") if column.dtype == object else column)
    words = pa.array([*map(cell_text, values.tolist()), ""], pa.string())
    return words.take(np.where(codes < 0, len(values), codes))
