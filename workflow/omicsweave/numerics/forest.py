"""Breiman's random forest for a few dozen predictors, held as plain arrays.

scikit-learn's takes a second for 1,000 small trees and can only be saved as a pickle.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

LEAF = -1
#: Nodes allotted at once, which bounds the memory on a large cohort.
BATCH_NODES = 2_000_000


@dataclass(frozen=True)
class Forest:
    """All trees' nodes in a row. A split sends a sample to ``child``, or if above, to the next."""

    roots: np.ndarray
    #: Per node: its predictor, or `LEAF`; its threshold; its first child, or a leaf's class.
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    n_classes: int

    def votes(self, x: np.ndarray) -> np.ndarray:
        """Return trees x samples: each tree's class."""
        votes = np.empty((len(self.roots), len(x)), dtype=np.int64)
        nodes = (self.roots, self.feature, self.threshold, self.child)
        _walk(np.ascontiguousarray(x, dtype=float), *nodes, votes)
        return votes

    def shares(self, x: np.ndarray, voting: np.ndarray | bool = True) -> np.ndarray:
        """Return samples x classes: the share of votes, among the trees x samples ``voting``."""
        votes = self.votes(x)
        counts = np.array([np.sum((votes == c) & voting, axis=0) for c in range(self.n_classes)]).T
        return (counts + 1e-9) / (counts + 1e-9).sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class GrownForest:
    """A forest, with what only its training can tell."""

    forest: Forest
    #: Trees x samples: whether the tree was grown without the sample's patient.
    out_of_bag: np.ndarray
    #: Each predictor's mean decrease in Gini impurity.
    gini: np.ndarray

    def permutation_importance(
        self, x: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the out-of-bag accuracy that a tree loses when each predictor is shuffled."""

        def accuracy(values: np.ndarray) -> float:
            return float(np.mean((self.forest.votes(values) == codes)[self.out_of_bag]))

        intact, lost = accuracy(x), np.empty(x.shape[1])
        for j in range(x.shape[1]):
            shuffled = x.copy()
            shuffled[:, j] = rng.permutation(x[:, j])
            lost[j] = intact - accuracy(shuffled)
        return lost


def grow_forest(
    x: np.ndarray,
    codes: np.ndarray,
    n_classes: int,
    groups: np.ndarray,
    trees: int,
    rng: np.random.Generator,
) -> GrownForest:
    """Grow trees to purity on bootstraps of the ``groups``, trying root-many predictors a split."""
    group = np.unique(groups, return_inverse=True)[1]
    n_groups = int(group.max()) + 1
    draws = rng.integers(n_groups, size=(trees, n_groups)) + n_groups * np.arange(trees)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)[:, group]
    xt = np.ascontiguousarray(x.T, dtype=float)
    order, gini = np.argsort(xt, axis=1, kind="stable"), np.zeros(len(xt))
    parts, total = [], 0
    for batch in np.array_split(counts, min(trees, counts.size * 2 // BATCH_NODES + 1)):
        room = 2 * batch.size
        feature, child = np.empty(room, np.int32), np.empty(room, np.int32)
        roots, threshold = np.empty(len(batch), np.int64), np.zeros(room)
        data = (xt, order, codes.astype(np.int64), np.ascontiguousarray(batch))
        # Allocating these inside would cost compiling time.
        lists, spans = np.empty((len(xt) + 1, len(x) + 1), int), np.empty((2 * len(x), 2), int)
        working = (lists, spans, np.arange(len(xt)), *np.empty((2, n_classes)))
        nodes = (roots, feature, threshold, child)
        used = _grow(*data, int(rng.integers(1, 2**31 - 1)), *nodes, gini, *working)
        shifted = child[:used] + np.int32(total) * (feature[:used] != LEAF)
        parts.append((roots + total, feature[:used].copy(), threshold[:used].copy(), shifted))
        total += used
    roots, feature, threshold, child = (np.concatenate(each) for each in zip(*parts, strict=True))
    forest = Forest(roots, feature, threshold, child, n_classes)
    return GrownForest(forest, counts == 0, gini / trees)


@njit(cache=True, nogil=True, boundscheck=True)
def _walk(
    x: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    votes: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        for i in range(len(x)):
            node = roots[tree]
            # Children follow their parent, so even a damaged forest comes to an end.
            while feature[node] != LEAF and child[node] > node:
                node = child[node] + (x[i, feature[node]] > threshold[node])
            votes[tree, i] = child[node]


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    xt: np.ndarray,
    order: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    state: int,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    gini: np.ndarray,
    lists: np.ndarray,
    spans: np.ndarray,
    candidates: np.ndarray,
    total: np.ndarray,
    left: np.ndarray,
) -> int:
    """Grow a tree per row of ``counts``, and return the number of nodes.

    A node is a stretch of ``lists``, which holds its samples sorted by every predictor.
    """
    d, n_classes, spare = len(xt), len(total), lists[-1]
    used, tries = 0, int(d**0.5)
    for tree in range(len(counts)):
        weight, root, size = counts[tree], used, 0
        for j in range(d):
            size = 0
            for i in order[j]:
                lists[j, size] = i
                size += weight[i] > 0
        roots[tree], spans[0, 0], spans[0, 1] = root, 0, size
        node, used = root, used + 1
        while node < used:
            start, end = spans[node - root, 0], spans[node - root, 1]
            for c in range(n_classes):
                total[c] = 0.0
            for at in range(start, end):
                total[codes[lists[0, at]]] += weight[lists[0, at]]
            mass, squares, commonest = 0.0, 0.0, 0
            for c in range(n_classes):
                mass, squares = mass + total[c], squares + total[c] * total[c]
                commonest = c if total[c] > total[commonest] else commonest
            best, chosen, cut = squares / mass + 1e-9, LEAF, 0
            for attempt in range(tries if total[commonest] < mass else 0):
                state = state * 48271 % 2147483647
                pick = attempt + state % (d - attempt)
                j = candidates[pick]
                candidates[pick], candidates[attempt] = candidates[attempt], j
                for c in range(n_classes):
                    left[c] = 0.0
                below, left_squares, right_squares = 0.0, 0.0, squares
                for at in range(start, end - 1):
                    i = lists[j, at]
                    c, w = codes[i], weight[i]
                    left_squares += w * (2 * left[c] + w)
                    right_squares -= w * (2 * (total[c] - left[c]) - w)
                    left[c], below = left[c] + w, below + w
                    purity = left_squares / below + right_squares / (mass - below)
                    if purity > best and xt[j, i] < xt[j, lists[j, at + 1]]:
                        best, chosen, cut = purity, j, at + 1
            feature[node], child[node] = chosen, commonest
            if chosen != LEAF:
                gini[chosen] += best - squares / mass
                split = xt[chosen]
                low = split[lists[chosen, cut - 1]]
                threshold[node], child[node] = (low + split[lists[chosen, cut]]) / 2, used
                # Two pure children are only counted, which needs one list.
                for j in range(1 if best > mass - 1e-9 else d):
                    kept, moved = start, 0
                    for at in range(start, end):
                        i = lists[j, at]
                        lists[j, kept], spare[moved] = i, i
                        kept, moved = kept + (split[i] <= low), moved + (split[i] > low)
                    for at in range(moved):
                        lists[j, kept + at] = spare[at]
                spans[used - root, 0], spans[used - root, 1] = start, cut
                spans[used - root + 1, 0], spans[used - root + 1, 1] = cut, end
                used += 2
            node += 1
    return used
