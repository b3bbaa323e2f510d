"""How each factor method chose its numbers of factors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsweave.report import style
from omicsweave.report.figures.bars import draw_bars


def scree(table: pd.DataFrame, colours: Mapping[str, str], *, ax: Axes | None = None) -> Figure:
    """Draw each ``block``'s ``variance_share`` by ``component``, with dots on those ``kept``."""
    figure, axes = style.new_figure(size=(6.5, 3.2), ax=ax)
    keys = {}
    for block, rows in table[table["variance_share"] > 0].groupby("block", sort=False):
        x, y, kept = rows["component"], rows["variance_share"], rows["kept"].tolist()
        axes.plot(x, y, "o-", color=colours[block], linewidth=1, markersize=3.5, markevery=kept)
        keys[f"{style.shorten(block, 40)}: {sum(kept)}"] = colours[block]
    axes.set(yscale="log", xlabel="Principal component", ylabel="Share of the block's variance")
    low, high = axes.get_ylim()
    steps = (1, 2, 5) if high / low < 300 else (1,)
    ticks = [step * 10.0**power for power in range(-16, 1) for step in steps]
    axes.set_yticks([tick for tick in ticks if low <= tick <= high])
    axes.minorticks_off()
    style.plain_log_axis(axes.yaxis)
    axes.locator_params(axis="x", integer=True)
    style.add_key(axes, keys, title="Components kept")
    return figure


def joint_directions(
    directions: pd.DataFrame, nulls: pd.DataFrame, n_blocks: int, *, ax: Axes | None = None
) -> Figure:
    """Draw aJIVE's squared singular values against the two resampled bounds."""
    figure, axes = style.new_figure(size=(6.5, 3.0), ax=ax)
    bounds = {"random": ("Random directions", style.ORANGE), "wedin": ("Wedin bound", style.GREEN)}
    for key, (label, ink) in bounds.items() if len(nulls) else ():
        draws = np.sort(nulls[key].dropna())
        share = np.linspace(0, 1, len(draws))
        axes.plot(draws, share[::-1] if key == "random" else share, color=ink, label=label)
        axes.axvline(directions[f"{key}_cutoff"].iloc[0], color=ink, linestyle="--", linewidth=0.9)
    shared = directions["status"] == "shared"
    for label, chosen, ink in (("Joint", shared, style.BLUE), ("Not joint", ~shared, style.GREY)):
        values = directions.loc[chosen, "squared_singular_value"]
        axes.vlines(values, 0.25, 0.75, color=ink, label=f"{label}: {len(values)}")
    axes.set(xlim=(0.95, n_blocks + 0.05), xlabel="Squared singular value", ylabel="Share of draws")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def selection(
    table: pd.DataFrame, limits: tuple[float, float], *, ax: Axes | None = None
) -> Figure:
    """Draw the sums of squares and their ratios behind the number of common components."""
    names = [
        f"{row.components}: {style.shorten(row.block)} from {style.shorten(row.from_block)}"
        for row in table.itertuples()
    ]
    rows = table.set_axis(names)
    figure, (left, right) = style.new_figure(1, 2, size=(8.0, 1.3 + 0.26 * len(rows)), ax=ax)
    squares = rows[["own_squares", "other_squares"]].set_axis(["own scores", "other's"], axis=1)
    draw_bars(left, squares, "Sum of squares reproduced")
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    inside = rows["ratio"].between(*limits, inclusive="neither")
    inks = dict(zip(names, np.where(inside, style.GREEN, style.GREY), strict=True))
    draw_bars(right, rows["ratio"].clip(upper=3), "Ratio (cut at 3)", colours=inks)
    right.set_yticks([])
    for limit in limits:
        style.reference(right, x=limit)
    return figure


def structure_errors(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw the cross-validation ``error`` of each structure that SLIDE tried."""
    figure, axes = style.new_figure(size=(5.5, 2.8), ax=ax)
    axes.errorbar(table["entries"], table["error"], table["standard_error"], fmt=".", linewidth=0.8)
    style.ring(axes, table["entries"][table["chosen"]], table["error"][table["chosen"]])
    axes.set(xlabel="Components, counted once per block", ylabel="Share of variance not predicted")
    axes.locator_params(axis="x", nbins=6, integer=True)
    return figure
