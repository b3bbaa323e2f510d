"""A run's subtypes against survival, the label, the sample sheet and the batches."""

from functools import partial

import pandas as pd

from omicsweave.interpret.agreement import closest_levels, label_agreement
from omicsweave.interpret.clinical import TECHNICAL, group_profile
from omicsweave.interpret.report.clinical import SIGNIFICANT, show_associations
from omicsweave.interpret.report.outcomes import add_group_survival
from omicsweave.numerics.agreement import class_scores, cross_table
from omicsweave.numerics.design import is_numeric
from omicsweave.report import style
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.wording import count, p_text, series

#: Correlations with a technical variable from which a subtype is that variable, or is partly so.
IS_TECHNICAL, PARTLY_TECHNICAL = 0.7, 0.3
#: Adjusted Rand indices from which clusters match a label closely, or in part.
CLOSE_MATCH, PARTIAL_MATCH = 0.7, 0.1


def add_survival(run: SubtypeRun, section: Section) -> None:
    """Compare survival. With several runs, the headline is left to their comparison."""
    job = run.job
    if job.cohort.survival is None:
        return
    section.heading("Survival")
    if job.summary.get("used_survival"):
        section.finding(
            f"{job.name} used survival to form its {run.noun}s, so a survival test on these "
            "patients would be circular and none was made. Test them in another cohort, with "
            "`omicsweave predict`.",
            "warning",
        )
        return
    add_group_survival(
        section,
        run.labels,
        job.cohort,
        noun=run.noun,
        colours=run.colours,
        level="result" if job.compared else "headline",
        forest=job.leading,
        seed=job.seed,
    )
    if job.compared:
        section.text(
            "These p-values are for this method alone. Report those of the comparison of methods, "
            "which allow for the number tried."
        )


def add_label(run: SubtypeRun, section: Section) -> None:
    """Score the subtypes against the known classes."""
    if (label := run.label) is None:
        return
    scores = label_agreement(label, run.labels)
    section.heading(f"Agreement with {label.name}")
    section.fact("label", scores)
    verdict = _label_verdict(run, str(label.name), scores["ari"])
    matches = closest_levels(run.labels, label)
    mostly = matches[(matches["share_of_group"] > 0.5) & (matches["phi"] >= 0.3)]
    which = series(
        (f"{c} is mostly {mostly.at[c, 'level']}" for c in run.colours if c in mostly.index), 4
    )
    section.finding(
        f"The {run.noun}s {verdict}{': ' * bool(which)}{which}.", "headline", "label_counts"
    )
    section.finding(
        f"The adjusted Rand index is {scores['ari']:z.2f}, accuracy {scores['accuracy']:.2f} (the "
        f"largest class holds {scores['largest_class']:.2f}) and mean F1 {scores['mean_f1']:.2f}, "
        f"on {count(int(scores['n']), 'sample')}."
    )
    section.write("label_agreement", pd.DataFrame([scores]))
    counts = cross_table(label, run.labels)
    counts = counts.loc[style.natural_order(counts.index), [c for c in run.colours if c in counts]]
    counts = counts.rename_axis("class")
    section.write("label_counts", counts)
    if run.job.leading:
        section.figure(
            "label_counts",
            partial(matrix_heatmap, counts, "Samples", text=True, decimals=0),
            f"{label.name} against the {run.noun}s",
            f"Samples of each class (rows) in each {run.noun} (columns). A perfect match has one "
            "dark cell in every row and column.",
            "label_counts",
            paper="subtypes",
        )
    section.table(
        "label_classes",
        class_scores(label, run.labels, match=True),
        "Each class and its cluster",
        "Classes and clusters are paired one to one so that most samples agree. Precision is the "
        "share of the cluster that is of the class, and recall the share of the class that is in "
        "the cluster; a class without a partner scores 0.",
    )


def _label_verdict(run: SubtypeRun, name: str, ari: float) -> str:
    tests = run.associations.set_index("variable")["p_value"]
    p = tests.get(name, float("nan"))
    if p >= SIGNIFICANT:
        return f"are not detectably related to '{name}' ({p_text(p)})"
    if ari >= PARTIAL_MATCH:
        return f"{'closely' if ari >= CLOSE_MATCH else 'partly'} match the classes of '{name}'"
    if p < SIGNIFICANT:
        return f"are associated with '{name}' ({p_text(p)}) but do not reproduce it"
    return f"do not reproduce '{name}'"


