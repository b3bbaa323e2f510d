"""One block's tests: moderated ones of the data as observed, and a statistic for every shuffle."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsweave.association.core.outcome import Layout, residual_df
from omicsweave.association.core.units import UnitReader
from omicsweave.association.methods.npc.depth import depth_free_logs
from omicsweave.association.methods.npc.shuffles import Shuffles
from omicsweave.catalog.kinds import DISCRETE, KINDS
from omicsweave.errors import DataError
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.design import orthonormal_basis
from omicsweave.numerics.linear import LinearFit, fit_terms, residualise
from omicsweave.numerics.moderation import ModeratedTest, f_log_p, moderate, moderated_test
from omicsweave.numerics.scaling import CHUNK_CELLS
from omicsweave.numerics.tmm import tmm_factors
from omicsweave.numerics.voom import LogCounts

#: From a block (samples x features), an outcome and the covariates' design columns, one number
#: per feature that is larger for stronger evidence.
Statistic = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], ArrayLike]
#: Stands in for an infinite prior.
MOST_PRIOR_DF = 1e6
FEW_READS = 5
#: From this many samples, continuous data give no ties that single precision could break.
MANY_SAMPLES = 200
#: Up to so many strata, their means are taken out along with the covariates, by one product.
FEW_STRATA = 50


@dataclass(frozen=True)
class BlockModel:
    """The linear model of one block."""

    name: str
    features: pd.Index
    reader: UnitReader
    layout: Layout
    #: The layout's covariates, and the block's own batches.
    held: np.ndarray

    @property
    def design(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The terms, covariates and groups of the block's units."""
        present, layout = self.reader.present, self.layout
        return layout.terms[present], self.held[present], layout.groups[present]

    @cached_property
    def log_counts(self) -> LogCounts | None:
        """For a block of counts, its TMM-normalised logarithms."""
        if self.reader.kind != "counts":
            return None
        counts = self.reader.read()
        if (unusable := ~(counts >= 0).all(axis=1) | ~counts.any(axis=1)).any():
            sample = self.layout.outcome.index[self.reader.present][unusable][0]
            raise DataError(
                f"Block '{self.name}': sample '{sample}' has no reads, or a count that is missing "
                "or negative. Leave the sample out, or give the block another kind."
            )
        return LogCounts.of(counts, counts.sum(axis=1) * tmm_factors(counts))

    @property
    def sparse(self) -> np.ndarray:
        """Mark the features with too few reads or events for normal theory."""
        if logged := self.log_counts:
            return logged.values.mean(axis=0) + logged.offsets.mean() < np.log2(FEW_READS)
        return np.full(len(self.features), self.reader.kind in DISCRETE)

    def test(self, terms: np.ndarray) -> ModeratedTest:
        """Run limma, after voom for counts, on these columns for the outcome."""
        _, covariates, groups = self.design
        if logged := self.log_counts:
            weights = logged.weights(np.hstack([covariates, terms]), groups)
            values = logged.values if logged.seen.all() else logged.values * logged.seen
            return moderated_test(values, terms, covariates, weights=weights, groups=groups)
        width = CHUNK_CELLS // 4 // len(terms)
        parts = (self.reader.read(piece) for piece in pieces(len(self.features), width))
        fits = [vars(fit_terms(part, terms, covariates, groups=groups)).values() for part in parts]
        return moderate(LinearFit(*map(np.concatenate, zip(*fits, strict=True))))

    @cached_property
    def observed(self) -> ModeratedTest:
        """The moderated tests of the outcome."""
        return self.test(self.design[0])


