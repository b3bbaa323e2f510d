"""The ensemble's members for one block: its components, a ridge on all features and one on few."""

from collections.abc import Iterable, Sequence

import numpy as np

from omicsweave.numerics.classifiers import Linear
from omicsweave.numerics.svd import noise_edge, top_eigen
from omicsweave.supervised.committee import Committee, Reader, Reading, Trial, fit_committee
from omicsweave.supervised.data import Training
from omicsweave.supervised.reduction import reduce_block

MAX_COMPONENTS, SIGNATURE_SIZE = 50, 30
#: Ridge penalties, in units of the number of features.
DENSE_RIDGE, SPARSE_RIDGE = 1.0, 3.0


def fit_ensemble(
    training: Training,
    rng: np.random.Generator,
    patterns: Iterable[tuple[str, ...]],
    *,
    max_components: int = MAX_COMPONENTS,
    signature_size: int = SIGNATURE_SIZE,
) -> Committee:
    """Fit every block's members, and pool them for samples with each of the ``patterns``."""
    inner, y = training.inner_splits(rng), training.y
    readers: dict[str, Reader] = {}
    readings: dict[str, list[Reading]] = {}
    for name, x in training.data.blocks.items():
        block = _Members(x, training.data.present[name], y, max_components, signature_size)
        readers[name] = block.reader()
        readings[name] = [block.reading(train) for train, _ in inner]
    trials = [
        Trial(train, test, {name: each[i] for name, each in readings.items()})
        for i, (train, test) in enumerate(inner)
    ]
    return fit_committee(training, readers, trials, patterns, kernel=True)


class _Members:
    """One block, reduced once, so that each inner fold refits in few dimensions."""

    def __init__(
        self, x: np.ndarray, present: np.ndarray, y: np.ndarray, max_components: int, size: int
    ) -> None:
        self.x, self.present, self.y = x, present, y
        self.max_components, self.size = max_components, size
        self.squares = np.einsum("ij,ij->j", x, x)
        #: The variance of an average feature.
        self.unit = max(self.squares.mean() / max(present.sum() - 1, 1), 1e-300)
        self.scores, self.axes = reduce_block(x)

    def reader(self) -> Reader:
        """Fit on all samples, and return maps from the features."""
        rows = np.flatnonzero(self.present)
        components, dense = (
            Linear(self.axes @ fitted.weights, fitted.offset) for fitted in self._dense(rows)
        )
        chosen, few = self._sparse(rows)
        weights = np.zeros_like(dense.weights)
        weights[chosen] = few.weights
        return Reader(components, {"all features": dense, "signature": Linear(weights, few.offset)})

    def reading(self, train: np.ndarray) -> Reading:
        """Fit on ``train``, and read every sample."""
        rows, has = train[self.present[train]], self.present[:, None]
        if len(rows) < 2:
            return Reading(np.zeros((len(has), 1)), np.zeros((2, *self.y.shape)))
        components, dense = self._dense(rows)
        chosen, few = self._sparse(rows)
        evidence = np.stack([dense(self.scores), few(self.x[:, chosen])])
        return Reading(components(self.scores) * has, evidence * has)

    def _dense(self, rows: np.ndarray) -> Sequence[Linear]:
        """Return the above-noise components, and a ridge on all of them."""
        mean = self.scores[rows].mean(axis=0)
        centred, p = self.scores[rows] - mean, self.x.shape[1]
        if len(rows) < centred.shape[1]:
            squares, left = top_eigen(centred @ centred.T)
            kept = squares > max(1e-10 * squares[0], 1e-300)
            squares, axes = squares[kept], centred.T @ (left[:, kept] / np.sqrt(squares[kept]))
        else:
            squares, axes = top_eigen(centred.T @ centred)
        if not len(squares) or squares[0] <= 0:
            squares, axes = np.ones(1), np.zeros((len(mean), 1))
        above = int(np.sum(squares > self.unit * noise_edge(len(rows), p) ** 2))
        rank = min(max(above, self.y.shape[1] - 1), self.max_components)
        leading = axes[:, :rank] * np.sqrt(len(rows) / squares[0])
        shrunk = axes / (squares + DENSE_RIDGE * p * self.unit)
        ridge = shrunk @ (axes.T @ (centred.T @ self.y[rows]))
        return Linear(leading, -mean @ leading), Linear(ridge, -mean @ ridge)

    def _sparse(self, rows: np.ndarray) -> tuple[np.ndarray, Linear]:
        """Return the features that best mark each class, and a ridge on them."""
        y = np.zeros_like(self.y)
        y[rows] = self.y[rows] - self.y[rows].mean(axis=0)
        strength = (y.T @ self.x) ** 2 / np.maximum(self.squares, 1e-300)
        per_class = min(self.size, strength.shape[1])
        marking = strength[:1] if len(strength) == 2 else strength
        chosen = np.unique(np.argpartition(-marking, per_class - 1, axis=1)[:, :per_class])
        x = self.x[np.ix_(rows, chosen)]
        mean = x.mean(axis=0)
        centred = x - mean
        scatter = centred.T @ centred + SPARSE_RIDGE * len(chosen) * self.unit * np.eye(len(chosen))
        weights = np.linalg.solve(scatter, centred.T @ y[rows])
        return chosen, Linear(weights, -mean @ weights)
