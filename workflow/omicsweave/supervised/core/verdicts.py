"""Read a table of performance."""

import pandas as pd

CROSSED, TEST = "cross_validation", "test"


def overall(performance: pd.DataFrame, evaluation: str) -> pd.DataFrame:
    """Return the rows of an evaluation that concern all classes."""
    return performance[(performance["evaluation"] == evaluation) & performance["class"].isna()]


def own_scores(performance: pd.DataFrame, evaluation: str) -> pd.DataFrame:
    """Return the method's own model's overall rows, by measure."""
    rows = overall(performance, evaluation)
    return rows[rows["role"] == "model"].set_index("measure")


def leading_measure(scores: pd.DataFrame) -> str:
    """Name the measure that verdicts rest on."""
    return next(name for name in ("concordance", "r_squared", "auc") if name in scores.index)


def beats_chance(scores: pd.DataFrame) -> bool:
    """Say whether the whole interval of the leading measure lies above chance.

    For a measurement that is the correlation of ranks, which one wild value cannot decide.
    """
    row = scores.loc["spearman" if "spearman" in scores.index else leading_measure(scores)]
    return bool(row["lower"] > row["chance"])
