"""Set a published study's figures beside ours."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from omicsweave.config.annotation import Annotation
from omicsweave.config.files import localise
from omicsweave.config.sources import Designs, StudySettings, cells_of
from omicsweave.errors import InputError
from omicsweave.io.output import read_table
from omicsweave.io.prepared import load_cohort
from omicsweave.report.writing import writing_section
from omicsweave.runs.job import Finished
from omicsweave.studies.comparison import Run
from omicsweave.studies.report.drivers import report_drivers
from omicsweave.studies.report.examples import report_breast, report_stategra, report_subtypes
from omicsweave.studies.report.simulations import report_simulations


def main(
    output: Path,
    contents: Mapping[str, Sequence[str]],
    formats: Sequence[str],
    annotation: Annotation,
    settings: StudySettings,
) -> None:
    """Write the study's section from the runs that ended well."""
    outdir, runs = output.parents[1], []
    for name, run_names in contents.items():
        cohort = load_cohort(outdir / name / "prepared")
        jobs = (Finished.open(cohort, outdir / name / run) for run in run_names)
        runs += [Run(cohort, job.summary, job.table) for job in jobs if job.ok]
    with writing_section(output, formats) as section:
        match settings["study"]:
            case "drivers_2020":
                report_drivers(section, runs, localise(annotation, outdir))
            case "subtypes_2020":
                report_subtypes(section, runs)
            case "simulations_2020":
                report_simulations(
                    section, settings["designs"], _fits(output.parent, settings["designs"])
                )
            case "breast_2021":
                report_breast(section, runs)
            case "stategra":
                report_stategra(section, runs)


def _fits(folder: Path, designs: Designs) -> pd.DataFrame:
    paths = (folder / "designs" / f"{name}.tsv" for name in cells_of(designs))
    tables = [read_table(path, ["run", "reason"]) for path in paths]
    if not tables:
        raise InputError("designs: a list is empty, so there is nothing to fit. Give it a value.")
    return pd.concat(tables, ignore_index=True)
