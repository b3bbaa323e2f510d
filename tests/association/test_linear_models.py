import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from omicsweave.numerics.design import design_matrix
from omicsweave.numerics.linear import fit_terms, residualise
from omicsweave.numerics.moderation import f_log_p, moderated_test
from omicsweave.numerics.permutations import (
    count_arrangements,
    draw_permutations,
    permutation_p,
)
from omicsweave.numerics.ranks import column_ranks
from omicsweave.numerics.tmm import tmm_factors
from omicsweave.numerics.voom import LogCounts
from tests.support import load_block, load_sheet, material


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 0.15]), st.integers(1, 4))
def test_fits_equal_least_squares_feature_by_feature(seed, weighted, gaps, n_groups):
    rng, n = np.random.default_rng(seed), 40
    y = np.where(rng.random((n, 4)) < gaps, np.nan, rng.normal(50, 1, (n, 4)))
    terms, covariates, groups = (
        rng.normal(size=(n, 2)),
        rng.normal(size=(n, 2)),
        np.arange(n) % n_groups,
    )
    weights = rng.uniform(0.1, 2, y.shape) if weighted else None
    fit = fit_terms(y, terms, covariates, weights=weights, groups=groups)
    residuals = residualise(y, covariates, weights=weights, groups=groups)
    for j, seen in enumerate(~np.isnan(y.T)):
        root = np.sqrt(weights[seen, j]) if weighted else np.ones(seen.sum())
        x = np.hstack([terms, covariates, np.eye(n_groups)[groups]])[seen] * root[:, None]
        full, (rss,), *_ = np.linalg.lstsq(x, y[seen, j] * root)
        null, (null_rss,), *_ = np.linalg.lstsq(x[:, 2:], y[seen, j] * root)
        assert fit.effects[j] == pytest.approx(full[:2])
        assert fit.unscaled[j] == pytest.approx(np.diag(np.linalg.inv(x.T @ x))[:2])
        assert fit.variance[j] == pytest.approx(rss / (seen.sum() - x.shape[1]))
        assert fit.explained[j] == pytest.approx(null_rss - rss)
        assert residuals[seen, j] == pytest.approx(y[seen, j] - x[:, 2:] @ null / root)
        assert np.isnan(residuals[~seen, j]).all()


def test_constant_empty_and_one_sided_features_are_not_tested():
    y, group = np.random.default_rng(0).normal(size=(12, 6)), np.arange(12) % 2
    y[:, 0], y[:, 1], y[group == 1, 2] = 0.1, np.nan, np.nan
    assert np.isnan(moderated_test(y, group).p_value).tolist() == [True] * 3 + [False] * 3


def test_a_design_keeps_samples_with_missing_covariates_and_drops_repeats():
    table = pd.DataFrame(
        {"day": [20240101, 20240103, np.nan, 20240102, 20240107], "sex": list("fmfmm"), "same": 1}
    )
    design = design_matrix(table.assign(copy=table["sex"])[::-1], table.index)
    assert list(design) == ["intercept", "day", "day=missing", "sex=m"]
    assert design["day=missing"].tolist() == [0, 0, 1, 0, 0]


def test_the_log_tail_continues_where_the_p_value_underflows():
    assert f_log_p(9.0, 2, 30) == pytest.approx(stats.f.logsf(9, 2, 30))
    # With two terms the tail is known exactly.
    assert f_log_p(5000.0, 2, 1000) == pytest.approx(-500 * np.log(11), rel=1e-6)


@pytest.mark.parametrize(
    ("run", "outcome", "levels"),
    [
        ("synthetic_factors", "label", ["case"]),
        ("synthetic_factors_three_groups", "grade", ["mid", "high"]),
    ],
)
def test_voom_and_the_moderated_tests_equal_limma(run, outcome, levels):
    def stored(name):
        return pd.read_csv(material(f"reference/npc/{run}/{name}.tsv"), sep="\t", index_col=0)

    sheet, counts = (
        load_sheet("synthetic_factors"),
        load_block("synthetic_factors", "counts").to_numpy(),
    )
    terms = np.column_stack([sheet[outcome] == level for level in levels])
    logged = LogCounts.of(counts, counts.sum(axis=1) * tmm_factors(counts))
    weights = logged.weights(np.column_stack([sheet["age"], terms]))
    np.testing.assert_allclose(weights.T, stored("voom_weights_counts"), rtol=1e-5)
    tests = {
        "counts": moderated_test(logged.values, terms, sheet["age"], weights=weights),
        "expr": moderated_test(load_block("synthetic_factors", "expr"), terms, sheet["age"]),
    }
    for name, test in tests.items():
        limma = stored(f"limma_{name}")
        np.testing.assert_allclose(test.p_value, limma["p"], rtol=1e-5)
        np.testing.assert_allclose(test.fit.variance, limma["s2"], rtol=1e-5)
        ours, theirs = (test.t[:, 0], limma["t"]) if len(levels) == 1 else (test.f, limma["F"])
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_shuffles_stay_within_strata():
    rng, labels = np.random.default_rng(0), np.array(list("abacbdd"))
    within = draw_permutations(7, 200, rng, labels)
    assert (labels[within] == labels).all()
    assert len(np.unique(within, axis=0)) == count_arrangements(np.arange(7), labels) == 8


def test_a_tie_that_rounding_breaks_still_counts():
    assert permutation_p(0.1 + 0.2, np.array([0.3, 0.1, 0.5])) == 3 / 4


def test_ranks_average_ties_and_skip_gaps():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((30, 8)) < 0.2, np.nan, rng.integers(0, 6, (30, 8)))
    np.testing.assert_array_equal(column_ranks(x), pd.DataFrame(x).rank())
