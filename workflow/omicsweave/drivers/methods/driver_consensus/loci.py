"""Name and describe the loci of a ranked table of genes: peaks, single genes and arms."""

import pandas as pd

from omicsweave.drivers.core.alterations import METHYLATION_CLASSES
from omicsweave.drivers.core.calls import DIRECTIONS

RUNNERS_UP = 5
OF_THE_LEAD = ["rank", "block", "effect", "expression_change", "q_value"]
OF_A_PEAK = {n: f"peak_{n}" for n in ("start", "end", "score")} | {"q_value": "recurrence_q"}
COLUMNS = [
    *("locus", "kind", "lead_gene", "target_share", "rank", "listed", "block", "direction"),
    *("chromosome", "cytoband", "effect", "expression_change", "q_value", "altered_share"),
    *("high_level_share", "focal_share", "recurrence_q", "peak_start", "peak_end", "peak_score"),
    *("fragile", "n_peak_genes", "n_genes", "runners_up", "genes"),
]


def _arm_names(table: pd.DataFrame) -> pd.Series:
    return table["arm"].astype("str") + " " + table["direction"]


def name_loci(table: pd.DataFrame, arms: pd.DataFrame | None) -> pd.DataFrame:
    """Give a locus to the genes that no peak names.

    A gene listed for its mutations or methylation is its own, such as ``3p21 mutation: BAP1``.
    Another that changes with a recurrent arm is put down to the arm, which has no lead.
    """
    own = table["listed"] & ~table["direction"].isin(list(DIRECTIONS))
    band = table["cytoband"].astype("str").str.replace(r"\..*", "", regex=True).fillna("")
    names = band + " " + table["direction"].replace(METHYLATION_CLASSES) + ": " + table["gene"]
    locus = table["locus"].astype("str").mask(own, names.str.strip())
    if arms is not None:
        with_arm = _arm_names(table)
        locus = locus.fillna(with_arm.where(with_arm.isin(_arm_names(arms[arms["listed"]]))))
    lead_gene = table["lead_gene"].astype("str").mask(own, table["gene"])
    return table.assign(locus=locus, lead=lead_gene == table["gene"], lead_gene=lead_gene)


def describe_loci(
    table: pd.DataFrame,
    peaks: pd.DataFrame | None,
    arms: pd.DataFrame | None,
    copies: pd.DataFrame | None,
) -> pd.DataFrame:
    """Return a row per locus: those with a listed lead by its rank, then other peaks, then arms."""
    single = table[table["listed"] & ~table["direction"].isin(list(DIRECTIONS))]
    kind = single["direction"].where(single["direction"] == "mutation", "methylation")
    kept = ["locus", "lead_gene", "direction", "chromosome", "cytoband", "altered_share"]
    single = single[["gene", *kept, *OF_THE_LEAD]]
    parts = [single.assign(kind=kind, listed=True, n_genes=1, genes=single["gene"])]
    if peaks is not None and arms is not None and copies is not None:
        leads = table.set_index("gene").reindex(peaks["lead_gene"]).set_axis(peaks.index)
        # A lead that is ranked by another alteration has its numbers for that one.
        rank = leads["rank"].where(leads["listed"].eq(True))
        leads = leads.where(leads["locus"] == peaks["locus"])[OF_THE_LEAD].assign(rank=rank)
        shares = copies.reindex(peaks["lead_gene"]).set_axis(peaks.index)
        after_first = f", ((?:[^,]+, ){{0,{RUNNERS_UP - 1}}}[^,]+)"
        others = peaks["genes"].astype("str").str.extract(after_first, expand=False)
        peaks = peaks.rename(columns=OF_A_PEAK).assign(kind="peak", n_peak_genes=peaks["n_genes"])
        peaks = peaks.join([leads, shares[["altered_share", "high_level_share"]]])
        arms = arms[arms["listed"]].rename(columns=OF_A_PEAK).assign(kind="arm")
        parts += [
            peaks.assign(runners_up=others.where(peaks["lead_gene"].notna())),
            arms.assign(locus=_arm_names(arms), chromosome=arms["arm"].str.rstrip("pq")),
        ]
    loci = pd.concat([part.reindex(columns=COLUMNS).astype(object) for part in parts])
    whole = dict.fromkeys(["rank", "peak_start", "peak_end", "n_peak_genes", "n_genes"], "Int64")
    loci = loci.infer_objects().astype(whole | {"listed": bool, "fragile": "boolean"})
    return loci.sort_values(["listed", "rank"], ascending=[False, True], ignore_index=True)
