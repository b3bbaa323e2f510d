"""A cohort at a glance: a column per sample, and a row for each thing that sets them apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from omicsweave.report import style

ROW_INCHES, WIDTH = 0.14, 5.0
#: Scores are cut off at this many standard deviations.
Z_LIMIT = 2.5


@dataclass(frozen=True)
class Band:
    """Rows of one sort, as samples x rows: levels with their ``colours``, or else scores."""

    values: pd.DataFrame
    colours: Mapping[Any, str] | None = None
    #: Whether the key explains its colours.
    keyed: bool = True
    #: For scores with a true zero, the value at the ends of the scale; others are standardised.
    limit: float | None = None

    def codes(self) -> pd.DataFrame:
        """Return the scores, or each level's place among the colours."""
        places = {level: at for at, level in enumerate(self.colours or ())}
        return self.values.apply(lambda row: row.map(places)) if places else self.values

    def inks(self) -> np.ndarray:
        """Return rows x samples x RGB; white where a value is missing."""
        x = self.codes().astype(float)
        if self.colours:
            palette = to_rgba_array([*self.colours.values(), "white"])
            return palette[x.fillna(-1).to_numpy(dtype=int).T, :3]
        scaled = x / self.limit if self.limit else (x - x.mean()) / (Z_LIMIT * x.std())
        scale = colormaps[style.DIVERGING].with_extremes(bad="white")
        return scale(scaled.to_numpy().T / 2 + 0.5)[..., :3]


def sample_tracks(
    bands: Sequence[Band], groups: pd.Series | None = None, *, ax: Axes | None = None
) -> Figure:
    """Stack the bands, whose samples are in one order; ``groups`` are named above their runs."""
    keyed = (band.colours for band in bands if band.keyed and band.colours)
    keys = [key for colours in keyed for key in style.legend_keys(colours, "s")]
    across = max(
        1, min(len(keys), 70 // (6 + max((len(str(k.get_label())) for k in keys), default=0)))
    )
    rows = sum(band.values.shape[1] + 0.4 for band in bands)
    height = ROW_INCHES * rows + 0.4 + 0.17 * -(-len(keys) // across)
    figure, axes = style.new_figure(size=(WIDTH, height), ax=ax)
    size, top = len(bands[0].values), 0.0
    ticks: dict[float, str] = {}
    for band in bands:
        names = [style.shorten(name, 40) for name in band.values.columns]
        extent = (0, size, top + len(names), top)
        axes.imshow(band.inks(), aspect="auto", interpolation="none", extent=extent)
        axes.hlines(top + np.arange(1, len(names)), 0, size, color="white", linewidth=1)
        ticks |= {top + row + 0.5: name for row, name in enumerate(names)}
        top += len(names) + 0.4
    axes.set(xlim=(0, size), ylim=(top - 0.4, 0), xticks=[])
    style.name_ticks(axes.yaxis, ticks, ticks.values())
    axes.tick_params(axis="y", labelsize=7.5)
    if groups is not None:
        sizes = groups.groupby(groups, sort=False).size()
        ends = sizes.cumsum()
        axes.vlines(ends.iloc[:-1], 0, top, color="white", linewidth=2)
        names = [f"{name} ({n:,})" if n > 0.13 * size else name for name, n in sizes.items()]
        crowded = any(len(name) > 70 * n / size + 1 for name, n in zip(names, sizes, strict=True))
        turn: dict[str, Any] = {"rotation": 35, "ha": "left", "rotation_mode": "anchor"}
        axes.set_xticks(ends - sizes / 2, names, **(turn if crowded else {}))
        axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if keys:
        spacing: dict[str, Any] = {"handletextpad": 0, "columnspacing": 0.8, "labelspacing": 0.3}
        figure.legend(handles=keys, loc="outside lower center", ncols=across, **spacing)
    return figure
