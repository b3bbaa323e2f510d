"""Store a prepared cohort, and open it without reading its matrices into memory."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.errors import InputError
from omicsweave.io.output import (
    atomic,
    read_json,
    read_table,
    text_columns,
    write_json,
    write_table,
)

FORMAT_VERSION = 1
MANIFEST = "cohort.json"


def save_cohort(cohort: Cohort, folder: Path) -> None:
    """Write a cohort. Its manifest comes last, and marks the folder as whole."""
    sheets = {"samples": cohort.samples, "design": cohort.design}
    sheets = {name: sheet.rename_axis("sample") for name, sheet in sheets.items()}
    for name, sheet in sheets.items():
        write_table(sheet, folder / f"{name}.tsv")
    for name, block in cohort.blocks.items():
        with atomic(folder / f"{name}.features.parquet") as partial:
            block.features.rename_axis("feature").to_parquet(partial)
        for suffix, frame in {"values": block.values, **block.layers}.items():
            with atomic(folder / f"{name}.{suffix}.npy") as partial:
                np.save(partial, np.ascontiguousarray(frame.to_numpy(dtype=float).T))
    manifest = {
        "format_version": FORMAT_VERSION,
        # Snakemake compares small inputs by content, so new matrices need a new manifest.
        "written": time.time(),
        "name": cohort.name,
        "label": cohort.label,
        "split": cohort.split,
        "covariates": cohort.covariates,
        "annotations": cohort.annotations,
        "text_columns": {name: text_columns(sheet) for name, sheet in sheets.items()},
        "blocks": {
            name: {
                "kind": block.kind,
                "shape": block.values.shape,
                "samples": block.values.index,
                "layers": list(block.layers),
                "filter": block.filter,
                "batch": block.batch,
                "preparation": block.preparation,
            }
            for name, block in cohort.blocks.items()
        },
        "notes": cohort.notes,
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
    samples, design = (
        read_table(folder / f"{name}.tsv", manifest["text_columns"][name]).set_index("sample")
        for name in ("samples", "design")
    )
    # A column of whole numbers is read back as integers.
    samples, design = (
        sheet.astype(dict.fromkeys(sheet.select_dtypes("integer"), float))
        for sheet in (samples, design)
    )
    return Cohort(
        name=manifest["name"],
        blocks={
            name: _load_block(folder, name, facts) for name, facts in manifest["blocks"].items()
        },
        samples=samples,
        design=design,
        label=manifest["label"],
        split=manifest["split"],
        covariates=tuple(manifest["covariates"]),
        annotations=tuple(manifest["annotations"]),
        notes=manifest["notes"],
    )


def _load_block(folder: Path, name: str, facts: dict) -> Block:
    features = pd.read_parquet(folder / f"{name}.features.parquet")
    samples = pd.Index(facts["samples"], name="sample", dtype="str")

    def matrix(suffix: str) -> pd.DataFrame:
        stored = np.asarray(np.load(folder / f"{name}.{suffix}.npy", mmap_mode="c"))
        return pd.DataFrame(stored.T, index=samples, columns=features.index, copy=False)

    return Block(
        name=name,
        kind=facts["kind"],
        values=matrix("values"),
        features=features,
        layers={layer: matrix(layer) for layer in facts["layers"]},
        filter=facts["filter"],
        batch=facts["batch"],
        preparation=facts["preparation"],
    )
