"""Write a simulated cohort as the files that a real one would come in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from omicsweave.io.output import atomic, clear, write_json, write_table
from omicsweave.simulate.benchmark import benchmark_cohort
from omicsweave.simulate.cohort import simulate_cohort
from omicsweave.simulate.design import Simulated


def main(output: Path, settings: Mapping[str, Any], seed: int) -> None:
    """Write the blocks, the sheets and the truth, and last the record that names them."""
    folder, suffix = output.parent, settings["format"]
    clear(folder)
    simulated = _simulate(settings, seed)
    files = {name: f"{name}.{suffix}" for name in simulated.blocks}
    for name, block in simulated.blocks.items():
        _write_block(block, folder / files[name])
    truth = {f"truth_{name}": table for name, table in simulated.truth.items()}
    for name, table in {**simulated.sheets, **truth}.items():
        files[name] = f"{name}.tsv"
        write_table(table, folder / files[name])
    write_json({"files": files, "simulation": settings, "seed": seed}, output)


def _simulate(settings: Mapping[str, Any], seed: int) -> Simulated:
    if not settings["benchmark"]:
        design = {key: settings[key] for key in settings.keys() - {"format", "benchmark"}}
        return simulate_cohort(seed=seed, **design)
    drawn = benchmark_cohort(**settings["benchmark"], seed=seed)
    sheets = {"samples": drawn.labels.to_frame("label")}
    return Simulated(drawn.blocks, sheets, {"subtypes": drawn.labels.to_frame("subtype")})


def _write_block(block: pd.DataFrame, path: Path) -> None:
    """Write features in rows. Arrow does so many times faster than pandas."""
    columns = dict(zip(block.index, block.to_numpy(), strict=True))
    table = pa.table({"feature": block.columns.to_numpy(), **columns})
    with atomic(path) as partial:
        if path.suffix == ".parquet":
            parquet.write_table(table, partial, use_dictionary=False)
        else:
            with partial.open("wb") as stream:
                stream.write("\t".join(table.column_names).encode() + b"\n")
                plain = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
                csv.write_csv(table, stream, plain)
