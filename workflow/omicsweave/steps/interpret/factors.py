"""Say what a run's factors are, and how far the runs of a cohort agree."""

from collections.abc import Sequence

import pandas as pd

from omicsweave.interpret.factors import agreement, match_factors
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.figures.factors import PART_COLOURS
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.report.wording import count, p_text, series
from omicsweave.steps.interpret.clinical import SIGNIFICANT, add_associations
from omicsweave.steps.interpret.factors_diagnostics import add_diagnostics
from omicsweave.steps.interpret.factors_features import add_features
from omicsweave.steps.interpret.factors_run import FactorRun
from omicsweave.steps.interpret.factors_samples import add_samples
from omicsweave.steps.job import Job

FIGURE_FACTORS = 30
#: A factor this strongly tied to a batch or to having an assay is called possibly technical.
TECHNICAL = 0.3
#: From this correlation, two factors count as the same one.
SAME = 0.8


def interpret(job: Job, section: Section) -> None:
    """Write one run's section."""
    run = FactorRun(job)
    _note_pair(run, section)
    _add_truth(run, section)
    if run.scores.shape[1]:
        _add_variance(run, section)
        section.heading("What the factors go with")
        associations = add_associations(job, section, run.scores, noun="factor", figure=run.full)
        _state_associations(run, section, associations)
        add_samples(run, section, associations)
        add_features(run, section)
    else:
        section.finding(
            f"{run.title} found no factor in {series(job.block_names)} "
            f"({count(len(run.scores), 'sample')}): nothing stands out from noise by its rules.",
            "headline",
        )
    add_diagnostics(run, section)


def _note_pair(run: FactorRun, section: Section) -> None:
    job = run.job
    others = [
        name
        for name, kind in job.cohort.kinds.items()
        if kind in job.method.accepts and name not in job.block_names
    ]
    if job.method.max_blocks == 2 and others:
        first_two = job.block_names == job.method.default_blocks(job.cohort.kinds)
        section.finding(
            f"{run.title} takes two blocks. It used {series(job.block_names)}"
            f"{', the first two of the config' if first_two else ''}, and not {series(others)}; "
            "`blocks` picks another pair."
        )


def _add_truth(run: FactorRun, section: Section) -> None:
    if (truth := run.job.truth("factors")) is None or truth.shape[1] < 2:
        return
    found = match_factors(truth.set_index("sample"), run.scores)
    measures = {
        "mean correlation of a planted factor with its best match": found["correlation"].abs(),
        "share of the planted factors' variance that the factors span": found["r_squared"],
    }
    section.fact("truth", {name: values.fillna(0).mean() for name, values in measures.items()})


def _add_variance(run: FactorRun, section: Section) -> None:
    blocks = run.job.table("blocks").set_index("block")
    explained = series(f"{share:.0%} of {name}" for name, share in blocks["explained"].items())
    section.finding(f"{_counts_sentence(run)} They explain {explained}.", "headline")
    section.heading("Variance explained")
    shown = run.shares[run.shares.index.isin(run.ranked[:FIGURE_FACTORS])]
    cut = f" The {len(shown)} strongest are shown." if len(shown) < len(run.shares) else ""
    if run.full:
        section.figure(
            "variance",
            matrix_heatmap(100 * shown, "% of variance", text=True, decimals=1),
            "Variance explained by each factor in each block",
            "A row that is dark across several blocks is variation that those assays share; one "
            f"dark cell is variation of that assay alone.{cut}",
            "variance",
        )
    parts = blocks[list(PART_COLOURS)].clip(lower=0)
    parts = 100 * parts.loc[:, parts.sum() > 0]
    section.figure(
        "variance_parts",
        bar_chart(parts, "% of the block's variance", stacked=True, colours=PART_COLOURS),
        "What each block shares and has alone",
        "Joint factors are active in every block, partial ones in some, individual ones in one. "
        "Where factors are correlated, the parts need not add up to exactly 100%.",
        "blocks",
    )
    if not run.full:
        section.table(
            "variance",
            run.job.table("variance"),
            "Variance explained by each factor in each block",
            f"Per cent of the block's variance.{cut}",
            shown=(100 * shown).rename_axis("factor"),
        )


