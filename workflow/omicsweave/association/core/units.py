"""Independent units of analysis: a patient's replicate samples count once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, as_blocks
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.design import design_matrix
from omicsweave.numerics.patients import patient_codes
from omicsweave.prepare.recipe import m_values


def distinct_blocks(blocks: Blocks) -> dict[str, pd.DataFrame]:
    """Return the blocks as DataFrames in which no two features share a name."""
    frames = as_blocks(blocks)
    for name, frame in frames.items():
        if frame.columns.has_duplicates:
            repeated = examples(frame.columns[frame.columns.duplicated()].unique())
            raise DataError(f"Block '{name}' repeats the features {repeated}. Name each once.")
    return frames


def by_id(samples: pd.Index) -> pd.Index:
    """Sort ids as text, so that no result depends on the order of the input."""
    return samples[np.argsort(samples.astype(str).to_numpy(), kind="stable")]


def patients_of(samples: pd.Index, patients: pd.Series | None) -> pd.Series:
    """Return a code for each sample's patient; a sample without one is its own patient."""
    return pd.Series(patient_codes(samples, patients), samples)


def merge_replicates(*keys: pd.Series) -> pd.Series:
    """Map each sample to its unit: the first of the samples that share all ``keys``."""
    samples = keys[0].index
    first = pd.Series(np.arange(len(samples))).groupby([key.to_numpy() for key in keys])
    units = pd.Series(samples[first.transform("first").to_numpy()], samples)
    if merged := int(units.duplicated().sum()):
        warn(
            f"{merged} samples repeat another sample of their patient and were merged with it, "
            "since they are not independent."
        )
    return units


def unit_covariates(covariates: pd.DataFrame | None, units: pd.Series) -> pd.DataFrame:
    """Return the design matrix of the units, with an intercept."""
    design = design_matrix(covariates, units.index)
    return design if units.is_unique else design.groupby(units.to_numpy(), sort=False).mean()


def unit_batches(batches: pd.Series | None, units: pd.Series) -> np.ndarray:
    """Return the units' design columns for one block's batches, if it has any."""
    table = None if batches is None else batches.astype("str").to_frame("batch")
    return unit_covariates(table, units).to_numpy()[:, 1:]


@dataclass(frozen=True)
class UnitReader:
    """Reads some features of a block for each unit, without ever copying the whole block."""

    stored: np.ndarray
    #: The block's rows, grouped by unit, and where each unit starts among them.
    rows: np.ndarray
    starts: np.ndarray
    #: Which of the units asked for the block has.
    present: np.ndarray
    kind: str

    @classmethod
    def of(
        cls, block: pd.DataFrame, units: pd.Series, wanted: pd.Index, kind: str = "continuous"
    ) -> "UnitReader":
        """Open a block for the ``wanted`` units; ``units`` maps samples to them."""
        rows, unit = block.index.get_indexer(units.index), wanted.get_indexer(pd.Index(units))
        usable = np.flatnonzero((rows >= 0) & (unit >= 0))
        usable = usable[np.argsort(unit[usable], kind="stable")]
        present, starts = np.unique(unit[usable], return_index=True)
        return cls(block.to_numpy().T, rows[usable], starts, present, kind)

    @property
    def n_features(self) -> int:
        """The width of the block."""
        return len(self.stored)

    def read(self, features: np.ndarray | slice = slice(None), dtype: type = float) -> np.ndarray:
        """Return units x features. Betas become M-values; counts add up, the rest is averaged."""
        values = self.stored[features].take(self.rows, axis=1).T
        if self.kind == "methylation":
            values = m_values(values if values.dtype == np.float32 else values.astype(float))
        values = values.astype(dtype, copy=False)
        if len(self.starts) == len(self.rows):
            return values
        seen = np.isfinite(values)
        sums = np.add.reduceat(np.where(seen, values, 0.0), self.starts)
        counts = np.add.reduceat(seen.astype(float), self.starts)
        return sums / np.where(counts > 0, 1.0 if self.kind == "counts" else counts, np.nan)
