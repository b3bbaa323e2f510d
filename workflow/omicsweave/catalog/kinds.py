"""The kinds of block, a record each, and the groups of kinds that methods ask for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class Kind:
    """What the workflow must know of a kind of block. Code asks these fields, not the name."""

    meaning: str
    #: The least and greatest value, whether values are whole, and what to do if they are not so.
    limits: tuple[float, float, bool, str] | None = None
    #: It measures transcripts; it measures the amount of a gene's product.
    expression: bool = False
    abundance: bool = False
    #: It takes a few values, so it is neither scaled nor corrected for batches.
    discrete: bool = False
    #: Its values are one number each, with an order.
    ordered: bool = True
    #: Most samples are alike in most features, so likeness says little of a sample's identity.
    sparse: bool = False
    #: Inherited variation: it describes ancestry, so it stays out of models of the tumour.
    germline: bool = False
    #: How the features of one gene merge.
    merge: str = "mean"
    #: The sign with which a gene's expression is expected to follow it; 0 for either.
    sign: int = 0
    #: The kind that it is derived from, beside which it would be a second vote.
    repeats: str | None = None
    #: What an axis calls its prepared values.
    unit: str = "value"


KINDS = {
    "counts": Kind(
        "read counts; normalised to TMM log-CPM",
        (0, math.inf, False, "For values on a log scale, set `kind: expression`."),
        expression=True,
        abundance=True,
        merge="sum",
        unit="log2 counts per million",
    ),
    "expression": Kind(
        "expression on a log scale", expression=True, abundance=True, unit="log expression"
    ),
    "methylation": Kind(
        "beta values, 0 to 1",
        (0, 1, False, "Set `transform: beta_from_m` or `from_percent` if they are so."),
        sign=-1,
        unit="beta value",
    ),
    "copy_number": Kind("copy-number log ratios", sparse=True, sign=1, unit="log2 ratio"),
    "copy_number_calls": Kind(
        "copy-number calls, -2 to 2",
        (-2, 2, True, "For log ratios, set `kind: copy_number`."),
        discrete=True,
        sparse=True,
        merge="most_variable",
        sign=1,
        repeats="copy_number",
        unit="call",
    ),
    "mutation": Kind(
        "0 or 1",
        (0, 1, True, "For other numbers, set `kind: continuous` or `categorical`."),
        discrete=True,
        sparse=True,
        merge="max",
        unit="mutated",
    ),
    "genotype": Kind(
        "allele dosage, 0 to 2",
        (0, 2, False, "List a code for no call, such as -1, under `missing_values`."),
        discrete=True,
        germline=True,
        merge="most_variable",
    ),
    "intensity": Kind(
        "raw intensities, where 0 is missing; logged and normalised",
        (0, math.inf, False, "For logged values or ratios, set `kind: continuous`."),
        abundance=True,
        sign=1,
        unit="log2 intensity",
    ),
    "categorical": Kind(
        "unordered levels", discrete=True, ordered=False, sparse=True, merge="most_variable"
    ),
    "allele_counts": Kind(
        "reference and alternate read counts", ordered=False, sparse=True, germline=True
    ),
    "continuous": Kind("numbers, used as given", abundance=True),
}

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*KINDS]

EXPRESSION = tuple(name for name, kind in KINDS.items() if kind.expression)
COPY_NUMBER = ("copy_number", "copy_number_calls")
DISCRETE = tuple(name for name, kind in KINDS.items() if kind.discrete)
GERMLINE = tuple(name for name, kind in KINDS.items() if kind.germline)
MOLECULAR = tuple(name for name in KINDS if name not in GERMLINE)


def without_repeats(kinds: Mapping[str, str]) -> list[str]:
    """Name the blocks, but for those that repeat another, as calls repeat log ratios."""
    return [name for name, kind in kinds.items() if KINDS[kind].repeats not in kinds.values()]
