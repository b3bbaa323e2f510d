"""Fill missing values from a low-rank model of the block."""

import numpy as np

from omicsweave.numerics.svd import noise_edge, sketch, truncated_svd

#: With more samples and more features than this, the fit starts from approximate components.
EXACT_SIZE = 2000


def fit_basis(centred: np.ndarray, rank: int = 20, rounds: int = 30) -> np.ndarray:
    """Fit a low-rank model to centred data with gaps, by iterated, shrunken SVD.

    Returns features x components loadings in units of the residual noise, as `fill` takes them.
    Only components that stand above the noise are kept, at most ``rank``: any more would chase
    the fit's own guesses.
    """
    n, p = centred.shape
    gaps = np.isnan(centred)
    filled = np.where(gaps, 0.0, centred)
    rank = min(rank, (min(n, p) - 1) // 2)
    if rank < 1 or not filled.any():
        return np.zeros((p, 0))
    if min(n, p) > EXACT_SIZE:
        axes, scores = sketch(filled, 3 * rank, rounds=4)
        u, s, v = truncated_svd(scores, rank)
        v = axes @ v
    else:
        u, s, v = truncated_svd(filled, rank)

    def noise_beyond(values: np.ndarray) -> float:
        """Return the variance per cell that components of these singular values leave."""
        left = max(total - values @ values, 1e-10 * total)
        return left / ((n - len(values)) * (p - len(values)))

    rank, total = 0, np.einsum("ij,ij->", filled, filled)
    while rank < len(s) and s[rank] > np.sqrt(noise_beyond(s[:rank])) * noise_edge(n, p):
        rank += 1
    if rank == 0:
        return np.zeros((p, 0))
    u, s, v = u[:, :rank], s[:rank], v[:, :rank]
    for _ in range(rounds):
        noise = noise_beyond(s) / (1 - gaps.mean())
        signal = np.maximum(s**2 - noise * max(n, p), 0.0)
        if not gaps.any():
            break
        guess = ((u * (signal / np.maximum(s, 1e-300))) @ v.T)[gaps]
        change = np.sum((guess - filled[gaps]) ** 2)
        filled[gaps] = guess
        total = np.einsum("ij,ij->", filled, filled)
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
        scores = np.linalg.solve(precision - absent.T @ absent, projected[row])
        filled[row, gaps[row]] = absent @ scores
    return filled
