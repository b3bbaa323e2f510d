"""Whether a run's subtypes are real, how the samples lie, and which blocks carry them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from omicsweave.catalog.method import Recipe
from omicsweave.errors import suggest, warn
from omicsweave.interpret.agreement import label_agreement, renamed_after
from omicsweave.numerics.design import is_numeric
from omicsweave.numerics.embedding import embed, embedding_name, graph_layout, joint_components
from omicsweave.numerics.scaling import zscore
from omicsweave.report import style
from omicsweave.report.figures.scatter import sample_scatter
from omicsweave.report.section import Section
from omicsweave.subtypes.report.figures.diagnostics import choice_of_k, cluster_tree
from omicsweave.subtypes.report.figures.heatmaps import partition_strips, similarity_matrix
from omicsweave.subtypes.report.figures.network import patient_network
from omicsweave.subtypes.report.markers import BlockMarkers
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.wording import series

MAX_EMBEDDED = 2000
#: Adjusted Rand indices above which a block alone gives the subtypes, and below which it does not.
REPRODUCES, UNRELATED = 0.8, 0.1


def add_embedding(run: SubtypeRun, section: Section) -> None:
    """Lay the samples out from the data, without regard to their subtypes."""
    job = run.job
    if not job.leading:
        return
    samples = run.labels.index.sort_values()
    thinned = len(samples) > MAX_EMBEDDED
    samples = samples[np.unique(np.linspace(0, len(samples) - 1, MAX_EMBEDDED).round().astype(int))]
    used = job.table("blocks")["block"].tolist()
    inputs = replace(job, recipe=Recipe(max_features=2000), block_names=used).inputs(samples)
    matrices = [zscore(block.reindex(samples).to_numpy()) for block in inputs.blocks.values()]
    layout = embed(joint_components(matrices), job.annotation["embedding"], seed=job.seed)
    method = embedding_name(job.annotation["embedding"])
    points = pd.DataFrame(layout, samples, [f"{method} 1", f"{method} 2"])
    known = pd.concat([run.labels.to_frame(), run.shown_annotations], axis=1)
    section.figure(
        "embedding",
        partial(sample_scatter, points, known, ticks=False, muted_from=1, colours=run.colours),
        f"The samples in two dimensions ({method})",
        "From the leading components of each block, without knowing the subtypes. Neighbours are "
        "alike, but the sizes of groups and the gaps between them mean nothing, and noise can form "
        "islands too." + (f" {len(samples):,} samples are shown." if thinned else ""),
        points.join(run.labels),
        live=(*points.columns, str(run.labels.name)),
        paper="subtypes",
    )


def add_evidence(run: SubtypeRun, section: Section) -> None:
    """Show the similarity matrix, the choice of k, the solution at each k and the network."""
    job, summary = run.job, run.job.summary
    similarity = job.table("similarity").set_index("sample")
    shown = f" It shows {len(similarity):,} of the samples." * (len(similarity) < len(run.labels))
    section.figure(
        "similarity",
        partial(similarity_matrix, similarity, run.labels, colours=run.colours),
        "Consensus matrix" if "resampl" in summary["similarity"] else "Similarity of the samples",
        f"Rows and columns are samples, and shade is the {summary['similarity']}. Clear "
        f"{run.noun}s are dark squares on a pale ground; shade between squares marks samples that "
        f"fit two.{shown}",
        "similarity",
    )
    choice = job.table("k_choice")
    if len(choice) > 1:
        null = (
            " Separation is the depth of the deepest gap between the clusters. The grey band runs "
            "from its mean to its upper range in uniform data: distinct subtypes lie above it."
        )
        section.figure(
            "k_choice",
            partial(choice_of_k, choice),
            "Choice of the number of clusters",
            f"The score is the {summary['k_criterion']}; higher is better. The ring marks the k "
            f"that was {'chosen' if summary['k_chosen'] else 'given'}. A flat curve means that the "
            f"data do not favour one k.{null if 'null_mean' in choice else ''}",
            "k_choice",
        )
    if job.leading:
        _add_solutions(run, section)
        _add_network(run, section, similarity.index)
    caption = f"Confidence is the {summary['confidence']}."
    section.table("clusters", run.clusters, f"Each sample's {run.noun}", caption)


def _add_solutions(run: SubtypeRun, section: Section) -> None:
    """Name the clusters after the reported ones, and at each larger k after those before."""
    found, reference = {}, run.labels
    for k, clusters in run.partitions("solutions", "k").items():
        found[k] = renamed_after(reference, clusters)
        reference = max(run.labels, found[k], key=pd.Series.nunique)
    if len(found) < 2:
        return
    steps = [
        pd.DataFrame({"k": k, "cluster": found[k], "next_k": after, "next": found[after]})
        for k, after in pairwise(found)
    ]
    nesting = pd.concat(steps).value_counts(sort=False).rename("samples").reset_index()
    section.figure(
        "nesting",
        partial(cluster_tree, nesting, run.colours),
        "How the clusters nest as k rises",
        "A disc is a cluster, with its size. A band shows where its samples go at the next k: a "
        "firm cluster stays whole or splits cleanly, and crossing bands mark soft borders. A "
        f"cluster keeps the colour of the {run.noun} that it continues.",
        nesting,
    )
    solutions = pd.DataFrame(found).add_prefix("k = ")
    section.figure(
        "solutions",
        partial(partition_strips, run.labels, solutions, colours=run.colours),
        "The clusters at each k",
        "Each column is a sample, coloured as in the figure above.",
        solutions,
    )


def _add_network(run: SubtypeRun, section: Section, samples: pd.Index) -> None:
    edges = run.job.table("edges")
    links = np.zeros((len(samples), len(samples)))
    ends = samples.get_indexer(edges["source"]), samples.get_indexer(edges["target"])
    links[ends] = edges["weight"] + 1e-3
    nodes = pd.DataFrame(graph_layout(links + links.T, seed=run.job.seed), samples, ["x", "y"])
    sizes = _node_sizes(run)
    nodes = nodes.assign(cluster=run.labels, size=sizes)
    block_colours = style.block_colours(run.job.cohort.blocks)
    section.figure(
        "network",
        partial(patient_network, nodes, edges, run.colours, block_colours, str(sizes.name)),
        "The patient network",
        "Each sample is joined to its five most similar ones. An edge has the colour of the one "
        "block in which the two are close neighbours, or is grey if they are in several. "
        f"Larger nodes have a higher {sizes.name}; hollow ones have none.",
        nodes,
    )


def _node_sizes(run: SubtypeRun) -> pd.Series:
    cohort, name = run.job.cohort, run.job.annotation["node_size"]
    known = {"time": cohort.design["time"], **cohort.samples}
    if name and name not in known:
        warn(f"node_size: cohort {cohort.name} has no column '{name}'. {suggest(name, known)}")
    if name not in known:
        return run.clusters["confidence"]
    if is_numeric(known[name]):
        return known[name]
    levels = style.natural_order(known[name].dropna())
    ranks = {level: at + 1.0 for at, level in enumerate(levels)}
    return known[name].map(ranks).rename(f"rank of {name}")


def add_blocks(run: SubtypeRun, section: Section, markers: Mapping[str, BlockMarkers]) -> None:
    """Set the subtypes against those of each block clustered alone."""
    table = run.job.table("blocks").set_index("block")
    if len(table) < 2:
        return
    alone = run.partitions("block_clusters", "block")
    table["variance_explained"] = pd.Series({name: m.explained for name, m in markers.items()})
    section.heading("What each block contributes")
    section.finding(_block_sentence(table["ari"].sort_values(ascending=False), run.noun))
    if (label := run.label) is not None:
        for name, clusters in alone.items():
            own = label_agreement(label, clusters)
            joint = label_agreement(label, run.labels[clusters.notna()])
            table.loc[name, ["label_ari_alone", "label_ari_joint"]] = own["ari"], joint["ari"]
        section.finding(_integration_sentence(table, str(label.name)))
    if run.job.leading:
        names = {name: f"{name} alone (ARI {ari:z.2f})" for name, ari in table["ari"].items()}
        section.figure(
            "block_clusters",
            partial(partition_strips, run.labels, alone.rename(columns=names), colours=run.colours),
            "Each block clustered alone",
            f"Each column is a sample. A block that carries the {run.noun}s repeats the top strip; "
            "white samples lack the assay.",
            "block_clusters",
        )
    section.table(
        "block_contributions",
        table,
        f"Each block against the {run.noun}s",
        f"NMI and ARI compare the block's own clusters with the {run.noun}s: 1 is identical, 0 "
        f"unrelated. Variance explained is the {run.noun}s' mean share of a feature's variance. "
        "With a label, label_ari scores the block alone and the joint result on the same samples.",
    )


def _block_sentence(ari: pd.Series, noun: str) -> str:
    best = f"{ari.index[0]} (adjusted Rand index {ari.iloc[0]:.2f})"
    sentence = f"No block alone gives these {noun}s; the closest is {best}."
    if blocks := series(f"{name} ({x:.2f})" for name, x in ari.items() if x >= REPRODUCES):
        sentence = (
            f"One block alone gives nearly the same {noun}s, by adjusted Rand index: {blocks}."
        )
    if len(idle := ari.index[ari < UNRELATED]):
        sentence += f" The clusters of {series(idle)} hardly resemble them."
    return sentence


def _integration_sentence(table: pd.DataFrame, label: str) -> str:
    block = table["label_ari_alone"].fillna(-1).idxmax()
    alone, joint = table.loc[block, ["label_ari_alone", "label_ari_joint"]]
    if max(alone, joint) < UNRELATED:
        return f"Neither the blocks together nor any one alone reproduces '{label}'."
    verdict = "about as well as"
    if abs(joint - alone) >= 0.05:
        verdict = "better than" if joint > alone else "less well than"
    return (
        f"The blocks together match '{label}' {verdict} the best single block, {block} (adjusted "
        f"Rand index {joint:.2f} against {alone:.2f})."
    )
