"""Turn a model's parts into JSON values and arrays, and back. Only listed types are rebuilt."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

from omicsweave.prepare.recipe import FittedRecipe

TYPE_KEY = "$type"
#: The module of each type that a saved model may hold. Their fields are part of the file format.
TYPES = {
    name: f"omicsweave.{module}"
    for module, names in {
        "numerics.classifiers": ("Linear", "KernelRidge"),
        "numerics.forest": ("Forest",),
        "supervised.core.committee": ("Reader", "Pool", "Committee", "Regressor"),
        "supervised.methods.component_models.components": ("Projection", "ComponentClassifier"),
        "supervised.core.batches": ("BatchMeans",),
        "supervised.core.coding": ("Coding",),
        "supervised.core.preparation": ("Preparation",),
        "supervised.core.model": ("Model",),
        "supervised.core.linear_models": ("LinearClassifier", "RiskScore"),
        "supervised.core.transfer": ("Profile",),
        "supervised.methods.diablo.votes": ("Voter", "Vote"),
    }.items()
    for name in names
}


def to_state(value: Any) -> Any:
    """Return what `omicsweave.io.model.save_model` takes."""
    if isinstance(value, str | None):
        return value
    if isinstance(value, FittedRecipe):
        return {TYPE_KEY: "FittedRecipe", **value.state()}
    if is_dataclass(value):
        parts = {field.name: to_state(getattr(value, field.name)) for field in fields(value)}
        return {TYPE_KEY: type(value).__name__, **parts}
    if isinstance(value, Mapping):
        return {key: to_state(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_state(item) for item in value]
    return value


def from_state(state: Any) -> Any:
    """Rebuild what `to_state` was given; tuples come back as lists."""
    if isinstance(state, list):
        return [from_state(item) for item in state]
    if not isinstance(state, Mapping):
        return state
    parts = {key: from_state(item) for key, item in state.items() if key != TYPE_KEY}
    if (name := state.get(TYPE_KEY)) is None:
        return parts
    if name == "FittedRecipe":
        return FittedRecipe.from_state(parts)
    return getattr(import_module(TYPES[name]), name)(**parts)
