"""Report on classifiers and risk models: how good they are, against what, and what they use."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from omicsweave.numerics.censored import kaplan_meier
from omicsweave.report import style
from omicsweave.report.figures.survival import survival_curves
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.supervised.core.data import COVARIATES
from omicsweave.supervised.core.verdicts import (
    CROSSED,
    beats_chance,
    leading_measure,
    overall,
    own_scores,
)
from omicsweave.supervised.report.components import add_components
from omicsweave.supervised.report.diablo import add_diablo, block_colours, feature_names
from omicsweave.supervised.report.figures.performance import paired_bars
from omicsweave.supervised.report.performance import (
    WORDS,
    add_calibration_slope,
    add_class_figures,
    add_horizons,
    add_interval_plot,
    add_observed,
    baseline_sentences,
    scores_in_words,
    weak_classes,
    with_interval,
)
from omicsweave.supervised.settings import COMPONENT_MODELS, DIABLO
from omicsweave.wording import count, series

SHOWN_FEATURES = 20
#: A feature selected in this share of the folds is stable.
STABLE = 0.8
FEW_PATIENTS, FEW_TESTED, FEW_EVENTS = 40, 30, 30
DETAILS = {
    "comparison": (
        "Against the baselines",
        "The model's gain over each baseline on the samples that both can judge, with the 95% "
        "interval of that paired difference.",
    ),
    "subgroups": ("By subgroup", "The same held-out predictions, scored within each level."),
    "members": (
        "The ensemble's members",
        "Each member's share of the say in the final model, for a sample with every assay.",
    ),
    "tuning": (
        "What tuning chose",
        "Repeat 0 is the final model. Choices that swing between folds are weakly determined.",
    ),
    "predictions": (
        "Held-out predictions",
        "Each was made by a model that had not seen the patient.",
    ),
}


def interpret(job: Finished, section: Section) -> None:
    """Give a run's verdicts, its figures and its tables."""
    performance, features = job.table("performance"), job.table("features")
    _add_verdicts(job, section, performance, features)
    add_interval_plot(
        section,
        "performance",
        overall(performance, CROSSED),
        f"Predicting {_target(job)}: the model and its baselines",
        "Cross-validated on the same folds. Blue is this method; grey is one assay, scored on the "
        "samples that have it; orange is the covariates.",
        paper="prediction",
    )
    predictions = job.table("predictions")
    crossed = predictions[predictions["evaluation"] == CROSSED]
    if "risk" in predictions:
        _add_risks(job, section, crossed, beats_chance(own_scores(performance, CROSSED)))
    elif "classes" not in job.summary:
        add_observed(section, crossed)
    elif job.leading:
        add_class_figures(section, crossed, _crossed(job, "calibration"), _target(job))
    _add_features(job, section, features, own_scores(performance, CROSSED))
    if job.method is DIABLO:
        add_diablo(job, section)
    if job.method is COMPONENT_MODELS:
        add_components(job, section)
    _score_against_truth(job, section, features)

    section.heading("Tables", folded=True)
    own = performance[performance["role"] == "model"].drop(columns=["model", "role"])
    caption = "The method's own model, overall and by class. The file has every baseline too."
    shown = own.astype({"class": object}).fillna({"class": "all"})
    section.table("performance", performance, "Performance", caption, shown=shown)
    section.own_tables(job, DETAILS)


def _crossed(job: Finished, name: str) -> pd.DataFrame:
    table = job.table(name)
    return table[table["evaluation"] == CROSSED]


def _target(job: Finished) -> str:
    return job.summary.get("endpoint") or f"'{job.cohort.label}'"


