"""What is known of each sample, as the columns that the page lists and plots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from omicsweave.io.output import read_table
from omicsweave.numerics.design import is_numeric
from omicsweave.overview.results import Results
from omicsweave.report import style
from omicsweave.report.figures.scatter import muted_colours
from omicsweave.report.packing import json_array, json_object, json_values, to_json
from omicsweave.runs.job import Finished

#: A text column with more levels is a name or a note, and no use in a plot.
MAX_LEVELS = 40
#: Samples x columns that the page takes. Scores come last, and are the first to go.
MAX_CELLS = 1_000_000
FACTORS = 15


@dataclass(frozen=True)
class Column:
    """A value per sample. One of groups has ``colours``, by level."""

    name: str
    topic: str
    values: pd.Series
    colours: Mapping[Any, str] | None = None

    def codes(self, samples: pd.Index) -> pd.Series:
        """Return the values of these samples; for groups, the number of each one's level."""
        values = self.values.reindex(samples)
        if self.colours is None:
            return values.astype(float)
        return values.map({level: at for at, level in enumerate(self.colours)}).astype(float)

    def json(self, samples: pd.Index) -> str:
        """Write it as the page's script reads a variable."""
        members: dict[str, Any] = {"name": self.name, "topic": self.topic}
        if self.colours is not None:
            members |= {"levels": [*map(str, self.colours)], "colours": [*self.colours.values()]}
        values = json_array(json_values(self.codes(samples), 5))
        return json_object(values=values, **{key: to_json(one) for key, one in members.items()})


def main_grouping(results: Results) -> Column:
    """Return what every gene is summarised by: the subtypes, or else the label; and the normals."""
    cohort = results.cohort
    if (clusters := results.clusters) is not None:
        name, groups, colours = results.cluster_noun, clusters, results.cluster_colours
    elif (labels := cohort.labels) is not None and _is_grouping(labels):
        name, groups, colours = str(labels.name), labels, muted_colours(labels)
    else:
        name, groups, colours = "tissue", pd.Series("all", cohort.tumours), {"all": style.BLUE}
    if len(normals := cohort.normals.difference(groups.index)):
        groups = pd.concat([groups, pd.Series("normal", normals)])
        colours = {**colours, "normal": style.GREY}
    taken = clusters is not None and name in cohort.samples
    return Column(f"{name} found" if taken else name, "Groups", groups, colours)


def sample_columns(results: Results, grouping: Column) -> list[Column]:
    """Return the columns, the grouping first, each under a name of its own."""
    cohort = results.cohort
    found = [grouping, *_groups(results)]
    found += [_prediction(job) for job in results.leading if job.method.family == "supervised"]
    found += _of_table(results.factors.iloc[:, :FACTORS], "Factors")
    found += [*_map(results), *_of_table(cohort.samples, "Sample sheet")]
    for name, scores in cohort.scores.items():
        found += _of_table(scores, name.capitalize())
    named: dict[str, Column] = {}
    for column in found:
        named.setdefault(column.name, column)
    return list(named.values())[: max(40, MAX_CELLS // len(cohort.design))]


def _is_grouping(values: pd.Series) -> bool:
    return not is_numeric(values) and values.nunique() <= MAX_LEVELS


def _of_table(table: pd.DataFrame, topic: str) -> Iterator[Column]:
    for name, values in table.items():
        if is_numeric(values):
            yield Column(str(name), topic, values)
        elif _is_grouping(values):
            yield Column(str(name), topic, values, muted_colours(values.dropna()))


def _groups(results: Results) -> Iterator[Column]:
    if not results.done("subtypes"):
        return
    lead, *others = results.done("subtypes")
    clusters = lead.table("clusters").set_index("sample")
    yield Column("confidence", "Groups", clusters["confidence"])
    for name, members in results.distinct_groups.items():
        inside = clusters.index.to_series().isin(members).map({False: "no", True: "yes"})
        colour = results.group_colours.get(name, style.RED)
        yield Column(f"in {name}", "Groups", inside, {"no": style.LIGHT, "yes": colour})
    for job in others:
        labels = job.table("clusters").set_index("sample")["cluster"]
        yield Column(f"cluster by {job.name}", "Other methods", labels, style.colours(labels))


def _prediction(job: Finished) -> Column:
    table = job.table("predictions")
    name = "risk" if "risk" in table else "predicted"
    title = "risk" if name == "risk" else f"predicted {job.cohort.label}"
    calls = over_repeats(table, name)
    colours = None if is_numeric(calls) else muted_colours([*table["label"].dropna(), *calls])
    return Column(title, "Prediction", calls, colours)


def over_repeats(predictions: pd.DataFrame, name: str) -> pd.Series:
    """Return each sample's mean held-out prediction, or its commonest class."""
    if is_numeric(predictions[name]):
        return predictions.groupby("sample")[name].mean()
    votes = predictions.groupby(["sample", name]).size().sort_values(ascending=False, kind="stable")
    return votes.reset_index(name)[name].groupby("sample").first()


def _map(results: Results) -> Iterator[Column]:
    """Yield the axes of the leading subtypes' first live plot of samples."""
    if (job := results.lead("subtypes")) is None:
        return
    for item in results.sections[job.folder]["items"]:
        if item.get("live") and item["samples"]:
            points = read_table(job.folder / f"{item['source']}.tsv", ["sample"])
            yield from _of_table(points.set_index("sample")[item["live"][:2]], "Map")
            return


def quality_flags(results: Results) -> pd.DataFrame:
    """Return each ``flag`` that the checks raised, with its ``sample``."""
    tables = [pd.DataFrame(columns=["sample", "flag"])]
    for name in ("samples", "flags"):
        if (path := results.folder / "quality" / f"{name}.tsv").is_file():
            table = read_table(path, ["sample", "block", "flag"]).dropna(subset="flag")
            if "block" in table:
                table["flag"] += " (" + table["block"] + ")"
            tables.append(table[["sample", "flag"]])
    return pd.concat(tables).drop_duplicates()
