"""Whether to trust a prepared cohort: the checks, and their findings in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from omicsweave.catalog.kinds import KINDS
from omicsweave.cohort import Cohort
from omicsweave.errors import examples
from omicsweave.interpret.associations import associate
from omicsweave.interpret.clinical import cohort_variables
from omicsweave.prepare.batch import cross_table
from omicsweave.prepare.components import principal_components, variable_part
from omicsweave.prepare.sex import sex_table
from omicsweave.quality.block_agreement import Agreement, agreements
from omicsweave.quality.samples import duplicates, sample_statistics
from omicsweave.quality.swaps import find_swaps, is_strong, sensitivity, strangers
from omicsweave.wording import count, p_text

#: A sentence and its level.
Finding = tuple[str, Literal["serious", "warning", "result"]]
LEVELS = ("serious", "warning", "result")
#: Strengths from 0 to 1: of a batch on a component, of a batch on the label, and of each sample's
#: mean on the first component.
BATCH_EFFECT, TRACKS_LABEL, DETERMINES_LABEL, OFFSET = 0.4, 0.2, 0.7, 0.95
#: Samples that correlate this well can hardly be two people's.
SAME_SPECIMEN = 0.95
#: The most findings of one sort that get a sentence each.
MAX_SENTENCES = 8


@dataclass(frozen=True)
class Assessment:
    """The result of every check on one cohort."""

    #: By block: each sample's statistics, the tumours' component scores, and their shares.
    samples: dict[str, pd.DataFrame]
    scores: dict[str, pd.DataFrame]
    explained: dict[str, np.ndarray]
    #: Annotations, batches and assays by sample, and the role of each.
    variables: pd.DataFrame
    roles: dict[str, str]
    #: Each block's components against each variable, and each batch against the label.
    associations: pd.DataFrame
    confounding: pd.DataFrame
    agreements: list[Agreement]
    swaps: pd.DataFrame
    duplicates: pd.DataFrame
    sex: pd.DataFrame


def assess(cohort: Cohort) -> Assessment:
    """Run every check."""
    patients = cohort.patients
    variables, roles = cohort_variables(cohort)
    samples, scores, explained, tests, twins = {}, {}, {}, {}, {}
    for name, block in cohort.blocks.items():
        rows = cohort.tumour_rows(block)
        numeric = KINDS[block.kind].ordered and len(rows) > 2
        part = np.empty((len(rows), 0))
        if numeric:
            part = variable_part(block.values.to_numpy(), rows, cohort.variances[name])
        centred = pd.DataFrame(part, block.values.index[rows])
        samples[name] = sample_statistics(block, centred)
        twins[name] = duplicates(block, centred, patients)
        components, explained[name] = principal_components(part)
        names = [f"PC{number + 1}" for number in range(components.shape[1])]
        scores[name] = pd.DataFrame(components, centred.index, names)
        tests[name] = associate(scores[name], variables, patients)
    batches = variables[[name for name, role in roles.items() if role == "batch"]]
    label = variables[[cohort.label] if cohort.label else []]
    with threadpool_limits(1):  # In single precision, the order of a sum would show in the tables.
        found = agreements(cohort)
    return Assessment(
        samples,
        scores,
        explained,
        variables,
        roles,
        by_block(tests),
        # A label may well set normals against tumours, so all samples count here.
        associate(batches, label, None if _varies_within(label, patients) else patients),
        found,
        find_swaps(found, cohort),
        by_block(twins),
        sex_table(cohort),
    )


def _varies_within(label: pd.DataFrame, patients: pd.Series) -> bool:
    return bool((label.groupby(patients).nunique() > 1).any(axis=None))


def flags(assessment: Assessment) -> pd.DataFrame:
    """Return a ``sample`` and a ``flag`` for each doubt about a sample's identity."""
    rows = []
    for one in assessment.swaps.to_dict("records"):
        both = [(one["sample"], one["partner"]), (one["partner"], one["sample"])]
        for sample, other in both if one["finding"] == "swap" else both[:1]:
            rows.append((sample, f"looks like {other} in {one['blocks']}"))
    for block, sample, partner, _ in assessment.duplicates.itertuples(index=False):
        rows += [
            (a, f"very like {b} in {block}") for a, b in ((sample, partner), (partner, sample))
        ]
    for one in assessment.sex[assessment.sex["mismatch"]].to_dict("records"):
        rows.append((one["sample"], f"sex mismatch: looks {one['inferred']} in {one['block']}"))
    return pd.DataFrame(rows, columns=["sample", "flag"])


