"""A small labelled matrix in colour."""

from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import (
    Bbox,
    ScaledTranslation,
    TransformedBbox,
    blended_transform_factory,
)

from omicsweave.report import style

#: Beyond this many cells numbers would be too small to read, and beyond this many rows, names.
MAX_NUMBERS, MAX_NAMES = 150, 60
CELL_TEXT: dict[str, Any] = {"ha": "center", "va": "center", "size": 7.5, "in_layout": False}


def matrix_heatmap(
    matrix: pd.DataFrame,
    label: str,
    *,
    limits: tuple[float, float] | None = None,
    diverging: bool = False,
    text: bool | pd.DataFrame = False,
    decimals: int = 2,
    ax: Axes | None = None,
) -> Figure:
    """Draw a table as it stands; ``label`` names the colour scale, and gaps are grey.

    ``text`` writes each cell's number, or else the strings of a table of the same shape.
    """
    values = matrix.to_numpy(dtype=float)
    finite = values[np.isfinite(values)]
    largest = float(np.abs(finite).max(initial=0)) or 1.0
    low, high = limits or (-largest if diverging else min(0.0, finite.min(initial=0)), largest)
    rows = [style.shorten(name) for name in matrix.index[: MAX_NAMES + 1]]
    columns = [style.shorten(name) for name in matrix.columns[: MAX_NAMES + 1]]
    longest = max(map(len, columns), default=0) * 0.072
    # A few columns widen to hold their names upright.
    upright = (longest + 0.1) * len(columns)
    width = min(5.4, max(0.55 * len(columns), upright if upright <= 3.4 else 0))
    slanted = longest * len(columns) > width
    size = (
        width + 0.068 * max(map(len, rows), default=0) + 1.4,
        max(
            1.7,
            min(7.5, 0.8 + 0.17 * len(rows), 0.26 * len(rows))
            + (0.75 * longest if slanted else 0)
            + 0.55,
        ),
    )
    figure, axes = style.new_figure(size=size, ax=ax)
    shades = {"cmap": style.DIVERGING if diverging else "Blues", "vmin": low, "vmax": high}
    named = rows if len(rows) <= MAX_NAMES else ()
    image = style.cells(axes, values, named, 8.5 if len(rows) <= 40 else 7, **shades)
    if len(columns) <= MAX_NAMES:
        turn = {"rotation": 45 if len(columns) < 25 else 90, "ha": "right", "va": "center"}
        options = turn | {"rotation_mode": "anchor"} if slanted else {}
        axes.set_xticks(range(len(columns)), columns, **options)
    axes.tick_params(pad=5)
    colour_scale(axes, image, label)

    if text is True and values.size <= MAX_NUMBERS:
        text = matrix.map(lambda value: f"{value:z.{decimals}f}" if np.isfinite(value) else "")
    if isinstance(text, pd.DataFrame):
        depth = (values - low) / (high - low)
        dark = np.abs(depth - 0.5) > 0.3 if diverging else depth > 0.6
        for (row, column), word in np.ndenumerate(text.fillna("").to_numpy()):
            if word:
                ink = "white" if dark[row, column] else "black"
                axes.text(column, row, word, color=ink, **CELL_TEXT)
    return figure


def colour_scale(
    axes: Axes, marks: ScalarMappable, label: str = "", span: tuple[float, float] = (0, 1)
) -> None:
    """Draw a linear colour bar to the right of the axes, over a ``span`` of their height.

    Matplotlib's has axes of its own, which would cost as much as the rest of a small figure.
    """
    inches = axes.figure.dpi_scale_trans + ScaledTranslation(1, 0, cast(Any, axes.transAxes))
    beside = blended_transform_factory(inches, axes.transAxes)
    place = TransformedBbox(Bbox([[0.12, span[0]], [0.24, span[1]]]), beside)
    bar = BboxImage(place, cmap=marks.get_cmap(), origin="lower", clip_on=False)
    bar.set_data(np.linspace(0, 1, 256)[:, None])
    axes.add_artist(bar)
    limits = low, high = marks.get_clim()
    ticks = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    ticks = [tick for tick in np.round(ticks, 12) if low <= tick <= high]
    heights, words = np.interp(ticks, limits, span), [f"{tick:zg}" for tick in ticks]
    look: dict[str, Any] = {"transform": beside, "color": "black", "clip_on": False}
    axes.add_artist(Line2D([0.24] * len(ticks), heights, ls="", marker=1, ms=3, mew=0.7, **look))
    for height, word in zip(heights, words, strict=True):
        axes.text(0.32, height, word.replace("-", "\u2212"), va="center_baseline", **look)
    if label:
        left = 0.38 + 0.075 * max(map(len, words), default=0)
        axes.text(left, sum(span) / 2, label, rotation=90, va="center", **look)
