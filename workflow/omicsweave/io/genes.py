"""The gene tables that ship: symbols, ids, aliases and positions."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omicsweave.blocks import has
from omicsweave.io.genome import cytobands_at, genome_named
from omicsweave.io.shipped import (
    Species,
    antibodies,
    antibody_keys,
    mirna_names,
    mouse_genes,
    orthologues,
    read_shipped,
)

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y", "MT")
#: Array probes, variants, peaks and miRNA accessions, which come by the million.
NEVER_GENES = r"(cg|ch\.|rs|MIMAT)\d|chr\w+[:_-]\d"
LARGEST_PANEL = 1000
UNIPROT = r"[OPQ]\d[A-Z0-9]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z0-9]{2}\d){1,2}"


@cache
def _records(species: Species) -> pd.DataFrame:
    if species == "human":
        return read_shipped("genes", "start", "end")
    genes = mouse_genes()
    coding = np.where(genes["human"].notna(), "protein-coding", "unknown")
    unplaced = dict.fromkeys(["chromosome", "cytoband", "strand"], pd.Series(dtype="str"))
    return genes.drop(columns="human").assign(
        gene_type=coding, start=np.nan, end=np.nan, **unplaced
    )


def symbols(species: Species = "human") -> pd.Index:
    """Return the current symbols."""
    return _one_per_symbol(species).index


def gene_table(genome: str | None = None, species: Species = "human") -> pd.DataFrame:
    """Return one row per symbol, placed on ``genome``, by default GRCh38. Do not change it.

    Its columns are ``entrez``, ``aliases`` and ``ensembl`` (several are joined by ``|``),
    ``chromosome`` (no ``chr``), ``cytoband``, ``arm``, ``gene_type``, ``strand``, and ``start``
    and ``end`` (1-based floats), each missing where unknown. Of the few records that share a
    symbol, the one with a position is kept. Mouse genes have no positions.
    """
    return _placed(genome_named(genome or "GRCh38") or str(genome), species)


@cache
def _one_per_symbol(species: Species) -> pd.DataFrame:
    records = _records(species)
    placed_first = np.argsort(records["start"].isna().to_numpy(), kind="stable")
    repeats = records["symbol"].iloc[placed_first].duplicated().sort_index()
    table = records[~repeats].set_index("symbol")
    # A gene of the pseudoautosomal region is listed on "X|Y".
    for column in ("chromosome", "cytoband"):
        table[column] = _by_value(table[column], r"[|;].*| and .*", "")
    return table


def _by_value(column: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """Replace a pattern in a column of few distinct values."""
    codes, distinct = pd.factorize(column)
    changed = distinct.str.replace(pattern, replacement, regex=True)
    return pd.Series(changed.array.take(codes, allow_fill=True), column.index)


@cache
def _placed(genome: str, species: Species) -> pd.DataFrame:
    table = _one_per_symbol(species)
    if species == "human" and genome == "GRCh37":
        older = read_shipped("genes_hg19", "start", "end").set_index("symbol")
        table = table.assign(**older[["start", "end", "strand"]].reindex(table.index))
    # Some of NCBI's cytobands are out of date, so they serve only for genes without a position.
    middles = ((table["start"] + table["end"]) // 2).to_numpy()
    found = cytobands_at(table["chromosome"], middles, genome)
    bands = pd.Series(found, table.index, dtype="str").fillna(table["cytoband"])
    arm = _by_value(bands, r"([pq]).*", r"\1")
    sound = (arm == table["chromosome"] + "p") | (arm == table["chromosome"] + "q")
    return table.assign(cytoband=bands.where(sound), arm=arm.where(sound))


@cache
def _pairs(route: str, species: Species) -> tuple[pa.Array, pa.Array]:
    """Return the ids of one sort, and beside each a symbol that it names."""
    records = read_shipped("uniprot") if route == "uniprot" else _records(species)
    ids = records[{"alias": "aliases", "capitals": "symbol"}.get(route, route)]
    lists = pc.split_pattern(_arrow(ids.str.upper() if route == "capitals" else ids), "|")
    return lists.flatten(), _arrow(records["symbol"]).take(lists.value_parent_indices())


def _arrow(text: pd.Series) -> pa.Array:
    array = pa.array(text.array, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _look_up(keys: pd.Series, route: str, species: Species) -> pd.Series:
    """Return the symbols that each known key names, joined by ``|``."""
    ids, genes = _pairs(route, species)
    wanted = pc.is_in(ids, value_set=_arrow(keys))
    found: dict[str, str] = {}
    for one, gene in zip(*(x.filter(wanted).to_pylist() for x in (ids, genes)), strict=True):
        if found.setdefault(one, gene) != gene:
            found[one] += f"|{gene}"
    return keys.map(found).dropna().astype("str")


def map_ids(ids: Iterable[object], species: Species = "human") -> pd.DataFrame:
    """Map symbols, aliases, and Entrez, Ensembl and UniProt ids to current symbols.

    An exact current symbol wins, then an id or alias that names exactly one gene. Ensembl
    versions are ignored, and ``symbol|id`` goes by its id first. Letter case counts, so that
    mouse symbols do not pass for human ones; only a name all in capitals may differ.

    Returns
    -------
    One row per id, in their order: ``gene``; ``route`` (``symbol``, ``entrez``, ``ensembl``,
    ``uniprot``, ``alias``, ``group`` for ids joined by ``;``, ``ambiguous`` or ``unmapped``); and
    an ambiguous id's ``candidates``.
    """
    index = pd.Index(list(ids) if not isinstance(ids, pd.Index | pd.Series) else ids, dtype="str")
    names = pd.Series(index).str.strip()
    hopeless = names.str.match(NEVER_GENES) | names.isna()
    gene = names.where(has(symbols(species), names))
    route = pd.Series("symbol", gene.index, dtype="str").where(gene.notna(), "unmapped")
    candidates = pd.Series(np.nan, gene.index, dtype="str")

    def attempt(label: str, pattern: str, lookup: str) -> None:
        waiting = names[gene.isna() & ~hopeless]
        if len(fitting := waiting[waiting.str.fullmatch(pattern)]):
            keys = fitting.str.replace(f"^{pattern}$", r"\1", regex=True)
            settle(_look_up(keys, lookup, species), label)

    def settle(found: pd.Series, label: str) -> None:
        several = found.str.contains("|", regex=False)
        gene[found.index[~several]] = found[~several]
        route[found.index] = np.where(several, "ambiguous", label)
        candidates[found.index] = found.where(several)

    groups = names[names.str.contains(";", regex=False) & ~hopeless]
    if len(groups):
        members = groups.str.split(";").explode()
        found = to_symbols(members, species).set_axis(members.index).dropna()
        joined = found.astype(object).groupby(level=0).agg(lambda own: "|".join(dict.fromkeys(own)))
        settle(joined.astype("str"), "group")
        hopeless[groups.index] = True
    attempt("ensembl", r"(?:.*\|)?(ENS(?:MUS)?G\d{11})(?:\.\d+)?(?:\|.*)?", "ensembl")
    attempt("entrez", r"(?:.*\|)?(\d+)", "entrez")
    attempt("symbol", r"([^|]+)\|.*", "symbol")
    if species == "human":
        attempt("uniprot", rf"(?:(?:sp|tr)\|)?({UNIPROT})(?:-\d+)?(?:\|[^;]*)?", "uniprot")
        attempt("symbol", r"([A-Z0-9-]+ORF[A-Z0-9-]+)", "capitals")
    attempt("alias", r"([^|]*[A-Za-z][^|]*)(?:\|.*)?", "alias")
    return pd.DataFrame({"gene": gene, "route": route, "candidates": candidates}).set_axis(index)


def to_symbols(ids: Iterable[object], species: Species = "human") -> pd.Series:
    """Return each id's current symbol, missing where it is unknown or ambiguous."""
    return map_ids(ids, species)["gene"]


