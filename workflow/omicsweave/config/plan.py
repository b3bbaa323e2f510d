"""A checked config, with everything that the workflow will do for it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from omicsweave.catalog.setting import pick
from omicsweave.catalog.validate import validate
from omicsweave.config.annotation import Annotation
from omicsweave.config.cohort import CohortSettings
from omicsweave.config.files import (
    DOWNLOAD_RECORD,
    download_id,
    files_in,
    records_in,
    require_files,
    resolve,
    source_of,
)
from omicsweave.config.methods import FAMILIES, METHODS
from omicsweave.config.runs import Run, plan_runs
from omicsweave.config.sources import Fetching, StudySettings, cells_of
from omicsweave.config.study import Config
from omicsweave.errors import InputError, suggest

#: Folders that the workflow keeps beside the cohorts, and beside a cohort's runs.
OUTDIR_FOLDERS = ("logs", "downloads", "study", "overview", "usage")
COHORT_FOLDERS = ("prepared", "quality", "simulated", "comparison", "scores")
NAME = re.compile(r"\w[\w.+-]*")


@dataclass(frozen=True)
class Plan:
    """A config with its defaults filled in and its files resolved, and the runs it asks for."""

    config: Config
    #: The folder that the config's relative paths start from.
    base: Path
    #: By folder, ``COHORT/RUN``.
    runs: dict[str, Run]

    @cached_property
    def outdir(self) -> Path:
        """Where results go."""
        return (self.base / Path(self.config["outdir"]).expanduser()).resolve()

    def cohort_settings(self, cohort: str) -> dict[str, Any]:
        """Return what prepare is given; with ``downloads`` if gene ids are looked up online."""
        settings = pick(CohortSettings, self.config["cohorts"][cohort])
        online = any(block["map_ids"] == "mygene" for block in settings["blocks"].values())
        return {**settings, "downloads": self.download_settings if online else None}

    def look_ups(self, cohort: str) -> list[str]:
        """Name the record of a cohort's online gene look-up, if it has one."""
        online = self.cohort_settings(cohort)["downloads"]
        return [f"downloads/genes/{cohort}.json"] if online else []

    def runs_of(self, cohort: str, family: str | None = None) -> list[Run]:
        """Return a cohort's runs, or those of one family."""
        own = (run for run in self.runs.values() if run.cohort == cohort)
        return [run for run in own if family in (None, run.family)]

    def comparisons(self, cohort: str) -> dict[str, list[str]]:
        """Name the runs of each family that has several to set side by side."""
        families = {family: self.runs_of(cohort, family) for family in FAMILIES}
        return {
            family: [run.name for run in runs]
            for family, runs in families.items()
            if sum(not run.obstacle for run in runs) > 1
        }

    def standing(self, run: Run) -> dict[str, bool]:
        """Say whether the report leads with a run, compares it, and draws its figures."""
        viable = [other for other in self.runs_of(run.cohort, run.family) if not other.obstacle]
        question = METHODS[run.method].question
        rivals = [other for other in viable if METHODS[other.method].question == question]
        leading = run == max(rivals, key=lambda r: METHODS[r.method].recommended, default=None)
        drawn = leading or not run.supporting
        return {"leading": leading, "compared": len(viable) > 1, "drawn": drawn}

    @property
    def contents(self) -> dict[str, list[str]]:
        """The names of each cohort's runs."""
        return {name: [run.name for run in self.runs_of(name)] for name in self.config["cohorts"]}

    @property
    def run_sections(self) -> list[str]:
        """The report's sections on the cohorts and their runs, as files of OUTDIR."""
        folders = []
        for cohort in self.config["cohorts"]:
            folders += [f"{cohort}/quality", f"{cohort}/scores"]
            for family in FAMILIES:
                for run in self.runs_of(cohort, family):
                    folders += [run.folder, *[f"{run.folder}/validation"] * bool(run.validate_on)]
                if family in self.comparisons(cohort):
                    folders.append(f"{cohort}/comparison/{family}")
        return [f"{folder}/section.json" for folder in folders]

    @property
    def sections(self) -> list[str]:
        """All sections that the report is made from."""
        return self.run_sections + ["study/section.json"] * bool(self.config["study"])

    @property
    def folders(self) -> list[str]:
        """The folders of OUTDIR in which its jobs end."""
        records = [*self.sections, *self.designs, *records_in(self.config)]
        prepared = [f"{cohort}/prepared" for cohort in self.config["cohorts"]]
        return sorted({*prepared, *(record.rpartition("/")[0] for record in records)})

    @property
    def seed(self) -> int:
        """The seed of every random choice."""
        return self.config["seed"]

    @property
    def formats(self) -> list[str]:
        """The formats of figures beside SVG."""
        return list(self.config["figure_formats"])

    @cached_property
    def annotation(self) -> Annotation:
        """What results are interpreted against."""
        return pick(Annotation, self.config)

    @property
    def download_settings(self) -> Fetching:
        """What every download is given; ``base`` is the config's folder."""
        return {"downloads": self.config["downloads"], "base": str(self.base)}

    @property
    def study_settings(self) -> StudySettings:
        """What the comparison with a published study is given."""
        return pick(StudySettings, self.config)

    @cached_property
    def files(self) -> list[Mapping[str, Any]]:
        """Every file that the config names."""
        runs = {folder: run.parameters for folder, run in self.runs.items()}
        return [*files_in(self.config), *files_in(runs)]

    @property
    def download_records(self) -> list[str]:
        """The record of each download."""
        return [DOWNLOAD_RECORD.format(download=name) for name in self.downloads]

    def optional(self, download: str) -> bool:
        """Say whether only the annotation needs a download, so that the run can go without it."""
        runs = {folder: run.parameters for folder, run in self.runs.items()}
        needed = [*records_in(self.config["cohorts"]), *records_in(runs)]
        return DOWNLOAD_RECORD.format(download=download) not in needed

    @property
    def designs(self) -> list[str]:
        """The table of each design of a simulation study."""
        simulated = self.config["study"] == "simulations_2020"
        names = cells_of(self.config["designs"]) if simulated else ()
        return [f"study/designs/{name}.tsv" for name in names]

    @cached_property
    def downloads(self) -> dict[str, dict[str, Any]]:
        """The source of each download, by its id."""
        sources = (source_of(spec) for spec in self.files if not spec["path"])
        return {download_id(source): source for source in sources if source}


