"""Say and show how well a model predicts, in discovery and in validation alike."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.numerics.censored import Z_95
from omicsweave.numerics.cox import cox
from omicsweave.numerics.metrics import roc_curve
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Paper, Section
from omicsweave.supervised.report.figures.performance import (
    interval_plot,
    observed_plot,
    roc_figure,
    survival_calibration_plot,
)
from omicsweave.wording import series

WORDS = {"auc": "AUC", "concordance": "concordance", "r_squared": "R squared"}
PLOTTED = ("balanced_accuracy", "auc", "concordance", "r_squared", "spearman")
#: Points kept of a ROC curve.
ROC_POINTS = 200


def with_interval(row: Mapping[str, Any], column: str = "estimate", sign: str = "") -> str:
    """Write ``0.81 (95% interval 0.73 to 0.88)``, with a third decimal if narrow or signed."""
    digits = 3 if sign or row["upper"] - row["lower"] < 0.1 else 2
    value, lower, upper = (f"{row[name]:{sign}z.{digits}f}" for name in (column, "lower", "upper"))
    return f"{value} (95% interval {lower} to {upper})"


def scores_in_words(scores: pd.DataFrame) -> str:
    """Write the leading measures of one model."""
    if "concordance" in scores.index:
        return f"concordance {with_interval(scores.loc['concordance'])}, where 0.5 is chance"
    if "r_squared" in scores.index:
        error = scores.at["mae", "estimate"]
        return (
            f"R squared {with_interval(scores.loc['r_squared'])}, with a mean error of {error:.3g}"
        )
    accuracy, auc = scores.loc["accuracy"], scores.loc["auc"]
    words = f"{accuracy['estimate']:.0%} called right"
    if np.isnan(auc["estimate"]):
        return words
    return f"{words}, against {accuracy['chance']:.0%} by guessing; AUC {with_interval(auc)}"


def baseline_sentences(comparison: pd.DataFrame, measure: str, n_blocks: int) -> Iterator[str]:
    """Say whether the model beats its hardest single assay, and the covariates."""
    rows = comparison[comparison["measure"] == measure].dropna(subset="difference")
    with_covariates = rows[rows["role"] == "block_and_covariates"]
    single = with_covariates if len(with_covariates) else rows[rows["role"] == "block"]
    if n_blocks > 1 and len(single):
        best = single.loc[single["difference"].idxmin()]
        baseline = best["baseline"].replace(" and covariates", ", with the same covariates")
        against = f"the best single assay ({baseline})"
        yield f"Integration {_verdict(best)} {against}: {_gap(best)}."
    for _, row in rows[rows["role"] == "covariates"].iterrows():
        yield f"The model {_verdict(row)} the covariates alone: {_gap(row)}."


def weak_classes(performance: pd.DataFrame) -> str:
    """Name the classes that a model cannot tell, or mostly misses, while it tells others."""
    own = performance[performance["role"] == "model"].dropna(subset="class")
    if own.empty:
        return ""
    auc, recall = (own[own["measure"] == name].set_index("class") for name in ("auc", "recall"))
    weak = (auc["lower"] <= 0.5) | (recall["estimate"] < 0.5)
    if not weak.any() or weak.all():
        return ""
    listed = series(
        f"{name} ({recall.at[name, 'estimate']:.0%} found; AUC {auc.at[name, 'estimate']:.2f})"
        for name in auc.index[weak]
    )
    rest = auc.loc[~weak, "estimate"].min()
    return f"It does poorly for {listed}; the other classes reach an AUC of {rest:.2f} or more."


def _verdict(row: pd.Series) -> str:
    if row["lower"] > 0:
        return "beats"
    return "does worse than" if row["upper"] < 0 else "is not shown to beat"


def _gap(row: pd.Series) -> str:
    return (
        f"{WORDS[row['measure']]} {row['model_estimate']:.3f} against "
        f"{row['baseline_estimate']:.3f}, a difference of {with_interval(row, 'difference', '+')}"
    )


def add_interval_plot(
    section: Section,
    name: str,
    rows: pd.DataFrame,
    title: str,
    caption: str,
    paper: Paper | None = None,
) -> None:
    """Plot the leading measures of some models."""
    rows = rows[rows["measure"].isin(PLOTTED)].dropna(subset="estimate")
    if len(rows):
        caption += " Lines are 95% intervals, and the dashed line is chance."
        section.figure(name, partial(interval_plot, rows), title, caption, rows, paper=paper)


def add_calibration_slope(section: Section, patients: pd.DataFrame) -> None:
    """Regress ``time`` and ``event`` on the held-out ``risk``, and say what the slope means."""
    fit = cox(patients["risk"], patients["time"], patients["event"])
    slope, margin = fit.coefficients[0], Z_95 * fit.standard_errors[0]
    if np.isfinite(margin):
        words = with_interval({"estimate": slope, "lower": slope - margin, "upper": slope + margin})
        section.finding(
            f"The calibration slope is {words}: 1 means that differences in risk can be taken at "
            "their word, less that they are overstated, and more that they are understated."
        )


def add_observed(section: Section, calls: pd.DataFrame) -> None:
    """Plot the ``predicted`` value of each ``sample`` against its ``label``."""
    table = calls.groupby("sample", as_index=False)[["label", "predicted"]].mean()
    table = table.rename(columns={"label": "observed"})
    section.figure(
        "observed",
        partial(observed_plot, table),
        "Predicted against observed",
        "Each point is a sample that the model had not seen. A perfect model would put them on the "
        "dashed line; a cautious one pulls them towards the mean.",
        table,
        live=("observed", "predicted"),
        paper="prediction",
    )


def add_horizons(
    section: Section, horizons: pd.DataFrame, calibration: pd.DataFrame, unit: str | None
) -> None:
    """Say and show how well survival is predicted at the stated times."""
    own = horizons[(horizons["role"] == "model") & (horizons["measure"] == "auc")]
    if own.empty:
        return
    names = {time: f"{time:,.4g} {unit}" if unit else f"time {time:,.4g}" for time in own["time"]}
    listed = series(f"{with_interval(row)} at {names[row['time']]}" for _, row in own.iterrows())
    section.finding(f"The AUC for having had the event is {listed}.", evidence="horizons")
    section.figure(
        "calibration",
        partial(survival_calibration_plot, calibration, names),
        "Predicted against observed survival",
        "Patients in groups by their predicted chance of being free of the event, against the "
        "group's Kaplan-Meier estimate with its 95% interval. On the dashed line, the chances can "
        "be taken at their word.",
        calibration,
    )
    caption = (
        "The AUC sets patients with the event by that time against those without. The Brier score "
        "is the mean squared error of the predicted chance. Both allow for censoring."
    )
    section.table("horizons", horizons, "At stated times", caption)


def roc_table(predictions: pd.DataFrame, curves: Mapping[str, list[str]]) -> pd.DataFrame:
    """Return a ROC curve per name, pooling its classes, each against the rest."""
    tables = []
    for name, classes in curves.items():
        positive = np.concatenate([(predictions["label"] == c).to_numpy(bool) for c in classes])
        score = np.concatenate([predictions[f"probability_{c}"] for c in classes])
        false, true = roc_curve(positive, score)
        kept = np.unique(np.linspace(0, len(false) - 1, ROC_POINTS).round().astype(int))
        rates = {"false_positive_rate": false[kept], "true_positive_rate": true[kept]}
        tables.append(pd.DataFrame({"curve": name, **rates}))
    return pd.concat(tables, ignore_index=True)


def add_class_figures(
    section: Section, predictions: pd.DataFrame, calibration: pd.DataFrame, target: str
) -> None:
    """Add each class's ROC curve, the calibration and the confusion matrix of held-out calls."""
    classes = sorted(predictions["label"].unique())
    if len(classes) > 1:
        curves = roc_table(predictions, {name: [name] for name in classes})
        section.figure(
            "roc",
            partial(roc_figure, curves, calibration),
            f"ROC curves and calibration for {target}",
            "Left: each class against the rest, on samples that the model had not seen; the "
            "nearer the top left corner, the better. Right: calls grouped by their confidence. "
            "Points on the diagonal mean that the confidence can be taken at its word.",
            curves,
            paper="prediction",
        )
    add_confusion(section, predictions["label"], predictions["predicted"])


def add_confusion(section: Section, labels: pd.Series, calls: pd.Series) -> None:
    """Show which calls the samples of each label got."""
    shares = pd.crosstab(labels.rename("label"), calls.rename(None), normalize="index")
    if set(shares.columns) <= set(shares.index):
        shares = shares.reindex(columns=shares.index.rename(None), fill_value=0.0)
    section.figure(
        "confusion",
        partial(matrix_heatmap, shares, "Share of the row", limits=(0, 1), text=True),
        "Labels and calls",
        "Each row is a known label, and shows how its samples were called.",
        shares,
    )
