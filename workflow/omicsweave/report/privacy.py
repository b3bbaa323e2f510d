"""Keep paths out of every page, and samples out of the copy for sharing."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from omicsweave.report.section import SAMPLE_COLUMNS

#: The folders of an absolute path. One with a space in its name must not read as a sentence.
FOLDERS = re.compile(r"""/(?<![\w./:%)\]<+*-]/)(?=[^\s/])(?:[^\s/"']+/|[^/"'.,;:\n]{1,60}/)+""")
SEPARATORS = str.maketrans(",;:()'", " " * 6)
#: Fewer samples than this are not summarised in the copy for sharing.
SMALLEST_GROUP = 5


def without_paths(text: str) -> str:
    """Cut each absolute path down to its last name."""
    return FOLDERS.sub("", text)


class Identifiers:
    """The ids of a study's samples and patients, and where they turn up."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = set(ids) - {""}
        self._named = _pattern([name for name in self.ids if not name.isdigit()])
        self._numbered = _pattern([name for name in self.ids if name.isdigit()])

    def hidden(self, text: str, *, numbers: bool = False) -> str:
        """Blank the ids in a sentence. Those that are bare ``numbers`` look like any count."""
        text = self._named.sub("[sample]", text)
        return self._numbered.sub("[sample]", text) if numbers else text

    def in_text(self, text: str) -> bool:
        """Say whether a text names a sample, other than by a bare number."""
        return bool(self._named.search(text))

    def in_table(self, columns: Collection[str], cells: Iterable[Any]) -> bool:
        """Say whether a table is about single samples, or lists any."""
        if not (SAMPLE_COLUMNS | {"examples"}).isdisjoint(columns):
            return True
        text = "\n".join([*columns, *(cell for cell in cells if isinstance(cell, str))])
        return not self.ids.isdisjoint([*text.split("\n"), *text.translate(SEPARATORS).split()])


def text_cells(table: pd.DataFrame) -> list[Any]:
    """Return the distinct values of the columns that are not numbers."""
    columns = table.select_dtypes(exclude=["number", "bool"]).items()
    return [cell for _, column in columns for cell in column.unique().tolist()]


def _pattern(ids: Collection[str]) -> re.Pattern[str]:
    """Match an id as a word, with whatever a longer barcode adds to it."""
    # Ids are grouped by how they start, or every word would be tried against thousands.
    endings = defaultdict(list)
    for name in sorted(ids, key=len, reverse=True):
        endings[name[:2]].append(re.escape(name[2:]))
    groups = (f"{re.escape(start)}(?:{'|'.join(rest)})" for start, rest in endings.items())
    choices = "|".join(groups) or "(?!)"
    return re.compile(rf"(?<![\w.])(?:{choices})(?:[-_.]\w+)*(?!\w)")
