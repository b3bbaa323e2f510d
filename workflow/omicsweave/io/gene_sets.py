"""Collections of gene sets: those that ship, and GMT files."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from omicsweave.blocks import has
from omicsweave.config.annotation import ONTOLOGIES, Annotation, shipped_collections
from omicsweave.errors import InputError, examples
from omicsweave.io.genes import across_species, to_symbols
from omicsweave.io.shipped import RESOURCES, Species, orthologues
from omicsweave.io.streams import path_of, sources_at, unpacked
from omicsweave.wording import count


@dataclass(frozen=True)
class GeneSets:
    """One collection of gene sets."""

    #: A row per set: ``term`` (its id) and ``name``.
    terms: pd.DataFrame
    #: The universe: genes that some set held before any was dropped for its size.
    genes: pd.Index
    #: Sets x genes, True for a member.
    members: csr_array

    @classmethod
    def from_mapping(cls, sets: Mapping[str, Iterable[str]]) -> "GeneSets":
        """Build a collection from each set's name and gene symbols."""
        lists = [list(genes) for genes in sets.values()]
        codes, genes = pd.factorize(pd.Index([gene for one in lists for gene in one], dtype="str"))
        rows = np.repeat(np.arange(len(lists)), [len(one) for one in lists])
        terms = pd.DataFrame({"term": list(sets), "name": list(sets)}, dtype="str")
        return cls(terms, genes, _membership(rows, codes, (len(terms), len(genes))))

    @property
    def sizes(self) -> np.ndarray:
        """The number of genes in each set."""
        return np.diff(self.members.indptr)

    def within(self, background: Iterable[str] | None, min_size: int, max_size: int) -> "GeneSets":
        """Cut the sets to the background, then keep those whose size is in range."""
        genes, members = self.genes, self.members
        if background is not None:
            kept = np.flatnonzero(self.positions_in(background) >= 0)
            genes, members = genes[kept], members[:, kept]
        sizes = np.diff(members.indptr)
        rows = np.flatnonzero((sizes >= min_size) & (sizes <= max_size))
        return GeneSets(self.terms.iloc[rows].reset_index(drop=True), genes, members[rows])

    def positions_in(self, genes: Iterable[str]) -> np.ndarray:
        """Return where each gene of the universe first stands in ``genes``, or -1."""
        listed = genes if isinstance(genes, pd.Index | pd.Series) else list(genes)
        others = pa.array(pd.array(listed, dtype="str"), pa.large_string())
        found = pc.index_in(pa.array(self.genes.array, pa.large_string()), value_set=others)
        return np.asarray(found.fill_null(-1))

    def as_mapping(self) -> dict[str, list[str]]:
        """Return each term's genes."""
        genes = np.split(self.genes.to_numpy()[self.members.indices], self.members.indptr[1:-1])
        return {term: list(one) for term, one in zip(self.terms["term"], genes, strict=False)}


