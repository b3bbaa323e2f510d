"""Published figures beside ours."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from omicsweave.report import style
from omicsweave.studies.comparison import DEFAULTS, PUBLISHED, SAME_SETTINGS

#: A ring, a dot and a cross stay apart even where the three agree.
MARKS = {
    PUBLISHED: {"marker": "o", "markersize": 8, "markerfacecolor": "none", "color": "black"},
    SAME_SETTINGS: {"marker": "o", "markersize": 4.5, "color": style.BLUE},
    DEFAULTS: {"marker": "x", "markersize": 5.5, "color": style.RED},
}
LEGEND = {PUBLISHED: "published", SAME_SETTINGS: "ours, same settings", DEFAULTS: "ours, defaults"}


def three_way_dots(
    table: pd.DataFrame,
    label: str,
    *,
    panels: str = "task",
    rows: str = "method",
    log: bool = False,
    reference: float | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a comparison table: a panel per value of ``panels``, a line per value of ``rows``."""
    titles, names = table[panels].unique(), pd.Index(table[rows].unique())
    across = min(len(titles), 4)
    down = -(-len(titles) // across)
    size = (min(9.0, 3.6 + 1.6 * across), 0.7 + down * (0.5 + 0.23 * len(names)))
    figure, grid = style.new_figure(
        down, across, size=size, ax=ax, sharex=True, sharey=True, squeeze=False
    )
    for axes, title in zip(grid.flat, titles, strict=False):
        part = table[table[panels] == title]
        for column, mark in MARKS.items():
            axes.plot(part[column], names.get_indexer(part[rows]), linestyle="", **mark)
        style.reference(axes, x=reference)
        axes.set_title(style.shorten(title))
        axes.grid(axis="y", color=style.LIGHT, linewidth=0.5)
        axes.tick_params(axis="y", length=0)
        axes.tick_params(axis="x", labelbottom=True)
        axes.margins(x=0.08)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    first = grid[0, 0]
    if log:
        first.set_xscale("log")
        first.locator_params(axis="x", numticks=4)
        style.plain_log_axis(first.xaxis)
    style.name_rows(first, names)
    figure.supxlabel(label, fontsize=8.5)
    shown = [column for column in MARKS if table[column].notna().any()]
    keys = [Line2D([], [], linestyle="", label=LEGEND[c], **MARKS[c]) for c in shown]  # type: ignore[arg-type]
    figure.legend(handles=keys, loc="outside upper right", ncols=3)
    return figure


def accuracy_by_size(fits: pd.DataFrame, target: float, *, ax: Axes | None = None) -> Figure:
    """Draw each run's mean accuracy against the number of samples, in a panel per scenario."""
    scenarios, palette = fits["scenario"].unique(), style.colours(fits["method"])
    size = (min(9.0, 3.8 + 1.5 * len(scenarios)), 3.0)
    figure, grid = style.new_figure(1, len(scenarios), size=size, ax=ax, sharey=True, squeeze=False)
    for axes, scenario in zip(grid.flat, scenarios, strict=True):
        for (run, method, settings), rows in fits[fits["scenario"] == scenario].groupby(
            ["run", "method", "settings"], sort=False
        ):
            line = "-" if settings == DEFAULTS else ":"
            means = rows.groupby("n_samples")["accuracy"].mean()
            axes.plot(means, line, marker=".", color=palette[method], label=style.shorten(run))
        style.reference(axes, y=target)
        axes.set(title=f"Scenario {scenario}", xlabel="Samples", ylim=(0.3, 1.03))
        axes.locator_params(axis="x", integer=True)
    grid[0, 0].set_ylabel("Accuracy")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper")
    return figure
