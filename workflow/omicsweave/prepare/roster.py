"""The sample sheet, joined from its files and keyed by sample."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from omicsweave.config.blocks import Extract, JoinedSheet, SampleTable
from omicsweave.config.cohort import CohortSettings
from omicsweave.errors import InputError, examples
from omicsweave.io.sheet import Sheet, column_of, read_sheet, typed_column
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.names import SAMPLE_LENGTH, barcode, barcode_patient, exact_key, loose_key
from omicsweave.wording import count


@dataclass(frozen=True)
class Roster:
    """The rows of the sheet by sample id, the rule by which names match, and their journal."""

    #: None if the config names no sheet.
    sheet: Sheet | None
    #: Text, indexed by sample id.
    rows: pd.DataFrame
    key: Callable[[str], str]
    journal: Journal

    def column(self, name: str, key: str) -> str:
        """Return the sheet's spelling of the column that the config's ``key`` names."""
        if self.sheet is None:
            raise InputError(f"`{key}` names the column '{name}', but `samples` names no sheet.")
        return column_of(self.sheet, name, key)

    def typed(self, cells: pd.Series, *, needed: bool = False) -> pd.Series:
        """Return a column of the sheet as floats, if it holds numbers."""
        return typed_column(cells, self.sheet, needed=needed) if self.sheet else cells

    def row_names(self, names: Iterable[str]) -> list[str | None]:
        """Return the row that describes each name: its own, or that of its barcode's patient."""
        by_key = {self.key(name): name for name in self.rows.index}
        return [by_key.get(self.key(n)) or by_key.get(barcode_patient(n) or "") for n in names]


def read_roster(settings: CohortSettings, journal: Journal) -> Roster:
    """Read the cohort's sheets."""
    key = loose_key if settings["match_names"] == "loose" else exact_key
    spec = settings["samples"]
    if spec is None:
        return Roster(None, pd.DataFrame(index=pd.Index([], dtype="str")), key, journal)
    sheet = read_sheet(spec)
    for name, other in (spec["join"] or {}).items():
        sheet = _joined(sheet, name, other, key, journal)
    for name, recipe in (spec["extract"] or {}).items():
        sheet = replace(sheet, cells=sheet.cells.assign(**{name: _extracted(sheet, name, recipe)}))
    return _keyed("samples", sheet, spec, key, journal)


def _keyed(
    name: str, sheet: Sheet, spec: SampleTable, key: Callable[[str], str], journal: Journal
) -> Roster:
    if spec["id_column"]:
        sheet = replace(sheet, id_column=column_of(sheet, spec["id_column"], "id_column"))
    ids = sheet.cells[sheet.id_column]
    if unnamed := int(ids.isna().sum()):
        rows = count(unnamed, "row")
        journal.note(f"{sheet.label}: passed over {rows} without a sample id.", "warning")
    cells = sheet.cells[ids.notna()].drop_duplicates()
    ids = cells[sheet.id_column]
    keys = ids.map(key)
    # The vials and aliquots of one TCGA sample share their clinical data.
    repeated = ids.duplicated(keep=False) | (keys.duplicated(keep=False) & ids.map(barcode).isna())
    if repeated.any():
        first = ids[repeated].iloc[0]
        lines = " and ".join(map(str, ids.index[keys == key(first)][:2]))
        raise InputError(
            f"{sheet.label}: the sample id '{first}' is repeated, in rows {lines}. Give each "
            "sample one row and its own id. Mark samples of one person with `patient`; if the ids "
            "are in another column, set `id_column`."
        )
    kept = keys[ids.sort_values().index].drop_duplicates().index
    reading = sheet.reading
    reading.ids, reading.values = f"'{sheet.id_column}'", "every column"
    reading.unused_rows["without an id"] += unnamed
    reading.unused_rows["that repeat a sample"] += len(sheet.cells) - unnamed - len(kept)
    journal.read(name, sheet.label, reading)
    names = [_spelling(one) for one in ids[kept]]
    rows = cells.loc[kept].set_axis(pd.Index(names, dtype="str"))
    return Roster(sheet, rows, key, journal)


def _spelling(name: str) -> str:
    """Keep the sheet's own spelling, unless it is a long or lower-case barcode."""
    return name if len(name) <= SAMPLE_LENGTH and name.isupper() else exact_key(name)


def _joined(
    sheet: Sheet, name: str, spec: JoinedSheet, key: Callable[[str], str], journal: Journal
) -> Sheet:
    other = _keyed(f"samples ({name})", read_sheet(spec), spec, key, journal)
    assert other.sheet is not None
    their_ids = other.sheet.id_column
    shared = their_ids if their_ids in sheet.cells else sheet.id_column
    by = column_of(sheet, spec["by"], "by") if spec["by"] else shared
    rows = other.row_names(sheet.cells[by].fillna(""))
    if not any(rows):
        raise InputError(
            f"{other.sheet.label} shares no id with column '{by}' of {sheet.label}: it has "
            f"{examples(other.rows.index, 3)}, against {examples(sheet.cells[by], 3)}. Set its "
            "`id_column` and `by`."
        )
    added = other.rows.drop(columns=their_ids).reindex(rows).set_axis(sheet.cells.index)
    added = added.rename(columns=lambda col: f"{name}.{col}" if col in sheet.cells else col)
    cells = pd.concat([sheet.cells, added], axis="columns")
    return replace(sheet, cells=cells, decimal=sheet.decimal or other.sheet.decimal)


def _extracted(sheet: Sheet, name: str, recipe: Extract) -> pd.Series:
    place = f"samples.extract.{name}"
    source = column_of(sheet, recipe["from"], place) if recipe["from"] else sheet.id_column
    try:
        pattern = re.compile(recipe["pattern"])
    except re.error as error:
        raise InputError(f"`{place}`: '{recipe['pattern']}' is not valid: {error}.") from None
    found = [pattern.search(cell) for cell in sheet.cells[source].fillna("")]
    if not any(found):
        raise InputError(
            f"`{place}`: the pattern matches nothing in column '{source}', which holds "
            f"{examples(sheet.cells[source], 3)}."
        )
    values = [match[min(1, pattern.groups)] if match else None for match in found]
    return pd.Series(values, sheet.cells.index, dtype="str").replace(recipe["rename"] or {})
