"""Each sample's values in one block: their spread, their gaps, and who stands apart or twice."""

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.cohort import Block
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.replicates import REPLICATE_FEATURES, REPLICATE_RATIOS, close_pairs
from omicsweave.numerics.scaling import zscore

QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
#: Cells from which the quantiles are taken.
MAX_CELLS = 2_000_000
MIN_SAMPLES = 10
#: An outlier's distance exceeds the typical one by this many robust deviations, and this factor.
OUTLIER_DEVIATIONS, OUTLIER_RATIO = 5.0, 1.5
#: A library is shallow below this share of the median one.
SHALLOW = 0.1


def sample_statistics(block: Block, centred: pd.DataFrame) -> pd.DataFrame:
    """Return, by sample: ``missing``, ``mean``, `QUANTILES`, ``reads``, ``distance`` and ``flag``.

    ``centred`` holds the tumours' most variable features. ``distance`` is a tumour's root mean
    square distance from the median profile on those, relative to the typical tumour's.
    """
    values = block.values.to_numpy().T
    some = values[:: max(1, values.size // MAX_CELLS)].astype(float)
    ordered, seen = np.array(some.T, order="C"), (~np.isnan(some)).sum(axis=0)
    ordered.sort(axis=1)
    table = pd.DataFrame({"missing": block.gaps / len(values)}, block.values.index)
    table["mean"] = np.nansum(some, axis=0) / np.where(seen > 0, seen, np.nan)
    for name, share in QUANTILES.items():
        table[name] = ordered[np.arange(len(seen)), np.rint(share * (seen - 1)).astype(int)]
    table["reads"] = block.layers["counts"].sum(axis=1) if "counts" in block.layers else np.nan
    table["distance"] = np.nan
    flags = {"few reads": table["reads"] < SHALLOW * table["reads"].median()}
    if _comparable(block, centred) and centred.to_numpy().any():
        squares = (centred - centred.median()) ** 2
        distance = np.sqrt(squares.mean(axis=1) / (1 - table["missing"][centred.index]).clip(0.1))
        table["distance"] = distance / max(distance.median(), 1e-12)
        far = table["distance"] > OUTLIER_RATIO
        flags["far from the others"] = far & _extreme(table["distance"])
        excess = table["missing"] - table["missing"].median()
        flags["many missing values"] = _extreme(table["missing"]) & (excess > 0.25)
    table["flag"] = pd.Series(np.select(list(flags.values()), list(flags), ""), table.index)
    return table


def _comparable(block: Block, centred: pd.DataFrame) -> bool:
    """Say whether distances mean anything: in sparse kinds, all quiet tumours are alike."""
    return block.measured and not KINDS[block.kind].sparse and len(centred) >= MIN_SAMPLES


def _extreme(values: pd.Series) -> pd.Series:
    excess = values - values.median()
    return excess > OUTLIER_DEVIATIONS * 1.4826 * excess.abs().median()


def duplicates(block: Block, centred: pd.DataFrame, patients: pd.Series) -> pd.DataFrame:
    """Return ``sample``, ``partner`` and ``correlation`` of two patients' near-identical tumours.

    They are far nearer to each other than to any other tumour, as `close_pairs` judges it.
    """
    columns, (n, width) = ["sample", "partner", "correlation"], centred.shape
    if not _comparable(block, centred) or width < REPLICATE_FEATURES:
        return pd.DataFrame(columns=columns)
    z = np.clip(zscore(centred.to_numpy()[:, :: 1 if n <= 2000 else max(1, width // 500)]), -3, 3)
    z = zscore(z.T).T / np.sqrt(z.shape[1] - 1)
    # All pairs of a large cohort would fill the memory, so only likely twins are compared.
    reach = len(REPLICATE_RATIOS) + 1
    suspect, near = np.zeros(n, dtype=bool), np.arange(n) < 6 * reach
    for rows in pieces(n, 500):
        apart = 1 - z[rows] @ z.T
        nearest = np.argpartition(apart, reach, axis=1)[:, : reach + 1]
        distances = np.sort(np.take_along_axis(apart, nearest, axis=1), axis=1)
        suspect[rows] = distances[:, 1] < REPLICATE_RATIOS.max() * distances[:, -1]
        near[nearest[suspect[rows]]] = True
    some = np.flatnonzero(near)
    owners = patients[centred.index].to_numpy()
    found = [
        (centred.index[a], centred.index[b], min(z[a] @ z[b], 1.0))
        for a, b in some[close_pairs((1 - z[some] @ z[some].T).clip(1e-12))]
        if suspect[a] and suspect[b] and owners[a] != owners[b]
    ]
    return pd.DataFrame(found, columns=columns)
