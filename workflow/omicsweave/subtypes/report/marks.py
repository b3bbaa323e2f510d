"""Describe a cluster or group as a paper would: by its gains, losses and mutations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.cohort import Cohort
from omicsweave.interpret.events import events_of
from omicsweave.interpret.markers import fisher_p
from omicsweave.io.shipped import cancer_genes
from omicsweave.numerics.fdr import benjamini_hochberg

#: A mark is in this share of its set more than of the rest. It must also be twice as common there,
#: or its absence half as common, as when nearly all of a set have what half of the rest have.
LEAST_EXCESS = {"purity": 0.4, "burden": 0.3, "arm": 0.3, "mutation": 0.2}
FDR = 0.05
MOST_MARKS = 3
COLUMNS = ["cluster", "mark", "kind", "share", "share_rest", "p_value", "q_value", "known"]


def find_marks(cohort: Cohort, sets: pd.DataFrame) -> pd.DataFrame:
    """Return the events that are common in each set (samples x sets), by falling excess."""
    sets = sets.loc[cohort.one_per_patient(sets.index)]
    found = events_of(cohort, sets.index)
    if cohort.purity is not None and len(purity := cohort.purity.reindex(sets.index).dropna()):
        found.insert(0, ("purity", (purity < purity.quantile(1 / 3)).to_frame("low purity") * 1.0))
    if not found:
        return pd.DataFrame(columns=COLUMNS)
    tested = [_tested(events, sets.loc[events.index]).assign(kind=kind) for kind, events in found]
    table = pd.concat(tested, ignore_index=True)
    table["q_value"] = table.groupby(["cluster", "kind"])["p_value"].transform(benjamini_hochberg)
    genes = table["mark"].str.removesuffix(" mutated")
    table["known"] = has(cancer_genes().index, pd.Index(genes.str.upper()))
    share, rest = table["share"], table["share_rest"]
    least = np.maximum(table["kind"].map(LEAST_EXCESS), np.minimum(rest, 1 - share))
    table = table.iloc[np.lexsort((rest - share, sets.columns.get_indexer(table["cluster"])))]
    return table.loc[(share - rest >= least) & (table["q_value"] < FDR), COLUMNS]


def descriptions(marks: pd.DataFrame, markers: Mapping[str, str]) -> dict[str, list[str]]:
    """Pick a few of each set's marks, one of each kind first; its best marker makes up two.

    Among many mutations most genes are passengers, so only the commonest known one is named.
    """
    described = {name: [marker] for name, marker in markers.items()}
    for name, own in marks.groupby("cluster", sort=False):
        gene, many = own["kind"] == "mutation", own["mark"] == "many mutations"
        if many.any():
            commonest = own[gene & own["known"]].sort_values("share", kind="stable").tail(1)
            named = pd.concat([own[many], commonest, own[~gene & ~many]])
        else:
            named = own[~gene | own["known"] | (not own["known"].any())]
        turns = named.groupby("kind").cumcount().to_numpy()
        best = named["mark"].iloc[np.argsort(turns, kind="stable")].head(MOST_MARKS).tolist()
        described[str(name)] = best + described.get(str(name), [])[: len(best) < 2]
    return described


def _tested(events: pd.DataFrame, sets: pd.DataFrame) -> pd.DataFrame:
    x, sides = events.to_numpy(), np.array([sets.T, ~sets.T], dtype=float)
    ones, counts = sides @ np.nan_to_num(x), sides @ np.isfinite(x)
    share, rest = (ones / np.maximum(counts, 1)).reshape(2, -1)
    names = pd.MultiIndex.from_product([sets.columns, events.columns], names=COLUMNS[:2])
    columns = {"share": share, "share_rest": rest, "p_value": fisher_p(ones, counts)[0].ravel()}
    return names.to_frame(index=False).assign(**columns)
