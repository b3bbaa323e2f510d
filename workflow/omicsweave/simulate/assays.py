"""What each assay measures of a simulated cohort's hidden state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from omicsweave.simulate.copy_number import as_segments, log_ratios, simulate_copies
from omicsweave.simulate.design import Design
from omicsweave.simulate.germline import Germline
from omicsweave.simulate.mutations import simulate_maf

#: The assays in which the first, second and third factor act; further factors repeat the pattern.
FACTOR_ASSAYS = (("mrna", "methylation", "protein"), ("mrna", "protein"), ("methylation",))
SUBTYPE_SHIFT = 1.5
FACTOR_SHIFT = 0.5
TRANS_SLOPE = 0.7
PROBES_AT_ONCE = 10_000
#: How often a tumour lacks the assay, relative to ``missing_assays``.
MISSING = {"protein": 1.0, "methylation": 0.4}


@dataclass(frozen=True)
class Assays:
    """The assays of one cohort. Each is drawn when it is asked for, from its own random stream."""

    design: Design
    genes: pd.DataFrame
    sheet: pd.DataFrame
    activity: pd.DataFrame
    germline: Germline

    @property
    def tumours(self) -> pd.Index:
        """The tumour samples, which come first."""
        return self.sheet.index[: self.design.n_samples]

    @cached_property
    def effects(self) -> np.ndarray:
        """Programmes x genes: each gene's shift per unit of activity."""
        rng, size = self.design.generator("effects"), len(self.genes)
        member = self.genes["programme"].to_numpy() == self.activity.columns.to_numpy()[:, None]
        sign = np.where((self.genes["gene_set"] != "") | (rng.random(size) < 0.6), 1, -1)
        shift = np.where(self.activity.columns.str.startswith("sub"), SUBTYPE_SHIFT, FACTOR_SHIFT)
        return member * np.outer(shift, sign * rng.uniform(0.6, 1.4, size)) * self.design.signal

    def acts_in(self, assay: str) -> np.ndarray:
        """Say for each programme whether it shows in this assay."""
        factors = [assay in FACTOR_ASSAYS[i % 3] for i in range(self.design.n_factors)]
        return np.array([True] * self.design.n_subtypes + factors)

    def _measured(self, assay: str, samples: pd.Index) -> np.ndarray:
        """Say which samples have the assay."""
        n, rng = self.design.n_samples, self.design.generator(f"missing {assay}")
        lacking = rng.choice(
            n, round(self.design.missing_assays * MISSING[assay] * n), replace=False
        )
        return ~np.isin(np.arange(len(samples)), lacking)

    def _programmes(self, assay: str, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return (self.activity.to_numpy() * self.acts_in(assay)) @ self.effects[:, columns]

    @cached_property
    def _copies(self) -> np.ndarray:
        subtypes = self.activity.loc[self.tumours].to_numpy()[:, : self.design.n_subtypes]
        return simulate_copies(self.design, self.genes, subtypes)

    @cached_property
    def _log_ratios(self) -> np.ndarray:
        purity = self.sheet.loc[self.tumours, "purity"].to_numpy()
        return log_ratios(self.design, self.genes, self._copies, purity)

    @cached_property
    def _switched(self) -> np.ndarray:
        """Samples x genes: 1 where a driver is hypermethylated, -1 where hypomethylated."""
        rng, n = self.design.generator("switched"), self.design.n_samples
        switched = np.zeros((len(self.sheet), len(self.genes)), dtype=np.int8)
        for column in np.flatnonzero(self.genes["methylated"] != ""):
            sign = 1 if self.genes["methylated"].iloc[column] == "hyper" else -1
            switched[:n, column] = sign * (rng.random(n) < rng.uniform(0.25, 0.5))
        return switched

    @cached_property
    def trans_targets(self) -> pd.Series:
        """By gene, the focal driver on another chromosome whose copy number it follows."""
        genes, rng = self.genes, self.design.generator("trans")
        drivers = genes.index[genes["focal"] != ""][:1]
        free = genes["plain"] & ~genes["chromosome"].isin(genes.loc[drivers, "chromosome"])
        chosen = rng.permutation(np.flatnonzero(free))[: self.design.n_trans_targets * len(drivers)]
        return pd.Series(drivers.repeat(len(chosen)), genes.index[np.sort(chosen)], name="driver")

    @cached_property
    def _regulation(self) -> np.ndarray:
        """Samples x genes: log2 departure from each gene's usual level, batches aside."""
        rng, size = self.design.generator("regulation"), len(self.genes)
        level = rng.standard_normal((len(self.sheet), size)) * rng.uniform(0.35, 0.65, size)
        level += self._programmes("mrna") - 1.6 * self._switched
        level[: self.design.n_samples] += self._log_ratios * self.genes["dosage"].to_numpy()
        trans = self.trans_targets
        targets, drivers = (self.genes.index.get_indexer(names) for names in (trans.index, trans))
        level[: self.design.n_samples, targets] += TRANS_SLOPE * self._log_ratios[:, drivers]
        inherited = self.germline.inherited
        level[:, self.genes.index.get_indexer(inherited.columns)] += inherited.to_numpy(dtype=float)
        return level

    def copy_number(self) -> pd.DataFrame:
        """Return log2 ratios."""
        return pd.DataFrame(self._log_ratios.round(3), self.tumours, self.genes.index)

    def copy_number_calls(self) -> pd.DataFrame:
        """Return calls from -2 to 2."""
        return pd.DataFrame(np.minimum(self._copies, 2), self.tumours, self.genes.index)

    def segments(self) -> pd.DataFrame:
        """Return a long table of the segments that give `copy_number`."""
        return as_segments(self.design, self.genes, self.copy_number())

    def maf(self) -> pd.DataFrame:
        """Return a long table of an exome's somatic calls."""
        first_subtype = self.activity.loc[self.tumours].iloc[:, 0].to_numpy()
        return simulate_maf(self.design, self.copy_number_calls(), first_subtype)

    def expression(self) -> pd.DataFrame:
        """Return log2 expression, as an array would measure it."""
        rng, size = self.design.generator("expression"), len(self.genes)
        usual = np.clip(rng.normal(8, 1.8, size), 3, 14)
        usual = np.where(self.genes["plain"], usual, np.maximum(usual, 7))
        plate = pd.factorize(self.sheet["batch"], sort=True)[0]
        offsets = rng.normal(0, self.design.batch_effect / 2**0.5, (self.design.n_batches, size))
        level = usual + self._regulation + (offsets - offsets.mean(axis=0))[plate]
        return pd.DataFrame(level.round(3), self.sheet.index, self.genes.index)

    def counts(self) -> pd.DataFrame:
        """Return reads: Poisson around the expression, in libraries of unequal depth."""
        rng = self.design.generator("counts")
        depth = rng.lognormal(0, 0.3, (len(self.sheet), 1))
        reads = rng.poisson(depth * np.exp2(self.expression().to_numpy())).astype(np.int32)
        return pd.DataFrame(reads, self.sheet.index, self.genes.index)

    @cached_property
    def probes(self) -> pd.DataFrame:
        """Each methylation feature's ``gene``, ``chromosome`` and ``start``."""
        places = self.genes[["chromosome", "start"]].reset_index()
        if self.design.n_probes is None:
            return places.set_axis(self.genes.index.rename("probe"))
        rng, count = self.design.generator("probes"), self.design.n_probes
        probes = places.iloc[np.sort(np.resize(rng.permutation(len(places)), count))]
        start = np.maximum(probes["start"] + rng.integers(-1500, 500, count), 1)
        names = pd.Index([f"cg{i + 1:08d}" for i in range(count)], name="probe")
        return probes.assign(start=start).set_axis(names)

    def methylation(self) -> pd.DataFrame:
        """Return beta values, which move against the programmes' expression."""
        rng = self.design.generator("methylation")
        measured = self._measured("methylation", self.sheet.index)
        gene = self.genes.index.get_indexer(self.probes["gene"])
        usual = rng.choice([-2.2, 0, 1.8], len(gene), p=[0.5, 0.15, 0.35])
        usual[self.genes["programme"].to_numpy()[gene] != ""] *= 0.4
        role = self.genes["methylated"].to_numpy()[gene]
        usual = np.select([role == "hyper", role == "hypo"], [-2.2, 1.8], usual)
        usual += rng.normal(0, 0.3, len(gene))
        betas = np.empty((len(gene), measured.sum()), dtype=np.float32)
        for start in range(0, len(gene), PROBES_AT_ONCE):
            part = slice(start, start + PROBES_AT_ONCE)
            shift = 2.6 * self._switched[:, gene[part]]
            shift -= 0.8 * self._programmes("methylation", gene[part])
            noise = 0.4 * rng.standard_normal(shift.shape[::-1], dtype=np.float32)
            betas[part] = expit(usual[part, None] + shift.T + noise)[:, measured].round(4)
        return pd.DataFrame(betas.T, self.sheet.index[measured], self.probes.index, copy=False)

    def _favouring(self, part: str, count: int, favoured: pd.Series) -> np.ndarray:
        """Pick columns of the genes, about half of them from the favoured."""
        count, rng = min(count, len(self.genes)), self.design.generator(part)
        weight = np.where(favoured, 1 / max(favoured.sum(), 1), 1 / max((~favoured).sum(), 1))
        return np.sort(rng.choice(len(weight), count, replace=False, p=weight / weight.sum()))

    def genotype(self) -> pd.DataFrame:
        """Return copies of each variant's alternate allele."""
        return self.germline.genotype

    def allele_counts(self) -> pd.DataFrame:
        """Return a long table of reads per tumour and heterozygous site."""
        silenced = pd.DataFrame(self._switched == 1, self.sheet.index, self.genes.index)
        return self.germline.allele_counts(silenced)

    def protein(self) -> pd.DataFrame:
        """Return raw intensities, with 0 where a protein was too faint to detect."""
        rng, n = self.design.generator("protein"), self.design.n_samples
        columns = self._favouring("proteins", self.design.n_proteins, self.genes["programme"] != "")
        level = 0.6 * self._regulation[:n, columns] + 0.3 * self._programmes("protein", columns)[:n]
        level += rng.normal(20, 1.8, len(columns)) + rng.normal(0, 0.35, level.shape)
        detected = rng.random(level.shape) < expit(1.5 * (level - 15))
        intensity = np.exp2(level + rng.normal(0, 0.25, (n, 1))).round() * detected
        block = pd.DataFrame(intensity, self.tumours, self.genes.index[columns])
        return block[self._measured("protein", self.tumours)]

    def mutation(self) -> pd.DataFrame:
        """Return 0 or 1. A gene of a subtype's programme is mutated mostly in that subtype."""
        rng, n = self.design.generator("mutation"), self.design.n_samples
        subtypes = self.activity.iloc[:n, : self.design.n_subtypes]
        typical = self.genes["programme"].isin(subtypes.columns)
        columns = self._favouring("mutated", self.design.n_mutated, typical)
        member = subtypes.reindex(columns=self.genes["programme"].iloc[columns], fill_value=0)
        rate = rng.uniform(0.04, 0.12, len(columns))
        rate = rate + 0.25 * min(self.design.signal, 2) * member.to_numpy()
        mutated = (rng.random(rate.shape) < rate).astype(np.int8)
        return pd.DataFrame(mutated, self.tumours, self.genes.index[columns])
