import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import DataError
from omicsweave.factors import half_sample_recurrence, jive, mcia, mofa, numbered_like
from tests.planted import planted_blocks


@pytest.mark.parametrize("method", [mofa, jive, mcia])
def test_an_earlier_runs_numbers_and_signs_are_kept_by_scores_and_model(method):
    blocks = planted_blocks(60, {"a": 90, "b": 80}, ["ab", "ab", "a"], noise=0.7)[0]
    result = method(blocks)
    first, second, third = result.scores.columns[:3]
    earlier = -result.scores.rename(columns={first: second, second: first}).iloc[5:]
    earlier[third] = np.random.default_rng(0).standard_normal(55)
    kept = numbered_like(result, earlier)
    pd.testing.assert_frame_equal(kept.scores[[first, second]].iloc[5:], earlier[[first, second]])
    assert third not in kept.scores
    assert list(kept.structure.index) == list(kept.scores) == list(kept.variance["factor"].unique())
    pd.testing.assert_frame_equal(kept.project(blocks), kept.scores, atol=1e-8)
    one = {"b": blocks["b"]}
    pd.testing.assert_frame_equal(kept.impute(one)["a"], result.impute(one)["a"])
    with pytest.raises(DataError, match="has 0 of this run's samples"):
        numbered_like(result, earlier.add_prefix("x", axis=0))


def test_the_samples_that_stand_out_score_high_whatever_the_sign_of_the_data():
    rng = np.random.default_rng(0)
    odd = np.arange(80) < 12
    values = pd.DataFrame(np.outer(3 * odd, rng.normal(size=200)) + rng.normal(size=(80, 200)))
    for block in (values, -values, values.iloc[2:, 20:]):
        assert mofa(block).scores.loc[2:11, "factor_1"].min() > 1


def test_planted_factors_recur_in_halves_and_fitted_noise_does_not():
    blocks = planted_blocks(60, {"a": 300, "b": 200}, ["ab"], noise=0.7)[0]

    def fit(some):
        return mcia(some, n_factors=4)

    recurrence = half_sample_recurrence(fit, blocks, fit(blocks).scores)
    assert recurrence.iloc[0] > 0.95
    assert recurrence.iloc[1:].max() < 0.6
    ten_patients = pd.Series(np.arange(60) // 6, blocks["a"].index)
    scores = fit(blocks).scores
    assert half_sample_recurrence(fit, blocks, scores, patients=ten_patients).isna().all()
