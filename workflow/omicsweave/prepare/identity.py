"""Say which gene and place each feature stands for, and merge those that stand for one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import GERMLINE
from omicsweave.errors import InputError, examples
from omicsweave.io.genes import NEVER_GENES, gene_table, map_ids, plain_chromosomes
from omicsweave.io.matrix import Matrix
from omicsweave.io.probe_map import placed_genes, read_list, read_probe_map, without_design_suffix
from omicsweave.prepare.filters import FLAGS
from omicsweave.prepare.journal import Journal, counted
from omicsweave.prepare.links import in_promoter, listed_links, nearest_links
from omicsweave.prepare.merging import combine, default_rule

Spec = Mapping[str, Any]
PLACE = ["chromosome", "start", "end"]
#: Gene symbols that a spreadsheet has turned into dates, such as 2-Sep or 2024-09-02.
DATE = r"\d{1,2}-(mar|sep|oct|dec)(-\d+)?|(mar|sep|oct|dec)-\d\d|\d{4}-\d\d-\d\d"
REGION = r"^chr(\w+?)[:._-](\d+)(?:[-_:](\d+))?(?:[:_]\D.*)?$"
#: With fewer ids mapped than this, aliases and numbers that match a gene do so by chance.
BY_DESIGN = 0.3


def identify(
    block: str, matrix: Matrix, spec: Spec, downloads: Spec | None, journal: Journal
) -> None:
    """Fill the matrix's annotation with ``gene``, ``chromosome``, ``start`` and ``end``."""
    _merge_repeats(block, matrix, spec, journal)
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
    if spec["collapse"] == "promoter" and (mapped is None or "region" not in mapped):
        links["promoter"] = in_promoter(block, links, places, placed_genes(spec))
    several = links["row"].duplicated(keep=False)
    chosen = {"none": ~several, "first": ~links["row"].duplicated(), "all": several | True}
    used = links[chosen[spec["ambiguous"]]]
    genes = used.drop_duplicates("row").set_index("row")["gene"].reindex(places.index)
    matrix.annotation = matrix.annotation.assign(gene=genes.astype("str"), **dict(places.items()))
    _report(block, matrix, links[several], spec, journal)
    if spec["collapse"]:
        _collapse(block, matrix, used, spec, journal)
    if _is_human(spec) or spec["gene_positions"]:
        _place_by_gene(matrix, spec)


def _is_human(spec: Spec) -> bool:
    species = spec["mygene"]["species"].lower() if spec["map_ids"] == "mygene" else "human"
    return spec["map_ids"] != "none" and species in ("human", "9606")


def _merge_repeats(block: str, matrix: Matrix, spec: Spec, journal: Journal) -> None:
    ids = matrix.features
    if spec["kind"] == "methylation" and not (bare := without_design_suffix(ids)).equals(ids):
        journal.note(
            f"Block '{block}': {counted(int((bare != ids).sum()), 'probe')} lost their EPIC v2 design "
            f"suffix, and measure {counted(bare.nunique(), 'site')}."
        )
        ids = matrix.features = bare
    if (dates := np.asarray(ids.str.fullmatch(f"(?:{DATE})", case=False))).any():
        journal.note(
            f"Block '{block}' has features named like dates ({examples(ids[dates], 3)}), as "
            "spreadsheets rewrite genes such as SEPT2. They are not mapped; mend the file.",
            "warning",
        )
    if ids.is_unique:
        return
    # Two genes can become one date, and two variants can share a name: those are never merged.
    apart = ids.duplicated() & (dates | (spec["kind"] in GERMLINE))
    if apart.any():
        number = pd.Series(ids).groupby(ids).cumcount() + 1
        ids = matrix.features = ids.where(~apart, ids + "#" + number.astype(str).to_numpy())
    rows = np.flatnonzero(ids.duplicated(keep=False))
    if not len(rows):
        return
    groups, names = pd.factorize(ids[rows])
    rule = _rule(matrix, spec, names)
    firsts = rows[np.unique(groups, return_index=True)[1]]
    # A row that is repeated value for value was listed twice, not measured twice.
    distinct = ~pd.DataFrame(matrix.values[rows]).assign(group=groups).duplicated().to_numpy()
    matrix.values[firsts] = combine(matrix.values, rows[distinct], groups[distinct], rule)
    if "incomplete" in matrix.annotation:
        flags = matrix.annotation["incomplete"].iloc[rows].groupby(groups).any()
        matrix.annotation.loc[firsts, "incomplete"] = flags.to_numpy()
    matrix.keep_features(~ids.duplicated())
    journal.identifiers.append(_outcomes(block, names, None, f"repeats merged by {rule}"))
    journal.note(
        f"Block '{block}' repeats {counted(len(names), 'feature')} ({examples(names, 3)}); each "
        f"was merged by the rule '{rule}'."
    )


