"""What a gene's calls look like, given their number: the truncating share, and hotspots."""

import numpy as np
import pandas as pd

from omicsweave.drivers.core.mutations import CHANGE, RESIDUE
from omicsweave.drivers.core.tails import count_tail

#: A tumour's truncating share is drawn towards the cohort's as if by so many calls.
SHARE_PRIOR = 50
#: Genes differ in their sequence, and so in the share of their passengers that truncate.
SHARE_MARGIN = 1.25
#: CpGs and the like make two passengers meet in a codon at least so much more often than by luck.
MIN_CROWDING = 4.0
TYPICAL_CODONS = 300


def truncating_test(calls: pd.DataFrame, n_genes: int) -> np.ndarray:
    """Test whether more of a gene's calls truncate than is usual in the tumours that have them.

    ``calls`` has the positions ``gene`` and ``sample``, and ``kind``. A tumour counts with two
    calls of a gene at most: one for each copy.
    """
    cuts, sample = (calls["kind"] == "truncating").to_numpy(), calls["sample"].to_numpy()
    own = np.bincount(sample, cuts) + SHARE_PRIOR * cuts.mean()
    usual = own / (np.bincount(sample) + SHARE_PRIOR)
    # A tumour with more is hypermutated in this gene, and its calls say little.
    few = (calls.groupby(["gene", "sample"])["kind"].transform("size") <= 2).to_numpy()
    gene, chances = calls["gene"].to_numpy()[few], (SHARE_MARGIN * usual[sample[few]]).clip(0, 0.95)
    return count_tail(gene, chances, np.bincount(gene, cuts[few], n_genes))


def hotspot_test(calls: pd.DataFrame, lengths: np.ndarray) -> pd.DataFrame:
    """Test whether more missense and in-frame calls fall on a codon already hit than by chance.

    Codons differ in their rates, by as much as the cohort's passengers show. Returns, for each
    gene, ``hotspot_p``, the commonest ``hotspot``, and its tumours, ``n_hotspot``.
    """
    calls = calls.assign(place=(3 * calls["codon"]).fillna(calls["position"]))
    calls = calls[calls["place"].notna() & (calls["kind"] != "truncating")]
    calls = calls.drop_duplicates(["gene", "sample"])
    calls = calls.sort_values(["gene", "place"], kind="stable")
    gene, count = calls["gene"].to_numpy(), len(lengths)
    repeat = ((calls["gene"].diff() == 0) & (calls["place"].diff() < 3)).to_numpy()
    site = np.cumsum(~repeat)
    size = np.bincount(site)[site]

    codons, n = np.nan_to_num(lengths / 3, nan=TYPICAL_CODONS), np.bincount(gene, minlength=count)
    cold = np.bincount(gene, size > 2, count) == 0
    pairs, met = (n * (n - 1) / 2 / codons)[cold].sum(), np.count_nonzero(repeat & cold[gene])
    shape = 1 / (max(MIN_CROWDING, (met + 5 * MIN_CROWDING) / (pairs + 5)) - 1)
    earlier = calls.groupby("gene").cumcount().to_numpy()
    chances = np.minimum(earlier * (1 + shape) / (codons[gene] * shape + earlier), 0.99)
    p = count_tail(gene, chances, np.bincount(gene, repeat, count))

    hot = calls.assign(n_hotspot=size)[size > 1]
    hot = hot.sort_values("n_hotspot", ascending=False, kind="stable")
    hot = hot.drop_duplicates("gene").set_index("gene")
    found = hot[["n_hotspot"]].assign(hotspot=site_names(hot)).reindex(range(count))
    return found.assign(hotspot_p=p, n_hotspot=found["n_hotspot"].fillna(0).astype(int))


def site_names(calls: pd.DataFrame) -> pd.Series:
    """Name each call's site by its residue, such as ``Q209``, or else as ``9:80409488``."""
    residue = calls["protein_change"].str.extract(rf"{CHANGE}({RESIDUE}\d+)", expand=False)
    position = calls["position"].astype("Int64").astype("str")
    return residue.fillna((calls["chromosome"].astype("str") + ":").fillna("") + position)
