"""Samples in columns, sorted by subtype: markers, similarity and other partitions."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from omicsweave.numerics.scaling import zscore
from omicsweave.report import style
from omicsweave.report.figures.heatmap import colour_scale
from omicsweave.report.figures.scatter import annotation_inks, level_inks
from omicsweave.report.figures.tracks import Z_LIMIT, Band, sample_tracks

MISSING = "#949494"
ROW_INCHES = 0.105


def with_spare_colours(colours: Mapping[str, str], levels: Iterable[Any]) -> dict[Any, str]:
    """Give the levels that have no colour yet those of the palette that are left."""
    spare = cycle([ink for ink in style.PALETTE if ink not in colours.values()] or [style.GREY])
    new = [level for level in style.natural_order(levels) if level not in colours]
    return {**colours, **dict(zip(new, spare, strict=False))}


def _mark_subtypes(axes: Axes, subtypes: pd.Series, *, counted: bool = True) -> None:
    """Name the subtypes above their columns, and draw the borders between them."""
    sizes = subtypes.value_counts(sort=False)
    ends = sizes.to_numpy().cumsum()
    across = axes.get_xaxis_transform()
    above = across + ScaledTranslation(0, 0.04, axes.figure.dpi_scale_trans)
    axes.vlines(ends[:-1] - 0.5, 0, 1, transform=across, color="white", linewidth=1.2)
    for name, size, end in zip(sizes.index, sizes, ends, strict=True):
        if size >= 0.017 * len(str(name)) * len(subtypes):
            words = f"{name} ({size:,})" if counted and size >= 0.15 * len(subtypes) else str(name)
            axes.text(end - size / 2 - 0.5, 1, words, transform=above, ha="center")


def stacked_heatmap(
    subtypes: pd.Series,
    panels: Mapping[str, pd.DataFrame],
    annotations: pd.DataFrame,
    *,
    width: float = 8.0,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Stack a few features of each block under the subtypes, which give the order of the samples.

    ``panels`` are samples x features, shown as z-scores, or in black and white if they are 0/1.
    ``annotations`` cover the whole cohort, and each becomes a strip.
    """
    samples, legends, titles = subtypes.index, {}, {}
    rows = [(str(subtypes.name), level_inks(subtypes, colours or style.colours(subtypes)))]
    for name, column in annotations.reindex(annotations.index.union(samples)).items():
        inks, key = annotation_inks(column)
        rows.append((str(name), inks[column.index.get_indexer(samples)]))
        absent = set(column) - set(column[samples])
        legends[name] = {level: ink for level, ink in key.items() if level not in absent}
    shades, greys = (colormaps[n].with_extremes(bad=MISSING) for n in (style.DIVERGING, "Greys"))
    for title, frame in panels.items():
        x = frame.reindex(samples).to_numpy(dtype=float)
        if np.isin(x[~np.isnan(x)], (0, 1)).all():
            inks = greys(0.05 + 0.9 * x.T)
        else:
            inks = shades(zscore(x).T / (2 * Z_LIMIT) + 0.5)
            legends["z-score"] = {z: shades(z / (2 * Z_LIMIT) + 0.5) for z in (2, 1, 0, -1, -2)}
        titles[title] = len(rows) + 0.5 + len(inks) / 2
        rows += [("", np.ones((len(samples), 4))), *zip(frame.columns, inks, strict=True)]
    return _draw_stack(subtypes, rows, titles if len(titles) > 1 else {}, legends, width, ax)


def _draw_stack(
    subtypes: pd.Series,
    rows: list[tuple[str, np.ndarray]],
    titles: Mapping[str, float],
    legends: Mapping[Any, dict],
    width: float,
    ax: Axes | None,
) -> Figure:
    """Place everything by hand: a layout engine would measure each of the many names twice."""
    names = [style.shorten(name) for name, _ in rows]
    keys = {name: style.legend_keys(colours, "s") for name, colours in legends.items()}
    left = 0.15 + 0.06 * max(map(len, names))
    body = len(rows) * max(ROW_INCHES, min(0.2, 2.4 / len(rows)))
    right = 0.2 + 0.078 * max((len(style.shorten(title)) for title in titles), default=0)
    words = [str(word) for name, colours in legends.items() for word in (name, *colours)]
    margins = left + right + (0.45 + 0.068 * min(60, max(map(len, words))) if keys else 0.0)
    across = max(width - margins, 4.0)
    width = across + margins
    legend_height = sum(0.16 * len(entries) + 0.3 for entries in keys.values())
    height = max(body + 0.1, legend_height) + 0.3
    figure = style.canvas((width, height), ax)
    axes = figure.add_axes(
        (left / width, 1 - (0.28 + body) / height, across / width, body / height)
    )
    axes.imshow(np.array([inks for _, inks in rows]), aspect="auto", interpolation="none")
    axes.set_axis_off()
    _mark_subtypes(axes, subtypes)
    down = axes.get_yaxis_transform()
    for row, name in enumerate(names):
        axes.text(-0.008, row, name, transform=down, ha="right", va="center", size=6.5)
    for title, middle in titles.items():
        axes.text(1.012, middle, style.shorten(title), transform=down, va="center")
    top = 0.2
    for name, entries in keys.items():
        corner = ((left + across + right) / width, 1 - top / height)
        options: dict = style.LEGEND | {"loc": "upper left", "alignment": "left"}
        figure.legend(handles=entries, title=style.shorten(name), bbox_to_anchor=corner, **options)
        top += 0.16 * len(entries) + 0.3
    return figure


def similarity_matrix(
    similarity: pd.DataFrame,
    subtypes: pd.Series,
    *,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a samples x samples matrix from 0 to 1, in its own order, under a strip of subtypes."""
    subtypes_shown = subtypes.reindex(similarity.index)
    matrix = similarity.to_numpy(dtype=float)
    # A few near-duplicates would otherwise set the scale.
    top = float(np.quantile(matrix[~np.eye(len(matrix), dtype=bool)], 0.98)) or 1.0
    figure = style.canvas((5.2, 4.6), ax)
    axes = figure.add_axes((0.02, 0.02, 0.77, 0.915))
    n, inks = len(matrix), level_inks(subtypes_shown, colours or style.colours(subtypes))
    look: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}
    image = axes.imshow(matrix, "Blues", vmin=0, vmax=top, **look)
    axes.imshow(inks[None], extent=(-0.5, n - 0.5, -0.5 - 0.01 * n, -0.5 - 0.05 * n), **look)
    axes.set(ylim=(n - 0.5, -0.5 - 0.05 * n))
    axes.set_axis_off()
    _mark_subtypes(axes, subtypes_shown, counted=n == len(subtypes))
    colour_scale(axes, image, "Similarity", (0.3, 0.7))
    return figure


def partition_strips(
    subtypes: pd.Series,
    partitions: pd.DataFrame,
    *,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw each column of ``partitions`` as a strip under the subtypes, whose names they share."""
    table = pd.concat([subtypes, partitions.reindex(subtypes.index)], axis=1)
    # Within a subtype, samples that the other partitions treat alike stand together.
    keys = [pd.factorize(column, sort=at > 0)[0] for at, (_, column) in enumerate(table.items())]
    table = table.iloc[np.lexsort(keys[::-1])]
    levels = pd.Series(table.to_numpy().ravel()).dropna().unique()
    colours = with_spare_colours(colours or style.colours(subtypes), levels)
    return sample_tracks([Band(table, colours, keyed=False)], table.iloc[:, 0], ax=ax)
