"""Figures of any method's factors: loadings, biplots and the split of each block."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from omicsweave.report import style
from omicsweave.report.figures.scatter import draw_samples, name_points

PART_COLOURS = {
    "joint": style.BLUE,
    "partial": style.SKY,
    "individual": style.ORANGE,
    "residual": style.LIGHT,
}
#: The most lines in a biplot, and the least angle between them.
ARROWS, APART = 6, 30


def top_loadings(
    table: pd.DataFrame, colours: Mapping[str, str], *, ax: Axes | None = None
) -> Figure:
    """Draw a panel per ``factor``, with a bar of length ``relative`` per ``name`` and ``block``."""
    groups = list(table.groupby("factor", sort=False))
    longest = max(len(rows) for _, rows in groups)
    figure, grid = style.panels(len(groups), 3, (2.8, 0.45 + 0.17 * longest), ax=ax)
    for axes, (factor, rows) in zip(grid, groups, strict=True):
        places = range(len(rows))
        axes.hlines(places, 0, rows["relative"], colors=rows["block"].map(colours), linewidth=8)
        for place, name, value in zip(places, rows["name"], rows["relative"], strict=True):
            at, side = (-0.04, "right") if value > 0 else (0.04, "left")
            words = style.shorten(name)
            axes.text(at, place, words, ha=side, va="center", size=7.5, in_layout=False)
        axes.axvline(0, color="black", linewidth=0.7)
        axes.set(xlim=(-1.05, 1.05), ylim=(longest - 0.4, -0.6))
        axes.set_title(style.shorten(factor), loc="center")
        axes.set_axis_off()
    style.add_key(grid, colours, "s", among=table["block"])
    return figure


def biplot(
    scores: pd.DataFrame,
    loadings: pd.DataFrame,
    annotation: pd.Series | None,
    colours: Mapping[str, str],
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw two factors' loadings, and beside them their scores with the longest loadings on top.

    ``loadings`` has ``block``, ``name`` and a column for each of the two factors.
    """
    first, second = scores.columns[:2]
    figure, (left, right) = style.new_figure(1, 2, size=(9.0, 3.8), ax=ax)
    options = style.points(len(loadings))
    for block, rows in loadings.groupby("block", sort=False):
        left.scatter(rows[first], rows[second], color=colours[block], **options)
    style.add_key(left, colours, among=loadings["block"].unique())
    left.set_title("Loadings")

    draw_samples(right, scores, annotation, muted=True)
    tips = loadings[[first, second]].to_numpy() * scores.abs().max().to_numpy()[:2] * 0.9
    chosen = _spread_out(loadings[[first, second]].to_numpy())
    lines = [[(0, 0), tip] for tip in tips[chosen]]
    right.add_collection(LineCollection(lines, colors=style.GREY, linewidths=0.6, alpha=0.7))
    right.scatter(*tips[chosen].T, color="black", marker="D", s=6, zorder=3)
    name_points(right, tips[chosen, 0], tips[chosen, 1], loadings["name"].iloc[chosen])
    right.margins(0.18)
    for axes in (left, right):
        axes.set(xlabel=style.shorten(first), ylabel=style.shorten(second))
    return figure


def _spread_out(tips: np.ndarray) -> list[int]:
    """Pick the longest loadings that point different ways, so that no line crosses a name."""
    lengths = np.hypot(*tips.T)
    free = lengths > 0.4 * lengths.max()
    chosen: list[int] = []
    while free.any() and len(chosen) < ARROWS:
        chosen.append(best := int(np.argmax(lengths * free)))
        free &= tips @ tips[best] < np.cos(np.radians(APART)) * lengths * lengths[best]
    return chosen


def decomposition(
    parts: Mapping[str, Mapping[str, np.ndarray]], *, ax: Axes | None = None
) -> Figure:
    """Draw a row of heatmaps per block, one per part (features x samples), on the block's scale."""
    names = list(next(iter(parts.values())))
    figure, axes = style.new_figure(size=(8.0, 0.5 + 1.15 * len(parts)), ax=ax)
    for row, block in enumerate(parts.values()):
        limit = float(np.percentile(np.abs(block[names[0]]), 98)) or 1.0
        look: Any = {"cmap": style.DIVERGING, "vmin": -limit, "vmax": limit, "aspect": "auto"}
        for column, values in enumerate(block.values()):
            extent = (column - 0.48, column + 0.48, row + 0.46, row - 0.46)
            axes.imshow(values, extent=extent, interpolation="none", **look)
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(parts)), [style.shorten(name) for name in parts])
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(parts) - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure
