"""Read a block from a file, a folder or an archive, in whichever layout it has."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatch

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError, examples
from omicsweave.io import long, long_shape, vcf
from omicsweave.io.allele_counts import read_allele_counts
from omicsweave.io.dialects import (
    DIALECTS,
    LONG_TABLE,
    MATRIX,
    MUTATION_LIST,
    ONE_SAMPLE,
    SUMMARY_ROWS,
    Dialect,
    recognise,
)
from omicsweave.io.matrix import Matrix, sample_in_name
from omicsweave.io.mutations import mutation_matrix, sequenced_samples
from omicsweave.io.per_sample import is_one_sample, join_samples, read_one_sample
from omicsweave.io.reading import Reading
from omicsweave.io.segments import segment_records
from omicsweave.io.streams import Source, path_of, sources_at
from omicsweave.io.tables import Table, open_source
from omicsweave.io.wide import read_wide
from omicsweave.wording import count

#: Shapes in which a row names its own sample, so that several files are one list.
LISTS = ("long", "mutations", "segments")
#: The shapes in which programs write the kinds that have their own.
SHAPES = {"mutation": ("mutations",), "copy_number": ("segments",)}


def read_block(spec: BlockFile, known: Collection[str] = ()) -> Matrix:
    """Read a block as its file has it: rows are taken for features until samples are matched.

    ``known`` are the sample sheet's names, which are never mistaken for annotation columns.
    Segments come without features, since genes are placed once the genome build is known.
    """
    path = path_of(spec)
    if spec["kind"] == "allele_counts":
        return read_allele_counts(spec)
    if spec["kind"] == "genotype" and path.name.lower().endswith(vcf.SUFFIXES):
        return vcf.read_vcf(path)
    with sources_at(path, spec.get("files")) as found:
        sources = found if spec.get("files") else _of_one_program(found, spec["kind"])
        if len(sources) > 1:
            matrix = _read_files(str(path), sources, spec)
        else:
            matrix = _read_file(sources[0], spec, known)
    others = sorted({one.member for one in found} - {one.member for one in sources})
    matrix.reading.skip("file", map(str, others), "not the program's table of values")
    names = matrix.features
    totals, blank = np.asarray(names.str.fullmatch(f"(?:{SUMMARY_ROWS})")), np.asarray(names == "")
    rows = matrix.layout in ("matrix", "assay", "files")
    matrix.reading.skip("feature", names[totals], "of totals, decoys or contaminants", rows=rows)
    matrix.reading.skip("feature", ["(blank)"] * int(blank.sum()), "without an id", rows=rows)
    matrix.keep_features(~totals & ~blank)
    return matrix


def _of_one_program(sources: list[Source], kind: str) -> list[Source]:
    """Pick the tables out of a folder that holds all that a known program wrote."""
    shapes = SHAPES.get(kind, ("one sample", "wide"))
    for pattern in (name for one in DIALECTS if one.shape in shapes for name in one.files):
        if chosen := [one for one in sources if fnmatch(one.name.removesuffix(".gz"), pattern)]:
            return chosen
    return sources


def _dialect(table: Table, spec: BlockFile) -> Dialect | None:
    """Return the layout that the table has, or that the config gives it by naming its columns."""
    dialect = recognise(table, spec["kind"])
    if dialect and dialect.shape == "mutations" and not spec.get("value_column"):
        if spec["kind"] != "mutation":
            raise InputError(f"{table.label} lists mutations. Set `kind: mutation`.")
        return dialect
    if dialect and dialect.shape != "mutations":
        return dialect
    if spec.get("sample_id_column"):
        listed = spec["kind"] == "mutation" and not spec.get("value_column")
        return MUTATION_LIST if listed else LONG_TABLE
    if LONG_TABLE.find(table, "sample") is None:
        return None
    at = long.positions_of(table, spec, LONG_TABLE)
    return LONG_TABLE if {"id", "value"} <= at.keys() and at["id"] != at["sample"] else None


def _read_file(source: Source, spec: BlockFile, known: Collection[str]) -> Matrix:
    with open_source(source, spec, spec["kind"]) as table:
        dialect = _dialect(table, spec)
        if not dialect and len(candidates := long_shape.id_candidates(table, spec, known)) > 1:
            with open_source(source, spec, spec["kind"]) as again:
                if named := long_shape.long_columns(again, spec, candidates, known):
                    dialect, spec = LONG_TABLE, named
        if not dialect and is_one_sample(table, spec, known):
            dialect = ONE_SAMPLE
        pattern = spec.get("sample_pattern")
        sample = sample_in_name(source.label, pattern, is_file=True) or source.name
        if dialect is None or dialect.shape == "wide":
            return read_wide(table, spec, known, dialect or MATRIX)
        if dialect.shape == "one sample":
            return read_one_sample(table, spec, dialect, sample)
        return _read_lists(source.label, iter([(table, sample)]), spec, dialect)


def _read_files(label: str, sources: list[Source], spec: BlockFile) -> Matrix:
    """Join one file per sample, or the parts of a list."""
    pattern = spec.get("sample_pattern")
    names = {one: sample_in_name(str(one.member), pattern, is_file=True) for one in sources}
    named = {source: name for source, name in names.items() if name is not None}
    with open_source(next(iter(named or sources)), spec, spec["kind"]) as table:
        dialect = _dialect(table, spec)
        listed = dialect is not None and dialect.shape in LISTS
        if dialect and listed and dialect.find(table, "sample") is not None:
            named = {source: source.name for source in sources}
    if not named:
        found = examples(source.name for source in sources)
        raise InputError(f"`sample_pattern` matches no file of {label}, which holds {found}.")
    if dialect and listed:
        matrix = _read_lists(label, _tables(named, spec), spec, dialect)
    elif spec["kind"] == "categorical" or (dialect and dialect.shape == "wide"):
        found = examples(str(source.member) for source in named)
        raise InputError(f"{label} holds several tables: {found}. Choose one with `files`.")
    else:
        parts = (
            read_one_sample(table, spec, recognise(table, spec["kind"]) or ONE_SAMPLE, name)
            for table, name in _tables(named, spec)
        )
        matrix = join_samples(label, parts, len(named))
    matrix.reading.taken_for += f", {count(len(named), 'file')}"
    unnamed = (str(source.member) for source in sources if source not in named)
    matrix.reading.skip("file", unnamed, "outside `sample_pattern`")
    return matrix


def _tables(named: dict[Source, str], spec: BlockFile) -> Iterator[tuple[Table, str]]:
    for source, name in named.items():
        with open_source(source, spec, spec["kind"]) as table:
            yield table, name


def _read_lists(
    label: str, tables: Iterator[tuple[Table, str]], spec: BlockFile, dialect: Dialect
) -> Matrix:
    reading, parts, samples = Reading(dialect.name), [], set()
    for table, name in tables:
        rows, named = long.read_rows(table, spec, dialect, name, reading, table.label == label)
        parts.append(rows)
        samples |= {*named, *sequenced_samples(table)}
    rows = pd.concat(parts)
    if not reading.rows:
        raise InputError(f"{label} has a header but no rows. Export it again.")
    if rows.empty:
        raise InputError(f"{label} has no row to use: {reading.account()['rows']}.")
    if dialect.shape == "mutations":
        return mutation_matrix(label, rows, samples, spec, reading)
    if dialect.shape == "segments":
        return segment_records(label, rows, dialect, reading)
    return long.tidy_matrix(label, rows, spec, reading)
