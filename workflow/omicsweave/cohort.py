"""A prepared cohort: what every method and every interpretation starts from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.design import is_measurement
from omicsweave.numerics.patients import one_per_patient
from omicsweave.numerics.scaling import CHUNK_CELLS, column_moments


class Summary(NamedTuple):
    """What it takes a pass over a whole block to know, kept so that no later job need make one."""

    #: The table that it speaks of. A block that is given other values has no use for it.
    values: pd.DataFrame
    #: The positions of the tumours, each feature's variance among them, and each sample's gaps.
    rows: np.ndarray
    variances: np.ndarray
    gaps: np.ndarray | None = None


@dataclass(frozen=True)
class Block:
    """One assay, checked and normalised, for the samples that have it (normals included)."""

    name: str
    kind: str
    #: Samples x features, NaN where missing. A categorical block holds level codes. It is float64,
    #: but float32 for a genome-wide methylation block: convert a few features at a time.
    values: pd.DataFrame
    #: Indexed like the columns of ``values``: ``gene`` (a symbol), ``chromosome`` (no ``chr``),
    #: ``start`` and ``end``, each missing where unknown.
    features: pd.DataFrame
    #: Further matrices shaped like ``values``: ``counts``; ``reference`` and ``alternate``;
    #: ``uncorrected``, the values before batch correction.
    layers: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: The config's ``filter``: its keys, or False.
    filter: Mapping[str, Any] | bool = False
    #: The column of the sample sheet that holds its batches.
    batch: str | None = None
    #: JSON facts on how it was prepared: what a new cohort needs to be prepared alike, and the
    #: ``levels`` behind a categorical block's codes.
    preparation: Mapping[str, Any] = field(default_factory=dict)
    #: The rows of the mutation list or the segments that it was made from.
    records: pd.DataFrame | None = None
    #: The build of its positions, ``GRCh37`` or ``GRCh38``, if known.
    genome: str | None = None
    #: Each sample's batch, as text.
    batches: pd.Series | None = None
    #: Each sample's detection limit, if missing values are low ones.
    limits: pd.Series | None = None
    #: Marks the features that a recipe may choose from; None allows all.
    eligible: np.ndarray | None = None
    summary: Summary | None = field(default=None, repr=False)

    def variances(self, rows: np.ndarray) -> np.ndarray:
        """Return each feature's variance among the samples at these positions."""
        known = self.summary
        if known and known.values is self.values and np.array_equal(known.rows, rows):
            return known.variances.copy()
        return column_moments(self.values.to_numpy(), rows)[1]

    @cached_property
    def gaps(self) -> np.ndarray:
        """Each sample's number of missing values."""
        if self.summary and self.summary.values is self.values and self.summary.gaps is not None:
            return self.summary.gaps
        x = self.values.to_numpy().T
        parts = (x[rows] for rows in pieces(len(x), CHUNK_CELLS // 4 // x.shape[1]))
        counts = (gaps.sum(axis=0) for gaps in map(np.isnan, parts) if gaps.any())
        return sum(counts, np.zeros(x.shape[1], int))

    @property
    def measured(self) -> bool:
        """Whether it is an assay, and not a table of scores estimated from another block."""
        return "scores" not in self.preparation


@dataclass(frozen=True)
class Cohort:
    """The union of the blocks' samples, and what the sample sheet says of them."""

    name: str
    blocks: Mapping[str, Block]
    #: The sheet, indexed by ``sample``, with the estimated scores that the config names.
    #: Quantities are float64; groups are text, even where the sheet codes them as numbers.
    samples: pd.DataFrame
    #: Per sample: ``patient`` (its own id if none is given), ``normal`` and ``later`` (a metastasis
    #: or recurrence), and the main endpoint's ``time`` and ``event`` (1 or 0). Those are NaN where
    #: unusable and for all but one sample of a patient. Further endpoints are ``time:NAME`` and
    #: ``event:NAME``.
    design: pd.DataFrame
    #: Columns of ``samples``, by role.
    label: str | None = None
    split: str | None = None
    covariates: tuple[str, ...] = ()
    #: Columns worth testing and colouring by: not ids, sample names, times or events.
    annotations: tuple[str, ...] = ()
    #: JSON facts for the report: ``inputs`` (each with ``name``, ``path``, ``bytes`` and
    #: ``sha256``), ``flow`` (each with ``step`` and ``samples``) and ``findings``.
    notes: Mapping[str, Any] = field(default_factory=dict)
    #: The levels of each ordinal column, lowest first.
    orders: Mapping[str, list[str]] = field(default_factory=dict)
    #: Columns that the config declares numeric, however few their values.
    quantities: tuple[str, ...] = ()
    #: Columns that are taken out of the blocks before subtypes and factors.
    remove: tuple[str, ...] = ()
    purity_column: str | None = None
    #: Whether factors and classifiers are asked about the change within a patient.
    paired: bool = False
    #: Whether X and Y may shape subtypes and factors.
    sex_chromosomes: bool = False
    main_endpoint: str = "survival"
    time_unit: str | None = None
    genome: str | None = None
    species: Literal["human", "mouse"] = "human"
    #: What the report calls a sample that is not a normal: ``tumour`` or ``sample``.
    noun: str = "tumour"
    #: Samples x scores: ``pathways``, ``microenvironment`` and ``arms``, where they can be had.
    scores: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[str, str]:
        """Each block's kind."""
        return {name: block.kind for name, block in self.blocks.items()}

    @cached_property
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
    def label_is_measurement(self) -> bool:
        """Whether the label is a continuous outcome, and not a set of classes."""
        labels = self.labels
        return labels is not None and (self.label in self.quantities or is_measurement(labels))

    @property
    def endpoints(self) -> dict[str, pd.DataFrame]:
        """Each endpoint's ``time`` and ``event``, a row per usable patient; the main one first."""
        suffixes = {self.main_endpoint: ""}
        suffixes |= {name[5:]: name[4:] for name in self.design if name.startswith("time:")}
        tables = {
            name: pd.DataFrame({part: self.design[part + end] for part in ("time", "event")})
            for name, end in suffixes.items()
        }
        return {name: usable for name, table in tables.items() if len(usable := table.dropna())}

    @property
    def survival(self) -> pd.DataFrame | None:
        """The main endpoint, if any patient's is usable."""
        return self.endpoints.get(self.main_endpoint)

    @property
    def purity(self) -> pd.Series | None:
        """The share of tumour cells, from 0 to 1, in each tumour for which it is known."""
        if self.purity_column is None:
            return None
        known = self.samples.loc[self.tumours, self.purity_column].dropna()
        return known / 100 if known.median() > 1 else known

    @property
    def removed(self) -> pd.DataFrame | None:
        """The columns of `remove`."""
        return self.samples[list(self.remove)] if self.remove else None

    @property
    def assays(self) -> pd.DataFrame:
        """Samples x blocks: whether the sample has the block."""
        index = self.design.index
        return pd.DataFrame(
            {name: has(block.values.index, index) for name, block in self.blocks.items()}, index
        )

    @cached_property
    def patients(self) -> pd.Series:
        """Each sample's patient, in the order in which samples stand for their patients.

        Tumours come before normals and primaries before later tumours; then come those with the
        most assays, and then the first by id.
        """
        design = self.design
        later = design.get("later", np.zeros(len(design)))
        keys = (-self.assays.sum(axis=1), later, design["time"].isna(), design["normal"])
        return design["patient"].iloc[np.lexsort(keys)]

    @cached_property
    def variances(self) -> dict[str, np.ndarray]:
        """For each block, its features' variances among the tumours."""
        return {name: b.variances(self.tumour_rows(b)) for name, b in self.blocks.items()}

    def tumour_rows(self, block: Block) -> np.ndarray:
        """Return the positions of the tumours among a block's samples."""
        return np.flatnonzero(has(self.tumours, block.values.index))

    def one_per_patient(self, samples: pd.Index | None = None) -> pd.Index:
        """Return the one of these samples, by default the tumours, that stands for each patient."""
        return one_per_patient(self.tumours if samples is None else samples, self.patients)

    def adjustment(self, *blocks: str, columns: Iterable[str] | None = None) -> pd.DataFrame | None:
        """Return what a test of these blocks holds fixed: the covariates, and their batches.

        Corrected values still need their batch in the model: correction spends degrees of freedom,
        and shrinks the effects that are uneven over the batches. Ordinal columns come as ranks.
        """
        batches = filter(None, (self.blocks[name].batch for name in blocks if name in self.blocks))
        names = dict.fromkeys([*(self.covariates if columns is None else columns), *batches])
        return pd.DataFrame({name: self.ranked(name) for name in names}) if names else None

    def ranked(self, name: str) -> pd.Series:
        """Return a column of the sheet; an ordinal one as its ranks, from 1."""
        ranks = {level: rank for rank, level in enumerate(self.orders.get(name, ()), 1)}
        return self.samples[name].map(ranks).astype(float) if ranks else self.samples[name]
