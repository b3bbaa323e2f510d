"""Distinct groups: sets of patients who stand apart along some axis, whatever the clusters are."""

from collections.abc import Iterator, Sequence

import numpy as np

from omicsweave.subtypes.methods.subtype_consensus.recurrence import Halves, carried_over
from omicsweave.subtypes.methods.subtype_consensus.separation import Place
from omicsweave.subtypes.methods.subtype_consensus.space import Space
from omicsweave.subtypes.methods.subtype_consensus.splits import (
    SAMPLES_PER_AXIS,
    search,
    smallest_group,
)

MAX_GROUPS = 6
#: The numbers of leading components searched, of all blocks together and of each alone.
JOINT_WIDTHS = (3, 6, 10, 15, 22)
BLOCK_WIDTHS = (4, 10)
#: A group's centre lies this many standard deviations from the rest, or it is merely a tail.
LEAST_DISTANCE = 2.5
#: A group must carry over from one half of the patients to the other with this correlation.
RECURS = 0.6
#: The Jaccard indices from which a group repeats another, is all that the other leaves, and is a
#: cluster.
SAME, OTHER_SIDE, IS_CLUSTER = 0.5, 0.85, 0.8
#: A group found in one block counts for this share of one found in all together.
ALONE = 0.2


def distinct_groups(space: Space, halves: Halves, places: Sequence[Place]) -> list[np.ndarray]:
    """Return the members of the groups that recur and differ from each other, the best first.

    A group that a second assay shows comes before one that a single assay does, which is often
    a batch.
    """
    found, starts = [], []
    for name, part in space.parts.items():
        own = list(_splits(part.scores[:, : part.above_noise], part.rows, space, BLOCK_WIDTHS, []))
        starts += [members for members, _, _ in own]
        if not space.kernels[name].coarse:
            found += [(members, ALONE * gain) for members, gain, clear in own if clear]
    points, everyone = space.joint[:, : space.dimensions], np.arange(space.n)
    together = _splits(points, everyone, space, JOINT_WIDTHS, starts)
    found += [(members, gain) for members, gain, clear in together if clear]
    if not found or not space.dimensions:
        return []

    sets, gains = np.column_stack([own for own, _ in found]), np.array([gain for _, gain in found])
    recurs = carried_over(halves, sets) >= RECURS
    sets, gains = sets[:, recurs], gains[recurs]
    areas = np.sort([place.areas(sets) for place in places if len(place.blocks) == 1], axis=0)
    second = np.maximum(areas[-2:][0] - 0.5, 0.02)
    left, kept = sets.T[np.argsort(-(gains * second**3).round(9), kind="stable")], []
    while len(left):
        kept.append(best := left[0])
        left = left[(jaccard(left, best) < SAME) & (jaccard(left, ~best) < OTHER_SIDE)]
    return kept


def reported(groups: Sequence[np.ndarray], labels: np.ndarray) -> dict[str, np.ndarray]:
    """Name the best groups. One that is already a cluster comes last."""
    repeats = [members for members in groups if as_cluster(members, labels) is not None]
    best = [members for members in groups if as_cluster(members, labels) is None]
    # Two clusters are one split.
    best += repeats[: 1 if labels.max() == 1 else None]
    return {f"G{at}": members for at, members in enumerate(best[:MAX_GROUPS], start=1)}


def as_cluster(members: np.ndarray, labels: np.ndarray) -> int | None:
    """Return the cluster that a set of samples nearly is, if there is one."""
    nearest = int(np.bincount(labels[members]).argmax())
    return nearest if jaccard(members, labels == nearest) >= IS_CLUSTER else None


def jaccard(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the share of the samples marked in either that are marked in both."""
    return np.sum(first & second, axis=-1) / np.maximum(np.sum(first | second, axis=-1), 1)


def chance_gain(n: int, width: int) -> float:
    """Return a gain that the best split of n normal points seldom reaches, by simulation."""
    return (8 + 2 * width * (1 + width / n)) / n


def _splits(
    points: np.ndarray,
    rows: np.ndarray,
    space: Space,
    widths: Sequence[int],
    starts: Sequence[np.ndarray],
) -> Iterator[tuple[np.ndarray, float, bool]]:
    """Search the leading components of ``points``, which belong to the samples at ``rows``.

    Yields the smaller side of each split; its gain in log likelihood per patient, less what as
    many free parameters give; and whether that is beyond chance, with the sides far enough apart.
    """
    fitted = np.isin(rows, space.fitted)
    n = int(fitted.sum())
    most = min(points.shape[1], n // SAMPLES_PER_AXIS)
    if not most or n < 2 * smallest_group(n):
        return
    white = (points - points[fitted].mean(axis=0)) / points[fitted].std(axis=0)
    for width in sorted({min(width, most) for width in widths}):
        splits = search(white[fitted, :width], [start[rows[fitted]] for start in starts])
        gains, sides = splits.gains(white[fitted, :width]), splits.inside(white[:, :width])
        sides ^= 2 * sides[fitted].sum(axis=0) > n
        beyond = gains / chance_gain(n, width)
        worthy = (beyond > 0.4) & (sides[fitted].sum(axis=0) >= smallest_group(n))
        for at in {sides[:, at].tobytes(): at for at in np.flatnonzero(worthy)}.values():
            members = np.zeros(space.n, bool)
            members[rows] = sides[:, at]
            clear = beyond[at] > 1 and splits.distances[at] >= LEAST_DISTANCE
            yield members, gains[at] - width / n, clear
