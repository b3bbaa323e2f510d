"""Evaluate any model on repeated, stratified, patient-wise folds, beside its baselines."""

from collections.abc import Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.errors import DataError, warn
from omicsweave.numerics.folds import splits, stratified_folds
from omicsweave.numerics.parallel import thread_map
from omicsweave.supervised.core.data import COVARIATES, Data, Training
from omicsweave.supervised.core.features import feature_table, selected_features, with_stability
from omicsweave.supervised.core.learner import Fit, Learner, Request
from omicsweave.supervised.core.linear_models import survival_columns
from omicsweave.supervised.core.model import Model, class_columns, forecast
from omicsweave.supervised.core.performance import Evaluation, Forecasts, Scorer, Truth
from omicsweave.supervised.core.preparation import Preparation
from omicsweave.supervised.core.study import Study
from omicsweave.supervised.core.verdicts import CROSSED, TEST
from omicsweave.supervised.result import Supervised


def evaluate(
    study: Study,
    learner: Learner,
    name: str,
    folds: int | pd.Series,
    repeats: int | None,
    seed: int,
    threads: int,
) -> Supervised:
    """Cross-validate a learner on the training samples, then fit it on all of them.

    The preparation and the learner, with all its tuning, see only a fold's training samples. The
    folds depend only on the samples, their outcome and the seed, so methods share them. With
    several ``threads`` the fits run side by side, so the learner must keep nothing between them.
    """
    train, test = np.flatnonzero(~study.is_test), np.flatnonzero(study.is_test)
    assignment = _assign_folds(study, train, folds, repeats, seed)
    parts = [
        (repeat, fold, inside, held_out)
        for repeat, fold_of in enumerate(assignment)
        for fold, (inside, held_out) in enumerate(splits(fold_of))
    ]
    study = study.narrowed([train, *(train[inside] for _, _, inside, _ in parts)])

    def in_fold(repeat: int, fold: int, inside: np.ndarray, held_out: np.ndarray) -> tuple:
        fold_seed = [seed, repeat + 1, fold]
        preparation, _, fit, data = _fit(study, learner, train[inside], train[held_out], fold_seed)
        chosen = {"repeat": repeat + 1, "fold": fold + 1, **fit.chosen}
        selected = selected_features(fit, preparation)
        return (_forecasts(fit, data, name), repeat, held_out), selected, chosen, fit.selections

    for block in study.blocks.values():
        # pandas builds an index's look-up table at first use, which two threads must not share.
        for labels in (*block.values.axes, *([] if block.batches is None else block.batches.axes)):
            labels.get_indexer(labels[:1])
    fits = [partial(in_fold, *part) for part in parts]
    fits.append(partial(_fit, study, learner, train, test, [seed], final=True))
    *by_fold, (preparation, training, fit, data) = thread_map(call, fits, threads)

    made, selections, choices, listed = zip(*by_fold, strict=True)
    evaluations = [_evaluation(CROSSED, study, train, assignment, made)]
    if len(test):
        tested = [(_forecasts(fit, data, name), 0, np.arange(len(test)))]
        evaluations.append(_evaluation(TEST, study, test, np.full((1, len(test)), -1), tested))

    scored = [Scorer(each, seed).tables(_subgroups(study)) for each in evaluations]
    tables = {key: _stack([each[key] for each in scored]) for key in scored[0]}
    calls = _stack([_prediction_table(each) for each in evaluations])
    own = calls["model"] == name
    tables["baseline_predictions"] = calls[~own].reset_index(drop=True)
    if fit.chosen:
        tables["tuning"] = pd.DataFrame([{"repeat": 0, "fold": 0, **fit.chosen}, *choices])
    for key, table in fit.details.items():
        named = {"sample": study.samples[train][table["sample"]]} if "sample" in table else {}
        tables[key] = table.assign(**named)
    for key, table in fit.selections.items():
        tables[key] = with_stability(table, [each[key] for each in listed])
    facts: dict[str, Any] = {"n_samples": len(study.samples), "n_training": len(train)}
    facts |= {"n_test": len(test), "n_patients": len(set(study.groups))}
    facts |= {"n_repeats": len(assignment), "n_folds": len(set(assignment[0]))}
    facts |= {"paired": study.design.paired, "batched": list(preparation.batch_means)}
    outcome: dict[str, Any] = {"classes": study.classes} if study.classes else {}
    if study.time is not None:
        outcome = {"n_events": int(study.codes.sum()), "times": study.times}
    return Supervised(
        predictions=calls[own].drop(columns="model").reset_index(drop=True),
        performance=tables.pop("performance"),
        comparison=tables.pop("comparison"),
        features=feature_table(fit, preparation, training, selections, study.classes),
        model=Model.trained(study, preparation, training, fit.predictor, fit.importance),
        details=tables,
        facts={**facts, **outcome, "chosen": fit.chosen},
    )


