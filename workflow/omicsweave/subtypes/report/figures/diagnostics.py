"""How a clustering was chosen, and how far its clusters lie apart."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsweave.report import style
from omicsweave.subtypes.report.figures.heatmaps import with_spare_colours


def choice_of_k(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Plot a method's ``score`` against ``k``, ringing the ``chosen`` one.

    If the table has a null, further panels show ``separation`` against it, and ``stability``.
    """
    labels = {"score": "Score", "separation": "Separation", "stability": "Stability on resampling"}
    shown = [name for name in labels if name in table]
    if "stability" in shown and table["stability"].equals(table["score"]):
        shown.remove("score")
    size = (2.6 * len(shown) if len(shown) > 1 else 4.2, 2.5)
    figure, grid = style.new_figure(1, len(shown), size=size, ax=ax, squeeze=False)
    for axes, name in zip(grid[0], shown, strict=True):
        if name == "separation" and "null_mean" in table:
            null = table["k"], table["null_mean"], table["null_upper"]
            axes.fill_between(*null, color=style.LIGHT, linewidth=0)
            axes.plot(*null[:2], color=style.GREY, linestyle="--")
        axes.plot(table["k"], table[name], "o-", color=style.BLUE, markersize=4)
        style.ring(axes, table["k"][table["chosen"]], table[name][table["chosen"]])
        axes.set(xticks=table["k"], xlabel="Number of clusters", title=labels[name])
    return figure


def gap_histograms(
    positions: pd.DataFrame,
    verdicts: pd.Series,
    colours: Mapping[str, str],
    *,
    ax: Axes | None = None,
) -> Figure:
    """Count, in a row for each ``set``, its ``member`` samples and the rest by ``position``."""
    sets, names = positions.groupby("set", sort=False), []
    figure, axes = style.new_figure(size=(6.0, 0.5 + 0.75 * sets.ngroups), ax=ax)
    for row, (name, own) in enumerate(sets):
        along = own["position"].clip(-0.75, 1.75)
        edges = np.linspace(-0.75, 1.75, 31 if len(own) > 150 else 21)
        counts = [np.histogram(some, edges)[0] for some in (along, along[own["member"]])]
        floor, tallest = row + 0.4, max(counts[0])
        for heights, ink in zip(counts, (style.LIGHT, colours[str(name)]), strict=True):
            axes.stairs(floor - 0.85 * heights / tallest, edges, baseline=floor, fill=True, fc=ink)
        axes.text(edges[counts[0].argmax()] - 0.02, floor - 0.8, f"{tallest}", ha="right", size=7)
        names.append(f"{name}: {verdicts[str(name)]}, in {own['place'].iloc[0]}")
    style.name_rows(axes, names)
    axes.set(xticks=[0, 1], xticklabels=["centre of the rest", "centre of the set"])
    axes.spines["left"].set_visible(False)
    return figure


def cluster_tree(
    nesting: pd.DataFrame, colours: Mapping[str, str], *, ax: Axes | None = None
) -> Figure:
    """Draw the clusters at each ``k``, joined to the ``next`` ones by shared ``samples``."""
    first = nesting[nesting["k"] == nesting["k"].iloc[0]].groupby(["k", "cluster"])["samples"].sum()
    sizes = first.to_dict() | nesting.groupby(["next_k", "next"])["samples"].sum().to_dict()
    levels, total = list(dict.fromkeys([*nesting["k"], *nesting["next_k"]])), first.sum()
    inks = with_spare_colours(colours, [*nesting["cluster"], *nesting["next"]])
    figure, axes = style.new_figure(size=(6.0, 0.3 + 0.55 * len(levels)), ax=ax)
    across = {node: (at + 0.5) / len(first) for at, node in enumerate(first.index)}
    for row, (k, after) in enumerate(pairwise(levels)):
        links = nesting[nesting["k"] == k]
        # A cluster stands under the mean of its sources, which keeps the bands from crossing.
        pull = links["samples"] * [across[k, name] for name in links["cluster"]]
        means = pull.groupby(links["next"]).sum() / links.groupby("next")["samples"].sum()
        order = means.sort_values()
        across |= {(after, name): (at + 0.5) / len(order) for at, name in enumerate(order.index)}
        for source, target, n in links[["cluster", "next", "samples"]].to_numpy():
            if n >= 0.1 * sizes[after, target]:
                x, width = (across[k, source], across[after, target]), 0.5 + 18 * n / total
                axes.plot(
                    x, (row, row + 1), c=inks[source], alpha=0.4, lw=width, solid_capstyle="butt"
                )
    places = [(across[node], levels.index(node[0])) for node in sizes]
    areas = [230 + 700 * n / total for n in sizes.values()]
    edges = [inks[name] for _, name in sizes]
    axes.scatter(*np.transpose(places), s=areas, c="white", edgecolors=edges, lw=2.2, zorder=3)
    for place, n in zip(places, sizes.values(), strict=True):
        axes.text(*place, f"{n}", ha="center", va="center", size=6.5)
    style.name_rows(axes, [f"k = {k}" for k in levels])
    axes.set(xticks=[], xlim=(0, 1), frame_on=False)
    return figure
