"""Arms that are gained or lost again and again, and the focal peaks that remain without them."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.catalog.validate import checked
from omicsweave.drivers.cancer_genes import mark_known
from omicsweave.drivers.core.assay import Assay
from omicsweave.drivers.core.calls import checked_calls
from omicsweave.drivers.core.positions import UNPLACED, Atlas
from omicsweave.drivers.methods.copy_number_peaks.landscape import Landscape, as_segment_table
from omicsweave.drivers.methods.copy_number_peaks.targets import IN_FULL, settle
from omicsweave.drivers.result import Drivers, in_column_order
from omicsweave.drivers.settings import CopyNumberPeaksSettings
from omicsweave.errors import NotApplicable
from omicsweave.io.shipped import Species, cancer_genes
from omicsweave.scores.arms import CALL_STEP


@checked(CopyNumberPeaksSettings)
def copy_number_peaks(
    copy_number: Any = None,
    calls: Any = None,
    *,
    tumours: pd.Index | None = None,
    genome: str | None = None,
    species: Species = "human",
    genes: pd.Series | None = None,
    positions: pd.DataFrame | None = None,
    **settings: Unpack[CopyNumberPeaksSettings],
) -> Drivers:
    """Find recurrent arm-level changes, and the focal peaks that stand above the arms.

    Parameters
    ----------
    copy_number, calls
        Segments with the columns of a SEG file, or tumours x genes of log ratios; or else calls.
    tumours
        The samples to use; by default all.
    genome, genes, positions
        As for `driver_consensus`. Segments need their ``genome``: ``GRCh37`` or ``GRCh38``.

    Returns
    -------
    Drivers
        One row per gene, with its peak's p-value, or 1 outside the peaks. A lead that is sure
        enough is listed. ``details`` has ``peaks``, ``arms``, ``tumours`` and ``track``.

    Notes
    -----
    The plan is GISTIC's (Mermel et al., Genome Biology 2011). Here a narrow event weighs more than
    a wide one, and the q-values are of peaks, not of markers.
    """
    atlas, threshold = Atlas(genome, species, positions), settings["call_threshold"]
    landscape = read_landscape(copy_number, calls, tumours, atlas, genes, threshold)
    if not landscape.placed:
        raise NotApplicable(UNPLACED)
    peaks, targets = landscape.peaks(pd.Series(dtype=float))
    peaks, targets = settle(peaks, targets, settings["fdr"])
    table = by_gene(landscape, peaks, targets)
    sure = table.pop("named") & ((table["target_share"] > 0.5) | (table["score"] > IN_FULL))
    listed = sure & ~table["fragile"] & (table["q_value"] < settings["fdr"])
    table = table.assign(listed=listed, effect=table.pop("recurrence")).rename_axis("gene")
    table = table.sort_values(["listed", "score", "effect"], ascending=False, kind="stable")
    table = table.reset_index().assign(
        block="calls" if copy_number is None else "copy_number",
        rank=np.arange(len(table)) + 1,
        listed=lambda t: t["listed"] & (t["rank"] <= (settings["max_genes"] or len(t))),
        concordant=True,
        feature=lambda t: t["gene"],
        reason=None,
    )
    details = {
        "peaks": mark_known(peaks, cancer_genes(species).index),
        "arms": landscape.arms(settings["fdr"]),
        "tumours": landscape.tumours,
        "track": landscape.track,
    }
    return Drivers(in_column_order(table.drop(columns=["peak", "cut"])), details)


def read_landscape(
    copy_number: Any,
    calls: Any,
    tumours: pd.Index | None,
    atlas: Atlas,
    genes: pd.Series | None,
    threshold: float,
    beside: pd.Index | None = None,
) -> Landscape:
    """Take the finest of what is given: segments, log ratios, or calls."""
    if (segments := as_segment_table(copy_number)) is not None:
        if tumours is not None:
            segments = segments[segments["sample"].isin(tumours)]
        beside = pd.Index([], dtype="str") if beside is None else beside
        return Landscape.of_segments(segments, atlas, beside, threshold)
    if copy_number is not None:
        assay, scale = Assay(copy_number, "copy_number", genes), 1.0
    elif calls is not None:
        assay, scale = checked_calls(calls, genes), CALL_STEP
    else:
        raise NotApplicable("It needs copy number: give `copy_number` or `calls`.")
    samples = assay.samples if tumours is None else assay.samples.intersection(tumours)
    return Landscape.of_genes(assay, samples, atlas, threshold, scale)


def by_gene(landscape: Landscape, peaks: pd.DataFrame, targets: pd.DataFrame) -> pd.DataFrame:
    """Describe every gene in its best peak's direction, or else in that of more focal events.

    A lost gene that holds the summit of a peak is read there, at its ``cut``.
    """
    best = targets.sort_values(["named", "score"], ascending=False, kind="stable")
    best = best.drop_duplicates("gene").set_index("gene").reindex(landscape.genes.index)
    own = peaks.reindex(best["peak"]).set_axis(best.index)
    cuts = landscape.cuts.where(own["direction"] == "loss")
    gain, loss = landscape.recurrence(landscape.places(cuts)).values()
    balance = (gain - loss)["recurrence"] + 1e-6 * (gain - loss)["altered_share"]
    gained = (own["direction"] == "gain") | (own["direction"].isna() & (balance >= 0))
    return gain.where(gained, loss, axis=0).assign(
        direction=np.where(gained, "gain", "loss"),
        peak=best["peak"],
        cut=cuts,
        locus=own["locus"],
        lead=best["lead"].eq(True),
        named=best["named"].eq(True),
        lead_gene=own["lead_gene"],
        target_share=best["target_share"],
        fragile=best["fragile"].eq(True),
        score=best["score"].fillna(0.0),
        p_value=own["p_value"].fillna(1.0),
        q_value=own["q_value"].fillna(1.0),
    )
