"""One ranking of driver genes, by the marks of selection and the evidence of the other methods."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.drivers import MEMBERS
from omicsweave.drivers.assay import Assay, Pairs, pair_each
from omicsweave.drivers.calls import calls_assay
from omicsweave.drivers.correlation import correlate
from omicsweave.drivers.evidence import run_members, tabulate_evidence
from omicsweave.drivers.loci import describe_loci, name_loci
from omicsweave.drivers.positions import place
from omicsweave.drivers.result import Drivers, in_column_order, one_row_per_gene
from omicsweave.drivers.selection import copy_number_events, find_leads, methylation_events
from omicsweave.errors import NotApplicable
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.scaling import column_moments

#: A gene's score is raised by this share when copy number and methylation push the same way.
AGREEMENT_BONUS = 0.5
#: And by this share when every member finds it. Members test dosage, which passengers show too.
SUPPORT_BONUS = 0.25
#: Methylation also follows cell type, and has nothing like focality to tell drivers apart. So a
#: gene must stand twice as high among the genes with methylation to rank with one by copy number.
METHYLATION_WEIGHT = 0.5
#: The share of tumours with aberrant methylation from which it counts as recurrent.
RECURRENT_METHYLATION = 0.1
RAISES_EXPRESSION = {"gain": True, "hypo": True, "loss": False, "hyper": False}


def driver_consensus(
    expression: Any,
    copy_number: Any = None,
    calls: Any = None,
    methylation: Any = None,
    *,
    normal_expression: Any = None,
    normal_methylation: Any = None,
    covariates: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    positions: pd.DataFrame | None = None,
    members: Sequence[str] = MEMBERS,
    evidence: Mapping[str, pd.DataFrame] | None = None,
    call_threshold: float = 0.2,
    high_threshold: float = 1.0,
    fdr: float = 0.05,
    max_genes: int | None = 100,
    seed: int = 0,
) -> Drivers:
    """Rank genes by how strongly selection seems to act on their expression.

    A gene's score multiplies the recurrence of its focal and high-level events (or of its
    aberrant methylation), the change in expression that they explain (correlation times spread),
    and the support of the members. Neighbours that share events form a locus, and
    all but its lead are marked down. No list of cancer genes is used.

    Parameters
    ----------
    expression, copy_number, calls, methylation
        Tumours x features: log expression, and at least one of log ratios, calls and betas.
    normal_expression, normal_methylation
        The same for normal samples.
    covariates
        Samples x columns, numeric or text, that the correlations are adjusted for.
    genes, positions
        The symbol of each feature that is not named by one, and ``chromosome``, ``start`` and
        ``end`` by gene, where they are not to come from the gene table.
    members, evidence
        The ``genes`` table of each member, by name. Without it, the members that apply are run
        here with their defaults.
    call_threshold, high_threshold
        Without ``calls``, the thresholds that `call_copy_number` applies to the log ratios.
    fdr, max_genes
        The list: at most ``max_genes`` leads whose alteration is recurrent, with q below ``fdr``.

    Returns
    -------
    Drivers
        One row per gene. ``effect`` is the correlation with the alteration in ``block``. The
        p-value tests whether expression follows an alteration at all, which most passengers do
        too; ``rank`` is what sets drivers apart. ``details["loci"]`` has one row per locus.
    """
    if copy_number is None and calls is None and methylation is None:
        raise NotApplicable("It needs copy number, calls or methylation.")
    measured, assays, called = Assay(expression, "expression", genes), [], None
    if copy_number is not None or calls is not None:
        called = calls_assay(calls, copy_number, genes, call_threshold, high_threshold)
        assays.append(called if copy_number is None else Assay(copy_number, "copy_number", genes))
    if methylation is not None:
        assays.append(Assay(methylation, "methylation", genes))

    tables, weights = {}, None
    for pairs in pair_each(measured, assays):
        if called is not None and pairs.other is assays[0]:
            table = _respond(pairs, covariates, 1, fdr)
            arms = place(pairs.other.genes, positions)["arm"]
            events, weights = copy_number_events(pairs.other, called, arms, pairs.samples)
            table = table.join(events, on="position")
            tables["copy_number"] = table.assign(recurrent=table["recurrence_q"] < fdr)
        else:
            table = _respond(pairs, covariates, -1, fdr)
            normals = None
            if normal_methylation is not None:
                normals = Assay(normal_methylation, "normal methylation", genes)
            best = table["position"].to_numpy()
            table = table.join(methylation_events(pairs.other, best, pairs.samples, normals))
            recurrent = table["altered_share"] >= RECURRENT_METHYLATION
            tables["methylation"] = table.assign(recurrent=recurrent)
    tables = {kind: table.set_index("gene").sort_index() for kind, table in tables.items()}
    names = pd.Index(sorted(set().union(*(table.index for table in tables.values()))), name="gene")
    places = place(names, positions)

    if evidence is None:
        data = {"copy_number": copy_number, "calls": calls, "methylation": methylation}
        normal = {"normal_expression": normal_expression, "normal_methylation": normal_methylation}
        thresholds = {"call_threshold": call_threshold, "high_threshold": high_threshold}
        options = {"covariates": covariates, "genes": genes, "seed": seed}
        evidence = run_members(members, expression, data, normal | thresholds | options)
    support = tabulate_evidence(evidence, names, fdr)
    agree = _agreement(tables, names)
    boost = (1 + SUPPORT_BONUS * support["support"].fillna(0.0)) * (1 + AGREEMENT_BONUS * agree)
    for kind, table in tables.items():
        table["score"] = (_merit(table) * boost.loc[table.index]).fillna(0.0)
        table["lead_gene"] = table.index
        if kind == "copy_number" and weights is not None:
            _group_neighbours(table, weights, places)
        weight = METHYLATION_WEIGHT if kind == "methylation" else 1.0
        table["standing"] = weight * len(table) / _order(table)

    ranked = _fuse(tables, names).assign(agreement=agree).join(places).join(support)
    ranked = _rank(ranked.reset_index(), fdr, max_genes)
    return Drivers(in_column_order(ranked), {"loci": describe_loci(ranked)})


def _respond(pairs: Pairs, covariates: pd.DataFrame | None, sign: int, fdr: float) -> pd.DataFrame:
    """Test, one-sided, whether each gene's expression follows its best feature in this assay."""
    table = correlate(pairs, covariates, "normal_scores").drop(columns="slope")
    rows = pairs.expression.samples.get_indexer(pairs.samples)
    variances = column_moments(pairs.expression.values.T, rows)[1]
    r, half = table.pop("r"), table["p_value"] / 2
    table = table.assign(
        effect=r,
        p_value=half.where(sign * r > 0, 1 - half),
        concordant=sign * r > 0,
        strength=(sign * r).clip(lower=0),
        expression_sd=np.sqrt(variances[pairs.in_expression]),
        position=pairs.in_other,
    )
    table = one_row_per_gene(table, []).reset_index(drop=True)
    q = benjamini_hochberg(table["p_value"])
    return table.assign(q_value=q, responds=(q < fdr) & table["concordant"])


