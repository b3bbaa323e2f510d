"""iCluster's tables of features and of explained deviance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsweave.subtypes.methods.icluster.em import Fit, regression, slab_posterior
from omicsweave.subtypes.methods.icluster.families import Family


def factor_names(q: int) -> list[str]:
    """Name q factors."""
    return [f"factor_{r + 1}" for r in range(q)]


def feature_table(
    families: Sequence[Family], fit: Fit, prior: float, *, by_inclusion: bool
) -> pd.DataFrame:
    """Return each feature's loadings, inclusion probability and importance, the largest first.

    Importance is its multiple correlation with the factors, which no penalty affects.
    """
    tables = []
    for family, block in zip(families, fit.blocks, strict=True):
        inclusion = slab_posterior(regression(family, block, fit.factors), prior)[0]
        x, means = family.linearised().standardised(), fit.factors.means[family.view.rows]
        design = np.column_stack([np.ones(len(x)), means])
        fitted = design @ np.linalg.lstsq(design, x, rcond=1e-9)[0]
        columns = {
            "block": family.view.name,
            "feature": family.view.features,
            "importance": np.linalg.norm(fitted, axis=0) / np.linalg.norm(x, axis=0).clip(1e-12),
            "selected": inclusion > 0.5 if by_inclusion else block.loadings.any(axis=1),
            "inclusion": inclusion,
        }
        loadings = pd.DataFrame(block.loadings + 0.0, columns=factor_names(means.shape[1]))
        tables.append(pd.DataFrame(columns).join(loadings))
    table = pd.concat(tables)
    order = np.argsort(-table["importance"].round(9), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def deviance_table(families: Sequence[Family], fit: Fit, features: pd.DataFrame) -> pd.DataFrame:
    """Return the share of each block's deviance that the fitted model explains."""
    rows = []
    for family, block in zip(families, fit.blocks, strict=True):
        residual = family.deviance(block.predictor(fit.factors.means[family.view.rows])).sum()
        null = family.deviance(family.null_intercepts[None]).sum()
        selected = features["selected"][features["block"] == family.view.name]
        explained = max(0.0, 1 - residual / max(null, 1e-12))
        rows.append((family.view.name, family.name, explained, selected.sum(), len(selected)))
    return pd.DataFrame(
        rows, columns=["block", "family", "deviance_explained", "selected", "features"]
    )
