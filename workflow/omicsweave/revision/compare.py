"""What changed between two results folders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.drivers.result import driver_list
from omicsweave.errors import InputError, examples
from omicsweave.io.genes import current_names
from omicsweave.numerics.agreement import adjusted_rand, best_pairs, match_labels
from omicsweave.results import CohortResults, load
from omicsweave.revision.settings import cohort_settings, run_settings
from omicsweave.runs.result import Result
from omicsweave.wording import count, series

#: Each table's columns, after ``cohort`` and ``run``.
TABLES = {
    "settings": ("setting", "old", "new"),
    "samples": ("sample", "change"),
    "clusters": ("sample", "patient", "old", "new"),
    "drivers": ("gene", "change", "old_rank", "new_rank"),
    "scores": ("old", "new", "correlation"),
    "performance": ("measure", "evaluation", "old", "new"),
}
#: Scores that correlate this well have not changed in any way that matters.
SAME = 0.999
SHOWN = 10
#: A table's name, its rows, and the lines that say them.
Change = tuple[str, pd.DataFrame, list[str]]


@dataclass(frozen=True)
class Changes:
    """The differences between two runs."""

    lines: list[str]
    #: By the names of `TABLES`.
    tables: dict[str, pd.DataFrame]


def compare(old: str | PathLike[str], new: str | PathLike[str]) -> Changes:
    """Compare the cohorts, and their runs, that bear the same names. Samples match by id."""
    before, after = load(old), load(new)
    if len(before) == len(after) == 1:
        before = dict.fromkeys(after, *before.values())
    if not before.keys() & after.keys():
        raise InputError(
            f"{old} has the cohorts {examples(before)}, and {new} has {examples(after)}. None is "
            "in both, so there is nothing to compare."
        )
    lines = _only_in_one("cohort", before, after)
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    for name in (name for name in after if name in before):
        said = _only_in_one("run", before[name].runs, after[name].runs)
        for run, (table, rows, words) in _of_cohort(before[name], after[name]):
            if len(rows):
                parts[table].append(rows.assign(cohort=name, run=run))
            said += [f"{run}: {line}" if run else line for line in words]
        lines += [f"Cohort {name}", *(f"  {line}" for line in said or ["Nothing changed."])]
    tables = {
        name: pd.concat(rows or [pd.DataFrame()]).reindex(columns=["cohort", "run", *TABLES[name]])
        for name, rows in parts.items()
    }
    return Changes(lines, {name: table.reset_index(drop=True) for name, table in tables.items()})


def _only_in_one(noun: str, old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    sides = {"added": new.keys() - old.keys(), "removed": old.keys() - new.keys()}
    return [
        f"{count(len(names), noun)} {change}: {series(sorted(names), SHOWN)}"
        for change, names in sides.items()
        if names
    ]


def _of_cohort(old: CohortResults, new: CohortResults) -> Iterator[tuple[str | None, Change]]:
    yield None, _settings(*cohort_settings(old, new))
    had, has = (dict.fromkeys(results.cohort.samples.index) for results in (old, new))
    rows = [(sample, "removed") for sample in had if sample not in has]
    rows += [(sample, "added") for sample in has if sample not in had]
    table = pd.DataFrame(rows, columns=list(TABLES["samples"]))
    yield None, ("samples", table, _only_in_one("sample", had, has))
    for name, scores in new.cohort.scores.items():
        if name in old.cohort.scores:
            yield f"scores/{name}", _same_scores(old.cohort.scores[name], scores)
    for name, after in new.runs.items():
        if (before := old.runs.get(name)) is None:
            continue
        yield name, _settings(run_settings(before), run_settings(after))
        if before.ok and after.ok and before.method.family == after.method.family:
            for change in _of_run(before, after, new.cohort):
                yield name, change


def _of_run(old: Result, new: Result, cohort: Cohort) -> Iterator[Change]:
    def both(table: str) -> list[pd.DataFrame]:
        return [old.table(table), new.table(table)]

    match new.method.family:
        case "subtypes":
            first, second = (table.set_index("sample")["cluster"] for table in both("clusters"))
            yield _clusters(first, second, cohort.patients)
            yield _settings(*({"verdict": run.summary.get("verdict", "")} for run in (old, new)))
        case "drivers":
            # Results of different releases may spell a gene differently.
            lists = (pd.Index(driver_list(genes), dtype="str") for genes in both("genes"))
            was, now = (current_names(genes, cohort.species) for genes in lists)
            yield _gained_and_lost(was, now, "driver")
        case "factors":
            yield _factors(*(table.set_index("sample") for table in both("scores")))
        case "supervised" if old.has_table("performance") and new.has_table("performance"):
            yield _performance(*both("performance"))
        case "association" if old.has_table("features") and new.has_table("features"):
            was, now = map(_discoveries, both("features"))
            yield _gained_and_lost(was, now, "significant feature")


def _settings(old: Mapping[str, str], new: Mapping[str, str]) -> Change:
    keys = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    rows = [(key, old.get(key) or "not set", new.get(key) or "not set") for key in keys]
    lines = [f"{key}: {before} -> {after}" for key, before, after in rows[: 2 * SHOWN]]
    if len(rows) > 2 * SHOWN:
        lines.append(f"and {count(len(rows) - 2 * SHOWN, 'more setting')}")
    return "settings", pd.DataFrame(rows, columns=list(TABLES["settings"])), lines


def _clusters(old: pd.Series, new: pd.Series, patients: pd.Series) -> Change:
    """Pair the clusters by their members first, so that a new name moves nobody."""
    rows = pd.DataFrame({"old": old, "new": new}).dropna()
    if rows.empty:
        return "clusters", rows, ["no sample was clustered in both runs"]
    former = match_labels(rows["old"], rows["new"])
    moved = rows[rows["new"].map(former) != rows["old"]].rename_axis("sample")
    lines = [f"{was} is now {now}" for now, was in former.items() if now != was]
    if old.nunique() != new.nunique():
        lines.insert(0, f"{old.nunique()} -> {new.nunique()} clusters")
    if len(moved):
        lines.append(
            f"{len(moved):,} of {count(len(rows), 'sample')} changed cluster (adjusted Rand index "
            f"{adjusted_rand(rows['old'], rows['new']):.2f})"
        )
        lines += [
            f"{was} -> {now}: {series(group.index, SHOWN)}"
            for (was, now), group in moved.groupby(["old", "new"])
        ]
    return "clusters", moved.assign(patient=patients.reindex(moved.index)).reset_index(), lines


def _discoveries(table: pd.DataFrame) -> pd.Index:
    if "q_value" not in table or "feature" not in table:
        return pd.Index([])
    return pd.Index(table[table["q_value"] < 0.05].sort_values("q_value")["feature"].unique())


def _gained_and_lost(old: pd.Index, new: pd.Index, noun: str) -> Change:
    sides = {"gained": new.difference(old, sort=False), "lost": old.difference(new, sort=False)}
    lines = [
        f"{count(len(genes), noun)} {change}: {series(genes, SHOWN)}"
        for change, genes in sides.items()
        if len(genes)
    ]
    ranks = {"old_rank": old, "new_rank": new}
    rows = pd.DataFrame({key: pd.Series(range(1, len(on) + 1), on) for key, on in ranks.items()})
    rows = rows[rows["old_rank"] != rows["new_rank"]].sort_values(list(ranks)[::-1])
    change = np.select([rows["old_rank"].isna(), rows["new_rank"].isna()], list(sides), "moved")
    if not lines and len(rows):
        lines.append(f"the same {count(len(new), noun)}, in another order")
    return "drivers", rows.astype("Int64").assign(change=change, gene=rows.index), lines


def _factors(old: pd.DataFrame, new: pd.DataFrame) -> Change:
    """Pair factors one to one by the correlation of their scores, whatever its sign."""
    joined = old.add_prefix("old ").join(new, how="inner")
    every = np.nan_to_num(joined.corr().to_numpy()[: old.shape[1], old.shape[1] :])
    first, second = best_pairs(np.abs(every))
    pairs = {"old": old.columns[first], "new": new.columns[second]}
    rows = pd.DataFrame(pairs | {"correlation": every[first, second]})
    rows = rows[(rows["correlation"] < SAME) | (rows["old"] != rows["new"])]
    lines = [f"{was} -> {now}, r = {r:.2f}" for was, now, r in rows.head(SHOWN).to_numpy()]
    lone = {"old": old.columns.delete(first), "new": new.columns.delete(second)}
    if old.shape[1] != new.shape[1]:
        names = series([*lone["old"], *lone["new"]], SHOWN)
        lines.insert(0, f"{old.shape[1]} -> {new.shape[1]} factors; without a partner: {names}")
    unpaired = [pd.DataFrame({side: names}) for side, names in lone.items()]
    return "scores", pd.concat([rows, *unpaired]), lines


def _same_scores(old: pd.DataFrame, new: pd.DataFrame) -> Change:
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = old.corrwith(new).dropna().sort_values()
    changed = correlations[correlations < SAME]
    rows = pd.DataFrame({"old": changed.index, "new": changed.index, "correlation": changed})
    if changed.empty:
        return "scores", rows, []
    least = f"the most is {changed.index[0]}, r = {changed.iloc[0]:.2f}"
    line = f"{len(changed)} of {count(len(correlations), 'score')} changed; {least}"
    return "scores", rows, [line]


def _performance(old: pd.DataFrame, new: pd.DataFrame) -> Change:
    def overall(table: pd.DataFrame) -> pd.Series:
        rows = table[(table["role"] == "model") & table["class"].isna()]
        several = rows["model"].nunique() > 1
        measure = rows["model"] + ", " + rows["measure"] if several else rows["measure"]
        return rows["estimate"].groupby([measure.rename("measure"), rows["evaluation"]]).first()

    rows = pd.DataFrame({"old": overall(old), "new": overall(new)})
    rows = rows[~np.isclose(rows["old"], rows["new"], atol=5e-4, equal_nan=True)].reset_index()
    lines = [
        f"{measure} ({evaluation}): {before:.3f} -> {after:.3f}".replace("_", " ")
        for measure, evaluation, before, after in rows.head(SHOWN).to_numpy()
    ]
    return "performance", rows, lines
