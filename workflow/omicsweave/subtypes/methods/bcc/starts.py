"""Where the chains of Bayesian consensus clustering start.

With hundreds of features a block's labels hardly move once the sampler runs, so the start decides
the result. Blocks started on their own settle in unrelated optima, and blocks started on shared
labels keep them whether or not their data agree. So a block starts from the shared labels only if
it is shown to be related to the other blocks.
"""

import numpy as np

from omicsweave.numerics.kmeans import indicators, kmeans_runs
from omicsweave.numerics.spectral import spectral_clusters
from omicsweave.subtypes.core.affinity import (
    average_over_blocks,
    nemo_graph,
    nemo_neighbours,
    precision,
    squared_distances,
)
from omicsweave.subtypes.core.components import Components
from omicsweave.subtypes.core.views import Views
from omicsweave.subtypes.result import aligned

PERMUTATIONS = 99
TRIAL_CHAINS = 2


class Starts:
    """Starting labels for any number of clusters."""

    def __init__(self, views: Views) -> None:
        self.n = views.n
        self.parts = [Components.of(view) for view in views.blocks]
        self.distances = [
            squared_distances(view.centred()).astype(precision(self.n)) for view in views.blocks
        ]

    def together(self, k: int, chains: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Return each block's labels, chains x its samples.

        The shared labels are NEMO's: with equal blocks for the first chain, and with blocks
        weighted at random for the others. Each block then moves them by k-means on its own data.
        """
        graphs = [
            nemo_graph(squared, nemo_neighbours(len(squared), k)) for squared in self.distances
        ]
        related = np.zeros(len(graphs), bool)
        for at, (part, others) in enumerate(zip(self.parts, 1 - np.eye(len(graphs)), strict=True)):
            related[at] = _separates(part.scores, self._shared(graphs, others, k)[part.rows], rng)
        starts = [np.empty((chains, len(part.rows)), int) for part in self.parts]
        for chain in range(chains):
            weights = rng.gamma(4.0, size=len(graphs)) if chain else np.ones(len(graphs))
            shared = self._shared(graphs, weights * (related | ~related.any()), k)
            for own, part, follow in zip(starts, self.parts, related, strict=True):
                own[chain] = _block_start(part, shared[part.rows], k, rng, follow=follow)
        return starts

    def apart(self, k: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Start every block from its own clusters, so that they agree only at a k that is real."""
        named = np.full(self.n, -1)
        starts = []
        for part in self.parts:
            labels = aligned(part.clusters(k, rng), named[part.rows])
            named[part.rows] = np.where(named[part.rows] < 0, labels, named[part.rows])
            starts.append(np.tile(labels, (TRIAL_CHAINS, 1)))
        return starts

    def _shared(self, graphs: list[np.ndarray], weights: np.ndarray, k: int) -> np.ndarray:
        used = np.flatnonzero(weights)
        weighted = [graphs[m] * float(weights[m]) for m in used]
        rows = [self.parts[m].rows for m in used]
        return spectral_clusters(average_over_blocks(weighted, rows, self.n), k)


def _separates(scores: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> bool:
    """Say whether the labels explain more of the scores than any of their permutations does."""
    shuffled = rng.permuted(np.tile(labels, (PERMUTATIONS, 1)), axis=1)
    members = indicators(np.vstack([labels, shuffled])).swapaxes(1, 2)
    sizes = np.maximum(members[0].sum(axis=1), 1)
    between = np.sum((members @ scores) ** 2 / sizes[:, None], axis=(1, 2))
    return bool(between[0] > between[1:].max())


def _block_start(
    part: Components, shared: np.ndarray, k: int, rng: np.random.Generator, *, follow: bool
) -> np.ndarray:
    if not follow:
        return aligned(part.clusters(k, rng), shared)
    members = indicators(shared, k).T
    centres = members @ part.scores / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return kmeans_runs(part.scores, k, np.ones((1, len(shared))), rng, centres[None]).labels[0]