def _membership(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Build the matrix from pairs. A pair that repeats counts once."""
    pairs = (rows.astype(np.int32), columns.astype(np.int32))
    return csr_array((np.ones(len(rows), bool), pairs), shape=shape)


def parse_gmt(text: str, source: str) -> GeneSets:
    """Parse GMT lines: a name, an id or description, then genes, separated by tabs.

    A set's ``term`` is its second field if those are distinct ids, and otherwise its name.
    """
    lines = [line.split("\t", 2) for line in text.splitlines() if line and not line.isspace()]
    lines = [fields for fields in lines if len(fields) == 3]
    if not lines:
        raise InputError(
            f"{source} holds no gene set. A GMT line has a name, an id or description, and gene "
            "symbols, separated by tabs."
        )
    names, ids, rests = zip(*lines, strict=True)
    cells = pc.split_pattern(pa.array(rests, pa.large_string()), "\t")
    encoded = pc.dictionary_encode(cells.flatten())
    # Enrichr's libraries give a gene a weight: "TP53,1.0".
    tidy = encoded.dictionary.to_pandas().str.replace(r',[\d.]+\s*$|["\s]', "", regex=True)
    codes, genes = pd.factorize(tidy.mask(tidy == ""), sort=True)
    rows, columns = cells.value_parent_indices().to_numpy(), codes[encoded.indices.to_numpy()]

    terms = pd.DataFrame({"term": ids, "name": names}, dtype="str")
    terms["name"] = terms["name"].str.strip(' "')
    if terms["term"].duplicated().any() or not terms["term"].str.fullmatch(r"\S*\d\S*").all():
        terms["term"] = terms["name"]
    terms["term"] = terms["term"].mask(terms["term"].str.contains("://"), terms["name"])
    repeat = terms.groupby("term").cumcount()
    terms["term"] = terms["term"].mask(repeat > 0, terms["term"] + " #" + (repeat + 1).astype(str))
    terms["name"] = terms["name"].str.replace(r" \(GO:\d+\)$", "", regex=True)
    filled = columns >= 0
    members = _membership(rows[filled], columns[filled], (len(terms), len(genes)))
    return GeneSets(terms, pd.Index(genes, dtype="str"), members)


def read_gmt(path: Path | str) -> GeneSets:
    """Read a GMT file, which may be compressed. Gene names stay as they are written."""
    with sources_at(Path(path)) as sources, ExitStack() as stack:
        streams = (stack.enter_context(unpacked(source)) for source in sources)
        texts = [stream.read().decode("utf-8-sig", "replace") for stream in streams]
    return parse_gmt("\n".join(texts), str(path))


def _renamed(sets: GeneSets, pairs: pd.DataFrame) -> GeneSets:
    """Put each ``gene`` in the sets of its ``id``; a member without a pair leaves them."""
    columns = sets.genes.get_indexer(pairs["id"])
    codes, genes = pd.factorize(pairs["gene"][columns >= 0], sort=True)
    shape = len(sets.genes), len(genes)
    members = sets.members @ _membership(columns[columns >= 0], codes, shape)
    members.sort_indices()
    return GeneSets(sets.terms, pd.Index(genes, dtype="str"), members)


def write_index(sets: GeneSets, path: Path) -> None:
    """Store a collection as arrays, which load ten times faster than its GMT parses."""
    texts = {"terms": sets.terms["term"], "names": sets.terms["name"], "genes": sets.genes}
    arrays = {key: np.frombuffer("\n".join(text).encode(), np.uint8) for key, text in texts.items()}
    # Gaps between neighbours compress better than positions. Unsigned sums wrap around exactly.
    gaps = np.diff(sets.members.indices, prepend=0).astype(np.min_scalar_type(len(sets.genes)))
    np.savez_compressed(path, gaps=gaps, starts=sets.members.indptr, allow_pickle=False, **arrays)


def read_index(path: Path) -> GeneSets:
    """Read a collection that `write_index` stored."""
    with np.load(path) as stored:
        terms, names, genes = (
            pd.Index(stored[key].tobytes().decode().split("\n"), dtype="str")
            for key in ("terms", "names", "genes")
        )
        gaps, starts = stored["gaps"], stored["starts"]
    columns = gaps.cumsum(dtype=gaps.dtype).astype(np.int32)
    members = csr_array((np.ones(len(gaps), bool), columns, starts), (len(terms), len(genes)))
    return GeneSets(pd.DataFrame({"term": terms, "name": names}), genes, members)


@cache
def shipped_sets(name: str, species: Species = "human") -> GeneSets:
    """Return a collection that ships; for the mouse, in the symbols of orthologues.

    They are ``go_bp``, ``go_cc``, ``go_mf``, ``hallmark``, ``reactome``, ``wikipathways`` and
    ``tumour_microenvironment``.
    """
    if species == "mouse":
        pairs = pd.DataFrame({"id": orthologues().array, "gene": orthologues().index})
        return _renamed(shipped_sets(name, "human"), pairs)
    index = RESOURCES / f"{name}.npz"
    return read_index(index) if index.exists() else read_gmt(RESOURCES / f"{name}.gmt.gz")


def load_gene_sets(
    annotation: Annotation | None = None,
    species: Species = "human",
    measured: pd.Index | None = None,
) -> dict[str, GeneSets]:
    """Return the collections that a config asks for, by name; by default all of GO.

    A user's collection in another species' symbols is translated, if it then holds more of the
    ``measured`` genes.
    """
    go = [f"go_{part}" for part in ONTOLOGIES]
    names = shipped_collections(annotation["enrichment"]) if annotation else go
    shipped = {name: shipped_sets(name, species) for name in names}
    return shipped | _own_sets(annotation, species, measured)


def _own_sets(
    annotation: Annotation | None, species: Species, measured: pd.Index | None
) -> dict[str, GeneSets]:
    collections = {}
    for name, spec in (annotation["gene_sets"] if annotation else {}).items():
        if spec is not None:
            file = (path_of(spec), path_of(spec).stat().st_mtime_ns)
            sets = _spelt(*file, species, translated=species != "human")
            if measured is not None and _held(sets, measured) < len(sets.genes) / 2:
                other = _spelt(*file, species, translated=species == "human")
                # A few names of any collection are also another species' by chance.
                sets = other if _held(other, measured) > 2 * _held(sets, measured) else sets
            collections[name] = sets
    return collections


def _held(sets: GeneSets, genes: pd.Index) -> int:
    return int((sets.positions_in(genes) >= 0).sum())


@cache
def _spelt(path: Path, modified: int, species: Species, *, translated: bool) -> GeneSets:
    """Read a GMT file, and rename old symbols and ids as a block's features are."""
    sets = read_gmt(path)
    pairs = to_symbols(sets.genes, species).dropna().rename_axis("id").reset_index()
    if translated or pairs.empty:
        known = across_species(sets.genes, species)
        if known.empty:
            raise InputError(
                f"{path} names no known gene; it has {examples(sets.genes)}. Give symbols, Entrez "
                "ids or Ensembl ids, separated by tabs."
            )
        pairs = known if translated else pairs
    unknown = sets.genes[~has(pairs["id"], sets.genes)]
    return _renamed(sets, pd.concat([pairs, pd.DataFrame({"id": unknown, "gene": unknown})]))


def unmatched_sets(annotation: Annotation, species: Species, measured: pd.Index) -> list[str]:
    """Say, for each of the user's collections, how many sets hold none of a cohort's genes."""
    sentences = []
    for name, sets in _own_sets(annotation, species, measured).items():
        sizes = sets.within(measured, 0, len(sets.genes)).sizes
        if empty := int((sizes == 0).sum()):
            absent = sets.genes[sets.positions_in(measured) < 0]
            sentences.append(
                f"In the gene sets '{name}', {empty:,} of {count(len(sizes), 'set')} hold no "
                f"measured gene. {len(sets.genes) - len(absent):,} of their "
                f"{count(len(sets.genes), 'gene')} match; others are {examples(absent, 3)}, "
                f"where the cohort has {examples(measured[:3]) or 'no known gene'}."
            )
    return sentences
