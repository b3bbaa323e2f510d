"""Test per-sample scores or groupings against what is known of the samples."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.interpret.associations import associate
from omicsweave.interpret.events import restated_events
from omicsweave.interpret.survival import scores_against_survival
from omicsweave.numerics.agreement import cross_table
from omicsweave.numerics.design import is_numeric
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.prepare.columns import BATCH_NAME, as_groups

COLUMNS = (
    *("score", "variable", "role", "test", "n", "strength", "effect", "p_value", "q_value"),
    *("endpoint", "lower", "upper", "proportional_p"),
)
#: Roles of variables that describe how a sample was measured, not the tumour.
TECHNICAL = ("batch", "assay")
#: Ends the name of an endpoint that is tested beside the covariates.
ADJUSTED = ", adjusted"


def cohort_variables(cohort: Cohort) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the cohort's annotations, batches and assay availability, and the role of each."""
    roles = dict.fromkeys([*cohort.annotations, *cohort.covariates], "annotation")
    roles |= {name: "batch" for name in roles if BATCH_NAME.search(name)}
    roles |= {block.batch: "batch" for block in cohort.blocks.values() if block.batch}
    if cohort.label:
        roles[cohort.label] = "label"
    variables = cohort.samples.reindex(cohort.design.index)[list(roles)]
    for name, role in roles.items():
        column = variables[name]
        classes = role == "label" and not cohort.label_is_measurement
        if classes or (role == "batch" and column.nunique() <= len(column) / 2):
            variables[name] = as_groups(column)
    for block, present in cohort.assays.items():
        if not present[cohort.tumours].all():
            variables[f"has {block}"] = np.where(present, "yes", "no")
            roles[f"has {block}"] = "assay"
    return variables, roles


def clinical_associations(
    scores: pd.DataFrame,
    cohort: Cohort,
    *,
    survival: bool = True,
    changes: bool = False,
    blocks: Collection[str] = (),
    seed: int = 1,
) -> pd.DataFrame:
    """Test each column of ``scores`` against the label, annotations, batches, assays and survival.

    Returns `COLUMNS`: the rows of `associate` and of `survival_associations`. Each has its own
    false discovery rate, so that plain ties to the sheet do not lower the bar for survival. Scores
    that are ``changes`` within patients get only paired tests. Given the ``blocks`` that the scores
    came from, a further column names the event of theirs that a significant variable ``restates``.
    """
    variables, roles = cohort_variables(cohort)
    table = associate(scores, variables, cohort.patients, changes=changes, seed=seed)
    rows = table.assign(role=table["variable"].map(roles)).to_dict("records")
    if survival and not changes:
        rows += survival_associations(scores, cohort, seed=seed).to_dict("records")
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype({"endpoint": "str"})
    table = table.iloc[np.argsort(scores.columns.get_indexer(table["score"]), kind="stable")]
    if blocks:
        tied = table.loc[table["role"].isin(("annotation", "label")) & (table["q_value"] < 0.05)]
        restated = restated_events(cohort, variables[tied["variable"].unique()], blocks)
        table["restates"] = table["variable"].map(restated).astype("str")
    return table.reset_index(drop=True)


def survival_associations(
    scores: pd.DataFrame, cohort: Cohort, *, per_sd: bool = True, seed: int = 1
) -> pd.DataFrame:
    """Test each column of ``scores`` on every endpoint, alone and beside any covariates.

    Returns `COLUMNS`, with one false discovery rate over all scores and endpoints. The test is a
    Cox likelihood ratio, ``strength`` is Somers' D (twice the concordance, less 1) and ``effect``
    the hazard ratio of a numeric score, per standard deviation or else per unit.
    """
    models: dict[str, pd.DataFrame | None] = {"": None}
    if cohort.covariates:
        models[ADJUSTED] = cohort.adjustment()
    rows = []
    for endpoint, outcome in cohort.endpoints.items():
        for suffix, covariates in models.items():
            fits = scores_against_survival(scores, outcome, covariates, per_sd=per_sd, seed=seed)
            fits = fits.dropna(subset="p_value").rename(columns={"hazard_ratio": "effect"})
            fits = fits.assign(score=fits.index, strength=(2 * fits["concordance"] - 1).abs())
            words = {"variable": endpoint + suffix, "role": "survival", "test": "Cox"}
            rows += fits.assign(**words, endpoint=endpoint).to_dict("records")
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype({"endpoint": "str"})
    return table.assign(q_value=benjamini_hochberg(table["p_value"]))


def group_profile(groups: pd.Series, variables: pd.DataFrame) -> pd.DataFrame:
    """Describe each group, as a paper's first table does.

    Returns ``variable``, ``level`` and a column of text per group: ``count (percent)`` for each
    level of a categorical variable, or ``median (quartiles)`` for a numeric one.
    """
    rows = [{"variable": "samples", "level": "all", **groups.value_counts().astype(str)}]
    for name, column in variables.reindex(groups.index).items():
        if is_numeric(column) and column.nunique() > 2:
            quartiles = column.groupby(groups).quantile([0.25, 0.5, 0.75]).unstack().dropna()
            cells = {
                g: f"{m:.4g} ({low:.4g} to {high:.4g})"
                for g, low, m, high in quartiles.itertuples()
            }
            rows.append({"variable": name, "level": "median (quartiles)", **cells})
        elif 0 < column.nunique() <= 20:
            counts = cross_table(column, groups)
            totals = counts.sum()
            for level, row in counts.iterrows():
                cells = {group: f"{n} ({n / totals[group]:.0%})" for group, n in row.items()}
                rows.append({"variable": name, "level": str(level), **cells})
    return pd.DataFrame(rows)
