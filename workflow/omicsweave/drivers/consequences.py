"""What follows from a list of drivers: which go together, and with what they go.

Each function takes ``altered``, tumours x drivers of 0 and 1, as the driver methods give it.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omicsweave.drivers.core.assay import Assay, Pairs
from omicsweave.drivers.core.correlation import adjustment, correlate
from omicsweave.drivers.core.tails import fit_chances, overlap_test
from omicsweave.errors import DataError
from omicsweave.interpret.associations import associate
from omicsweave.interpret.survival import scores_against_survival
from omicsweave.numerics.fdr import benjamini_hochberg

#: The first drivers are followed up, if so many tumours have the alteration and so many lack it.
MOST_DRIVERS, FEWEST_TUMOURS = 25, 3
#: A hazard ratio needs more.
FEWEST_PATIENTS = 5


def _testable(altered: pd.DataFrame, fewest: int = FEWEST_TUMOURS) -> pd.DataFrame:
    flags = altered.astype(float)
    enough = np.minimum(flags.sum(), (1 - flags).sum()) >= fewest
    return flags.loc[:, enough].iloc[:, :MOST_DRIVERS]


def _corrected(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(q_value=benjamini_hochberg(table["p_value"]))
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def driver_interactions(
    altered: pd.DataFrame,
    tumours: pd.DataFrame | None = None,
    subtypes: pd.Series | None = None,
    linked: pd.Series | None = None,
) -> pd.DataFrame:
    """Test each pair of drivers for mutual exclusivity and co-occurrence.

    Heavily altered tumours have more of everything, and drivers of different subtypes seldom meet.
    So each tumour has its own chance of each driver, and the test is exact given those chances.

    Parameters
    ----------
    altered, tumours
        Those ``details`` of `driver_consensus` or `mutated_genes`; the second gives the burden.
    subtypes
        Each tumour's subtype.
    linked
        The chromosome of each driver by copy number. Two on one chromosome are not tested.

    Returns
    -------
    A row per pair: ``gene``, ``other``, the ``relation`` it leans to, ``n`` tumours, those with
    ``both`` and the number ``expected``, and the two-sided ``p_value`` and ``q_value``.
    """
    flags = _testable(altered)
    known = pd.DataFrame(index=flags.index)
    if tumours is not None and "n_mutations" in tumours:
        passengers = tumours["n_mutations"].astype(float) - flags.sum(axis=1)
        known["mutations"] = np.log(passengers.clip(lower=0) + 5)
    if tumours is not None and "fraction_altered" in tumours:
        known["genome"] = np.sqrt(tumours["fraction_altered"])
    if subtypes is not None:
        known["subtype"] = subtypes.astype("str")
    events, measured = (flags > 0).to_numpy().T, flags.notna().to_numpy().T
    chances = fit_chances(events, measured, adjustment(known, flags.index))

    first, second = np.triu_indices(len(events), 1)
    homes = pd.factorize(pd.Series(linked, dtype=object).reindex(flags.columns))[0]
    apart = (homes[first] < 0) | (homes[first] != homes[second])
    first, second = first[apart], second[apart]
    # The rarer driver is the one that falls at random, which keeps the counts small.
    counts = events.sum(axis=1)
    fixed, falling = np.where(counts[first] >= counts[second], [first, second], [second, first])
    both = measured[first] & measured[second]
    cells = events[fixed] & both, events[falling] & both, chances[falling] * both
    expected, fewer, more = overlap_test(*cells)
    columns = {
        "gene": flags.columns[first],
        "other": flags.columns[second],
        "relation": np.where(fewer < more, "exclusive", "co-occurring"),
        "n": both.sum(axis=1),
        "both": (events[first] & events[second]).sum(axis=1),
        "expected": expected,
        "p_value": np.minimum(2 * np.minimum(fewer, more), 1.0),
    }
    return _corrected(pd.DataFrame(columns))


def drivers_by_subtype(
    altered: pd.DataFrame, subtypes: pd.Series, *, seed: int = 1
) -> pd.DataFrame:
    """Return each driver's chi-square test, and its ``share_`` of the tumours of each subtype."""
    flags, groups = _testable(altered), subtypes.dropna().astype("str")
    tests = associate(flags.astype("str"), groups.to_frame("subtype"), seed=seed)
    shares = flags.groupby(groups).mean().T.reindex(tests["score"])
    table = tests[["score", "n", "p_value"]].rename(columns={"score": "gene"})
    table.insert(1, "commonest_in", shares.idxmax(axis=1).to_numpy() if len(shares) else None)
    return _corrected(table).join(shares.add_prefix("share_"), on="gene")


def drivers_and_survival(
    altered: pd.DataFrame,
    endpoints: Mapping[str, pd.DataFrame],
    covariates: pd.DataFrame | None = None,
    *,
    seed: int = 1,
) -> pd.DataFrame:
    """Fit a Cox model of each driver with the covariates, and correct over all endpoints."""
    columns = ["gene", "endpoint", "n", "events", "hazard_ratio", "lower", "upper", "p_value"]
    tables = []
    for endpoint, survival in endpoints.items():
        flags = _testable(altered.reindex(survival.index), FEWEST_PATIENTS)
        tests = scores_against_survival(flags, survival, covariates, per_sd=False, seed=seed)
        tables.append(tests.assign(gene=tests.index, endpoint=endpoint)[columns])
    table = pd.concat(tables) if tables else pd.DataFrame(columns=columns)
    return _corrected(table.dropna(subset="p_value"))


def driver_effects(
    altered: pd.DataFrame,
    blocks: Mapping[str, pd.DataFrame],
    covariates: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
) -> pd.DataFrame:
    """Return the ``change`` of each driver's own transcript or protein in the altered tumours.

    ``blocks`` are samples x features, and ``genes`` has the gene of those not named by one.
    """
    flags, tables = Assay(_testable(altered), "altered"), []
    for name, values in blocks.items():
        try:
            pairs = Pairs(Assay(values, name, genes), flags, quiet=True)
        except DataError:
            continue
        tables.append(correlate(pairs, covariates, "pearson").assign(block=name))
    names = {"expression_feature": "feature", "slope": "change"}
    columns = ["gene", "block", "expression_feature", "n", "slope", "p_value"]
    table = pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)
    return _corrected(table.rename(columns=names).dropna(subset="p_value"))
