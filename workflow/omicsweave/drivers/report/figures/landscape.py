"""Where alterations gather: copy number along the genome, and mutations along a gene."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicsweave.drivers.core.calls import DIRECTIONS
from omicsweave.drivers.report.figures.genes import COLOURS, INKS
from omicsweave.report import style
from omicsweave.report.figures.genome import genome_axis
from omicsweave.report.figures.scatter import name_points

NAMED_PEAKS = 16
NAMED_SITES = 3
#: Along the genome, a longer stretch without a mutation, such as an intron, is drawn this short.
INTRON = 150
BURDENS = {
    "n_mutations": "Protein changes in the genes tested",
    "fraction_altered": "Share of the genome altered",
}


def peak_plot(track: pd.DataFrame, peaks: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw the share of tumours with a gain or a loss, and under it the focal score and its peaks.

    ``peaks`` come strongest first, with ``chromosome``, ``start``, ``direction``, ``score`` and
    ``name``.
    """
    figure, (broad, focal) = style.new_figure(2, 1, size=(7.5, 4.8), height_ratios=(1, 2), ax=ax)
    places = pd.concat([track, peaks])[["chromosome", "start"]]
    genome_axis(broad, places)
    along = genome_axis(focal, places)
    x, peak_x = along[: len(track)], along[len(track) :]
    # A gap at each centromere and between chromosomes keeps the fill from bridging them.
    gaps = np.flatnonzero((track["start"].diff() != track["start"].diff().mode().min()).to_numpy())
    for way, sign in DIRECTIONS.items():
        both = track[f"{way}_altered_share"], np.sqrt(track[f"{way}_recurrence"])
        for axes, y in zip((broad, focal), both, strict=True):
            xs, ys = (np.insert(np.asarray(v, dtype=float), gaps, np.nan) for v in (x, sign * y))
            # Only the corners are kept, at a hundredth of the height, which keeps the file small.
            step = np.rint(100 * ys / max(y.max(), 1e-9))
            corner = (np.diff(step, prepend=np.nan) != 0) | (np.diff(step, append=np.nan) != 0)
            xs, ys = xs[corner], ys[corner]
            axes.fill_between(xs, ys, color=INKS[way], linewidth=0.3)
    signs = np.where(peaks["direction"] == "gain", 1, -1)
    heights = signs * np.sqrt(peaks["score"].to_numpy(dtype=float))
    inks = [COLOURS["amplification" if height > 0 else "deep loss"] for height in heights]
    focal.vlines(peak_x, 0, heights, color=inks, linewidth=0.6)
    focal.scatter(peak_x, heights, s=9, color=inks, zorder=3)
    name_points(focal, peak_x[:NAMED_PEAKS], heights[:NAMED_PEAKS], peaks["name"][:NAMED_PEAKS])
    broad.set(xlabel=None, ylabel="Tumours")
    broad.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.0%}")
    focal.set_ylabel("Focal score (square-root scale)")
    focal.yaxis.set_major_formatter(lambda value, _: f"{value**2:.2g}")
    focal.margins(y=0.15)
    for axes in (broad, focal):
        axes.axhline(0, color="black", linewidth=0.5)
    style.add_key(broad, {way: INKS[way] for way in DIRECTIONS}, "s")
    return figure


def lollipops(sites: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw, for each ``gene``, the ``tumours`` with each ``alteration`` at each ``site``.

    A gene's sites are codons if it has a ``length`` in codons, and else places on the genome. The
    commonest are given their ``name``.
    """
    figure, panels = style.facets(sites, "gene", ("", "Tumours"), (3.75, 1.5), 2, ax=ax)
    for axes, rows in panels.items():
        rows = rows.sort_values("site")
        x, n = rows["site"].to_numpy(dtype=float), rows["tumours"].to_numpy()
        if np.isnan(length := rows["length"].iloc[0]):
            x = np.minimum(np.diff(x, prepend=x[0] - INTRON), INTRON).cumsum()
            length = x[-1] + INTRON
            axes.set_xticks([])
            axes.set_xlabel("Along the chromosome, long gaps cut out", fontsize=7, labelpad=2)
        else:
            axes.set_xlabel("Codon", fontsize=7, labelpad=1)
        axes.vlines(x, 0, n, color=style.GREY, linewidth=0.6)
        axes.scatter(x, n, s=16, c=rows["alteration"].map(COLOURS).tolist(), zorder=3, linewidths=0)
        top = max(n.max(), 3)
        axes.fill_between([0, length], -0.12 * top, 0, color=style.LIGHT, linewidth=0)
        axes.set(xlim=(-0.02 * length, 1.02 * length), ylim=(-0.12 * top, 1.3 * top))
        axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        named = [at for at in np.argsort(-n, kind="stable")[:NAMED_SITES] if n[at] > 1]
        name_points(axes, x[named], n[named], rows["name"].iloc[named])
    style.add_key(panels, COLOURS, among=sites["alteration"])
    return figure


def burden_plot(tumours: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw each tumour's ``n_mutations`` against its ``fraction_altered``, or one against rank."""
    figure, axes = style.new_figure(size=(5.0, 3.0), ax=ax)
    shown = tumours.filter(list(BURDENS)).dropna().astype(float)
    shown = shown.sort_values(shown.columns[0])
    x = shown.iloc[:, 1] if shown.shape[1] > 1 else np.arange(len(shown)) + 1
    axes.scatter(x, shown.iloc[:, 0], color=style.BLUE, **style.points(len(shown)))
    labels = [*(BURDENS[name] for name in shown.columns), "Tumours, in order"]
    axes.set(xlabel=labels[1], ylabel=labels[0])
    if "n_mutations" in shown:
        axes.set_yscale("symlog", linthresh=1)
        axes.yaxis.set_major_formatter("{x:,.0f}")
    return figure
