"""Seek gaps between clusters, in each block and in all together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from omicsweave.subtypes.core.views import MIN_SAMPLES, View, Views
from omicsweave.subtypes.methods.subtype_consensus.gaps import (
    Chance,
    barriers,
    gap_depth,
    positions,
)
from omicsweave.subtypes.methods.subtype_consensus.space import Kernel, Space
from omicsweave.subtypes.methods.subtype_consensus.splits import SAMPLES_PER_AXIS
from omicsweave.subtypes.settings import GAP_P

TOGETHER = "all blocks"
#: Once there is some gap, two clusters are apart if theirs has this p-value.
APART_P = 0.02


@dataclass(frozen=True)
class Place:
    """Somewhere to look for a gap: samples that have all of some blocks, with nothing imputed."""

    name: str
    blocks: list[str]
    rows: np.ndarray
    points: np.ndarray

    def only(self, samples: np.ndarray) -> "Place":
        """Keep some of the samples."""
        kept = np.isin(self.rows, samples)
        return replace(self, rows=self.rows[kept], points=self.points[kept])

    def areas(self, members: np.ndarray) -> np.ndarray:
        """Return, for samples x sets, the chance that a left-out member is beyond a non-member."""
        sides = members[self.rows]
        along, sizes = positions(self.points, sides), sides.sum(axis=0)
        # A tie counts against the set.
        ranks = np.argsort(np.lexsort((~sides, along), axis=0), axis=0)
        beyond = np.sum(ranks * sides, axis=0) - sizes * (sizes - 1) / 2
        pairs = np.maximum(sizes * (len(sides) - sizes), 1)
        return np.where(np.isnan(along).all(axis=0), 0.5, beyond / pairs)


def places_of(views: Views, space: Space, seed: int) -> list[Place]:
    """Return each block that has components above its noise, and first all of them together."""
    parts = dict(space.parts)
    for view in views.blocks:
        if view.coarse and view.name in parts:
            blurred = Kernel.of(_blurred(view, seed), space.fitted).components(space.fitted)
            parts[view.name] = blurred or parts[view.name]
    space = replace(space, parts={name: p for name, p in parts.items() if p.above_noise} or parts)
    places = []
    for name, part in space.parts.items():
        rows, scores = space.own(name)
        places.append(Place(name, [name], rows, scores[:, : max(part.above_noise, 1)]))

    # The rarest block is dropped until half of the samples have all the others.
    used = sorted(places, key=lambda place: -len(place.rows))
    while len(used) > 1 and len(_common(used)) < max(len(space.fitted) / 2, MIN_SAMPLES):
        used.pop()
    if len(used) > 1:
        names = [name for name in space.parts if name in [place.name for place in used]]
        joint = replace(space, parts={name: space.parts[name] for name in names})
        rows, points = _common(used), joint.joint[_common(used), : max(joint.dimensions, 1)]
        places.insert(0, Place(TOGETHER, names, rows, points))
    return [
        replace(place, points=place.points[:, : max(2, len(place.rows) // SAMPLES_PER_AXIS)])
        for place in places
    ]


def _common(places: Sequence[Place]) -> np.ndarray:
    rows, counts = np.unique(np.concatenate([p.rows for p in places]), return_counts=True)
    return rows[counts == len(places)]


def _blurred(view: View, seed: int) -> View:
    """Spread each level evenly over its step, so that no single feature leaves a gap."""
    levels = np.unique(view.values[:, :50])
    step = np.nanmin(np.diff(levels))
    noise = np.random.default_rng(seed).uniform(-step / 2, step / 2, view.values.shape)
    scales = np.sqrt(view.scales**2 + step**2 / 12)
    return replace(view, values=view.values + noise, scales=scales, family="numeric")


def cluster_barriers(places: Sequence[Place], labels: np.ndarray) -> np.ndarray:
    """Return the deepest gap that no chain of clusters bridges: places x k x k."""
    k = labels.max() + 1
    depths = np.zeros((len(places), k, k))
    for place, found in zip(places, depths, strict=True):
        own = labels[place.rows]
        for first, second in combinations(range(k), 2):
            pair = (own == first) | (own == second)
            depth = gap_depth(place.points[pair], own[pair] == second)
            found[first, second] = found[second, first] = depth
        # A cluster that too few samples show here has no gap around it, but is no bridge either.
        seen = np.bincount(own, minlength=k) >= 3
        found[np.ix_(seen, seen)] = barriers(found[np.ix_(seen, seen)])
    return depths


def unparted(walls: np.ndarray, chance: Chance) -> np.ndarray:
    """Mark the sets of clusters that have no gap within them: sets x clusters."""
    joined = chance.p_value(walls.max(axis=0), len(walls)) >= APART_P
    return np.unique(np.linalg.matrix_power(joined, len(joined)), axis=0)[::-1]


def separation_table(
    found: Mapping[int, np.ndarray], chance: Chance, given: int | None
) -> pd.DataFrame:
    """Return a row per k, from its `cluster_barriers`.

    Each further cluster and each further place is one more chance of a gap, and they count as
    one test each: solutions nest, and all places hold the same patients. The p-values allow for
    every k tried, but for that of a ``given`` one.
    """
    rows = []
    for k, walls in found.items():
        tests = (k if k == given else max(found)) + len(walls) - 2
        depth, null = walls.max(), chance.deepest(tests)
        p_value = float(chance.p_value(depth, tests))
        row = {"k": k, "separation": depth, "null_mean": null.mean(), "null_upper": null[-1]}
        row |= {"z": (depth - null.mean()) / null.std(), "p_value": p_value}
        rows.append(row | {"groups": len(unparted(walls, chance)) if p_value < GAP_P else 1})
    return pd.DataFrame(rows)
