"""Test clusters against data with the same covariance and no clusters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.numerics.kmeans import indicators, kmeans_runs
from omicsweave.subtypes.components import principal_scores
from omicsweave.subtypes.views import Views

STARTS = 3
MAX_TESTED = 600


@dataclass(frozen=True)
class _Measure:
    """Separation, as -log of the share of variance left within clusters."""

    observed: float
    null: np.ndarray

    def standardise(self, values: np.ndarray | float) -> np.ndarray:
        return (values - self.null.mean()) / np.maximum(self.null.std(), 1e-9)


def testable_samples(views: Views, candidates: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Choose blocks, and those ``candidates`` that have them all, so that nothing is imputed.

    Blocks of a few levels serve only if there is no other: one common mutation splits any cohort
    cleanly in two. The rarest block is dropped until at least half of the candidates are left.
    """
    has = np.array([np.isin(candidates, view.rows) for view in views.blocks])
    used = np.argsort(-has.sum(axis=1), kind="stable").tolist()
    used = [at for at in used if not views.blocks[at].coarse and has[at].mean() >= 0.5] or used
    while len(used) > 1 and has[used].all(axis=0).mean() < 0.5:
        used.pop()
    return np.sort(candidates[has[used].all(axis=0)][:MAX_TESTED]), sorted(used)


def rotated_nulls(scores: np.ndarray, draws: int, seed: int) -> np.ndarray:
    """Return the principal components of data without clusters: draws x samples x components.

    Normal data look the same after any rotation of the samples, which keeps the sample covariance
    exactly. So a null data set is a random orthonormal basis times the observed singular values,
    and no covariance has to be estimated.
    """
    n, rank = scores.shape
    noise = [np.random.default_rng([seed, j]).standard_normal((draws, n)) for j in range(rank)]
    stacked = np.stack(noise, axis=2)
    stacked -= stacked.mean(axis=1, keepdims=True)
    return np.linalg.qr(stacked).Q * np.linalg.norm(scores, axis=0)


def level_nulls(x: np.ndarray, rank: int, draws: int, seed: int) -> np.ndarray:
    """Like `rotated_nulls`, for centred features of a few levels, which the nulls must have too.

    Each feature's own values are dealt out in the order of a normal variable with its correlations.
    """
    rng, values, null = np.random.default_rng(seed), np.sort(x, axis=0), np.empty_like(x)
    nulls = np.empty((draws, len(x), rank))
    for draw in range(draws):
        normal = rng.standard_normal((len(x), len(x))) @ x
        np.put_along_axis(null, normal.argsort(axis=0), values, axis=0)
        nulls[draw] = principal_scores(null, rank)
    return nulls


def separation_test(
    scores: np.ndarray,
    nulls: np.ndarray,
    solutions: Mapping[int, np.ndarray],
    seed: int,
    k: int | None,
) -> pd.DataFrame:
    """Compare each solution's separation with the best that k-means finds in null data.

    Separation is the share of variance between clusters, measured twice: in the first k - 1
    components, and in k + 1 components of equal weight, where a strong gradient cannot hide them.

    Parameters
    ----------
    scores, nulls
        Independent samples x principal components, and the same for each null data set.
    solutions
        Labels for those samples, per number of clusters.
    k
        The number of clusters, if it was fixed beforehand. Every other row's ``p_value`` allows
        for having looked at all of them, by comparing with each null's best (Westfall and Young).
    """
    sizes = np.linalg.norm(scores, axis=0)
    real = sizes > 1e-3 * sizes[0]
    weighted = np.concatenate([scores[None], nulls])[:, :, real]
    even = weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-12)
    rows, null_z = [], []
    for size, labels in solutions.items():
        rng = np.random.default_rng([seed, 0, size])
        spaces = (weighted[:, :, : size - 1], even[:, :, : size + 1])
        measures = [_measure(space, labels, size, rng) for space in spaces]
        z = [float(measure.standardise(measure.observed)) for measure in measures]
        null_z.append(np.max([measure.standardise(measure.null) for measure in measures], axis=0))
        best = measures[int(np.argmax(z))]
        shares = -np.expm1(
            -np.array([best.observed, best.null.mean(), np.quantile(best.null, 0.99)])
        )
        rows.append((size, *shares, max(z)))
    table = pd.DataFrame(rows, columns=["k", "separation", "null_mean", "null_upper", "z"])
    rivals = np.where(table[["k"]].to_numpy() == (k or 0), null_z, np.max(null_z, axis=0))
    reached = (rivals >= table[["z"]].to_numpy() - 1e-9).sum(axis=1)
    return table.assign(p_value=(1 + reached) / (1 + len(nulls)))


def _measure(space: np.ndarray, labels: np.ndarray, k: int, rng: np.random.Generator) -> _Measure:
    """Measure ``labels`` in the first data set of ``space``, and k-means in each of the others."""
    space = space / np.linalg.norm(space, axis=(1, 2), keepdims=True)
    members = indicators(labels, k)
    within = 1 - np.sum((members.T @ space[0]) ** 2 / np.maximum(members.sum(axis=0), 1)[:, None])
    everyone = np.ones(space[1:].shape[:2])
    inertia = np.min(
        [kmeans_runs(space[1:], k, everyone, rng).inertia for _ in range(STARTS)], axis=0
    )
    return _Measure(-np.log(max(within, 1e-9)), -np.log(np.maximum(inertia, 1e-9)))
