"""The entrance of every subtype method: checked blocks as arrays, in one order of samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import as_blocks
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.scaling import column_moments
from omicsweave.subtypes.core.encoding import Encoded, encode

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
    #: As in `Encoded`.
    family: str
    sources: np.ndarray

    @property
    def discrete(self) -> bool:
        """Whether its values are 0 or 1."""
        return self.family in ("binary", "categorical")

    @cached_property
    def coarse(self) -> bool:
        """Whether it takes only a few values, as mutations and copy-number calls do."""
        return self.discrete or len(np.unique(self.values[:, :50])) <= MAX_LEVELS

    def centred(self, *, scale: bool = True) -> np.ndarray:
        """Return centred values, by default scaled to variance 1, with NaN kept.

        A rare 0/1 feature is scaled as if 5% of the samples had it, or its few would be outliers.
        """
        x = self.values - self.means
        if scale:
            x /= self._divisors
        return x

    @property
    def _divisors(self) -> np.ndarray:
        floor = min(np.sqrt(0.05 * 0.95), self.scales.max()) if self.discrete else 0.0
        return np.maximum(self.scales, floor)

    def restored(self, z: np.ndarray) -> np.ndarray:
        """Put standardised values back on the block's own scale."""
        return z * self._divisors + self.means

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
    #: The samples in the order given, which results go back to, and their positions.
    given: pd.Index
    order: np.ndarray

    @property
    def n(self) -> int:
        """The number of samples."""
        return len(self.samples)


def as_views(data: Any, kinds: Mapping[str, str] | None = None, *, counts: bool = False) -> Views:
    """Check blocks and line them up by sample id; `encode` explains ``kinds`` and ``counts``."""
    blocks, kinds = as_blocks(data), kinds or {}
    return _line_up({n: encode(n, x, kinds.get(n), counts=counts) for n, x in blocks.items()})


def _line_up(blocks: Mapping[str, Encoded]) -> Views:
    # Plain lists: on a hundred samples, pandas' set operations would cost as much as the method.
    given = list(dict.fromkeys(chain(*(block.samples for block in blocks.values()))))
    check_size(len(given), None)
    position = {sample: at for at, sample in enumerate(sorted(given, key=str))}
    views = [_view(name, block, position) for name, block in blocks.items()]
    usable = [view for view in views if view is not None]
    if idle := [name for name, view in zip(blocks, views, strict=True) if view is None]:
        cause = f"Block {examples(idle)} has no feature that varies over three or more samples"
        if not usable:
            raise DataError(f"{cause}, so there is nothing to cluster.")
        warn(f"{cause}, and was left out.")
        return _line_up({view.name: blocks[view.name] for view in usable})
    samples, order = pd.Index(list(position), name="sample"), np.array([position[s] for s in given])
    _check_linked(usable)
    _check_distinct(usable, samples)
    return Views(samples, usable, samples[order], order)


def check_size(n: int, k: int | None) -> None:
    """Refuse too few samples for any clustering, or for k clusters."""
    if n < MIN_SAMPLES:
        raise DataError(f"Clustering needs at least {MIN_SAMPLES} samples; found {n}.")
    if k is not None and k >= n:
        raise DataError(f"k is {k}, but there are {n} samples. Choose k from 2 to {n - 1}.")


def without_gaps(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return values with 0 for NaN, and 1 where observed. If all are, one column stands for all."""
    gaps = np.isnan(x)
    return np.where(gaps, 0.0, x), (~gaps).astype(float) if gaps.any() else np.ones((len(x), 1))


def candidate_ks(n: int, k: int | None, max_k: int) -> list[int]:
    """Check ``k``, and return the numbers of clusters to try, which include it."""
    check_size(n, k)
    if n < FEW_PER_CLUSTER * (k or 4):
        warn(f"With only {n} samples, the clusters may well be due to chance.")
    return sorted({*range(2, max(2, min(max_k, n // FEW_PER_CLUSTER)) + 1), k or 2})


def _view(name: str, block: Encoded, position: Mapping[Any, int]) -> View | None:
    if len(block.samples) < 3:
        return None
    rows, x = np.array([position[sample] for sample in block.samples]), block.values
    if (np.diff(rows) < 0).any():
        x = x[np.argsort(rows)]
    means, variances = column_moments(x)
    if not (keep := variances > 0).any():
        return None
    return View(
        name=name,
        rows=np.sort(rows),
        values=x if keep.all() else x[:, keep],
        features=block.features if keep.all() else block.features[keep],
        means=means[keep],
        scales=np.sqrt(variances[keep]),
        family=block.family,
        sources=block.sources[keep],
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
        if len(view.features) < 10:
            continue
        spread = view.values[:, :: max(1, len(view.features) // 50)]
        contents = [row.tobytes() for row in spread]
        # Calls and dosages repeat by chance.
        if len(set(contents)) < len(contents) and not view.coarse:
            repeated = pd.Index(contents).duplicated(keep=False)
            warn(
                f"Samples {examples(samples[view.rows[repeated]])} have another sample's values "
                f"in block '{view.name}'. Duplicates make clusters look firmer than they are; "
                "`exclude` them."
            )
