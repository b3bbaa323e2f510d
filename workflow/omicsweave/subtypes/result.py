"""The result of every subtype method, and the naming of clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, examples, suggest, warn
from omicsweave.interpret.agreement import renamed_after
from omicsweave.numerics.agreement import best_renaming
from omicsweave.numerics.kmeans import indicators
from omicsweave.subtypes.core.views import Views

#: Clusters whose sizes differ by less than this share are as large as each other.
NEARLY_AS_LARGE = 0.2


@dataclass(frozen=True)
class Subtypes:
    """Clusters of samples, named C1, C2, ... from the largest down, and the evidence for them."""

    #: Indexed by ``sample``: ``cluster`` and ``confidence`` (0 to 1).
    clusters: pd.DataFrame
    k: int
    #: Samples x samples, in the method's own units; None for a method with an ``embedding`` table.
    similarity: pd.DataFrame | None
    #: Samples x blocks: each block clustered alone, named after the joint cluster it best matches.
    block_clusters: pd.DataFrame
    #: A row per number of clusters tried: ``k``, ``score`` (higher is better), ``chosen``, ...
    k_choice: pd.DataFrame
    #: Samples x k: the clusters at each number tried.
    solutions: pd.DataFrame
    #: The method's own tables.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: JSON facts; ``confidence``, ``similarity`` and ``k_criterion`` say what those mean here.
    summary: Mapping[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> pd.Series:
        """Each sample's cluster."""
        return self.clusters["cluster"]

    @property
    def names(self) -> list[str]:
        """The clusters' names, in their order."""
        return list(self.summary["sizes"])

    @property
    def groups(self) -> dict[str, pd.Index]:
        """The samples of each distinct group, if the method seeks them."""
        table = self.tables.get("distinct_groups", pd.DataFrame(columns=["group", "sample"]))
        return {str(g): pd.Index(own) for g, own in table.groupby("group", sort=False)["sample"]}

    def numbered_like(self, earlier: pd.Series) -> "Subtypes":
        """Give each cluster the name of its partner among an earlier run's labels."""
        if not self.labels.index.isin(earlier.index).any():
            raise DataError("`numbered_like`: the earlier clusters hold none of these samples.")
        partners = renamed_after(earlier, self.labels).groupby(self.labels).first()
        result = self.renamed({str(own): name for own, name in partners.items()})
        sizes = sorted(result.summary["sizes"].items(), key=lambda item: (len(item[0]), item[0]))
        return replace(result, summary={**result.summary, "sizes": dict(sizes)})

    def renamed(self, names: Mapping[str, str]) -> "Subtypes":
        """Name clusters and groups. A key is one of them, or a sample, meaning its cluster."""
        if not names:
            return self
        known = [*self.names, *self.groups]
        new = dict(zip(known, known, strict=True))
        for key, name in names.items():
            if key in known or key in self.labels.index:
                new[key if key in known else self.labels[key]] = name
            else:
                warn(f"names: there is no cluster, group or sample '{key}'. {suggest(key, known)}")
        if twice := [name for name in new.values() if list(new.values()).count(name) > 1]:
            raise DataError(f"names: two clusters or groups would both be called '{twice[0]}'.")

        def within(table: pd.DataFrame) -> pd.DataFrame:
            table = table.replace({column: new for column in ("cluster", "group", "set")})
            return table.rename(index=new) if table.index.name in ("cluster", "group") else table

        tables = {name: within(table) for name, table in self.tables.items()}
        if "membership" in tables:
            tables["membership"] = tables["membership"].rename(columns=new)
        facts: dict[str, Any] = {"sizes": {new[c]: n for c, n in self.summary["sizes"].items()}}
        if "groups" in self.summary:
            facts["groups"] = [[new[c] for c in group] for group in self.summary["groups"]]
        return replace(
            self,
            clusters=within(self.clusters),
            block_clusters=self.block_clusters.replace(new),
            solutions=self.solutions.replace({self.k: new}),
            tables=tables,
            summary={**self.summary, **facts},
        )


