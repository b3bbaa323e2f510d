"""The samples in factor space: score plots, a map and clusters."""

from functools import partial

import pandas as pd

from omicsweave.factors.reading import cluster_samples, continuum_silhouette, factor_space
from omicsweave.factors.report.figures.factors import biplot
from omicsweave.factors.report.run import FactorRun
from omicsweave.interpret.clinical import cohort_variables
from omicsweave.numerics.embedding import embed, embedding_name
from omicsweave.report.figures.scatter import sample_scatter
from omicsweave.report.section import Section
from omicsweave.wording import count, series

MIN_SAMPLES = 8
#: Clusters whose silhouette is not this far above a normal cloud's are cuts of a continuum.
DISTINCT = 0.05
#: Above this correlation two factors would plot as a line.
ALIKE = 0.7


def add_samples(run: FactorRun, section: Section, associations: pd.DataFrame) -> None:
    """Add the figures of the samples, and their clusters."""
    section.heading("Samples in factor space")
    for number, pair in enumerate(_pairs(run), start=1):
        suffix = f"_{number}" if number > 1 else ""
        annotations = _annotations(run, associations, pair)
        _add_scores(run, section, pair, annotations, suffix)
        if run.full and len(pair) == 2:
            _add_biplot(run, section, pair, annotations, suffix)
    if run.scores.count().max() >= MIN_SAMPLES:
        _add_map(run, section, _annotations(run, associations, run.ranked))


def _pairs(run: FactorRun) -> list[list[str]]:
    """Pair the factors that the config names, or else the two strongest that differ."""
    asked = list(dict.fromkeys(run.options["plot_factors"] or ()))
    if len(asked) > 1:
        return [
            asked[i : i + 2] if i + 1 < len(asked) else [asked[0], asked[i]]
            for i in range(0, len(asked), 2)
        ]
    first, *rest = run.ranked
    unlike = (f for f in rest if abs(run.scores[f].corr(run.scores[first])) < ALIKE)
    return [[first, next(unlike, rest[0])] if rest else [first]]


def _annotations(run: FactorRun, associations: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Return the columns to colour by: as asked, or the label and what fits these factors best."""
    cohort = run.job.cohort
    variables = cohort_variables(cohort)[0]
    if asked := run.options["colour_by"]:
        return pd.DataFrame(
            {k: variables[k] if k in variables else cohort.samples[k] for k in asked}
        )
    best = associations[associations["score"].isin(factors)].sort_values("p_value", kind="stable")
    names = dict.fromkeys([*best["variable"].head(1), cohort.label, *best["variable"]])
    return variables[[name for name in names if name in variables][: 2 if run.full else 1]]


def _add_scores(
    run: FactorRun, section: Section, pair: list[str], annotations: pd.DataFrame, suffix: str
) -> None:
    points = run.scores[pair].dropna()
    if len(pair) == 1:
        points = points.assign(rank=points[pair[0]].rank())
    columns = annotations.rename(columns=lambda k: f"{k} (sheet)" if k in points else k)
    section.figure(
        f"scores{suffix}",
        partial(sample_scatter, points, annotations, muted_from=0),
        f"Scores on {series(pair)}",
        "Each point is a sample. Colours that separate along an axis mean that the factor follows "
        "that variable. See `plot_factors` and `colour_by`.",
        points.join(columns),
        live=[*points, *columns.columns[:1]],
        paper=None if suffix else "factors",
    )


def _add_biplot(
    run: FactorRun, section: Section, pair: list[str], annotations: pd.DataFrame, suffix: str
) -> None:
    tables = []
    for block in run.active.columns[run.active.loc[pair].any()]:
        loadings = run.loadings[block][pair]
        relative = (loadings / loadings.abs().to_numpy().max()).rename_axis("feature").reset_index()
        tables.append(relative.assign(block=block, name=run.labels(block, loadings.index)))
    loadings = pd.concat(tables, ignore_index=True)
    annotation = annotations.iloc[:, 0] if annotations.shape[1] else None
    section.figure(
        f"biplot{suffix}",
        partial(biplot, run.scores[pair].dropna(), loadings, annotation, run.colours),
        f"Loadings and biplot of {series(pair)}",
        "Left: each point is a feature, scaled to the largest loading of its block. Right: the "
        "samples, with lines to some of the largest loadings; a feature is high in the samples "
        "that its line points to.",
        loadings,
    )


def _add_map(run: FactorRun, section: Section, annotations: pd.DataFrame) -> None:
    job = run.job
    space = factor_space(run.scores, run.shares.sum(axis=1))
    clusters, silhouettes = cluster_samples(space, run.options["k"], job.seed)
    section.write("clusters", clusters.to_frame())
    section.write("silhouettes", silhouettes.to_frame())
    width, sizes = silhouettes.max(), clusters.value_counts()
    space, lacking = space.dropna(), int(clusters.isna().sum())
    cloud = continuum_silhouette(space, len(sizes), job.seed)
    reading = "not tested subtypes" if width > cloud + DISTINCT else "perhaps cuts of a continuum"
    section.finding(
        f"In factor space, k-means gives {len(sizes)} clusters of {series(sizes, 8)} samples. "
        f"The mean silhouette is {width:.2f}, against {cloud:.2f} without any groups. "
        f"These are a description, {reading}."
        + f" {count(lacking, 'sample')} without the assays that part them have none."
        * bool(lacking)
    )
    section.methods(
        f"Samples were cut into {len(sizes)} clusters by k-means on the factors, each weighted by "
        f"the variance it explains{'' if run.options['k'] else '; k maximised the silhouette'}."
    )
    method = job.annotation["embedding"]
    name = embedding_name(method)
    places = embed(space.to_numpy(), method, seed=job.seed)
    points = pd.DataFrame(places, index=space.index, columns=[f"{name} 1", f"{name} 2"])
    section.write("embedding", points.set_axis(["x", "y"], axis=1).reindex(clusters.index))
    if run.full:
        shown = annotations if run.options["colour_by"] else annotations.iloc[:, :1]
        colours = pd.concat([pd.DataFrame(clusters), shown], axis=1)
        section.figure(
            "embedding",
            partial(sample_scatter, points, colours, ticks=False, muted_from=0),
            f"{name} of the factors",
            "Samples that are close have similar scores on all factors. Distances between groups, "
            "and the groups' sizes, mean little. clusters.tsv has each sample's k-means "
            "cluster; these are not the subtypes.",
            points.join(clusters),
            live=[*points, "cluster"],
        )
