"""Logistic models and random forests on aJIVE components, against PCA and the lasso."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.method import Recipe
from omicsweave.catalog.setting import keys_of
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError
from omicsweave.factors.settings import AjiveSettings
from omicsweave.numerics.classifiers import fit_logistic
from omicsweave.numerics.folds import splits, stratified_folds
from omicsweave.numerics.forest import grow_forest
from omicsweave.numerics.metrics import class_aucs
from omicsweave.supervised.core.data import Training
from omicsweave.supervised.core.harness import evaluate
from omicsweave.supervised.core.lasso import Lasso
from omicsweave.supervised.core.learner import Fit, Request, single_blocks
from omicsweave.supervised.core.linear_models import covariates_alone
from omicsweave.supervised.core.model import Predictor
from omicsweave.supervised.core.study import Design, Study, classification_study, complete_cases
from omicsweave.supervised.methods.component_models.components import (
    ComponentClassifier,
    Projection,
    decompose,
    pca_projections,
)
from omicsweave.supervised.methods.component_models.tables import (
    feature_importance,
    forest_tables,
    lasso_table,
    score_tables,
)
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.settings import FOLDS, UNSCALED, ComponentModelsSettings

#: Draws of aJIVE's bounds for the final model, and in a fold.
RESAMPLES, FOLD_RESAMPLES = 1000, 100
PUBLISHED_GRID, PUBLISHED_FOLDS = np.geomspace(100, 0.01, 100), 10


@checked(ComponentModelsSettings)
def component_models(
    blocks: Blocks,
    labels: pd.Series,
    *,
    design: Design | None = None,
    folds: int | pd.Series = FOLDS,
    recipe: Recipe = UNSCALED,
    seed: int = 1,
    threads: int = 1,
    **settings: Unpack[ComponentModelsSettings],
) -> Supervised:
    """Ask whether joint and individual components predict a class (Ponzi et al. 2021).

    Unlike the study, it refits the decomposition, ranks included, in every training fold.
    ``design``, ``folds``, ``repeats`` and ``recipe`` are as in `ensemble`.

    Parameters
    ----------
    blocks, labels
        Two or more blocks, samples x features, and each sample's class.
    """
    study = classification_study(blocks, labels, design or Design(), recipe)
    if len(study.blocks) < 2:
        raise DataError("component_models needs at least two blocks. For one, use ensemble.")
    learner, name = _Learner(settings, seed), f"{settings['classifier']}, integrative"
    result = evaluate(study, learner, name, folds, settings["repeats"], seed, threads)
    if not settings["lasso_splits"]:
        return result
    thirds = lasso_thirds(study, settings["lasso_splits"], seed)
    return replace(result, details={**result.details, "lasso_splits": thirds})


def lasso_thirds(study: Study, count: int, seed: int) -> pd.DataFrame:
    """Tune the lasso on two thirds of the training samples and score the rest, ``count`` times."""
    rows, rng, scored = np.flatnonzero(~study.is_test), np.random.default_rng(seed), []
    for split in range(count):
        train, test = splits(stratified_folds(study.codes[rows], study.groups[rows], 3, rng))[0]
        preparation, training = study.prepare(rows[train])
        inner = training.inner_splits(rng, PUBLISHED_FOLDS)
        model, strength, _ = Lasso(training).tune(inner, PUBLISHED_GRID)
        chances = model.predict(study.data(preparation, rows[test]))
        auc = class_aucs(np.ones((1, len(test))), study.codes[rows[test]], chances)[0][0]
        scored.append({"split": split + 1, "penalty": strength, "auc": auc})
    return pd.DataFrame(scored)


@dataclass(frozen=True)
class _Learner:
    settings: ComponentModelsSettings
    seed: int

    def __call__(self, training: Training, request: Request) -> Fit:
        complete = complete_cases(training, "aJIVE", warn_of_loss=request.final)
        resamples = RESAMPLES if request.final else FOLD_RESAMPLES
        settings = self.settings
        options = {key: value for key, value in settings.items() if key in keys_of(AjiveSettings)}
        options |= {"resamples": resamples, "seed": self.seed}
        found = decompose(complete.data, settings["per_block"], **options)
        pca, alone = pca_projections(complete.data, settings["per_block"])
        sets = {**found.sets, "pca": pca}
        logistic = {name: self._logistic(projection, complete) for name, projection in sets.items()}
        trees = (complete.codes, complete.n_classes, complete.groups, settings["trees"])
        forests = {
            name: grow_forest(sets[name].predictors(complete.data), *trees, request.rng)
            for name in ("integrative", "pca")
        }
        lasso, strength, _ = Lasso(training).tune(training.inner_splits(request.rng))

        models: dict[str, Predictor] = {
            f"logistic, {name}": each for name, each in logistic.items()
        }
        for name, grown in forests.items():
            models[f"forest, {name}"] = ComponentClassifier(sets[name], grown.forest)
        baselines = {
            reads: self._logistic(alone[reads[0]], complete.only(*reads))
            for reads in single_blocks(training.data)
        }
        effects = logistic["integrative"].head.weights
        if settings["classifier"] == "forest":
            effects = np.diag(forests["integrative"].gini / len(complete.data))
        details: dict[str, pd.DataFrame] = {}
        if request.final:
            details |= forest_tables(forests, sets, found.structure, complete, request)
            rows = np.flatnonzero(training.data.complete)
            details |= score_tables(
                sets["integrative"], details["components"], complete.data, rows, request
            )
        return Fit(
            models.pop(f"{settings['classifier']}, integrative"),
            feature_importance(sets["integrative"], effects, complete.data),
            {**baselines, **covariates_alone(training)},
            models | {"lasso": lasso},
            chosen={**found.ranks, "lasso_penalty": strength},
            details=details,
            selections={"lasso": lasso_table(lasso, training.data, request.features)},
        )

    def _logistic(self, projection: Projection, training: Training) -> ComponentClassifier:
        x = projection.predictors(training.data)
        return ComponentClassifier(projection, fit_logistic(x, training.y, self.settings["ridge"]))
