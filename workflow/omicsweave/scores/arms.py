"""Copy number cut into chromosome arms, and each sample's level on each arm."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.cohort import Block
from omicsweave.io.genes import genome_order
from omicsweave.io.genome import arms as human_arms

#: Short arms that hold little but repeats, and Y, whose level says more of sex than of a tumour.
UNREAD = ["13p", "14p", "15p", "21p", "22p", "Yp", "Yq", "Y", "MT"]
#: A segment of fewer markers is as likely a faulty probe as a change.
MIN_MARKERS = 5
#: Values that were never segmented are averaged over neighbours until they make about so many
#: pieces in all, but no fewer than so many in a sample.
MAX_PIECES, MIN_PIECES = 500_000, 500
#: With fewer arms, a sample's median is no estimate of its usual copy number.
MIN_ARMS_TO_CENTRE = 10
#: The log ratio that one step of a call stands for, where there are only calls.
CALL_STEP = 0.5


@dataclass(frozen=True)
class Profiles:
    """The samples' copy number, as stretches of one value that each lie on one arm."""

    samples: pd.Index
    #: By name, in genome order: ``chromosome``, and the ``start`` and ``end`` of what was measured.
    arms: pd.DataFrame
    #: ``sample`` and ``arm`` (positions in the above), ``start``, ``end``, ``length`` and
    #: ``value``: the log ratio less the sample's median. Sorted by the first three.
    pieces: pd.DataFrame

    @cached_property
    def cell(self) -> np.ndarray:
        """Each piece's position in a flat table of samples x arms."""
        return (self.pieces["sample"] * len(self.arms) + self.pieces["arm"]).to_numpy()

    @cached_property
    def _ladder(self) -> "_Ladder":
        return _Ladder.of(self.cell, self.pieces, len(self.samples) * len(self.arms))

    def level(self, width: float = np.inf, sign: int = 1) -> np.ndarray:
        """Return, for each `cell`, the value that its highest ``width`` bases reach.

        A ``sign`` of -1 takes the lowest. At most half the arm counts, which gives its median.
        """
        return self._ladder.level(width, sign)

    @property
    def levels(self) -> pd.DataFrame:
        """Samples x arms: the median log ratio. X is left out, since it follows sex."""
        values = self.level().reshape(len(self.samples), len(self.arms))
        levels = pd.DataFrame(values, self.samples.rename("sample"), self.arms.index)
        return levels.loc[:, self.arms["chromosome"] != "X"]


@dataclass(frozen=True)
class _Ladder:
    """The pieces of each group in order of value, laid end to end."""

    values: np.ndarray
    reach: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, group: np.ndarray, pieces: pd.DataFrame, count: int) -> "_Ladder":
        values, lengths = pieces["value"].to_numpy(), pieces["length"].to_numpy()
        order = np.lexsort((values, group))
        reach, totals = lengths[order].cumsum(), np.bincount(group, lengths, count)
        return cls(np.append(values[order], np.nan), reach, totals)

    def level(self, width: float, sign: int) -> np.ndarray:
        depth = np.minimum(width, self.totals / 2)
        place = self.totals.cumsum() - (depth if sign > 0 else self.totals - depth)
        return np.where(self.totals > 0, self.values[np.searchsorted(self.reach, place)], np.nan)


def as_segments(values: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """Turn samples x features into segments, given each feature's ``chromosome`` and ``start``.

    A feature stands for all that is nearer to it than to its neighbours.
    """
    places = places.assign(middle=places[["start", "end"]].mean(axis=1), column=range(len(places)))
    places = places.dropna(subset=["chromosome", "middle"]).sort_index(kind="stable")
    places = places.iloc[genome_order(places.assign(start=places["middle"]))]
    matrix, parts = values.to_numpy(dtype=float), []
    allowed = max(MAX_PIECES, MIN_PIECES * len(matrix))
    for name, own in places.groupby("chromosome", sort=False):
        x, middles = matrix[:, own["column"]], own["middle"].to_numpy()
        ends = [min(own["start"].min(), middles[0]), np.fmax(own["end"].max(), middles[-1]) + 1]
        edges = np.rint(np.insert(ends, 1, (middles[1:] + middles[:-1]) / 2))
        changes = np.diff(x, axis=1, prepend=np.nan) != 0
        if (step := int(changes.sum() / len(own) * len(places) / allowed) + 1) > 1:
            firsts, seen = np.arange(0, len(own), step), np.isfinite(x)
            sums, counts = (np.add.reduceat(v, firsts, 1) for v in (np.where(seen, x, 0), 1 * seen))
            x, edges = sums / np.where(counts, counts, np.nan), np.append(edges[firsts], edges[-1])
            changes = np.diff(x, axis=1, prepend=np.nan) != 0
        row, first = np.nonzero(changes)
        after = np.append(first[1:], 0)
        columns = {"start": edges[first], "end": edges[np.where(after, after, -1)] - 1}
        sample = pd.Categorical.from_codes(row, values.index)
        parts.append({"sample": sample, "chromosome": name, **columns, "value": x[row, first]})
    empty = pd.DataFrame(columns=["sample", "chromosome", "start", "end", "value"])
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True) if parts else empty


