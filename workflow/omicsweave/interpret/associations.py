"""Test any two tables of per-sample values against each other, whatever the columns' types."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from omicsweave.numerics.design import is_numeric
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.permutations import count_reaching

MIN_SAMPLES = 5
#: With fewer samples than this, or a smaller expected count, the usual tails are too thin.
FEW_SAMPLES, SPARSE = 20, 5
MIN_PERMUTATIONS, MAX_PERMUTATIONS = 2000, 20_000


def one_per_patient(samples: pd.Index, patients: pd.Series | None) -> pd.Index:
    """Keep one sample of each patient, since several are not independent evidence.

    The choice follows a hash of the id: it does not depend on the order of the samples, and does
    not favour a naming pattern such as ``_normal``.
    """
    samples = samples.sort_values()
    owners = None if patients is None else patients.reindex(samples)
    if owners is None or not owners.dropna().duplicated().any():
        return samples
    shuffled = owners.iloc[np.argsort([zlib.crc32(str(name).encode()) for name in samples])]
    return shuffled.index[~shuffled.duplicated() | shuffled.isna()].sort_values()


def associate(
    scores: pd.DataFrame,
    variables: pd.DataFrame,
    patients: pd.Series | None = None,
    *,
    seed: int = 1,
) -> pd.DataFrame:
    """Test every column of ``scores`` against every column of ``variables``, matched by sample.

    Two quantities get Spearman's correlation; a quantity and a grouping, the Kruskal-Wallis test in
    its F form; two groupings, the chi-square test. Where the samples are few or nearly all tied, or
    a table is sparse, a p-value below 0.2 is worked out again by permutation.

    Returns
    -------
    A row per testable pair, with ``score``, ``variable``, ``test``, ``n``, ``strength``,
    ``effect``, ``p_value`` and ``q_value``. ``strength`` runs from 0 to 1: the
    size of the correlation, the correlation ratio of the ranks, or Cramér's V, the last two less
    what chance alone gives. ``effect`` is the signed correlation, where there is one.
    """
    samples = scores.dropna(how="all").index.intersection(variables.index)
    samples = one_per_patient(samples, patients)
    left, right = (_encoded(table.loc[samples]) for table in (scores, variables))
    # Enough that a lone strong association survives the correction for all the tests.
    permutations = int(np.clip(50 * len(left) * len(right), MIN_PERMUTATIONS, MAX_PERMUTATIONS))
    rows = []
    for score, x, x_numeric in left:
        for variable, y, y_numeric in right:
            known = (x >= 0) & (y >= 0)
            if not (test := _choose(x[known], x_numeric, y[known], y_numeric)):
                continue
            name, p = test.name, test.p_value
            if test.doubtful and p < 0.2:
                name += ", permuted"
                p = sequential_p(test.values, test.statistics, permutations, seed)
            rows.append((score, variable, name, int(known.sum()), test.strength, test.effect, p))
    columns = ["score", "variable", "test", "n", "strength", "effect", "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(q_value=benjamini_hochberg(table["p_value"]))


@dataclass(frozen=True)
class _Test:
    name: str
    strength: float
    effect: float
    p_value: float
    #: Whether that p-value is an approximation not to be trusted.
    doubtful: bool
    #: One variable, and the statistic of each row of a matrix of its shuffles.
    values: np.ndarray
    statistics: Callable[[np.ndarray], np.ndarray]


def _encoded(table: pd.DataFrame) -> list[tuple[object, np.ndarray, bool]]:
    """Return each column's name, its rising codes (-1 if missing), and whether it is a quantity."""
    return [(name, pd.factorize(c, sort=True)[0], is_numeric(c)) for name, c in table.items()]


def _choose(x: np.ndarray, x_numeric: bool, y: np.ndarray, y_numeric: bool) -> _Test | None:
    """Make the test that suits two variables, or none if one is constant or names each sample."""
    x, y = (np.unique(codes, return_inverse=True)[1] for codes in (x, y))
    if len(x) < MIN_SAMPLES or x.max() == 0 or y.max() == 0:
        return None
    if (not x_numeric and x.max() >= len(x) / 2) or (not y_numeric and y.max() >= len(y) / 2):
        return None
    if x_numeric and y_numeric:
        return _spearman(x, y)
    if x_numeric or y_numeric:
        return _kruskal_wallis(x, y) if x_numeric else _kruskal_wallis(y, x)
    return _chi_square(x, y)


