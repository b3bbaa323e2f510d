"""The permutations that all blocks share, and the contrasts that they give."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.association.core.outcome import Layout
from omicsweave.errors import DataError, warn
from omicsweave.numerics.design import orthonormal_basis
from omicsweave.numerics.linear import residualise
from omicsweave.numerics.permutations import count_arrangements, draw_permutations

#: Samples are shuffled among those with the same assays if that keeps this much information.
LEAST_INFORMATION = 0.5
#: And within batches, which is exact, if that keeps this much of what modelling them leaves.
LEAST_WITHIN_BATCHES = 0.8
#: With more arrangements than this, repeats among the draws are too rare to matter.
MANY_ARRANGEMENTS = 1e8


@dataclass(frozen=True)
class Shuffles:
    """Row b of ``orders`` gives unit i the outcome of unit ``orders[b, i]``. Row 0 is real."""

    layout: Layout
    orders: np.ndarray
    strata: np.ndarray
    #: ``outcome``, ``outcome_residuals`` or ``freedman_lane``.
    scheme: str

    def shuffled_terms(self) -> np.ndarray:
        """Return the columns that the orders are applied to."""
        if self.scheme == "outcome":
            return self.layout.terms
        return residualise(self.layout.terms, self.layout.covariates, groups=self.strata)

    def contrasts(
        self, present: np.ndarray, covariates: np.ndarray
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return unit vectors over the ``present`` units, each as permutations x units.

        The first list spans the shuffled outcome, free of the covariates. The second spans the
        shuffled covariates, which only Freedman and Lane's scheme has to fit again.
        """
        strata = self.strata[present]
        if self.scheme == "freedman_lane":
            orders = self._orders_within(present)
            free = residualise(self.layout.terms[present], covariates, groups=strata)
            bases = map(orthonormal_basis, (free, residualise(covariates, groups=strata)))
            tested, refitted = ([column[orders] for column in basis.T] for basis in bases)
            return tested, refitted
        tested = []
        for column in self.shuffled_terms().T:
            vectors = residualise(column[self.orders[:, present]].T, covariates, groups=strata).T
            before = np.linalg.norm(vectors, axis=1, keepdims=True)
            for earlier in tested:
                vectors -= np.vecdot(vectors, earlier)[:, None] * earlier
            length = np.linalg.norm(vectors, axis=1, keepdims=True)
            vectors /= np.where(length > 1e-8 * before, length, np.inf)
            # A contrast that the observed data lack must not count for the shuffled ones.
            if vectors[0].any():
                tested.append(np.ascontiguousarray(vectors))
        return tested, []

    def _orders_within(self, present: np.ndarray) -> np.ndarray:
        """Return the permutations that the orders induce on some of the units."""
        offsets = self.strata[present] * len(self.strata)
        ranks = (offsets + self.orders[:, present]).argsort(axis=1).argsort(axis=1)
        return (offsets + present).argsort()[ranks]


def draw_shuffles(
    layout: Layout,
    presence: list[np.ndarray],
    batches: list[np.ndarray],
    count: int,
    scheme: str,
    seed: int,
) -> Shuffles:
    """Draw distinct shuffles; ``presence`` has each block's units, and ``batches`` its columns."""
    strata = _within_batches(layout, presence, batches, _strata(layout, presence))
    values, n = pd.factorize(layout.outcome)[0], len(layout.terms)
    possible = count_arrangements(values, strata)
    draws = count if possible > MANY_ARRANGEMENTS else 2 * count
    if possible < 8 * count:
        draws = 15 * int(min(possible, 2 * count))
    drawn = draw_permutations(n, draws, np.random.default_rng(seed), strata)
    orders = np.vstack([np.arange(n), drawn])
    if possible <= MANY_ARRANGEMENTS:
        orders = orders[_distinct(values[orders], bool(layout.levels))[: count + 1]]
    if len(orders) <= count:
        warn(
            f"Too few permutations are possible: '{layout.outcome.name}' can be arranged in only "
            f"{len(orders)} distinct ways among these {n} samples. All of them were used in place "
            f"of {count:,}, so one feature's own permutation p-value is at least "
            f"{1 / len(orders):.2g}."
        )
    return Shuffles(layout, orders, strata, scheme)


def given_shuffles(layout: Layout, donors: pd.DataFrame, scheme: str) -> Shuffles:
    """Take the user's permutations: under each sample's column, whose outcome it gets."""
    units = layout.outcome.index
    named = donors.reindex(columns=units).to_numpy()
    orders = units.get_indexer(pd.Index(named.ravel())).reshape(named.shape)
    if (np.sort(orders, axis=1) != np.arange(len(units))).any():
        raise DataError(f"Each row of `permutations` must hold the {len(units)} sample ids once.")
    strata = np.unique(layout.groups, return_inverse=True)[1]
    return Shuffles(layout, np.vstack([np.arange(len(units)), orders]), strata, scheme)


def _strata(layout: Layout, presence: list[np.ndarray]) -> np.ndarray:
    """Keep patients and the user's strata together and, if affordable, patterns of assays."""
    assays = np.stack([np.isin(np.arange(len(layout.terms)), units) for units in presence], axis=1)
    # Half of a pair adds nothing to a block, so pairs may be swapped whatever assays they have.
    assays[layout.paired] = True
    fine = np.unique(np.column_stack([layout.groups, assays]), axis=0, return_inverse=True)[1]

    def information(units: np.ndarray, strata: np.ndarray) -> float:
        return float(np.sum(residualise(layout.terms[units], groups=strata[units]) ** 2))

    if all(
        information(units, fine) >= LEAST_INFORMATION * information(units, layout.groups)
        for units in presence
    ):
        return fine
    warn(
        f"Which assays a sample has nearly determines '{layout.outcome.name}', so outcomes were "
        "shuffled across samples with different assays. The p-values are approximate."
    )
    return np.unique(layout.groups, return_inverse=True)[1]


def _within_batches(
    layout: Layout, presence: list[np.ndarray], batches: list[np.ndarray], strata: np.ndarray
) -> np.ndarray:
    """Divide the strata by every block's batches, if that is affordable."""
    patterns = np.where(layout.paired[:, None], 0.0, np.hstack(batches))
    fine = np.unique(np.column_stack([strata, patterns]), axis=0, return_inverse=True)[1]
    for units, columns in zip(presence, batches, strict=True):
        left, modelled = (
            np.sum(residualise(layout.terms[units], columns[units], groups=groups[units]) ** 2)
            for groups in (fine, strata)
        )
        if left < LEAST_WITHIN_BATCHES * modelled:
            return strata
    return fine


def _distinct(arrangements: np.ndarray, nameless: bool) -> np.ndarray:
    """Return the first row of each arrangement; ``nameless`` groups may swap their names."""
    if nameless:
        levels = range(arrangements.max() + 1)
        firsts = np.stack([(arrangements == level).argmax(axis=1) for level in levels], axis=1)
        arrangements = np.take_along_axis(firsts, arrangements, axis=1)
    return np.flatnonzero(~pd.Index([row.tobytes() for row in arrangements]).duplicated())
