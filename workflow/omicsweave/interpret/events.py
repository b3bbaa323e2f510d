"""The gains, losses and mutations by which papers describe tumours."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.blocks import rows
from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.cohort import Cohort
from omicsweave.io.genes import names_of
from omicsweave.numerics.agreement import correlations
from omicsweave.prepare.recipe import recurrent

#: An arm is gained or lost beyond this log2 ratio.
ALTERED = 0.2
#: A sample has many or few events if its count is this many times above or below the median.
BURDEN_RATIO = 3.0
#: A level of a column restates an event if their correlation reaches this.
RESTATES = 0.9


def events_of(
    cohort: Cohort, samples: pd.Index, blocks: Collection[str] | None = None
) -> list[tuple[str, pd.DataFrame]]:
    """Return tables of samples x events, each 0 or 1, with their kind; of ``blocks`` if given."""
    found = []
    used = [block for name, block in cohort.blocks.items() if blocks is None or name in blocks]
    if "arms" in cohort.scores and (blocks is None or any(b.kind in COPY_NUMBER for b in used)):
        arms = rows(cohort.scores["arms"], samples)
        altered = (arms.abs() > ALTERED).sum(axis=1)
        few = altered * BURDEN_RATIO < altered.median()
        found += [("arm", _arm_events(arms)), ("burden", few.to_frame("few gains and losses"))]
    for block in (block for block in used if block.kind == "mutation"):
        calls = rows(block.values, samples)
        genes = calls.loc[:, recurrent(calls.to_numpy())]
        genes = genes.rename(columns=names_of(block.features.loc[genes.columns]))
        burden = pd.Series(np.nansum(calls.to_numpy(), axis=1), calls.index)
        many = (burden > BURDEN_RATIO * (burden.median() + 1)).to_frame("many mutations")
        found += [("mutation", genes.add_suffix(" mutated")), ("burden", many)]
    return [(kind, events.astype(float)) for kind, events in found if events.size]


def _arm_events(arms: pd.DataFrame) -> pd.DataFrame:
    """Call gains and losses. Arms that mostly go together count as their chromosome."""
    events, names, x = {}, arms.columns.tolist(), arms.to_numpy()
    for word, called in (("loss", x < -ALTERED), ("gain", x > ALTERED)):
        for chromosome in dict.fromkeys(name.rstrip("pq") for name in names):
            own = [at for at, name in enumerate(names) if name.rstrip("pq") == chromosome]
            both, either = called[:, own].all(axis=1), called[:, own].any(axis=1)
            if chromosome in names or (len(own) > 1 and both.sum() >= 0.7 * either.sum()):
                events[f"chromosome {chromosome} {word}"] = both
            else:
                events |= {f"{names[at]} {word}": called[:, at] for at in own}
    return pd.DataFrame(events, arms.index)


def restated_events(
    cohort: Cohort, variables: pd.DataFrame, blocks: Collection[str]
) -> dict[str, str]:
    """Find the columns that only repeat an event of these blocks, as a call of monosomy 3 does.

    What was learnt from the blocks goes with such a column by construction.
    """
    levels = {name: own.dropna() for name, own in variables.items() if 1 < own.nunique() <= 10}
    found: dict[str, tuple[float, str]] = {}
    for _, events in events_of(cohort, cohort.tumours, blocks) if levels else ():
        for name, column in levels.items():
            both = rows(events, column.index).fillna(0.0)
            x, y = pd.get_dummies(column.loc[both.index], dtype=float).to_numpy(), both.to_numpy()
            if len(both) and (fits := np.abs(correlations(x, y)).max(axis=0)).max() >= RESTATES:
                best = fits.max(), events.columns[fits.argmax()]
                found[str(name)] = max(found.get(str(name), best), best)
    return {name: event for name, (_, event) in found.items()}
