"""Give each block's columns the cohort's sample ids."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.config.cohort import BlockSettings
from omicsweave.errors import InputError, examples, suggest
from omicsweave.io.matrix import Matrix, sample_in_name
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.merging import combine
from omicsweave.prepare.names import (
    NORMAL_SUFFIX,
    PATIENT_LENGTH,
    barcode,
    barcode_patient,
    in_order,
    loose_key,
    sample_type,
)
from omicsweave.prepare.roster import Roster
from omicsweave.wording import count


def sheet_names(roster: Roster, spec: BlockSettings) -> dict[str, list[str]]:
    """Return the names that the sheet gives a block's samples, each with its sample ids."""
    if not spec["sample_column"]:
        return {name: [name] for name in roster.rows.index}
    names = defaultdict(list)
    column = roster.column(spec["sample_column"], "sample_column")
    for sample, cell in roster.rows[column].dropna().items():
        written = [name.strip() for name in (cell, *cell.split(";"))]
        for name in dict.fromkeys([*written, *(sample_in_name(one) or one for one in written)]):
            names[name].append(sample)
    return names


def name_columns(blocks: list[Draft], roster: Roster) -> None:
    """Find the sample behind every column. Those of ``normals`` need not be in the sheet."""
    spellings = {roster.key(name): name for name in roster.rows.index}
    for block in blocks:
        names = block.matrix.samples
        if block.spec["sample_column"]:
            pairs = _through_sheet(block, roster)
        else:
            spelt = (spellings.setdefault(roster.key(n), barcode(n) or n) for n in names.tolist())
            pairs = list(enumerate(spelt))
        columns = pd.DataFrame(pairs, columns=["position", "sample"]).astype({"sample": "str"})
        block.columns = columns.assign(name=names[columns["position"]])
    _patients_to_samples(blocks, roster)
    for block in blocks:
        renamed = block.columns[block.columns["name"] != block.columns["sample"]]
        if len(renamed) and not block.spec["sample_column"]:
            name, sample = renamed.iloc[0][["name", "sample"]]
            block.note(
                f"{block}: {count(len(renamed), 'name')} took the cohort's spelling, "
                f"such as '{name}' to '{sample}'."
            )


def _through_sheet(block: Draft, roster: Roster) -> list[tuple[int, str]]:
    matrix, spec = block.matrix, block.spec
    listed = sheet_names(roster, spec)
    by_key = {roster.key(name): samples for name, samples in listed.items()}
    for name, samples in listed.items() if matrix.layout in ("files", "segments") else ():
        by_key.setdefault(roster.key(sample_in_name(name, is_file=True) or name), samples)
    for name in block.normals:
        tumour = by_key.get(roster.key(name.removesuffix(NORMAL_SUFFIX)))
        by_key.setdefault(roster.key(name), [tumour[0] + NORMAL_SUFFIX if tumour else name])
    found = [listed.get(name) or by_key.get(roster.key(name), []) for name in matrix.samples]
    unknown = [name for name, samples in zip(matrix.samples, found, strict=True) if not samples]
    matched = {sample for samples in found for sample in samples}
    absent = [name for name, samples in listed.items() if not matched.intersection(samples)]
    place = f"column '{spec['sample_column']}' of the sheet"
    _refuse_near_matches(matrix, unknown, absent, place)
    if not matched:
        raise _nothing_shared(matrix, place, list(listed))
    block.dropped("sample", unknown, "not in the sheet's sample_column")
    if unknown:
        block.warn(f"{block}: {examples(unknown)} not in {place}, and left out.")
    if absent and matrix.layout != "mutation list":
        block.warn(f"{block} lacks {examples(absent)}, which {place} names.")
    return [(at, sample) for at, samples in enumerate(found) for sample in samples]


def _refuse_near_matches(matrix: Matrix, unknown: list[str], absent: list[str], place: str) -> None:
    """Stop where keeping both spellings would split one sample in two."""
    by_key = {loose_key(name): name for name in absent}
    if near := {name: by_key[loose_key(name)] for name in unknown if loose_key(name) in by_key}:
        pairs = ", ".join(f"'{name}' and '{other}'" for name, other in list(near.items())[:3])
        raise InputError(
            f"{matrix.label} and {place} spell {count(len(near), 'sample name')} differently, "
            f"such as {pairs}. If they are the same samples, set `match_names: loose` for the "
            "cohort, or list the file's names in the sheet and set the block's `sample_column`."
        )


def _nothing_shared(matrix: Matrix, place: str, theirs: list[str]) -> InputError:
    hint = suggest(matrix.samples[0], theirs[:2000])
    return InputError(
        f"{matrix.label} shares no sample with {place}: it has {examples(matrix.samples, 3)}, "
        f"against {examples(theirs, 3)}. {hint + ' ' if hint.startswith('Did') else ''}Name the "
        "sheet's column with this file's sample names in `sample_column`, or set "
        "`sample_pattern` or `samples_in`."
    )


