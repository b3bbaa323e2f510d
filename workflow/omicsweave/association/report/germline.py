"""The report's sections on QTLs and on allele-specific expression."""

from functools import partial

import numpy as np
import pandas as pd

from omicsweave.association.report.common import (
    FDR,
    add_histograms,
    add_manhattan,
    evidence,
    held_fixed,
    recovery,
    thinned,
)
from omicsweave.association.report.figures import allele_shares, genotype_strips, qq_plots
from omicsweave.catalog.kinds import EXPRESSION
from omicsweave.interpret.report.enrichment import add_overrepresentation, genes_of
from omicsweave.numerics.design import design_matrix
from omicsweave.numerics.linear import residualise
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, p_text, series

#: Pairs in trans should be nearly all null; this much inflation, in enough of them, is suspect.
INFLATED, ENOUGH_TESTS = 1.2, 100_000
STRIPS = 3


def interpret_qtl(job: Finished, section: Section) -> None:
    """Say which variants act on which features, and on the phenotype."""
    leads, pairs, tests = job.table("features"), job.table("pairs"), job.table("tests")
    variants = job.table("variants").rename(columns={"position": "start"})
    regulated, hits = leads[leads["q_value"] < FDR], pairs[pairs["q_value"] < FDR]
    _qtl_headline(section, regulated, hits, tests)
    for row in tests.itertuples():
        if row.kind == "trans" and row.n_tests >= ENOUGH_TESTS and row.inflation > INFLATED:
            section.finding(
                f"QTL statistics in trans run high in {row.block} (lambda {row.inflation:.2f}). "
                "Ancestry or batches may confound them: add them to `covariates`.",
                "warning",
            )
    best = pairs.sort_values(["q_value", "p_value"], kind="stable")
    placed = best.drop_duplicates("variant").merge(variants[["variant", "chromosome", "start"]])
    what = "a variant's best reported pair, named after the feature"
    placed["label"] = placed["feature"]
    add_manhattan(section, "manhattan", placed, "QTLs along the genome", what)
    _add_strips(job, section, best[best["q_value"] < FDR])
    caption = (
        "Each feature's best variant in cis. The p-value allows for the number of variants tried. "
        "The effect is per alternate allele, in standard deviations if features were ranked."
    )
    if len(leads):
        shown = leads.nsmallest(50, "p_value")
        section.table("features", leads, "Features with a variant in cis", caption, shown=shown)
    caption = "Pairs below the reporting threshold. Q-values are by block, and for cis and trans."
    section.table("pairs", pairs, "Pairs of variant and feature", caption, shown=best.head(50))
    if job.has_table("chains"):
        _add_three_steps(job, section, variants)
    if job.parameters["transform"] == "ranks":
        section.methods("Features were replaced by their normal scores.")
    if held := held_fixed(job, job.block_names):
        section.methods(f"The regressions were adjusted for {held}.")
    _add_qtl_enrichment(job, section, leads)
    _add_calibration(job, section, tests)
    if (truth := job.truth("qtls")) is not None:
        expressed = [name for name, block in job.blocks.items() if block.kind in EXPRESSION]
        found = hits[hits["block"].isin(expressed)]
        planted = set(zip(truth["variant"], truth["gene"], strict=True))
        # Through the outcome, a risk variant truly goes with many genes besides its own.
        risky = found["variant"].isin(truth.loc[truth["risk"], "variant"])
        found = found[~risky | found["feature"].isin(truth["gene"])]
        found_pairs = set(zip(found["variant"], found["feature"], strict=True))
        section.fact("truth", recovery(found_pairs, planted, "eQTLs") if expressed else {})


def _add_qtl_enrichment(job: Finished, section: Section, leads: pd.DataFrame) -> None:
    lists, tested = {}, {}
    for name, rows in leads[leads["block"].isin(job.blocks)].groupby("block", sort=False):
        lists[name] = genes_of(job.blocks[name], rows.loc[rows["q_value"] < FDR, "feature"])
        tested[name] = genes_of(job.blocks[name], rows["feature"])
    lists = {name: genes for name, genes in lists.items() if len(genes)}
    add_overrepresentation(job, section, lists, tested, subject="the genes with a QTL in cis")


