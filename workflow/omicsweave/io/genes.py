"""The human gene table that ships: ids, aliases and GRCh38 positions."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from omicsweave import ROOT

GENE_TABLE = ROOT / "resources" / "genes.tsv.gz"
CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y", "MT")
#: Array probes, variants, peaks and miRNA accessions, which come by the million.
NEVER_GENES = r"(cg|ch\.|rs|MIMAT)\d|chr\w+[:_-]\d"


@cache
def _records() -> pd.DataFrame:
    table = pd.read_csv(
        GENE_TABLE, sep="\t", dtype=str, keep_default_na=False, na_values=["", "NA"]
    ).astype({"start": float, "end": float})
    # A gene of the pseudoautosomal region is listed on "X|Y".
    for column in ("chromosome", "cytoband"):
        table[column] = table[column].str.replace(r"[|;].*| and .*", "", regex=True)
    banded = table["cytoband"].str.replace(r"([pq]).*", r"\1", regex=True)
    banded = banded.where(
        (banded == table["chromosome"] + "p") | (banded == table["chromosome"] + "q")
    )
    table["arm"] = _arms(table, banded).fillna(banded)
    table["cytoband"] = table["cytoband"].where(banded == table["arm"])
    return table


def _arms(table: pd.DataFrame, banded: pd.Series) -> pd.Series:
    """Place genes on arms by position, since some of NCBI's cytobands are out of date.

    The centromere is taken to be the cut that best parts the genes of p bands from those of q.
    """
    side = (banded.str.endswith("p").astype(int) - banded.str.endswith("q")).to_numpy()
    starts, arms = table["start"].to_numpy(), np.full(len(table), None)
    for name, rows in table.groupby("chromosome").indices.items():
        if name in CHROMOSOMES[:-1]:
            rows = rows[np.argsort(starts[rows])[: np.count_nonzero(~np.isnan(starts[rows]))]]
            cut = np.append(0, side[rows].cumsum()).argmax()
            arms[rows[:cut]], arms[rows[cut:]] = f"{name}p", f"{name}q"
    return pd.Series(arms, table.index, dtype="str")


@cache
def gene_table() -> pd.DataFrame:
    """Return one row per symbol. The table is cached: do not change it.

    Its columns are ``entrez``, ``aliases`` and ``ensembl`` (several are joined by ``|``),
    ``chromosome`` (no ``chr``), ``cytoband``, ``arm``, ``gene_type``, ``strand``, and ``start``
    and ``end`` (1-based floats), each missing where unknown. Of the few records that share a
    symbol, the one with a position is kept.
    """
    records = _records()
    placed_first = records.iloc[np.argsort(records["start"].isna().to_numpy(), kind="stable")]
    return placed_first.drop_duplicates("symbol").sort_index().set_index("symbol")


@cache
def _lookup(route: str) -> pd.Series:
    """Map each id of one sort to the symbols that it names, joined by ``|``."""
    records = _records()
    column = {"alias": "aliases", "capitals": "symbol"}.get(route, route)
    known = records[["symbol", column] if column != "symbol" else [column]].dropna()
    found: dict[str, str] = {}
    for symbol, ids in zip(known["symbol"].tolist(), known[column].tolist(), strict=True):
        for one in (ids.upper() if route == "capitals" else ids).split("|"):
            if found.setdefault(one, symbol) != symbol:
                found[one] += f"|{symbol}"
    return pd.Series(found, dtype="str")


def map_ids(ids: Iterable[object]) -> pd.DataFrame:
    """Map symbols, aliases, Entrez ids and Ensembl ids to current symbols.

    An exact current symbol wins, then an id or alias that names exactly one gene. Ensembl
    versions are ignored, and ``symbol|id`` goes by its id first. Letter case counts, so that
    mouse symbols do not pass for human ones; only a name all in capitals may differ.

    Returns
    -------
    One row per id, in their order: ``gene``; ``route`` (``symbol``, ``entrez``, ``ensembl``,
    ``alias``, ``ambiguous`` or ``unmapped``); and the ``candidates`` of an ambiguous id.
    """
    index = pd.Index(list(ids) if not isinstance(ids, pd.Index | pd.Series) else ids, dtype="str")
    names = pd.Series(index).str.strip()
    hopeless = names.str.match(NEVER_GENES) | names.isna()
    gene = names.where(gene_table().index.get_indexer(names) >= 0)
    route = pd.Series("symbol", gene.index, dtype="str").where(gene.notna(), "unmapped")
    candidates = pd.Series(np.nan, gene.index, dtype="str")

    def attempt(label: str, pattern: str, lookup: str) -> None:
        waiting = names[gene.isna() & ~hopeless]
        keys = waiting[waiting.str.fullmatch(pattern)].str.replace(
            f"^{pattern}$", r"\1", regex=True
        )
        if keys.empty:
            return
        table = _lookup(lookup) if lookup != "symbol" else gene_table().index.to_series()
        found = keys.map(table).dropna().astype("str")
        several = found.str.contains("|", regex=False)
        gene[found.index[~several]] = found[~several]
        route[found.index] = np.where(several, "ambiguous", label)
        candidates[found.index] = found.where(several)

    attempt("ensembl", r"(?:.*\|)?(ENSG\d{11})(?:\.\d+)?(?:\|.*)?", "ensembl")
    attempt("entrez", r"(?:.*\|)?(\d+)", "entrez")
    attempt("symbol", r"([^|]+)\|.*", "symbol")
    attempt("symbol", r"([A-Z0-9-]+ORF[A-Z0-9-]+)", "capitals")
    attempt("alias", r"([^|]*[A-Za-z][^|]*)(?:\|.*)?", "alias")
    return pd.DataFrame({"gene": gene, "route": route, "candidates": candidates}).set_axis(index)


def to_symbols(ids: Iterable[object]) -> pd.Series:
    """Return each id's current symbol, missing where it is unknown or ambiguous."""
    return map_ids(ids)["gene"]


def locate(ids: Iterable[object]) -> pd.DataFrame:
    """Return ``gene`` and its row of `gene_table` for each id that `map_ids` takes."""
    genes = to_symbols(ids)
    rows = gene_table().reindex(genes.to_numpy()).set_axis(genes.index)
    return rows.assign(gene=genes.to_numpy())


def plain_chromosomes(names: pd.Series) -> pd.Series:
    """Spell chromosomes as the gene table does: ``chr7`` is ``7``, ``23`` is ``X``."""
    bare = names.astype("str").str.strip().str.replace(r"(?i)^chr|\.0$", "", regex=True)
    bare = bare.replace({"23": "X", "24": "Y", "M": "MT", "x": "X", "y": "Y"})
    return bare.mask(bare.isin(["", "*", ".", "0", "-1"]))


def genome_order(features: pd.DataFrame) -> np.ndarray:
    """Return the row positions that sort by ``chromosome`` and ``start``; unplaced rows last."""
    names = features["chromosome"]
    others = sorted(set(names.dropna().unique()) - set(CHROMOSOMES))
    rank = names.map({name: i for i, name in enumerate([*CHROMOSOMES, *others])})
    return np.lexsort((features["start"].to_numpy(dtype=float), rank.to_numpy(dtype=float)))
