"""Cut text into rows, and find its delimiter and its header."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any
from unicodedata import normalize

import pandas as pd

from omicsweave.errors import InputError
from omicsweave.io.numbers import looks_numeric

#: Rows, and characters, from which the layout is judged.
HEAD_ROWS, HEAD_CHARACTERS, MAX_PREAMBLE = 60, 500_000, 5000
#: Starts of the lines above the table in GEO, GCT, MAF and featureCounts files.
PREAMBLE_MARKS = ("#", "!", "^", '"#', '"!')
_INVISIBLE = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


class Lines:
    """The lines of a file that are still to be read, one by one or in blocks."""

    def __init__(self, rest: Iterator[Any]) -> None:
        #: Lines that were put back, and then text, or a stream of UTF-8.
        self.pending: deque[str] = deque()
        self.rest = rest

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        line = self.pending.popleft() if self.pending else next(self.rest)
        return line if isinstance(line, str) else line.decode("utf-8-sig")

    def block(self, size: int) -> bytes:
        """Return whole lines of about this many bytes, as UTF-8; nothing at the end."""
        start = "".join(self.pending).encode()
        self.pending.clear()
        if isinstance(self.rest, io.BufferedReader):
            return b"".join([start, self.rest.read(size), self.rest.readline()])
        return start + "".join(islice(self.rest, 1000)).encode()


def parse_rows(lines: Iterable[str], delimiter: str, label: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's last line number and its trimmed cells."""
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    csv.field_size_limit(2**24)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last = 0
    try:
        for row in reader:
            spans = reader.line_num - last
            if spans > 1 and max(cell.count(delimiter) for cell in row) >= max(2, len(row)) + spans:
                raise csv.Error("a quotation mark is never closed")
            last = reader.line_num
            cells = [cell.strip(_INVISIBLE) for cell in row]
            yield last, cells if "".join(row).isascii() else [normalize("NFC", c) for c in cells]
    except csv.Error as error:
        raise InputError(
            f"{label}: {error}, in the row after {last} others. Close or remove the stray quote."
        ) from None


def filled(row: Sequence[str]) -> int:
    """Count the cells that are not empty."""
    return len(row) - row.count("")


def read_top(lines: Iterator[str]) -> tuple[list[str], list[str]]:
    """Read the first lines, and return them with those that are neither blank nor marked."""
    top, body, size = [], [], 0
    for line in islice(lines, MAX_PREAMBLE):
        top.append(line)
        if line.strip(_INVISIBLE) and not line.startswith(PREAMBLE_MARKS):
            body.append(line)
            size += len(line)
        if len(body) >= HEAD_ROWS or (size > HEAD_CHARACTERS and len(body) > 5):
            break
    return top, body


def find_delimiter(body: list[str]) -> str:
    """Pick the delimiter that cuts most lines, the header too, into equally many fields."""

    def regularity(delimiter: str) -> float:
        try:
            widths = [len(row) for _, row in parse_rows(body, delimiter, "")]
        except InputError:
            return 0.0
        commonest = max((n for width, n in Counter(widths).items() if width > 1), default=0)
        return commonest / len(widths)

    if 2 * sum("\t" in line for line in body) >= len(body):
        return "\t"
    best = max(";,", key=lambda mark: (regularity(mark), sum(mark in line for line in body)))
    if regularity(" ") >= max(0.5, regularity(best)) and best not in body[0]:
        return " "
    return best if 2 * sum(best in line for line in body) >= len(body) else "\t"


def find_header(rows: list[list[str]], marked: int) -> int:
    """Return the first row that is about as full as the fullest; titles and notes are not."""
    if rows[0][:1] in (["#1.2"], ["#1.3"]) and len(rows) > 2:
        return 2
    fullest = max(map(filled, rows[marked:]))
    needed = max(0.6 * fullest, min(2, fullest))
    hashed = [at for at in range(marked) if filled(rows[at]) and rows[at][0].startswith("#")]
    wide = [at for at in hashed if filled(rows[at]) >= max(fullest, 2)]
    if (
        wide == [marked - 1]
        and len(rows[wide[0]]) == len(rows[marked])
        and _has_number(rows[marked])
    ):
        return wide[0]  # A header such as "#id gene chrom".
    for at in range(marked, len(rows)):
        row = rows[at]
        if row and row[0].startswith(PREAMBLE_MARKS) and filled(row) == 1:
            continue
        if 1 < filled(row) < fullest and at + 1 < len(rows) and filled(rows[at + 1]) <= 1:
            continue  # A title with a comma in it.
        unnamed_ids = fullest == 2 and (len(row) == 1 or row[:1] == [""]) and filled(row) == 1
        if filled(row) >= needed or (unnamed_ids and _has_number(rows[min(at + 1, len(rows) - 1)])):
            return at
    return marked


def _has_number(row: Sequence[str]) -> bool:
    return bool(looks_numeric(pd.Series(row, dtype="str")).any())
