"""Which features a model leans on, and how often the folds agree."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.supervised.core.data import COVARIATES, Training
from omicsweave.supervised.core.learner import Fit
from omicsweave.supervised.core.preparation import Preparation

#: A model that uses every feature counts this many of each block, or a fifth, as selected.
TOP_FEATURES = 50


def selected_features(fit: Fit, preparation: Preparation) -> dict[str, pd.Index]:
    """Name the features that a fit counts as selected, by block."""
    selected = {}
    for name, features in preparation.features().items():
        importance = fit.importance.get(name, np.zeros(len(features)))
        size = int(np.count_nonzero(importance))
        if not fit.sparse and name != COVARIATES:
            size = min(size, TOP_FEATURES, -(-len(features) // 5))
        selected[name] = features[np.argsort(-importance, kind="stable")[:size]]
    return selected


def feature_table(
    fit: Fit,
    preparation: Preparation,
    training: Training,
    selections: Sequence[Mapping[str, pd.Index]],
    classes: Sequence[str],
) -> pd.DataFrame:
    """List the final model's features, with the share of folds that selected each."""
    tables, selected = [], selected_features(fit, preparation)
    for name, features in preparation.features().items():
        if name not in fit.importance:
            continue
        votes = sum(has(each[name], features) for each in selections if name in each)
        table = {"block": name, "feature": features, "importance": fit.importance[name]}
        table |= {"stability": votes / len(selections), "selected": has(selected[name], features)}
        if classes:
            x = training.data.inputs[name]
            y = training.y * training.data.present.get(name, np.ones(len(x)))[:, None]
            means = y.T @ x / np.maximum(y.sum(axis=0), 1)[:, None]
            table["highest_in"] = np.array(classes, dtype=object)[means.argmax(axis=0)]
        elif training.values is not None:
            x, y = training.data.inputs[name], training.values - training.values.mean()
            lengths = np.sqrt(np.maximum(x.var(axis=0) * y.var(), 1e-300)) * len(y)
            table["correlation"] = y @ x / lengths
        tables.append(pd.DataFrame(table | dict(fit.columns.get(name, {}))))
    table = pd.concat(tables, ignore_index=True)
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def with_stability(final: pd.DataFrame, folds: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Add the share of the folds' tables that list each feature."""
    keys = ["block", "feature"]
    shares = pd.concat(folds).value_counts(keys) / len(folds)
    found = shares.reindex(pd.MultiIndex.from_frame(final[keys]), fill_value=0.0)
    return final.assign(stability=found.to_numpy())
