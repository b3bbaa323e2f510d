"""Figures of what went into a cohort: assays, values and filters."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from omicsweave.report import style


def assay_map(assays: pd.DataFrame, normal: pd.Series, *, ax: Axes | None = None) -> Figure:
    """Draw blocks x samples, with samples of one pattern side by side."""
    order = np.lexsort([*(~assays.to_numpy().T[::-1]), normal.to_numpy()])
    cells = (assays.to_numpy() * (1 + normal.to_numpy()[:, None]))[order].T
    figure, axes = style.new_figure(size=(6.5, 0.9 + 0.24 * assays.shape[1]), ax=ax)
    inks = ListedColormap([style.LIGHT, style.BLUE, style.GREEN])
    names = [f"{style.shorten(name)} ({count:,})" for name, count in assays.sum().items()]
    style.cells(axes, cells, names, cmap=inks, vmin=0, vmax=2)
    axes.hlines(np.arange(len(cells) - 1) + 0.5, -0.5, len(assays) - 0.5, color="white")
    axes.set(xlabel=f"{len(assays):,} samples")
    return figure


def distributions(statistics: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each sample's quantiles, samples in order of their mean; flagged ones are marked."""
    figure, panels = style.facets(statistics, "block", ("samples", ""), (2.75, 2.0), ax=ax)
    for axes, table in panels.items():
        table = table.sort_values("mean")
        x = np.arange(len(table))
        for low, high, alpha in (("q05", "q95", 0.25), ("q25", "q75", 0.55)):
            axes.fill_between(
                x, table[low], table[high], step="mid", color=style.BLUE, alpha=alpha, linewidth=0
            )
        axes.plot(x, table["mean"], color="black", linewidth=0.8)
        flagged = (table["flag"] != "").to_numpy()
        axes.scatter(x[flagged], table["mean"][flagged], color=style.RED, s=14, zorder=3)
        axes.set(xticks=[])
    return figure


def sample_strips(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each sample's share of missing values and its distance, in one row per block."""
    rows, blocks = pd.factorize(table["block"])
    figure, grid = style.new_figure(1, 2, size=(7.5, 0.9 + 0.34 * len(blocks)), sharey=True, ax=ax)
    y = rows + style.jitter(len(rows), 0.6)
    flagged = (table["flag"] != "").to_numpy()
    measures = {
        "missing values (%)": 100 * table["missing"],
        "distance from the median profile": table["distance"],
    }
    for axes, (label, x) in zip(grid, measures.items(), strict=True):
        axes.scatter(x[~flagged], y[~flagged], color=style.BLUE, **style.points(len(x)))
        axes.scatter(x[flagged], y[flagged], color=style.RED, s=16)
        axes.set(xlabel=label)
    grid[0].set_xlim(-1, max(10.0, 105 * table["missing"].max()))
    style.name_rows(grid[0], blocks)
    return figure
