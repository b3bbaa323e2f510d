"""Allele counts as one row per sample and site, and the tests of each row, site and gene."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from omicsweave.association.methods.ase.beta_binomial import Balance, fit_balance
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.scaling import CHUNK_CELLS

#: A sample with this many sites gets a bias and an overdispersion of its own.
OWN_FIT = 1000
#: Fewest counts that an overdispersion is estimated from.
LEAST_COUNTS = 20
#: Genes this clearly imbalanced are left out when the balanced state is estimated again.
CLEAR_Q = 0.01


def long_counts(reference: pd.DataFrame, alternate: pd.DataFrame) -> pd.DataFrame:
    """Return ``sample``, ``site``, ``reference`` and ``depth`` for every cell that has counts."""
    if set(reference.index) != set(alternate.index) or set(reference) != set(alternate):
        raise DataError("The reference and alternate counts must have the same samples and sites.")
    parts = []
    for piece in pieces(reference.shape[1], CHUNK_CELLS // max(len(reference), 1)):
        part = reference.iloc[:, piece]
        first = part.to_numpy(dtype=float)
        second = alternate[part.columns].loc[part.index].to_numpy(dtype=float)
        row, column = np.nonzero(~np.isnan(first + second))
        place = {"sample": part.index[row], "site": part.columns[column]}
        cells = {"reference": first[row, column], "alternate": second[row, column]}
        parts.append(pd.DataFrame(place | cells))
    counts = pd.concat(parts).sort_values(["sample", "site"], ignore_index=True)
    reads = counts[["reference", "alternate"]]
    if (bad := ~((reads >= 0) & (reads % 1 == 0)).all(axis=1)).any():
        sample, site = counts.loc[bad.idxmax(), ["sample", "site"]]
        raise DataError(f"Sample '{sample}', site '{site}': counts are whole numbers, 0 or more.")
    counts[["reference", "alternate"]] = reads.astype(np.int64)
    return counts.assign(depth=counts["reference"] + counts["alternate"])


def deep_enough(counts: pd.DataFrame, sites: pd.Index, min_depth: int) -> pd.DataFrame:
    """Keep the rows with enough reads, and name the sites and samples that have none."""
    if len(empty := sites[~sites.isin(counts.loc[counts["depth"] > 0, "site"])]):
        warn(f"{len(empty):,} sites have zero depth in every sample: {examples(empty)}.")
    by_sample = counts.groupby("sample")["depth"].max()
    if len(silent := by_sample.index[by_sample == 0]):
        warn(f"{len(silent):,} samples have zero depth at every site: {examples(silent)}.")
    named = counts["site"].isin(empty) | counts["sample"].isin(silent)
    if len(zero := counts[(counts["depth"] == 0) & ~named]):
        cells = zero["site"].astype("str") + " in " + zero["sample"].astype("str")
        warn(f"{len(zero):,} counts have zero depth and were not tested: {examples(cells, 3)}.")
    kept = counts[counts["depth"] >= min_depth].reset_index(drop=True)
    if kept.empty:
        raise DataError(f"No site has {min_depth} reads in any sample. Lower `min_depth`.")
    return kept


def against_balance(
    counts: pd.DataFrame, bias: float | None, overdispersion: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test each row against balance; return the rows and each sample's balanced state.

    The state is fitted twice, the second time without the genes that clearly depart from it.
    """
    if overdispersion is None and len(counts) < LEAST_COUNTS:
        raise DataError(
            f"{len(counts)} counts cannot give an overdispersion. Set `overdispersion`."
        )
    tested, samples = _test_against(counts, counts, bias, overdispersion)
    unit = counts["gene"].fillna(counts["site"].astype("str"))
    first = summarise(tested.assign(unit=unit), "unit")
    calm = counts[~unit.isin(first.loc[first["q_value"] < CLEAR_Q, "unit"])]
    if len(counts) > len(calm) >= max(LEAST_COUNTS, len(counts) / 4):
        return _test_against(counts, calm, bias, overdispersion)
    return tested, samples


def _test_against(
    counts: pd.DataFrame, calm: pd.DataFrame, bias: float | None, overdispersion: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    def fit(rows: pd.DataFrame) -> Balance:
        reads = rows["reference"].to_numpy(), rows["depth"].to_numpy()
        return fit_balance(*reads, bias, overdispersion)

    pooled = fit(calm)
    own = {sample: fit(rows) for sample, rows in calm.groupby("sample") if len(rows) >= OWN_FIT}
    by_sample = counts.groupby("sample").indices
    sharing: dict[Balance, list[np.ndarray]] = {}
    for sample, rows in by_sample.items():
        sharing.setdefault(own.get(sample, pooled), []).append(rows)
    columns = np.empty((4, len(counts)))
    for balance, parts in sharing.items():
        rows = np.concatenate(parts)
        reference, depth = (counts[name].to_numpy()[rows] for name in ("reference", "depth"))
        gap = reference / depth - balance.bias
        columns[:, rows] = gap, balance.deviation(depth), *balance.test(reference, depth)
    tested = counts.assign(**dict(zip(("gap", "noise", "p_value", "mid_p"), columns, strict=True)))
    tested["q_value"] = tested.groupby("sample")["p_value"].transform(benjamini_hochberg)
    states = [
        {"sample": sample, "n_sites": len(rows), **vars(own.get(sample, pooled))}
        for sample, rows in by_sample.items()
    ]
    return tested, pd.DataFrame(states)


def deepest(tested: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Keep one row per patient for each site or gene: the one with most reads.

    Sites of one gene share reads and molecules, and a patient's samples share their haplotypes,
    so neither are independent evidence.
    """
    rows = tested.dropna(subset=unit).sort_values("depth", ascending=False, kind="stable")
    return rows.drop_duplicates([unit, "patient"]).sort_index()


def summarise(tested: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Combine the patients' evidence for each site or gene, whichever allele each one favours."""
    rows = deepest(tested, unit)
    rows = rows.assign(surprise=-2 * np.log(rows["mid_p"]), size=rows["gap"].abs())
    rows["clear"] = rows["q_value"] < 0.05
    table = rows.groupby(unit).agg(
        n_samples=("sample", "size"),
        n_imbalanced=("clear", "sum"),
        depth=("depth", "median"),
        imbalance=("size", "mean"),
        reference_excess=("gap", "mean"),
        statistic=("surprise", "sum"),
        single=("p_value", "min"),
    )
    combined = chdtrc(2 * table["n_samples"], table["statistic"])
    table["p_value"] = table.pop("single").where(table["n_samples"] == 1, combined)
    table["q_value"] = benjamini_hochberg(table["p_value"])
    return table.sort_values(["p_value", "statistic"], ascending=[True, False]).reset_index()
