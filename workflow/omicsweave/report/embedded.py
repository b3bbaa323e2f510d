"""A section's figures and tables, with the data that the page holds for each."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from omicsweave.io.output import read_table
from omicsweave.report.packing import (
    json_array,
    json_object,
    json_rows,
    largest_share,
    packed,
    to_json,
)
from omicsweave.report.privacy import Identifiers, text_cells, without_paths

#: Bytes that the packed tables of a page take between them at most, and the rows of any one.
TABLE_BYTES, TABLE_ROWS = 7_000_000, 100_000
#: A live plot draws at most this many points: beyond it, those furthest from zero.
LIVE_POINTS = 5000
#: The columns that can name a live plot's points, in order of preference.
POINT_NAMES = ("sample", "gene", "feature", "label")


@dataclass
class Table:
    """A table of a section. Its first rows are in the page as text, and the rest packed."""

    item: dict[str, Any]
    folder: Path
    #: Whether it belongs to a second opinion.
    folded: bool = False
    #: The file's content, if it has been read already.
    content: pd.DataFrame | None = None

    @property
    def file(self) -> Path:
        """The whole table."""
        return self.folder / f"{self.item['name']}.tsv"

    @property
    def whole(self) -> bool:
        """Whether the first rows are all."""
        return len(self.item["rows"]) >= self.item["total_rows"]

    @property
    def standing(self) -> tuple[bool, bool]:
        """Sorts first the tables that readers search: a leading run's, of genes or samples."""
        return self.folded, set(POINT_NAMES).isdisjoint(self.item["columns"])

    def cut(self, share: float) -> None:
        """Keep only this share of its rows, but no fewer than are seen first."""
        self.held = max(int(share * self.held), len(self.item["rows"]))
        del self.data

    @cached_property
    def first(self) -> pd.DataFrame:
        """The first rows of the file, as many as the page or the workbook could take."""
        if self.content is not None:
            return self.content.head(TABLE_ROWS)
        return read_table(self.file, self.item["text"], TABLE_ROWS)

    @cached_property
    def rest(self) -> pd.DataFrame:
        """Those rows in the columns shown; none if `whole`."""
        if self.whole:
            return pd.DataFrame()
        shown = self.item["columns"]
        return self.first[shown] if set(shown) <= set(self.first) else self.first

    @cached_property
    def held(self) -> int:
        """The number of its rows that the page has."""
        return len(self.item["rows"] if self.whole else self.rest)

    @cached_property
    def head(self) -> str:
        """JSON of what a reader sees first."""
        rows = [[_rounded(cell) for cell in row] for row in self.item["rows"]]
        return without_paths(json.dumps({"columns": self.item["columns"], "rows": rows}))

    @cached_property
    def data(self) -> str:
        """All the rows that the page holds, packed; empty if the head has them."""
        rows = self._rows[: self.held]
        return packed(without_paths(_table_json(self.rest.columns, rows))) if len(rows) else ""

    @cached_property
    def _rows(self) -> pa.Array:
        # Three digits are shown, and any more serve to sort.
        return json_rows(self.rest, 3 if self.folded else 6)

    def shows_samples(self, ids: Identifiers) -> bool:
        """Say whether it holds anything on single samples."""
        first = {cell for row in self.item["rows"] for cell in row if isinstance(cell, str)}
        columns, cells = (
            [*self.item["columns"], *self.rest],
            [*first, *text_cells(self.rest.head(self.held))],
        )
        return ids.in_table(columns, cells) or ids.in_text("\n".join(first))


def fit_tables(tables: Sequence[Table], spare: float) -> None:
    """Cut the longest tables to the page's ``spare`` bytes, but leave them half their due."""
    room = min(max(spare, TABLE_BYTES / 2), TABLE_BYTES)
    standings = sorted({table.standing for table in tables})
    for standing in standings:
        alike = [table for table in tables if table.standing == standing]
        budget = room if standing == standings[-1] else 0.8 * room
        most = largest_share([len(table.data) for table in alike], max(budget, 0))
        for table in alike:
            if len(table.data) > most:
                table.cut(most / len(table.data))
            room -= len(table.data)


@dataclass
class Picture:
    """A figure of a section, in its paper form, its live form or both."""

    item: dict[str, Any]
    folder: Path

    @property
    def file(self) -> Path:
        """Its paper form."""
        return self.folder / "figures" / f"{self.item['name']}.svg"

    @property
    def source(self) -> Path:
        """The table that both forms are drawn from."""
        return self.folder / f"{self.item['source']}.tsv"

    @cached_property
    def svg(self) -> str:
        """The paper form, without digits and spaces that no screen shows; empty if not drawn."""
        if not self.file.is_file():
            return ""
        svg = self.file.read_text(encoding="utf-8")
        svg = re.sub(r' d="[^"]*"', lambda found: _shorter(found[0]), svg[svg.index("<svg") :])
        return re.sub(r">\n\s*<", "><", svg)

    @cached_property
    def image(self) -> str:
        """The paper form, packed."""
        return packed(self.svg)

    @property
    def pixels(self) -> tuple[int, int]:
        """Its width and height on a screen."""
        size = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', self.svg)
        assert size is not None
        return round(float(size[1]) * 1.45), round(float(size[2]) * 1.45)

    @cached_property
    def data(self) -> str:
        """The live form's points, packed; empty if it has none."""
        if not self.item.get("live"):
            return ""
        x, y, *colour = self.item["live"]
        table = read_table(self.source, [*POINT_NAMES, "chromosome"]).dropna(subset=[x, y])
        name = next(column for column in POINT_NAMES if column in table)
        total = len(table)
        if total > LIVE_POINTS and name != "sample":
            table = table.loc[table[y].abs().nlargest(LIVE_POINTS).index.sort_values()]
        along = ["chromosome"] if x == "start" else []
        columns = list(dict.fromkeys([name, x, y, *colour, *along]))
        roles = {"name": name, "x": x, "y": y, "colour": colour[0] if colour else None}
        rows = json_rows(table[columns])
        return packed(_table_json(columns, rows, roles=to_json(roles), total=str(total)))

    def shows_samples(self, ids: Identifiers) -> bool:
        """Say whether it shows or names single samples."""
        words = "\n".join(re.findall(r">([^<>]+)</text>", self.svg))
        return self.item.get("samples", True) or ids.in_text(words)


def _table_json(columns: Iterable[str], rows: pa.Array, **more: str) -> str:
    return json_object(columns=to_json(list(columns)), rows=json_array(rows), **more)


def _rounded(cell: Any) -> Any:
    """Keep six significant digits of a number, or all before its point."""
    if not isinstance(cell, float):
        return cell
    return round(cell) if 1e5 < abs(cell) < 1e15 else float(f"{cell:.6g}")


def _shorter(outline: str) -> str:
    return re.sub(r"(?<=\.\d\d)\d+", "", outline).replace(" \n", "")
