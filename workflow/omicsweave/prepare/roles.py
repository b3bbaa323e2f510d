"""Give a cohort its roles: what to test, who stands for a patient, and what to call a sample."""

from dataclasses import replace

import numpy as np

from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.cohort import Cohort
from omicsweave.config.cohort import CohortSettings
from omicsweave.errors import InputError, examples
from omicsweave.prepare.columns import annotations_of, outcome_columns, unit_in_name, words_of
from omicsweave.prepare.design import Roles, orders_of
from omicsweave.prepare.independence import refuse_hidden_patients
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.names import sample_type
from omicsweave.prepare.tissue import LATER, marks_later
from omicsweave.wording import count

#: The annotation that tells primaries from later tumours, where a cohort has both.
TUMOUR_TYPE = "tumour_type"
#: Words in a column's name that only a study of tumours has.
CANCER_WORDS = {"tumour", "tumor", "cancer", "purity", "stage", "grade", "histology", "tnm"}
#: TCGA's sample types for cancers of the blood.
BLOOD_TYPES = (3, 4, 9)


def with_roles(
    cohort: Cohort, settings: CohortSettings, roles: Roles, journal: Journal, *, training: bool
) -> Cohort:
    """Fill in the fields of a cohort that say what its columns and samples are for."""
    cohort = _with_survival_by_patient(cohort, settings, journal)
    cohort = _with_tumour_type(cohort, journal)
    samples, tumours = cohort.samples, cohort.samples.loc[cohort.tumours]
    ids = {roles.patient, roles.split, *roles.sample_names}
    outcomes = outcome_columns(tumours, roles.survival)
    if training and settings["patient"] is None and roles.patient is None:
        known = {roles.label, *ids, *outcomes, *roles.batches.values()}
        free = samples.loc[cohort.one_per_patient(), [name not in known for name in samples]]
        refuse_hidden_patients(cohort.blocks.values(), free)
    if training and settings["paired"] and not cohort.design["patient"].duplicated().any():
        raise InputError(
            "`paired` needs several samples of a patient, and no patient has them. Name the "
            "column that links them under `patient`."
        )
    named = {roles.label, *roles.covariates, *roles.remove} - ids - set(roles.survival)
    return replace(
        cohort,
        design=cohort.design.drop(columns="tumour"),
        label=roles.label,
        split=roles.split,
        covariates=roles.covariates,
        remove=roles.remove,
        orders=orders_of(samples, roles),
        quantities=tuple(name for name, kind in roles.types.items() if kind == "numeric"),
        annotations=annotations_of(tumours, named, ids | outcomes),
        paired=settings["paired"],
        time_unit=settings["time_unit"] or unit_in_name(next(iter(roles.survival), "")),
        noun=settings["noun"] or _noun(cohort),
    )


def _noun(cohort: Cohort) -> str:
    """Say tumour only where barcodes, columns or assays show solid tumours."""
    if any(sample_type(name) in BLOOD_TYPES for name in cohort.tumours):
        return "sample"
    words = {word for name in cohort.samples for word in words_of(name)}
    copies = any(kind in COPY_NUMBER for kind in cohort.kinds.values())
    return "tumour" if cohort.design["tumour"].any() or words & CANCER_WORDS or copies else "sample"


def _with_tumour_type(cohort: Cohort, journal: Journal) -> Cohort:
    """Say that later tumours are among the primaries, and let every result be tested for it."""
    later = cohort.design["later"][cohort.tumours]
    if later.nunique() < 2:
        return cohort
    few = (cells for _, cells in cohort.samples.loc[later.index].items() if cells.nunique() <= 6)
    told = (cells.name for cells in few if marks_later(cells).equals(later))
    column = next(told, None)
    if column is None:
        column, types = TUMOUR_TYPE, later.map({True: LATER, False: "primary"})
        cohort = replace(cohort, samples=cohort.samples.assign(**{TUMOUR_TYPE: types}))
    journal.note(
        f"The cohort has {count(int((~later).sum()), 'primary', 'primaries')} and "
        f"{count(int(later.sum()), 'metastasis or recurrence', 'metastases or recurrences')} "
        f"({examples(later.index[later], 3)}). A primary stands for its patient, and subtypes and "
        f"factors are tested against '{column}'. To keep one sort, set `subset` or `sample_types`.",
        "warning",
    )
    return cohort


def _with_survival_by_patient(cohort: Cohort, settings: CohortSettings, journal: Journal) -> Cohort:
    """Leave each endpoint to the one sample that stands for its patient."""
    design, unranked = cohort.design.copy(), cohort.design.assign(time=np.nan)
    ranked = replace(cohort, design=unranked).patients
    chosen = ranked.drop_duplicates()
    for time in [name for name in design if name.partition(":")[0] == "time"]:
        columns = [time, time.replace("time", "event", 1)]
        by_patient = design.loc[ranked.index, columns].dropna().groupby(ranked)
        if len(differing := by_patient.nunique().max(axis=1).loc[lambda n: n > 1].index):
            journal.note(
                f"The samples of {examples(differing)} differ in their survival; that of one "
                "sample is used.",
                "warning",
            )
        design[columns] = by_patient.first().reindex(chosen).set_axis(chosen.index)
    main = "survival" if settings["survival"] else next(iter(settings["endpoints"]), "survival")
    cohort = replace(cohort, design=design, main_endpoint=main)
    for name, usable in cohort.endpoints.items():
        journal.note(
            f"{'Survival' if name == 'survival' else f'Endpoint {name}'} is usable for "
            f"{count(len(usable), 'patient')}, with {count(int(usable['event'].sum()), 'event')}."
        )
    return cohort
