"""A trained model with its preparation, and its calls on new samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from omicsweave.supervised.core.data import COVARIATES, Data, Training
from omicsweave.supervised.core.preparation import Preparation
from omicsweave.supervised.core.study import Study, as_prepared
from omicsweave.supervised.core.transfer import (
    MIN_COVERAGE,
    Profile,
    Received,
    coverage_table,
    new_samples,
    profile_block,
    receive_all,
    sample_checks,
    with_doubt,
)

#: A call with less confidence than this is doubtful.
SURE = 0.7
#: A block with a smaller share of the importance, summed or as a length, is hardly used.
MINOR_SHARE = 0.05
#: A call is doubtful if this share of the scalings that fit the cohort would change it.
SWAYED = 0.1


class Predictor(Protocol):
    """A fitted model. One whose call is not its likeliest class also has ``calls(data)``."""

    def predict(self, data: Data) -> np.ndarray:
        """Return, by sample, each class's probability, or a value, or a risk and its survivals."""


def forecast(predictor: Predictor, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictor's values, and the class that it calls for each sample."""
    values = predictor.predict(data)
    return values, predictor.calls(data) if hasattr(predictor, "calls") else values.argmax(axis=1)


def class_columns(values: np.ndarray, calls: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Return ``predicted``, its probability as ``confidence``, and each class's probability."""
    columns = {
        "predicted": np.array(classes, dtype=object)[calls],
        "confidence": values[np.arange(len(calls)), calls],
    }
    return columns | {f"probability_{name}": values[:, c] for c, name in enumerate(classes)}


@dataclass(frozen=True)
class Calls:
    """A model's verdict on a new cohort."""

    #: By sample: ``predicted`` or ``risk``, ``confidence``, ``coverage``, ``doubtful``, ``reason``.
    predictions: pd.DataFrame
    #: By block: how many of the model's features were found, and the scaling applied.
    coverage: pd.DataFrame
    #: The samples as the model saw them.
    data: Data = field(repr=False)
    #: For each block that was used, the columns of ``data`` that were measured and not estimated.
    measured: Mapping[str, np.ndarray] = field(repr=False)


@dataclass(frozen=True)
class Model:
    """A predictor, and all that is needed to bring new samples to it."""

    preparation: Preparation
    profiles: Mapping[str, Profile]
    predictor: Any
    #: Empty for a risk or a measurement.
    classes: Sequence[str]
    #: For named groups that may overlap, a predictor of not being in each, or being in it.
    groups: Mapping[str, Any] = field(default_factory=dict)
    #: By block, (classes, then groups) x columns: how far each lay from the other training samples,
    #: in standard deviations.
    contrasts: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def trained(
        cls,
        study: Study,
        preparation: Preparation,
        training: Training,
        predictor: Predictor,
        importance: Mapping[str, np.ndarray],
        groups: Mapping[str, tuple[np.ndarray, Predictor]] | None = None,
    ) -> "Model":
        """Wrap a predictor that was fitted on the study's training samples.

        Each of ``groups`` has its members, as 1 or 0, and its predictor.
        """
        samples = study.some(np.flatnonzero(~study.is_test))
        sizes = np.array(
            [[np.linalg.norm(each, q) for q in (1, 2)] for each in importance.values()]
        )
        shares = zip(importance, sizes >= MINOR_SHARE * sizes.sum(axis=0), strict=True)
        major = {name for name, large in shares if large.any()}
        profiles = {
            name: replace(
                profile_block(name, study.blocks[name], preparation, samples, importance.get(name)),
                minor=name not in major,
            )
            for name in preparation.recipes
        }
        coding = replace(preparation.coding, minor=COVARIATES not in major)
        preparation = replace(preparation, coding=coding)
        if not study.classes:
            return cls(preparation, profiles, predictor, [])
        members = np.column_stack([training.y, *(codes for codes, _ in (groups or {}).values())])
        data, told = training.data, {name: each for name, (_, each) in (groups or {}).items()}
        contrasts = {
            name: _contrasts(x, members, data.present[name]) for name, x in data.blocks.items()
        }
        return cls(preparation, profiles, predictor, study.classes, told, contrasts)

    def predict(
        self,
        blocks: Any,
        covariates: pd.DataFrame | None = None,
        *,
        patients: pd.Series | None = None,
        batches: pd.Series | None = None,
        min_coverage: float = MIN_COVERAGE,
        scaling: str = "auto",
    ) -> Calls:
        """Predict every sample of ``blocks``, which may lack blocks and features of the model.

        Parameters
        ----------
        blocks
            Samples x features, named as in training.
        covariates
            Samples x variables; a missing one takes the training mean.
        patients
            Joins a patient's samples. A paired model needs two or more of each patient.
        batches
            Each sample's batch, for a model that was trained with batches.
        min_coverage
            The share of the model's features that a block needs in order to be used.
        scaling
            ``training`` takes the values as they are, ``cohort`` standardises each feature within
            the new samples, ``sample`` shifts and stretches each sample, and ``auto`` chooses.
        """
        prepared = as_prepared(blocks)
        if batches is not None:
            prepared = {name: replace(block, batches=batches) for name, block in prepared.items()}
        samples = new_samples(prepared, covariates, patients)
        received = receive_all(
            prepared, self.preparation, self.profiles, samples, min_coverage, scaling
        )
        frames = {name: each.frame for name, each in received.items() if each.frame is not None}
        data = self.preparation.arrange(frames, samples.sheet)
        table = pd.DataFrame(self.columns(data), index=samples.sheet.index)
        checks = sample_checks(received, self.preparation, self.profiles, samples)
        if "confidence" in table:
            checks = with_doubt(checks, table["confidence"] < SURE, "low confidence")
        swayed = self._swayed(data, received, table)
        checks = with_doubt(checks, swayed, "platform and biology cannot be told apart")
        leading = table.columns[: 3 if "confidence" not in table or "risk" in table else 2]
        table = pd.concat([table[leading], checks, table.drop(columns=leading)], axis=1)
        measured = {name: received[name].measured for name in frames}
        return Calls(table, coverage_table(received), data, measured)

    def columns(self, data: Data) -> dict[str, Any]:
        """Return the calls on prepared samples, as the columns of a table."""
        if not self.classes:
            return self.predictor.columns(data)
        columns = class_columns(*forecast(self.predictor, data), self.classes)
        if hasattr(self.predictor, "columns"):
            columns |= self.predictor.columns(data, self.classes)
        return columns | {f"group_{name}": g.predict(data)[:, 1] for name, g in self.groups.items()}

    def _swayed(
        self, data: Data, received: Mapping[str, Received], table: pd.DataFrame
    ) -> np.ndarray:
        """Mark the samples whose call rests on where the rescaled cohort's means were put."""
        errors = {name: each.errors for name, each in received.items() if len(each.errors)}
        changed = []
        for draw in zip(*errors.values(), strict=True):
            blocks = dict(data.blocks)
            for name, error in zip(errors, draw, strict=True):
                recipe = self.preparation.recipes[name]
                step = error if recipe.scale else error * recipe.scales
                blocks[name] = blocks[name] + data.present[name][:, None] * step
            other = replace(self, groups={}).columns(replace(data, blocks=blocks))
            if "lower" in table:
                moved = abs(other["predicted"] - table["predicted"])
                changed.append(moved > (table["upper"] - table["lower"]) / 2)
            else:
                call = "predicted" if self.classes else "risk_group"
                changed.append(other[call] != table[call])
        return np.mean(changed, axis=0) >= SWAYED if changed else np.zeros(len(table), dtype=bool)


def _contrasts(x: np.ndarray, members: np.ndarray, present: np.ndarray) -> np.ndarray:
    inside, outside = (each.T * present for each in (members, 1 - members))
    sizes = [np.maximum(each.sum(axis=1, keepdims=True), 1) for each in (inside, outside)]
    spreads = np.sqrt(np.einsum("ij,ij->j", x, x) / present.sum())
    return (inside / sizes[0] - outside / sizes[1]) @ x / np.maximum(spreads, 1e-100)