def cut_into_arms(segments: pd.DataFrame, genome: str | None) -> Profiles:
    """Cut segments at the centromeres of a human ``genome``, or without one at none."""
    usable = np.isfinite(segments["value"].to_numpy(dtype=float))
    if "markers" in segments and segments["markers"].median() > 2 * MIN_MARKERS:
        usable &= ~(segments["markers"] < MIN_MARKERS).to_numpy()
    segments = segments[usable]
    sample, samples = pd.factorize(segments["sample"])
    samples, places = pd.Index(list(samples)).sort_values(return_indexer=True)
    sample = np.argsort(places)[sample]
    by_chromosome = segments.groupby("chromosome").indices
    if genome is None:
        whole = pd.DataFrame({"chromosome": list(by_chromosome), "start": 0, "end": np.inf})
        arms = whole.set_axis(whole["chromosome"].to_numpy()).iloc[genome_order(whole)]
    else:
        arms = human_arms(genome)
    start, end, value = (segments[c].to_numpy(dtype=float) for c in ("start", "end", "value"))
    parts = [np.zeros((0, 5))]
    extents: dict[str, tuple[str, float, float]] = {}
    for name, chromosome, low, high in arms.drop(UNREAD, errors="ignore").itertuples():
        rows = by_chromosome.get(chromosome, np.zeros(0, dtype=int))
        rows = rows[(start[rows] <= high) & (end[rows] >= np.maximum(start[rows], low))]
        if len(rows):
            first, last = np.maximum(start[rows], low), np.minimum(end[rows], high)
            arm = np.full(len(rows), len(extents))
            parts.append(np.column_stack([sample[rows], arm, first, last, value[rows]]))
            extents[name] = (chromosome, first.min(), last.max())
    table = np.concatenate(parts)
    table, columns = table[np.lexsort(table.T[2::-1])], ["sample", "arm", "start", "end", "value"]
    pieces = pd.DataFrame(table, columns=columns).astype({"sample": int, "arm": int})
    pieces["length"] = pieces["end"] - pieces["start"] + 1
    if len(extents) >= MIN_ARMS_TO_CENTRE:
        owner = pieces["sample"].to_numpy()
        pieces["value"] -= _Ladder.of(owner, pieces, len(samples)).level(np.inf, 1)[owner]
    measured = pd.DataFrame.from_dict(extents, "index", columns=["chromosome", "start", "end"])
    return Profiles(samples, measured, pieces)


def cohort_arms(blocks: Mapping[str, Block], species: str = "human") -> pd.DataFrame | None:
    """Return `arm_scores` of the first block of log ratios, or else of calls, that has any."""
    fitting = (block for kind in COPY_NUMBER for block in blocks.values() if block.kind == kind)
    tables = (arm_scores(block, species) for block in fitting)
    return next((table for table in tables if table is not None), None)


def arm_scores(block: Block, species: str = "human") -> pd.DataFrame | None:
    """Return samples x arms (``1p`` to ``22q``): the median log ratio, less the sample's own.

    Segments are used if the block has them. A step of a call counts as a log ratio of 0.5. Mouse
    chromosomes are not cut. The answer is None if no position is known.
    """
    segments = block.records
    if segments is None:
        segments = as_segments(block.values, block.features)
    genome = (block.genome or "GRCh38") if species == "human" else None
    levels = cut_into_arms(segments, genome).levels.reindex(block.values.index.rename("sample"))
    if block.kind == "copy_number_calls":
        levels *= CALL_STEP
    return None if levels.empty else levels
