"""Clusters in the factors of a sparse latent model of all blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, warn
from omicsweave.numerics.silhouette import silhouette
from omicsweave.subtypes.core.components import RANK, Components, join, principal_scores
from omicsweave.subtypes.core.latent import BOOTSTRAPS, MEANINGS, bootstrapped, latent_labels
from omicsweave.subtypes.core.views import as_views, candidate_ks
from omicsweave.subtypes.methods.icluster.em import (
    Fit,
    Update,
    improve,
    lasso,
    log_likelihood,
    maximise,
    regression,
    spike_and_slab,
    start_fit,
    unshrunk,
)
from omicsweave.subtypes.methods.icluster.families import FAMILIES, Family
from omicsweave.subtypes.methods.icluster.tables import deviance_table, factor_names, feature_table
from omicsweave.subtypes.result import Subtypes, assemble
from omicsweave.subtypes.settings import IclusterSettings

#: The penalties tried, as fractions of the one that would zero every loading.
PATH = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
#: Iterations at each penalty of the path; the chosen one is then run to convergence.
PATH_ITERATIONS = 6


@dataclass(frozen=True)
class _Tuned:
    fit: Fit
    update: Update
    path: pd.DataFrame


@checked(IclusterSettings)
def icluster(
    blocks: Blocks,
    *,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
    **settings: Unpack[IclusterSettings],
) -> Subtypes:
    """Explain all blocks by a few shared factors with sparse loadings, and cluster the factors.

    ``blocks`` are samples x features: Gaussian, 0/1, text or counts. Values and whole assays may be
    missing. ``kinds`` marks a block as Poisson ``counts``, or as ``categorical`` codes.

    Mo et al., PNAS 110:4245 (2013) and Biostatistics 19:71 (2018), fitted here by deterministic
    EM in place of Monte Carlo. Before k-means each factor is weighted by how much it explains, so
    one that the clusters do not need adds no noise.
    """
    k = settings["k"]
    views = as_views(blocks, kinds, counts=True)
    ks = candidate_ks(views.n, k, settings["max_k"])
    ks = [k] if k else ks
    families = [FAMILIES[view.family](view) for view in views.blocks]
    parts = [
        Components.of(family.linearised(), max(RANK, settings["factors"] or max(ks)))
        for family in families
    ]
    scores = principal_scores(join(parts, views.n), settings["factors"] or max(ks) - 1)

    sizes = {count: min(settings["factors"] or count - 1, scores.shape[1]) for count in ks}
    tuned = {q: _tune(families, scores[:, :q], settings) for q in sorted(set(sizes.values()))}
    solutions = {
        count: latent_labels(_weighted_factors(tuned[q].fit), count, seed)
        for count, q in sizes.items()
    }
    # The data judge them all: in its own few factors any cut looks clean.
    denoised = join([part.denoised() for part in parts], views.n)
    widths = [silhouette(denoised, labels) for labels in solutions.values()]
    k = k or ks[int(np.argmax(widths))]

    best = tuned[sizes[k]]
    fit = improve(families, best.fit, best.update, settings["iterations"], settings["tolerance"])
    solutions[k] = latent_labels(_weighted_factors(fit), k, seed)
    features = feature_table(
        families, fit, settings["prior_inclusion"], by_inclusion=settings["variant"] == "bayes"
    )
    _check_fit(fit, features, settings["iterations"])
    embedding = pd.DataFrame(fit.factors.means, views.samples, factor_names(sizes[k]))
    tables = {
        "embedding": embedding.loc[views.given],
        "features": features,
        "deviance": deviance_table(families, fit, features),
    }
    summary: dict[str, Any] = {
        "factors": sizes[k],
        "converged": fit.converged,
        "selected": int(features["selected"].sum()),
    }
    if settings["variant"] == "lasso":
        paths = [tuned[q].path.assign(k=count) for count, q in sizes.items()]
        tables["tuning"] = pd.concat(paths)[["k", "penalty", "bic", "selected", "chosen"]]
        summary["penalty"] = best.path.query("chosen")["penalty"].item()
    return assemble(
        views,
        k,
        solutions,
        confidence=bootstrapped(_posterior_draws(fit, seed), solutions[k], k, seed),
        alone=[part.clusters(k, seed) for part in parts],
        k_choice={"k": ks, "score": widths},
        tables=tables,
        summary=summary | MEANINGS,
    )


def _tune(families: Sequence[Family], scores: np.ndarray, settings: IclusterSettings) -> _Tuned:
    """Raise the penalty, each fit starting from the last, until BIC has twice failed to fall."""
    fit, mixing, tolerance = start_fit(families, scores), settings["mixing"], settings["tolerance"]
    if settings["variant"] == "bayes":  # It has no penalty.
        update = spike_and_slab(settings["prior_inclusion"])
        fit = improve(families, fit, update, 2 * PATH_ITERATIONS, tolerance)
        return _Tuned(fit, update, pd.DataFrame())
    fractions = PATH if settings["penalty"] is None else (settings["penalty"],)
    problems = [regression(f, b, fit.factors) for f, b in zip(families, fit.blocks, strict=True)]
    zeroing = max(np.max(np.abs(p.cross).T / (p.counts * p.scales)) for p in problems) / mixing
    fits, rows = [], []
    for fraction in fractions:
        fit = improve(families, fit, lasso(fraction * zeroing, mixing), PATH_ITERATIONS, tolerance)
        fits.append(fit)
        selected = sum(int(block.loadings.any(axis=1).sum()) for block in fit.blocks)
        rows.append((fraction, _bic(families, fit), selected))
        best = int(np.argmin([bic if count else np.inf for _, bic, count in rows]))
        if len(rows) - best > 2:
            break
    path = pd.DataFrame(rows, columns=["penalty", "bic", "selected"])
    update = lasso(fractions[best] * zeroing, mixing)
    return _Tuned(fits[best], update, path.assign(chosen=path.index == best))


def _bic(families: Sequence[Family], fit: Fit) -> float:
    """Judge which loadings were kept: counting their shrinkage would favour no penalty."""
    refit = replace(fit, blocks=maximise(families, fit, unshrunk))
    charge = sum(
        np.count_nonzero(block.loadings) * np.log(family.x.size)
        for family, block in zip(families, fit.blocks, strict=True)
    )
    return float(charge - 2 * log_likelihood(families, refit))


def _weighted_factors(fit: Fit) -> np.ndarray:
    return fit.factors.means @ _weighting(fit)


def _weighting(fit: Fit) -> np.ndarray:
    """Return the matrix that scales the factors by the precision that the data add to the prior."""
    q = fit.factors.means.shape[1]
    values, axes = np.linalg.eigh(np.linalg.inv(fit.factors.covariances.mean(axis=0)) - np.eye(q))
    return axes * np.sqrt(np.maximum(values, 0))


def _posterior_draws(fit: Fit, seed: int) -> np.ndarray:
    """Draw the weighted factors from their posterior, once per bootstrap."""
    noise = np.random.default_rng([seed, 0]).standard_normal((BOOTSTRAPS, *fit.factors.means.shape))
    errors = np.einsum("irs,bis->bir", np.linalg.cholesky(fit.factors.covariances), noise)
    return (fit.factors.means + errors) @ _weighting(fit)


def _check_fit(fit: Fit, features: pd.DataFrame, iterations: int) -> None:
    in_use = np.any([block.loadings.any(axis=0) for block in fit.blocks], axis=0)
    if not in_use.any():
        raise DataError("The penalty removed every feature, so there are no factors. Lower it.")
    if not features["selected"].any():
        warn("No feature is related to the factors, so the clusters are arbitrary.")
    if not in_use.all():
        warn(
            f"{np.sum(~in_use)} of the {len(in_use)} factors have no features; k may be too large."
        )
    if not fit.converged:
        warn(f"The factors were still moving after {iterations} iterations. Raise `iterations`.")
