"""The component models' own part of the report: ROC curves, importances and enrichment."""

from functools import partial

import pandas as pd

from omicsweave.catalog.kinds import EXPRESSION
from omicsweave.interpret.report.enrichment import add_overrepresentation
from omicsweave.report import style
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.supervised.report.figures.performance import paired_bars, roc_figure
from omicsweave.supervised.report.performance import roc_table, with_interval
from omicsweave.wording import series

SHOWN_COMPONENTS, TESTED_GENES = 10, 50


def add_components(job: Finished, section: Section) -> None:
    """Hold the integrative model against PCA and the lasso, and show what its components are."""
    section.heading("Components")
    own = f"{job.parameters['classifier']}, integrative"
    rivals = [f"{job.parameters['classifier']}, pca", "lasso"]
    comparison = job.table("comparison")
    comparison = comparison.query("evaluation == 'cross_validation' and measure == 'auc'")
    gaps = [
        f"from {name} by {with_interval(row, 'difference', '+')}"
        for name, row in comparison.set_index("baseline").loc[rivals].iterrows()
    ]
    section.finding(f"The AUC of the model on aJIVE's components differs {series(gaps)}.")
    _add_roc(job, section, own, rivals)

    components = job.table("components")
    top = components[components["predictors"] == "integrative"].head(SHOWN_COMPONENTS)
    if len(top):
        bars = top.set_index("component")
        colours = {"joint": style.BLUE, "partial": style.SKY, "individual": style.GREEN}
        colours["covariate"] = style.GREY
        labels = {"gini": "Mean decrease in Gini impurity"}
        labels["permutation"] = "Accuracy lost if shuffled"
        section.figure(
            "components",
            partial(paired_bars, bars, labels, bars["part"], colours),
            "The forest's most important predictors",
            "Gini importance favours continuous predictors, and is never 0. Trust a component "
            "whose shuffling also costs out-of-bag accuracy.",
            top,
        )
    _add_enrichment(job, section, top)
    tables = {
        "out_of_bag": (
            "The final forests, out of bag",
            "Their components were fitted on all training samples, so prefer the cross-validation.",
        ),
        "lasso": ("The lasso's features", "Stability is the share of folds that selected each."),
        "lasso_splits": ("The lasso on random thirds", "Tuned on two thirds, scored on the rest."),
    }
    section.own_tables(job, tables)


def _add_roc(job: Finished, section: Section, own: str, rivals: list[str]) -> None:
    others, classes = job.table("baseline_predictions"), job.summary["classes"]
    models = {own: job.table("predictions")}
    for name in (*rivals, "the covariates alone"):
        models[name] = others[others["model"] == name]
    pooled = classes[1:] if len(classes) == 2 else classes
    curves = pd.concat(
        roc_table(table[table["evaluation"] == "cross_validation"], {name: pooled})
        for name, table in models.items()
        if len(table)
    )
    section.figure(
        "model_roc",
        partial(roc_figure, curves),
        "ROC curves of the models",
        "From held-out predictions; the nearer the top left corner, the better. With more than "
        "two classes each curve pools every class against the rest, so its area differs a little "
        "from the pairwise AUC of the tables.",
        curves,
    )


def _add_enrichment(job: Finished, section: Section, leading: pd.DataFrame) -> None:
    """Test the genes of largest loading, in the block that measures genes best."""
    loadings = job.table("loadings")

    def merit(name: str) -> tuple[bool, int]:
        block = job.blocks[name]
        return block.kind in EXPRESSION, int(block.features["gene"].count())

    block = max(job.block_names, key=merit)
    loadings = loadings[loadings["block"] == block]
    # Another block's own components say nothing of this one's genes.
    involved = [block in str(blocks).split(", ") for blocks in leading["blocks"]]
    loadings = loadings[loadings["component"].isin(leading.loc[involved, "component"])]
    if loadings.empty:
        section.text(f"No leading component involves {block}, so gene sets were not tested.")
        return
    tested = loadings["feature"].unique()
    size = min(TESTED_GENES, max(len(tested) // 10, 1))
    lists = {
        str(name): part.loc[part["loading"].abs().nlargest(size).index, "feature"]
        for name, part in loadings.groupby("component", sort=False)
    }
    subject = f"the leading components' top {size} features in {block}"
    add_overrepresentation(job, section, lists, tested, block=block, subject=subject)
