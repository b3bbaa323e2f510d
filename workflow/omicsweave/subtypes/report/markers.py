"""The markers of a run's subtypes, their gene sets, and pathway scores per sample."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from omicsweave.blocks import has, rows
from omicsweave.catalog import references
from omicsweave.catalog.kinds import COPY_NUMBER, KINDS
from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block
from omicsweave.errors import DataError
from omicsweave.interpret.enrichment import distinct_terms, plain_name
from omicsweave.interpret.enrichment_ranks import gene_values, pathway_scores
from omicsweave.interpret.markers import MIN_EFFECT, contrasts, representative_features, top_markers
from omicsweave.interpret.report.enrichment import add_overrepresentation, add_ranked_enrichment
from omicsweave.io.gene_sets import load_gene_sets
from omicsweave.io.genes import names_of
from omicsweave.io.shipped import cancer_genes
from omicsweave.prepare.recipe import fit_recipe
from omicsweave.report.section import WHOLE_PANEL, Section
from omicsweave.subtypes.report.figures.heatmaps import stacked_heatmap
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.wording import count, series

#: Markers kept, and tested for enrichment, per subtype, block and direction.
MAX_MARKERS = 500
HEATMAP_ROWS = 48
SCORED_TERMS = 15
#: A known cancer gene among this many best markers describes a cluster, in place of the first.
SHORTLIST = 10
MARKER_COLUMNS = ["block", "cluster", "feature", "gene", "direction", "mean", "mean_rest", "effect"]
TESTED_AS = {
    "counts": "voom weights for counts",
    "methylation": "M-values for methylation",
    "mutation": "Fisher's exact test for binary features",
    "categorical": "Fisher's exact test for binary features",
}


@dataclass(frozen=True)
class BlockMarkers:
    """What is kept of one block's tests."""

    values: pd.DataFrame
    #: As `top_markers` gives them.
    top: pd.DataFrame
    #: The number of markers of each subtype.
    counts: pd.Series
    #: Features x subtypes: moderated t, NaN where untested.
    t: pd.DataFrame
    #: The subtypes' mean share of a feature's variance.
    explained: float


def find_all_markers(run: SubtypeRun) -> tuple[dict[str, BlockMarkers], pd.DataFrame, pd.DataFrame]:
    """Test every molecular block, those that the method did not use included.

    Returns what is kept of each block, and the tables of the clusters' and the groups' markers.
    """
    job, found, tables = run.job, {}, []
    sides = {name: np.where(own, str(name), f"not {name}") for name, own in run.groups.items()}
    groupings = pd.DataFrame({"": run.labels, **sides})
    for name in dict.fromkeys([*job.block_names, *job.method.default_blocks(job.cohort.kinds)]):
        block = job.cohort.blocks[name]
        try:
            values, kind = _testable(block, run.labels.index)
        except DataError:  # Too few of the clustered samples have this block.
            continue
        sizes = block.layers["counts"].sum(axis=1) if kind == "counts" else None
        tested = contrasts(values, groupings, kind, job.cohort.patients, sizes, block.batches)
        for group, tests in tested:
            top = top_markers(tests.table(only_markers=True), MAX_MARKERS)
            if group:
                top = top[top["group"] == group]
            else:
                counts = pd.Series(tests.columns["marker"].sum(axis=1), tests.groups)
                t = pd.DataFrame(tests.columns["t"].T, values.columns, tests.groups)
                explained = pd.Series(tests.columns["explained"][0]).mean()
                found[name] = BlockMarkers(values, top, counts, t, explained)
            genes = block.features["gene"].reindex(top["feature"]).array
            table = top.assign(block=name, gene=genes, circular=name in job.block_names)
            tables.append((group, table.rename(columns={"group": "cluster"})))

    def joined(*groups: Hashable) -> pd.DataFrame:
        parts = [table for group in groups for own, table in tables if own == group]
        table = pd.concat(parts or [pd.DataFrame(columns=[*MARKER_COLUMNS, "t", "p_value"])])
        return table[[*MARKER_COLUMNS, *table.columns.drop(MARKER_COLUMNS)]]

    return found, joined(""), joined(*sides)


