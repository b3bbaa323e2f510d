"""Link features to genes: by a map's lists of names, or by position."""

import re

import numpy as np
import pandas as pd

from omicsweave.io.genes import gene_table, map_ids
from omicsweave.io.shipped import Species
from omicsweave.prepare.draft import Draft

PROMOTER_REGIONS = r"TSS\d*|5'?UTR|1stExon|exon_1|promoter"
#: The promoter reaches this far before and after the transcription start.
UPSTREAM, DOWNSTREAM = 1500, 500
#: If fewer features than this lie near their own gene, the two are on different genome builds.
SAME_BUILD, NEAR_GENE = 0.7, 5000
_SEPARATOR = re.compile(r"\s*(?:///|[;,])\s*")
_NO_GENE = {"", ".", "NA", "-", "---"}


def listed_links(
    genes: pd.Series, regions: pd.Series | None, species: Species | None
) -> pd.DataFrame:
    """Return ``row`` (the index of ``genes``), ``gene`` and ``promoter`` for each name in a list.

    Names of a known ``species`` become current symbols where they can. Of several genes,
    non-coding ones give way to coding ones.
    """
    lists = genes.fillna("") + "\t" + ("" if regions is None else regions.fillna(""))
    codes, distinct = pd.factorize(lists)
    # Most lists hold one name, and need no splitting.
    several = np.asarray(distinct.str.contains(_SEPARATOR.pattern))
    single = pd.Series(distinct)[~several]
    parts = {"gene": r"\t.*", "region": r"^[^\t]*\t"}
    cut = {key: single.str.replace(part, "", regex=True) for key, part in parts.items()}
    found = []
    for code, text in zip(np.flatnonzero(several), distinct[several].tolist(), strict=True):
        names, places = (_SEPARATOR.split(part) for part in text.split("\t", 1))
        places = places if len(places) == len(names) else [";".join(places)] * len(names)
        found += [(code, *pair) for pair in zip(names, places, strict=True)]
    links = pd.DataFrame(found, columns=["code", *parts])
    links = links.astype({"code": int, "gene": "str", "region": "str"})
    links = pd.concat([pd.DataFrame({"code": single.index, **cut}), links], ignore_index=True)
    links = links[~links["gene"].isin(_NO_GENE)]
    links["promoter"] = links["region"].str.contains(PROMOTER_REGIONS, case=False)
    if species:
        current = map_ids(links["gene"].unique(), species)["gene"]
        links["gene"] = links["gene"].map(current).fillna(links["gene"])
        coding = links["gene"].map(gene_table(None, species)["gene_type"]) == "protein-coding"
        links = links[coding | ~coding.groupby(links["code"]).transform("any")]
    rows = pd.DataFrame({"row": genes.index, "code": codes}).merge(links, on="code")
    return rows.groupby(["row", "gene"], as_index=False)["promoter"].any()


def _transcription_starts(genes: pd.DataFrame) -> pd.Series:
    return genes["end"].where(genes["strand"] == "-", genes["start"])


def nearest_links(places: pd.DataFrame, genes: pd.DataFrame, reach: int) -> pd.DataFrame:
    """Link each placed feature to the transcription start nearest to its middle, within reach."""
    places = places.dropna(subset=["chromosome", "start"])
    middles = (places["start"] + places["end"].fillna(places["start"])) / 2
    features = places[["chromosome"]].assign(at=middles).reset_index(names="row")
    starts = genes[["chromosome"]].assign(at=_transcription_starts(genes)).reset_index(names="gene")
    nearest = pd.merge_asof(
        features.sort_values("at"),
        starts.sort_values(["at", "gene"]),
        on="at",
        by="chromosome",
        direction="nearest",
        tolerance=float(reach),
    )
    return nearest.dropna(subset="gene")[["row", "gene"]].assign(promoter=False)


def at_genes(places: pd.DataFrame, genes: pd.DataFrame) -> pd.Series:
    """Mark the places that lie in or beside the gene of the same row."""
    within = places["start"].between(genes["start"] - NEAR_GENE, genes["end"] + NEAR_GENE)
    return within & (genes["chromosome"] == places["chromosome"])


def in_promoter(
    block: Draft, links: pd.DataFrame, places: pd.DataFrame, genes: pd.DataFrame
) -> np.ndarray:
    """Mark the links whose feature lies in the promoter of its gene."""
    gene = genes.reindex(links["gene"]).reset_index(drop=True)
    feature = places.loc[links["row"]].reset_index(drop=True)
    placed = (gene["start"].notna() & feature["start"].notna()).to_numpy()
    same = gene["chromosome"] == feature["chromosome"]
    near, named = at_genes(feature, gene), links["named"].to_numpy() & placed
    if named.sum() >= 20 and near[named].mean() < SAME_BUILD:
        raise block.fault(
            f"only {near[named].mean():.0%} of the probes lie at their own gene, "
            "so the map is on another genome build than the genes. Give the block the map's "
            "`genome`, or `gene_positions` of its build."
        )
    direction = np.where(gene["strand"] == "-", -1, 1)
    offset = (feature["start"] - _transcription_starts(gene)) * direction
    return (same & offset.between(-UPSTREAM, DOWNSTREAM)).to_numpy()
