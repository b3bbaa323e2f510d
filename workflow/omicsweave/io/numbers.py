"""Numbers and missing values as people and programs write them."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

#: Missing wherever they stand, in any letter case.
MISSING = (
    *("", "NA", "N/A", "NaN", "NULL", "<NA>", "#N/A", "#NUM!", "#VALUE!", "#DIV/0!", "--", "'--"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"),
    *("[Pending]", "[Completed]"),
)
#: Missing only among numbers: among words, "-" or "none" may be a level.
MISSING_NUMBERS = (
    *("-", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "None", "ND", "n.d.", "n.a.", "NR", "Filtered"),
    *("missing", "unknown", "not reported", "not available"),
)
_GAP = (
    "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
)
_EXPONENT = r"([eE][-+]?\d+)?"


def missing_words(spec: Mapping[str, Any], *, numeric: bool) -> list[str]:
    """Return the spellings of a missing value in a file."""
    own = [str(word) for word in spec.get("missing_values") or ()]
    return [*MISSING, *(MISSING_NUMBERS if numeric else ()), *own]


def is_missing(cells: pd.Series, words: Iterable[str]) -> pd.Series:
    """Mark the cells that hold nothing."""
    return cells.isna() | cells.str.strip().str.lower().isin([word.lower() for word in words])


def _number_pattern(decimal: str) -> str:
    mark, grouping = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({grouping}|{_GAP})\d{{3}})+)"
    return rf"[-+\N{{MINUS SIGN}}]?({whole}({mark}\d*)?|{mark}\d+){_EXPONENT}".replace(
        r"\N{MINUS SIGN}", "\N{MINUS SIGN}"
    )


def looks_numeric(cells: pd.Series) -> pd.Series:
    """Mark the cells that are a number with either decimal mark, or a truth value."""
    either = f"{_number_pattern('.')}|{_number_pattern(',')}|(?i:true|false|[-+]?inf(inity)?)"
    return cells.str.strip().str.fullmatch(f"(?:{either})")


def decimal_mark(cells: pd.Series, delimiter: str) -> tuple[str | None, str | None]:
    """Return the decimal mark that the cells prove, or else a cell that could be read two ways."""
    marked = cells[cells.str.contains(r"[.,]")].str.strip()
    point, comma = (marked.str.fullmatch(_number_pattern(mark)) for mark in ".,")
    if (point != comma).any():
        return "." if (point & ~comma).sum() >= (comma & ~point).sum() else ",", None
    doubtful = marked[point & (marked.str.contains(",") | (delimiter == ";"))]
    return None, doubtful.iloc[0] if len(doubtful) else None


def to_numbers(cells: pd.Series, decimal: str) -> np.ndarray:
    """Convert text to floats; what is not a number becomes NaN. TRUE is 1 and FALSE is 0."""
    text = cells.str.strip().str.lower().replace({"true": "1", "false": "0"})
    text = text.where(text.str.fullmatch(_number_pattern(decimal)))
    grouping = "," if decimal == "." else r"\."
    text = text.str.replace(f"{grouping}|{_GAP}", "", regex=True).str.replace(",", ".")
    plain = pyarrow.array(text.str.replace("\N{MINUS SIGN}", "-"), pyarrow.string())
    return np.array(plain.cast(pyarrow.float64()).to_numpy(zero_copy_only=False))


def plain_numbers(lines: str, decimal: str, missing: list[str]) -> np.ndarray | None:
    """Convert one plainly written number per line, fast. Returns None if any is irregular."""
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(lines.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=["x"]),
            pyarrow.csv.ParseOptions(delimiter="\x1f", ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={"x": pyarrow.float64()}, null_values=missing, decimal_point=decimal
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    numbers = table.column(0).to_numpy()
    return None if np.isinf(numbers).any() else numbers
