"""From the sheet to each column's role and type, and each sample's patient, tissue and survival."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.config.cohort import CohortSettings, Normal
from omicsweave.errors import InputError, examples
from omicsweave.io.tables import bare_name
from omicsweave.prepare.columns import as_groups, holds_codes, levels_in_order
from omicsweave.prepare.endpoints import endpoint_columns, endpoints_of
from omicsweave.prepare.independence import named_patients
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.names import barcode_patient
from omicsweave.prepare.roster import Roster
from omicsweave.prepare.tissue import LATER, NORMAL, TUMOUR, read_tissue
from omicsweave.wording import count

#: The column that a list of test samples becomes.
SPLIT = "split"


@dataclass(frozen=True)
class Roles:
    """The sheet's columns that the config names, in the sheet's own spelling."""

    label: str | None
    split: str | None
    patient: str | None
    sex: str | None
    purity: str | None
    covariates: tuple[str, ...]
    remove: tuple[str, ...]
    #: The columns of all endpoints, the main one's time first.
    survival: tuple[str, ...]
    sample_names: tuple[str, ...]
    types: Mapping[str, str | list[str | float]]
    #: The names that the sheet lacks, which must be estimated scores, each with its key.
    estimated: Mapping[str, str]
    #: By block.
    batches: Mapping[str, str]
    protected: Mapping[str, tuple[str, ...]]


def find_roles(settings: CohortSettings, roster: Roster) -> Roles:
    """Check the columns that the config names, before any matrix is read."""
    estimated = {}

    def one(name: str | bool | None, key: str) -> str | None:
        return roster.column(name, key) if isinstance(name, str) else None

    def columns_or_scores(names: Iterable[str], key: str) -> tuple[str, ...]:
        found = []
        for name in names:
            try:
                found.append(roster.column(name, key))
            except InputError:
                found.append(name)
                estimated[name] = key
        return tuple(dict.fromkeys(found))

    label, blocks, split = one(settings["label"], "label"), settings["blocks"], settings["split"]
    survival = endpoint_columns(settings, roster)
    covariates = columns_or_scores(settings["covariates"], "covariates")
    remove = columns_or_scores(settings["remove"], "remove")
    batches = {
        name: roster.column(spec["batch"], f"blocks.{name}.batch")
        for name, spec in blocks.items()
        if spec["batch"]
    }
    protected = {}
    for name, batch in batches.items():
        asked, key = blocks[name]["protect"], f"blocks.{name}.protect"
        columns = covariates if asked is None else [roster.column(c, key) for c in asked]
        if outcome := {label, *survival} & {*(columns if asked else ()), batch}:
            raise InputError(
                f"blocks.{name}: '{outcome.pop()}' is the label or outcome. Batch correction that "
                "knows it would leak it into every later test. Take it out of `batch` and "
                "`protect`."
            )
        others = {label, batch, *survival, *estimated}
        protected[name] = tuple(column for column in columns if column not in others)
    if outcome := {label, *survival} & set(remove):
        raise InputError(f"`remove`: '{outcome.pop()}' is the label or outcome. Take it out.")
    types = {roster.column(name, "types"): kind for name, kind in settings["types"].items()}
    purity = None if settings["purity"] == "estimate" else one(settings["purity"], "purity")
    if "sample" in {label, purity, *covariates, *remove, *types, *batches.values()}:
        raise InputError("The column 'sample' holds ids; it is no label, covariate or batch.")
    patient = one(settings["patient"], "patient")
    if settings["patient"] is None:
        patient = named_patients(roster.rows, {label, *batches.values()})
    guessed = (name for name in roster.rows.columns if bare_name(name) in ("sex", "gender"))
    names = (one(s["sample_column"], f"blocks.{name}.sample_column") for name, s in blocks.items())
    return Roles(
        label=label,
        split=SPLIT if isinstance(split, list) else one(split, "split"),
        patient=patient,
        sex=one(settings["sex"], "sex") or next(guessed, None),
        covariates=covariates,
        remove=remove,
        survival=survival,
        sample_names=tuple(filter(None, names)),
        types=types,
        purity=purity,
        estimated=estimated,
        batches=batches,
        protected=protected,
    )


def listed_split(samples: pd.Index, listed: list[str], roster: Roster) -> pd.Series:
    """Mark the listed samples as ``test``, and all others as ``train``."""
    keys = samples.map(roster.key)
    unknown = [name for name in listed if roster.key(name) not in keys]
    if len(unknown) == len(listed):
        raise InputError(
            f"`split` lists {examples(listed, 3)}, but the samples are {examples(samples, 3)}."
        )
    if unknown:
        roster.journal.note(
            f"`split` lists {examples(unknown)}, which the cohort lacks.", "warning"
        )
    return pd.Series(np.where(keys.isin(map(roster.key, listed)), "test", "train"), samples, "str")


def typed_sheet(cells: pd.DataFrame, roles: Roles, roster: Roster) -> pd.DataFrame:
    """Return the cohort's rows with quantities as floats, and groups, ids and batches as text."""
    textual = {roles.patient, *roles.sample_names, *roles.batches.values()}
    needed = {roles.label, *roles.covariates, *roles.remove, *roles.types, roles.purity}
    columns, journal = {}, roster.journal
    for name, column in cells.items():
        if roster.sheet and name == roster.sheet.id_column and name not in textual | needed:
            continue
        if name not in textual:
            strict = name in needed and roles.types.get(str(name), "numeric") == "numeric"
            column = _typed(roster.typed(column, needed=strict), roles, journal)
        if column.dtype != float and name in {roles.split, *needed, *roles.batches.values()}:
            column = _one_spelling(column, journal)
        if name in needed and column.isna().all():
            journal.note(f"Column '{name}' is empty for all of the cohort's samples.", "warning")
        columns["sample_name" if name == "sample" else name] = column
    return pd.DataFrame(columns, index=cells.index)


