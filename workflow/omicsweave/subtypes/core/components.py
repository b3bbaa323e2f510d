"""Each block's principal components, and their joining over samples that may lack a block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from omicsweave.numerics.kmeans import kmeans
from omicsweave.numerics.spectral import leading_eigen
from omicsweave.numerics.svd import noise_edge, truncated_svd
from omicsweave.subtypes.core.views import View

RANK = 20
#: Samples whose scores stand in for those of a sample that lacks the block.
DONORS = 10


@dataclass(frozen=True)
class Components:
    """The leading components of a standardised block."""

    #: Where its rows stand among all the samples.
    rows: np.ndarray
    #: Unit vectors, samples x components, and their singular values.
    vectors: np.ndarray
    sizes: np.ndarray
    n_features: int
    #: The number of samples that the components were learnt from.
    n_fitted: int

    @classmethod
    def of(cls, view: View, rank: int = RANK) -> "Components":
        """Decompose a block."""
        vectors, sizes, _ = truncated_svd(view.standardised(), rank)
        return cls(view.rows, vectors, sizes, len(view.features), len(view.rows))

    @classmethod
    def from_distances(cls, rows: np.ndarray, squared: np.ndarray, n_features: int) -> "Components":
        """Decompose a block given by its squared distances, as in classical scaling."""
        rank = min(RANK, n_features, len(rows) - 1)
        values, vectors = leading_eigen(inner_products(squared), rank)
        return cls(rows, vectors, np.sqrt(np.maximum(values, 0)), n_features, len(rows))

    @property
    def scores(self) -> np.ndarray:
        """Scores on the scale where each block has a total variance of 1."""
        return self.vectors * (self.sizes / np.sqrt(self.n_features))

    @property
    def above_noise(self) -> int:
        """How many components are larger than independent noise would make them."""
        return int(np.sum(self.sizes > noise_edge(self.n_fitted, self.n_features)))

    def leading(self, count: int) -> "Components":
        """Keep the first components, and at least one."""
        count = max(count, 1)
        return replace(self, vectors=self.vectors[:, :count], sizes=self.sizes[:count])

    def denoised(self) -> "Components":
        """Shrink the components as Gavish and Donoho (2017) do; those in the noise keep a trace."""
        n, p = self.n_fitted, self.n_features
        excess = np.maximum((self.sizes**2 - n - p) ** 2 - 4 * n * p, 0)
        shrunken = np.sqrt(excess) / np.maximum(self.sizes, 1e-12) * (self.sizes > noise_edge(n, p))
        return replace(self, sizes=np.maximum(shrunken, 0.05 * self.sizes))

    def clusters(self, k: int, seed: int | np.random.Generator) -> np.ndarray:
        """Cluster this block alone, by k-means on its denoised components."""
        return kmeans(self.denoised().scores, k, np.random.default_rng(seed), starts=10)


def inner_products(squared: np.ndarray) -> np.ndarray:
    """Turn squared distances into the inner products of the centred samples."""
    means = squared.mean(axis=0, dtype=float)
    return -0.5 * (squared - means - means[:, None] + means.mean())


def join(blocks: Sequence[Components], n: int) -> np.ndarray:
    """Put the blocks' scores side by side, for n samples.

    A sample that lacks a block takes the mean of the samples nearest to it in its other blocks.
    Zeros would put all such samples together, as a cluster of their own.
    """
    joined = []
    for block in blocks:
        scores = np.zeros((n, len(block.sizes)))
        scores[block.rows] = block.scores
        if len(block.rows) < n:
            lacking = np.setdiff1d(np.arange(n), block.rows)
            scores[lacking] = _donor_weights(blocks, lacking, block.rows, n) @ block.scores
        joined.append(scores)
    return np.hstack(joined)


def principal_scores(joined: np.ndarray, rank: int) -> np.ndarray:
    """Return the leading principal components of joined scores."""
    vectors, sizes, _ = truncated_svd(joined - joined.mean(axis=0), rank)
    return vectors * sizes


def _donor_weights(
    blocks: Sequence[Components], lacking: np.ndarray, donors: np.ndarray, n: int
) -> np.ndarray:
    total, expected = np.zeros((2, len(lacking), len(donors)))
    for block in blocks:
        own = block.denoised().scores
        scores, has = np.zeros((n, own.shape[1])), np.zeros(n, bool)
        scores[block.rows], has[block.rows] = own, True
        squares = np.sum(scores**2, axis=1)
        both = has[lacking, None] & has[donors]
        total += both * (
            squares[lacking, None] + squares[donors] - 2 * scores[lacking] @ scores[donors].T
        )
        expected += both * squares[block.rows].mean()
    distances = np.divide(total, expected, out=np.full_like(total, np.inf), where=expected > 0)
    rank = min(DONORS, len(donors) // 4)
    near = distances <= np.partition(distances, rank, axis=1)[:, rank, None] + 1e-9
    return near / near.sum(axis=1, keepdims=True)
