"""Find a text's delimiter and its header."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from omicsweave.io.fields import INVISIBLE
from omicsweave.io.numbers import looks_numeric

#: Rows, and characters, from which the layout is judged.
HEAD_ROWS, HEAD_CHARACTERS = 60, 500_000
#: The most lines above a table, where GEO lists every sample of a platform.
MAX_PREAMBLE = 2_000_000
#: Starts of the lines above the table in GEO, GCT, MAF and featureCounts files, and a fence.
PREAMBLE_MARKS = ("#", "!", "^", '"#', '"!', "```")


def filled(row: Sequence[str]) -> int:
    """Count the cells that are not empty."""
    return len(row) - row.count("")


def read_top(lines: Iterator[str]) -> tuple[list[str], list[str]]:
    """Read the first lines, and return them with those that are neither blank nor marked."""
    top, body, size = [], [], 0
    for line in islice(lines, MAX_PREAMBLE):
        top.append(line)
        if line.strip(INVISIBLE) and not line.startswith(PREAMBLE_MARKS):
            body.append(line)
            size += len(line)
        if len(body) >= HEAD_ROWS or (size > HEAD_CHARACTERS and len(body) > 5):
            break
    return top, body


def find_delimiter(body: list[str]) -> str:
    """Return the delimiter of a table's first lines; a tab, if it has one column."""
    marks = [mark for mark in "\t,; " if 2 * sum(mark in line for line in body) >= len(body)]
    if "\t" in marks or not marks:
        return "\t"
    from clevercsv import Detector

    dialect = Detector().detect("".join(body).replace("\0", ""), delimiters=marks)
    return (dialect and dialect.delimiter) or marks[0]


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
