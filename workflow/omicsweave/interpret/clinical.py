"""Test per-sample scores or groupings against what is known of the samples."""

import re
import zlib

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from omicsweave.cohort import Cohort
from omicsweave.interpret.survival import added_to_covariates
from omicsweave.numerics.agreement import cross_table
from omicsweave.numerics.design import is_numeric
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.permutations import count_reaching

COLUMNS = ("score", "variable", "role", "test", "n", "strength", "effect", "p_value", "q_value")
#: Roles of variables that describe how a sample was measured, not the tumour.
TECHNICAL = ("batch", "assay")
#: Columns so named are technical, even if no block declares them as its batch.
BATCH_NAME = re.compile(
    r"(?i)batch|platform|flow.?cell|sentrix|(?<![a-z])(plate|plex|run|lane)(?![a-z])"
)
PERMUTATIONS = 1999
MIN_SAMPLES = 5


def one_per_patient(samples: pd.Index, patients: pd.Series | None) -> pd.Index:
    """Keep one sample of each patient, since several are not independent evidence.

    The choice follows a hash of the id: it does not depend on the order of the samples, and does
    not favour a naming pattern such as ``_normal``.
    """
    samples = samples.sort_values()
    owners = None if patients is None else patients.reindex(samples)
    if owners is None or not owners.dropna().duplicated().any():
        return samples
    shuffled = owners.iloc[np.argsort([zlib.crc32(str(name).encode()) for name in samples])]
    return shuffled.index[~shuffled.duplicated() | shuffled.isna()].sort_values()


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


def associate(
    scores: pd.DataFrame,
    variables: pd.DataFrame,
    patients: pd.Series | None = None,
    *,
    seed: int = 1,
) -> pd.DataFrame:
    """Test every column of ``scores`` against every column of ``variables``, matched by sample.

    Two quantities get Spearman's correlation; a quantity and a grouping, the Kruskal-Wallis test in
    its F form; two groupings, the chi-square test, by permutation if the table is sparse.

    Returns
    -------
    A row per testable pair, with `COLUMNS` but for ``role``. ``strength`` runs from 0 to 1: the
    size of the correlation, the correlation ratio of the ranks, or Cramér's V, the last two less
    what chance alone gives. ``effect`` is the signed correlation, where there is one.
    """
    samples = scores.dropna(how="all").index.intersection(variables.index)
    samples = one_per_patient(samples, patients)
    left, right = (_encoded(table.loc[samples]) for table in (scores, variables))
    rows = []
    for score, (x, x_numeric) in left.items():
        for variable, (y, y_numeric) in right.items():
            known = ~(np.isnan(x) | np.isnan(y))
            result = _test(x[known], x_numeric, y[known], y_numeric, seed)
            if result:
                rows.append((score, variable, result[0], int(known.sum()), *result[1:]))
    table = pd.DataFrame(rows, columns=[name for name in COLUMNS[:-1] if name != "role"])
    return table.assign(q_value=benjamini_hochberg(table["p_value"]))


def _encoded(table: pd.DataFrame) -> dict[object, tuple[np.ndarray, bool]]:
    """Return each column as floats, and whether they are quantities or level codes."""
    encoded = {}
    for name, column in table.items():
        codes = pd.factorize(column, sort=True)[0]
        encoded[name] = np.where(codes < 0, np.nan, codes), is_numeric(column)
    return encoded


def _test(
    x: np.ndarray, x_numeric: bool, y: np.ndarray, y_numeric: bool, seed: int
) -> tuple[str, float, float, float] | None:
    """Return the test's name, strength, effect and p-value; None if there is nothing to test."""
    x, y = (np.unique(values, return_inverse=True)[1] for values in (x, y))
    if len(x) < MIN_SAMPLES or x.max() == 0 or y.max() == 0:
        return None
    if any(
        not numeric and v.max() + 1 > len(v) / 2 for v, numeric in ((x, x_numeric), (y, y_numeric))
    ):
        return None  # Nearly every sample has a level of its own.
    if x_numeric and y_numeric:
        rho = float(np.corrcoef(_ranks(x), _ranks(y))[0, 1])
        return "Spearman", abs(rho), rho, _p_of_share(rho**2, 1, len(x))
    if not x_numeric and not y_numeric:
        return _chi_square(x, y, seed)
    ranks, groups = (_ranks(x), y) if x_numeric else (_ranks(y), x)
    sizes = np.bincount(groups)
    share = np.sum(np.bincount(groups, ranks) ** 2 / sizes) / (ranks @ ranks)
    beyond_chance = 1 - (1 - share) * (len(x) - 1) / (len(x) - len(sizes))
    p = _p_of_share(share, len(sizes) - 1, len(x))
    return "Kruskal-Wallis", float(np.sqrt(max(beyond_chance, 0.0))), np.nan, p


def _ranks(codes: np.ndarray) -> np.ndarray:
    """Return centred mid-ranks."""
    sizes = np.bincount(codes)
    return (sizes.cumsum() - sizes / 2)[codes] - len(codes) / 2


def _p_of_share(share: float, df: int, n: int) -> float:
    """Return the F-test's p-value for a share of variance explained, but no less than 1 / n!."""
    ratio = share / df / (max(1 - share, 1e-300) / (n - df - 1))
    return max(
        float(fdtrc(df, n - df - 1, ratio)), float(np.exp(-np.log(np.arange(1, n + 1)).sum()))
    )


def _chi_square(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[str, float, float, float]:
    n, rows, columns = len(x), x.max() + 1, y.max() + 1
    expected = np.outer(np.bincount(x), np.bincount(y)).ravel() / n

    def statistics(orders: np.ndarray) -> np.ndarray:
        cells = x * columns + orders + np.arange(len(orders))[:, None] * len(expected)
        counts = np.bincount(cells.ravel(), minlength=len(orders) * len(expected))
        return ((counts.reshape(len(orders), -1) - expected) ** 2 / expected).sum(axis=1)

    statistic, df = float(statistics(y[None])[0]), (rows - 1) * (columns - 1)
    test, p = "chi-square", float(chdtrc(df, statistic))
    if expected.min() < 5:
        rng, exceeding, done = np.random.default_rng(seed), 0, 0
        # Stopping once 20 permutations are as extreme keeps the p-value valid (Besag and Clifford).
        while done < PERMUTATIONS and exceeding < 20:
            batch = min(200, PERMUTATIONS - done)
            shuffled = rng.permuted(np.tile(y, (batch, 1)), axis=1)
            exceeding += int(count_reaching(statistic, statistics(shuffled)))
            done += batch
        test, p = "chi-square, permuted", (exceeding + 1) / (done + 1)
    # Bergsma's (2013) correction, without which many small batches look like strong ones.
    spread = min(size - (size - 1) ** 2 / (n - 1) for size in (rows, columns)) - 1
    strength = np.sqrt(min(1.0, max(0.0, statistic / n - df / (n - 1)) / spread))
    return test, float(strength), np.nan, p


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
            fit = added_to_covariates(score, cohort.survival, covariates)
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
