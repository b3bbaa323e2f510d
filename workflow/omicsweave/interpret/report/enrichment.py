"""Add the enrichment of gene lists or rankings to any family's section."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog import references
from omicsweave.cohort import Block, Cohort
from omicsweave.config.annotation import Enrichment
from omicsweave.errors import warn
from omicsweave.interpret.enrichment import (
    COLUMNS,
    distinct_terms,
    ordered,
    over_representation,
    plain_name,
    shared_loci,
    symbols,
)
from omicsweave.interpret.enrichment_ranks import by_gene, gene_values, gsea, rank_test
from omicsweave.interpret.report.citations import COLLECTIONS
from omicsweave.io.gene_sets import GeneSets, load_gene_sets, unmatched_sets
from omicsweave.report.figures.enrichment import enrichment_dots
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, p_text, series

#: Tables keep the sets with a p-value up to this; the rest would only be bulk.
MAX_P = 0.05
FIGURE_ROWS = 24


def genes_of(block: Block | None, features: Iterable[str]) -> pd.Index:
    """Return the gene of each feature that has one. Without a block, features are symbols."""
    named = symbols(features)
    return (named if block is None else symbols(block.features["gene"].reindex(named))).dropna()


def add_overrepresentation(
    job: Finished,
    section: Section,
    lists: Mapping[str, Iterable[str]],
    tested: Iterable[str] | Mapping[str, Iterable[str]],
    *,
    block: str | None = None,
    name: str = "enrichment",
    figure: bool = True,
    subject: str = "the gene lists",
    colours: Mapping[Any, str] | None = None,
) -> pd.DataFrame:
    """Test lists of features for over-represented gene sets; add the table, figure and finding.

    ``tested`` holds the features that could have been listed, for all lists or for each. They are
    features of ``block``, or gene symbols if it is None. ``subject`` names the lists in sentences.
    """
    settings = job.annotation["enrichment"]
    source = job.cohort.blocks[block] if block else None
    listed = {key: genes_of(source, features) for key, features in lists.items()}
    if isinstance(tested, Mapping):
        groups = [({key: listed[key]}, genes_of(source, tested[key])) for key in listed]
    else:
        groups = [(listed, genes_of(source, tested))]
    genes = symbols([]).append([background for _, background in groups]).unique()
    whole = settings["background"] == "genome"
    collections, reason = _collections(job, genes, whole=whole)
    if not any(map(len, listed.values())):
        collections, reason = {}, reason or "they hold no gene"
    options: dict[str, Any] = _limits(job) | {"adjust_over": settings["adjust_over"]}
    parts = [
        over_representation(some, collections, None if whole else background, **options)
        for some, background in groups
    ]
    table = ordered([part for part in parts if len(part)], list(listed), COLUMNS)
    table["locus"] = _loci(job, table, settings["fdr"])
    if not collections:
        return _not_tested(section, name, table, subject, reason)

    against = "all annotated genes" if whole else f"the {count(len(genes), 'gene')} tested"
    caption = (
        f"Hypergeometric test against {against}; background_size counts those that the collection "
        "annotates. Fold is the overlap over what chance gives. A locus is named where over half "
        "of the genes are neighbours, so that one event may explain the set."
    )
    if source is not None and (unmapped := int(source.features["gene"].isna().sum())):
        caption += f" {count(unmapped, 'feature')} of {block} could not be mapped to one gene."
    reading = (
        "In brackets, listed genes over the set's size. † marks a set whose listed genes are "
        "mostly neighbours on the genome."
    )
    _show(job, section, name, table, table, subject, caption, reading * figure, colours)
    section.methods(
        f"Over-representation of gene sets ({_described(collections, settings)}) was tested with "
        f"the one-sided hypergeometric test against {against if whole else 'the genes tested'}, "
        "with Benjamini-Hochberg correction per list and collection.",
        _citations(collections),
    )
    return table


def add_ranked_enrichment(
    job: Finished,
    section: Section,
    scores: pd.DataFrame,
    *,
    block: str | None = None,
    sample_scores: pd.DataFrame | None = None,
    name: str = "ranked_enrichment",
    leading: Sequence[str] = (),
    figure: bool = True,
    subject: str = "the rankings",
    colours: Mapping[Any, str] | None = None,
) -> pd.DataFrame:
    """Test gene sets along each column of ``scores`` (features x rankings), and add the results.

    The features are those of ``block``, whose values give the correlation between genes; without a
    block they are gene symbols. ``sample_scores`` (samples x rankings) are the factors or group
    indicators that the features were ranked against. The finding and the figure keep to the
    ``leading`` rankings, if any are named.
    """
    settings = job.annotation["enrichment"]
    data = None
    if block:
        source = job.cohort.blocks[block]
        genes = source.features["gene"].reindex(scores.index).dropna()
        samples = job.cohort.tumours if sample_scores is None else sample_scores.index
        scores, data = by_gene(scores, genes), gene_values(source.values, samples, genes)
    collections, reason = _collections(job, scores.index)
    table = rank_test(scores, collections, data, sample_scores, **_limits(job))
    if not collections:
        return _not_tested(section, name, table, subject, reason)

    caption = (
        f"Each set's place among {count(len(scores), 'ranked gene')}. Shift is its mean normal "
        "score; inflation is how much the correlation of its genes widens what chance gives. The "
        "genes named are its members in the outer tenth of the ranking."
    )
    reading = "Sets to the right lie at the top of the ranking, sets to the left at its bottom."
    featured = table[table["list"].isin(leading)] if leading else table
    if scores.shape[1] == 2 and np.allclose(scores.sum(axis=1), 0, atol=1e-6):
        # Of two groups, what is down in one is up in the other.
        featured = featured[featured["direction"] == "up"]
    _show(job, section, name, table, featured, subject, caption, reading * figure, colours)
    section.methods(
        f"Gene sets ({_described(collections, settings)}) were tested along rankings with a "
        "competitive test of normal scores whose variance allows for correlation between genes, "
        "with Benjamini-Hochberg correction per ranking and collection.",
        [references.CAMERA, *_citations(collections)],
    )
    if settings["gsea"]:
        permutations = settings["gsea_permutations"]
        sizes = {key: settings[key] for key in ("min_size", "max_size")}
        section.table(
            f"{name}_gsea",
            gsea(scores, collections, permutations=permutations, seed=job.seed, **sizes),
            f"Ranked GSEA of {subject}",
            "From gseapy. It permutes genes as if they were independent, so it finds more sets "
            "than the data support; use it to compare with published results.",
        )
        section.methods(
            f"Ranked GSEA was run with gseapy and {permutations:,} gene permutations.",
            [references.GSEAPY],
        )
    return table


def _limits(job: Finished) -> dict[str, Any]:
    settings = job.annotation["enrichment"]
    return {key: settings[key] for key in ("min_size", "max_size")} | {
        "max_p": max(MAX_P, settings["fdr"])
    }


def _collections(
    job: Finished, genes: pd.Index, *, whole: bool = False
) -> tuple[dict[str, GeneSets], str]:
    """Return the collections that have a testable set among these genes, or why none has."""
    settings = job.annotation["enrichment"]
    low, high = settings["min_size"], settings["max_size"]
    if genes.empty:
        return {}, "none of the features is a known gene"
    if len(genes) <= low and not whole:
        return {}, f"there are {count(len(genes), 'gene')}, and a set needs at least {low}"
    collections = load_gene_sets(job.annotation, job.cohort.species, genes)
    if not collections:
        return {}, "no gene sets are configured"
    if job.leading and job.annotation["gene_sets"]:
        for sentence in unmatched_sets(job.annotation, job.cohort.species, _measured(job.cohort)):
            warn(sentence)
    if not whole:
        for key, sets in list(collections.items()):
            sizes = sets.members @ (sets.positions_in(genes) >= 0).astype(np.int32)
            if not np.any((low <= sizes) & (sizes <= high)):
                del collections[key]
    reason = f"no gene set holds {low} to {high} of the {count(len(genes), 'gene')} measured"
    return collections, "" if collections else reason


def _measured(cohort: Cohort) -> pd.Index:
    genes = pd.concat([block.features["gene"] for block in cohort.blocks.values()])
    return pd.Index(genes.dropna().unique(), dtype="str")


def _not_tested(
    section: Section, name: str, empty: pd.DataFrame, subject: str, reason: str
) -> pd.DataFrame:
    section.write(name, empty)
    section.text(f"Gene sets were not tested on {subject}: {reason}.")
    return empty


def _loci(job: Finished, table: pd.DataFrame, fdr: float) -> pd.Series:
    enriched = table.loc[table["q_value"] < fdr, "genes"]
    known = [block.features[["gene", "chromosome", "start"]] for block in job.blocks.values()]
    if enriched.empty or not known:
        return pd.Series(dtype="str")
    places = pd.concat(known).dropna()
    return shared_loci(enriched, places.drop_duplicates("gene", keep="last").set_index("gene"))


def _show(
    job: Finished,
    section: Section,
    name: str,
    table: pd.DataFrame,
    featured: pd.DataFrame,
    subject: str,
    caption: str,
    reading: str,
    colours: Mapping[Any, str] | None,
) -> None:
    """Add the table, a finding on its ``featured`` rows and, given its ``reading``, a figure."""
    fdr = job.annotation["enrichment"]["fdr"]
    enriched = featured[featured["q_value"] < fdr]
    lists = max(enriched["list"].nunique(), 1)
    best = distinct_terms(enriched, max(1, min(12, FIGURE_ROWS // lists)))
    section.finding(_sentence(enriched, best, subject, fdr))
    if reading and len(best):
        named = best.assign(name=best["name"].map(plain_name))
        section.figure(
            name,
            partial(enrichment_dots, named, colours=colours),
            f"Gene sets enriched in {subject}",
            f"The best sets with q < {fdr:g}, leaving out those that repeat the genes of a better "
            f"one. A longer line is stronger evidence. {reading}",
            best,
        )
    if table.empty:
        section.write(name, table)
        return
    shown = (enriched if len(enriched) else table.head(5)).groupby("list", sort=False)
    shown = shown.head(max(5, 60 // lists))
    shown = shown.assign(genes=[series(genes.split(", "), 8) for genes in shown["genes"]])
    caption += f" The file holds every set with p up to {max(MAX_P, fdr):g}."
    section.table(name, table, f"Gene sets in {subject}", caption, shown=shown)


def _sentence(enriched: pd.DataFrame, best: pd.DataFrame, subject: str, fdr: float) -> str:
    if enriched.empty:
        return f"No gene set is enriched in {subject} (q < {fdr:g})."
    leaders = []
    firsts = best.sort_values("q_value", kind="stable").drop_duplicates("name")
    for row in firsts.drop_duplicates("list").head(3).itertuples():
        notes = [p_text(row.q_value, "q")]
        if isinstance(locus := getattr(row, "locus", None), str):
            notes.append(f"mostly neighbouring genes at {locus}")
        where = f"{row.direction} in" if hasattr(row, "direction") else "in"
        leaders.append(f"'{plain_name(row.name)}' {where} {row.list} ({'; '.join(notes)})")
    total = len(enriched.drop_duplicates(["collection", "term"]))
    return (
        f"{count(total, 'gene set is', 'gene sets are')} enriched in {subject} (q < {fdr:g}), led "
        f"by {series(leaders)}."
    )


def _described(collections: Mapping[str, GeneSets], settings: Enrichment) -> str:
    shipped = {f"go_{part}": part.upper() for part in settings["go"]}
    parts = [shipped[key] for key in collections if key in shipped]
    names = [f"Gene Ontology {', '.join(parts)}, release 2022-07-01"] if parts else []
    names += [COLLECTIONS.get(key, (key,))[0] for key in collections if key not in shipped]
    return f"{'; '.join(names)}; {settings['min_size']} to {settings['max_size']} genes"


def _citations(collections: Mapping[str, GeneSets]) -> list[str]:
    ontology = [references.GENE_ONTOLOGY] * any(key.startswith("go_") for key in collections)
    return ontology + [paper for key, (_, paper) in COLLECTIONS.items() if key in collections]
