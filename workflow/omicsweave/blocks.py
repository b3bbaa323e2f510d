"""The entrance checks of every method: blocks in any accepted form, matched by sample id."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omicsweave.errors import DataError, examples, warn

#: Named tables of samples x features. A MuData, an AnnData or one DataFrame serves too.
Blocks = Mapping[str, pd.DataFrame]


def as_blocks(data: Any) -> dict[str, pd.DataFrame]:
    """Return named DataFrames from a mapping, a MuData, an AnnData or a single DataFrame."""
    if not isinstance(data, pd.DataFrame):
        data = getattr(data, "mod", data)
    named = data if isinstance(data, Mapping) else {"block": data}
    if not named:
        raise DataError("No blocks were given.")
    return {str(name): as_frame(block, str(name)) for name, block in named.items()}


def as_frame(block: Any, name: str = "block") -> pd.DataFrame:
    """Return one block as a DataFrame with distinct sample ids; an AnnData gives its ``X``."""
    if not isinstance(block, pd.DataFrame):
        if not hasattr(block, "to_df"):
            raise DataError(
                f"Block '{name}' is a {type(block).__name__}. Give a DataFrame or an AnnData, "
                "with samples in rows."
            )
        block = block.to_df()
    if block.index.has_duplicates:
        repeated = examples(block.index[block.index.duplicated()].unique())
        raise DataError(f"Block '{name}' repeats the samples {repeated}. Give each its own id.")
    return block


def has(index: pd.Index | pd.Series, samples: pd.Index | pd.Series) -> np.ndarray:
    """Say which ``samples`` are in ``index``. pandas' ``isin`` loops in Python on text."""
    ours, theirs = samples.array, index.array
    if isinstance(ours, pd.arrays.ArrowStringArray) and type(theirs) is type(ours):
        sought, known = pa.array(ours), pa.array(theirs)
        if len(known) > 10 * len(sought):  # Looking up costs a quarter of filling a table.
            known = known.filter(pc.is_in(known, value_set=sought))
        return np.array(pc.is_in(sought, value_set=known))
    return pd.Index(index.unique()).get_indexer(samples) >= 0


def shared_samples(blocks: Blocks) -> pd.Index:
    """Return the samples that every block has, in the first block's order."""
    indexes = [block.index for block in blocks.values()]
    return reduce(lambda kept, other: kept[has(other, kept)], indexes)


def all_samples(blocks: Blocks) -> pd.Index:
    """Return the samples that any block has, in order of first appearance."""
    indexes = [block.index for block in blocks.values()]
    others = (index for index in indexes[1:] if not index.equals(indexes[0]))
    return reduce(lambda kept, other: kept.append(other[~has(kept, other)]), others, indexes[0])


def rows(frame: pd.DataFrame, samples: Iterable[Any]) -> pd.DataFrame:
    """Return the rows of those ``samples`` that the table has, in that order."""
    at = frame.index.get_indexer(pd.Index(samples))
    at = at[at >= 0]
    return frame if np.array_equal(at, np.arange(len(frame))) else frame.take(at)


def match_samples(data: Any, *, minimum: int = 3) -> dict[str, pd.DataFrame]:
    """Cut blocks to the samples that all of them have, in one order, and warn of any loss."""
    blocks = as_blocks(data)
    shared = shared_samples(blocks)
    if len(shared) < minimum:
        seen = "; ".join(f"{name} has {examples(b.index, 3)}" for name, b in blocks.items())
        raise DataError(
            f"The blocks share {len(shared)} samples, and at least {minimum} are needed ({seen})."
        )
    if lost := len(all_samples(blocks)) - len(shared):
        lack, were = ("sample lacks", "was") if lost == 1 else ("samples lack", "were")
        warn(f"{lost} {lack} one of the blocks and {were} left out; {len(shared)} remain.")
    return {name: rows(block, shared) for name, block in blocks.items()}


def require_complete(blocks: Blocks) -> None:
    """Raise a `DataError` at the first missing or infinite value."""
    for name, block in blocks.items():
        finite = np.isfinite(block.to_numpy(dtype=float))
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise DataError(
                f"Block '{name}' has no finite value for sample '{block.index[row]}', feature "
                f"'{block.columns[column]}'. Impute first, with omicsweave.prepare.recipe."
            )
