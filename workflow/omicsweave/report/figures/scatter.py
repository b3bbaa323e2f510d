"""Samples as points, coloured by what is known of them."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from omicsweave.numerics.design import is_numeric
from omicsweave.report import style
from omicsweave.report.figures.heatmap import colour_scale
from omicsweave.wording import cell

#: Dark and light take turns, so that two or three levels are easy to tell apart.
MUTED = tuple(style.PALETTE[at] for at in (8, 13, 10, 11, 9, 12, 14, 15, 7, 6, 5, 4))


def sample_scatter(
    points: pd.DataFrame,
    annotations: pd.DataFrame | pd.Series | None = None,
    *,
    ticks: bool = True,
    muted_from: int | None = None,
    colours: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the first two columns of ``points``, in one panel per column of ``annotations``.

    Give the annotations of the whole cohort, so that each level has the same colour everywhere.
    Switch ``ticks`` off where the units mean nothing, as in t-SNE. From panel ``muted_from`` on,
    levels take other colours than the subtypes', so that they are not mistaken for them.
    ``colours`` are for the levels of the first panel.
    """
    table = pd.DataFrame(annotations)
    count = max(table.shape[1], 1)
    size = (4.0, 2.9) if count > 1 else (5.4, 3.6)
    figure, grid = style.panels(count, 2, size, ax=ax, spare_height=0.2)
    for number, axes in enumerate(grid):
        column = table.iloc[:, number] if table.shape[1] else None
        muted = muted_from is not None and number >= muted_from
        draw_samples(axes, points, column, muted=muted, colours=None if number else colours)
        axes.set(xlabel=str(points.columns[0]), ylabel=str(points.columns[1]))
        if not ticks:
            axes.set(xticks=[], yticks=[])
    return figure


def draw_samples(
    axes: Axes,
    points: pd.DataFrame,
    annotation: pd.Series | None,
    *,
    muted: bool = False,
    colours: Mapping[Any, str] | None = None,
) -> None:
    """Draw one panel of `sample_scatter` with its legend. A sample without a value is grey."""
    x, y = points.iloc[:, :2].to_numpy(dtype=float).T
    options = style.points(len(points))
    if annotation is None:
        axes.scatter(x, y, color=style.BLUE, **options)
        return
    axes.set_title(style.shorten(annotation.name or ""))
    values = annotation.reindex(points.index)
    if is_numeric(annotation) and annotation.nunique() > 2:
        known = values.notna().to_numpy()
        axes.scatter(x[~known], y[~known], color=style.LIGHT, **options)
        drawn = axes.scatter(x[known], y[known], c=values[known], **options)
        colour_scale(axes, drawn, span=(0.35, 0.95))
        return
    palette = colours or (muted_colours if muted else style.colours)(annotation.dropna())
    axes.scatter(x, y, c=level_inks(values, palette), **options)
    unknown = {"unknown": style.LIGHT} if values.isna().any() else {}
    style.add_key(axes, {**palette, **unknown}, among=[*values, *unknown])


def annotation_inks(column: pd.Series) -> tuple[np.ndarray, dict[Any, Any]]:
    """Return each sample's RGBA, grey if unknown, and the key. Numbers are shaded by their rank."""
    if is_numeric(column) and column.nunique() > 2:
        scale = colormaps[style.SEQUENTIAL].with_extremes(bad=style.LIGHT)
        key = {cell(column.quantile(at)): scale(at) for at in (1.0, 0.5, 0.0)}
        return scale(column.rank(pct=True).to_numpy()), key
    palette = muted_colours(column.dropna())
    return level_inks(column, palette), palette


def level_inks(values: Iterable[Any], colours: Mapping[Any, str]) -> np.ndarray:
    """Return the RGBA of each value's level, or grey."""
    codes = pd.Index(list(colours), dtype=object).get_indexer(pd.Index(list(values), dtype=object))
    return to_rgba_array([*colours.values(), style.LIGHT])[codes]


def muted_colours(levels: Iterable[Any]) -> dict[Any, str]:
    """Colour a variable that is drawn beside subtypes, from the other end of the palette."""
    return dict(zip(style.natural_order(levels), cycle(MUTED), strict=False))


def name_points(axes: Axes, x: Iterable[float], y: Iterable[float], names: Iterable[str]) -> None:
    """Name points, the most important first, so that no name covers another or a named point."""
    places = np.column_stack([list(x), list(y)]).astype(float)
    axes.add_artist(PointNames(places, [style.shorten(name, 40) for name in names]))


class PointNames(Artist):
    """Names that find their places as they are drawn, when the size of the axes is settled."""

    #: Where a name may go, in order of preference: a direction, and a distance in points.
    SPOTS = tuple(
        (across, up, distance)
        for distance in (3.5, 12, 22)
        for across, up in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
    )

    def __init__(self, places: np.ndarray, names: list[str]) -> None:
        super().__init__()
        self.places, self.names = places, names
        self.set(zorder=5, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        """Draw each name that has room, with a line to its point if that is not beside it."""
        for name, point, box in self.layout(renderer):
            marks: list[Artist] = [self._text(name, *box.get_points().mean(axis=0))]
            nearest = np.clip(point, box.min, box.max)
            if np.hypot(*(nearest - point)) > cast(float, renderer.points_to_pixels(6)):
                marks.append(Line2D(*zip(point, nearest, strict=True), color=style.GREY, lw=0.5))
            for mark in marks:
                mark.set(figure=self.figure, transform=IdentityTransform())
                mark.draw(renderer)

    def layout(self, renderer: RendererBase) -> list[tuple[str, np.ndarray, Bbox]]:
        """Return each name that has room, its point and its box, in the renderer's units."""
        assert self.axes is not None
        unit, frame = cast(float, renderer.points_to_pixels(1)), self.axes.bbox.padded(2)
        points = self.axes.transData.transform(self.places)
        taken = [Bbox([point, point]).padded(1.5 * unit) for point in points]
        placed = []
        for name, point in zip(self.names, points, strict=True):
            half = np.array(self._text(name, 0, 0).get_window_extent(renderer).size) / 2
            for across, up, distance in self.SPOTS:
                middle = point + np.array([across, up]) * (half + distance * unit)
                box = Bbox([middle - half, middle + half])
                inside = frame.contains(*box.min) and frame.contains(*box.max)
                if inside and not box.count_overlaps(taken):
                    taken.append(box.padded(unit))
                    placed.append((name, point, box))
                    break
        return placed

    def _text(self, name: str, x: float, y: float) -> Text:
        return Text(x, y, name, size=7, ha="center", va="center", figure=self.figure)
