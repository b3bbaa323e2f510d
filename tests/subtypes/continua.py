"""Cohorts that look real and have no clusters, and the same with clusters added."""

import numpy as np
import pandas as pd
from scipy.special import expit

WIDTHS = (200, 120, 40)
#: Each has one mode.
GRADIENTS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "log-normal": lambda rng, size: rng.lognormal(0, 0.8, size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "heavy-tailed": lambda rng, size: rng.standard_t(3, size),
    "uniform": lambda rng, size: rng.random(size),
    "purity": lambda rng, size: rng.beta(4, 1.2, size),
}
SHAPES = (
    *GRADIENTS,
    "curved",
    "betas",
    "mutations",
    "copy number",
    "missing assays",
    "replicates",
    "many gradients",
)


def continuum(shape, n, seed):
    """Return blocks driven by one to five gradients of falling strength."""
    rng = np.random.default_rng([seed, n, SHAPES.index(shape)])
    factors = _gradients(shape, n, 1 + seed % 5, rng)
    if shape == "curved":  # a trajectory, along which programmes rise and fall in turn
        factors = 2 * np.exp(-8 * (rng.random((n, 1)) - np.linspace(0, 1, 4)) ** 2)
    elif shape == "many gradients":
        factors = rng.normal(0, 0.4, (n, 25)) / np.arange(1, 26) ** (0.2 * (seed % 3))
    blocks = _measure(factors, rng)
    if shape == "betas":
        blocks = [expit(0.7 * x + rng.choice([-2.5, 0, 2.5], x.shape[1])) for x in blocks]
    elif shape == "mutations":
        blocks = [rng.random((n, 120)) < expit(0.7 * blocks[1] - 3)]
    elif shape == "copy number":
        arms = rng.random((n, 12)) < expit(0.5 * factors[:, :1] + rng.normal(-1.2, 0.7, 12))
        blocks[1] = arms.repeat(10, axis=1) + rng.normal(0, 0.15, (n, 120))
        blocks[0][:, :120] += 0.7 * blocks[1]
    elif shape == "replicates":
        patients = np.arange(n) // (2 + seed % 4)
        blocks = [x[patients] + rng.normal(0, 1.3, x.shape) for x in blocks]
    frames = _frames(blocks)
    if shape == "missing assays":
        frames["b"], frames["c"] = frames["b"][n // 4 :], frames["c"][: -n // 5]
    return frames


def with_clusters(shares, distance, n, seed):
    """Return blocks with three normal gradients, and classes ``distance`` deviations apart."""
    rng = np.random.default_rng([seed, n])
    classes = np.searchsorted(np.cumsum(shares), (np.arange(n) + 0.5) / n)
    programmes = distance / np.sqrt(2) * np.eye(len(shares))[classes]
    programmes += rng.normal(size=programmes.shape)
    blocks = _frames(_measure(np.hstack([_gradients("normal", n, 3, rng), 0.4 * programmes]), rng))
    return blocks, pd.Series(classes, blocks["a"].index)


def _gradients(shape, n, count, rng):
    values = GRADIENTS.get(shape, GRADIENTS["normal"])(rng, (n, count))
    return (values - values.mean(axis=0)) / values.std(axis=0) / np.arange(1, count + 1)


def _measure(factors, rng):
    n, count = factors.shape
    return [factors @ rng.normal(size=(count, p)) + rng.normal(size=(n, p)) for p in WIDTHS]


def _frames(blocks):
    samples = [f"s{i:04d}" for i in range(len(blocks[0]))]
    return {name: pd.DataFrame(x, samples) for name, x in zip("abc", blocks, strict=False)}
