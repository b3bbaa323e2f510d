"""Say which gene and place each feature stands for."""

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import GERMLINE
from omicsweave.config.blocks import TableFile
from omicsweave.config.cohort import BlockSettings
from omicsweave.config.identity import query_of
from omicsweave.config.sources import Fetching
from omicsweave.errors import InputError, examples
from omicsweave.io.genes import as_named, gene_table, plain_chromosomes
from omicsweave.io.matrix import Matrix
from omicsweave.io.probe_map import placed_genes, read_list, read_probe_map, without_design_suffix
from omicsweave.io.shipped import Species
from omicsweave.io.vcf import positions_from_ids
from omicsweave.prepare.collapsing import collapse, merge_repeats
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.genome import regions_in, require_genome
from omicsweave.prepare.links import in_promoter, listed_links, nearest_links
from omicsweave.prepare.symbols import genes_of_ids, printed_names

PLACE = ["chromosome", "start", "end"]


def identify(block: Draft, species: Species, downloads: Fetching | None) -> None:
    """Give each feature its ``gene``, ``chromosome``, ``start``, ``end`` and ``name``."""
    matrix, spec = block.matrix, block.spec
    known = _species(spec, species)
    merge_repeats(block)
    if spec["filter"] and (mask := spec["filter"]["mask"]):
        listed = as_named(without_design_suffix(read_list(mask)), matrix.features, species)
        matrix.annotation["masked"] = matrix.features.isin(listed)
        if not matrix.annotation["masked"].any():
            block.warn(f"{block} has none of the features in its mask.")
    mapped = _rows_of_map(matrix, spec["probe_map"])
    places = _places(block, mapped)
    links = _links(block, mapped, known, downloads)
    if spec["nearest_gene"] is not None:
        if places["start"].isna().all():
            raise block.fault("`nearest_gene` needs `positions`, or ids like chr1:100-200.")
        unlinked = places[~places.index.isin(links["row"])]
        genes = _genes_for("`nearest_gene`", block, known, coding=True)
        near = nearest_links(unlinked, genes, spec["nearest_gene"])
        links = pd.concat([links, near.assign(named=False)])
        links = links.sort_values(["row", "gene"], ignore_index=True)
    if spec["collapse"] == "promoter":
        if mapped is None or "region" not in mapped:
            if places["start"].isna().all():
                raise block.fault(
                    "`collapse: promoter` needs a `probe_map` with each probe's "
                    "position or its region, such as Illumina's UCSC_RefGene_Group."
                )
            genes = _genes_for("`collapse: promoter`", block, known, coding=False)
            links["promoter"] = in_promoter(block, links, places, genes)
        # A probe in one gene's promoter and another's body is not ambiguous here.
        links = links[links["promoter"] | ~links.groupby("row")["promoter"].transform("any")]
    several = links["row"].duplicated(keep=False)
    chosen = {"none": ~several, "first": ~links["row"].duplicated(), "all": several | True}
    used = links[chosen[spec["ambiguous"]]]
    names = used.drop_duplicates("row").set_index("row")["gene"].reindex(places.index)
    matrix.annotation = matrix.annotation.assign(gene=names.astype("str"), **dict(places.items()))
    _report(block, links[several])
    if spec["collapse"]:
        collapse(block, used)
    if spec["gene_positions"]:
        _place_by_gene(matrix, placed_genes(spec, species=known))
    elif known == "human" and matrix.annotation["gene"].notna().any():
        _place_by_gene(matrix, gene_table(matrix.genome))
    by_id = not (spec["probe_map"] or block.kind in GERMLINE) and spec["nearest_gene"] is None
    ids = matrix.features
    matrix.annotation["name"] = printed_names(ids, matrix.annotation["gene"]) if by_id else ids


def _species(spec: BlockSettings, cohorts: Species) -> Species | None:
    """Return whose gene table applies to a block, if any does."""
    asked = spec["mygene"]["species"].lower() if spec["map_ids"] == "mygene" else "human"
    if spec["map_ids"] == "none" or asked not in ("human", "9606", "mouse", "10090"):
        return None
    return "mouse" if asked in ("mouse", "10090") else cohorts


def _genes_for(key: str, block: Draft, species: Species | None, *, coding: bool) -> pd.DataFrame:
    matrix, spec = block.matrix, block.spec
    if species == "mouse" and not spec["gene_positions"]:
        raise block.fault(f"for the mouse, {key} needs `gene_positions`.")
    require_genome(block, f"for {key}")
    return placed_genes(spec, matrix.genome, species, coding=coding)


