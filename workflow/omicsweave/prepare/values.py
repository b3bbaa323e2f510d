"""Bring a block's values to the scale of its kind, and refuse those that cannot be of it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.config.cohort import BlockSettings
from omicsweave.errors import InputError
from omicsweave.io.matrix import Matrix, row_chunks
from omicsweave.prepare.scales import LOG_CEILING, check_not_logged, check_scale
from omicsweave.wording import count


def beta_values(m: np.ndarray) -> np.ndarray:
    """Turn M-values into methylation betas."""
    return 1 / (1 + np.exp2(-np.clip(m, -1000, 1000)))


#: Each transform, with its words for the methods text.
TRANSFORMS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], str]] = {
    "log2": (lambda x: np.log2(np.where(x == 0, np.nan, x)), "transformed to log2(x)"),
    "log2_plus_1": (lambda x: np.log2(x + 1), "transformed to log2(x + 1)"),
    "ln_plus_1": (np.log1p, "transformed to ln(x + 1)"),
    "undo_log2": (np.exp2, "transformed back from log2(x)"),
    "undo_log2_plus_1": (lambda x: np.exp2(x) - 1, "transformed back from log2(x + 1)"),
    "beta_from_m": (beta_values, "converted from M-values to betas"),
    "from_percent": (lambda x: x / 100, "converted from percentages to fractions"),
}


def ready_values(matrix: Matrix, spec: BlockSettings) -> None:
    """Declare zeros missing, transform, and check the values against the kind, in place."""
    if not KINDS[spec["kind"]].ordered:
        return
    if matrix.layout != "segments":
        _ready(matrix, spec)
        return
    records = matrix.records
    assert records is not None
    names = records["sample"] + ", chromosome " + records["chromosome"]
    column = Matrix(matrix.label, records[["value"]].to_numpy(), pd.Index(names), pd.Index(["any"]))
    column.reading, column.layout = matrix.reading, matrix.layout
    _ready(column, spec)
    matrix.records = records.assign(value=column.values[:, 0]).dropna(subset="value")


def _ready(matrix: Matrix, spec: BlockSettings) -> None:
    kind, transform = spec["kind"], spec["transform"]
    zero_is_missing = spec["zero_is_missing"] or (
        kind == "intensity" and spec["zero_is_missing"] is None
    )
    if kind == "intensity" and not zero_is_missing:
        _refuse(matrix, lambda x: x == 0, "has no logarithm. Leave `zero_is_missing` unset.")
    if zero_is_missing or transform == "log2":
        zeros = 0
        for chunk in row_chunks(matrix.values):
            marks = matrix.values[chunk] == 0
            matrix.values[chunk][marks] = np.nan
            zeros += int(marks.sum())
        if zeros:
            share = zeros / matrix.values.size
            matrix.reading.warn(f"{count(zeros, 'zero')} ({share:.1%}) read as missing.", "result")
            matrix.reading.steps.append("taken as missing where zero")
    if transform:
        _transform(matrix, transform, kind)
    low, high, whole, remedy = KINDS[kind].limits or (-1e100, 1e100, False, "")
    allowed = f"{'whole numbers from ' * whole}{low} {'or more' if high > 2 else f'to {high}'}"
    why = f"cannot be of kind {kind} ({allowed}). {remedy}"
    why = why if remedy else "is too large. List it under `missing_values`."
    if np.fmin.reduce(matrix.values, None) < low or np.fmax.reduce(matrix.values, None) > high:
        _refuse(matrix, lambda x: (x < low) | (x > high), why)
    if whole:
        _refuse(matrix, lambda x: np.abs(x - np.rint(x)) > 0, why)
    check_scale(matrix, kind, transformed=bool(transform))


def _transform(matrix: Matrix, name: str, kind: str) -> None:
    function, words = TRANSFORMS[name]
    if name.startswith("undo"):
        _refuse(
            matrix, lambda x: x > LOG_CEILING, f"is no logarithm. Leave out `transform: {name}`."
        )
    elif name.startswith("l"):
        _refuse(matrix, lambda x: x < 0, f"has no logarithm. Leave out `transform: {name}`.")
        check_not_logged(matrix, kind, name)
    for chunk in row_chunks(matrix.values):
        x = function(matrix.values[chunk])
        if kind == "counts":
            # Un-logging leaves counts a rounding error away from their whole numbers.
            x = np.where(np.abs(x - np.rint(x)) <= 1e-3 * x, np.rint(x), x)
        matrix.values[chunk] = x
    matrix.reading.steps.append(words)


def _refuse(matrix: Matrix, wrong: Callable[[np.ndarray], np.ndarray], why: str) -> None:
    for chunk in row_chunks(matrix.values):
        if (marks := wrong(matrix.values[chunk])).any():
            row, column = np.argwhere(marks)[0] + (chunk.start, 0)
            place = f"feature '{matrix.features[row]}', sample '{matrix.samples[column]}'"
            place = f"sample {matrix.features[row]}" if matrix.layout == "segments" else place
            raise InputError(
                f"{matrix.label}: the value {matrix.values[row, column]:g} of {place}, {why}"
            )
