"""Lay a cohort and its results out as MuData."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from omicsweave.cohort import Block
from omicsweave.io.h5mu import Modality, write_h5mu
from omicsweave.overview.lookup.samples import over_repeats
from omicsweave.results import CohortResults
from omicsweave.runs.result import Result


def export_cohort(results: CohortResults, path: Path) -> None:
    """Write each block as a modality, with the sheet and every run's results."""
    cohort = results.cohort
    scores = {f"X_{name}": run.scores for name, run in results.factors.items()}
    scores |= {f"scores_{name}": table for name, table in cohort.scores.items()}
    loadings = {name: run.loadings for name, run in results.factors.items()}
    runs = {name: _tables(run) for name, run in results.runs.items()}
    modalities = {name: _modality(block, loadings) for name, block in cohort.blocks.items()}
    write_h5mu(path, modalities, _samples(results), scores, {"runs": runs, "cohort": cohort.name})


def _modality(block: Block, loadings: dict[str, pd.DataFrame]) -> Modality:
    by_run = {
        run: rows.pivot_table("loading", "feature", "factor", sort=False)
        for run, table in loadings.items()
        if len(rows := table[table["block"] == block.name])
    }
    facts: dict[str, Any] = {"kind": block.kind, "genome": block.genome, "records": block.records}
    if levels := block.preparation.get("levels"):
        facts["levels"] = pd.DataFrame({"level": levels})
    known = {key: value for key, value in facts.items() if value is not None}
    return Modality(block.values, block.features, block.layers, by_run, known)


def _tables(run: Result) -> dict[str, Any]:
    """Return a run's summary, and the tables that have no place of their own."""
    placed = ("scores", "loadings") if run.method.family == "factors" else ()
    tables = {name: run.table(name) for name in run.summary["tables"] if name not in placed}
    return {**tables, "summary_json": json.dumps(run.summary)}


def _samples(results: CohortResults) -> pd.DataFrame:
    """Join the sheet, the design and what each run says of each sample."""
    columns: dict[str, pd.Series] = {}
    for name, run in results.subtypes.items():
        columns |= {f"{name}_{key}": run.clusters[key] for key in ("cluster", "confidence")}
        if run.has_table("distinct_groups"):
            for group, members in run.table("distinct_groups").groupby("group")["sample"]:
                columns[f"{name}_{group}"] = run.clusters.index.to_series().isin(members)
    for name, model in results.supervised.items():
        if model.has_table("predictions"):
            for key in model.predictions.columns.intersection(["predicted", "risk"]):
                columns[f"{name}_{key}"] = over_repeats(model.predictions, key)
    cohort = results.cohort
    design = cohort.design.dropna(axis="columns", how="all")
    ours = {k: v for k, v in design.items() if not v.equals(cohort.samples.get(k))} | columns
    # A column of the user's keeps its name.
    ours = {f"omicsweave_{k}" if k in cohort.samples else k: column for k, column in ours.items()}
    return cohort.samples.join(pd.DataFrame(ours, cohort.samples.index))
