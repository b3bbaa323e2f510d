"""Horizontal bars, so that long names stay legible."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from omicsweave.report import style


def bar_chart(
    values: pd.Series | pd.DataFrame,
    label: str,
    *,
    stacked: bool = False,
    reference: float | None = None,
    colours: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a bar per row, top down; a table gives each column its own colour.

    ``reference`` is a dashed line. ``colours`` are by a table's columns, or by a Series' rows.
    """
    per_row = 1 if stacked or values.ndim == 1 else values.shape[1]
    height = 0.9 + len(values) * max(0.22, 0.12 * per_row + 0.08)
    figure, axes = style.new_figure(size=(6.5, max(height, 1.5)), ax=ax)
    draw_bars(axes, values, label, stacked=stacked, colours=colours)
    style.reference(axes, x=reference)
    if values.ndim == 2 and values.shape[1] > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def draw_bars(
    axes: Axes,
    values: pd.Series | pd.DataFrame,
    label: str,
    *,
    stacked: bool = False,
    colours: Mapping[Any, str] | None = None,
) -> None:
    """Draw the bars of `bar_chart` on given axes, without a legend."""
    table, rows = pd.DataFrame(values), style.name_rows(axes, map(style.shorten, values.index))
    thickness = 0.75 if stacked else 0.75 / max(table.shape[1], 1)
    palette = colours or style.colours(table.columns)
    start = np.zeros(len(table))
    for number, (name, column) in enumerate(table.items()):
        end = start + np.nan_to_num(column.to_numpy(dtype=float), posinf=0, neginf=0)
        top = rows - 0.375 + (0 if stacked else number * thickness)
        xs, ys = [start, end, end, start], [top, top, top + thickness, top + thickness]
        keys = table.index if values.ndim == 1 else [name]
        bars = PolyCollection(
            list(np.array([xs, ys]).T),
            facecolors=[palette.get(key, style.BLUE) for key in keys],
            label=style.shorten(name),
        )
        bars.sticky_edges.x.append(0)
        axes.add_collection(bars)
        start = end if stacked else start
    axes.autoscale_view()
    axes.set_xlabel(label)
