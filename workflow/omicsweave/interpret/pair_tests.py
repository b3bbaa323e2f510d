"""Tests of whether two variables go together, across patients or within them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, xlogy

from omicsweave.numerics.design import orthonormal_basis
from omicsweave.numerics.permutations import count_reaching

MIN_SAMPLES, MIN_PAIRS = 5, 3
#: With fewer samples than this, or a smaller expected count, the usual tails are too thin.
FEW_SAMPLES, SPARSE = 20, 5
#: Below this p-value the usual approximations can be far too small, and a safer one takes over.
FAR = 1e-3
BATCH = 200
#: Gives a number of draws of a statistic under the null hypothesis; larger is more extreme.
Draw = Callable[[np.random.Generator, int], np.ndarray]


@dataclass(frozen=True)
class Variable:
    """The complete values of a quantity, or the codes of a grouping."""

    values: np.ndarray
    numeric: bool

    @cached_property
    def codes(self) -> np.ndarray:
        """Each value's place among the distinct ones."""
        return np.unique(self.values, return_inverse=True)[1]

    @cached_property
    def sizes(self) -> np.ndarray:
        """How often each distinct value occurs."""
        return np.bincount(self.codes)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Mid-ranks, centred and of unit length."""
        ranks = (self.sizes.cumsum() - self.sizes / 2)[self.codes] - len(self.codes) / 2
        return ranks / np.linalg.norm(ranks)

    @cached_property
    def lopsidedness(self) -> float:
        """How much heavier a tail its ties give the ranks than a normal one; 0 without ties."""
        n = len(self.codes)
        skew, kurtosis = np.sum(self.ranks**3) * np.sqrt(n), np.sum(self.ranks**4) * n
        return float(max(abs(skew), np.sqrt(max(kurtosis - 2, 0))))

    @cached_property
    def mostly_tied(self) -> bool:
        """Whether over half of the values are one and the same."""
        return bool(self.sizes.max() > len(self.codes) / 2)

    @cached_property
    def testable(self) -> bool:
        """Whether there are enough values, which are not constant and do not name each sample."""
        n, levels = len(self.values), len(self.sizes)
        return n >= MIN_SAMPLES and levels > 1 and (self.numeric or levels - 1 < n / 2)

    def within(self, patients: np.ndarray) -> tuple[np.ndarray, bool]:
        """Return columns that span its changes within patients, and whether they prevail."""
        columns = np.eye(len(self.sizes))[self.codes] if not self.numeric else self.values[:, None]
        means = _patient_sums(columns, patients) / np.bincount(patients)[:, None]
        changes = columns - means[patients]
        changes[np.abs(changes) < 1e-12 * np.abs(columns).max()] = 0.0
        return changes, bool(np.sum(changes**2) > np.sum((means - means.mean(axis=0)) ** 2))


@dataclass(frozen=True)
class PairTest:
    """The result for one pair of variables."""

    name: str
    n: int
    strength: float
    effect: float
    p_value: float
    #: Whether that p-value is an approximation not to be trusted; if so, how to resample it.
    doubtful: bool
    statistic: float
    draw: Draw


def sequential_p(observed: float, draw: Draw, limit: int, seed: int) -> float:
    """Draw until 20 draws are as extreme, or ``limit`` are done (Besag and Clifford 1991)."""
    rng, reaching, done = np.random.default_rng(seed), 0, 0
    while done < limit and reaching < 20:
        reaching += int(count_reaching(observed, draw(rng, BATCH)))
        done += BATCH
    return (reaching + 1) / (done + 1)


def shuffling(values: np.ndarray, statistics: Callable[[np.ndarray], np.ndarray]) -> Draw:
    """Draw ``statistics``, which takes a row per shuffle of ``values``."""
    return lambda rng, count: statistics(rng.permuted(np.tile(values, (count, 1)), axis=1))


def across_patients(x: Variable, y: Variable) -> PairTest | None:
    """Make the test that suits two variables with a value per patient, if they can be tested."""
    if not (x.testable and y.testable):
        return None
    if x.numeric and y.numeric:
        return _spearman(x, y)
    if x.numeric or y.numeric:
        return _kruskal_wallis(x, y) if x.numeric else _kruskal_wallis(y, x)
    return _chi_square(x, y)


def within_patients(x: Variable, y: Variable, patients: np.ndarray) -> PairTest | None:
    """Test whether x changes with y within patients, if that is where ``y`` mostly varies.

    Each patient gives one product of the two variables' changes, and the products are tested
    against 0. So patients may differ in their trends, and a patient's samples may be correlated in
    any way. For pairs this is the paired t-test; for more levels, repeated-measures analysis of
    variance with the correction of Greenhouse and Geisser (1959).
    """
    patients = np.unique(patients, return_inverse=True)[1]
    if not (x.testable and y.testable):
        return None
    changes, mostly = y.within(patients)
    if not mostly:
        return None
    first, second = orthonormal_basis(x.within(patients)[0]), orthonormal_basis(changes)
    changing = np.bincount(patients, np.abs(changes).sum(axis=1)) > 0
    if not first.size or changing.sum() < MIN_PAIRS:
        return None
    cells = (first[:, :, None] * second[:, None, :]).reshape(len(patients), -1)
    products = _patient_sums(cells, patients)[changing]
    count, total = len(products), products.sum(axis=0)
    share, centred = float(total @ total), products - products.mean(axis=0)
    spread = centred.T @ centred / (count - 1)
    error = max(float(np.trace(spread)), 1e-15)
    df = max(error**2 / max(np.sum(spread**2), 1e-30), 1.0)
    p = float(fdtrc(df, df * (count - 1), share / count / error))
    effect, strength = float(total[0]), np.sqrt(share)
    if not (x.numeric and y.numeric):
        chance = cells.shape[1] / (len(patients) - patients.max() - 1)
        most = max(min(first.shape[1], second.shape[1]) - chance, 1e-9)
        effect, strength = np.nan, np.sqrt(np.clip((share - chance) / most, 0, 1))

    def flipped(rng: np.random.Generator, draws: int) -> np.ndarray:
        return np.sum((rng.choice([-1.0, 1.0], (draws, count)) @ products) ** 2, axis=1)

    discrete = max(len(x.sizes), len(y.sizes)) <= len(patients) / 2
    n = int(changing[patients].sum())
    return PairTest("paired", n, float(strength), effect, p, discrete, share, flipped)


def _patient_sums(columns: np.ndarray, patients: np.ndarray) -> np.ndarray:
    sums = np.zeros((patients.max() + 1, columns.shape[1]))
    np.add.at(sums, patients, columns)
    return sums


def _with_safe_tail(p: float, deviates: np.ndarray, skews: np.ndarray, df: int) -> float:
    """Raise a small p-value whose chi-square is the sum of the squares of skewed ``deviates``.

    Each is taken for a Poisson count of that skewness, less half a step, and adds its deviance.
    For a table that is the G-test with Yates's correction.
    """
    if p >= FAR:
        return p
    skews = np.maximum(skews, 1e-4)
    excess = np.sign(deviates) * np.maximum(np.abs(deviates) - skews / 2, 0) * skews
    deviance = 2 * np.sum((xlogy(1 + excess, 1 + excess) - excess) / skews**2)
    return max(p, min(FAR, float(chdtrc(df, deviance))))


def _spearman(x: Variable, y: Variable) -> PairTest:
    n, rho = len(x.values), float(x.ranks @ y.ranks)
    doubtful = n < FEW_SAMPLES or (x.mostly_tied and y.mostly_tied)
    draw = shuffling(y.ranks, lambda rows: np.abs(rows @ x.ranks))
    # The t form suits normal values. Ranks have lighter tails, which this share makes up for.
    shares = rho**2 * np.array([1, 1 - 0.12 * rho**2])
    p, lighter = fdtrc(1, n - 2, (n - 2) * shares / np.maximum(1 - shares, 1e-15))
    p = max(p, min(FAR, lighter))
    if max(x.sizes.max(), y.sizes.max()) > n / 10:
        skew = np.array(x.lopsidedness * y.lopsidedness / np.sqrt(n))
        p = _with_safe_tail(p, np.array(abs(rho) * np.sqrt(n - 1)), skew, 1)
    return PairTest("Spearman", n, abs(rho), rho, float(p), doubtful, abs(rho), draw)


def _kruskal_wallis(quantity: Variable, groups: Variable) -> PairTest:
    n, sizes = len(groups.codes), groups.sizes
    members = (groups.codes[:, None] == np.arange(len(sizes))) / np.sqrt(sizes)
    deviates, df = np.sqrt(n - 1) * np.abs(quantity.ranks @ members), len(sizes) - 1
    statistic = float(deviates @ deviates)
    strength = float(np.sqrt(max(0.0, (statistic - df) / (n - len(sizes)))))
    untied = n - quantity.sizes.max()
    doubtful = n < FEW_SAMPLES or (quantity.mostly_tied and untied * sizes.min() / n < SPARSE)
    skews = quantity.lopsidedness * (1 - sizes / n) / np.sqrt(sizes)
    p = _with_safe_tail(float(chdtrc(df, statistic)), deviates, skews, df)
    draw = shuffling(quantity.ranks, lambda rows: (n - 1) * np.sum((rows @ members) ** 2, axis=1))
    return PairTest("Kruskal-Wallis", n, strength, np.nan, p, doubtful, statistic, draw)


def _chi_square(x: Variable, y: Variable) -> PairTest:
    n, rows, columns = len(x.codes), len(x.sizes), len(y.sizes)
    expected = np.outer(x.sizes, y.sizes).ravel() / n

    def deviates(orders: np.ndarray) -> np.ndarray:
        cells = x.codes * columns + orders + np.arange(len(orders))[:, None] * len(expected)
        counts = np.bincount(cells.ravel(), minlength=len(orders) * len(expected))
        return (counts.reshape(len(orders), -1) - expected) / np.sqrt(expected)

    own, df = deviates(y.codes[None])[0], (rows - 1) * (columns - 1)
    statistic = float(own @ own)
    # Bergsma's (2013) correction, without which many small batches look like strong ones.
    spread = min(size - (size - 1) ** 2 / (n - 1) for size in (rows, columns)) - 1
    strength = float(np.sqrt(min(1.0, max(0.0, statistic / n - df / (n - 1)) / spread)))
    p = _with_safe_tail(float(chdtrc(df, statistic)), own, expected**-0.5, df)
    draw = shuffling(y.codes, lambda orders: np.sum(deviates(orders) ** 2, axis=1))
    return PairTest("chi-square", n, strength, np.nan, p, expected.min() < SPARSE, statistic, draw)
