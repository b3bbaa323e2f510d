"""Fit a grid of axes to its figure, as constrained layout does at three times the cost."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, Tick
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
        for axes in figure.axes:
            for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
                axes.add_artist(Ticks(axis))
        # The first pass moves the axes, and with them the keys and the outer labels.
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


class Ticks(Artist):
    """Stands in for an axis, and draws it by moving its first tick from place to place.

    Matplotlib makes five artists for every tick, which is half the cost of a usual figure.
    """

    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self.axis, self.tick = axis, axis.get_major_ticks(1)[0]
        #: 0 if the axis is to the left of its axes, and 1 if below.
        self.side = int(axis is axis.axes.xaxis)
        self.set(zorder=axis.get_zorder(), clip_on=False)
        axis.set_visible(False)

    def marks(self) -> dict[float, str]:
        """Return the place and the words of each tick in view."""
        places, (low, high) = self.axis.get_majorticklocs(), sorted(self.axis.get_view_interval())
        words, slack = self.axis.get_major_formatter().format_ticks(list(places)), high - low
        marks = zip(places, words, strict=True)
        return {at: word for at, word in marks if low - 1e-9 * slack <= at <= high + 1e-9 * slack}

    def _at(self, place: float, words: str) -> Tick:
        self.tick.update_position(place)
        self.tick.label1.set_text(words)
        self.tick.label2.set_text(words)
        return self.tick

    def draw(self, renderer: RendererBase) -> None:
        """Draw the ticks and the label."""
        for mark in self.marks().items():
            self._at(*mark).draw(renderer)
        self.axis.label.draw(renderer)

    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        """Pin the label beside the ticks, and return the box of the axes with both."""
        axes, label, side, marks = self.axis.axes, self.axis.label, self.side, self.marks()
        measure, font = (
            renderer.get_text_width_height_descent,
            self.tick.label1.get_fontproperties(),
        )
        by_width = sorted(marks, key=lambda at: measure(marks[at], font, False)[0])
        boxes = [axes.bbox]
        for at in {*by_width[-1:], *list(marks)[:1], *list(marks)[-1:]}:
            tick = self._at(at, marks[at])
            shown = (text for text in (tick.label1, tick.label2) if text.get_visible())
            boxes += [text.get_window_extent(renderer) for text in shown]
        corners = Bbox.union(boxes).get_points()
        if label.get_text():
            points = (corners[0] - axes.bbox.min) / renderer.points_to_pixels(1)
            x, y = np.eye(2)[side] * (points - self.axis.labelpad) / 72
            shift = ScaledTranslation(x, y, axes.figure.dpi_scale_trans)
            self.axis.set_label_coords(side / 2, (1 - side) / 2, axes.transAxes + shift)
            # Moving the axes cannot make room for a label that is too long.
            corners[0, side] = label.get_window_extent(renderer).min[side]
        return Bbox(corners)
