"""Lay samples out in two dimensions, for pictures only."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from omicsweave.errors import warn
from omicsweave.numerics.impute import fill, fit_basis
from omicsweave.numerics.scaling import column_moments
from omicsweave.numerics.svd import axis_signs, noise_edge, top_eigen, truncated_svd

#: Up to here the exact gradient costs less than importing scikit-learn and building its trees.
EXACT_SAMPLES = 2000
MAX_DIMENSIONS, BLOCK_COMPONENTS, PERPLEXITY = 50, 15, 30.0


def embed(x: np.ndarray, method: str = "tsne", *, seed: int = 1) -> np.ndarray:
    """Return samples x 2 coordinates by ``tsne`` or ``umap``; a wide ``x`` is first cut by PCA.

    Without the ``umap`` extra, UMAP falls back on t-SNE with a warning.
    """
    x = np.asarray(x, dtype=float)
    u, s, _ = truncated_svd(x - x.mean(axis=0), MAX_DIMENSIONS)
    scores = np.pad(u * s, ((0, 0), (0, max(0, 2 - len(s)))))
    if len(x) < 8 or not scores.any():
        return scores[:, :2]
    if embedding_name(method) == "UMAP":
        from umap import UMAP

        mapper = UMAP(n_neighbors=min(15, len(x) - 1), random_state=seed, n_jobs=1)
        return mapper.fit_transform(scores).astype(float)
    return _tsne(scores, seed)


def embedding_name(method: str) -> str:
    """Return the name of what `embed` will use, for titles and axes."""
    if method == "umap" and find_spec("umap"):
        return "UMAP"
    if method == "umap":
        warn("UMAP is not installed, so t-SNE is shown. Install omicsweave[umap] to use it.")
    return "t-SNE"


def joint_components(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Join the leading components of blocks (samples x features) scaled to equal total variance.

    Features should have equal variance. Each component is shrunk by what noise would give it, so a
    block without structure counts for little. A sample that lacks a block has a row of NaN there.
    Its components are estimated from its other blocks: set to zero, they would draw such samples
    into a false group.
    """
    parts = []
    for block in blocks:
        present = ~np.isnan(block).all(axis=1)
        x = block[present] - column_moments(block[present])[0]
        x[np.isnan(x)] = 0.0
        u, s, _ = truncated_svd(x, BLOCK_COMPONENTS)
        part = np.full((len(block), len(s)), np.nan)
        total = np.einsum("ij,ij->", x, x) or 1.0
        signal = np.maximum(s**2 - noise_edge(*x.shape) ** 2 * total / x.size, 0.01 * s**2)
        part[present] = u * np.sqrt(signal * len(x) / total)
        parts.append(part)
    joined = np.hstack(parts)
    return fill(joined, fit_basis(joined)) if np.isnan(joined).any() else joined


def _tsne(scores: np.ndarray, seed: int) -> np.ndarray:
    """Return the t-SNE layout (van der Maaten and Hinton 2008) of principal component scores.

    It starts from the first two components, which keeps the arrangement of distant groups.
    """
    n = len(scores)
    perplexity = min(PERPLEXITY, (n - 1) / 3)
    jitter = 1e-6 * np.random.default_rng(seed).standard_normal((n, 2))
    start = scores[:, :2] / scores[:, 0].std() * 1e-4 + jitter
    if n > EXACT_SAMPLES:
        from sklearn.manifold import TSNE

        model = TSNE(perplexity=perplexity, init=start, max_iter=400, angle=0.7, random_state=seed)
        return model.fit_transform(scores).astype(float)

    return _descend(_affinities(scores, perplexity), start)


