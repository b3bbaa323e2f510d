"""A finished subtype run, as its interpretation reads it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.colors import is_color_like, to_hex

from omicsweave.errors import suggest, warn
from omicsweave.interpret.clinical import clinical_associations, cohort_variables
from omicsweave.interpret.report.clinical import SIGNIFICANT
from omicsweave.report import style
from omicsweave.runs.job import Finished
from omicsweave.subtypes.settings import Naming

#: Annotations that colour a figure, when the config names none.
SHOWN_ANNOTATIONS = 3


@dataclass(frozen=True)
class SubtypeRun:
    """What the parts of a section share."""

    job: Finished

    @cached_property
    def sizes(self) -> pd.Series:
        """The number of samples in each cluster, in the clusters' order."""
        return pd.Series(self.job.summary["sizes"])

    @cached_property
    def verdict(self) -> str | None:
        """``distinct``, ``overlapping`` or ``none``, from a method that gives one."""
        return self.job.summary.get("verdict")

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """``cluster`` and ``confidence``, by cluster and then from the surest sample down."""
        table = self.job.table("clusters").set_index("sample").sort_index()
        places = self.sizes.index.get_indexer(pd.Index(table["cluster"]))
        return table.iloc[np.lexsort((-table["confidence"].round(6), places))]

    @cached_property
    def labels(self) -> pd.Series:
        """Each sample's subtype, in the order of `clusters`."""
        taken = self.noun in self.job.cohort.samples
        return self.clusters["cluster"].rename(f"{self.noun} found" if taken else self.noun)

    @cached_property
    def noun(self) -> str:
        """What to call a cluster: not a subtype, if it does not recur."""
        return "cluster" if self.verdict == "none" else "subtype"

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Samples x the distinct groups that are no cluster: whether the sample is in the group."""
        samples = self.clusters.index
        if not self.verdict:
            return pd.DataFrame(index=samples)
        members = self.job.table("distinct_groups").groupby("group", sort=False)["sample"]
        new = self.group_verdicts["cluster"].isna()
        return pd.DataFrame({g: samples.isin(own) for g, own in members if new[g]}, samples)

    @cached_property
    def group_verdicts(self) -> pd.DataFrame:
        """A row for every distinct group."""
        if not self.verdict:
            return pd.DataFrame()
        return self.job.table("group_verdicts").set_index("group")

    @cached_property
    def inks(self) -> dict[str, str]:
        """The colours of clusters and groups: the config's, or else the palette in their order."""
        names = [*self.sizes.index, *self.group_verdicts.index]
        inks = dict(zip(names, cycle(style.PALETTE), strict=False))
        given = self.job.pick(Naming)
        for key, colour in given["colours"].items():
            if (name := given["names"].get(key, key)) not in inks:
                warn(f"colours: there is no cluster or group '{key}'. {suggest(key, names)}")
            elif not is_color_like(colour):
                warn(f"colours: '{colour}' is no colour. Give a name, or a code like '#0072B2'.")
            else:
                inks[name] = to_hex(colour)
        return inks

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each subtype's colour."""
        return {name: self.inks[name] for name in self.sizes.index}

    @cached_property
    def variables(self) -> pd.DataFrame:
        """The cohort's annotations, batches and assay availability."""
        return cohort_variables(self.job.cohort)[0]

    @cached_property
    def associations(self) -> pd.DataFrame:
        """The test of the subtypes against each of `variables`."""
        return self.against_sheet(self.labels.to_frame())

    def against_sheet(self, sets: pd.DataFrame) -> pd.DataFrame:
        """Test groupings of the samples against each of `variables`."""
        cohort, blocks, seed = self.job.cohort, self.job.block_names, self.job.seed
        return clinical_associations(sets, cohort, survival=False, blocks=blocks, seed=seed)

    @cached_property
    def planted(self) -> pd.Series | None:
        """The subtypes that a simulated cohort was given, if it has several."""
        truth = self.job.truth("subtypes")
        if truth is None or truth["subtype"].nunique() < 2:
            return None
        return truth.set_index("sample")["subtype"].astype("str").rename("planted subtype")

    @cached_property
    def label(self) -> pd.Series | None:
        """The known class of the clustered samples, if they have two classes or a few more."""
        if self.planted is not None:
            return self.planted.reindex(self.labels.index).dropna()
        if not self.job.cohort.label or self.job.cohort.label_is_measurement:
            return None
        label = self.variables[self.job.cohort.label].reindex(self.labels.index).dropna()
        return label if 2 <= label.nunique() <= min(50, len(label) / 2) else None

    @cached_property
    def shown_annotations(self) -> pd.DataFrame:
        """The label, then the config's ``colour_by`` or else what goes most with the subtypes."""
        cohort, wanted = self.job.cohort, self.job.annotation["colour_by"]
        known = pd.DataFrame({**cohort.samples, **self.variables})
        for name in set(wanted) - set(known.columns):
            warn(f"colour_by: cohort {cohort.name} has no column '{name}'. {suggest(name, known)}")
        names = []
        if self.label is not None:
            names = [self.label.name]
            known = known.assign(**{str(self.label.name): known.get(names[0], self.label)})
        if wanted:
            names = [name for name in dict.fromkeys([*names, *wanted]) if name in known]
            return known[names].dropna(axis=1, how="all")
        tests = self.associations
        leading = tests[tests["q_value"] < SIGNIFICANT].sort_values("strength", ascending=False)
        return known[list(dict.fromkeys([*names, *leading["variable"]]))[:SHOWN_ANNOTATIONS]]

    def partitions(self, table: str, by: str) -> pd.DataFrame:
        """Return a long table of other clusterings as samples x clusterings."""
        long = self.job.table(table)
        wide = long.pivot(index="sample", columns=by, values="cluster")
        return wide.reindex(index=self.labels.index, columns=long[by].unique())
