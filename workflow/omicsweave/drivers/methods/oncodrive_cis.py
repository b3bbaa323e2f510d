"""Oncodrive-CIS: the expression impact of a copy-number change, relative to other genes."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtr

from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, Pairs, chunks, stack
from omicsweave.drivers.core.calls import DIRECTIONS, calls_assay
from omicsweave.drivers.core.confounders import Adjusted
from omicsweave.drivers.core.groups import quantiles
from omicsweave.drivers.core.shuffles import among_first, equal_values, shuffle_test
from omicsweave.drivers.result import Drivers, gene_table, reasons
from omicsweave.drivers.settings import OncodriveCisSettings
from omicsweave.errors import warn
from omicsweave.numerics.fdr import benjamini_hochberg

QUARTILES = np.array([0.25, 0.5, 0.75])
BACKGROUND_DRAWS = 10_000
#: Differences under this share of a gene's range may be rounding, and count as ties.
TIE = 5e-7


@checked(OncodriveCisSettings)
def oncodrive_cis(
    expression: Any,
    calls: Any = None,
    normal_expression: Any = None,
    *,
    copy_number: Any = None,
    covariates: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    seed: int = 0,
    **settings: Unpack[OncodriveCisSettings],
) -> Drivers:
    """Rank genes by how much more than other genes they respond to gain or loss.

    Parameters
    ----------
    expression, calls, normal_expression
        Samples x genes: the tumours' log expression and calls, and that of normal samples.
    copy_number, covariates, genes
        As for `igc`.

    Returns
    -------
    Drivers
        ``effect`` is the median impact score against the neutral tumours. Genes are ranked by
        ``z``, which is large for gain drivers and very negative for loss drivers.

    Notes
    -----
    Tamborero et al., PLoS ONE 2013, which gives no p-value. A gene whose interquartile ranges
    are both 0 gets a reason, where the original stops.
    """
    assay = calls_assay(calls, copy_number, genes, settings)
    adjusted = Adjusted.of(Assay(expression, "expression", genes), covariates)
    pairs = Pairs(adjusted.expression, assay, one_per_gene=True)
    normals = None
    if normal_expression is not None and settings["use_normals"]:
        features = pairs.expression.features[pairs.in_expression]
        normals = Assay(normal_expression, "normal expression", genes).named(features)
    if settings["significance"] == "legacy":
        warn("These p-values are read from Z, which is not calibrated: they pass on noise too.")

    rng, tables, middles = np.random.default_rng(seed), [], cache(partial(_middles, seed))
    for direction, sign in DIRECTIONS.items():
        found = stack([_impacts(pairs, rows, sign, normals, settings) for rows in pairs.chunks()])
        scores = _scores(found, settings["min_altered"], middles)
        z, effect = scores["z"], sign * scores["effect"]
        legacy = ndtr(-np.abs(z))
        if settings["significance"] == "legacy":
            p, concordant = legacy, sign * z > 0
        else:
            null, width = partial(_count_reaching, found, effect), len(pairs.samples)
            reached, shuffles = shuffle_test(null, ~np.isnan(effect), width, settings, rng)
            p, concordant = (reached + 1) / (shuffles + 1), effect > 0
        tests = pairs.names.assign(direction=direction, p_value=p, concordant=concordant, **scores)
        tables.append(
            tests.assign(strength=sign * z, legacy_p=legacy, legacy_q=benjamini_hochberg(legacy))
        )
    table = adjusted.charge(pd.concat(tables, ignore_index=True))
    calibrated = settings["significance"] != "legacy"
    return Drivers(gene_table(table, settings, resolution=1.0, control_union=calibrated))


def _quartiles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's count, median and interquartile range."""
    low, median, high = quantiles(values, *QUARTILES)
    return np.count_nonzero(~np.isnan(values), axis=1), median, high - low


def _impacts(
    pairs: Pairs, rows: slice, sign: int, normals: np.ndarray | None, settings: OncodriveCisSettings
) -> dict[str, np.ndarray]:
    """Return some genes' median impact scores against each reference, and all single scores.

    ``ordered`` has the signed values of the altered and the neutral tumours, sorted, then NaN.
    Scaled to a range of 1 about their middle, they need only single precision.
    """
    y, call = pairs.read(rows)
    altered = np.where(sign * call > settings["high_level_only"], y, np.nan)
    references = {"neutral": np.where(call == 0, y, np.nan)}
    if normals is not None and normals.size:
        references["normal"] = normals[rows]
    size, median, spread = _quartiles(altered)
    both = np.sort(sign * np.fmin(altered, references["neutral"]))
    low, high = both[:, :1], np.fmax.reduce(both, axis=1, keepdims=True)
    both = (both - (low + high) / 2) / np.where(high > low, high - low, 1.0)
    found = {"n_altered": size, "ordered": both.astype(np.float32)}
    for name, values in references.items():
        n, centre, unit = _quartiles(values)
        unit += spread
        unit[(size < settings["min_altered"]) | (n < 2) | (unit == 0)] = np.nan
        pool = (altered - centre[:, None]) / unit[:, None]
        found |= {f"n_{name}": n, name: (median - centre) / unit}
        found[f"{name}_pool"] = pool[~np.isnan(pool)]
    return found


