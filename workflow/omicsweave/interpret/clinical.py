"""Test per-sample scores or groupings against what is known of the samples."""

import re

import numpy as np
import pandas as pd

from omicsweave.cohort import Cohort
from omicsweave.interpret.associations import associate
from omicsweave.interpret.survival import added_to_covariates
from omicsweave.numerics.agreement import cross_table
from omicsweave.numerics.design import is_numeric
from omicsweave.numerics.fdr import benjamini_hochberg

COLUMNS = ("score", "variable", "role", "test", "n", "strength", "effect", "p_value", "q_value")
#: Roles of variables that describe how a sample was measured, not the tumour.
TECHNICAL = ("batch", "assay")
#: Columns so named are technical, even if no block declares them as its batch.
BATCH_NAME = re.compile(
    r"(?i)batch|platform|flow.?cell|sentrix|(?<![a-z])(plate|plex|run|lane)(?![a-z])"
)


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
        most_levels = {"batch": len(column) / 2, "label": 20}.get(role, 0)
        if is_numeric(column) and column.nunique() <= most_levels:
            variables[name] = column.map("{:.12g}".format, na_action="ignore")
    for block, present in cohort.assays.items():
        if not present[cohort.tumours].all():
            variables[f"has {block}"] = np.where(present, "yes", "no")
            roles[f"has {block}"] = "assay"
    return variables, roles


def clinical_associations(
    scores: pd.DataFrame, cohort: Cohort, *, survival: bool = True, seed: int = 1
) -> pd.DataFrame:
    """Test each column of ``scores`` against the label, annotations, batches, assays and survival.

    Returns `COLUMNS`, as `associate` does, with one false discovery rate over the whole table.
    Survival has a row of its own and, if there are covariates, one adjusted for them. There the
    test is a Cox likelihood ratio, ``strength`` is Somers' D (twice the concordance, less 1) and
    ``effect`` the hazard ratio per standard deviation of a numeric score.
    """
    variables, roles = cohort_variables(cohort)
    table = associate(scores, variables, cohort.design["patient"], seed=seed)
    rows = table.assign(role=table["variable"].map(roles)).to_dict("records")
    models: dict[str, pd.DataFrame | None] = {"survival": None}
    if cohort.covariates:
        models["survival, adjusted"] = cohort.samples[list(cohort.covariates)]
    for name, score in scores.items() if survival and cohort.survival is not None else ():
        for variable, covariates in models.items():
            fit = added_to_covariates(score, cohort.survival, covariates, seed=seed)
            row = {"score": name, "variable": variable, "role": "survival", "test": "Cox"}
            row |= {"strength": abs(2 * fit["concordance"] - 1), "effect": fit["hazard_ratio"]}
            if not np.isnan(fit["p_value"]):
                rows.append(row | {"n": fit["n"], "p_value": fit["p_value"]})
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    table = table.iloc[np.argsort(scores.columns.get_indexer(table["score"]), kind="stable")]
    return table.assign(q_value=benjamini_hochberg(table["p_value"])).reset_index(drop=True)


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
