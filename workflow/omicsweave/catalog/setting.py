"""A config key, declared once: validation, defaults, the JSON schema and the docs all read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Setting:
    """One key of the config.

    ``rules`` are JSON Schema keywords. A mapping has either fixed ``keys``, or names that the
    user chooses, ``each`` of one shape. A key whose default is None may be set to null.
    """

    name: str
    default: Any
    meaning: str
    rules: Mapping[str, Any] = field(default_factory=dict)
    keys: tuple["Setting", ...] = ()
    each: "Setting | None" = None
    required: bool = False
    is_file: bool = False

    @property
    def types(self) -> list[str]:
        """The JSON types that the key takes."""
        declared = self.rules.get("type", [])
        return [declared] if isinstance(declared, str) else list(declared)

    def schema(self) -> dict[str, Any]:
        """Return the JSON Schema of this key's value."""
        schema = {"description": self.meaning, **self.rules}
        if self.default is not None:
            schema["default"] = self.default
        elif not self.required:
            schema = self.nullable().rules | {"description": self.meaning}  # type: ignore[operator]
        if self.keys:
            schema["properties"] = {key.name: key.schema() for key in self.keys}
            schema["additionalProperties"] = False
            if required := [key.name for key in self.keys if key.required]:
                schema["required"] = required
        if self.each:
            schema["additionalProperties"] = self.each.schema()
        return schema

    def nullable(self) -> "Setting":
        """Return this key, taking null too."""
        rules = dict(self.rules)
        if self.types and "null" not in self.types:
            rules["type"] = [*self.types, "null"]
        if "enum" in rules and None not in rules["enum"]:
            rules["enum"] = [*rules["enum"], None]
        return replace(self, rules=rules)


def integer(name: str, default: int | None, meaning: str, **rules: Any) -> Setting:
    """Declare a whole number; ``rules`` are JSON Schema keywords such as ``minimum``."""
    return Setting(name, default, meaning, {"type": "integer", **rules})


def number(name: str, default: float | None, meaning: str, **rules: Any) -> Setting:
    """Declare a real number."""
    return Setting(name, default, meaning, {"type": "number", **rules})


def flag(name: str, default: bool | None, meaning: str) -> Setting:
    """Declare a switch."""
    return Setting(name, default, meaning, {"type": "boolean"})


def text(name: str, default: str | None, meaning: str, **rules: Any) -> Setting:
    """Declare free text, such as the name of a column."""
    return Setting(name, default, meaning, {"type": "string", **rules})


def choice(name: str, default: str | None, meaning: str, *options: str) -> Setting:
    """Declare one of a few words; letter case does not matter."""
    return Setting(name, default, meaning, {"type": "string", "enum": list(options)})


def listing(
    name: str, default: list[Any] | None, meaning: str, of: str = "string", **item_rules: Any
) -> Setting:
    """Declare a list of one JSON type; a lone value counts as a list of one."""
    return Setting(name, default, meaning, {"type": "array", "items": {"type": of, **item_rules}})


def group(name: str, meaning: str, *keys: Setting, optional: bool = False) -> Setting:
    """Declare a mapping with fixed keys. Left out, it is None if optional, or else all defaults."""
    return Setting(name, None if optional else {}, meaning, {"type": "object"}, keys=keys)


def named(name: str, meaning: str, each: Setting, optional: bool = False) -> Setting:
    """Declare a mapping from names that the user chooses to values of one shape."""
    return Setting(name, None if optional else {}, meaning, {"type": "object"}, each=each)


def required(setting: Setting) -> Setting:
    """Return the key, as one that may not be left out."""
    return replace(setting, required=True, default=None)