def _typed(column: pd.Series, roles: Roles, journal: Journal) -> pd.Series:
    name = str(column.name)
    declared = roles.types.get(name)
    if declared == "numeric" and column.dtype != float:
        raise InputError(
            f"`types.{name}` is numeric, but the column holds {examples(column.dropna().unique())}."
        )
    if declared or name in (roles.split, roles.purity, *roles.survival):
        return column if declared in (None, "numeric") else as_groups(column)
    protected = (name for names in roles.protected.values() for name in names)
    adjusted_for = name in {*roles.covariates, *roles.remove, *protected} - {roles.label}
    if not holds_codes(column, adjusted_for=adjusted_for):
        return column
    if adjusted_for and column.nunique() > 2:
        journal.note(
            f"The numbers in '{name}' were taken for {column.nunique()} groups. For a trend, set "
            f"`types: {{{name}: numeric}}`."
        )
    return as_groups(column)


def orders_of(samples: pd.DataFrame, roles: Roles) -> dict[str, list[str]]:
    """Return the levels of each column that is declared ordinal."""
    ordinal = {n: kind for n, kind in roles.types.items() if kind not in ("numeric", "categorical")}
    return {name: levels_in_order(samples[name], kind) for name, kind in ordinal.items()}


def _one_spelling(column: pd.Series, journal: Journal) -> pd.Series:
    """Give levels that differ only in letter case their commonest spelling; Aa is not AA."""
    usual: dict[str, str] = {}
    spellings = column.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    merged = {one: usual.setdefault(one.casefold(), one) for one in spellings if len(one) > 2}
    for level, spelling in merged.items():
        if level != spelling:
            journal.note(f"Column '{column.name}': '{level}' was read as '{spelling}'.")
    return column.replace(merged)


def design_of(
    cells: pd.DataFrame,
    origins: Mapping[str, str],
    filed_normals: Collection[str],
    settings: CohortSettings,
    roles: Roles,
    roster: Roster,
) -> pd.DataFrame:
    """Return the columns of `Cohort.design`, and ``tumour``: whether anything says that it is one.

    ``origins`` gives the sample that a repeated column, or a matched normal, is named after.
    """
    journal = roster.journal
    names = pd.Series([origins.get(name, name) for name in cells.index], cells.index, dtype="str")
    patient = names.map(lambda name: barcode_patient(name) or name)
    if roles.patient:
        patient = cells[roles.patient].fillna(patient)
    if roles.patient and not settings["patient"] and patient.duplicated().any():
        journal.note(
            f"Column '{roles.patient}' was taken to name the patients: {len(patient):,} samples "
            f"are from {patient.nunique():,}. If the samples are independent, set `patient: false`."
        )
    tissue = read_tissue(cells, names, _normal_spec(settings, roster), {roles.label})
    normal = tissue == NORMAL
    if settings["normal"] is not False:
        normal |= cells.index.isin(filed_normals)
    if normal.all():
        journal.note("Every sample is marked as normal, so all are analysed alike.", "warning")
        normal[:] = False
    elif normal.any():
        journal.note(
            f"{count(int(normal.sum()), 'sample')} taken as normal tissue, such as "
            f"{examples(cells.index[normal], 3)}. Normals stay out of subtypes and factors."
        )
    design = pd.DataFrame({"patient": patient, "normal": normal, "time": np.nan, "event": np.nan})
    design["later"] = (tissue == LATER) & ~normal
    design["tumour"] = tissue.isin([TUMOUR, LATER])
    endpoints = endpoints_of(cells[~normal], settings, roster)
    for number, (name, table) in enumerate(endpoints.items()):
        suffix = f":{name}" if number else ""
        design[[f"time{suffix}", f"event{suffix}"]] = table[["time", "event"]]
    return design


def _normal_spec(settings: CohortSettings, roster: Roster) -> Normal | None:
    spec = settings["normal"]
    if spec and spec["column"]:
        return {"column": roster.column(spec["column"], "normal.column"), "values": spec["values"]}
    return spec or None