def by_block(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack tables, with their block in the first column."""
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    return pd.concat(filled, names=["block"]).reset_index(level="block").reset_index(drop=True)


def findings(cohort: Cohort, assessment: Assessment) -> list[Finding]:
    """Return what preparation and the checks found, the most serious first."""
    return list(evidence_for(cohort, assessment))


def evidence_for(cohort: Cohort, assessment: Assessment) -> dict[Finding, str]:
    """Return the `findings`, each with the name of the table or figure that backs it."""
    found = {(one["text"], one["level"]): "readings" for one in cohort.notes["findings"]}
    for check, evidence in (
        (_swaps, "agreement"),
        (_swap_power, "agreement"),
        (_unmapped, "identifier_counts"),
        (_duplicates, "duplicates"),
        (_sex, "sex"),
        (_outliers, "outliers"),
        (_batches, "component_associations"),
        (_confounding, "label_by_batch_1"),
        (_offsets, "distributions"),
    ):
        sentences = list(check(cohort, assessment))
        found |= dict.fromkeys(sentences[:MAX_SENTENCES], evidence)
        if rest := sentences[MAX_SENTENCES:]:
            found[f"The tables hold {len(rest)} more like these.", rest[0][1]] = evidence
    return dict(sorted(found.items(), key=lambda item: LEVELS.index(item[0][1])))


def _swaps(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    for row in assessment.swaps.to_dict("records"):
        sample, partner, _, blocks, against, _ = row.values()
        strong = is_strong(row["evidence"], cohort)
        if row["finding"] == "mislabel":
            text = (
                f"Sample '{sample}' may be mislabelled: in {blocks} it looks like '{partner}', "
                f"judged against {against}."
            )
        else:
            where = f"{blocks}{', against' if ',' in blocks + against else ' or'} {against}"
            text = (
                f"Samples '{sample}' and '{partner}' {'seem to' if strong else 'may'} be swapped "
                f"in {where}: each matches the other's data better than its own."
            )
        if strong:
            yield f"{text} Check their names, or `exclude` them.", "serious"
        else:
            yield f"{text} The evidence is weak: similar {cohort.noun}s can do so.", "warning"
    for sample, (block, other) in strangers(assessment.agreements, assessment.swaps).items():
        if any(_is_flat(sample, name, cohort, assessment) for name in (block, other)):
            continue
        yield (
            f"Sample '{sample}' does not agree with itself between {block} and {other}, nor with "
            "any other sample. One of the two may be someone else's, or have failed.",
            "warning",
        )


def _is_flat(sample: str, block: str, cohort: Cohort, assessment: Assessment) -> bool:
    """Say whether a sample is too quiet in a block to agree with anything, as many genomes are."""
    spread = assessment.samples[block]["q95"] - assessment.samples[block]["q05"]
    return KINDS[cohort.kinds[block]].sparse and bool(spread[sample] < spread.median())


def _swap_power(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    power: dict[str, float] = {}
    for one in assessment.agreements:
        share = sensitivity(one, len(cohort.tumours))
        power |= {block: max(share, power.get(block, 0)) for block in one.blocks}
    if seen := ", ".join(f"{share:.0%} in {name}" for name, share in power.items() if share >= 0.1):
        verdict = "No swap was found. " if assessment.swaps.empty else ""
        yield f"{verdict}Of all possible swaps, the check would catch {seen}.", "result"
    blind = ", ".join(name for name in cohort.blocks if power.get(name, 0) < 0.1)
    if blind and len(cohort.blocks) > 1:
        yield f"Swaps cannot be seen in {blind}: too little agrees with another block.", "result"


def _unmapped(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    lacking: dict[str, list[str]] = {}
    for block, counts in cohort.notes["identifiers"].items():
        total, lost = sum(counts.values()), counts["ambiguous"] + counts["unmapped"]
        if lost and not KINDS[cohort.kinds[block]].germline:
            lacking.setdefault(f"{lost:,} of {total:,}", []).append(block)
    if lacking:
        listed = "; ".join(f"{share} in {', '.join(blocks)}" for share, blocks in lacking.items())
        yield (
            f"Features that name no single gene: {listed}. They stay in the analysis, but out of "
            "enrichment.",
            "result",
        )


def _duplicates(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    for (sample, partner), rows in assessment.duplicates.groupby(["sample", "partner"]):
        r = rows["correlation"].max()
        strong = r > SAME_SPECIMEN or len(rows) > 1
        yield (
            f"Samples '{sample}' and '{partner}' are "
            f"{'near-identical' if strong else 'unusually alike'} in {', '.join(rows['block'])} "
            f"(r = {r:.3f}). If they are one person's, mark them with `patient`; if one specimen "
            "bears both names, `exclude` one.",
            "serious" if strong else "warning",
        )


def _sex(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    table = assessment.sex
    wrong = table[table["mismatch"]]
    for sample, rows in wrong.groupby("sample", sort=False):
        calls = " and ".join(f"{row.inferred} in {row.block}" for row in rows.itertuples())
        first = rows.iloc[0]
        recorded = f"is recorded as {first['recorded']} but " if pd.notna(first["recorded"]) else ""
        opposite = (wrong["block"] == first["block"]) & (wrong["inferred"] != first["inferred"])
        others = examples(wrong["sample"][opposite], 3)
        hint = f" It may be swapped with {others}." if others else ""
        yield f"Sex mismatch: sample '{sample}' {recorded}looks {calls}.{hint}", "serious"
    silent = table[
        (table["recorded"] == "male") & (table["inferred"] == "unclear") & table["y_genes"]
    ]
    if len(silent):
        yield (
            f"Recorded as male, but without clear expression of Y genes: "
            f"{examples(silent['sample'].unique())}. Tumours often lose the Y chromosome.",
            "result",
        )
    if table["recorded"].notna().any() and wrong.empty:
        blocks = ", ".join(table["block"].unique())
        yield f"No sample contradicts its recorded sex in {blocks}.", "result"


def _outliers(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    for block, table in assessment.samples.items():
        flagged = table[table["flag"] != ""].groupby("flag").groups
        if flagged:
            listed = "; ".join(f"{examples(names)} ({flag})" for flag, names in flagged.items())
            total = count(sum(map(len, flagged.values())), "outlying sample")
            yield f"Block '{block}' has {total}, kept in the analysis: {listed}.", "warning"


def _batches(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    for block, facts in cohort.notes.get("batches", {}).items():
        before, after = (
            max(filter(None, facts[when]["r"]), default=0) for when in ("before", "after")
        )
        yield (
            f"Block '{block}' was corrected for '{facts['column']}' with ComBat. The largest "
            f"correlation of a leading component with it went from {before:.2f} to {after:.2f}.",
            "warning" if after > BATCH_EFFECT else "result",
        )
    tests = assessment.associations
    technical = tests["variable"].map(assessment.roles) == "batch"
    strong = tests[technical & (tests["q_value"] < 0.01) & (tests["strength"] > BATCH_EFFECT)]
    strongest = strong.sort_values("strength", ascending=False).drop_duplicates(
        ["block", "variable"]
    )
    for row in strongest.itertuples():
        if cohort.notes.get("batches", {}).get(row.block, {}).get("column") != row.variable:
            yield (
                f"Block '{row.block}': {row.score} follows '{row.variable}' (strength "
                f"{row.strength:.2f}), which is not corrected. If that is technical, name it as "
                "the block's `batch`.",
                "warning",
            )


def tracking_batches(assessment: Assessment) -> pd.DataFrame:
    """Return the tests of those batches that track the label."""
    tests = assessment.confounding
    return tests[(tests["p_value"] < 0.01) & (tests["strength"] > TRACKS_LABEL)]


def label_by_batch(cohort: Cohort, batch: str) -> pd.DataFrame:
    """Count the samples of each batch by label."""
    return cross_table(cohort.samples[batch], cohort.samples[cohort.label])


def _confounding(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    declared = {block.batch for block in cohort.blocks.values()}
    for row in tracking_batches(assessment).itertuples():
        yield (
            f"The batch '{row.score}' tracks the label '{row.variable}' (strength "
            f"{row.strength:.2f}, {p_text(row.p_value)}). "
            + (
                "Tests compare samples within a batch, so they lose power."
                if row.score in declared
                else "It can pass for the label: name it as the `batch` of the blocks it affects."
            ),
            "serious" if row.strength > DETERMINES_LABEL else "warning",
        )


def _offsets(cohort: Cohort, assessment: Assessment) -> Iterator[Finding]:
    for name, scores in assessment.scores.items():
        block, table = cohort.blocks[name], assessment.samples[name].loc[scores.index]
        few = min(len(scores), block.values.shape[1]) < 10 or scores.empty
        if few or not block.measured or KINDS[block.kind].sparse:
            continue
        # An offset moves the low and the high values of a sample alike.
        levels = table[["mean", "q25", "q75"]].dropna()
        r = levels.loc[:, levels.std() > 0].corrwith(scores["PC1"]).abs()
        share = assessment.explained[name][0]
        if len(r) == 3 and r["mean"] > OFFSET and r.min() > 0.8 and share > 0.2:
            yield (
                f"Block '{name}': PC1, with {share:.0%} of the variance, "
                f"follows each sample's mean (|r| = {r['mean']:.2f}). The samples may differ in "
                "loading, and need normalising.",
                "warning",
            )
