"""Which features of different blocks are tested together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, examples, suggest, warn


@dataclass(frozen=True)
class Members:
    """One block's features and the rows that they belong to, sorted by row."""

    rows: np.ndarray
    features: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, features: np.ndarray) -> "Members":
        """Sort the pairs."""
        order = np.argsort(rows, kind="stable")
        return cls(rows[order], features[order])

    def within(self, rows: np.ndarray) -> "Members":
        """Return the members of some sorted rows."""
        part = slice(*self.rows.searchsorted([rows[0], rows[-1] + 1]))
        wanted = np.isin(self.rows[part], rows)
        return Members(self.rows[part][wanted], self.features[part][wanted])

    def best(self, scores: np.ndarray) -> "Members":
        """Keep each row's member with the highest score; ``scores`` cover the whole block."""
        order = np.lexsort((-scores[self.features], self.rows))
        first = order[np.unique(self.rows[order], return_index=True)[1]]
        return Members(self.rows[first], self.features[first])


def gene_keys(features: pd.Index, genes: pd.Series | None) -> pd.Index:
    """Return each feature's gene, or else its own name."""
    names = features.astype("str")
    if genes is None:
        return names
    known = genes.reindex(features)
    return names.where(known.isna().to_numpy(), pd.Index(known.astype("str")))


def match_by_gene(
    features: Mapping[str, pd.Index],
    usable: Mapping[str, np.ndarray],
    genes: Mapping[str, pd.Series],
) -> tuple[pd.Index, dict[str, Members]]:
    """Give each gene a row, and each feature without a gene the row of its name.

    A row whose features all have one name keeps it; any other is named after its gene.
    """
    names = pd.Index([], dtype="str").append([features[b][usable[b]].astype("str") for b in usable])
    keys = [gene_keys(features[block], genes.get(block))[usable[block]] for block in usable]
    rows, labels = pd.factorize(keys[0].append(keys[1:]))
    first_name = names[np.unique(rows, return_index=True)[1]]
    mixed = np.bincount(rows, names != first_name[rows], len(labels)) > 0
    own = first_name.where(~mixed, labels)
    parts = np.split(rows, np.cumsum([len(part) for part in keys])[:-1])
    members = {
        block: Members.of(part, np.flatnonzero(usable[block]))
        for block, part in zip(usable, parts, strict=True)
    }
    return own.where(~own.duplicated(keep=False), labels), members


def match_by_links(
    features: Mapping[str, pd.Index], usable: Mapping[str, np.ndarray], links: pd.DataFrame
) -> tuple[pd.Index, dict[str, Members]]:
    """Give a row to each line of a table that names at most one feature per block."""
    linked = [block for block in usable if block in links]
    if len(linked) < min(2, len(usable)):
        hint = suggest(next((str(c) for c in links if c not in usable), ""), usable)
        raise DataError(
            f"The link table has the columns {examples(links.columns)}, but needs one named after "
            f"each block to combine. {hint}"
        )
    if unlinked := [block for block in usable if block not in links]:
        warn(f"The link table has no column for {examples(unlinked)}, which were not combined.")
    found = pd.DataFrame(-1, range(len(links)), list(usable))
    for block in linked:
        at = features[block].astype("str").get_indexer(pd.Index(links[block].astype("str")))
        found[block] = np.where(usable[block][at], at, -1)
        if not (found[block] >= 0).any():
            raise DataError(
                f"The link table names no feature of block '{block}': it has "
                f"{examples(links[block].dropna().unique(), 3)}, and the block "
                f"{examples(features[block], 3)}."
            )
    found = found[(found >= 0).any(axis=1)].drop_duplicates()
    named = [np.where(found[b] >= 0, features[b].astype("str")[found[b]], "") for b in linked]
    labels = ["|".join(filter(None, dict.fromkeys(line))) for line in zip(*named, strict=True)]
    members = {
        block: Members(np.flatnonzero(column >= 0), column[column >= 0].to_numpy())
        for block, column in found.items()
    }
    return pd.Index(labels, dtype="str"), members
