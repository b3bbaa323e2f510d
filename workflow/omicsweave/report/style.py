"""The look that all figures share. Colours are safe for colour-blind readers."""

import pickle
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import cycle
from textwrap import fill
from typing import Any, cast

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FixedFormatter, FixedLocator

#: Okabe and Ito's colours, then Paul Tol's muted ones.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#DDCC77", "#117733", "#CC6677"),
)
BLUE, ORANGE, GREEN, _, SKY, RED = PALETTE[:6]
GREY, LIGHT = "#8A8F98", "#D9DCE1"
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
#: More points than this are drawn as pixels, which keeps a figure's file small.
VECTOR_POINTS = 1500
DPI = 150
MAX_LEGEND = 12
#: Keeps a legend of dots compact.
LEGEND: dict[str, Any] = {"handletextpad": 0.1, "borderaxespad": 0.0, "labelspacing": 0.3}

SETTINGS: Any = {
    "svg.fonttype": "none",  # Text stays editable.
    "svg.hashsalt": "omicsweave",  # The same figure gives the same bytes.
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A name with a $ in it stays text.
    "axes.formatter.use_mathtext": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Or every title's place is worked out from the ticks, again and again.
    "axes.formatter.useoffset": False,  # An offset or a power would stand where the title is.
    "axes.formatter.limits": (-99, 99),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    "legend.fontsize": 8,
    "image.cmap": SEQUENTIAL,
    "savefig.dpi": DPI,
}
matplotlib.rcParams.update(SETTINGS)


def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (6.5, 3.6),
    height_ratios: Any = None,
    width_ratios: Any = None,
    ax: Axes | None = None,
    **options: Any,
) -> tuple[Figure, Any]:
    """Return a figure and its axes; ``size`` is in inches, ``options`` go to ``subplots``.

    Given ``ax``, one panel is ``ax`` itself, and several divide its place between them.
    """
    if ax is None:
        figure, grid = pickle.loads(_blank(rows, columns, **options))
        figure.set_size_inches(size)
        figure.axes[0].get_gridspec().set_height_ratios(height_ratios)
        figure.axes[0].get_gridspec().set_width_ratios(width_ratios)
        return figure, grid
    figure = cast(Figure, ax.figure)
    if rows * columns == 1:
        return figure, ax if options.get("squeeze", True) else np.array([[ax]])
    place = _vacate(ax).subgridspec(
        rows, columns, height_ratios=height_ratios, width_ratios=width_ratios
    )
    return figure, place.subplots(**options)


@cache
def _blank(rows: int, columns: int, **options: Any) -> bytes:
    """Return a figure and its empty axes, pickled: copying takes a fifth of the time of making."""
    figure = Figure(layout="constrained")
    grid = figure.subplots(rows, columns, **options)
    for axes in figure.axes:
        axes.locator_params(nbins=5 if rows * columns == 1 else 4)
    return pickle.dumps((figure, grid))


def canvas(size: tuple[float, float], ax: Axes | None = None) -> Figure:
    """Return a blank figure for axes that are placed by hand, or the place of ``ax`` as one."""
    if ax is None:
        return Figure(figsize=size)
    figure = ax.figure
    return cast(Figure, figure.add_subfigure(_vacate(ax)))


def _vacate(ax: Axes) -> SubplotSpec:
    """Remove ``ax``, and return its place."""
    place = ax.get_subplotspec()
    if place is None:
        left, bottom, right, top = ax.get_position().extents
        place = ax.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]
    ax.remove()
    return place


