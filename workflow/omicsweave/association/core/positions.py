"""Places on the genome as points on one line, on which chromosomes lie far apart."""

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, examples
from omicsweave.io.genes import plain_chromosomes

#: Longer than any chromosome, plus any window.
SPACING = 1e11


class GenomeLine:
    """Gives each chromosome, however it is spelt, its own stretch of the line."""

    def __init__(self) -> None:
        self._offsets: dict[str, float] = {}

    def place(
        self, positions: pd.DataFrame | None, features: pd.Index
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and end of each feature, NaN where unknown."""
        table = tidy_positions(positions, features)
        for name in table["chromosome"].dropna().unique():
            self._offsets.setdefault(name, (len(self._offsets) + 1) * SPACING)
        offsets = table["chromosome"].map(self._offsets).to_numpy(dtype=float)
        return offsets + table["start"].to_numpy(), offsets + table["end"].to_numpy()


def tidy_positions(positions: pd.DataFrame | None, features: pd.Index) -> pd.DataFrame:
    """Return ``chromosome`` (no ``chr``), ``start`` and ``end`` for each feature, by id.

    ``positions`` has ``chromosome``, ``start`` or ``position``, and perhaps ``end``.
    """
    if positions is None:
        positions = pd.DataFrame({"chromosome": [], "start": []})
    elif "start" not in positions:
        positions = positions.rename(columns={"position": "start"})
    if not {"chromosome", "start"} <= set(positions):
        raise DataError(
            f"Positions need the columns 'chromosome' and 'start', but have {examples(positions)}."
        )
    table = positions.reindex(index=features, columns=["chromosome", "start", "end"])
    start = table["start"].astype(float)
    end = table["end"].astype(float).fillna(start)
    codes, names = pd.factorize(table["chromosome"])
    plain = plain_chromosomes(pd.Series(names)).reindex(codes).set_axis(features)
    low, high = np.minimum(start, end), np.maximum(start, end)
    return pd.DataFrame({"chromosome": plain, "start": low, "end": high})


def windows(
    points: np.ndarray, starts: np.ndarray, ends: np.ndarray, distance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the range of sorted ``points`` (NaN last) within ``distance`` of each interval."""
    placed = points[~np.isnan(points)]
    known = ~np.isnan(starts)
    first = np.where(known, placed.searchsorted(starts - distance, "left"), 0)
    return first, np.where(known, placed.searchsorted(ends + distance, "right"), 0)
