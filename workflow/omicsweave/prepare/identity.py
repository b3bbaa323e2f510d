"""Say which gene and place each feature stands for."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import GERMLINE
from omicsweave.errors import InputError, examples
from omicsweave.io.genes import NEVER_GENES, gene_table, map_ids, plain_chromosomes
from omicsweave.io.matrix import Matrix
from omicsweave.io.probe_map import placed_genes, read_list, read_probe_map, without_design_suffix
from omicsweave.prepare.collapsing import collapse, merge_repeats
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.links import in_promoter, listed_links, nearest_links

Spec = Mapping[str, Any]
PLACE = ["chromosome", "start", "end"]
REGION = r"^chr(\w+?)[:._-](\d+)(?:[-_:](\d+))?(?:[:_]\D.*)?$"
#: With fewer ids mapped than this, aliases and numbers that match a gene do so by chance.
BY_DESIGN = 0.3


def identify(
    block: str, matrix: Matrix, spec: Spec, downloads: Spec | None, journal: Journal
) -> None:
    """Fill the matrix's annotation with ``gene``, ``chromosome``, ``start`` and ``end``."""
    merge_repeats(block, matrix, spec, journal)
    if mask := (spec["filter"] or {}).get("mask"):
        matrix.annotation["masked"] = matrix.features.isin(without_design_suffix(read_list(mask)))
        if not matrix.annotation["masked"].any():
            journal.note(f"Block '{block}' has none of the features in its mask.", "warning")
    mapped = _rows_of_map(matrix, spec["probe_map"])
    places = _places(matrix, spec, mapped)
    links = _links(matrix, spec, mapped, downloads)
    if spec["nearest_gene"] is not None:
        if places["start"].isna().all():
            raise InputError(
                f"blocks.{block}: `nearest_gene` needs `positions`, or ids like chr1:100-200."
            )
        unlinked = places[~places.index.isin(links["row"])]
        near = nearest_links(unlinked, placed_genes(spec, coding=True), spec["nearest_gene"])
        links = pd.concat([links, near.assign(named=False)], ignore_index=True)
    links = links.sort_values(["row", "gene"], ignore_index=True)
    if spec["collapse"] == "promoter":
        if mapped is None or "region" not in mapped:
            links["promoter"] = in_promoter(block, links, places, placed_genes(spec))
        # A probe in one gene's promoter and another's body is not ambiguous here.
        links = links[links["promoter"] | ~links.groupby("row")["promoter"].transform("any")]
    several = links["row"].duplicated(keep=False)
    chosen = {"none": ~several, "first": ~links["row"].duplicated(), "all": several | True}
    used = links[chosen[spec["ambiguous"]]]
    genes = used.drop_duplicates("row").set_index("row")["gene"].reindex(places.index)
    matrix.annotation = matrix.annotation.assign(gene=genes.astype("str"), **dict(places.items()))
    _report(block, matrix, links[several], spec, journal)
    if spec["collapse"]:
        collapse(block, matrix, used, spec, journal)
    if _is_human(spec) or spec["gene_positions"]:
        _place_by_gene(matrix, spec)


def _is_human(spec: Spec) -> bool:
    species = spec["mygene"]["species"].lower() if spec["map_ids"] == "mygene" else "human"
    return spec["map_ids"] != "none" and species in ("human", "9606")


def _rows_of_map(matrix: Matrix, spec: Spec | None) -> pd.DataFrame | None:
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


def _places(matrix: Matrix, spec: Spec, mapped: pd.DataFrame | None) -> pd.DataFrame:
    """Take each feature's position from the first source that has one."""
    rows, ids = matrix.annotation.index, pd.Series(matrix.features)
    sources = [_rows_of_map(matrix, spec["positions"]), mapped, matrix.annotation]
    if spec["kind"] == "genotype":
        from omicsweave.io.vcf import positions_from_ids

        sources.append(positions_from_ids(matrix.features).set_axis(rows))
    elif len(regions := ids[ids.str.match(r"chr\w+?[:._-]\d")]):
        parts = regions.str.extract(REGION).set_axis(PLACE, axis="columns")
        sources.append(parts.astype({"start": float, "end": float}))
    found = [s[PLACE].dropna(subset="start") for s in sources if s is not None and "start" in s]
    places = pd.concat(found) if found else pd.DataFrame(columns=PLACE)
    places = places[~places.index.duplicated()].astype({"start": float, "end": float})
    places = places.assign(
        chromosome=plain_chromosomes(places["chromosome"]),
        end=places["end"].fillna(places["start"]),
    )
    return places.reindex(rows)


