"""What preparation found and what it left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import pandas as pd

from omicsweave.io.reading import Reading

DROPPED = ("block", "what", "id", "reason")
IDENTIFIERS = ("block", "feature", "gene", "outcome", "candidates")


@dataclass
class Journal:
    """Collects the findings, the dropped items and the facts that the quality section shows."""

    findings: list[dict[str, str]] = field(default_factory=list)
    #: JSON facts by topic, and then by block.
    facts: dict[str, dict[str, Any]] = field(default_factory=dict)
    drops: list[pd.DataFrame] = field(default_factory=list)
    identifiers: list[pd.DataFrame] = field(default_factory=list)

    def note(self, text: str, level: str = "result") -> None:
        """State a finding, as a ``result``, a ``warning`` or a ``serious`` one."""
        if (finding := {"text": text, "level": level}) not in self.findings:
            self.findings.append(finding)

    def read(self, name: str, label: str, reading: Reading, *, block: str | None = None) -> None:
        """Record how the file of the input ``name`` was read."""
        file = PurePath(label).name
        self.facts.setdefault("readings", {})[name] = {"file": file, **reading.account()}
        for (what, reason), names in reading.skipped.items():
            self.drop(block, what, names, reason)
        for text, level in reading.all_findings().items():
            self.note(f"{file}: {text}", level)

    def drop(self, block: str | None, what: str, ids: Iterable[str], reason: str) -> None:
        """Record what was left out of a block, or of the whole cohort."""
        names = pd.Series(ids if isinstance(ids, pd.Index) else list(ids), dtype="str").array
        if len(names):
            self.drops.append(
                pd.DataFrame(dict(zip(DROPPED, (block, what, names, reason), strict=True)))
            )

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables ``dropped`` and ``identifiers``."""
        parts = {"dropped": (self.drops, DROPPED), "identifiers": (self.identifiers, IDENTIFIERS)}
        return {
            name: pd.concat(rows)[list(columns)] if rows else pd.DataFrame(columns=columns)
            for name, (rows, columns) in parts.items()
        }

    def dropped_counts(self) -> list[dict[str, Any]]:
        """Count what was dropped, by block and reason, with a few examples."""
        counts: dict[tuple, dict[str, Any]] = {}
        for rows in self.drops:
            block, what, _, reason = rows.iloc[0]
            empty = {"block": block, "what": what, "reason": reason, "count": 0, "examples": []}
            entry = counts.setdefault((block, what, reason), empty)
            entry["count"] += len(rows)
            entry["examples"] = [*entry["examples"], *rows["id"].iloc[:3]][:3]
        return list(counts.values())
