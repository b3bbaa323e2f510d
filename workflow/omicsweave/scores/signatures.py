"""Published signatures, scored from samples x genes on a log scale."""

import numpy as np
import pandas as pd

from omicsweave.io.gene_sets import GeneSets
from omicsweave.io.shipped import Species, progeny
from omicsweave.numerics.scaling import zscore
from omicsweave.scores.single_sample import ssgsea_of_ranks

#: A score needs this share of its genes.
MIN_COVERAGE = 0.5
ESTIMATE = {"ESTIMATE stromal": "stromal", "ESTIMATE immune": "immune"}
#: ESTIMATE's curve from score to purity, and the number of genes that it ranks.
PURITY_OFFSET, PURITY_SLOPE, ESTIMATE_GENES = 0.6049872018, 0.0001467884, 10_412
PROGENY_GENES = 100


def covered(sets: GeneSets, genes: pd.Index) -> GeneSets:
    """Keep the sets of which enough genes are measured."""
    measured = sets.members @ (sets.positions_in(genes) >= 0).astype(np.int32)
    rows = np.flatnonzero(measured >= np.maximum(MIN_COVERAGE * sets.sizes, 1))
    return GeneSets(sets.terms.iloc[rows].reset_index(drop=True), sets.genes, sets.members[rows])


def estimate(ranks: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """Return ESTIMATE's ``purity``, ``stromal`` and ``immune`` (Yoshihara et al. 2013).

    It takes `gene_ranks`. Scores are on the scale of its own gene list, whatever ours is.
    Purity needs both signatures among ``sets``.
    """
    scores = ESTIMATE_GENES * ssgsea_of_ranks(ranks, sets).filter(items=ESTIMATE)
    scores = scores.rename(columns=ESTIMATE)
    if scores.shape[1] == len(ESTIMATE):
        # Beyond these angles the cosine would turn back.
        angle = (PURITY_OFFSET + PURITY_SLOPE * scores.sum(axis=1, skipna=False)).clip(0, np.pi / 2)
        scores.insert(0, "purity", np.cos(angle))
    return scores


def cell_types(values: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """Return the mean of each cell type's markers (Danaher et al. 2017; Becht et al. 2016)."""
    markers = sets.within(values.columns, 1, len(sets.genes)).as_mapping()
    means = {
        term.replace("-", "").replace(" ", "_"): _filled(values[genes]).mean(axis=1)
        for term, genes in markers.items()
        if term not in ESTIMATE
    }
    return pd.DataFrame(means, values.index)


def pathway_activities(values: pd.DataFrame, species: Species = "human") -> pd.DataFrame:
    """Return PROGENy's activities (Schubert et al. 2018), in standard deviations of the cohort."""
    model = progeny(species).query(f"rank <= {PROGENY_GENES}")
    activities = {}
    for pathway, genes in model.groupby("pathway", sort=False):
        at = values.columns.get_indexer(genes["symbol"])
        if np.mean(at >= 0) >= MIN_COVERAGE:
            weights = genes["weight"].to_numpy()[at >= 0]
            activities[f"PROGENy_{pathway}"] = _filled(values.iloc[:, at[at >= 0]]) @ weights
    table = pd.DataFrame(activities, values.index)
    return pd.DataFrame(zscore(table.to_numpy(dtype=float)), table.index, table.columns)


def _filled(values: pd.DataFrame) -> np.ndarray:
    """Put each gene's mean in its gaps, so that a gap in a high gene does not read as low."""
    x = values.to_numpy(dtype=float)
    return np.where(np.isnan(x), np.nanmean(x, axis=0), x)
