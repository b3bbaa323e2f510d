"""All that is learnt from the training samples before a model sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.catalog.kinds import DISCRETE
from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block
from omicsweave.errors import DataError, warn
from omicsweave.numerics.patients import within_patients
from omicsweave.prepare.recipe import FittedRecipe, fit_recipe, m_values
from omicsweave.prepare.values import beta_values
from omicsweave.supervised.core.batches import BatchMeans, fit_batch_means
from omicsweave.supervised.core.coding import Coding, fit_coding
from omicsweave.supervised.core.data import COVARIATES, Data


@dataclass(frozen=True)
class Samples:
    """Samples, and what their preparation needs to know of them."""

    #: Their covariates; it may have no columns.
    sheet: pd.DataFrame
    patients: pd.Series
    #: The columns whose effects are taken out of the blocks.
    removed: pd.DataFrame | None = None


@dataclass(frozen=True)
class Preparation:
    """The way from blocks and covariates to `Data`."""

    recipes: Mapping[str, FittedRecipe]
    coding: Coding
    batch_means: Mapping[str, BatchMeans] = field(default_factory=dict)
    #: Whether each sample is taken as a difference from its patient's mean.
    paired: bool = False
    #: Numeric features are held within this many standard deviations of their mean.
    limit: float | None = None

    def adjust(
        self, name: str, frame: pd.DataFrame, block: Block, samples: Samples, *, new: bool = False
    ) -> pd.DataFrame:
        """Take batches, removed columns and patients out of a block's transformed features.

        A ``new`` cohort keeps its overall means, for the choice of a scaling to judge.
        """
        recipe = self.recipes[name]
        if name in self.batch_means and block.batches is not None:
            frame = self.batch_means[name].centre(frame, block.batches, recipe.means, new=new)
        elif name in self.batch_means:
            warn(
                f"Block '{name}' had batches in training. If the new one has too, give its `batch`."
            )
        frame = recipe.adjust(frame, samples.removed)
        return within_patients(frame, samples.patients) + recipe.means if self.paired else frame

    def adjusted(self, name: str, block: Block, samples: Samples) -> pd.DataFrame:
        """Return a block's features, short of imputing and scaling."""
        frame = self.recipes[name].transformed(block, samples.sheet.index)
        return self.adjust(name, frame, block, samples)

    def apply(self, blocks: Mapping[str, Block], samples: Samples) -> Data:
        """Prepare samples of the training cohort."""
        frames = {
            name: recipe.complete(self.adjusted(name, blocks[name], samples))
            for name, recipe in self.recipes.items()
        }
        return self.arrange(frames, samples.sheet)

    def arrange(self, frames: Mapping[str, pd.DataFrame], sheet: pd.DataFrame) -> Data:
        """Line up blocks that have been through their recipes with the samples of ``sheet``."""
        blocks, present = {}, {}
        for name, recipe in self.recipes.items():
            frame = frames.get(name, pd.DataFrame(np.zeros((0, len(recipe.columns)))))
            values = frame.to_numpy() if recipe.scale else frame.to_numpy() - recipe.means
            if self.limit and recipe.kind not in DISCRETE:
                bound = self.limit * (1.0 if recipe.scale else recipe.scales)
                values = values.clip(-bound, bound)
            at = frame.index.get_indexer(sheet.index)
            present[name], blocks[name] = at >= 0, values
            if not len(frame):
                blocks[name] = np.zeros((len(sheet), len(recipe.columns)))
            elif not np.array_equal(at, np.arange(len(frame))):
                blocks[name] = values.T.take(at, axis=1).T
                blocks[name][at < 0] = 0.0
        return Data(blocks, present, self.coding.apply(sheet))

    def features(self) -> dict[str, pd.Index]:
        """Name the columns of each block, and of the covariates."""
        named = {name: recipe.columns for name, recipe in self.recipes.items()}
        return named | {COVARIATES: pd.Index(self.coding.columns)}


def fit_preparation(
    blocks: Mapping[str, Block],
    samples: Samples,
    recipe: Recipe,
    *,
    paired: bool = False,
    for_new_data: bool = False,
) -> Preparation:
    """Fit each block's batches and recipe on these samples, leaving out a constant block."""
    index, recipes, batch_means, faults = samples.sheet.index, {}, {}, []
    for name, block in blocks.items():
        centred = _centred(block, index, samples.patients if paired else None, recipe)
        try:
            fitted = fit_recipe(
                centred, recipe, index, for_new_data=for_new_data, remove=samples.removed
            )
        except DataError as fault:
            faults.append(fault)
            continue
        recipes[name] = fitted
        if block.batches is not None:
            frame = fitted.transformed(block, index)
            batch_means[name] = fit_batch_means(frame, block.batches, fitted.means)
    if not recipes:
        raise faults[0]
    return Preparation(recipes, fit_coding(samples.sheet), batch_means, paired)


def _centred(block: Block, samples: pd.Index, patients: pd.Series | None, recipe: Recipe) -> Block:
    """Return the block without batches and patients, so that neither picks or scales features."""
    if block.kind in DISCRETE or (block.batches is None and patients is None):
        return block
    frame = block.values[has(samples, block.values.index)]
    if logit := block.kind == "methylation" and recipe.m_values:
        frame = pd.DataFrame(m_values(frame.to_numpy()), frame.index, frame.columns, copy=False)
    middle = frame.mean().to_numpy()
    if block.batches is not None:
        frame = fit_batch_means(frame, block.batches, middle).centre(frame, block.batches, middle)
    if patients is not None:
        frame = within_patients(frame, patients) + middle
    if logit:
        frame = pd.DataFrame(beta_values(frame.to_numpy()), frame.index, frame.columns, copy=False)
    limits = None if block.limits is None else block.limits[frame.index]
    return replace(block, values=frame, layers={}, limits=limits)
