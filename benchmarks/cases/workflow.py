"""What users wait for: whole runs on two cores, in wall time, and the memory that jobs declare."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import Row, at_most, case, measure, shared, speed_up
from benchmarks.runs import (
    Cost,
    as_users_run,
    released,
    run_here,
    run_workflow,
    simulated_cohort,
    write_study,
)
from omicsweave import ROOT
from omicsweave.config.plan import load_plan
from omicsweave.planning import resources as needs
from omicsweave.planning.rules import DEMO


def memory_row(job: str, config: Path, outdir: Path, cost: Cost) -> Row:
    """Find the job that came closest to the memory it declared."""
    plan = load_plan(config, outdir)

    def declared(log: str) -> needs.Needs:
        cohort, _, name = log.partition("/")
        if cohort not in plan.contents or name == "simulate":
            return needs.LARGE
        if name == "prepare":
            return needs.for_reading(plan.cohort_settings(cohort), outdir)
        return needs.for_cohort(outdir / cohort, plan.runs.get(log))

    shares = {log: peak / declared(log).mem_mb for log, peak in cost.job_peaks_mb.items()}
    fullest = max(shares, key=shares.__getitem__)
    return Row(
        f"{job}: peak over declared memory, worst of {len(shares)} jobs",
        f"{shares[fullest]:.0%} ({fullest.partition('/')[2] or fullest})",
        target="at most 100%",
        met=shares[fullest] <= 1,
    )


@case("demo", slow=True)
def demo() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        outdir = Path(scratch, "results")
        cost = run_workflow(DEMO, outdir)
        yield at_most("the demo, every method, to the report (wall)", cost.wall, 120, "s")
        yield at_most("the demo's page", (outdir / "report.html").stat().st_size / 1e6, 25, "MB")
        yield memory_row("the demo", DEMO, outdir, cost)


@case("gbm_report")
def gbm_report() -> Iterator[Row]:
    data = shared("data/gbm_subtypes")
    kinds = {"mrna": "expression", "methylation": "methylation", "protein": "continuous"}
    blocks = {name: {"path": str(data / f"{name}.tsv.gz"), "kind": k} for name, k in kinds.items()}
    cohort = {"samples": str(data / "samples.tsv"), "label": "label", "blocks": blocks}
    with tempfile.TemporaryDirectory() as scratch:
        cost = run_workflow(write_study(Path(scratch), cohort), Path(scratch, "results"))
    yield at_most("gbm_subtypes, recommended methods, to the report (wall)", cost.wall, 45, "s")


@case("two_cohorts", slow=True)
def two_cohorts() -> Iterator[Row]:
    def cohort(name: str, **kinds: str) -> dict[str, Any]:
        data = shared(f"data/{name}")
        blocks = {b: {"path": str(data / f"{b}.tsv.gz"), "kind": k} for b, k in kinds.items()}
        return {"samples": str(data / "samples.tsv"), "blocks": blocks}

    kidney = cohort("kirc_survival", mirna="expression", protein="continuous", mutation="mutation")
    kidney["survival"] = {"time": "time", "event": "event"}
    adrenal = cohort(
        "acc_tcga", mrna="expression", cn_segmented="copy_number", cn_calls="copy_number_calls"
    )
    job = "kirc_survival and acc_tcga, recommended methods, to the report"
    with tempfile.TemporaryDirectory() as scratch:
        config, old = Path(scratch, "config.yaml"), released(Path(scratch, "release"))
        config.write_text(yaml.safe_dump({"cohorts": {"kirc": kidney, "acc": adrenal}}))
        costs, idle = [], []
        for code in (ROOT, old):
            # The first run pays for compiling.
            for outdir in (Path(scratch, f"{code.name}{n}") for n in (1, 2)):
                cost = run_workflow(config, outdir, code=code)
            costs.append(cost)
            idle.append(_idle_seconds(config, outdir, code))
    ours, theirs = costs
    yield speed_up(f"{job} (CPU of all processes)", ours.cpu, "release 0.1", theirs.cpu, 2.5)
    yield at_most(f"{job} (wall)", ours.wall, 60, "s")
    yield speed_up("the same again, with nothing to do (wall)", idle[0], "release 0.1", idle[1], 1)


def _idle_seconds(config: Path, outdir: Path, code: Path) -> float:
    """Time ``snakemake`` on a study that is up to date."""
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--configfile", config]
    command += ["--config", f"outdir={outdir}"]
    runs = [measure(command, cwd=code, env=as_users_run(code)) for _ in range(7)]
    if "Nothing to be done" not in runs[-1].output:
        raise RuntimeError(runs[-1].output)
    return min(run.wall for run in runs)


@case("uveal", slow=True)
def uveal() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        cost = run_workflow(shared("data/panel/uveal/config.yaml"), Path(scratch))
    yield at_most("uveal melanoma, from its raw tables to the report (wall)", cost.wall, 60, "s")


@case("fresh_clone", slow=True)
def fresh_clone() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        clone, old = Path(scratch, "clone"), released(Path(scratch, "release"))
        measure(["git", "clone", ROOT, clone])
        # Neither installer may draw on a cache that a fresh machine lacks.
        cold = {"UV_CACHE_DIR": f"{scratch}/uv", "PIP_CACHE_DIR": f"{scratch}/pip"}
        ours, theirs = (
            measure(["make", "demo"], cwd=code, env=as_users_run(code) | cold)
            for code in (clone, old)
        )
    job = "a fresh clone to the demo's report, with installing and compiling (wall)"
    yield speed_up(job, ours.wall, "release 0.1", theirs.wall, 2)


@case("large_cohort", slow=True)
def large_cohort() -> Iterator[Row]:
    blocks = ("expression", "methylation", "copy_number", "copy_number_calls")
    cohort = simulated_cohort(blocks, n_samples=1000, n_genes=20_000, n_probes=450_000)
    job = "1,000 patients x (20,000 genes x 3, 450,000 probes)"
    with tempfile.TemporaryDirectory() as scratch:
        run_here(write_study(Path(scratch), cohort), ["simulate"])
        Path(scratch, "results/c/simulated").rename(Path(scratch, "data"))
        for spec in (cohort["samples"], *cohort["blocks"].values()):
            spec["path"] = f"data/{spec.pop('simulate')}.tsv"
        del cohort["simulation"]
        config, outdir = write_study(Path(scratch), cohort), Path(scratch, "ours")
        cost = run_workflow(config, outdir)
        fullest = memory_row("the same", config, outdir, cost)
        shutil.rmtree(outdir)
        old = run_workflow(config, outdir, code=released(Path(scratch, "release")))
    job += ", recommended methods, TSV to report (wall)"
    yield speed_up(job, cost.wall, "release 0.1", old.wall, 1.5)
    yield at_most("the same: all processes at their peak", cost.peak_gib, 4, "GiB")
    yield fullest


@case("many_patients", slow=True)
def many_patients() -> Iterator[Row]:
    blocks = ("expression", "methylation", "copy_number")
    cohort = simulated_cohort(
        blocks, n_samples=10_000, n_normals=0, n_genes=5000, missing_assays=0, format="parquet"
    )
    job = "10,000 patients x 3 x 5,000 features, recommended methods, to the report (wall)"
    with tempfile.TemporaryDirectory() as scratch:
        config, outdir = write_study(Path(scratch), cohort), Path(scratch, "results")
        run_workflow(config, outdir, "--until", "simulate")
        cost = run_workflow(config, outdir)
        yield at_most(job, cost.wall, 600, "s")
        yield at_most("the same: all processes at their peak", cost.peak_gib, 12, "GiB")
        yield at_most("the same: the page", (outdir / "report.html").stat().st_size / 1e6, 35, "MB")
        yield memory_row("the same", config, outdir, cost)
