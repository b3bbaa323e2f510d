"""Logistic models and random forests on aJIVE components, against PCA and the lasso."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.method import Recipe
from omicsweave.errors import DataError
from omicsweave.factors.linear import PerBlock
from omicsweave.numerics.classifiers import fit_logistic
from omicsweave.numerics.folds import splits, stratified_folds
from omicsweave.numerics.forest import GrownForest, grow_forest
from omicsweave.numerics.metrics import class_aucs
from omicsweave.supervised.components import (
    ComponentClassifier,
    Projection,
    ajive_projections,
    pca_projections,
)
from omicsweave.supervised.data import COVARIATES, Training
from omicsweave.supervised.harness import Fit, Request, evaluate, single_blocks
from omicsweave.supervised.lasso import fit_lasso
from omicsweave.supervised.linear_models import covariates_alone
from omicsweave.supervised.model import Predictor
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.study import Design, Study, classification_study, complete_cases

RECIPE = Recipe()
#: Draws of aJIVE's bounds for the final model, and in a fold.
RESAMPLES, FOLD_RESAMPLES = 1000, 100
LEADING_COMPONENTS = 10
PUBLISHED_GRID, PUBLISHED_FOLDS = np.geomspace(100, 0.01, 100), 10


def component_models(
    blocks: Blocks,
    labels: pd.Series,
    *,
    design: Design | None = None,
    classifier: str = "logistic",
    ranks: PerBlock = None,
    joint_rank: int | None = None,
    noise_check: bool = True,
    per_block: int = 5,
    ridge: float = 1.0,
    trees: int = 1000,
    lasso_splits: int = 0,
    folds: int | pd.Series = 5,
    repeats: int | None = None,
    recipe: Recipe = RECIPE,
    seed: int = 1,
) -> Supervised:
    """Ask whether joint and individual components predict a class (Ponzi et al. 2021).

    Unlike the study, it refits the decomposition, ranks included, in every training fold.
    ``design``, ``folds``, ``repeats`` and ``recipe`` are as in `ensemble`.

    Parameters
    ----------
    blocks, labels
        Two or more blocks, samples x features, and each sample's class.
    classifier
        ``logistic`` or ``forest``: which model of the integrative components is the method's own.
    ranks, joint_rank, noise_check
        As in `omicsweave.factors.ajive`.
    per_block
        Individual components, and principal components, taken from each block.
    ridge
        The logistic models' penalty on standardised predictors; 0 gives maximum likelihood.
    trees
        Trees in each forest.
    lasso_splits
        Also score the lasso as the study did, on this many random thirds of the samples.
    """
    design = design or Design()
    study = classification_study(blocks, labels, design, recipe)
    if len(study.blocks) < 2:
        raise DataError("component_models needs at least two blocks. For one, use ensemble.")
    options = {"ranks": ranks, "joint_rank": joint_rank, "noise_check": noise_check, "seed": seed}
    learner = _Learner(classifier, options, per_block, ridge, trees)
    name = f"{classifier}, integrative"
    result = evaluate(study, learner, name, design, folds=folds, repeats=repeats, seed=seed)
    if not lasso_splits:
        return result
    return replace(
        result, details={**result.details, "lasso_splits": lasso_thirds(study, lasso_splits, seed)}
    )


def lasso_thirds(study: Study, count: int, seed: int) -> pd.DataFrame:
    """Tune the lasso on two thirds of the training samples and score the rest, ``count`` times."""
    rows, rng, scored = np.flatnonzero(~study.is_test), np.random.default_rng(seed), []
    for split in range(count):
        train, test = splits(stratified_folds(study.codes[rows], study.groups[rows], 3, rng))[0]
        preparation, training = study.prepare(rows[train])
        model, strength = fit_lasso(training, rng, PUBLISHED_GRID, PUBLISHED_FOLDS)
        chances = model.predict(preparation.apply(study.blocks, study.sheet.iloc[rows[test]]))
        auc = class_aucs(np.ones((1, len(test))), study.codes[rows[test]], chances)[0][0]
        scored.append({"split": split + 1, "penalty": strength, "auc": auc})
    return pd.DataFrame(scored)


@dataclass(frozen=True)
class _Learner:
    classifier: str
    ajive_options: Mapping[str, Any]
    per_block: int
    ridge: float
    trees: int
    #: For each fold so far, the blocks and features that its lasso selected.
    lasso_choices: list[list[tuple[str, str]]] = field(default_factory=list)

    def __call__(self, training: Training, request: Request) -> Fit:
        complete = complete_cases(training, "aJIVE", warn_of_loss=request.final)
        resamples = RESAMPLES if request.final else FOLD_RESAMPLES
        sets, ranks = ajive_projections(
            complete.data, self.per_block, resamples=resamples, **self.ajive_options
        )
        sets["pca"], alone = pca_projections(complete.data, self.per_block)
        models: dict[str, Predictor] = {
            f"logistic, {name}": self._logistic(projection, complete)
            for name, projection in sets.items()
        }
        forests = {
            name: self._forest(sets[name], complete, request) for name in ("integrative", "pca")
        }
        for name, grown in forests.items():
            models[f"forest, {name}"] = ComponentClassifier(sets[name], grown.forest)
        lasso, strength = fit_lasso(training, request.rng)
        baselines = {
            reads: self._logistic(alone[reads[0]], complete.only(*reads))
            for reads in single_blocks(training.data)
        }
        own = models.pop(f"{self.classifier}, integrative")
        chosen = {"joint_rank": ranks["joint_rank"], "lasso_penalty": strength}
        chosen |= {f"rank_{name}": rank for name, rank in ranks["initial_ranks"].items()}
        slopes = self._logistic(sets["integrative"], complete).head.weights
        if self.classifier == "forest":
            slopes = np.diag(forests["integrative"].gini / complete.y.sum())
        fit = Fit(
            own,
            _importance(sets["integrative"], slopes, complete),
            {**baselines, **covariates_alone(training)},
            models | {"lasso": lasso},
            chosen=chosen,
        )
        table = _lasso_table(lasso.weights, training, request)
        if not request.final:
            self.lasso_choices.append(list(zip(table["block"], table["feature"], strict=True)))
            return fit
        votes = Counter(pair for choices in self.lasso_choices for pair in choices)
        table["stability"] = [
            votes[pair] / len(self.lasso_choices)
            for pair in zip(table["block"], table["feature"], strict=True)
        ]
        rows = np.flatnonzero(training.data.complete)
        return replace(
            fit, details=_tables(sets, forests, complete, rows, request) | {"lasso": table}
        )

    def _logistic(self, projection: Projection, training: Training) -> ComponentClassifier:
        x = _predictors(projection, training)
        return ComponentClassifier(projection, fit_logistic(x, training.y, self.ridge))

    def _forest(self, projection: Projection, training: Training, request: Request) -> GrownForest:
        x = _predictors(projection, training)
        # Without a predictor, a constant makes each tree a single leaf.
        x = x if x.shape[1] else np.zeros((len(x), 1))
        truth = (training.codes, training.n_classes, training.groups)
        grown = grow_forest(x, *truth, self.trees, request.rng)
        return replace(
            grown, gini=grown.gini[: len(projection.names) + training.data.covariates.shape[1]]
        )


def _predictors(projection: Projection, training: Training) -> np.ndarray:
    return np.hstack([projection(training.data), training.data.covariates])


def _importance(
    projection: Projection, slopes: np.ndarray, training: Training
) -> dict[str, np.ndarray]:
    """Carry the predictors' effects back to one standard deviation of each feature."""
    components, covariates = np.split(slopes, [len(projection.names)])
    importance = {
        name: np.linalg.norm(w @ components, axis=1) * training.data.blocks[name].std(axis=0)
        for name, w in projection.weights.items()
    }
    return importance | {COVARIATES: np.linalg.norm(covariates, axis=1)}


