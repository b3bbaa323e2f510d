"""DIABLO's figures: the samples in each block, and the signature on a circle."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from omicsweave.report import style

LINKS = {"positive": style.RED, "negative": style.SKY}
#: Empty places on the circle between two blocks.
GAP = 2


def sample_plots(
    scores: pd.DataFrame, colours: Mapping[Any, str], *, ax: Axes | None = None
) -> Figure:
    """Plot ``component_1`` against ``component_2``, by ``label``, in a panel per ``block``.

    With one component, the classes are spread out along the other axis.
    """
    labels = "Component 1", "Component 2" * ("component_2" in scores)
    across = 2 if scores["block"].nunique() == 4 else 3
    figure, panels = style.facets(scores, "block", labels, (2.7, 2.2), across, ax=ax)
    for axes, part in panels.items():
        if (y := part.get("component_2")) is None:
            y = pd.Index(colours).get_indexer(part["label"]) + style.jitter(len(part))
        options = style.points(2 * len(part))
        axes.scatter(part["component_1"], y, c=list(part["label"].map(colours)), **options)
        axes.set(xticks=[], yticks=[])
    style.add_key(panels, colours)
    return figure


def circos_plot(
    features: pd.DataFrame,
    links: pd.DataFrame,
    block_colours: Mapping[Any, str],
    class_colours: Mapping[Any, str],
    *,
    ax: Axes | None = None,
) -> Figure:
    """Set ``features`` (``block``, ``feature``, ``highest_in``) on a circle, and join some.

    ``links`` has the positions ``first`` and ``second`` in ``features``, and their ``correlation``.
    """
    places = np.arange(len(features)) + GAP * pd.factorize(features["block"])[0]
    step = 2 * np.pi / (places[-1] + 1 + GAP)
    angles = np.pi / 2 - step * (places + 0.5 + GAP / 2)
    points = _on_circle(angles)
    figure, axes = style.new_figure(size=(7.6, 6.0), ax=ax)

    along = np.linspace(0, 1, 14)[None, :, None]
    start, end = (0.95 * points[links[side].to_numpy(int), None] for side in ("first", "second"))
    inks = np.where(links["correlation"] > 0, LINKS["positive"], LINKS["negative"])
    chords = list((1 - along) ** 2 * start + along**2 * end)
    axes.add_collection(LineCollection(chords, colors=list(inks), linewidths=0.7, alpha=0.55))
    arcs = list(_on_circle(angles[:, None] + step * np.linspace(-0.51, 0.51, 5)))
    bands = list(features["block"].map(block_colours))
    axes.add_collection(LineCollection(arcs, colors=bands, linewidths=8, capstyle="butt"))
    axes.scatter(*(1.075 * points).T, c=list(features["highest_in"].map(class_colours)), s=16)
    for name, angle, point in zip(features["feature"], np.degrees(angles), points, strict=True):
        right = point[0] >= 0
        turn = {"rotation": angle + 180 * (not right), "ha": "left" if right else "right"}
        look = {"va": "center", "rotation_mode": "anchor", "size": 6.5, "in_layout": False}
        axes.text(*(1.12 * point), style.shorten(name, 16), **turn, **look)
    axes.set(xlim=(-1.7, 1.7), ylim=(-1.7, 1.7), aspect="equal")
    axes.set_axis_off()
    shown = {name: ink for name, ink in block_colours.items() if name in set(features["block"])}
    keys = {"Block": (shown, "s"), "Highest in": (class_colours, "o"), "Correlation": (LINKS, "_")}
    corners: Any = {1.0: "upper left", 0.5: "center left", 0.0: "lower left"}
    for y, (title, (entries, marker)) in zip(corners, keys.items(), strict=True):
        place = {"loc": corners[y], "bbox_to_anchor": (1, y), "alignment": "left", **style.LEGEND}
        legend = axes.legend(handles=style.legend_keys(entries, marker), title=title, **place)
        if y:
            axes.add_artist(legend).set_clip_on(False)
    return figure


def _on_circle(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
