"""The three-step analysis: variant to phenotype, variant to feature, feature to phenotype."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.association.core.outcome import Layout, plain_test
from omicsweave.association.core.units import UnitReader
from omicsweave.association.methods.qtl.block import BlockQtl
from omicsweave.association.methods.qtl.scan import VARIANT_CELLS
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.fdr import benjamini_hochberg

#: Chains beyond these, the weakest, are not tested with the feature held fixed.
MOST_CONDITIONED = 2000
CHAIN_COLUMNS = [
    *("variant", "block", "feature", "kind", "effect"),
    *(f"{step}_{name}_value" for step in ("variant", "qtl", "feature") for name in "pq"),
    *("complete", "conditional_p_value"),
]


@dataclass(frozen=True)
class Phenotype:
    """A phenotype of some of the ``units``, one for each patient.

    Dosages and features are regressed on it. For a number that is the same test as the reverse
    regression, and for two groups nearly the trend test; it also serves more groups.
    """

    layout: Layout
    units: pd.Index

    def test(
        self, values: np.ndarray, present: np.ndarray, held: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Test columns given for the ``present`` units; ``held`` is one more covariate."""
        at = self.layout.outcome.index.get_indexer(self.units[present])
        known = (at >= 0) if held is None else (at >= 0) & ~np.isnan(held)
        if known.sum() < 3:
            return np.full(values.shape[1], np.nan), np.full(values.shape[1], np.nan)
        covariates = self.layout.covariates[at[known]]
        if held is not None:
            covariates = np.column_stack([covariates, held[known]])
        return plain_test(values[known], self.layout.terms[at[known]], covariates)

    def of_variants(self, reader: UnitReader, tested: np.ndarray) -> pd.DataFrame:
        """Return the first step, for every variant; NaN for those not ``tested``."""
        parts = pieces(reader.n_features, VARIANT_CELLS // len(reader.present))
        results = [self.test(reader.read(part), reader.present) for part in parts]
        effect, p = np.where(tested, np.hstack(results), np.nan)
        effect = effect if self.layout.terms.shape[1] == 1 else np.nan
        return pd.DataFrame({"effect": effect, "p_value": p, "q_value": benjamini_hochberg(p)})


def chains(
    phenotype: Phenotype,
    first_step: pd.DataFrame,
    blocks: Sequence[tuple[BlockQtl, np.ndarray]],
    fdr: float,
) -> pd.DataFrame:
    """Follow the variants that pass the first step; each block comes with its tested variants."""
    passed = np.flatnonzero(first_step["q_value"] < fdr)
    parts = [
        _follow(phenotype, first_step, block, chosen, fdr)
        for block, tested in blocks
        if len(chosen := np.intersect1d(passed, tested))
    ]
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame(columns=CHAIN_COLUMNS)
    table = pd.concat(parts, ignore_index=True)[CHAIN_COLUMNS]
    table = table.sort_values(["complete", "qtl_p_value"], ascending=[False, True])
    return table.reset_index(drop=True)


def _follow(
    phenotype: Phenotype, first_step: pd.DataFrame, block: BlockQtl, chosen: np.ndarray, fdr: float
) -> pd.DataFrame:
    pairs = block.scan(chosen, {"cis": None, "trans": None}, trans=True).pairs()
    pairs = pairs[pairs["q_value"] < fdr].sort_values("p_value", kind="stable", ignore_index=True)
    if pairs.empty:
        return pairs
    pairs = pairs.rename(columns={"p_value": "qtl_p_value", "q_value": "qtl_q_value"})
    variant = block.variants.names.astype("str").get_indexer(pd.Index(pairs["variant"]))
    feature = block.traits.names.astype("str").get_indexer(pd.Index(pairs["feature"]))
    distinct, which = np.unique(feature, return_inverse=True)
    present, values = block.traits.reader.present, block.read_traits(distinct)
    p = phenotype.test(values, present)[1]
    conditional = np.full(len(pairs), np.nan)
    for row in range(min(len(pairs), MOST_CONDITIONED)):
        dosage = block.variants.reader.read(variant[row : row + 1])
        conditional[row] = phenotype.test(dosage, present, values[:, which[row]])[1][0]
    q = benjamini_hochberg(p)[which]
    return pairs.assign(
        variant_p_value=first_step["p_value"].to_numpy()[variant],
        variant_q_value=first_step["q_value"].to_numpy()[variant],
        feature_p_value=p[which],
        feature_q_value=q,
        complete=q < fdr,
        conditional_p_value=conditional,
    )
