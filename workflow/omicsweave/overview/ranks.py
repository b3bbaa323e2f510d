"""Where each gene or feature stands in a run, in one shape for every family."""

import numpy as np
import pandas as pd

from omicsweave.runs.job import Finished

FDR = 0.05
#: The features of a factor in a block that count as leading it.
LEADING_LOADINGS = 25
#: The share of the folds that must choose a predictor.
STABLE = 0.5
ALTERATIONS = {"hyper": "hypermethylation", "hypo": "hypomethylation", "any": "change"}
COLUMNS = ["gene", "block", "feature", "name", "what", "rank", "of", "effect", "q_value", "picked"]


def ranks_of(job: Finished) -> pd.DataFrame:
    """Return a row per result of a run, the strongest first.

    A result is ``what`` a ``feature`` of a ``block`` is, its ``rank`` among ``of`` like it, its
    ``effect`` and ``q_value``, and whether the run ``picked`` it. ``name`` is what to print for the
    feature, and ``gene`` may be missing.
    """
    readers = {
        "drivers": _drivers,
        "subtypes": _markers,
        "factors": _loadings,
        "supervised": _predictors,
        "association": _associations,
    }
    table = readers[job.method.family](job).reindex(columns=COLUMNS).reset_index(drop=True)
    table = table.astype(dict.fromkeys(["gene", "block", "feature", "what"], "str"))
    known = [
        block.features.filter(["gene", "name"]).reindex(rows).set_axis(rows.index)
        for name, rows in table.groupby("block")["feature"]
        if (block := job.cohort.blocks.get(str(name))) is not None
    ]
    names = pd.concat(known or [pd.DataFrame()]).reindex(table.index, columns=["gene", "name"])
    return table.assign(
        gene=table["gene"].fillna(names["gene"].astype("str")),
        name=names["name"].astype("str").fillna(table["feature"]),
        picked=table["picked"].eq(True),
    ).sort_values("rank", kind="stable")


def _drivers(job: Finished) -> pd.DataFrame:
    genes = job.table("genes")
    what = genes["direction"].replace(ALTERATIONS).fillna("change")
    if job.has_table("pairs"):
        what = "target of " + genes["locus"].fillna("a locus")
    tested = genes["p_value"].notna() | genes["listed"]
    return genes.assign(what=what, of=tested.sum(), picked=genes["listed"])[tested]


def _markers(job: Finished) -> pd.DataFrame:
    names = [n for n in ("markers", "group_markers") if (job.folder / f"{n}.tsv").is_file()]
    tables = [table for table in map(job.table, names) if len(table)]
    if not tables:
        return pd.DataFrame()
    markers = pd.concat(tables, ignore_index=True).sort_values("p_value")
    lists = markers.groupby(["block", "cluster"])
    mutations = markers["block"].map(job.cohort.kinds) == "mutation"
    level = markers["direction"].map({"up": "high", "down": "low"})
    level = level.mask(mutations, level.map({"high": "often mutated", "low": "seldom mutated"}))
    return markers.assign(
        what=level + " in " + markers["cluster"],
        rank=lists.cumcount() + 1,
        of=lists["feature"].transform("size"),
        # A block that formed the clusters cannot also test them.
        q_value=markers["q_value"].mask(markers["circular"]),
        picked=True,
    )


def _loadings(job: Finished) -> pd.DataFrame:
    """Rank features within each factor that is active in their block; keep each one's best."""
    if (factors := job.table("factors")).empty:
        return pd.DataFrame()
    active = factors.assign(block=factors["blocks"].str.split(", ")).explode("block")
    table = job.table("loadings").merge(active[["factor", "block"]].astype(str))
    sizes = table["loading"].abs().groupby([table["block"], table["factor"]])
    table = table.assign(
        rank=sizes.rank(ascending=False, method="first"), of=sizes.transform("size")
    )
    table = table[table["loading"] != 0].sort_values("rank", kind="stable")
    picked = table["rank"] <= np.minimum(LEADING_LOADINGS, np.ceil(table["of"] / 10))
    table = table.assign(picked=picked)[picked | ~table.duplicated(["block", "feature"])]
    return table.assign(what="loading on " + table["factor"], effect=table["loading"])


def _predictors(job: Finished) -> pd.DataFrame:
    table = job.table("features").sort_values("importance", ascending=False, kind="stable")
    return table.assign(
        what="predictor",
        rank=np.arange(len(table)) + 1,
        of=len(table),
        effect=table["importance"],
        picked=table["stability"] >= STABLE,
    )


def _associations(job: Finished) -> pd.DataFrame:
    name = next((name for name in ("features", "genes") if job.has_table(name)), None)
    if name is None or not {"gene", "p_value", "q_value"} <= set(table := job.table(name)):
        return pd.DataFrame()
    table = table.dropna(subset="p_value").sort_values("p_value", kind="stable")
    ranks = np.arange(len(table)) + 1
    return table.assign(
        what="association", rank=ranks, of=len(table), picked=table["q_value"] < FDR
    )
