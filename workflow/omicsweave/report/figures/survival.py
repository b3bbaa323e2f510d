"""Survival curves with numbers at risk, and forest plots of hazard ratios."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from omicsweave.report import style
from omicsweave.wording import cell, p_text

#: With more groups than this, confidence bands would hide the curves.
MAX_BANDS = 3


def survival_curves(
    curves: pd.DataFrame,
    *,
    colours: Mapping[Any, str] | None = None,
    note: str = "",
    time_label: str = "Time",
    share_label: str = "Probability of survival",
    ax: Axes | None = None,
) -> Figure:
    """Draw the Kaplan-Meier ``curves`` of `group_survival`, with the numbers at risk beneath."""
    palette = colours or style.colours(curves["group"])
    present = set(curves["group"])
    groups = {level: ink for level, ink in palette.items() if level in present}
    table_height = 0.17 * len(groups) + 0.05
    figure, (axes, table) = style.new_figure(
        2, size=(6.5, 3.5 + table_height), height_ratios=(2.6, table_height), ax=ax
    )
    end = float(curves["time"].max()) or 1.0
    ticks = [
        tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end
    ]
    for row, (group, ink) in enumerate(groups.items()):
        curve = curves[curves["group"] == group]
        _draw_curve(axes, curve, ink, band=len(groups) <= MAX_BANDS)
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        for tick, number in zip(ticks, at_risk, strict=True):
            table.text(tick, row, str(number), ha="center", va="center", size=8, in_layout=False)
    limits = (-0.035 * end, 1.03 * end)
    axes.set(xlim=limits, ylim=(0, 1.02), xlabel=time_label, ylabel=share_label, title=note)
    style.name_ticks(axes.xaxis, ticks, (f"{tick:g}" for tick in ticks))
    axes.locator_params(axis="y", nbins=5)
    style.add_key(axes, groups, "s")
    table.set(xlim=limits, xticks=[])
    style.name_rows(table, groups)
    table.set_title("Number at risk", size=8.5)
    table.tick_params(pad=10)
    table.spines[:].set_visible(False)
    return figure


def _draw_curve(axes: Axes, curve: pd.DataFrame, ink: str, *, band: bool) -> None:
    time = np.append(0, curve["time"])
    survival, lower, upper = (np.append(1, curve[name]) for name in ("survival", "lower", "upper"))
    axes.step(time, survival, where="post", color=ink, linewidth=1.4)
    if band:
        axes.fill_between(time, lower, upper, step="post", color=ink, alpha=0.13, linewidth=0)
    censored = curve[curve["censored"] > 0]
    if len(censored) <= 400:
        axes.plot(censored["time"], censored["survival"], "|", color=ink, ms=4.5, mew=0.7)


def forest_plot(
    terms: pd.DataFrame,
    *,
    colours: Mapping[Any, str] | None = None,
    unit: str = "unit",
    ax: Axes | None = None,
) -> Figure:
    """Draw the ``terms`` of a `CoxModel`: hazard ratios with their intervals, on a log scale.

    ``colours`` apply to rows by their ``level``.
    """
    names = [_term_name(term, unit) for term in terms.itertuples()]
    width = max(6.5, 4.5 + 0.07 * max(map(len, names), default=0))
    figure, axes = style.new_figure(size=(width, 0.8 + 0.25 * max(len(terms), 2)), ax=ax)
    rows = style.name_rows(axes, names)
    ratio, lower, upper = terms[["hazard_ratio", "lower", "upper"]].to_numpy(dtype=float).T
    shown = np.isfinite(lower) & np.isfinite(upper)
    inks = [(colours or {}).get(level, "#444444") for level in terms["level"][shown]]
    low = max(lower[shown].min(initial=0.5), 1 / 64) / 1.1
    high = min(upper[shown].max(initial=2.0), 64) * 1.1
    style.reference(axes, x=1)
    axes.hlines(rows[shown], lower[shown], upper[shown], color=inks or "black", linewidth=1.4)
    axes.scatter(ratio[shown], rows[shown], c=inks, marker="s", s=24, zorder=3)
    axes.set(xscale="log", xlim=(low, high), xlabel="Hazard ratio (95% interval)")
    ticks = [0.02, 0.1, 0.2, 0.5, 1, 2, 5, 10, 50] if high / low < 200 else [0.02, 0.1, 1, 10, 50]
    style.name_ticks(axes.xaxis, ticks, map(str, ticks))
    axes.minorticks_off()
    axes.spines["left"].set_visible(False)
    for row, p in zip(rows, terms["p_value"], strict=True):
        words = f"{cell(ratio[row])} ({cell(lower[row])} to {cell(upper[row])}), {p_text(p)}"
        words = words if shown[row] else "cannot be estimated"
        axes.text(1.03, row, words, transform=axes.get_yaxis_transform(), va="center", size=8)
    return figure


def _term_name(term: Any, unit: str) -> str:
    variable = style.shorten(term.variable)
    if pd.isna(term.level):
        return f"{variable}, per {unit}"
    return f"{variable}: {style.shorten(term.level)} vs {style.shorten(term.reference)}"
