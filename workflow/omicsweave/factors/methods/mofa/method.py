"""Multi-omics factor analysis, and group factor analysis."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, all_samples, as_blocks, has
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, suggest, warn
from omicsweave.factors.methods.mofa.fit import Fit, Schedule
from omicsweave.factors.methods.mofa.model import (
    MofaModel,
    observed_values,
    places,
    posterior_scores,
)
from omicsweave.factors.methods.mofa.repeats import Merged, merge_repeats
from omicsweave.factors.methods.mofa.start import centred_values, rotated_start, unit_start
from omicsweave.factors.methods.mofa.views import BinaryView, GaussianView, View
from omicsweave.factors.result import BlockModel, Factors, assemble, convergence_facts, orientation
from omicsweave.factors.settings import MofaSettings
from omicsweave.numerics.scaling import column_moments

#: The change in the bound, per observed value, below which it counts as flat.
TOLERANCES = {"fast": 3e-4, "medium": 1e-5, "slow": 1e-6}
LIKELIHOODS = ("gaussian", "bernoulli")
#: A factor acts in a second block from this many times the share that chance gives.
OVER_CHANCE = 2
#: The least and the most factors to start from, unless the number is given.
DEFAULT_FACTORS = (20, 50)


@checked(MofaSettings)
def mofa(
    blocks: Blocks,
    *,
    initial: pd.DataFrame | None = None,
    seed: int = 1,
    **settings: Unpack[MofaSettings],
) -> Factors:
    """Explain blocks by one set of factors, each active in some of them (Argelaguet et al. 2018).

    One or more blocks, samples x features. Values and whole assays may be missing. ``initial`` is
    samples x factors to start from, in place of principal components.

    Returns
    -------
    Factors
        Sorted by variance explained, over the union of the samples. The variance of a binary
        block is that of its 0/1 values, so it can be compared with a Gaussian block's.
    """
    given, scaled = as_blocks(blocks), settings["scaled_start"]
    samples, observed = _observe(given, settings)
    views, n = [block.fitted for block in observed], len(samples)
    least, most = _ranks(settings["n_factors"] if initial is None else initial.shape[1], n, views)
    if initial is not None:
        start = initial.reindex(samples).fillna(0.0).to_numpy(dtype=float).T
    elif scaled:
        start = rotated_start(views, n, least, most, seed)
    else:
        start = unit_start(views, n, least, seed)
    for view in views:
        if scaled and isinstance(view, GaussianView):
            # Each feature's noise starts at its whole variance.
            view.precision = view.counts / view.squares
    fit = Fit(views, start, 0.01 if scaled else 1.0, settings["sparsity"])
    fit.run(
        Schedule(
            settings["max_iterations"],
            tolerance=TOLERANCES[settings["convergence"]] * sum(v.counts.sum() for v in views),
            learn_sparsity=5 if scaled else 50,
            accelerate=scaled,
            drop_dead=settings["min_variance"] > 0,
        )
    )
    return _report(fit, observed, given, samples, settings)


@dataclass(frozen=True)
class _Observed:
    """A block's varying features, and how its view was made from them."""

    name: str
    features: pd.Index
    means: np.ndarray
    scale: float
    view: View
    merged: Merged | None = None

    @property
    def fitted(self) -> View:
        return self.merged.view if self.merged else self.view


