"""Measure how well each sample's blocks agree.

Two blocks are compared on pairs of features that rise and fall together across the cohort, such
as a gene's copy number and its expression. A sample's profile in one block should then resemble
its own profile in the other more than anyone else's.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from omicsweave.cohort import Block, Cohort
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.scaling import column_moments, zscore
from omicsweave.numerics.svd import truncated_svd
from omicsweave.prepare.recipe import most_variable

UNUSABLE_KINDS = ("mutation", "categorical", "allele_counts")
MIN_SAMPLES, MIN_PAIRS, MAX_PAIRS = 12, 10, 2000
#: Cells of a block that are searched for pairs, and features tried against all of the other's.
MAX_CELLS, BLIND_FEATURES = 4_000_000, 1000
#: In deviations: the correlation that keeps a pair of features on one gene, and the typical sample's
#: agreement with itself that makes two blocks comparable.
SAME_GENE_CUT, MIN_STRENGTH = 2.5, 2.5
SAME_GENE_FDR, MAX_SUSPECTS = 0.15, 200


@dataclass(frozen=True)
class Agreement:
    """Two blocks' samples, as unit vectors in one space."""

    blocks: tuple[str, str]
    left: pd.DataFrame
    right: pd.DataFrame

    @cached_property
    def shared(self) -> pd.Index:
        """The samples with both blocks."""
        return self.left.index.intersection(self.right.index)

    @cached_property
    def some(self) -> pd.Index:
        """A few hundred of the shared samples."""
        return self.shared[:: max(1, len(self.shared) // 300)]

    @cached_property
    def _null(self) -> tuple[float, float]:
        some = self.some
        similar = self.left.loc[some].to_numpy() @ self.right.loc[some].to_numpy().T
        others = similar[~np.eye(len(some), dtype=bool)]
        return float(np.median(others)), max(float(others.std()), 1e-9)

    def scores(self, left: pd.Index, right: pd.Index) -> pd.DataFrame:
        """Return agreements, in deviations from that of two different samples."""
        centre, spread = self._null
        return (self.left.loc[left] @ self.right.loc[right].T - centre) / spread

    @cached_property
    def own(self) -> pd.Series:
        """Each shared sample's agreement with itself."""
        centre, spread = self._null
        products = self.left.loc[self.shared] * self.right.loc[self.shared]
        return (products.sum(axis=1) - centre) / spread

    @cached_property
    def strength(self) -> float:
        """The typical sample's agreement with itself."""
        return float(self.own.median())

    def rivals(self, samples: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return these samples' left profiles against all right ones, and the reverse."""
        return self.scores(samples, self.right.index), self.scores(self.left.index, samples).T

    @cached_property
    def suspects(self) -> pd.Index:
        """The samples that agree least with themselves."""
        return self.own[self.own < self.strength].nsmallest(MAX_SUSPECTS).index


def agreements(cohort: Cohort) -> list[Agreement]:
    """Compare the tumours of every two blocks that share enough to tell samples apart."""
    profiles = {
        name: _standardised(block, cohort.tumours)
        for name, block in cohort.blocks.items()
        if block.kind not in UNUSABLE_KINDS
    }
    found = []
    for (name, (left, genes)), (other, (right, others)) in combinations(profiles.items(), 2):
        shared = left.index.intersection(right.index)
        if len(shared) < MIN_SAMPLES or not left.shape[1] or not right.shape[1]:
            continue
        x, y = zscore(left.loc[shared].to_numpy()), zscore(right.loc[shared].to_numpy())
        pairs = _same_gene_pairs(x, y, genes, others)
        pairs = _blind_pairs(x, y) if len(pairs) < MIN_PAIRS else pairs
        if len(pairs) < MIN_PAIRS:
            continue
        r = pairs["r"].to_numpy()
        weights = np.sqrt(np.abs(r) / (1 - np.minimum(r**2, 0.8)))
        agreement = Agreement(
            (name, other),
            _whitened(left.iloc[:, pairs["left"]] * (weights * np.sign(r))),
            _whitened(right.iloc[:, pairs["right"]] * weights),
        )
        if agreement.strength >= MIN_STRENGTH:
            found.append(agreement)
    return found


def _standardised(block: Block, tumours: pd.Index) -> tuple[pd.DataFrame, np.ndarray]:
    """Return z-scores of the most variable features, most variable first, and their genes."""
    rows = np.flatnonzero(block.values.index.isin(tumours))
    values = block.values.to_numpy()
    variances = column_moments(values, rows)[1]
    columns = most_variable(variances, limit=max(MAX_PAIRS, MAX_CELLS // max(len(rows), 1)))
    columns = columns[np.argsort(-variances[columns], kind="stable")]
    z = np.clip(np.nan_to_num(zscore(values.T[columns].T[rows])), -3, 3)
    features = block.features.iloc[columns]
    genes = features["gene"].fillna(features.index.to_series()).to_numpy()
    return pd.DataFrame(z - z.mean(axis=0) if len(z) else z, block.values.index[rows]), genes


def _same_gene_pairs(
    x: np.ndarray, y: np.ndarray, genes: np.ndarray, others: np.ndarray
) -> pd.DataFrame:
    sides = {"left": genes, "right": others}
    left, right = (
        pd.DataFrame({"gene": names, side: range(len(names))}).groupby("gene").head(3)
        for side, names in sides.items()
    )
    pairs = left.merge(right, on="gene")
    pairs["r"] = np.einsum("ij,ij->j", x[:, pairs["left"]], y[:, pairs["right"]]) / (len(x) - 1)
    deviations = np.abs(pairs["r"].to_numpy()) * np.sqrt(len(x))
    # Pairs that passed by chance would make every sample seem to agree with itself.
    real = benjamini_hochberg(2 * ndtr(-deviations)) < SAME_GENE_FDR
    return _strongest(pairs[real & (deviations > SAME_GENE_CUT)], len(x))


def _blind_pairs(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """Pair features that share no gene, by correlations that survive Bonferroni's correction."""
    r = x[:, :BLIND_FEATURES].T @ y[:, :BLIND_FEATURES] / (len(x) - 1)
    best = np.abs(r).argmax(axis=1)
    pairs = pd.DataFrame({"left": range(len(r)), "right": best, "r": r[np.arange(len(r)), best]})
    cut = np.tanh(-ndtri(0.025 / r.size) / np.sqrt(len(x) - 3))
    return _strongest(pairs[np.abs(pairs["r"]) > cut], len(x)).drop_duplicates("right")


def _strongest(pairs: pd.DataFrame, n_samples: int) -> pd.DataFrame:
    limit = min(MAX_PAIRS, max(300, MAX_CELLS // n_samples))
    return pairs.iloc[np.argsort(-np.abs(pairs["r"].to_numpy()), kind="stable")[:limit]]


def _whitened(profiles: pd.DataFrame) -> pd.DataFrame:
    """Level the leading axes, which whole subtypes share, and scale each sample to length 1."""
    x = profiles.to_numpy()
    u, s, v = truncated_svd(x, min(int(0.3 * min(x.shape)) + 1, 100))
    x = x - (u * (s - max(s[-1], 0.01 * s[0]))[None].clip(0)) @ v.T
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    return pd.DataFrame(x / np.maximum(lengths, 1e-12), profiles.index)


def agreement_table(found: list[Agreement]) -> pd.DataFrame:
    """Return ``blocks``, ``sample``, its ``own`` agreement, its ``best_other`` and that ``score``."""
    parts = []
    for one in found:
        samples = one.shared if len(one.shared) <= 1000 else one.suspects
        rivals = one.scores(samples, one.right.index)
        rivals = rivals.mask(samples.to_numpy()[:, None] == rivals.columns.to_numpy())
        columns = {
            "own": one.own[samples],
            "best_other": rivals.idxmax(axis=1),
            "score": rivals.max(axis=1),
        }
        parts.append(
            pd.DataFrame({"blocks": " and ".join(one.blocks), "sample": samples, **columns})
        )
    empty = pd.DataFrame(columns=["blocks", "sample", "own", "best_other", "score"])
    return pd.concat(parts, ignore_index=True) if parts else empty