def read_config(path: Path) -> dict[str, Any]:
    """Read a YAML or JSON config."""
    try:
        config = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{path} is not valid YAML: {problem}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} holds no settings. `omicsweave init DIR` writes an example.")
    return config


def load_plan(path: Path, outdir: Path | None = None) -> Plan:
    """Read and check a config file; ``outdir`` replaces the config's."""
    override = {"outdir": str(outdir.resolve())} if outdir else {}
    return make_plan(read_config(path) | override, path)


def make_plan(config: Mapping[str, Any], path: Path | None, *, made: bool = False) -> Plan:
    """Check a config read from ``path``; without one, its paths start at the current folder.

    With ``made``, its files need not exist yet, and the results may go elsewhere than ``outdir``.
    """
    try:
        plan = _make_plan(config, path.absolute().parent if path else Path.cwd())
        if not made:
            _check_inputs_are_safe(plan)
            require_files(plan.config, "")
            for run in plan.runs.values():
                require_files(run.parameters, f"cohorts.{run.cohort}.methods.{run.name}")
        return plan
    except InputError as error:
        raise InputError(f"{path or 'config'}: {error}") from None


def _make_plan(raw: Mapping[str, Any], base: Path) -> Plan:
    checked = validate(Config, raw)
    config = resolve(checked | {"cohorts": {}}, base, "", None)
    if not checked["cohorts"] and not checked.get("study"):
        raise InputError("it names no cohort. Add one under `cohorts:`.")
    _check_names(checked["cohorts"], "cohorts", OUTDIR_FOLDERS)
    runs: dict[str, Run] = {}
    for name, settings in checked["cohorts"].items():
        place = f"cohorts.{name}"
        if not settings["blocks"]:
            raise InputError(f"{place}.blocks: it names no block.")
        _check_names(settings["blocks"], f"{place}.blocks", ())
        cohort = config["cohorts"][name] = resolve(settings, base, place, name)
        others = checked["cohorts"].keys() - {name}
        if (second := cohort.get("validate_on")) and second not in others:
            hint = suggest(second, others) or "Add it under `cohorts:`."
            raise InputError(f"{place}.validate_on: there is no other cohort '{second}'. {hint}")
        planned = plan_runs(name, cohort, config["seed"], base)
        _check_names(planned, f"{place}.methods", COHORT_FOLDERS)
        runs |= {run.folder: run for run in planned.values()}
    return Plan(config, base, runs)


def _check_names(names: Iterable[str], place: str, reserved: Iterable[str]) -> None:
    taken = set(reserved)
    for name in names:
        if not NAME.fullmatch(name):
            raise InputError(
                f"{place}: '{name}' becomes a file name, so it may hold only letters, digits "
                "and _ . + -. Rename it."
            )
        if name.lower() in taken:
            raise InputError(f"{place}: the name '{name}' is taken. Choose another.")
        taken.add(name.lower())


def _check_inputs_are_safe(plan: Plan) -> None:
    """Refuse an input that lies in a folder which a job writes."""
    emptied = {"study", "overview", *plan.runs}
    emptied |= {f"{name}/{part}" for name in plan.config["cohorts"] for part in COHORT_FOLDERS}
    outdir = plan.outdir
    folders = {outdir / folder for folder in emptied}
    for path in (Path(spec["path"]) for spec in plan.files if spec["path"]):
        if clash := folders.intersection([path, *path.parents]):
            raise InputError(
                f"the input {path} lies in {clash.pop()}, which this run rewrites. "
                "Move the file, or choose another outdir."
            )
