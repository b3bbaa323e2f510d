"""Neighbours and clusters of features, seen through their own block and through linked ones."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.association.core.matching import gene_keys
from omicsweave.association.core.units import by_id, distinct_blocks
from omicsweave.association.methods.feature_clustering.groups import (
    FeatureDistances,
    cluster_features,
)
from omicsweave.association.methods.feature_clustering.similarity import (
    Blend,
    View,
    classical_scaling,
    compare_weightings,
)
from omicsweave.association.methods.feature_clustering.surrogates import (
    aggregate,
    choose_links,
    clean_links,
)
from omicsweave.association.result import Associations
from omicsweave.association.settings import FeatureClusteringSettings
from omicsweave.blocks import Blocks, rows
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, NotApplicable, examples, suggest, warn
from omicsweave.numerics.scaling import column_moments
from omicsweave.prepare.recipe import most_variable

#: The authors advise against the method when fewer of the features than this have a surrogate.
LEAST_MAPPED = 0.25
#: Weightings are compared on the pairs among at most this many features.
MOST_COMPARED = 2000
#: The reference's shares in the default weightings.
REFERENCE_SHARES = (0.0, 0.33, 0.67, 1.0)


@checked(FeatureClusteringSettings)
def feature_clustering(
    blocks: Blocks,
    *,
    links: Mapping[str, pd.DataFrame] | None = None,
    genes: Mapping[str, pd.Series] | None = None,
    groups: pd.Series | None = None,
    seed: int = 1,
    **settings: Unpack[FeatureClusteringSettings],
) -> Associations:
    """Compare the first block's features by their own data and by the features linked to them.

    After STATegRa's OmicsClustering (Planell et al. 2021), with the clustering that it leaves to
    the user, and with its comparison of weightings mended.

    Parameters
    ----------
    blocks
        Samples x features: the reference, then the surrogates. Their samples may differ.
    links
        By surrogate block, a table of (reference feature, surrogate feature). A block without
        one is linked by ``genes`` (by block, each feature's gene) or else by name.
    groups
        By sample id; if given, surrogates are scored on the groups' means.

    Returns
    -------
    Associations
        ``features`` has the clusters. The tables are ``links``, ``neighbours``, ``weightings``,
        ``silhouettes`` and, on request, ``similarity_1`` and so on.
    """
    frames = {name: rows(b, by_id(b.index)) for name, b in distinct_blocks(blocks).items()}
    (own, reference), names = next(iter(frames.items())), list(frames)
    if len(frames) < 2 or min(map(len, frames.values())) < 3:
        raise DataError("It needs a reference and another block, each with at least 3 samples.")
    size, variances = reference.shape[1], column_moments(reference.to_numpy(dtype=float))[1]
    if np.count_nonzero(variances) < 3:
        raise DataError(f"Fewer than 3 features of '{own}' vary, so there is nothing to cluster.")
    compared = np.sort(np.random.default_rng(seed).permutation(size)[:MOST_COMPARED])
    view = partial(View, metric=settings["metric"], fill=settings["fill"], typical=compared)
    views, kept = [view(reference.to_numpy(dtype=float))], {}
    for name in names[1:]:
        table = (links or {}).get(name)
        table = links_by_gene(frames, own, name, genes or {}) if table is None else table
        found = clean_links(table, reference.columns, frames[name].columns)
        kept[name] = choose_links(found, reference, frames[name], name, settings, groups)
        views.append(view(aggregate(kept[name], frames[name], size, settings["aggregation"])))
    _report_mapping(frames, kept, views)

    blend = Blend(views, settings["renormalise"])
    weightings = _weightings(settings["weights"], names)
    if (central := settings["cluster_weights"]) is None:
        central = [0.5, *[0.5 / len(kept)] * len(kept)]
    distances = FeatureDistances(blend, _weightings([central], names)[0], settings["absolute"])
    core = most_variable(variances, limit=settings["max_clustered"])
    others = np.setdiff1d(np.flatnonzero(variances), core)
    clusters, silhouettes = cluster_features(distances, core, others, settings["k"])
    table = pd.DataFrame({"feature": reference.columns.astype("str")}).join(clusters)
    table["cluster"] = table["cluster"].astype("Int64")
    for name, chosen in kept.items():
        table[f"{name}_surrogates"] = np.bincount(chosen["own"], minlength=size)

    blends = blend.between(compared, compared, weightings)
    queries = _queries(settings["features"], reference.columns, blend, blends, compared)
    neighbours = _neighbours(
        blend, queries, weightings, settings["threshold"], kept, reference.columns
    )
    tables = {
        "links": pd.concat([_named(frames, own, name, kept[name]) for name in kept]),
        "neighbours": neighbours,
        "weightings": _weighting_table(weightings, names, compare_weightings(blends)),
        "silhouettes": silhouettes,
    }
    for number, row in enumerate(weightings if settings["matrices"] else (), start=1):
        whole = blend.between(np.arange(size), np.arange(size), row[None])[0]
        index = reference.columns.rename("feature")
        tables[f"similarity_{number}"] = pd.DataFrame(whole, index, reference.columns)
    facts = {
        "n_samples": len(reference),
        "reference": own,
        "mapped": {n: float(own.mapped.mean()) for n, own in zip(kept, views[1:], strict=True)},
        "queries": list(reference.columns[queries]),
        "n_clusters": int(clusters["cluster"].max()),
        "n_clustered": len(core),
        "clustered_on": weighting_label(distances.weights),
    }
    return Associations(table, tables, facts)


def links_by_gene(
    frames: Blocks, reference: str, surrogate: str, genes: Mapping[str, pd.Series]
) -> pd.DataFrame:
    """Link the features of two blocks that have the same gene or, lacking one, the same name."""
    own, other = (
        pd.DataFrame({side: (ids := frames[name].columns), "key": gene_keys(ids, genes.get(name))})
        for side, name in (("feature", reference), ("surrogate", surrogate))
    )
    return own.merge(other, on="key").drop(columns="key")


def weighting_label(weights: np.ndarray) -> str:
    """Name a weighting after its weights, in the order of the blocks: ``0.33-0.67``."""
    return "-".join(f"{weight:.3g}" for weight in weights)


def _report_mapping(frames: Blocks, kept: Mapping[str, pd.DataFrame], views: list[View]) -> None:
    own, features = next((name, frame.columns) for name, frame in frames.items())
    if not any(view.mapped.any() for view in views[1:]):
        raise NotApplicable(
            f"No feature of '{own}' is linked to a varying feature of {examples(kept)}. Give a "
            "table of links, such as genes and the miRNAs that target them, under `links`."
        )
    linked = [np.arange(len(features)), *(table["own"].unique() for table in kept.values())]
    for name, view, positions in zip(frames, views, linked, strict=True):
        if len(flat := positions[~view.mapped[positions]]):
            warn(
                f"{len(flat):,} features have a constant profile in '{name}' and count as "
                f"unmapped: {examples(features[flat])}."
            )
        if name != own and view.mapped.mean() < LEAST_MAPPED:
            warn(
                f"Only {view.mapped.mean():.0%} of the features of '{own}' have a surrogate in "
                f"'{name}'; below {LEAST_MAPPED:.0%} its similarities say little."
            )


def _weightings(given: Sequence[Sequence[float]] | None, names: list[str]) -> np.ndarray:
    others = len(names) - 1
    if given is None:
        blended = [[share, *[(1 - share) / others] * others] for share in REFERENCE_SHARES]
        given = [*np.eye(len(names))[1:], *blended] if others > 1 else blended
    for row in given or [[]]:
        if len(row) != len(names) or min(row) < 0 or abs(sum(row) - 1) > 1e-8:
            raise DataError(
                f"The weights {list(row)} must be one for each of {examples(names, 12)}, none "
                "negative, adding up to 1."
            )
    return np.array(list({weighting_label(np.array(row)): row for row in given}.values()), float)


def _queries(
    wanted: Sequence[str] | None,
    features: pd.Index,
    blend: Blend,
    blends: np.ndarray,
    compared: np.ndarray,
) -> np.ndarray:
    if wanted is None:
        strength = np.abs(blends).sum(axis=(0, 2)).round(8)
        return compared[[strength.argmin() if blend.is_distance else strength.argmax()]]
    names = list(dict.fromkeys(map(str, [wanted] if isinstance(wanted, str) else wanted)))
    positions = features.astype("str").get_indexer(pd.Index(names))
    if (positions < 0).any():
        unknown = names[positions.argmin()]
        raise DataError(
            f"The reference block has no feature '{unknown}'. {suggest(unknown, features)}"
        )
    return positions


def _neighbours(
    blend: Blend,
    queries: np.ndarray,
    weightings: np.ndarray,
    threshold: float,
    kept: Mapping[str, pd.DataFrame],
    features: pd.Index,
) -> pd.DataFrame:
    values = blend.between(queries, np.arange(len(features)), weightings)
    close = values < threshold if blend.is_distance else np.abs(values) > threshold
    passing = np.asarray(close.any(axis=0))
    passing[np.arange(len(queries)), queries] = False
    shared = np.zeros(passing.shape, dtype=int)
    for links in kept.values():
        for row, query in enumerate(queries):
            alike = links["other"].isin(links.loc[links["own"] == query, "other"])
            shared[row] += np.bincount(links.loc[alike, "own"], minlength=len(features))
    query, other = np.nonzero(passing)
    columns = {
        "feature": features[queries[query]].astype("str"),
        "neighbour": features[other].astype("str"),
        "shared_surrogates": shared[query, other],
    }
    labels = map(weighting_label, weightings)
    return pd.DataFrame(columns | dict(zip(labels, values[:, query, other], strict=True)))


def _named(frames: Blocks, own: str, name: str, links: pd.DataFrame) -> pd.DataFrame:
    ends = {"feature": (own, "own"), "surrogate": (name, "other")}
    columns = {
        title: frames[block].columns[links[column].to_numpy()].astype("str")
        for title, (block, column) in ends.items()
    }
    return pd.DataFrame({"block": name, **columns})


def _weighting_table(weightings: np.ndarray, names: list[str], between: np.ndarray) -> pd.DataFrame:
    labels = list(map(weighting_label, weightings))
    parts = [
        pd.DataFrame({"weighting": labels}),
        pd.DataFrame(weightings, columns=[f"{name}_weight" for name in names]),
        pd.DataFrame(classical_scaling(1 - between), columns=["x", "y"]),
        pd.DataFrame(between, columns=labels),
    ]
    return pd.concat(parts, axis=1)
