"""Store a prepared cohort, and open it without reading its matrices into memory."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow.parquet import ParquetFile

from omicsweave.cohort import Block, Cohort, Summary
from omicsweave.errors import InputError
from omicsweave.io.output import (
    atomic,
    read_json,
    read_table,
    text_columns,
    write_json,
    write_table,
)

#: Format 2 added records, scores, detection limits, further endpoints, and the fields of `Cohort`
#: from ``orders`` on. A manifest that lacks a field gets its default. Summaries only save work, so
#: a cohort with them and one without are of one format.
FORMAT_VERSION = 2
MANIFEST = "cohort.json"
#: The fields that the manifest holds as they are.
COHORT_FACTS = (
    *("name", "label", "split", "covariates", "annotations", "orders", "remove", "purity_column"),
    *("paired", "sex_chromosomes", "main_endpoint", "time_unit", "genome", "species", "noun"),
    *("quantities", "notes"),
)
BLOCK_FACTS = ("kind", "filter", "batch", "preparation", "genome")


def save_cohort(cohort: Cohort, folder: Path) -> None:
    """Write a cohort. Its manifest comes last, and marks the folder as whole."""
    sheets = {"samples": cohort.samples, "design": cohort.design}
    sheets = {name: sheet.rename_axis("sample") for name, sheet in sheets.items()}
    for name, sheet in sheets.items():
        write_table(sheet, folder / f"{name}.tsv")
    tables = {f"{name}.scores": table for name, table in cohort.scores.items()}
    for name, block in cohort.blocks.items():
        tables[f"{name}.features"] = block.features.rename_axis("feature")
        if block.records is not None:
            tables[f"{name}.records"] = block.records
        for suffix, frame in {"values": block.values, **block.layers}.items():
            with atomic(folder / f"{name}.{suffix}.npy") as partial:
                np.save(partial, np.ascontiguousarray(frame.to_numpy().T))
        rows, variances = cohort.tumour_rows(block), cohort.variances[name]
        with atomic(folder / f"{name}.summary.npz") as partial:
            np.savez(partial, rows=rows, variances=variances, gaps=block.gaps)
    for name, table in tables.items():
        with atomic(folder / f"{name}.parquet") as partial:
            table.to_parquet(partial)
    manifest = {
        "format_version": FORMAT_VERSION,
        # Snakemake compares small inputs by content, so new matrices need a new manifest.
        "written": time.time(),
        "text_columns": {name: text_columns(sheet) for name, sheet in sheets.items()},
        "scores": list(cohort.scores),
        "blocks": {
            name: {
                "shape": block.values.shape,
                "samples": block.values.index,
                "layers": list(block.layers),
                "records": block.records is not None,
                "summary": True,
                "limits": None if block.limits is None else block.limits.to_numpy(),
                **{fact: getattr(block, fact) for fact in BLOCK_FACTS},
            }
            for name, block in cohort.blocks.items()
        },
        **{fact: getattr(cohort, fact) for fact in COHORT_FACTS},
    }
    write_json(manifest, folder / MANIFEST)


def load_cohort(folder: Path | str) -> Cohort:
    """Open ``OUTDIR/COHORT/prepared``. Matrices are mapped from disk and read as they are used."""
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} holds no prepared cohort. Give OUTDIR/COHORT/prepared.")
    manifest = read_json(folder / MANIFEST)
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer omicsweave. Upgrade to open it.")
    samples, design = (_sheet(folder, name, manifest) for name in ("samples", "design"))
    facts: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in manifest.items()
        if name in COHORT_FACTS
    }
    return Cohort(
        blocks={
            name: _load_block(folder, name, stored, samples)
            for name, stored in manifest["blocks"].items()
        },
        samples=samples,
        design=design,
        scores={name: _read(folder, f"{name}.scores") for name in manifest.get("scores", ())},
        **facts,
    )


def _sheet(folder: Path, name: str, manifest: dict[str, Any]) -> pd.DataFrame:
    sheet = read_table(folder / f"{name}.tsv", manifest["text_columns"][name]).set_index("sample")
    # A column of whole numbers is read back as integers.
    return sheet.astype(dict.fromkeys(sheet.select_dtypes("integer"), float))


def _read(folder: Path, name: str) -> pd.DataFrame:
    with ParquetFile(folder / f"{name}.parquet") as file:
        return file.read(use_threads=False).to_pandas(use_threads=False)


def _load_block(folder: Path, name: str, facts: dict[str, Any], sheet: pd.DataFrame) -> Block:
    features = _read(folder, f"{name}.features")
    samples = pd.Index(facts["samples"], name="sample", dtype="str")

    def matrix(suffix: str) -> pd.DataFrame:
        stored = np.asarray(np.load(folder / f"{name}.{suffix}.npy", mmap_mode="c"))
        return pd.DataFrame(stored.T, index=samples, columns=features.index, copy=False)

    values, summary = matrix("values"), None
    if facts.get("summary"):
        with np.load(folder / f"{name}.summary.npz") as arrays:
            summary = Summary(values, **arrays)
    return Block(
        name=name,
        values=values,
        summary=summary,
        features=features,
        layers={layer: matrix(layer) for layer in facts["layers"]},
        records=_read(folder, f"{name}.records") if facts.get("records") else None,
        batches=sheet.loc[samples, facts["batch"]] if facts["batch"] else None,
        limits=pd.Series(facts["limits"], samples, float) if facts.get("limits") else None,
        **{fact: facts[fact] for fact in BLOCK_FACTS if fact in facts},
    )
