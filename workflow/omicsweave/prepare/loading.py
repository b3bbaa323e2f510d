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
from omicsweave.io.matrix import Matrix, by_row, precision
from omicsweave.io.probe_map import placed_genes
from omicsweave.io.segments import on_genes
from omicsweave.prepare.draft import Draft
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


def load_blocks(specs: Mapping[str, BlockSettings], roster: Roster) -> list[Draft]:
    """Read the blocks. Segments have no features until `place_segments` is called."""
    blocks: list[Draft] = []
    for name, spec in specs.items():
        earlier = [sample for block in blocks for sample in block.matrix.samples]
        known, journal = list(sheet_names(roster, spec)) or earlier, roster.journal
        block = Draft(name, spec, _load_matrix(name, name, spec, known, journal), journal)
        _mark_incomplete(block.matrix, spec)
        for step in block.matrix.reading.steps:
            block.did(step)
        if block.matrix.layout == "mutation list":
            _add_unmutated(block, roster)
        if spec["normals"]:
            given = {key: value for key, value in spec["normals"].items() if value is not None}
            second = cast(BlockSettings, {**spec, **dict.fromkeys(OWN_KEYS), **given})
            _add_normals(block, _load_matrix(name, f"{name} (normals)", second, known, journal))
        blocks.append(block)
    return blocks


def _mark_incomplete(matrix: Matrix, spec: BlockSettings) -> None:
    asked = not isinstance(spec["filter"], bool) and spec["filter"]["complete_in_file"]
    if asked and matrix.values.size:
        matrix.annotation["incomplete"] = by_row(lambda x: np.isnan(x).any(axis=1), matrix.values)


def _load_matrix(
    block: str, name: str, spec: BlockSettings, known: list[str], journal: Journal
) -> Matrix:
    """Read one file of a block. ``known`` are names that its samples may have."""
    matrix = oriented(read_block(spec, set(known)), spec, known)
    label = matrix.label
    if not (matrix.values.size or matrix.layout == "segments") or matrix.samples.empty:
        raise InputError(f"{label} yields no values. Check `id_column` and `sample_pattern`.")
    if "NA" in matrix.samples:
        raise InputError(f"{label} has a sample named NA, which marks a missing value. Rename it.")
    matrix.values = matrix.values.astype(precision(spec["kind"], matrix.values.size), copy=False)
    ready_values(matrix, spec)
    journal.read(name, matrix.label, matrix.reading, block=block)
    return matrix


def place_segments(blocks: list[Draft], settings: CohortSettings) -> None:
    """Give each block of segments its genes, on the block's genome build."""
    settle_genomes(blocks, settings)
    for block in blocks:
        matrix, spec = block.matrix, block.spec
        if matrix.layout != "segments" or matrix.records is None:
            continue
        genes = placed_genes(spec, matrix.genome, settings["species"], coding=True)
        source = "the given positions" if spec["gene_positions"] else matrix.genome or "GRCh38"
        segments = count(len(matrix.records), "segment")
        block.did(f"given the mean of their overlapping segments ({segments}, on {source})")
        matrix = block.matrix = on_genes(matrix, genes)
        if KINDS[block.kind].discrete:
            matrix.values, matrix.records = np.rint(matrix.values), None
        _mark_incomplete(matrix, spec)


def _add_normals(block: Draft, normals: Matrix) -> None:
    """Append the normals' columns, on the tumours' features."""
    tumours, rows = block.matrix, np.arange(len(block.matrix.features))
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
    own = normals.samples
    names = own.where(~own.isin(tumours.samples), own + NORMAL_SUFFIX)
    normals.rename_records(own, names)
    records = None if tumours.records is None else pd.concat([tumours.records, normals.records])
    values, samples = np.hstack([tumours.values, added]), tumours.samples.append(names)
    block.matrix = replace(tumours, values=values, samples=samples, records=records)
    block.normals = list(names)


def _add_unmutated(block: Draft, roster: Roster) -> None:
    """Add the samples that were sequenced, but that a list of mutations has no row for."""
    matrix, spec = block.matrix, block.spec
    if not spec["sequenced"]:
        block.note(
            f"{block} is a list of mutations. Samples that it does not name count as not "
            "sequenced; if they were, set `sequenced`."
        )
        return
    rows = roster.rows
    if spec["sequenced"].lower() != "all" or roster.sheet is None:
        rows = rows[among(rows[roster.column(spec["sequenced"], "sequenced")], (True, 1, "y"))]
    listed = sheet_names(replace(roster, rows=rows), spec)
    named = set(matrix.samples.map(roster.key)) | set(roster.row_names(matrix.samples))
    found = (samples for name, samples in listed.items() if {name, roster.key(name)} & named)
    present = {sample for samples in found for sample in samples}
    absent = {s[0]: name for name, s in listed.items() if not present.intersection(s)}
    matrix.values = np.hstack([matrix.values, np.zeros((len(matrix.features), len(absent)))])
    matrix.samples = matrix.samples.append(pd.Index(list(absent.values()), dtype="str"))


def describe_inputs(settings: CohortSettings) -> list[dict[str, Any]]:
    """Return each input's name, path, size and SHA-256; a folder's covers all its files."""
    owners = {"samples": settings["samples"], **settings["blocks"]}
    inputs = []
    for name, owner in owners.items():
        for spec in files_in(owner):
            path = Path(spec["path"])
            files = [one for one in [path, *sorted(path.rglob("*"))] if one.is_file()]
            digest = hashlib.sha256()
            for file in files:
                with file.open("rb") as stream:
                    hashlib.file_digest(stream, lambda: digest)  # noqa: B023
            size = sum(file.stat().st_size for file in files)
            title = name if spec is owner else f"{name} ({path.name})"
            checksum = digest.hexdigest()
            inputs.append({"name": title, "path": str(path), "bytes": size, "sha256": checksum})
    return inputs
