"""Each subtype and distinct group, with its drivers and its markers."""

from typing import Any

import pandas as pd

from omicsweave.overview.results import Results
from omicsweave.report import style

MARKERS = 30


def group_records(results: Results) -> list[dict[str, Any]]:
    """Describe each group as the page's script reads it; ``members`` are sample ids."""
    clusters, job = results.clusters, results.lead("subtypes")
    if clusters is None or job is None:
        return []
    marks = results.sections[job.folder]["facts"].get("marks", {})
    colours = results.cluster_colours
    verdicts: dict[str, str] = {}
    for table in filter(job.has_table, ("verdicts", "group_verdicts")):
        graded = job.table(table)
        verdicts |= dict(zip(graded.iloc[:, 0], graded["verdict"], strict=True))
    members = {name: clusters.index[clusters == name] for name in colours} | results.distinct_groups
    return [
        {
            "name": name,
            "kind": results.cluster_noun if name in colours else "group",
            "colour": results.group_colours.get(name, style.RED),
            "marks": marks.get(name),
            "verdict": verdicts.get(name),
            "size": len(samples),
            "members": samples,
            "drivers": _drivers(results.altered, samples).to_dict("split", index=False),
            "markers": _markers(results.ranks[job.name], name).to_dict("split", index=False),
        }
        for name, samples in members.items()
    ]


def _drivers(altered: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """Count the altered samples inside a group and outside it; the most enriched come first."""
    inside = altered.index.isin(samples)
    here, elsewhere = altered[inside], altered[~inside]
    table = pd.DataFrame(
        {
            "altered": here.sum(),
            "of": here.count(),
            "% here": (100 * here.mean()).round(),
            "% elsewhere": (100 * elsewhere.mean()).round(),
        }
    )
    lean = (table["% here"] - table["% elsewhere"]).sort_values(ascending=False, kind="stable")
    return table.loc[lean.index].rename_axis("gene").reset_index()


def _markers(ranks: pd.DataFrame, name: str) -> pd.DataFrame:
    own = ranks[ranks["what"].str.replace(r"^.*? in ", "", regex=True) == name].head(MARKERS)
    return own[["name", "block", "what", "effect"]].rename(
        columns={"name": "feature", "what": "as"}
    )
