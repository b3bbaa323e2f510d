"""The report's first figure: subtypes, drivers, factors and outcome of every sample."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from omicsweave.numerics.design import is_numeric
from omicsweave.overview.results import Results
from omicsweave.report import style
from omicsweave.report.figures.scatter import muted_colours
from omicsweave.report.figures.tracks import Band, sample_tracks
from omicsweave.report.section import Section

GROUPS, DRIVERS, ARMS, FACTORS = 4, 10, 4, 3
ABSENT = "#EEF0F3"
#: Each sort of alteration: the words that tell it, and its colour. The first that fits counts.
SORTS = {
    "mutation": ("mutation|missense|truncating|in-frame|splice|nonsense|frameshift", "#1B2330"),
    "gain": ("gain|amplif", "#D6604D"),
    "loss": ("loss|delet", "#4393C3"),
    "methylation": ("methyl", "#9970AB"),
}


def add_glance(results: Results, section: Section) -> None:
    """Draw the leading results side by side, if they come to more than one band."""
    cohort, clusters = results.cohort, results.clusters
    samples = cohort.tumours if clusters is None else clusters.index
    bands = [band for band in _bands(results, samples) if band.values.shape[1]]
    if len(bands) < 2:
        return
    keys = pd.concat([band.codes() for band in bands], axis=1, ignore_index=True)
    order = keys.sort_values(list(keys), kind="stable").index
    bands = [replace(band, values=band.values.loc[order]) for band in bands]
    arms = " Chromosome arms are blue if lost and red if gained." * any(b.limit for b in bands)
    factors = " Factors run from blue (low) to red (high)." * (not results.factors.empty)
    section.figure(
        "glance",
        partial(sample_tracks, bands, None if clusters is None else clusters[order]),
        "The cohort at a glance",
        f"One column per {cohort.noun}; white is unknown.{arms}{factors}",
        pd.concat([band.values for band in bands], axis=1).rename_axis("sample"),
        paper="cohort",
    )


def _bands(results: Results, samples: pd.Index) -> Iterator[Band]:
    cohort = results.cohort
    if results.clusters is not None:
        name = results.cluster_noun
        yield Band(results.clusters.to_frame(name), results.cluster_colours, keyed=False)
    labels = cohort.labels
    if labels is not None and not is_numeric(labels) and labels.nunique() <= style.MAX_LEGEND:
        name = f"{labels.name} (given)" if labels.name == results.cluster_noun else str(labels.name)
        yield Band(labels.reindex(samples).to_frame(name), muted_colours(labels))
    groups = {
        f"group {name}": samples.isin(inside) for name, inside in results.distinct_groups.items()
    }
    yield Band(
        pd.DataFrame(groups, samples).iloc[:, :GROUPS],
        {True: style.RED, False: ABSENT},
        keyed=False,
    )
    yield _drivers(results, samples)
    if (arms := cohort.scores.get("arms")) is not None:
        arms = arms.reindex(samples).filter(regex=r"^\d+[pq]$")
        changed = arms.loc[:, (arms**2).mean().rank(ascending=False) <= ARMS]
        yield Band(changed, limit=1.3 * changed.abs().stack().quantile(0.95))
    yield Band(results.factors.iloc[:, :FACTORS].reindex(samples))


def _drivers(results: Results, samples: pd.Index) -> Band:
    altered = results.altered.iloc[:, :DRIVERS].reindex(samples)
    table = pd.DataFrame("unaltered", samples, altered.columns).where(altered.notna())
    for sort, (words, _) in reversed(SORTS.items()):
        found = results.alterations[results.alterations["alteration"].str.contains(words)]
        for gene, own in found[found["gene"].isin(list(altered))].groupby("gene"):
            table.loc[samples.isin(own["sample"]) & (altered[gene] == 1), gene] = sort
    present = set(table.to_numpy().ravel())
    colours = {sort: colour for sort, (_, colour) in SORTS.items() if sort in present}
    return Band(table, colours | {"unaltered": ABSENT})
