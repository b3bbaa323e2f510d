"""Clusters against a known label, and against each other."""

from itertools import combinations, count

import numpy as np
import pandas as pd

from omicsweave.numerics.agreement import (
    adjusted_rand,
    class_scores,
    cross_table,
    match_labels,
    normalised_mutual_information,
)


def label_agreement(label: pd.Series, clusters: pd.Series) -> dict[str, float]:
    """Score clusters against a label, on the samples that have both.

    Returns ``n``; ``accuracy`` and ``mean_f1`` after pairing clusters with classes one to one;
    ``ari`` and ``nmi``; and ``largest_class``, the accuracy of calling every sample alike.
    """
    scores = class_scores(label, clusters, match=True)
    shares = scores["n"] / scores["n"].sum()
    return {
        "n": int(scores["n"].sum()),
        "accuracy": float(shares @ scores["recall"]) if len(scores) else np.nan,
        "mean_f1": float(scores["f1"].mean()),
        "ari": adjusted_rand(label, clusters),
        "nmi": normalised_mutual_information(label, clusters),
        "largest_class": float(shares.max()),
    }


def pairwise_agreement(clusterings: pd.DataFrame) -> pd.DataFrame:
    """Return the adjusted Rand index between every two columns of samples x clusterings."""
    matrix = np.eye(clusterings.shape[1])
    for i, j in combinations(range(len(matrix)), 2):
        matrix[i, j] = matrix[j, i] = adjusted_rand(clusterings.iloc[:, i], clusterings.iloc[:, j])
    return pd.DataFrame(matrix, clusterings.columns, list(clusterings.columns))


def renamed_after(reference: pd.Series, clusters: pd.Series) -> pd.Series:
    """Give each cluster the name of its partner in ``reference``; the others get unused names."""
    names = match_labels(reference, clusters)
    taken = set(reference)
    spare = (name for number in count(1) if (name := f"C{number}") not in taken)
    for cluster in sorted(set(clusters.dropna()) - set(names)):
        names[cluster] = next(spare)
    return clusters.map(names)


def closest_levels(groups: pd.Series, variable: pd.Series) -> pd.DataFrame:
    """Find the level of a categorical variable that each group coincides with most.

    Returns, by group: ``level``, ``share_of_group`` (of its samples that have the level),
    ``share_of_level`` (of that level's samples in the group) and ``phi``, their correlation.
    """
    table = cross_table(groups, variable)
    both = table.to_numpy(dtype=float) / table.to_numpy().sum()
    rows, columns = both.sum(axis=1, keepdims=True), both.sum(axis=0, keepdims=True)
    spread = np.sqrt(np.maximum(rows * (1 - rows) * columns * (1 - columns), 1e-300))
    phi = (both - rows * columns) / spread
    at = np.arange(len(table)), phi.argmax(axis=1)
    found = {
        "level": table.columns[at[1]],
        "share_of_group": (both / rows)[at],
        "share_of_level": (both / columns)[at],
        "phi": phi[at],
    }
    return pd.DataFrame(found, index=table.index)
