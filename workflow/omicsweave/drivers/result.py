"""The result that all driver methods share, and the rules that turn tests into a list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.drivers.settings import Listing
from omicsweave.numerics.fdr import benjamini_hochberg

COLUMNS = ("gene", "block", "direction", "effect", "p_value", "q_value", "rank", "listed")
LAST = ("gene_q_value", "concordant", "feature", "expression_feature", "n_features", "reason")


@dataclass(frozen=True)
class Drivers:
    """Genes ranked by the evidence that their alterations drive the tumours."""

    #: One row per tested gene, block and direction, strongest first: `COLUMNS`, the method's own
    #: statistics, and the ``reason`` for a missing p-value. ``listed`` marks the driver list.
    genes: pd.DataFrame
    #: The method's further tables.
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: What it made of the data, for the summary and the methods text.
    facts: Mapping[str, Any] = field(default_factory=dict)

    def top(self, limit: int | None = None) -> list[str]:
        """Return the driver list, strongest first."""
        return driver_list(self.genes)[:limit]


def driver_list(genes: pd.DataFrame) -> list[str]:
    """Return the distinct listed genes of a ``genes`` table, in order of rank."""
    listed = genes[genes["listed"].astype(bool)].sort_values("rank")
    return listed["gene"].drop_duplicates().tolist()


def reasons(cases: Mapping[str, np.ndarray]) -> np.ndarray:
    """Give each row the first reason that applies to it, or None."""
    choices = np.array([*cases, None], dtype=object)
    return choices[np.select(list(cases.values()), list(range(len(cases))), -1)]


def one_row_per_gene(tests: pd.DataFrame, within: Sequence[str]) -> pd.DataFrame:
    """Keep each gene's best feature, with Simes's p-value for all of its features together.

    A concordant feature is preferred. It is then charged for the search among all of them, but
    gains nothing from a stronger discordant one.
    """
    group = _codes(tests, ["gene", *within])
    if not len(tests) or np.bincount(group).max() == 1:
        return tests
    p, strength = (tests[name].to_numpy(dtype=float) for name in ("p_value", "strength"))
    hopeful = tests["concordant"].to_numpy(dtype=bool) & ~np.isnan(p)
    shared = np.flatnonzero(np.bincount(group)[group] > 1)
    by_name = pd.factorize(tests["feature"].iloc[shared], sort=True)[0]
    keys = by_name, -strength[shared], p[shared], ~hopeful[shared], group[shared]
    order = shared[np.lexsort(keys)]
    count = np.bincount(group, ~np.isnan(p)).astype(int)[group]
    first = np.searchsorted(group[order], group[order])
    simes = p[order] * count[order] / (np.arange(len(order)) - first + 1)
    simes[hopeful[order] != hopeful[order[first]]] = np.nan
    heads, p, kept = np.unique(first), p.copy(), np.ones(len(tests), dtype=bool)
    p[order[heads]] = np.minimum(np.fmin.reduceat(simes, heads), 1)
    kept[order] = first == np.arange(len(order))
    return tests.assign(p_value=p, n_features=count)[kept]


def _codes(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Give rows the same number if they agree in these columns."""
    codes = np.zeros(len(table), dtype=int)
    for name in columns:
        own, levels = pd.factorize(table[name], use_na_sentinel=False)
        codes = codes * len(levels) + own
    return codes


def gene_table(
    tests: pd.DataFrame,
    limits: Listing,
    *,
    concordant_only: bool = True,
    within: Sequence[str] = ("block", "direction"),
    resolution: float = 0.0,
    control_union: bool = True,
) -> pd.DataFrame:
    """Adjust, rank and list a method's tests.

    Parameters
    ----------
    tests
        A row per feature and direction, with ``p_value``, ``concordant``, ``strength`` (which
        breaks ties; larger is stronger) and optionally ``eligible`` (a further condition to list).
    limits
        The list holds genes with q below ``fdr``, at most ``max_genes`` of each family.
    concordant_only
        Genes that change the wrong way rank last and are never listed.
    within
        The columns that tell families of tests apart.
    resolution
        P-values below this tie in the ranking; at 1, ``strength`` alone decides it.
    control_union
        A true gene tends to be found in several families and a false one in just one, so their
        union has too many false genes. This lists a gene only if its ``gene_q_value``, over all
        its tests, is below ``fdr`` too.
    """
    table, fdr, max_genes = one_row_per_gene(tests, within), limits["fdr"], limits["max_genes"]
    p = table["p_value"].to_numpy(dtype=float)
    if "cell_mixture" in table:
        # Counted as discoveries, they would loosen the threshold for the rest.
        p = np.where(table["cell_mixture"].eq(True), 1.0, p)
    barred = ~table["concordant"].to_numpy(dtype=bool) & concordant_only
    if "eligible" in table:
        barred |= ~table["eligible"].to_numpy(dtype=bool)
    by_name = pd.factorize(table["gene"], sort=True)[0]
    strength = table["strength"].to_numpy(dtype=float)
    order = np.lexsort([by_name, -strength, np.maximum(p, resolution), barred, np.isnan(p)])
    table = table.take(order).reset_index(drop=True)
    if control_union and by_name.max(initial=-1) + 1 < len(table):
        table["gene_q_value"] = _gene_q_values(by_name, p)[order]
        barred[order] |= table["gene_q_value"].to_numpy() >= fdr
    family = _codes(table, within)
    q, listed = np.full(len(table), np.nan), np.zeros(len(table), dtype=bool)
    for rows in (np.flatnonzero(family == code) for code in np.unique(family)):
        q[rows] = benjamini_hochberg(p[order[rows]])
        listed[rows[(q[rows] < fdr) & ~barred[order[rows]]][:max_genes]] = True
    return in_column_order(table.assign(q_value=q, rank=table.index + 1, listed=listed))


def _gene_q_values(gene: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Give each row its gene's q-value, from Simes's p-value over the gene's rows."""
    order = np.lexsort([p, gene])
    genes, tests = gene[order], np.bincount(gene, ~np.isnan(p))
    place = np.arange(len(p)) - np.searchsorted(genes, genes) + 1
    simes = np.fmin.reduceat(p[order] * tests[genes] / place, np.flatnonzero(place == 1))
    return benjamini_hochberg(simes)[gene]


def in_column_order(table: pd.DataFrame) -> pd.DataFrame:
    """Put the shared columns first and the bookkeeping last."""
    placed = (*COLUMNS, *LAST, "strength", "eligible")
    own = [name for name in table.columns if name not in placed]
    return table[[*COLUMNS, *own, *(name for name in LAST if name in table)]]