def _observe(blocks: Blocks, settings: MofaSettings) -> tuple[pd.Index, list[_Observed]]:
    likelihoods, scaled = settings["likelihoods"] or {}, settings["scaled_start"]
    for name in likelihoods.keys() - blocks.keys():
        raise DataError(f"`likelihoods`: no block '{name}'. {suggest(name, blocks)}")
    usable = {name: _informative(name, block) for name, block in blocks.items()}
    if not (kept := {name: found for name, found in usable.items() if found is not None}):
        raise DataError("No feature of any block varies.")
    for name in blocks.keys() - kept.keys():
        warn(f"No feature of block '{name}' varies, so it was left out.")
    everyone = all_samples(blocks)
    samples = everyone[has(all_samples({name: kept[name][0] for name in kept}), everyone)]
    if len(samples) < len(everyone):
        warn(f"{len(everyone) - len(samples)} samples have no usable value and were left out.")

    observed = []
    for name, (block, means, variances) in kept.items():
        rows = places(block.index, samples)
        values, scale, merged = block.to_numpy(dtype=float), 1.0, None
        view: View
        if (likelihoods.get(name) or _likelihood(values)) == "bernoulli":
            values = observed_values(name, block, binary=True)
            view = BinaryView(values, rows, np.log(means / (1 - means)), settings["intercepts"])
        else:
            scale = float(np.sqrt(variances.mean())) if scaled else 1.0
            centred = np.subtract(values, means, order="C")
            centred /= scale
            view = GaussianView(centred, rows)
            merged = merge_repeats(view) if scaled else None
        observed.append(_Observed(name, block.columns, means, scale, view, merged))
    return samples, observed


def _informative(
    name: str, block: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray] | None:
    """Return the features that vary and the samples that have any, with means and variances."""
    values = observed_values(name, block, binary=False)
    if not values.size:
        return None
    means, variances = column_moments(values)
    if not (varying := variances > 0).any():
        return None
    if not varying.all():
        block, values = block.loc[:, varying], values[:, varying]
    if (absent := np.isnan(values).all(axis=1)).any():
        block = block.loc[~absent]
    return block, means[varying], variances[varying]


def _likelihood(values: np.ndarray) -> str:
    def binary(part: np.ndarray) -> bool:
        return bool(np.all((part == 0) | (part == 1) | np.isnan(part)))

    return "bernoulli" if binary(values[:, 0]) and binary(values) else "gaussian"


