"""Drop features that carry nothing, and those that the config filters out."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import DISCRETE, EXPRESSION, GERMLINE
from omicsweave.errors import InputError
from omicsweave.io.matrix import by_row
from omicsweave.numerics.scaling import column_moments
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.recipe import m_values, most_variable

FREQUENCY_RATIO, UNIQUE_SHARE = 19, 0.1
DEFAULT_MISSING = 0.5
#: Under a detection limit a feature may be present in one group alone. It stays if this many
#: samples, and this share of them, show it.
LEAST_SEEN, LEAST_SEEN_SHARE = 3, 0.1
#: Columns of a matrix's annotation that doom a feature, and why.
FLAGS = {"masked": "listed in the mask", "incomplete": "has a missing value in the file"}


def near_zero_variance(values: np.ndarray) -> np.ndarray:
    """Mark the rows that caret's ``nearZeroVar`` drops.

    Those have one value, or at most 10% distinct values of which the commonest is over 19 times
    as frequent as the next. Missing values count only towards the number of samples.
    """
    ordered = np.sort(values, axis=1)
    distinct = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    marks = distinct == 1
    for row in np.flatnonzero(~marks & (distinct <= UNIQUE_SHARE * values.shape[1] + 1e-9)):
        seen = ordered[row][~np.isnan(ordered[row])]
        second, first = np.sort(np.unique(seen, return_counts=True)[1])[-2:]
        marks[row] = first > FREQUENCY_RATIO * second
    return marks


class Sieve:
    """Applies a block's filters in turn, and counts the features and variance that each keeps."""

    def __init__(self, block: Draft, tumours: np.ndarray) -> None:
        self.block, self.matrix, self.kind = block, block.matrix, block.kind
        self.options: Mapping[str, Any] = block.spec["filter"] or {}
        self.tumours = np.flatnonzero(tumours | ~tumours.any())
        self.kept = np.ones(len(self.matrix.features), dtype=bool)
        self.variances = by_row(lambda x: column_moments(x.T, self.tumours)[1], self.matrix.values)
        self.total = self.variances.sum()
        self.steps = [{"step": "as read", "features": len(self.kept), "variance_kept": 1.0}]
        block.record("filters", self.steps)

    def drop(self, marks: Any, reason: str) -> None:
        """Drop the marked features, unless an earlier filter has."""
        lost = self.kept & np.asarray(marks, dtype=bool)
        if not lost.any():
            return
        self.kept &= ~lost
        if not self.kept.any():
            raise InputError(
                f"{self.block} ({self.matrix.label}) has no feature left: the last "
                f"{lost.sum():,} were dropped as '{reason}'. Check the file and its `filter`."
            )
        self.block.dropped("feature", self.matrix.features[lost], reason)
        share = self.variances[self.kept].sum() / self.total if self.total else 1.0
        left = int(self.kept.sum())
        self.steps.append({"step": reason, "features": left, "variance_kept": share})

    def apply(self) -> None:
        """Cut the matrix to the features that are left."""
        self.matrix.keep_features(self.kept)
        self.variances, self.kept = self.variances[self.kept], self.kept[self.kept]

    def finish(self) -> None:
        """Hand on the variances, if they still hold, and record the filters that dropped any."""
        if not self.block.facts["combat"]:
            self.block.spread = self.tumours, self.variances
        if reasons := "; ".join(str(step["step"]) for step in self.steps[1:]):
            self.block.did(f"filtered to {len(self.kept):,} (dropped: {reasons})")

    def _by_row(self, statistic: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a statistic of each feature among the tumours."""
        return by_row(lambda x: statistic(x.take(self.tumours, axis=1)), self.matrix.values)

    def drop_uninformative(self) -> None:
        """Apply the filters that do not depend on batch correction."""
        matrix, options = self.matrix, self.options
        raw = matrix.layers.get("counts", matrix.values)
        for flag, reason in FLAGS.items():
            if flag in matrix.annotation:
                self.drop(matrix.annotation[flag], reason)
        if options.get("drop_sex_chromosomes"):
            self._drop_sex_chromosomes()
        if self.kind not in GERMLINE:
            self._drop_constant(raw)
        if not options:
            return
        limit = options["max_missing"]
        if limit is None and self.block.limits is not None:
            n = raw.shape[1]
            least = min(max(LEAST_SEEN, math.ceil(LEAST_SEEN_SHARE * n)), math.ceil(n / 2))
            seen = by_row(lambda x: (~np.isnan(x)).sum(axis=1), raw)
            self.drop(seen < least, f"detected in fewer than {least} samples")
        elif limit is None and self.kind not in (*DISCRETE, *GERMLINE, "continuous"):
            limit = DEFAULT_MISSING
        if limit is not None:
            missing = self._by_row(lambda x: np.count_nonzero(np.isnan(x), axis=1) / x.shape[1])
            self.drop(missing > limit, f"missing in over {limit:.0%} of samples")
        if (zeros := options["max_zeros"]) is not None:
            self.drop(
                by_row(lambda x: (x == 0).sum(axis=1), raw) > zeros, f"zero in over {zeros} samples"
            )
        if (least := options["min_cpm"]) is not None:
            self._needs_kind("min_cpm", "counts")
            cpm = column_moments((raw * (1e6 / np.nansum(raw, axis=0))).T)[0]
            self.drop(cpm < least, f"below {least:g} counts per million")
        wanted = options["near_zero_variance"]
        if wanted or (wanted is None and self.kind in EXPRESSION):
            self.drop(by_row(near_zero_variance, raw), "near-zero variance")

    def drop_invariable(self, genes: pd.Series | None) -> None:
        """Apply the filters on spread. Features on ``genes`` are spared by ``most_variable``."""
        options = self.options
        if (least := options.get("min_iqr")) is not None:
            self.drop(~(self._by_row(_iqr) > least), f"IQR not above {least:g}")
        if limit := options.get("most_variable"):
            scaled = m_values if self.kind == "methylation" else np.asarray
            variances = self._by_row(lambda x: column_moments(scaled(x).T)[1])
            chosen = np.zeros_like(self.kept)
            chosen[most_variable(np.where(self.kept, variances, 0), limit=limit)] = True
            if genes is not None:
                chosen |= self.matrix.annotation["gene"].isin(genes.dropna()).to_numpy()
            self.drop(~chosen, f"not among the {limit:,} most variable")
        if (most := options.get("max_abs_m")) is not None:
            self._needs_kind("max_abs_m", "methylation")
            means = self._by_row(lambda x: column_moments(m_values(x).T)[0])
            self.drop(np.abs(means) >= most, f"absolute mean M-value of {most:g} or more")

    def _drop_constant(self, raw: np.ndarray) -> None:
        # Only a feature without variance can be constant, unless normalising gave it some.
        rows = slice(None) if raw is not self.matrix.values else np.flatnonzero(self.variances == 0)
        high, low = np.ones(len(raw)), np.zeros(len(raw))
        high[rows], low[rows] = np.fmax.reduce(raw[rows], axis=1), np.fmin.reduce(raw[rows], axis=1)
        self.drop(np.isnan(high), "no values")
        self.drop(high == low, "constant")

    def _drop_sex_chromosomes(self) -> None:
        chromosomes = self.matrix.annotation["chromosome"]
        if chromosomes.isna().all():
            raise InputError(
                f"blocks.{self.block.name}.filter: `drop_sex_chromosomes` needs the features' "
                "chromosomes, and none is known. Give a `probe_map` or `positions`."
            )
        self.drop(chromosomes.isin(["X", "Y"]), "on a sex chromosome")

    def _needs_kind(self, key: str, kind: str) -> None:
        if self.kind != kind:
            raise InputError(
                f"blocks.{self.block.name}.filter: `{key}` is for blocks of kind {kind}."
            )


def _iqr(values: np.ndarray) -> np.ndarray:
    spread = np.subtract(*np.quantile(values, [0.75, 0.25], axis=1))
    gaps = np.isnan(spread) & ~np.isnan(values).all(axis=1)
    if gaps.any():
        spread[gaps] = np.subtract(*np.nanquantile(values[gaps], [0.75, 0.25], axis=1))
    return spread
