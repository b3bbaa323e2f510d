"""Rewrite a wide block in its principal axes, where models are cheap to refit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from omicsweave.numerics.svd import sketch, top_eigen

#: A block with more samples and more features than this keeps only its leading axes.
EXACT_SIZE, LEADING_AXES = 1200, 200
#: From this size, products are held in single precision, which halves the cost of all that follows.
#: The ridges that read them are far firmer than its rounding.
SINGLE_SIZE = 500


@dataclass(frozen=True)
class Reduced:
    """A block on orthonormal axes."""

    #: Samples x axes.
    scores: np.ndarray
    #: Turns weights on the axes into weights on the features.
    back: Callable[[np.ndarray], np.ndarray]


def is_wide(x: np.ndarray) -> bool:
    """Say whether a block is best handled through the products of its samples."""
    return len(x) <= min(x.shape[1], EXACT_SIZE)


def row_products(x: np.ndarray) -> np.ndarray:
    """Return ``x @ x.T``."""
    x = x.astype(np.float32) if len(x) >= SINGLE_SIZE else x
    return x @ x.T


def spectrum(products: np.ndarray, rank: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``rank`` eigenvalues that stand above rounding, or one, and their vectors."""
    squares, vectors = top_eigen(products, rank)
    floor = 1e-6 if products.dtype == np.float32 else 1e-11
    kept = max(1, int(np.sum(squares > floor * squares[0])))
    squares, vectors = squares[:kept].astype(float), vectors[:, :kept].astype(float)
    return np.maximum(squares, 1e-200), vectors


def reduce_block(x: np.ndarray, most_axes: int | None = None) -> Reduced:
    """Rotate centred data. The axes of a wide block are never formed: that would cost most."""
    if is_wide(x):
        squares, left = spectrum(row_products(x), most_axes)
        lengths = np.sqrt(squares)
        return Reduced(left * lengths, lambda w: ((w.T / lengths) @ left.T @ x).T)
    if x.shape[1] <= EXACT_SIZE:
        axes = spectrum(row_products(x.T), most_axes)[1]
        return Reduced(x @ axes, axes.__matmul__)
    axes, scores = sketch(x, LEADING_AXES, rounds=2)
    rotation = spectrum(row_products(scores.T), most_axes)[1]
    return Reduced(scores @ rotation, (axes @ rotation).__matmul__)