def _add_calibration(job: Finished, section: Section, tests: pd.DataFrame) -> None:
    section.heading("Calibration", folded=True)
    if len(quantiles := job.table("quantiles")):
        caption = (
            "Real effects lift only the right end. If the pairs in trans leave the diagonal early, "
            "something such as ancestry confounds the tests."
        )
        section.figure("qq", partial(qq_plots, quantiles), "QQ plots", caption, "quantiles")
    caption = "Inflation is the median chi-square over its expectation; 1 is ideal."
    section.table("tests", tests, "Tests by block", caption)


def _qtl_headline(
    section: Section, regulated: pd.DataFrame, hits: pd.DataFrame, tests: pd.DataFrame
) -> None:
    totals, parts = tests.groupby("kind")["n_tests"].sum(), []
    if totals["cis"]:
        blocks = [f"{n:,} in {name}" for name, n in regulated["block"].value_counts().items()]
        parts.append(f"{count(len(regulated), 'feature has', 'features have')} a variant in cis")
        parts[0] += f" ({series(blocks)})" if blocks else ""
    if "trans" in totals:
        far = (hits["kind"] == "trans").sum()
        parts.append(f"{far:,} of {count(totals['trans'], 'pair')} in trans pass")
    text = f"At q < {FDR:g}, {', and '.join(parts)}." if parts else "No pair could be tested."
    if len(hits):
        top = hits.loc[hits["p_value"].idxmin()]
        text += f" The strongest QTL is {top['variant']} on {top['feature']}"
        text += f" ({p_text(top['p_value'])})."
    section.finding(text, "headline")


def _add_strips(job: Finished, section: Section, hits: pd.DataFrame) -> None:
    dosages = next(block.values for block in job.blocks.values() if block.kind == "genotype")
    patient, parts = job.cohort.design["patient"], []
    strongest = hits[hits["block"].isin(job.blocks)].drop_duplicates("feature")[:STRIPS]
    for row in strongest.itertuples():
        values = job.blocks[row.block].values[row.feature].reindex(job.cohort.tumours)
        design = design_matrix(job.cohort.adjustment(row.block), values.index)
        values = pd.Series(residualise(values, design), values.index) + values.mean()
        columns = {"dosage": dosages[row.variant], "value": values}
        points = pd.DataFrame({name: c.groupby(patient).mean() for name, c in columns.items()})
        parts.append(points.dropna().assign(pair=f"{row.feature} by {row.variant}"))
    if parts:
        points = pd.concat(parts)
        caption = "A point per patient, adjusted for any covariates and batches; lines are medians."
        figure = partial(genotype_strips, points)
        section.figure("genotypes", figure, "The strongest QTLs", caption, points)


def _add_three_steps(job: Finished, section: Section, variants: pd.DataFrame) -> None:
    chains, outcome, fdr = job.table("chains"), job.summary["outcome"], job.parameters["step_fdr"]
    passed, whole = (variants["q_value"] < fdr).sum(), chains[chains["complete"].astype(bool)]
    text = f"No variant is associated with {outcome} (q < {fdr:g}), so none was followed further."
    if passed:
        named = (whole["variant"] + " through " + whole["feature"]).unique() if len(whole) else []
        text = (
            f"{count(passed, 'variant is', 'variants are')} associated with {outcome} "
            f"(q < {fdr:g}), {whole['variant'].nunique():,} of them with a feature that goes "
            f"with {outcome} too"
            f"{': ' + series(named, 3) if len(whole) else ''}."
        )
    section.finding(text, "headline")
    section.heading(f"From variant to {outcome}, in three steps")
    title, tests = f"Variants against {outcome}", variants.assign(label=variants["variant"])
    add_manhattan(section, "phenotype", tests, title, "a variant")
    if len(chains):
        section.table(
            "chains",
            chains,
            "Variant, feature and phenotype",
            "A chain is complete when all three steps pass. If the conditional p-value, of the "
            "variant with the feature held fixed, is much larger than the variant's own, the "
            "feature may carry its effect. Association alone does not prove that.",
        )
    section.methods(
        f"Variants associated with {outcome} were tested against all features, and the features "
        f"found against {outcome}, each step by linear regression at an FDR of {fdr:g}."
    )


