"""Run one method, and record how it ended."""

import time
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.linalg import LinAlgError

from omicsweave import __version__
from omicsweave.catalog import METHODS
from omicsweave.catalog.method import Recipe
from omicsweave.errors import DataError, NotApplicable, OmicsweaveError
from omicsweave.io.model import ARRAYS, DESCRIPTION, save_model
from omicsweave.io.output import clear, text_columns, write_json, write_table
from omicsweave.io.prepared import load_cohort
from omicsweave.lazy import method_function
from omicsweave.planning.files import localise
from omicsweave.steps.job import SUMMARY, Job, Output, collected_warnings, crash_report


def main(output: Path, run: Mapping[str, Any], threads: int = 1) -> None:
    """Write a run's tables, then its summary.

    A method that does not suit the data, or meets a fault, is recorded as skipped or failed, so the
    report is still written.
    """
    folder = output.parent
    clear(folder)
    method = METHODS[run["method"]]
    job = Job(
        cohort=load_cohort(folder.parent / "prepared"),
        method=method,
        folder=folder,
        block_names=run["blocks"],
        parameters=localise(run["parameters"], folder.parents[1]),
        recipe=Recipe(**run["recipe"]) if run["recipe"] else None,
        seed=run["seed"],
        uses=run["uses"],
        threads=threads,
    )
    family = import_module(f"omicsweave.steps.run.{method.family}")
    method_function(method.name)  # Imported now, to keep its import out of cpu_seconds.

    result, status, reason = Output({}), "ok", None
    start = time.process_time()
    with collected_warnings() as warnings:
        try:
            if run["obstacle"]:
                raise NotApplicable(run["obstacle"])
            result = family.run(job)
        except NotApplicable as error:
            status, reason = "skipped", str(error)
        except OmicsweaveError as error:
            unasked = isinstance(error, DataError) and not run["requested"]
            status, reason = "skipped" if unasked else "failed", str(error)
        except LinAlgError as error:
            status = "failed"
            reason = f"The data are degenerate ({error}). Look for repeated samples or features."
        except Exception as error:
            status, reason = "failed", crash_report(error)
            result = Output({}, {"crash": reason})
    cpu_seconds = time.process_time() - start

    for name, table in result.tables.items():
        write_table(table, folder / f"{name}.tsv")
    files = [SUMMARY, *(f"{name}.tsv" for name in result.tables)]
    if result.model is not None:
        save_model({"method": method.name, "family": method.family, **result.model}, folder)
        files += [DESCRIPTION, ARRAYS]
    record = {
        "status": status,
        "reason": reason,
        **{key: run[key] for key in ("method", "blocks", "preset", "recipe", "seed", "uses")},
        "parameters": job.parameters,
        "version": __version__,
        "warnings": warnings,
        "cpu_seconds": round(cpu_seconds, 4),
        "tables": {name: text_columns(table) for name, table in result.tables.items()},
        "files": files,
    }
    write_json(record | {k: v for k, v in result.summary.items() if k not in record}, output)
    print(f"{run['cohort']}/{run['name']}: {status}", reason or "", *warnings, sep="\n")