def _lasso_table(
    weights: Mapping[str, np.ndarray], training: Training, request: Request
) -> pd.DataFrame:
    tables = []
    for name, x in training.data.blocks.items():
        at = np.flatnonzero(weights[name].any(axis=1))
        size = np.linalg.norm(weights[name][at], axis=1) * x[:, at].std(axis=0)
        features = request.features[name][at]
        tables.append(pd.DataFrame({"block": name, "feature": features, "importance": size}))
    return pd.concat(tables).sort_values("importance", ascending=False, ignore_index=True)


def _tables(
    sets: Mapping[str, Projection],
    forests: Mapping[str, GrownForest],
    training: Training,
    rows: np.ndarray,
    request: Request,
) -> dict[str, pd.DataFrame]:
    """Tabulate the final forests, and the scores and loadings of the integrative components."""
    importances, out_of_bag, codes = [], [], training.codes
    for name, grown in forests.items():
        x = _predictors(sets[name], training)
        shares = grown.forest.shares(x, grown.out_of_bag)
        auc = class_aucs(np.ones((1, len(x))), codes, shares)[0][0]
        error = np.mean(shares.argmax(axis=1) != codes)
        out_of_bag.append({"predictors": name, "error": error, "auc": auc})
        table = {
            "predictors": name,
            "component": [*sets[name].names, *request.features[COVARIATES]],
        }
        table |= {
            "gini": grown.gini,
            "permutation": grown.permutation_importance(x, codes, request.rng),
        }
        importances.append(pd.DataFrame(table).sort_values("gini", ascending=False, kind="stable"))

    projection = sets["integrative"]
    scores = pd.DataFrame(projection(training.data), columns=projection.names)
    ranked = importances[0]["component"]
    leading = scores[ranked[ranked.isin(projection.names)].head(LEADING_COMPONENTS)]
    loadings = [
        pd.DataFrame(x.T @ leading.to_numpy() / (len(x) - 1), columns=leading.columns)
        .assign(block=name, feature=request.features[name])
        .melt(["block", "feature"], var_name="component", value_name="loading")
        for name, x in training.data.blocks.items()
    ]
    return {
        "components": pd.concat(importances, ignore_index=True),
        "out_of_bag": pd.DataFrame(out_of_bag),
        "scores": pd.concat([pd.DataFrame({"sample": rows}), scores], axis=1),
        "loadings": pd.concat(loadings, ignore_index=True),
    }
