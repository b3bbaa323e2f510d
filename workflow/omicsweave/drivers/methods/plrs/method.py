"""PLRS: constrained piecewise-linear regression of expression on copy number."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import betainc

from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, Pairs, chunks, no_shared_gene, stack
from omicsweave.drivers.core.calls import calls_assay
from omicsweave.drivers.core.confounders import Adjusted
from omicsweave.drivers.core.groups import centred
from omicsweave.drivers.core.shuffles import equal_values
from omicsweave.drivers.core.skew import allow_for_skew, third_moments
from omicsweave.drivers.methods.plrs.knots import (
    N_STATES,
    NEUTRAL,
    UNUSED,
    segments,
    states_and_knots,
)
from omicsweave.drivers.methods.plrs.orthants import mixture_weights, project
from omicsweave.drivers.result import Drivers, gene_table, reasons
from omicsweave.drivers.settings import PlrsSettings
from omicsweave.errors import DataError

STATE_NAMES = ("loss", "neutral", "gain", "amplification")


@checked(PlrsSettings)
def plrs(
    expression: Any,
    copy_number: Any,
    calls: Any = None,
    *,
    probabilities: Mapping[str, Any] | None = None,
    covariates: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    **settings: Unpack[PlrsSettings],
) -> Drivers:
    """Fit a rising line within each copy-number state, and test the whole against a constant.

    Parameters
    ----------
    expression, copy_number, calls
        Tumours x genes: log expression, segmented log ratios, and calls from -2 to 2.
    probabilities
        Call probabilities, which then place the knots: a table like ``calls`` for each of
        ``loss``, ``neutral``, ``gain`` and optionally ``amplification``.
    covariates, genes
        As for `igc`.

    Returns
    -------
    Drivers
        ``effect`` is the test statistic, from 0 to 1. ``details["fits"]`` has the line of each
        gene and state.

    Notes
    -----
    Leday et al., Annals of Applied Statistics 2013. Unlike the original's, the p-value is
    deterministic, never 0 or negative by rounding, and 1 for a flat fit; missing values are
    dropped gene by gene.
    """
    adjusted = Adjusted.of(Assay(expression, "expression", genes), covariates)
    pairs = Pairs(adjusted.expression, Assay(copy_number, "copy_number", genes))
    called = calls_assay(calls, copy_number, genes, settings)
    in_calls = pairs.beside(called)
    if (in_calls < 0).all():
        raise no_shared_gene(pairs.other, called)
    chances = _probabilities(probabilities, pairs, genes)

    parts, layouts, merge = [], [], settings["rare_states"] == "merge"
    for rows in pairs.chunks():
        y, x = pairs.read(rows)
        call = called.take(in_calls[rows], pairs.samples)
        known = None if chances is None else chances[:, rows]
        state, knots = states_and_knots(x, call, settings["min_obs"], merge, known)
        layouts.append(segments(x, state, knots))
        dropped = np.count_nonzero(~np.isnan(x + call) & (state == UNUSED), axis=1)
        parts.append(_summaries(y, x, state, layouts[-1], knots) | {"dropped": dropped})
    summary = stack(parts)
    reason = _obstacles(summary)
    fit = _fit(summary, pd.isna(reason))
    p = fit["p_model"]
    if settings["allow_for_outliers"]:
        observed, fitted = _skews(pairs, layouts, fit)
        p = allow_for_skew(p, observed, fitted, summary["size"].sum(axis=1))

    tests = pairs.names.assign(
        direction="any",
        effect=fit["effect"],
        p_value=p,
        p_model=fit["p_model"],
        n=summary["size"].sum(axis=1).astype(int),
        n_dropped=summary["dropped"],
        states=_state_labels(summary["present"]),
        concordant=fit["effect"] > 0,
        strength=fit["effect"],
        reason=reason,
    )
    lines = _lines(tests, summary, fit)
    return Drivers(gene_table(adjusted.charge(tests), settings), {"fits": lines})


def _probabilities(
    tables: Mapping[str, Any] | None, pairs: Pairs, genes: pd.Series | None
) -> np.ndarray | None:
    if tables is None:
        return None
    if not set(STATE_NAMES[:3]) <= set(tables) <= set(STATE_NAMES):
        raise DataError(
            f"probabilities has {', '.join(tables)}. Give loss, neutral, gain and, if it was "
            "called, amplification."
        )
    chances = np.zeros((N_STATES, len(pairs), len(pairs.samples)))
    for name, table in tables.items():
        assay = Assay(table, f"{name} probabilities", genes)
        chances[STATE_NAMES.index(name)] = assay.take(pairs.beside(assay), pairs.samples)
    return chances


def _summaries(
    y: np.ndarray, x: np.ndarray, state: np.ndarray, segment: np.ndarray, knots: np.ndarray
) -> dict[str, np.ndarray]:
    """Return, as genes x states, all that the fit needs to know of each stretch between knots."""
    count = len(y)
    cell = (np.arange(count)[:, None] * (N_STATES + 1) + segment + 1).ravel()

    def sums(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(cell, values, count * (N_STATES + 1)).reshape(count, -1)

    y, level = centred(np.where(segment == UNUSED, np.nan, y))
    size = sums(None)
    x_mean, y_mean = (sums(values.ravel()) / np.maximum(size, 1) for values in (x, y))
    dx = x.ravel() - x_mean.ravel()[cell]
    columns = {"size": size, "x_mean": x_mean, "y_mean": y_mean}
    columns |= {"xx": sums(dx * dx), "xy": sums(dx * y.ravel())}
    return {name: column[:, 1:] for name, column in columns.items()} | {
        "present": np.column_stack([(state == s).any(axis=1) for s in range(N_STATES)]),
        "knots": knots,
        "level": level,
        "yy": np.vecdot(y, y),
    }


def _obstacles(summary: dict[str, np.ndarray]) -> np.ndarray:
    present, knots, size = summary["present"], summary["knots"], summary["size"]
    unordered = knots[:, 1:] <= np.fmax.accumulate(knots, axis=1)[:, :-1]
    flat = summary["xx"] <= 1e-20 * size * (1 + summary["x_mean"] ** 2)
    return reasons(
        {
            "too few tumours": size.sum(axis=1) <= 2 * present.sum(axis=1),
            "constant expression": summary["yy"] == 0,
            "knots out of order": np.any(unordered, axis=1),
            "copy number constant within a state": (present & flat).any(axis=1),
        }
    )


def _fit(summary: dict[str, np.ndarray], usable: np.ndarray) -> dict[str, np.ndarray]:
    """Fit together the genes that have the same states."""
    count = len(usable)
    fit = {name: np.full(count, np.nan) for name in ("effect", "p_model")}
    fit |= {name: np.full((count, N_STATES), np.nan) for name in ("intercept", "slope")}
    rows = np.flatnonzero(usable)
    for _, alike in equal_values(summary["present"][rows] @ 2 ** np.arange(N_STATES)):
        states = np.flatnonzero(summary["present"][rows[alike[0]]])
        for piece in chunks(len(alike), 1, cells=2000):
            genes = rows[alike[piece]]
            cells = np.ix_(genes, states)
            own = {name: v[cells] if v.ndim == 2 else v[genes] for name, v in summary.items()}
            for name, values in _fit_alike(own, states).items():
                fit[name][cells if values.ndim == 2 else genes] = values
    return fit


def _constraints(x_mean: np.ndarray, knots: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Return genes x (2K - 1) x 2K: what must not be negative, from the K means and K slopes."""
    k = len(states)
    rules = np.zeros((len(knots), 2 * k - 1, 2 * k))
    rules[:, :k, k:] = np.eye(k)
    if NEUTRAL in states:
        rules[:, :k, k + list(states).index(NEUTRAL)] = np.where(states == NEUTRAL, 1, -1)
    for upper in range(1, k):
        for side, sign in ((upper, 1), (upper - 1, -1)):
            rules[:, k + upper - 1, side] = sign
            rules[:, k + upper - 1, k + side] = sign * (knots[:, upper] - x_mean[:, side])
    return rules


