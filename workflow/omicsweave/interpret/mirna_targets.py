"""Are the targets of a factor's top miRNAs among its top mRNAs?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omicsweave.interpret.enrichment import hypergeometric_tail
from omicsweave.numerics.fdr import benjamini_hochberg

COLUMNS = [
    *("factor", "mirna", "mirna_loading", "targets_measured", "top_genes", "targets_in_top"),
    *("expected", "opposite_sign", "p_value", "q_value", "genes"),
]
TOP_MIRNAS = 10
#: The top mRNAs are this share of the genes, and at most this many.
TOP_SHARE, TOP_GENES = 0.1, 500


def targets_among_top(
    mirna_loadings: pd.DataFrame, gene_loadings: pd.DataFrame, targets: Mapping[str, pd.Index]
) -> pd.DataFrame:
    """Test each factor's top miRNAs for an excess of targets among its top genes.

    Both tables have a column per factor; ``gene_loadings`` has one row per gene symbol. The test is
    hypergeometric, among the genes that were measured, with one false discovery rate over all rows.
    ``opposite_sign`` counts the targets that fall as the miRNA rises, as repression would have it.
    """
    genes = gene_loadings.index
    size = int(np.clip(TOP_SHARE * len(genes), 1, TOP_GENES))
    rows = []
    for factor in mirna_loadings.columns.intersection(gene_loadings.columns):
        top = _largest(gene_loadings[factor], size)
        for mirna, loading in _largest(mirna_loadings[factor], TOP_MIRNAS).items():
            measured = genes.intersection(targets.get(mirna, []))
            if len(measured) and len(top):
                hits = top[top.index.isin(measured)]
                expected = len(measured) * len(top) / len(genes)
                counts = len(measured), len(top), len(hits), expected, np.sum(hits * loading < 0)
                p = float(hypergeometric_tail(len(hits), len(measured), len(top), len(genes)))
                rows.append((factor, mirna, loading, *counts, p, np.nan, ", ".join(hits.index)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(q_value=benjamini_hochberg(table["p_value"]))


def _largest(loadings: pd.Series, count: int) -> pd.Series:
    return loadings[loadings[loadings != 0].abs().nlargest(count).index]
