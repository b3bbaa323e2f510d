"""Driver evidence along the genome, the fits of single genes, and overlap with cancer genes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from omicsweave.report import style
from omicsweave.report.figures.genome import genome_axis
from omicsweave.report.figures.scatter import name_points

#: The colour of each kind of alteration, and of each state of a tumour.
COLOURS = {
    "mutation": "black",
    "truncating mutation": "black",
    "missense mutation": "#1B9E3E",
    "in-frame mutation": "#E6A700",
    "deep loss": "#1B4F9C",
    "focal loss": "#5B9BD5",
    "loss": "#B5D3EC",
    "neutral": style.GREY,
    "amplification": "#C21F32",
    "focal gain": "#EF8A62",
    "gain": "#F8C9B4",
    "hypermethylation": "#762A83",
    "hypomethylation": "#35B0A7",
    "hyper": "#762A83",
    "hypo": style.GREEN,
    "any": style.BLUE,
    "state 1": style.GREEN,
    "state 2": style.ORANGE,
    "state 3": "#762A83",
    "tumour": style.PALETTE[11],
    "normal": "black",
}
#: Points need stronger colours than the cells of an oncoprint.
INKS = COLOURS | {way: COLOURS[f"focal {way}"] for way in ("gain", "loss")}
CALL_NAMES = {-2: "deep loss", -1: "loss", 0: "neutral", 1: "gain", 2: "amplification"}
#: Genes named along the genome: in all, and on one side of a crowded stretch of this share of it.
NAMED_GENES, NAMED_NEIGHBOURS, CROWDED = 12, 2, 0.03
#: The size of a small panel, and how many make a row.
SMALL = (1.75, 1.75), 4


def genome_plot(genes: pd.DataFrame, label: str, *, ax: Axes | None = None) -> Figure:
    """Draw ``evidence`` by ``chromosome`` and ``start``; rows come strongest first.

    Genes that are ``listed`` take the colour of their ``group``, and the first few are named;
    on a crowded arm, only its strongest.
    """
    y, listed = genes["evidence"].to_numpy(), genes["listed"].to_numpy(dtype=bool)
    groups = list(dict.fromkeys(genes["group"][listed]))
    palette = style.colours(groups) | {name: INKS[name] for name in groups if name in INKS}

    figure, axes = style.new_figure(size=(7.5, 3.4), ax=ax)
    x = genome_axis(axes, genes)
    axes.scatter(x[~listed], y[~listed], color="#B8BCC4", **style.points(len(genes)))
    for group in groups:
        rows = listed & (genes["group"] == group).to_numpy()
        axes.scatter(x[rows], y[rows], color=palette[group], **style.points(max(listed.sum(), 150)))
    axes.axhline(0, color="black", linewidth=0.5)
    axes.set_ylabel(label)
    axes.margins(y=0.1)
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    first = np.flatnonzero(listed & ~genes["gene"].duplicated().to_numpy())[: 50 * NAMED_GENES]
    near = np.abs(x[first, None] - x[first]) < CROWDED * np.ptp(axes.get_xlim())
    stronger = np.tril(near & (y[first, None] * y[first] >= 0), -1).sum(axis=1)
    first = first[stronger < NAMED_NEIGHBOURS][:NAMED_GENES]
    name_points(axes, x[first], y[first], genes["gene"].iloc[first])
    style.add_key(axes, palette)
    return figure


def gene_panels(points: pd.DataFrame, lines: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw ``expression`` against ``value`` for each ``panel``, coloured by ``state``.

    ``points`` also has the ``block`` that the values come from; ``lines`` has the pieces of each
    panel's fit, from ``x0``, ``y0`` to ``x1``, ``y1``.
    """
    figure, panels = style.facets(points, "panel", ("", "Expression"), *SMALL, ax=ax)
    for axes, rows in panels.items():
        x, name = rows["value"].to_numpy(), rows["panel"].iloc[0]
        if (x == np.rint(x)).all():
            axes.set_xticks(np.unique(x)[:7])
            x = x + style.jitter(len(x))
        look = style.points(2 * len(rows) + 100)
        axes.scatter(x, rows["expression"], c=rows["state"].map(INKS).tolist(), **look)
        pieces = lines.loc[lines["panel"] == name, ["x0", "y0", "x1", "y1"]].to_numpy(dtype=float)
        axes.add_collection(LineCollection(list(pieces.reshape(-1, 2, 2)), colors="black", lw=1.2))
        axes.set_xlabel(style.shorten(rows["block"].iloc[0]), fontsize=7.5, labelpad=1)
    if points["state"].nunique() > 1:
        style.add_key(panels, INKS, among=points["state"])
    return figure


def mixture_panels(points: pd.DataFrame, curves: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw a histogram of the tumours' ``value`` per ``panel``, and the normals' as ticks.

    ``curves`` has each ``state``'s ``density`` along ``beta``.
    """
    figure, panels = style.facets(curves, "panel", ("Beta", "Density"), *SMALL, ax=ax)
    for axes, fitted in panels.items():
        rows = points[points["panel"] == fitted["panel"].iloc[0]]
        normal = rows["state"] == "normal"
        heights, edges = np.histogram(rows["value"][~normal], 25, (0, 1), density=True)
        axes.stairs(heights, edges, fill=True, color=style.LIGHT)
        for state, curve in fitted.groupby("state"):
            axes.plot(curve["beta"], curve["density"], color=COLOURS[str(state)], linewidth=1.2)
        axes.vlines(rows["value"][normal], 0, 0.08 * heights.max(), color="black", linewidth=0.6)
        axes.set(xlim=(0, 1), ylim=(0, 1.25 * heights.max()), yticks=[], xticks=[0, 0.5, 1])
    style.add_key(panels, INKS, among={*curves["state"], *points["state"]} - {"tumour"})
    return figure


def overlap_curves(curves: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each ``run``'s ``fold`` against the list length ``n``; filled where p < 0.05."""
    figure, axes = style.new_figure(size=(6.0, 3.0), ax=ax)
    palette: dict[Any, str] = dict(zip(curves["run"].unique(), style.PALETTE * 9, strict=False))
    for run, rows in curves.groupby("run", sort=False):
        axes.plot(rows["n"], rows["fold"], color=palette[run], linewidth=1.2)
        faces = np.where(rows["p_value"] < 0.05, palette[run], "white")
        axes.scatter(rows["n"], rows["fold"], s=22, c=faces, edgecolors=palette[run], zorder=3)
    style.reference(axes, y=1)
    axes.set(xscale="log", xlabel="Length of the list", ylabel="Cancer genes over chance")
    axes.set_xticks(curves["n"].unique())
    axes.set_ylim(bottom=0)
    style.plain_log_axis(axes.xaxis)
    if len(palette) > 1:
        style.add_key(axes, palette)
    return figure
