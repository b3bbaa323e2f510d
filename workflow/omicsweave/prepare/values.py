"""Bring a block's values to the scale of its kind, and refuse those that cannot be of it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from omicsweave.errors import InputError
from omicsweave.io.matrix import Matrix, row_chunks
from omicsweave.prepare.journal import Journal
from omicsweave.wording import count


def beta_values(m: np.ndarray) -> np.ndarray:
    """Turn M-values into methylation betas."""
    return 1 / (1 + np.exp2(-np.clip(m, -1000, 1000)))


TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log2": lambda x: np.log2(np.where(x == 0, np.nan, x)),
    "log2_plus_1": lambda x: np.log2(x + 1),
    "ln_plus_1": np.log1p,
    "undo_log2": np.exp2,
    "undo_log2_plus_1": lambda x: np.exp2(x) - 1,
    "beta_from_m": beta_values,
    "from_percent": lambda x: x / 100,
}
#: By kind: the least and greatest value, whether values are whole, and the likely remedy.
RANGES = {
    "counts": (0, np.inf, False, "For values on a log scale, set `kind: expression`."),
    "intensity": (0, np.inf, False, "For logged values or ratios, set `kind: continuous`."),
    "methylation": (0, 1, False, "Set `transform: beta_from_m` or `from_percent` if they are so."),
    "copy_number_calls": (-2, 2, True, "For log ratios, set `kind: copy_number`."),
    "mutation": (0, 1, True, "For other numbers, set `kind: continuous` or `categorical`."),
    "genotype": (0, 2, False, "List a code for no call, such as -1, under `missing_values`."),
}
#: No measurement exceeds this on a log scale.
LOG_CEILING = 64


def ready_values(block: str, matrix: Matrix, spec: Mapping[str, Any], journal: Journal) -> None:
    """Declare zeros missing, transform, and check the values against the kind, in place."""
    kind, transform = spec["kind"], spec["transform"]
    if kind in ("categorical", "allele_counts"):
        return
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
            journal.note(f"Block '{block}': {count(zeros, 'zero')} ({share:.1%}) read as missing.")
    if transform:
        _transform(matrix, transform, whole=kind == "counts")
    if kind in RANGES:
        low, high, whole, remedy = RANGES[kind]
        allowed = f"{'whole numbers from ' * whole}{low} {'or more' if high > 2 else f'to {high}'}"
        why = f"cannot be of kind {kind} ({allowed}). {remedy}"
        _refuse(matrix, lambda x: (x < low) | (x > high), why)
        if whole:
            _refuse(matrix, lambda x: np.abs(x - np.rint(x)) > 0, why)
    else:
        _refuse(
            matrix, lambda x: np.abs(x) > 1e100, "is too large. List it under `missing_values`."
        )
    _check_scale(block, matrix, kind, journal)


def _transform(matrix: Matrix, name: str, *, whole: bool) -> None:
    if name.startswith("undo"):
        _refuse(
            matrix, lambda x: x > LOG_CEILING, f"is no logarithm. Leave out `transform: {name}`."
        )
    elif name.startswith("l"):
        _refuse(matrix, lambda x: x < 0, f"has no logarithm. Leave out `transform: {name}`.")
    for chunk in row_chunks(matrix.values):
        x = TRANSFORMS[name](matrix.values[chunk])
        # Un-logging leaves counts a rounding error away from their whole numbers.
        matrix.values[chunk] = (
            np.where(np.abs(x - np.rint(x)) <= 1e-3 * x, np.rint(x), x) if whole else x
        )


def _refuse(matrix: Matrix, wrong: Callable[[np.ndarray], np.ndarray], why: str) -> None:
    for chunk in row_chunks(matrix.values):
        if (marks := wrong(matrix.values[chunk])).any():
            row, column = np.argwhere(marks)[0] + (chunk.start, 0)
            raise InputError(
                f"{matrix.label}: the value {matrix.values[row, column]:g} of feature "
                f"'{matrix.features[row]}', sample '{matrix.samples[column]}', {why}"
            )


def _check_scale(block: str, matrix: Matrix, kind: str, journal: Journal) -> None:
    """Catch values that are possible one by one, but together on another scale."""
    some = matrix.values[:: max(1, matrix.values.size // 500_000)]
    some = some[(np.abs(some) > 0).any(axis=1)]
    some = some[~np.isnan(some)]
    positive = some[some > 0]
    if len(positive) < 20:
        return
    top, fractional = some.max(), np.mean(positive != np.rint(positive))
    if kind in ("counts", "intensity") and top < LOG_CEILING and fractional > 0.5:
        counts = kind == "counts"
        raise InputError(
            f"{matrix.label}: these values are mostly fractions and reach only {top:.3g}, so they "
            f"seem to be logged, not of kind {kind}. Set `kind: "
            f"{'expression' if counts else 'continuous'}`, or `transform: "
            f"{'undo_log2_plus_1' if counts else 'undo_log2'}` to get the raw values back."
        )
    if kind == "expression" and top > 1000 and some.min() >= 0:
        raise InputError(
            f"{matrix.label}: values reach {top:,.0f}, but kind expression is on a log scale. Set "
            "`kind: counts` for read counts, `kind: intensity` for proteomics, or `transform: "
            "log2_plus_1` for TPM and the like."
        )
    if kind == "expression" and top > 100:
        journal.note(f"Block '{block}' reaches {top:,.0f}, which is not a log scale.", "serious")
    if kind == "copy_number" and some.min() >= 0 and np.median(some) > 1.5:
        raise InputError(
            f"{matrix.label}: no value is negative and the median is {np.median(some):.3g}, so "
            "these seem to be copy numbers. Give log2(copies / 2), or set `kind: continuous`."
        )
    zeros = np.mean(some == 0)
    if (
        kind in ("continuous", "expression")
        and zeros > 0.005
        and np.quantile(np.abs(some[some != 0]), 0.01) > 5
    ):
        journal.note(
            f"Block '{block}': {zeros:.1%} of the values are exactly 0, far below the others "
            f"(median {np.median(positive):.3g}). If 0 means not detected, set `zero_is_missing: "
            "true`, or `kind: intensity` for raw intensities.",
            "warning",
        )