def _scores(
    found: dict[str, np.ndarray], fewest: int, middles: Callable[[int], np.ndarray]
) -> dict[str, np.ndarray]:
    """Give each median impact score its Z among medians of as many pooled scores."""
    sizes = found["n_altered"]
    z_tumour, z_normal = np.full((2, len(sizes)), np.nan)
    for name, z in (("neutral", z_tumour), ("normal", z_normal))[: 1 + ("normal" in found)]:
        pool, rows = np.sort(found.pop(f"{name}_pool")), np.flatnonzero(~np.isnan(found[name]))
        for k, alike in equal_values(sizes[rows]):
            medians = pool.take((middles(k) * len(pool)).astype(int), mode="clip").mean(axis=0)
            if (deviation := medians.std()) > 1e-12:
                z[rows[alike]] = (found[name][rows[alike]] - medians.mean()) / deviation
    tumour, normal = ~np.isnan(z_tumour), ~np.isnan(z_normal)
    obstacles = {
        f"under {fewest} altered tumours": sizes < fewest,
        "under 2 neutral tumours": found["n_neutral"] < 2,
        "both interquartile ranges are 0": np.isnan(found["neutral"]),
    }
    return {
        "effect": found["neutral"],
        "z": np.where(tumour & normal, (z_tumour + z_normal) / 2**0.5, np.fmax(z_tumour, z_normal)),
        "z_tumour": z_tumour,
        "z_normal": z_normal,
        "z_from": reasons({"both": tumour & normal, "neutral tumours": tumour, "normals": normal}),
        "n_altered": sizes,
        "n_neutral": found["n_neutral"],
        "reason": reasons(obstacles),
    }


def _middles(seed: int, k: int) -> np.ndarray:
    """Return 2 x draws: the middle two of ``k`` uniform numbers, as shares of a sorted pool.

    The j-th smallest of k uniform numbers has a beta law, so the other k - 2 need not be drawn.
    """
    j, rng = (k + 1) // 2, np.random.default_rng([seed, k])
    lower = upper = rng.beta(j, k - j + 1, BACKGROUND_DRAWS)
    if k % 2 == 0:
        upper = lower + (1 - lower) * rng.beta(1, k - j, BACKGROUND_DRAWS)
    return np.array([lower, upper])


def _count_reaching(
    found: dict[str, np.ndarray], observed: np.ndarray, active: np.ndarray, all_orders: np.ndarray
) -> np.ndarray:
    """Count the shuffles of the labels, altered or neutral, whose score reaches the observed one.

    In a gene's sorted values, the places of the two groups' quartiles depend only on the
    shuffle and the group sizes. They are found once for all genes with those sizes.
    """
    reached, sizes = np.zeros(len(observed)), found["n_altered"]
    floor = np.where(observed > TIE, TIE, -np.inf).astype(np.float32)
    for n, same_total in equal_values((sizes + found["n_neutral"])[active]):
        candidates = active[same_total]
        orders = among_first(all_orders, n, np.minimum(sizes, n - sizes)[candidates].max())
        for k, alike in equal_values(sizes[candidates]):
            places, weights = _quartile_places(orders, n, k)
            for piece in chunks(len(alike), places.size):
                rows = candidates[alike[piece]]
                picked = found["ordered"][rows].T.copy().take(places, axis=0)
                sums = weights @ picked.reshape(len(places), -1)
                shift, spread = sums.reshape(2, -1, len(rows))
                score = observed[rows].astype(np.float32)
                # A tie reaches the score; 0/0, which is no change, reaches no positive one.
                bar = np.maximum(score * spread - TIE * (1 + np.abs(score)), floor[rows])
                reached[rows] = (shift >= bar).sum(axis=0, dtype=np.uint16)
    return reached[active]


def _quartile_places(orders: np.ndarray, n: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the 12 x shuffles places that fix both groups' quartiles, and 2 x 12 weights.

    The weights turn the values there into the difference of medians and the sum of the IQRs.
    Only the smaller group is drawn. The j-th of the larger one lies at j plus the number of drawn
    places that have at most j of the larger group before them.
    """
    few, sign = (k, 1) if 2 * k <= n else (n - k, -1)
    (own, own_weights), (other, other_weights) = _neighbours(few, sign), _neighbours(n - few, -sign)
    small = np.min_scalar_type(n)
    drawn = np.sort(orders[:, :few], axis=1).astype(small).T.copy()
    before, other = drawn - np.arange(few, dtype=small)[:, None], other.astype(small)[:, None]
    passed = (before <= other[:, None]).view(np.uint8).sum(axis=1, dtype=small)
    return np.vstack([drawn[own], other + passed]), np.hstack([own_weights, other_weights])


@cache
def _neighbours(size: int, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ranks on either side of a group's quartiles, and their weights."""
    exact = QUARTILES * (size - 1)
    low = exact.astype(np.int32)
    ranks = np.column_stack([low, np.minimum(low + 1, size - 1)]).ravel()
    shares = np.column_stack([1 - (exact - low), exact - low]).ravel()
    return ranks, (shares * np.repeat([[0, sign, 0], [-1, 0, 1]], 2, axis=1)).astype(np.float32)
