"""What the methods share whose scores are linear in the blocks: all but MOFA."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, match_samples, require_complete
from omicsweave.errors import DataError, suggest
from omicsweave.factors.core.spectrum import Spectrum
from omicsweave.factors.result import (
    BlockModel,
    FactorModel,
    Factors,
    assemble,
    factor_names,
    orientation,
)
from omicsweave.numerics.scaling import column_moments

#: One number for all blocks, a list in the blocks' order, or a mapping from their names.
PerBlock = int | Sequence[int] | Mapping[str, int] | None


@dataclass(frozen=True)
class LinearModel(FactorModel):
    """Scores are a sum over blocks, each adding its standardised values times its weights.

    For a sample without a block, that block's term is predicted from the other blocks' terms, by
    the regression that held in training. Factors of absent blocks alone are NaN.
    """

    #: Features x factors.
    weights: Mapping[str, np.ndarray]
    #: The training cross-products of all blocks' terms, side by side.
    covariance: np.ndarray
    #: Blocks x factors.
    active: np.ndarray

    def latent(self, blocks: Blocks, samples: pd.Index) -> np.ndarray:
        """Return samples x factors. Single missing values take the training mean."""
        n_blocks, rank = self.active.shape
        terms = np.zeros((len(samples), n_blocks, rank))
        present = np.zeros((len(samples), n_blocks), dtype=bool)
        for b, (name, model) in enumerate(self.blocks.items()):
            if name in blocks:
                x = (blocks[name].to_numpy(dtype=float) - model.means) / model.scales
                seen, at = np.isfinite(x), samples.get_indexer(blocks[name].index)
                terms[at, b] = np.where(seen, x, 0.0) @ self.weights[name]
                present[at, b] = seen.any(axis=1)
        scores = terms.sum(axis=1)
        for pattern in np.unique(present[~present.all(axis=1)], axis=0):
            chosen = (present == pattern).all(axis=1)
            scores[chosen] = self._from_some(terms[chosen], pattern)
        return scores

    def renamed(self, names: list[str], signs: np.ndarray) -> Self:
        """Return the model with its factors renamed, and multiplied by ``signs``."""
        each = np.tile(signs, len(self.blocks))
        return replace(
            super().renamed(names, signs),
            weights={name: weights * signs for name, weights in self.weights.items()},
            covariance=self.covariance * np.outer(each, each),
        )

    def _from_some(self, terms: np.ndarray, pattern: np.ndarray) -> np.ndarray:
        n_blocks, rank = self.active.shape
        have = np.repeat(pattern, rank)
        with_scores = self.covariance[have].reshape(have.sum(), n_blocks, rank).sum(axis=1)
        inverse = np.linalg.pinv(self.covariance[np.ix_(have, have)], rcond=1e-10, hermitian=True)
        scores = terms.reshape(len(terms), n_blocks * rank)[:, have] @ (inverse @ with_scores)
        return np.where(self.active[pattern].any(axis=0), scores, np.nan)


class Centred:
    """Matched, complete blocks without constant features, centred and perhaps scaled.

    Methods hold a factor as an *axis*: a column with its scores on top, then its weights on each
    block's features. Any sum of axes is an axis, so whatever algebra gives the training scores
    also gives the weights that score new samples.
    """

    def __init__(
        self,
        data: Any,
        method: str,
        *,
        standardise: bool = False,
        weight: bool = False,
        divisors: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self.divisors = divisors
        blocks = match_samples(data)
        if len(blocks) < 2:
            raise DataError(f"{method} needs at least two blocks. For one, use mofa.")
        require_complete(blocks)
        self.names = list(blocks)
        self.samples = blocks[self.names[0]].index
        self.n = len(self.samples)
        self.x: list[np.ndarray] = []
        self.scaling: list[tuple[pd.Index, np.ndarray, np.ndarray]] = []
        for name, block in blocks.items():
            self._add(name, block, standardise, weight)
        self.spectra = [Spectrum(x) for x in self.x]
        self.totals = np.array([np.einsum("ij,ij->", x, x) for x in self.x])
        ends = np.cumsum([self.n, *(x.shape[1] for x in self.x)])
        self.height = int(ends[-1])
        self.rows = [slice(start, end) for start, end in pairwise(ends)]

    def _add(self, name: str, block: pd.DataFrame, standardise: bool, weight: bool) -> None:
        x, features = block.to_numpy(dtype=float), block.columns
        means, variances = column_moments(x)
        if not (keep := variances > 0).any():
            raise DataError(f"No feature of block '{name}' varies. Leave the block out.")
        if not keep.all():
            x, features, means, variances = x[:, keep], features[keep], means[keep], variances[keep]
        scales = np.sqrt(variances) if standardise else np.ones(len(means))
        if self.divisors:
            scales = self.divisors(x)
        if weight:
            scales *= np.sqrt((self.n - 1) * np.sum(variances / scales**2))
        x = x - means
        if standardise or weight or self.divisors:
            x /= scales
        self.x.append(x)
        self.scaling.append((features, means, scales))

    def per_block(self, parameter: str, given: PerBlock) -> list[int | None]:
        """Spread a parameter over the blocks; None stands where a mapping is silent."""
        if isinstance(given, Mapping):
            for name in given.keys() - set(self.names):
                raise DataError(f"`{parameter}`: no block '{name}'. {suggest(name, self.names)}")
            return [given.get(name) for name in self.names]
        if given is None or isinstance(given, int | np.integer):
            return [given] * len(self.names)
        if len(given) != len(self.names):
            raise DataError(
                f"`{parameter}` has {len(given)} entries; give one for each of "
                f"{', '.join(self.names)}."
            )
        return list(given)

    def by_block(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Cut an array with a row for every feature into one for each block."""
        return np.split(stacked, [rows.stop - self.n for rows in self.rows[:-1]])

    def no_axes(self) -> np.ndarray:
        """Return an empty set of axes."""
        return np.zeros((self.height, 0))

    def block_axes(self, b: int, weights: np.ndarray) -> np.ndarray:
        """Return the axes whose scores are block ``b`` times ``weights``."""
        axes = np.zeros((self.height, weights.shape[1]))
        axes[: self.n], axes[self.rows[b]] = self.x[b] @ weights, weights
        return axes

    def axes(self, weights: Sequence[np.ndarray]) -> np.ndarray:
        """Return the axes with these weights on each block."""
        return np.vstack([sum(x @ w for x, w in zip(self.x, weights, strict=True)), *weights])

    def result(
        self,
        axes: np.ndarray,
        loadings: Sequence[np.ndarray],
        structure: Sequence[tuple[int, ...]],
        details: Mapping[str, pd.DataFrame],
        facts: Mapping[str, Any],
        factors: list[str] | None = None,
        leaders: Sequence[int] | None = None,
    ) -> Factors:
        """Label the axes, turned by `orientation`.

        ``loadings`` are features x factors for each block, and ``structure`` gives the positions
        of the blocks that each factor belongs to. ``factors`` replaces the usual names, and
        ``leaders`` gives the axis from which each one takes its sign.
        """
        signs = orientation(axes[: self.n], loadings)
        signs = signs if leaders is None else signs[list(leaders)]
        axes, loadings = axes * signs, [block * signs for block in loadings]
        scores, weights = axes[: self.n], [axes[rows] for rows in self.rows]
        named = [tuple(self.names[b] for b in active) for active in structure]
        factors = factor_names(named, len(self.names)) if factors is None else factors
        terms = np.hstack([x @ w for x, w in zip(self.x, weights, strict=True)])
        model = LinearModel(
            factors=factors,
            blocks={
                name: BlockModel(*self.scaling[b], loadings[b]) for b, name in enumerate(self.names)
            },
            weights=dict(zip(self.names, weights, strict=True)),
            covariance=terms.T @ terms,
            active=np.array([[name in active for active in named] for name in self.names], bool),
        )
        products = scores.T @ scores
        fitted = [products * (block.T @ block) for block in loadings]
        shares = np.array([np.diag(block) for block in fitted]) / self.totals[:, None]
        explained = [
            2 * np.sum((x.T @ scores) * block) - squares.sum()
            for x, block, squares in zip(self.x, loadings, fitted, strict=True)
        ]
        table = pd.DataFrame(scores, index=self.samples, columns=factors)
        return assemble(model, table, named, shares, explained / self.totals, details, facts)

    def scree(self, ranks: Sequence[int]) -> pd.DataFrame:
        """Tabulate each block's singular values, and mark the first ``ranks`` as kept."""
        sizes = [len(spectrum.values) for spectrum in self.spectra]
        values = np.concatenate([spectrum.values for spectrum in self.spectra])
        component = np.concatenate([np.arange(1, size + 1) for size in sizes])
        table = {"block": np.repeat(self.names, sizes), "component": component}
        table |= {"singular_value": values, "variance_share": values**2 / self.totals.repeat(sizes)}
        return pd.DataFrame(table | {"kept": component <= np.repeat(ranks, sizes)})

    def membership(self, structure: Sequence[tuple[int, ...]]) -> np.ndarray:
        """Return blocks x factors: whether the factor belongs to the block."""
        return np.array([[b in active for active in structure] for b in range(len(self.x))], bool)
