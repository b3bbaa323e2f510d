"""Whether factors are found again in disjoint halves of the patients."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omicsweave.blocks import Blocks, all_samples, rows
from omicsweave.errors import DataError, DataWarning
from omicsweave.factors.result import Factors
from omicsweave.numerics.patients import patient_codes
from omicsweave.numerics.scaling import centre_and_scale, zscore

#: With fewer patients, a half is too small to fit or to judge.
MIN_PATIENTS = 30
FEW_PATIENTS, SPLITS = 150, 3
#: The correlation from which a half's factor is part of ours.
NEAR = 0.4


def half_sample_recurrence(
    fit: Callable[[Blocks], Factors],
    blocks: Blocks,
    scores: pd.DataFrame,
    *,
    patients: pd.Series | None = None,
    seed: int = 1,
) -> pd.Series:
    """Return, for each factor of ``scores``, how well each half of the patients finds it anew.

    ``fit`` sees each half alone, and the factors there that are near ours make that half's version
    of it. Recurrence is the correlation of the two versions, which share no patient. It is no
    higher than their correlation with our factor, and missing if the halves are too small for the
    method. A small cohort, where one split is a matter of luck, gets the median of several.
    """
    samples = all_samples(blocks).sort_values()
    owners = patient_codes(samples, patients)
    firsts = samples[np.unique(owners, return_index=True)[1]].tolist()
    recurrence = pd.Series(np.nan, scores.columns, name="recurrence")
    if len(firsts) < MIN_PATIENTS or scores.empty:
        return recurrence
    splits = []
    with warnings.catch_warnings(action="ignore", category=DataWarning), suppress(DataError):
        for split in range(SPLITS if len(firsts) < FEW_PATIENTS else 1):
            # By a digest, so that a patient more or less leaves the others in their halves.
            digests = [sha256(f"{seed} {split} {name}".encode()).hexdigest() for name in firsts]
            side = (2 * np.argsort(digests).argsort() // len(firsts))[owners]
            splits.append(_agreement(fit, blocks, scores.reindex(samples), [side == 0, side == 1]))
        recurrence[:] = np.median(splits, axis=0)
    return recurrence


def _agreement(
    fit: Callable[[Blocks], Factors], blocks: Blocks, scores: pd.DataFrame, halves: list[np.ndarray]
) -> np.ndarray:
    ours, versions, likeness = scores.to_numpy(), [], []
    for half in halves:
        result = fit({name: rows(block, scores.index[half]) for name, block in blocks.items()})
        found = result.project(blocks).reindex(scores.index).to_numpy()
        r = correlations(found[half], ours[half])
        # A half may split one broad axis between a few factors.
        near = np.abs(r) >= np.minimum(NEAR, np.abs(r).max(axis=0, initial=0))
        versions.append(np.nan_to_num(found / centre_and_scale(found[half])[1]) @ (r * near))
        likeness.append(correlations(ours[half], versions[-1][half]).diagonal())
    between = [correlations(versions[0][half], versions[1][half]).diagonal() for half in halves]
    return np.minimum(np.mean(between, axis=0), np.mean(likeness, axis=0)).clip(0)


def correlations(scores: ArrayLike, others: ArrayLike) -> np.ndarray:
    """Return factors x other factors, of the same samples. A missing score counts as average."""
    return unit_columns(scores).T @ unit_columns(others)


def unit_columns(scores: ArrayLike) -> np.ndarray:
    """Centre each column, with its gaps at 0, and give it a length of 1."""
    x = np.nan_to_num(zscore(np.asarray(scores, dtype=float)))
    return x / np.maximum(np.linalg.norm(x, axis=0), 1e-12)
