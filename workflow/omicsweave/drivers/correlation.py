"""Partial correlations of many pairs of features, each on the samples that have both."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from omicsweave.drivers.assay import Pairs, chunks, stack
from omicsweave.drivers.groups import centred
from omicsweave.drivers.result import reasons
from omicsweave.drivers.skew import allow_for_skew, third_moments
from omicsweave.errors import DataError, examples
from omicsweave.numerics.design import design_matrix
from omicsweave.numerics.linear import residualise
from omicsweave.numerics.ranks import column_ranks, normal_scores


def score_rows(values: np.ndarray) -> np.ndarray:
    """Replace each row's values, in place, by the normal quantiles of their ranks."""
    for rows in chunks(*values.shape):
        values[rows] = normal_scores(values[rows].T).T
    return values


def adjustment(covariates: pd.DataFrame | None, samples: pd.Index) -> np.ndarray:
    """Return the samples x columns to adjust for, without the intercept."""
    if covariates is None:
        return np.empty((len(samples), 0))
    if not samples.isin(covariates.index).any():
        raise DataError(
            f"The covariates have none of the tumours, such as {examples(samples, 3)}. Index "
            "them by sample id."
        )
    return design_matrix(pd.DataFrame(covariates), samples).to_numpy()[:, 1:]


def residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return what an intercept and the design leave of each row, with 0 in the gaps."""
    if not design.shape[1]:
        return centred(values)[0]
    rest = residualise(values.T, design).T
    return np.where(np.isnan(rest), 0.0, rest)


@np.errstate(divide="ignore", invalid="ignore")
def correlation_p(r: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Return the one-sided p-value of a correlation's size, by Student's t."""
    return stdtr(np.where(df > 0, df, np.nan), -np.abs(r) * np.sqrt(df / (1 - r**2)))


@np.errstate(divide="ignore", invalid="ignore")
def correlate(
    pairs: Pairs, covariates: pd.DataFrame | None, scores: str, *, skew: bool = True
) -> pd.DataFrame:
    """Correlate each pair.

    ``scores`` is ``pearson``, ``spearman``, or ``normal_scores``, which ranks expression alone.
    Returns the pairs' names with ``r``, ``slope`` (on the scale of the scores), ``n``, the
    two-sided ``p_value``, which with ``skew`` allows for skewed variables, and ``reason``.
    """
    design = adjustment(covariates, pairs.samples)
    needed, which = np.unique(pairs.in_expression, return_inverse=True)
    expression = pairs.expression.take(needed, pairs.samples)
    if scores == "normal_scores":
        score_rows(expression)

    parts = []
    for rows in pairs.chunks():
        y, x = expression[which[rows]], pairs.other.take(pairs.in_other[rows], pairs.samples)
        gaps = np.isnan(x) | np.isnan(y)
        x[gaps] = y[gaps] = np.nan
        if scores == "spearman":
            y, x = column_ranks(y.T).T, column_ranks(x.T).T
        y, x = residuals(y, design), residuals(x, design)
        products = {"xx": (x, x), "xy": (x, y), "yy": (y, y)}
        part = {name: np.einsum("ij,ij->i", *factors) for name, factors in products.items()}
        if skew:
            part |= {"x_skew": third_moments(x), "y_skew": third_moments(y)}
        parts.append(part | {"n": gaps.shape[1] - np.count_nonzero(gaps, axis=1)})
    sums = stack(parts)

    df = sums["n"] - 2 - design.shape[1]
    reason = reasons(
        {
            "too few tumours": df < 1,
            "constant expression": sums["yy"] == 0,
            "constant in this block": sums["xx"] == 0,
        }
    )
    r = np.clip(sums["xy"] / np.sqrt(sums["xx"] * sums["yy"]), -1, 1)
    r[~pd.isna(reason)] = np.nan
    p = correlation_p(r, df)
    if skew:
        p = allow_for_skew(p, np.sign(r) * sums["x_skew"], sums["y_skew"], sums["n"])
    slope = r * np.sqrt(sums["yy"] / sums["xx"])
    return pairs.names.assign(
        r=r, slope=slope, n=sums["n"], p_value=np.minimum(2 * p, 1.0), reason=reason
    )
