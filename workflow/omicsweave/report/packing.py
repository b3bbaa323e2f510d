"""Data as the page carries it: JSON, compressed, within a budget."""

import base64
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib

from omicsweave.io.output import plain

POWERS = pa.array([f"e{power}" if power else "" for power in range(-400, 400)])


def packed(content: str | bytes) -> str:
    """Compress, as text that the page's script unpacks when it needs it."""
    data = content.encode() if isinstance(content, str) else content
    return base64.b64encode(isal_zlib.compress(data, 2)).decode()


def to_json(content: Any) -> str:
    """Write JSON without spaces; NaN becomes null."""
    return json.dumps(plain(content), separators=(",", ":"))


def as_arrow(values: pd.Series) -> pa.Array:
    """Return a column as Arrow holds it, on which small steps cost far less than in pandas."""
    array = pa.array(values.array, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def by_level(values: pa.Array, written: Callable[[list], Any], missing: str) -> pa.Array:
    """Turn values into text, with each distinct one ``written`` once."""
    coded = values.dictionary_encode()
    words = pa.array(written(coded.dictionary.to_pylist()), pa.string())
    return words.take(coded.indices).fill_null(missing)


def json_values(values: pd.Series, digits: int = 6) -> pa.Array:
    """Write each value as JSON: a number to ``digits`` significant digits, or to a whole one."""
    array = as_arrow(values)
    if pa.types.is_floating(array.type):
        return _json_numbers(array.to_numpy(zero_copy_only=False).astype(float), digits)
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        return array.cast(pa.string()).fill_null("null")
    # One call writes them all: JSON has no line break inside a value.
    lines = partial(json.dumps, separators=("\n", ":"))
    return by_level(array, lambda words: lines(words)[1:-1].split("\n"), "null")


def _json_numbers(x: np.ndarray, digits: int) -> pa.Array:
    """Write ``123e-5``: two whole numbers, which Arrow turns into text far faster than Python."""
    size = np.where(np.isfinite(x) & (np.abs(x) >= 1e-300), np.abs(x), 0.0)
    whole = (size == np.rint(size)) & (size < 1e15)
    power = np.floor(np.log10(np.where(whole, 1.0, size))) - digits + 1
    power = np.where(whole, 0, np.where(size < 1e15, np.minimum(power, 0), power))
    figures = np.rint(size / 10.0**power)
    figures, power = np.where(np.isinf(x), 1, figures), np.where(np.isinf(x), 399, power)
    figures = pa.array(np.copysign(figures, x).astype(int), mask=np.isnan(x)).cast(pa.string())
    powers = POWERS.take(power.astype(int) + 400)
    return pc.binary_join_element_wise(figures, powers, "").fill_null("null")


def json_rows(table: pd.DataFrame, digits: int = 6) -> pa.Array:
    """Write each row as a JSON array."""
    if table.empty:
        return pa.array([], pa.string())
    cells = pc.binary_join_element_wise(*(json_values(c, digits) for _, c in table.items()), ",")
    return pc.binary_join_element_wise("[", cells, "]", "")


def joined(texts: pa.Array, separator: str = "") -> bytes:
    """Join texts without making a Python string of each."""
    return (
        pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)
        .cast("binary")[0]
        .as_py()
    )


def json_array(elements: pa.Array) -> str:
    """Join elements that are JSON already."""
    return f"[{joined(elements, ',').decode()}]"


def json_object(**members: str) -> str:
    """Join members that are JSON already."""
    return "{" + ",".join(f'"{key}":{value}' for key, value in members.items()) + "}"


def largest_share(sizes: Sequence[float], budget: float) -> float:
    """Return the most that any one may take, if all are to fit and the small ones stay whole."""
    for served, size in enumerate(sorted(sizes)):
        if size > (share := budget / (len(sizes) - served)):
            return share
        budget -= size
    return float("inf")
