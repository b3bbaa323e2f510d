"""What every saved model holds, so that ``omicsweave predict`` can apply it to a new cohort."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import all_samples, has
from omicsweave.catalog.kinds import EXPRESSION
from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block, Cohort
from omicsweave.errors import DataError, InputError, NotApplicable, examples, warn
from omicsweave.io.model import load_model
from omicsweave.io.output import read_json
from omicsweave.prepare.recipe import FittedRecipe
from omicsweave.runs.job import Job
from omicsweave.runs.result import SUMMARY
from omicsweave.runs.samples import Inputs
from omicsweave.supervised.core.coding import fit_coding
from omicsweave.supervised.core.model import Model
from omicsweave.supervised.core.narrowing import narrowed
from omicsweave.supervised.core.preparation import Preparation, Samples
from omicsweave.supervised.core.study import Design
from omicsweave.supervised.core.transfer import Profile, genes_of, match_features, profile_block
from omicsweave.supervised.methods.ensemble.method import train_ensemble
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.state import from_state, to_state

#: A classifier of clusters learns from this many samples, and this many of each cluster and group.
DRAWN, DRAWN_EACH = 500, 40
FACTS = ("method", "family", "cohort", "run", "trained_on", "with_normals")
#: Kinds that are alike once prepared, so that one can stand in for another.
ALIKE = ((*EXPRESSION, "continuous"), ("intensity", "continuous"), ("copy_number", "continuous"))


@dataclass(frozen=True)
class Saved:
    """An opened model."""

    folder: Path
    #: None for a factor model, whose ``facts`` hold its ``projection``.
    model: Model | None
    preparation: Preparation
    profiles: Mapping[str, Profile]
    #: Its ``method`` and ``family``, what it was trained on, and how it did there.
    facts: Mapping[str, Any]
    #: The risk models of further endpoints.
    endpoints: Mapping[str, "Saved"] = field(default_factory=dict)

    @property
    def verdict(self) -> str | None:
        """For subtypes: ``distinct``, ``overlapping`` or ``none``, if the discovery said."""
        path = self.folder / SUMMARY
        said = {**self.facts, **(read_json(path) if path.is_file() else {})}
        return said.get("verdict") or {True: "distinct", False: "none"}.get(said.get("stable", ""))

    @property
    def unstable(self) -> bool:
        """Whether its clusters did not recur in the discovery, and so are no subtypes."""
        return self.verdict == "none"


def open_model(folder: Path | str) -> Saved:
    """Open the model of a finished run, ``OUTDIR/COHORT/RUN``."""
    folder = Path(folder)
    state = load_model(folder)

    def opened(facts: Mapping[str, Any]) -> Saved:
        model = from_state(facts["model"])
        return Saved(folder, model, model.preparation, model.profiles, facts)

    try:
        facts = state | {key: state[key] for key in FACTS}
        if state["family"] != "factors":
            further = {n: opened(facts | own) for n, own in state.get("endpoints", {}).items()}
            return replace(opened(facts), endpoints=further)
        recipes, profiles = from_state([state["recipes"], state["profiles"]])
        facts["projection"], paired = state["projection"], state.get("paired", False)
        return Saved(folder, None, _projecting(recipes, paired), profiles, facts)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). Copy it again, "
            "or rerun the method."
        ) from None


def _projecting(recipes: Mapping[str, FittedRecipe], paired: bool) -> Preparation:
    return Preparation(recipes, fit_coding(pd.DataFrame()), paired=paired)


def are_alike(*kinds: str) -> bool:
    """Say whether a model of one of these kinds of block can read the other."""
    return len(set(kinds)) == 1 or any(set(kinds) <= set(group) for group in ALIKE)


def shared_blocks(blocks: Mapping[str, Block], other: Cohort | None) -> Mapping[str, Block]:
    """Keep a model to the blocks and features that the cohort which validates it has too."""
    if other is None:
        return blocks
    shared = {}
    for name, block in blocks.items():
        if (theirs := other.blocks.get(name)) and are_alike(block.kind, theirs.kind):
            ours = block.values.columns
            found = has(theirs.values.columns, match_features(theirs, ours, genes_of(block, ours)))
            found = found if block.eligible is None else found & block.eligible
            if found.any():
                shared[name] = replace(block, eligible=found)
    if not shared:
        raise DataError(
            f"`validate_on`: cohort '{other.name}' shares no feature with the blocks "
            f"{examples(blocks, 12)}. Give its blocks the same names and kinds."
        )
    return shared


def fingerprints(ids: pd.Index) -> list[str]:
    """Digest sample ids, so that a model can know its training samples without listing them."""
    return [hashlib.sha256(str(name).encode()).hexdigest()[:12] for name in ids.tolist()]


def _origin(job: Job, samples: pd.Index) -> dict[str, Any]:
    return {
        "cohort": job.cohort.name,
        "run": job.name,
        "trained_on": sorted(fingerprints(samples)),
        "with_normals": bool(has(job.cohort.normals, samples).any()),
    }


def supervised_model(job: Job, result: Supervised) -> dict[str, Any]:
    """Return a predictor, with the performance that validation is held against."""
    performance = result.performance
    overall = performance[(performance["role"] == "model") & performance["class"].isna()]
    columns = ["evaluation", "measure", "estimate", "lower", "upper", "chance", "samples"]
    crossed = result.predictions[result.predictions["repeat"] == 1]
    shares = crossed["label"].value_counts(normalize=True) if result.model.classes else {}
    return _origin(job, pd.Index(crossed["sample"])) | {
        "model": to_state(result.model),
        "performance": overall[columns].to_dict("records"),
        "shares": dict(shares),
        "endpoint": result.facts.get("endpoint"),
        "time_unit": job.cohort.time_unit,
        "endpoints": {name: supervised_model(job, each) for name, each in result.endpoints.items()},
    }


def subtype_model(
    job: Job,
    clusters: pd.Series,
    groups: Mapping[str, pd.Index] | None = None,
    verdict: str | None = None,
) -> dict[str, Any] | None:
    """Return a classifier that assigns new samples to the clusters, or None if none can be learnt.

    ``clusters`` maps each sample to its cluster's name, and ``groups`` has the members of each
    distinct group.
    """
    recipe = replace(job.recipe or Recipe(), impute=True, scale=True, counts=False, indicators=True)
    design = Design(patients=job.cohort.patients, remove=job.cohort.removed)
    clusters, groups = clusters.astype(str), groups or {}
    try:
        blocks = shared_blocks(job.shaping_blocks, job.validation)
        if design.remove is None:
            # The tumours' variances are stored, and those of the drawn samples are not.
            tumours, limit = [job.cohort.tumours], recipe.max_features
            blocks = {name: narrowed(block, tumours, limit) for name, block in blocks.items()}
        drawn = _draw(clusters, groups, job.seed)
        model = train_ensemble(
            blocks, drawn, design=design, groups=groups, recipe=recipe, seed=job.seed
        )
    except (DataError, NotApplicable) as error:
        warn(f"No classifier of these clusters was saved for `omicsweave predict`. {error}")
        return None
    return _origin(job, clusters.index) | {
        "model": to_state(model),
        "shares": dict(clusters.value_counts(normalize=True)),
        "group_shares": {name: len(members) / len(clusters) for name, members in groups.items()},
        "verdict": verdict,
    }


def _draw(clusters: pd.Series, groups: Mapping[str, pd.Index], seed: int) -> pd.Series:
    """Return enough of a large cohort to learn its clusters and groups from."""
    order = clusters.sort_index().sample(frac=1, random_state=seed)
    kept = (np.arange(len(order)) < DRAWN) | (order.groupby(order).cumcount() < DRAWN_EACH)
    for inside in (has(members, order.index) for members in groups.values()):
        kept |= inside & (inside.cumsum() <= DRAWN_EACH)
    return order[kept]


def factor_model(
    job: Job, inputs: Inputs, projection: Mapping[str, Any], minor: Iterable[str]
) -> dict[str, Any]:
    """Return a factor model's ``projection`` with the preparation of its blocks, some ``minor``.

    ``inputs`` come from ``job.inputs(for_new_data=True)``.
    """
    cohort, samples = job.cohort, all_samples(inputs.blocks)
    preparation = _projecting(inputs.recipes, cohort.paired)
    seen = Samples(pd.DataFrame(index=samples), cohort.patients[samples], cohort.removed)
    profiles = {
        name: profile_block(name, job.blocks[name], preparation, seen) for name in inputs.recipes
    }
    for name in minor:
        profiles[name] = replace(profiles[name], minor=True)
    state = {"recipes": to_state(inputs.recipes), "profiles": to_state(profiles)}
    return _origin(job, samples) | state | {"projection": projection, "paired": cohort.paired}
