"""Over-representation of gene sets in lists of genes."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln

from omicsweave.io.gene_sets import GeneSets
from omicsweave.numerics.fdr import benjamini_hochberg

COLUMNS = (
    *("list", "collection", "term", "name", "overlap", "expected", "fold", "p_value", "q_value"),
    *("set_size", "list_size", "background_size", "genes"),
)
CONTENT = {"purity": "estimated purity", "stromal": "stromal content", "immune": "immune content"}
ACRONYM = re.compile(r"\d|^(AKT|DN|DNA|JAK|KRAS|MTOR|MYC|NFKB|NOTCH|TGF|TNFA|UP|UV|WNT)$")


def hypergeometric_tail(
    overlap: ArrayLike,
    set_size: ArrayLike,
    list_size: ArrayLike,
    universe: ArrayLike,
    odds: ArrayLike | None = None,
) -> np.ndarray:
    """Return the chance that a list drawn from the universe holds at least ``overlap`` of a set.

    The arguments broadcast. ``odds`` says how much likelier a member of the set is to be drawn
    than another gene, which gives Fisher's noncentral distribution.
    """
    arrays = np.broadcast_arrays(overlap, set_size, list_size, universe)
    shape = arrays[0].shape
    seen, inside, drawn, total = (np.asarray(a, dtype=np.int64).ravel() for a in arrays)
    if not len(seen):
        return np.empty(shape)
    first = case = np.arange(len(seen))
    if odds is None:  # Sets of one size share a distribution.
        key = (inside * (drawn.max() + 1) + drawn) * (total.max() + 1) + total
        _, first, case = np.unique(key, return_index=True, return_inverse=True)
    inside, drawn, total = inside[first, None], drawn[first, None], total[first, None]
    odds = np.broadcast_to(1.0 if odds is None else odds, shape).ravel()[first, None]
    # So far beyond both the mean and what was seen, the terms are lost in rounding.
    mean = np.max(inside * drawn / np.maximum(total, 1) * np.maximum(odds, 1))
    reach = int(max(seen.max(), mean) + 8 * np.sqrt(mean) + 25)
    k = np.arange(min(np.minimum(inside, drawn).max(), reach) + 2)
    # The last entry stands for every negative count, which has no chance.
    log_factorial = np.append(gammaln(np.arange(1.0, total.max() + len(k) + 2)), np.inf)
    cells = (k, inside - k, drawn - k, total - inside - drawn + k)
    log_mass = k * np.log(odds) - sum(log_factorial[np.maximum(cell, -1)] for cell in cells)
    mass = np.exp(log_mass - np.max(log_mass, axis=1, keepdims=True))
    tail = mass[:, ::-1].cumsum(axis=1)[:, ::-1]
    return (tail[case, np.clip(seen, 0, k[-1])] / tail[case, 0]).reshape(shape)


def symbols(genes: Iterable[str]) -> pd.Index:
    """Return genes as an Index, without stepping through those that pandas holds: that is slow."""
    return pd.Index(genes if hasattr(genes, "dtype") else list(genes), dtype="str")


def over_representation(
    lists: Mapping[str, Iterable[str]],
    gene_sets: Mapping[str, GeneSets],
    background: Iterable[str] | None,
    *,
    min_size: int = 10,
    max_size: int = 500,
    adjust_over: str = "all",
    max_p: float = 1.0,
) -> pd.DataFrame:
    """Test each list against each set with the one-sided hypergeometric test.

    Parameters
    ----------
    lists
        Gene symbols, by the list's name.
    gene_sets
        Collections, by name. Each has its own universe and false discovery rate.
    background
        The gene of every feature that could have been listed; None for the whole collection.
        A gene that repeats, as with methylation probes, had more chances to be listed, and the
        test allows for that (after Young et al. 2010).
    min_size, max_size
        Limits on a set's size within the background.
    adjust_over
        ``all`` counts every set in the false discovery rate. ``overlapping`` counts only those
        with a listed gene, as gseapy does.
    max_p
        Rows with a larger p-value are left out, as are those without overlap.

    Returns
    -------
    A row per list and set, with `COLUMNS`, by list and then by rising p-value.
    """
    chances = None if background is None else symbols(background).value_counts(sort=False)
    listed = {name: symbols(genes) for name, genes in lists.items()}
    parts = []
    for collection, whole in gene_sets.items():
        sets = whole.within(None if chances is None else chances.index, min_size, max_size)
        repeats = None if chances is None else chances.to_numpy()[sets.positions_in(chances.index)]
        for name, genes in listed.items():
            hits = sets.positions_in(genes) >= 0
            if hits.any() and len(sets.terms):
                columns = _test_list(sets, hits, repeats, adjust_over, max_p)
                parts.append(pd.DataFrame({"list": name, "collection": collection, **columns}))
    return ordered(parts, list(lists), COLUMNS)


def _test_list(
    sets: GeneSets, hits: np.ndarray, repeats: np.ndarray | None, adjust_over: str, max_p: float
) -> dict[str, object]:
    universe, drawn = len(hits), int(hits.sum())
    overlap = sets.members @ hits.astype(np.int32)
    rows = np.flatnonzero(overlap)
    overlap, sizes = overlap[rows], sets.sizes[rows]
    expected, odds = sizes * drawn / universe, None
    if repeats is not None and np.ptp(repeats) > 0 and drawn < universe:
        expected = (sets.members @ _chance_of_listing(hits, repeats))[rows]
        outside = (drawn - expected) / np.maximum(universe - sizes, 1)
        odds = expected / (sizes - expected) * (1 - outside) / np.maximum(outside, 1e-12)
    p = hypergeometric_tail(overlap, sizes, drawn, universe, odds)
    q = benjamini_hochberg(p, len(sets.terms) if adjust_over == "all" else None)
    kept = p <= max_p
    return {
        **{column: sets.terms[column].array[rows[kept]] for column in ("term", "name")},
        "overlap": overlap[kept],
        "expected": expected[kept],
        "fold": (overlap / expected)[kept],
        "p_value": p[kept],
        "q_value": q[kept],
        "set_size": sizes[kept],
        "list_size": drawn,
        "background_size": universe,
        "genes": members_among(sets, rows[kept], np.flatnonzero(hits)),
    }


def _chance_of_listing(hits: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Fit each gene's chance of being listed as a logistic curve of its log number of features."""
    x = np.column_stack([np.ones(len(hits)), np.log(repeats) - np.log(repeats).mean()])
    beta, ridge = np.array([np.log(hits.sum() / (~hits).sum()), 0.0]), np.diag([0.0, 1.0])
    for _ in range(25):
        chance = expit(x @ beta)
        curvature = (x.T * (chance * (1 - chance))) @ x + ridge
        step = np.linalg.solve(curvature, x.T @ (hits - chance) - ridge @ beta)
        beta += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return np.clip(expit(x @ beta), 1e-9, 1 - 1e-9)


