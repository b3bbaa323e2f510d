"""The alterations of a few genes in every tumour."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from omicsweave.drivers.report.figures.genes import COLOURS
from omicsweave.report import style

UNALTERED, NOT_MEASURED = "neutral", "not measured"
BACKGROUND = {UNALTERED: "#E8EAED", NOT_MEASURED: "white"}
#: Each column of classes, its heading, and the rows that it fills of a gene's ten rows of pixels.
LAYERS = {
    "state": ("copy no.", slice(0, 9)),
    "methylation": ("methyl.", slice(0, 3)),
    "mutation": ("mutated", slice(3, 6)),
}
#: Up to so many tumours, a white line parts each from the next.
PARTED_UP_TO = 200


def oncoprint(cells: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw the classes of `LAYERS` for each ``gene`` and ``sample``, in their order.

    Beside each gene is its share of altered tumours in each layer, among those measured. A
    ``burden`` column, if it has any values, is drawn above as one bar per sample.
    """
    genes, samples = cells["gene"].unique(), cells["sample"].unique()
    shape = (len(genes), len(samples))
    layers = {n: cells[n].to_numpy(dtype=object).reshape(shape) for n in LAYERS if n in cells}
    burden, height = cells["burden"].to_numpy(dtype=float)[: shape[1]], 0.19 * shape[0] + 0.1
    if np.isnan(burden).all():
        figure, axes = style.new_figure(size=(7.5, height + 1.2), ax=ax)
    else:
        figure, (top, axes) = style.new_figure(
            2, 1, size=(7.5, height + 1.8), sharex=True, height_ratios=(0.6, height), ax=ax
        )
        edges = np.arange(shape[1] + 1)
        top.stairs(np.fmax(burden, 1), edges, baseline=1, fill=True, color=style.GREY)
        top.set_yscale("log")
        top.set_ylabel("Mutations", fontsize=7.5)
        top.tick_params(axis="x", length=0)
        top.tick_params(axis="y", labelsize=7)
        top.minorticks_off()
        top.yaxis.set_major_formatter("{x:,.0f}")
    extent = (0, shape[1], shape[0] - 0.5, -0.5)
    style.cells(axes, _pixels(layers, shape), genes, 7.5, extent=extent)
    setp(axes.get_yticklabels(), style="italic")
    axes.set_xlabel(f"{shape[1]:,} tumours")

    shown = {n: c for n, c in reversed(layers.items()) if not np.isin(c, list(BACKGROUND)).all()}
    for column, (name, classes) in enumerate(shown.items()):
        altered, measured = ~np.isin(classes, list(BACKGROUND)), classes != NOT_MEASURED
        shares = altered.sum(axis=1) / np.maximum(measured.sum(axis=1), 1)
        texts = [(-1.0, LAYERS[name][0]), *((row, f"{s:.0%}") for row, s in enumerate(shares) if s)]
        beside = offset_copy(axes.get_yaxis_transform(), figure, 36 + 38 * column, units="points")
        for row, text in texts:
            axes.text(1, row, text, transform=beside, ha="right", va="center", fontsize=7)
    present = set().union(*(np.unique(classes) for classes in layers.values())) - {UNALTERED}
    keys = style.legend_keys({name: c for name, c in COLOURS.items() if name in present}, "s")
    below: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 2.25}
    axes.legend(handles=keys, ncols=5, handletextpad=0.1, columnspacing=1.0, **below)
    return figure


def _pixels(layers: dict[str, np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    image = np.ones((shape[0], 10, shape[1], 3))
    measured = np.any([classes != NOT_MEASURED for classes in layers.values()], axis=0)
    image[:, :9] = np.where(measured[:, None, :, None], to_rgb(BACKGROUND[UNALTERED]), 1.0)
    for name, classes in layers.items():
        for word in set(np.unique(classes)) - BACKGROUND.keys():
            rows, columns = np.nonzero(classes == word)
            image[rows, LAYERS[name][1], columns] = to_rgb(COLOURS[word])
    pixels = image.reshape(-1, shape[1], 3)
    if shape[1] <= PARTED_UP_TO:
        pixels = np.repeat(pixels, 8, axis=1)
        pixels[:, 7::8] = 1.0
    return pixels
