"""The distinct groups beside the clusters: their verdicts, marks, markers and survival."""

from functools import partial

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.interpret.agreement import closest_levels
from omicsweave.interpret.clinical import TECHNICAL, survival_associations
from omicsweave.interpret.report.clinical import SIGNIFICANT, outlook
from omicsweave.numerics.design import is_numeric
from omicsweave.report.section import Level, Section
from omicsweave.subtypes.report.figures.heatmaps import partition_strips
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.subtypes.report.verdict import Marks, add_histograms, described
from omicsweave.wording import p_text, series

#: The correlations from which a group is taken for a class, and for something technical.
CLASS_FROM, TECHNICAL_FROM = 0.7, 0.6
#: The mean of this many features says how a sample was prepared, more than what it is.
MANY_FEATURES = 200


def add_groups(run: SubtypeRun, section: Section, marks: Marks, markers: pd.DataFrame) -> None:
    """Describe the groups that the consensus found, or say that it found none."""
    job, noun = run.job, run.job.cohort.noun
    section.heading("Distinct groups")
    section.methods(
        "Groups beside the clusters were sought by fitting mixtures of two normal distributions "
        "along independent components of each block and of all together. One was kept if it fitted "
        "better than chance allows and carried over from one half of the patients to the other."
    )
    repeats = run.group_verdicts["cluster"].dropna()
    if run.groups.empty:
        other = " other" * bool(len(repeats))
        section.finding(f"No{other} group of {noun}s stands apart along an axis of its own.")
    if len(repeats):
        pairs = series(f"{group} is nearly {cluster}" for group, cluster in repeats.items())
        section.text(f"Groups that repeat a {run.noun} are not described again: {pairs}.")
    if run.groups.empty:
        return
    table = run.group_verdicts.loc[run.groups.columns].drop(columns="cluster")
    table["marks"] = [", ".join(marks.get(name, [])) for name in table.index]
    tests = run.against_sheet(run.groups.replace({True: "yes", False: "no"}).astype("str"))
    matches = _matches(run, tests)
    table["coincides_with"] = matches["words"]
    table["technical"] = matches["technical"].reindex(table.index, fill_value=False).astype(bool)
    _add_findings(run, section, table, marks)
    first = ["verdict", "size", "marks", "assays", "coincides_with"]
    section.table(
        "group_descriptions",
        table[[*first, *table.columns.drop(first)]],
        "The groups",
        "Groups may overlap. A distinct one has a gap before it; an overlapping one recurs but has "
        "soft borders, as the far end of a gradient has too. One that a single assay shows may be "
        "a batch.",
    )
    strips = run.groups.apply(lambda inside: inside.map({True: inside.name, False: ""}))
    section.figure(
        "groups",
        partial(partition_strips, run.labels, strips, colours=run.inks | {"": "#F0F1F3"}),
        f"The groups within the {run.noun}s",
        f"Each column is a {noun}, coloured in the rows of the groups that it belongs to.",
        run.groups.astype(int).join(run.labels),
    )
    add_histograms(run, section, "group_histograms", table["verdict"])
    if job.cohort.endpoints:
        _add_survival(run, section, table.index[~table["technical"]])
    section.table(
        "group_markers",
        markers,
        "Markers of each group",
        "Each group against all other samples, as for the markers of the clusters.",
        shown=markers.groupby(["cluster", "block"], sort=False).head(5),
    )
    section.write("group_associations", tests)


