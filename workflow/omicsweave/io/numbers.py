"""Numbers and missing values as people and programs write them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omicsweave.blocks import has
from omicsweave.config.blocks import TableFile

#: Missing wherever they stand, in any letter case.
MISSING = (
    *("", "NA", "N/A", "NaN", "NULL", "<NA>", "#N/A", "#NUM!", "#VALUE!", "#DIV/0!", "--", "'--"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"),
    *("[Pending]", "[Completed]"),
)
#: Missing among numbers. Among words, "-" or "none" may be a level.
NO_NUMBER = (
    *MISSING,
    *("-", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "None", "ND", "n.d.", "n.a.", "NR", "Filtered"),
    *("missing", "unknown", "not reported", "not available", "No Data"),
)
_GAP = (
    "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
)
_MINUS = "\N{MINUS SIGN}"
_EXPONENT = rf"([eE][-+{_MINUS}]?\d+)?"


def missing_words(spec: TableFile, *, numeric: bool) -> list[str]:
    """Return the spellings of a missing value in a file."""
    own = [str(word) for word in spec.get("missing_values") or ()]
    return [*(NO_NUMBER if numeric else MISSING), *own]


def is_missing(cells: pd.Series, words: Iterable[str]) -> pd.Series:
    """Mark the cells that hold nothing."""
    return cells.isna() | has(
        pd.Index(list(words), dtype="str").str.lower(), cells.str.strip().str.lower()
    )


def _number_pattern(decimal: str) -> str:
    mark, grouping = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({grouping}|{_GAP})\d{{3}})+)"
    return rf"[-+{_MINUS}]?({whole}({mark}\d*)?|{mark}\d+){_EXPONENT}".replace(r"\d", "[0-9]")


def _fits(cells: pd.Series, pattern: str) -> pd.Series:
    """Match whole cells. pandas would parse these long patterns in Python on every call."""
    found = pc.match_substring_regex(pa.array(cells.astype("str").array), f"^(?:{pattern})$")
    return pd.Series(np.array(found.fill_null(False), dtype=bool), cells.index)


def looks_numeric(cells: pd.Series) -> pd.Series:
    """Mark the cells that are a number with either decimal mark, or a truth value."""
    either = f"{_number_pattern('.')}|{_number_pattern(',')}|(?i:true|false|[-+]?inf(inity)?)"
    return _fits(cells.str.strip(), either)


def decimal_mark(cells: pd.Series, *, doubt_points: bool) -> tuple[str | None, str | None]:
    """Return the decimal mark that the cells prove, or else a cell that could be read two ways.

    1,234 always could; 1.234 only if ``doubt_points``, as among counts or between semicolons.
    """
    marked = cells[cells.str.contains(r"[.,]")].str.strip()
    point, comma = (_fits(marked, _number_pattern(mark)) for mark in ".,")
    if (point != comma).any():
        return "." if (point & ~comma).sum() >= (comma & ~point).sum() else ",", None
    doubtful = marked[point & (marked.str.contains(",") | doubt_points)]
    return None, doubtful.iloc[0] if len(doubtful) else None


def to_numbers(cells: pd.Series, decimal: str) -> np.ndarray:
    """Convert text to floats; what is not a number becomes NaN. TRUE is 1 and FALSE is 0."""
    text = cells.str.strip().str.lower().replace({"true": "1", "false": "0"})
    text = text.where(_fits(text, _number_pattern(decimal)))
    grouping = "," if decimal == "." else r"\."
    text = text.str.replace(f"{grouping}|{_GAP}", "", regex=True).str.replace(",", ".")
    plain = pa.array(text.str.replace(_MINUS, "-"), pa.string())
    return np.array(plain.cast(pa.float64()).to_numpy(zero_copy_only=False))
