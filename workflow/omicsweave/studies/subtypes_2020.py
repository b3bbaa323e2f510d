"""Subtyping of glioblastoma and liver cancer (Sathyanarayanan et al. 2020, Table 6)."""

from collections.abc import Callable, Sequence

import pandas as pd

from omicsweave.numerics.agreement import adjusted_rand, class_scores, matched_accuracy
from omicsweave.studies.comparison import PUBLISHED, Run, Value, side_by_side, values

#: Accuracy and mean F1 as printed, and the seconds noted in the authors' scripts.
FIGURES = {
    ("gbm", "snf"): (0.63, 0.55, 0.616),
    ("gbm", "bcc"): (0.48, 0.22, 900),
    ("gbm", "icluster"): (0.35, 0.41, None),
    ("gbm", "diablo"): (0.76, 0.74, None),
    ("liver_2class", "snf"): (0.95, 0.94, None),
    ("liver_2class", "bcc"): (0.93, 0.93, 1594),
    ("liver_2class", "icluster"): (0.78, 0.78, None),
    ("liver_2class", "diablo"): (0.93, 0.93, None),
    ("liver_3class", "snf"): (0.67, 0.66, 0.744),
    ("liver_3class", "bcc"): (0.65, 0.63, 2397),
    ("liver_3class", "icluster"): (0.61, 0.60, None),
    ("liver_3class", "diablo"): (0.80, 0.78, None),
}
MEASURES = ("accuracy", "mean F1", "seconds")


def compare(runs: Sequence[Run]) -> pd.DataFrame:
    """Score every clustering and classifier against its cohort's label."""
    cells: list[Value] = []
    for (task, method), figures in FIGURES.items():
        cells += values(task, method, PUBLISHED, dict(zip(MEASURES, figures, strict=True)))
    for run in runs:
        labels, tables = run.cohort.labels, run.summary["tables"]
        if labels is not None and ("clusters" in tables or "predictions" in tables):
            scores = score_classes(run.table, "predictions" in tables, labels)
            cells += run.values(scores | {"seconds": run.summary["cpu_seconds"]})
    return side_by_side(cells)


def score_classes(
    table: Callable[[str], pd.DataFrame], supervised: bool, labels: pd.Series
) -> dict[str, float]:
    """Return accuracy, mean F1 and the adjusted Rand index of a run, given its tables.

    Clusters are paired with classes one to one. A classifier is scored on the test samples of a
    fixed split, and without one on its cross-validated predictions.
    """
    if supervised:
        rows = table("predictions")
        if "predicted" not in rows:
            return {}
        tested = rows["evaluation"] == "test"
        rows = rows[tested] if tested.any() else rows
        truth, called = rows["label"], rows["predicted"]
        accuracy = float((truth == called).mean())
    else:
        truth, called = labels, table("clusters").set_index("sample")["cluster"]
        accuracy = matched_accuracy(truth, called)
    return {
        "accuracy": accuracy,
        "mean F1": float(class_scores(truth, called, match=not supervised)["f1"].mean()),
        "adjusted Rand index": adjusted_rand(truth, called),
    }