def _assign_folds(
    study: Study, train: np.ndarray, folds: int | pd.Series, repeats: int | None, seed: int
) -> np.ndarray:
    """Return repeats x training samples."""
    if isinstance(folds, pd.Series):
        given = pd.factorize(folds.reindex(study.samples[train]), sort=True)[0]
        if given.min() < 0 or given.max() < 1:
            raise DataError("`folds` must put every training sample in one of two or more folds.")
        return given[None]
    # Repeats average out the luck of the folds, which fades as the cohort grows.
    repeats = repeats or (5 if len(train) <= 250 else 2 if len(train) <= 600 else 1)
    if folds < 2:
        raise DataError(f"Give at least 2 `folds`; found {folds}.")
    codes, groups = study.codes[train], study.groups[train]
    sizes = pd.Series(groups).groupby(codes).nunique()
    sizes = sizes if study.time is None else sizes.loc[[1]]
    if study.values is not None:
        sizes = pd.Series([len(set(groups))])
    elif sizes.min() < folds:
        least = sizes.min()
        who = (
            f"Class '{study.classes[sizes.idxmin()]}' has" if study.classes else "The events are of"
        )
        warn(f"{who} {least} patients, so {least} folds were used and not {folds}.")
    rng, n_folds = np.random.default_rng(seed), min(folds, sizes.min())
    return np.array([stratified_folds(codes, groups, n_folds, rng) for _ in range(repeats)])


def _fit(
    study: Study,
    learner: Learner,
    train: np.ndarray,
    test: np.ndarray,
    seed: list[int],
    final: bool = False,
) -> tuple[Preparation, Training, Fit, Data]:
    preparation, training = study.prepare(train, for_new_data=final)
    data = study.data(preparation, test)
    patterns = list((training.data if final else data).patterns())
    rng = np.random.default_rng(seed)
    request = Request(rng, patterns, final, len(test) > 0, preparation.features())
    if final:
        for name in study.blocks.keys() - preparation.recipes.keys():
            warn(f"Block '{name}' does not vary among the training samples, and was left out.")
    return preparation, training, learner(training, request), data


#: A model's name and role, its values and calls, and which of the held-out samples they are for.
Made = tuple[str, str, tuple[np.ndarray, np.ndarray], np.ndarray | slice]


def _forecasts(fit: Fit, data: Data, name: str) -> list[Made]:
    """Predict the held-out samples with every model of a fit."""
    made: list[Made] = [(name, "model", forecast(fit.predictor, data), slice(None))]
    for other, predictor in fit.alternatives.items():
        made.append((other, "alternative", forecast(predictor, data), slice(None)))
    for reads, predictor in fit.baselines.items():
        some = data.only(*reads)
        if len(at := np.flatnonzero(some.complete)):
            judged = some if len(at) == len(some) else some.take(at)
            made.append((*_baseline_name(reads), forecast(predictor, judged), at))
    return made


def _evaluation(
    name: str,
    study: Study,
    rows: np.ndarray,
    folds: np.ndarray,
    by_fold: Sequence[tuple[list[Made], int, np.ndarray]],
) -> Evaluation:
    """Join the truth with the folds' `_forecasts`, each with its repeat and held-out samples."""
    models: dict[str, Forecasts] = {}
    for made, repeat, held_out in by_fold:
        for model, role, (values, calls), which in made:
            if model not in models:
                empty = np.full((*folds.shape, values.shape[1]), np.nan)
                models[model] = Forecasts(role, empty, np.zeros_like(folds))
            at = repeat, held_out[which]
            models[model].values[at], models[model].calls[at] = values, calls
    time, measured = (None if x is None else x[rows] for x in (study.time, study.values))
    truth = Truth(study.codes[rows], study.classes, time, measured, study.times)
    return Evaluation(name, study.samples[rows], truth, study.groups[rows], folds, models)


def _baseline_name(reads: tuple[str, ...]) -> tuple[str, str]:
    """Return a baseline's name and its role."""
    if reads == (COVARIATES,):
        return "the covariates alone", "covariates"
    if COVARIATES in reads:
        return f"{reads[0]} and covariates", "block_and_covariates"
    return f"{reads[0]} alone", "block"


def _prediction_table(evaluation: Evaluation) -> pd.DataFrame:
    tables = []
    for name, model in evaluation.models.items():
        repeat, at = np.nonzero(~np.isnan(model.values[:, :, 0]))
        table = {"sample": evaluation.samples[at]}
        table["repeat"] = (repeat + 1) * (evaluation.name != TEST)
        table["fold"] = evaluation.folds[repeat, at] + 1
        values, truth = model.values[repeat, at], evaluation.truth
        if truth.time is not None:
            table |= {"risk": values[:, 0], "time": truth.time[at], "event": truth.codes[at]}
            table |= survival_columns(values, truth.times)
        elif truth.values is not None:
            table |= {"label": truth.values[at], "predicted": values[:, 0]}
        else:
            table["label"] = np.array(truth.classes, dtype=object)[truth.codes[at]]
            table |= class_columns(values, model.calls[repeat, at], truth.classes)
        tables.append(pd.DataFrame(table | {"evaluation": evaluation.name, "model": name}))
    return _stack(tables)


def _stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _subgroups(study: Study) -> pd.DataFrame:
    """Add, to the subgroups asked for, whether a sample has every assay."""
    table = pd.DataFrame() if study.design.subgroups is None else study.design.subgroups
    complete = np.all([has(b.values.index, study.samples) for b in study.blocks.values()], axis=0)
    return table.reindex(study.samples).assign(assays=np.where(complete, "all", "some missing"))
