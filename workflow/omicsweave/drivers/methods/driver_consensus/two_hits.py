"""Whether the tumours in which a gene is mutated have lost its other copy too."""

import numpy as np
import pandas as pd

from omicsweave.drivers.core.mutations import Mutations
from omicsweave.drivers.core.tails import as_odds, fit_chances, overlap_test
from omicsweave.drivers.methods.copy_number_peaks.landscape import Landscape
from omicsweave.drivers.methods.driver_consensus.copies import Dosage
from omicsweave.drivers.methods.driver_consensus.methylation import Methylation

#: A second hit is sought for the most significant genes; it would not lift the others.
MOST_GENES = 200
#: With a smaller p-value, second hits mark a suppressor whatever its calls look like.
SUPPRESSOR_P = 0.001


def add_second_hits(
    table: pd.DataFrame, found: Mutations, dosage: Dosage | None, methylation: Methylation | None
) -> pd.DataFrame:
    """Add ``n_two_hits`` and ``two_hit_p`` to the mutated genes, and weigh their ``evidence_p``.

    A second hit is a loss of any extent, or silencing by methylation. A tumour that has lost many
    other arms is expected to have lost this gene too.
    """
    table = table.assign(evidence_p=table["p_value"], n_two_hits=np.nan, two_hit_p=np.nan)
    genes = table[table["n_mutated"] > 1].nsmallest(MOST_GENES, "p_value").index
    if genes.empty or (dosage is None and methylation is None):
        return table
    kinds = found.kinds(genes)
    second, elsewhere = (pd.DataFrame(fill, kinds.index, genes) for fill in (np.nan, 0.0))
    if dosage is not None:
        called = dosage.called(dosage.landscape.cuts.reindex(genes))
        calls = pd.DataFrame(called.T, dosage.landscape.profiles.samples, genes)
        second = (calls < 0).astype(float).where(calls.notna()).reindex(kinds.index)
        elsewhere = _lost_elsewhere(dosage.landscape, genes).reindex(kinds.index, fill_value=0)
    if methylation is not None:
        second = np.fmax(second, methylation.silenced.astype(float).reindex_like(second))
    measured = (kinds.notna() & second.notna()).to_numpy().T
    mutated, hit = (kinds != "").to_numpy().T & measured, (second > 0).to_numpy().T & measured
    chances = fit_chances(hit, measured, np.log1p(elsewhere.to_numpy().T)[:, :, None])
    p = pd.Series(overlap_test(mutated, hit, chances)[2], genes).where(hit.any(axis=1))
    table.loc[genes, "n_two_hits"] = (mutated & hit).sum(axis=1)
    table["two_hit_p"] = p
    twice = table["two_hit_p"] < SUPPRESSOR_P
    table["role"] = table["role"].astype(object).mask(twice, "suppressor")
    return table.assign(evidence_p=(table["p_value"] / as_odds(table["two_hit_p"])).clip(upper=1))


def _lost_elsewhere(landscape: Landscape, genes: pd.Index) -> pd.DataFrame:
    """Return tumours x genes: the number of arms lost on the other chromosomes."""
    lost = landscape.profiles.levels < -landscape.threshold
    homes = landscape.genes["chromosome"].reindex(genes).to_numpy(dtype=object)
    arms = landscape.profiles.arms["chromosome"][lost.columns].to_numpy(dtype=object)
    return pd.DataFrame(lost.to_numpy(dtype=float) @ (arms[:, None] != homes), lost.index, genes)