def _rule(matrix: Matrix, spec: Spec, repeated: pd.Index) -> str:
    if spec["merge_features"] == "error" and len(repeated):
        raise InputError(
            f"{matrix.label} has several rows for {examples(repeated)}. Give each its own id, or "
            "choose another rule under `merge_features`."
        )
    return {None: default_rule(spec["kind"]), "error": "max"}.get(
        spec["merge_features"], spec["merge_features"]
    )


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

        names = pd.Series(cached_genes(matrix.features, spec["mygene"], downloads), dtype="str")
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
    counter = ids[:3].tolist() in (["0", "1", "2"], ["1", "2", "3"]) and ids[-1] in (
        str(len(ids)),
        str(len(ids) - 1),
    )
    if counter or found["gene"].notna().mean() < BY_DESIGN:
        return found["gene"].where(certain)
    # An old name cannot mean a gene that the block also has under its current one.
    taken = (found["route"] == "alias") & found["gene"].isin(found["gene"][certain])
    return found["gene"].mask(taken).fillna(found["candidates"].str.replace("|", ";"))


def _outcomes(
    block: str, features: Any, genes: Any, outcome: Any, candidates: Any = None
) -> pd.DataFrame:
    columns = {"feature": features, "gene": genes, "outcome": outcome, "candidates": candidates}
    return pd.DataFrame({"block": block, **columns})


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
    journal.identifiers.append(_outcomes(block, ids, genes, outcome, candidates)[shown])
    if ambiguous.any() or unmapped.any():
        journal.note(
            f"Block '{block}': of {counted(len(ids), 'feature')}, {counts['mapped'].sum():,} map to "
            f"one gene, {ambiguous.sum():,} to several (rule: {spec['ambiguous']}) and "
            f"{unmapped.sum():,} to none; identifiers.tsv lists them."
        )


def _collapse(
    block: str, matrix: Matrix, links: pd.DataFrame, spec: Spec, journal: Journal
) -> None:
    if spec["kind"] in GERMLINE:
        raise InputError(f"blocks.{block}: variants cannot be collapsed. Leave out `collapse`.")
    left = pd.Series(True, matrix.annotation.index)
    reasons = {"no single gene": ~left.index.isin(links["row"])}
    if spec["collapse"] == "promoter":
        links = links[links["promoter"].astype(bool)]
        reasons["outside promoters"] = ~left.index.isin(links["row"])
    for flag, reason in FLAGS.items():
        reasons[reason] = matrix.annotation.get(flag, False)
    for reason, marks in reasons.items():
        journal.drop(block, "feature", matrix.features[left & marks], reason)
        left &= ~(left & marks)
    links = links[left.to_numpy()[links["row"].to_numpy(dtype=int)]]
    if links.empty:
        raise InputError(
            f"blocks.{block}: `collapse` finds no gene for features such as "
            f"{examples(matrix.features, 3)}. Give a `probe_map`, `nearest_gene` or `map_ids: mygene`."
        )
    rows, (groups, genes) = links["row"].to_numpy(dtype=int), pd.factorize(links["gene"])
    rule = _rule(matrix, spec, genes[np.bincount(groups) > 1])
    merged = links[links["gene"].duplicated(keep=False)]
    names = matrix.features[merged["row"].to_numpy(dtype=int)]
    journal.identifiers.append(_outcomes(block, names, merged["gene"].array, f"merged by {rule}"))
    journal.note(
        f"Block '{block}': {counted(len(set(rows)), 'feature')} were collapsed to "
        f"{counted(len(genes), 'gene')}, by the rule '{rule}'."
    )
    spans = {"chromosome": "first", "start": "min", "end": "max"}
    places = matrix.annotation.iloc[rows].groupby(groups).agg(spans)
    matrix.values = combine(matrix.values, rows, groups, rule)
    matrix.features, matrix.annotation = (
        pd.Index(genes, dtype="str"),
        places.assign(gene=genes.array),
    )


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