def _rows_of_map(matrix: Matrix, spec: TableFile | None) -> pd.DataFrame | None:
    """Return a map's rows, indexed by the matrix's row; a feature may have several."""
    if spec is None:
        return None
    table = read_probe_map(spec)
    rows = matrix.features.get_indexer(table.index)
    if (rows < 0).any() and (rows >= 0).sum() < len(matrix.features):
        ours, theirs = _bare(matrix.features), _bare(table.index)
        first = np.flatnonzero(~ours.duplicated() & ~np.isin(np.arange(len(ours)), rows))
        rows = np.where(rows < 0, np.append(first, -1)[ours[first].get_indexer(theirs)], rows)
    if (rows < 0).all():
        raise InputError(
            f"{spec['path']} lists none of the features of {matrix.label}: it has "
            f"{examples(table.index, 3)}, against {examples(matrix.features, 3)}. Give the map of "
            "this platform, or set its `id_column`."
        )
    return table.set_axis(rows)[rows >= 0]


def _bare(ids: pd.Index) -> pd.Index:
    """Strip design suffixes and Ensembl versions. A gene's copy on Y keeps its own id."""
    return without_design_suffix(ids).str.replace(r"^(ENS[A-Z]+\d+)\.\d+$", r"\1", regex=True)


def _places(block: Draft, mapped: pd.DataFrame | None) -> pd.DataFrame:
    """Take each feature's position from the first source that has one."""
    matrix, rows = block.matrix, block.matrix.annotation.index
    sources = [_rows_of_map(matrix, block.spec["positions"]), mapped, matrix.annotation]
    if block.kind == "genotype":
        sources.append(positions_from_ids(matrix.features).set_axis(rows))
    else:
        sources.append(regions_in(pd.Series(matrix.features)))
    found = [s[PLACE].dropna(subset="start") for s in sources if s is not None and "start" in s]
    places = pd.concat(found) if found else pd.DataFrame(columns=PLACE)
    places = places[~places.index.duplicated()].astype({"start": float, "end": float})
    chromosomes, ends = (
        plain_chromosomes(places["chromosome"]),
        places["end"].fillna(places["start"]),
    )
    return places.assign(chromosome=chromosomes, end=ends).reindex(rows)


def _links(
    block: Draft, mapped: pd.DataFrame | None, species: Species | None, downloads: Fetching | None
) -> pd.DataFrame:
    """Return ``row``, ``gene`` and ``promoter``: from the map, or else the ids and the file."""
    matrix, spec = block.matrix, block.spec
    own = matrix.annotation.get("gene")
    if mapped is not None and "gene" in mapped:
        return listed_links(mapped["gene"], mapped.get("region"), species).assign(named=True)
    names = pd.Series(index=matrix.annotation.index, dtype="str")
    if spec["map_ids"] == "mygene" and downloads and matrix.layout != "segments":
        from omicsweave.sources.mygene import cached_genes

        query = query_of(spec, species or "human")
        names = pd.Series(cached_genes(matrix.features, query, downloads), dtype="str")
    elif species and block.kind not in GERMLINE and not matrix.not_genes:
        names = genes_of_ids(block, species)
    if own is not None:
        listed = own.astype("str")
        names = names.mask(names.str.contains(";")).fillna(listed[listed != ""]).fillna(names)
    return listed_links(names.dropna(), None, None if own is None else species).assign(named=True)


def _report(block: Draft, several: pd.DataFrame) -> None:
    genes, ids = block.matrix.annotation["gene"], pd.Series(block.matrix.features)
    lists = several["gene"].astype(object).add(";").groupby(several["row"]).sum()
    candidates = lists.astype("str").str[:-1].reindex(ids.index)
    ambiguous, unmapped = candidates.notna(), genes.isna() & candidates.isna()
    counts = {"mapped": ~ambiguous & ~unmapped, "ambiguous": ambiguous, "unmapped": unmapped}
    block.record("identifiers", {name: int(marks.sum()) for name, marks in counts.items()})
    if unmapped.all():
        return
    outcome = np.select([ambiguous, unmapped], ["ambiguous", "unmapped"], "mapped")
    shown = ambiguous | unmapped | ((genes != ids) & (block.spec["probe_map"] is None))
    block.identified(ids[shown], genes[shown], outcome[shown], candidates[shown])


def _place_by_gene(matrix: Matrix, genes: pd.DataFrame) -> None:
    """Give a feature without a position that of its gene."""
    annotation = matrix.annotation
    waiting = annotation["start"].isna() & annotation["gene"].notna()
    if waiting.any():
        found = genes[PLACE].reindex(annotation["gene"]).set_axis(annotation.index)
        matrix.annotation[PLACE] = annotation[PLACE].mask(waiting, found, axis="index")