def add_clinical(run: SubtypeRun, section: Section) -> None:
    """Test the subtypes against every annotation, and say so if they are technical."""
    table = run.associations
    if table.empty:
        return
    section.heading("Clinical and technical variables")
    show_associations(section, table, run.noun)
    technical = table[table["role"].isin(TECHNICAL)]
    # The few technical variables are a family of their own: a long sheet must not hide a batch.
    suspects = technical[technical["p_value"] * len(technical) < SIGNIFICANT]
    for _, test in suspects.iterrows():
        _add_technical(run, section, test)
    if len(technical) and suspects.empty:
        tested = series(map(_words, technical["variable"]))
        section.finding(f"The {run.noun}s follow no technical variable (tested: {tested}).")
    for row in table.dropna(subset="restates").itertuples():
        section.finding(
            f"'{row.variable}' restates {row.restates}, which the clustering saw, so its link to "
            f"the {run.noun}s is no further evidence for them."
        )
    clinical = table[(table["role"] == "annotation") & table["restates"].isna()]
    found = clinical[clinical["q_value"] < SIGNIFICANT].sort_values("strength", ascending=False)
    if len(found):
        named = (f"'{r.variable}' ({p_text(r.q_value, 'q')})" for r in found.itertuples())
        section.finding(f"The {run.noun}s are associated with {series(named, limit=5)}.")
    elif len(clinical):
        tested = series(clinical["variable"])
        section.finding(f"The {run.noun}s go with no other annotation (tested: {tested}).")
    order = table.sort_values("p_value", kind="stable")["variable"]
    profile = group_profile(run.labels, run.variables[order])
    section.table(
        "profile",
        profile[["variable", "level", *run.colours]],
        f"The samples of each {run.noun}",
        "Counts with their share of the column, or the median with its quartiles. The variables "
        "that differ most come first.",
    )


def _words(variable: str) -> str:
    return f"having {variable[4:]}" if variable.startswith("has ") else variable


def _add_technical(run: SubtypeRun, section: Section, test: pd.Series) -> None:
    """Warn that subtypes follow a batch or an assay, as gravely as the overlap deserves."""
    name, variable = test["variable"], run.variables[test["variable"]]
    evidence = f"strength {test['strength']:.2f}, {p_text(test['p_value'])}"
    remedy = (
        "Run again on the blocks that all patients have, before reading them as biology."
        if test["role"] == "assay"
        else f"Unless {name} was assigned by tumour type, this is not biology: name it under "
        "`remove`, or as the `batch` of the blocks that it affects."
    )
    matches = pd.DataFrame(columns=["phi"])
    if not is_numeric(variable):
        matches = closest_levels(run.labels, variable)
    same = matches[matches["phi"] >= IS_TECHNICAL]
    if len(same):
        row = same.loc[same["phi"].idxmax()]
        what = f"{name} '{row['level']}'"
        if test["role"] == "assay":
            what = f"the patients {'with' if row['level'] == 'yes' else 'without'} {name[4:]}"
        others = f" The same holds for {series(same.index.drop(row.name))}." * (len(same) > 1)
        section.finding(
            f"{run.noun.capitalize()} {row.name} of {run.job.name} is really {what}: these make up "
            f"{row['share_of_group']:.0%} of its samples, and it holds {row['share_of_level']:.0%} "
            f"of them ({evidence}).{others} {remedy}",
            "serious",
        )
    elif test["strength"] >= PARTLY_TECHNICAL:
        largely = test["strength"] >= IS_TECHNICAL
        section.finding(
            f"The {run.noun}s of {run.job.name} {'largely' if largely else 'partly'} follow "
            f"{_words(name)} ({evidence}). {remedy}",
            "serious" if largely else "warning",
        )
    else:
        section.finding(f"The {run.noun}s are weakly associated with {_words(name)} ({evidence}).")
