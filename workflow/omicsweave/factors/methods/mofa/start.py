"""Where MOFA's factors start: principal components of the blocks, with gaps at the mean."""

from dataclasses import dataclass

import numpy as np

from omicsweave.factors.methods.mofa.views import BinaryView, View
from omicsweave.numerics.svd import axis_signs, noise_edge, truncated_svd

#: The share of a block's variance from which a component earns a factor to start from.
LARGE = 0.02


def centred_values(view: View) -> np.ndarray:
    """Return a block's centred values, with 0 in the gaps."""
    if isinstance(view, BinaryView):
        return view.half - view.seen * (view.half.sum(axis=0) / view.counts)
    return view.y


@dataclass(frozen=True)
class _Table:
    """A block's centred values times a scale per feature, for some of ``n`` samples."""

    values: np.ndarray
    scales: np.ndarray
    rows: np.ndarray | slice
    n: int

    @classmethod
    def of(cls, view: View, n: int, *, standardise: bool) -> "_Table":
        values = centred_values(view)
        squares = np.einsum("ij,ij->j", values, values)
        return cls(values, squares ** (-0.5 if standardise else 0), view.rows, n)

    def scores(self, loadings: np.ndarray) -> np.ndarray:
        scores = np.zeros((self.n, loadings.shape[1]))
        scores[self.rows] = self.values @ (loadings * self.scales[:, None])
        return scores

    def loadings(self, scores: np.ndarray) -> np.ndarray:
        return (self.values.T @ scores[self.rows]) * self.scales[:, None]


def unit_start(views: list[View], n: int, rank: int, seed: int) -> np.ndarray:
    """Return mofapy2's start, factors x samples: each component stretched from -1 to 1."""
    tables = [_Table.of(view, n, standardise=False) for view in views]
    scores = _components(tables, rank, np.random.default_rng(seed), rounds=40)[0]
    low, high = scores.min(axis=0), scores.max(axis=0)
    return (2 * (scores - low) / (high - low) - 1).T


def rotated_start(views: list[View], n: int, least: int, most: int, seed: int) -> np.ndarray:
    """Return uncorrelated scores of unit variance, factors x samples.

    There are as many as the blocks have large components, from ``least`` to ``most``. Each block's
    components above its own noise have an equal say, so a block with many strong ones does not take
    every place. Those are rotated to sparse loadings, which is where the prior would otherwise take
    hundreds of iterations to turn them.
    """
    rng = np.random.default_rng(seed)
    tables = [_Table.of(view, n, standardise=True) for view in views]
    proposals, strong, large = [], 0, 0
    for table in tables:
        scores, squares = _components([table], least, rng)
        if least < most and squares[-1] >= LARGE * len(table.scales):
            scores, squares = _components([table], most, rng)
        if (excess := _excess([table], squares)).any():
            proposals.append(scores * np.sqrt(excess / excess.sum()))
            strong = max(strong, int(np.count_nonzero(excess)))
            large += int(np.count_nonzero(excess >= LARGE * len(table.scales)))
    rank = int(np.clip(large, least, most))
    joint, squares = _components(tables, rank, rng)
    strong = min(rank, max(strong, int(np.count_nonzero(_excess(tables, squares)))))
    proposals.append(joint * np.sqrt(squares / squares.sum()))
    scores = truncated_svd(np.hstack(proposals), rank)[0]
    if strong > 1:
        loadings = np.vstack([table.loadings(scores[:, :strong]) for table in tables])
        scores[:, :strong] = scores[:, :strong] @ _varimax(loadings)
    return scores.T * np.sqrt(n)


def _excess(tables: list[_Table], squares: np.ndarray) -> np.ndarray:
    """Return the signal in each squared singular value of standardised tables; 0 for noise."""
    n, width = max(len(t.values) for t in tables), sum(len(t.scales) for t in tables)
    count = 0
    while count < min(len(squares), n - 2, width - 1):
        noise = max(width - squares[:count].sum(), 0.0) / ((n - 1 - count) * (width - count))
        if squares[count] <= 1.05 * noise * noise_edge(n - count, width - count) ** 2:
            break
        count += 1
    return np.where(np.arange(len(squares)) < count, squares, 0.0)


def _components(
    tables: list[_Table], rank: int, rng: np.random.Generator, rounds: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal scores and squared singular values of the tables side by side.

    The subspace iteration starts on the features' side, so the order of samples does not matter.
    """
    width = min(rank + 10, sum(len(table.scales) for table in tables))
    loadings = [rng.standard_normal((len(table.scales), width)) for table in tables]
    for _ in range(rounds):
        images = [table.scores(block) for table, block in zip(tables, loadings, strict=True)]
        scores = np.linalg.qr(np.sum(images, axis=0)).Q
        loadings = [table.loadings(scores) for table in tables]
    joined = np.vstack(loadings)
    squares, rotation = (x[..., ::-1][..., :rank] for x in np.linalg.eigh(joined.T @ joined))
    return scores @ (rotation * axis_signs(joined @ rotation)), np.maximum(squares, 0.0)


def _varimax(loadings: np.ndarray, rounds: int = 50) -> np.ndarray:
    """Return the rotation that maximises the variance of the squared loadings (Kaiser 1958)."""
    rotation, criterion = np.eye(loadings.shape[1]), 0.0
    for _ in range(rounds):
        rotated = loadings @ rotation
        pull = np.square(rotated)
        pull -= np.einsum("ij,ij->j", rotated, rotated) / len(rotated)
        left, values, right = np.linalg.svd(loadings.T @ np.multiply(pull, rotated, out=pull))
        rotation, previous, criterion = left @ right, criterion, values.sum()
        if criterion < previous * (1 + 1e-4):
            break
    return rotation
