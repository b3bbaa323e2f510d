"""What a family's steps are handed, and what they hand back."""

import inspect
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from omicsweave.catalog import METHODS
from omicsweave.catalog.method import Method, Recipe
from omicsweave.cohort import Block, Cohort
from omicsweave.errors import DataError, DataWarning, warn
from omicsweave.io.output import read_json, read_table
from omicsweave.lazy import method_function
from omicsweave.prepare.recipe import FittedRecipe, fit_recipe

SUMMARY = "summary.json"


@dataclass(frozen=True)
class Output:
    """What a method leaves in its folder."""

    #: Each becomes ``NAME.tsv``, with a named index as its first columns.
    tables: Mapping[str, pd.DataFrame]
    #: Added to ``summary.json``.
    summary: Mapping[str, Any] = field(default_factory=dict)
    #: State for ``omicsweave predict``, as `save_model` takes it.
    model: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Inputs:
    """Blocks that have been through a method's recipe."""

    blocks: dict[str, pd.DataFrame]
    recipes: dict[str, FittedRecipe]

    @property
    def kinds(self) -> dict[str, str]:
        """Each block's kind, after the recipe."""
        return {name: recipe.kind for name, recipe in self.recipes.items()}


@dataclass(frozen=True)
class Job:
    """One run of a method on a prepared cohort: before it ran, or after, for interpretation."""

    cohort: Cohort
    method: Method
    #: ``OUTDIR/COHORT/RUN``.
    folder: Path
    block_names: list[str]
    parameters: Mapping[str, Any]
    recipe: Recipe | None
    seed: int
    uses: list[str]
    threads: int = 1
    #: The config's gene sets, cancer genes and the like. Empty while the method itself runs.
    annotation: Mapping[str, Any] = field(default_factory=dict)
    #: Whether the report leads with this run, and whether its family has others to compare with.
    leading: bool = True
    compared: bool = False

    @classmethod
    def finished(cls, cohort: Cohort, folder: Path, annotation: Mapping[str, Any]) -> "Job":
        """Open a run that has written its summary."""
        summary = read_json(folder / SUMMARY)
        return cls(
            cohort=cohort,
            method=METHODS[summary["method"]],
            folder=folder,
            block_names=summary["blocks"],
            parameters=summary["parameters"],
            recipe=Recipe(**summary["recipe"]) if summary["recipe"] else None,
            seed=summary["seed"],
            uses=summary["uses"],
            annotation=annotation,
        )

    @property
    def name(self) -> str:
        """The run's name."""
        return self.folder.name

    @property
    def blocks(self) -> dict[str, Block]:
        """The prepared blocks that this run uses."""
        return {name: self.cohort.blocks[name] for name in self.block_names}

    def usable_samples(self, candidates: pd.Index | None = None) -> pd.Index:
        """Return the tumours (or ``candidates``) with the assays that the method needs."""
        candidates = self.cohort.tumours if candidates is None else candidates
        assays = self.cohort.assays.loc[candidates, self.block_names]
        usable = candidates[assays.any(axis=1)]
        if self.method.missing_assays:
            return usable
        complete = candidates[assays.all(axis=1)]
        if len(complete) < 3:
            raise DataError(
                f"{len(complete)} samples have all of {', '.join(self.block_names)}. Choose fewer "
                "`blocks`, or a method that takes missing assays."
            )
        if lost := len(usable) - len(complete):
            warn(f"{lost} samples lack an assay and were left out; {len(complete)} remain.")
        return complete

    def inputs(self, samples: pd.Index | None = None, *, for_new_data: bool = False) -> Inputs:
        """Fit the recipe on ``samples`` (by default the usable tumours) and apply it to them."""
        samples = self.usable_samples() if samples is None else samples
        recipes = {
            name: fit_recipe(block, self.recipe or Recipe(), samples, for_new_data=for_new_data)
            for name, block in self.blocks.items()
        }
        blocks = {name: recipes[name].apply(block, samples) for name, block in self.blocks.items()}
        return Inputs(blocks, recipes)

    def call(self, *arguments: Any, **offered: Any) -> Any:
        """Call the method with whichever it takes of its parameters, seed, threads and the rest."""
        function = method_function(self.method.name)
        takes = inspect.signature(function).parameters
        known = {"seed": self.seed, "threads": self.threads, **self.parameters, **offered}
        return function(*arguments, **{key: known[key] for key in known if key in takes})

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The finished run's ``summary.json``."""
        return read_json(self.folder / SUMMARY)

    @property
    def ok(self) -> bool:
        """Whether the finished run has results."""
        return self.summary["status"] == "ok"

    def has_table(self, name: str) -> bool:
        """Say whether the finished run wrote this table."""
        return name in self.summary["tables"]

    def table(self, name: str) -> pd.DataFrame:
        """Read one of the finished run's tables, with ids as text."""
        return read_table(self.folder / f"{name}.tsv", self.summary["tables"][name])

    def upstream(self) -> dict[str, "Job"]:
        """Open the runs that this one reads from, whether or not they ended well."""
        folder = self.folder.parent
        return {
            name: Job.finished(self.cohort, folder / name, self.annotation) for name in self.uses
        }

    def truth(self, name: str) -> pd.DataFrame | None:
        """Read what was planted, ``simulated/truth_NAME.tsv``, if the cohort is simulated."""
        path = self.folder.parent / "simulated" / f"truth_{name}.tsv"
        simulated = self.cohort.notes.get("simulated") and path.is_file()
        return read_table(path, ["sample", "gene", "feature"]) if simulated else None


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather the distinct `DataWarning` messages raised inside; other warnings go to the log."""
    messages: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        show = warnings.showwarning

        def keep(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if not issubclass(category, DataWarning):
                show(message, category, *place, **more)
            elif str(message) not in messages:
                messages.append(str(message))

        warnings.showwarning = keep
        yield messages


def crash_report(error: Exception) -> str:
    """Put an unforeseen error's traceback in the log, and return a sentence for the report.

    It would only recur on a retry, and must not cost the rest of the report. A lack of memory or
    disk may pass, so those are raised again, to fail the job.
    """
    if isinstance(error, OSError | MemoryError):
        raise error
    traceback.print_exception(error)
    return (
        f"omicsweave met a fault of its own ({type(error).__name__}: {error}). Please report it, "
        "with this job's log."
    )
