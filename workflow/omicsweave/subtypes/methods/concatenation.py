"""Consensus clustering of the balanced, joined blocks."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.numerics.patients import patient_codes
from omicsweave.subtypes.core.components import RANK, Components, join, principal_scores
from omicsweave.subtypes.core.resampling import (
    CONFIDENCE,
    SIMILARITY,
    cluster_draws,
    co_association,
    consensus_of,
    draw_patients,
    membership,
    most_stable,
    own_shares,
    require_patients,
    subsample_size,
)
from omicsweave.subtypes.core.views import as_views, candidate_ks
from omicsweave.subtypes.result import Subtypes, assemble, membership_table
from omicsweave.subtypes.settings import ConcatenationSettings

#: The distribution of consensus values is read from at most this many samples.
MAX_COMPARED = 500


@checked(ConcatenationSettings)
def concatenation(
    blocks: Blocks,
    *,
    patients: pd.Series | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
    **settings: Unpack[ConcatenationSettings],
) -> Subtypes:
    """Join standardised blocks with equal total variance, and cluster resamples by k-means.

    ``blocks`` are samples x features; values and whole assays may be missing. ``kinds`` is needed
    only to mark a block as ``categorical`` codes or raw ``counts``.
    ``patients`` gives each sample's patient: a resample holds one sample of each.

    Monti et al., Machine Learning 52:91 (2003). ``similarity`` is its consensus matrix. That is
    cut by k-means, since the paper's hierarchical clustering tends to split off single samples.
    """
    k = settings["k"]
    views = as_views(blocks, kinds)
    ks = candidate_ks(views.n, k, settings["max_k"])
    codes = patient_codes(views.samples, patients)
    size = subsample_size(require_patients(codes, k), settings["share"], max(ks))
    rank = max(RANK, settings["components"] or 0, max(ks))
    parts = [Components.of(view, rank) for view in views.blocks]
    joined = principal_scores(join(parts, views.n), 2 * rank)

    rng = np.random.default_rng(seed)
    drawn = np.zeros((settings["resamples"], views.n))
    for weights in drawn:
        weights[draw_patients(codes, rng)[:size]] = 1
    scores = _scores_per_draw(joined, drawn, settings["components"] or max(ks))

    runs, solutions, in_draw = {}, {}, {}
    for count in ks:
        rng, width = np.random.default_rng([seed, count]), max(count - 1, 2)
        runs[count] = cluster_draws(
            scores[..., : settings["components"] or width], count, drawn, rng
        )
        solutions[count] = consensus_of(runs[count], count, rng)
        in_draw[count] = np.where(drawn > 0, runs[count], -1)
    table = _distribution_table(in_draw)
    k = k or most_stable(table)
    shares = membership(runs[k], solutions[k], k)
    return assemble(
        views,
        k,
        solutions,
        confidence=own_shares(shares, solutions[k]),
        alone=[part.clusters(k, seed) for part in parts],
        k_choice=table,
        similarity=co_association(in_draw[k], k),
        tables={"membership": membership_table(shares, solutions[k], views)},
        summary={
            "confidence": CONFIDENCE,
            "similarity": SIMILARITY,
            "k_criterion": "crispness of the consensus matrix (1 if all resamples agree)",
        },
    )


def _scores_per_draw(joined: np.ndarray, drawn: np.ndarray, rank: int) -> np.ndarray:
    """Project all samples on each draw's own principal axes: draws x samples x components."""
    covariances = np.array([np.atleast_2d(np.cov(joined[weights > 0].T)) for weights in drawn])
    return joined @ np.linalg.eigh(covariances).eigenvectors[:, :, ::-1][:, :, :rank]


def _distribution_table(in_draw: Mapping[int, np.ndarray]) -> pd.DataFrame:
    """Summarise each k's consensus values.

    Beside the ambiguous share (PAC) and Monti's area under the CDF, which both improve with k on
    any data, the score is their variance as a share of that of 0s and 1s with the same mean.
    """
    rows = []
    for k, runs in in_draw.items():
        matrix = co_association(runs[:, :: -(-runs.shape[1] // MAX_COMPARED)], k)
        pairs = matrix[np.triu_indices(len(matrix), 1)].astype(float)
        crispness = pairs.var() / max(pairs.mean() * (1 - pairs.mean()), 1e-12)
        rows.append((k, np.mean((pairs > 0.1) & (pairs < 0.9)), 1 - pairs.mean(), crispness))
    table = pd.DataFrame(rows, columns=["k", "pac", "area", "score"])
    gain = table["area"].diff() / table["area"].shift()
    return table.assign(area_gain=gain.fillna(table["area"]))
