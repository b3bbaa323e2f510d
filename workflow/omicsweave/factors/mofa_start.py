"""Where MOFA's factors start: principal components of all blocks, with gaps at the mean."""

import numpy as np

from omicsweave.factors.mofa_views import BinaryView, GaussianView, View
from omicsweave.numerics.svd import axis_signs, noise_edge


def unit_start(views: list[View], n: int, rank: int, seed: int) -> np.ndarray:
    """Return mofapy2's start, factors x samples: each component stretched from -1 to 1."""
    tables = [centred_values(view) for view in views]
    scales = [np.ones(table.shape[1]) for table in tables]
    scores = _components(views, tables, scales, n, rank, seed, rounds=40)[0]
    low, high = scores.min(axis=0), scores.max(axis=0)
    return (2 * (scores - low) / (high - low) - 1).T


def rotated_start(views: list[View], n: int, rank: int, seed: int) -> np.ndarray:
    """Return components of the standardised features, at unit variance, factors x samples.

    Those that stand above the noise are rotated to sparse loadings, which is where the prior
    would otherwise take hundreds of iterations to turn them.
    """
    tables = [centred_values(view) for view in views]
    scales = [1 / np.sqrt(np.einsum("ij,ij->j", table, table)) for table in tables]
    scores, loadings = _components(views, tables, scales, n, rank, seed, rounds=3)
    squares, width = np.sum(loadings**2, axis=0), len(loadings)
    noise = max(width - squares.sum(), 0.0) / max((n - 1 - rank) * (width - rank), 1)
    strong = int(np.sum(squares > noise * noise_edge(n, width) ** 2))
    if strong > 1:
        scores[:, :strong] = scores[:, :strong] @ _varimax(loadings[:, :strong])
    return scores.T * np.sqrt(n)


def centred_values(view: View) -> np.ndarray:
    """Return a block's centred values, with 0 in the gaps."""
    if isinstance(view, BinaryView):
        return view.half - view.seen * (view.half.sum(axis=0) / view.counts)
    assert isinstance(view, GaussianView)
    return view.y


def _components(
    views: list[View],
    tables: list[np.ndarray],
    scales: list[np.ndarray],
    n: int,
    rank: int,
    seed: int,
    rounds: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal scores and their loadings by subspace iteration, without joining blocks.

    The random start is on the features' side, so the order of the samples does not matter.
    """
    rng = np.random.default_rng(seed)
    loadings = [rng.standard_normal((len(scale), rank + 10)) for scale in scales]
    for _ in range(rounds):
        scores = np.zeros((n, loadings[0].shape[1]))
        for view, table, scale, block in zip(views, tables, scales, loadings, strict=True):
            scores[view.rows] += table @ (block * scale[:, None])
        scores = np.linalg.qr(scores).Q
        loadings = [
            (table.T @ scores[view.rows]) * scale[:, None]
            for view, table, scale in zip(views, tables, scales, strict=True)
        ]
    joined = np.vstack(loadings)
    rotation = np.linalg.eigh(joined.T @ joined)[1][:, ::-1][:, :rank]
    rotation = rotation * axis_signs(joined @ rotation)
    return scores @ rotation, joined @ rotation


def _varimax(loadings: np.ndarray, rounds: int = 50) -> np.ndarray:
    """Return the rotation that maximises the variance of the squared loadings (Kaiser 1958)."""
    rotation, criterion = np.eye(loadings.shape[1]), 0.0
    for _ in range(rounds):
        rotated = loadings @ rotation
        squares = rotated**2
        left, values, right = np.linalg.svd(loadings.T @ (rotated * (squares - squares.mean(0))))
        rotation, previous, criterion = left @ right, criterion, values.sum()
        if criterion < previous * (1 + 1e-5):
            break
    return rotation
