"""Spectral clustering of a similarity matrix, discretised by rotation (Yu and Shi, 2003)."""

import numpy as np

from omicsweave.numerics.kmeans import first_best, indicators
from omicsweave.numerics.svd import top_eigen

#: From this size the leading eigenvectors are found by iteration.
ITERATIVE_SIZE = 700


def graph_spectrum(
    similarity: np.ndarray, rank: int, *, self_loops: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``rank`` smallest eigenvalues of the normalised Laplacian, and their vectors."""
    normalised = similarity.copy()
    if not self_loops:
        np.fill_diagonal(normalised, 0)
    degrees = normalised.sum(axis=1)
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    normalised *= scale
    normalised *= scale[:, None]
    values, vectors = leading_eigen(normalised, rank)
    return 1 - values, vectors


def leading_eigen(matrix: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest eigenvalues of a symmetric matrix, and their vectors, in float64.

    A large matrix is solved by restarted block Krylov iteration. Lanczos iteration on one vector
    can miss a repeated eigenvalue, which is just what well-separated clusters give.
    """
    size, width = len(matrix), rank + 6
    if size < max(ITERATIVE_SIZE, 20 * width):
        return top_eigen(matrix.astype(float, copy=False), rank)
    vectors = np.linalg.qr(np.random.default_rng(0).standard_normal((size, width))).Q
    for _ in range(8):
        basis, images = vectors, _times(matrix, vectors)
        for _ in range(7):
            step = images[:, -width:]
            for _ in range(2):
                step = np.linalg.qr(step - basis @ (basis.T @ step)).Q
            basis, images = np.hstack([basis, step]), np.hstack([images, _times(matrix, step)])
        values, rotation = top_eigen(basis.T @ images, width)
        vectors = basis @ rotation
        residual = (images @ rotation - vectors * values)[:, :rank]
        if np.linalg.norm(residual, axis=0).max() < 1e-5 * abs(values[0]):
            break
    return values[:rank], vectors[:, :rank]


def _times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrix @ vectors.astype(matrix.dtype)).astype(float)


def rotate_to_labels(vectors: np.ndarray, starts: np.ndarray | int = 30) -> np.ndarray:
    """Turn k eigenvectors into labels (from 0), by the rotation that brings them nearest to 0/1.

    ``starts`` are the rows to begin from, or how many to spread evenly; the best end is kept.
    """
    n, k = vectors.shape
    if isinstance(starts, int):
        starts = np.linspace(0, n - 1, min(starts, n)).astype(int)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit = vectors / np.where(lengths > 0, lengths, 1)

    axes = np.empty((len(starts), k, k))
    axes[:, 0] = unit[starts]
    overlap = np.zeros((len(starts), n))
    for j in range(1, k):
        overlap += np.abs(axes[:, j - 1] @ unit.T)
        axes[:, j] = unit[overlap.round(12).argmin(axis=1)]

    labels = np.full((len(starts), n), -1)
    fits, active = np.zeros(len(starts)), np.arange(len(starts))
    for _ in range(20):
        nearest = (unit @ axes.swapaxes(1, 2)).argmax(axis=2)
        moved = (nearest != labels[active]).any(axis=1)
        if not moved.any():
            break
        active = active[moved]
        labels[active] = nearest[moved]
        left, fit, right = np.linalg.svd(indicators(nearest[moved], k).swapaxes(1, 2) @ unit)
        axes, fits[active] = left @ right, fit.sum(axis=1)
    return labels[first_best(fits)]


def spectral_clusters(similarity: np.ndarray, k: int, starts: np.ndarray | int = 30) -> np.ndarray:
    """Cut a similarity matrix into k clusters."""
    return rotate_to_labels(graph_spectrum(similarity, k)[1], starts)