def _testable(block: Block, samples: pd.Index) -> tuple[pd.DataFrame, str]:
    """Return values and their kind: levels as 0/1, and those under a detection limit set low."""
    if KINDS[block.kind].ordered and block.limits is None:
        return block.values, block.kind
    recipe = Recipe(max_features=None, m_values=False, impute=False)
    values = fit_recipe(block, recipe, samples).apply(block, samples)
    return values, block.kind if KINDS[block.kind].ordered else "mutation"


def best_markers(run: SubtypeRun, table: pd.DataFrame) -> dict[str, str]:
    """Word each cluster's best marker, as ``high ESR1``. Raised gene products come first."""
    blocks, found = run.job.cohort.blocks, {}
    abundant = [name for name, block in blocks.items() if KINDS[block.kind].abundance]
    levels = [name for name, block in blocks.items() if not KINDS[block.kind].sparse]
    for cluster, own in table[table["block"].isin(levels)].groupby("cluster", sort=False):
        keys = (-own["t"].abs(), own["direction"] == "down", ~own["block"].isin(abundant))
        best = own.iloc[np.lexsort(keys)].head(SHORTLIST)
        row = best.iloc[has(cancer_genes().index, pd.Index(best["gene"])).argmax()]
        block = blocks[row["block"]]
        feature = row["feature"]
        name = names_of(block.features.reindex([feature])).get(feature, feature)
        measure = " methylation" * (block.kind == "methylation")
        found[str(cluster)] = f"{'high' if row['direction'] == 'up' else 'low'} {name}{measure}"
    return found


