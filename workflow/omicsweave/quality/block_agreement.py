"""Measure how well each sample's blocks agree.

Two blocks are compared on pairs of features that rise and fall together across the cohort, such
as a gene's copy number and its expression. A sample's profile in one block should then resemble
its own profile in the other more than anyone else's. Pairs that were chosen with a sample's help
would flatter it, so its agreement with itself is cross-validated.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from omicsweave.blocks import has
from omicsweave.catalog.kinds import KINDS
from omicsweave.cohort import Block, Cohort
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.scaling import zscore
from omicsweave.numerics.svd import top_eigen
from omicsweave.prepare.recipe import most_variable

MIN_SAMPLES, MIN_PAIRS, MAX_PAIRS, MAX_SUSPECTS, FOLDS = 12, 10, 2000, 200, 5
#: Cells of a block that are searched for pairs, and features tried against all of the other's.
MAX_CELLS, BLIND_FEATURES = 4_000_000, 1000
#: The typical sample's agreement with itself, in deviations, that makes two blocks comparable,
#: and that ends the search for a better choice of pairs.
MIN_STRENGTH, AMPLE_STRENGTH = 2.5, 5.0
#: Takes two blocks' z-scores on the same samples, and returns the columns to pair and their r.
Pairing = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Agreement:
    """Two blocks' samples as vectors in one space, whose products are agreements.

    An agreement is in standard deviations from that of two different samples.
    """

    blocks: tuple[str, str]
    left: pd.DataFrame
    right: pd.DataFrame
    #: The agreement with itself of each sample that has both blocks.
    own: pd.Series

    @property
    def shared(self) -> pd.Index:
        """The samples with both blocks."""
        return self.own.index

    @cached_property
    def strength(self) -> float:
        """The typical sample's agreement with itself."""
        return float(self.own.median())

    @cached_property
    def suspects(self) -> pd.Index:
        """The samples that agree least with themselves."""
        return self.own[self.own <= self.strength].nsmallest(MAX_SUSPECTS).index

    def scores(self, left: pd.Index, right: pd.Index) -> pd.DataFrame:
        """Return the agreement of these samples' left profiles with those samples' right ones."""
        x, y = (
            side.to_numpy()[side.index.get_indexer(ids)]
            for side, ids in ((self.left, left), (self.right, right))
        )
        products, columns = x @ y.T, right.get_indexer(left)
        rows = np.flatnonzero(columns >= 0)
        products[rows, columns[rows]] = self.own[left[rows]]
        return pd.DataFrame(products, left, right)

    def pair(self, sample: str, partner: str) -> np.ndarray:
        """Return the 2 x 2 agreements of two samples, NaN where one lacks a block.

        The features were paired with each sample's help, which flatters its match with any profile
        like its own. Two tumours with flat copy number would then seem to be swapped.
        """
        x, y, own = (_rows(known, sample, partner) for known in (self.left, self.right, self.own))
        table = x @ y.T
        flattery = np.nan_to_num(np.diag(table) - own).clip(0)
        left, right = (
            np.nan_to_num(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-12)).clip(0)
            for a, b in (x, y)
        )
        table -= np.maximum(right * flattery[:, None], left * flattery)
        np.fill_diagonal(table, own)
        return table

    def rivals(self, samples: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return these samples' left profiles against all right ones, and the reverse."""
        return self.scores(samples, self.right.index), self.scores(self.left.index, samples).T


def _rows(table: pd.DataFrame | pd.Series, *samples: str) -> np.ndarray:
    """Do as ``reindex`` does, at a twentieth of its cost for two rows."""
    values, index = table.to_numpy(), table.index
    return np.array(
        [values[index.get_loc(s)] if s in index else np.nan * values[0] for s in samples]
    )


def agreements(cohort: Cohort) -> list[Agreement]:
    """Compare the tumours of every two blocks that share enough to tell samples apart."""
    usable = {
        name: block
        for name, block in cohort.blocks.items()
        if KINDS[block.kind].ordered and block.kind != "mutation" and block.measured
    }
    profiles = {
        name: profile
        for name, block in usable.items()
        if len(usable) > 1 and (profile := _standardised(block, cohort))
    }
    found = []
    for (name, (left, genes)), (other, (right, others)) in combinations(profiles.items(), 2):
        best = None
        for pairing in _pairings(genes, others):
            tried = _cross_validated((name, other), left, right, pairing)
            if tried and tried.strength >= (best.strength if best else MIN_STRENGTH):
                best = tried
            if best and best.strength >= AMPLE_STRENGTH:
                break
        found += [best] if best else []
    return found


def _standardised(block: Block, cohort: Cohort) -> tuple[pd.DataFrame, np.ndarray] | None:
    """Return levelled z-scores of the most variable features, those first, and their genes."""
    rows = cohort.tumour_rows(block)
    if len(rows) < MIN_SAMPLES:
        return None
    values = block.values.to_numpy()
    variances = cohort.variances[block.name]
    columns = most_variable(variances, limit=max(MAX_PAIRS, MAX_CELLS // len(rows)))
    if len(columns) < MIN_PAIRS:
        return None
    columns = columns[np.argsort(-variances[columns], kind="stable")]
    z = _held(_levelled(_held(values.T[columns].T[rows]), 0.2))
    features = block.features.iloc[columns]
    genes = features["gene"].fillna(features.index.to_series()).to_numpy()
    return pd.DataFrame(z, block.values.index[rows], copy=False), genes


def _held(values: np.ndarray) -> np.ndarray:
    # Single precision halves the cost of all that follows.
    z = zscore(values).astype(np.float32, order="C").clip(-4, 4)
    z[np.isnan(z)] = 0
    return z - z.mean(axis=0)


def _levelled(x: np.ndarray, share: float) -> np.ndarray:
    """Shrink this share of leading axes, which whole subtypes have in common, to one length."""
    wide = x.shape[0] <= x.shape[1]
    short = x if wide else x.T
    squares, axes = top_eigen(short @ short.T, min(int(share * len(short)) + 1, 100))
    cap = max(squares[-1], 1e-4 * squares[0], 1e-30)
    excess = 1 - np.sqrt(cap / np.maximum(squares, cap))
    levelled = short - (axes * excess) @ (axes.T @ short)
    return levelled if wide else levelled.T


def _pairings(genes: np.ndarray, others: np.ndarray) -> Iterator[Pairing]:
    """Yield the ways to pair features: on every shared gene, on the clear ones, or blindly."""
    codes = np.split(pd.factorize(np.append(genes, others))[0], [len(genes)])
    left, right = (
        pd.DataFrame({"gene": own, side: range(len(own))}).groupby("gene").head(3)
        for side, own in zip(("left", "right"), codes, strict=True)
    )
    pairs = left.merge(right, on="gene")
    if len(pairs) >= MIN_PAIRS:
        for weigh in (_shrunken, _significant):
            yield partial(_on_genes, pairs["left"].to_numpy(), pairs["right"].to_numpy(), weigh)
    yield _blind


def _on_genes(
    left: np.ndarray,
    right: np.ndarray,
    weigh: Callable[[np.ndarray, int], np.ndarray],
    x: np.ndarray,
    y: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    r = np.einsum("ij,ij->j", x.take(left, axis=1), y.take(right, axis=1)) / (len(x) - 1)
    return left, right, weigh(r, len(x))


def _shrunken(r: np.ndarray, n_samples: int) -> np.ndarray:
    """Shrink correlations towards their mean, by as much as chance explains their spread."""
    return r.mean() + (1 - 1 / max(n_samples * r.var(), 1)) * (r - r.mean())


def _significant(r: np.ndarray, n_samples: int) -> np.ndarray:
    return np.where(benjamini_hochberg(2 * ndtr(-np.abs(r) * np.sqrt(n_samples))) < 0.2, r, 0.0)


def _blind(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each feature with its closest, where chance would give about one such correlation."""
    r = x[:, :BLIND_FEATURES].T @ y[:, :BLIND_FEATURES] / (len(x) - 1)
    left, right = np.arange(len(r)), np.abs(r).argmax(axis=1)
    cut = np.tanh(-ndtri(0.5 / r.size) / np.sqrt(len(x) - 3))
    return left, right, np.where(np.abs(r[left, right]) > cut, r[left, right], 0.0)


def _cross_validated(
    blocks: tuple[str, str], left: pd.DataFrame, right: pd.DataFrame, pairing: Pairing
) -> Agreement | None:
    shared = left.index[has(right.index, left.index)]
    if len(shared) < MIN_SAMPLES:
        return None
    rows = left.index.get_indexer(shared), right.index.get_indexer(shared)
    folds, own = np.arange(len(shared)) % FOLDS, np.empty(len(shared))
    for fold in range(FOLDS + 1):
        vectors = _embedded(left.to_numpy(), right.to_numpy(), rows, folds != fold, pairing)
        if vectors is None:
            return None
        x, y = vectors
        held_out = folds == fold
        own[held_out] = np.einsum("ij,ij->i", x[rows[0][held_out]], y[rows[1][held_out]])
        if fold == 0 and np.median(own[held_out]) < MIN_STRENGTH / 2:
            return None
    # The last round held out nothing.
    sides = pd.DataFrame(x, left.index, dtype=float), pd.DataFrame(y, right.index, dtype=float)
    return Agreement(blocks, *sides, pd.Series(own, shared))


def _embedded(
    left: np.ndarray,
    right: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray],
    training: np.ndarray,
    pairing: Pairing,
) -> tuple[np.ndarray, np.ndarray] | None:
    """Weigh the pairs on the training samples, and place all samples of both blocks."""
    from_left, from_right, r = pairing(left[rows[0][training]], right[rows[1][training]])
    limit = min(MAX_PAIRS, max(300, MAX_CELLS // 4 // len(training)), int(np.count_nonzero(r)))
    if limit < MIN_PAIRS:
        return None
    best = np.argsort(-np.abs(r), kind="stable")[:limit]
    r = r[best].astype(np.float32)
    weights = (np.abs(r) / (1 - np.minimum(r**2, 0.8))) ** 0.75
    x = _levelled(left.take(from_left[best], axis=1) * (weights * np.sign(r)), 0.3)
    y = _levelled(right.take(from_right[best], axis=1) * weights, 0.3)
    for side in (x, y):
        side /= np.maximum(np.linalg.norm(side, axis=1, keepdims=True), 1e-12)
        side -= side.mean(axis=0)
    some = slice(None, None, max(1, len(training) // 300))
    products = x[rows[0][some]] @ y[rows[1][some]].T
    return x / max(products[~np.eye(len(products), dtype=bool)].std(), 1e-9), y


def agreement_table(found: list[Agreement]) -> pd.DataFrame:
    """Return ``blocks``, ``sample``, ``own`` agreement, ``best_other`` and its ``score``."""
    parts = []
    for one in found:
        samples = one.shared[:: len(one.shared) // 1000 + 1].union(one.suspects, sort=False)
        rivals = one.scores(samples, one.right.index)
        rivals = rivals.mask(samples.to_numpy()[:, None] == rivals.columns.to_numpy())
        table = pd.DataFrame({"blocks": " and ".join(one.blocks), "sample": samples}, samples)
        parts.append(
            table.assign(own=one.own, best_other=rivals.idxmax(axis=1), score=rivals.max(axis=1))
        )
    empty = pd.DataFrame(columns=["blocks", "sample", "own", "best_other", "score"])
    return pd.concat(parts, ignore_index=True) if parts else empty
