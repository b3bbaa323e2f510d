"""Write results whole or not at all, and read them back."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from omicsweave.ledger import atomic as atomic

PLAIN_TSV = csv.WriteOptions(
    delimiter="\t", null_string="NA", quoting_style="none", quoting_header="none"
)


#: The start of text that a spreadsheet would run as a formula. Labels such as `-ve` do no harm.
FORMULA = r"(?:[=@].|[-+].*[(|!])"


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a named index into columns, and drop an unnamed one."""
    names = [name for name in table.index.names if name is not None]
    return table.reset_index(drop=not names or any(name in table.columns for name in names))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a TSV with a header and ``NA`` for missing values. A named index comes first."""
    table = _marked(flat(table), rf"^('*{FORMULA})", r"'\1")
    with atomic(path) as partial:
        try:
            # Ten times as fast as pandas, but it refuses mixed columns and text that needs quotes.
            columns = [pa.array(column, from_pandas=True) for _, column in table.items()]
            arrow = pa.table(columns, names=[str(name) for name in table.columns])
            csv.write_csv(arrow, str(partial), PLAIN_TSV)
        except pa.ArrowException:
            table.to_csv(partial, sep="\t", index=False, na_rep="NA", lineterminator="\n")


def text_columns(table: pd.DataFrame) -> list[str]:
    """Name the columns that must be read back as text, even if they look like numbers."""
    textual = ("string", "mixed", "mixed-integer", "categorical")
    columns = flat(table).items()
    return [str(name) for name, column in columns if pd.api.types.infer_dtype(column) in textual]


def read_table(path: Path, text: Collection[str] = (), rows: int | None = None) -> pd.DataFrame:
    """Read a table of `write_table`, or its first ``rows``, with the ``text`` columns as text."""
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text, str),
        na_values=["NA"],
        keep_default_na=False,
        nrows=rows,
        low_memory=False,
    )
    return _marked(table, rf"^'('*{FORMULA})", r"\1") if _has_apostrophe(path) else table


def _has_apostrophe(path: Path) -> bool:
    with path.open("rb") as stream:
        return any(b"'" in piece for piece in iter(lambda: stream.read(2**20), b""))


def _marked(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    """Put on, or take off, the apostrophe that keeps a spreadsheet from running text."""
    compiled = re.compile(pattern)

    def edit(cell: Any) -> Any:
        return compiled.sub(replacement, cell) if isinstance(cell, str) else cell

    table = table.set_axis([edit(name) for name in table.columns.tolist()], axis="columns")
    for at, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            column = table.iloc[:, at]
            if pc.any(
                pc.match_substring_regex(pa.array(column.astype("str").array), pattern)
            ).as_py():
                table.isetitem(at, column.astype(object).map(edit))
    return table


def plain(value: Any) -> Any:
    """Turn NumPy values into JSON's; NaN and infinity become None."""
    if type(value) is str:  # By far the commonest, in lists of features and samples.
        return value
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | pd.Index):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is pd.NA or (isinstance(value, float) and not np.isfinite(value)):
        return None
    return str(value) if isinstance(value, Path) else value


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON."""
    with atomic(path) as partial:
        partial.write_text(json.dumps(plain(content), indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """Read a file of `write_json`."""
    return json.loads(path.read_text(encoding="utf-8"))
