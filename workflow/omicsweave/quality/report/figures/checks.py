"""Figures of the checks on a cohort: components, batches, swaps and sex."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from omicsweave.report import style
from omicsweave.report.figures.scatter import annotation_inks, draw_samples, name_points
from omicsweave.wording import cell

#: Inches of one panel of the grid of components, and the levels that fit beside it.
CELL, KEY_LINES = 1.15, 7
#: What a block's score of sex is, by whether it comes from Y genes.
SEX_SCORES = {
    True: "mean expression of Y genes",
    False: "share of X probes that are not half-methylated",
}


def component_grid(
    scores: Mapping[str, pd.DataFrame],
    explained: Mapping[str, np.ndarray],
    variables: pd.DataFrame,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw the first two components of each block (columns), coloured by each variable (rows).

    All panels share one pair of axes, since dozens of axes would take seconds to draw.
    """
    variables = variables if variables.shape[1] else variables.assign(samples="all")
    across, down = len(scores), variables.shape[1]
    width, height = across + 1.6, down + 0.36
    figure = style.canvas((CELL * width, CELL * height), ax)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.25, width - 0.25), ylim=(down + 0.02, -0.34))
    axes.set_axis_off()
    spots, colours, keys = [], [], []
    for row, (name, column) in enumerate(variables.items()):
        inks, key = annotation_inks(column)
        for at, table in enumerate(scores.values()):
            xy = table.iloc[:, :2].to_numpy() * (1, -1)
            spots.append(
                np.add((at, row), 0.07) + 0.86 * (xy - xy.min(axis=0)) / np.ptp(xy, axis=0)
            )
            colours.append(inks[variables.index.get_indexer(table.index)])
        axes.text(
            -0.1, row + 0.5, fill(str(name), 18), rotation=90, ha="center", va="center", size=8
        )
        shown = list(key.items())[:KEY_LINES]
        for line, (level, ink) in enumerate(shown):
            last = line == KEY_LINES - 1 and len(key) > KEY_LINES
            word = f"{len(key) - line} more" if last else style.shorten(cell(level), 28)
            y = row + 0.5 + 0.125 * (line - (len(shown) - 1) / 2)
            axes.text(across + 0.17, y, word, va="center", size=7)
            keys.append((across + 0.1, y, "white" if last else ink))
    for at, name in enumerate(scores):
        shares = ", ".join(f"{share:.0%}" for share in explained[name][:2])
        axes.text(at + 0.5, -0.04, f"{fill(name, 16)}\n{shares}", ha="center", va="bottom", size=8)
    lines = [[(at, 0), (at, down)] for at in range(across + 1)]
    lines += [[(0, row), (across, row)] for row in range(down + 1)]
    axes.add_collection(LineCollection(lines, color=style.LIGHT, linewidth=0.7))
    options: dict = style.points(4 * max(map(len, spots))) | {"rasterized": True, "alpha": 0.85}
    points = np.vstack(spots)
    axes.scatter(points[:, 0], points[:, 1], c=np.vstack(colours), **options)
    key_x, key_y, key_inks = zip(*keys, strict=True)
    axes.scatter(key_x, key_y, c=to_rgba_array(list(key_inks)), s=18)
    return figure


def before_and_after(table: pd.DataFrame, batches: pd.Series, *, ax: Axes | None = None) -> Figure:
    """Draw the samples by batch; ``table`` has ``when``, ``x``, ``y`` and their ``components``."""
    figure, grid = style.new_figure(1, 2, size=(7.0, 2.8), ax=ax)
    for axes, (when, points) in zip(grid, table.groupby("when", sort=False), strict=True):
        draw_samples(axes, points[["x", "y"]], batches, muted=True)
        across, _, up = points["components"].iloc[0].partition(" and ")
        axes.set(title=f"{when} correction", xlabel=across, ylabel=up, xticks=[], yticks=[])
    grid[0].get_legend().remove()
    return figure


def self_agreement(table: pd.DataFrame, flagged: set[str], *, ax: Axes | None = None) -> Figure:
    """Draw each sample's agreement with itself against that with its closest rival."""
    labels = ("with itself", "with the closest other")
    figure, panels = style.facets(table, "blocks", labels, (2.75, 2.3), ax=ax)
    for axes, rows in panels.items():
        marked = rows["sample"].isin(flagged)
        axes.scatter(rows["own"], rows["score"], color=style.BLUE, **style.points(2 * len(rows)))
        axes.scatter(rows["own"][marked], rows["score"][marked], color=style.RED, s=18)
        name_points(axes, rows["own"][marked], rows["score"][marked], rows["sample"][marked])
        style.reference(axes, diagonal=0)
    return figure


def sex_scores(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each sample's score, coloured by its recorded sex; mismatches are ringed."""
    figure, panels = style.facets(table, "block", size=(6.5, 1.2), across=1, ax=ax)
    inks = {"female": style.ORANGE, "male": style.BLUE, "not recorded": style.GREY}
    for axes, rows in panels.items():
        y = style.jitter(len(rows), 1)
        recorded = rows["recorded"].fillna("not recorded").map(inks)
        axes.scatter(rows["score"], y, c=recorded.tolist(), **style.points(len(rows)))
        style.ring(axes, rows["score"][rows["mismatch"]], y[rows["mismatch"]])
        axes.set(xlabel=SEX_SCORES[rows["y_genes"].any()], yticks=[], ylim=(-0.7, 0.7))
        axes.spines["left"].set_visible(False)
    style.add_key(panels, inks)
    return figure
