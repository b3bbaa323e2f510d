"""Catch values that are possible one by one, but together on another scale than was declared."""

import numpy as np

from omicsweave.errors import InputError
from omicsweave.io.matrix import Matrix

#: No measurement exceeds this on a log scale, and next to none the second.
LOG_CEILING, USUAL_LOG_CEILING = 64, 25
#: Fewer values above zero than this say nothing of a scale.
FEWEST_VALUES = 20
_AS_EXPRESSION = "Set `kind: expression` with `transform: log2_plus_1`."


def _some_values(matrix: Matrix) -> np.ndarray:
    """Return the values of evenly spread rows that are not all zero."""
    some = matrix.values[:: max(1, matrix.values.size // 500_000)]
    some = some[(np.abs(some) > 0).any(axis=1)]
    return some[~np.isnan(some)]


def _like_ratios(some: np.ndarray) -> bool:
    """Say whether values lie about 1 and never below 0, as ratios to a reference do."""
    low, middle = np.quantile(some, [0.05, 0.5])
    return bool(some.min() >= 0 and low > 0.1 and 0.7 < middle < 1.4)


def _fractional(positive: np.ndarray) -> float:
    return float(np.mean(positive != np.rint(positive)))


def check_not_logged(matrix: Matrix, kind: str, transform: str) -> None:
    """Object to the logarithm of what is one already: amounts span orders of magnitude."""
    some = _some_values(matrix)
    positive = some[some > 0]
    if len(positive) < FEWEST_VALUES or kind == "copy_number" or _like_ratios(some):
        return
    top = np.fmax.reduce(matrix.values, None)
    narrow = len(matrix.features) >= 1000 or top < 10 * np.median(positive)
    if 3 < top < USUAL_LOG_CEILING and narrow and _fractional(positive) > 0.5:
        text = (
            f"these values reach only {top:.3g}, so they seem to be logged already. Leave out "
            f"`transform: {transform}`"
        )
        if kind != "continuous":
            raise InputError(f"{matrix.label}: {text}; if they are not, set `kind: continuous`.")
        matrix.reading.warn(f"{text} if they are.")


def check_scale(matrix: Matrix, kind: str, *, transformed: bool) -> None:
    """Refuse values that cannot be on the scale of their kind, and warn of unlikely ones."""
    some = _some_values(matrix)
    positive = some[some > 0]
    if len(positive) < FEWEST_VALUES and (kind != "copy_number" or len(positive) < 6):
        return
    if fault := _fault(matrix, kind, some, positive):
        raise InputError(f"{matrix.label}: {fault}")
    reading, zeros = matrix.reading, np.mean(some == 0)
    if kind == "expression" and some.max() > 100:
        reading.warn(f"values reach {some.max():,.0f}, which is not a log scale.", "serious")
    if kind == "counts" and _fractional(positive) > 0.95 and np.mean(positive < 1) > 0.1:
        reading.warn(
            "nearly all values are fractions, many of them under 1, as FPKM and TPM are. If they "
            f"are not read counts, {_AS_EXPRESSION[0].lower()}{_AS_EXPRESSION[1:]}",
            "serious",
        )
    if kind not in ("continuous", "expression"):
        return
    if not transformed and _like_ratios(some) and _share_about_one(matrix) > 0.8:
        reading.warn(
            "every feature lies about 1 and no value is negative, as with ratios. If they are "
            "ratios, set `transform: log2`."
        )
    if zeros > 0.005 and np.quantile(np.abs(some[some != 0]), 0.01) > 5:
        reading.warn(
            f"{zeros:.1%} of the values are exactly 0, far below the others (median "
            f"{np.median(positive):.3g}). If 0 means not detected, set `zero_is_missing: true`, or "
            "`kind: intensity` for raw intensities."
        )


def _share_about_one(matrix: Matrix) -> float:
    rows = matrix.values[:: max(1, len(matrix.values) // 500)]
    return float(np.mean([0.7 < np.median(row[row > 0]) < 1.4 for row in rows if (row > 0).any()]))


def _fault(matrix: Matrix, kind: str, some: np.ndarray, positive: np.ndarray) -> str | None:
    top, fractional = some.max(), _fractional(positive)
    if kind in ("counts", "intensity") and top < LOG_CEILING and fractional > 0.5:
        if _like_ratios(some):
            return (
                f"these values lie about 1, so they seem to be ratios, not of kind {kind}. Set "
                "`kind: continuous` with `transform: log2`."
            )
        counts = kind == "counts"
        return (
            f"these values are mostly fractions and reach only {top:.3g}, so they seem to be "
            f"logged, not of kind {kind}. Set `kind: {'expression' if counts else 'continuous'}`, "
            f"or `transform: {'undo_log2_plus_1' if counts else 'undo_log2'}` to get the raw "
            "values back."
        )
    if kind == "counts" and fractional > 0.5 and _per_million(matrix):
        return (
            "every sample sums to about 1,000,000, so these are TPM or CPM, not read counts. "
            + _AS_EXPRESSION
        )
    if kind == "expression" and top > 1000 and some.min() >= 0:
        return (
            f"values reach {top:,.0f}, but kind expression is on a log scale. Set `kind: counts` "
            "for read counts, `kind: intensity` for proteomics, or `transform: log2_plus_1` for "
            "TPM and the like."
        )
    if kind == "copy_number" and some.min() >= 0 and np.median(some) > 0.7:
        seen = f"no value is negative and the median is {np.median(some):.3g}, so these seem to be"
        if np.median(some) < 1.4:
            return f"{seen} ratios, not log ratios. Set `transform: log2`."
        return f"{seen} copy numbers. Give log2(copies / 2), or set `kind: continuous`."
    return None


def _per_million(matrix: Matrix) -> bool:
    """Say whether each sample sums to a million, or a little less where features were left out."""
    sums = np.nansum(matrix.values, axis=0)
    sums = sums[sums > 0] / 1e6
    return bool(sums.max() < 1.001 and sums.min() > (0.8 if len(sums) > 2 else 0.999))
