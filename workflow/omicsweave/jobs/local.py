"""Run a plan's jobs in this process, one after the other, without Snakemake."""

from collections.abc import Collection
from importlib import import_module

from omicsweave.config.plan import Plan
from omicsweave.ledger import Ledger, owning
from omicsweave.planning.outdir import admit
from omicsweave.planning.tasks import tasks_of


def run_jobs(
    plan: Plan, skip: Collection[str] = (), only: Collection[str] = (), threads: int = 1
) -> None:
    """Run the jobs whose results no longer hold, leaving out the rules in ``skip``.

    With ``only``, just the jobs of those rules run.
    """
    outdir, tasks = plan.outdir, tasks_of(plan)
    admit(outdir, tasks)
    for task in tasks:
        if task.rule in skip or (only and task.rule not in only):
            continue
        output, asked = outdir / task.output, task.asked()
        if Ledger(outdir, task.output).holds(asked):
            made = output.stat().st_mtime_ns
            if all((outdir / name).stat().st_mtime_ns <= made for name in task.inputs):
                continue
        more = {"threads": threads} if task.job in ("method", "prepare") else {}
        with owning(outdir, task.output, asked):
            import_module(f"omicsweave.jobs.{task.job}").main(output, **task.settings, **more)
