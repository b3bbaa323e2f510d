"""Every job of a plan, with all that decides its result.

The rules in ``workflow/rules`` run these jobs through Snakemake, and `jobs.local` runs them in
one process. Both look here to tell whether a job's results still hold.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from omicsweave import __version__
from omicsweave.config.files import DOWNLOAD_RECORD, SIMULATION_RECORD, records_in, stamps_in
from omicsweave.config.methods import METHODS
from omicsweave.config.plan import Plan
from omicsweave.planning.fingerprint import fingerprint

#: Marks the gene sets and gene lists as readable.
ANNOTATION_CHECKED = "downloads/annotation.checked"
REPORT_FILES = ("report.html", "report_shareable.html", "supplement.xlsx")


@dataclass(frozen=True)
class Task:
    """One job. Paths are relative to OUTDIR."""

    rule: str
    #: The file that it writes last.
    output: str
    #: The module of ``omicsweave.jobs`` whose ``main`` takes the output and the settings.
    job: str
    settings: Mapping[str, Any]
    after: tuple[str, ...] = ()
    #: Modules that the job loads by name, which its imports therefore do not show.
    loads: tuple[str, ...] = ()

    @property
    def outputs(self) -> tuple[str, ...]:
        """The files that its rule declares, which Snakemake deletes before it runs."""
        return REPORT_FILES if self.rule == "report" else (self.output,)

    @property
    def inputs(self) -> list[str]:
        """The outputs of earlier jobs that it reads."""
        return [*self.after, *records_in(self.settings)]

    @property
    def modules(self) -> tuple[str, ...]:
        """The modules that it starts from."""
        return f"jobs.{self.job}", *self.loads

    @cached_property
    def digest(self) -> str:
        """A digest of its settings and code. A download is its source, however it was fetched."""
        if self.rule == "download":
            return f"{self.output} {self.settings['optional']}"
        # The version stands for the shipped tables.
        content = [__version__, fingerprint(*self.modules), self.settings]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    def asked(self) -> list[str]:
        """Return what its ledger must end with: the digest, and the state of the user's files."""
        return [self.digest, stamps_in(self.settings)]


def tasks_of(plan: Plan) -> list[Task]:
    """List the plan's jobs, each after those it waits for."""
    tasks = [
        Task(
            "download",
            DOWNLOAD_RECORD.format(download=name),
            "download",
            {"source": source, "settings": plan.download_settings, "optional": plan.optional(name)},
        )
        for name, source in plan.downloads.items()
    ]
    annotation = {"annotation": plan.annotation}
    tasks.append(Task("check_annotation", ANNOTATION_CHECKED, "annotation", annotation))
    for cohort in plan.contents:
        tasks += _cohort_tasks(plan, cohort)
    shared: dict[str, Any] = {"contents": plan.contents, "formats": plan.formats}
    if plan.config["study"]:
        settings = shared | annotation | {"settings": plan.study_settings}
        fitting = {"designs": plan.config["designs"], "seed": plan.seed}
        tasks += [
            Task("design", name, "design", fitting, (), _ALL_METHODS) for name in plan.designs
        ]
        after = (*plan.run_sections, *plan.designs)
        tasks.append(Task("study", "study/section.json", "study", settings, after))
    page: dict[str, Any] = {
        "title": plan.config["title"],
        "sections": plan.sections,
        "genes": plan.config["genes"],
    }
    page["records"] = plan.download_records
    tasks.append(
        Task(
            "report",
            "report.html",
            "report",
            shared | page,
            (*plan.sections, *plan.download_records),
        )
    )
    ending = {"runs": list(plan.runs), "folders": plan.folders}
    tasks.append(Task("finish", "status.json", "finish", ending, ("report.html",)))
    by_output = {task.output: task for task in tasks}
    order = TopologicalSorter({task.output: task.inputs for task in tasks}).static_order()
    return [by_output[output] for output in order]


def _modules_of(method: str) -> tuple[str, ...]:
    family = METHODS[method].family
    return f"{family}.analysis", f"{family}.methods.{method}", f"{family}.methods.{method}.method"


_ALL_METHODS = tuple(module for name in METHODS for module in _modules_of(name))


def _cohort_tasks(plan: Plan, cohort: str) -> Iterator[Task]:
    settings, formats = plan.cohort_settings(cohort), {"formats": plan.formats}
    if (simulation := SIMULATION_RECORD.format(cohort=cohort)) in records_in(settings):
        design = {"settings": plan.config["cohorts"][cohort]["simulation"], "seed": plan.seed}
        yield Task("simulate", simulation, "simulate", design)
    prepared, looked_up = f"{cohort}/prepared/cohort.json", tuple(plan.look_ups(cohort))
    for output in looked_up:
        yield Task("look_up_genes", output, "gene_lookup", {"settings": settings})
    yield Task("prepare", prepared, "prepare", {"name": cohort, "settings": settings}, looked_up)
    yield Task("quality", f"{cohort}/quality/section.json", "quality", formats, (prepared,))
    seeded = formats | {"seed": plan.seed}
    yield Task("scores", f"{cohort}/scores/section.json", "scores", seeded, (prepared,))

    shared = {"annotation": plan.annotation, **formats}
    for run in plan.runs_of(cohort):
        summary, room = f"{run.folder}/summary.json", (f"{run.family}.report.section",)
        second = tuple(f"{name}/prepared/cohort.json" for name in filter(None, [run.validate_on]))
        after = (prepared, *second, *(f"{cohort}/{other}/summary.json" for other in run.uses))
        modules = _modules_of(run.method)
        yield Task(run.method, summary, "method", {"run": vars(run)}, after, modules)
        own, after = shared | plan.standing(run), (summary, ANNOTATION_CHECKED)
        yield Task("interpret", f"{run.folder}/section.json", "interpret", own, after, room)
        if second:
            output = f"{run.folder}/validation/section.json"
            against = {"second": run.validate_on, **formats}
            yield Task("validate", output, "validate", against, (summary, *second))
    for family, names in plan.comparisons(cohort).items():
        output = f"{cohort}/comparison/{family}/section.json"
        after = tuple(f"{cohort}/{name}/section.json" for name in names)
        room = (f"{family}.report.section",)
        yield Task("compare", output, "compare", shared | {"runs": names}, after, room)
