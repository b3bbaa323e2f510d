import atexit
import gc
import re
import time
from collections import UserDict
from pathlib import Path

from omicsweave.config.files import records_in
from omicsweave.config.methods import METHODS
from omicsweave.jobs.warm import start_helper
from omicsweave.planning import resources as needs
from omicsweave.planning.outdir import STAMP, stamp_jobs
from omicsweave.planning.progress import show_progress
from omicsweave.planning.rules import local_files, plain_errors, plan_of
from omicsweave.planning.tasks import tasks_of
from omicsweave.planning.terminal import print_causes, print_summary

# The root Snakefile has made the plan already, to find the working folder.
PLAN = globals().get("PLAN") or plan_of(workflow.configfiles, config, made=True)
ENVIRONMENT = "../../envs/omicsweave.yaml"
STARTED = time.time()
show_progress(logger)
# Python would spend a tenth of a run with nothing to do on collecting garbage as it exits.
atexit.register(gc.freeze)


def one_of(names):
    """Return a regular expression for these names, and for no others."""
    return "|".join(map(re.escape, sorted(set(names)))) or "(?!)"


def runs_named(chosen):
    return one_of(run.name for run in PLAN.runs.values() if chosen(run))


def stamp(output):
    """Name the input that is new when a job's settings, code or files have changed."""
    return STAMP.format(output)


def files_of(settings):
    """Return the user's files that some settings name, and the downloads that they wait for."""
    return [*map(local, local_files(settings, workflow.rules)), *records_in(settings)]


def cohort_settings(wildcards):
    return PLAN.cohort_settings(wildcards.cohort)


def run_of(wildcards):
    return PLAN.runs[f"{wildcards.cohort}/{wildcards.run}"]


def run_settings(wildcards):
    return vars(run_of(wildcards))


def summary_of(chosen):
    """Return an input function that also turns away the runs which are another rule's."""

    def summary(wildcards):
        if not chosen(run_of(wildcards)):
            raise ValueError("This rule is for the runs of other methods.")
        return f"{run_of(wildcards).folder}/summary.json"

    return summary


def runs_used_by(method):
    own = summary_of(lambda run: run.method == method.name)
    return lambda w: own(w) and [f"{w.cohort}/{name}/summary.json" for name in run_of(w).uses]


def second_cohort(wildcards):
    name = run_of(wildcards).validate_on
    return f"{name}/prepared/cohort.json" if name else []


def standing(key):
    return lambda wildcards: PLAN.standing(run_of(wildcards))[key]


def compared_runs(wildcards):
    return PLAN.comparisons(wildcards.cohort)[wildcards.family]


def doubling(size):
    """Return the functions that give a job's memory and minutes; both double on a retry."""

    def resource(name):
        return lambda wildcards, attempt: getattr(size(wildcards), name) * 2 ** (attempt - 1)

    return {"mem_mb": resource("mem_mb"), "runtime": resource("runtime")}


def reading_needs(wildcards):
    return needs.for_reading(cohort_settings(wildcards), OUTDIR)


def method_needs(wildcards):
    return needs.for_cohort(OUTDIR / wildcards.cohort, run_of(wildcards))


def section_needs(wildcards):
    return needs.for_cohort(OUTDIR / wildcards.cohort)


# Stated by each of our rules, since a global constraint would bind the rules of a host workflow too.
COHORTS = one_of(PLAN.contents)


onstart:
    if workflow.local_exec:
        start_helper({module: None for task in STALE for module in task.modules})


onsuccess:
    print_summary()


onerror:
    print_causes(STARTED)
