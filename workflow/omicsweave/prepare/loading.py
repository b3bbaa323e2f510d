"""Read a cohort's blocks, each with its normals, the right way round and on its kind's scale."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.config.cohort import BlockSettings, CohortSettings
from omicsweave.config.files import files_in
from omicsweave.errors import InputError, examples
from omicsweave.io.block import read_block
from omicsweave.io.matrix import Matrix, precision, row_chunks
from omicsweave.io.probe_map import placed_genes
from omicsweave.io.segments import on_genes
from omicsweave.prepare.genome import settle_genomes
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.matching import sheet_names
from omicsweave.prepare.names import NORMAL_SUFFIX
from omicsweave.prepare.normalise import recode
from omicsweave.prepare.orientation import oriented
from omicsweave.prepare.roster import Roster
from omicsweave.prepare.selection import among
from omicsweave.prepare.values import ready_values
from omicsweave.wording import count

#: Keys that pick a table out of one file, which the file of normals does not inherit.
OWN_KEYS = ("path", "worksheet", "object", "files", "skip_rows")


def load_blocks(
    specs: Mapping[str, BlockSettings], roster: Roster, journal: Journal
) -> tuple[dict[str, Matrix], dict[str, list[str]]]:
    """Return the matrices, and each block's names of the columns that came from ``normals``.

    Segments have no features until `place_segments` is called.
    """
    matrices: dict[str, Matrix] = {}
    normals = {}
    for block, spec in specs.items():
        earlier = [name for matrix in matrices.values() for name in matrix.samples]
        known = list(sheet_names(roster, spec)) or earlier
        matrix = _load_matrix(block, block, spec, known, journal)
        _mark_incomplete(matrix, spec)
        for step in matrix.reading.steps:
            journal.did(block, step)
        if matrix.layout == "mutation list":
            matrix = _with_unmutated(block, matrix, spec, roster, journal)
        if spec["normals"]:
            given = {key: value for key, value in spec["normals"].items() if value is not None}
            second = cast(BlockSettings, {**spec, **dict.fromkeys(OWN_KEYS), **given})
            width = len(matrix.samples)
            added = _load_matrix(block, f"{block} (normals)", second, known, journal)
            matrix = _with_normals(matrix, added)
            normals[block] = list(matrix.samples[width:])
        matrices[block] = matrix
    return matrices, normals


def _mark_incomplete(matrix: Matrix, spec: BlockSettings) -> None:
    asked = not isinstance(spec["filter"], bool) and spec["filter"]["complete_in_file"]
    if asked and matrix.values.size:
        gaps = [np.isnan(matrix.values[rows]).any(axis=1) for rows in row_chunks(matrix.values)]
        matrix.annotation["incomplete"] = np.concatenate(gaps)


def _load_matrix(
    block: str, name: str, spec: BlockSettings, known: list[str], journal: Journal
) -> Matrix:
    """Read one file of a block. ``known`` are names that its samples may have."""
    matrix = oriented(read_block(spec, set(known)), spec, known)
    if not (matrix.values.size or matrix.layout == "segments") or matrix.samples.empty:
        raise InputError(
            f"{matrix.label} yields no values. Check `id_column` and `sample_pattern`."
        )
    if "NA" in matrix.samples:
        raise InputError(
            f"{matrix.label} has a sample named NA, which marks a missing value. Rename it."
        )
    matrix.values = matrix.values.astype(precision(spec["kind"], matrix.values.size), copy=False)
    ready_values(matrix, spec)
    journal.read(name, matrix.label, matrix.reading, block=block)
    return matrix


def place_segments(matrices: dict[str, Matrix], settings: CohortSettings, journal: Journal) -> None:
    """Give each block of segments its genes, on the block's genome build."""
    settle_genomes(matrices, settings, journal)
    for block, matrix in matrices.items():
        if matrix.layout != "segments" or matrix.records is None:
            continue
        spec = settings["blocks"][block]
        genes = placed_genes(spec, matrix.genome, settings["species"], coding=True)
        source = "the given positions" if spec["gene_positions"] else matrix.genome or "GRCh38"
        segments = count(len(matrix.records), "segment")
        journal.did(
            block, f"given the mean of their overlapping segments ({segments}, on {source})"
        )
        matrix = matrices[block] = on_genes(matrix, genes)
        if KINDS[spec["kind"]].discrete:
            matrix.values, matrix.records = np.rint(matrix.values), None
        _mark_incomplete(matrix, spec)


