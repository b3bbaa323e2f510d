"""Distinctive and common simultaneous component analysis."""

from typing import Unpack

import numpy as np

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError
from omicsweave.factors.core.counts import (
    Counts,
    choose_counts,
    simultaneous_components,
    two_blocks,
    vaf_table,
)
from omicsweave.factors.core.linear import Centred
from omicsweave.factors.result import Factors, convergence_facts
from omicsweave.factors.settings import DiscoSettings
from omicsweave.numerics.svd import nearest_orthonormal

#: The change in the gradient, as a share of the components' variance, at which the rotation stops.
#: The loss changes by the square of that, where rounding would decide the number of steps.
TOLERANCE = 1e-9


@checked(DiscoSettings)
def disco(blocks: Blocks, **settings: Unpack[DiscoSettings]) -> Factors:
    """Rotate two blocks' components to common and distinctive ones (Van Deun et al. 2012).

    Two complete blocks, samples x features.

    Returns
    -------
    Factors
        Orthonormal scores. A distinctive component keeps its small loadings on the other block,
        which are the error of the rotation. ``details["vaf"]`` is STATegRa's table.

    Notes
    -----
    The rotation has a fixed start, where STATegRa has two random ones.
    """
    data = Centred(
        blocks, "DISCO-SCA", standardise=settings["standardise"], weight=settings["weight"]
    )
    two_blocks(data, "DISCO-SCA")
    counts = choose_counts(data, settings)
    structure = counts.structure
    values, loadings = simultaneous_components(data, len(structure))
    if (rank := np.count_nonzero(values)) < len(structure):
        raise DataError(
            f"{len(structure)} components were asked for in all, and the two blocks together have "
            f"rank {rank}. Lower `common` or `distinctive`, so that they sum to 0 to {rank}."
        )
    member = data.membership(structure)
    grams = [block.T @ block for block in loadings]
    rotation, converged, iterations = _rotate(grams, member, counts, settings["max_iterations"])
    axes = data.axes([block / values**2 @ rotation for block in loadings])
    loadings = [block @ rotation for block in loadings]

    squares = np.array([np.sum(block**2, axis=0) for block in loadings])
    rows = []
    for b, name in enumerate(data.names):
        vaf = squares[b] / data.totals[b]
        own = ~member[1 - b]
        rows += [("common", name, vaf[: counts.common]), ("distinctive", name, vaf[own])]
        rows.append(("cross", name, vaf[~member[b]]))
    facts = {**counts.facts, "rotation_loss": squares[~member].sum()}
    facts |= convergence_facts("DISCO-SCA", converged, iterations)
    return data.result(axes, loadings, structure, {**counts.details, "vaf": vaf_table(rows)}, facts)


def _rotate(
    grams: list[np.ndarray], member: np.ndarray, counts: Counts, max_iterations: int
) -> tuple[np.ndarray, bool, int]:
    """Find the rotation that leaves the least of each distinctive component in the other block."""
    both = grams[0] + grams[1]
    second, middle, first = np.split(
        np.linalg.eigh(grams[0] - grams[1])[1],
        np.cumsum([counts.distinctive[1], counts.common]),
        axis=1,
    )
    rotation = np.hstack([middle, first, second])
    target, converged, iteration = np.zeros_like(rotation), not any(counts.distinctive), 0
    while not converged and iteration < max_iterations:
        iteration += 1
        previous = target
        target = grams[0] @ rotation * member[0] + grams[1] @ rotation * member[1]
        converged = bool(np.abs(target - previous).max() < TOLERANCE * np.trace(both))
        rotation = nearest_orthonormal(target)
    groups = np.split(rotation, np.cumsum([counts.common, counts.distinctive[0]]), axis=1)
    ordered = [group @ np.linalg.eigh(group.T @ both @ group)[1][:, ::-1] for group in groups]
    return np.hstack(ordered), converged, iteration