def _fit_alike(own: dict[str, np.ndarray], states: np.ndarray) -> dict[str, np.ndarray]:
    """Project the free fit, whose means and slopes are independent, onto the constraints."""
    k, n = len(states), own["size"].sum(axis=1)
    free = np.hstack([own["y_mean"], own["xy"] / own["xx"]])
    variances = 1 / np.hstack([own["size"], own["xx"]])
    rules = _constraints(own["x_mean"], own["knots"], states)
    rules /= np.sqrt(np.einsum("gij,gj->gi", rules**2, variances))[:, :, None]
    covariance = (rules * variances[:, None]) @ rules.swapaxes(1, 2)
    by_entry = np.ascontiguousarray(covariance.transpose(1, 2, 0))
    bounded, distance, origin = project(np.einsum("gij,gj->ig", rules, free), by_entry)

    explained = origin - distance
    residual = np.maximum(own["yy"] - (free**2 / variances).sum(axis=1), 0.0)
    statistic = explained / np.maximum(explained + residual, 1e-300)
    statistic = np.where(statistic < 1e-12, 0.0, statistic)
    halves = np.arange(1, 2 * k)[:, None] / 2
    tails = betainc((n - 2 * k) / 2, halves, 1 - statistic)
    p = (mixture_weights(by_entry)[1:] * tails).sum(axis=0)

    # The constrained fit keeps the overall mean, which the centring made 0.
    mean_rule = np.hstack([own["size"], np.zeros((len(n), k))])[:, None]
    targets = np.vstack([bounded, np.zeros(len(n))]).T[:, :, None]
    solution = np.linalg.solve(np.hstack([rules, mean_rule]), targets)[:, :, 0]
    means, slopes = solution[:, :k], solution[:, k:]
    return {
        "effect": statistic,
        "p_model": np.where(statistic > 0, p, 1.0),
        "intercept": own["level"][:, None] + means - slopes * own["x_mean"],
        "slope": slopes,
    }