def across_species(ids: Iterable[str], species: Species) -> pd.DataFrame:
    """Return ``id`` and ``gene``: the genes of ``species`` that human or mouse ids stand for.

    An id of that species stands for its own gene, and one of the other for its orthologues.
    Failing both, letter case is ignored.
    """
    given = pd.Index(list(ids), dtype="str")
    own = map_ids(given, species)
    # An alias is weaker evidence than another species' current symbol.
    firm = own["gene"].mask(own["route"] == "alias").dropna()
    rest = given[~has(firm.index, given)]
    if species == "human":
        others = to_symbols(rest, "mouse").map(orthologues()).dropna()
    else:
        human = to_symbols(rest).dropna().to_frame("human")
        others = human.join(orthologues().reset_index().set_index("human"), on="human")["symbol"]
        others = others.dropna()
    rest = rest[~has(others.index, rest)]
    by_case = _look_up(pd.Series(rest.str.upper(), rest), "capitals", species)
    last = own["gene"][has(rest, own.index)].fillna(by_case[~by_case.index.duplicated()]).dropna()
    found = pd.concat([firm, others, last]).astype("str")
    return pd.DataFrame({"id": found.index, "gene": found.array})


def narrowed(found: pd.DataFrame) -> pd.Series:
    """Return the gene of each row of `map_ids`, or its candidates joined by ``;``.

    An old name cannot mean a gene that the list also has under its current one.
    """
    certain = set(found["gene"][found["route"].isin(["symbol", "ensembl"])].tolist())
    old = found["gene"].where(found["route"] == "alias").fillna(found["candidates"]).dropna()
    left = [";".join(one for one in names.split("|") if one not in certain) for names in old]
    genes = found["gene"].copy()
    genes[old.index] = pd.Series(left, old.index, dtype="str").replace("", np.nan)
    return genes


