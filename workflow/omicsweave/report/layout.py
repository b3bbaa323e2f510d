"""Fit a grid of axes to its figure, as constrained layout does at three times the cost."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.spines import Spine
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

#: Points around each panel with its labels.
PAD = 3.0


def fit(figure: Figure, renderer: RendererBase) -> None:
    """Place the axes of a figure that has a layout engine, and then switch the engine off."""
    if (engine := figure.get_layout_engine()) is None:
        return
    places: list[Any] = [axes.get_subplotspec() for axes in figure.axes]
    grids = {place and place.get_gridspec() for place in places}
    if len(grids) != 1 or None in grids:
        engine.execute(figure)
    else:
        grid, (width, height) = grids.pop(), figure.bbox.size
        room = _beside_keys(figure, renderer)
        columns, rows = [p.colspan for p in places], [p.rowspan for p in places]
        # The first pass moves the axes, which changes their ticks.
        for _ in range(2):
            left, bottom, right, top = np.array([_overhang(a, renderer) for a in figure.axes]).T
            xs = room.x0 + _spans(room.width, grid.get_width_ratios(), columns, left, right)
            ys = room.y1 - _spans(room.height, grid.get_height_ratios(), rows, top, bottom)
            for axes, x, y in zip(figure.axes, xs / width, ys / height, strict=True):
                axes.set_position(Bbox([[x[0], y[1]], [x[1], y[0]]]))
    figure.set_layout_engine("none")


def _beside_keys(figure: Figure, renderer: RendererBase) -> Bbox:
    """Return the largest part of the figure that its own legends and labels leave free."""
    room: Any = figure.bbox
    for artist in [*figure.legends, *figure.texts]:
        box, (x0, y0, x1, y1) = artist.get_window_extent(renderer), room.extents
        parts = [(x0, box.y1, x1, y1), (x0, y0, x1, box.y0), (x0, y0, box.x0, y1)]
        if room.overlaps(box):
            room = max((Bbox.from_extents(*p) for p in parts), key=lambda b: b.width * b.height)
    return room


def _spans(
    length: float, ratios: Any, cells: list[range], before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """Return where each axes starts and ends along one side of this ``length``."""
    first, last = [cell[0] for cell in cells], [cell[-1] for cell in cells]
    margins = np.full((2, len(ratios)), PAD)
    np.maximum.at(margins[0], first, before + PAD)
    np.maximum.at(margins[1], last, after + PAD)
    margins[0, 1:] += PAD
    # Labels too long for the figure are cut off, and leave the axes some room.
    margins *= min(1, 0.9 * length / margins.sum())
    sizes = (length - margins.sum()) * np.divide(ratios, sum(ratios))
    ends = np.cumsum(margins.sum(axis=0) + sizes) - margins[1]
    return np.column_stack([(ends - sizes)[first], ends[last]])


def _overhang(axes: Axes, renderer: RendererBase) -> np.ndarray:
    """Return the points that labels and keys reach beyond the left, bottom, right and top."""
    axes.apply_aspect()
    boxes = [axes.bbox]
    if axes.axison:
        boxes += [
            _labelled(axis, side, renderer) for side, axis in enumerate((axes.yaxis, axes.xaxis))
        ]
    for artist in axes.get_default_bbox_extra_artists():
        if artist is axes.patch or isinstance(artist, Spine):
            continue
        box = artist.get_tightbbox(renderer) or axes.bbox
        # Moving the axes cannot make room for a long title, or for a long label along their side.
        if (
            isinstance(artist, Text)
            and artist.get_rotation() == 90
            and box.height > axes.bbox.height
        ):
            box = Bbox([[box.x0, axes.bbox.y0], [box.x1, axes.bbox.y1]])
        boxes.append(box)
    reach = np.array(Bbox.union([b for b in boxes if np.isfinite(b.extents).all()]).extents)
    for title in axes.get_children():
        if isinstance(title, Text) and title.get_text() and title not in axes.texts:
            reach[3] = max(reach[3], title.get_window_extent(renderer).y1)
    return np.maximum((reach - axes.bbox.extents) * (-1, -1, 1, 1), 0)


def _labelled(axis: Axis, side: int, renderer: RendererBase) -> Bbox:
    """Pin an axis' label beside its ticks, on the left (0) or below (1); return their box."""
    axes, label = axis.axes, axis.label
    middle = (0.5 * side, 0.5 - 0.5 * side)
    axis.set_label_coords(*middle)
    label.set_visible(False)
    box = Bbox.union([axes.bbox, axis.get_tightbbox(renderer) or axes.bbox])
    label.set_visible(True)
    if not label.get_text():
        return box
    inches = np.eye(2)[side] * (np.subtract(box.min, axes.bbox.min) - axis.labelpad) / 72
    shift = ScaledTranslation(inches[0], inches[1], axes.figure.dpi_scale_trans)
    axis.set_label_coords(*middle, axes.transAxes + shift)
    # Moving the axes cannot make room for a label that is too long.
    corners = box.get_points()
    corners[0, side] = label.get_window_extent(renderer).min[side]
    return Bbox(corners)
