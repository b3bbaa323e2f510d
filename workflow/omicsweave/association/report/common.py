"""What the sections of the association methods share."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from omicsweave.association.report.figures import manhattan, p_histograms
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

FDR = 0.05
#: A panel draws this many of the best points, and as many of the others.
DRAWN = 2500
BINS = 20


def evidence(p_values: pd.Series) -> pd.Series:
    """Return -log10 p, finite even where p underflowed."""
    return -np.log10(p_values.astype(float).clip(lower=1e-300))


def thinned(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """Keep the rows that are highest in a column, and an even spread of the rest."""
    ranked = table.dropna(subset=by).sort_values(by, ascending=False, kind="stable")
    return pd.concat([ranked[:DRAWN], ranked[DRAWN :: 1 + len(ranked) // DRAWN]])


def held_fixed(job: Finished, blocks: Iterable[str]) -> str:
    """Name the covariates and batches that the tests of these blocks are adjusted for."""
    table = job.cohort.adjustment(*blocks)
    return "" if table is None else series(table.columns, limit=20)


def add_histograms(section: Section, p_values: Mapping[str, pd.Series]) -> None:
    """Add a p-value histogram for each named test."""
    edges = np.linspace(0, 1, BINS + 1)
    counts = {name: np.histogram(p.dropna(), edges)[0] for name, p in p_values.items()}
    bins = pd.DataFrame(counts).assign(up_to=edges[1:]).melt("up_to", None, "test", "count")
    bins = bins[["test", "up_to", "count"]]
    section.figure(
        "p_values",
        partial(p_histograms, bins),
        "P-value histograms",
        "Without any effect the bars are level with the dashed line. Real effects pile up at the "
        "left. Tests of rare events have few possible p-values, so their bars are uneven.",
        bins,
    )


def add_manhattan(section: Section, name: str, tests: pd.DataFrame, title: str, what: str) -> None:
    """Add tests along the genome: ``label``, ``chromosome``, ``start``, p and q."""
    placed = tests.dropna(subset=["chromosome", "start", "p_value"]).reset_index(drop=True)
    if placed.empty:
        return
    points = placed[["label", "chromosome", "start"]].astype({"chromosome": "str"})
    points = points.assign(evidence=evidence(placed["p_value"]), found=placed["q_value"] < FDR)
    points = thinned(points, "evidence")
    caption = f"Each point is {what}; orange ones have q < {FDR:g}."
    if len(points) < len(placed):
        caption += f" The best {DRAWN:,} of {count(len(placed), 'point')} are drawn, and a sample."
    points["feature"] = points.pop("label")
    figure = partial(manhattan, points)
    section.figure(name, figure, title, caption, points, live=("start", "evidence"))


def recovery(found: set, planted: set, noun: str) -> dict[str, float]:
    """Score discoveries against what was planted."""
    scores = {}
    if planted:
        scores[f"Share of planted {noun} found"] = len(found & planted) / len(planted)
    if found:
        scores[f"Share of discovered {noun} that are false"] = len(found - planted) / len(found)
    return scores
