"""How a run chose its factors: a part for each diagnostic table that its method wrote."""

from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from omicsweave.catalog import references
from omicsweave.factors.core.counts import COMMON_RATIOS
from omicsweave.factors.methods.mofa.repeats import ALIKE
from omicsweave.factors.report.figures import diagnostics as draw
from omicsweave.factors.report.figures.factors import decomposition
from omicsweave.factors.report.run import FactorRun
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.figures.lines import line_chart
from omicsweave.report.section import Section
from omicsweave.wording import count, series

SCREE_COMPONENTS = 30
HEATMAP_SAMPLES, HEATMAP_FEATURES = 150, 60
#: Factors correlated above this are said to repeat each other.
REDUNDANT = 0.7
TABLES = {
    "ranks": (
        "Initial ranks",
        "The profile likelihood's rank depends on the leading values it skips; where the three "
        "differ widely, so may the factors. Singular values above the threshold count as signal.",
    ),
    "rv": (
        "How alike the blocks are",
        "The RV coefficient runs from 0, for unrelated blocks, to 1 for the same structure.",
    ),
}


def add_diagnostics(run: FactorRun, section: Section) -> None:
    """Add the folded part that shows how the fit went."""
    section.heading("How the factors were chosen", folded=True)
    parts = {
        "scree": _add_scree,
        "directions": _add_directions,
        "selection": _add_selection,
        "vaf": _add_vaf,
        "structures": _add_structures,
        "elbo": _add_bound,
    }
    for name, add in parts.items():
        if run.job.has_table(name) and len(table := run.job.table(name)):
            add(run, section, table)
    section.own_tables(run.job, TABLES)
    if run.scores.shape[1] > 1:
        _add_correlations(run, section)
    if run.full and run.scores.shape[1] and not run.job.method.missing_assays:
        _add_decomposition(run, section)