def add_heatmap(run: SubtypeRun, section: Section, markers: Mapping[str, BlockMarkers]) -> None:
    """Draw a few markers of each subtype in each block."""
    marked = {name: block for name, block in markers.items() if len(block.top)}
    if not marked:
        return
    budget = HEATMAP_ROWS if run.job.leading else HEATMAP_ROWS // 2
    each = max(1, min(8, budget // (len(marked) * len(run.colours))))
    panels = {}
    for name, block in marked.items():
        candidates = rows(block.values[block.top["feature"].unique()], run.labels.index)
        panel = candidates[representative_features(candidates, block.top, each)]
        features = run.job.cohort.blocks[name].features.reindex(panel.columns)
        panels[name] = panel.rename(columns=names_of(features))
    named = (panel.add_prefix(f"{name}: ") for name, panel in panels.items())
    strips = run.shown_annotations
    section.figure(
        "heatmap",
        partial(
            stacked_heatmap, run.labels, panels, strips, colours=run.colours, width=WHOLE_PANEL
        ),
        f"The {run.noun}s in each block",
        f"Columns are samples, from the surest to the least sure within each {run.noun}. Rows are "
        "its strongest markers: red is high, blue low, black present and grey not measured. "
        "Markers are picked to differ, so this describes the groups but does not prove them real.",
        pd.concat([run.labels, *named], axis=1).rename_axis("sample"),
        paper="subtypes",
    )


def add_markers(
    run: SubtypeRun, section: Section, markers: Mapping[str, BlockMarkers], table: pd.DataFrame
) -> None:
    """List the markers, and test them for gene sets."""
    if not markers:
        return
    job = run.job
    section.heading("Markers and pathways")
    counts = pd.DataFrame({name: block.counts for name, block in markers.items()})
    counts = counts.reindex(list(run.colours)).astype("Int64").rename_axis("cluster")
    section.finding(_marker_sentence(run, table))
    section.table(
        "marker_counts",
        counts,
        "Number of markers",
        f"A marker is highest or lowest in its {run.noun}, and differs from the other samples by "
        f"at least {MIN_EFFECT:g} standard deviations with q < 0.05.",
    )
    per_list = max(3, 120 // max(1, table.groupby(["block", "cluster"]).ngroups))
    section.table(
        "markers",
        table,
        f"Markers of each {run.noun}",
        f"Each {run.noun} against all other samples, up to {MAX_MARKERS} per block and direction. "
        "Effect is the difference in standard deviations. Where circular is yes, the block helped "
        "to form the clusters: its p-values are too small, even for noise, so use them to rank "
        "markers and do not report them as tests.",
        shown=table.groupby(["block", "cluster"], sort=False).head(per_list),
    )
    kinds = {job.cohort.kinds[name] for name in markers}
    special = ", ".join(dict.fromkeys(how for kind, how in TESTED_AS.items() if kind in kinds))
    if batched := [name for name in markers if job.cohort.blocks[name].batches is not None]:
        special = "; ".join(filter(None, [special, f"within batches for {series(batched)}"]))
    section.methods(
        f"Markers were ranked by moderated t-statistics of each {run.noun} against the other "
        f"samples{f' ({special})' if special else ''}; as the {run.noun}s came from the same data, "
        "their p-values are descriptive.",
        [references.MODERATED_T],
    )
    genes = {name: job.cohort.blocks[name].features["gene"].nunique() for name in markers}
    # A gain or loss marks all its neighbours, and so any gene family that lies there.
    genes |= {name: 0 for name in markers if job.cohort.kinds[name] in COPY_NUMBER}
    abundant = [name for name in markers if KINDS[job.cohort.kinds[name]].abundance and genes[name]]
    main = max(abundant, key=genes.__getitem__, default=None)
    if main:
        _add_pathways(run, section, main, markers[main])
    if any(genes.values()):
        section.heading("Gene sets among each block's markers", folded=main is not None)
    for name, block in markers.items():
        if genes[name]:
            _add_marker_sets(run, section, name, block, figure=job.leading and name == main)


def _marker_sentence(run: SubtypeRun, table: pd.DataFrame) -> str:
    if table.empty:
        return f"No feature marks any of the {run.noun}s."
    best = best_markers(run, table)
    leaders = [f"{cluster} by {best[cluster]}" for cluster in run.colours if cluster in best]
    total = f"The {run.noun}s have {count(len(table), 'marker')} listed"
    return f"{total}; the clearest mark {series(leaders)}." if leaders else f"{total}."


def _add_marker_sets(
    run: SubtypeRun, section: Section, name: str, block: BlockMarkers, *, figure: bool
) -> None:
    # Of two groups, what is down in one is up in the other.
    top = block.top if len(block.counts) > 2 else block.top[block.top["direction"] == "up"]
    groups = top.groupby(["group", "direction"], sort=False)["feature"]
    lists = {f"{group} {direction}": features for (group, direction), features in groups}
    add_overrepresentation(
        run.job,
        section,
        lists,
        block.t.index[block.t.notna().any(axis=1)],
        block=name,
        name=f"enrichment_{name}",
        figure=figure,
        subject=f"the {name} markers",
        colours=run.colours,
    )


def _add_pathways(run: SubtypeRun, section: Section, name: str, block: BlockMarkers) -> None:
    """Test gene sets along each subtype's ranking, and score every sample on the best."""
    job = run.job
    table = add_ranked_enrichment(
        job,
        section,
        block.t,
        block=name,
        sample_scores=pd.get_dummies(run.labels, dtype=float),
        figure=job.leading,
        subject=f"the {run.noun}s' {name} profiles",
        colours=run.colours,
    )
    terms = distinct_terms(table, SCORED_TERMS)
    if terms.empty:
        return
    genes = job.cohort.blocks[name].features["gene"].reindex(block.values.columns).dropna()
    data = gene_values(block.values, run.labels.index, genes)
    collections = load_gene_sets(job.annotation, job.cohort.species, pd.Index(data.columns))
    terms, members = terms.assign(column=terms["name"] + " [" + terms["collection"] + "]"), {}
    for collection, term, column in terms[["collection", "term", "column"]].to_numpy():
        sets = collections[collection]
        row = (sets.terms["term"] == term).argmax()
        members[column] = sets.genes[sets.members[row : row + 1].indices]
    scores = rows(pathway_scores(data, members), run.labels.index).rename_axis("sample")
    section.write("pathway_scores", scores)
    if job.leading:
        raised = terms.sort_values("direction", ascending=False, kind="stable")
        each = max(1, 16 // len(run.colours))
        best = raised.drop_duplicates("column").groupby("list").head(each).sort_index()
        panels = {name: scores[best["column"]].set_axis(best["name"].map(plain_name), axis=1)}
        section.figure(
            "pathway_scores",
            partial(stacked_heatmap, run.labels, panels, pd.DataFrame(), colours=run.colours),
            "Pathway scores of each sample",
            f"The mean z-score of a set's genes in {name}, for the best-ranked sets of each "
            f"{run.noun}, significant or not. Red is high. The file has "
            f"{count(scores.shape[1], 'set')}.",
            "pathway_scores",
        )
