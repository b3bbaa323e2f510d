"""Inherited variants of a simulated cohort, their effects on expression, and allele counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from omicsweave.simulate.design import Design

#: Shares of the variants that act on the gene beside them, and on a gene anywhere.
CIS_SHARE, TRANS_SHARE = 0.1, 0.01
#: Variants in cis that are also commoner in responders.
N_RISK_VARIANTS = 2
#: Genes with allele counts: in all, and for each planted cause other than a variant.
N_COUNTED_GENES, N_PER_CAUSE = 80, 4
SITES_PER_GENE = 2
REFERENCE_BIAS, OVERDISPERSION = 0.53, 0.01


@dataclass(frozen=True)
class Germline:
    """The variants of one cohort. ``inherited`` is their effect, for the expression assays."""

    design: Design
    genes: pd.DataFrame
    sheet: pd.DataFrame

    @cached_property
    def _tumours(self) -> pd.DataFrame:
        return self.sheet.iloc[: self.design.n_samples]

    @cached_property
    def _responds(self) -> np.ndarray:
        return (self._tumours["response"] == "responder").to_numpy()

    @cached_property
    def _plan(self) -> pd.DataFrame:
        """Each variant's place, allele frequency, and the gene that it acts on, if any."""
        rng, count, genes = self.design.generator("variants"), self.design.n_snps, self.genes
        free = rng.permutation(genes.index[genes["plain"]].to_numpy())
        n_cis = min(round(CIS_SHARE * count), len(free) // 2)
        targets = free[: n_cis + min(round(TRANS_SHARE * count), len(free) // 2)]
        hosts = rng.choice(genes.index.to_numpy(), count)
        hosts[:n_cis] = targets[:n_cis]

        place = np.arange(count)
        effect = rng.uniform(0.6, 1.0, count) * np.where(rng.random(count) < 0.5, 1, -1)
        effect *= place < len(targets)
        start = genes.loc[hosts, "start"].to_numpy() + rng.integers(-50_000, 50_000, count)
        plan = pd.DataFrame(
            {
                "chromosome": genes.loc[hosts, "chromosome"].to_numpy(),
                "start": np.maximum(start, 1),
                "frequency": rng.uniform(np.where(place < len(targets), 0.25, 0.08), 0.5),
                "gene": pd.Series(targets, dtype="str").reindex(place),
                "kind": np.where(place < n_cis, "cis", "trans"),
                "effect": (effect * self.design.signal).round(3),
                "risk": place < min(N_RISK_VARIANTS, n_cis),
            }
        )
        plan = plan.iloc[np.lexsort((plan["start"], plan["chromosome"].astype(int)))]
        return plan.set_axis(pd.Index([f"snp{i + 1:05d}" for i in place], name="variant"))

    @property
    def variants(self) -> pd.DataFrame:
        """Each variant's ``chromosome``, ``start`` and ``end``."""
        return self._plan[["chromosome", "start"]].assign(end=self._plan["start"])

    @cached_property
    def genotype(self) -> pd.DataFrame:
        """Tumours x variants: copies of the alternate allele."""
        shift = np.outer(self._responds - 0.5, self._plan["risk"])
        frequency = self._plan["frequency"].to_numpy()
        log_odds = np.log(frequency / (1 - frequency)) + 1.8 * self.design.signal * shift
        dosage = self.design.generator("genotype").binomial(2, expit(log_odds)).astype(np.int8)
        return pd.DataFrame(dosage, self._tumours.index, self._plan.index)

    @cached_property
    def true_qtls(self) -> pd.DataFrame:
        """The acting variants: ``gene``, ``kind``, log2 ``effect`` per allele, and ``risk``."""
        return self._plan.loc[self._plan["effect"] != 0, ["gene", "kind", "effect", "risk"]]

    @cached_property
    def inherited(self) -> pd.DataFrame:
        """Samples x the genes acted on: the shift in log2 expression, alike within a patient."""
        acting = self.true_qtls
        dosage = self.genotype[acting.index].set_axis(self._tumours["patient"])
        shift = (dosage - dosage.mean()) * acting["effect"]
        by_sample = shift.loc[self.sheet["patient"]].to_numpy()
        return pd.DataFrame(by_sample, self.sheet.index, pd.Index(acting["gene"]))

    @cached_property
    def _causes(self) -> pd.Series:
        """The genes with allele counts, and why their alleles differ; empty text if they do not."""
        rng, genes = self.design.generator("imbalanced genes"), self.genes
        in_cis = self.true_qtls.loc[self.true_qtls["kind"] == "cis", "gene"].to_numpy()[:8]
        silenced = genes.index[genes["methylated"] == "hyper"][:N_PER_CAUSE]
        free = genes.index[genes["methylated"] == ""].difference(self._plan["gene"].dropna())
        others = rng.permutation(free.to_numpy())[: N_COUNTED_GENES - len(in_cis) - len(silenced)]
        causes = dict.fromkeys(in_cis, "variant") | dict.fromkeys(silenced, "methylation")
        planted = ["imprinting"] * N_PER_CAUSE + ["response"] * N_PER_CAUSE
        causes |= dict.fromkeys(others, "") | dict(zip(others, planted, strict=False))
        return pd.Series(causes, name="cause").rename_axis("gene")

    @property
    def true_imbalance(self) -> pd.DataFrame:
        """The genes whose two alleles are expressed unequally, with the ``cause``."""
        return self._causes[(self._causes != "") & (self.design.signal > 0)].to_frame()

    def _log2_imbalance(self, gene: str, silenced: pd.DataFrame) -> np.ndarray:
        cause, n = self._causes[gene], self.design.n_samples
        if cause == "variant":
            variant = self.true_qtls.index[self.true_qtls["gene"] == gene][0]
            return 2 * self.true_qtls["effect"][variant] * (self.genotype[variant] == 1).to_numpy()
        if cause == "methylation":
            return 2.5 * self.design.signal * silenced.loc[self._tumours.index, gene].to_numpy()
        sizes = {"imprinting": np.full(n, 4.0), "response": 1.8 * self._responds}
        return self.design.signal * sizes.get(cause, np.zeros(n))

    def allele_counts(self, silenced: pd.DataFrame) -> pd.DataFrame:
        """Return the tumours' ASEReadCounter rows, indexed by ``sample``, with a ``gene`` column.

        ``silenced`` (samples x genes) is 1 where a driver is hypermethylated, on one allele.
        """
        rng, n, sites, reads = self.design.generator("allele counts"), self.design.n_samples, [], []
        bias, size = REFERENCE_BIAS / (1 - REFERENCE_BIAS), 1 / OVERDISPERSION - 1
        for gene, place in self.genes.loc[self._causes.index].to_dict("index").items():
            imbalance, usual_depth = (
                self._log2_imbalance(str(gene), silenced),
                rng.lognormal(4, 0.5),
            )
            for position in np.linspace(place["start"], place["end"], SITES_PER_GENE + 2)[1:-1]:
                # The reads are unphased: either allele may lie on the stronger haplotype.
                odds = bias * 2 ** (imbalance * rng.choice([-1, 1], n))
                share = odds / (1 + odds)
                depth = rng.poisson(usual_depth * rng.lognormal(0, 0.4, n))
                reference = rng.binomial(depth, rng.beta(share * size, (1 - share) * size))
                sites.append((f"chr{place['chromosome']}", int(position), ".", "A", "G", gene))
                reads.append((reference, depth, rng.random(n) < 0.45))
        references, depths, heterozygous = np.transpose(reads, (1, 2, 0))
        tumour, site = at = np.nonzero(heterozygous)
        columns = ["contig", "position", "variantID", "refAllele", "altAllele", "gene"]
        table = pd.DataFrame(sites, columns=columns).iloc[site]
        ref, total, genes = references[at], depths[at], table.pop("gene").array
        table = table.assign(refCount=ref, altCount=total - ref, totalCount=total, gene=genes)
        return table.set_axis(self._tumours.index[tumour])
