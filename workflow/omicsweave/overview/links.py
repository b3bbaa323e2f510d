"""Link the families: drivers and factors against subtypes, and genes that analyses agree on.

Analyses of the same measurements agree even on noise, so only independent ones get p-values.
"""

import math
from collections.abc import Iterable
from functools import partial

import pandas as pd

from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.cohort import Cohort
from omicsweave.drivers.report.consequences import add_interactions
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.overview.glance import add_glance
from omicsweave.overview.link_tests import against_groups, agreement_by_chance, genes_in_common
from omicsweave.overview.ranks import FDR
from omicsweave.overview.results import Results
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, p_text, series

DRIVERS, FACTORS, LIST_LENGTH = 20, 20, 100
#: Of a small panel, at most this share of the genes counts as leading.
LEADING_SHARE = 0.25
#: The strength from which a link to the subtypes is named. A rare alteration cannot reach much.
CLEAR = {"driver": 0.15, "factor": 0.3}


def link_families(results: Results, section: Section) -> None:
    """Add whichever links the leading runs allow."""
    add_glance(results, section)
    if drivers := results.lead("drivers"):
        altered = results.altered.iloc[:, :DRIVERS]
        blocks = dict.fromkeys(altered, drivers.block_names)
        blocks |= {row.gene: [row.block] for row in results.drivers.itertuples()}
        _link_to_subtypes(results, "driver", altered, blocks, section)
        if drivers.has_table("altered") and results.clusters is not None:
            section.heading(f"Pairs of drivers, within the {results.cluster_noun}s", folded=True)
            add_interactions(drivers, section, results.clusters, results.cluster_noun, "result")
    if factors := results.lead("factors"):
        scores = results.factors.iloc[:, :FACTORS]
        blocks = dict.fromkeys(scores, factors.block_names)
        _link_to_subtypes(results, "factor", scores, blocks, section)
    _agreed_genes(results, section)


def _measurements(cohort: Cohort, blocks: Iterable[str]) -> set[str]:
    """Name what blocks measure. All views of copy number are one; scores come from any block."""
    found = set()
    for name in blocks:
        if name in cohort.scores or name not in cohort.blocks:
            return {*cohort.blocks, "copy number"}
        found.add("copy number" if cohort.kinds[name] in COPY_NUMBER else name)
    return found


def _link_to_subtypes(
    results: Results,
    noun: str,
    scores: pd.DataFrame,
    blocks: dict[str, list[str]],
    section: Section,
) -> None:
    cohort, job, group = results.cohort, results.lead("subtypes"), results.cluster_noun
    if job is None or results.clusters is None or scores.empty:
        return
    table, means = against_groups(scores, results.clusters, cohort.patients, seed=job.seed)
    if table.empty:
        return
    # Where it is circular, the test still sifts out what is weak even so.
    linked = table[(table["q_value"] < FDR) & (table["strength"] >= CLEAR[noun])]
    clustered = _measurements(cohort, job.block_names)
    circular = [bool(clustered & _measurements(cohort, blocks[name])) for name in table["score"]]
    p = table["p_value"].mask(circular)
    table = table.assign(circular=circular, p_value=p, q_value=benjamini_hochberg(p.to_numpy()))
    table = table.rename(columns={"score": noun, "group": "subtype"})
    means = means[[name for name in results.cluster_colours if name in means]]

    name = f"{noun}s_by_subtype"
    section.heading(f"{noun.capitalize()}s and {group}s")
    section.finding(_link_sentence(means.loc[linked["score"]], len(table), noun, group))
    if noun == "driver":
        means = 100 * scores.groupby(results.clusters).mean().T.loc[means.index, means.columns]
        draw = partial(matrix_heatmap, means, f"% of {cohort.noun}s altered", text=True, decimals=0)
        what = f"The share of each {group} with the alteration that makes the gene a driver."
    else:
        label = "mean, in standard deviations"
        draw = partial(matrix_heatmap, means, label, diverging=True, text=True)
        what = f"The {group}'s mean, measured from the cohort's."
    section.figure(
        name,
        draw,
        f"Each {noun} in each {group}",
        f"{what} The clearest rows come first. A small {group} strays further by chance.",
        means.rename_axis(noun),
        paper="drivers" if noun == "driver" else None,
    )
    section.table(
        name,
        table,
        f"{noun.capitalize()}s against the {group}s",
        f"Strength runs from 0 to 1, and the {group} is the one furthest from the rest. Circular "
        f"means that the {noun}'s own assay helped to form the {group}s: the link then describes "
        "them, and has no p-value.",
    )
    if not all(circular):
        section.methods(
            f"Leading {noun}s from assays that did not form the {group}s were compared between "
            "them by Kruskal-Wallis tests."
        )