def _with_normals(tumours: Matrix, normals: Matrix) -> Matrix:
    """Append the normals' columns, on the tumours' features."""
    rows = np.arange(len(tumours.features))
    if not normals.features.equals(tumours.features):
        first = np.flatnonzero(~normals.features.duplicated())
        rows = np.append(first, -1)[normals.features[first].get_indexer(tumours.features)]
    segments = tumours.layout == normals.layout == "segments"
    if ((rows < 0).all() and not segments) or tumours.layers:
        raise InputError(
            f"{normals.label} cannot be joined to {tumours.label}: it has the features "
            f"{examples(normals.features, 3)}, against {examples(tumours.features, 3)}."
        )
    if tumours.levels is not None:
        levels = sorted({*tumours.levels, *(normals.levels or ())})
        recode(tumours, levels)
        recode(normals, levels)
    added = np.where(rows[:, None] < 0, np.nan, normals.values[rows])
    names = normals.samples.where(
        ~normals.samples.isin(tumours.samples), normals.samples + NORMAL_SUFFIX
    )
    normals.rename_records(normals.samples, names)
    records = None if tumours.records is None else pd.concat([tumours.records, normals.records])
    values, samples = np.hstack([tumours.values, added]), tumours.samples.append(names)
    return replace(tumours, values=values, samples=samples, records=records)


def _with_unmutated(
    block: str, matrix: Matrix, spec: BlockSettings, roster: Roster, journal: Journal
) -> Matrix:
    """Add the samples that were sequenced, but that a list of mutations has no row for."""
    if not spec["sequenced"]:
        journal.note(
            f"Block '{block}' is a list of mutations. Samples that it does not name count as not "
            "sequenced; if they were, set `sequenced`."
        )
        return matrix
    rows = roster.rows
    if spec["sequenced"].lower() != "all" or roster.sheet is None:
        rows = rows[among(rows[roster.column(spec["sequenced"], "sequenced")], (True, 1, "y"))]
    listed = sheet_names(replace(roster, rows=rows), spec)
    named = set(matrix.samples.map(roster.key)) | set(roster.row_names(matrix.samples))
    present = {
        s for name, samples in listed.items() if {name, roster.key(name)} & named for s in samples
    }
    absent = list(
        {s[0]: name for name, s in listed.items() if not present.intersection(s)}.values()
    )
    values = np.hstack([matrix.values, np.zeros((len(matrix.features), len(absent)))])
    return replace(
        matrix, values=values, samples=matrix.samples.append(pd.Index(absent, dtype="str"))
    )


def describe_inputs(settings: CohortSettings) -> list[dict[str, Any]]:
    """Return each input's name, path, size and SHA-256; a folder's covers all its files."""
    owners = {"samples": settings["samples"], **settings["blocks"]}
    inputs = []
    for name, owner in owners.items():
        for spec in files_in(owner):
            path = Path(spec["path"])
            files = (
                [one for one in sorted(path.rglob("*")) if one.is_file()]
                if path.is_dir()
                else [path]
            )
            digest = hashlib.sha256()
            for file in files:
                with file.open("rb") as stream:
                    hashlib.file_digest(stream, lambda: digest)  # noqa: B023
            size = sum(file.stat().st_size for file in files)
            title = name if spec is owner else f"{name} ({path.name})"
            inputs.append(
                {"name": title, "path": str(path), "bytes": size, "sha256": digest.hexdigest()}
            )
    return inputs