def _suggest_sample_column(block: Draft, roster: Roster) -> None:
    matrix = block.matrix
    hits = roster.rows.apply(lambda column: matrix.samples.isin(column.dropna()).mean())
    if len(hits) and hits.max() > 0.5:
        raise InputError(
            f"{matrix.label} names its samples as column '{hits.idxmax()}' of the sheet does. Set "
            f"`sample_column: {hits.idxmax()}` for block '{block.name}'."
        )


def _patients_to_samples(blocks: list[Draft], roster: Roster) -> None:
    """Give a column that is named after a TCGA patient to that patient's first tumour sample."""
    measured = {sample for block in blocks for sample in block.columns["sample"]}
    tumours: dict[str | None, str] = {}
    for sample in [*in_order(measured), *in_order(roster.rows.index)]:
        if 0 < (sample_type(sample) or 0) < 10:
            tumours.setdefault(barcode_patient(sample), sample)
    for block in blocks if tumours else ():
        block.columns["sample"] = [
            tumours.get(barcode(name), name) if len(name) == PATIENT_LENGTH else name
            for name in block.columns["sample"]
        ]


def check_overlap(
    blocks: list[Draft], normals: set[str], roster: Roster, *, strict: Collection[str]
) -> None:
    """Stop at names that nearly match and at a ``strict`` block that shares no sample."""
    tumours = {block.name: set(block.columns["sample"]) - normals for block in blocks}
    for block in blocks:
        matrix, own = block.matrix, tumours[block.name]
        rest = {s for other, theirs in tumours.items() if other != block.name for s in theirs}
        listed = dict(zip(own, roster.row_names(own), strict=True))
        unlisted = in_order(sample for sample, row in listed.items() if row is None)
        if roster.sheet is not None:
            absent = [name for name in roster.rows.index if name not in own]
            _refuse_near_matches(matrix, unlisted, absent, roster.sheet.label)
            if len(unlisted) == len(own):
                _suggest_sample_column(block, roster)
                raise _nothing_shared(matrix, roster.sheet.label, list(roster.rows.index))
            if unlisted:
                block.warn(
                    f"{block} has {count(len(unlisted), 'sample')} that the sheet does "
                    f"not list: {examples(unlisted)}. Unless `keep_samples` or `exclude` leaves "
                    "them out, they are kept without annotations."
                )
        _refuse_near_matches(matrix, unlisted, in_order(rest - own), "the other blocks")
        if block.name in strict and len(strict) > 1 and not own & rest:
            raise _nothing_shared(matrix, "the other blocks", in_order(rest))


def take_columns(block: Draft) -> dict[str, str]:
    """Cut the matrix to its ``columns``, one per sample, and name them by sample id.

    Returns the sample that each further copy, kept under ``repeated_samples: keep``, repeats.
    """
    matrix, columns = block.matrix, block.columns.sort_values(["name", "position"])
    repeats = columns[columns.duplicated("sample", keep=False)]
    rule, copies = block.spec["repeated_samples"], {}
    if len(repeats):
        _check_repeat_rule(block, repeats)
        later = columns.duplicated("sample")
        if rule == "keep":
            number = columns.groupby("sample").cumcount() + 1
            renamed = columns["sample"] + ("#" + number.astype(str)).where(later, "")
            copies = dict(zip(renamed[later], columns["sample"][later], strict=True))
            columns = columns.assign(sample=renamed)
        else:
            if rule == "mean":
                _average(matrix, repeats)
                block.did("averaged over the repeats of a sample")
            reason = "averaged with" if rule == "mean" else "repeats"
            block.dropped("sample", columns["name"][later], f"{reason} another column")
            columns = columns[~later]
        block.note(
            f"{block} has several columns for {examples(repeats['sample'].unique())}; "
            f"the rule `repeated_samples: {rule}` was applied."
        )
    ordered = columns.set_index("sample").loc[in_order(columns["sample"])]
    matrix.take_samples(ordered["position"].to_numpy())
    matrix.rename_records(ordered["name"], ordered.index)
    matrix.samples = pd.Index(ordered.index, dtype="str")
    matrix.file_order = list(ordered.sort_values("position").index)
    return copies


def _check_repeat_rule(block: Draft, repeats: pd.DataFrame) -> None:
    matrix, spec = block.matrix, block.spec
    first = repeats["sample"].iloc[0]
    if spec["repeated_samples"] == "error":
        names = examples(repeats["name"][repeats["sample"] == first])
        raise InputError(
            f"{matrix.label}: sample '{first}' is repeated, as {names} "
            f"({count(repeats['sample'].nunique(), 'sample')} in all). Rename or `exclude` the "
            "repeats, or set the block's `repeated_samples` to first, mean or keep."
        )
    kind = KINDS[block.kind]
    if spec["repeated_samples"] == "mean" and (kind.discrete or not kind.ordered):
        raise InputError(
            f"{matrix.label}: sample '{first}' is repeated, and values of kind {spec['kind']} "
            "have no mean. Set `repeated_samples` to first or keep."
        )


def _average(matrix: Matrix, repeats: pd.DataFrame) -> None:
    groups, _ = pd.factorize(repeats["sample"])
    positions = repeats["position"].to_numpy()
    firsts = positions[np.unique(groups, return_index=True)[1]]
    matrix.values[:, firsts] = combine(matrix.values.T, positions, groups, "mean").T