def _counts_sentence(run: FactorRun) -> str:
    job, parts = run.job, run.job.summary["parts"]
    samples = count(len(run.scores), "sample")
    if len(run.model.blocks) == 1:
        return f"{run.title} found {count(len(run.parts), 'factor')} in {samples}."
    joint = job.summary.get("common", parts["joint"])
    everything = (
        "both blocks" if len(run.model.blocks) == 2 else f"all {len(run.model.blocks)} blocks"
    )
    total = count(joint + parts["partial"] + parts["individual"], "factor")
    kinds = [f"{joint or 'none'} shared by {everything}"]
    kinds += [f"{parts['partial']} by some of them"] if parts["partial"] else []
    kinds.append(f"{parts['individual'] or 'none'} in one block alone")
    unshared = "" if joint or parts["partial"] else "no joint structure, and "
    return f"{run.title} found {unshared}{total} in {samples}: {series(kinds)}."


def _state_associations(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    if table.empty:
        return
    significant = table[table["q_value"] < SIGNIFICANT].sort_values("p_value", kind="stable")
    technical = table["role"].isin(["batch", "assay"])
    suspect = significant[technical[significant.index] & (significant["strength"] >= TECHNICAL)]
    if len(suspect):
        ties = series(_tie(row) for _, row in suspect.drop_duplicates("score").iterrows())
        section.finding(f"Some {run.title} factors may be technical: {ties}.", "warning")
    clinical = significant[~technical[significant.index]].drop_duplicates("variable")
    clinical = clinical[clinical["variable"] != "survival, adjusted"]
    if len(clinical):
        ties = series((_tie(row) for _, row in clinical.iterrows()), limit=5)
        section.finding(f"Among {run.title}'s factors, {ties}.", "headline")
    if not technical.all():
        tested = set(table.loc[~technical, "role"])
        if clinical.empty:
            what = "a clinical variable" + (" or survival" if "survival" in tested else "")
            section.finding(f"No {run.title} factor goes with {what} (q < 0.05).", "headline")
        elif "survival" in tested and "survival" not in set(significant["role"]):
            section.finding(f"No {run.title} factor goes with survival (q < 0.05).", "headline")


def _tie(row: pd.Series) -> str:
    size = f"strength {row['strength']:.2f}"
    if row["role"] == "survival":
        size = f"hazard ratio {row['effect']:.2f} per standard deviation"
    return f"{row['score']} goes with {row['variable']} ({size}, {p_text(row['q_value'], 'q')})"


def compare(jobs: Sequence[Job], section: Section) -> None:
    """Match the factors of every run with those of every other."""
    runs = {job.name: FactorRun(job) for job in sorted(jobs, key=lambda job: not job.leading)}
    counts = [
        {"run": name, "blocks": ", ".join(run.job.block_names), "samples": len(run.scores)}
        | run.job.summary["parts"]
        for name, run in runs.items()
    ]
    section.table(
        "runs",
        pd.DataFrame(counts),
        "Factors found by each run",
        "Joint means active in all the blocks that the run used. O2PLS has one joint factor per "
        "block for each of its common components.",
    )
    scores = {name: run.scores for name, run in runs.items() if run.scores.shape[1]}
    if len(scores) < 2:
        section.finding("Fewer than two runs found any factor, so there is none to compare.")
        return
    table = agreement(scores)
    leader = runs[next(iter(scores))]
    own = table[table["run"] == leader.job.name]
    best = own.pivot(index="factor", columns="other_run", values="correlation").abs()
    best = best.reindex(index=leader.scores.columns, columns=list(scores)[1:])
    repeated = (best >= SAME).any(axis=1)
    alone = f"; none of them finds {series(best.index[~repeated])}" if not repeated.all() else ""
    section.finding(
        f"{repeated.sum()} of {leader.title}'s {count(len(best), 'factor')} are also found by "
        f"another run (correlation of at least {SAME}){alone}.",
        "headline",
    )
    shown = best[best.index.isin(leader.ranked[:FIGURE_FACTORS])]
    section.figure(
        "agreement",
        matrix_heatmap(shown, "Correlation with the best match", limits=(0, 1), text=True),
        f"{leader.title}'s factors in the other runs",
        "A dark row is a factor that does not depend on the method. A pale cell may only mean that "
        "the other run lacks the block, or turns the same space differently: see r_squared below.",
        "agreement",
    )
    section.table(
        "agreement",
        table,
        "Each factor's best match in each other run",
        "On the samples that both runs have. The sign of a correlation is arbitrary. r_squared is "
        "how much of the factor all of the other run's factors predict together.",
        shown=own,
    )
