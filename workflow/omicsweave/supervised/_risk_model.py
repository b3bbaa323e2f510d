"""Penalised Cox regression on the blocks, with the covariates unpenalised."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.method import Recipe
from omicsweave.errors import DataError
from omicsweave.numerics.penalised import INFINITE, Penalty, best_step, cox_loss, cox_path
from omicsweave.numerics.svd import truncated_svd
from omicsweave.supervised.data import COVARIATES, Training
from omicsweave.supervised.harness import Fit, Request, evaluate, single_blocks
from omicsweave.supervised.linear_models import RiskScore
from omicsweave.supervised.reduction import reduce_block
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.study import Design, survival_study

RECIPE = Recipe(scale=True)
#: Ridge strengths, for blocks of unit total variance; others as shares of the largest useful one.
RIDGE_GRID = np.r_[INFINITE, np.geomspace(1, 1e-4, 17)]
SPARSE_GRID = np.geomspace(0.85, 0.02, 24)
PATIENCE = 3
TOLERANCE = 1e-6
#: Keeps a coefficient finite where a covariate's level has no events.
COVARIATE_RIDGE = 0.1


def risk_model(
    blocks: Blocks,
    survival: pd.DataFrame,
    *,
    design: Design | None = None,
    mixing: Sequence[float] = (0.0, 0.5),
    folds: int | pd.Series = 5,
    repeats: int | None = None,
    recipe: Recipe = RECIPE,
    seed: int = 1,
) -> Supervised:
    """Train and cross-validate a penalised Cox model (Simon et al. 2011).

    Inner folds choose the penalty by partial likelihood, and may leave the blocks out altogether.
    Under a ridge, blocks have equal total variance. A block that a sample lacks counts as average.
    ``design``, ``folds``, ``repeats`` and ``recipe`` are as in `ensemble`.

    Parameters
    ----------
    blocks
        One or more blocks, samples x features.
    survival
        ``time``, and ``event`` as 1 or 0, by sample.
    mixing
        The elastic-net mixings to choose among: 0 is the ridge, and 1 the lasso.
    """
    if not len(mixing) or not all(0 <= share <= 1 for share in mixing):
        raise DataError(f"`mixing` is {list(mixing)}; give one or more numbers from 0 to 1.")
    design = design or Design()
    study = survival_study(blocks, survival, design, recipe)
    learner = partial(_learn, mixing=mixing)
    return evaluate(study, learner, "risk_model", design, folds=folds, repeats=repeats, seed=seed)


@dataclass(frozen=True)
class _Basis:
    """Predictors for the path, and the way back from their coefficients to the features'."""

    #: Predictors x samples.
    xt: np.ndarray
    #: Features x predictors, or one factor per feature.
    back: np.ndarray

    def weights(self, beta: np.ndarray) -> np.ndarray:
        return self.back @ beta if self.back.ndim == 2 else self.back[:, None] * beta


@dataclass(frozen=True)
class _Tuned:
    score: RiskScore
    loss: float
    mixing: float
    strength: float


