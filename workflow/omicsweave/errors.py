"""What can go wrong with a user's data, and how it is put into words."""

import difflib
import warnings
from collections.abc import Iterable


class OmicsweaveError(ValueError):
    """A fault that the user can mend. Its message is shown without a traceback."""


class InputError(OmicsweaveError):
    """A fault in a config or an input file: it stops the run before any method starts."""


class DataError(OmicsweaveError):
    """Data and parameters that do not suit each other: that method alone fails."""


class NotApplicable(OmicsweaveError):
    """The cohort lacks what a method needs: that method is skipped."""


class DataWarning(UserWarning):
    """Something a reader of the result must know. It reaches ``summary.json`` and the report."""


def warn(message: str) -> None:
    """Raise a `DataWarning` at the caller's caller."""
    warnings.warn(message, DataWarning, stacklevel=3)


def suggest(word: str, choices: Iterable[object]) -> str:
    """Return a sentence that names the nearest valid choice, or else lists the choices."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    near = difflib.get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.5)
    if near:
        return f"Did you mean '{by_lower[near[0]]}'?"
    return f"Choose from: {examples(by_lower.values(), limit=12)}." if by_lower else ""


def examples(items: Iterable[object], limit: int = 5) -> str:
    """Name the first few items and count the rest: ``'a', 'b' and 3 more``."""
    names = [f"'{item}'" for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
