"""What every saved model holds, so that ``omicsweave predict`` can apply it to a new cohort."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from omicsweave.catalog.method import Recipe
from omicsweave.errors import DataError, NotApplicable, warn
from omicsweave.steps.job import Inputs, Job
from omicsweave.supervised._ensemble import train_ensemble
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.state import to_state
from omicsweave.supervised.study import Design
from omicsweave.supervised.transfer import profile_block


def fingerprints(ids: Iterable[Any]) -> list[str]:
    """Digest sample ids, so that a model can recognise its training samples without listing them."""
    return [hashlib.sha256(str(name).encode()).hexdigest()[:12] for name in ids]


def _origin(job: Job, samples: pd.Index) -> dict[str, Any]:
    return {"cohort": job.cohort.name, "run": job.name, "trained_on": sorted(fingerprints(samples))}


def supervised_model(job: Job, result: Supervised) -> dict[str, Any]:
    """Return a classifier or risk model, with the performance that validation is held against."""
    performance = result.performance
    overall = performance[(performance["role"] == "model") & performance["class"].isna()]
    columns = ["evaluation", "measure", "estimate", "lower", "upper", "samples"]
    crossed = result.predictions[result.predictions["repeat"] == 1]
    shares = crossed["label"].value_counts(normalize=True) if "label" in crossed else {}
    return _origin(job, pd.Index(crossed["sample"])) | {
        "model": to_state(result.model),
        "performance": overall[columns].to_dict("records"),
        "shares": dict(shares),
    }


def subtype_model(job: Job, clusters: pd.Series) -> dict[str, Any] | None:
    """Return a classifier that assigns new samples to the clusters, or None if none can be learnt.

    ``clusters`` maps each sample to its cluster's name.
    """
    recipe = replace(job.recipe or Recipe(), impute=True, scale=True, counts=False, indicators=True)
    design = Design(patients=job.cohort.design["patient"])
    try:
        model = train_ensemble(job.blocks, clusters, design=design, recipe=recipe, seed=job.seed)
    except (DataError, NotApplicable) as error:
        warn(f"No classifier of these clusters was saved for `omicsweave predict`. {error}")
        return None
    shares = clusters.astype(str).value_counts(normalize=True)
    return _origin(job, clusters.index) | {"model": to_state(model), "shares": dict(shares)}


def factor_model(job: Job, inputs: Inputs, projection: Mapping[str, Any]) -> dict[str, Any]:
    """Return a factor model's ``projection`` with the preparation of its blocks.

    ``inputs`` come from ``job.inputs(for_new_data=True)``.
    """
    profiles = {
        name: profile_block(job.blocks[name], recipe, inputs.blocks[name].index)
        for name, recipe in inputs.recipes.items()
    }
    samples = pd.Index({sample for block in inputs.blocks.values() for sample in block.index})
    state = {"recipes": to_state(inputs.recipes), "profiles": to_state(profiles)}
    return _origin(job, samples) | state | {"projection": projection}
