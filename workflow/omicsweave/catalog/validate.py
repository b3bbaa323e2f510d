"""Check settings against their declaration, fill in the defaults, and put a fault into words."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache, wraps
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from typing_extensions import is_typeddict

from omicsweave.catalog.setting import S, keys_of
from omicsweave.errors import DataError, InputError, suggest

P = ParamSpec("P")
R = TypeVar("R")

TYPE_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    list: "a list",
    dict: "a mapping of keys to values",
}
LIMIT_WORDS = {"ge": "at least", "le": "at most", "gt": "above", "lt": "below"}


def validate(group: type[S], value: Any, place: str = "") -> S:
    """Return ``value`` with its defaults filled in, or raise an `InputError` naming the key."""
    return _check(group, value, (place,) if place else ())


def checked(group: Any) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Check the ``**settings`` of a method's function, and fill in their defaults."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)
        data = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> R:
            given = {name: kwargs.pop(name) for name in data if name in kwargs}
            try:
                settings = validate(group, kwargs, function.__name__)
            except InputError as error:
                raise DataError(str(error)) from None
            return function(*args, **given, **settings)

        # So that help() and notebooks list the settings.
        shown = [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=key.default)
            for n, key in keys_of(group).items()
        ]
        call.__dict__["__signature__"] = signature.replace(parameters=[*data.values(), *shown])
        return call

    return decorate


def forms(hint: Any) -> Iterator[Any]:
    """Yield the alternatives of a type, without their limits."""
    if get_origin(hint) is Annotated:
        yield from forms(get_args(hint)[0])
    elif get_origin(hint) in (Union, UnionType):
        for alternative in get_args(hint):
            yield from forms(alternative)
    else:
        yield hint


def shape(form: Any) -> Any:
    """Return the built-in type of the values of one form."""
    if get_origin(form) is Literal:
        return type(get_args(form)[0])
    return dict if is_typeddict(form) else get_origin(form) or form


def choices(hint: Any) -> list[str]:
    """Return the words that a key may be."""
    literals = (get_args(form) for form in forms(hint) if get_origin(form) is Literal)
    return [word for words in literals for word in words if isinstance(word, str)]


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


def _fault(path: tuple[Any, ...], words: str) -> InputError:
    return InputError(f"{'.'.join(map(str, path)) or 'top level'}: {words}")


def _check(hint: Any, value: Any, path: tuple[Any, ...]) -> Any:
    """Check a value, accepting what can mean only one thing: letter case, a lone item, a bare path.

    Only the keys that were given reach pydantic: building a validator for all is the larger cost.
    """
    shapes = {shape(form): form for form in forms(hint)}
    if Any in shapes or (value is None and NoneType in shapes):
        return value
    if hasattr(value, "tolist"):  # NumPy's and pandas' values, from Python.
        value = value.to_dict() if dict in shapes and hasattr(value, "to_dict") else value.tolist()
    group = shapes[dict] if is_typeddict(shapes.get(dict)) else None
    if value is None and (dict in shapes or list in shapes):
        value = {} if dict in shapes else [] if str not in shapes else None
    elif group and value is True and bool in shapes:
        value = {}
    elif group and isinstance(value, str) and "path" in keys_of(group):
        value = {"path": value}

    if isinstance(value, Mapping) and group:
        return _check_group(group, value, path)
    if isinstance(value, Mapping) and dict in shapes:
        inner = get_args(shapes[dict])[-1]
        return {str(name): _check(inner, item, (*path, name)) for name, item in value.items()}
    listed = isinstance(value, list | tuple | range)
    if list in shapes and (listed or shapes.keys() <= {list, NoneType}):
        items, inner = value if listed else [value], get_args(shapes[list])[0]
        value = [_check(inner, item, (*path, at)) for at, item in enumerate(items)]
    elif isinstance(value, bool) and bool not in shapes:
        raise _fault(path, _expected(hint, value))
    elif isinstance(value, str):
        value = {word.lower(): word for word in choices(hint)}.get(value.strip().lower(), value)
    try:
        return _adapter(hint).validate_python(value)
    except ValidationError as error:
        # A union's every branch complains; one that names a limit is the one that was meant.
        fault = max(error.errors(), key=lambda fault: "ctx" in fault)
        raise _fault(path, _explain(fault, hint)) from None


def _check_group(group: Any, value: Mapping[Any, Any], path: tuple[Any, ...]) -> dict[str, Any]:
    given, whole = _known_keys(group, value, path), {}
    for name, key in keys_of(group).items():
        item: Any = Annotated[key.annotation, *key.metadata] if key.metadata else key.annotation
        if name in given or isinstance(key.default, dict):
            whole[name] = _check(item, given.get(name, key.default), (*path, name))
        else:
            whole[name] = copy(key.default)
    return whole


def _known_keys(group: Any, value: Mapping[Any, Any], path: tuple[Any, ...]) -> dict[str, Any]:
    keys, known = keys_of(group), {}
    for name, item in value.items():
        lower = str(name).lower()
        if name not in keys and (lower not in keys or lower in value):
            raise _fault(path, f"unknown key '{name}'. {suggest(name, keys)}")
        known[name if name in keys else lower] = item
    for name, key in keys.items():
        if key.is_required() and name not in known:
            words = ", ".join(choices(key.annotation))
            options = f" Choose from: {words}." if words else ""
            raise _fault(path, f"the key '{name}' is missing. {key.description}{options}")
    return known


def _explain(fault: Any, hint: Any) -> str:
    found = fault["input"]
    for limit in LIMIT_WORDS.keys() & fault.get("ctx", {}).keys():
        return (
            f"{found!r} is out of range. It must be {LIMIT_WORDS[limit]} {fault['ctx'][limit]:g}."
        )
    if words := choices(hint):
        return f"{found!r} is not allowed. {suggest(found, words)}"
    if fault["type"].endswith(("_type", "_parsing", "_from_float", "literal_error")):
        return _expected(hint, found)
    return f"{found!r} is not allowed. {fault['msg']}."


def _expected(hint: Any, found: Any) -> str:
    shapes = dict.fromkeys(map(shape, forms(hint)))
    wanted = " or ".join(TYPE_WORDS[one] for one in shapes if one in TYPE_WORDS)
    scalar = found is not None and not isinstance(found, dict | list)
    advice = " Put quotes around it." if str in shapes and scalar else ""
    return f"expected {wanted}, found {'nothing' if found is None else repr(found)}.{advice}"
