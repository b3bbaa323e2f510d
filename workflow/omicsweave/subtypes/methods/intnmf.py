"""Integrative non-negative matrix factorisation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.numerics.kmeans import first_best
from omicsweave.numerics.svd import truncated_svd
from omicsweave.subtypes.core.components import RANK, Components, join
from omicsweave.subtypes.core.views import View, Views, as_views, candidate_ks
from omicsweave.subtypes.result import Subtypes, assemble, membership_table
from omicsweave.subtypes.settings import IntnmfSettings

#: A start ends once its clusters have stayed the same for this many rounds.
SETTLED = 20
#: Every start runs this many rounds, and the best few run on.
TRIAL_ROUNDS, FINALISTS = 15, 3
#: Passes of coordinate descent for one non-negative least-squares problem.
PASSES = 3
#: Pairs of disjoint halves that score each number of clusters, and the most samples in a half.
HALVINGS, MAX_HALF = 3, 250


@dataclass(frozen=True)
class Factorisation:
    """Several fits of samples x features as ``weights.T @ profiles``."""

    #: Fits x k x samples, each row of unit length, and fits x k x features.
    weights: np.ndarray
    profiles: np.ndarray
    #: Each fit's sum of squared errors, less that of the data.
    losses: np.ndarray


@checked(IntnmfSettings)
def intnmf(
    blocks: Blocks,
    *,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
    **settings: Unpack[IntnmfSettings],
) -> Subtypes:
    """Write all blocks as non-negative mixtures of k shared parts; a sample joins its largest.

    ``blocks`` are samples x features; values and whole assays may be missing. ``kinds`` is needed
    only to mark a block as ``categorical`` codes or raw ``counts``.

    Chalise and Fridley, PLoS ONE 12:e0176278 (2017). Left out, k is the one whose clusters a
    disjoint half of the samples predicts best.
    """
    views, k = as_views(blocks, kinds), settings["k"]
    ks = candidate_ks(views.n, k, settings["max_k"])
    ks = [k] if k else ks
    parts = [Components.of(view, max(RANK, *ks)) for view in views.blocks]
    x = _joined(views, parts, settings["scaling"])

    scores = [_predicted(x, count, np.random.default_rng([seed, count, 1])) for count in ks]
    k = k or ks[first_best(np.array(scores))]
    fits = {}
    for count in ks:
        starts, rng = settings["starts"] if count == k else 1, np.random.default_rng([seed, count])
        fits[count] = factorise(x, count, starts, settings["iterations"], rng)
    weights = fits[k].weights[0].T.astype(float)
    shares = (weights**2 + 1e-24) / (weights**2 + 1e-24).sum(axis=1, keepdims=True)
    embedding = pd.DataFrame(weights, views.samples, [f"part_{at + 1}" for at in range(k)])
    return assemble(
        views,
        k,
        {count: fit.weights[0].argmax(axis=0) for count, fit in fits.items()},
        confidence=shares.max(axis=1),
        alone=[part.clusters(k, seed) for part in parts],
        k_choice={"k": ks, "score": scores},
        tables={
            "membership": membership_table(shares, weights.argmax(axis=1), views),
            "embedding": embedding.loc[views.given],
        },
        summary={
            "error": float(np.sqrt(max(np.sum(x.astype(float) ** 2) + fits[k].losses[0], 0))),
            "confidence": "share of the sample's squared weights that its largest part has",
            "similarity": "nearness in the weights of the parts",
            "k_criterion": "agreement of clusters with those that other samples predict",
        },
    )


def _joined(views: Views, parts: list[Components], scaling: str) -> np.ndarray:
    """Join the blocks, made non-negative. A sample that lacks one gets its neighbours' scores."""
    ends, made = np.cumsum([len(part.sizes) for part in parts])[:-1], []
    borrowed = np.hsplit(join(parts, views.n), ends)
    for view, part, scores in zip(views.blocks, parts, borrowed, strict=True):
        z = full = view.standardised()
        if len(z) < views.n:
            full = scores @ np.linalg.lstsq(part.scores, z, rcond=1e-6)[0]
            full[view.rows] = z
        made.append(_non_negative(full, view, scaling))
    return np.hstack(made, dtype=np.float32)


