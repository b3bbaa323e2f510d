"""Name swapped and mislabelled samples, from the agreement between blocks.

A sample's agreement with itself is taken as normal around the blocks' strength, and that with
another as normal around 0. The evidence for renaming it is then a log likelihood ratio: strength
times the gain in agreement. That is tempered, since real agreements have heavier tails, and must
outweigh the number of pairs of samples that could have been swapped.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION
from omicsweave.cohort import Cohort
from omicsweave.quality.block_agreement import Agreement

TEMPER = 0.7
#: Without a second sample to confirm it, a renaming needs blocks that agree this well.
MISLABEL_STRENGTH = 4.0
#: Two tumours that merely resemble each other gain far less by a swap than a true one does.
LEAST_GAIN = 0.4
#: Where blocks agree this well, a sample with under a fifth of the usual agreement is foreign.
FOREIGN_STRENGTH = 6.0
#: The most blocks in which one sample may bear the wrong name at once.
MAX_WRONG = 3
#: By two blocks: the 2 x 2 agreements of a sample and its partner, and the blocks' strength.
Tables = Mapping[tuple[str, str], tuple[np.ndarray, float]]


class Renaming(NamedTuple):
    """In ``blocks``, a sample looks like its partner, judged by the blocks under ``against``."""

    sample: str
    partner: str
    #: A ``swap``, or a one-sided ``mislabel``.
    finding: str
    blocks: str
    against: str
    evidence: float


def _needed(n_samples: int) -> float:
    return 2 * np.log(max(n_samples, 30))


def is_strong(evidence: float, cohort: Cohort) -> bool:
    """Say whether the evidence is twice what it takes to name a pair."""
    return evidence > 2 * _needed(len(cohort.tumours))


def find_swaps(found: list[Agreement], cohort: Cohort) -> pd.DataFrame:
    """Return a row for each `Renaming`. One patient's samples look alike, and are never named."""
    patients = cohort.design["patient"]
    # Two forms of one assay are one witness.
    assay = {
        name: next((group[0] for group in (COPY_NUMBER, EXPRESSION) if kind in group), name)
        for name, kind in cohort.kinds.items()
    }
    needed = _needed(len(cohort.tumours))
    rows = [
        Renaming(sample, partner, *verdict)
        for sample, partner in sorted({pair for one in found for pair in _proposals(one)})
        if patients[sample] != patients[partner]
        for verdict in _verdicts(_tables(found, sample, partner), assay, needed)
    ]
    mislabels = sorted(
        (row for row in rows if row.finding != "swap"), key=_precedence, reverse=True
    )
    owners, named, kept = {row.sample: row.partner for row in mislabels}, set[str](), []
    for row in sorted(rows, key=_precedence):
        one, other, swap = row.sample, row.partner, row.finding == "swap"
        # In a ring of wrong names each sample matches one other, and no two are exchanged.
        in_ring = swap and (owners.get(one, other), owners.get(other, one)) != (other, one)
        involved = {one, other} if swap else {one}
        if not in_ring and not involved & named:
            kept.append(row)
            named |= involved
    return pd.DataFrame(kept, columns=list(Renaming._fields))


def _precedence(row: Renaming) -> tuple:
    """Put swaps first, by their evidence, and then the mislabels that blame the fewest blocks."""
    mislabel = row.finding != "swap"
    return mislabel, mislabel and row.blocks.count(","), -round(row.evidence, 6)


def strangers(found: list[Agreement], swaps: pd.DataFrame) -> dict[str, list[str]]:
    """Return the samples whose blocks disagree though no partner was found, with those blocks."""
    named, lone = {*swaps["sample"], *swaps["partner"]}, {}
    for one in found:
        if one.strength >= FOREIGN_STRENGTH:
            for sample in one.shared[one.own < 0.2 * one.strength].difference(list(named)):
                lone[sample] = list(one.blocks)
    return lone


def sensitivity(agreement: Agreement, n_samples: int) -> float:
    """Return the share of all swaps of two samples that this comparison alone would name."""
    some = agreement.shared[:: max(1, len(agreement.shared) // 300)]
    scores = agreement.scores(some, some).to_numpy()
    own = np.diag(scores)
    losses = (own[:, None] + own - scores - scores.T)[np.triu_indices(len(own), 1)]
    return float(np.mean(TEMPER * agreement.strength * losses > _needed(n_samples)))


def _proposals(agreement: Agreement) -> Iterator[tuple[str, str]]:
    """Yield each suspect with the samples that it resembles more than itself."""
    own = agreement.own
    forward, backward = agreement.rivals(agreement.suspects)
    for table in (forward[own.index] + backward[own.index] - own, forward, backward):
        better = table.max(axis=1) > own[table.index] + 1
        yield from table.idxmax(axis=1)[better].items()


def _tables(found: list[Agreement], sample: str, partner: str) -> Tables:
    tables = {}
    for one in found:
        if sample in one.shared:
            table = one.pair(sample, partner)
            tables[one.blocks] = table, one.strength
            tables[one.blocks[1], one.blocks[0]] = table.T, one.strength
    return tables


def _verdicts(
    tables: Tables, assay: Mapping[str, str], needed: float
) -> Iterator[tuple[str, str, str, float]]:
    """Try each split of the blocks into those with the wrong name and those with the right one."""
    names = list(dict.fromkeys(block for block, _ in tables))
    sizes = range(1, min(len(names) - 1, MAX_WRONG) + 1)
    splits = [wrong for size in sizes for wrong in combinations(names, size)]
    for finding, rows in (("swap", 2), ("mislabel", 1)):
        best, verdict = needed, None
        for wrong in splits:
            cut = {
                (block, other): (table[:rows], strength)
                for (block, other), (table, strength) in tables.items()
                if block in wrong and other not in wrong and not np.isnan(table[:rows]).any()
            }
            # Of a split and its mirror image, the one that blames fewer blocks comes first.
            evidence = _evidence(cut, assay) if cut else 0.0
            if rows == 1 and evidence < 2 * needed and _partner_fits(tables, cut):
                continue
            if evidence > best + 1e-6:
                against = ", ".join(dict.fromkeys(other for _, other in cut))
                best, verdict = evidence, (finding, ", ".join(wrong), against, evidence)
        if verdict:
            yield verdict


def _partner_fits(tables: Tables, cut: Tables) -> bool:
    """Say whether the partner agrees with itself, so that its name is not there to be taken."""
    return any(tables[blocks][0][1, 1] > LEAST_GAIN * tables[blocks][1] for blocks in cut)


def _evidence(cut: Tables, assay: Mapping[str, str]) -> float:
    """Pool the comparisons across a split. Each renamed sample must fit its new name better."""
    witnesses = Counter((assay[block], assay[other]) for block, other in cut)
    weights = [strength / witnesses[assay[a], assay[b]] for (a, b), (_, strength) in cut.items()]
    pooled = np.tensordot(weights, [table for table, _ in cut.values()], 1)
    expected = np.dot(weights, [strength for _, strength in cut.values()])
    own, crossed = np.diag(pooled), np.diag(pooled[:, ::-1])
    if len(pooled) == 1:
        clear = max(strength for _, strength in cut.values()) >= MISLABEL_STRENGTH
        plausible = clear and own[0] < 0.4 * expected and crossed[0] > 0.7 * expected
    else:
        plausible = crossed.min() > own.min() and (crossed - own).mean() > LEAST_GAIN * expected
    return float(TEMPER * (crossed.sum() - own.sum())) if plausible else 0.0
