"""The recommended predictor: a model per block, stacked with models of the joined components."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, has
from omicsweave.catalog.method import Recipe
from omicsweave.catalog.validate import checked
from omicsweave.supervised.core.committee import likely_patterns
from omicsweave.supervised.core.data import Training
from omicsweave.supervised.core.harness import evaluate
from omicsweave.supervised.core.learner import Fit, Request, single_blocks
from omicsweave.supervised.core.linear_models import covariates_alone
from omicsweave.supervised.core.model import Model, Predictor
from omicsweave.supervised.core.study import Design, label_study
from omicsweave.supervised.methods.ensemble.members import Ensemble
from omicsweave.supervised.result import Supervised
from omicsweave.supervised.settings import FOLDS, SCALED, EnsembleSettings, MemberSettings


@checked(EnsembleSettings)
def ensemble(
    blocks: Blocks,
    labels: pd.Series,
    *,
    design: Design | None = None,
    folds: int | pd.Series = FOLDS,
    recipe: Recipe = SCALED,
    seed: int = 1,
    threads: int = 1,
    **settings: Unpack[EnsembleSettings],
) -> Supervised:
    """Train and cross-validate a stacked model that takes missing values and assays.

    Each block gives a ridge classifier on all its features and one on a short signature. The
    blocks' above-noise principal components, joined, give a linear discriminant and a kernel
    classifier. Inner folds weigh these members, afresh for each set of blocks that a sample has.

    Parameters
    ----------
    blocks
        One or more blocks, samples x features.
    labels
        Each sample's class, or a measurement. For that the members regress, and a lasso joins them.
    design
        Covariates (one more member), patients, batches, a fixed split and subgroups.
    folds
        The number of folds, or each sample's fold.
    recipe
        How features are filtered and scaled, inside each fold.
    """
    study = label_study(blocks, labels, design or Design(), recipe)
    learner = partial(_learn, settings=settings)
    return evaluate(study, learner, "ensemble", folds, settings["repeats"], seed, threads)


@checked(MemberSettings)
def train_ensemble(
    blocks: Blocks,
    labels: pd.Series,
    *,
    design: Design | None = None,
    groups: Mapping[str, pd.Index] | None = None,
    recipe: Recipe = SCALED,
    seed: int = 1,
    **settings: Unpack[MemberSettings],
) -> Model:
    """Train the ensemble on all samples, without cross-validating it.

    ``groups`` names sets of samples, which may overlap; the model also learns to tell each.
    """
    study = label_study(blocks, labels, design or Design(), recipe)
    rows = np.flatnonzero(~study.is_test)
    preparation, training = study.prepare(rows, for_new_data=True)
    patterns = likely_patterns(list(preparation.recipes), training.data.patterns())
    members = Ensemble(training, np.random.default_rng(seed), settings)
    committee = members.fit(training, patterns)
    importance, told = committee.importance(training.data), {}
    for name, samples in (groups or {}).items():
        codes = has(samples, study.samples[rows]).astype(int)
        # A group stands apart along a line, so it needs no kernel, which is the dearest member.
        inside = replace(training, codes=codes, n_classes=2, values=None)
        teller = members.fit(inside, patterns, kernel=False)
        told[name] = (codes, teller)
        for block, more in teller.importance(training.data).items():
            importance[block] = np.maximum(importance[block], more)
    return Model.trained(study, preparation, training, committee, importance, told)


def _learn(training: Training, request: Request, settings: MemberSettings) -> Fit:
    names = list(training.data.blocks)
    patterns = {*request.patterns, tuple(names)}
    if request.final:
        patterns = likely_patterns(names, patterns)
    committee = Ensemble(training, request.rng, settings).fit(training, patterns)
    baselines: dict[tuple[str, ...], Predictor] = {
        **dict.fromkeys(single_blocks(training.data), committee),
        **covariates_alone(training),
    }
    details = {"members": committee.member_weights(training.data)} if request.final else {}
    return Fit(committee, committee.importance(training.data), baselines, details=details)
