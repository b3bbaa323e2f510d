"""The table that every study yields: the published figure beside ours, under two settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from omicsweave.cohort import Cohort

PUBLISHED, SAME_SETTINGS, DEFAULTS = COLUMNS = ("published", "same_settings", "defaults")
KEYS = ["task", "method", "measure"]


@dataclass(frozen=True)
class Run:
    """A run that ended well."""

    cohort: Cohort
    summary: Mapping[str, Any]
    table: Callable[[str], pd.DataFrame]

    @property
    def method(self) -> str:
        """The method's name in the catalog."""
        return self.summary["method"]

    @property
    def task(self) -> str:
        """Its cohort's name: one named ``TASK_2020...`` is ``TASK`` prepared as in the paper."""
        return self.cohort.name.partition("_20")[0]

    @property
    def column(self) -> str:
        """Where its figures go."""
        return column_of(self.summary["preset"])

    def values(self, measures: Mapping[str, Any]) -> list["Value"]:
        """Make its cells."""
        return values(self.task, self.method, self.column, measures)


class Value(NamedTuple):
    """One cell of the comparison."""

    task: str
    method: str
    measure: str
    column: str
    value: float


def column_of(preset: str | None) -> str:
    """Name the column for a run with this preset."""
    return SAME_SETTINGS if preset == "published" else DEFAULTS


def values(task: str, method: str, column: str, measures: Mapping[str, Any]) -> list[Value]:
    """Make a cell of each measure that has a value."""
    known = {name: value for name, value in measures.items() if value is not None}
    return [Value(task, method, name, column, float(value)) for name, value in known.items()]


def side_by_side(cells: Sequence[Value]) -> pd.DataFrame:
    """Return a row per task, method and measure, for the tasks that ran.

    Of two runs that claim one cell, the first has it.
    """
    tasks = list(dict.fromkeys(cell.task for cell in cells if cell.column != PUBLISHED))
    cells = [cell for cell in cells if cell.task in tasks]
    rows: dict[tuple[str, ...], dict[str, float]] = {}
    for cell in sorted(cells, key=lambda cell: tasks.index(cell.task)):
        rows.setdefault(cell[:3], {}).setdefault(cell.column, cell.value)
    methods = list(dict.fromkeys(key[:2] for key in rows))
    order = sorted(rows, key=lambda key: methods.index(key[:2]))
    records = [dict(zip(KEYS, key, strict=True)) | rows[key] for key in order]
    table = pd.DataFrame(records, columns=[*KEYS, *COLUMNS])
    return table.astype(dict.fromkeys(COLUMNS, float))
