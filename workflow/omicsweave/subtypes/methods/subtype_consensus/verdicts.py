"""Grade a partition, its clusters and the distinct groups: distinct, overlapping or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.numerics.kmeans import indicators
from omicsweave.subtypes.methods.subtype_consensus.gaps import Chance, gap_depth, positions
from omicsweave.subtypes.methods.subtype_consensus.groups import MAX_GROUPS, RECURS, as_cluster
from omicsweave.subtypes.methods.subtype_consensus.recurrence import (
    Halves,
    along_one_gradient,
    block_support,
    carried_over,
    partition_recurrence,
)
from omicsweave.subtypes.methods.subtype_consensus.separation import Place, unparted
from omicsweave.subtypes.methods.subtype_consensus.space import Space
from omicsweave.subtypes.result import cluster_names
from omicsweave.subtypes.settings import GAP_P, PARTITION_RECURS

#: The correlation between two halves' versions of a cluster from which it recurs.
CLUSTER_RECURS = 0.5
#: An assay shows a set if it ranks a left-out member above a non-member this often.
SHOWS = 0.85
#: The kappa from which a block predicts clusters, and the adjusted Rand index from which the
#: clusters found without it are still those reported.
PREDICTS, STILL_ALIKE = 0.4, 0.3
ONE_GRADIENT = 0.7


@dataclass(frozen=True)
class Judge:
    """The evidence that verdicts rest on."""

    space: Space
    halves: Halves
    places: Sequence[Place]
    #: The fitted samples but for the outliers: those on which clusters are tested.
    usual: np.ndarray
    chance: Chance
    seed: int

    @cached_property
    def cluster_places(self) -> list[Place]:
        """The places, without outliers."""
        return [place.only(self.usual) for place in self.places]

    def partition(
        self, labels: np.ndarray, walls: np.ndarray, p_value: float
    ) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        """Return the facts and tables of clusters, given their `cluster_barriers` and p-value."""
        k, places = labels.max() + 1, self.cluster_places
        whole, each = partition_recurrence(self.halves, labels, k, self.usual, self.seed)
        # One common feature recurs by itself. Subtypes need features that go together.
        related = self.space.dimensions > 0
        gap = bool(related and p_value < GAP_P)
        verdict = _verdict(gap, related and whole >= PARTITION_RECURS)

        deepest = walls.max(axis=0)
        joined = unparted(walls, self.chance) if gap else np.ones((1, k), bool)
        rows = []
        for at, members in enumerate(indicators(labels).T > 0):
            apart = gap and joined[joined[:, at]].sum() == 1
            own = _verdict(apart, verdict != "none" and each[at] >= CLUSTER_RECURS)
            shallowest = min(np.delete(deepest[at], at), default=0.0)
            rows.append((own, members.sum(), shallowest, each[at], _assays(members, places)))
        names = cluster_names(np.arange(k))
        support = block_support(self.space, labels, k, self.usual, self.seed)
        tested = {
            "place": [place.name for place in places],
            "blocks": [", ".join(place.blocks) for place in places],
            "patients": [len(place.rows) for place in places],
            "separation": walls.max(axis=(1, 2)),
        }
        gradient = along_one_gradient(self.space, labels, self.usual)
        summary = {
            "verdict": verdict,
            "stable": verdict == "distinct",
            "p_value": p_value,
            "recurrence": whole,
            "groups": [list(names[row]) for row in joined],
            "one_gradient": verdict == "overlapping" and gradient >= ONE_GRADIENT,
            **_support(support),
            "tested_samples": len(np.unique(np.concatenate([p.rows for p in places]))),
            "tested_blocks": list(dict.fromkeys(name for p in places for name in p.blocks)),
        }
        columns = ["verdict", "size", "gap", "recurrence", "assays"]
        verdicts = pd.DataFrame(rows, pd.Index(names, name="cluster"), columns)
        return summary, {
            "verdicts": verdicts,
            "gaps": pd.DataFrame(tested),
            "block_support": support,
        }

    def groups(self, groups: Mapping[str, np.ndarray], labels: np.ndarray) -> pd.DataFrame:
        """Grade the distinct groups, each of which is known to recur."""
        rows = []
        for name, members in groups.items():
            depths = [gap_depth(place.points, members[place.rows]) for place in self.places]
            p_value = float(self.chance.p_value(max(depths), MAX_GROUPS * len(self.places)))
            same = None if (at := as_cluster(members, labels)) is None else f"C{at + 1}"
            recurrence = carried_over(self.halves, members[:, None])[0]
            verdict = _verdict(p_value < GAP_P, recurrence >= RECURS)
            evidence = max(depths), p_value, recurrence, _assays(members, self.places)
            rows.append((name, verdict, members.sum(), *evidence, same))
        columns = ["group", "verdict", "size", "gap", "p_value", "recurrence", "assays", "cluster"]
        return pd.DataFrame(rows, columns=columns).set_index("group")

    def axes(self, sets: Mapping[str, np.ndarray], samples: pd.Index) -> pd.DataFrame:
        """Place the tested samples between the rest (0) and each set (1), where it is clearest."""
        parts = []
        for name, members in sets.items():
            place = max(self.places, key=lambda p: _clearness(p, members))
            side = members[place.rows]
            along = positions(place.points, side[:, None])[:, 0]
            where = {"set": name, "place": place.name, "sample": samples[place.rows]}
            parts.append(pd.DataFrame({**where, "member": side, "position": along}))
        return pd.concat(parts, ignore_index=True).dropna()


def _assays(members: np.ndarray, places: Sequence[Place]) -> str:
    """Name the blocks that tell a set from the rest, the best first."""
    areas = {p.name: p.areas(members[:, None])[0] for p in places if len(p.blocks) == 1}
    return ", ".join(sorted((n for n in areas if areas[n] >= SHOWS), key=lambda n: -areas[n]))


def _verdict(gap: bool, recurs: bool) -> str:
    return "distinct" if gap else "overlapping" if recurs else "none"


def _clearness(place: Place, members: np.ndarray) -> float:
    return gap_depth(place.points, members[place.rows]) + 10 * place.areas(members[:, None])[0]


def _support(table: pd.DataFrame) -> dict[str, Any]:
    """Say which blocks confirm the clusters when left out, or which one they rest on."""
    confirming = table[
        (table["predicts_others"] >= PREDICTS) & (table["ari_without"] >= STILL_ALIKE)
    ]
    showing = table.index[table["shows"] >= PREDICTS]
    alone = len(table) == 1 or (confirming.empty and len(showing) == 1)
    return {
        "confirmed_by": list(confirming.index),
        "rests_on": table["shows"].idxmax() if alone else None,
    }
