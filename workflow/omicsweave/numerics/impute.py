"""Fill missing values from a low-rank model of the block."""

import numpy as np

from omicsweave.numerics.svd import truncated_svd


def fit_basis(centred: np.ndarray, rank: int = 10, rounds: int = 30) -> np.ndarray:
    """Fit a low-rank model to centred data with gaps, by iterated, shrunken SVD.

    Returns features x rank loadings in units of the residual noise, as `fill` takes them.
    Shrinking each singular value by the noise keeps the fit from chasing its own guesses.
    """
    n, p = centred.shape
    rank = max(0, min(rank, (min(n, p) - 1) // 2))
    gaps = np.isnan(centred)
    filled = np.where(gaps, 0.0, centred)
    if rank == 0 or not filled.any():
        return np.zeros((p, 0))
    u, s, v = truncated_svd(filled, rank)
    for _ in range(rounds):
        total = np.einsum("ij,ij->", filled, filled)
        noise = max(total - s @ s, 1e-10 * total) / ((n - rank) * (p - rank))
        signal = np.maximum(s**2 - noise * max(n, p), 0.0)
        if not gaps.any():
            break
        guess = ((u * (signal / np.maximum(s, 1e-300))) @ v.T)[gaps]
        change = np.sum((guess - filled[gaps]) ** 2)
        filled[gaps] = guess
        if change <= 1e-4 * (guess @ guess):
            break
        # The subspace moves little between rounds, so one power step stands in for a full SVD.
        left = np.linalg.qr(filled @ v).Q
        rotation, s, v = truncated_svd(left.T @ filled)
        u = left @ rotation
    return v * np.sqrt(signal / (n * noise))


def fill(centred: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Replace each gap by its expected value, given that sample's other features alone."""
    gaps = np.isnan(centred)
    filled = np.where(gaps, 0.0, centred)
    precision = basis.T @ basis + np.eye(basis.shape[1])
    projected = filled @ basis
    for row in np.flatnonzero(gaps.any(axis=1)):
        absent = basis[gaps[row]]
        filled[row, gaps[row]] = absent @ np.linalg.solve(
            precision - absent.T @ absent, projected[row]
        )
    return filled
