"""The worked examples of the STATegRa package: components, feature clustering and NPC."""

from collections.abc import Sequence

import pandas as pd

from omicsweave.studies.comparison import PUBLISHED, Run, Value, side_by_side, values

COUNTS = {
    "common components": 2,
    "distinctive components, mrna": 2,
    "distinctive components, mirna": 2,
}
#: The variance accounted for by two components, by part and block.
VAF = {
    "disco": {
        ("common", "mrna"): (0.5474045, 0.1743704),
        ("common", "mirna"): (0.6189477, 0.0927475),
        ("distinctive", "mrna"): (0.1986758, 0.0795354),
        ("distinctive", "mirna"): (0.1632240, 0.1249985),
    },
    "jive": {
        ("common", "all"): (0.8136602, 0.1863398),
        ("distinctive", "mrna"): (0.7141268, 0.2858732),
        ("distinctive", "mirna"): (0.5662978, 0.4337022),
    },
    "o2pls": {},
}
#: These two examples print no numbers; the figures are from running the R package on them.
FEATURE_CLUSTERING = {"links kept": 1836, "genes with a link": 1032, "neighbours": 34}
NPC = {"fisher": 64, "liptak": 60, "tippett": 64}
LEVEL = 0.05


def compare(runs: Sequence[Run]) -> pd.DataFrame:
    """Set the examples' counts and shares of variance beside ours."""
    cells: list[Value] = []
    for method, parts in VAF.items():
        shares = {
            _vaf_name(part, block, number): share
            for (part, block), pair in parts.items()
            for number, share in enumerate(pair, start=1)
        }
        cells += values("components", method, PUBLISHED, COUNTS | shares)
    cells += values("features", "feature_clustering", PUBLISHED, FEATURE_CLUSTERING)
    discoveries = {npc_measure(combination): genes for combination, genes in NPC.items()}
    cells += values("platforms", "npc", PUBLISHED, discoveries)
    measure = dict.fromkeys(VAF, _components)
    measure |= {"feature_clustering": _neighbours, "npc": _discoveries}
    for run in runs:
        cells += run.values(measure[run.method](run)) if run.method in measure else []
    return side_by_side(cells)


def _vaf_name(part: str, block: str, number: int) -> str:
    return f"VAF, {part} {number}, {block}"


def npc_measure(combination: str) -> str:
    """Name the count of genes that a combination finds."""
    return f"genes with p < {LEVEL}, {combination}"


def _components(run: Run) -> dict[str, float]:
    counts = {"common components": run.summary["common"]}
    counts |= {f"distinctive components, {b}": n for b, n in run.summary["distinctive"].items()}
    if "vaf" not in run.summary["tables"]:
        return counts
    table = run.table("vaf").query("part != 'cross'")
    numbers = table.groupby(["part", "block"]).cumcount() + 1
    names = map(_vaf_name, table["part"], table["block"], numbers)
    return counts | dict(zip(names, table["vaf"], strict=True))


def _neighbours(run: Run) -> dict[str, float]:
    links = run.table("links")
    return {
        "links kept": len(links),
        "genes with a link": links["feature"].nunique(),
        "neighbours": run.table("neighbours")["neighbour"].nunique(),
    }


def _discoveries(run: Run) -> dict[str, float]:
    genes = run.table("features")
    return {npc_measure(name): (genes[f"{name}_p_value"] < LEVEL).sum() for name in NPC}
