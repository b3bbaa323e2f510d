"""Focal events, which are left once the arms are taken out, and where they pile up."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from omicsweave.scores.arms import Profiles

#: A piece is measured against the level that these widths of its arm reach in the same tumour;
#: the first gives the arm's median. The narrower the event, the more of them it exceeds.
WIDTHS = (np.inf, 15e6, 5e6, 1.5e6)
#: In log ratio: an excess counts from here, and no more beyond there.
FOCAL_FROM, FOCAL_FULL = 0.1, 1.0
#: An event shorter than this counts in proportion: most such are inherited, or faulty probes.
FULL_LENGTH = 200_000
#: Pieces, and stretches of high score, are one if no more than this lies between them.
GAP = 500_000
#: Weights are whole multiples of this.
STEP = 0.025
#: Events are commoner near telomeres and centromeres. Each zone between these distances from the
#: one or the other has its own null.
ZONES = np.array([0, 0.5e6, 2e6, 6e6, 15e6])
#: Beyond those seen, each tumour is allowed an event of full weight at this share of the genome.
UNSEEN = 1e-4
#: The tilts over which Chernoff's bound is made least.
TILTS = np.geomspace(0.05, 60, 150)
#: A peak extends as far as the score is within this share of its summit's, or one tumour's weight.
DROP = 0.25
#: Peaks are sought until chance alone would give so many that are as high.
MOST_EXPECTED = 1.0
MOST_TESTS = 20_000


def focal_events(profiles: Profiles, sign: int) -> pd.DataFrame:
    """Return the pieces that stand above their arm, or for a ``sign`` of -1 below it.

    Each has a ``weight`` of at most 1, and the number of the ``event`` that it is part of.
    """
    value = sign * profiles.pieces["value"].to_numpy()
    excess = np.array([value - sign * profiles.level(w, sign)[profiles.cell] for w in WIDTHS])
    focal = (excess[0] > FOCAL_FROM) & (value > FOCAL_FROM)
    events = profiles.pieces[focal]
    apart = np.diff(profiles.cell[focal], prepend=-1) != 0
    event = (apart | (events["start"] - events["end"].shift() > GAP)).to_numpy().cumsum()
    # A change of one arm often runs a little past the centromere, where it is no event of its own.
    arms, arm = profiles.arms, events["arm"].to_numpy()
    side = _other_arm(profiles)[arm]
    low, high = arms[["start", "end"]].to_numpy()[arm].T
    reach = np.where(side > 0, high - events["end"], events["start"] - low)
    touching = (side != 0) & (reach <= GAP)
    joined = np.bincount(event, touching)[event] > 0
    across = value[focal] - sign * profiles.level()[profiles.cell[focal] + side]
    excess = np.fmin(excess[:, focal], np.where(joined, across, np.inf)).clip(0, FOCAL_FULL)
    size = np.minimum(np.bincount(event, events["length"])[event] / FULL_LENGTH, 1)
    weight = STEP * np.rint(size * excess.mean(axis=0) / STEP)
    # What is focal on both sides of it is one event.
    next_arm = (side < 0) & (np.diff(profiles.cell[focal], prepend=-2) == 1)
    event = event - (next_arm & touching & np.roll(touching, 1)).cumsum()
    return events.assign(event=event, weight=weight)[weight > 0].reset_index(drop=True)


def _other_arm(profiles: Profiles) -> np.ndarray:
    """Return the step from each arm to its chromosome's other: 1 from p, -1 from q, 0 if none."""
    names = profiles.arms["chromosome"]
    return np.select([names.duplicated(), names.duplicated(keep="last")], [-1, 1])


def _zone_edges(profiles: Profiles) -> np.ndarray:
    """Return, for each arm, the edges of its zones from the telomere to the centromere."""
    low, high = (profiles.arms[[side]].to_numpy(dtype=float) for side in ("start", "end"))
    depths = np.minimum(ZONES, (high + 1 - low) / 2)
    edges = np.hstack([low + depths, high + 1 - depths[:, ::-1]])
    return np.where(_other_arm(profiles)[:, None] > 0, edges, edges[:, ::-1])


