"""The simulated subtyping benchmark of Sathyanarayanan et al. (2020), after Tini et al. (2019)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from omicsweave.errors import DataError, suggest

#: Per scenario and block, the class (from 0) that borrows the other two classes' profiles.
HIDDEN: dict[str, tuple[int | None, ...]] = {
    "A": (None, None, None),
    "B": (2, 0, None),
    "C": (2, 1, 1),
    "D": (2, 1, 0),
}
#: The 16 designs, as (scenario, samples per class, noisy).
DESIGNS = tuple(product(HIDDEN, (20, 50), (False, True)))
N_INFORMATIVE = 500
N_UNINFORMATIVE = (100, 20, 20)
#: What each of the three profiles multiplies a feature's mean and standard deviation by.
MEAN_FACTORS = np.array([1.0, 0.5, 1.5])
SPREAD_FACTORS = np.array([1.0, 1.0, 1.1])


@dataclass(frozen=True)
class BenchmarkCohort:
    """Three blocks of samples x features, and each sample's class."""

    blocks: dict[str, pd.DataFrame]
    labels: pd.Series


def benchmark_cohort(
    scenario: str = "A",
    per_class: int = 20,
    noisy: bool = False,
    *,
    missing: float = 0.0,
    seed: int = 1,
) -> BenchmarkCohort:
    """Draw one cohort of three equal classes, some of them hidden in some blocks.

    Parameters
    ----------
    scenario
        ``A`` (every block shows every class) to ``D`` (each block hides one); see `HIDDEN`.
    per_class
        Samples in each class. The paper used 20 and 50.
    noisy
        Add features that ignore the class.
    missing
        Share of the samples that each lack one block, chosen at random. The other values are
        those of the complete cohort with the same seed.

    Notes
    -----
    The paper took feature means and spreads from TCGA breast cancer; here they are drawn from
    distributions fitted to its simulated data. It also reused one sequence of coins for every
    hidden class; here each block tosses its own. Sample ids carry no trace of the class.
    """
    if scenario.upper() not in HIDDEN:
        raise DataError(f"There is no scenario '{scenario}'. {suggest(scenario, HIDDEN)}")
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(3), per_class))
    samples = pd.Index([f"S{i + 1:03d}" for i in range(len(classes))], name="sample")
    blocks = {}
    for number, hidden in enumerate(HIDDEN[scenario.upper()]):
        profiles = classes
        if hidden is not None:
            borrowed = rng.choice([c for c in range(3) if c != hidden], len(classes))
            profiles = np.where(classes == hidden, borrowed, classes)
        values = _draw_block(number, profiles, N_UNINFORMATIVE[number] if noisy else 0, rng)
        features = [f"omics{number + 1}_{j + 1:03d}" for j in range(values.shape[1])]
        blocks[f"omics{number + 1}"] = pd.DataFrame(values, samples, features)

    lacking = rng.permutation(samples)[: round(missing * len(samples))]
    lost_block = rng.choice(list(blocks), len(lacking))
    blocks = {name: block.drop(lacking[lost_block == name]) for name, block in blocks.items()}
    return BenchmarkCohort(
        blocks, pd.Series([f"class{c + 1}" for c in classes], samples, name="label")
    )


def _draw_block(
    number: int, profiles: np.ndarray, extra: int, rng: np.random.Generator
) -> np.ndarray:
    means, spreads = (_genes, _mirnas, _probes)[number](N_INFORMATIVE, rng)
    values = rng.normal(
        np.outer(MEAN_FACTORS[profiles], means), np.outer(SPREAD_FACTORS[profiles], spreads)
    )
    values += rng.normal(0, 0.4, values.shape)
    return np.hstack([values, rng.normal(means[:extra], 2.0, (len(profiles), extra))])


def _genes(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Variable genes as centred log ratios: means are small beside the spread."""
    spreads = 1.15 + rng.gamma(2.6, 0.205, count)
    return spreads * rng.normal(0.085, 0.178, count), spreads


def _mirnas(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Unlogged miRNAs: means span orders of magnitude, and rare ones vary most."""
    means = rng.lognormal(-1.4, 4.7, count)
    return means, means * (0.5 + means**-0.18 * rng.lognormal(0.0, 0.95, count))


def _probes(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Methylation betas."""
    return rng.beta(2.0, 3.95, count), rng.uniform(0.14, 0.28, count)
