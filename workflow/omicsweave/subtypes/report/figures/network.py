"""The network of patients."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from omicsweave.report import style
from omicsweave.wording import cell

OTHER_SUPPORT = {
    "several": ("several blocks", style.GREY),
    "none": ("no single block", style.LIGHT),
}


def patient_network(
    nodes: pd.DataFrame,
    edges: pd.DataFrame,
    colours: dict[str, str],
    block_colours: dict[str, str],
    size_label: str,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw samples joined to their most similar ones.

    ``nodes`` has ``x``, ``y``, ``cluster`` and ``size`` by sample; ``edges`` has ``source``,
    ``target``, ``support`` and a column ``support_BLOCK`` per block.
    """
    blocks = [name.removeprefix("support_") for name in edges if name.startswith("support_")]
    kinds = {name: (name, block_colours[name]) for name in blocks}
    kinds |= OTHER_SUPPORT
    figure = style.canvas((6.8, 4.8), ax)
    axes = figure.add_axes((0.0, 0.0, 0.72, 1.0))
    first, second = (nodes.loc[edges[end], ["x", "y"]].to_numpy() for end in ("source", "target"))
    # Long edges cross the whole picture, so they are fainter.
    lengths = np.linalg.norm(first - second, axis=1)
    opacity = np.clip(np.quantile(lengths, 0.4) / np.maximum(lengths, 1e-12), 0.2, 1)
    # One broken line for all edges of a look is far quicker to write than a line for each.
    segments = np.stack([first, second, first * np.nan], axis=1)
    width = 1.1 if len(edges) < 600 else 0.7
    for (support, _), own in edges.assign(look=np.rint(5 * opacity)).groupby(["support", "look"]):
        x, y = segments[edges.index.get_indexer(own.index)].reshape(-1, 2).T
        axes.plot(
            x, y, color=kinds[str(support)][1], alpha=0.18 * own["look"].max(), linewidth=width
        )

    largest = float(np.clip(11_000 / len(nodes), 30, 150))
    low, high = nodes["size"].min(), nodes["size"].max()
    shares = (nodes["size"] - low) / (high - low) if high > low else nodes["size"] * 0 + 0.5
    areas = largest * (0.15 + 0.85 * shares.fillna(0.0))
    known = shares.notna().to_numpy()
    fills = nodes["cluster"].map(colours).to_numpy()
    faces, rims = np.where(known, fills, "white"), np.where(known, "white", fills).tolist()
    axes.scatter(nodes["x"], nodes["y"], areas, faces, edgecolors=rims, linewidths=0.5, zorder=3)
    axes.set_axis_off()

    present = set(edges["support"])
    lines = [
        Line2D([], [], color=ink, label=style.shorten(words))
        for support, (words, ink) in kinds.items()
        if support in present
    ]
    dots = [
        Line2D([], [], marker="o", ls="", color=style.GREY, ms=area**0.5, label=cell(value))
        for value, area in (((low, 0.15 * largest), (high, largest)) if high > low else ())
    ]
    groups = (
        ("Subtype", style.legend_keys(colours), "upper left", 0.99),
        ("Edge supported by", lines, "center left", 0.42),
        (style.shorten(size_label), dots, "lower left", 0.02),
    )
    for title, handles, corner, height in groups:
        if handles:
            options: dict = style.LEGEND | {
                "handletextpad": 0.5,
                "alignment": "left",
                "loc": corner,
            }
            figure.legend(handles=handles, title=title, bbox_to_anchor=(0.73, height), **options)
    return figure
