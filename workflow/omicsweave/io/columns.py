"""Decide what each column of a wide table holds: ids, a sample's values, or something else."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError, examples
from omicsweave.io.dialects import ANNOTATIONS, DETECTION, MEASURES, ROLES, Dialect, Flag, template
from omicsweave.io.matrix import sample_in_name
from omicsweave.io.numbers import looks_numeric
from omicsweave.io.reading import Reading
from omicsweave.io.tables import Table, bare_name

ID_HEADING = re.compile(
    r"(?i)^$|id$|id_?ref|gene|symbol|probe|feature|protein|entrez|name|index|^sample$"
)
#: What stands around the name of a run, as in Spectronaut's "[3] run.d".
AROUND_RUN = re.compile(r"^\[\d+\] |\.d$")


@dataclass
class Columns:
    """The positions of a table's columns, by their use."""

    #: ``id``, and those of `ROLES` that the table has.
    labels: dict[str, int]
    flags: dict[int, list[Flag]]
    #: The sample of each column of values.
    samples: dict[int, str]
    #: For a column of values, the column with its detection p-values.
    detection: dict[int, int] = field(default_factory=dict)


def assign_columns(
    table: Table, spec: BlockFile, dialect: Dialect, known: Collection[str], reading: Reading
) -> Columns:
    """Pass over the table's further header rows, and account for each column in ``reading``.

    A column in ``known`` is never taken for annotation.
    """
    ids = None if spec.get("id_column") else dialect.find(table, "id")
    ids = _id_position(table, spec, known) if ids is None else ids
    headings = _skip_headings(table, spec, ids)
    flags = dialect.flags_in(table, spec.get("ignore_flags"))
    unused = _not_samples(table, spec, dialect, ids, known)
    unused |= _other_measures(table, spec, headings, reading)
    numeric = sorted({*range(len(table.header))} - {ids, *flags, *unused})
    p_values = [at for at in numeric if DETECTION.fullmatch(table.header[at])]
    numeric = sorted({*numeric} - {*p_values})
    samples, why_not = _samples(table, spec, dialect, numeric, known, reading)
    unused |= {at: why_not for at in numeric if at not in samples}
    unused |= dict.fromkeys(p_values, "with detection p-values that are not applied")
    if not samples:
        raise InputError(
            f"{table.label} has no column of numbers; its header is {examples(table.header)} and "
            f"its first row {examples([*table.head, ['empty']][0])}. Check `kind`, `delimiter`, "
            "`skip_rows` and `sample_pattern`."
        )
    roles = {role: table.find(*names) for role, names in ROLES.items()}
    if (genes := dialect.find(table, "gene")) is not None:
        roles["gene"] = genes
    labels = {"id": ids}
    labels |= {role: at for role, at in roles.items() if at is not None and at not in samples}
    columns = Columns(labels, flags, samples)
    if spec["kind"] == "methylation":
        columns.detection = _paired(table, list(samples), p_values)
    used = {*labels.values(), *flags, *columns.detection.values()}
    for at, reason in sorted(unused.items()):
        if at not in used:
            reading.skip("column", [table.header[at] or f"column {at + 1}"], reason)
    reading.columns = len(table.header)
    reading.ids = f"'{table.header[ids]}'" if table.header[ids] else "the first column"
    return columns


def _id_position(table: Table, spec: BlockFile, known: Collection[str]) -> int:
    """Take the first column, unless it holds a sample's values."""
    first = table.id_position(spec.get("id_column"))
    name, cells = table.header[first], [row[first] for row in table.head if row[first:]]
    if spec.get("id_column") or ID_HEADING.search(name) or not cells:
        return first
    if not looks_numeric(pd.Series(cells, dtype="str")).all():
        return first
    words, _ = table.words_and_numbers
    for at in np.flatnonzero(words.all(axis=0)):
        if ID_HEADING.search(table.header[at]):
            return int(at)
    if name in known or not all(cell.isdigit() for cell in cells):
        raise InputError(
            f"{table.label}: its first column, '{name}', holds values such as {cells[0]}, not ids. "
            "Add a column of ids, or name it with `id_column`."
        )
    return first


def gct_sizes(table: Table) -> list[int]:
    """Return a GCT file's rows, columns, annotation columns and annotation rows."""
    is_gct = len(table.preamble) == 2 and table.preamble[0][:1] in (["#1.2"], ["#1.3"])
    return [int(n) for n in table.preamble[1] if n.isdigit()] if is_gct else []


def _skip_headings(table: Table, spec: BlockFile, ids: int) -> list[str] | None:
    """Pass over rows of words under the header, such as Firehose's, and return the first."""
    count = [*gct_sizes(table), 0, 0, 0, 0][3]
    if not count and spec["kind"] != "categorical" and len(table.head) > 1:
        words, numbers = (marks[:, ids + 1 :] for marks in table.words_and_numbers)
        valued = numbers.any(axis=0)
        heading = words[:, valued].all(axis=1)
        count = int(heading.argmin()) if valued.any() else 0
    return table.skip(count) if count else None


