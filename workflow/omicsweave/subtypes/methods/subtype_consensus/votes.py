"""Run the members on resamples, and turn each clustering into a vote on every sample."""

import numpy as np

from omicsweave.numerics.kmeans import indicators
from omicsweave.subtypes.core.affinity import affinity, average_over_blocks, nearest_shares
from omicsweave.subtypes.core.resampling import draw_patients
from omicsweave.subtypes.methods.snf.fusion import normalise
from omicsweave.subtypes.methods.subtype_consensus.members import Subsample
from omicsweave.subtypes.methods.subtype_consensus.space import Space
from omicsweave.subtypes.methods.subtype_consensus.splits import SAMPLES_PER_AXIS

#: Rounds of discriminant analysis that redraw the borders. Many more would drift to other clusters.
ROUNDS = 3
#: The share of the mean variance within clusters that is added in every direction.
SHRINKAGE = 0.1


def cast_votes(
    space: Space,
    codes: np.ndarray,
    ks: list[int],
    members: list[str],
    resamples: int,
    size: int,
    seed: int,
) -> dict[int, np.ndarray]:
    """Return, per k, every sample's label: members x resamples x samples.

    Only samples with a patient code from 0 are drawn. A block takes part in the share of the
    resamples that its weight gives.
    """
    kernels = list(space.kernels.values())
    core = np.unique(np.concatenate([kernel.core for kernel in kernels]))
    network = _network(space, core, min(10 * len(core) // size, max(3, len(core) // 4)))
    runs = {k: np.empty((len(members), resamples, len(core)), np.int16) for k in ks}
    for draw in range(resamples):
        drawn = np.sort(draw_patients(codes, np.random.default_rng([seed, draw, 1]))[:size])
        usable = [kernel for kernel in kernels if np.isin(kernel.core, drawn).sum() > 1]
        taken = [b for b in usable if space.weights.get(b.name, 0) > (draw + 0.5) / resamples]
        sample = Subsample(taken or usable, space, drawn, max(ks))
        inside = np.searchsorted(core, sample.positions)
        links = network[inside].astype(float)
        for k in ks:
            rng = np.random.default_rng([seed, draw, k])
            labels = np.array([sample.clusters(name, min(k, sample.n), rng) for name in members])
            votes = indicators(labels, k).swapaxes(1, 2).reshape(-1, sample.n) @ links
            votes = votes.reshape(len(members), k, -1).argmax(axis=1)
            votes[:, inside] = labels
            runs[k][:, draw] = votes
    usual = codes[core] >= 0
    return {k: np.array([_redrawn(space, core, own, usual, k) for own in runs[k]]) for k in ks}


def _network(space: Space, core: np.ndarray, neighbours: int) -> np.ndarray:
    """Return the network by which a sample outside a resample joins its neighbours' cluster."""
    # The faint full kernel serves a sample none of whose nearest neighbours was drawn.
    graphs, rows = [], []
    for name, block in space.kernels.items():
        kernel = affinity(block.distances, neighbours)
        graph = nearest_shares(kernel.copy(), neighbours) + 1e-3 * normalise(kernel)
        graphs.append(graph * max(space.weights.get(name, 0.0), 0.01))
        rows.append(np.searchsorted(core, block.core))
    return average_over_blocks(graphs, rows, len(core))


def _redrawn(
    space: Space, core: np.ndarray, votes: np.ndarray, usual: np.ndarray, k: int
) -> np.ndarray:
    """Redraw the borders of runs x core samples by discriminant analysis, and label all samples.

    Networks and k-means lean to clusters of one size and round shape. With too few dimensions
    above the noise to tell k centres apart, the core keeps its labels.
    """
    points = space.joint[:, : max(1, min(space.dimensions, len(space.fitted) // SAMPLES_PER_AXIS))]
    x, chances = points[core[usual]], indicators(votes[:, usual], k).swapaxes(1, 2)
    redraw = space.dimensions >= k - 1
    for turn in range(ROUNDS if redraw else 1, 0, -1):
        sizes = chances.sum(axis=2, keepdims=True) + 1e-9
        centres = chances @ x / sizes
        within = (x.T @ x - centres.swapaxes(1, 2) @ (sizes * centres)) / len(x)
        mean = np.einsum("rii->r", within) / x.shape[1] + 1e-6 * np.mean(x**2)
        within += SHRINKAGE * mean[:, None, None] * np.eye(x.shape[1])
        axes = np.linalg.solve(within, centres.swapaxes(1, 2)).swapaxes(1, 2)
        offsets = np.log(sizes) - 0.5 * np.sum(axes * centres, axis=2, keepdims=True)
        scores = axes @ (x if turn > 1 else points).T + offsets
        if turn > 1:
            chances = np.exp(scores - scores.max(axis=1, keepdims=True))
            chances /= chances.sum(axis=1, keepdims=True)
    labels = scores.argmax(axis=1).astype(np.int16)
    if not redraw:
        labels[:, core] = votes
    return labels
