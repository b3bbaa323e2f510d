"""Check a config against its declared keys, and fill in the defaults."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from omicsweave.catalog.setting import Setting
from omicsweave.errors import InputError, suggest

TYPE_WORDS = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "string": "text",
    "array": "a list",
    "object": "a mapping of keys to values",
}
LIMIT_WORDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def validate(setting: Setting, value: Any, place: str = "") -> Any:
    """Return ``value`` with its defaults filled in, or raise an `InputError` naming the key."""
    value = _as_declared(setting, value)
    errors = Draft202012Validator(setting.schema()).iter_errors(value)
    # A misspelt key also shows as a missing one; the misspelling is the useful message.
    if error := min(errors, key=lambda e: e.validator != "additionalProperties", default=None):
        where = ".".join([*filter(None, [place]), *map(str, error.absolute_path)])
        raise InputError(f"{where or 'top level'}: {_explain(error)}")
    return _with_defaults(setting, value)


def _as_declared(setting: Setting, value: Any) -> Any:
    """Accept the spellings that can mean only one thing: letter case, ``1e-3``, a lone item."""
    types = setting.types
    if isinstance(value, Mapping):
        keys = {key.name: key for key in setting.keys}
        tidy = {}
        for name, item in value.items():
            name = str(name)
            if name.lower() in keys and name.lower() not in value:
                name = name.lower()
            inner = keys.get(name, setting.each)
            tidy[name] = _as_declared(inner, item) if inner else item
        return tidy
    if value is None:
        empty = setting.default in ({}, []) and "null" not in types
        return copy.copy(setting.default) if empty else None
    if setting.is_file and isinstance(value, str):
        return {"path": value}
    if "items" in setting.rules and set(types) <= {"array", "null"}:
        item = Setting("item", None, "", setting.rules["items"])
        return [_as_declared(item, one) for one in (value if isinstance(value, list) else [value])]
    if isinstance(value, str):
        options = {str(option).lower(): option for option in setting.rules.get("enum", [])}
        if "string" in types or not NUMBER.fullmatch(value.strip()):
            return options.get(value.strip().lower(), value)
        value = float(value)
    if isinstance(value, float) and value.is_integer() and "integer" in types:
        return int(value)
    return value


def _with_defaults(setting: Setting, value: Any) -> Any:
    if value is True and setting.keys:
        value = {}
    if not isinstance(value, dict):
        return value
    if setting.each:
        return {name: _with_defaults(setting.each, item) for name, item in value.items()}
    if not setting.keys:
        return value
    return {
        key.name: _with_defaults(key, value.get(key.name, copy.deepcopy(key.default)))
        for key in setting.keys
    }


def _explain(error: ValidationError) -> str:
    found, rule, limit = error.instance, str(error.validator), error.validator_value
    schema: Any = error.schema
    if rule == "additionalProperties":
        unknown = next(key for key in found if key not in schema["properties"])
        return f"unknown key '{unknown}'. {suggest(unknown, schema['properties'])}"
    if rule == "required":
        absent = next(key for key in limit if key not in found)
        wanted = schema["properties"][absent]
        options = f" Choose from: {', '.join(wanted['enum'])}." if "enum" in wanted else ""
        return f"the key '{absent}' is missing. {wanted['description']}{options}"
    if rule == "enum":
        return f"{found!r} is not allowed. {suggest(found, filter(None, limit))}"
    if rule in LIMIT_WORDS:
        return f"{found!r} is out of range. It must be {LIMIT_WORDS[rule]} {limit}."
    if rule == "type":
        types = [limit] if isinstance(limit, str) else limit
        wanted = " or ".join(TYPE_WORDS[name] for name in types if name != "null")
        scalar = found is not None and not isinstance(found, dict | list)
        hint = " Put quotes around it." if "string" in types and scalar else ""
        return f"expected {wanted}, found {'nothing' if found is None else repr(found)}.{hint}"
    return f"{error.message}."
