"""A block while it is being prepared."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.config.cohort import BlockSettings
from omicsweave.errors import InputError
from omicsweave.io.matrix import Matrix
from omicsweave.prepare.journal import IDENTIFIERS, Journal


@dataclass
class Draft:
    """One block's matrix and settings. Each step changes it in place, and tells the journal."""

    name: str
    spec: BlockSettings
    matrix: Matrix
    journal: Journal
    #: The names of the columns that came from the file of ``normals``.
    normals: list[str] = field(default_factory=list)
    #: The columns to use: ``position``, the file's ``name`` and the cohort's ``sample``.
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The sheet's column with its batches.
    batch: pd.Series | None = None
    #: What become the ``preparation`` and ``limits`` of `Block`.
    facts: dict[str, Any] = field(default_factory=dict)
    limits: pd.Series | None = None
    #: The tumours' positions and each feature's variance among them, while those hold.
    spread: tuple[np.ndarray, np.ndarray] | None = None

    def __str__(self) -> str:
        return f"Block '{self.name}'"

    @property
    def kind(self) -> str:
        """What its values are."""
        return self.spec["kind"]

    @property
    def batches(self) -> pd.Series | None:
        """The batch of each column."""
        return None if self.batch is None else self.batch.loc[self.matrix.samples]

    def fault(self, text: str) -> InputError:
        """Return the error for something that the block's settings must mend."""
        return InputError(f"blocks.{self.name}: {text}")

    def note(self, text: str) -> None:
        """State a finding."""
        self.journal.note(text)

    def warn(self, text: str) -> None:
        """State a finding that needs the user's attention."""
        self.journal.note(text, "warning")

    def record(self, topic: str, fact: Any) -> None:
        """Keep a JSON fact for the report."""
        self.journal.facts.setdefault(topic, {})[self.name] = fact

    def did(self, step: str, *citations: str) -> None:
        """Record a step for the methods text: a phrase that completes "The features were ..."."""
        steps = self.journal.facts.setdefault("steps", {}).setdefault(self.name, [])
        if (entry := {"step": step, "citations": list(citations)}) not in steps:
            steps.append(entry)

    def dropped(self, what: str, ids: Iterable[str], reason: str) -> None:
        """Record what was left out."""
        self.journal.drop(self.name, what, ids, reason)

    def identified(self, features: Any, genes: Any, outcome: Any, candidates: Any = None) -> None:
        """Record what became of some features' ids."""
        columns = (self.name, features, genes, outcome, candidates)
        self.journal.identifiers.append(pd.DataFrame(dict(zip(IDENTIFIERS, columns, strict=True))))
