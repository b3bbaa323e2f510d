"""A fitted MOFA model: the posterior scores of any sample, from whatever values it has."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.errors import DataError
from omicsweave.factors.methods.mofa.views import BinaryView, GaussianView, View, sample_sums
from omicsweave.factors.result import FactorModel

MAX_ROUNDS, TOLERANCE = 500, 1e-6
#: The weight of a binary value in the equations that are solved. A true one is at most 1/4, and
#: the iteration converges if this is over half of it.
NOMINAL = 1 / 6


@dataclass(frozen=True)
class MofaModel(FactorModel):
    """Beside the expected weights, their expected squares and each feature's noise precision."""

    squares: Mapping[str, np.ndarray]
    precisions: Mapping[str, np.ndarray]
    #: For binary blocks, the offsets of the bound, and whether they are intercepts.
    offsets: Mapping[str, np.ndarray]
    intercepts: bool
    #: Blocks x reported factors; None gives every sample every score.
    active: np.ndarray | None = None

    def where_measured(self, scores: np.ndarray, blocks: Blocks, samples: pd.Index) -> np.ndarray:
        """Blank the scores that no value informs: they are the prior's 0, not a measurement."""
        if self.active is None:
            return scores
        measured = np.tile(~self.active.any(axis=0), (len(scores), 1))
        for name, active in zip(self.blocks, self.active, strict=True):
            if name in blocks:
                seen = ~np.isnan(blocks[name].to_numpy(dtype=float)).all(axis=1)
                at = np.append(seen, False)[blocks[name].index.get_indexer(samples)]
                measured |= np.outer(at, active)
        return np.where(measured, scores, np.nan)

    def latent(self, blocks: Blocks, samples: pd.Index) -> np.ndarray:
        """Return the posterior means, samples x factors; 0 where nothing was observed."""
        views: list[View] = []
        weights = []
        for name, block in blocks.items():
            model, at = self.blocks[name], places(block.index, samples)
            values = observed_values(name, block, binary=model.binary)
            if model.binary:
                views.append(BinaryView(values, at, self.offsets[name], self.intercepts))
            else:
                views.append(GaussianView((values - model.means) / model.scales, at))
                views[-1].precision = self.precisions[name]
            weights.append((model.loadings.T, self.squares[name].T))
        return posterior_scores(views, weights, len(samples)).T


def places(some: pd.Index, samples: pd.Index) -> np.ndarray | slice:
    """Return where ``some`` stand among the samples, as a `View` takes it."""
    return slice(None) if some.equals(samples) else samples.get_indexer(some)


def observed_values(name: str, block: pd.DataFrame, *, binary: bool) -> np.ndarray:
    """Return a block's array, checked for its likelihood."""
    values = block.to_numpy(dtype=float)
    wrong = ~(np.isnan(values) | (values == 0) | (values == 1)) if binary else np.isinf(values)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        wanted = "0, 1 or missing, for a Bernoulli likelihood" if binary else "finite or missing"
        raise DataError(
            f"Block '{name}' has {values[row, column]:g} for sample '{block.index[row]}', feature "
            f"'{block.columns[column]}'. Values must be {wanted}."
        )
    return values


def posterior_scores(
    views: list[View], weights: list[tuple[np.ndarray, np.ndarray]], n: int
) -> np.ndarray:
    """Solve for factors x samples with the weights held.

    Binary values' weights depend on the scores. So the equations are inverted once, at a nominal
    weight, and each round moves what the true weights add to the other side.
    """
    rank, pairs = len(weights[0][0]), list(zip(views, weights, strict=True))
    binary = [(view, *own) for view, own in pairs if isinstance(view, BinaryView)]
    for view, _, _ in binary:
        view.y, view.weights = view.half, NOMINAL * view.seen
    pull, square, cross = sample_sums(pairs, rank, n)
    cross[np.arange(rank), np.arange(rank)] = 1 + square
    if not binary:
        if cross.shape[2] == 1:
            return np.linalg.solve(cross[..., 0], pull)
        return np.linalg.solve(cross.T, pull.T[:, :, None])[:, :, 0].T
    # Samples with the same gaps have the same equations.
    _, first, which = np.unique(square.sum(axis=0), return_index=True, return_inverse=True)
    inverses = np.linalg.inv(cross.T[first])[which]
    z, precision, moving = np.zeros((rank, n)), np.ones((rank, n)), np.ones(n, dtype=bool)
    for _ in range(MAX_ROUNDS):
        z_square, right, precision = z**2 + 1 / precision, pull.copy(), 1 + square
        for view, w, w_square in binary:
            own = z[:, view.rows]
            view.linearise(own, z_square[:, view.rows], w, w_square)
            extra = (view.weights - NOMINAL * view.seen).T
            right[:, view.rows] += w @ ((view.y - view.half).T - extra * (w.T @ own))
            right[:, view.rows] -= (w_square - w**2) @ extra * own
            precision[:, view.rows] += w_square @ extra
        step = ((inverses @ right.T[:, :, None])[:, :, 0].T - z) * moving
        z += step
        if not (moving := np.abs(step).max(axis=0, initial=0) >= TOLERANCE).any():
            break
    return z
