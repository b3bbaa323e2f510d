"""Write a figure as SVG, in about half the time of ``savefig``.

Matplotlib's own renderer shapes every word anew to measure it, and styles every dot on its own.
"""

import io
from functools import cache
from typing import Any, TextIO

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from omicsweave.report.layout import fit
from omicsweave.report.style import DPI

POINTS = 72


def to_svg(figure: Figure) -> str:
    """Lay a figure out for good and draw it. The same figure gives the same text."""
    text, (width, height) = io.StringIO(), figure.get_size_inches()
    figure.set_dpi(POINTS)
    vector = _Renderer(width * POINTS, height * POINTS, text)
    renderer: Any = MixedModeRenderer(figure, width, height, DPI, vector)
    _Canvas(figure, renderer)
    fit(figure, renderer)
    figure.draw(renderer)
    renderer.finalize()
    FigureCanvasBase(figure)
    return text.getvalue()


class _Canvas(FigureCanvasBase):
    def __init__(self, figure: Figure, renderer: RendererSVG) -> None:
        super().__init__(figure)
        self.get_renderer = lambda: renderer


@cache
def _measured(letter: str, *look: Any) -> tuple[float, float, float]:
    """Return a letter's width, ascent and descent, in a font of one point."""
    family, slant, weight = look
    font = FontProperties(family=list(family), style=slant, weight=weight, size=1)
    # Only between two others does a letter show the room that it takes. No letter kerns with a bar.
    width = text_to_path.get_text_width_height_descent(f"|{letter}|", font, False)[0]
    _, height, descent = text_to_path.get_text_width_height_descent(f".{letter}", font, False)
    bars = text_to_path.get_text_width_height_descent("||", font, False)[0]
    return width - bars, height - descent, descent


class _Renderer(RendererSVG):
    def __init__(self, width: float, height: float, text: TextIO) -> None:
        super().__init__(width, height, text, image_dpi=DPI, metadata={"Date": None})
        self.text = text

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        """Add up the letters. Kerning is left to the viewer, and makes a word a little narrower."""
        look = tuple(prop.get_family()), prop.get_style(), prop.get_weight()
        widths, ascents, descents = zip((0, 0, 0), *(_measured(c, *look) for c in s), strict=True)
        size, descent = prop.get_size_in_points(), max(descents)
        return size * sum(widths), size * (max(ascents) + descent), size * descent

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Group only what someone would move in a drawing program."""
        if s in ("axes", "legend"):
            super().open_group(s, gid)

    def close_group(self, s: str) -> None:
        if s in ("axes", "legend"):
            super().close_group(s)

    def draw_markers(self, gc: GraphicsContextBase, *marks: Any, **more: Any) -> None:
        shape, size, places, transform, *face = marks
        if gc.get_linewidth() or not _is_circle(shape) or face in ([], [None]):
            return super().draw_markers(gc, *marks, **more)
        radius = size.get_matrix()[0, 0] * shape.vertices.max()
        return self._dots(gc, transform.transform(places.vertices), radius, np.array(face))

    def draw_path_collection(self, gc: GraphicsContextBase, *marks: Any, **more: Any) -> None:
        _, shapes, sizes, places, transform, faces, _, lines, *_ = marks
        alike = len(shapes) == len(sizes) == 1 and len(faces) and not np.any(lines)
        if not (alike and _is_circle(shapes[0])):
            return super().draw_path_collection(gc, *marks, **more)
        radius = sizes[0][0, 0] * shapes[0].vertices.max()
        return self._dots(gc, transform.transform(places), radius, faces)

    def _dots(self, gc: Any, places: np.ndarray, radius: float, faces: np.ndarray) -> None:
        """Write the dots whose centres are inside the axes."""
        places = np.ma.filled(places, np.nan)
        shown = np.isfinite(places).all(axis=1)
        if (frame := gc.get_clip_rectangle()) is not None:
            shown &= ((places >= frame.min - 0.01) & (places <= frame.max + 0.01)).all(axis=1)
        faces = np.resize(faces, (len(places), 4))[shown]
        inks = np.rint(255 * faces[:, :3]).astype(int) @ [65536, 256, 1]
        dots = np.column_stack([places[shown] * (1, -1) + (0, self.height), faces[:, 3]])
        # An empty group ends the tag that the writer may have left open.
        super().open_group("dots")
        super().close_group("dots")
        self.text.writelines(
            f'<circle cx="{x:.2f}" cy="{y:.2f}" r="{radius:.2f}" fill="#{ink:06x}" '
            f'fill-opacity="{alpha:.2g}"/>\n'
            for (x, y, alpha), ink in zip(dots.tolist(), inks.tolist(), strict=True)
        )


def _is_circle(shape: Path) -> bool:
    circle, corners = np.asarray(Path.unit_circle().vertices), np.asarray(shape.vertices)
    return corners.shape == circle.shape and np.allclose(corners, circle * corners.max())
