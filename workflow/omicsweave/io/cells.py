"""Turn a table's cells into a matrix of numbers, in pieces."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
import pyarrow.csv

from omicsweave.errors import InputError
from omicsweave.io.numbers import decimal_mark, is_missing, missing_words, to_numbers
from omicsweave.io.streams import check_cells
from omicsweave.io.tables import Spec, Table

#: A piece has about this many characters per column, within these bounds. Arrow pays for each
#: column of each piece, so a table wider than ``MAX_WIDTH`` is faster cell by cell.
PIECE_PER_COLUMN, SMALLEST_PIECE, LARGEST_PIECE, MAX_WIDTH = 25_000, 2**21, 2**26, 50_000
#: Some rows of a table: a column of text for each label, and the numbers.
Piece = tuple[list[pyarrow.Array], np.ndarray]


class Converter:
    """Turns a file's cells into numbers, under one decimal mark throughout."""

    def __init__(self, table: Table, spec: Spec) -> None:
        self.table, self.counts = table, spec.get("kind") == "counts"
        self.decimal = spec.get("decimal")
        self.doubt_points = self.counts or table.delimiter == ";"
        self.missing = missing_words(spec, numeric=True)
        # Looking each cell up among all spellings slows Arrow by a third, so the rare ones wait.
        self.usual = ["", "NA", *map(str, spec.get("missing_values") or ())]
        self.codes = [
            code for code in spec.get("missing_values") or () if not isinstance(code, str)
        ]

    def learn(self, cells: pd.Series) -> None:
        """Settle the decimal mark, if it is open and these cells have one."""
        if self.decimal is None:
            self.decimal, doubtful = decimal_mark(cells, doubt_points=self.doubt_points)
            if doubtful and self.counts and "," in doubtful and self.table.delimiter != ";":
                self.decimal = "."
            elif doubtful:
                raise InputError(
                    f"{self.table.label}: '{doubtful}' may hold a decimal mark or a thousands "
                    "separator. Say which mark is the decimal one, with `decimal: '.'` or "
                    "`decimal: ','`."
                )

    def without_codes(self, numbers: np.ndarray) -> np.ndarray:
        """Make the numbers that stand for a missing value NaN, however they were written."""
        return np.where(np.isin(numbers, self.codes), np.nan, numbers) if self.codes else numbers

    def parse(
        self, data: bytes, delimiter: str, width: int, labels: list[int], columns: list[int]
    ) -> Piece | None:
        """Return the ``labels`` and ``columns`` of regular lines; None if anything is irregular."""
        names = [str(at) for at in range(width)]
        types = {names[at]: pyarrow.string() for at in labels}
        numeric = {names[at]: pyarrow.float64() for at in columns}
        try:
            parsed = pyarrow.csv.read_csv(
                pyarrow.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, column_names=names, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char='"' if b'"' in data else False,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types | numeric,
                    include_columns=[*types, *numeric],
                    null_values=self.usual,
                    decimal_point=self.decimal or ".",
                ),
            )
            (batch,) = parsed.select(list(numeric)).combine_chunks().to_batches()
        except ValueError:
            if self.usual is self.missing:
                return None
            self.usual = self.missing
            return self.parse(data, delimiter, width, labels, columns)
        values = batch.to_tensor(null_to_nan=True).to_numpy()
        doubtful = self.decimal is None and self.doubt_points and (values % 1 > 0).any()
        if doubtful or np.isinf(values).any():
            return None
        return [parsed[names[at]].combine_chunks() for at in labels], self.without_codes(values)

    def convert(self, cells: list[str], lines: Collection[int], columns: list[str]) -> np.ndarray:
        """Convert rows of cells, or name the first that is neither a number nor missing."""
        parsed = self.parse("\n".join([*cells, ""]).encode(), "\x1f", 1, [], [0])
        numbers = None if parsed is None else parsed[1].ravel()
        if numbers is None or len(numbers) != len(cells):
            text = pd.Series(cells, dtype="str")
            self.learn(text)
            absent = is_missing(text, self.missing).to_numpy()
            numbers = np.where(absent, np.nan, to_numbers(text, self.decimal or "."))
            for at in np.flatnonzero(~np.isfinite(numbers) & ~absent)[:1]:
                row, column = divmod(at, len(columns))
                raise InputError(
                    f"{self.table.label}, line {list(lines)[row]}, column '{columns[column]}': "
                    f"'{cells[at][:60]}' is not a finite number. Correct it; or list it under "
                    "`missing_values`, or the column under `annotation_columns`."
                )
        return self.without_codes(numbers).reshape(len(lines), len(columns))


def read_cells(
    table: Table, spec: Spec, labels: list[int], columns: list[int]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Read the rest of a table: the text of ``labels``, and rows x ``columns`` of numbers."""
    converter, width = Converter(table, spec), len(table.header)
    head = [row[at] for row in table.head for at in columns if at < len(row)]
    converter.learn(pd.Series(head, dtype="str"))
    size = min(max(PIECE_PER_COLUMN * width, SMALLEST_PIECE), LARGEST_PIECE)
    matrix, described = np.empty((0, len(columns))), []
    filled, before = 0, table.header_line
    no_ids = pyarrow.array(["", table.header[labels[0]]])
    while text := table.lines.block(size):
        piece = (
            None
            if width > MAX_WIDTH
            else converter.parse(text, table.delimiter, width, labels, columns)
        )
        if piece is None or pyarrow.compute.is_in(piece[0][0], no_ids).true_count:
            cells, values = _careful(table, converter, text, before, labels, columns)
            before += text.count(b"\n")
        else:
            cells, values = piece
            before += len(values)
        end = filled + len(values)
        if end > len(matrix):
            # Room is made for the whole file at once. Pages that stay unused cost nothing.
            expected = end / min(table.share_read(), 1.0)
            check_cells(table.label, expected * len(columns))
            grown = np.empty((int(1.25 * expected) + 1, len(columns)))
            grown[:filled] = matrix[:filled]
            matrix = grown
        matrix[filled:end], filled = values, end
        described.append(cells)
    texts = (
        pyarrow.chunked_array([one[at] for one in described], pyarrow.string())
        for at in range(len(labels))
    )
    return pd.DataFrame(dict(enumerate(text.to_pandas() for text in texts)), dtype="str"), matrix[
        :filled
    ]


def _careful(
    table: Table,
    converter: Converter,
    text: bytes,
    before: int,
    labels: list[int],
    columns: list[int],
) -> Piece:
    """Read lines with comments, gaps or odd numbers among them, or say what is wrong."""
    lines = (line + "\n" for line in text.decode().split("\n"))
    rows = {line: row for line, row in table.rows(lines, before) if len(row) > 1}
    for line, row in rows.items():
        if len(row) <= columns[-1]:
            raise InputError(
                f"{table.label}, line {line}: {len(row)} fields, but the header has "
                f"{len(table.header)}. The file may be cut short; write NA for missing values."
            )
        row += [""] * (len(table.header) - len(row))
    cells = [row[at] for row in rows.values() for at in columns]
    values = converter.convert(cells, rows.keys(), [table.header[at] for at in columns])
    described = [[row[at] for row in rows.values()] for at in labels]
    return [pyarrow.array(cells, pyarrow.string()) for cells in described], values
