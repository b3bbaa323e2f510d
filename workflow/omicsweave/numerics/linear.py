"""Least squares for many features at once, with weights, missing values and grouped samples.

Throughout, ``y`` is samples x features and may hold NaN; each feature is fitted on the samples
that have it. ``covariates`` is samples x columns, complete; an intercept is always fitted.
``groups`` are labels, such as patients, that each get an intercept of their own at no cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.design import ALIASED, orthonormal_basis
from omicsweave.numerics.scaling import CHUNK_CELLS


@dataclass(frozen=True)
class LinearFit:
    """The fit of some terms beyond the covariates. NaN marks what a feature cannot estimate."""

    #: Features x terms.
    effects: np.ndarray
    #: Features x terms: each effect's variance, in units of the residual variance.
    unscaled: np.ndarray
    #: Per feature: the sum of squares that the terms explain, and how many it can estimate.
    explained: np.ndarray
    n_terms: np.ndarray
    #: Per feature: the residual variance and its degrees of freedom.
    variance: np.ndarray
    df: np.ndarray


def as_columns(x: ArrayLike | None, n_samples: int) -> np.ndarray:
    """Return a vector, a table or None as a float matrix of ``n_samples`` rows."""
    if x is None:
        return np.empty((n_samples, 0))
    x = np.asarray(x, dtype=float)
    return x[:, None] if x.ndim == 1 else x


def residualise(
    y: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    weights: np.ndarray | None = None,
    groups: ArrayLike | None = None,
) -> np.ndarray:
    """Return what the covariates leave of ``y``, in its shape. NaN stays NaN."""
    return residuals_and_df(y, covariates, weights=weights, groups=groups)[0]


def residuals_and_df(
    y: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    weights: np.ndarray | None = None,
    groups: ArrayLike | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Like `residualise`, with each feature's residual degrees of freedom."""
    values = np.asarray(y, dtype=float)
    matrix = as_columns(values, len(values))
    model = _Model(None, covariates, groups, len(matrix))
    residuals, df = np.empty_like(matrix), np.empty(matrix.shape[1])
    for columns, fit, rest in model.solve_in_chunks(matrix, weights):
        residuals[:, columns], df[columns] = rest, fit.df
    return residuals.reshape(values.shape), df


def fit_terms(
    y: ArrayLike,
    terms: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    weights: np.ndarray | None = None,
    groups: ArrayLike | None = None,
) -> LinearFit:
    """Regress each feature on ``terms`` (samples x terms, complete), beside the covariates.

    ``weights`` are precisions, shaped like ``y``.
    """
    matrix = np.asarray(y, dtype=float)
    matrix = as_columns(matrix, len(matrix))
    model = _Model(terms, covariates, groups, len(matrix))
    n, shape = matrix.shape[1], (matrix.shape[1], model.n_terms)
    fields = [np.empty(shape), np.empty(shape), *(np.empty(n) for _ in range(4))]
    for columns, fit, _ in model.solve_in_chunks(matrix, weights):
        for field, values in zip(fields, vars(fit).values(), strict=True):
            field[columns] = values
    return LinearFit(*fields)


