"""Gene-set scores for every sample: ssGSEA and GSVA."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from omicsweave.io.gene_sets import GeneSets
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.ranks import column_ranks
from omicsweave.numerics.scaling import column_moments, zscore

#: Cells of the largest temporary array.
CHUNK_CELLS = 500_000
#: ssGSEA weighs each gene by this power of its rank.
RANK_POWER = 0.25
#: GSVA's kernel, and the grid on which it is summed, in standard deviations of the gene.
BANDWIDTH, STEP, REACH = 0.25, 1 / 16, 7


def ssgsea(values: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """Score samples x genes on each set by single-sample GSEA (Barbie et al. 2009).

    The area under the running sum has a closed form in the ranks, so no walk is made. It is divided
    by the number of genes, which keeps it between -1 and 1, where the GSVA package divides by the
    cohort's range: here no sample affects another. Tied genes share a rank, and a missing value is
    left out of its sample's ranking.
    """
    return ssgsea_of_ranks(gene_ranks(values), sets)


def gene_ranks(values: pd.DataFrame) -> pd.DataFrame:
    """Rank each sample's genes. Single precision holds a rank exactly."""
    x, ranks = values.to_numpy(dtype=float), np.empty(values.shape, np.float32)
    for rows in pieces(len(x), CHUNK_CELLS // x.shape[1]):
        ranks[rows] = column_ranks(x[rows].T).T
    return pd.DataFrame(ranks, values.index, values.columns, copy=False)


def ssgsea_of_ranks(ranked: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """Return `ssgsea` from `gene_ranks`, which are most of its cost and serve every collection."""
    sets = sets.within(ranked.columns, 1, ranked.shape[1] - 1)
    members, x = sets.members.astype(float), ranked.to_numpy()
    at, scores = sets.positions_in(ranked.columns), np.empty((len(x), len(sets.terms)))
    for rows in pieces(len(x), CHUNK_CELLS // x.shape[1]):
        n = np.count_nonzero(~np.isnan(x[rows]), axis=1)
        ranks = np.nan_to_num(x[rows].T[at].astype(float))
        weights = ranks**RANK_POWER
        with np.errstate(invalid="ignore", divide="ignore"):
            inside = members @ (weights * ranks) / (members @ weights)
            outside = (n * (n + 1) / 2 - members @ ranks) / (n - members @ np.sign(ranks))
            scores[rows] = ((inside - outside) / n).T
    return pd.DataFrame(scores, ranked.index, sets.terms["term"].tolist())


def gsva(values: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """Score samples x genes on each set by gene set variation analysis (Hänzelmann et al. 2013).

    Values are on a log scale. A score is relative to the other samples. Constant genes are left
    out, and a missing value counts as its gene's mean.
    """
    values = values.loc[:, column_moments(values.to_numpy(dtype=float))[1] > 0]
    n = values.shape[1]
    sets = sets.within(values.columns, 1, n - 1)
    levels = _kernel_cdf(values.to_numpy(dtype=float))
    # Each gene's place in its sample, from 0 for the highest.
    places = np.empty(levels.shape, dtype=np.int32)
    np.put_along_axis(places, np.argsort(-levels, axis=1), np.arange(n, dtype=np.int32), axis=1)
    genes = sets.positions_in(values.columns)[sets.members.indices]
    scores = np.empty((len(values), len(sets.terms)))
    for column, own in zip(scores.T, np.split(genes, sets.members.indptr[1:-1]), strict=False):
        # The running sum peaks at a member, and is lowest just before one.
        hits = np.sort(places[:, own], axis=1)
        steps = np.abs(n / 2 - hits)
        steps /= np.maximum(steps.sum(axis=1, keepdims=True), 1e-12)
        after = steps.cumsum(axis=1) - (hits - np.arange(len(own))) / (n - len(own))
        column[:] = after.max(axis=1, initial=0) + (after - steps).min(axis=1, initial=0)
    return pd.DataFrame(scores, values.index, sets.terms["term"].tolist())


def _kernel_cdf(x: np.ndarray) -> np.ndarray:
    """Return each value's place in its column's smoothed distribution, from 0 to 1.

    Values are shared out between the points of a grid, so the cost is linear in the samples.
    """
    grid = np.arange(-REACH, REACH + 2 * STEP, STEP)
    # Sharing out and reading back each smooth a little, which the kernel makes up for.
    kernel = ndtr((grid - grid[:, None]) / np.sqrt(BANDWIDTH**2 - STEP**2 / 3)) / len(x)
    levels = np.empty(x.shape)
    for columns in pieces(x.shape[1], CHUNK_CELLS // 10 // len(x)):
        z = np.nan_to_num(zscore(x[:, columns]))
        place = (np.clip(z, -REACH, REACH) + REACH) / STEP
        cell = place.astype(np.intp)
        upper, size = place - cell, z.shape[1] * len(grid)
        cell += np.arange(z.shape[1]) * len(grid)
        counts = np.bincount(cell.ravel(), 1 - upper.ravel(), size)
        counts[1:] += np.bincount(cell.ravel(), upper.ravel(), size)[:-1]
        smooth = (counts.reshape(-1, len(grid)) @ kernel).ravel()
        levels[:, columns] = smooth[cell] * (1 - upper) + smooth[cell + 1] * upper
    return levels