def members_among(sets: GeneSets, rows: np.ndarray, columns: np.ndarray) -> pd.Series:
    """Name, for the sets in ``rows``, their members among the genes in ``columns``, in order."""
    found = sets.members[rows][:, columns]
    found.sort_indices()
    names = pa.array(sets.genes[columns].tolist(), pa.string()).take(found.indices)
    lists = pa.ListArray.from_arrays(found.indptr.astype(np.int32), names)
    return pd.Series(pd.array(pc.binary_join(lists, ", "), dtype="str"))


def ordered(
    parts: list[pd.DataFrame], lists: Sequence[str], columns: Sequence[str]
) -> pd.DataFrame:
    """Join tables of results, in the order of ``lists`` and then by rising p-value."""
    if not parts:
        return pd.DataFrame(columns=list(columns))
    table = pd.concat(parts, ignore_index=True)
    order = np.lexsort((table["p_value"], pd.Index(lists).get_indexer(table["list"])))
    return table.iloc[order].reset_index(drop=True)[list(columns)]


def distinct_terms(table: pd.DataFrame, per_list: int) -> pd.DataFrame:
    """Keep each list's best sets, passing over one whose genes mostly repeat a better one's.

    Nested GO terms would otherwise fill a figure with one finding.
    """
    kept, texts = [], table["genes"].tolist()
    for rows in table.groupby("list", sort=False).indices.values():
        chosen: list[set[str]] = []
        for row in rows:
            genes = set(texts[row].split(", ")) - {""}
            if all(2 * len(genes & other) <= min(len(genes), len(other)) for other in chosen):
                chosen.append(genes)
                kept.append(row)
            if len(chosen) == per_list:
                break
    return table.iloc[kept]


def shared_loci(lists: pd.Series, places: pd.DataFrame) -> pd.Series:
    """Name, for each list of genes as text, the place where over half lie within 2 Mb, if any.

    ``places`` holds each gene's ``chromosome`` and ``start``. A cluster such as the interferons on
    9p21 enters a list through one deletion, which the test counts as many independent hits.
    """
    places = places.sort_values(["chromosome", "start"])
    split = pc.split_pattern(pa.array(lists.tolist(), pa.string()), ", ")
    at = pc.index_in(split.flatten(), pa.array(places.index, pa.string())).fill_null(-1).to_numpy()
    owners = split.value_parent_indices().to_numpy()[at >= 0]
    owners, at = np.divmod(np.sort(owners * len(places) + at[at >= 0]), max(len(places), 1))
    # Along the genome, compare each gene with the one that lies half of its list further on.
    half = split.value_lengths().to_numpy()[owners] // 2
    first = np.flatnonzero((half > 0) & (np.arange(len(at)) + half < len(at)))
    last = first + half[first]
    chromosome, start = (places[name].to_numpy()[at] for name in ("chromosome", "start"))
    near = (owners[first] == owners[last]) & (start[last] - start[first] <= 2e6)
    first = first[near][chromosome[first[near]] == chromosome[last[near]]]
    found = {owners[i]: f"chr{chromosome[i]}:{start[i] / 1e6:.0f} Mb" for i in first[::-1]}
    return pd.Series([found.get(row) for row in range(len(lists))], lists.index, "str")


def plain_name(name: str) -> str:
    """Write a shipped set or score for a reader: ``Hallmark hypoxia``, ``T cells (Danaher)``."""
    source, _, rest = name.partition("_")
    words = rest.replace("_", " ")
    if source == "HALLMARK":
        lowered = (word if ACRONYM.search(word) else word.lower() for word in words.split())
        return " ".join(["Hallmark", *lowered])
    if source in ("Danaher", "MCPcounter", "PROGENy"):
        return f"{words} ({source})"
    return CONTENT.get(name, name)
