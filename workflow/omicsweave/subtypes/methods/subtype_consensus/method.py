"""The consensus of several clustering methods over resamples, with a verdict on what it finds."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.kmeans import first_best
from omicsweave.numerics.patients import one_per_patient, patient_codes
from omicsweave.subtypes.core.affinity import nemo_graph, nemo_neighbours
from omicsweave.subtypes.core.graph_clusters import cut_alone
from omicsweave.subtypes.core.resampling import (
    CONFIDENCE,
    NEARLY_AS_STABLE,
    SIMILARITY,
    co_association,
    consensus_of,
    membership,
    most_stable,
    own_shares,
    require_patients,
    subsample_size,
)
from omicsweave.subtypes.core.views import View, Views, as_views, candidate_ks
from omicsweave.subtypes.methods.subtype_consensus.gaps import Chance
from omicsweave.subtypes.methods.subtype_consensus.groups import (
    as_cluster,
    distinct_groups,
    reported,
)
from omicsweave.subtypes.methods.subtype_consensus.irregular import (
    find_outliers,
    merge_replicates,
    without_kin,
)
from omicsweave.subtypes.methods.subtype_consensus.recurrence import halves_of
from omicsweave.subtypes.methods.subtype_consensus.separation import (
    cluster_barriers,
    places_of,
    separation_table,
)
from omicsweave.subtypes.methods.subtype_consensus.space import Kernel, Space
from omicsweave.subtypes.methods.subtype_consensus.verdicts import Judge
from omicsweave.subtypes.methods.subtype_consensus.votes import cast_votes
from omicsweave.subtypes.result import (
    Subtypes,
    aligned,
    assemble,
    cluster_names,
    membership_table,
    numbered,
)
from omicsweave.subtypes.settings import GAP_P, USUAL_MEMBERS, SubtypeConsensusSettings

#: The most samples that shape the result. Any others are placed among them, at a linear cost.
MAX_CORE = 2000
#: A resample holds at most this many patients, or a quarter of them if that is more.
MAX_DRAWN = 200
#: Without a gap, each further cluster costs this much stability. Two clusters cost more, since
#: any gradient is halved alike in every resample; half as much if one is a distinct group, or if
#: their gap has this p-value.
PER_CLUSTER, HALVING, HINT_P = 0.02, 0.2, 0.25
#: With a gap, each cluster that none sets off costs this much.
PER_UNPARTED = 0.06


@checked(SubtypeConsensusSettings)
def subtype_consensus(
    blocks: Blocks,
    *,
    patients: pd.Series | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
    **settings: Unpack[SubtypeConsensusSettings],
) -> Subtypes:
    """Combine several clustering methods, find distinct groups, and say how firm each one is.

    ``blocks`` are samples x features; values and whole assays may be missing. ``kinds`` is needed
    only to mark a block as ``categorical`` codes or raw ``counts``.
    ``patients`` gives each sample's patient: a resample holds one sample of each.

    Every sample gets a cluster. ``summary["verdict"]`` is ``distinct`` (a gap divides some of the
    clusters), ``overlapping`` (no gap, but they recur in disjoint halves of the patients) or
    ``none``. The table ``verdicts`` grades each cluster; ``distinct_groups`` and ``group_verdicts``
    hold the groups found beside them.
    """
    views, k = as_views(blocks, kinds), settings["k"]
    candidate_ks(views.n, k, settings["max_k"])
    core = np.sort(np.random.default_rng(seed).permutation(views.n)[:MAX_CORE])
    kernels = [kernel for view in views.blocks if len((kernel := Kernel.of(view, core)).core) > 2]
    given = patient_codes(views.samples, patients)
    codes = np.where(np.isin(np.arange(views.n), core), given, -1)
    codes = merge_replicates(kernels, codes, views.samples)
    remote = find_outliers(kernels, codes)
    shaping = np.where(remote > 0, -1, codes)
    available = require_patients(shaping, k)
    ks = candidate_ks(available, k, settings["max_k"])
    standing = views.samples.get_indexer(one_per_patient(views.samples[core], patients))
    standing = np.sort(standing[np.unique(codes[standing], return_index=True)[1]])
    judge = _judge(views, kernels, standing, remote > 0, settings["null_draws"], seed)

    members = list(dict.fromkeys(settings["members"] or USUAL_MEMBERS))
    size = subsample_size(available, settings["share"], max(ks))
    size = min(size, max(MAX_DRAWN, available // 4, max(ks) + 1))
    votes = cast_votes(judge.space, shaping, ks, members, settings["resamples"], size, seed)
    runs = {c: own.reshape(-1, views.n) for c, own in votes.items()}
    found = {c: consensus_of(runs[c], c, np.random.default_rng([seed, c])) for c in ks}
    shares = {c: membership(runs[c], found[c], c) for c in ks}
    solutions = {c: numbered(found[c], views.samples) for c in ks}
    walls = {c: cluster_barriers(judge.cluster_places, solutions[c]) for c in ks}
    table = separation_table(walls, judge.chance, k)
    table["stability"] = [(own_shares(shares[c], found[c]).mean() * c - 1) / (c - 1) for c in ks]
    beside = distinct_groups(judge.space, judge.halves, judge.places)
    two_groups = any(as_cluster(group, solutions[2]) is not None for group in beside)
    table["score"] = _scores(table, two_groups=two_groups)
    k = k or _choose_k(table)

    labels = solutions[k]
    facts, tables = judge.partition(labels, walls[k], table.set_index("k")["p_value"][k].item())
    groups = reported(beside, labels)
    clusters = {f"C{at + 1}": labels == at for at in range(labels.max() + 1)}
    grouped = np.any([np.zeros(views.n, bool), *groups.values()], axis=0)
    _report(views.samples[(remote > 0) & ~grouped], facts["verdict"], k)
    # An outlier has nearest neighbours like any sample, but that is no reason to trust them.
    lowered = shares[k] + remote[:, None] * (1 / k - shares[k])
    return assemble(
        views,
        k,
        solutions,
        confidence=own_shares(lowered, found[k]),
        alone=[_alone(judge.space, view, k) for view in views.blocks],
        k_choice=table,
        similarity=co_association(runs[k], k),
        tables={
            "membership": membership_table(lowered, found[k], views),
            "members": _member_table(views, members, votes[k], labels, seed),
            **tables,
            "distinct_groups": _group_table(views, groups),
            "group_verdicts": judge.groups(groups, labels),
            "positions": judge.axes(clusters | groups, views.samples),
        },
        summary={
            **facts,
            "members": members,
            "resample_size": size,
            "halvings": len(judge.halves),
            "replicates": len(np.unique(given[core])) - len(judge.space.fitted),
            "outliers": list(views.samples[remote > 0]),
            "confidence": CONFIDENCE,
            "similarity": SIMILARITY,
            "k_criterion": "stability over resamples, less a cost for clusters without a gap",
        },
    )


def _judge(
    views: Views,
    kernels: Sequence[Kernel],
    patients: np.ndarray,
    outliers: np.ndarray,
    draws: int,
    seed: int,
) -> Judge:
    """Learn the axes from one sample of each patient, outliers included: they may be a group."""
    patients = without_kin(kernels, patients)
    space = Space.fit(kernels, patients, views.n)
    if not space.parts or len(usual := patients[~outliers[patients]]) < 3:
        raise DataError("No block has three patients who differ, so there is nothing to cluster.")
    halves, places = halves_of(space, seed), places_of(views, space, seed)
    return Judge(space, halves, places, usual, Chance.drawn(draws, seed), seed)


def _scores(table: pd.DataFrame, *, two_groups: bool) -> pd.Series:
    likely = two_groups | (table["p_value"] < HINT_P)
    cost = PER_CLUSTER * (table["k"] - 2) + (table["k"] == 2) * HALVING / (1 + likely)
    unparted = PER_UNPARTED * (table["k"] - table["groups"])
    return table["stability"] - cost.where(table["p_value"] >= GAP_P, unparted)


def _choose_k(table: pd.DataFrame) -> int:
    """Take the most stable of the solutions with a gap, or the best score if none has one.

    Among those nearly as stable, one with gaps between all its clusters comes first.
    """
    rivals = table[table["p_value"] < GAP_P]
    if rivals.empty:
        return int(table["k"][first_best(table["score"].to_numpy())])
    near = rivals["score"] >= rivals["score"].max() - NEARLY_AS_STABLE
    apart = near & (rivals["groups"] == rivals["k"])
    return most_stable(rivals[apart] if apart.any() else rivals)


def _alone(space: Space, view: View, k: int) -> np.ndarray:
    """Cluster one block by itself, as NEMO does. Samples beyond the core join the nearest in it."""
    if view.name not in space.parts:
        return np.zeros(len(view.rows), int)
    kernel = space.kernels[view.name]
    labels = cut_alone(nemo_graph(kernel.distances, nemo_neighbours(len(kernel.core), k)), k, 6)
    inside = np.searchsorted(kernel.rows, kernel.core)
    nearest = (2 * kernel.products - kernel.products[inside].diagonal()).argmax(axis=1)
    nearest[inside] = np.arange(len(inside))
    return labels[nearest]


def _report(outliers: pd.Index, verdict: str, k: int) -> None:
    if len(outliers):
        warn(
            f"Far from all other samples in a block: {examples(outliers)}. An outlier shapes no "
            "cluster, and joins the nearest one with a lowered confidence."
        )
    if verdict == "none":
        warn(
            f"The {k} clusters do not recur when two halves of the patients are clustered apart. "
            "Do not report them as subtypes."
        )


def _group_table(views: Views, groups: Mapping[str, np.ndarray]) -> pd.DataFrame:
    rows = [(name, sample) for name, members in groups.items() for sample in views.samples[members]]
    return pd.DataFrame(rows, columns=["group", "sample"])


def _member_table(
    views: Views, members: list[str], runs: np.ndarray, labels: np.ndarray, seed: int
) -> pd.DataFrame:
    """Return each member's own consensus, named after the joint clusters."""
    k, rng = int(runs.max()) + 1, np.random.default_rng(seed)
    own = {
        name: cluster_names(aligned(consensus_of(run, k, rng), labels))
        for name, run in zip(members, runs, strict=True)
    }
    wide = pd.DataFrame(own, views.samples).loc[views.given]
    return wide.melt(var_name="member", value_name="cluster", ignore_index=False)
