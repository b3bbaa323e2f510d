"""DIABLO's own part of the report: its sample plots, circos plot and heatmap."""

from functools import partial

import numpy as np
import pandas as pd

from omicsweave.io.genes import names_of
from omicsweave.numerics.scaling import zscore
from omicsweave.predict.saved import open_model
from omicsweave.report import style
from omicsweave.report.figures.tracks import Z_LIMIT, Band, sample_tracks
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.supervised.core.coding import as_text
from omicsweave.supervised.core.data import COVARIATES
from omicsweave.supervised.report.figures.diablo import circos_plot, sample_plots

SHOWN_FEATURES, SHOWN_SAMPLES, SHOWN_LINKS = 48, 600, 150
LEAST_CORRELATION = 0.5


def block_colours(job: Finished) -> dict[str, str]:
    """Give each block its colour, and the covariates grey."""
    return style.block_colours(job.cohort.blocks) | {COVARIATES: style.GREY}


def feature_names(job: Finished, table: pd.DataFrame) -> list[str]:
    """Name features as the report does, with the block or the id where two have one name."""
    known = {name: names_of(block.features) for name, block in job.blocks.items()}
    pairs = zip(table["block"], table["feature"], strict=True)
    names = pd.Series([known.get(b, {}).get(f, f) for b, f in pairs], table.index, dtype=str)
    names = names.mask(table[["block"]].assign(name=names).duplicated(keep=False), table["feature"])
    return names.mask(names.duplicated(keep=False), names + " (" + table["block"] + ")").tolist()


def add_diablo(job: Finished, section: Section) -> None:
    """Show the final model on its training samples."""
    scores = job.table("scores")
    labels = as_text(job.cohort.samples[job.cohort.label].reindex(scores["sample"].unique()))
    classes, blocks = style.colours(job.summary["classes"]), block_colours(job)
    section.heading("The signature")
    section.figure(
        "samples",
        partial(sample_plots, scores.assign(label=scores["sample"].map(labels)), classes),
        "Training samples in each block",
        "The first two components of the final model. They were fitted to these very labels, so "
        "even noise looks well parted here: judge the model by its cross-validation.",
        "scores",
    )
    features = job.table("features").query("selected")
    per_block = max(SHOWN_FEATURES // features["block"].nunique(), 1)
    features = features.groupby("block").head(per_block)
    features = features.sort_values(["block", "highest_in"], kind="stable", ignore_index=True)
    values = _signature_values(job, features, labels.index)
    links, named = _links(features, values), features.assign(feature=feature_names(job, features))
    pairs = zip(named["block"], named["feature"], strict=True)
    values.index = pd.Index(f"{block}:{name.removesuffix(f' ({block})')}" for block, name in pairs)
    if features["block"].nunique() > 1:
        section.figure(
            "circos",
            partial(circos_plot, named, links, blocks, classes),
            "Correlations across blocks within the signature",
            f"Up to {per_block} features of each block, by weight. Lines join features of "
            f"different blocks with a correlation beyond ±{LEAST_CORRELATION}, the {SHOWN_LINKS} "
            "strongest at most. Markers of one class correlate through that class, so a line is no "
            "sign of regulation.",
            links.drop(columns=["first", "second"]),
        )
    first = scores.groupby("sample")["component_1"].mean()
    order = pd.DataFrame({"label": labels, "score": first}).sort_values(["label", "score"]).index
    shown = values[order[:: -(-len(order) // SHOWN_SAMPLES)]].T.rename_axis("sample")
    groups, marking = labels[shown.index], features.groupby("highest_in").indices.values()
    bands = [Band(shown.iloc[:, at], limit=Z_LIMIT) for at in marking]
    section.figure(
        "heatmap",
        partial(
            sample_tracks,
            [Band(groups.to_frame(job.cohort.label), classes, keyed=False), *bands],
            groups,
        ),
        "The signature in the training samples",
        "The same features, grouped by the class in which they are highest; samples by class, then "
        "by the first component. Red is above a feature's mean and blue below, up to "
        f"{Z_LIMIT} standard deviations.",
        shown.iloc[:, np.concatenate(list(marking))],
    )
    caption = "Each selected feature's signed weight in its component."
    signature = job.table("signature")
    strongest = signature.loc[signature["weight"].abs().nlargest(50).index]
    section.table("signature", signature, "Signature", caption, shown=strongest)
    caption = "A block's weight in the vote is the mean of its correlations with the outcome."
    section.table("components", job.table("components"), "Components", caption)


def _signature_values(job: Finished, features: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """Return z-scores, (block, feature) x samples, as the method saw them."""
    recipes = open_model(job.folder).preparation.recipes
    parts = {
        name: recipes[name].apply(job.blocks[name], samples)[part["feature"]]
        for name, part in features.groupby("block", sort=False)
    }
    table = pd.concat(parts, axis=1, names=["block", "feature"])
    return pd.DataFrame(zscore(table.to_numpy()), table.index, table.columns).T


def _links(features: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    z, block = values.to_numpy(), features["block"].to_numpy()
    correlation = z @ z.T / (z.shape[1] - 1)
    linked = (np.abs(correlation) >= LEAST_CORRELATION) & (block[:, None] != block)
    first, second = np.nonzero(np.triu(linked))
    table = pd.DataFrame({"first": first, "second": second})
    for number, at in enumerate((first, second), 1):
        table[f"block_{number}"] = block[at]
        table[f"feature_{number}"] = features["feature"].to_numpy()[at]
    table["correlation"] = correlation[first, second]
    return table.sort_values("correlation", key=np.abs, ascending=False).head(SHOWN_LINKS)
