"""DIABLO: a sparse signature across blocks that tells the classes apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.method import Recipe
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, suggest
from omicsweave.numerics.classifiers import Linear, fit_discriminant
from omicsweave.supervised.core.committee import (
    SHRINKAGE,
    Reader,
    Trial,
    fit_committee,
    likely_patterns,
)
from omicsweave.supervised.core.data import Training
from omicsweave.supervised.core.harness import evaluate
from omicsweave.supervised.core.learner import Fit, Request
from omicsweave.supervised.core.linear_models import covariates_alone
from omicsweave.supervised.core.model import Predictor
from omicsweave.supervised.core.study import Design, classification_study, complete_cases
from omicsweave.supervised.methods.diablo.sparse_pls import SparsePls, fit_sparse_pls
from omicsweave.supervised.methods.diablo.tuning import Rules, Tuner, choose_components
from omicsweave.supervised.methods.diablo.votes import Vote, fit_voter
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.settings import FOLDS, UNSCALED, DiabloSettings


@checked(DiabloSettings)
def diablo(
    blocks: Blocks,
    labels: pd.Series,
    *,
    design: Design | None = None,
    folds: int | pd.Series = FOLDS,
    recipe: Recipe = UNSCALED,
    seed: int = 1,
    threads: int = 1,
    **settings: Unpack[DiabloSettings],
) -> Supervised:
    """Tune, train and cross-validate sparse multi-block PLS-DA (Singh et al. 2019).

    It trains on the samples that have every block, and predicts from whichever a sample has.
    ``design``, ``folds``, ``repeats`` and ``recipe`` are as in `ensemble`.

    Parameters
    ----------
    blocks, labels
        Samples x features, and each sample's class.
    """
    study = classification_study(blocks, labels, design or Design(), recipe)
    keep = settings["keep"] or {}
    for name in keep.keys() - study.blocks.keys():
        raise DataError(f"`keep`: no block '{name}'. {suggest(name, study.blocks)}")
    listed = max(map(len, keep.values()), default=0)
    components = settings["components"] or max(len(study.classes) - 1, 2, listed)
    if listed > components:
        raise DataError(
            f"`keep` lists counts for {listed} components, but `components` is {components}. "
            "Shorten the one or raise the other."
        )
    learner = _Learner(components, settings)
    return evaluate(study, learner, "diablo", folds, settings["repeats"], seed, threads)


@dataclass(frozen=True)
class _Learner:
    components: int
    settings: DiabloSettings

    def __call__(self, training: Training, request: Request) -> Fit:
        names, rule = list(training.data.blocks), self.settings["rule"]
        complete = complete_cases(training, "DIABLO", warn_of_loss=request.final).only(*names)
        patterns = likely_patterns(names, request.patterns) if request.final else request.patterns
        fit, keep, vote = self._train(complete, request.rng, [*patterns, tuple(names)])
        predictors = _by_rule(vote)
        baselines: dict[tuple[str, ...], Predictor] = {}
        for name in names if request.rivals and len(names) > 1 else ():
            alone = self._train(training.only(name), request.rng, [])[2]
            baselines[(name,)] = _by_rule(alone)[rule]
        other = "vote" if rule == "discriminant" else "discriminant"
        result = Fit(
            predictors[rule],
            _importance(fit, vote, rule, complete),
            {**baselines, **covariates_alone(training)},
            {f"diablo by {other}": predictors[other]},
            sparse=True,
            chosen={"components": len(keep)}
            | {f"keep_{name}": ", ".join(map(str, keep[:, b])) for b, name in enumerate(names)},
        )
        if not request.final:
            return result
        rows = np.flatnonzero(training.data.complete)
        return replace(result, details=_tables(fit, names, rows, request.features))

    def _train(
        self, training: Training, rng: np.random.Generator, patterns: Sequence[tuple[str, ...]]
    ) -> tuple[SparsePls, np.ndarray, Vote]:
        """Return the tuned fit, its components x blocks of counts, and its predictor."""
        blocks, y = training.data.blocks, training.y
        components = min(self.components, len(y) - 1)
        settings, folds = self.settings, self.settings["inner_folds"]
        rules = Rules(settings["link"], settings["distance"], settings["error"])
        if settings["choose_components"]:
            components = choose_components(training, components, folds, rules, rng)
        tuner = Tuner(training, training.inner_splits(rng, folds), rules)
        keep = np.empty((components, len(blocks)), dtype=int)
        for h in range(components):
            grids = [self._grid(name, h, x.shape[1]) for name, x in blocks.items()]
            keep[h] = tuner.best(grids, settings["search"])
            tuner.add(keep[h])
        fit = fit_sparse_pls(list(blocks.values()), y, keep, rules.link)

        trials = []
        for inner, (train, test) in zip(tuner.fits, tuner.splits, strict=True):
            readers = _readers(inner, list(blocks), y[train])
            has = training.data.present
            trials.append(Trial(train, test, {n: r(blocks[n], has[n]) for n, r in readers.items()}))
        readers = _readers(fit, list(blocks), y)
        committee = fit_committee(training, readers, trials, patterns, kernel=False)
        vote = Vote(
            committee,
            {name: fit.projection(b) for b, name in enumerate(blocks)},
            {name: fit_voter(scores, y) for name, scores in zip(blocks, fit.scores, strict=True)},
            dict(zip(blocks, np.abs(fit.agreement).mean(axis=1), strict=True)),
            rules.distance,
        )
        return fit, keep, vote

    def _grid(self, block: str, component: int, n_features: int) -> np.ndarray:
        given = (self.settings["keep"] or {}).get(block)
        counts = [given[min(component, len(given) - 1)]] if given else self.settings["grid"]
        return np.unique(np.minimum(counts, n_features))


def _by_rule(vote: Vote) -> dict[str, Predictor]:
    return {"discriminant": vote.discriminant, "vote": vote}


def _importance(fit: SparsePls, vote: Vote, rule: str, training: Training) -> dict[str, np.ndarray]:
    """Scale each block's weights by its say. A selected feature never has an importance of 0."""
    say = vote.weights
    if rule == "discriminant":
        effects = vote.discriminant.importance(training.data)
        say = {name: float(np.linalg.norm(effect)) for name, effect in effects.items()}
    return {
        name: np.linalg.norm(weights, axis=1) * max(say[name], 1e-6)
        for name, weights in zip(training.data.blocks, fit.weights, strict=True)
    }


