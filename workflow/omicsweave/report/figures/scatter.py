"""Samples as points, coloured by what is known of them."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from omicsweave.numerics.design import is_numeric
from omicsweave.report import style

MAX_LEGEND = 12
#: Dark and light take turns, so that two or three levels are easy to tell apart.
MUTED = tuple(style.PALETTE[at] for at in (8, 13, 10, 11, 9, 12, 14, 15, 7, 6, 5, 4))


def sample_scatter(
    points: pd.DataFrame,
    annotations: pd.DataFrame | pd.Series | None = None,
    *,
    ticks: bool = True,
    muted_from: int | None = None,
) -> Figure:
    """Plot the first two columns of ``points``, in one panel per column of ``annotations``.

    Give the annotations of the whole cohort, so that each level has the same colour everywhere.
    Switch ``ticks`` off where the units mean nothing, as in t-SNE. From panel ``muted_from`` on,
    levels take other colours than the subtypes', so that they are not mistaken for them.
    """
    table = pd.DataFrame(annotations)
    panels = max(table.shape[1], 1)
    across = min(panels, 2)
    down = -(-panels // across)
    size = (8.0, 2.9 * down + 0.2) if panels > 1 else (5.4, 3.8)
    figure, grid = style.new_figure(down, across, size=size, squeeze=False)
    for number, axes in enumerate(grid.ravel()):
        if number >= panels:
            axes.remove()
            continue
        column = table.iloc[:, number] if table.shape[1] else None
        draw_samples(axes, points, column, muted=muted_from is not None and number >= muted_from)
        axes.set(xlabel=str(points.columns[0]), ylabel=str(points.columns[1]))
        if ticks:
            axes.locator_params(nbins=4)
        else:
            axes.set(xticks=[], yticks=[])
    return figure


def draw_samples(
    axes: Axes, points: pd.DataFrame, annotation: pd.Series | None, *, muted: bool = False
) -> None:
    """Draw one panel of `sample_scatter` with its legend. A sample without a value is grey."""
    x, y = points.iloc[:, :2].to_numpy(dtype=float).T
    options = style.points(len(points))
    if annotation is None:
        axes.scatter(x, y, color=style.BLUE, **options)
        return
    axes.set_title(style.shorten(annotation.name or "", 36))
    values = annotation.reindex(points.index)
    if is_numeric(annotation) and annotation.nunique() > 2:
        known = values.notna().to_numpy()
        axes.scatter(x[~known], y[~known], color=style.LIGHT, **options)
        drawn = axes.scatter(x[known], y[known], c=values[known], **options)
        bar = axes.figure.colorbar(drawn, cax=axes.inset_axes((1.04, 0.35, 0.04, 0.6)))
        bar.ax.locator_params(nbins=4)
        return
    palette = (muted_colours if muted else style.colours)(annotation.dropna())
    inks = np.array([palette.get(value, style.LIGHT) for value in values])
    axes.scatter(x, y, c=inks, **options)
    present = set(values.dropna())
    shown = {level: ink for level, ink in palette.items() if level in present}
    if values.isna().any():
        shown["unknown"] = style.LIGHT
    axes.legend(handles=legend_keys(shown), loc="upper left", bbox_to_anchor=(1, 1), **LEGEND)


def muted_colours(levels: Iterable[Any]) -> dict[Any, str]:
    """Colour a variable that is drawn beside subtypes, from the other end of the palette."""
    return dict(zip(style.natural_order(levels), cycle(MUTED), strict=False))


#: Keeps a legend of dots compact.
LEGEND: dict = {"handletextpad": 0.1, "borderaxespad": 0.0, "labelspacing": 0.3}


def legend_keys(colours: dict, marker: str = "o") -> list[Line2D]:
    """Return a legend entry per level, up to a dozen, and one that counts the rest."""
    keys = []
    for level, ink in list(colours.items())[:MAX_LEGEND]:
        name = f"{level:g}" if isinstance(level, float) else style.shorten(level, 20)
        # Matplotlib hides a label that starts with an underscore.
        keys.append(Line2D([], [], marker=marker, linestyle="", color=ink, label=f"\u200a{name}"))
    if len(colours) > MAX_LEGEND:
        keys.append(Line2D([], [], linestyle="", label=f"{len(colours) - MAX_LEGEND} more"))
    return keys


def name_points(
    axes: Axes, x: Iterable[float], y: Iterable[float], names: Iterable[str], width: float
) -> None:
    """Name points in turn, passing over those within ``width`` of the axes of an earlier name."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    line = 8 / 72 * axes.figure.dpi / axes.bbox.height
    taken: list[tuple[float, float]] = []
    for at_x, at_y, name in zip(x, y, names, strict=True):
        across, up = (at_x - left) / (right - left), (at_y - bottom) / (top - bottom)
        side = -1 if across > 1 - width else 1
        middle = across + side * width / 2
        if all(abs(middle - a) > width or abs(up - b) > line for a, b in taken):
            taken.append((middle, up))
            text = axes.annotate(
                style.shorten(name, 12),
                (at_x, at_y),
                (3 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                size=7,
            )
            text.set_in_layout(False)
