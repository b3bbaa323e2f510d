"""Say what a run's factors are, and how far the runs of a cohort agree."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from omicsweave.factors.analysis import REAL_SHARE, RECURS
from omicsweave.factors.reading import agreement, match_factors
from omicsweave.factors.report.clinical import add_clinical
from omicsweave.factors.report.diagnostics import add_diagnostics
from omicsweave.factors.report.features import add_features
from omicsweave.factors.report.figures.factors import PART_COLOURS
from omicsweave.factors.report.meaning import state_meaning
from omicsweave.factors.report.run import FactorRun
from omicsweave.factors.report.samples import add_samples
from omicsweave.interpret.report.scores import add_score_links
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

#: From this correlation, two factors count as the same one.
SAME = 0.8


def interpret(job: Finished, section: Section) -> None:
    """Write one run's section."""
    run = FactorRun(job)
    _note_pair(run, section)
    _add_truth(run, section)
    if run.scores.shape[1]:
        _add_variance(run, section)
        associations = add_clinical(run, section)
        links = add_score_links(job, section, run.scores[run.ranked], noun="factor")
        add_samples(run, section, associations)
        state_meaning(run, section, associations, add_features(run, section), links)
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
    explained = series(f"{share:.0%} in {name}" for name, share in blocks["explained"].items())
    subject = "it explains" if len(run.parts) == 1 else "they explain"
    section.heading("Variance explained")
    section.finding(f"{_counts_sentence(run)} Of the variance, {subject} {explained}.")
    _add_main(run, section)
    shown = run.shares.loc[run.shown].rename(lambda name: name + " *" * (name in run.main))
    cut = " Main factors come first, with a star."
    cut += f" The first {len(shown)} are shown." if len(shown) < len(run.shares) else ""
    title = "Variance explained by each factor in each block"
    if run.full:
        section.figure(
            "variance",
            partial(
                matrix_heatmap, 100 * shown.clip(lower=0), "% of variance", text=True, decimals=1
            ),
            title,
            "A row that is dark across several blocks is variation that those assays share; one "
            f"dark cell is variation of that assay alone.{cut}",
            "variance",
            paper="factors",
        )
    parts = blocks[list(PART_COLOURS)].clip(lower=0)
    parts = 100 * parts.loc[:, parts.sum() > 0]
    section.figure(
        "variance_parts",
        partial(bar_chart, parts, "% of the block's variance", stacked=True, colours=PART_COLOURS),
        "What each block shares and has alone",
        "Joint factors are active in every block, partial ones in some, individual ones in one. "
        "Where factors are correlated, the parts need not add up to exactly 100%.",
        "blocks",
    )
    if not run.full:
        section.own_tables(run.job, {"variance": (title, "As a share of the block's variance.")})


def _add_main(run: FactorRun, section: Section) -> None:
    rule = f"explain {REAL_SHARE:.0%} of an assay"
    if run.factors["recurrence"].notna().any():
        rule = f"recur in halves of the patients and {rule}"
        section.methods(
            "The method was refitted to two disjoint halves of the patients. A main factor's "
            f"versions from the two correlated at {RECURS} or more, and it explained at least "
            f"{REAL_SHARE:.0%} of a block's variance."
        )
    else:
        section.text("The cohort is too small to test whether the factors recur in its halves.")
    if run.job.cohort.paired:
        section.methods("Each patient's mean was first subtracted from their samples.")
        section.text(
            "These are factors of the change within a patient. To be scored, a new patient needs "
            "several samples, taken as in this study."
        )
    if not run.main:
        section.finding(f"No factor is a main one: none can be said to {rule}.", "headline")
        return
    shared = [
        f"{f} ({run.factors.at[f, 'blocks']})" for f in run.main if run.parts[f] != "individual"
    ]
    sharing = f" Shared by assays: {series(shared, 8)}." if shared else " None is shared by assays."
    section.finding(
        f"Main factors, which {rule}: {len(run.main)} of {len(run.parts)}."
        + sharing * (len(run.model.blocks) > 1)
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


def compare(jobs: Sequence[Finished], section: Section) -> None:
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
    best = best.reindex(index=leader.main or leader.ranked, columns=list(scores)[1:])
    noun = "main factor" if leader.main else "factor"
    repeated = (best >= SAME).any(axis=1)
    alone = f"; none of them finds {series(best.index[~repeated])}" if not repeated.all() else ""
    section.finding(
        f"{repeated.sum()} of {leader.title}'s {count(len(best), noun)} are also found by "
        f"another run (correlation of at least {SAME}){alone}.",
        "headline",
    )
    shown = best[best.index.isin(leader.shown)]
    section.figure(
        "agreement",
        partial(matrix_heatmap, shown, "Correlation with the best match", limits=(0, 1), text=True),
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