def _learn(training: Training, request: Request, mixing: Sequence[float]) -> Fit:
    data = training.data
    bases = {
        share: {name: _basis(x, data.present[name], share) for name, x in data.blocks.items()}
        for share in mixing
    }

    def tuned(reads: Sequence[str], rows: np.ndarray) -> _Tuned:
        some = Training(
            data.only(*set(reads) & {COVARIATES}), training.codes, 2, training.groups, training.time
        ).take(rows)
        inner = some.inner_splits(request.rng)
        tried = []
        for share in mixing if reads != (COVARIATES,) else mixing[:1]:
            parts = {
                name: _Basis(basis.xt.take(rows, axis=1), basis.back)
                for name, basis in bases[share].items()
                if name in reads
            }
            tried.append(_tune(some, parts, inner, share))
        return min(tried, key=lambda each: each.loss)

    best = tuned((*data.blocks, COVARIATES), np.arange(len(data)))
    baselines = {}
    if request.rivals:
        for reads in single_blocks(data) + [(COVARIATES,)] * bool(data.covariates.shape[1]):
            rows = np.flatnonzero(data.only(*reads).complete)
            if len(np.unique(training.groups[rows])) > 3 and training.codes[rows].any():
                baselines[reads] = tuned(reads, rows).score
    blocks = {**data.blocks, COVARIATES: data.covariates}
    effects = {name: w[:, 0] * blocks[name].std(axis=0) for name, w in best.score.weights.items()}
    chosen = {"mixing": best.mixing, "penalty": best.strength if best.strength < 1e20 else None}
    return Fit(
        best.score,
        {name: np.abs(effect) for name, effect in effects.items()},
        baselines,
        sparse=best.mixing > 0,
        chosen=chosen,
        columns={name: {"log_hazard_ratio": effect} for name, effect in effects.items()},
    )


def _basis(x: np.ndarray, present: np.ndarray, mixing: float) -> _Basis:
    """A ridge is the same in any rotation, and on principal axes it converges at once."""
    total = np.sqrt(np.einsum("ij,ij->", x, x) / present.sum())
    if mixing == 0:
        scores, axes = reduce_block(x)
        return _Basis(np.ascontiguousarray(scores.T) / total, axes / total)
    factor = np.sqrt(x.shape[1]) / total
    return _Basis(np.ascontiguousarray(x.T) * factor, np.full(x.shape[1], factor))


def _tune(
    training: Training,
    parts: Mapping[str, _Basis],
    inner: Sequence[tuple[np.ndarray, np.ndarray]],
    mixing: float,
) -> _Tuned:
    """Choose the strength by Verweij and van Houwelingen's cross-validated partial likelihood."""
    time, event, covariates = training.time, training.codes, training.data.covariates
    assert time is not None
    if covariates.shape[1]:
        u, s, v = truncated_svd(covariates)
        parts = {**parts, COVARIATES: _Basis((u * s).T[s > 1e-6], v[:, s > 1e-6])}
    xt = np.vstack([part.xt for part in parts.values()])
    free = np.concatenate([np.full(len(p.xt), name == COVARIATES) for name, p in parts.items()])
    penalty = Penalty(mixing * ~free, (1.0 - mixing) * ~free, free * COVARIATE_RIDGE / len(time))
    whole = cox_path(xt, time, event, penalty, TOLERANCE)
    strengths = np.r_[INFINITE, whole.entry * SPARSE_GRID] if mixing else RIDGE_GRID
    strengths = strengths[:1] if free.all() else strengths
    on_all, on_train = cox_loss(time, event), [cox_loss(time[r], event[r]) for r, _ in inner]

    def loss(fold: int, beta: np.ndarray) -> float:
        used = np.flatnonzero(beta[0]) if mixing else slice(None)
        risk = beta[0, used] @ xt[used]
        return on_all(risk) - on_train[fold](risk[inner[fold][0]])

    paths = [
        cox_path(xt.take(rows, axis=1), time[rows], event[rows], penalty, TOLERANCE).follow(
            strengths
        )
        for rows, _ in inner
    ]
    step, least, refits = best_step(paths, loss, PATIENCE)
    beta = np.vstack([deque(whole.follow(strengths[: step + 1]), maxlen=1)[0], *refits]).T
    ends = np.cumsum([len(part.xt) for part in parts.values()])[:-1]
    pieces = dict(zip(parts, np.split(beta, ends), strict=True))
    score = RiskScore(
        {name: part.weights(pieces[name]) for name, part in parts.items()},
        {name: float(np.var(pieces[name][:, 0] @ part.xt)) for name, part in parts.items()},
        float(np.median(beta[:, 0] @ xt)),
    )
    return _Tuned(score, least, mixing, float(strengths[step]))