def _add_scree(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    last = max(SCREE_COMPONENTS, 1.5 * table.groupby("block")["kept"].sum().max())
    section.figure(
        "scree",
        partial(draw.scree, table[table["component"] <= last], run.colours),
        "Each block's principal components",
        "Dots are as many as were taken for signal. They should end where the line flattens; if "
        "they do not, give the numbers of components in the config.",
        "scree",
    )
    kept = table.groupby("block", sort=False)["kept"].any()
    if kept.any() and not kept.all():
        section.finding(
            f"{run.title} kept no component of {series(kept.index[~kept])}, so nothing is joint "
            "to all its blocks. To look for what the others share, name them in `blocks`."
        )


def _add_directions(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    blocks = list(run.model.blocks)
    if run.job.parameters["joint_rank"] is None:
        random, wedin = run.job.table("null_draws")[["random", "wedin"]].count()
        section.methods(
            "Directions were called joint if they passed both the random-direction and the Wedin "
            f"bound ({random:,} and {wedin:,} draws)."
        )
    if len(joint := table[table["blocks"] == "+".join(blocks)]):
        section.figure(
            "directions",
            partial(draw.joint_directions, joint, run.job.table("null_draws"), len(blocks)),
            "Which directions are joint",
            f"Each upright line is a direction; at {len(blocks)} it is in all blocks' signal. "
            "It is joint if it lies right of both dashed cutoffs, beyond what unrelated blocks "
            "give and within what noise allows a shared direction, and is strong in each block.",
            "directions",
        )


def _add_selection(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    distance = np.abs(np.log(table["ratio"])).fillna(np.inf)
    worst = distance.groupby([table["components"], table["block"]], sort=False).idxmax()
    section.figure(
        "selection",
        partial(draw.selection, table.loc[worst], COMMON_RATIOS),
        "How many components are common",
        "For each number of components, a block is reproduced from its own scores and from another "
        "block's (the least alike, if there are several). The common count is the largest number "
        "at which every ratio lies between the dashed lines.",
        "selection",
    )
    section.methods(
        f"Components were counted as in STATegRa: each block's by its {run.job.parameters['rule']} "
        "rule, and the common ones by how well each block's scores reproduce the other blocks.",
        [references.STATEGRA],
    )
    if run.job.summary["common_chosen_by"] == "angles":
        section.text(
            "No number passed this test, which fails when one block's own variation is the "
            "strongest. The common count is that of the directions in which the blocks' leading "
            "components agree."
        )
    if run.job.summary["common"] == run.job.parameters["max_common"]:
        section.finding(
            f"All {run.job.summary['common']} components that were tried are common, so there may "
            "be more. Raise `max_common` to find out."
        )


def _add_vaf(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    of_block = "rotation_loss" in run.job.summary
    meaning = (
        "Shares of the block's variance. Cross is what the other block's distinctive components "
        "explain in this one, the error of the rotation."
        if of_block
        else "Each component's share of its own part, so each part sums to 1. The shares of the "
        "blocks' variance are in variance.tsv."
    )
    section.table("vaf", table, "Variance accounted for, as STATegRa prints it", meaning)


def _add_structures(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    section.figure(
        "structures",
        partial(draw.structure_errors, table),
        "Cross-validation of the structures",
        "Each point is a structure: how many components each set of blocks shares. Lower predicts "
        "held-out values better; bars are standard errors of the gap to the lowest. The ring marks "
        "the one chosen.",
        "structures",
    )


def _add_bound(run: FactorRun, section: Section, table: pd.DataFrame) -> None:
    summary = run.job.summary
    outcome = ""
    if weak := summary["weak_factors"]:
        outcome = (
            f" Too weak to report, and kept only for imputation and projection: "
            f"{count(weak, 'factor')}."
        )
    elif run.scores.shape[1] == summary["starting_factors"]:
        outcome = " It kept them all, so a higher `n_factors` may find further ones."
    section.text(
        f"The fit started from {count(summary['starting_factors'], 'factor')} and ran for "
        f"{count(summary['iterations'], 'iteration')}.{outcome}"
    )
    if binary := [name for name, kind in summary["likelihoods"].items() if kind == "bernoulli"]:
        section.methods(f"MOFA modelled {series(binary)} by a Bernoulli likelihood.")
    for name, groups in summary["merged_features"].items():
        section.methods(
            f"Features of {name} that repeat each other (r ≥ {ALIKE}) were averaged, so its "
            f"{len(run.loadings[name]):,} counted as {groups:,}."
        )
    # The first bounds lie far below the rest.
    later = table.iloc[2 * (len(table) > 5) :].assign(elbo=table["elbo"] - table["elbo"].iloc[-1])
    labels = {"iteration": "Iteration", "elbo": "Evidence bound, less its last"}
    section.figure(
        "elbo",
        partial(line_chart, later, labels),
        "Convergence",
        "The evidence bound should rise and level off. It jumps where factors are dropped.",
        "elbo",
    )
    assays = run.job.cohort.assays.loc[run.scores.index, list(run.model.blocks)]
    if run.full and not assays.all(axis=None):
        lacking = pd.Series([series(compress(assays, row)) for row in ~assays.to_numpy()])
        patterns = ("without " + lacking).replace("without ", "all blocks").value_counts()
        patterns = patterns.rename_axis("assays").rename("samples")
        section.figure(
            "assays",
            partial(bar_chart, patterns.head(12), "Samples"),
            "Which blocks the samples have",
            "Every sample is used. One without the blocks of a factor has no score on it.",
            patterns.to_frame(),
        )


def _add_correlations(run: FactorRun, section: Section) -> None:
    correlations = run.scores.corr().rename_axis("factor")
    strength = np.triu(correlations.abs().fillna(0).to_numpy(), 1)
    if "common_correlations" in run.job.summary:
        # O2PLS's scores of one common component are meant to agree.
        pairs = np.arange(0, run.job.summary["parts"]["joint"], 2)
        strength[pairs, pairs + 1] = 0
    first, second = np.unravel_index(strength.argmax(), strength.shape)
    if strength.max() > REDUNDANT:
        section.finding(
            f"{correlations.index[first]} and {correlations.index[second]} correlate at "
            f"{correlations.iloc[first, second]:.2f}, so they largely describe the same variation. "
            "If they belong to different blocks, slide or ajive with `partial: true` joins them."
        )
    if run.full and strength.max() > 1e-6:
        shown = correlations.index.isin(run.shown)
        section.figure(
            "correlations",
            partial(matrix_heatmap, correlations.loc[shown, shown], "Correlation", diverging=True),
            "Correlation between the factors",
            "Off the diagonal the cells should be pale. Strongly correlated factors repeat each "
            "other, and their shares of variance overlap.",
            correlations,
        )


def _add_decomposition(run: FactorRun, section: Section) -> None:
    order = run.scores.sort_values(run.ranked[0])
    scores = order.iloc[:: -(-len(order) // HEATMAP_SAMPLES)]
    own = (run.parts == "individual").to_numpy()
    parts, tables = {}, {}
    for name, values in run.inputs(scores.index).items():
        model = run.model.blocks[name]
        strongest = np.argsort(-np.sum((model.loadings * order.std().to_numpy()) ** 2, axis=1))
        chosen = strongest[:HEATMAP_FEATURES]
        lead = run.scores.columns.get_loc(run.shares[name].idxmax())
        chosen = chosen[np.argsort(model.loadings[chosen, lead])]
        whole = ((values[model.features].to_numpy() - model.means) / model.scales).T[chosen]
        shared, alone = (model.loadings[chosen][:, k] @ scores.to_numpy().T[k] for k in (~own, own))
        parts[name] = {"Data": whole, "Shared": shared, "Individual": alone}
        parts[name]["Residual"] = whole - shared - alone
        cells = pd.MultiIndex.from_product([model.features[chosen], scores.index])
        tables[name] = pd.DataFrame({k.lower(): v.ravel() for k, v in parts[name].items()}, cells)
    section.figure(
        "decomposition",
        partial(decomposition, parts),
        "Each block, split into its parts",
        f"Rows are the features with the largest loadings; columns are samples, in the order of "
        f"{run.ranked[0]}. Red is high and blue low. The residual should look like noise.",
        pd.concat(tables, names=["block", "feature", "sample"]).round(4),
    )
