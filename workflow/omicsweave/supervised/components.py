"""Components as predictors: aJIVE's joint and individual scores, and each block's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.factors._ajive import ajive
from omicsweave.factors.linear import LinearModel
from omicsweave.factors.result import BlockModel
from omicsweave.numerics.classifiers import Linear, softmax
from omicsweave.numerics.scaling import centre_and_scale
from omicsweave.numerics.svd import truncated_svd
from omicsweave.supervised.data import Data


@dataclass(frozen=True)
class Projection:
    """A linear map from blocks to components of unit variance, as a factor model scores them."""

    names: Sequence[str]
    #: For each block, its training means, and features x components.
    means: Mapping[str, np.ndarray]
    weights: Mapping[str, np.ndarray]
    #: The training cross-products of the blocks' terms, which stand in for a missing block's.
    covariance: np.ndarray

    def __call__(self, data: Data) -> np.ndarray:
        if not self.names:
            return np.zeros((len(data), 0))
        if all(data.present[name].all() for name in self.weights):
            terms = [(data.blocks[name] - self.means[name]) @ w for name, w in self.weights.items()]
            return np.sum(terms, axis=0)
        blocks = {
            name: BlockModel(pd.RangeIndex(len(mean)), mean, np.ones(len(mean)), self.weights[name])
            for name, mean in self.means.items()
        }
        active = np.ones((len(blocks), len(self.names)), dtype=bool)
        model = LinearModel(list(self.names), blocks, self.weights, self.covariance, active)
        frames = {name: pd.DataFrame(data.blocks[name])[data.present[name]] for name in blocks}
        return np.nan_to_num(model.latent(frames, pd.RangeIndex(len(data))))


def fit_projection(
    data: Data, names: Sequence[str], weights: Mapping[str, np.ndarray]
) -> Projection:
    """Centre and scale components on complete training samples."""
    means = {name: data.blocks[name].mean(axis=0) for name in weights}
    terms = [data.blocks[name] @ w - means[name] @ w for name, w in weights.items()]
    spread = centre_and_scale(np.sum(terms, axis=0))[1]
    joined = np.hstack([term / spread for term in terms])
    scaled = {name: w / spread for name, w in weights.items()}
    return Projection(list(names), means, scaled, joined.T @ joined)


@dataclass(frozen=True)
class ComponentClassifier:
    """A logistic model or a forest on components and covariates."""

    projection: Projection
    #: `Linear` log odds, or a `Forest`.
    head: Any

    def predict(self, data: Data) -> np.ndarray:
        """Return samples x classes probabilities."""
        x = np.hstack([self.projection(data), data.covariates])
        return softmax(self.head(x)) if isinstance(self.head, Linear) else self.head.shares(x)


def ajive_projections(
    data: Data, per_block: int, **options: Any
) -> tuple[dict[str, Projection], dict]:
    """Return the ``integrative``, ``joint`` and ``individual`` predictors, and aJIVE's ranks."""
    factors = ajive(
        {name: pd.DataFrame(x, copy=False) for name, x in data.blocks.items()}, **options
    )
    weights = {}
    for name, x in data.blocks.items():
        weights[name] = np.zeros((x.shape[1], factors.scores.shape[1]))
        weights[name][factors.model.blocks[name].features] = factors.model.weights[name]  # type: ignore[attr-defined]
    structure = factors.structure
    joint = (structure["part"] == "joint").to_numpy()
    individual = (
        ~joint & (structure.groupby("blocks", sort=False).cumcount() < per_block).to_numpy()
    )
    sets = {"integrative": joint | individual, "joint": joint, "individual": individual}
    projections = {
        name: fit_projection(
            data, structure.index[kept], {block: w[:, kept] for block, w in weights.items()}
        )
        for name, kept in sets.items()
    }
    return projections, {key: factors.facts[key] for key in ("joint_rank", "initial_ranks")}


def pca_projections(data: Data, per_block: int) -> tuple[Projection, dict[str, Projection]]:
    """Return the leading principal components of all scaled blocks, and of each block alone."""
    alone = {}
    for name, x in data.blocks.items():
        means, scales = centre_and_scale(x)
        _, values, axes = truncated_svd((x - means) / scales, per_block)
        axes = axes[:, values > 0] / scales[:, None]
        names = [f"{name}_pc_{i + 1}" for i in range(axes.shape[1])]
        alone[name] = fit_projection(data, names, {name: axes})
    names = [name for each in alone.values() for name in each.names]
    weights = {}
    for block, each in alone.items():
        weights[block] = np.zeros((len(each.weights[block]), len(names)))
        weights[block][:, [names.index(name) for name in each.names]] = each.weights[block]
    return fit_projection(data, names, weights), alone