def _readers(fit: SparsePls, names: Sequence[str], y: np.ndarray) -> dict[str, Reader]:
    """Give each block its scores, of unit variance, and a discriminant on them."""
    readers = {}
    for b, name in enumerate(names):
        spread, raw = fit.scores[b].std(axis=0), fit.projection(b)
        spread = np.where(spread > 1e-9, spread, 1.0)
        scores = Linear(raw.weights / spread, raw.offset / spread)
        rule = fit_discriminant(fit.scores[b] / spread, y, SHRINKAGE)
        own = Linear(scores.weights @ rule.weights, rule(scores.offset))
        readers[name] = Reader(scores, {"discriminant": own})
    return readers


def _tables(
    fit: SparsePls, names: Sequence[str], rows: np.ndarray, features: Mapping[str, pd.Index]
) -> dict[str, pd.DataFrame]:
    numbers = np.arange(1, fit.scores.shape[2] + 1)
    signature, scores, components = [], [], []
    for b, name in enumerate(names):
        component, at = np.nonzero(fit.weights[b].T)
        chosen = {"block": name, "feature": features[name][at], "component": component + 1}
        signature.append(pd.DataFrame(chosen | {"weight": fit.weights[b][at, component]}))
        columns = {f"component_{h}": fit.scores[b, :, h - 1] for h in numbers}
        scores.append(pd.DataFrame({"sample": rows, "block": name, **columns}))
        facts = {
            "block": name,
            "component": numbers,
            "features": np.count_nonzero(fit.weights[b], axis=0),
            "variance_explained": fit.explained()[b],
            "outcome_correlation": np.abs(fit.agreement[b]),
        }
        components.append(pd.DataFrame(facts))
    tables = {"signature": signature, "scores": scores, "components": components}
    return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
