"""Read survival times and events from the sheet."""

import re
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.config.cohort import CohortSettings, Survival
from omicsweave.errors import InputError, examples
from omicsweave.io.numbers import NO_NUMBER, is_missing
from omicsweave.io.tables import bare_name
from omicsweave.prepare.roster import Roster
from omicsweave.prepare.selection import among
from omicsweave.wording import count

#: Statuses, as `bare_name` spells them. These say what happened whatever the column is called.
_HAPPENED = (
    "(dead|deceased|died|death|expired|event|recurred|recurrence|recurrent|progressed|progression"
    "|progressivedisease|relapsed?|metastasis)"
)
EVENT = f"{_HAPPENED}((or|and)?{_HAPPENED})*|(dead|died)(of|with)(disease|tumou?r)|dod"
NO_EVENT = (
    f"(still)?alive|living|censor(ed)?|losttofollowup|ned|noevidenceofdisease|(no|not|non){_HAPPENED}"
    f"|(alive)?(disease|tumou?r|{_HAPPENED})free|aliveordeadtumou?rfree"
)
#: These only answer the question that the column's name asks.
YES, NO = r"1([.,]0+)?|true|t|yes|y", r"0([.,]0+)?|false|f|no|n"
#: Names of columns in which "yes" may mean that there was no event.
OPPOSITE = r"censor|\bcens\b|cnsr|alive|living|surviv(ed|or)|free$|\bno (event|relapse|recurrence)"
DEATH_DATES = ("daystodeath", "dateofdeath", "deathdate")
#: What numbers are that all lie within these bounds.
DATES = {"a spreadsheet's dates": (20_000, 60_000), "dates": (19e6, 21e6), "years": (1950, 2100)}


def declared_endpoints(settings: CohortSettings) -> dict[str, tuple[str, Survival]]:
    """Return the config's key and the settings of each endpoint by its name, the main one first."""
    further = settings.get("endpoints") or {}
    if "survival" in further and settings["survival"]:
        raise InputError("`endpoints`: the name 'survival' is the main endpoint's. Choose another.")
    main = {"survival": ("survival", settings["survival"])} if settings["survival"] else {}
    return main | {name: (f"endpoints.{name}", spec) for name, spec in further.items()}


def endpoint_columns(settings: CohortSettings, roster: Roster) -> tuple[str, ...]:
    """Return the sheet's columns with times and events, the main endpoint's time first."""
    columns = (
        roster.column(name, f"{key}.{part}")
        for key, spec in declared_endpoints(settings).values()
        for part in ("time", "event", "follow_up")
        if (name := spec[part])
    )
    return tuple(dict.fromkeys(columns))


def endpoints_of(
    cells: pd.DataFrame, settings: CohortSettings, roster: Roster
) -> dict[str, pd.DataFrame]:
    """Return each endpoint's ``time`` and ``event`` by row, both NaN where either is unusable."""
    return {
        name: _endpoint(cells, spec, roster, key)
        for name, (key, spec) in declared_endpoints(settings).items()
    }


def _endpoint(cells: pd.DataFrame, spec: Survival, roster: Roster, key: str) -> pd.DataFrame:
    """Read the endpoint at the config's ``key``, and account for each row that it leaves out."""
    time = _times(cells, spec["time"], f"{key}.time", roster)
    event_cells = cells[roster.column(spec["event"], f"{key}.event")]
    event = _events(event_cells, spec["event_values"], key)
    dated = _has_death_date(cells, event_cells)
    if spec["follow_up"]:
        dated |= time.notna()
        time = time.where(event == 1, _times(cells, spec["follow_up"], f"{key}.follow_up", roster))
    else:
        _require_censored_times(cells, time, event, key)
    faults = {
        "a negative time": time < 0,
        "an event but no time": (event == 1) & time.isna(),
        "a date of the event, though it is marked as not having happened": (event == 0) & dated,
        "no event and no time of last follow-up": (event == 0) & time.isna(),
        "a time but no event status": time.notna() & event.isna(),
        "neither a time nor a status": time.isna() & event.isna(),
    }
    usable = pd.Series(True, cells.index)
    name = key.removeprefix("endpoints.")
    for fault, marks in faults.items():
        if (marks := marks & usable).any():
            usable &= ~marks
            reason = fault if key == name else f"{name}: {fault}"
            roster.journal.drop(None, "survival", cells.index[marks], reason)
            roster.journal.note(
                f"{count(int(marks.sum()), 'sample')} left out of {name} analyses only, for "
                f"{fault}: {examples(cells.index[marks], 10)}.",
                "result" if fault.startswith("neither") else "warning",
            )
    return pd.DataFrame({"time": time, "event": event}).where(usable)


