"""The gene sets enriched in several lists or rankings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsweave.report import style


def enrichment_dots(
    table: pd.DataFrame, *, colours: Mapping[Any, str] | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a row per line of an enrichment table: its q-value, coloured by its list.

    Sets that are down point left: by a ``direction`` column, or if every list is named ``NAME up``
    or ``NAME down``. Those two then share the colour of ``NAME``.
    """
    parts = table["list"].astype("str").str.extract(r"^(.+) (up|down)$")
    if "direction" not in table and parts.notna().all(axis=None):
        table = table.assign(list=parts[0], direction=parts[1])
    figure, axes = style.new_figure(size=(7.5, max(1.7, 0.75 + 0.2 * len(table))), ax=ax)
    rows = np.arange(len(table))
    length = -np.log10(table["q_value"].to_numpy(dtype=float).clip(1e-300))
    signed = "direction" in table and (table["direction"] != "up").any()
    if signed:
        length = np.where(table["direction"] == "up", length, -length)
    palette = colours or style.colours(table["list"])
    inks = [palette.get(name, style.GREY) for name in table["list"]]
    axes.hlines(rows, 0, length, color=inks, linewidth=1.2)
    axes.scatter(length, rows, c=inks, s=30, zorder=3)
    axes.axvline(0, color="black", linewidth=0.7)
    names = [style.shorten(name) for name in table["name"]]
    if "overlap" in table:
        counts = zip(names, table["overlap"], table["set_size"], strict=True)
        names = [f"{name} ({overlap}/{size})" for name, overlap, size in counts]
    if "locus" in table:
        names = [
            name + " †" * lone for name, lone in zip(names, table["locus"].notna(), strict=True)
        ]
    style.name_rows(axes, names, 8)
    axes.set_xlabel("-log10 q; left is down, right is up" if signed else "-log10 q")
    axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.spines["left"].set_visible(False)
    style.add_key(axes, dict(zip(table["list"], inks, strict=True)))
    return figure
