"""The features behind each factor: the largest loadings, gene sets and miRNA targets."""

from functools import partial

import pandas as pd

from omicsweave.catalog.kinds import EXPRESSION, KINDS
from omicsweave.factors.reading import top_features
from omicsweave.factors.report.figures.factors import top_loadings
from omicsweave.factors.report.run import FactorRun
from omicsweave.interpret.enrichment_ranks import by_gene
from omicsweave.interpret.mirna_targets import targets_among_top
from omicsweave.interpret.report.clinical import SIGNIFICANT
from omicsweave.interpret.report.enrichment import add_ranked_enrichment, genes_of
from omicsweave.io.annotation import read_mirna_targets, targets_of
from omicsweave.report.section import Section
from omicsweave.wording import count, p_text, series

FIGURE_FACTORS, FIGURE_FEATURES = 6, 10


def add_features(run: FactorRun, section: Section) -> pd.DataFrame | None:
    """Add what the loadings say, and return the gene sets enriched in the main block's."""
    section.heading("Features behind the factors")
    _add_top_features(run, section)
    enriched = _add_enrichment(run, section)
    if run.job.annotation.get("mirna_targets"):
        _add_mirna_targets(run, section)
    return enriched


def _add_top_features(run: FactorRun, section: Section) -> None:
    table = top_features(run.loadings, run.active)
    table.insert(4, "name", table["feature"])
    labelled = table.copy()
    for block, rows in table.groupby("block"):
        features = pd.Index(rows["feature"])
        table.loc[rows.index, "name"] = run.feature_names(str(block), features)
        labelled.loc[rows.index, "name"] = run.labels(str(block), features)
    order = pd.Index(run.ranked).get_indexer(table["factor"]).argsort(kind="stable")
    if run.full and len(table):
        each = (FIGURE_FEATURES // run.active.sum(axis=1)).clip(lower=2)
        drawn = labelled.iloc[order].drop_duplicates(["factor", "block", "name"])
        drawn = drawn[drawn["factor"].isin(run.ranked[:FIGURE_FACTORS])]
        drawn = drawn[drawn.groupby(["factor", "block"]).cumcount() < drawn["factor"].map(each)]
        section.figure(
            "top_features",
            partial(top_loadings, drawn, run.colours),
            "Largest loadings of the leading factors",
            "Each bar is a loading over the largest in its block. A feature with a bar going right "
            "rises with the factor's score, one going left falls.",
            drawn,
        )
    section.table(
        "top_features",
        table,
        "Top features of each factor",
        "The 20 largest loadings in each block where the factor is active; loadings.tsv has all.",
        shown=table.iloc[order].query("rank <= 3").drop(columns="feature"),
    )


def _add_enrichment(run: FactorRun, section: Section) -> pd.DataFrame | None:
    """Test the blocks with genes, but those that would find only neighbours or long genes."""
    job = run.job
    blocks = [
        name
        for name, loadings in run.loadings.items()
        if not KINDS[job.cohort.kinds[name]].sparse
        and run.active[name].any()
        and len(genes_of(job.blocks[name], loadings.index))
        > job.annotation["enrichment"]["min_size"]
    ]
    if not blocks:
        section.text("Gene sets were not tested: too few features with a loading are known genes.")
    blocks.sort(key=lambda name: job.cohort.kinds[name] not in EXPRESSION)
    enriched = None
    for name in blocks:
        if name != blocks[0]:
            section.heading(f"Gene sets in the {name} loadings", folded=True)
        factors = [factor for factor in run.ranked if run.active.at[factor, name]]
        main = [factor for factor in factors if factor in run.main]
        table = add_ranked_enrichment(
            job,
            section,
            run.loadings[name][factors],
            block=name,
            sample_scores=run.scores[factors],
            name=f"enrichment_{name}",
            leading=main,
            figure=run.full and name == blocks[0],
            subject=f"the {name} loadings{' of the main factors' * bool(main)}",
        )
        if enriched is None:
            enriched = table[table["q_value"] < job.annotation["enrichment"]["fdr"]]
    return enriched


def _add_mirna_targets(run: FactorRun, section: Section) -> None:
    job, known = run.job, read_mirna_targets(run.job.annotation)
    targets = {name: targets_of(known, block.index) for name, block in run.loadings.items()}
    mirna = max(targets, key=lambda name: len(targets[name]) / len(run.loadings[name]))
    genes = {
        name: job.blocks[name].features["gene"].reindex(block.index).dropna()
        for name, block in run.loadings.items()
        if name != mirna and job.cohort.kinds[name] in (*EXPRESSION, "continuous")
    }
    mrna = max(genes, key=lambda name: len(genes[name]), default=None)
    if not targets[mirna] or mrna is None or genes[mrna].empty:
        section.text(
            "miRNA targets were not tested: the run needs a block with miRNAs that the target "
            "table names, and a block of gene expression."
        )
        return
    gene_loadings = by_gene(_shared_loadings(run, mrna), genes[mrna])
    table = targets_among_top(_shared_loadings(run, mirna), gene_loadings, targets[mirna])
    section.heading("miRNA targets")
    section.table(
        "mirna_targets",
        table,
        f"Targets of each factor's top {mirna} features among its top {mrna} genes",
        "For the ten largest miRNA loadings of each factor that both blocks share. The top genes "
        "are the tenth with the largest loadings. Opposite_sign counts targets that fall as the "
        "miRNA rises. The test treats genes as independent, so take it as a ranking of leads.",
        shown=table.sort_values("p_value").assign(
            genes=lambda rows: [series(genes.split(", "), 8) for genes in rows["genes"]]
        ),
    )
    section.finding(_targets_sentence(table))
    section.methods(
        "For the ten top miRNAs of each shared factor, an excess of listed targets among the top "
        "tenth of mRNA loadings was tested with the hypergeometric test.",
    )


def _shared_loadings(run: FactorRun, block: str) -> pd.DataFrame:
    """Return a block's loadings on its shared factors; O2PLS's pairs get their common name."""
    loadings = run.loadings[block].loc[:, run.active[block] & (run.parts != "individual")]
    paired = "common_correlations" in run.job.summary
    return loadings.rename(columns=lambda name: name.removesuffix(f"_{block}") if paired else name)


def _targets_sentence(table: pd.DataFrame) -> str:
    if table.empty:
        return "No factor that miRNA and mRNA share has a top miRNA with a measured target."
    found = table[table["q_value"] < SIGNIFICANT].sort_values("p_value")
    if found.empty:
        return "No top miRNA has more targets among its factor's top mRNAs than chance gives."
    best = found.iloc[0]
    overlap = f"{best['targets_in_top']} against {best['expected']:.1f} expected"
    return (
        f"{count(found['mirna'].nunique(), 'miRNA has', 'miRNAs have')} an excess of targets among "
        f"a factor's top mRNAs, led by {best['mirna']} in {best['factor']} ({overlap}, "
        f"{p_text(best['q_value'], 'q')})."
    )
