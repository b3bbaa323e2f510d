"""Similarity network fusion."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import warn
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.numerics.spectral import spectral_clusters
from omicsweave.subtypes.core.affinity import affinity, neighbour_vote, precision, squared_distances
from omicsweave.subtypes.core.graph_clusters import CONFIDENCE, cut_alone, cut_network
from omicsweave.subtypes.core.views import View, Views, as_views, candidate_ks
from omicsweave.subtypes.methods.snf.fusion import fuse
from omicsweave.subtypes.result import Subtypes, assemble
from omicsweave.subtypes.settings import SnfSettings

DISTANCES = ("zscore_squared", "zscore", "paper")
USUAL_NEIGHBOURS = 20
#: The parameter check runs on at most this many samples.
SENSITIVITY_SIZE = 300
SENSITIVITY_STARTS = 6


@dataclass(frozen=True)
class _Settings:
    neighbours: int
    mu: float
    rounds: int
    distance: str


@checked(SnfSettings)
def snf(
    blocks: Blocks, *, kinds: Mapping[str, str] | None = None, **settings: Unpack[SnfSettings]
) -> Subtypes:
    """Cluster samples on the fusion of one similarity network per block.

    ``blocks`` are samples x features; values and whole assays may be missing. ``kinds`` is needed
    only to mark a block as ``categorical`` codes or raw ``counts``.

    Wang et al., Nature Methods 11:333 (2014). The fused ``similarity`` is that of SNFtool.
    """
    k = settings["k"]
    views = as_views(blocks, kinds)
    ks = candidate_ks(views.n, k, settings["max_k"])
    neighbours = _usable_neighbours(settings["neighbours"], views.n, k)
    tuning = _Settings(neighbours, settings["mu"], settings["rounds"], settings["distance"])
    own = [_distances(view, tuning.distance, precision(views.n)) for view in views.blocks]
    kernels = [affinity(distances, neighbours, tuning.mu) for distances in own]
    if not settings["sensitivity"] or views.n > SENSITIVITY_SIZE:
        own.clear()
    fused = fuse(kernels, [v.rows for v in views.blocks], views.n, neighbours, tuning.rounds)

    def starts(rows: np.ndarray) -> np.ndarray | int:
        if settings["start"] == "best":
            return 30
        given = views.order[np.isin(views.order, rows)]
        return np.searchsorted(rows, given[[round(len(given) / 2) - 1]])

    solutions, gaps = cut_network(fused, ks, starts(np.arange(views.n)))
    k = k or ks[gaps["gap"].argmax()]
    tables, alone = {}, []
    for view, kernel in zip(views.blocks, kernels, strict=True):
        alone.append(cut_alone(kernel, k, starts(view.rows)))
        if settings["affinities"]:
            samples = views.samples[view.rows]
            tables[f"affinity_{view.name}"] = pd.DataFrame(kernel, samples, samples, copy=False)
    if settings["sensitivity"]:
        tables["sensitivity"] = _sensitivity(views, tuning, own, solutions[k], k)
    return assemble(
        views,
        k,
        solutions,
        confidence=neighbour_vote(fused, solutions[k], neighbours),
        alone=alone,
        k_choice=gaps | {"score": gaps["gap"]},
        similarity=fused,
        tables=tables,
        summary={
            "neighbours": neighbours,
            "confidence": CONFIDENCE,
            "similarity": "fused similarity",
            "k_criterion": "eigengap of the fused network",
        },
    )


def _usable_neighbours(neighbours: int | None, n: int, k: int | None) -> int:
    if neighbours is None:
        return max(2, min(USUAL_NEIGHBOURS, n // (k or 3)))
    if neighbours >= n:
        warn(f"`neighbours` is {neighbours}, but there are {n} samples; {n - 1} were used.")
    elif k and neighbours > n / k:
        warn(
            f"`neighbours` ({neighbours}) is above the mean cluster size ({n / k:.0f}), which "
            "blurs the clusters. Lower it, or leave it out."
        )
    return min(neighbours, n - 1)


def _distances(view: View, distance: str, dtype: type[np.floating]) -> np.ndarray:
    squared = squared_distances(view.centred(scale=distance != "paper")).astype(dtype, copy=False)
    return squared if distance == "zscore_squared" else np.sqrt(squared, out=squared)


def _sensitivity(
    views: Views, settings: _Settings, known: list[np.ndarray], labels: np.ndarray, k: int
) -> pd.DataFrame:
    """Change one parameter at a time, and compare the clusters with those of ``settings``.

    The other parameters are varied in short runs, and compared with a short run. A large cohort
    is thinned first; otherwise ``known`` holds the blocks' distances under ``settings``.
    """
    kept = np.linspace(0, views.n - 1, min(views.n, max(SENSITIVITY_SIZE, 2 * k))).astype(int)
    blocks = views.blocks if known else [_thin(view, kept) for view in views.blocks]
    blocks = [view for view in blocks if len(view.rows) > 1]
    distances = {settings.distance: [d.astype(np.float32) for d in known]} if known else {}
    for name in ("zscore_squared", "paper"):
        distances[name] = distances.get(name) or [_distances(v, name, np.float32) for v in blocks]
    distances["zscore"] = [np.sqrt(squared) for squared in distances["zscore_squared"]]

    @cache
    def clusters(tried: _Settings) -> np.ndarray:
        kernels = [affinity(d, tried.neighbours, tried.mu) for d in distances[tried.distance]]
        fused = fuse(kernels, [v.rows for v in blocks], len(kept), tried.neighbours, tried.rounds)
        return spectral_clusters(fused, k, SENSITIVITY_STARTS)

    short = replace(settings, rounds=max(settings.rounds // 4, 1))
    half = settings.neighbours // 2
    changes: dict[str, list] = {
        "neighbours": [max(half, 2), min(settings.neighbours + half, views.n - 1)],
        "mu": [0.3, 0.8],
        "distance": list(DISTANCES),
    }
    found = []
    for name, values in changes.items():
        for value in (value for value in values if value != getattr(settings, name)):
            changed = clusters(replace(short, **{name: value}))
            found.append((name, str(value), adjusted_rand(clusters(short), changed)))
    if short != settings:
        whole = labels if known else clusters(settings)
        found.append(("rounds", str(short.rounds), adjusted_rand(whole, clusters(short))))
    return pd.DataFrame(found, columns=["parameter", "value", "ari"])


def _thin(view: View, kept: np.ndarray) -> View:
    inside = np.isin(view.rows, kept)
    return replace(view, rows=np.searchsorted(kept, view.rows[inside]), values=view.values[inside])
