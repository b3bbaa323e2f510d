"""Fit methods to the small simulated cohorts of one design, in memory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.config.methods import METHODS
from omicsweave.config.runs import Run, plan_runs
from omicsweave.config.sources import Cell, Designs
from omicsweave.errors import InputError
from omicsweave.runs.analyse import analyse_all
from omicsweave.runs.result import Result
from omicsweave.simulate.benchmark import HIDDEN, benchmark_cohort
from omicsweave.studies.comparison import column_of
from omicsweave.studies.subtypes_2020 import score_classes

N_CLASSES, TEST_SHARE = 3, 0.25
BLOCKS = ("omics1", "omics2", "omics3")
SCORES = {"accuracy": "accuracy", "mean F1": "mean_f1", "adjusted Rand index": "ari"}
COLUMNS = (
    *("scenario", "n_samples", "noisy", "seed", "run", "method", "settings"),
    *(*SCORES.values(), "cpu_seconds", "reason"),
)


def fit_design(designs: Designs, cell: Cell, seed: int) -> pd.DataFrame:
    """Return a row per seed and run, with `COLUMNS`; ``reason`` says why one failed."""
    runs, rows = _runs(designs["methods"], seed), []
    # A first pass over a tiny cohort pays for imports and compiling, which would count as seconds.
    analyse_all(_draw("A", 30, False, seed), runs)
    for own in range(seed, seed + designs["seeds"]):
        cohort = _draw(*cell, own)
        for name, result in analyse_all(cohort, runs).items():
            run = dict(run=name, method=runs[name].method, settings=column_of(runs[name].preset))
            rows.append(cell._asdict() | {"seed": own} | run | _scores(result, cohort))
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _runs(methods: Any, seed: int) -> Mapping[str, Run]:
    blocks = {name: {"kind": "continuous"} for name in BLOCKS}
    cohort = {"methods": methods, "blocks": blocks, "label": "label"}
    try:
        runs = list(plan_runs("designs", cohort, seed, Path()).values())
    except InputError as error:
        raise InputError(str(error).removeprefix("cohorts.")) from None
    if not runs:
        raise InputError("designs.methods is empty, so there is nothing to fit. Name a method.")
    for run in runs:
        if run.obstacle or METHODS[run.method].family not in ("subtypes", "supervised"):
            raise InputError(
                f"designs.methods.{run.name}: {run.method} gives no classes. Choose subtype "
                "methods and classifiers."
            )
    return {
        run.name: replace(run, parameters=run.parameters | {"k": run.parameters["k"] or N_CLASSES})
        if "k" in run.parameters
        else run
        for run in runs
    }


def _draw(scenario: str, n_samples: int, noisy: bool, seed: int) -> Cohort:
    """Draw a cohort, on a random stream that no other design shares."""
    rng = np.random.default_rng([seed, list(HIDDEN).index(scenario), n_samples, noisy])
    drawn = benchmark_cohort(scenario, n_samples // N_CLASSES, noisy, seed=int(rng.integers(2**32)))
    samples = drawn.labels.index
    # The samples come in random order, so each class's first quarter is a random one.
    tested = drawn.labels.groupby(drawn.labels).cumcount() < TEST_SHARE * n_samples // N_CLASSES
    sheet = pd.DataFrame({"label": drawn.labels, "split": np.where(tested, "test", "train")})
    design = pd.DataFrame({"patient": samples, "normal": False}, samples)
    unplaced = ["gene", "chromosome", "start", "end"]
    blocks = {
        name: Block(name, "continuous", values, pd.DataFrame(np.nan, values.columns, unplaced))
        for name, values in drawn.blocks.items()
    }
    design = design.assign(time=np.nan, event=np.nan)
    return Cohort("designs", blocks, sheet, design, label="label", split="split")


def _scores(result: Result, cohort: Cohort) -> dict[str, Any]:
    if not result.ok:
        return {"reason": result.summary["reason"]}
    supervised = result.method.family == "supervised"
    scores = score_classes(result.table, supervised, cohort.samples["label"])
    seconds = {"cpu_seconds": result.summary["cpu_seconds"]}
    return {SCORES[name]: score for name, score in scores.items()} | seconds
