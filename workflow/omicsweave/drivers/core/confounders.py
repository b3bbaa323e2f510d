"""Keep purity, batches and the mix of cells from passing for an alteration's effect."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from omicsweave.drivers.core.assay import Assay, chunks
from omicsweave.drivers.core.correlation import adjustment, correlation_p, residuals
from omicsweave.drivers.core.groups import centred
from omicsweave.numerics.metrics import mean_of_known

#: The mix of cells explains a link between methylation and expression if it leaves less than this
#: share of their covariance, or a correlation with a larger one-sided p-value than this.
LEFT_UNEXPLAINED, LEFT_P = 0.5, 0.05


@dataclass(frozen=True)
class Adjusted:
    """Expression without what the covariates explain, for a test that has no place for them."""

    expression: Assay
    #: The share of the degrees of freedom that the covariates leave.
    freedom: float = 1.0

    @classmethod
    def of(cls, expression: Assay, covariates: pd.DataFrame | None) -> "Adjusted":
        """Regress each gene on the covariates, and keep its mean."""
        if covariates is None or not (design := adjustment(covariates, expression.samples)).size:
            return cls(expression)
        adjusted = copy(expression)
        adjusted.values = np.empty(expression.values.shape)
        for rows in chunks(*adjusted.values.shape):
            raw = expression.take(np.arange(len(adjusted.values))[rows], expression.samples)
            rest = residuals(raw, design) + mean_of_known(raw, 1)[:, None]
            adjusted.values[rows] = np.where(np.isnan(raw), np.nan, rest)
        return cls(adjusted, max(1 - design.shape[1] / (len(design) - 1), 0.0))

    def charge(self, tests: pd.DataFrame) -> pd.DataFrame:
        """Raise the p-values for the degrees of freedom spent, of which the test knew nothing."""
        if self.freedom == 1:
            return tests
        z = ndtri(tests["p_value"].clip(lower=1e-300) / 2)
        return tests.assign(p_value=2 * ndtr(z * np.sqrt(self.freedom)))


@np.errstate(divide="ignore", invalid="ignore")
def explained_by_cells(
    tests: pd.DataFrame, expression: Assay, methylation: Assay, composition: pd.DataFrame | None
) -> np.ndarray:
    """Mark the pairs of a ``feature`` and an ``expression_feature`` that the mix of cells explains.

    A gene of immune cells is methylated in tumour cells, so both follow the purity. Adjusting for a
    noisy measure of it leaves a weaker link that is still significant: hence the share is asked.
    """
    explained = np.zeros(len(tests), dtype=bool)
    known = pd.DataFrame(composition).dropna(how="all").index
    samples = expression.samples.intersection(methylation.samples).intersection(known).sort_values()
    if samples.empty:
        return explained
    design = adjustment(composition, samples)
    probes = methylation.features.get_indexer(tests["feature"])
    genes = expression.features.get_indexer(tests["expression_feature"])
    for rows in chunks(len(tests), len(samples)):
        x, y = methylation.take(probes[rows], samples), expression.take(genes[rows], samples)
        gaps = np.isnan(x + y)
        x[gaps] = y[gaps] = np.nan
        raw = np.vecdot(centred(x)[0], centred(y)[0])
        x, y = residuals(x, design), residuals(y, design)
        left = np.vecdot(x, y)
        r = left / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
        p = correlation_p(r.clip(-1, 1), (~gaps).sum(axis=1) - 2 - design.shape[1])
        explained[rows] = (left / raw < LEFT_UNEXPLAINED) | ((p > LEFT_P) & (left / raw < 1))
    return explained


def bar_cell_mixtures(
    tests: pd.DataFrame,
    among: pd.Series,
    expression: Assay,
    methylation: Assay,
    composition: pd.DataFrame | None,
) -> pd.DataFrame:
    """Set ``cell_mixture``, and clear ``eligible``, in the significant rows ``among`` the tests."""
    if composition is None:
        return tests
    asked = (among & (tests["p_value"] < LEFT_P)).to_numpy()
    explained = tests.get("cell_mixture", pd.Series(False, tests.index)).to_numpy(copy=True)
    explained[asked] = explained_by_cells(tests[asked], expression, methylation, composition)
    return tests.assign(cell_mixture=explained, eligible=tests.get("eligible", True) & ~explained)
