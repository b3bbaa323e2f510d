"""Numbers and lists as they stand in messages, and in the report's sentences and tables."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


def cell(value: Any) -> str:
    """Show a table's value, to three significant digits."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        number = float(value)
        if math.isnan(number):
            return "NA"
        return f"{number:.0f}" if 1000 <= abs(number) < 1e9 else f"{number:.3g}"
    return "NA" if value is None else str(value)


def p_text(p: float, symbol: str = "p") -> str:
    """Write ``p = 0.012``."""
    if math.isnan(p):
        return f"{symbol} not available"
    return f"{symbol} < 1e-300" if p < 1e-300 else f"{symbol} = {p:.2g}"


def count(n: int, noun: str, plural: str | None = None) -> str:
    """Write ``1 gene`` or ``1,200 genes``."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def series(items: Iterable[Any], limit: int = 6) -> str:
    """Write ``a, b and c``, or ``a, b and 7 more``; a last one is named rather than counted."""
    words = [str(item) for item in items]
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
