"""Ready a prepared block for one method: select, transform, impute and scale, as fit and apply."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.catalog.kinds import DISCRETE
from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block
from omicsweave.errors import DataError
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.impute import fill, fit_basis
from omicsweave.numerics.scaling import CHUNK_CELLS, centre_and_scale, column_moments
from omicsweave.prepare.removal import Removal, fit_removal
from omicsweave.prepare.undetected import detection_of, gaps_of

#: Betas are held this far from 0 and 1, where the M-value is infinite.
BETA_MARGIN = 1e-3
#: A gene is recurrently mutated from this many samples, and this share of them.
LEAST_MUTATED, LEAST_MUTATED_SHARE = 3, 0.03


def m_values(beta: np.ndarray) -> np.ndarray:
    """Turn methylation betas into M-values, log2(beta / (1 - beta))."""
    held = np.clip(beta, BETA_MARGIN, 1 - BETA_MARGIN)
    held /= 1 - held
    np.log(held, out=held)  # Half as fast again as log2.
    held *= 1 / math.log(2)
    return held


def most_variable(
    variances: np.ndarray, *, share: float | None = None, limit: int | None = None
) -> np.ndarray:
    """Return the positions of the features to keep, in their own order; never a constant one.

    ``share`` keeps those strictly above the 1 - share quantile; otherwise ``limit`` caps the count.
    """
    varying = np.flatnonzero(variances > 0)
    if share is not None and share < 1 and len(varying):
        return varying[variances[varying] > np.quantile(variances[varying], 1 - share)]
    if share is None and limit is not None:
        return np.sort(varying[np.argsort(-variances[varying], kind="stable")[:limit]])
    return varying


def recurrent(mutations: np.ndarray) -> np.ndarray:
    """Mark the genes of samples x genes that are mutated often enough to tell groups apart."""
    least = max(LEAST_MUTATED, LEAST_MUTATED_SHARE * len(mutations))
    return np.nansum(mutations, axis=0) >= least


@dataclass(frozen=True)
class FittedRecipe:
    """What a recipe learnt from the training samples of one block."""

    #: The kind of what `apply` returns: ``expression`` for log-CPM, ``mutation`` for indicators.
    kind: str
    #: ``none``, ``m_values``, ``counts`` or ``indicators``.
    transform: str
    #: The prepared feature behind each column, and the column's name.
    features: pd.Index
    columns: pd.Index
    #: For indicators, the level code that each column marks.
    codes: np.ndarray
    #: Training mean and standard deviation of each transformed column.
    means: np.ndarray
    scales: np.ndarray
    #: The imputation model. With no columns, gaps take the training mean.
    basis: np.ndarray
    impute: bool
    scale: bool
    #: Under a detection limit: each column's mean and variance, were there none.
    uncensored: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    removal: Removal | None = None

    @property
    def removed(self) -> list[str]:
        """The columns of the sheet that `adjust` needs."""
        return list(dict.fromkeys(self.removal.sources)) if self.removal else []

    def transformed(self, block: Block, samples: pd.Index | None = None) -> pd.DataFrame:
        """Return the selected, transformed features, with NaN for those the block lacks."""
        frame = block.layers["counts"] if self.transform == "counts" else block.values
        index = frame.index if samples is None else samples[has(frame.index, samples)]
        positions = frame.columns.get_indexer(self.features)
        x = _take(frame, frame.index.get_indexer(index), positions)
        if self.uncensored.size and (detection := detection_of(block, index)):
            x = detection.fill(x, gaps_of(block, x, index), *self.uncensored)
        x[:, positions < 0] = np.nan
        x = _transform(x, self.transform, self.codes)
        return pd.DataFrame(x, index=index, columns=self.columns, copy=False)

    def adjust(self, transformed: pd.DataFrame, sheet: pd.DataFrame | None) -> pd.DataFrame:
        """Take the `removed` columns, which ``sheet`` holds, out of the output of `transformed`."""
        if self.removal is None or sheet is None:
            return transformed
        x = self.removal.apply(transformed.to_numpy(), sheet.reindex(transformed.index))
        x = x.clip(0, 1) if self.kind == "methylation" else x
        return pd.DataFrame(x, index=transformed.index, columns=self.columns, copy=False)

    def complete(self, transformed: pd.DataFrame) -> pd.DataFrame:
        """Impute and scale the output of `transformed`. No sample affects another."""
        x = transformed.to_numpy()
        if self.impute and (gaps := np.isnan(x)).any():
            guess = fill((x - self.means) / self.scales, self.basis) * self.scales + self.means
            if self.kind in (*DISCRETE, "counts"):
                guess = np.rint(guess)
            x = np.where(gaps, guess, x)
        if self.scale:
            x = x - self.means
            x /= self.scales
        return pd.DataFrame(x, index=transformed.index, columns=self.columns, copy=False)

    def apply(
        self, block: Block, samples: pd.Index | None = None, sheet: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Return samples x features for the method, for those ``samples`` that have the block."""
        return self.complete(self.adjust(self.transformed(block, samples), sheet))

    def state(self) -> dict[str, Any]:
        """Return the recipe as JSON values and arrays, for a saved model."""
        labels = {"features": self.features.tolist(), "columns": self.columns.tolist()}
        return vars(self) | labels | {"removal": self.removal and vars(self.removal)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "FittedRecipe":
        """Rebuild a recipe from its `state`."""
        labels = {name: pd.Index(state[name]) for name in ("features", "columns")}
        parts = dict(state) | labels
        parts["removal"] = Removal(**state["removal"]) if state.get("removal") else None
        return cls(**parts)


def fit_recipe(
    block: Block,
    recipe: Recipe,
    samples: pd.Index | None = None,
    *,
    for_new_data: bool = False,
    remove: pd.DataFrame | None = None,
) -> FittedRecipe:
    """Fit a recipe on those ``samples`` that have the block.

    ``for_new_data`` fits the imputation model even when these samples have no gaps, so that
    features which a later cohort lacks can be estimated from the others. ``remove`` has, by sample,
    columns whose effects are taken out, unless the block is discrete.
    """
    frame = block.values
    at = np.arange(len(frame)) if samples is None else frame.index.get_indexer(samples)
    at = at[at >= 0]
    if len(at) < 2:
        raise DataError(f"Block '{block.name}' has {len(at)} of the samples to fit on.")
    share = block.filter.get("top_variance") if isinstance(block.filter, Mapping) else None
    index = frame.index[at]
    sheet = None if remove is None or block.kind in DISCRETE else remove.reindex(index)
    variances = _variances(block, at, sheet)
    keep = most_variable(
        variances, share=share, limit=None if block.filter is False else recipe.max_features
    )
    if not len(keep):
        raise DataError(
            f"No feature of block '{block.name}' varies among these {len(at)} samples and passes "
            "its filter. Leave the block out with `blocks`, or loosen its `filter`."
        )

    kind, transform = _choose_transform(block.kind, recipe, raw=sheet is None)
    x = _take(block.layers["counts"] if transform == "counts" else frame, at, keep)
    features = columns = frame.columns[keep]
    codes = np.empty(0)
    if transform == "indicators":
        seen = [np.unique(column[~np.isnan(column)]) for column in x.T]
        source = np.repeat(np.arange(len(keep)), [len(levels) for levels in seen])
        x, features, codes = x[:, source], features[source], np.concatenate(seen)
        names = block.preparation.get("levels")
        levels = [names[int(code)] if names else f"{code:g}" for code in codes]
        columns = pd.Index([f"{f}={level}" for f, level in zip(features, levels, strict=True)])
    uncensored = np.empty((2, 0))
    if detection := detection_of(block, index):
        gaps = gaps_of(block, x, index)
        uncensored = np.array(detection.fit_features(x, gaps))
        x = detection.fill(x, gaps, *uncensored)
    x, removal = _transform(x, transform, codes), None
    if sheet is not None:
        removal = fit_removal(x, sheet)
        x = removal.apply(x, sheet)

    means, scales = centre_and_scale(x)
    numeric = kind not in (*DISCRETE, "counts")
    basis = np.zeros((x.shape[1], 0))
    if recipe.impute and numeric and (for_new_data or np.isnan(x).any()):
        basis = fit_basis((x - means) / scales)
    if kind == "categorical":
        # Codes have no mean: a gap takes the commonest level.
        means = pd.DataFrame(x).mode().iloc[0].to_numpy()
    steps = (recipe.impute, recipe.scale and numeric, uncensored, removal)
    return FittedRecipe(kind, transform, features, columns, codes, means, scales, basis, *steps)


def _variances(block: Block, at: np.ndarray, sheet: pd.DataFrame | None) -> np.ndarray:
    """Return each feature's variance as a method would see it; 0 for one that is not eligible."""
    variances = block.variances(at)
    if block.eligible is not None and variances[block.eligible].any():
        variances[~block.eligible] = 0.0
    if sheet is None and block.limits is None:
        return variances
    varying = np.flatnonzero(variances)
    for piece in pieces(len(varying), CHUNK_CELLS // len(at)):
        x = _take(block.values, at, varying[piece])
        if block.limits is not None:
            low = np.minimum(block.limits.to_numpy()[at, None], column_moments(x)[0])
            x = np.where(gaps_of(block, x, block.values.index[at]), low, x)
        left = column_moments(x if sheet is None else fit_removal(x, sheet).apply(x, sheet))[1]
        variances[varying[piece]] = np.where(left > 1e-12 * variances[varying[piece]], left, 0.0)
    return variances


def _choose_transform(kind: str, recipe: Recipe, *, raw: bool) -> tuple[str, str]:
    if kind == "counts":
        return ("counts", "counts") if recipe.counts and raw else ("expression", "none")
    if kind == "methylation" and recipe.m_values:
        return "continuous", "m_values"
    if kind == "categorical" and recipe.indicators:
        return "mutation", "indicators"
    return kind, "none"


def _take(frame: pd.DataFrame, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Copy out some cells, columns first: a stored block keeps each feature contiguous."""
    source, taken = frame.to_numpy().T, np.empty((len(columns), len(rows)))
    for piece in pieces(len(columns), max(CHUNK_CELLS // 16 // len(frame), 1)):
        taken[piece] = source[columns[piece]].take(rows, axis=1)
    return taken.T


def _transform(x: np.ndarray, transform: str, codes: np.ndarray) -> np.ndarray:
    if transform == "m_values":
        return m_values(x)
    if transform == "indicators":
        return np.where(np.isnan(x), np.nan, x == codes)
    return x