def _links(
    matrix: Matrix, spec: Spec, mapped: pd.DataFrame | None, downloads: Spec | None
) -> pd.DataFrame:
    """Return ``row``, ``gene`` and ``promoter``: from the map, or else the ids and the file."""
    human, own = _is_human(spec), matrix.annotation.get("gene")
    if mapped is not None and "gene" in mapped:
        return listed_links(mapped["gene"], mapped.get("region"), human=human).assign(named=True)
    names = pd.Series(index=matrix.annotation.index, dtype="str")
    if spec["map_ids"] == "mygene":
        from omicsweave.sources.mygene import cached_genes

        names = pd.Series(
            cached_genes(matrix.features, spec["mygene"], downloads or {}), dtype="str"
        )
    elif spec["map_ids"] == "offline" and spec["kind"] not in GERMLINE:
        names = _offline_genes(matrix.features)
    if own is not None:
        listed = own.astype("str")
        names = names.mask(names.str.contains(";")).fillna(listed[listed != ""]).fillna(names)
    return listed_links(names.dropna(), None, human=human and own is not None).assign(named=True)


def _offline_genes(ids: pd.Index) -> pd.Series:
    """Return each id's symbol, or its candidates joined by ``;``."""
    if ids.str.match(NEVER_GENES).all():
        return pd.Series(index=range(len(ids)), dtype="str")
    found = map_ids(ids).reset_index(drop=True)
    certain = found["route"].isin(["symbol", "ensembl"])
    counter = any(
        list(ids[:50]) == [str(first + at) for at in range(len(ids[:50]))] for first in (0, 1)
    )
    if counter or found["gene"].notna().mean() < BY_DESIGN:
        return found["gene"].where(certain)
    # An old name cannot mean a gene that the block also has under its current one.
    taken = (found["route"] == "alias") & found["gene"].isin(found["gene"][certain])
    return found["gene"].mask(taken).fillna(found["candidates"].str.replace("|", ";"))


def _report(
    block: str, matrix: Matrix, several: pd.DataFrame, spec: Spec, journal: Journal
) -> None:
    genes, ids = matrix.annotation["gene"], pd.Series(matrix.features)
    lists = several["gene"].astype(object).add(";").groupby(several["row"]).sum()
    candidates = lists.astype("str").str[:-1].reindex(ids.index)
    ambiguous, unmapped = candidates.notna(), genes.isna() & candidates.isna()
    counts = {"mapped": ~ambiguous & ~unmapped, "ambiguous": ambiguous, "unmapped": unmapped}
    journal.record("identifiers", block, {name: int(marks.sum()) for name, marks in counts.items()})
    if unmapped.all():
        return
    outcome = np.select([ambiguous, unmapped], ["ambiguous", "unmapped"], "mapped")
    shown = ambiguous | unmapped | ((genes != ids) & (spec["probe_map"] is None))
    journal.identify(block, ids[shown], genes[shown], outcome[shown], candidates[shown])


def _place_by_gene(matrix: Matrix, spec: Spec) -> None:
    """Give a feature without a position that of its gene."""
    annotation = matrix.annotation
    waiting = annotation["start"].isna() & annotation["gene"].notna()
    if waiting.any():
        genes = placed_genes(spec) if spec["gene_positions"] else gene_table()
        found = (
            genes[PLACE].reindex(annotation["gene"][waiting]).set_axis(annotation.index[waiting])
        )
        matrix.annotation = annotation.assign(
            **{c: annotation[c].mask(waiting, found[c]) for c in PLACE}
        )
