"""The arithmetic that every family shares, against SciPy and NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.impute import fill, fit_basis
from omicsweave.numerics.parallel import thread_map
from omicsweave.numerics.scaling import column_moments, zscore
from omicsweave.numerics.svd import truncated_svd


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_equal_scipys_and_skip_missing_ones(p):
    q = benjamini_hochberg([np.nan, *p])
    assert np.isnan(q[0])
    np.testing.assert_allclose(q[1:], false_discovery_control(p))


def test_moments_skip_gaps_and_call_a_constant_constant():
    x = np.random.default_rng(0).normal(size=(9, 4))
    x[:3, 1], x[:, 2], x[:, 3] = np.nan, 0.1, np.nan
    means, variances = column_moments(x)
    np.testing.assert_allclose(means[:3], np.nanmean(x[:, :3], axis=0))
    np.testing.assert_allclose(variances[:2], np.nanvar(x[:, :2], axis=0, ddof=1))
    assert list(variances[2:]) == [0, 0]
    assert np.abs(zscore(x)[:, 2]).max() < 1e-12


@pytest.mark.parametrize(("n", "p", "rank"), [(12, 40, 12), (40, 12, 2), (700, 650, 3)])
def test_truncated_svd_equals_the_full_one(n, p, rank):
    x = np.random.default_rng(1).normal(size=(n, p))
    u, s, v = truncated_svd(x, rank)
    left, values, right = np.linalg.svd(x, full_matrices=False)
    np.testing.assert_allclose(s, values[:rank])
    best = (left[:, :rank] * values[:rank]) @ right[:rank]
    np.testing.assert_allclose((u * s) @ v.T, best, atol=1e-8)
    assert (v[np.abs(v).argmax(axis=0), np.arange(rank)] > 0).all()


@pytest.mark.parametrize("exact_size", [2000, 50])
@pytest.mark.parametrize(("strength", "error_limit"), [(1.0, 0.35), (0.0, 1.02)])
def test_imputation_uses_structure_and_invents_none(strength, error_limit, exact_size, monkeypatch):
    monkeypatch.setattr("omicsweave.numerics.impute.EXACT_SIZE", exact_size)
    rng = np.random.default_rng(2)
    truth = strength * rng.normal(size=(60, 3)) @ rng.normal(size=(3, 200))
    truth = truth + 0.5 * rng.normal(size=truth.shape)
    gaps = rng.random(truth.shape) < 0.2
    seen = np.where(gaps, np.nan, truth)
    filled = fill(seen, fit_basis(seen))
    assert np.array_equal(filled[~gaps], truth[~gaps])
    assert np.std((filled - truth)[gaps]) < error_limit * np.std(truth[gaps])


def test_threads_keep_the_order():
    assert thread_map(lambda i: i * i, range(20), threads=3) == [i * i for i in range(20)]
