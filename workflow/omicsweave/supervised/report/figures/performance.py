"""Figures of how well models predict, and of what they lean on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsweave.report import style
from omicsweave.report.figures.bars import draw_bars

MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "concordance": "Concordance",
    "r_squared": "R squared",
    "spearman": "Correlation of ranks",
}
ROLES = {"model": style.BLUE, "alternative": style.SKY, "covariates": style.ORANGE}


def interval_plot(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw a row per ``model`` and a panel per ``measure``, with intervals and the chance level.

    The table also has ``role``, ``estimate``, ``lower``, ``upper`` and ``chance``.
    """
    models, measures = pd.Index(table["model"].unique()), table["measure"].unique()
    size = (3.4 + 2.1 * len(measures), 0.8 + 0.24 * max(len(models), 2))
    figure, grid = style.new_figure(1, len(measures), size=size, sharey=True, squeeze=False, ax=ax)
    for axes, measure in zip(grid[0], measures, strict=True):
        part = table[table["measure"] == measure]
        rows = models.get_indexer(part["model"])
        inks = [ROLES.get(role, style.GREY) for role in part["role"]]
        axes.hlines(rows, part["lower"], part["upper"], color=inks, linewidth=1.4)
        axes.scatter(part["estimate"], rows, c=inks, s=26, zorder=3)
        style.reference(axes, x=part["chance"].iloc[0])
        left, right = axes.get_xlim()
        axes.set(xlabel=MEASURES[measure], xlim=(max(left, -1), min(right, 1.01)))
        axes.tick_params(axis="y", length=0)
    style.name_rows(grid[0, 0], map(style.shorten, models))
    return figure


def roc_figure(
    curves: pd.DataFrame, calibration: pd.DataFrame | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw each ``curve``'s ``false_positive_rate`` and ``true_positive_rate``, and calibration."""
    panels = 1 if calibration is None else 2
    figure, grid = style.new_figure(1, panels, size=(2.6 + 2.9 * panels, 3.1), squeeze=False, ax=ax)
    roc, palette, keys = grid[0, 0], style.colours(curves["curve"]), {}
    for name, curve in curves.groupby("curve", sort=False):
        x, y = curve["false_positive_rate"], curve["true_positive_rate"]
        roc.plot(x, y, color=palette[name], linewidth=1.3)
        keys[f"{style.shorten(name, 40)} ({np.trapezoid(y, x):.2f})"] = palette[name]
    _unit_square(roc, "False positive rate", "True positive rate", "ROC curves")
    style.add_key(grid[0, -1], keys, "s", "AUC")
    if calibration is not None:
        _draw_calibration(axes := grid[0, 1], calibration, "confidence", "accuracy", "black")
        _unit_square(axes, "Stated confidence", "Share of calls that were right", "Calibration")
    return figure


def _draw_calibration(axes: Axes, table: pd.DataFrame, x: str, y: str, ink: str) -> None:
    axes.vlines(table[x], table["lower"], table["upper"], color=style.GREY, linewidth=1)
    axes.plot(table[x], table[y], "o-", color=ink, markersize=4, linewidth=1)


def observed_plot(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Plot ``predicted`` against ``observed``."""
    figure, axes = style.new_figure(size=(4.2, 3.6), ax=ax)
    axes.scatter("observed", "predicted", data=table, color=style.BLUE, **style.points(len(table)))
    style.reference(axes, diagonal=table["observed"].mean())
    axes.set(xlabel="Observed", ylabel="Predicted")
    return figure


def survival_calibration_plot(
    table: pd.DataFrame, names: Mapping[float, str], *, ax: Axes | None = None
) -> Figure:
    """Plot ``observed``, with its interval, against ``predicted`` in a panel per ``time``."""
    size = (0.3 + 2.6 * len(names), 2.8)
    figure, grid = style.new_figure(1, len(names), size=size, squeeze=False, ax=ax)
    for axes, (time, name) in zip(grid[0], names.items(), strict=True):
        part = table[table["time"] == time]
        _draw_calibration(axes, part, "predicted", "observed", style.BLUE)
        observed = "Observed survival" if axes is grid[0, 0] else ""
        _unit_square(axes, "Predicted survival", observed, f"At {name}")
        # Early on nearly everyone survives, so only that corner is shown.
        start = np.floor(5 * part[["predicted", "lower"]].min(axis=None)) / 5
        ticks, limits = np.linspace(start, 1, 3), (start - 0.01, 1.01)
        axes.set(xticks=ticks, yticks=ticks, xlim=limits, ylim=limits)
    return figure


def _unit_square(axes: Axes, x: str, y: str, title: str) -> None:
    style.reference(axes, diagonal=0.5)
    ticks, limits = (0, 0.5, 1), (-0.02, 1.02)
    axes.set(xlim=limits, ylim=limits, xticks=ticks, yticks=ticks, xlabel=x, ylabel=y, title=title)


def paired_bars(
    table: pd.DataFrame,
    labels: Mapping[str, str],
    groups: pd.Series,
    colours: Mapping[Any, str],
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw two columns of a table, named by ``labels``, with each row in its group's colour."""
    size = (7.4, 0.9 + 0.2 * max(len(table), 3))
    figure, grid = style.new_figure(1, 2, size=size, width_ratios=(3, 2), ax=ax)
    inks = dict(zip(table.index, groups.map(colours), strict=True))
    for axes, (column, label) in zip(grid, labels.items(), strict=True):
        draw_bars(axes, table[column], label, colours=inks)
    grid[1].set_yticks([])
    style.add_key(grid[1], colours, "s", among=groups)
    return figure
