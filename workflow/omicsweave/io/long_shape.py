"""Know a long table by its shape, whatever its headings are."""

import re
from collections.abc import Collection
from itertools import permutations

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError, examples
from omicsweave.io.dialects import ANNOTATIONS, LONG_TABLE
from omicsweave.io.long import positions_of
from omicsweave.io.tables import Table, bare_name

#: A table with more columns than this is not looked at.
MAX_LONG_WIDTH = 40
#: Headings, as `bare_name` spells them, under which even numbers are ids.
PERSON = re.compile("(patient|subject|case|donor|specimen|sample|run|barcode)(id|name|no|number)?")
THING = re.compile("(gene|entrez|feature|probe|protein|peak|compound|metabolite|analyte)(id)?")


def id_candidates(table: Table, spec: BlockFile, known: Collection[str]) -> list[int]:
    """Return the columns that could hold the samples and the features of a long table."""
    if len(table.header) > MAX_LONG_WIDTH or spec.get("samples_in") or spec.get("sample_pattern"):
        return []
    if any(name in known for name in table.header):
        return []
    words, numbers = (marks.sum(axis=0) for marks in table.words_and_numbers)
    return [
        at
        for at, name in enumerate(map(bare_name, table.header))
        if words[at] > numbers[at] or PERSON.fullmatch(name) or THING.fullmatch(name)
    ]


def long_columns(
    table: Table, spec: BlockFile, candidates: list[int], known: Collection[str]
) -> BlockFile | None:
    """Read the table to see whether it is long, and if so return ``spec`` with its columns named.

    It is long if two columns whose cells recur are crossed with each other, or if samples recur
    beside a column of features.
    """
    _, numbers = table.words_and_numbers
    cells = table.frame(candidates).set_axis(candidates, axis="columns")
    codes = {at: pd.factorize(cells[at])[0] for at in candidates}
    levels = {at: int(code.max(initial=0)) + 1 for at, code in codes.items()}
    recurring = [at for at in candidates if 1 < levels[at] <= len(cells) / 2]
    named = positions_of(table, spec, LONG_TABLE)

    def crossed(sample: int, feature: int) -> bool:
        distinct = len(np.unique(codes[sample] * levels[feature] + codes[feature]))
        # Many features may each be measured a few times.
        share = 0.25 if levels[feature] > len(table.header) else 0.9
        return distinct >= max(0.3 * levels[sample] * levels[feature], share * len(cells))

    pairs = [pair for pair in permutations(recurring, 2) if crossed(*pair)]
    if named.get("sample") in recurring and named.get("id") in candidates:
        pairs = [(named["sample"], named["id"])] if named["id"] != named["sample"] else pairs
    if not pairs:
        return None
    evidence = {
        at: 4 * cells[at].isin(known).any()
        + 2 * (at == named.get("sample"))
        + bool(PERSON.fullmatch(bare_name(table.header[at])))
        for at in recurring
    }
    sample, feature = max(pairs, key=lambda p: (evidence[p[0]], p[1] == named.get("id")))
    measured = [
        at
        for at, name in enumerate(table.header)
        if at not in candidates
        and name
        and numbers[:, at].any()
        and not ANNOTATIONS.fullmatch(bare_name(name))
    ]
    measured = [named["value"]] if "value" in named else measured
    if len(measured) == 1 and (evidence[sample] or feature == named.get("id")):
        samples, ids, values = (table.header[at] for at in (sample, feature, measured[0]))
        return spec | {"sample_id_column": samples, "id_column": ids, "value_column": values}
    raise InputError(
        f"{table.label} seems to have one row for each pair of '{table.header[sample]}' and "
        f"'{table.header[feature]}'. Name the one with the samples as `sample_id_column`, the "
        "other as `id_column`, and the values as `value_column` "
        f"({examples([table.header[at] for at in measured] or table.header)}). If those columns "
        "are samples, set `samples_in: columns`."
    )