def _require_censored_times(
    cells: pd.DataFrame, time: pd.Series, event: pd.Series, key: str
) -> None:
    """Stop if times are given for events only: those patients alone would be a false cohort."""
    untimed = time[event == 0].isna()
    if untimed.sum() > max(len(untimed) / 2, 1) and time[event == 1].notna().mean() > 0.5:
        found = [
            name
            for name, column in cells[(event == 0) & time.isna()].items()
            if re.search("follow|lastcontact|lastseen|lastknown", bare_name(str(name)))
            and column.str.fullmatch(r"[\d.,]+").mean() > 0.5
        ]
        raise InputError(
            f"`{key}.time`: {untimed.sum():,} of the {len(untimed):,} patients without an event "
            f"have no time in column '{time.name}'. Name the column with their time to last "
            f"follow-up as `{key}.follow_up`{f', such as {examples(found)}' if found else ''}."
        )


def _times(cells: pd.DataFrame, name: str, key: str, roster: Roster) -> pd.Series:
    column = cells[roster.column(name, key)]
    column = column.mask(is_missing(column, NO_NUMBER))
    time = roster.typed(column.str.replace(r"^0+(\d)", r"\1", regex=True), needed=True)
    remedy = "Give a duration, such as days from diagnosis"
    if time.dtype != float:
        odd = column.dropna()[lambda text: ~text.str.fullmatch(r"-?[\d.,]+")]
        odd = odd if len(odd) else column.dropna()
        place = f"`{key}`: column '{name}' holds '{odd.iloc[0]}' for sample '{odd.index[0]}'"
        if re.match(r"\d+[-/. ]\w+[-/. ]\d+", odd.iloc[0]):
            raise InputError(f"{place}, which is a date, not a number. {remedy}.")
        raise InputError(
            f"{place}, which is not a number. {remedy}, or list the value under the sheet's "
            "`missing_values`."
        )
    for what, (low, high) in DATES.items():
        if time.count() >= 4 and low <= time.min() and time.max() <= high:
            raise InputError(
                f"`{key}`: column '{name}' runs from {time.min():.0f} to {time.max():.0f}, so it "
                f"seems to hold {what}. {remedy}."
            )
    return time


def _meaning(text: str, event: str, no_event: str) -> float:
    return 1 if re.fullmatch(event, text) else 0 if re.fullmatch(no_event, text) else np.nan


def _statuses(cells: pd.Series) -> pd.DataFrame:
    """Return what each status says by its ``code`` and in its ``words``: 1, 0 or NaN."""
    rows = {}
    for cell in sorted(cells.unique()):
        coded = re.fullmatch(r"(\d+) ?:(.*)", cell)
        code, words = coded.groups() if coded else (cell, cell)
        rows[cell] = _meaning(code.lower(), YES, NO), _meaning(bare_name(words), EVENT, NO_EVENT)
    index = pd.Index(list(rows), dtype="str")
    return pd.DataFrame(list(rows.values()), index, ["code", "words"], dtype=float)


def _events(cells: pd.Series, values: list[Any] | None, key: str) -> pd.Series:
    present = ~is_missing(cells, NO_NUMBER)
    statuses = _statuses(cells[present])
    found = f"column '{cells.name}' holds {examples(statuses.index, 8)}"
    if values:
        if not among(cells, values).any():
            raise InputError(f"`{key}.event_values`: {found}, not {examples(values)}.")
        return among(cells, values).astype(float).where(present)
    meanings = statuses["words"].fillna(statuses["code"])
    # Words overrule codes, as in "1:Alive", only if each code keeps one meaning.
    codes = statuses["code"].where(statuses.index.str.contains(":"))
    meanings = meanings.mask(meanings.groupby(codes).transform("nunique") > 1)
    events = cells.map(meanings).astype(float)
    if (unknown := present & events.isna()).any():
        raise InputError(
            f"`{key}.event`: {found}; '{cells[unknown].iloc[0]}' (sample "
            f"'{cells.index[unknown][0]}') is no known status. Use 1/0, TRUE/FALSE or Dead/Alive, "
            f"or list the values that mean an event under `{key}.event_values`."
        )
    answers = {code: cell for cell, code in statuses["code"][statuses["words"].isna()].items()}
    if answers and re.search(OPPOSITE, re.sub(r"[\W_]+", " ", str(cells.name).lower()).strip()):
        yes, no = answers.get(1, "1"), answers.get(0, "0")
        raise InputError(
            f"`{key}.event`: {found}, and by its name '{yes}' may mean that there was no event. "
            f"If so, set `event_values: ['{no}']` under `{key}`; if '{yes}' marks the events, set "
            f"`event_values: ['{yes}']`."
        )
    return events


def _has_death_date(cells: pd.DataFrame, events: pd.Series) -> pd.Series:
    """Mark rows with a date of death, if the event is death from any cause."""
    overall = re.match(r"(os|vital|overall|dead|death|died)", bare_name(str(events.name)))
    living = events.str.contains("(?i)alive|living") | bool(overall)
    dates = cells.loc[:, [bare_name(name) in DEATH_DATES for name in cells.columns]]
    return living & dates.apply(lambda column: ~is_missing(column, NO_NUMBER)).any(axis=1)
