"""A cohort's copy number, read once: its arms, its peaks, and the genes in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsweave.drivers.core.assay import Assay
from omicsweave.drivers.core.calls import DIRECTIONS
from omicsweave.drivers.core.positions import Atlas
from omicsweave.drivers.core.tails import FLOOR, count_tail
from omicsweave.drivers.methods.copy_number_peaks.focal import Peak, find_peaks, focal_events
from omicsweave.drivers.methods.copy_number_peaks.targets import (
    FRAGILE_LENGTH,
    candidates,
    in_desert,
)
from omicsweave.errors import DataError, NotApplicable, examples, warn
from omicsweave.io.genes import plain_chromosomes
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.scores.arms import Profiles, as_segments, cut_into_arms

#: The columns of a SEG file, by any of their usual headings.
SEGMENT_COLUMNS = {
    **dict.fromkeys(("sample", "id"), "sample"),
    **dict.fromkeys(("chromosome", "chrom"), "chromosome"),
    **dict.fromkeys(("start", "loc.start"), "start"),
    **dict.fromkeys(("end", "loc.end"), "end"),
    **dict.fromkeys(("markers", "num_probes", "num.mark"), "markers"),
    **dict.fromkeys(("value", "segment_mean", "seg.mean"), "value"),
}
#: Genes of no known place are set this far apart on a chromosome of this name, and count from
#: this log ratio.
NOWHERE, APART, HIGH_LEVEL = "unplaced", 2e6, 1.0
#: A peak is fragile if events in the other direction score this share of it.
OPPOSED = 0.5
#: With so many genes, a stretch that has none is known to be a gene desert.
WHOLE_GENOME = 10_000
#: The genome plot's resolution, in bases.
BIN = 1e6


def as_segment_table(table: Any) -> pd.DataFrame | None:
    """Return a table of segments under our headings, or None for tumours x genes."""
    if not isinstance(table, pd.DataFrame) or len(table.columns) > 100:
        return None
    named = table.rename(columns=lambda name: SEGMENT_COLUMNS.get(str(name).lower(), name))
    if "chromosome" not in named:
        return None
    if lacking := [name for name in ("sample", "start", "end", "value") if name not in named]:
        raise DataError(f"The table of segments has no column {examples(lacking)}.")
    codes, names = pd.factorize(named["chromosome"])
    plain = plain_chromosomes(pd.Series(names)).array
    return named.assign(chromosome=plain.take(codes, allow_fill=True))


@dataclass(frozen=True)
class Landscape:
    """The tumours' profiles, and the genes that a peak in them can be aimed at."""

    profiles: Profiles
    atlas: Atlas
    #: By gene, sorted: where its copy number is read, and whether it is too ``long`` to trust.
    genes: pd.DataFrame
    #: The log ratio beyond which an arm or a base is gained or lost.
    threshold: float

    @classmethod
    def of_segments(
        cls, segments: pd.DataFrame, atlas: Atlas, beside: pd.Index, threshold: float
    ) -> "Landscape":
        """Read segments. The genes are the coding ones, and those ``beside``."""
        if atlas.genome is None and atlas.species == "human":
            raise DataError('Segments need their build: give genome="GRCh37" or "GRCh38".')
        places = atlas.place(atlas.coding_genes(beside))
        return cls._of(cut_into_arms(segments, atlas.build), atlas, places, places, threshold)

    @classmethod
    def of_genes(
        cls, ratios: Assay, samples: pd.Index, atlas: Atlas, threshold: float, scale: float = 1.0
    ) -> "Landscape":
        """Read gene-level values, or bins, each of which stands for the stretch around it."""
        first = np.flatnonzero(~ratios.genes.duplicated())
        places, build = atlas.place(ratios.genes[first]).sort_index(), atlas.build
        middle = places[["start", "end"]].mean(axis=1)
        points = places.assign(start=middle, end=middle)
        values = ratios.take(ratios.locate(places.index, places.index), samples)
        values *= scale
        if middle.notna().mean() < 0.5:
            # No arm can be taken out, so only high-level changes count. Genes that have them in
            # the same tumours are set side by side, and so make one peak.
            values *= np.abs(values) >= HIGH_LEVEL
            pattern = np.sign(np.nan_to_num(values.T[np.argsort(samples)]))
            middle, build = APART * (1 + np.argsort(np.lexsort(pattern))), None
            points = points.assign(chromosome=NOWHERE, start=middle, end=middle)
        segments = as_segments(pd.DataFrame(values.T, samples, copy=False), points)
        unknown, lengths = places["gene_type"].isna(), places["end"] - places["start"]
        if unknown.mean() > 0.5 and lengths.median() > FRAGILE_LENGTH:  # These are bins.
            places = points = atlas.place(atlas.coding_genes(places.index[:0]))
        elif build is not None and len(places) < WHOLE_GENOME:
            warn(
                f"Copy number covers only {len(places):,} genes, so a peak's true target may be a "
                "neighbour that was not measured. If you have segments, give those."
            )
        return cls._of(cut_into_arms(segments, build), atlas, places, points, threshold)

    @classmethod
    def _of(
        cls,
        profiles: Profiles,
        atlas: Atlas,
        places: pd.DataFrame,
        at: pd.DataFrame,
        threshold: float,
    ) -> Self:
        if profiles.pieces.empty:
            raise NotApplicable("No copy number lies on a known chromosome.")
        long = places["end"] - places["start"] > FRAGILE_LENGTH
        genes = at[["chromosome", "start", "end"]].assign(long=long).dropna()
        measured = genes["chromosome"].isin(profiles.arms["chromosome"])
        return cls(profiles, atlas, genes[measured], threshold)

    @property
    def placed(self) -> bool:
        """Whether the genes have their true places."""
        return NOWHERE not in self.profiles.arms.index

    @cached_property
    def events(self) -> dict[str, pd.DataFrame]:
        """The focal events in each direction."""
        return {name: focal_events(self.profiles, sign) for name, sign in DIRECTIONS.items()}

    @cached_property
    def _found(self) -> list[tuple[Peak, str]]:
        found = [
            (p, way) for way in DIRECTIONS for p in find_peaks(self.events[way], self.profiles)
        ]
        return sorted(found, key=lambda item: (item[0].log_expected, -item[0].score))

    @cached_property
    def cuts(self) -> pd.Series:
        """For each gene that holds the summit of a loss, the position of the strongest one.

        Losing any part can disable a gene, so its losses are read there too.
        """
        cuts, on = np.full(len(self.genes), np.nan), self.genes["chromosome"]
        starts, ends = (self._along(on, self.genes[edge]) for edge in ("start", "end"))
        offsets = self._along(self.profiles.arms["chromosome"], 0)
        for peak, way in reversed(self._found):
            if way == "loss":
                summit = offsets[peak.arm] + int(peak.summit)
                cuts[(starts < summit) & (summit < ends)] = int(peak.summit)
        return pd.Series(cuts, self.genes.index)

    def peaks(self, means: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the peaks, strongest first, and a row for each ``gene`` in each ``peak``.

        A gene has its ``odds`` of being the target. It is ``silent`` if it is seldom expressed,
        by the shipped table and the cohort's ``means``. Both have ``fragile``: the place breaks
        easily, which is no sign of selection.
        """
        found = self._found
        fields = ["arm", "start", "end", "summit", "score", "n_focal", "log_expected"]
        table = pd.DataFrame([[getattr(p, f) for f in fields] for p, _ in found], columns=fields)
        arms = self.profiles.arms.iloc[table.pop("arm").astype(int)]
        expected = (len(DIRECTIONS) * np.exp(table.pop("log_expected").astype(float))).clip(FLOOR)
        peaks = pd.DataFrame(
            {
                "direction": pd.array([way for _, way in found], dtype="str"),
                "chromosome": arms["chromosome"].to_numpy(),
                "arm": arms.index.astype("str"),
                **table.astype(dict.fromkeys(["start", "end", "summit", "n_focal"], int)),
                "score": table["score"].astype(float) / len(self.profiles.samples),
                "focal_share": table["n_focal"].astype(float) / len(self.profiles.samples),
                "p_value": expected.clip(upper=1),
                "q_value": (expected / (table.index + 1))[::-1].cummin().clip(upper=1),
            }
        )
        summits = peaks.assign(start=peaks["summit"], end=peaks["summit"])
        peaks.insert(3, "cytoband", self.atlas.bands(summits))
        on, parts = dict(list(self.genes.groupby("chromosome"))), []
        barren = np.zeros(len(peaks), dtype=bool)
        for at, (peak, way) in enumerate(found):
            genes = on.get(peaks["chromosome"][at], self.genes[:0])
            own = candidates(peak, genes, DIRECTIONS[way])
            if way == "loss" and self.placed and len(self.genes) >= WHOLE_GENOME:
                barren[at] = own.empty or in_desert(peak.summit, genes)
            parts.append((own[own["long"]] if barren[at] else own).assign(peak=at))
        nothing = pd.DataFrame(columns=["odds", "long", "peak"], index=self.genes.index[:0])
        nothing = nothing.astype({"odds": float, "long": bool, "peak": int})
        targets = pd.concat([nothing, *parts]).rename_axis("gene").reset_index()
        targets["silent"] = self.atlas.seldom_expressed(pd.Index(targets["gene"]), means)
        # Selection pushes one way, while a place that breaks easily is both gained and lost.
        gain, loss = (table["recurrence"] for table in self.recurrence(summits).values())
        lost = peaks["direction"] == "loss"
        peaks["fragile"] = barren | (gain.where(lost, loss) > OPPOSED * peaks["score"])
        in_long_gene = targets.pop("long") & lost.to_numpy()[targets["peak"]]
        targets["fragile"] = in_long_gene | peaks["fragile"].to_numpy()[targets["peak"]]
        return peaks, targets

    def _along(self, chromosomes: pd.Series, positions: Any) -> np.ndarray:
        """Lay the chromosomes end to end."""
        names = pd.Index(self.profiles.arms["chromosome"].unique())
        return names.get_indexer(chromosomes) * 1e10 + np.asarray(positions, dtype=float)

    def _spans(self, pieces: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        offsets = self._along(self.profiles.arms["chromosome"], 0)[pieces["arm"]]
        return offsets + pieces["start"].to_numpy(), offsets + pieces["end"].to_numpy()

    def _middles(self, places: pd.DataFrame) -> np.ndarray:
        return self._along(places["chromosome"], (places["start"] + places["end"]) // 2)

    def _steps(self, pieces: pd.DataFrame, amounts: Any = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Return where the pieces' ``amounts`` per tumour change, and each level, from 0 on."""
        (starts, ends), amounts = self._spans(pieces), np.broadcast_to(amounts, len(pieces))
        order = np.argsort(edges := np.append(starts, ends + 1))
        levels = np.append(0, np.append(amounts, -amounts)[order].cumsum())
        return edges[order], np.abs(levels).round(6) / len(self.profiles.samples)

    @cached_property
    def _curves(self) -> dict[str, dict[str, tuple[np.ndarray, np.ndarray]]]:
        pieces = self.profiles.pieces
        return {
            way: {
                "recurrence": self._steps(self.events[way], self.events[way]["weight"]),
                "focal_share": self._steps(self.events[way]),
                "altered_share": self._steps(pieces[sign * pieces["value"] > self.threshold]),
            }
            for way, sign in DIRECTIONS.items()
        }

    def places(self, cuts: pd.Series) -> pd.DataFrame:
        """Return where these genes are read: at the position given, or else over their length."""
        own = self.genes.reindex(cuts.index)
        return own.assign(start=cuts.fillna(own["start"]), end=cuts.fillna(own["end"]))

    def values_at(self, places: pd.DataFrame, pieces: pd.DataFrame, column: str) -> pd.DataFrame:
        """Return tumours x places: a column of the piece at the middle of each, NaN without one."""
        middles, samples = self._middles(places), self.profiles.samples
        (starts, ends), values = self._spans(pieces), pieces[column].to_numpy()
        table = np.full((len(samples), len(places)), np.nan)
        for sample, own in pieces.groupby("sample").indices.items():
            at = own[(np.searchsorted(starts[own], middles, "right") - 1).clip(0)]
            inside = (starts[at] <= middles) & (middles <= ends[at])
            table[sample] = np.where(inside, values[at], np.nan)
        return pd.DataFrame(table, samples, places.index, copy=False)

    def recurrence(self, places: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return, by direction, the mean focal weight and the shares of tumours at each place."""
        middles, tables = self._middles(places), {}
        for way, curves in self._curves.items():
            columns = {name: y[x.searchsorted(middles, "right")] for name, (x, y) in curves.items()}
            tables[way] = pd.DataFrame(columns, places.index)
        return tables

    @property
    def track(self) -> pd.DataFrame:
        """`recurrence` at each megabase, for the genome plot."""
        arms = self.profiles.arms
        starts = [np.arange(arm.start, arm.end, BIN).astype(int) for arm in arms.itertuples()]
        places = arms.loc[arms.index.repeat(list(map(len, starts))), ["chromosome"]]
        places = places.assign(start=np.concatenate(starts)).reset_index(drop=True)
        by_way = self.recurrence(places.assign(end=places["start"]))
        return places.join([table.add_prefix(f"{way}_") for way, table in by_way.items()])

    @property
    def tumours(self) -> pd.DataFrame:
        """Each tumour's share of the genome that is gained, lost and either. X is left out."""
        pieces, samples = self.profiles.pieces, self.profiles.samples
        counted = (self.profiles.arms["chromosome"] != "X").to_numpy()[pieces["arm"]]
        whole, gained, lost = (
            np.bincount(pieces["sample"], pieces["length"] * counted * which, len(samples))
            for which in (True, pieces["value"] > self.threshold, pieces["value"] < -self.threshold)
        )
        shares = {"altered": gained + lost, "gained": gained, "lost": lost}
        table = pd.DataFrame(shares, samples.rename("sample")).add_prefix("fraction_")
        return table.div(np.maximum(whole, 1), axis=0)

    def arms(self, fdr: float) -> pd.DataFrame:
        """Test whether an arm changes in more tumours than their other arms would suggest."""
        levels, tables = self.profiles.levels.drop(columns=NOWHERE, errors="ignore"), []
        seen = levels.notna().to_numpy()
        tumour, arm = np.nonzero(seen)
        for way, sign in DIRECTIONS.items():
            altered = (sign * levels > self.threshold).to_numpy()
            chances = (altered.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[tumour]
            columns = {
                "arm": levels.columns.astype("str"),
                "direction": way,
                "n_altered": altered.sum(axis=0),
                "altered_share": altered.sum(axis=0) / np.maximum(seen.sum(axis=0), 1),
                "expected": np.bincount(arm, chances, levels.shape[1]),
                "p_value": count_tail(arm, chances, altered.sum(axis=0)),
            }
            tables.append(pd.DataFrame(columns))
        table = pd.concat(tables).sort_values("p_value", kind="stable", ignore_index=True)
        q = benjamini_hochberg(table["p_value"])
        return table.assign(q_value=q, listed=q < fdr)