def _ranks(wanted: int | None, n: int, views: list[View]) -> tuple[int, int]:
    """Return the least and the most factors to start from."""
    if n < 3:
        raise DataError(f"MOFA needs at least 3 samples, and has {n}.")
    width = sum(len(view.counts) for view in views)
    if wanted is None:
        least, most = (max(1, min(count, n // 3, width // 2)) for count in DEFAULT_FACTORS)
        return least, most
    if not 1 <= wanted <= (limit := min(n - 1, width)):
        raise DataError(f"`n_factors` is {wanted}; for these blocks choose 1 to {limit}.")
    return wanted, wanted


def _variance_explained(
    view: View, z: np.ndarray, w: np.ndarray, intercepts: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Return the share of a block's observed sum of squares that each factor explains, and all."""
    z, whole = z[:, view.rows], None
    if isinstance(view, BinaryView):
        intercepts = view.base_rates(z, w) if intercepts is None else intercepts
        probability = 0.5 + 0.5 * np.tanh((z.T @ w + intercepts) / 2)
        whole = np.sum((view.half - (probability - 0.5) * view.seen) ** 2)
        # A factor's effect on the probability, averaged over the samples.
        w = w * np.sum(probability * (1 - probability) * view.seen, axis=0) / view.counts
        view = GaussianView(np.where(view.seen > 0, centred_values(view), np.nan), view.rows)
    assert isinstance(view, GaussianView)
    view.sum_over_samples(z, z**2)
    total = view.squares.sum()
    alone = np.sum(2 * w * view.yz - w**2 * view.square, axis=1)
    together = view.explained(w, w**2).sum() if whole is None else total - whole
    return alone / total, float(together / total)


def _report(
    fit: Fit, observed: list[_Observed], blocks: Blocks, samples: pd.Index, settings: MofaSettings
) -> Factors:
    weights, inclusion = fit.weights(), [fit.inclusion[:, columns] for columns in fit.columns]
    for at, block in enumerate(observed):
        if block.merged:
            w, w_square, block.view.precision = block.merged.spread(*weights[at])
            weights[at], inclusion[at] = (w, w_square), inclusion[at][:, block.merged.groups]
    z = posterior_scores([block.view for block in observed], weights, len(samples))
    signs = orientation(z.T, [w.T for w, _ in weights])[:, None]
    z, fitted = z * signs, [(b, w * signs, s) for b, (w, s) in zip(observed, weights, strict=True)]
    models = {b.name: _block_model(b, z, w) for b, w, _ in fitted}
    alone, explained = zip(
        *(_variance_explained(b.view, z, w, models[b.name].means) for b, w, _ in fitted),
        strict=True,
    )
    shares = np.array(alone)
    active = _active(shares, observed, settings["min_variance"])
    order = np.lexsort((-shares.sum(axis=0), ~active.any(axis=0)))
    if len(shown := order[: active.any(axis=0).sum()]) < len(order):
        explained = tuple(_variance_explained(b.view, z[shown], w[shown])[1] for b, w, _ in fitted)

    names = [f"factor_{k + 1}" for k in range(len(shown))]
    # The model holds weights in the block's own units, so its precisions follow.
    model = MofaModel(
        factors=names,
        blocks={name: replace(m, loadings=m.loadings[:, order]) for name, m in models.items()},
        squares={b.name: w_square[order].T * b.scale**2 for b, _, w_square in fitted},
        precisions={b.name: b.view.precision / b.scale**2 for b in observed},
        offsets={b.name: b.view.offsets for b in observed if isinstance(b.view, BinaryView)},
        intercepts=settings["intercepts"],
        active=active[:, shown],
    )
    structure = [
        tuple(b.name for b, on in zip(observed, active[:, k], strict=True) if on) for k in shown
    ]
    trace = _trace(fit, observed)
    facts = {
        "elbo": trace["elbo"][-1],
        "starting_factors": trace["factors"][0],
        "weak_factors": len(order) - len(shown),
        "likelihoods": {b.name: LIKELIHOODS[isinstance(b.view, BinaryView)] for b in observed},
        "merged_features": {b.name: len(b.fitted.counts) for b in observed if b.merged},
        **convergence_facts("MOFA", fit.converged, fit.iterations),
    }
    details = {"elbo": pd.DataFrame(trace)}
    if fit.sparsity:
        details["inclusion"] = pd.DataFrame(np.hstack(inclusion)[shown].T, model.rows, names)
    scores = pd.DataFrame(model.where_measured(z[shown].T, blocks, samples), samples, names)
    return assemble(model, scores, structure, shares[:, shown], np.array(explained), details, facts)


def _active(shares: np.ndarray, observed: list[_Observed], min_variance: float) -> np.ndarray:
    """Mark blocks x factors. Any score explains one part in n of a block, which is not sharing."""
    if not min_variance:
        return np.ones_like(shares, dtype=bool)
    chance = np.array([[OVER_CHANCE / len(block.view.y)] for block in observed])
    return (shares >= min_variance) & ((shares >= chance) | (shares == shares.max(axis=0)))


def _block_model(block: _Observed, z: np.ndarray, w: np.ndarray) -> BlockModel:
    view, ones = block.view, np.ones(len(block.features))
    if isinstance(view, BinaryView):
        return BlockModel(block.features, view.base_rates(z[:, view.rows], w), ones, w.T, True)
    return BlockModel(block.features, block.means, ones, w.T * block.scale)


def _trace(fit: Fit, observed: list[_Observed]) -> dict[str, np.ndarray]:
    """Return the bound in the blocks' own units, and warn if it fell."""
    iterations, bounds, factors = map(np.array, zip(*fit.trace, strict=True))
    bounds -= sum(b.fitted.counts.sum() * np.log(b.scale) for b in observed)
    fall = bounds.max() - bounds[-1]
    if fall > 1e-3 * sum(view.counts.sum() for view in fit.views):
        warn(
            f"MOFA's evidence bound ended {fall:.3g} below its best, so the fit is unstable. "
            "With binary blocks, set `intercepts: true`."
        )
    return {"iteration": iterations, "elbo": bounds, "factors": factors}
