"""Copy-number segments: whole arms, random passengers, and focal events around drivers."""

import numpy as np
import pandas as pd

from omicsweave.simulate.design import Design

PASSENGER_SEGMENTS = 6
ARMS_PER_SUBTYPE = 2


def simulate_copies(design: Design, genes: pd.DataFrame, subtypes: np.ndarray) -> np.ndarray:
    """Return tumours x genes: copies gained or lost in the tumour cells, from -2 up.

    ``subtypes`` is tumours x subtypes, 0 or 1.
    """
    rng, n = design.generator("copies"), len(subtypes)
    arm, arms = pd.factorize(genes["arm"])
    frequency = np.tile(rng.beta(2, 12, len(arms)), (design.n_subtypes, 1))
    typical = rng.permutation(len(arms))[: ARMS_PER_SUBTYPE * design.n_subtypes]
    frequency[np.arange(len(typical)) % design.n_subtypes, typical] += 0.55 * min(design.signal, 1)
    usual = rng.choice([-1, 1], len(arms))
    sign = np.where(rng.random((n, len(arms))) < 0.9, usual, -usual)
    copies = ((rng.random((n, len(arms))) < subtypes @ frequency) * sign).astype(np.int8)[:, arm]

    chromosome = pd.factorize(genes["chromosome"])[0]
    first = np.searchsorted(chromosome, chromosome)
    last = np.searchsorted(chromosome, chromosome, side="right")

    def alter(tumour: int, centre: int, reach: float, change: int) -> None:
        left, right = rng.geometric(1 / (1 + reach), 2) - 1
        span = slice(max(centre - left, first[centre]), min(centre + right + 1, last[centre]))
        copies[tumour, span] += change

    for tumour in np.repeat(np.arange(n), rng.poisson(PASSENGER_SEGMENTS, n)).tolist():
        centre, gained = int(rng.integers(len(genes))), int(rng.integers(2))
        alter(tumour, centre, len(genes) / 300, 2 * gained - 1)
    for centre in np.flatnonzero(genes["focal"] != "").tolist():
        changes = [1, 2, 3, 4] if genes["focal"].iloc[centre] == "gain" else [-1, -1, -2]
        for tumour in np.flatnonzero(rng.random(n) < rng.uniform(0.25, 0.4)).tolist():
            alter(tumour, centre, max(2, len(genes) / 700), rng.choice(changes))
    return np.maximum(copies, -2)


def log_ratios(
    design: Design, genes: pd.DataFrame, copies: np.ndarray, purity: np.ndarray
) -> np.ndarray:
    """Return what an array would measure: diluted by normal cells, with one error per segment."""
    rng = design.generator("log_ratios")
    starts = np.diff(copies, axis=1, prepend=np.int8(-9)) != 0
    starts |= (genes["arm"] != genes["arm"].shift()).to_numpy(dtype=bool)
    segment = np.cumsum(starts).reshape(starts.shape) - 1
    errors = rng.normal(0, 0.05, segment.max() + 1)
    return np.log2(np.maximum(1 + purity[:, None] * copies / 2, 0.15)) + errors[segment]
