"""Figures of what went into a cohort: assays, values and filters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from omicsweave.report import style


def panels(count: int, height: float = 2.0, *, ax: Axes | None) -> tuple[Figure, list[Axes]]:
    """Return a figure with this many panels, three to a row."""
    figure, grid = style.panels(count, 3, (2.75, height), ax=ax, spare_height=0.3)
    for axes in grid:
        axes.locator_params(nbins=3)
    return figure, grid


def assay_map(assays: pd.DataFrame, normal: pd.Series, *, ax: Axes | None = None) -> Figure:
    """Draw blocks x samples, with samples of one pattern side by side."""
    order = np.lexsort([*(~assays.to_numpy().T[::-1]), normal.to_numpy()])
    cells = (assays.to_numpy() * (1 + normal.to_numpy()[:, None]))[order].T
    figure, axes = style.new_figure(size=(6.5, 0.9 + 0.24 * assays.shape[1]), ax=ax)
    inks = ListedColormap([style.LIGHT, style.BLUE, style.GREEN])
    axes.imshow(cells, cmap=inks, vmin=0, vmax=2, aspect="auto", interpolation="none")
    axes.hlines(np.arange(len(cells) - 1) + 0.5, -0.5, len(assays) - 0.5, color="white")
    names = [f"{style.shorten(name)} ({count:,})" for name, count in assays.sum().items()]
    style.name_rows(axes, names)
    axes.set(xticks=[], xlabel=f"{len(assays):,} samples")
    axes.spines[:].set_visible(False)
    return figure


def distributions(statistics: Mapping[str, pd.DataFrame], *, ax: Axes | None = None) -> Figure:
    """Draw each sample's quantiles, samples in order of their mean; flagged ones are marked."""
    figure, grid = panels(len(statistics), ax=ax)
    for axes, (name, table) in zip(grid, statistics.items(), strict=True):
        table = table.sort_values("mean")
        x = np.arange(len(table))
        for low, high, alpha in (("q05", "q95", 0.25), ("q25", "q75", 0.55)):
            axes.fill_between(
                x, table[low], table[high], step="mid", color=style.BLUE, alpha=alpha, linewidth=0
            )
        axes.plot(x, table["mean"], color="black", linewidth=0.8)
        flagged = (table["flag"] != "").to_numpy()
        axes.scatter(x[flagged], table["mean"][flagged], color=style.RED, s=14, zorder=3)
        axes.set(title=style.shorten(name), xticks=[], xlabel="samples")
    return figure


def sample_strips(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each sample's share of missing values and its distance, in one row per block."""
    rows, blocks = pd.factorize(table["block"])
    figure, grid = style.new_figure(1, 2, size=(7.5, 0.9 + 0.34 * len(blocks)), sharey=True, ax=ax)
    y = rows + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    flagged = (table["flag"] != "").to_numpy()
    measures = {
        "missing values (%)": 100 * table["missing"],
        "distance from the median profile": table["distance"],
    }
    for axes, (label, x) in zip(grid, measures.items(), strict=True):
        axes.scatter(x[~flagged], y[~flagged], color=style.BLUE, **style.points(len(x)))
        axes.scatter(x[flagged], y[flagged], color=style.RED, s=16)
        axes.set(xlabel=label)
        axes.locator_params(axis="x", nbins=4)
    grid[0].set_xlim(-1, max(10.0, 105 * table["missing"].max()))
    style.name_rows(grid[0], blocks)
    return figure


def variance_curves(
    curves: pd.DataFrame, inks: dict[str, str], *, ax: Axes | None = None
) -> Figure:
    """Draw the share of each block's variance that its most variable features hold."""
    figure, axes = style.new_figure(size=(6.0, 2.8), ax=ax)
    for name, curve in curves.groupby("block", sort=False):
        shares = 100 * curve[["features_kept", "variance_kept"]].to_numpy().T
        axes.plot(*shares, color=inks[name], label=f"\u200a{style.shorten(name)}")
    axes.set(xlabel="most variable features kept (%)", ylabel="variance kept (%)")
    axes.set(xlim=(0, 100), ylim=(0, 101))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