class _Model:
    """A design, centred within groups, with the covariates made orthonormal."""

    def __init__(
        self,
        terms: ArrayLike | None,
        covariates: ArrayLike | None,
        groups: ArrayLike | None,
        n_samples: int,
    ) -> None:
        labels = np.zeros(n_samples) if groups is None else np.asarray(groups)
        self.codes = self.order = self.starts = np.zeros(1, dtype=np.intp)
        if (labels != labels[:1]).any():
            self.codes = np.unique(labels, return_inverse=True)[1]
            self.order = np.argsort(self.codes, kind="stable")
            self.starts = np.flatnonzero(np.diff(self.codes[self.order], prepend=-1))
        self.ones = np.ones((n_samples, 1))
        tested = as_columns(terms, n_samples)
        x = self._centred(np.hstack([as_columns(covariates, n_samples), tested]), self.ones)
        self.n_terms, first = tested.shape[1], x.shape[1] - tested.shape[1]
        self.x = np.hstack([orthonormal_basis(x[:, :first]), x[:, first:]])

    def _sums(self, values: np.ndarray) -> np.ndarray:
        if len(self.starts) == 1:
            return values.sum(axis=0, keepdims=True)
        return np.add.reduceat(values[self.order], self.starts, axis=0)

    def _centred(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Remove weighted group means; a column constant within groups becomes exactly 0."""
        totals = self._sums(weights)
        means = self._sums(values if weights is self.ones else values * weights)
        means /= np.where(totals > 0, totals, 1.0)
        centred = values - (means if len(means) == 1 else means[self.codes])
        centred[:, _squares(centred, weights) <= 1e-24 * (totals * means**2).sum(axis=0)] = 0.0
        return centred

    def solve_in_chunks(
        self, y: np.ndarray, weights: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray | slice, LinearFit, np.ndarray]]:
        """Yield the positions, fit and residuals of one set of features after another."""
        width = CHUNK_CELLS // 4 // max(len(y), self.x.shape[1] ** 2, 1)
        for columns in pieces(y.shape[1], width):
            part, start = y[:, columns], columns.start
            if weights is not None:
                yield columns, *self._solve_with_gaps(part, weights[:, columns])
            elif (whole := np.isfinite(part.sum(axis=0))).all():
                yield columns, *self._solve(part, self.ones)
            else:
                yield start + np.flatnonzero(whole), *self._solve(part[:, whole], self.ones)
                yield start + np.flatnonzero(~whole), *self._solve_with_gaps(part[:, ~whole], 1.0)

    def _solve_with_gaps(
        self, y: np.ndarray, weights: np.ndarray | float
    ) -> tuple[LinearFit, np.ndarray]:
        seen = np.isfinite(y)
        fit, residuals = self._solve(np.where(seen, y, 0.0), np.where(seen, weights, 0.0))
        return fit, np.where(seen, residuals, np.nan)

    def _solve(self, y: np.ndarray, weights: np.ndarray) -> tuple[LinearFit, np.ndarray]:
        """Fit by the normal equations; one column of ``weights`` serves every feature."""
        x, first = self.x, self.x.shape[1] - self.n_terms
        centred = self._centred(y, weights)
        products = (centred if weights is self.ones else centred * weights).T @ x
        pairs = (x[:, :, None] * x[:, None, :]).reshape(len(x), x.shape[1] ** 2)
        gram = (weights.T @ pairs).reshape(weights.shape[1], x.shape[1], x.shape[1])
        sizes = np.einsum("gjj->gj", gram).copy()
        totals = self._sums(weights)
        if weights is not self.ones and x.size:
            sums = np.stack([self._sums(weights * column[:, None]).T for column in x.T], axis=1)
            gram -= (sums / np.where(totals > 0, totals, 1.0).T[:, None]) @ sums.swapaxes(1, 2)
        whitener, usable = _inverse_cholesky(gram, sizes)
        rotated = (whitener @ products[:, :, None])[:, :, 0]
        coefficients = (rotated[:, None, :] @ whitener)[:, 0]
        fitted = x @ coefficients.T
        residuals = centred - (fitted if weights is self.ones else self._centred(fitted, weights))

        df = (weights > 0).sum(axis=0) - (totals > 0).sum(axis=0) - usable.sum(axis=1)
        left = _squares(residuals, weights)
        exact = left <= 1e-24 * (rotated**2).sum(axis=1)
        left[exact], residuals[:, exact] = 0.0, 0.0
        tested = np.where(usable[:, first:], 1.0, np.nan)
        fit = LinearFit(
            effects=coefficients[:, first:] * tested,
            unscaled=(whitener[:, :, first:] ** 2).sum(axis=1) * tested,
            explained=(rotated[:, first:] ** 2).sum(axis=1),
            n_terms=usable[:, first:].sum(axis=1),
            variance=left / np.where(df > 0, df, np.nan),
            df=df,
        )
        return fit, residuals


def _squares(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if (weights[:, :1] == 1).all() and weights.shape[1] == 1:
        return np.einsum("ij,ij->j", values, values)
    return np.einsum("ij,ij,ij->j", values, values, weights)


def _inverse_cholesky(gram: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormalise each design's columns in turn, passing over those that earlier ones determine.

    Returns lower-triangular W with W'W the inverse of each Gram matrix, and the columns used.
    """
    whitener, usable = np.zeros_like(gram), np.zeros(sizes.shape, dtype=bool)
    for j in range(gram.shape[1]):
        earlier = whitener[:, :j, :j]
        overlap = np.einsum("gab,gb->ga", earlier, gram[:, :j, j])
        pivot = gram[:, j, j] - (overlap**2).sum(axis=1)
        usable[:, j] = pivot > ALIASED * sizes[:, j]
        scale = usable[:, j] / np.sqrt(np.where(usable[:, j], pivot, 1.0))
        whitener[:, j, :j] = -np.einsum("ga,gab->gb", overlap, earlier) * scale[:, None]
        whitener[:, j, j] = scale
    return whitener, usable
