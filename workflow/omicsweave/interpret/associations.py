"""Test any two tables of per-sample values against each other, whatever the columns' types."""

import numpy as np
import pandas as pd

from omicsweave.interpret.pair_tests import (
    PairTest,
    Variable,
    across_patients,
    sequential_p,
    within_patients,
)
from omicsweave.numerics.design import is_numeric
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.patients import one_per_patient, patient_codes

MIN_PERMUTATIONS, MAX_PERMUTATIONS = 2000, 20_000


def associate(
    scores: pd.DataFrame,
    variables: pd.DataFrame,
    patients: pd.Series | None = None,
    *,
    changes: bool = False,
    seed: int = 1,
) -> pd.DataFrame:
    """Test every column of ``scores`` against every column of ``variables``, matched by sample.

    Two quantities get Spearman's correlation; a quantity and a grouping, the Kruskal-Wallis test;
    two groupings, the chi-square test. Where the samples are few or nearly all tied, or a table is
    sparse, a p-value below 0.2 is worked out again by permutation. Below 0.001, where the usual
    formulas can be far too small, p-values err on the large side.

    Parameters
    ----------
    patients
        Each sample's patient. A variable that varies mostly within patients gets a paired test.
        Otherwise a patient counts once: by the mean of a quantity, and by the group of the sample
        that stands for the patient.
    changes
        The scores are changes within patients, so only the paired tests can be made.

    Returns
    -------
    A row per testable pair, with ``score``, ``variable``, ``test``, ``n``, ``strength``,
    ``effect``, ``p_value`` and ``q_value``. ``strength`` runs from 0 to 1: the
    size of the correlation, the correlation ratio of the ranks, or Cramér's V, the last two less
    what chance alone gives. ``effect`` is the signed correlation, where there is one.
    """
    samples = scores.dropna(how="all").index.intersection(variables.index).sort_values()
    chosen = one_per_patient(samples, patients)
    samples = chosen.append(samples.difference(chosen))
    owners = patient_codes(samples, patients)
    left, right = (
        [(name, _Column(column, owners)) for name, column in table.loc[samples].items()]
        for table in (scores, variables)
    )
    # Enough that a lone strong association survives the correction for all the tests.
    permutations = int(np.clip(50 * len(left) * len(right), MIN_PERMUTATIONS, MAX_PERMUTATIONS))
    rows = []
    for score, x in left:
        for variable, y in right:
            test = x.paired_with(y) if len(chosen) < len(samples) else None
            if not (test := test or (None if changes else x.against(y))):
                continue
            name, p = test.name, test.p_value
            if test.doubtful and p < 0.2:
                name += ", permuted"
                p = sequential_p(test.statistic, test.draw, permutations, seed)
            rows.append((score, variable, name, test.n, test.strength, test.effect, p))
    columns = ["score", "variable", "test", "n", "strength", "effect", "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(q_value=benjamini_hochberg(table["p_value"]))


class _Column:
    """A column as numbers, by sample and by patient. The patients' own samples come first."""

    def __init__(self, column: pd.Series, owners: np.ndarray) -> None:
        self.numeric, self.owners = is_numeric(column), owners
        if self.numeric:
            values = column.to_numpy(dtype=float, na_value=np.nan)
            self.values = np.where(np.isfinite(values), values, np.nan)
        else:
            codes = pd.factorize(column, sort=True)[0]
            self.values = np.where(codes < 0, np.nan, codes)
        self.per_patient = self.values
        if len(owners) and owners.max() + 1 < len(owners):
            grouped = pd.Series(self.values).groupby(owners)
            self.per_patient = (grouped.mean() if self.numeric else grouped.first()).to_numpy()
        self.known = ~np.isnan(self.per_patient)
        self._variables: dict[bytes, Variable] = {}

    def against(self, other: "_Column") -> PairTest | None:
        known = self.known & other.known
        return across_patients(self._among(known), other._among(known))

    def paired_with(self, other: "_Column") -> PairTest | None:
        known = ~np.isnan(self.values + other.values)
        x, y = (Variable(column.values[known], column.numeric) for column in (self, other))
        return within_patients(x, y, self.owners[known])

    def _among(self, known: np.ndarray) -> Variable:
        """Return these patients' values; most pairs share them, and so their ranks."""
        return self._variables.setdefault(
            known.tobytes(), Variable(self.per_patient[known], self.numeric)
        )