def _skews(pairs: Pairs, layouts: list[np.ndarray], fit: dict[str, np.ndarray]) -> np.ndarray:
    """Return the third moments of each gene's expression, and of its fitted values."""
    moments = []
    for rows, segment in zip(pairs.chunks(), layouts, strict=True):
        y, x = pairs.read(rows)
        intercept, slope = (
            np.take_along_axis(fit[name][rows], segment, axis=1) for name in ("intercept", "slope")
        )
        used = segment != UNUSED
        both = (np.where(used, values, np.nan) for values in (y, intercept + slope * x))
        moments.append([third_moments(centred(values)[0]) for values in both])
    return np.hstack(moments)


def _state_labels(present: np.ndarray) -> np.ndarray:
    levels = range(N_STATES)
    labels = [",".join(str(s - 1) for s in levels if code >> s & 1) or None for code in range(16)]
    return np.array(labels, dtype=object)[present @ 2 ** np.arange(N_STATES)]


def _lines(
    tests: pd.DataFrame, summary: dict[str, np.ndarray], fit: dict[str, np.ndarray]
) -> pd.DataFrame:
    cells = np.nonzero(~np.isnan(fit["slope"]))
    names = tests[["gene", "feature"]].iloc[cells[0]].reset_index(drop=True)
    n, knot = summary["size"][cells].astype(int), summary["knots"][cells]
    line = {name: fit[name][cells] for name in ("intercept", "slope")}
    return names.assign(state=cells[1] - 1, n=n, knot=knot, **line)
