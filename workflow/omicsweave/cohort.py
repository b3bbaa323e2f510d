"""A prepared cohort: what every method and every interpretation starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from omicsweave.blocks import has


@dataclass(frozen=True)
class Block:
    """One assay, checked and normalised, for the samples that have it (normals included)."""

    name: str
    kind: str
    #: Samples x features, float64, NaN where missing. A categorical block holds level codes.
    values: pd.DataFrame
    #: Indexed like the columns of ``values``: ``gene`` (a symbol), ``chromosome`` (no ``chr``),
    #: ``start`` and ``end``, each missing where unknown.
    features: pd.DataFrame
    #: Further matrices shaped like ``values``: ``counts``; ``reference`` and ``alternate``.
    layers: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: The config's ``filter``: its keys, or False.
    filter: Mapping[str, Any] | bool = False
    #: The column of the sample sheet that holds its batches.
    batch: str | None = None
    #: JSON facts on how it was prepared: what a new cohort needs to be prepared alike, and the
    #: ``levels`` behind a categorical block's codes.
    preparation: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Cohort:
    """The union of the blocks' samples, and what the sample sheet says of them."""

    name: str
    blocks: Mapping[str, Block]
    #: The sheet, indexed by ``sample``. Columns are float64 or text.
    samples: pd.DataFrame
    #: Per sample: ``patient`` (its own id if none is given), ``normal`` (bool), and ``time`` and
    #: ``event`` (1 or 0), NaN where unusable and for all but one tumour sample of a patient.
    design: pd.DataFrame
    #: Columns of ``samples``, by role.
    label: str | None = None
    split: str | None = None
    covariates: tuple[str, ...] = ()
    #: Columns worth testing and colouring by: not ids, sample names or the survival columns.
    annotations: tuple[str, ...] = ()
    #: JSON facts for the report: ``inputs`` (each with ``name``, ``path``, ``bytes`` and
    #: ``sha256``), ``flow`` (each with ``step`` and ``samples``) and ``findings``.
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[str, str]:
        """Each block's kind."""
        return {name: block.kind for name, block in self.blocks.items()}

    @property
    def tumours(self) -> pd.Index:
        """The samples that are not normals."""
        return self.design.index[~self.design["normal"]]

    @property
    def normals(self) -> pd.Index:
        """The normal samples."""
        return self.design.index[self.design["normal"]]

    @property
    def labels(self) -> pd.Series | None:
        """The label of each sample that has one."""
        return self.samples[self.label].dropna() if self.label else None

    @property
    def survival(self) -> pd.DataFrame | None:
        """``time`` and ``event``, one row per patient whose survival is usable."""
        usable = self.design[["time", "event"]].dropna()
        return usable if len(usable) else None

    @property
    def assays(self) -> pd.DataFrame:
        """Samples x blocks: whether the sample has the block."""
        index = self.design.index
        return pd.DataFrame(
            {name: has(block.values.index, index) for name, block in self.blocks.items()}, index
        )
