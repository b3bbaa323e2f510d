"""The axis of any figure that runs along the genome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from omicsweave.io.genes import genome_order
from omicsweave.report import style


def genome_axis(axes: Axes, places: pd.DataFrame) -> np.ndarray:
    """Lay the chromosomes out as stripes, and return the x of each ``chromosome`` and ``start``."""
    ordered = places.iloc[genome_order(places)]
    extent = ordered.groupby("chromosome", sort=False)["start"].agg(["min", "max"])
    lengths = extent["max"] - extent["min"]
    gap = max(0.004 * lengths.sum(), 1)
    widths = lengths + gap
    offsets = widths.cumsum() - widths
    stripes = list(zip(offsets[1::2], widths[1::2], strict=True))
    axes.broken_barh(stripes, (0, 1), transform=axes.get_xaxis_transform(), color="#F3F4F6")
    ticks: dict[float, str] = {}
    for name, middle in (offsets + widths / 2).items():
        if not ticks or middle - max(ticks) > 0.027 * widths.sum():
            ticks[middle] = style.shorten(name, 6)
    style.name_ticks(axes.xaxis, ticks, ticks.values())
    axes.tick_params(axis="x", length=0, labelsize=7)
    axes.set(xlim=(-gap, widths.sum() + gap), xlabel="Chromosome")
    shifts = places["chromosome"].map(offsets + gap / 2 - extent["min"]).astype(float)
    return (places["start"] + shifts).to_numpy()
