"""What can be read from any method's factors: top features, technical ones, clusters, agreement."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, rows
from omicsweave.factors.recurrence import unit_columns
from omicsweave.factors.result import Factors
from omicsweave.numerics.kmeans import kmeans
from omicsweave.numerics.linear import residualise
from omicsweave.numerics.scaling import zscore
from omicsweave.numerics.silhouette import silhouette

#: A factor follows a block's sample means from this correlation, if its loadings are this alike:
#: their mean over their root mean square, which is 1 for a pure offset.
MEAN_CORRELATION, MEAN_UNIFORMITY = 0.7, 0.65
MIN_FEATURES = 10
MAX_CLUSTERS, CLOUDS = 8, 5
MIN_SHARED = 5
#: Some factors can stand in for all if they put this share of samples in their own cluster.
SAME_CLUSTER = 0.9


def mean_following(result: Factors, blocks: Blocks) -> pd.DataFrame:
    """List each ``factor`` that is an offset of whole samples in a ``block``, with ``correlation``.

    The correlation alone would not do: any factor with unbalanced loadings moves the mean.
    """
    found = []
    for name, model in result.model.blocks.items():
        if len(model.features) < MIN_FEATURES or model.binary:
            continue
        loadings = model.loadings * model.scales[:, None]
        uniform = np.abs(loadings.mean(axis=0)) > MEAN_UNIFORMITY * np.sqrt(np.mean(loadings**2, 0))
        factors = zip(result.structure["blocks"].items(), uniform, strict=False)
        suspects = [factor for (factor, active), even in factors if even and name in active]
        if suspects:
            means = (blocks[name][model.features] - model.means).mean(axis=1)
            correlations = result.scores[suspects].corrwith(means)
            found += [(f, name, r) for f, r in correlations.items() if abs(r) > MEAN_CORRELATION]
    return pd.DataFrame(found, columns=["factor", "block", "correlation"])


def regress_out(block: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Return the samples that have scores, less each feature's least-squares fit to them.

    Each feature keeps its mean, and its missing values stay missing. A missing score counts as 0.
    """
    block = rows(block, scores.index)
    residuals = residualise(block, scores.loc[block.index].fillna(0))
    return pd.DataFrame(residuals, index=block.index, columns=block.columns) + block.mean()


def top_features(
    loadings: Mapping[str, pd.DataFrame], active: pd.DataFrame, limit: int = 20
) -> pd.DataFrame:
    """List each factor's largest loadings in each block where it is ``active`` (factors x blocks).

    ``relative`` is the loading over the largest of that factor and block.
    """
    found, names = [], {block: table.index.tolist() for block, table in loadings.items()}
    for row, column in np.argwhere(active.to_numpy()):
        factor, block = active.index[row], active.columns[column]
        values = loadings[block][factor].to_numpy()
        order = np.argsort(-np.abs(values), kind="stable")[:limit]
        found += [
            (factor, block, rank, names[block][j], values[j], values[j] / abs(values[order[0]]))
            for rank, j in enumerate(order[values[order] != 0], start=1)
        ]
    columns = ["factor", "block", "rank", "feature", "loading", "relative"]
    return pd.DataFrame(found, columns=columns)


def factor_space(scores: pd.DataFrame, shares: pd.Series) -> pd.DataFrame:
    """Give each factor a variance equal to its share of the blocks', and sort the samples by id.

    The factors with most gaps are left out, until half of the samples have all the others.
    """
    scores = scores.sort_index()
    while scores.shape[1] > 1 and scores.notna().all(axis=1).mean() < 0.5:
        scores = scores.drop(columns=scores.count().iloc[::-1].idxmin())
    weighted = zscore(scores.to_numpy()) * np.sqrt(shares[scores.columns].clip(lower=0).to_numpy())
    return pd.DataFrame(weighted, index=scores.index, columns=scores.columns)


def cluster_samples(space: pd.DataFrame, k: int | None, seed: int) -> tuple[pd.Series, pd.Series]:
    """Return k-means clusters, largest first, and the mean silhouette of each k that was tried.

    They are found among the samples with every score. Another sample joins the nearest only if its
    own factors tell the clusters apart; otherwise its cluster is missing.
    """
    whole = space.dropna()
    x, rng = whole.to_numpy(), np.random.default_rng(seed)
    choices = [min(k, len(x) - 1)] if k else range(2, max(2, min(MAX_CLUSTERS, len(x) // 5)) + 1)
    labels = {choice: kmeans(x, choice, rng, starts=10) for choice in choices}
    widths = pd.Series({choice: silhouette(x, labels[choice]) for choice in labels})
    best = pd.Series(labels[widths.idxmax()], index=whole.index)
    # C1, C2 and so on are the subtypes' names, and these are other groups.
    names = {label: f"K{i}" for i, label in enumerate(best.value_counts().index, start=1)}
    clusters = best.map(names).reindex(space.index).rename("cluster")
    centres, partial = whole.groupby(clusters).mean(), space.drop(whole.index).dropna(how="all")
    for _, some in partial.groupby(partial.notna().apply(tuple, axis=1)) if len(partial) else ():
        own = centres[some.dropna(axis=1).columns]
        if (_nearest(whole, own) == clusters[whole.index]).mean() >= SAME_CLUSTER:
            clusters[some.index] = _nearest(some, own)
    return clusters, widths.rename_axis("k").rename("silhouette")


def _nearest(points: pd.DataFrame, centres: pd.DataFrame) -> pd.Series:
    return (2 * points[centres.columns] @ centres.T - (centres**2).sum(axis=1)).idxmax(axis=1)


def continuum_silhouette(space: pd.DataFrame, k: int, seed: int) -> float:
    """Return the best silhouette of k-means in a few normal clouds of the same covariance."""
    rng, spread = np.random.default_rng(seed), np.linalg.svd(space, compute_uv=False)
    clouds = rng.standard_normal((CLOUDS, min(len(space), 1000), len(spread))) * spread
    return max(silhouette(cloud, kmeans(cloud, k, rng, starts=5)) for cloud in clouds)


def match_factors(scores: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """For each factor, find its ``best_match`` among ``others`` on the samples that both have.

    ``r_squared`` is the share of it that all the others predict together, adjusted for their
    number. It stays high when two methods find one space but turn it differently.
    """
    shared = scores.index.intersection(others.index)
    table = pd.DataFrame(index=scores.columns.rename("factor"))
    if len(shared) < MIN_SHARED or not others.shape[1]:
        return table.assign(best_match=None, correlation=np.nan, r_squared=np.nan)
    x, y = (unit_columns(table.loc[shared]) for table in (scores, others))
    correlations = x.T @ y
    best = np.abs(correlations).argmax(axis=1)
    left = np.sum((x - y @ np.linalg.lstsq(y, x)[0]) ** 2, axis=0) * (len(shared) - 1)
    free = len(shared) - 1 - y.shape[1]
    return table.assign(
        best_match=others.columns[best],
        correlation=correlations[np.arange(len(best)), best],
        r_squared=np.clip(1 - left / free, 0, 1) if free > 0 else np.nan,
    )


def agreement(scores: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Apply `match_factors` to every ordered pair of runs."""
    pairs = {(a, b): match_factors(scores[a], scores[b]) for a, b in permutations(scores, 2)}
    return pd.concat(pairs, names=["run", "other_run"]).reset_index()
