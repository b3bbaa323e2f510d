"""One block's QTL analysis: which variants and features can be tested, and the tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp

from omicsweave.association.core.positions import windows
from omicsweave.association.core.units import UnitReader
from omicsweave.association.methods.qtl.scan import VARIANT_CELLS, Kept, Scan, Vectors
from omicsweave.errors import warn
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.ranks import normal_scores
from omicsweave.numerics.scaling import column_moments

#: Without a threshold, about this many pairs are reported by chance alone.
CHANCE_PAIRS = {"cis": 100_000, "trans": 10_000}
MOST_MISSING = 0.5
QQ_POINTS = 300


@dataclass(frozen=True)
class Side:
    """The variants, or one block's features, for the units that have both."""

    names: pd.Index
    reader: UnitReader
    #: On the genome's line.
    starts: np.ndarray
    ends: np.ndarray


def variant_status(reader: UnitReader, min_maf: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each variant's minor allele frequency, and ``tested`` or why it is not."""
    parts = []
    for piece in pieces(reader.n_features, VARIANT_CELLS // len(reader.present)):
        dosages = reader.read(piece)
        parts.append((*column_moments(dosages), np.isnan(dosages).mean(axis=0)))
    means, variances, missing = map(np.concatenate, zip(*parts, strict=True))
    maf = np.minimum(means, 2 - means) / 2
    reasons = [missing > MOST_MISSING, variances == 0, maf < min_maf - 1e-12]
    status = np.select(reasons, ["mostly missing", "monomorphic", "rare"], "tested")
    return np.where(missing < 1, maf, np.nan), status


@dataclass(frozen=True)
class BlockQtl:
    """What it takes to scan one block."""

    name: str
    variants: Side
    traits: Side
    covariates: np.ndarray
    anova: bool
    ranks: bool
    cis_distance: float

    def read_traits(self, features: np.ndarray) -> np.ndarray:
        """Return units x features, as they are tested."""
        values = self.traits.reader.read(features)
        return normal_scores(values) if self.ranks else values

    def _variant_vectors(self, variants: np.ndarray) -> Vectors:
        dosages = self.variants.reader.read(variants)
        terms = [dosages]
        if self.anova:
            calls = np.rint(dosages)
            terms = [calls, np.where(np.isnan(calls), np.nan, calls == 1)]
        # A call that is missing takes the variant's mean, before the covariates are removed.
        if np.isnan(dosages.sum()):
            terms = [np.where(np.isnan(term), np.nanmean(term, axis=0), term) for term in terms]
        return Vectors.of(terms, self.covariates)

    def scan(
        self, chosen: np.ndarray, thresholds: dict[str, float | None], trans: bool
    ) -> "BlockResult":
        """Test the ``chosen`` variants against every feature that varies."""
        chosen = chosen[np.argsort(self.variants.starts[chosen], kind="stable")]
        reader, n = self.traits.reader, len(self.covariates)
        parts = pieces(reader.n_features, VARIANT_CELLS // n)
        varies = np.concatenate([column_moments(reader.read(part))[1] > 0 for part in parts])
        features = np.flatnonzero(varies)
        starts, ends = self.traits.starts[features], self.traits.ends[features]
        first, stop = windows(self.variants.starts[chosen], starts, ends, self.cis_distance)
        n_cis = int((stop - first).sum())
        n_tests = {"cis": n_cis, "trans": len(chosen) * len(features) - n_cis}
        df = n - self.covariates.shape[1]
        kept = {
            kind: Kept(count, thresholds[kind] or min(1.0, CHANCE_PAIRS[kind] / max(count, 1)), df)
            for kind, count in n_tests.items()
            if kind == "cis" or (trans and count)
        }
        scan = Scan(first, stop, kept["cis"], kept.get("trans"))
        scan.run(
            lambda slab: self._variant_vectors(chosen[slab]),
            len(chosen),
            lambda ids: Vectors.of([self.read_traits(features[ids])], self.covariates),
            n,
        )
        for kind, pairs in kept.items():
            if pairs.truncated:
                warn(
                    f"Too many pairs in {kind} passed in block '{self.name}'; only those with p up "
                    f"to {pairs.threshold:.2g} are reported."
                )
        return BlockResult(self, chosen, features, scan, kept)


@dataclass(frozen=True)
class BlockResult:
    """A finished scan. Its positions count among the ``variants`` and ``features`` tested."""

    block: BlockQtl
    variants: np.ndarray
    features: np.ndarray
    scan: Scan
    kept: dict[str, Kept]

    def _describe(self, rows: np.ndarray) -> pd.DataFrame:
        block = self.block
        variant, feature = rows[:, :2].astype(int).T
        variant, feature = self.variants[variant], self.features[feature]
        at = block.variants.starts[variant]
        beyond = at - at.clip(block.traits.starts[feature], block.traits.ends[feature])
        columns = {
            "block": block.name,
            "feature": block.traits.names[feature].astype("str"),
            "variant": block.variants.names[variant].astype("str"),
            "distance": np.where(np.abs(beyond) < 1e10, beyond, np.nan),
            "effect": rows[:, 2],
            "statistic": rows[:, 3] if block.anova else np.sign(rows[:, 2]) * np.sqrt(rows[:, 3]),
            "p_value": np.exp(rows[:, 4]),
        }
        return pd.DataFrame(columns)

    def pairs(self) -> pd.DataFrame:
        """Return the pairs that passed, with q-values over all the pairs tested of their kind."""
        parts = []
        for kind, kept in self.kept.items():
            rows = np.concatenate(kept.found)
            table = self._describe(rows[np.lexsort(rows.T[[1, 0, 4]])])
            table.insert(1, "kind", kind)
            parts.append(table.assign(q_value=benjamini_hochberg(table["p_value"], kept.n_tests)))
        return pd.concat(parts, ignore_index=True)

    def leads(self) -> pd.DataFrame:
        """Return each feature's best variant in cis, Bonferroni-adjusted for the number tried."""
        tried = self.scan.stop - self.scan.first
        table = self._describe(self.scan.best[tried > 0]).rename(columns={"p_value": "nominal_p"})
        table["n_variants"] = tried[tried > 0]
        table["p_value"] = np.minimum(table["nominal_p"] * table["n_variants"], 1.0)
        table["q_value"] = benjamini_hochberg(table["p_value"])
        return table.sort_values(["p_value", "nominal_p"], kind="stable", ignore_index=True)

    def quantiles(self) -> pd.DataFrame:
        """Return points of QQ plots: the tail from the kept pairs, the bulk from the sample."""
        parts = [pd.DataFrame(columns=["block", "kind", "expected", "observed"])]
        for kind, kept in self.kept.items():
            if not kept.n_tests:
                continue
            tail, bulk = np.sort(np.concatenate(kept.found)[:, 4]), np.concatenate(kept.sample)
            ranks = np.unique(np.geomspace(1, kept.n_tests, QQ_POINTS).round()).astype(int)
            shares = (ranks - 0.5) / kept.n_tests
            exact, sampled = ranks <= len(tail), shares * len(bulk) >= 10
            log_p = np.full(len(ranks), np.nan)
            log_p[sampled] = np.quantile(bulk, shares[sampled]) if sampled.any() else np.nan
            log_p[exact] = tail[ranks[exact] - 1]
            columns = {"expected": -np.log10(shares), "observed": -log_p / np.log(10)}
            parts.append(pd.DataFrame({"block": self.block.name, "kind": kind, **columns}).dropna())
        return pd.concat(parts[1:] or parts, ignore_index=True)

    def counts(self) -> list[dict[str, object]]:
        """Say, for cis and trans, what was tested and reported."""
        return [
            {
                "block": self.block.name,
                "kind": kind,
                "n_samples": len(self.block.covariates),
                "n_variants": len(self.variants),
                "n_features": len(self.features),
                "n_tests": kept.n_tests,
                "threshold": kept.threshold,
                "inflation": _inflation(np.concatenate(kept.sample)),
            }
            for kind, kept in self.kept.items()
        ]


def _inflation(log_p: np.ndarray) -> float:
    """Return the genomic inflation factor: the median chi-square over its expectation."""
    if not len(log_p):
        return np.nan
    return float((ndtri_exp(np.median(log_p) - np.log(2)) / ndtri_exp(np.log(0.25))) ** 2)
