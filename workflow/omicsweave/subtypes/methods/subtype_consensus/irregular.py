"""Samples that would pass for a cluster without being one: replicates and outliers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsweave.errors import examples, warn
from omicsweave.numerics.replicates import REPLICATE_FEATURES, REPLICATE_RATIOS, close_pairs
from omicsweave.subtypes.core.components import Components, inner_products
from omicsweave.subtypes.core.views import MIN_SAMPLES
from omicsweave.subtypes.methods.subtype_consensus.space import Kernel

#: The verdicts count once any few samples that are this much nearer to each other than to the rest,
#: and still correlated beyond every block's first components. Neighbours on a gradient are not.
KIN_RATIO = 0.8
KIN_CORRELATION = 0.1
KIN_COMPONENTS = 5
#: An outlier's neighbours are this many robust deviations farther away than is usual, and this
#: many times farther than two samples usually are.
OUTLIER_DEVIATIONS = 4.0
OUTLIER_RATIO = 1.25
#: A few rare mutations more or less make no outlier.
COARSE_RATIO = 5.0


def merge_replicates(kernels: Sequence[Kernel], codes: np.ndarray, samples: pd.Index) -> np.ndarray:
    """Give near-identical samples one patient code, whatever the sample sheet says."""
    core = np.flatnonzero(codes >= 0)
    merged, unexpected = codes.copy(), set()
    for first, second in core[close_pairs(_mean_distances(kernels, core))]:
        if codes[first] != codes[second]:
            unexpected |= {first, second}
        merged[merged == merged[second]] = merged[first]
    if unexpected:
        warn(
            f"Samples {examples(samples[sorted(unexpected)])} are each nearly identical to "
            "another, and were treated as replicates. Name a `patient` column, or `exclude` them."
        )
    return merged


def without_kin(kernels: Sequence[Kernel], samples: np.ndarray) -> np.ndarray:
    """Keep one of any few ``samples`` (rising positions) that might be noisy replicates.

    Replicates would deepen every chance gap. Unrelated samples taken for them only cost power.
    """
    apart = _mean_distances(kernels, samples)
    first, second = close_pairs(apart, np.full_like(REPLICATE_RATIOS, KIN_RATIO)).T
    if not len(first):
        return samples
    kin = np.ones(len(first), bool)
    for kernel in kernels:
        places, squared = kernel.among(samples)
        both = np.isin(first, places) & np.isin(second, places)
        if not kernel.discrete and kernel.n_features >= REPLICATE_FEATURES and both.any():
            pairs = np.searchsorted(places, first[both]), np.searchsorted(places, second[both])
            kin[both] &= _correlated(squared, *pairs)
    kept = np.delete(samples, second[kin])
    return kept if len(kept) >= MIN_SAMPLES else samples


def _correlated(squared: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Mark the pairs that are neighbours in a block, and correlated beyond its first components."""
    # In a small cohort of replicates, the first components are the patients themselves.
    rank = min(KIN_COMPONENTS, len(squared) // 20 + 1)
    leading = Components.from_distances(np.arange(len(squared)), squared, rank)
    scores = leading.vectors * leading.sizes
    rest = inner_products(squared) - scores @ scores.T
    lengths = np.sqrt(np.maximum(rest.diagonal(), 0))
    apart = squared[first, second][:, None]
    nearer = np.maximum(
        np.sum(squared[first] < apart, axis=1), np.sum(squared[second] < apart, axis=1)
    )
    alike = rest[first, second] >= KIN_CORRELATION * lengths[first] * lengths[second]
    return alike & (nearer <= 2 * len(REPLICATE_RATIOS))


def _mean_distances(kernels: Sequence[Kernel], samples: np.ndarray) -> np.ndarray:
    """Return squared distances per feature; infinite to itself, or where too few are shared."""
    total, features = np.zeros((2, len(samples), len(samples)), np.float32)
    for kernel in (kernel for kernel in kernels if not kernel.discrete):
        places, squared = kernel.among(samples)
        cells = np.ix_(places, places) if len(places) < len(samples) else slice(None)
        total[cells] += squared
        features[cells] += kernel.n_features
    apart = np.where(features >= REPLICATE_FEATURES, total / np.maximum(features, 1), np.inf)
    np.fill_diagonal(apart, np.inf)
    return apart


def find_outliers(kernels: Sequence[Kernel], codes: np.ndarray) -> np.ndarray:
    """Return the share of its blocks in which a sample, or a handful, lies far from all others.

    A handful is 5% of the patients, from 2 to 9. Only the worst 10% of the samples are marked:
    more than that is a diffuse subtype.
    """
    handful = int(np.clip(round(0.05 * len(np.unique(codes))), 2, 9))
    remoteness = np.full((len(kernels), len(codes)), np.nan)
    for kernel, remote in zip(kernels, remoteness, strict=True):
        squared = kernel.distances
        remote[kernel.core] = 0
        patients = codes[kernel.core]
        others = np.unique(patients, return_index=True)[1]
        if len(others) < 4 * handful:
            continue
        to_others = np.where(patients[:, None] == patients[others], np.inf, squared[:, others])
        reach = np.partition(to_others, handful - 1, axis=1)[:, handful - 1]
        # Sparse 0/1 blocks have many samples at no distance at all.
        floor = 0.1 * squared.mean() + 1e-12
        width = np.log(reach + floor)
        usual = np.median(width)
        ratio = COARSE_RATIO if kernel.coarse else OUTLIER_RATIO
        limit = max(
            OUTLIER_DEVIATIONS * 1.4826 * np.median(np.abs(width - usual)),
            np.log(ratio * (np.median(squared) + floor)) - usual,
            np.log(ratio),
        )
        remote[kernel.core] = (width - usual) / limit
    most = max(handful, int(np.sum(codes >= 0)) // 10)
    worst = np.sort(np.nan_to_num(remoteness).max(axis=0))
    limit = max(1.0, worst[-most - 1])
    return np.sum(remoteness > limit, axis=0) / np.maximum(np.isfinite(remoteness).sum(axis=0), 1)
