"""What a run leaves: its summary and its tables, in memory or in its folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from omicsweave.catalog.method import Method
from omicsweave.config.methods import METHODS
from omicsweave.errors import suggest
from omicsweave.io.output import read_json, read_table

SUMMARY = "summary.json"
IDS = ["sample", "patient", "feature", "gene"]


@dataclass(frozen=True)
class Result:
    """A run that has ended, well or not."""

    name: str
    #: The content of ``summary.json``.
    summary: dict[str, Any]
    #: Returns one of its tables by name, as it stands in ``NAME.tsv``, with ids as text.
    table: Callable[[str], pd.DataFrame]

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a run's folder. Tables are read when they are asked for."""
        summary = read_json(folder / SUMMARY)
        return cls(folder.name, summary, partial(_read, folder, summary["tables"]))

    @property
    def method(self) -> Method:
        """Its method's declaration."""
        return METHODS[self.summary["method"]]

    @property
    def ok(self) -> bool:
        """Whether it has results."""
        return self.summary["status"] == "ok"

    def has_table(self, name: str) -> bool:
        """Say whether it has this table."""
        return name in self.summary["tables"]


def _read(folder: Path, own: Mapping[str, list[str]], name: str) -> pd.DataFrame:
    """Read a table of the method's ``own``, or one of its follow-up."""
    if name in own:
        return read_table(folder / f"{name}.tsv", own[name])
    if name not in (names := [path.stem for path in folder.glob("*.tsv")]):
        raise KeyError(f"{folder.name} has no table '{name}'. {suggest(name, names)}")
    items = read_json(folder / "section.json")["items"]
    text = (item["text"] for item in items if item["type"] == "table" and item["name"] == name)
    return read_table(folder / f"{name}.tsv", next(text, IDS))