def _non_negative(z: np.ndarray, view: View, scaling: str) -> np.ndarray:
    if scaling == "standardised":
        return np.hstack([z.clip(0, 3), (-z).clip(0, 3)]) / np.sqrt(z.shape[1])
    x = view.restored(z)
    x -= min(np.nanmin(view.values), 0)
    return x.clip(0) / x.max()


def factorise(
    x: np.ndarray, k: int, starts: int, rounds: int, rng: np.random.Generator
) -> Factorisation:
    """Return the best fit from random starts and one from the singular vectors."""
    weights = rng.random((starts, k, len(x)), dtype=np.float32)
    vectors = truncated_svd(x, k)[0].T
    sides = np.array([vectors.clip(0), (-vectors).clip(0)])
    larger = np.linalg.norm(sides, axis=2).argmax(axis=0)
    weights[0, : len(vectors)] *= 1e-3
    weights[0, : len(vectors)] += sides[larger, np.arange(len(vectors))]
    fit = _improve(x, weights, min(TRIAL_ROUNDS, rounds))
    best = np.argsort(fit.losses, kind="stable")[:FINALISTS]
    fit = _improve(x, fit.weights[best], max(rounds - TRIAL_ROUNDS, 1), fit.profiles[best])
    at = [int(fit.losses.argmin())]
    return Factorisation(fit.weights[at], fit.profiles[at], fit.losses[at])


def _improve(
    x: np.ndarray, weights: np.ndarray, rounds: int, profiles: np.ndarray | None = None
) -> Factorisation:
    """Alternate non-negative least squares for all fits at once, until their clusters settle."""
    if profiles is None:
        profiles = np.zeros((*weights.shape[:2], x.shape[1]), np.float32)
    labels, calm = weights.argmax(axis=1), 0
    for _ in range(rounds):
        cross = (weights.reshape(-1, len(x)) @ x).reshape(profiles.shape)
        _descend(profiles, weights @ weights.swapaxes(1, 2), cross)
        gram = profiles @ profiles.swapaxes(1, 2)
        cross = (profiles.reshape(-1, x.shape[1]) @ x.T).reshape(weights.shape)
        _descend(weights, gram, cross)
        losses = np.sum((gram @ weights - 2 * cross) * weights, axis=(1, 2), dtype=float)
        lengths = np.linalg.norm(weights, axis=2, keepdims=True).clip(1e-12)
        weights /= lengths
        profiles *= lengths
        calm = (calm + 1) * np.array_equal(labels, labels := weights.argmax(axis=1))
        if calm >= SETTLED:
            break
    return Factorisation(weights, profiles, losses)


def _descend(
    solution: np.ndarray, gram: np.ndarray, cross: np.ndarray, passes: int = PASSES
) -> None:
    """Move towards the non-negative solution of ``gram @ solution = cross``, in place."""
    diagonal = np.einsum("fkk->fk", gram).clip(1e-12)[..., None]
    pulls, targets = gram / diagonal - np.eye(gram.shape[1], dtype=gram.dtype), cross / diagonal
    for part in list(range(gram.shape[1])) * passes:
        step = targets[:, part] - (pulls[:, part, None] @ solution)[:, 0]
        np.maximum(step, 0, out=solution[:, part])


def _predicted(x: np.ndarray, k: int, rng: np.random.Generator) -> float:
    """Return how well each half's profiles predict the other half's own clusters."""
    agreements = []
    for _ in range(HALVINGS):
        order = rng.permutation(len(x))[: 2 * MAX_HALF]
        halves = x[order[::2]], x[order[1::2]]
        starts = [rng.random((1, k, len(half)), dtype=np.float32) for half in halves]
        fits = [
            _improve(*pair, rounds=2 * TRIAL_ROUNDS) for pair in zip(halves, starts, strict=True)
        ]
        for half, own, other in zip(halves, fits, fits[::-1], strict=True):
            weights, profiles = np.zeros_like(own.weights), other.profiles
            _descend(weights, profiles @ profiles.swapaxes(1, 2), profiles @ half.T, 10)
            agreements.append(adjusted_rand(weights[0].argmax(0), own.weights[0].argmax(0)))
    return float(np.mean(agreements))
