"""The report's section on feature clustering."""

from functools import partial

import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage

from omicsweave.association.methods.feature_clustering.similarity import DISTANCES
from omicsweave.association.report.figures import weighting_map
from omicsweave.interpret.report.enrichment import add_overrepresentation
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.report.figures.heatmap import MAX_NAMES, matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

#: Below this mean silhouette the clusters overlap too much to be taken as real groups.
WEAK_SILHOUETTE = 0.25
#: Features with a heatmap, and the sizes of clusters that are tested for enrichment.
MOST_HEATMAPS, LEAST_SIZE, MOST_LISTS = 4, 10, 8


def interpret_feature_clustering(job: Finished, section: Section) -> None:
    """Describe the clusters, the neighbours, and how far the weightings agree."""
    facts, features = job.summary, job.table("features").dropna(subset="cluster")
    reference, width = facts["reference"], features["silhouette"].mean()
    shares = [f"{share:.0%} in {name}" for name, share in facts["mapped"].items()]
    widths = features.groupby("cluster")["silhouette"].agg(["size", "mean"])
    sizeable = widths.loc[widths["size"] >= LEAST_SIZE, "mean"]
    section.finding(
        f"{count(len(features), 'feature')} of {reference} fall into {facts['n_clusters']} "
        f"clusters (mean silhouette {width:.2f}); {len(sizeable)} have {LEAST_SIZE} or more "
        f"members, and {(sizeable >= WEAK_SILHOUETTE).sum()} of those are distinct (silhouette of "
        f"{WEAK_SILHOUETTE:g} or more).",
        "headline",
    )
    order = series([reference, *facts["mapped"]])
    section.text(
        f"Features with a surrogate: {series(shares)}. A weighting is named after its weights for "
        f"{order}; the clusters come from {facts['clustered_on']}."
    )
    weightings, neighbours = job.table("weightings"), job.table("neighbours")
    labels = list(weightings["weighting"])
    lists = _add_neighbours(job, section, neighbours, labels)
    section.figure(
        "weightings",
        partial(weighting_map, weightings, f"{reference}_weight"),
        "How the weightings differ",
        "Classical scaling of one minus the Spearman correlation between the blended matrices. "
        "Weightings that lie together rank pairs of features alike; 1 apart is unrelated.",
        "weightings",
    )
    clusters = features.astype({"cluster": int}).sort_values("silhouette", ascending=False)
    members = clusters.groupby("cluster")
    overview = members.agg(
        size=("feature", "size"), silhouette=("silhouette", "mean"), core=("feature", series)
    )
    caption = "A silhouette near 1 marks a tight cluster, near 0 none. The core fits it best."
    section.table("clusters", overview, "Clusters of features", caption)
    large = overview.index[overview["size"] >= LEAST_SIZE][:MOST_LISTS]
    lists |= {f"cluster {number}": members.get_group(number)["feature"] for number in large}
    tested, subject = features["feature"], "the clusters and neighbourhoods"
    add_overrepresentation(job, section, lists, tested, block=reference, subject=subject)

    section.heading("Every feature and link", folded=True)
    caption = "Each feature's cluster, and how many surrogates it kept in each block."
    section.table("features", features, "Features", caption, shown=clusters.head(30))
    section.table("links", job.table("links"), "Links", "The links that were kept.")
    if (markers := job.truth("markers")) is not None:
        both = clusters.merge(markers, left_on="feature", right_on="gene")
        if len(both) > 1:
            # A programme's rising and falling genes are opposites, unless signs are ignored.
            falling = (both["effect"] < 0) & (not job.parameters["absolute"])
            agreement = adjusted_rand(both["programme"] + falling.astype(str), both["cluster"])
            section.fact("truth", {"Adjusted Rand index with the planted programmes": agreement})


def _add_neighbours(
    job: Finished, section: Section, neighbours: pd.DataFrame, labels: list[str]
) -> dict[str, pd.Series]:
    distance, lists = job.parameters["metric"] in DISTANCES, {}
    rule = "distance below" if distance else "|correlation| above"
    rule += f" {job.parameters['threshold']:g}"
    for number, query in enumerate(job.summary["queries"][:MOST_HEATMAPS], start=1):
        rows = neighbours[neighbours["feature"] == str(query)].set_index("neighbour")
        text = f"{query} has {count(len(rows), 'neighbour')} ({rule} under some weighting)"
        if sharing := int((rows["shared_surrogates"] > 0).sum()):
            text += f"; {sharing:,} share a surrogate with it, so are alike by construction"
        section.finding(f"{text}.", "headline" if number == 1 else "result")
        if rows.empty:
            continue
        lists[f"neighbours of {query}"] = rows.index.to_series()
        closeness = -rows[labels].min(axis=1) if distance else rows[labels].abs().max(axis=1)
        matrix = rows.loc[closeness.nlargest(MAX_NAMES * 2 // 3).index, labels]
        if len(matrix) > 2:
            matrix = matrix.iloc[leaves_list(linkage(matrix, "complete", "cityblock"))]
        label, limits = ("Distance", None) if distance else ("Correlation", (-1, 1))
        figure = partial(matrix_heatmap, matrix, label, limits=limits, diverging=not distance)
        caption = (
            f"The closest {len(matrix)} of {count(len(rows), 'neighbour')}, under each weighting. "
            "A row that is strong in every column is alike in all blocks."
        )
        section.figure(f"neighbours_{number}", figure, f"Neighbours of {query}", caption, matrix)
    if len(neighbours):
        caption = f"Features with a {rule} under some weighting, and their value under each."
        section.table("neighbours", neighbours, "Neighbours", caption)
    return lists
