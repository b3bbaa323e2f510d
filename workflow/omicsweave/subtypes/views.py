"""The entrance of every subtype method: checked blocks as arrays, in one order of samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import all_samples, as_blocks, rows
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.scaling import column_moments

MIN_SAMPLES = 4
MAX_LEVELS = 6
#: Below this many samples per cluster, clusters are little more than chance.
FEW_PER_CLUSTER = 5


@dataclass(frozen=True)
class View:
    """One block, for the samples that have it."""

    name: str
    #: Where its rows stand among all the samples, rising.
    rows: np.ndarray
    #: Samples x features, none of them constant; NaN where missing.
    values: np.ndarray
    features: pd.Index
    means: np.ndarray
    scales: np.ndarray
    #: ``numeric``, ``counts``, ``binary``, or ``categorical`` for one 0/1 column per level.
    family: str
    #: The feature of the input block that each column came from, as a position.
    sources: np.ndarray

    @property
    def discrete(self) -> bool:
        """Whether its values are 0 or 1."""
        return self.family in ("binary", "categorical")

    @property
    def coarse(self) -> bool:
        """Whether it takes only a few values, as mutations and copy-number calls do."""
        return self.discrete or len(np.unique(self.values[:, :50])) <= MAX_LEVELS

    def centred(self, *, scale: bool = True) -> np.ndarray:
        """Return centred values, by default scaled to variance 1, with NaN kept.

        A rare 0/1 feature is scaled as if 5% of the samples had it, or its few would be outliers.
        """
        x = self.values - self.means
        if scale:
            floor = min(np.sqrt(0.05 * 0.95), self.scales.max()) if self.discrete else 0.0
            x /= np.maximum(self.scales, floor)
        return x

    def standardised(self) -> np.ndarray:
        """Return centred and scaled values, with each gap at its feature's mean."""
        x = self.centred()
        x[np.isnan(x)] = 0.0
        return x


@dataclass(frozen=True)
class Views:
    """Blocks over the union of their samples, which are sorted so that input order is moot."""

    samples: pd.Index
    blocks: list[View]
    #: The samples in the order given, which results go back to.
    given: pd.Index

    @property
    def n(self) -> int:
        """The number of samples."""
        return len(self.samples)


def as_views(data: Any, kinds: Mapping[str, str] | None = None, *, counts: bool = False) -> Views:
    """Check blocks and line them up by sample id.

    Text columns, and blocks whose kind is ``categorical``, become one 0/1 column per level. A
    block of kind ``counts`` becomes log-CPM unless ``counts`` is set.
    """
    frames = {name: _measured(block) for name, block in as_blocks(data).items()}
    given = all_samples(frames)
    if len(given) < MIN_SAMPLES:
        raise DataError(f"Clustering needs at least {MIN_SAMPLES} samples; found {len(given)}.")
    samples = given[np.argsort(given.astype(str).to_numpy(), kind="stable")].rename("sample")
    views = [
        _view(name, rows(frame, samples), samples, (kinds or {}).get(name), counts)
        for name, frame in frames.items()
    ]
    usable = [view for view in views if view is not None]
    if idle := [name for name, view in zip(frames, views, strict=True) if view is None]:
        cause = f"Block {examples(idle)} has no feature that varies over three or more samples"
        if not usable:
            raise DataError(f"{cause}, so there is nothing to cluster.")
        warn(f"{cause}, and was left out.")
        return as_views({view.name: frames[view.name] for view in usable}, kinds, counts=counts)
    _check_linked(usable)
    _check_distinct(usable, samples)
    return Views(samples, usable, given.rename("sample"))


