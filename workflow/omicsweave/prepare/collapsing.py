"""Merge features that repeat an id, or that stand for one gene."""

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import GERMLINE, KINDS
from omicsweave.errors import InputError, examples
from omicsweave.io.probe_map import without_design_suffix
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.filters import FLAGS
from omicsweave.prepare.merging import combine
from omicsweave.wording import count

RULES = {
    "mean": "the mean",
    "sum": "the sum",
    "max": "the maximum",
    "most_variable": "the most variable",
}
#: Gene symbols that a spreadsheet has turned into dates, such as 2-Sep or 2024-09-02.
DATE = r"\d{1,2}-(mar|sep|oct|dec)(-\d+)?|(mar|sep|oct|dec)-\d\d|\d{4}-\d\d-\d\d"


def merge_repeats(block: Draft) -> None:
    """Give the matrix one row per id. EPIC v2's replicate probes share their site's id."""
    matrix, ids = block.matrix, block.matrix.features
    if block.kind == "methylation" and not (bare := without_design_suffix(ids)).equals(ids):
        block.note(
            f"{block}: the EPIC v2 design suffix was taken off "
            f"{count(int((bare != ids).sum()), 'probe')}, leaving {count(bare.nunique(), 'site')}."
        )
        ids = matrix.features = bare
    if (dates := np.asarray(ids.str.fullmatch(f"(?:{DATE})", case=False))).any():
        block.warn(
            f"{block} has features named like dates ({examples(ids[dates], 3)}), as "
            "spreadsheets rewrite genes such as SEPT2. They are not mapped; mend the file."
        )
    if ids.is_unique:
        return
    # Two genes can become one date, and two variants can share a name: those are never merged.
    apart = ids.duplicated() & (dates | (block.kind in GERMLINE))
    if apart.any():
        number = pd.Series(ids).groupby(ids).cumcount() + 1
        ids = matrix.features = ids.where(~apart, ids + "#" + number.astype(str).to_numpy())
    rows = np.flatnonzero(ids.duplicated(keep=False))
    if not len(rows):
        return
    groups, names = pd.factorize(ids[rows])
    rule = _rule(block, names)
    firsts = rows[np.unique(groups, return_index=True)[1]]
    # A row that is repeated value for value was listed twice, not measured twice.
    distinct = ~pd.DataFrame(matrix.values[rows]).assign(group=groups).duplicated().to_numpy()
    matrix.values[firsts] = combine(matrix.values, rows[distinct], groups[distinct], rule)
    if "incomplete" in matrix.annotation:
        flags = matrix.annotation["incomplete"].iloc[rows].groupby(groups).any()
        matrix.annotation.loc[firsts, "incomplete"] = flags.to_numpy()
    matrix.keep_features(~ids.duplicated())
    block.identified(names, None, f"repeats merged by {rule}")
    block.did(f"merged by {RULES[rule]} where an id was repeated")
    block.note(
        f"{block} repeats {count(len(names), 'feature')} ({examples(names, 3)}); each "
        f"was merged by the rule '{rule}'."
    )


def _rule(block: Draft, repeated: pd.Index) -> str:
    matrix, rule = block.matrix, block.spec["merge_features"]
    if rule == "error" and len(repeated):
        raise InputError(
            f"{matrix.label} has several rows for {examples(repeated)}. Give each its own id, or "
            "choose another rule under `merge_features`."
        )
    return KINDS[block.kind].merge if rule in (None, "error") else str(rule)


def collapse(block: Draft, links: pd.DataFrame) -> None:
    """Replace the features by one row per gene of ``links``."""
    matrix, spec = block.matrix, block.spec
    if block.kind in GERMLINE:
        raise block.fault("variants cannot be collapsed. Leave out `collapse`.")
    left = pd.Series(True, matrix.annotation.index)
    reasons = {"no single gene": ~left.index.isin(links["row"])}
    if spec["collapse"] == "promoter":
        links = links[links["promoter"].astype(bool)]
        reasons["outside promoters"] = ~left.index.isin(links["row"])
    for flag, reason in FLAGS.items():
        reasons[reason] = matrix.annotation.get(flag, False)
    for reason, marks in reasons.items():
        block.dropped("feature", matrix.features[left & marks], reason)
        left &= ~(left & marks)
    links = links[left.to_numpy()[links["row"].to_numpy(dtype=int)]]
    if links.empty:
        raise block.fault(
            f"`collapse` finds no gene for features such as "
            f"{examples(matrix.features, 3)}. Give a `probe_map`, `nearest_gene` or "
            "`map_ids: mygene`."
        )
    rows, (groups, genes) = links["row"].to_numpy(dtype=int), pd.factorize(links["gene"])
    rule = _rule(block, genes[np.bincount(groups) > 1])
    merged = links[links["gene"].duplicated(keep=False)]
    names = matrix.features[merged["row"].to_numpy(dtype=int)]
    block.identified(names, merged["gene"].array, f"merged by {rule}")
    before, after = count(len(set(rows)), "feature"), count(len(genes), "gene")
    block.note(f"{block}: {before} collapsed to {after}, by the rule '{rule}'.")
    whose = "promoter's features" if spec["collapse"] == "promoter" else "features"
    block.did(f"collapsed to {after} by {RULES[rule]} of each one's {whose}")
    spans = {"chromosome": "first", "start": "min", "end": "max"}
    places = matrix.annotation.iloc[rows].groupby(groups).agg(spans)
    matrix.values = combine(matrix.values, rows, groups, rule)
    matrix.features = pd.Index(genes, dtype="str")
    matrix.annotation = places.assign(gene=genes.array)