def _descend(affinities: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Minimise the divergence by gradient descent with momentum, gains and early exaggeration."""
    n, affinities = len(start), affinities.astype(np.float32)
    y, velocity, gains = start, np.zeros((n, 2)), np.ones((n, 2))
    rate, scratch = max(n / 12, 20.0), np.empty((2, n, n), np.float32)
    for step in range(400):
        early = step < 100
        gradient = _gradient(y, affinities, 12.0 if early else 1.0, scratch)
        gains = np.maximum(np.where(velocity * gradient < 0, gains + 0.2, gains * 0.8), 0.01)
        velocity = (0.5 if early else 0.8) * velocity - rate * gains * gradient
        y = y + velocity
    return y - y.mean(axis=0)


def _affinities(x: np.ndarray, perplexity: float) -> np.ndarray:
    """Return symmetric neighbour probabilities, each sample's bandwidth found by bisection."""
    norms = np.einsum("ij,ij->i", x, x)
    distances = norms[:, None] + norms - 2 * x @ x.T
    np.fill_diagonal(distances, np.inf)
    count = min(len(x) - 1, int(4 * perplexity))
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    near = np.take_along_axis(distances, nearest, axis=1)
    near = near - near.min(axis=1, keepdims=True)
    near /= np.maximum(near.mean(axis=1, keepdims=True), 1e-300)
    log_precision = np.zeros((len(x), 1))
    for width in 8.0 / 2.0 ** np.arange(20):
        energy = near * np.exp(log_precision)
        weights = np.exp(-energy)
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * energy).sum(axis=1, keepdims=True) / total
        log_precision += np.where(entropy > np.log(perplexity), width, -width)
    joint = np.zeros_like(distances)
    np.put_along_axis(joint, nearest, weights / total, axis=1)
    return (joint + joint.T) / (2 * len(x))


def _gradient(
    y: np.ndarray, affinities: np.ndarray, exaggeration: float, scratch: np.ndarray
) -> np.ndarray:
    """Return a quarter of the gradient of the Kullback-Leibler divergence."""
    norms, ones = np.einsum("ij,ij->i", y, y), np.ones(len(y))
    left = np.column_stack([-2 * y, norms + 1, ones]).astype(np.float32)
    right = np.column_stack([y, ones, norms]).astype(np.float32)
    kernel = np.matmul(left, right.T, out=scratch[0])
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0.0)
    forces = np.multiply(kernel, -1 / (exaggeration * kernel.sum()), out=scratch[1])
    forces += affinities
    forces *= kernel
    sums = forces @ right[:, :3]
    return exaggeration * (sums[:, 2:] * y - sums[:, :2])


def graph_layout(links: np.ndarray, *, seed: int = 1) -> np.ndarray:
    """Lay out a network, given as a symmetric matrix of weights (Fruchterman and Reingold 1991).

    It starts from the spectral layout. A pull to the centre keeps separate parts in view.
    """
    n = len(links)
    links = links / (links[links > 0].mean() if links.any() else 1.0)
    joined = links + 0.1 / n
    scale = joined.sum(axis=1) ** -0.5
    axes = top_eigen(joined * np.outer(scale, scale), 3)[1][:, 1:]
    y = n * axes * axis_signs(axes) + np.random.default_rng(seed).standard_normal((n, 2))
    first, second = np.nonzero(links)
    strengths, y = 0.4 * links[first, second], y.astype(np.float32)
    for limit in np.geomspace(0.3 * np.sqrt(n), 0.02, 200).tolist():
        norms = np.einsum("ij,ij->i", y, y)
        squares = (-2 * y) @ y.T
        squares += norms[:, None]
        squares += norms
        # Two nodes may meet, and rounding can then take their distance to 0 or below.
        np.maximum(squares, 1e-3, out=squares)
        pull = strengths * squares[first, second] ** 0.25
        push = np.reciprocal(squares, out=squares)
        push[first, second] -= pull
        np.fill_diagonal(push, 0.0)
        force = push.sum(axis=1)[:, None] * y - push @ y - 0.7 * y
        size = np.linalg.norm(force, axis=1, keepdims=True)
        y = y + force * (limit / np.maximum(size, limit))
    return y.astype(float)
