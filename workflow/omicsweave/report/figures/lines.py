"""Curves, one for each group of a table's rows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsweave.report import style


def line_chart(
    table: pd.DataFrame,
    labels: Mapping[str, str],
    *by: str,
    colours: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a line for each group of rows ``by`` some columns, coloured by the first of them.

    ``labels`` names the columns of x and y, with what their axes say. Rows that are ``chosen``,
    if there is such a column, are ringed.
    """
    (x, across), (y, up) = labels.items()
    figure, axes = style.new_figure(size=(6.0, 2.8), ax=ax)
    palette = colours or (style.colours(table[by[0]]) if by else {})
    for (level, *_), rows in table.groupby(list(by), sort=False) if by else [((None,), table)]:
        rows = rows.sort_values(x).iloc[:: max(1, len(rows) // 200)]
        marks = ".-" if len(rows) <= 30 else "-"
        axes.plot(rows[x], rows[y], marks, color=palette.get(level, style.BLUE), linewidth=1)
    if "chosen" in table:
        style.ring(axes, table[x][table["chosen"]], table[y][table["chosen"]])
    axes.set(xlabel=across, ylabel=up)
    if by:
        style.add_key(axes, palette, "s", by[0], among=table[by[0]])
    return figure
