"""Whole studies for the workflow's benchmarks, and what running one costs."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml

from benchmarks.harness import Unavailable
from omicsweave import ROOT
from omicsweave.config.plan import load_plan
from omicsweave.jobs.local import run_jobs
from omicsweave.ledger import Ledger
from omicsweave.planning.tasks import tasks_of
from omicsweave.simulate.cohort import BLOCK_KINDS

RELEASE = "aece778"


def write_study(folder: Path, cohort: dict[str, Any]) -> Path:
    """Write the config of one cohort, named ``c``."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump({"cohorts": {"c": cohort}}, sort_keys=False))
    return path


def simulated_cohort(blocks: Iterable[str], **simulation: Any) -> dict[str, Any]:
    """Return the config of a simulated cohort with a label, survival and covariates."""
    blocks = list(blocks)
    return {
        "simulation": {"blocks": blocks, "n_snps": 0, **simulation},
        "samples": {"simulate": "samples"},
        "label": "response",
        "patient": "patient",
        "survival": {"time": "os_days", "event": "os_event"},
        "covariates": ["age", "sex"],
        "blocks": {name: {"simulate": name, "kind": BLOCK_KINDS[name]} for name in blocks},
    }


def run_here(config: Path, rules: Collection[str], threads: int = 1) -> None:
    """Run the jobs of these rules in this process, even if they are up to date."""
    plan = load_plan(config)
    for task in tasks_of(plan):
        if task.rule in rules:
            Ledger(plan.outdir, task.output).release()
    with contextlib.redirect_stdout(io.StringIO()):
        run_jobs(plan, only=rules, threads=threads)


@dataclass(frozen=True)
class Cost:
    """Wall and CPU seconds, the peak of all processes together, and each job's own peak."""

    wall: float
    cpu: float
    peak_gib: float
    job_peaks_mb: dict[str, float]


def as_users_run(code: Path) -> dict[str, str]:
    """Return the environment for a copy of the project, in which Snakemake sets the threads."""
    ours = ("_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if not name.endswith(ours)}
    return environment | {"PYTHONPATH": str(code / "workflow")}


def run_workflow(config: Path, outdir: Path, *options: str, code: Path = ROOT) -> Cost:
    """Run the ``omicsweave run`` of a copy of the project on two cores, watching its memory."""
    command = [sys.executable, "-m", "omicsweave", "run", str(config), "--outdir", str(outdir)]
    start, used, peak = time.perf_counter(), _children_seconds(), 0
    jobs: dict[str, float] = {}
    with psutil.Popen(
        [*command, "--cores", "2", "--", *options], stderr=subprocess.PIPE, env=as_users_run(code)
    ) as run:
        while run.poll() is None:
            own = mapped = 0
            with contextlib.suppress(psutil.Error):
                for process in run.children(recursive=True):
                    memory = process.memory_info()
                    # Jobs map the same prepared blocks and libraries, which count once.
                    own, mapped = own + memory.rss - memory.shared, max(mapped, memory.shared)
                    if log := _log_of(process):
                        jobs[log] = max(jobs.get(log, 0), memory.rss / 1e6)
            peak = max(peak, own + mapped)
            time.sleep(0.1)
        if run.returncode:
            raise RuntimeError(run.stderr.read().decode())
    return Cost(time.perf_counter() - start, _children_seconds() - used, peak / 2**30, jobs)


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def released(folder: Path) -> Path:
    """Write out release 0.1 from the repository's history, to be timed beside today's code."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        raise Unavailable(f"needs commit {RELEASE} in the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _log_of(process: psutil.Process) -> str | None:
    """Name a job by the log that it holds open, relative to ``logs/`` and without the suffix."""
    for file in process.open_files():
        if "/logs/" in file.path and file.path.endswith(".log"):
            return file.path.rpartition("/logs/")[2].removesuffix(".log")
    return None


def method_seconds(config: Path) -> dict[str, float]:
    """Return the CPU seconds of each run that ended well."""
    plan = load_plan(config)
    paths = {run.name: plan.outdir / run.folder / "summary.json" for run in plan.runs.values()}
    summaries = {name: json.loads(path.read_bytes()) for name, path in paths.items()}
    return {name: s["cpu_seconds"] for name, s in summaries.items() if s["status"] == "ok"}