def interpret_ase(job: Finished, section: Section) -> None:
    """Say which genes favour one allele, and what that goes with."""
    genes, sites = job.table("features"), job.table("sites")
    table, noun = (genes, "gene") if len(genes) else (sites.assign(feature=sites["site"]), "site")
    hits, facts = table[table["q_value"] < FDR], job.summary
    leaders = f", led by {series(hits['feature'].head(4))}" if len(hits) else ""
    section.finding(
        f"The two alleles are expressed unequally in {len(hits):,} of {count(len(table), noun)} "
        f"(q < {FDR:g}){leaders}.",
        "headline",
    )
    section.text(
        f"Where alleles are balanced, {facts['median_bias']:.1%} of reads carry the reference "
        f"allele, with an overdispersion of {facts['median_overdispersion']:.3g}. In tumours, "
        "unequal copies of the two alleles give imbalance too."
    )
    _add_counts(job, section)
    title = "Imbalance along the genome"
    add_manhattan(section, "manhattan", table.assign(label=table["feature"]), title, f"a {noun}")
    caption = (
        "Imbalance is the mean distance of the reference share from its balanced value. A "
        "reference excess about as large, always favouring one allele, may be a fault of mapping."
    )
    if len(genes):
        section.table("features", genes, "Genes", caption)
    _add_causes(section, job.table("associations"))
    if len(genes):
        lists, tested = {"imbalanced genes": hits["feature"]}, genes["feature"]
        add_overrepresentation(job, section, lists, tested, subject="the imbalanced genes")

    section.heading("Sites and calibration", folded=True)
    section.table("sites", sites, "Sites", caption)
    observed = evidence(table["p_value"]).sort_values(ascending=False, ignore_index=True)
    points = pd.DataFrame({"block": f"All {noun}s", "kind": noun, "observed": observed})
    points["expected"] = -np.log10((points.index + 0.5) / len(points))
    points = thinned(points, "observed")
    caption = "If most points leave the diagonal, imbalance is widespread, as in aneuploid tumours."
    section.figure("qq", partial(qq_plots, points), "QQ plot", caption, points)
    units = {"Sites": sites, "Genes": genes}
    add_histograms(section, {name: own["p_value"] for name, own in units.items() if len(own)})
    if (truth := job.truth("imbalance")) is not None:
        found, planted = set(hits["feature"]), set(truth["gene"])
        section.fact("truth", recovery(found, planted, "imbalanced genes"))


def _add_counts(job: Finished, section: Section) -> None:
    counts = job.table("counts")
    counts = counts.iloc[:: 1 + len(counts) // 10_000]
    depth = counts["reference"] + counts["alternate"]
    points = counts[["sample", "site"]].assign(
        depth=depth, share=counts["reference"] / depth, found=counts["q_value"] < FDR
    )
    section.figure(
        "allele_shares",
        partial(allele_shares, points, job.summary["median_bias"]),
        "Reference share against depth",
        f"Each point is one site in one sample, up to 10,000 of them; orange ones have "
        f"q < {FDR:g} within their sample. The line is the balanced share.",
        points,
    )


def _add_causes(section: Section, associations: pd.DataFrame) -> None:
    if associations.empty:
        section.text("No gene had ten patients with a phenotype, a nearby variant or methylation.")
        return
    nouns = {"phenotype": "the phenotype", "variant": "a nearby variant"}
    parts = [
        f"{nouns.get(str(kind), kind)} in {rows.loc[rows['q_value'] < FDR, 'gene'].nunique():,} of "
        f"{count(rows['gene'].nunique(), 'gene')}"
        for kind, rows in associations.groupby("kind")
    ]
    section.finding(f"Allelic imbalance goes with {series(parts)} (q < {FDR:g}).", "headline")
    section.table(
        "associations",
        associations,
        "What the imbalance goes with",
        "Up means more imbalance in heterozygotes of the variant, with more methylation, or with a "
        "higher phenotype (of two groups, the second). Q-values are apart for each kind.",
    )
    section.methods(
        "Normal scores of each gene's imbalance were tested against each candidate cause by linear "
        "regression, adjusted for any covariates and for the noise expected at each read depth."
    )