def numbered(labels: np.ndarray, samples: pd.Index) -> np.ndarray:
    """Renumber clusters from 0 by falling size, so that a small change keeps their numbers.

    Clusters of nearly one size would swap on any change. They are ordered by the least digest
    of their samples' ids, which changes only if that one sample goes.
    """
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    digests = np.array([crc32(str(sample).encode()) for sample in samples.tolist()])
    falling = np.argsort(-sizes, kind="stable")
    steps = sizes[falling][1:] < (1 - NEARLY_AS_LARGE) * sizes[falling][:-1]
    tiers = np.cumsum([0, *steps])[np.argsort(falling)]
    anchors = [digests[codes == code].min() for code in range(len(sizes))]
    return np.argsort(np.lexsort((anchors, tiers)))[codes]


def aligned(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Renumber ``labels`` to agree best with ``reference``; both count from 0."""
    k = max(labels.max(), reference.max()) + 1
    return best_renaming(indicators(labels, k).T @ indicators(reference, k))[labels]


def cluster_names(labels: np.ndarray) -> np.ndarray:
    """Turn 0, 1, ... into C1, C2, ..."""
    return np.array([f"C{number + 1}" for number in range(labels.max() + 1)], dtype=object)[labels]


def membership_table(shares: np.ndarray, labels: np.ndarray, views: Views) -> pd.DataFrame:
    """Name and order the columns of samples x clusters as `assemble` names ``labels``."""
    ranks = numbered(labels, views.samples)
    order = labels[np.unique(ranks, return_index=True)[1]]
    table = pd.DataFrame(shares[:, order], views.samples, cluster_names(np.arange(len(order))))
    return table.take(views.order)


def assemble(
    views: Views,
    k: int,
    solutions: Mapping[int, np.ndarray],
    *,
    confidence: np.ndarray,
    alone: list[np.ndarray],
    k_choice: Any,
    summary: Mapping[str, Any],
    similarity: np.ndarray | None = None,
    tables: Mapping[str, pd.DataFrame] | None = None,
) -> Subtypes:
    """Label a method's arrays, which follow ``views.samples``, and warn of empty or tiny clusters.

    ``alone`` holds each block's own labels, for the samples that have it. ``k_choice`` is a table
    or a mapping of its columns.
    """
    labels = numbered(solutions[k], views.samples)
    sizes = np.bincount(labels).tolist()
    _check_sizes(np.array(sizes), k)
    order = views.order
    block_names = np.full((views.n, len(alone)), None, dtype=object)
    for column, (view, own) in enumerate(zip(views.blocks, alone, strict=True)):
        block_names[view.rows, column] = cluster_names(aligned(own, labels[view.rows]))
    named = {
        size: cluster_names(numbered(found, views.samples))[order]
        for size, found in solutions.items()
    }
    index, matrix = views.given, None
    if similarity is not None:
        shuffled = (np.diff(order) < 0).any()
        ordered = similarity[order].take(order, axis=1) if shuffled else similarity
        matrix = pd.DataFrame(ordered, index, index, copy=False)
    clusters = {"cluster": named[k], "confidence": confidence.clip(0, 1)[order]}
    return Subtypes(
        clusters=pd.DataFrame(clusters, index),
        k=k,
        similarity=matrix,
        block_clusters=pd.DataFrame(block_names[order], index, [v.name for v in views.blocks]),
        k_choice=pd.DataFrame({**k_choice, "chosen": np.asarray(k_choice["k"]) == k}),
        solutions=pd.DataFrame(named, index),
        tables=dict(tables or {}),
        summary={"sizes": {f"C{at + 1}": size for at, size in enumerate(sizes)}, **summary},
    )


def _check_sizes(sizes: np.ndarray, k: int) -> None:
    if len(sizes) < k:
        warn(f"Only {len(sizes)} of the {k} clusters have any samples. Try a smaller k.")
    if len(tiny := np.flatnonzero(sizes < 3)):
        warn(
            f"Cluster {examples(cluster_names(tiny))} has fewer than three samples. Look at them "
            "as outliers, or try a smaller k."
        )
