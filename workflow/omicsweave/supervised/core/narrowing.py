"""Read a very wide block once for all folds, and keep what any fold's filter may choose."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.cohort import Block
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.scaling import CHUNK_CELLS


def narrowed(block: Block, subsets: Sequence[pd.Index], limit: int | None) -> Block:
    """Drop the features that are among the ``limit`` most variable in none of the ``subsets``.

    Each subset then chooses as it would from the whole block. A block is left whole if its filter
    is not by the plain variance.
    """
    capped = isinstance(block.filter, Mapping) and not block.filter.get("top_variance")
    plain = (capped or block.filter is True) and block.batches is None and block.limits is None
    if not plain or not limit or block.values.shape[1] < 2 * limit:
        return block
    members = np.array([has(each, block.values.index) for each in subsets])
    if len(members) == 1:
        low = high = block.variances(np.flatnonzero(members))[None]
    else:
        low, high = _variance_bounds(block.values.to_numpy().T, members)
    eligible = np.ones(low.shape[1], dtype=bool) if block.eligible is None else block.eligible
    floors = np.partition(low * eligible, -limit, axis=1)[:, [-limit]]
    kept = np.flatnonzero((high * eligible >= floors).any(axis=0))
    layers = {name: layer.iloc[:, kept] for name, layer in block.layers.items()}
    return replace(block, values=block.values.iloc[:, kept], layers=layers, eligible=eligible[kept])


def _variance_bounds(x: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return subsets x features: the variances of features x samples, less and plus rounding."""
    weights, sizes = members.T.astype(x.dtype), members.sum(axis=1)
    counts, sums, squares = np.empty((3, len(x), len(members)))
    for at in pieces(len(x), CHUNK_CELLS // 8 // len(weights)):
        part, counts[at], sums[at] = x[at], sizes, x[at] @ weights
        if np.isnan(sums[at]).any():
            part = np.where(seen := ~np.isnan(part), part, 0)
            counts[at], sums[at] = seen.astype(x.dtype) @ weights, part @ weights
        squares[at] = (part * part) @ weights
    freedom = np.maximum(counts - 1, 1)
    variances = (squares - sums**2 / np.maximum(counts, 1)) / freedom
    rounding = 4 * len(weights) * np.finfo(x.dtype).eps * squares / freedom
    return (variances - rounding).T, (variances + rounding).T
