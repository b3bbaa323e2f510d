"""How many known cancer genes a driver list holds, against what chance would give."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from omicsweave.interpret.enrichment import hypergeometric_tail

COLUMNS = ["n", "observed", "expected", "fold", "p_value"]
LENGTHS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def list_overlap(
    genes: Iterable[str], tested: Iterable[str], cancer_genes: Iterable[str]
) -> dict[str, float]:
    """Return ``n``, ``observed``, ``expected``, ``fold`` and ``p_value`` for one list.

    Chance is a list of the same length drawn from the ``tested`` genes; the p-value is the upper
    tail of the hypergeometric distribution. The listed genes count as tested.
    """
    listed = set(genes)
    universe = listed.union(tested)
    known = universe.intersection(cancer_genes)
    observed, expected = len(listed & known), len(listed) * len(known) / max(len(universe), 1)
    counts = observed, len(known), len(listed), len(universe)
    fold, p = (observed / expected, hypergeometric_tail(*counts)) if expected else (np.nan, 1.0)
    return dict(zip(COLUMNS, (len(listed), observed, expected, fold, float(p)), strict=True))


def overlap_curve(
    ranked: Iterable[str], cancer_genes: Iterable[str], lengths: Iterable[int] = LENGTHS
) -> pd.DataFrame:
    """Return `list_overlap` for the first n of all tested genes, ``ranked`` best first."""
    genes, known = list(dict.fromkeys(ranked)), set(cancer_genes)
    rows = [list_overlap(genes[:n], genes, known) for n in lengths if n < len(genes)]
    return pd.DataFrame(rows, columns=COLUMNS)


def mark_known(loci: pd.DataFrame, cancer_genes: Iterable[str]) -> pd.DataFrame:
    """Add ``known_genes`` after ``locus``: those of each row's ``genes`` that are cancer genes.

    This is the only use of known genes, and it comes after all ranking.
    """
    known = set(cancer_genes)
    found = [
        ", ".join(gene for gene in genes.split(", ") if gene in known) or None
        for genes in loci["genes"].astype(object).fillna("")
    ]
    marked = loci.drop(columns="known_genes", errors="ignore")
    marked.insert(1, "known_genes", pd.array(found, dtype="str"))
    return marked
