"""Whether, and by how much, a gene's expression follows its alteration."""

import numpy as np
import pandas as pd

from omicsweave.drivers.core.assay import Pairs, chunks
from omicsweave.drivers.core.correlation import adjustment, correlate, residuals
from omicsweave.drivers.core.groups import quantiles
from omicsweave.drivers.result import one_row_per_gene
from omicsweave.numerics.fdr import benjamini_hochberg

#: The prior spread of a driver's change in expression, in standard deviations of a typical gene.
PRIOR_WIDTH = 2.0


def respond(pairs: Pairs, covariates: pd.DataFrame | None, sign: int, fdr: float) -> pd.DataFrame:
    """Test, one-sided, whether each gene's expression follows its best feature in this assay.

    ``pair`` is that feature's position in ``pairs``.
    """
    table = correlate(pairs, covariates, "normal_scores").drop(columns=["slope", "block"])
    r, half = table["r"], table["p_value"] / 2
    table = table.assign(
        p_value=half.where(sign * r > 0, 1 - half),
        concordant=sign * r > 0,
        strength=(sign * r).clip(lower=0),
        pair=table.index,
    )
    table = one_row_per_gene(table, []).set_index("gene").sort_index()
    q = benjamini_hochberg(table["p_value"])
    return table.assign(q_value=q, responds=(q < fdr) & table["concordant"])


@np.errstate(divide="ignore", invalid="ignore")
def expression_response(
    pairs: Pairs, which: np.ndarray, weights: np.ndarray, covariates: pd.DataFrame | None
) -> pd.DataFrame:
    """Set expression in the tumours with events against that in the others.

    ``weights`` has a row of events for each pair in ``which``. ``expression_change`` is the
    difference, shrunk by its noise under a normal prior: a gene that swings widely in all
    tumours must not win by the luck of a few. ``expression_level`` is the share of genes that are
    expressed less than this one is in the others; it is missing if the genes were centred.
    """
    design, parts = adjustment(covariates, pairs.samples), []
    for rows in chunks(*weights.shape):
        raw = pairs.read(which[rows])[0]
        seen = ~np.isnan(raw)
        y, inside = residuals(raw, design), weights[rows] * seen
        # Where nearly every tumour has an event, the least altered quarter is the reference.
        slight = quantiles(np.where(seen, inside, np.nan), 0.25)
        outside = seen & (inside <= slight.T)
        outside = outside / outside.sum(axis=1, keepdims=True)
        contrast = inside / inside.sum(axis=1, keepdims=True, dtype=float) - outside
        variance = np.vecdot(y, y) / (seen.sum(axis=1) - 1)
        change, noise = np.vecdot(contrast, y), variance * np.vecdot(contrast, contrast)
        parts.append([change, noise, variance, np.vecdot(outside, np.nan_to_num(raw))])
    change, noise, variance, level = map(pd.Series, np.hstack(parts))
    typical = variance[variance > 0].median()
    prior, level = PRIOR_WIDTH**2 * typical, level if level.var() > typical else level * np.nan
    shrunk = change * prior / (prior + noise)
    return pd.DataFrame({"expression_change": shrunk, "expression_level": level.rank(pct=True)})
