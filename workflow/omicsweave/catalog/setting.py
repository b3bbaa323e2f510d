"""A setting, declared once: configs, Python calls, the schema and the reference all read it.

A group of settings is a `TypedDict`, so checked settings are plain JSON, and editors and mypy
know their keys::

    class IgcSettings(Settings, total=False):
        fdr: Annotated[float, key(0.05, "Genes are listed below this q-value.", gt=0, le=1)]

A method's keys are ``total=False``, since a caller may leave them out. Checking fills them all in.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import Field
from pydantic.fields import FieldInfo
from typing_extensions import TypedDict

S = TypeVar("S", bound=Mapping[str, Any])


class Settings(TypedDict):
    """The base of every group of settings."""


def key(default: Any, meaning: str, **limits: Any) -> Any:
    """Declare a key. A default of ``...`` makes it required; ``limits`` are pydantic's."""
    return Field(default, description=meaning, **limits)


@cache
def keys_of(*groups: Any) -> dict[str, FieldInfo]:
    """Return each key's ``annotation``, ``default`` and ``description``."""
    hints = (group.__annotations__.items() for group in groups)
    return {name: FieldInfo.from_annotation(hint) for items in hints for name, hint in items}


def pick(group: type[S], values: Mapping[str, Any]) -> S:
    """Return those of some checked ``values`` that belong to one group."""
    return cast(S, {name: values[name] for name in keys_of(group)})