def _ranks(codes: np.ndarray) -> np.ndarray:
    """Return mid-ranks, centred and of unit length."""
    sizes = np.bincount(codes)
    ranks = (sizes.cumsum() - sizes / 2)[codes] - len(codes) / 2
    return ranks / np.linalg.norm(ranks)


def _mostly_tied(codes: np.ndarray) -> bool:
    return bool(np.bincount(codes).max() > len(codes) / 2)


def _p_of_share(share: float, df: int, n: int) -> float:
    """Return the F-test's p-value for a share of variance explained."""
    return float(fdtrc(df, n - df - 1, share / df / (max(1 - share, 1e-15) / (n - df - 1))))


def _spearman(x: np.ndarray, y: np.ndarray) -> _Test:
    first, second = _ranks(x), _ranks(y)
    rho = float(first @ second)
    doubtful = len(x) < FEW_SAMPLES or (_mostly_tied(x) and _mostly_tied(y))
    p = _p_of_share(rho**2, 1, len(x))
    return _Test("Spearman", abs(rho), rho, p, doubtful, second, lambda rows: np.abs(rows @ first))


def _kruskal_wallis(quantity: np.ndarray, groups: np.ndarray) -> _Test:
    n, ranks, sizes = len(groups), _ranks(quantity), np.bincount(groups)
    members = (groups[:, None] == np.arange(len(sizes))) / np.sqrt(sizes)

    def shares(rows: np.ndarray) -> np.ndarray:
        return np.sum((rows @ members) ** 2, axis=1)

    share = float(shares(ranks[None])[0])
    strength = np.sqrt(max(0.0, 1 - (1 - share) * (n - 1) / (n - len(sizes))))
    untied = n - np.bincount(quantity).max()
    doubtful = n < FEW_SAMPLES or (_mostly_tied(quantity) and untied * sizes.min() / n < SPARSE)
    p = _p_of_share(share, len(sizes) - 1, n)
    return _Test("Kruskal-Wallis", float(strength), np.nan, p, doubtful, ranks, shares)


def _chi_square(x: np.ndarray, y: np.ndarray) -> _Test:
    n, rows, columns = len(x), x.max() + 1, y.max() + 1
    expected = np.outer(np.bincount(x), np.bincount(y)).ravel() / n

    def statistics(orders: np.ndarray) -> np.ndarray:
        cells = x * columns + orders + np.arange(len(orders))[:, None] * len(expected)
        counts = np.bincount(cells.ravel(), minlength=len(orders) * len(expected))
        return ((counts.reshape(len(orders), -1) - expected) ** 2 / expected).sum(axis=1)

    statistic, df = float(statistics(y[None])[0]), (rows - 1) * (columns - 1)
    # Bergsma's (2013) correction, without which many small batches look like strong ones.
    spread = min(size - (size - 1) ** 2 / (n - 1) for size in (rows, columns)) - 1
    strength = float(np.sqrt(min(1.0, max(0.0, statistic / n - df / (n - 1)) / spread)))
    p = float(chdtrc(df, statistic))
    return _Test("chi-square", strength, np.nan, p, expected.min() < SPARSE, y, statistics)


def sequential_p(
    values: np.ndarray,
    statistics: Callable[[np.ndarray], np.ndarray],
    limit: int,
    seed: int,
    batch: int = 200,
) -> float:
    """Shuffle until 20 shuffles are as extreme, or ``limit`` are done (Besag and Clifford 1991).

    ``statistics`` takes a row per shuffle of ``values``; larger is more extreme.
    """
    rng, observed = np.random.default_rng(seed), statistics(values[None])[0]
    reaching = done = 0
    while done < limit and reaching < 20:
        shuffled = rng.permuted(np.tile(values, (batch, 1)), axis=1)
        reaching += int(count_reaching(observed, statistics(shuffled)))
        done += batch
    return (reaching + 1) / (done + 1)