def _add_verdicts(
    job: Finished, section: Section, performance: pd.DataFrame, features: pd.DataFrame
) -> None:
    facts, scores = job.summary, own_scores(performance, CROSSED)
    covariates = features.loc[features["block"] == COVARIATES, "feature"].str.split("=").str[0]
    blocks = facts["blocks_used"]
    inputs = series(
        [*(blocks if len(blocks) <= 3 else [f"the {len(blocks)} assays"]), *sorted(set(covariates))]
    )
    inputs = f"each patient's change in {inputs}" if facts["paired"] else inputs
    told = beats_chance(scores)
    others = ""
    if job.has_table("endpoints"):
        table = job.table("endpoints")
        told, better = table.at[0, "lower_of_all"] > 0.5, table[1:].query("lower_of_all > 0.5")
        listed = series(f"{row.endpoint} ({row.estimate:.2f})" for row in better.itertuples())
        others = listed and f" {'So can' if told else 'But it is shown for'} {listed}."
    can = "can be predicted" if told else "is not shown to be predictable"
    target = _target(job)
    section.finding(
        f"{target[0].upper()}{target[1:]} {can} from {inputs} in unseen patients: "
        f"{scores_in_words(scores)}.{others}",
        "headline",
    )
    if told and (weak := weak_classes(performance[performance["evaluation"] == CROSSED])):
        section.finding(weak, "headline", evidence="confusion")
    _add_design(job, section)
    comparison = _crossed(job, "comparison")
    sentences = baseline_sentences(comparison, leading_measure(scores), len(facts["blocks_used"]))
    # A baseline can fall below chance, and beating it would then mean nothing.
    for sentence in sentences if told else ():
        section.finding(sentence, "headline")
    if facts["n_test"]:
        tested = scores_in_words(own_scores(performance, "test"))
        section.finding(f"On the {count(facts['n_test'], 'test sample')}: {tested}.", "headline")
    if 0 < facts["n_test"] < FEW_TESTED:
        section.finding(
            f"The test set of {job.name} is too small to rank models: it has "
            f"{count(facts['n_test'], 'sample')}. Rely on the cross-validation."
        )
    if facts["n_patients"] < FEW_PATIENTS or facts.get("n_events", FEW_EVENTS) < FEW_EVENTS:
        size = count(facts["n_patients"], "patient")
        size += f" and {count(facts['n_events'], 'event')}" if "n_events" in facts else ""
        section.finding(
            f"With {size}, the performance of {job.name} is uncertain. Quote its interval.",
            "warning",
        )


def _add_design(job: Finished, section: Section) -> None:
    """Record what was done beyond the method's own description."""
    facts = job.summary
    if facts["batched"]:
        section.methods(
            f"For prediction, the batches of {series(facts['batched'])} were centred within each "
            "fold, on its training samples alone."
        )
    if facts["paired"]:
        section.methods("Each sample was taken as its difference from its patient's mean.")
        section.finding(
            "The model reads the change within a patient. It needs two or more samples of a new "
            "patient, taken as in this study, and cannot judge one sample alone."
        )
    if "classes" not in facts and "n_events" not in facts:
        section.methods(
            "For the continuous outcome, features were held within three standard deviations and a "
            "lasso joined the members."
        )
    if other := facts["validate_on"]:
        section.methods(f"The model was restricted to the features that cohort {other} has too.")
        section.finding(f"The model uses only the features that cohort {other} has too.")


def _add_risks(job: Finished, section: Section, crossed: pd.DataFrame, predictive: bool) -> None:
    _add_risk_curves(job, section, crossed)
    if predictive:
        add_calibration_slope(section, crossed[crossed["repeat"] == 1])
    horizons = _crossed(job, "horizons")
    add_horizons(section, horizons, _crossed(job, "calibration"), job.cohort.time_unit)
    if len(horizons):
        section.methods(
            "Survival probabilities came from Breslow's baseline hazard, and were judged by their "
            "time-dependent AUC and Brier score, weighted for censoring."
        )
    if not job.has_table("endpoints"):
        return
    table = job.table("endpoints")
    for _, row in table[1:].iterrows():
        can = "can be predicted" if row["lower_of_all"] > 0.5 else "is not shown to be predictable"
        section.finding(
            f"The endpoint {row['endpoint']} ({count(row['events'], 'event')}) {can}: concordance "
            f"{with_interval(row)}.",
            evidence="endpoints",
        )
    caption = (
        "Each endpoint has a model of its own, whose tables end in its name. It counts as "
        "predictable if lower_of_all, a bound that holds for all endpoints at once, is above 0.5."
    )
    section.table("endpoints", table, "Concordance for each endpoint", caption)


def _add_risk_curves(job: Finished, section: Section, crossed: pd.DataFrame) -> None:
    patients = crossed.groupby("sample")[["risk", "time", "event"]].mean()
    names = np.array(["low", "middle", "high"])
    third = np.searchsorted(patients["risk"].quantile([1 / 3, 2 / 3]), patients["risk"])
    curves = pd.concat(
        kaplan_meier(part["time"], part["event"]).assign(group=name)
        for name, part in patients.groupby(names[third])
    )
    colours = dict(zip(names.tolist(), (style.BLUE, style.GREY, style.RED), strict=True))
    label = f"Time ({job.cohort.time_unit})" if job.cohort.time_unit else "Time"
    section.figure(
        "risk_groups",
        partial(survival_curves, curves, colours=colours, time_label=label),
        "Survival by predicted risk",
        "Patients in thirds of their held-out risk. There is no log-rank p-value, since each "
        "patient's group depends on the others' survival: judge by the concordance.",
        curves,
        paper="survival",
    )