def panels(
    count: int,
    across: int,
    size: tuple[float, float],
    *,
    ax: Axes | None = None,
    spare_height: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """Return ``count`` panels of ``size`` inches each, and ``spare_height`` inches for a key."""
    across = min(count, across)
    down = -(-count // across)
    whole = max(size[0] * across, 4.2), size[1] * down + spare_height
    figure, grid = new_figure(down, across, size=whole, ax=ax, squeeze=False)
    for spare in grid.ravel()[count:]:
        spare.remove()
    return figure, list(grid.ravel()[:count])


def facets(
    table: pd.DataFrame,
    by: str,
    labels: tuple[str, str] = ("", ""),
    size: tuple[float, float] = (2.5, 2.0),
    across: int = 3,
    *,
    ax: Axes | None = None,
) -> tuple[Figure, dict[Axes, pd.DataFrame]]:
    """Return a titled panel, with its rows, for each value of the column ``by``.

    The ``labels`` of x and y stand at the outer edges.
    """
    groups = list(table.groupby(by, sort=False))
    figure, grid = panels(len(groups), across, size, ax=ax, spare_height=0.3)
    letters = round(13 * max(size[0], 4.2 / len(groups)))
    for at, (axes, (name, _)) in enumerate(zip(grid, groups, strict=True)):
        axes.set_title(fill(str(name), letters), size=8.5)
        axes.set_xlabel(fill(labels[0], letters) * (at + across >= len(grid)))
        axes.set_ylabel(labels[1] * (at % across == 0))
    return figure, dict(zip(grid, (rows for _, rows in groups), strict=True))


def natural_order(levels: Iterable[Any]) -> list[Any]:
    """Return the distinct levels, without missing ones, with C2 before C10."""

    def key(level: Any) -> list[Any]:
        parts = re.split(r"(\d+)", str(level))
        return [int(part) if odd % 2 else part.lower() for odd, part in enumerate(parts)]

    return sorted((level for level in dict.fromkeys(levels) if level == level), key=key)


def colours(levels: Iterable[Any]) -> dict[Any, str]:
    """Give each level its colour. Pass all of a variable's levels, so it looks alike everywhere."""
    return {level: PALETTE[i % len(PALETTE)] for i, level in enumerate(natural_order(levels))}


def block_colours(blocks: Iterable[str]) -> dict[str, str]:
    """Colour all of a cohort's blocks, from the half of the palette that subtypes rarely reach."""
    inks = [PALETTE[at] for at in (8, 13, 11, 10, 9, 15, 14, 12)]
    return dict(zip(blocks, cycle(inks), strict=False))


def shorten(name: Any, width: int = 60) -> str:
    """Cut the middle out of a name too long for any figure."""
    name = str(name)
    if len(name) <= width:
        return name
    tail = width // 3
    return f"{name[: width - tail - 1]}…{name[-tail:]}"


def points(count: int) -> dict[str, Any]:
    """Return ``scatter`` options that keep this many points legible and the file small."""
    return {
        "s": min(28.0, max(3.0, 4000 / max(count, 1))),
        "alpha": 0.85 if count < 500 else 0.6,
        "linewidths": 0,
        "rasterized": count > VECTOR_POINTS,
    }


def name_rows(axes: Axes, names: Iterable[Any], size: float | None = None) -> np.ndarray:
    """Name rows from the top down, without tick marks, and return the y of each."""
    words = [shorten(name, 90) for name in names]
    rows = np.arange(len(words))
    axes.tick_params(axis="y", length=0, labelsize=size or SETTINGS["font.size"])
    name_ticks(axes.yaxis, rows, words)
    axes.set_ylim(len(words) - 0.4, -0.6)
    return rows


def name_ticks(axis: Axis, places: Iterable[float], names: Iterable[str]) -> None:
    """Do as ``set_ticks``, without making the ticks, which `layout.Ticks` does not need."""
    axis.set_major_locator(FixedLocator(list(places)))
    axis.set_major_formatter(FixedFormatter(list(names)))


def reference(
    axes: Axes, *, x: float | None = None, y: float | None = None, diagonal: float | None = None
) -> None:
    """Mark a value, such as chance, with a dashed line; a ``diagonal`` is a value on x = y."""
    dashed: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}
    for line, at in ((axes.axvline, x), (axes.axhline, y)):
        if at is not None:
            line(at, **dashed)
    if diagonal is not None:
        axes.axline((diagonal, diagonal), slope=1, **dashed)


def ring(axes: Axes, x: Any, y: Any) -> None:
    """Ring the points that were chosen, or are suspect."""
    axes.plot(x, y, "o", markersize=10, markerfacecolor="none", markeredgecolor=RED)


def jitter(count: int, width: float = 0.5) -> np.ndarray:
    """Return offsets that spread points evenly over a ``width`` around zero."""
    return (np.arange(count) * 0.618 % 1 - 0.5) * width


def cells(
    axes: Axes, image: Any, rows: Iterable[Any] = (), size: float | None = None, **options: Any
) -> AxesImage:
    """Fill frameless axes with a matrix or its colours, and name its ``rows``; gaps are grey."""
    drawn = axes.imshow(image, aspect="auto", interpolation="none", **options)
    limits = axes.get_ylim()
    name_rows(axes, rows, size)
    axes.set(xticks=[], ylim=limits, facecolor=LIGHT)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return drawn


def add_key(
    axes: Axes | Iterable[Axes],
    colours: Mapping[Any, Any],
    marker: str = "o",
    title: str | None = None,
    *,
    among: Iterable[Any] | None = None,
) -> None:
    """Say what the colours mean, to the right of the axes or of the first row of several.

    With ``among``, only the levels that occur in it are listed.
    """
    if not isinstance(axes, Axes):
        axes = max(axes, key=lambda panel: panel.get_position().x0)
    present = set(colours if among is None else among)
    keys = legend_keys({level: ink for level, ink in colours.items() if level in present}, marker)
    axes.legend(handles=keys, title=title, loc="upper left", bbox_to_anchor=(1, 1), **LEGEND)


def legend_keys(colours: Mapping[Any, Any], marker: str = "o") -> list[Line2D]:
    """Return a legend entry per level, up to a dozen, and one that counts the rest."""
    keys = []
    for level, ink in list(colours.items())[:MAX_LEGEND]:
        name = f"{level:g}" if isinstance(level, float) else shorten(level, 48)
        # Matplotlib hides a label that starts with an underscore.
        keys.append(Line2D([], [], marker=marker, linestyle="", color=ink, label=f"\u200a{name}"))
    if len(colours) > MAX_LEGEND:
        keys.append(Line2D([], [], linestyle="", label=f"{len(colours) - MAX_LEGEND} more"))
    return keys


def plain_log_axis(axis: Any) -> None:
    """Label a logarithmic axis with plain numbers, since mathematical text is switched off."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