def candidate_ks(n: int, k: int | None, max_k: int) -> list[int]:
    """Check ``k``, and return the numbers of clusters to try, which include it."""
    if k is not None and not 2 <= k < n:
        raise DataError(f"k is {k}, but there are {n} samples. Choose k from 2 to {n - 1}.")
    if n < FEW_PER_CLUSTER * (k or 4):
        warn(f"With only {n} samples, the clusters may well be due to chance.")
    return sorted({*range(2, max(2, min(max_k, n // FEW_PER_CLUSTER)) + 1), k or 2})


def _measured(block: pd.DataFrame) -> pd.DataFrame:
    """Drop the samples whose row is empty: they lack the assay."""
    unsure = np.flatnonzero(block.iloc[:, :1].isna().all(axis=1))
    empty = unsure[block.iloc[unsure].isna().all(axis=1).to_numpy()]
    return block.drop(block.index[empty]) if len(empty) else block


def _view(
    name: str, frame: pd.DataFrame, samples: pd.Index, kind: str | None, counts: bool
) -> View | None:
    if len(frame) < 3 or not frame.shape[1]:
        return None
    features, sources, family = frame.columns, np.arange(frame.shape[1]), "numeric"
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in set(frame.dtypes.to_numpy())]
    if any(numeric) and not all(numeric) and kind != "categorical":
        text = frame.select_dtypes(exclude=["number", "bool"]).columns
        raise DataError(
            f"Block '{name}' mixes numbers with text, in {examples(text)}. Convert those "
            "features to numbers, or give them a block of their own."
        )
    if kind == "categorical" or not any(numeric):
        (x, features, sources), family = _levels(frame), "categorical"
    else:
        x = frame.to_numpy(dtype=float, na_value=np.nan)
    _check_values(name, x, frame.index, features, kind)
    if kind == "counts" and counts:
        family = "counts"
    elif kind == "counts":
        x = np.log2((x + 0.5) / (np.nansum(x, axis=1, keepdims=True) + 1) * 1e6)
    elif family == "numeric" and _is_binary(x[:, :1]) and _is_binary(x):
        family = "binary"

    means, variances = column_moments(x)
    keep = np.flatnonzero(variances > 0)
    if not len(keep):
        return None
    return View(
        name=name,
        rows=samples.get_indexer(frame.index),
        values=x if len(keep) == x.shape[1] else x[:, keep],
        features=features[keep],
        means=means[keep],
        scales=np.sqrt(variances[keep]),
        family=family,
        sources=sources[keep],
    )


def _is_binary(x: np.ndarray) -> bool:
    return bool(np.all((x == 0) | (x == 1) | np.isnan(x)))


def _levels(frame: pd.DataFrame) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Return one 0/1 column per level, its name, and the position of its feature."""
    columns, names, sources = [], [], []
    for position, (feature, column) in enumerate(frame.items()):
        codes, levels = pd.factorize(column)
        for code, level in enumerate(levels):
            columns.append(np.where(codes < 0, np.nan, codes == code))
            names.append(
                f"{feature}={level:g}" if isinstance(level, float) else f"{feature}={level}"
            )
            sources.append(position)
    return np.column_stack(columns), pd.Index(names), np.array(sources)


def _check_values(
    name: str, x: np.ndarray, samples: pd.Index, features: pd.Index, kind: str | None
) -> None:
    wrong = np.isinf(x) | (x < 0) if kind == "counts" else np.isinf(x)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise DataError(
            f"Block '{name}' holds {x[row, column]:g} for sample '{samples[row]}', feature "
            f"'{features[column]}'. Correct it, or mark it as missing."
        )


def _check_linked(views: list[View]) -> None:
    """Refuse blocks that no shared sample ties together: they would be the clusters."""
    linked, waiting = views[0].rows, views[1:]
    while reached := [view for view in waiting if np.isin(view.rows, linked).any()]:
        linked = np.concatenate([linked, *(view.rows for view in reached)])
        waiting = [view for view in waiting if all(view is not other for other in reached)]
    if waiting:
        raise DataError(
            f"Block {examples(view.name for view in waiting)} shares no sample with "
            f"'{views[0].name}'. Check that the blocks name their samples alike."
        )


def _check_distinct(views: list[View], samples: pd.Index) -> None:
    """Warn of samples with the same numbers throughout a block: most likely one sample twice."""
    for view in views:
        if view.discrete or len(view.features) < 10:
            continue
        spread = view.values[:, :: max(1, len(view.features) // 50)]
        if len(np.unique(spread)) < len(spread):
            continue  # Calls and dosages repeat by chance.
        repeated = pd.Index([row.tobytes() for row in spread]).duplicated(keep=False)
        if repeated.any():
            warn(
                f"Samples {examples(samples[view.rows[repeated]])} have another sample's values "
                f"in block '{view.name}'. Duplicates make clusters look firmer than they are; "
                "`exclude` them."
            )