def _matches(run: SubtypeRun, tests: pd.DataFrame) -> pd.DataFrame:
    """Return, by group, the class, batch or overall level of a block that it coincides with."""
    found = []
    for name, block in run.job.blocks.items():
        if KINDS[block.kind].abundance and block.values.shape[1] >= MANY_FEATURES:
            level = block.values.mean(axis=1).reindex(run.groups.index)
            for group, r in run.groups.astype(float).corrwith(level).dropna().items():
                words = f"a {'high' if r > 0 else 'low'} mean of all {name} features"
                found.append((group, words, True, abs(r)))
    for test in tests[tests["q_value"] < SIGNIFICANT].to_dict("records"):
        if not is_numeric(variable := run.variables[test["variable"]]):
            levels = closest_levels(run.groups[test["score"]].astype(int), variable)
            if 1 in levels.index:
                words = f"{test['variable']} '{levels.at[1, 'level']}'"
                found.append((test["score"], words, test["role"] in TECHNICAL, levels.at[1, "phi"]))
    table = pd.DataFrame(found, columns=["group", "words", "technical", "phi"])
    table = table[table["phi"] >= np.where(table["technical"], TECHNICAL_FROM, CLASS_FROM)]
    table = table.sort_values("phi", ascending=False, kind="stable")
    return table.drop_duplicates("group").set_index("group")


def _add_findings(run: SubtypeRun, section: Section, table: pd.DataFrame, marks: Marks) -> None:
    assays = table["assays"].fillna("")
    several = assays.str.contains(",") | (len(run.job.summary["blocks_used"]) == 1)
    # The quality of a sample's RNA shows in every assay of RNA, and in no other.
    kinds = run.job.cohort.kinds
    others = {name for name in run.job.summary["blocks_used"] if not KINDS[kinds[name]].expression}
    beyond_rna = [not others or not others.isdisjoint(own.split(", ")) for own in assays]
    credible = (several & np.array(beyond_rna)) | table["coincides_with"].notna()
    noted = table[credible & ~table["technical"]]
    # A group that is a known class says most.
    noted = noted.iloc[noted["coincides_with"].isna().argsort(kind="stable")]
    # Nested groups with the same marks are one finding.
    best = noted[~noted["marks"].duplicated() | (noted["marks"] == "")].head(3)
    if len(best):
        named = series(
            described(name, size, marks)
            if pd.isna(like)
            else described(name, size, marks, 1, f"nearly {like}")
            for name, size, like in best[["size", "coincides_with"]].itertuples()
        )
        found = "one group recurs" if len(best) == 1 else "these groups recur"
        level: Level = "headline" if run.job.leading else "result"
        section.finding(f"Beside the {run.noun}s, {found}: {named}.", level)
    for (name, row), own in zip(table.iterrows(), assays, strict=True):
        shown = f"shown by {series(own.split(', '))}" if own else "shown by no assay alone"
        text = f"Group {described(str(name), row['size'], marks, 3)} is {row['verdict']}, {shown}"
        if pd.notna(row["coincides_with"]):
            text += f"; it coincides with {row['coincides_with']}"
        if row["technical"]:
            section.finding(f"{text}, so it is probably technical.", "warning")
        else:
            section.finding(f"{text}.")


def _add_survival(run: SubtypeRun, section: Section, new: pd.Index) -> None:
    cohort, members = run.job.cohort, run.groups.astype(float)
    table = survival_associations(members, cohort, per_sd=False, seed=run.job.seed)
    if table.empty:
        return
    found = table[(table["q_value"] < SIGNIFICANT) & table["score"].isin(new)]
    said = []
    for row in found.sort_values("p_value").drop_duplicates("score").to_dict("records"):
        events = cohort.endpoints[row["endpoint"]]["event"].reindex(members.index)
        own = (events * members[row["score"]]).sum()
        fate = outlook(row["effect"]) if own else "better"
        said.append(
            f"{row['score']} differs in {row['variable']} ({fate}; "
            f"{own:.0f} of the {events.sum():.0f} events; {p_text(row['q_value'], 'q')})"
        )
    names = {"score": "group", "variable": "endpoint", "n": "patients", "effect": "hazard_ratio"}
    table = table[[*names, "lower", "upper", "p_value", "q_value"]]
    if said:
        section.finding(f"Against the other patients, {series(said)}.")
    elif len(new):
        section.finding(f"Survival does not differ detectably in {series(new)}.")
    section.table(
        "group_survival",
        table.rename(columns=names),
        "Survival of each group",
        "A Cox model of each group against the other patients, with the 95% interval of its hazard "
        "ratio. The q-values allow for all groups and endpoints.",
    )
