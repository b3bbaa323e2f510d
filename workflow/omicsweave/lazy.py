"""Load a method's module when its function is first asked for, so a job imports only its own."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from omicsweave.catalog import METHODS


def method_function(name: str) -> Callable[..., Any]:
    """Return the function behind a method of the catalog."""
    module = import_module(f"omicsweave.{METHODS[name].family}._{name}")
    return getattr(module, name)


def family_exports(package: str, **others: str) -> tuple[list[str], Callable[[str], Any]]:
    """Return ``__all__`` and ``__getattr__`` for a family's package.

    They offer the family's methods, and ``others``, each given with the module that holds it.
    """
    family = package.rpartition(".")[2]
    modules = {name: f"_{name}" for name, m in METHODS.items() if m.family == family} | others

    def attribute(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return sorted(modules), attribute
