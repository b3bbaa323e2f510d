"""The report's section on a validation, and a page that sets it before the discovery's."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.errors import examples
from omicsweave.interpret.report.clinical import hazard_text
from omicsweave.interpret.report.outcomes import add_group_survival
from omicsweave.io.model import DESCRIPTION
from omicsweave.io.output import read_json
from omicsweave.predict.calls import Prediction, apply_model
from omicsweave.predict.saved import open_model
from omicsweave.predict.validation import VALIDATION, Validation, endpoint_in, validate
from omicsweave.report import style
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.page import Chapter, Part, Statement, write_page
from omicsweave.report.section import SECTION, Section
from omicsweave.report.writing import writing_section
from omicsweave.supervised.core.transfer import doubts_in_words
from omicsweave.supervised.core.verdicts import leading_measure, own_scores
from omicsweave.supervised.report.performance import (
    WORDS,
    add_calibration_slope,
    add_class_figures,
    add_confusion,
    add_horizons,
    add_interval_plot,
    add_observed,
    scores_in_words,
)
from omicsweave.wording import count, p_text, series

COHORT_COLOURS = {"discovery": style.GREY, VALIDATION: "#222222"}
VERDICTS = {
    "holds": "The model holds",
    "weaker": "The model beats chance, but does clearly worse than in discovery,",
    "chance": "The model is not shown to beat chance",
    "unknown": "The samples are too few or too alike to judge the model",
}
IN_GROUP = (
    "Kapp AV, Tibshirani R (2007). Are clusters found in one dataset present in another dataset? "
    "Biostatistics 8, 9-31."
)


def validate_run(folder: Path, cohort: Cohort, section: Section) -> None:
    """Apply a run's model to the cohort that `validate_on` names, and report how it did."""
    if not (folder / DESCRIPTION).is_file():
        return
    prediction = apply_model(open_model(folder), cohort)
    for name, table in prediction.tables.items():
        if name != "coverage":
            section.write(name, table)
    add_validation(section, prediction)


def write_validation(
    page: Path,
    folder: Path,
    prediction: Prediction,
    warnings: Sequence[str],
    formats: Sequence[str],
) -> list[str]:
    """Write the page, with its tables and figures in ``folder``, and return its opening lines."""
    saved, cohort = prediction.saved, prediction.cohort
    with writing_section(folder / SECTION, formats) as section:
        add_validation(section, prediction)
    origin = f"{saved.facts['run']}, trained on {saved.facts['cohort']}"
    chapters = [
        Chapter("Validation", [Part(f"Cohort {cohort.name}", folder, origin, warnings=warnings)])
    ]
    if (saved.folder / SECTION).is_file() and (saved.folder / "figures").is_dir():
        chapters.append(Chapter("Discovery", [Part(origin, saved.folder)]))
    written = read_json(folder / SECTION)
    findings = [f for f in written["findings"] if f["level"] != "result"]
    opening = [Statement("Validation", f["text"], f["level"], folder) for f in findings]
    cautions = [Statement("Validation", text, "warning", folder) for text in warnings]
    title = f"Validation of {saved.facts['run']} in cohort {cohort.name}"
    write_page(page, title, chapters, [*opening, *cautions])
    lines = [statement.text for statement in opening if not statement.text.startswith("Samples:")]
    return [*lines, *(f"warning: {text}" for text in written["warnings"])]


