"""Venn diagrams and UpSet plots of named lists."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Patch

from omicsweave.interpret.overlap import intersections
from omicsweave.report import style

#: For each number of lists, each shape's centre, width, height and angle, in a unit square.
SHAPES = {
    2: [(0.37, 0.5, 0.56, 0.56, 0), (0.63, 0.5, 0.56, 0.56, 0)],
    3: [(0.37, 0.6, 0.54, 0.54, 0), (0.63, 0.6, 0.54, 0.54, 0), (0.5, 0.375, 0.54, 0.54, 0)],
    4: [
        (0.35, 0.45, 0.72, 0.45, 140),
        (0.45, 0.55, 0.72, 0.45, 140),
        (0.55, 0.55, 0.72, 0.45, 40),
        (0.65, 0.45, 0.72, 0.45, 40),
    ],
}
MAX_COMBINATIONS = 20


def venn(lists: Mapping[str, Iterable[str]], *, ax: Axes | None = None) -> Figure:
    """Draw two to four lists, with the count of each region. Areas are not to scale."""
    table = intersections(lists).to_numpy(dtype=int)
    patterns, sizes = table[:, :-1], table[:, -1]
    counts = dict(zip(patterns @ 2 ** np.arange(len(lists)), sizes, strict=True))
    figure, axes = style.new_figure(size=(6.0, 3.6), ax=ax)
    keys = []
    for shape, name, total, colour in zip(
        SHAPES[len(lists)], lists, sizes @ patterns, style.PALETTE, strict=False
    ):
        x, y, width, height, angle = shape
        look: dict[str, Any] = {"facecolor": f"{colour}30", "edgecolor": colour}
        axes.add_patch(Ellipse((x, y), width, height, angle=angle, **look))
        keys.append(Patch(label=f"{style.shorten(name)} ({total:,})", **look))
    for code, (x, y) in _region_centres(len(lists)).items():
        axes.text(x, y, f"{counts.get(code, 0):,}", ha="center", va="center", size=8)
    axes.set(xlim=(0.02, 0.98), ylim=(0.09, 0.89), aspect="equal")
    axes.set_axis_off()
    axes.legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _region_centres(count: int) -> dict[int, tuple[float, float]]:
    """Find the point of each region that lies farthest from every outline."""
    x, y = (grid.ravel() for grid in np.mgrid[0:1:150j, 0:1:150j])
    radii = []
    for centre_x, centre_y, width, height, angle in SHAPES[count]:
        turned = (x - centre_x + 1j * (y - centre_y)) * np.exp(-1j * np.radians(angle))
        radii.append(np.hypot(2 * turned.real / width, 2 * turned.imag / height))
    codes = 2 ** np.arange(count) @ (np.array(radii) < 1)
    room = np.abs(np.array(radii) - 1).min(axis=0)
    best = {code: np.argmax(room * (codes == code)) for code in range(1, 2**count)}
    return {code: (x[point], y[point]) for code, point in best.items()}


def upset(
    lists: Mapping[str, Iterable[str]], noun: str = "Genes", *, ax: Axes | None = None
) -> Figure:
    """Draw the largest combinations of any number of lists as bars over a matrix of dots."""
    table = intersections(lists).to_numpy(dtype=int)
    totals = table[:, -1] @ table[:, :-1]
    patterns, sizes = table[:MAX_COMBINATIONS, :-1].astype(bool), table[:MAX_COMBINATIONS, -1]
    height = 0.22 * len(lists) + 0.1
    figure, (bars, dots) = style.new_figure(
        2, 1, size=(6.5, 2.1 + height), ax=ax, sharex=True, height_ratios=(1.8, height)
    )
    columns = np.arange(len(sizes))
    drawn = bars.bar(columns, sizes, color=style.BLUE, width=0.7)
    # Side by side, counts of three digits would run into each other.
    upright = len(sizes) > 12 and sizes.max() > 99
    counts = [f"{size:,}" for size in sizes]
    bars.bar_label(drawn, counts, fontsize=6.5, padding=2, rotation=90 * upright)
    bars.set(ylabel=f"{noun} in exactly\nthese lists", xticks=[], xlim=(-0.6, max(len(sizes), 8)))
    bars.margins(y=0.2)
    bars.locator_params(axis="y", nbins=4, integer=True)

    column, row = np.indices(patterns.shape).reshape(2, -1)
    dots.scatter(column, row, s=36, c=np.where(patterns.ravel(), "black", style.LIGHT))
    if len(sizes):
        last = len(lists) - 1 - patterns[:, ::-1].argmax(axis=1)
        dots.vlines(columns, patterns.argmax(axis=1), last, color="black", linewidth=1.2)
    names = [f"{style.shorten(name)} ({n:,})" for name, n in zip(lists, totals, strict=True)]
    dots.tick_params(length=0)
    style.name_rows(dots, names)
    dots.spines[:].set_visible(False)
    return figure
