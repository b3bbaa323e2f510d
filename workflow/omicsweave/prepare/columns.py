"""What a column of the sheet holds, where the config does not say: groups, outcomes, purity."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.numerics.design import MOST_CODES


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Words of a column's name that make its whole numbers the codes of groups, or amounts.
GROUP_WORDS = _vocabulary(
    "centre center site hospital clinic institution institute lab laboratory country region city "
    "batch plate plex run lane chip slide flowcell platform scanner operator cohort study trial "
    "id code arm group class category cluster type subtype race ethnicity histology cage litter"
)
AMOUNT_WORDS = _vocabulary(
    "age year years yrs month months week weeks day days hour hours count counts number n num size "
    "diameter weight height bmi dose score index nodes percent pct mm cm kg mg purity ploidy"
)
#: Words that make a column the time or the event of an endpoint.
OUTCOME = re.compile(
    r"\b(os|dss|css|pfi|pfs|dfs|dfi|rfs|efs|dmfs|mfs|bcss|drfs|ttp|ttr|futime|fustat|vital"
    r"|surv\w*|death|dead|died|deceased|alive|living|event|cens(or\w*)?|follow ?up|last contact"
    r"|fu (time|days|months|years)"
    r"|recur\w*|relaps\w*|progress\w*|disease free|(tumou?r|cancer) status)\b"
)
DURATION = re.compile(r"\b(time|days?|weeks?|months?|years?)\b")
#: Durations that are over before the sample is taken.
PAST = re.compile(r"\b(age|birth|pack|smok\w*|collection|diagnosis year|year of)\b")
PURITY = re.compile(
    r"(?!.*\b(rna|dna)\b).*\b(\w*purity|cellularity|(tumou?r|cancer) (cell )?(content|fraction))\b"
)
#: Columns so named are technical, even if no block declares them as its batch.
BATCH_NAME = re.compile(
    r"(?i)batch|platform|flow.?cell|sentrix|(?<![a-z])(plate|plex|run|lane)(?![a-z])"
)
UNITS = ("days", "weeks", "months", "years")
#: A text column with more levels than this is an id or free text, not an annotation.
MAX_LEVELS = 20
ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}


def words_of(name: str) -> list[str]:
    """Split a name at its punctuation, its digits and the capitals within it."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _phrase(name: str) -> str:
    return " ".join(words_of(name))


def as_groups(column: pd.Series) -> pd.Series:
    """Write a column's numbers as text."""
    if column.dtype != float:
        return column
    return column.map("{:.15g}".format, na_action="ignore").astype("str")


def holds_codes(column: pd.Series, *, adjusted_for: bool) -> bool:
    """Say whether a column's numbers stand for groups.

    Groups can take up any slope, but not the reverse. So a column that is ``adjusted_for`` holds
    codes if it has few values, and stops the run if it has many that all recur.
    """
    if column.dtype != float or (column.dropna() % 1 != 0).any():
        return False
    sizes, words = column.value_counts(), set(words_of(str(column.name)))
    if set(sizes.index) == {0, 1}:
        return True
    amount, recurring = words & AMOUNT_WORDS, 1 < len(sizes) <= sizes.sum() / 2
    if words & GROUP_WORDS and amount <= {"number", "num"}:
        return recurring or adjusted_for
    if not recurring or (amount and not words & GROUP_WORDS):
        return False
    if not adjusted_for or len(sizes) <= MOST_CODES:
        return adjusted_for or len(sizes) == 2
    if (sizes == 1).mean() < 0.15 and len(sizes) <= sizes.sum() / 3:
        raise InputError(
            f"`covariates`: column '{column.name}' holds {len(sizes)} whole numbers, from "
            f"{column.min():g} to {column.max():g}, which may be amounts or the codes of groups. "
            f"Say which, with `types: {{{column.name}: numeric}}` or `categorical`."
        )
    return False