def add_validation(section: Section, prediction: Prediction) -> None:
    """Say and show how a prediction holds up."""
    found, saved, cohort = validate(prediction), prediction.saved, prediction.cohort
    if seen := found.facts.get("training_samples"):
        section.finding(
            f"{count(len(seen), 'sample has', 'samples have')} the id of a training sample "
            f"({examples(seen, 3)}). If they are the same samples, this validation flatters the "
            "model: list them under `exclude`.",
            "serious",
        )
    section.methods(f"The saved model was applied, without refitting, to cohort {cohort.name}.")
    if "verdict" in found.facts:
        _add_scores(section, cohort, found)
    if "risk" in found.calls:
        _add_risks(section, prediction, found)
    elif found.calls.empty:
        section.finding(f"No sample of cohort {cohort.name} can validate the model.", "warning")
    elif saved.model is None:
        _add_links(section, cohort, found)
    elif saved.model.classes:
        _add_classes(section, prediction, found)
    else:
        add_observed(section, found.calls.reset_index())
    if prediction.checks["doubtful"].any():
        section.finding(f"Samples: {doubts_in_words(prediction.checks)}.", "warning")
    caption = "How many of the model's features each block has, and the scaling applied."
    section.table("coverage", prediction.tables["coverage"], "Feature coverage", caption)


def _verdict(cohort: Cohort, found: Validation) -> str:
    scores = own_scores(found.tables["performance"], VALIDATION)
    samples = count(int(scores["samples"].iloc[0]), "sample")
    return (
        f"{VERDICTS[found.facts['verdict']]} in {cohort.name} ({samples}): "
        f"{scores_in_words(scores)}. In discovery its {WORDS[leading_measure(scores)]} was "
        f"{found.facts['discovery']:.2f}."
    )


def _add_scores(section: Section, cohort: Cohort, found: Validation) -> None:
    section.finding(_verdict(cohort, found), "headline")
    performance = found.tables["performance"]
    names = {"cross_validation": "discovery, cross-validated", "test": "discovery, test set"}
    both = performance[performance["class"].isna()]
    both = both.assign(model=both["evaluation"].replace(names))
    caption = "The same model in the new cohort (blue) and as it was estimated in discovery (grey)."
    add_interval_plot(
        section, "performance", both, "Validation beside discovery", caption, "prediction"
    )
    columns = ["evaluation", "measure", "class", "estimate", "lower", "upper", "samples"]
    caption = "With 95% intervals from resampling patients."
    section.table("performance", performance[columns], "Performance", caption)
    if len(subgroups := found.tables["subgroups"]):
        caption = "Doubtful calls should be the less accurate ones."
        section.table("subgroups", subgroups, "Doubtful calls and the rest", caption)


def _add_classes(section: Section, prediction: Prediction, found: Validation) -> None:
    saved, cohort, calls = prediction.saved, prediction.cohort, found.calls
    discovered, known = saved.facts["family"] == "subtypes", calls.dropna(subset="label")
    noun = "predicted label" if not discovered else "cluster" if saved.unstable else "subtype"
    if "reproducibility" in found.tables:
        _add_recurrence(section, prediction, found, "class" if not discovered else noun)
    if saved.verdict == "overlapping":
        section.finding("These subtypes have soft borders, so expect doubtful calls between them.")
    if "adjusted_rand" in found.facts:
        section.finding(
            f"In {count(found.facts['patients'], 'patient')}, the assigned {noun}s agree with "
            f"'{cohort.label}' with an adjusted Rand index of "
            f"{found.facts['adjusted_rand']:.2f} (0 is chance); matched one to one, "
            f"{found.facts['matched_accuracy']:.0%} coincide.",
            "headline",
        )
        add_confusion(section, known["label"], known["predicted"])
    elif len(known):
        add_class_figures(
            section, known, found.tables["calibration"], f"'{cohort.label}' in {cohort.name}"
        )
    shares = found.tables["shares"]
    shares = shares.loc[style.natural_order(shares.index)]
    section.figure(
        "shares",
        partial(bar_chart, shares, "Share of samples", colours=COHORT_COLOURS),
        "Classes in the two cohorts",
        "The training labels beside the new calls. A class that swells or vanishes may be real, "
        "or may come from a difference between platforms.",
        shares,
    )
    add_group_survival(section, calls["predicted"], cohort, noun=noun, level="headline")


