"""Apply a saved model to a prepared cohort."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.errors import DataError, warn
from omicsweave.numerics.patients import within_patients
from omicsweave.predict.replicates import disagreeing, per_patient
from omicsweave.predict.saved import Saved, are_alike
from omicsweave.supervised.core.model import Calls
from omicsweave.supervised.core.transfer import (
    MIN_COVERAGE,
    coverage_table,
    new_samples,
    receive_all,
    sample_checks,
    with_doubt,
)

UNSTABLE = (
    "The discovery's clusters did not recur in halves of its patients. Do not report them as "
    "subtypes."
)


@dataclass(frozen=True)
class Prediction:
    """What a saved model says of a cohort."""

    saved: Saved
    cohort: Cohort
    #: By the name of its file. The first is ``predictions``, or ``scores`` for a factor model.
    tables: Mapping[str, pd.DataFrame]
    calls: Calls | None = field(default=None, repr=False)

    @property
    def table(self) -> pd.DataFrame:
        """Each sample's call, or its factor scores."""
        return next(iter(self.tables.values()))

    @property
    def checks(self) -> pd.DataFrame:
        """Each sample's ``doubtful`` and ``reason``, among other columns."""
        return self.tables.get("sample_checks", self.table)


def apply_model(
    saved: Saved, cohort: Cohort, *, min_coverage: float = MIN_COVERAGE, scaling: str = "auto"
) -> Prediction:
    """Give each sample of a cohort its class, value, risk or factor scores.

    ``min_coverage`` and ``scaling`` are as in `omicsweave.supervised.Model.predict`.
    """
    check_kinds(saved, cohort.kinds)
    if saved.unstable:
        warn(UNSTABLE)
    if saved.model is None:
        return _project(saved, cohort, min_coverage, scaling)
    patients = cohort.patients
    calls = saved.model.predict(
        cohort.blocks, _sheet(cohort), patients=patients, min_coverage=min_coverage, scaling=scaling
    )
    table = _mark_normals(calls.predictions, saved, cohort)
    tables = {"predictions": table}
    # A patient's normal sample is no replicate of the tumour, and nor is a paired sample.
    of_tumours = patients[cohort.tumours.intersection(table.index)]
    if of_tumours.duplicated().any() and not saved.preparation.paired:
        table = with_doubt(table, disagreeing(table, of_tumours), "the patient's samples disagree")
        tables = {"predictions": table, "patient_predictions": per_patient(table, of_tumours)}
    for name, further in saved.endpoints.items():
        made = apply_model(further, cohort, min_coverage=min_coverage, scaling=scaling)
        tables[f"predictions_{name}"] = made.table
    return Prediction(saved, cohort, tables | {"coverage": calls.coverage}, calls)


def check_kinds(saved: Saved, kinds: Mapping[str, str]) -> None:
    """Refuse a block of another kind of data than the model's block of that name."""
    for name, kind in kinds.items():
        if name in saved.profiles and not are_alike(kind, saved.profiles[name].kind):
            raise DataError(
                f"Block '{name}' is of kind {kind}, and the model was trained on "
                f"{saved.profiles[name].kind}. Give the same kind of data."
            )


def _sheet(cohort: Cohort) -> pd.DataFrame:
    """Return the sample sheet with the estimated scores, any of which a model may need."""
    sheet = cohort.samples
    for scores in cohort.scores.values():
        sheet = sheet.join(scores.drop(columns=sheet.columns, errors="ignore"))
    return sheet


def _project(saved: Saved, cohort: Cohort, min_coverage: float, scaling: str) -> Prediction:
    from omicsweave.factors.projection import project

    preparation = saved.preparation
    new = new_samples(cohort.blocks, _sheet(cohort), cohort.patients)
    received = receive_all(cohort.blocks, preparation, saved.profiles, new, min_coverage, scaling)
    blocks = {name: each.frame for name, each in received.items() if each.frame is not None}
    if preparation.paired:
        blocks = {name: within_patients(frame, new.patients) for name, frame in blocks.items()}
    checks = sample_checks(received, preparation, saved.profiles, new)
    tables = {
        "scores": project(saved.facts["projection"], blocks).reindex(new.sheet.index),
        "sample_checks": _mark_normals(checks, saved, cohort),
        "coverage": coverage_table(received),
    }
    return Prediction(saved, cohort, tables)


def _mark_normals(table: pd.DataFrame, saved: Saved, cohort: Cohort) -> pd.DataFrame:
    strangers = table.index.isin(cohort.normals) & (not saved.facts["with_normals"])
    return with_doubt(table, strangers, "a normal sample")
