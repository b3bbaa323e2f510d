"""Decide which samples stay in the cohort."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from omicsweave.blocks import has
from omicsweave.config.cohort import CohortSettings
from omicsweave.errors import InputError, examples, suggest
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.names import SAMPLE_LENGTH, barcode_patient, in_order, sample_type
from omicsweave.prepare.roster import Roster


def among(cells: pd.Series, wanted: Iterable[Any]) -> pd.Series:
    """Mark the cells that hold one of a config's values, whatever their case or type."""
    words = {str(value).lower().removesuffix(".0") for value in wanted}
    # YAML reads yes and no as truth values.
    words |= {twin for word, twin in (("true", "yes"), ("false", "no")) if word in words}
    return cells.str.lower().str.removesuffix(".0").isin(words)


def select_samples(blocks: list[Draft], settings: CohortSettings, roster: Roster) -> list[dict]:
    """Cut the blocks' ``columns`` to those that stay, and count the samples after each step."""
    _exclude_columns(blocks, settings["exclude"], roster)
    present = [set(block.columns["sample"]) for block in blocks]
    samples = pd.Series(in_order(set().union(*present)), dtype="str")
    flow = [{"step": "In any block's file", "samples": len(samples)}]

    def keep(marks: Any, reason: str, step: str) -> None:
        nonlocal samples
        marks = pd.Series(list(marks), samples.index, dtype=bool)
        if not marks.any():
            raise InputError(f"No sample is left: every one is {reason}. Check that setting.")
        if not marks.all():
            roster.journal.drop(None, "sample", samples[~marks], reason)
            samples = samples[marks]
            flow.append({"step": step, "samples": len(samples)})

    excluded = {roster.key(name) for name in settings["exclude"] if len(name) <= SAMPLE_LENGTH}
    excluded |= set(settings["exclude"])
    left = (not {name, roster.key(name), barcode_patient(name)} & excluded for name in samples)
    keep(left, "listed in `exclude`", "Not excluded")
    if types := settings["sample_types"]:
        marks = (sample_type(name) in types for name in samples)
        keep(marks, "of a type outside `sample_types`", "Of the chosen sample types")
    for name, values in (settings["subset"] or {}).items():
        column = roster.rows[roster.column(name, "subset")]
        if not among(column, values).any():
            found = examples(column.dropna().unique(), 8)
            raise InputError(f"`subset`: column '{name}' holds {found}, not {examples(values)}.")
        marks = among(column.reindex(roster.row_names(samples)), values)
        keep(marks, f"outside the `subset` of {name}", f"In the subset of {name}")
    if settings["keep_samples"] == "listed":
        keep(map(bool, roster.row_names(samples)), "absent from the sheet", "Listed in the sheet")
    if settings["keep_samples"] == "shared":
        keep(
            samples.isin(set.intersection(*present)),
            "without one of the blocks",
            "With every block",
        )
    for block in blocks:
        block.columns = block.columns[has(samples, block.columns["sample"])]
        if block.columns.empty:
            raise InputError(f"{block} has none of the chosen samples. Leave it out.")
    return flow


def _exclude_columns(blocks: list[Draft], exclude: list[str], roster: Roster) -> None:
    """Drop the columns that ``exclude`` names as their file does, which spares other blocks."""
    every = pd.concat(block.columns for block in blocks)
    known = {*every["name"], *every["sample"], *roster.rows.index}
    keys = {roster.key(name) for name in known} | {barcode_patient(name) for name in known}
    for name in exclude:
        if roster.key(name) not in keys:
            raise InputError(f"`exclude`: there is no sample '{name}'. {suggest(name, known)}")
    for block in blocks:
        names = block.columns["name"]
        own = names.isin(exclude) & (names != block.columns["sample"])
        block.dropped("sample", names[own], "listed in `exclude`")
        block.columns = block.columns[~own]
