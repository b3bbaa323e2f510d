"""The report's section on combined tests."""

from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from omicsweave.association.methods.npc.combination import COMBINATIONS
from omicsweave.association.report.common import FDR, add_histograms, evidence, held_fixed, thinned
from omicsweave.association.report.figures import FOUND_BY, evidence_panels, volcanoes
from omicsweave.catalog import references
from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION
from omicsweave.interpret.report.enrichment import add_overrepresentation
from omicsweave.io.genes import gene_table, names_of
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.section import SHOWN_ROWS, Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

#: Sets of blocks in the figure of overlaps.
MOST_PATTERNS = 12
#: The best hits that are searched for a common chromosome arm.
LEADERS = 10
#: The mean of a smaller group is too often the highest by chance to describe it.
LEAST_GROUP = 10


def interpret_npc(job: Finished, section: Section) -> None:
    """Say which genes go with the outcome, and what combining the blocks added."""
    table = job.table("features")
    blocks = [name for name in job.summary["tested_blocks"] if table[f"{name}_p_value"].count()]
    alone = pd.DataFrame({name: table[f"{name}_q_value"] < FDR for name in blocks})
    found = table["q_value"] < FDR
    _headline(job, section, table, alone)
    section.text(_design(job))
    front = ["feature", "p_value", "q_value", "direction"]
    section.table(
        "features",
        table,
        "Genes by combined evidence",
        "Each block's own permutation p-value follows the combined one. The direction is that of "
        "the blocks with p < 0.05 (of several groups, the highest), or mixed where they differ.",
        shown=table[[*front, *(f"{name}_p_value" for name in blocks)]],
    )
    moderated = job.table("moderated")
    _add_volcanoes(job, section, moderated)
    if (table["n_blocks"] > 1).any():
        _add_evidence(section, table, blocks)
    if job.has_table("presence"):
        _add_presence(job, section)
    genes = table.dropna(subset="gene")
    hits = genes[genes["q_value"] < FDR]
    lists = {"all": hits["gene"], **_by_expression(job, hits, blocks)}
    add_overrepresentation(job, section, lists, genes["gene"], subject="the associated genes")

    section.heading("Calibration and single blocks", folded=True)
    own = {name: table[f"{name}_p_value"] for name in blocks} if len(blocks) > 1 else {}
    add_histograms(section, {f"Combined ({job.parameters['combination']})": table["p_value"]} | own)
    _add_counts(job, section, table, blocks)
    if (table["n_blocks"] > 1).any() and (found | alone.any(axis=1)).any():
        _add_overlap(section, found, alone)
    section.table(
        "moderated",
        moderated,
        "Moderated tests of single features",
        "limma's test of every probe and feature, with q-values within each block.",
        shown=moderated.groupby("block", sort=False).head(SHOWN_ROWS // 20),
    )
    if job.has_table("subsets"):
        subsets = job.table("subsets")
        caption = "The same combinations, over each set of two or more blocks."
        best = subsets.nsmallest(SHOWN_ROWS, f"{job.parameters['combination']}_p_value")
        section.table("subsets", subsets, "Subsets of blocks", caption, shown=best)
    section.methods(_design(job), [references.LIMMA, references.PERMUTATION_TESTS])
    if counted := [name for name in blocks if job.summary["tested_blocks"][name].get("voom")]:
        section.methods(f"The counts of {series(counted)} were weighted by voom.")
    if (table["n_blocks"] > 1).any():
        section.methods(
            "A gene's tests in different blocks were combined non-parametrically, by "
            f"{job.parameters['combination'].title()}'s rule, over shared permutations."
        )
    _score(job, section, set(hits["gene"]), table, alone)


def _headline(job: Finished, section: Section, table: pd.DataFrame, alone: pd.DataFrame) -> None:
    found, outcome = table["q_value"] < FDR, job.summary["outcome"]
    noun = "gene" if table["gene"].notna().mean() > 0.9 else "feature"
    tested = count(len(table), noun)
    if found.any():
        verb = "is" if found.sum() == 1 else "are"
        leaders = _leaders(job, table[found])
        text = f"{found.sum():,} of {tested} {verb} associated with {outcome} (q < {FDR:g})"
        text += f", led by {leaders}."
    else:
        text = f"None of {tested} is associated with {outcome} (q < {FDR:g})."
    section.finding(text, "headline")
    if alone.shape[1] > 1 and not (table["n_blocks"] > 1).any():
        section.finding(
            "The blocks share no gene, so each feature was tested on its own. A `probe_map` or "
            "`links` would let them be combined."
        )
    elif alone.shape[1] > 1 and (found.any() or alone.any(axis=None)):
        best, new = alone.sum().idxmax(), (found & ~alone.any(axis=1)).sum()
        section.finding(
            f"The best single block, {best}, finds {count(alone[best].sum(), noun)} for {outcome}; "
            f"{new:,} of the combined test's {found.sum():,} are found by no block alone."
        )


def _leaders(job: Finished, hits: pd.DataFrame) -> str:
    """Name the best hits, or their chromosome arm if they only share its copy number."""
    best = hits.head(LEADERS)
    arm_of = gene_table(species=job.cohort.species)["arm"]
    arms = best["gene"].map(arm_of)
    copies = [name for name in job.summary["tested_blocks"] if job.blocks[name].kind in COPY_NUMBER]
    by_copies = (best[[f"{name}_q_value" for name in copies]] < FDR).any(axis=1)
    counts = arms[by_copies].value_counts()
    if len(counts) and counts.iloc[0] >= LEADERS / 2:
        others = hits[hits["gene"].map(arm_of) != counts.index[0]]
        return series([f"the copy number of {counts.index[0]}", *_names(job, others.head(3))])
    return series(_names(job, hits.head(4)))


def _names(job: Finished, rows: pd.DataFrame) -> pd.Series:
    """Return what to print for each ``feature``: a gene's current symbol, or else its id."""
    names = rows["feature"]
    for block in job.blocks.values():
        own = rows["block"] == block.name if "block" in rows else names == rows["feature"]
        names = names.mask(own, rows["feature"].map(names_of(block.features))).fillna(names)
    return names


def _add_presence(job: Finished, section: Section) -> None:
    table, outcome = job.table("presence"), job.summary["outcome"]
    found = _names(job, table[table["q_value"] < FDR])
    named = f": {series(found, 4)}" if len(found) else ""
    section.finding(
        f"Whether a feature is detected at all goes with {outcome} for {len(found):,} of the "
        f"{count(len(table), 'feature')} with missing values (q < {FDR:g}){named}.",
        "headline" if len(found) else "result",
        evidence="presence",
    )
    caption = (
        "The effect is the difference in the share of samples that show the feature, beyond what "
        "their detection limits explain."
    )
    section.table("presence", table, "Detected or not", caption)
    section.methods(
        f"In {series(table['block'].unique())}, values under a sample's detection limit were "
        "replaced by their expectation under a probit dropout model, and detection itself was "
        "tested by a score test."
    )


def _by_expression(job: Finished, hits: pd.DataFrame, blocks: list[str]) -> dict[str, pd.Series]:
    """Split genes by how they are expressed. Across blocks signs differ: methylation silences."""
    name = next((name for name in blocks if job.blocks[name].kind in EXPRESSION), blocks[0])
    clear = hits[hits[f"{name}_p_value"] < 0.05].groupby(f"{name}_direction")["gene"]
    words = "{1} in {0}" if len(job.summary["groups"]) <= 2 else "{0} highest in {1}"
    sizes = job.summary.get("group_sizes", {}) if len(job.summary["groups"]) > 2 else {}
    large = {way: genes for way, genes in clear if sizes.get(way, LEAST_GROUP) >= LEAST_GROUP}
    return {words.format(name, way): large[way] for way in large} if 1 < len(clear) <= 8 else {}


def _design(job: Finished) -> str:
    facts, groups = job.summary, job.summary["groups"]
    comparison = f"Effects are slopes per unit of {facts['outcome']}"
    if len(groups) == 2:
        comparison = f"Effects are {groups[1]} minus {groups[0]}"
    elif groups:
        comparison = f"Effects are the range of the means of {series(groups)}"
    if held := held_fixed(job, facts["tested_blocks"]):
        comparison += f", adjusted for {held}"
    sentences = [f"{comparison}, in {count(facts['n_samples'], 'sample')}."]
    if paired := facts["n_paired_patients"]:
        sentences.append(f"Samples of {count(paired, 'patient')} were compared within the patient.")
    if facts["tails_extended"]:
        sentences.append(
            "Where a gene beat all its permutations, its p-value was scaled by the share of genes "
            "whose best permutation stood out as far."
        )
    return " ".join(sentences)


def _add_volcanoes(job: Finished, section: Section, moderated: pd.DataFrame) -> None:
    points = moderated[["block", "feature", "effect"]].assign(
        evidence=evidence(moderated["p_value"]), found=moderated["q_value"] < FDR
    )
    points = pd.concat(thinned(rows, "evidence") for _, rows in points.groupby("block", sort=False))
    points["feature"] = _names(job, points)
    groups, axis = job.summary["groups"], f"Slope on {job.summary['outcome']}"
    if groups:
        axis = f"{groups[1]} minus {groups[0]}" if len(groups) == 2 else "Range of the group means"
    section.figure(
        "volcano",
        partial(volcanoes, points, axis),
        "Volcano plots",
        f"Each block's moderated tests; orange features have q < {FDR:g} in that block. Effects "
        "are on the prepared scale, which is log2 for counts and M-values for methylation.",
        points,
        live=("effect", "evidence", "block"),
    )


def _add_evidence(section: Section, table: pd.DataFrame, blocks: list[str]) -> None:
    parts = []
    for name in blocks:
        rows = table[table[f"{name}_p_value"].notna() & (table["n_blocks"] > 1)]
        verdict = (rows["q_value"] < FDR) * 2 + (rows[f"{name}_q_value"] < FDR)
        points = rows[["feature"]].assign(
            block=name,
            own=evidence(rows[f"{name}_p_value"]),
            combined=evidence(rows["p_value"]),
            found_by=np.array(FOUND_BY)[verdict],
        )
        parts.append(thinned(points, "combined"))
    points = pd.concat(parts)
    section.figure(
        "combined_evidence",
        partial(evidence_panels, points),
        "Combined against single-block evidence",
        "Genes in more than one block. Above the diagonal the other blocks add evidence; below it "
        f"they dilute it. Colours say which test reaches q < {FDR:g}.",
        points,
    )


def _add_counts(job: Finished, section: Section, table: pd.DataFrame, blocks: list[str]) -> None:
    sizes = {name: facts["n_samples"] for name, facts in job.summary["tested_blocks"].items()}
    rows = [
        {
            "test": name,
            "n_samples": sizes.get(name, job.summary["n_samples"]),
            "n_tested": table[f"{name}_p_value"].count(),
            "p_below_0.05": (table[f"{name}_p_value"] < 0.05).sum(),
            "discoveries": (table[f"{name}_q_value"] < FDR).sum(),
        }
        for name in (*COMBINATIONS, *blocks)
    ]
    caption = f"What each combination, and each block alone, finds; a discovery has q < {FDR:g}."
    section.table("discoveries", pd.DataFrame(rows), "Discoveries by test", caption)


def _add_overlap(section: Section, found: pd.Series, alone: pd.DataFrame) -> None:
    some = found | alone.any(axis=1)
    blocks = list(alone)
    pattern = [" + ".join(compress(blocks, row)) or "no block alone" for row in alone[some].values]
    verdict = np.where(found[some], "found when combined", "lost when combined")
    counts = pd.crosstab(pd.Index(pattern, name="found_in"), verdict)
    counts = counts.loc[counts.sum(axis=1).nlargest(MOST_PATTERNS).index]
    section.figure(
        "overlap",
        partial(bar_chart, counts, "Genes", stacked=True),
        "Overlap of discoveries",
        f"Genes by the blocks that find them alone (q < {FDR:g}), and by the combined verdict.",
        counts,
    )


def _score(
    job: Finished, section: Section, hits: set, table: pd.DataFrame, alone: pd.DataFrame
) -> None:
    """Score against the programmes that the simulator ties to this outcome."""
    markers = job.truth("markers")
    programme = {"subtype": "subtype", "response": "factor_1"}.get(job.summary["outcome"])
    if markers is None or programme is None:
        return
    if planted := set(markers.loc[markers["programme"].str.startswith(programme), "gene"]):
        best = alone[table["gene"].isin(planted)].sum().max()
        scores = {
            "Share of the outcome's planted genes found": len(hits & planted) / len(planted),
            "The same for the best single block": best / len(planted),
        }
        section.fact("truth", scores)
