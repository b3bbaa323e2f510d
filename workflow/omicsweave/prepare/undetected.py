"""Decide whether a block's missing values lie under a detection limit, and find that limit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.cohort import Block
from omicsweave.numerics.detection import (
    Detection,
    fit_detection,
    fit_limits,
    gaps_are_low,
    lowest_values,
    telling_features,
)
from omicsweave.prepare.draft import Draft

SHAPE = ("softness", "dropout", "variance")
#: With `missing: auto`, at least this share of the gaps must be due to the limit.
LEAST_LOW = 0.25


def sought(x: np.ndarray, batches: pd.Series | None) -> np.ndarray:
    """Mark the gaps of samples x features, but for those of a feature that a whole batch lacks.

    In a multiplexed run such a feature was not picked for measuring, whatever its amount.
    """
    gaps = np.isnan(x)
    for rows in () if batches is None else batches.groupby(batches).indices.values():
        if 2 < len(rows) < len(x):
            gaps[rows] &= ~gaps[rows].all(axis=0)
    return gaps


def detect(x: np.ndarray, kind: str, missing: str, batches: pd.Series | None) -> Detection | None:
    """Fit the limits of samples x features; None if ``missing`` or the data deny them."""
    censorable = KINDS[kind].abundance and kind != "counts" and missing != "random"
    if not censorable or not np.isnan(x.sum()):
        return None
    gaps, asked = sought(x, batches), missing == "low"
    if not gaps.any() or not (asked or kind == "intensity" or gaps_are_low(x, gaps)):
        return None
    some = telling_features(x)
    detection = fit_detection(x[:, some], gaps[:, some])
    return detection if asked or detection.dropout < (1 - LEAST_LOW) * gaps.mean() else None


def find_limits(block: Draft) -> None:
    """Set each sample's limit, and the facts that `repeat_limits` needs, if gaps are low."""
    matrix, batches, x = block.matrix, block.batches, block.matrix.values.T
    if (detection := detect(x, block.kind, block.spec["missing"], batches)) is None:
        return
    block.note(
        f"{block}: missing values were taken to lie under a detection limit, and count "
        "as low. If they are missing at random, set `missing: random`."
    )
    block.did("modelled as censored by each sample's detection limit")
    some = telling_features(x)
    means, variances = detection.fit_features(x[:, some], sought(x[:, some], batches))
    facts = {"features": list(matrix.features[some]), "means": means, "variances": variances}
    block.facts["detection"] = facts | {name: getattr(detection, name) for name in SHAPE}
    block.limits = pd.Series(detection.limits, matrix.samples)


def repeat_limits(block: Draft, trained: Mapping[str, Any]) -> None:
    """Find each new sample's limit from what it shows of the training cohort's features."""
    matrix, batches, block.facts["detection"] = block.matrix, block.batches, trained
    rows = matrix.features.get_indexer(trained["features"])
    x = matrix.values[rows[rows >= 0]].T
    if np.isnan(x).all():
        return
    means, variances = (np.asarray(trained[name])[rows >= 0] for name in ("means", "variances"))
    start, gaps = Detection(lowest_values(x), *(trained[n] for n in SHAPE)), sought(x, batches)
    limits = start.limits.copy()
    for at in np.flatnonzero(~np.isnan(x).all(axis=1)):
        alone = replace(start, limits=start.limits[[at]])
        limits[at] = fit_limits(x[[at]], gaps[[at]], (means, variances), alone, shape=False).limits[
            0
        ]
    block.limits = pd.Series(limits, matrix.samples)


def detection_of(block: Block, samples: pd.Index) -> Detection | None:
    """Return the detection model of these samples of a block, if it has one."""
    if block.limits is None:
        return None
    facts = block.preparation["detection"]
    return Detection(block.limits[samples].to_numpy(), *(facts[name] for name in SHAPE))


def gaps_of(block: Block, x: np.ndarray, samples: pd.Index) -> np.ndarray:
    """Return `sought` for some samples' values of a block."""
    return sought(x, None if block.batches is None else block.batches[samples])