@dataclass(frozen=True)
class Null:
    """How high the sum of weights would pile up if each tumour's events fell anywhere."""

    #: Zones x `TILTS`: a score, and the log of the number of peaks so high that a genome holds.
    scores: np.ndarray
    log_expected: np.ndarray

    @classmethod
    def of(cls, events: pd.DataFrame, profiles: Profiles) -> "Null":
        """Bound the chance of a score at one place, and multiply by the places where it rises."""
        weights = STEP * np.arange(round(FOCAL_FULL / STEP) + 1)
        tilted, shape = np.expm1(np.outer(weights, TILTS)), (len(profiles.samples), len(weights))
        cell = events["sample"].to_numpy() * shape[1] + np.rint(events["weight"] / STEP).astype(int)
        arm, start, end = (events[name].to_numpy() for name in ("arm", "start", "end"))

        def tally(amounts: np.ndarray) -> np.ndarray:
            return np.bincount(cell, amounts, shape[0] * shape[1]).reshape(shape).astype(float)

        rises, curves = tally(np.ones(len(events))) @ tilted, []
        for edges in pairwise(_zone_edges(profiles).T):
            low, high = np.sort(edges, axis=0)
            inside = np.minimum(end + 1, high[arm]) - np.maximum(start, low[arm])
            chances = tally(inside.clip(0)) / max((high - low).sum(), 1)
            chances[:, -1] += UNSEEN
            moments = 1 + chances @ tilted
            scores = ((chances * weights) @ (tilted + 1) / moments).sum(axis=0)
            tests = ((rises + tilted[-1] * UNSEEN) / moments).sum(axis=0).clip(len(low), MOST_TESTS)
            bound = np.log(moments).sum(axis=0) - TILTS * scores + np.log(tests)
            curves.append((scores, np.minimum.accumulate(bound)))
        return cls(*map(np.array, zip(*curves, strict=True)))

    def judge(self, scores: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """Return the log of the number of peaks so high that chance would give."""
        curves = zip(self.scores, self.log_expected, strict=True)
        return np.choose(zones, [np.interp(scores, *curve) for curve in curves])


@dataclass(frozen=True)
class Peak:
    """A stretch of one arm where focal events pile up."""

    arm: int
    start: float
    end: float
    summit: float
    score: float
    #: How far below ``score`` the boundaries lie.
    drop: float
    n_focal: int
    log_expected: float
    #: The chromosome's events that no higher peak has taken, and the numbers of those it takes.
    events: pd.DataFrame
    taken: np.ndarray


def find_peaks(events: pd.DataFrame, profiles: Profiles) -> list[Peak]:
    """Find the peaks; then again, against a null that is rid of the clear peaks' own events."""
    by_chromosome = events.groupby(pd.factorize(profiles.arms["chromosome"])[0][events["arm"]])

    def search(background: pd.DataFrame) -> list[Peak]:
        null, edges = Null.of(background, profiles), _zone_edges(profiles)
        return [peak for _, own in by_chromosome for peak in _peel(own, edges, null)]

    peaks = search(events)
    clear = [peak.taken for peak in peaks if peak.log_expected < np.log(0.01)]
    return search(events[~events["event"].isin(np.concatenate(clear))]) if clear else peaks


def _peel(events: pd.DataFrame, edges: np.ndarray, null: Null) -> Iterator[Peak]:
    """Yield a chromosome's highest peak, take its events away, and go on while any is left."""
    start, end, weight, event = (events[c].to_numpy() for c in ("start", "end", "weight", "event"))
    cuts, ends = np.unique([start, end + 1], return_inverse=True)
    first, after = ends.reshape(2, -1)
    middles = (cuts[1:] + cuts[:-1] - 1) / 2
    low, high = events["arm"].min(), events["arm"].max()
    arms = np.where(middles < edges[high].min(), low, high)
    depths = np.abs(np.column_stack([middles, edges[arms, 1:-1]]) - edges[arms, :1])
    zones = (depths[:, :1] >= depths[:, 1:]).sum(axis=1)
    left = np.ones(len(events), dtype=bool)
    while left.any():
        steps = [np.bincount(side, weight * left, len(cuts)) for side in (first, after)]
        scores = (steps[0] - steps[1]).cumsum()[:-1].round(6)
        judged = null.judge(scores, zones)
        passing = (judged <= np.log(MOST_EXPECTED)) & (scores > 0)
        if not passing.any():
            return
        top = int((scores * passing).argmax())
        drop = max(DROP * scores[top], weight[left & (first <= top) & (after > top)].mean())
        high_enough = np.flatnonzero(scores > scores[top] - drop)
        stretch = np.append(0, cuts[high_enough[1:]] - cuts[high_enough[:-1] + 1] > GAP).cumsum()
        own = high_enough[stretch == stretch[np.searchsorted(high_enough, top)]]
        top, level = own[scores[own].argmax()], judged[own].min()
        own = own[scores[own] > scores[top] - drop]
        covering = left & (first <= top) & (after > top)
        taken = np.unique(event[left & (first <= own[-1]) & (after > own[0])])
        bounds = cuts[own[0]], cuts[own[-1] + 1] - 1, middles[top]
        n_focal = covering.sum()
        yield Peak(arms[top], *bounds, scores[top], drop, n_focal, level, events[left], taken)
        left &= ~np.isin(event, taken)
