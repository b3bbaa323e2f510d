"""Whether clusters come back in other patients, and in other assays."""

import numpy as np
import pandas as pd

from omicsweave.numerics.agreement import adjusted_rand, correlations
from omicsweave.numerics.kmeans import first_best, indicators, kmeans_runs
from omicsweave.subtypes.methods.subtype_consensus.space import Space, left_out_errors
from omicsweave.subtypes.methods.subtype_consensus.splits import best_cuts

HALVINGS = 6
STARTS = 10
#: The best cut of a smooth gradient, skewed or not, gains less than this; see `best_cuts`.
SMOOTH = 0.1

Halves = list[tuple[Space, Space]]


def halves_of(space: Space, seed: int) -> Halves:
    """Cut the patients in two several times; each half learns its own axes and weights."""
    kernels, halves = list(space.kernels.values()), []
    for turn in range(HALVINGS):
        order = np.random.default_rng([seed, turn, 2]).permutation(space.fitted)
        first, second = (Space.fit(kernels, np.sort(order[at::2]), space.n) for at in (0, 1))
        if first.parts and second.parts:
            halves.append((first, second))
    return halves


def clustered(space: Space, k: int, seed: int, among: np.ndarray) -> np.ndarray:
    """Cluster the fitted samples ``among`` these by k-means, and give all the nearest centre."""
    points = space.reined[np.intersect1d(space.fitted, among)]
    runs = kmeans_runs(points, k, np.ones((STARTS, len(points))), np.random.default_rng([seed, k]))
    centres = runs.centres[first_best(-runs.inertia)]
    return np.argmin(np.sum(centres**2, axis=1) - 2 * space.reined @ centres.T, axis=1)


def partition_recurrence(
    halves: Halves, labels: np.ndarray, k: int, among: np.ndarray, seed: int
) -> tuple[float, np.ndarray]:
    """Cluster each half anew, and compare where the two halves put the same patients.

    Returns the mean adjusted Rand index and, for each cluster, the mean correlation between the
    two halves' clusters that are most like it.
    """
    whole, each = [], []
    for pair in halves:
        found = [clustered(space, k, seed, among) for space in pair]
        nearest = []
        for space, own in zip(pair, found, strict=True):
            at = np.intersect1d(space.fitted, among)
            likeness = correlations(indicators(labels[at], k), indicators(own[at], k))
            nearest.append(own[among, None] == likeness.argmax(axis=1))
        whole.append(adjusted_rand(found[0][among], found[1][among]))
        each.append(correlations(*nearest).diagonal())
    return (float(np.mean(whole)), np.mean(each, axis=0)) if halves else (0.0, np.zeros(k))


def carried_over(halves: Halves, members: np.ndarray) -> np.ndarray:
    """Return how well a rule learnt in one half picks each set's members in the other.

    ``members`` is samples x sets. The rule ranks the other half, and as many are picked as the
    set has there. The result is the correlation of picks and members, pooled over the halves.
    """
    picks, truths = [], []
    for taught, tried in [*halves, *(pair[::-1] for pair in halves)]:
        x, truth = taught.joint[taught.fitted], members[tried.fitted]
        scatter = x.T @ x + 0.25 * np.mean(x**2) * len(x) * np.eye(x.shape[1])
        along = taught.joint[tried.fitted] @ np.linalg.solve(scatter, x.T @ members[taught.fitted])
        picks.append(np.argsort(np.argsort(-along, axis=0), axis=0) < truth.sum(axis=0))
        truths.append(truth)
    if not halves:
        return np.zeros(members.shape[1])
    # Picks and members are equally many, and so have one variance.
    share, both = np.vstack(truths).mean(axis=0), np.mean(np.vstack(picks) & np.vstack(truths), 0)
    return (both - share**2) / np.maximum(share * (1 - share), 1e-12)


def predicted(points: np.ndarray, labels: np.ndarray) -> float:
    """Return how well coordinates tell the clusters of left-out samples, as Cohen's kappa."""
    truth = indicators(np.unique(labels, return_inverse=True)[1])
    fitted = truth - left_out_errors(points, truth, 0.05 * np.mean(points**2) * len(points))
    calls = indicators(fitted.argmax(axis=1), truth.shape[1])
    chance = truth.mean(axis=0) @ calls.mean(axis=0)
    return float((np.sum(truth * calls) / len(truth) - chance) / max(1 - chance, 1e-12))


def block_support(
    space: Space, labels: np.ndarray, k: int, among: np.ndarray, seed: int
) -> pd.DataFrame:
    """Leave each block out of a clustering, and see whether it predicts the clusters found."""
    rows = []
    for name in space.parts:
        at, scores = space.own(name)
        at, scores = at[np.isin(at, among)], scores[np.isin(at, among)]
        row = {"block": name, "weight": space.weights[name], "shows": predicted(scores, labels[at])}
        if (others := space.without(name)).parts:
            without = clustered(others, k, seed, among)
            row["ari_without"] = adjusted_rand(labels[among], without[among])
            row["predicts_others"] = predicted(scores, without[at])
        rows.append(row)
    columns = ["block", "weight", "shows", "ari_without", "predicts_others"]
    return pd.DataFrame(rows, columns=columns).set_index("block")


def along_one_gradient(space: Space, labels: np.ndarray, among: np.ndarray) -> float:
    """Return the adjusted Rand index of the clusters with slices of the leading component.

    It is 0 if that component falls in two, since it is then no gradient.
    """
    if best_cuts(space.joint[among, :1])[1][0] > SMOOTH:
        return 0.0
    along, own = space.joint[among, 0], np.unique(labels[among], return_inverse=True)[1]
    sizes = np.bincount(own)
    order = np.argsort(np.bincount(own, along) / sizes)
    return adjusted_rand(own[np.argsort(along)], np.repeat(order, sizes[order]))
