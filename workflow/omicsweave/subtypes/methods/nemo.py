"""Neighbourhood-based multi-omics clustering."""

from collections.abc import Mapping
from typing import Unpack

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import warn
from omicsweave.subtypes.core.affinity import (
    average_over_blocks,
    neighbour_vote,
    nemo_graph,
    nemo_neighbours,
    precision,
    squared_distances,
)
from omicsweave.subtypes.core.graph_clusters import CONFIDENCE, cut_alone, cut_network
from omicsweave.subtypes.core.views import as_views, candidate_ks
from omicsweave.subtypes.result import Subtypes, assemble
from omicsweave.subtypes.settings import NemoSettings

#: The number of clusters that NEMO assumes, to size neighbourhoods, when k is not given.
ASSUMED_CLUSTERS = 6


@checked(NemoSettings)
def nemo(
    blocks: Blocks, *, kinds: Mapping[str, str] | None = None, **settings: Unpack[NemoSettings]
) -> Subtypes:
    """Cluster samples on their neighbourhoods, averaged over the blocks that each pair shares.

    ``blocks`` are samples x features; values and whole assays may be missing. ``kinds`` is needed
    only to mark a block as ``categorical`` codes or raw ``counts``.

    Rappoport and Shamir, Bioinformatics 35:3348 (2019). A block with fewer samples is scaled
    down to match the others, and a pair with no block in common gets the mean similarity.
    """
    k, neighbours = settings["k"], settings["neighbours"]
    views = as_views(blocks, kinds)
    ks = candidate_ks(views.n, k, settings["max_k"])
    if neighbours and neighbours >= views.n:
        warn(f"`neighbours` is {neighbours}, but there are {views.n} samples; all were used.")
    graphs, counts = [], []
    for view in views.blocks:
        counts.append(neighbours or nemo_neighbours(len(view.rows), k or ASSUMED_CLUSTERS))
        distances = squared_distances(view.centred()).astype(precision(views.n), copy=False)
        graphs.append(nemo_graph(distances, counts[-1]))
    network = average_over_blocks(graphs, [view.rows for view in views.blocks], views.n)

    solutions, gaps = cut_network(network, ks)
    scores = gaps["k"] * gaps["gap"]
    k = k or ks[scores.argmax()]
    return assemble(
        views,
        k,
        solutions,
        confidence=neighbour_vote(network, solutions[k], max(counts)),
        alone=[cut_alone(graph, k) for graph in graphs],
        k_choice=gaps | {"score": scores},
        similarity=network,
        summary={
            "neighbours": max(counts),
            "confidence": CONFIDENCE,
            "similarity": "neighbourhood similarity, averaged over blocks",
            "k_criterion": "eigengap of the network, times k",
        },
    )
