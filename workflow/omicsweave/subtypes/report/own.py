"""The tables and figures that only some subtype methods have."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from omicsweave.interpret.agreement import renamed_after
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.figures.lines import line_chart
from omicsweave.report.section import Section
from omicsweave.subtypes.report.figures.heatmaps import partition_strips
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.wording import count, series

#: The adjusted Rand index below which another setting gives other subtypes.
CHANGED = 0.7

#: Title and caption of the tables that need no figure or sentence.
PLAIN_TABLES = {
    "k_choice": ("Each number of clusters", "The numbers behind the choice of k."),
    "chains": (
        "The chains of the sampler",
        "ARI compares a chain's clusters with those of all chains pooled. Chains that "
        "settled elsewhere are not used.",
    ),
    "nodes": (
        "The nodes of the autoencoder",
        "Each node's Cox p-value against survival, and whether it was kept for clustering.",
    ),
    "deviance": (
        "How well each block is fitted",
        "The share of the block's deviance that the latent factors explain, and how many of its "
        "features were selected.",
    ),
}


def add_own_tables(run: SubtypeRun, section: Section) -> None:
    """Show whichever of the methods' own tables this run wrote."""
    job = run.job
    section.heading("Diagnostics of the method", folded=True)
    for name, add in SHOWN.items():
        if job.has_table(name) and len(table := job.table(name)):
            add(run, section, table)
    section.own_tables(job, PLAIN_TABLES)


def _sensitivity(run: SubtypeRun, section: Section, table: pd.DataFrame) -> None:
    ari = table["ari"].set_axis(table["parameter"] + " = " + table["value"].astype(str))
    changed = ari.index[ari < CHANGED]
    section.finding(
        f"The {run.noun}s of {run.job.name} depend on its parameters: they change with "
        f"{series(changed, limit=4)} (adjusted Rand index down to {ari.min():.2f})."
        if len(changed)
        else f"The {run.noun}s hold under {count(len(ari), 'other setting')} of the parameters "
        f"(adjusted Rand index at least {ari.min():.2f}).",
        "warning" if len(changed) > len(ari) / 2 else "result",
    )
    section.figure(
        "sensitivity",
        partial(bar_chart, ari, "Adjusted Rand index with the result", reference=1),
        "Dependence on the parameters",
        "The method was run again with one parameter changed. A bar that reaches 1 gave the same "
        "clusters.",
        "sensitivity",
    )


def _adherence(run: SubtypeRun, section: Section, table: pd.DataFrame) -> None:
    best, worst = (table.loc[at] for at in (table["alpha"].idxmax(), table["alpha"].idxmin()))
    section.finding(
        f"Adherence to the overall clusters runs from {worst['alpha']:.2f} ({worst['block']}) to "
        f"{best['alpha']:.2f} ({best['block']}); chance is {1 / run.job.summary['k']:.2f}."
    )
    section.table(
        "adherence",
        table,
        "Adherence of each block",
        "Alpha is the probability that a sample's cluster in the block is its overall one, with a "
        "95% credible interval. Adjusted rescales it from 0 (chance) to 1. An r_hat above 1.1 "
        "means that the chains disagree.",
    )


def _trace(run: SubtypeRun, section: Section, table: pd.DataFrame) -> None:
    section.figure(
        "trace",
        partial(line_chart, table, {"sweep": "Sweep", "alpha": "Adherence"}, "block", "chain"),
        "Convergence of the sampler",
        "One line per chain and block. Lines of one colour should be level and overlap; a drift "
        "calls for more sweeps, and a gap means that the chains found different clusters.",
        "trace",
    )


def _tuning(run: SubtypeRun, section: Section, table: pd.DataFrame) -> None:
    if len(table) > 1:
        section.figure(
            "tuning",
            partial(line_chart, table, {"penalty": "Penalty", "bic": "BIC"}, "k"),
            "Choice of the penalty",
            "A lower BIC is a better fit for the number of features used; a ring marks the best "
            "penalty for each k.",
            "tuning",
        )


def _features(run: SubtypeRun, section: Section, table: pd.DataFrame) -> None:
    selected = table[table["selected"]].sort_values("importance", ascending=False)
    blocks = series(f"{n:,} of {name}" for name, n in selected["block"].value_counts().items())
    section.finding(
        f"The model selects {len(selected):,} of {count(len(table), 'feature')}"
        + (f": {blocks}." if blocks else ".")
    )
    section.table(
        "features",
        table,
        "Selected features",
        "The most important features of each block. Importance is a feature's correlation with "
        "the latent factors, and inclusion the posterior probability that it depends on them.",
        shown=selected.groupby("block").head(15),
    )


def _members(run: SubtypeRun, section: Section, table: pd.DataFrame) -> None:
    members = run.partitions("members", "member")
    members = members.apply(lambda clusters: renamed_after(run.labels, clusters))
    names = {
        name: f"{name} (ARI {adjusted_rand(run.labels, clusters):z.2f})"
        for name, clusters in members.items()
    }
    section.figure(
        "members",
        partial(partition_strips, run.labels, members.rename(columns=names), colours=run.colours),
        "The methods behind the consensus",
        "Each column is a sample, and each strip one member's clusters. Where the strips differ, "
        "the consensus is a majority's view.",
        "members",
    )


SHOWN: dict[str, Callable[[SubtypeRun, Section, pd.DataFrame], None]] = {
    "members": _members,
    "sensitivity": _sensitivity,
    "adherence": _adherence,
    "trace": _trace,
    "tuning": _tuning,
    "features": _features,
}
