"""Multiple co-inertia analysis."""

from itertools import combinations
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError
from omicsweave.factors.core.linear import Centred
from omicsweave.factors.core.spectrum import Spectrum
from omicsweave.factors.result import Factors, orientation
from omicsweave.factors.settings import MciaSettings
from omicsweave.numerics.svd import top_eigen

MOST_FACTORS = 10
#: A factor is active in a block from this share of its variance, and this many times chance's.
ACTIVE, OVER_CHANCE = 0.01, 3
#: The correlation from which two blocks' views of a factor agree.
AGREE = 0.5


@checked(MciaSettings)
def mcia(blocks: Blocks, **settings: Unpack[MciaSettings]) -> Factors:
    """Find the axes that covary most with all blocks (Chessel and Hanafi 1996; Meng et al. 2014).

    Two or more complete blocks, samples x features.

    Returns
    -------
    Factors
        Uncorrelated scores of unit variance, omicade4's ``SynVar``. ``details`` has each block's
        own view of them (``block_scores``), its squared covariance with them (``coinertia``), and
        the ``rv`` coefficient of each pair of blocks.
    """
    profiles = settings["scaling"] == "correspondence"
    standardise = settings["scaling"] == "standardised"
    data = Centred(blocks, "MCIA", standardise=standardise, divisors=_masses if profiles else None)
    tables = [_Table(data, b, without_size=profiles) for b in range(len(data.x))]
    grams = [table.x @ table.x.T for table in tables]
    rv = [
        (data.names[a], data.names[b], _cosine(grams[a], grams[b]))
        for a, b in combinations(range(len(grams)), 2)
    ]
    stacked, eigenvalues = _axes(tables, sum(grams[1:], grams[0]), settings["n_factors"])
    axes = data.axes(data.by_block(stacked))
    loadings = [x.T @ axes[: data.n] / data.n for x in data.x]
    signs = orientation(axes[: data.n], loadings)
    views = [t.view(w) * signs for t, w in zip(tables, data.by_block(stacked), strict=True)]
    names = [f"factor_{k + 1}" for k in range(len(eigenvalues))]
    own = {
        name: pd.DataFrame(view, data.samples, names)
        for name, view in zip(data.names, views, strict=True)
    }
    covariances = {name: (v * axes[: data.n] * signs).mean() ** 2 for name, v in own.items()}
    details = {
        "block_scores": pd.concat(own, names=["block", "sample"]),
        "coinertia": pd.DataFrame(covariances).rename_axis("factor"),
        "rv": pd.DataFrame(rv, columns=["block", "other_block", "rv"]),
    }
    structure = _structure(data, loadings, views)
    return data.result(axes, loadings, structure, details, {"eigenvalues": eigenvalues}, names)


class _Table:
    """A block with a sum of squares of 1, and the directions that have been taken out of it."""

    def __init__(self, data: Centred, b: int, *, without_size: bool) -> None:
        # Correspondence analysis sees profiles, so it begins by taking out the samples' totals.
        size = data.scaling[b][2][:, None]
        self.taken = size / np.linalg.norm(size) if without_size else size[:, :0]
        x = data.x[b] - data.x[b] @ self.taken @ self.taken.T
        self.norm = np.linalg.norm(x)
        if self.norm**2 < 1e-12 * data.totals[b]:
            raise DataError(
                f"Samples differ only in their total over block '{data.names[b]}'. Set "
                "`scaling: centred`."
            )
        self.x = x / self.norm

    def take(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take out the direction that covaries most with a score; return its weights and scores."""
        weights = self.x.T @ score
        weights -= self.taken @ (self.taken.T @ weights)
        length = np.linalg.norm(weights)
        direction = weights / length if length > 1e-7 else 0 * weights
        self.taken = np.hstack([self.taken, direction])
        return weights / self.norm, self.x @ direction

    def view(self, weights: np.ndarray) -> np.ndarray:
        """Return the samples' places along the directions of these weights."""
        lengths = np.maximum(np.linalg.norm(weights, axis=0), 1e-300)
        return self.x @ (weights / lengths) * np.sqrt(len(self.x))


def _axes(
    tables: list[_Table], gram: np.ndarray, wanted: int | None
) -> tuple[np.ndarray, list[float]]:
    """Return all features x factors weights, and the eigenvalues, from the joined Gram matrix."""
    weights = [np.zeros((sum(table.x.shape[1] for table in tables), 0))]
    eigenvalues: list[float] = []
    for found in range(wanted or _above_noise(tables, gram)):
        [value], score = top_eigen(gram, 1)
        if value < 1e-10 and wanted:
            raise DataError(f"`n_factors` is {wanted}; for these blocks choose 1 to {found}.")
        if value < 1e-10:
            break
        own, images = zip(*(table.take(score) for table in tables), strict=True)
        gram = gram - np.hstack(images) @ np.hstack(images).T
        weights.append(np.vstack(own) * np.sqrt(len(gram)) / value)
        eigenvalues.append(float(value))
    return np.hstack(weights), eigenvalues


def _structure(
    data: Centred, loadings: list[np.ndarray], views: list[np.ndarray]
) -> list[tuple[int, ...]]:
    """Give each factor its strongest block, and those others that agree with that one.

    An axis can add up unrelated variation of two blocks, which does not make it shared.
    """
    shares = np.array([data.n * np.sum(w**2, axis=0) for w in loadings]) / data.totals[:, None]
    floor = max(ACTIVE, OVER_CHANCE / data.n)
    return [
        tuple(
            b
            for b, view in enumerate(views)
            if b == top
            or (shares[b, k] >= floor and _cosine(view[:, k], views[top][:, k]) >= AGREE)
        )
        for k, top in enumerate(shares.argmax(axis=0))
    ]


def _masses(x: np.ndarray) -> np.ndarray:
    """Return the root of each feature's mean, once a block with negative values is raised."""
    return np.sqrt(x.mean(axis=0) + (-np.round(x.min() - 1) if x.min() < 0 else 0))


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / max(lengths, 1e-300))


def _above_noise(tables: list[_Table], gram: np.ndarray) -> int:
    """Count the components of the joined blocks that independent noise would not give."""
    spectrum = Spectrum(np.hstack([table.x for table in tables]))
    if spectrum.wide:
        spectrum.gram = gram
    found = spectrum.noise_rank(MOST_FACTORS)
    return MOST_FACTORS if found is None else found