class Projections:
    """Moderated statistics for all shuffles at once, by one matrix product per contrast.

    What does not depend on the outcome is done once: counts are evened out for depth and
    scaled by voom under the covariates alone, and the prior variance is held fixed. A missing
    value counts as a residual of zero.
    """

    def __init__(
        self,
        model: BlockModel,
        shuffles: Shuffles,
        contrasts: tuple[list[np.ndarray], list[np.ndarray]],
    ) -> None:
        terms, self.covariates, groups = model.design
        self.strata = shuffles.strata[model.reader.present]
        tied = len(terms) < MANY_SAMPLES or model.sparse.any() or KINDS[model.reader.kind].sparse
        self.dtype = float if tied else np.float32
        self.tested, self.refitted = (
            [vectors.astype(self.dtype, copy=False) for vectors in part] for part in contrasts
        )
        self.basis = None
        if len(strata := np.unique(self.strata)) <= FEW_STRATA:
            held = np.hstack([self.strata[:, None] == strata, self.covariates - self.covariates[0]])
            self.basis = orthonormal_basis(held).astype(self.dtype)
        prior_df = min(model.observed.prior_df, MOST_PRIOR_DF)
        self.prior_squares = prior_df * model.observed.prior_variance
        self.df = max(prior_df + residual_df(terms, self.covariates, self.strata), 1.0)
        stored = np.promote_types(model.reader.stored.dtype, self.dtype).type
        self.read = lambda features: model.reader.read(features, stored)
        if logged := model.log_counts:
            # The prior variance is on the scale of voom's weighted residuals.
            scales = np.sqrt(logged.weights(self.covariates, groups).mean(axis=0))
            logs = depth_free_logs(model.reader.read())
            self.read = lambda features: logs[:, features] * scales[features]

    @np.errstate(invalid="ignore")
    def statistics(self, features: np.ndarray) -> np.ndarray:
        """Return the share of each feature's moderated sum of squares that a shuffle explains."""
        values = self.read(features).T
        residuals = (values - values[:, :1]).astype(self.dtype, copy=False)
        singly = np.ones(len(values), dtype=bool)
        if self.basis is not None:
            fitted = residuals @ self.basis
            residuals -= fitted @ self.basis.T
            singly = ~np.isfinite(fitted[:, 0])
        if singly.any():
            rest = residualise(values[singly].T, self.covariates, groups=self.strata).T
            residuals[singly] = np.where(np.isfinite(rest), rest, 0.0)
        squares = np.maximum(np.vecdot(residuals, residuals), np.finfo(self.dtype).tiny)[:, None]
        residuals /= np.sqrt(squares + self.prior_squares)
        shares = _squared_projections(residuals, self.tested)
        if self.refitted:
            taken = _squared_projections(residuals, self.refitted) * (squares + self.prior_squares)
            shares /= np.maximum(1 - taken / squares, 1e-12)
        return shares

    def surprise(self, statistics: np.ndarray) -> np.ndarray:
        """Return -log p of the moderated F test."""
        odds = statistics / np.maximum(1 - statistics.astype(float), 1e-12)
        return -f_log_p(odds * self.df / len(self.tested), len(self.tested), self.df)


def _squared_projections(rows: np.ndarray, contrasts: list[np.ndarray]) -> np.ndarray:
    products = (rows @ vectors.T for vectors in contrasts)
    total = next(products)
    np.square(total, out=total)
    for product in products:
        total += np.square(product, out=product)
    return total


class Refits:
    """Statistics computed afresh for each shuffle, and kept: features x shuffles in memory."""

    def __init__(self, model: BlockModel, shuffles: Shuffles, own: Statistic | None) -> None:
        orders = shuffles.orders[:, model.reader.present]
        if own is None:
            terms = shuffles.shuffled_terms()
            columns = [-model.test(terms[order]).log_p for order in orders]
        else:
            units = model.layout.outcome.index[model.reader.present]
            block = pd.DataFrame(model.reader.read(), units, model.features)
            covariates = pd.DataFrame(model.design[1], units)
            outcomes = (model.layout.outcome.iloc[order].set_axis(units) for order in orders)
            columns = [_one_each(own(block, o, covariates), model) for o in outcomes]
        self.observed = columns[0]
        values = np.stack(columns, axis=1)
        finite = values[np.isfinite(values)]
        lowest, highest = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
        self.values = np.nan_to_num(values, nan=lowest, neginf=lowest, posinf=highest) - lowest
        # Any statistic is given the size of -log p, whose mean is 1, so that units do not matter.
        self.values /= np.median(self.values.mean(axis=1)) or 1.0

    def statistics(self, features: np.ndarray) -> np.ndarray:
        """Return features x shuffles, never negative, larger for stronger evidence."""
        return self.values[features]

    def surprise(self, statistics: np.ndarray) -> np.ndarray:
        """Return them as they are: they are on the scale of -log p."""
        return statistics


#: A block's statistics under all shuffles, the observed arrangement first.
Shuffled = Projections | Refits


def _one_each(values: ArrayLike, model: BlockModel) -> np.ndarray:
    ordered = values.reindex(model.features) if isinstance(values, pd.Series) else values
    numbers = np.asarray(ordered, dtype=float)
    if numbers.shape != (len(model.features),):
        raise DataError(
            f"The statistic of block '{model.name}' returned shape {numbers.shape}. It must return "
            f"one number for each of the {len(model.features)} features."
        )
    return numbers
