"""Correct a block for its batches, unless that would erase what the config protects."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog import references
from omicsweave.catalog.kinds import DISCRETE, GERMLINE
from omicsweave.errors import examples
from omicsweave.io.matrix import Matrix, row_chunks
from omicsweave.numerics.design import design_matrix, independent_columns
from omicsweave.prepare.combat import fit_combat
from omicsweave.prepare.components import group_correlation, principal_components, variable_part
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.recipe import m_values
from omicsweave.prepare.values import beta_values
from omicsweave.wording import series

#: The most features x batches whose adjustments are kept for later samples of those batches.
MAX_KEPT = 250_000


def correct_batches(
    block: Draft, protected: pd.DataFrame, tumours: np.ndarray
) -> dict[str, Any] | None:
    """Fit ComBat on the tumours, and adjust all samples of their batches in place.

    Returns the adjustment of each batch, as `repeat_correction` takes it.
    """
    matrix, batch = block.matrix, block.batches
    if batch is None or not block.spec["correct_batch"]:
        return None
    if block.kind in (*DISCRETE, *GERMLINE):
        block.note(f"{block} is of kind {block.kind}, so its batches are not corrected.")
        return None
    sizes = batch[tumours].value_counts().sort_index()
    levels = sizes.index[sizes > 1]
    if len(levels) < 2:
        block.warn(
            f"{block} was not corrected: column '{batch.name}' gives it fewer than two "
            "batches of two or more tumours."
        )
        return None
    codes = levels.get_indexer(batch)
    if (codes < 0).any():
        block.warn(
            f"{block}: the correction leaves out {examples(batch.index[codes < 0])}, whose "
            f"'{batch.name}' is missing or has fewer than two tumours."
        )
    fitted = tumours & (codes >= 0)
    _refuse_confounding(block, batch[fitted], protected[fitted])
    covariates = _covariates(protected, fitted)
    before = _overview(matrix, batch, fitted)
    matrix.layers["uncorrected"] = matrix.values.astype(np.float32)
    _rescale(matrix, block.kind, m_values)
    model = fit_combat(matrix.values, np.where(fitted, codes, -1), covariates, shrink_effects=True)
    model.correct(matrix.values, codes, covariates)
    _rescale(matrix, block.kind, beta_values)
    facts = {"column": batch.name, "protected": list(protected), "samples": batch.index[fitted]}
    after = _overview(matrix, batch, fitted)
    block.record("batches", facts | {"before": before, "after": after})
    kept = f", keeping clear effects of {series(protected)}" if protected.shape[1] else ""
    block.did(f"corrected for {batch.name} with ComBat{kept}", references.COMBAT)
    if model.shifts.size > MAX_KEPT:
        return {"batches": {}}
    offsets = model.means[:, None] * (1 - model.scales) - model.shifts * model.scales
    adjustments = {
        level: {"scale": model.scales[:, at], "offset": offsets[:, at]}
        for at, level in enumerate(levels)
    }
    return {"features": list(matrix.features), "batches": adjustments}


def repeat_correction(block: Draft, trained: Mapping[str, Any]) -> None:
    """Adjust new samples as the training samples of the same batch were, at mean covariates."""
    matrix, kind, batch = block.matrix, block.kind, block.batches
    names = pd.Series(None, matrix.samples, dtype="str") if batch is None else batch
    known = names.isin(trained["batches"])
    if not known.all():
        block.warn(
            f"{block} was corrected for batch in training, but no correction is stored "
            f"for the batch of {examples(names.index[~known])}, so none is made."
        )
    if not known.any():
        return
    rows = matrix.features.get_indexer(trained["features"])
    _rescale(matrix, kind, m_values)
    for level in names[known].unique():
        stored = trained["batches"][level]
        scale, offset = (np.asarray(stored[part])[rows >= 0, None] for part in ("scale", "offset"))
        cells = np.ix_(rows[rows >= 0], np.flatnonzero(names == level))
        matrix.values[cells] = matrix.values[cells] * scale + offset
    _rescale(matrix, kind, beta_values)


def cross_table(batch: pd.Series, other: pd.Series) -> pd.DataFrame:
    """Count samples by batch and by level; a measurement is cut at its quartiles."""
    if other.dtype == float and other.nunique() > 12:
        other = pd.qcut(other, 4, duplicates="drop").astype(str).where(other.notna())
    return pd.crosstab(batch, other.astype(object).fillna("missing").astype(str))


def _coded(protected: pd.DataFrame) -> np.ndarray:
    """Code columns after an intercept. That a value went unrecorded is no effect to protect."""
    coded = design_matrix(protected, protected.index)
    return coded.loc[:, ~coded.columns.str.endswith("=missing")].to_numpy()


def _covariates(protected: pd.DataFrame, fitted: np.ndarray) -> np.ndarray:
    """Code the protected columns, centred and scaled on the samples that are fitted."""
    coded = _coded(protected)
    coded = coded[:, independent_columns(coded[fitted])[1:]]
    return (coded - coded[fitted].mean(axis=0)) / coded[fitted].std(axis=0)


def _refuse_confounding(block: Draft, batch: pd.Series, protected: pd.DataFrame) -> None:
    members = pd.get_dummies(batch).to_numpy(dtype=float)
    for count in range(1, protected.shape[1] + 1):
        coded = _coded(protected.iloc[:, :count])[:, 1:]
        design = np.hstack([members, coded - coded.mean(axis=0)])
        if len(independent_columns(design)) < design.shape[1]:
            name = protected.columns[count - 1]
            raise block.fault(
                f"the batch '{batch.name}' is confounded with '{name}', so "
                f"correcting for it would erase the effect of '{name}'. Set "
                "`correct_batch: false`, or list the other columns under `protect`.\n"
                f"{cross_table(batch, protected[name]).to_string(max_rows=30, max_cols=15)}"
            )


def _rescale(matrix: Matrix, kind: str, transform: Callable[[np.ndarray], np.ndarray]) -> None:
    """Betas are corrected as M-values, which keeps them between 0 and 1."""
    for rows in row_chunks(matrix.values) if kind == "methylation" else ():
        matrix.values[rows] = transform(matrix.values[rows])


def _overview(matrix: Matrix, batch: pd.Series, fitted: np.ndarray) -> dict[str, Any]:
    scores, _ = principal_components(variable_part(matrix.values.T, np.flatnonzero(fitted)))
    r = group_correlation(scores, batch[fitted].to_numpy())
    # The first two components can look clean while a later one splits the batches.
    worst = np.argsort(-np.nan_to_num(np.asarray(r, dtype=float)), kind="stable")[:2]
    return {"scores": scores[:, worst].round(4), "components": (worst + 1).tolist(), "r": r}
