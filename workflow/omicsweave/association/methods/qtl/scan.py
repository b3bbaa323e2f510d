"""Test variants against features by matrix products, keeping only the pairs that pass.

After Shabalin (2012): once covariates are removed and both sides have unit length, a product is
a partial correlation. Work goes slab by slab, so memory does not grow with the number of pairs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betainccinv

from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.linear import residualise
from omicsweave.numerics.moderation import f_log_p

#: Cells of features, and of variants, that are held at once.
FEATURE_CELLS, VARIANT_CELLS = 8_000_000, 1_000_000
#: Features per product, in cis and in trans.
CIS_WIDTH, TRANS_WIDTH = 32, 768
#: Pairs kept of each kind; beyond it the threshold tightens.
MOST_PAIRS = 2_000_000
#: Pairs of each kind whose statistics stand for the bulk in a QQ plot.
SAMPLE = 20_000
#: More than single precision can get a correlation wrong by.
MARGIN = 1e-4


@dataclass(frozen=True)
class Vectors:
    """Items x terms x samples, free of covariates and orthonormal; zero for an absent term."""

    units: np.ndarray
    #: The length that each item's first term had.
    lengths: np.ndarray

    @classmethod
    def of(cls, terms: list[np.ndarray], covariates: np.ndarray) -> "Vectors":
        """Take matrices of samples x items. A missing value counts as a residual of zero."""
        done: list[np.ndarray] = []
        lengths = []
        for term in terms:
            rows = residualise(term, covariates).T
            rows[np.isnan(rows)] = 0.0
            before = np.vecdot(rows, rows)
            for earlier in done:
                rows -= np.vecdot(rows, earlier)[:, None] * earlier
            squares = np.vecdot(rows, rows) if done else before
            lengths.append(np.sqrt(np.where(squares > 1e-12 * before, squares, np.inf)))
            done.append(rows / lengths[-1][:, None])
        return cls(np.stack(done, axis=1), lengths[0])


@dataclass
class Kept:
    """The pairs of one kind, cis or trans, with a p-value up to a threshold."""

    n_tests: int
    threshold: float
    #: Residual degrees of freedom before the variant's terms.
    df: int
    #: Rows of variant, feature, slope, F and log p.
    found: list[np.ndarray] = field(default_factory=lambda: [np.empty((0, 5))])
    #: The log p of an even spread of all the pairs.
    sample: list[np.ndarray] = field(default_factory=lambda: [np.empty(0)])
    truncated: bool = False

    @property
    def least_share(self) -> float:
        """No pair that explains less of a feature's variance can pass."""
        return float(betainccinv(0.5, (self.df - 1) / 2, self.threshold)) * (1 - 1e-9)

    def test(self, shares: np.ndarray, n_terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return F and log p for shares of variance explained."""
        n_terms = np.maximum(n_terms, 1)
        f = shares / np.maximum(1 - shares, 1e-15) * (self.df - n_terms) / n_terms
        return f, f_log_p(f, n_terms, self.df - n_terms)

    def add(self, rows: np.ndarray) -> None:
        """Keep those of these pairs that pass."""
        self.found.append(rows[rows[:, 4] <= np.log(self.threshold)])
        if sum(map(len, self.found)) > MOST_PAIRS:
            pairs = np.concatenate(self.found)
            log_threshold = np.median(pairs[:, 4])
            self.threshold, self.truncated = max(float(np.exp(log_threshold)), 1e-300), True
            self.found = [pairs[pairs[:, 4] <= np.log(self.threshold)]]


@dataclass
class Scan:
    """One block against variants in genome order."""

    #: Per feature, the range of variants that are in cis.
    first: np.ndarray
    stop: np.ndarray
    cis: Kept
    #: None leaves out the pairs in trans.
    trans: Kept | None
    #: Per feature, its best pair in cis, as a row of `Kept.found`.
    best: np.ndarray = field(init=False)

    def run(
        self,
        variants: Callable[[slice], Vectors],
        n_variants: int,
        features: Callable[[np.ndarray], Vectors],
        n_samples: int,
    ) -> None:
        """Go through all pairs."""
        self.best = np.full((len(self.first), 5), np.inf)
        by_place = np.argsort(self.first, kind="stable")
        for feature_slab in pieces(len(by_place), FEATURE_CELLS // n_samples):
            ids = by_place[feature_slab]
            traits = features(ids)
            single = traits.units[:, 0].astype(np.float32)
            for variant_slab in pieces(n_variants, min(2048, VARIANT_CELLS // n_samples)):
                near = (self.first[ids] < variant_slab.stop) & (self.stop[ids] > variant_slab.start)
                if self.trans is None and not near.any():
                    continue
                tile = _Tile(variants(variant_slab), variant_slab.start, traits, ids)
                self._scan_cis(tile, np.flatnonzero(near))
                if self.trans is not None:
                    self._scan_trans(tile, single, self.trans)

    def _in_cis(self, tile: "_Tile", variant: np.ndarray, feature: np.ndarray) -> np.ndarray:
        at, ids = variant + tile.offset, tile.ids[feature]
        return (self.first[ids] <= at) & (at < self.stop[ids])

    def _scan_cis(self, tile: "_Tile", near: np.ndarray) -> None:
        for piece in pieces(len(near), CIS_WIDTH):
            columns, ids = near[piece], tile.ids[near[piece]]
            span = np.array([self.first[ids].min(), self.stop[ids].max()]) - tile.offset
            variants = np.arange(*span.clip(0, len(tile.n_terms)))
            inside = self._in_cis(tile, variants[:, None], columns)
            if not inside.any():
                continue
            units = tile.variants.units[variants[0] : variants[-1] + 1]
            shares = np.where(inside, _shares(units, tile.traits.units[columns, 0]), -1.0)
            row, column = np.nonzero(shares >= self.cis.least_share)
            self.cis.add(tile.measure(variants[row], columns[column], self.cis))
            for terms in np.unique(tile.n_terms[variants]):
                alike = np.where((tile.n_terms[variants] == terms)[:, None], shares, -1.0)
                has = alike.max(axis=0) >= 0
                leads = tile.measure(variants[alike.argmax(axis=0)[has]], columns[has], self.cis)
                better = leads[:, 4] < self.best[ids[has], 4]
                self.best[ids[has][better]] = leads[better]
            row, column = (at[:: 1 + self.cis.n_tests // SAMPLE] for at in np.nonzero(inside))
            log_p = self.cis.test(shares[row, column], tile.n_terms[variants[row]])[1]
            self.cis.sample.append(log_p)

    def _scan_trans(self, tile: "_Tile", single: np.ndarray, kept: Kept) -> None:
        """Screen in single precision, and measure what may pass in double."""
        units = tile.variants.units.astype(np.float32)
        for piece in pieces(len(single), TRANS_WIDTH):
            bar = max(np.sqrt(kept.least_share) - MARGIN, 0.0) ** 2
            passing = np.flatnonzero(_shares(units, single[piece]) >= np.float32(bar))
            variant, feature = np.divmod(passing, piece.stop - piece.start)
            far = ~self._in_cis(tile, variant, feature + piece.start)
            kept.add(tile.measure(variant[far], feature[far] + piece.start, kept))
        size = len(units) * len(single)
        count = min(size, 1 + size * SAMPLE // max(kept.n_tests, 1))
        drawn = np.random.default_rng(tile.offset).choice(size, count, replace=False)
        variant, feature = np.divmod(drawn, len(single))
        far = ~self._in_cis(tile, variant, feature)
        kept.sample.append(tile.measure(variant[far], feature[far], kept)[:, 4])


def _shares(variants: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Return variants x traits: the share of variance explained."""
    products = variants.reshape(-1, variants.shape[2]) @ traits.T
    np.square(products, out=products)
    if variants.shape[1] == 1:
        return products
    return products.reshape(*variants.shape[:2], len(traits)).sum(axis=1)


class _Tile:
    """A slab of variants, from ``offset`` on, and the slab of features ``ids``."""

    def __init__(self, variants: Vectors, offset: int, traits: Vectors, ids: np.ndarray) -> None:
        self.variants, self.offset, self.traits, self.ids = variants, offset, traits, ids
        self.n_terms = variants.units.any(axis=2).sum(axis=1)

    def measure(self, variant: np.ndarray, feature: np.ndarray, kept: Kept) -> np.ndarray:
        """Return the rows of `Kept.found` for some pairs."""
        left, right = self.variants.units, self.traits.units
        r = np.empty((len(variant), left.shape[1]))
        for piece in pieces(len(variant), 512):
            r[piece] = np.vecdot(left[variant[piece]], right[feature[piece]])
        spread = np.nan_to_num(self.traits.lengths[feature], posinf=0.0)
        slope = r[:, 0] * spread / self.variants.lengths[variant]
        f, log_p = kept.test((r**2).sum(axis=1), self.n_terms[variant])
        return np.column_stack([variant + self.offset, self.ids[feature], slope, f, log_p])
