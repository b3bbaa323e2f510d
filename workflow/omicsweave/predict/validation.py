"""Hold a model's calls on a new cohort against that cohort's own labels, survival and structure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.errors import examples, warn
from omicsweave.interpret.clinical import ADJUSTED, clinical_associations
from omicsweave.io.output import read_table
from omicsweave.numerics.agreement import adjusted_rand, matched_accuracy
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.patients import patient_codes
from omicsweave.predict.calls import Prediction
from omicsweave.predict.recurrence import recurrence
from omicsweave.predict.saved import Saved, fingerprints
from omicsweave.supervised.core.coding import as_text
from omicsweave.supervised.core.performance import Evaluation, Forecasts, Scorer, Truth
from omicsweave.supervised.core.verdicts import beats_chance, leading_measure, own_scores
from omicsweave.supervised.settings import YEAR
from omicsweave.wording import count

VALIDATION = "validation"
FDR = 0.05


@dataclass(frozen=True)
class Validation:
    """How a model did in a new cohort."""

    #: The samples that were judged: their calls, and their ``label``, or ``time`` and ``event``.
    calls: pd.DataFrame
    #: Those of ``performance``, ``subgroups``, ``calibration``, ``horizons``, ``shares``,
    #: ``reproducibility``, ``markers``, ``associations`` and ``recurrence`` that apply.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: ``verdict`` (``holds``, ``weaker``, ``chance`` or ``unknown``) for a supervised model;
    #: ``adjusted_rand`` and ``matched_accuracy`` for subtypes; the ``training_samples`` met again.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: For a risk model, the same for its further endpoints.
    endpoints: Mapping[str, "Validation"] = field(default_factory=dict)


def validate(prediction: Prediction) -> Validation:
    """Judge a prediction by whatever its cohort has: a label, survival, or only the assays."""
    saved, cohort, made = prediction.saved, prediction.cohort, prediction.table
    if not saved.facts["with_normals"]:
        made = made[made.index.isin(cohort.tumours)]
    if made.empty:
        return Validation(made)
    if saved.model is None:
        found = _factors(saved, cohort, made)
    elif "risk" in made:
        further = {
            name: _risks(each, cohort, prediction.tables[f"predictions_{name}"].loc[made.index])
            for name, each in saved.endpoints.items()
            if name in cohort.endpoints
        }
        found = replace(_risks(saved, cohort, made), endpoints=further)
    elif saved.model.classes:
        found = _classes(prediction, made)
    else:
        found = _values(saved, cohort, made)
    seen = made.index[np.isin(fingerprints(made.index), saved.facts["trained_on"])]
    return replace(found, facts={**found.facts, "training_samples": list(seen)})


def _classes(prediction: Prediction, calls: pd.DataFrame) -> Validation:
    saved, cohort, model = prediction.saved, prediction.cohort, prediction.saved.model
    assert model is not None
    assert prediction.calls is not None
    shares = {
        "discovery": saved.facts["shares"],
        VALIDATION: calls["predicted"].value_counts(normalize=True),
    }
    tables = {"shares": pd.DataFrame(shares).fillna(0.0).rename_axis("class")}
    tables |= recurrence(model, prediction.calls, cohort.one_per_patient(calls.index))
    labels = pd.Series() if cohort.labels is None or cohort.label_is_measurement else cohort.labels
    calls = calls.assign(label=as_text(labels))
    known = calls.dropna(subset="label").sort_index()
    if known.empty:
        return Validation(calls, tables)
    if saved.facts["family"] == "subtypes":
        one = known.loc[cohort.one_per_patient(known.index)]
        both = one["label"], one["predicted"]
        facts = {"adjusted_rand": adjusted_rand(*both), "matched_accuracy": matched_accuracy(*both)}
        return Validation(calls, tables, facts | {"patients": len(one)})
    classes = pd.Index(model.classes)
    if len(unknown := known.index[~known["label"].isin(classes)]):
        warn(
            f"{count(len(unknown), 'sample')} with a label unknown to the model "
            f"({examples(known.loc[unknown, 'label'].unique())}) could not be scored. It has "
            f"{examples(classes, 12)}."
        )
        known, calls = known.drop(unknown), calls.assign(label=calls["label"].drop(unknown))
    values = known[[f"probability_{name}" for name in classes]].to_numpy()
    truth = Truth(classes.get_indexer(known["label"]), model.classes)
    scored = _score(saved, cohort, known, values, truth, classes.get_indexer(known["predicted"]))
    return Validation(calls, {**scored.tables, **tables}, scored.facts)


def _values(saved: Saved, cohort: Cohort, calls: pd.DataFrame) -> Validation:
    labels = pd.Series() if cohort.labels is None else pd.to_numeric(cohort.labels, errors="coerce")
    known = calls.assign(label=labels).dropna(subset="label").sort_index()
    truth = Truth(np.zeros(len(known), dtype=int), values=known["label"].to_numpy(float))
    return _score(saved, cohort, known, known[["predicted"]].to_numpy(), truth)


def endpoint_in(cohort: Cohort, saved: Saved) -> str | None:
    """Name the cohort's endpoint that a risk model predicts. ``survival`` may mean any main one."""
    name = saved.facts.get("endpoint") or "survival"
    if name not in cohort.endpoints and "survival" in (name, cohort.main_endpoint):
        name = cohort.main_endpoint
    return name if name in cohort.endpoints else None


