"""Set the subtype runs of a cohort side by side."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.interpret.agreement import pairwise_agreement, renamed_after
from omicsweave.interpret.report.clinical import SIGNIFICANT
from omicsweave.interpret.report.outcomes import survival_sentence
from omicsweave.interpret.survival import holm
from omicsweave.io.output import read_json
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import SECTION, Section
from omicsweave.runs.job import Finished
from omicsweave.subtypes.report.figures.heatmaps import partition_strips
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.wording import count, series

#: Median adjusted Rand indices from which methods agree closely, or in part.
CLOSE, PARTIAL = 0.7, 0.3


def compare(jobs: Sequence[Finished], section: Section) -> None:
    """Show how far the runs agree, and correct their survival tests for their number."""
    runs = [SubtypeRun(job) for job in sorted(jobs, key=lambda job: not job.method.recommended)]
    facts = {job.name: read_json(job.folder / SECTION)["facts"] for job in jobs}
    table = pd.DataFrame([_describe(run, facts[run.job.name]) for run in runs]).set_index("run")
    if "log_rank_p" in table:
        for name in ("log_rank", "cox"):
            table[f"{name}_p_corrected"] = holm(table[f"{name}_p"])
        lead = next(run for run in runs if "survival" in facts[run.job.name])
        _add_survival(lead, facts, table, section)
    section.table(
        "runs",
        table,
        "The runs side by side",
        "Accuracy, mean F1 and ARI are against the label. The Cox p-value is for the subtypes "
        "beside the covariates; corrected p-values allow for the number of runs (Holm's method). A "
        "run that used survival is not tested.",
    )
    _add_agreement(runs, section)


def _describe(run: SubtypeRun, facts: dict[str, Any]) -> dict[str, Any]:
    row = {
        "run": run.job.name,
        "samples": len(run.labels),
        "k": run.labels.nunique(),
        "smallest": run.labels.value_counts().min(),
    }
    if run.verdict:
        row["verdict"] = run.verdict
    if label := facts.get("label"):
        row |= {name: label[name] for name in ("accuracy", "mean_f1", "ari")}
    if survival := facts.get("survival"):
        tests = {"log_rank_p": survival["log_rank_p"], "cox_p": survival["adjusted_p"]}
        row |= {name: np.nan if p is None else p for name, p in tests.items()}
    return row


def _add_survival(
    lead: SubtypeRun, facts: dict[str, Any], table: pd.DataFrame, section: Section
) -> None:
    """State the lead's result on each endpoint, corrected for the runs that were tested on it."""
    name, found = lead.job.name, {}
    for endpoint, own in facts[name]["survival"]["endpoints"].items():
        tried = {run: f["survival"]["endpoints"] for run, f in facts.items() if "survival" in f}
        raw = pd.DataFrame({run: f[endpoint] for run, f in tried.items() if endpoint in f}).T
        p = raw[["log_rank_p", "adjusted_p"]].astype(float).apply(holm)
        found[endpoint] = own | p.loc[name].to_dict()
        sentence = survival_sentence(found[endpoint], f"The {lead.noun}s of {name}")
        if len(p) > 1:
            others = p.index[p["log_rank_p"] < SIGNIFICANT].drop(name, errors="ignore")
            sentence += f" These p-values are corrected for the {len(p)} methods tried."
        section.finding(sentence, "headline")
        if len(p) > 1:
            who = f"those of {series(others)}" if len(others) else "no other run's clusters"
            section.finding(f"After that correction, {who} differ in {endpoint}.")
    tested = table["log_rank_p_corrected"].dropna()
    section.fact(
        "survival", next(iter(found.values())) | {"run": name, "methods_tried": len(tested)}
    )
    section.methods(
        f"Survival p-values were corrected for the {count(len(tested), 'clustering')} tried by "
        "Holm's method.",
    )


def _add_agreement(runs: Sequence[SubtypeRun], section: Section) -> None:
    lead = runs[0]
    clusterings = pd.concat({run.job.name: run.labels for run in runs}, axis=1)
    matrix = pairwise_agreement(clusterings).rename_axis("run")
    pairs = pd.Series(matrix.to_numpy()[np.triu_indices(len(matrix), 1)]).dropna()
    if len(pairs):
        verdict = "disagree, so no one division of the tumours should be trusted by itself"
        if pairs.median() >= PARTIAL:
            verdict = "agree closely" if pairs.median() >= CLOSE else "agree in part"
        spread = f"adjusted Rand index {pairs.median():.2f}"
        if len(pairs) > 1:
            spread = f"median {spread}, range {pairs.min():.2f} to {pairs.max():.2f}"
        section.finding(f"The {len(runs)} clusterings {verdict} ({spread}).", "headline")
    section.write("agreement", matrix)
    section.figure(
        "agreement",
        partial(matrix_heatmap, matrix, "Adjusted Rand index", limits=(0, 1), text=True),
        "Agreement between the runs",
        "On the samples that both runs clustered: 1 is the same division, 0 what chance gives. "
        "Runs with different numbers of clusters cannot reach 1.",
        "agreement",
    )
    others = clusterings.iloc[:, 1:].apply(lambda clusters: renamed_after(lead.labels, clusters))
    section.figure(
        "assignments",
        partial(partition_strips, lead.labels.rename(lead.job.name), others, colours=lead.colours),
        "Each sample under each run",
        f"Each column is a sample. A cluster takes the colour of the {lead.job.name} {lead.noun} "
        "that it matches best; white samples were left out by that run.",
        "assignments",
    )
    section.write("assignments", clusterings.rename_axis("sample"))
