"""Read a table with one column per sample, or per feature, in pieces."""

import re
from collections.abc import Collection
from itertools import chain, islice

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.io.cells import Converter, read_cells
from omicsweave.io.matrix import Matrix, coded_levels, sample_in_name
from omicsweave.io.numbers import (
    is_missing,
    looks_numeric,
    missing_words,
    to_numbers,
)
from omicsweave.io.tables import Spec, Table, bare_name

#: Headings of columns that describe features, as `bare_name` spells them.
ROLES = {
    "gene": ("hugosymbol", "genesymbol", "genename", "genenames", "symbol", "gene", "genes"),
    "entrez": ("entrezgeneid", "entrezid", "entrez", "locusid"),
    "chromosome": ("chromosome", "chrom", "chr", "seqnames"),
    "start": ("start", "chromstart", "startposition", "position", "pos", "mapinfo"),
    "end": ("end", "chromend", "endposition", "stop"),
}
ANNOTATIONS = re.compile(
    "|".join(chain(*ROLES.values()))
    + "|geneid|strand|(gene|effective|transcript|sequence)?length|width|cytoband|description"
    + "|gc(content|percent)|(gene)?biotype|genetype|basemean|(razor)?(unique)?peptides|psms?"
    + "|numberof(proteins|peptides|psms?)|score|qvalue|molweight(kda)?|(sequence)?coverage"
    + "|total|sum|mean|average|.*detectionp(val(ue)?)?"
)
ID_HEADING = re.compile(
    r"(?i)^$|id$|id_?ref|gene|symbol|probe|feature|protein|entrez|name|index|^sample$"
)
#: Of Firehose's several columns per sample, those to take for counts and for other kinds.
MEASURES = {
    True: ("readcount", "rawcount", "rawcounts"),
    False: ("betavalue", "normalizedcount", "readspermillionmirnamapped", "rpkm", "scaledestimate"),
}


def read_wide(table: Table, spec: Spec, known: Collection[str] = ()) -> Matrix:
    """Read the table's rows as features. A column in ``known`` is never taken for annotation."""
    ids = _id_position(table, spec, known)
    if spec.get("samples_in") == "rows":
        spec = {**spec, "sample_pattern": None}
    headings = _skip_headings(table, spec, ids)
    columns, skipped = _value_columns(table, spec, ids, headings, known)
    roles = {role: table.find(*names) for role, names in ROLES.items()}
    labels = {"id": ids} | {
        role: at for role, at in roles.items() if at is not None and at not in columns
    }
    levels = None
    if spec.get("kind") == "categorical":
        frame = table.frame([*labels.values(), *columns])
        cells = pd.Series(frame.iloc[:, len(labels) :].to_numpy().ravel(), dtype="str")
        codes, levels = coded_levels(
            cells.mask(is_missing(cells, missing_words(spec, numeric=False)))
        )
        described, values = frame.iloc[:, : len(labels)], codes.reshape(len(frame), len(columns))
    elif (typed := _typed_values(table, columns)) is not None and table.typed is not None:
        described = table.typed.iloc[:, list(labels.values())].astype("str")
        values = Converter(table, spec).without_codes(typed)
    else:
        described, values = read_cells(table, spec, list(labels.values()), columns)
    described = described.set_axis(list(labels), axis="columns").fillna("")
    described = described.apply(lambda cells: cells.str.strip()).astype("str")
    _check_row_count(table, len(values))
    names = [sample_in_name(table.header[at], spec) for at in columns]
    features, annotation = _feature_ids(described, labels), _annotation(described, labels)
    return Matrix(
        table.label,
        values,
        features,
        names,
        annotation,
        levels=levels,
        heading=table.header[ids],
        skipped=skipped,
    )


def _id_position(table: Table, spec: Spec, known: Collection[str]) -> int:
    """Take the first column, unless it holds a sample's values."""
    first = table.id_position(spec)
    name, cells = table.header[first], [row[first] for row in table.head if row[first:]]
    if spec.get("id_column") or ID_HEADING.search(name) or not cells:
        return first
    if not looks_numeric(pd.Series(cells, dtype="str")).all():
        return first
    words, _ = _wordy(table, spec)
    for at in np.flatnonzero(words.all(axis=0)):
        if ID_HEADING.search(table.header[at]):
            return int(at)
    if name in known or not all(cell.isdigit() for cell in cells):
        raise InputError(
            f"{table.label}: its first column, '{name}', holds values such as {cells[0]}, not ids. "
            "Add a column of ids, or name it with `id_column`."
        )
    return first


def _gct_sizes(table: Table) -> list[int]:
    """Return a GCT file's rows, columns, annotation columns and annotation rows."""
    is_gct = len(table.preamble) == 2 and table.preamble[0][:1] in (["#1.2"], ["#1.3"])
    return [int(n) for n in table.preamble[1] if n.isdigit()] if is_gct else []


def _check_row_count(table: Table, rows: int) -> None:
    if not rows and any(row[:1] == ["!series_matrix_table_begin"] for row in table.preamble):
        raise InputError(
            f"{table.label} is a series matrix without values, as those of sequencing studies "
            "are. Use it as the sample sheet, and the series' supplementary files as the block."
        )
    if not rows:
        raise InputError(f"{table.label} has a header but no rows. Export it again.")
    if rows < (declared := [*_gct_sizes(table), 0][0]):
        raise InputError(f"{table.label} ends after {rows} of {declared} rows. Copy it again.")