def _merit(table: pd.DataFrame) -> pd.Series:
    """Multiply the evidence of selection by the change in expression that the events bring.

    Recurrence counts as in a Poisson likelihood ratio against the average gene, so that stray
    events count for little. The change is a size, not a fit: housekeeping passengers follow
    their dosage most tightly, but move least.
    """
    recurrence = table["recurrence"]
    selection = recurrence * np.log1p(recurrence / (recurrence.mean() or 1.0))
    return selection * table["strength"] * table["expression_sd"]


def _agreement(tables: Mapping[str, pd.DataFrame], names: pd.Index) -> np.ndarray:
    """Mark genes that respond to both kinds of alteration, and are pushed the same way by them."""
    if len(tables) < 2:
        return np.zeros(len(names), dtype=bool)
    first, second = (
        table.loc[table["responds"] & (table["recurrence"] > 0), "direction"]
        .map(RAISES_EXPRESSION)
        .astype(float)
        .reindex(names)
        for table in tables.values()
    )
    return (first == second).to_numpy()


def _order(table: pd.DataFrame) -> np.ndarray:
    """Return each row's place from 1: genes that respond first, by score, then by p-value."""
    keys = (table["p_value"], -table["score"], ~table["responds"])
    return np.argsort(np.lexsort(keys)) + 1


def _group_neighbours(table: pd.DataFrame, weights: np.ndarray, places: pd.DataFrame) -> None:
    """Set ``lead_gene``, and divide each gene's score by its place in its locus.

    A locus seldom has more than one target, so each further gene is less likely to be it.
    """
    ordered = table.iloc[np.argsort(_order(table))]
    groups = ordered.groupby([places["arm"].reindex(ordered.index), "direction"]).indices
    leads, positions = np.arange(len(ordered)), ordered["position"].to_numpy()
    for rows in groups.values():
        leads[rows] = rows[find_leads(weights[positions[rows]])]
    lead_gene = pd.Series(ordered.index[leads], ordered.index)
    table["lead_gene"] = lead_gene
    table["score"] /= lead_gene.groupby(leads).cumcount() + 1


def _fuse(tables: Mapping[str, pd.DataFrame], names: pd.Index) -> pd.DataFrame:
    """Keep the kind of alteration by which each gene stands higher, and test the two together."""
    rows = pd.concat(tables, names=["kind"]).reset_index()
    rows["focal"] = (
        (rows["kind"] == "copy_number")
        & (rows["lead_gene"] == rows["gene"])
        & rows["recurrent"]
        & rows["responds"]
    )
    best = rows.sort_values(["focal", "responds", "standing"], ascending=False, kind="stable")
    best = best.drop_duplicates("gene").set_index("gene").reindex(names)
    p = pd.DataFrame({kind: table["p_value"] for kind, table in tables.items()}).reindex(names)
    best["p_value"] = np.fmin(p.min(axis=1) * p.count(axis=1), p.max(axis=1))  # Simes, for two.
    best["q_value"] = benjamini_hochberg(best["p_value"])
    for kind, table in tables.items():
        best[f"{kind}_r"], best[f"{kind}_q"] = table["effect"], table["q_value"]
    return best


def _rank(table: pd.DataFrame, fdr: float, max_genes: int | None) -> pd.DataFrame:
    keys = (table["p_value"], -table["standing"], ~table["responds"], ~table["focal"])
    table = table.iloc[np.lexsort([*keys, table["p_value"].isna()])].reset_index(drop=True)
    lead = table["lead_gene"] == table["gene"]
    listed = lead & table["recurrent"] & table["responds"] & (table["q_value"] < fdr)
    table = table.assign(
        rank=table.index + 1,
        listed=listed & (listed.cumsum() <= (max_genes or len(table))),
        locus=name_loci(table),
        lead=lead,
        coding=(table["gene_type"] == "protein-coding")
        .astype("boolean")
        .mask(table["gene_type"].isna()),
    )
    first = ["locus", "lead", "lead_gene", "score", "coding", "recurrent"]
    working = ["kind", "position", "standing", "focal", "responds", *first]
    return table[[*first, *table.columns.difference(working, sort=False)]]