def _add_features(
    job: Finished, section: Section, features: pd.DataFrame, scores: pd.DataFrame
) -> None:
    molecular = features[features["block"].isin(job.block_names)]
    selected = molecular[molecular["selected"]]
    stable = selected[selected["stability"] >= STABLE]
    gains = _crossed(job, "comparison").query("role == 'covariates'")
    gains = gains[gains["measure"] == leading_measure(scores)]
    if selected.empty:
        section.finding("The final model uses no molecular feature: none improved it.")
    elif not beats_chance(scores) or (gains["lower"] <= 0).any():
        rival = "the covariates" if beats_chance(scores) else "chance"
        section.finding(f"The model is not shown to beat {rival}, so its features are not markers.")
    else:
        # A small block's features each weigh more than a large block's, so each has its leaders.
        leaders = "; ".join(
            f"in {block} by {series(feature_names(job, part.head(3)))}"
            for block, part in stable.groupby("block", sort=False)
        )
        section.finding(
            f"Of its {count(len(selected), 'leading feature')}, {len(stable):,} were chosen in at "
            f"least {STABLE:.0%} of the folds{leaders and f', led {leaders}'}."
        )
    used = features[features["importance"] > 0].groupby("block", sort=False)
    top = used.head(max(SHOWN_FEATURES // max(used.ngroups, 1), 3))
    top = top.iloc[np.argsort(pd.factorize(top["block"])[0], kind="stable")]
    if len(top):
        labels = {"importance": "Importance"}
        if "log_hazard_ratio" in top:
            labels = {"log_hazard_ratio": "Log hazard ratio per SD (right is harmful)"}
        labels["stability"] = "Share of folds that chose it"
        bars = top.set_axis(feature_names(job, top))
        section.figure(
            "features",
            partial(paired_bars, bars, labels, bars["block"], block_colours(job)),
            "The features that the model leans on",
            "Each block's leaders in the final model; a small block's weigh more each. A feature "
            "that few folds chose could be replaced by another, so rest no claim on it.",
            top,
        )
    caption = "Stability is the share of cross-validation folds that selected the feature."
    section.table("features", features, "Features", caption)


def _score_against_truth(job: Finished, section: Section, features: pd.DataFrame) -> None:
    if (markers := job.truth("markers")) is None:
        return
    genes = pd.concat({name: block.features["gene"] for name, block in job.blocks.items()})
    planted = features.join(
        genes.isin(markers["gene"]).rename("marker"), ["block", "feature"], "inner"
    )
    if len(top := planted[planted["importance"] > 0].nlargest(SHOWN_FEATURES, "importance")):
        shares = {
            f"planted markers among its top {SHOWN_FEATURES} features": top["marker"].mean(),
            "planted markers among all its features": planted["marker"].mean(),
        }
        section.fact("truth", shares)


def compare(jobs: Sequence[Finished], section: Section) -> None:
    """Set the runs side by side, classifiers and risk models apart."""
    tables = [
        own_scores(job.table("performance"), CROSSED)
        .reset_index()
        .assign(model=job.name, target=_target(job))
        for job in jobs
    ]
    table = pd.concat(tables, ignore_index=True)
    for target, rows in table.groupby("target", sort=False):
        measure = leading_measure(rows.set_index("measure"))
        ranked = rows[rows["measure"] == measure].sort_values("estimate", ascending=False)
        if len(ranked) < 2:
            continue
        listed = series(f"{row.model} {row.estimate:.3f}" for row in ranked.itertuples())
        apart = ranked["lower"].iloc[0] > ranked["upper"].iloc[1]
        verdict = "The first leads clearly" if apart else "The first two intervals overlap"
        section.finding(
            f"Cross-validated {WORDS[measure]} for {target}: {listed}. {verdict}. Picking the best "
            "of several runs flatters it a little."
        )
        caption = "Runs with the same samples, seed and number of folds share their folds."
        add_interval_plot(section, measure, rows, f"Models of {target}", caption)
    columns = ["model", "target", "measure", "estimate", "lower", "upper", "samples"]
    caption = "Each run's own model in cross-validation, with 95% intervals."
    section.table("performance", table[columns], "Performance of each run", caption)
