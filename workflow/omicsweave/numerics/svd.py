"""Leading singular vectors, through the smaller Gram matrix or by Lanczos iteration."""

import numpy as np

#: From this size, Lanczos iteration finds a few vectors faster than a dense solver.
LANCZOS_SIZE = 600


def top_eigen(matrix: np.ndarray, rank: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``rank`` largest eigenvalues of a symmetric matrix, falling, and their vectors."""
    size = len(matrix)
    rank = size if rank is None else min(rank, size)
    if rank == 0:
        return np.empty(0), np.empty((size, 0))
    if size >= LANCZOS_SIZE and rank <= size // 40:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).standard_normal(size).astype(matrix.dtype)
        values, vectors = eigsh(matrix, k=rank, which="LA", v0=start)
    elif rank <= size // 4:
        from scipy.linalg import eigh

        subset = (size - rank, size - 1)
        values, vectors = eigh(matrix, subset_by_index=subset, check_finite=False)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:rank], vectors[:, ::-1][:, :rank]


def nearest_orthonormal(matrix: np.ndarray) -> np.ndarray:
    """Return the orthonormal columns closest to these (the Procrustes solution)."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def axis_signs(axes: np.ndarray) -> np.ndarray:
    """Return the sign that makes each column's largest entry positive."""
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)


def truncated_svd(
    x: np.ndarray, rank: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``u`` (n x rank), ``s`` and ``v`` (p x rank) with ``x ~ u @ diag(s) @ v.T``.

    Each column of ``v`` has its largest entry positive. Singular values below 1e-7 of the first
    are lost in the Gram matrix: they are returned as 0, with zero vectors on the longer side.
    """
    wide = x.shape[0] <= x.shape[1]
    short_first = x if wide else x.T
    squares, short = top_eigen(short_first @ short_first.T, rank)
    s = np.sqrt(np.where(squares > 1e-14 * squares[:1], squares, 0.0))
    long = (short_first.T @ short) * np.divide(1.0, s, out=np.zeros_like(s), where=s > 0)
    u, v = (short, long) if wide else (long, short)
    signs = axis_signs(v)
    return u * signs, s, v * signs


def sketch(x: np.ndarray, width: int, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal axes that nearly hold the leading components, and ``x`` on those axes.

    This is subspace iteration (Halko et al. 2011) from a fixed start, for a large matrix.
    """
    x = x.astype(np.float32)
    axes = np.random.default_rng(0).standard_normal((x.shape[1], width))
    for _ in range(rounds):
        axes = np.linalg.qr((x.T @ (x @ axes.astype(np.float32))).astype(float)).Q
    return axes, (x @ axes.astype(np.float32)).astype(float)


def noise_edge(n_samples: int, n_features: int) -> float:
    """Return the largest singular value expected of independent noise of unit variance."""
    return float(np.sqrt(n_samples) + np.sqrt(n_features))
