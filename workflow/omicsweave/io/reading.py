"""What a file was taken for, and what became of its rows and columns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from omicsweave.wording import count


@dataclass
class Reading:
    """The account of one file, or of a folder of like files."""

    taken_for: str = "matrix"
    #: Where the ids and the values came from, in words.
    ids: str = ""
    values: str = ""
    rows: int = 0
    columns: int = 0
    #: The names of what was left out, by what it is (``column``, ``feature``...) and why.
    skipped: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    #: The number of rows that gave no value, by reason.
    unused_rows: Counter[str] = field(default_factory=Counter)
    #: The number of values that their detection p-value made missing, by sample.
    undetected: Counter[str] = field(default_factory=Counter)
    #: What the user must hear of, with the level of each finding.
    findings: dict[str, str] = field(default_factory=dict)
    #: What reading did to the values, in phrases for the methods text.
    steps: list[str] = field(default_factory=list)

    def skip(self, what: str, names: Iterable[str], reason: str, *, rows: bool = False) -> None:
        """Record what was left out; with ``rows``, each name stands for a row of the file."""
        if names := list(names):
            self.skipped.setdefault((what, reason), []).extend(names)
            if rows:
                self.unused_rows[reason] += len(names)

    def warn(self, text: str, level: str = "warning") -> None:
        """Keep a finding about the file."""
        self.findings[text] = level

    def all_findings(self) -> dict[str, str]:
        """Return the findings, with one for the values that were not detected."""
        if not (total := self.undetected.total()):
            return self.findings
        ((worst, most),) = self.undetected.most_common(1)
        text = (
            f"{count(total, 'value')} made missing for a detection p-value above "
            f"`max_detection_p`, most of all in '{worst}' ({most:,})."
        )
        return {text: "warning" if most > 0.05 * self.rows else "result"} | self.findings

    def account(self) -> dict[str, Any]:
        """Return the account in words."""
        columns = {
            why: len(names) for (what, why), names in self.skipped.items() if what == "column"
        }
        return {
            "read as": self.taken_for,
            "ids": self.ids,
            "values": self.values or "a column per sample",
            "rows": _fates(self.rows, "row", self.unused_rows),
            "columns": _fates(self.columns, "column", columns) if self.columns else "",
        }


def _fates(total: int, noun: str, unused: dict[str, int]) -> str:
    parts = [f"{number:,} {reason}" for reason, number in unused.items() if number]
    if not parts:
        return f"{count(total, noun)}, all used"
    return f"{count(total, noun)}: {total - sum(unused.values()):,} used; {'; '.join(parts)}"
