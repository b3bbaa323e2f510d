"""The clusterings that `subtype_consensus` combines, each run on one subsample."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from omicsweave.numerics.kmeans import kmeans
from omicsweave.numerics.spectral import graph_spectrum, rotate_to_labels
from omicsweave.subtypes.core.affinity import (
    affinity,
    average_over_blocks,
    nemo_graph,
    nemo_neighbours,
    squared_distances,
)
from omicsweave.subtypes.core.components import Components, join, principal_scores
from omicsweave.subtypes.methods.snf.fusion import fuse
from omicsweave.subtypes.methods.subtype_consensus.space import UNSHARED, Kernel, Space

#: The averaging over resamples makes up for few starts, and fusion has settled after these rounds.
STARTS = 4
ROUNDS = 6
NEIGHBOURS = 20


class Subsample:
    """Some of the samples and blocks, with the work that members and numbers of clusters share."""

    def __init__(
        self, kernels: Sequence[Kernel], space: Space, drawn: np.ndarray, max_k: int
    ) -> None:
        blocks = [(k, at) for k in kernels if len(at := np.flatnonzero(np.isin(k.core, drawn))) > 1]
        #: Those of the drawn samples that are in a usable block.
        self.positions = np.unique(np.concatenate([kernel.core[at] for kernel, at in blocks]))
        self.n = len(self.positions)
        self.max_k = min(max_k, self.n)
        self.rows = [np.searchsorted(self.positions, kernel.core[at]) for kernel, at in blocks]
        self.distances = [kernel.distances[at].take(at, axis=1) for kernel, at in blocks]
        self._space, self._names = space, [kernel.name for kernel, _ in blocks]
        self._widths = [kernel.n_features for kernel, _ in blocks]
        self._spectra: dict[tuple[str, int], np.ndarray] = {}

    def clusters(self, member: str, k: int, rng: np.random.Generator) -> np.ndarray:
        """Cluster the samples as one member does."""
        match member:
            case "concatenation":
                return kmeans(self.joined[:, : k - 1], k, rng, starts=STARTS)
            case "denoised":
                return kmeans(self._space.reined[self.positions], k, rng, starts=STARTS)
            case "shared":
                vectors = self.shared_vectors
            case "nemo":  # One network serves several values of k.
                vectors = self._nemo_vectors(3 * -(-k // 4) if k < 9 else k)
            case _:
                vectors = self._fused_vectors(member, max(2, min(NEIGHBOURS, self.n // k)))
        return rotate_to_labels(vectors[:, :k], STARTS)

    @cached_property
    def components(self) -> list[Components]:
        """Each block's principal components among these samples."""
        parts = zip(self.rows, self.distances, self._widths, strict=True)
        return [Components.from_distances(*part) for part in parts]

    @cached_property
    def joined(self) -> np.ndarray:
        """The leading components of the balanced, joined blocks."""
        return principal_scores(join(self.components, self.n), self.max_k)

    def _fused_vectors(self, member: str, neighbours: int) -> np.ndarray:
        if (key := (member, neighbours)) not in self._spectra:
            distances = self.distances
            if member == "snf_components":
                leading = [block.leading(block.above_noise).scores for block in self.components]
                distances = [squared_distances(scores).astype(np.float32) for scores in leading]
            kernels = [affinity(squared, neighbours) for squared in distances]
            fused = fuse(kernels, self.rows, self.n, neighbours, ROUNDS)
            self._spectra[key] = graph_spectrum(fused, self.max_k)[1]
        return self._spectra[key]

    def _nemo_vectors(self, assumed: int) -> np.ndarray:
        if (key := ("nemo", assumed)) not in self._spectra:
            graphs = [nemo_graph(d, nemo_neighbours(len(d), assumed)) for d in self.distances]
            network = average_over_blocks(graphs, self.rows, self.n)
            self._spectra[key] = graph_spectrum(network, self.max_k)[1]
        return self._spectra[key]

    @cached_property
    def shared_vectors(self) -> np.ndarray:
        """The eigenvectors of NEMO's network on the weighted components.

        Each block counts by how far the others share its four most shared components.
        """
        graphs = []
        for name, rows, distances in zip(self._names, self.rows, self.distances, strict=True):
            squared, weight = distances, UNSHARED
            if name in self._space.parts:
                part = self._space.weighted[name]
                scores = part.scores[np.searchsorted(part.rows, self.positions[rows])]
                squared = squared_distances(scores).astype(np.float32)
                weight += float(np.sort(self._space.shared[name])[-4:].mean())
            graphs.append(weight * nemo_graph(squared, nemo_neighbours(len(rows), 4)))
        return graph_spectrum(average_over_blocks(graphs, self.rows, self.n), self.max_k)[1]
