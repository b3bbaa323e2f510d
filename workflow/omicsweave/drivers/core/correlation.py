"""Partial correlations of many pairs of features, each on the samples that have both."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from omicsweave.drivers.core.assay import Pairs, stack
from omicsweave.drivers.core.skew import allow_for_skew, third_moments
from omicsweave.drivers.result import reasons
from omicsweave.errors import DataError, examples
from omicsweave.numerics.design import design_matrix, orthonormal_basis
from omicsweave.numerics.linear import residualise
from omicsweave.numerics.ranks import column_ranks, normal_scores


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
    """Return what an intercept and the design leave of each row, with 0 in the gaps.

    A row that they explain in full becomes exactly 0.
    """
    basis = orthonormal_basis(np.column_stack([np.ones(len(design)), design - design[:1]]))
    rest = values - values[:, :1]
    fitted = rest @ basis
    rest -= fitted @ basis.T
    left = np.vecdot(rest, rest)
    rest[left <= 1e-24 * np.vecdot(fitted, fitted)] = 0.0
    if (gapped := np.isnan(left)).any():
        rest[gapped] = np.nan_to_num(residualise(values[gapped].T, design).T)
    return rest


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
    # A gene's probes are taken together, so that its expression is ranked and adjusted once.
    order, parts = np.argsort(pairs.in_expression, kind="stable"), []
    for rows in pairs.chunks():
        needed, which = np.unique(pairs.in_expression[order[rows]], return_inverse=True)
        expression = pairs.expression.take(needed, pairs.samples)
        if scores == "normal_scores":
            expression = normal_scores(expression.T).T
        y = residuals(expression, design)[which]
        x = pairs.other.take(pairs.in_other[order[rows]], pairs.samples)
        n = np.full(len(x), x.shape[1])
        # A pair with a gap has its own samples, on which both must be ranked and adjusted anew.
        anew = np.isnan(expression.sum(axis=1)[which] + x.sum(axis=1)) | (scores == "spearman")
        if anew.any():
            both = np.array([expression[which[anew]], x[anew]])
            gaps = np.isnan(both).any(axis=0)
            both[:, gaps] = np.nan
            if scores == "spearman":
                both = np.array([column_ranks(values.T).T for values in both])
            y[anew], x[anew] = residuals(both[0], design), both[1]
            n[anew] -= gaps.sum(axis=1)
        x = residuals(x, design)
        part = {"n": n, "xx": np.vecdot(x, x), "xy": np.vecdot(x, y), "yy": np.vecdot(y, y)}
        if skew:
            part |= {"x_skew": third_moments(x), "y_skew": third_moments(y)}
        parts.append(part)
    sums = {name: column[np.argsort(order)] for name, column in stack(parts).items()}

    df = sums["n"] - 2 - design.shape[1]
    flat = {"constant expression": sums["yy"] == 0, "constant in this block": sums["xx"] == 0}
    reason = reasons({"too few tumours": df < 1} | flat)
    r = np.clip(sums["xy"] / np.sqrt(sums["xx"] * sums["yy"]), -1, 1)
    r[~pd.isna(reason)] = np.nan
    p = correlation_p(r, df)
    if skew:
        p = allow_for_skew(p, np.sign(r) * sums["x_skew"], sums["y_skew"], sums["n"])
    slope, p = r * np.sqrt(sums["yy"] / sums["xx"]), np.minimum(2 * p, 1.0)
    return pairs.names.assign(r=r, slope=slope, n=sums["n"], p_value=p, reason=reason)
