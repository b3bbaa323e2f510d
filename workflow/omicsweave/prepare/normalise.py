"""Normalise each sample, in a way that a later cohort can repeat."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog import references
from omicsweave.errors import InputError, examples
from omicsweave.io.matrix import Matrix
from omicsweave.numerics.tmm import factors_against, log_cpm, reference_sample
from omicsweave.prepare.draft import Draft

Facts = Mapping[str, Any]
#: Intensities are scaled on the features that this share of samples has, or else on this many of
#: those that most samples have.
SHARED, LEAST_SHARED = 0.95, 100


def normalise(block: Draft, trained: Facts | None) -> dict[str, Any]:
    """Normalise in place, against ``trained`` if given, and return what that takes."""
    matrix, spec = block.matrix, block.spec
    if block.kind == "counts":
        if spec["normalise"]:
            block.did("normalised by TMM", references.TMM)
        block.did("converted to log2 counts per million")
        return _counts(matrix, spec["normalise"], trained)
    if block.kind == "intensity":
        block.did("converted to log2 intensities")
        if spec["normalise"]:
            block.did("median-scaled on the features that the samples share")
        return _intensities(matrix, spec["normalise"], trained)
    if block.kind == "categorical":
        if trained is not None:
            recode(matrix, trained["levels"])
        return {"levels": matrix.levels}
    if block.kind == "mutation":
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
    """Equalise the medians of the features that the samples share.

    A sample loaded with less loses its faintest features, so the median of all that it shows
    would hide the difference in loading.
    """
    logged = matrix.values = np.log2(matrix.values)
    if trained is not None:
        if trained["median"] is not None:
            rows, _ = _shared_profile(matrix, trained)
            whole = np.asarray(trained["profile"], dtype=float)
            values = np.full((len(whole), logged.shape[1]), np.nan)
            values[matrix.features.get_indexer(trained["features"]) >= 0] = logged[rows]
            logged += trained["median"] - _medians(values, whole)
        return dict(trained)
    shares = (~np.isnan(logged)).mean(axis=1)
    least = min(SHARED, np.sort(shares)[-min(LEAST_SHARED, 1 + len(shares) // 2)])
    shared = (shares >= least) & (shares > 0)
    profile = np.nanmedian(logged[shared], axis=1)
    medians = _medians(logged[shared], profile)
    profile = np.nanmedian(logged[shared] + np.median(medians) - medians, axis=1)
    medians = _medians(logged[shared], profile)
    if scale:
        logged += np.median(medians) - medians
    median = np.median(medians) if scale else None
    return {"median": median, "features": list(matrix.features[shared]), "profile": profile}


def _medians(values: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Return each sample's median, with its gaps where its other features place the profile."""
    shifts = pd.DataFrame(values - profile[:, None]).median().fillna(0.0).to_numpy()
    return np.median(np.where(np.isnan(values), profile[:, None] + shifts, values), axis=0)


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