def _link_sentence(linked: pd.DataFrame, tested: int, noun: str, group: str) -> str:
    leading = f"of the {count(tested, f'leading {noun}')}"
    if linked.empty:
        return f"None {leading} differs clearly between the {group}s."
    most = "commonest" if noun == "driver" else "highest"
    pairs = (f"{name} ({most} in {where})" for name, where in linked.idxmax(axis=1).items())
    verb = "differs" if len(linked) == 1 else "differ"
    return f"{len(linked)} {leading} {verb} clearly between the {group}s: {series(pairs, limit=4)}."


def _agreed_genes(results: Results, section: Section) -> None:
    heads, candidates, data = {}, {}, {}
    for job in results.leading:
        ranks = results.ranks[job.name].dropna(subset="gene")
        picked = ranks[ranks["picked"]].drop_duplicates("gene")
        if job.method.family == "drivers" and not job.has_table("pairs"):
            picked = picked.assign(what="driver by " + picked["what"])
        pool = _candidates(job, ranks)
        if len(picked):
            length = min(LIST_LENGTH, math.ceil(LEADING_SHARE * len(pool)))
            heads[job.name], candidates[job.name] = picked.head(length).set_index("gene"), pool
            blocks = [*job.block_names, *ranks["block"].dropna().unique()]
            data[job.name] = _measurements(results.cohort, blocks)
    if len(heads) < 2:
        return
    lists = {name: list(head.index) for name, head in heads.items()}
    table, pairs = genes_in_common(lists), agreement_by_chance(lists, candidates, data)
    table["as"] = [_roles(gene, heads.values()) for gene in table.index]
    section.heading("Genes that several analyses agree on")
    section.finding(_agreement_sentence(table, pairs, len(lists)))
    section.table(
        "agreed_genes",
        table,
        "Genes that lead in more than one analysis",
        f"A gene's place among each run's leading {LIST_LENGTH} genes (at most "
        f"{LEADING_SHARE:.0%} of those it had), and as what, in which assay. Analyses that share "
        "their data support each other, but do not replicate each other.",
    )
    section.table(
        "agreement_of_lists",
        pairs,
        "Overlap of each two lists",
        "Counted among the candidates, the genes that both analyses could have listed. Only lists "
        "made from different assays are independent, and tested against chance.",
    )
    if pairs["independent"].any():
        section.methods(
            "The overlap of the leading genes of two analyses with no assay in common was tested "
            "with the hypergeometric test, among the genes that both could have listed."
        )


def _candidates(job: Finished, ranks: pd.DataFrame) -> set[str]:
    """Return the genes that a run could have picked; some list only their best."""
    if job.method.family in ("drivers", "association"):
        return set(ranks["gene"])
    blocks = [job.cohort.blocks[name] for name in set(ranks["block"]) & set(job.cohort.blocks)]
    return {gene for block in blocks for gene in block.features["gene"].dropna().tolist()}


def _roles(gene: str, heads: Iterable[pd.DataFrame]) -> str:
    """Write ``driver by gain (cn); low in C2 (protein)``."""
    found = [head.loc[gene] for head in heads if gene in head.index]
    return "; ".join(
        r["what"] + (f" ({r['block']})" if pd.notna(r["block"]) else "") for r in found
    )


def _agreement_sentence(table: pd.DataFrame, pairs: pd.DataFrame, n_lists: int) -> str:
    if table.empty:
        return "No gene is among the leading ones of more than one analysis."
    first = table.iloc[0]
    sentence = (
        f"{count(len(table), 'gene is', 'genes are')} near the top of more than one analysis, led "
        f"by {table.index[0]}, in {first['analyses']} of {n_lists}: {first['as']}."
    )
    beyond = pairs[pairs["q_value"] < FDR].sort_values("p_value")
    if beyond.empty:
        return sentence
    best = beyond.iloc[0]
    return (
        f"{sentence} From different assays, {best['first']} and {best['second']} share "
        f"{best['shared']} where chance would give {best['expected']:.2g} "
        f"({p_text(best['q_value'], 'q')})."
    )