def _add_recurrence(section: Section, prediction: Prediction, found: Validation, noun: str) -> None:
    table, discovered = found.tables["reproducibility"], noun != "class"
    for kind, part in table.groupby("kind"):
        one = "distinct group" if kind == "group" else noun
        many, recurs = "classes" if one == "class" else None, part["recurs"]
        held, lost = (series(part.loc[side, "name"], 10) for side in (recurs, ~recurs))
        section.finding(
            f"Of {count(len(part), one, many)}, {part['recurs'].sum()} recurred in "
            f"{prediction.cohort.name}{f' ({held}; not {lost})' if held and lost else ''}, as did "
            f"{part['markers_recurring'].sum():,} of their {part['markers'].sum():,} markers.",
            "headline" if discovered else "result",
        )
    section.methods(
        "A class was said to recur if its in-group proportion exceeded that of classes cut by "
        "permuted contrasts, and at least half of its markers correlated with the sum of the "
        "others (both at a false discovery rate of 5%).",
        [IN_GROUP],
    )
    caption = (
        "The in-group proportion is the share of patients whose nearest neighbour got the same "
        "call. A class recurs if that beats chance and at least half of its markers recur."
    )
    section.table("reproducibility", table, "What recurs", caption)
    caption = "A marker recurs if, in the new cohort, it follows the other markers of its class."
    markers = found.tables["markers"]
    section.table("markers", markers, "The markers", caption, shown=markers.groupby("name").head(5))


def _add_risks(section: Section, prediction: Prediction, found: Validation) -> None:
    cohort = prediction.cohort
    if found.calls.empty:
        section.finding("No patient has the event, so the risks cannot be validated.", "warning")
    else:
        add_calibration_slope(section, found.calls)
        add_horizons(
            section, found.tables["horizons"], found.tables["calibration"], cohort.time_unit
        )
        # The first name in the alphabet is the reference of the hazard ratio.
        names = {"low": "below median", "high": "over median"}
        colours = {names["low"]: style.BLUE, names["high"]: style.RED}
        groups = found.calls["risk_group"].map(names)
        own = filter(None, [endpoint_in(cohort, prediction.saved)])
        add_group_survival(
            section, groups, cohort, noun="risk group", colours=colours, endpoints=own
        )
    for name, further in found.endpoints.items():
        if "verdict" in further.facts:
            section.finding(f"For {name}: {_verdict(cohort, further)}", "headline")
            for kind, table in further.tables.items():
                section.write(f"{kind}_{name}", table)


def _add_links(section: Section, cohort: Cohort, found: Validation) -> None:
    both = found.tables["recurrence"]
    names = both["score"] + " with " + both["outcome"].replace("label", "the label")
    pairs = []
    for name, row in zip(names, both.itertuples(), strict=True):
        ratios = f"{hazard_text(row.effect)}; in discovery, {hazard_text(row.effect_discovery)}; "
        if row.recurs:
            pairs.append(f"{name} ({ratios * (row.outcome != 'label')}{p_text(row.q_value, 'q')})")
    if both.empty:
        section.finding(
            "The discovery reported no link between a factor and an outcome of cohort "
            f"{cohort.name}, so there is none to confirm.",
            "headline",
        )
    else:
        section.finding(
            f"Of the discovery's {count(len(both), 'link')} between a factor and an outcome, "
            f"{len(pairs)} held here{': ' + series(pairs, 4) if pairs else ''}.",
            "headline",
        )
        strengths = {"discovery": both["strength_discovery"], VALIDATION: both["strength"]}
        bars = pd.DataFrame(strengths).set_axis(names).head(20)
        section.figure(
            "recurrence",
            partial(bar_chart, bars, "Strength", colours=COHORT_COLOURS),
            "The discovery's links in both cohorts",
            "Strength runs from 0 (unrelated) to 1. Links that were picked as significant tend to "
            "weaken in a new cohort.",
            "recurrence",
        )
        caption = "A link recurs if its q-value here is under 0.05 and its direction is kept."
        section.table("recurrence", both, "The discovery's links", caption)
    caption = "Each projected factor against each variable. A link seen only here is a new claim."
    table = found.tables["associations"]
    section.table("associations", table, "Associations in the new cohort", caption)
