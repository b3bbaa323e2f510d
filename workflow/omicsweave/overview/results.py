"""A cohort's finished runs and saved sections, as the report reads them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.config.methods import FAMILIES
from omicsweave.io.output import read_json, read_table
from omicsweave.io.prepared import load_cohort
from omicsweave.overview.ranks import COLUMNS, ranks_of
from omicsweave.report import style
from omicsweave.runs.job import Finished


def _remembering(job: Finished, tables: dict[str, pd.DataFrame]) -> Finished:
    def table(name: str) -> pd.DataFrame:
        if name not in tables:
            tables[name] = job.table(name)
        return tables[name].copy(deep=False)

    return replace(job, result=replace(job.result, table=table))


@dataclass(frozen=True)
class Results:
    """Everything that this run of the workflow holds for one cohort."""

    cohort: Cohort
    folder: Path
    #: By family, with the recommended method first.
    jobs: list[Finished]
    #: The saved sections, by folder.
    sections: dict[Path, dict[str, Any]]
    #: By run, the tables that have been read, so that none is read twice.
    tables: dict[str, dict[str, pd.DataFrame]]

    @classmethod
    def open(cls, folder: Path, runs: Sequence[str], sections: Collection[Path]) -> "Results":
        """Open a cohort's folder. Runs and sections left by earlier configs are ignored."""
        cohort = load_cohort(folder / "prepared")
        tables: dict[str, dict[str, pd.DataFrame]] = {run: {} for run in runs}
        jobs = [_remembering(Finished.open(cohort, folder / run), tables[run]) for run in runs]
        families = list(FAMILIES)
        jobs.sort(key=lambda job: (families.index(job.method.family), not job.method.recommended))
        own = {path.parent: read_json(path) for path in sections if path.is_relative_to(folder)}
        return cls(cohort, folder, jobs, own, tables)

    def done(self, family: str) -> list[Finished]:
        """Return the family's runs that have results."""
        return [job for job in self.jobs if job.method.family == family and job.ok]

    @cached_property
    def leading(self) -> list[Finished]:
        """The runs that speak for the cohort: the first with results for each question."""
        first: dict[tuple[str, ...], Finished] = {}
        for job in self.jobs:
            if job.ok:
                first.setdefault(job.method.question, job)
        return list(first.values())

    def lead(self, family: str) -> Finished | None:
        """Return the family's first leading run."""
        return next((job for job in self.leading if job.method.family == family), None)

    def leads(self, job: Finished) -> bool:
        """Say whether a run is a leading one."""
        return any(job is leader for leader in self.leading)

    @property
    def links(self) -> Path:
        """The folder of what the families say of each other."""
        return self.folder / "comparison" / "links"

    @cached_property
    def ranks(self) -> dict[str, pd.DataFrame]:
        """By run with results, where each gene or feature stands in it."""
        return {job.name: ranks_of(job) for job in self.jobs if job.ok}

    @cached_property
    def drivers(self) -> pd.DataFrame:
        """The leading list of drivers, as rows of `ranks`: each gene once, the strongest first."""
        job = self.lead("drivers")
        ranks = self.ranks[job.name] if job else pd.DataFrame(columns=COLUMNS)
        return ranks[ranks["picked"].astype(bool)].drop_duplicates("gene")

    @cached_property
    def alterations(self) -> pd.DataFrame:
        """Each ``alteration`` of a listed driver, with its ``sample`` and ``gene``."""
        columns, job = ["sample", "gene", "alteration"], self.lead("drivers")
        if job is None or not (path := job.folder / "alterations.tsv").is_file():
            return pd.DataFrame(columns=columns)
        return read_table(path, columns)[columns]

    @cached_property
    def altered(self) -> pd.DataFrame:
        """Samples x listed drivers: 1 with the alteration that drives, 0 without, else missing."""
        job = self.lead("drivers")
        if job and job.has_table("altered"):
            return job.table("altered").set_index("sample").astype(float)
        found = self.alterations
        table = pd.crosstab(found["sample"], found["gene"]).clip(upper=1).astype(float)
        return table.reindex(self.cohort.tumours, fill_value=0.0)[found["gene"].unique()]

    @cached_property
    def factors(self) -> pd.DataFrame:
        """Samples x the leading run's factors, the main ones first; empty without such a run."""
        if (job := self.lead("factors")) is None:
            return pd.DataFrame()
        order = job.table("factors").sort_values("main", ascending=False, kind="stable")["factor"]
        return job.table("scores").set_index("sample")[order.tolist()]

    @cached_property
    def clusters(self) -> pd.Series | None:
        """Each sample's cluster in the leading subtypes."""
        job = self.lead("subtypes")
        return job.table("clusters").set_index("sample")["cluster"] if job else None

    @property
    def cluster_noun(self) -> str:
        """What to call those clusters: not subtypes, if they do not recur."""
        job = self.lead("subtypes")
        return "cluster" if job and job.summary.get("verdict") == "none" else "subtype"

    @cached_property
    def group_colours(self) -> dict[str, str]:
        """The colours of the clusters, in their order, and then of the distinct groups."""
        job = self.lead("subtypes")
        if job is None or self.clusters is None:
            return {}
        return self.sections[job.folder]["facts"].get("colours") or style.colours(self.clusters)

    @property
    def cluster_colours(self) -> dict[str, str]:
        """The colours of the clusters alone."""
        return {k: ink for k, ink in self.group_colours.items() if k not in self.distinct_groups}

    @cached_property
    def distinct_groups(self) -> dict[str, pd.Index]:
        """The samples of each group found beside the clusters."""
        job = self.lead("subtypes")
        if job is None or not job.has_table("distinct_groups"):
            return {}
        groups = job.table("distinct_groups").groupby("group", sort=False)
        return {str(name): pd.Index(rows["sample"]) for name, rows in groups}

    def identifiers(self) -> set[str]:
        """Return the ids of its samples and patients, those that were left out too."""
        dropped = read_table(self.folder / "prepared" / "dropped.tsv", ["what", "id"])
        left_out = dropped.loc[dropped["what"].str.contains("sample|patient"), "id"].dropna()
        return {*self.cohort.design.index, *self.cohort.design["patient"], *left_out}
