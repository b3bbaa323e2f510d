"""Normalise each sample, in a way that a later cohort can repeat."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.io.matrix import Matrix
from omicsweave.numerics.tmm import factors_against, log_cpm, reference_sample

Facts = Mapping[str, Any]


def normalise(matrix: Matrix, spec: Facts, trained: Facts | None) -> dict[str, Any]:
    """Normalise in place, against ``trained`` if given, and return what that takes."""
    if spec["kind"] == "counts":
        return _counts(matrix, spec["normalise"], trained)
    if spec["kind"] == "intensity":
        return _intensities(matrix, spec["normalise"], trained)
    if spec["kind"] == "categorical":
        return _levels(matrix, trained)
    if spec["kind"] == "mutation":
        return _mutations(matrix, trained)
    return {}


def _shared_profile(matrix: Matrix, facts: Facts) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that the reference profile has too, and its values there."""
    rows = matrix.features.get_indexer(facts["features"])
    if not (rows >= 0).any():
        raise InputError(
            f"{matrix.label} shares no feature with the training cohort: it has "
            f"{examples(matrix.features, 3)}, against {examples(facts['features'], 3)}. Use the "
            "same ids; `collapse: genes` turns ids into symbols."
        )
    return rows[rows >= 0], np.asarray(facts["profile"], dtype=float)[rows >= 0]


def _counts(matrix: Matrix, tmm: bool, trained: Facts | None) -> dict[str, Any]:
    counts = matrix.layers["counts"] = matrix.values
    whole = np.nan_to_num(counts.T) if np.isnan(counts).any() else counts.T
    facts = dict(trained or {"tmm": tmm})
    if trained is None:
        profile = whole[reference_sample(whole)] if tmm else whole.mean(axis=0)
        facts |= {"features": list(matrix.features[profile > 0]), "profile": profile[profile > 0]}
    rows, reference = _shared_profile(matrix, facts)
    # Features that this cohort lacks are taken to hold the share of reads that they had before.
    coverage = reference.sum() / np.sum(facts["profile"])
    if facts["tmm"] and coverage < 1:
        whole = whole[:, rows]
    elif facts["tmm"]:
        reference = np.bincount(rows, reference, minlength=len(counts))
    factors = factors_against(whole, reference) if facts["tmm"] else np.ones(len(whole))
    centre = facts.setdefault("mean_log_factor", np.log(factors).mean())
    sizes = np.maximum(whole.sum(axis=1), 1) / coverage * factors / np.exp(centre)
    mean_size = facts.setdefault("mean_size", sizes.mean())
    matrix.values = np.ascontiguousarray(log_cpm(counts.T, sizes, mean_size=mean_size).T)
    return facts


def _intensities(matrix: Matrix, scale: bool, trained: Facts | None) -> dict[str, Any]:
    logged = pd.DataFrame(np.log2(matrix.values))
    medians = logged.median()
    facts = dict(trained or {"median": medians.median() if scale else None})
    if facts["median"] is not None:
        if trained is not None:
            # Another panel of features has another median, which is no difference in loading.
            rows, profile = _shared_profile(matrix, trained)
            if len(rows) < len(trained["profile"]) or len(rows) < len(logged):
                medians = (
                    logged.iloc[rows].median() - np.median(profile) + np.median(trained["profile"])
                )
        logged += facts["median"] - medians
    if trained is None:
        # A feature that was never detected is listed too, with the median in its place.
        profile = logged.median(axis=1).fillna(medians.median()).to_numpy()
        facts |= {"features": list(matrix.features), "profile": profile}
    matrix.values = np.array(logged.to_numpy(), order="C")
    return facts


def _levels(matrix: Matrix, trained: Facts | None) -> dict[str, Any]:
    if trained is not None:
        recode(matrix, trained["levels"])
    return {"levels": matrix.levels}


def recode(matrix: Matrix, levels: list[str]) -> None:
    """Code a categorical block by other levels; one that they lack becomes missing."""
    codes = np.append(pd.Index(levels).get_indexer(matrix.levels or []), -1)
    recoded = codes[np.nan_to_num(matrix.values, nan=-1).astype(int)]
    matrix.values, matrix.levels = np.where(recoded < 0, np.nan, recoded), levels


def _mutations(matrix: Matrix, trained: Facts | None) -> dict[str, Any]:
    """A list of mutations names no gene that is unmutated in all of its few samples."""
    if trained is None:
        return {"features": list(matrix.features)}
    if matrix.layout == "mutation list":
        absent = pd.Index(trained["features"], dtype="str").difference(matrix.features)
        matrix.values = np.vstack([matrix.values, np.zeros((len(absent), len(matrix.samples)))])
        matrix.features = matrix.features.append(absent)
        matrix.annotation = matrix.annotation.reindex(range(len(matrix.features)))
    return dict(trained)
