"""Trimmed mean of M-values (Robinson and Oshlack 2010) and log counts per million, as in edgeR."""

import numpy as np

RATIO_TRIM, ABUNDANCE_TRIM = 0.3, 0.05
PRIOR_COUNT = 2.0


def reference_sample(counts: np.ndarray) -> int:
    """Return the row (samples x features) whose upper quartile is nearest to the mean one."""
    counts = counts[:, counts.any(axis=0)]
    if not counts.size:
        return 0
    quartiles = np.quantile(counts, 0.75, axis=1) / np.maximum(counts.sum(axis=1), 1e-300)
    if np.median(quartiles) < 1e-20:
        return int(np.sqrt(counts).sum(axis=1).argmax())
    return int(np.abs(quartiles - quartiles.mean()).argmin())


def factors_against(counts: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return each row's factor against one reference profile. No sample affects another."""
    return np.array([_factor(np.ascontiguousarray(row), reference) for row in counts])


def tmm_factors(counts: np.ndarray) -> np.ndarray:
    """Return edgeR's ``calcNormFactors`` for samples x features; their product is 1."""
    factors = factors_against(counts, counts[reference_sample(counts)])
    return factors / np.exp(np.log(factors).mean())


def log_cpm(
    counts: np.ndarray, sizes: np.ndarray | None = None, *, mean_size: float | None = None
) -> np.ndarray:
    """Return edgeR's ``cpm(log=TRUE)`` for samples x features.

    ``sizes`` are effective library sizes, by default row sums times `tmm_factors`. The prior
    count is scaled by each size over ``mean_size``, which a new cohort takes from the old.
    """
    sizes = counts.sum(axis=1) * tmm_factors(counts) if sizes is None else sizes
    priors = PRIOR_COUNT * sizes / (sizes.mean() if mean_size is None else mean_size)
    logged = counts + priors[:, None]
    logged *= (1e6 / (sizes + 2 * priors))[:, None]
    return np.log2(logged, out=logged)


def _factor(observed: np.ndarray, reference: np.ndarray) -> float:
    size, reference_size = observed.sum(), reference.sum()
    both = (observed > 0) & (reference > 0)
    if not both.any():
        return 1.0
    observed, reference = observed[both], reference[both]
    share, reference_share = observed / size, reference / reference_size
    ratios = np.log2(share / reference_share)
    if np.abs(ratios).max() < 1e-6:
        return 1.0
    abundances = (np.log2(share) + np.log2(reference_share)) / 2
    kept = _central(ratios, RATIO_TRIM) & _central(abundances, ABUNDANCE_TRIM)
    variances = (1 - share[kept]) / observed[kept] + (1 - reference_share[kept]) / reference[kept]
    if not kept.any() or not variances.all():
        return 1.0
    return float(2 ** np.average(ratios[kept], weights=1 / variances))


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    """Mark the values whose average rank lies inside the trimmed ends."""
    low = int(len(values) * trim) + 1
    high = len(values) + 1 - low
    ordered = np.sort(values)
    bottom, top = ordered[low - 1], ordered[high - 1]

    def inside(value: float) -> bool:
        rank = (ordered.searchsorted(value, "left") + 1 + ordered.searchsorted(value, "right")) / 2
        return bool(low <= rank <= high)

    kept = (values > bottom) & (values < top)
    for edge in (bottom, top):
        if inside(edge):
            kept |= values == edge
    return kept