def current_names(ids: pd.Index, species: Species = "human") -> pd.Index:
    """Rename old symbols and ids, unless two would then share a name."""
    genes = narrowed(map_ids(ids, species).reset_index(drop=True))
    genes = genes.mask(genes.str.contains(";") | genes.duplicated(keep=False))
    return pd.Index(genes.fillna(pd.Series(ids)), name=ids.name)


def names_of(features: pd.DataFrame) -> pd.Series:
    """Return what to print for each feature of a block: TP53 for its Ensembl id or old symbol."""
    return features["name"] if "name" in features else features.index.to_series()


def antibody_genes(ids: pd.Index) -> pd.Series | None:
    """Return the targets of each antibody, joined by ``;``; None if the ids are no RPPA panel."""
    if len(ids) > LARGEST_PANEL:
        return None
    names = pd.Series(ids)
    genes = antibody_keys(names).map(antibodies()["genes"]).astype("str")
    # Many antibodies bear their gene's symbol, so only the others show what the list is.
    if (genes.notna() & ~has(symbols(), names.str.upper())).sum() < max(3, len(ids) / 5):
        return None
    stems = names.str.replace(r"(_p[STY]\d+.*|-[RMG]-[VCEQ])$", "", regex=True).str.upper()
    return genes.str.replace("|", ";").fillna(stems.where(has(symbols(), stems)))


def are_entrez_ids(numbers: pd.Index, species: Species = "human") -> bool:
    """Say whether far more of these whole numbers are Entrez ids than of the numbers near them."""
    known = np.sort(_records(species)["entrez"].dropna().to_numpy(dtype=np.int64))
    values = numbers.to_numpy(dtype=float)
    hits = np.isin(values, known).sum()
    chance = np.diff(np.searchsorted(known, [values - 100, values + 100]), axis=0)[0] / 200
    spread = np.sqrt((chance * (1 - chance)).sum())
    return bool(hits >= 0.8 * len(values) and hits > chance.sum() + 4 * spread)


def as_named(names: Iterable[str], features: pd.Index, species: Species = "human") -> pd.Index:
    """Spell a user's list of features as a block does, where it has the current names."""
    given = pd.Index(list(names), dtype="str")
    absent = given[~has(features, given)].unique()
    if absent.empty:
        return given
    current = to_symbols(absent, species).fillna(mirna_names()).dropna()
    renamed = current[has(features, current)].reindex(given)
    return given.where(renamed.isna(), renamed.to_numpy())


def locate(
    ids: Iterable[object], genome: str | None = None, species: Species = "human"
) -> pd.DataFrame:
    """Return ``gene`` and its row of `gene_table` for each id that `map_ids` takes."""
    genes = to_symbols(ids, species)
    rows = gene_table(genome, species).reindex(genes.to_numpy()).set_axis(genes.index)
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
