"""Distances between samples within a block, and the similarity networks built on them."""

from collections.abc import Sequence

import numpy as np

from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.scaling import CHUNK_CELLS

#: Above this many samples, n x n matrices are held in single precision.
DOUBLE_PRECISION_SIZE = 600


def precision(n: int) -> type[np.floating]:
    """Return the type in which n x n matrices are held."""
    return np.float64 if n <= DOUBLE_PRECISION_SIZE else np.float32


def row_chunks(n: int) -> list[slice]:
    """Cut the rows of an n x n matrix into pieces whose temporaries stay in cache."""
    return pieces(n, CHUNK_CELLS // (8 * n))


def squared_distances(x: np.ndarray) -> np.ndarray:
    """Return squared Euclidean distances between the rows of centred data.

    With gaps, a pair is compared on the features that both have, scaled up to all the features.
    """
    gram = x @ x.T
    if not np.isnan(gram.trace()):
        return gram_distances(gram)
    gaps = np.isnan(x)
    seen, filled = (~gaps).astype(float), np.where(gaps, 0.0, x)
    shared = seen @ seen.T
    squares = filled**2 @ seen.T
    distances = np.maximum(squares + squares.T - 2 * filled @ filled.T, 0.0)
    distances *= x.shape[1] / np.maximum(shared, 1)
    distances[shared == 0] = np.median(distances[shared > 0])
    np.fill_diagonal(distances, 0.0)
    return distances


def gram_distances(gram: np.ndarray) -> np.ndarray:
    """Turn a matrix of inner products into squared distances, in place."""
    squares = gram.diagonal().copy()
    for rows in row_chunks(len(gram)):
        gram[rows] = np.maximum(squares[rows, None] + squares - 2 * gram[rows], 0.0)
    return gram


def affinity(distances: np.ndarray, neighbours: int, mu: float = 0.5) -> np.ndarray:
    """Return SNF's kernel: a normal density whose width follows each pair's neighbourhood."""
    n = len(distances)
    count = min(neighbours, n - 1)
    local = np.concatenate(
        [
            np.partition(distances[rows], count, axis=1)[:, : count + 1].sum(axis=1) / count
            for rows in row_chunks(n)
        ]
    )
    # A clump of identical samples has a neighbourhood of no width, and so an endless density.
    local = np.maximum(local, 0.01 * float(distances.mean()) or 1.0)
    kernel = np.empty_like(distances)
    for rows in row_chunks(n):
        width = (local[rows, None] + local + distances[rows]) * (mu / 3)
        exponent = np.maximum(-0.5 * (distances[rows] / width) ** 2, -50.0)
        kernel[rows] = np.exp(exponent) / (width * (2 * np.pi) ** 0.5)
    return kernel


def nemo_neighbours(n: int, k: int) -> int:
    """Return NEMO's neighbourhood size: the mean size of a cluster."""
    return max(3, round(n / k))


def nemo_graph(squared: np.ndarray, neighbours: int) -> np.ndarray:
    """Return NEMO's similarity, from squared distances."""
    return nearest_shares(affinity(squared, neighbours), neighbours)


def nearest_shares(graph: np.ndarray, neighbours: int) -> np.ndarray:
    """Keep each row's largest affinities as shares, in place, and add the transpose."""
    rank = len(graph) - min(neighbours, len(graph))
    for rows in row_chunks(len(graph)):
        threshold = np.partition(graph[rows], rank, axis=1)[:, rank, None]
        kept = graph[rows] * (graph[rows] >= threshold)
        graph[rows] = kept / kept.sum(axis=1, keepdims=True)
    return graph + graph.T


def average_over_blocks(
    matrices: Sequence[np.ndarray], rows: Sequence[np.ndarray], n: int
) -> np.ndarray:
    """Average each pair's similarity over the blocks that hold both samples.

    Each matrix covers its ``rows`` of the n samples, and its own rows have a fixed sum. A pair
    with no block in common gets the overall mean.
    """
    dtype = matrices[0].dtype
    total = np.zeros((n, n), dtype)
    present = np.zeros((n, len(rows)), dtype)
    for column, (matrix, at) in enumerate(zip(matrices, rows, strict=True)):
        present[at, column] = 1
        if len(at) == n:
            total += matrix
        else:
            # Shares are larger among fewer samples, which would favour pairs with this block.
            total[np.ix_(at, at)] += matrix * (len(at) / n)
    if present.all():
        total /= len(rows)
        return total
    shared = present @ present.T
    apart = shared == 0
    total /= np.maximum(shared, 1)
    total[apart] = (total.sum() - total.trace()) / max(n * (n - 1) - apart.sum(), 1)
    return total


def neighbour_vote(similarity: np.ndarray, labels: np.ndarray, neighbours: int) -> np.ndarray:
    """Return the share of each sample's nearest neighbours, by similarity, in its own cluster.

    A sample is asked for no more neighbours than its cluster could give.
    """
    n = len(labels)
    wanted = np.clip(np.bincount(labels)[labels] - 1, 1, min(neighbours, n - 1))
    most = wanted.max()
    votes = np.empty(n)
    for rows in row_chunks(n):
        others = similarity[rows].astype(float)
        others[np.arange(len(others)), np.arange(n)[rows]] = 0
        largest = -np.sort(np.partition(-others, most - 1, axis=1)[:, :most], axis=1)
        others *= others >= np.take_along_axis(largest, wanted[rows, None] - 1, axis=1)
        own = (others * (labels[rows, None] == labels)).sum(axis=1)
        votes[rows] = own / np.maximum(others.sum(axis=1), 1e-300)
    return votes
