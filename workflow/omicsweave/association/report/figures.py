"""Figures of many tests: volcanoes, p-value histograms, QQ and Manhattan plots."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from omicsweave.report import style
from omicsweave.report.figures.genome import genome_axis
from omicsweave.report.figures.heatmap import colour_scale
from omicsweave.report.figures.scatter import name_points

EVIDENCE = "-log10 p"
FOUND_BY = ("neither", "this block only", "combined only", "both")


def _facets(
    table: pd.DataFrame, by: str, labels: tuple[str, str], ax: Axes | None, height: float = 2.3
) -> tuple[Figure, dict[Axes, pd.DataFrame]]:
    """Fill the width of a page with two or three panels to a row."""
    across = 2 if (count := table[by].nunique()) == 4 else min(count, 3)
    return style.facets(table, by, labels, (min(6.9 / across, 4.2), height), across, ax=ax)


def _marks(axes: Axes, x: pd.Series, y: pd.Series, found: pd.Series) -> None:
    options = style.points(max(len(x), 150))
    axes.scatter(x[~found], y[~found], color=style.GREY, **options)
    options["s"] = max(options["s"], 6)
    axes.scatter(x[found], y[found], color=style.RED, **options)


def volcanoes(points: pd.DataFrame, effect: str, *, ax: Axes | None = None) -> Figure:
    """Draw ``effect`` against ``evidence`` for each ``block``; ``found`` points stand out."""
    figure, parts = _facets(points, "block", (effect, EVIDENCE), ax)
    for axes, rows in parts.items():
        _marks(axes, rows["effect"], rows["evidence"], rows["found"])
        best = rows[rows["found"]].nlargest(5, "evidence")
        name_points(axes, best["effect"], best["evidence"], best["feature"])
    return figure


def p_histograms(bins: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw the ``count`` in each bin, which ends at ``up_to``, for each ``test``."""
    figure, parts = _facets(bins, "test", ("p-value", "Tests"), ax, 1.7)
    for axes, rows in parts.items():
        axes.stairs(rows["count"], [0, *rows["up_to"]], fill=True, color=style.BLUE)
        style.reference(axes, y=rows["count"].mean())
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    return figure


def evidence_panels(points: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw the ``combined`` evidence against each ``block``'s ``own``, coloured by ``found_by``."""
    inks = dict(zip(FOUND_BY, (style.LIGHT, style.GREEN, style.RED, style.BLUE), strict=True))
    labels = f"The block alone, {EVIDENCE}", f"Combined, {EVIDENCE}"
    figure, parts = _facets(points, "block", labels, ax)
    for axes, rows in parts.items():
        for group, ink in inks.items():
            some = rows[rows["found_by"] == group]
            axes.scatter(some["own"], some["combined"], color=ink, **style.points(len(rows) + 150))
        style.reference(axes, diagonal=0)
    style.add_key(parts, inks)
    return figure


def qq_plots(points: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw ``observed`` against ``expected`` for each ``block``, a colour for each ``kind``."""
    figure, parts = _facets(points, "block", (f"Expected {EVIDENCE}", f"Observed {EVIDENCE}"), ax)
    inks = style.colours(points["kind"])
    for axes, rows in parts.items():
        style.reference(axes, diagonal=0)
        for kind, some in rows.groupby("kind", sort=False):
            axes.plot(some["expected"], some["observed"], ".", color=inks[kind], markersize=3)
    if len(inks) > 1:
        style.add_key(parts, inks)
    return figure


def manhattan(points: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw ``evidence`` along ``chromosome`` and ``start``, and name each ``found`` feature."""
    figure, axes = style.new_figure(size=(6.9, 2.8), ax=ax)
    x, found = pd.Series(genome_axis(axes, points), points.index), points["found"]
    _marks(axes, x, points["evidence"], found)
    axes.set(ylabel=EVIDENCE, ylim=(0, None))
    best = points[found].nlargest(200, "evidence").drop_duplicates("feature").head(12)
    name_points(axes, x[best.index], best["evidence"], best["feature"])
    return figure


def weighting_map(weightings: pd.DataFrame, share: str, *, ax: Axes | None = None) -> Figure:
    """Draw each ``weighting`` at its ``x`` and ``y``, shaded by the column ``share``."""
    figure, axes = style.new_figure(size=(5.4, 3.2), ax=ax)
    x, y = weightings["x"], weightings["y"]
    marks = axes.scatter(x, y, c=weightings[share], s=40, vmin=0, vmax=1)
    name_points(axes, x, y, weightings["weighting"])
    axes.margins(0.2)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="Axis 1", ylabel="Axis 2")
    colour_scale(axes, marks, "Weight of the reference block")
    return figure


def genotype_strips(points: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each ``pair``'s ``value`` by ``dosage``, with each genotype's median."""
    labels = "Copies of the alternate allele", "Prepared value"
    figure, parts = _facets(points, "pair", labels, ax, 2.0)
    for axes, rows in parts.items():
        spread = style.jitter(len(rows), 0.4)
        options = style.points(2 * len(rows))
        axes.scatter(rows["dosage"] + spread, rows["value"], color=style.BLUE, **options)
        medians = rows.groupby(rows["dosage"].round())["value"].median()
        axes.hlines(medians, medians.index - 0.3, medians.index + 0.3, color="black")
        axes.set(xticks=[0, 1, 2], xlim=(-0.5, 2.5))

    return figure


def allele_shares(points: pd.DataFrame, bias: float, *, ax: Axes | None = None) -> Figure:
    """Draw each count's reference ``share`` against its ``depth``; ``found`` ones stand out."""
    figure, axes = style.new_figure(size=(5.4, 3.2), ax=ax)
    _marks(axes, points["depth"], points["share"], points["found"])
    axes.axhline(bias, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Reads", ylabel="Share of reference reads", ylim=(-0.03, 1.03))
    style.plain_log_axis(axes.xaxis)
    if points["depth"].max() < 200 * points["depth"].min():
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return figure
