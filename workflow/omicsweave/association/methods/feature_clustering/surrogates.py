"""Stand-in profiles for reference features, from the features of another block linked to them."""

import numpy as np
import pandas as pd

from omicsweave.association.settings import FeatureClusteringSettings
from omicsweave.errors import DataError, examples
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.scaling import CHUNK_CELLS, column_moments, zscore

#: Fewest shared samples for a correlation.
LEAST_SHARED = 3


def clean_links(links: pd.DataFrame, reference: pd.Index, surrogate: pd.Index) -> pd.DataFrame:
    """Return the distinct links between present features, as positions, in the table's order.

    The table's first two columns are used, in whichever order fits the blocks better.
    """
    if links.shape[1] < 2:
        raise DataError(f"A link table needs two columns, but has only {examples(links.columns)}.")

    def matched(first: int, second: int) -> pd.DataFrame:
        pairs = {
            name: features.astype("str").get_indexer(pd.Index(links.iloc[:, column].astype("str")))
            for name, features, column in (("own", reference, first), ("other", surrogate, second))
        }
        table = pd.DataFrame(pairs).drop_duplicates()
        return table[(table >= 0).all(axis=1)].reset_index(drop=True)

    return max(matched(0, 1), matched(1, 0), key=len)


def choose_links(
    links: pd.DataFrame,
    reference: pd.DataFrame,
    surrogate: pd.DataFrame,
    name: str,
    settings: FeatureClusteringSettings,
    groups: pd.Series | None,
) -> pd.DataFrame:
    """Keep each reference feature's best links; ties keep the table's order."""
    limit, rule = settings["max_surrogates"], settings["selection"]
    if limit is None or links.empty:
        return links
    if rule == "maxcor":
        scores = _correlations(links, reference, surrogate, name)
    else:
        if groups is not None:
            surrogate = surrogate.groupby(groups.reindex(surrogate.index)).mean()
            if len(surrogate) < 2:
                raise DataError(f"The samples of '{name}' fall in fewer than two `groups`.")
        scores = _spread(links, surrogate.to_numpy(), rule, name)
    best_first = links.iloc[np.argsort(-np.nan_to_num(scores, nan=-np.inf), kind="stable")]
    return best_first.groupby("own").head(limit).sort_index()


def _spread(links: pd.DataFrame, values: np.ndarray, rule: str, name: str) -> np.ndarray:
    other = links["other"].to_numpy()
    low, high = np.fmin.reduce(values)[other], np.fmax.reduce(values)[other]
    if rule in ("ee", "maxfc") and (low < 0).any():
        raise DataError(
            f"The rule '{rule}' is a ratio, and block '{name}' has negative values. Use 'sd'."
        )
    if rule == "maxdiff":
        return high - low
    if rule == "maxfc":
        positive = np.where(values > 0, values, np.inf).min(axis=0)[other]
        floor = pd.Series(positive).groupby(links["own"].to_numpy()).transform("min").to_numpy() / 2
        return np.log2(np.maximum(high, floor) / np.maximum(low, floor))
    means, variances = column_moments(values)
    deviations = np.sqrt(variances[other])
    return deviations / np.where(means[other] > 0, means[other], 1) if rule == "ee" else deviations


def _correlations(
    links: pd.DataFrame, reference: pd.DataFrame, surrogate: pd.DataFrame, name: str
) -> np.ndarray:
    shared = reference.index.intersection(surrogate.index)
    if len(shared) < LEAST_SHARED:
        raise DataError(
            f"The rule 'maxcor' needs {LEAST_SHARED} samples in both blocks, but '{name}' shares "
            f"{len(shared)} with the reference."
        )
    sides = [
        (block.to_numpy().T, block.index.get_indexer(shared), links[column].to_numpy())
        for block, column in ((reference, "own"), (surrogate, "other"))
    ]
    scores = np.empty(len(links))
    for piece in pieces(len(links), CHUNK_CELLS // len(shared)):
        first, second = (zscore(values[at[piece]][:, rows].T) for values, rows, at in sides)
        scores[piece] = np.abs(np.nansum(first * second, axis=0))
    return scores


def aggregate(links: pd.DataFrame, surrogate: pd.DataFrame, size: int, how: str) -> np.ndarray:
    """Return samples x reference features: each one's merged surrogates, 0 if it has none."""
    values = surrogate.to_numpy().T[links["other"].to_numpy()].astype(float)
    # A gap takes its feature's mean; otherwise a sum would fall wherever a value is missing.
    values = np.where(np.isnan(values), column_moments(values.T)[0][:, None], values)
    merged = pd.DataFrame(values, copy=False).groupby(links["own"].to_numpy()).agg(how)
    return merged.reindex(range(size), fill_value=0.0).to_numpy().T
