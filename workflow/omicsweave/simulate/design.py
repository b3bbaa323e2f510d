"""The settings of a simulated cohort, and the tables that come of them."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Design:
    """Sizes and effects. The config's ``simulation`` keys have the same names and defaults."""

    n_samples: int = 150
    n_normals: int = 20
    n_genes: int = 2000
    n_probes: int | None = None
    n_proteins: int = 150
    n_mutated: int = 40
    n_snps: int = 300
    n_subtypes: int = 3
    n_factors: int = 3
    n_focal_drivers: int = 8
    n_methylation_drivers: int = 12
    n_trans_targets: int = 0
    n_batches: int = 2
    signal: float = 1.0
    batch_effect: float = 0.4
    missing_assays: float = 0.08
    seed: int = 1

    def generator(self, part: str) -> np.random.Generator:
        """Return one part's own random stream, so that no table depends on which others exist."""
        return np.random.default_rng([self.seed, zlib.crc32(part.encode())])


@dataclass(frozen=True)
class Simulated:
    """A simulated cohort."""

    #: Samples x features, for the samples that have the assay.
    blocks: Mapping[str, pd.DataFrame]
    #: The sample sheet, ``samples``, and tables that describe features.
    sheets: Mapping[str, pd.DataFrame]
    #: What was planted.
    truth: Mapping[str, pd.DataFrame]