def _not_samples(
    table: Table, spec: BlockFile, dialect: Dialect, ids: int, known: Collection[str]
) -> dict[int, str]:
    """Return the columns that cannot be samples, each with the reason."""
    listed = {table.column(n, "annotation_columns") for n in spec.get("annotation_columns") or ()}
    listed |= set(range(1, 1 + [*gct_sizes(table), 0, 0, 0][2]))
    words, numbers = (np.asarray(marks.any(axis=0)) for marks in table.words_and_numbers)
    annotation = re.compile("|".join(filter(None, [ANNOTATIONS.pattern, dialect.annotations])))
    unused = {}
    for at, name in enumerate(table.header):
        if at == ids:
            continue
        if not (name or numbers[at] or words[at]):
            unused[at] = "without content"
        elif (
            at in listed
            or (at < ids and name in ("", f"Unnamed: {at}"))
            or (name not in known and annotation.fullmatch(bare_name(name)))
        ):
            unused[at] = "of annotation"
        elif words[at] and not numbers[at] and spec["kind"] != "categorical":
            unused[at] = "of text"
    return unused


def _other_measures(
    table: Table, spec: BlockFile, headings: list[str] | None, reading: Reading
) -> dict[int, str]:
    """Choose among the columns that one sample has under a second header, and return the rest."""
    if headings is None or len(set(table.header)) > len(table.header) / 2 + 1:
        return {}
    offered = {bare_name(name): name for name in headings[1:]}
    wanted = spec.get("value_column") or MEASURES.get(spec["kind"], MEASURES[""])
    found = [offered[name] for name in map(bare_name, wanted.split("|")) if name in offered]
    if len(offered) > 1 and not found:
        raise InputError(
            f"{table.label} gives each sample {examples(offered.values())}. Choose one with "
            "`value_column`."
        )
    if not found:
        return {}
    reading.values = f"'{found[0]}' of each sample"
    return {at: "of another measure" for at, name in enumerate(headings) if name != found[0]}


def _samples(
    table: Table,
    spec: BlockFile,
    dialect: Dialect,
    numeric: list[int],
    known: Collection[str],
    reading: Reading,
) -> tuple[dict[int, str], str]:
    """Name the sample of each column that has one, and say why the others have none."""
    headings = {at: table.header[at] for at in numeric}
    if spec.get("sample_pattern"):
        reading.values = reading.values or "the columns that match `sample_pattern`"
        found = {at: sample_in_name(name, spec["sample_pattern"]) for at, name in headings.items()}
        return {at: name for at, name in found.items() if name}, "outside `sample_pattern`"
    templates, named = dialect.value_headings(spec["kind"]), spec.get("value_column")
    if named and not reading.values:
        templates = [f"{named} {{}}", f"datafile:{{}}:{named}", f"{{}} {named}"]
    # A sheet may list the headings in full, or the user may have cut them to the samples' names.
    listed = {at: name for at, name in headings.items() if name in known}
    if templates and not listed:
        for heading in templates:
            if names := _named_by(heading, headings):
                reading.values = f"'{heading.format('SAMPLE')}'"
                return names, "of another measure"
        if named and dialect.values:
            raise InputError(
                f"`value_column`: no heading of {table.label} is '{named}' with a sample's name; "
                f"it has {examples(headings.values())}."
            )
    for at in [at for at, name in headings.items() if not name][:1]:
        raise InputError(f"{table.label}: column {at + 1} has values but no name. Name it.")
    if not any(_named_by(heading, listed) for heading in templates):
        listed = {at: sample_in_name(name) or name for at, name in headings.items()} | listed
    return listed, "that the sheet does not name"


def _named_by(heading: str, headings: dict[int, str]) -> dict[int, str]:
    """Return the samples of the columns that are headed like ``LFQ intensity {}``."""
    pattern = template(heading)
    found = {at: match[1] for at, name in headings.items() if (match := pattern.fullmatch(name))}
    # Beside each plex's channels, as in "3 plexA", MaxQuant gives their sums over the plexes.
    plexed = {name.split()[0] for name in found.values() if re.match(r"\d+ ", name)}
    return {
        at: sample_in_name(AROUND_RUN.sub("", name)) or name
        for at, name in found.items()
        if name not in plexed
    }


def _paired(table: Table, values: list[int], p_values: list[int]) -> dict[int, int]:
    """Give each column of p-values to the sample that it names, or else to the one before it."""
    stems = {bare_name(table.header[at]).removesuffix("avgbeta"): at for at in values}
    pairs = {}
    for number, at in enumerate(p_values):
        owner = bare_name(DETECTION.sub(r"\1", table.header[at]))
        if owner:
            pairs[stems.get(owner, -1)] = at
        else:
            pairs[values[number] if len(values) == len(p_values) else at - 1] = at
    return {column: pairs[column] for column in values if column in pairs}
