"""Time a method as the workflow runs it: the whole job, at its defaults."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from benchmarks.harness import Row, shared, speed_up
from omicsweave.cohort import Cohort
from omicsweave.config.methods import METHODS
from omicsweave.config.plan import make_plan
from omicsweave.config.runs import Run
from omicsweave.prepare.build import prepare_cohort
from omicsweave.runs.analyse import analyse
from omicsweave.runs.job import Output
from omicsweave.runs.samples import Selection


def stored(cohort: str, kinds: Mapping[str, str], **keys: Any) -> dict[str, Any]:
    """Return the config of a reference cohort, with its sheet if ``keys`` name a label."""
    folder = shared(f"data/{cohort}")
    blocks = {n: {"path": str(folder / f"{n}.tsv.gz"), "kind": k} for n, k in kinds.items()}
    sheet = {"samples": str(folder / "samples.tsv")} if "label" in keys else {}
    return {"blocks": blocks, "genome": "hg19"} | sheet | keys


def planned(keys: Mapping[str, Any], method: str, **settings: Any) -> tuple[Cohort, Run]:
    """Prepare a cohort's config, and plan one method on it."""
    plan = make_plan({"cohorts": {"c": {**keys, "methods": {method: settings}}}}, None)
    [run] = plan.runs.values()
    return prepare_cohort("c", plan.cohort_settings("c")), run


def seen(cohort: Cohort, run: Run) -> dict[str, pd.DataFrame]:
    """Return the blocks as the run's method sees them."""
    method = METHODS[run.method]
    return Selection(cohort, method, run.blocks, method.recipe).inputs().blocks


def job_seconds(cohort: Cohort, run: Run, repeats: int = 3) -> tuple[float, Output]:
    """Return the least `cpu_seconds` of a few runs, and the output."""
    outputs = [analyse(cohort, run) for _ in range(repeats)]
    if outputs[0].summary["status"] != "ok":
        raise RuntimeError(outputs[0].summary["reason"])
    return min(output.summary["cpu_seconds"] for output in outputs), outputs[0]


def job_row(job: tuple[Cohort, Run], data: str, peer: str, theirs: float | None) -> Row:
    """Hold a job to half of its peer's time."""
    return speed_up(f"{job[1].method} job, {data}", job_seconds(*job)[0], peer, theirs, 2)
