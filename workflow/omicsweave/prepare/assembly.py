"""Read a cohort's blocks, and line their samples up with each other and with the sheet."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.config.cohort import CohortSettings
from omicsweave.errors import InputError, examples
from omicsweave.prepare.design import SPLIT, Roles, design_of, listed_split, typed_sheet
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.loading import load_blocks, place_segments
from omicsweave.prepare.matching import check_overlap, name_columns, take_columns
from omicsweave.prepare.names import NORMAL_SUFFIX, in_order
from omicsweave.prepare.roster import Roster
from omicsweave.prepare.selection import select_samples
from omicsweave.wording import count


@dataclass(frozen=True)
class Assembly:
    """Blocks whose columns bear the cohort's ids, and what is known of those samples."""

    blocks: list[Draft]
    samples: pd.DataFrame
    design: pd.DataFrame
    #: The number of ``samples`` after each ``step``.
    flow: list[dict[str, Any]]


def assemble(settings: CohortSettings, roster: Roster, roles: Roles, *, training: bool) -> Assembly:
    """Read and match the blocks. Those of a ``training`` cohort must overlap."""
    blocks, normals = load_blocks(settings["blocks"], roster), set[str]()
    place_segments(blocks, settings)
    name_columns(blocks, roster)
    for block in blocks:
        block.record("features_read", len(block.matrix.features))
        normals.update(block.columns["sample"][block.columns["name"].isin(block.normals)])
    # Inherited variants are often called on the normals of the other blocks' patients.
    somatic = [block.name for block in blocks if training and block.kind != "genotype"]
    check_overlap(blocks, normals, roster, strict=somatic)
    flow = select_samples(blocks, settings, roster)

    # A matched normal, or a further copy of a sample, takes that sample's row of the sheet.
    origins = {name: name.removesuffix(NORMAL_SUFFIX) for name in normals - set(roster.rows.index)}
    for block in blocks:
        _check_shared_columns(block, roles.patient, roster)
        origins |= take_columns(block)
        drop_empty_samples(block, counts=block.kind == "counts")
    index = union(blocks)
    cells = roster.rows.reindex(roster.row_names(origins.get(s, s) for s in index)).set_axis(index)
    if isinstance(settings["split"], list):
        cells[SPLIT] = listed_split(index, settings["split"], roster)
    samples = typed_sheet(cells, roles, roster)
    design = design_of(cells, origins, normals, settings, roles, roster)
    for block in blocks:
        block.batch = samples[roles.batches[block.name]] if block.name in roles.batches else None
    if training:
        _check_shared_patients(blocks, design["patient"])
    return Assembly(blocks, samples, design, flow)


def _check_shared_columns(block: Draft, patient: str | None, roster: Roster) -> None:
    """Let one column serve several samples only if they are marked as one patient's."""
    matrix, columns = block.matrix, block.columns
    for _, shared in columns[columns.duplicated("position", keep=False)].groupby("position"):
        if not patient or roster.rows.loc[shared["sample"], patient].nunique() != 1:
            raise InputError(
                f"The sheet gives '{shared['name'].iloc[0]}' of {matrix.label} to the samples "
                f"{examples(shared['sample'])}. Correct the sheet or, if they are one person's, "
                "mark them with `patient`."
            )


def _check_shared_patients(blocks: list[Draft], patients: pd.Series) -> None:
    owners = [set(patients[block.matrix.samples]) for block in blocks]
    for block, own in zip(blocks, owners, strict=True):
        rest = set().union(*(theirs for theirs in owners if theirs is not own))
        if rest and not own & rest:
            raise InputError(
                f"{block.matrix.label} shares no patient with the other blocks: it has "
                f"{examples(sorted(own), 3)}, against {examples(sorted(rest), 3)}. Link them with "
                "`patient` or `sample_column`."
            )


def union(blocks: list[Draft]) -> pd.Index:
    """Return the samples of any block, in order."""
    names = {sample for block in blocks for sample in block.matrix.samples.tolist()}
    return pd.Index(in_order(names), dtype="str", name="sample")


def drop_empty_samples(block: Draft, *, counts: bool = False) -> None:
    """Drop the samples without a value or, among raw ``counts``, without a read."""
    matrix = block.matrix
    highest = np.fmax.reduce(matrix.values, axis=0)
    empty = np.isnan(highest) | (counts and highest == 0)
    if empty.all():
        raise InputError(f"{matrix.label} holds no value for any of the cohort's samples.")
    if empty.any():
        block.dropped("sample", matrix.samples[empty], "no values")
        block.note(
            f"{block} has no values for {count(int(empty.sum()), 'sample')} "
            f"({examples(matrix.samples[empty], 3)}). Such a sample counts as lacking the assay."
        )
        matrix.take_samples(np.flatnonzero(~empty))