def _risks(saved: Saved, cohort: Cohort, calls: pd.DataFrame) -> Validation:
    name = endpoint_in(cohort, saved)
    known = calls.join(cohort.endpoints[name], how="inner").sort_index() if name else calls[:0]
    if known.empty or not known["event"].any():
        return Validation(calls[:0])
    assert saved.model is not None
    times, trained_in = saved.model.predictor.times, saved.facts.get("time_unit")
    if trained_in and cohort.time_unit:
        times = [time * YEAR[cohort.time_unit] / YEAR[trained_in] for time in times]
    truth = Truth(known["event"].to_numpy(int), time=known["time"].to_numpy(), times=times)
    values = known[["risk", *(c for c in known if c.startswith("survival_"))]].to_numpy()
    return _score(saved, cohort, known, values, truth)


def _score(
    saved: Saved,
    cohort: Cohort,
    known: pd.DataFrame,
    values: np.ndarray,
    truth: Truth,
    called: np.ndarray | None = None,
) -> Validation:
    """Score the calls as the discovery was scored, and set the two side by side."""
    if known.empty:
        return Validation(known)
    zeros = np.zeros((1, len(known)), dtype=int)
    made = Forecasts("model", values[None], zeros if called is None else called[None])
    patients = patient_codes(known.index, cohort.patients)
    evaluation = Evaluation(
        VALIDATION, known.index, truth, patients, zeros, {saved.facts["run"]: made}
    )
    marks = known["doubtful"].map({True: "doubtful", False: "not doubtful"}).to_frame("calls")
    tables = Scorer(evaluation, seed=1).tables(marks)
    del tables["comparison"]
    scores = own_scores(tables["performance"], VALIDATION)
    before = pd.DataFrame(saved.facts["performance"])
    measure = leading_measure(scores)
    now, then = scores.loc[measure], before[before["measure"] == measure].iloc[0]
    if np.isnan(now["estimate"]):
        verdict = "unknown"
    elif not beats_chance(scores):
        verdict = "chance"
    else:
        verdict = "weaker" if now["upper"] < then["lower"] else "holds"
    tables["performance"] = pd.concat([tables["performance"], before], ignore_index=True)
    return Validation(known, tables, {"verdict": verdict, "discovery": then["estimate"]})


def _factors(saved: Saved, cohort: Cohort, scores: pd.DataFrame) -> Validation:
    """Test again only what the discovery found, so that a chance hit cannot lead."""
    table = clinical_associations(
        scores.dropna(axis=1, how="all"), cohort, changes=saved.preparation.paired
    )
    path = saved.folder / "associations.tsv"
    before = read_table(path, ["score", "variable", "role"]) if path.is_file() else table.iloc[:0]
    both = _outcome_rows(before[before["q_value"] < FDR]).merge(
        _outcome_rows(table), on=["score", "outcome"], suffixes=("_discovery", "")
    )
    neutral = (both["outcome"] != "label").astype(float)
    opposed = (both["effect"] - neutral) * (both["effect_discovery"] - neutral) < 0
    both = both.assign(q_value=benjamini_hochberg(both["p_value"]))
    both = both.assign(recurs=(both["q_value"] < FDR) & ~opposed).sort_values("p_value")
    return Validation(scores, {"recurrence": both, "associations": table})


def _outcome_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the links with the label, and the unadjusted ones with each endpoint."""
    label = table["role"] == "label"
    timed = (table["role"] == "survival") & ~table["variable"].str.endswith(ADJUSTED)
    rows = table.assign(outcome=table["variable"].mask(label, "label"))[label | timed]
    return rows[["score", "outcome", "strength", "effect", "p_value"]]