def _wordy(table: Table, spec: Spec) -> tuple[np.ndarray, np.ndarray]:
    """Mark the cells of the table's head that are words, and those that are numbers."""
    width = len(table.header)
    flat = [cell for row in table.head for cell in (row + [""] * width)[:width]]
    cells = pd.Series(flat, dtype="str")
    numbers = looks_numeric(cells).to_numpy(dtype=bool)
    words = ~numbers & ~is_missing(cells, missing_words(spec, numeric=True)).to_numpy()
    return words.reshape(-1, width), numbers.reshape(-1, width)


def _skip_headings(table: Table, spec: Spec, ids: int) -> list[str] | None:
    """Pass over rows of words under the header, such as Firehose's, and return the first."""
    count = [*_gct_sizes(table), 0, 0, 0, 0][3]
    if not count and spec.get("kind") != "categorical" and len(table.head) > 1:
        words, numbers = (marks[:, ids + 1 :] for marks in _wordy(table, spec))
        valued = numbers.any(axis=0)
        heading = words[:, valued].all(axis=1)
        count = int(heading.argmin()) if valued.any() else 0
    if not count:
        return None
    table.header_line, _ = list(islice(table.rows(), count))[-1]
    first, table.head = table.head[0], table.head[count:]
    return first + [""] * (len(table.header) - len(first))


def _value_columns(
    table: Table, spec: Spec, ids: int, headings: list[str] | None, known: Collection[str]
) -> tuple[list[int], list[tuple[str, str, str]]]:
    listed = {table.column(n, "annotation_columns") for n in spec.get("annotation_columns") or ()}
    listed |= set(range(1, 1 + [*_gct_sizes(table), 0, 0, 0][2]))
    words, numbers = _wordy(table, spec)
    textual: np.ndarray = (
        np.asarray(words.any(axis=0)) & ~numbers.any(axis=0) & (spec.get("kind") != "categorical")
    )
    measure = _measure(table, spec, headings)
    columns, skipped = [], []
    for at, name in enumerate(table.header):
        if at == ids or not (name or numbers[:, at].any() or words[:, at].any()):
            continue
        if measure and headings and headings[at] != measure:
            continue
        if (
            at in listed
            or (at < ids and name in ("", f"Unnamed: {at}"))
            or (name not in known and ANNOTATIONS.fullmatch(bare_name(name)))
        ):
            skipped.append(("column", name, "annotation, not a sample"))
        elif textual[at]:
            skipped.append(("column", name, "holds text, not values"))
        elif sample_in_name(name, spec) is None:
            skipped.append(("column", name, "does not match sample_pattern"))
        elif name:
            columns.append(at)
        else:
            raise InputError(f"{table.label}: column {at + 1} has values but no name. Name it.")
    if not columns:
        raise InputError(
            f"{table.label} has no column of numbers; its header is {examples(table.header)} and "
            f"its first row {examples([*table.head, ['empty']][0])}. Check `kind`, `delimiter`, "
            "`skip_rows` and `sample_pattern`."
        )
    return columns, skipped


def _measure(table: Table, spec: Spec, headings: list[str] | None) -> str | None:
    """Choose among the columns that one sample has under a second header."""
    if headings is None or len(set(table.header)) > len(table.header) / 2 + 1:
        return None
    offered = {bare_name(name): name for name in headings[1:]}
    named = spec.get("value_column")
    wanted = [bare_name(named)] if named else MEASURES[spec.get("kind") == "counts"]
    if len(offered) > 1 and not offered.keys() & set(wanted):
        raise InputError(
            f"{table.label} gives each sample {examples(offered.values())}. Choose one with "
            "`value_column`."
        )
    return next((offered[name] for name in wanted if name in offered), None)


def _typed_values(table: Table, columns: list[int]) -> np.ndarray | None:
    if table.typed is None or table.header_line > 1:
        return None
    if not all(map(pd.api.types.is_numeric_dtype, table.typed.dtypes.iloc[columns])):
        return None
    values = np.empty((len(table.typed), len(columns)))
    for start in range(0, len(columns), 64):
        part = table.typed.iloc[:, columns[start : start + 64]]
        values[:, start : start + 64] = part.to_numpy(dtype=float, na_value=np.nan)
    return None if np.isinf(values).any() else values


def _feature_ids(described: pd.DataFrame, labels: dict[str, int]) -> pd.Series:
    ids = described["id"]
    if labels.get("chromosome") == labels["id"] and "start" in labels:
        end = "-" + described["end"] if "end" in labels else ""
        return "chr" + ids.str.removeprefix("chr") + ":" + described["start"] + end
    return ids.mask(ids == "", described["entrez"]) if "entrez" in labels else ids


def _annotation(described: pd.DataFrame, labels: dict[str, int]) -> pd.DataFrame:
    """Keep what the file says of each feature. featureCounts lists every exon, joined by ``;``."""
    known = pd.DataFrame(index=described.index)
    if "gene" in labels and labels["gene"] != labels["id"]:
        known["gene"] = described["gene"]
    if "chromosome" in labels and "start" in labels:
        known["chromosome"] = described["chromosome"].str.replace(";.*", "", regex=True)
        ends = described["end" if "end" in labels else "start"].str.replace(".*;", "", regex=True)
        known["start"] = to_numbers(described["start"].str.replace(";.*", "", regex=True), ".")
        known["end"] = to_numbers(ends, ".")
    return known
