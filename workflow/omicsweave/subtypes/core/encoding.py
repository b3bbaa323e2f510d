"""Turn one block into a checked array of numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, examples
from omicsweave.numerics.tmm import log_cpm


@dataclass(frozen=True)
class Encoded:
    """A block as numbers, for the samples that have any value in it."""

    samples: list
    values: np.ndarray
    features: pd.Index
    #: The feature of the input block that each column came from, as a position.
    sources: np.ndarray
    #: ``numeric``, ``counts``, ``binary``, or ``categorical`` for one 0/1 column per level.
    family: str


def encode(name: str, frame: pd.DataFrame, kind: str | None, *, counts: bool) -> Encoded:
    """Encode a block of samples x features.

    Text, and a block whose kind is ``categorical``, becomes one 0/1 column per level. A block of
    kind ``counts`` becomes log-CPM unless ``counts`` is set.
    """
    x, features = frame.to_numpy(), frame.columns
    sources, family = np.arange(len(features)), "numeric"
    if x.size and (kind == "categorical" or (x.dtype == object and _is_text(name, frame))):
        (x, features, sources), family = _levels(frame), "categorical"
    elif x.dtype == object:
        x = frame.to_numpy(dtype=float, na_value=np.nan)
    x = x.astype(float, copy=False)

    samples = frame.index.tolist()
    with np.errstate(invalid="ignore"):
        totals = x @ np.ones(x.shape[1])
    if kind == "counts" or not np.isfinite(totals).all():
        _check_values(name, x, samples, features, kind)
        if not (measured := ~np.isnan(x).all(axis=1)).all():
            x, samples = x[measured], frame.index[measured].tolist()
    if kind == "counts" and (counts or not x.size):
        family = "counts"
    elif kind == "counts":
        x = log_cpm(x, np.maximum(np.nansum(x, axis=1), 1))
    elif family == "numeric" and _is_binary(x[:, :1]) and _is_binary(x):
        family = "binary"
    return Encoded(samples, x, features, sources, family)


def _is_text(name: str, frame: pd.DataFrame) -> bool:
    """Say whether the features are text; refuse a block in which only some are."""
    typed = frame.infer_objects()
    text = typed.columns[[not pd.api.types.is_numeric_dtype(dtype) for dtype in typed.dtypes]]
    if 0 < len(text) < frame.shape[1]:
        raise DataError(
            f"Block '{name}' mixes numbers with text, in {examples(text)}. Convert those "
            "features to numbers, or give them a block of their own."
        )
    return len(text) > 0


def _is_binary(x: np.ndarray) -> bool:
    return bool(np.all((x == 0) | (x == 1) | np.isnan(x)))


def _levels(frame: pd.DataFrame) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Return one 0/1 column per level, its name, and the position of its feature."""
    columns, names, sources = [np.empty((len(frame), 0))], [], []
    for position, (feature, column) in enumerate(frame.items()):
        codes, levels = pd.factorize(column, sort=True)
        columns.append(
            np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(levels)))
        )
        names += [f"{feature}={format(v, 'g' if isinstance(v, float) else '')}" for v in levels]
        sources += [position] * len(levels)
    return np.hstack(columns), pd.Index(names), np.array(sources, int)


def _check_values(
    name: str, x: np.ndarray, samples: list, features: pd.Index, kind: str | None
) -> None:
    wrong = np.isinf(x) | (x < 0) if kind == "counts" else np.isinf(x)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise DataError(
            f"Block '{name}' holds {x[row, column]:g} for sample '{samples[row]}', feature "
            f"'{features[column]}'. Correct it, or mark it as missing."
        )
