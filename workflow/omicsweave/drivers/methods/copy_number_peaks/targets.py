"""The genes that a peak may be aimed at, and how likely each is."""

import numpy as np
import pandas as pd

from omicsweave.drivers.methods.copy_number_peaks.focal import GAP, Peak

#: A gene at a peak's boundary is so much less likely than one at its summit, as a logarithm.
AT_THE_EDGE = 6.0
#: A gain is read over a gene and so many bases on either side, which is about as exact as a
#: breakpoint is.
MARGIN = 25_000
#: What is left of the odds of a gene that is seldom expressed.
SILENT_GENE = 0.1
#: Deletions gather in genes longer than this because they break easily, whatever they do.
FRAGILE_LENGTH = 500_000
#: A gene is named as its peak's lead if it has this share of the odds.
CLEAR_LEAD = 0.25
#: The runner-up is named with it if it has this share, and at least half the lead's.
CLOSE_SECOND = 0.2
#: Peaks are judged for the whole genome. Divided by this, their p-value is like a gene's.
GENES = 20_000
#: The null knows nothing of the places that break easily. So -log10 of that p-value counts in full
#: only this far, and by this share beyond.
IN_FULL, BEYOND = 5.0, 0.4


def candidates(peak: Peak, genes: pd.DataFrame, sign: int) -> pd.DataFrame:
    """Return the ``odds`` of the genes in a peak, from the events that each has.

    ``genes`` has the ``start`` and ``end`` of those on its chromosome. Losing any part of a gene
    can disable it, while a gain counts by the share of the gene that it covers.
    """
    genes = genes[(genes["end"] >= peak.start - GAP) & (genes["start"] <= peak.end + GAP)]
    margin = MARGIN * (sign > 0)
    low, high = genes[["start"]].to_numpy() - margin, genes[["end"]].to_numpy() + margin
    after, before = low.min(initial=np.inf), high.max(initial=0)
    events = peak.events[(peak.events["end"] >= after) & (peak.events["start"] <= before)]
    if events.empty:
        return genes[["long"]][:0].assign(odds=0.0)
    sample, start, end, weight = events[["sample", "start", "end", "weight"]].to_numpy().T
    shared = (np.minimum(end, high) - np.maximum(start, low) + 1).clip(0)
    if sign > 0:
        scores = shared @ weight / (high - low + 1)[:, 0]
    else:
        firsts = np.flatnonzero(np.diff(sample, prepend=-1))
        scores = np.maximum.reduceat((shared > 0) * weight, firsts, axis=1).sum(axis=1)
    inside = (high[:, 0] >= peak.start) & (low[:, 0] <= peak.end)
    inside |= scores > peak.score - peak.drop
    odds = np.exp(AT_THE_EDGE * (scores - scores.max()) / peak.drop)
    return genes[["long"]].assign(odds=odds)[inside]


def in_desert(summit: float, genes: pd.DataFrame) -> bool:
    """Say whether no gene of ordinary length lies near a place.

    Such stretches replicate late, and are deleted in many cancers without any effect. The genes on
    their borders are lost along with them.
    """
    near = (genes["start"] - GAP <= summit) & (summit <= genes["end"] + GAP)
    return not (near & ~genes["long"]).any()


def settle(peaks: pd.DataFrame, targets: pd.DataFrame, fdr: float) -> tuple[pd.DataFrame, ...]:
    """Given the targets' final odds, return the peaks with names and the targets with scores."""
    targets = _choose_leads(targets)
    return _name_peaks(peaks, targets, fdr), targets.assign(score=_evidence(peaks, targets))


def _choose_leads(targets: pd.DataFrame) -> pd.DataFrame:
    """Turn the ``odds`` of each ``peak``'s genes into a ``target_share``, and mark the ``lead``.

    The lead is ``named``, and so is a runner-up that the data cannot tell from it.
    """
    odds = targets["odds"] * np.where(targets["silent"], SILENT_GENE, 1.0)
    share = odds / odds.groupby(targets["peak"]).transform("sum")
    ranked = targets.assign(target_share=share.round(9))
    ranked = ranked.sort_values(["peak", "target_share", "gene"], ascending=[True, False, True])
    share, by_peak = ranked["target_share"], ranked.groupby("peak")["target_share"]
    place, best = by_peak.cumcount(), by_peak.transform("first")
    close = (place == 1) & (share >= np.maximum(CLOSE_SECOND, best / 2))
    named = ((place == 0) | close) & (best > CLEAR_LEAD)
    return ranked.assign(lead=named & (place == 0), named=named).reset_index(drop=True)


def _name_peaks(peaks: pd.DataFrame, targets: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """Add each peak's ``lead_gene``, its ``genes``, likeliest first, and its name.

    A significant peak is ``listed``, unless it is fragile and holds no gene.
    """
    leads = targets[targets["lead"]].set_index("peak").reindex(peaks.index)
    by_peak = targets.groupby("peak")["gene"]
    band = peaks["cytoband"].astype("str").str.replace(r"\..*", "", regex=True).fillna(peaks["arm"])
    chosen = targets[targets["named"]].groupby("peak")["gene"].agg(" or ".join).reindex(peaks.index)
    names = band + " " + peaks["direction"] + (": " + chosen.astype("str")).fillna("")
    repeat = names.groupby(names).cumcount() + 1
    n_genes = by_peak.size().reindex(peaks.index, fill_value=0)
    named = peaks.drop(columns="fragile").assign(
        locus=names.where(repeat == 1, names + " (" + repeat.astype("str") + ")"),
        lead_gene=leads["gene"],
        target_share=leads["target_share"],
        fragile=peaks["fragile"] | leads["fragile"].eq(True),
        n_genes=n_genes,
        genes=by_peak.agg(", ".join),
        listed=(peaks["q_value"] < fdr) & ~(peaks["fragile"] & (n_genes == 0)),
    )
    return named[["locus", *named.columns.drop("locus")]]


def _evidence(peaks: pd.DataFrame, targets: pd.DataFrame) -> pd.Series:
    """Score each target by -log10 of its peak's p-value as a gene's, times its share of the peak.

    A gene that is not named is unlikely to be the target however strong the peak, so its share
    counts twice.
    """
    evidence = -np.log10(targets["peak"].map(peaks["p_value"]).astype(float) / GENES)
    tempered = evidence - (1 - BEYOND) * (evidence - IN_FULL).clip(lower=0)
    return tempered * targets["target_share"] ** np.where(targets["named"], 1, 2)