def levels_in_order(column: pd.Series, declared: str | list[str | float]) -> list[str]:
    """Return the levels of an ordinal column: as listed, or else by the number in each."""
    found, place = list(column.dropna().unique()), f"`types.{column.name}`"
    if isinstance(declared, list):
        listed = [(f"{v:.15g}" if isinstance(v, float) else v).casefold() for v in declared]
        if unknown := [level for level in found if level.casefold() not in listed]:
            raise InputError(f"{place} does not list {examples(unknown)}. Add them in their place.")
        spelt = {level.casefold(): level for level in found}
        return [spelt.get(level, level) for level in dict.fromkeys(listed)]

    def rank(level: str) -> tuple[float, str]:
        numbered = re.search(r"(?i)(-?\d+\.?\d*|\b(?:iv|v|i{1,3})(?=[a-c]?\d?$))(.*)", level)
        if numbered is None:
            raise InputError(
                f"{place}: the order of {examples(found, 8)} is not evident. In place of "
                "`ordinal`, list the levels from lowest to highest."
            )
        return ROMAN.get(numbered[1].lower()) or float(numbered[1]), numbered[2].lower()

    return sorted(found, key=rank)


def outcome_columns(sheet: pd.DataFrame, declared: Collection[str]) -> set[str]:
    """Name the columns that hold a time or an event, which no test may take without censoring."""
    names = {name: _phrase(name) for name in sheet}
    found = {name for name, phrase in names.items() if OUTCOME.search(phrase)} | set(declared)
    for name, phrase in names.items():
        column = sheet[name]
        timed = column.dtype == float and column.nunique() > MOST_CODES and not PAST.search(phrase)
        if timed and DURATION.search(phrase):
            events = {
                other
                for other, words in names.items()
                if sheet[other].nunique() == 2 and _stems(words) == _stems(phrase)
            }
            if events or " to " in phrase:
                found |= {name, *events}
        if any(_restates(column, sheet[known]) for known in declared if known in sheet):
            found.add(name)
    return found


def _stems(phrase: str) -> set[str]:
    """Return what the names of a time and its event share: ``treat`` of "years to treatment"."""
    words = set(DURATION.sub("", phrase).split()) - {"to", "status", "flag", "ind", "indicator"}
    return {word[:5] for word in words}


def _restates(column: pd.Series, outcome: pd.Series) -> bool:
    """Say whether a column is an event in other words, or often a time in another unit."""
    both = column.notna() & outcome.notna()
    column, outcome = column[both], outcome[both]
    if len(column) < 10 or column.nunique() < 2:
        return False
    if outcome.nunique() == 2:
        pairs = pd.crosstab(column, outcome).to_numpy() if column.nunique() == 2 else None
        return pairs is not None and np.count_nonzero(pairs) == 2
    if column.dtype != float or outcome.dtype != float or column.nunique() <= MOST_CODES:
        return False
    # Censored patients have the same time for every endpoint.
    factors = (1, 7, 12, 30, 30.4375, 365.25)
    return any(
        np.isclose(a * factor, b, rtol=0.004).mean() > 1 / 3
        for a, b in ((column, outcome), (outcome, column))
        for factor in factors
    )


def annotations_of(
    tumours: pd.DataFrame, wanted: Collection[str | None], unwanted: Collection[str | None]
) -> tuple[str, ...]:
    """Name the ``wanted`` columns, and the others that vary and are no id or free text."""

    def worth_testing(column: pd.Series) -> bool:
        most = np.inf if column.dtype == float else min(MAX_LEVELS, column.count() - 1)
        return 1 < column.nunique() <= most

    return tuple(
        str(name)
        for name, column in tumours.items()
        if name in wanted or (name not in unwanted and worth_testing(column))
    )


def purity_columns(sheet: pd.DataFrame) -> list[str]:
    """Name the columns that are called purity and hold shares, the plainest name first."""
    found = [
        name
        for name in sheet
        if PURITY.match(_phrase(name)) and is_share(sheet[name]) and sheet[name].nunique() > 1
    ]
    return sorted(found, key=lambda name: (_phrase(name) != "purity", -sheet[name].count()))


def is_share(column: pd.Series) -> bool:
    """Say whether a column holds fractions or percentages."""
    return column.dtype == float and bool(column.dropna().between(0, 100).all())


def unit_in_name(name: str) -> str | None:
    """Return the unit of time that a column's name states."""
    words = {word.removesuffix("s") + "s" for word in words_of(name)}
    return next((unit for unit in UNITS if unit in words), None)
