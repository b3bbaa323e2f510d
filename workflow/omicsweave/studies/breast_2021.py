"""aJIVE and subtype prediction on TCGA breast cancer (Ponzi et al. 2021)."""

from collections.abc import Sequence

import pandas as pd

from omicsweave.studies.comparison import PUBLISHED, Run, side_by_side, values

#: The shares of variance are given as "about" these.
DECOMPOSITION = {
    "joint rank": 4,
    "individual rank, methylation": 2,
    "individual rank, mrna": 6,
    "individual rank, mirna": 11,
    "joint share of variance": 0.30,
    "individual share of variance": 0.25,
}
PREDICTION = {"AUC, logistic, pca": 0.867, "AUC, mrna alone": 0.875}


def compare(runs: Sequence[Run]) -> pd.DataFrame:
    """Set the ranks, shares of variance and cross-validated AUCs beside the paper's."""
    cells = values("breast", "ajive", PUBLISHED, DECOMPOSITION)
    cells += values("breast", "component_models", PUBLISHED, PREDICTION)
    for run in runs:
        if run.method == "ajive":
            cells += run.values(_decomposition(run))
        elif "performance" in run.summary["tables"]:
            cells += run.values(_areas(run))
    return side_by_side(cells)


def _decomposition(run: Run) -> dict[str, float]:
    blocks, ranks = run.table("blocks"), run.summary["individual_ranks"]
    return {
        "joint rank": run.summary["joint_rank"],
        **{f"individual rank, {block}": rank for block, rank in ranks.items()},
        "joint share of variance": blocks["joint"].mean(),
        "individual share of variance": blocks["individual"].mean(),
        "share of variance in some blocks only": blocks["partial"].mean(),
    }


def _areas(run: Run) -> dict[str, float]:
    table = run.table("performance")
    overall = (table["measure"] == "auc") & table["class"].isna()
    rows = table[overall & (table["evaluation"] == "cross_validation")]
    if run.method != "component_models":
        rows = rows[rows["role"] == "model"]
    return dict(zip("AUC, " + rows["model"], rows["estimate"], strict=True))
