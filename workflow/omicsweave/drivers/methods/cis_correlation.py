"""Correlation of any assay with the expression of the same gene."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import as_blocks
from omicsweave.catalog.kinds import KINDS
from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, pair_each
from omicsweave.drivers.core.confounders import bar_cell_mixtures
from omicsweave.drivers.core.correlation import correlate
from omicsweave.drivers.result import Drivers, gene_table
from omicsweave.drivers.settings import CisCorrelationSettings

WORDS = {
    "normal_scores": "its correlation with the normal scores of expression",
    "pearson": "Pearson's correlation",
    "spearman": "Spearman's correlation",
}


@checked(CisCorrelationSettings)
def cis_correlation(
    expression: Any,
    blocks: Any,
    *,
    kinds: Mapping[str, str] | None = None,
    covariates: pd.DataFrame | None = None,
    composition: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    **settings: Unpack[CisCorrelationSettings],
) -> Drivers:
    """Correlate each feature with its gene's expression, beyond what the covariates explain.

    Parameters
    ----------
    expression, blocks
        Tumours x features: log expression, and named tables such as methylation or protein.
    kinds
        Each block's kind, which says what sign is expected. A block's name may serve as its kind.
    covariates, composition, genes
        As for `driver_consensus`.

    Returns
    -------
    Drivers
        ``effect`` is the partial correlation; the p-value is two-sided. A gene with several
        probes shows its best, with Simes's p-value over all of them, and ``details["probes"]``
        then has every probe.
    """
    assays = [Assay(table, name, genes) for name, table in as_blocks(blocks).items()]
    tables = []
    for pairs in pair_each(Assay(expression, "expression", genes), assays):
        kind = (kinds or {}).get(pairs.other.name, pairs.other.name)
        sign = KINDS[kind].sign if kind in KINDS else 0
        table = correlate(pairs, covariates, settings["scores"]).drop(columns="slope")
        concordant = sign * table["r"] > 0 if sign else table["r"].notna()
        table = table.assign(direction="any", concordant=concordant)
        among = concordant & (kind == "methylation")
        tables.append(bar_cell_mixtures(table, among, pairs.expression, pairs.other, composition))
    tests = pd.concat(tables, ignore_index=True).rename(columns={"r": "effect"})
    tests["strength"] = np.abs(tests["effect"])
    ranked = gene_table(tests, settings, concordant_only=settings["concordant_only"])
    probes = tests[["gene", "block", "feature", "effect", "p_value", "n"]]
    details = {"probes": probes} if len(probes) > len(ranked) else {}
    return Drivers(ranked, details, {"correlation": WORDS[settings["scores"]]})
