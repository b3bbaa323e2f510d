"""Markers of groups, and associations with the sample sheet."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from omicsweave.errors import DataError
from omicsweave.interpret.associations import associate, one_per_patient
from omicsweave.interpret.markers import find_markers, representative_features, top_markers
from omicsweave.numerics.moderation import moderated_test
from omicsweave.numerics.voom import LogCounts

GROUPS = pd.Series(np.repeat(["A", "B", "C"], [30, 20, 10]))


def test_one_against_the_rest_matches_limma():
    """Expected: eBayes(contrasts.fit(lmFit(y, model.matrix(~0 + g)), c(1, -4/7, -3/7)))."""
    i, j = np.arange(12)[:, None], np.arange(1, 31)
    y = np.sin(i * j + j**2) * (1 + j % 4) + (j % 5 == 0) * (i < 5) * 3
    tests = find_markers(pd.DataFrame(y), pd.Series(np.repeat(["A", "B", "C"], [5, 4, 3])))
    expected = [[0.20524304987, 0.841122005811], [3.81227343784, 0.002869096064]]
    assert_allclose(tests.loc[[0, 4], ["t", "p_value"]], expected, rtol=1e-7)


def test_gaps_and_voom_weights_agree_with_the_general_linear_model():
    rng, second = np.random.default_rng(0), np.arange(30) >= 18
    counts = rng.negative_binomial(4, 4 / (4 + np.geomspace(2, 500, 200)), (30, 200))
    logged = LogCounts.of(counts, counts.sum(axis=1))
    values, sizes = pd.DataFrame(logged.values), pd.Series(counts.sum(axis=1))
    ours = find_markers(values, pd.Series(second), library_sizes=sizes).tail(200)
    assert_allclose(
        ours["t"], moderated_test(values, second, weights=logged.weights(second)).t[:, 0]
    )
    values = values.mask(rng.random(values.shape) < 0.2)
    ours = find_markers(values, pd.Series(second)).tail(200)
    assert_allclose(ours["p_value"], moderated_test(values, second).p_value)


@pytest.mark.parametrize("kind", ["continuous", "methylation", "mutation"])
def test_planted_markers_are_found_and_noise_is_not(kind):
    x = np.random.default_rng(1).standard_normal((60, 2000))
    x[30:50, :10] += 4
    x[:, -1], x[:, -2] = 0.1, np.nan
    values = {"methylation": 1 / (1 + np.exp(-x)), "mutation": (x > 1.5) * 1.0}.get(kind, x)
    tests = find_markers(pd.DataFrame(values).sample(frac=1, random_state=0), GROUPS, kind=kind)
    markers = top_markers(tests, 100).query("group == 'B' and direction == 'up'")
    assert set(markers["feature"].head(10)) == set(range(10))
    assert len(markers) <= 12
    rate = (tests.loc[tests["feature"] >= 10, "p_value"] < 0.05).mean()
    assert (0 if kind == "mutation" else 0.035) < rate < 0.065
    assert tests.loc[tests["feature"] >= 1998, "p_value"].isna().all()


def test_replicates_of_a_patient_add_no_evidence():
    values = pd.DataFrame(np.random.default_rng(2).standard_normal((60, 50)))
    thrice = np.repeat(np.arange(60), 3)
    repeated, groups = (table.iloc[thrice].reset_index(drop=True) for table in (values, GROUPS))
    tests = find_markers(repeated, groups, patients=pd.Series(thrice))
    assert_allclose(tests["p_value"], find_markers(values, GROUPS)["p_value"])
    assert associate(repeated[[0]], groups.to_frame(), pd.Series(thrice))["n"].item() == 60
    ids = pd.Index([f"P{n}_{tissue}" for n in range(40) for tissue in ("a", "b")])
    kept = one_per_patient(ids[::-1], pd.Series(np.arange(80) // 2, ids))
    assert len(kept) == 40
    assert 10 <= kept.str.endswith("a").sum() <= 30


def test_neighbours_on_a_segment_are_drawn_once():
    x = np.random.default_rng(3).standard_normal((60, 2)) + 4 * (GROUPS == "C").to_numpy()[:, None]
    values = pd.DataFrame(x.repeat(5, axis=1))
    picked = representative_features(values, top_markers(find_markers(values, GROUPS), 50), 4)
    assert sorted(feature // 5 for feature in picked) == [0, 1]


def test_too_few_samples_are_refused():
    with pytest.raises(DataError, match="too few"):
        find_markers(pd.DataFrame(np.eye(3)), pd.Series(["A", "B", "B"]))


def test_associations_equal_the_textbook_tests():
    rng = np.random.default_rng(4)
    x = pd.DataFrame({"score": rng.standard_normal(120), "group": rng.choice(["u", "v"], 120)})
    sheet = pd.DataFrame(
        {"age": (x["score"] + rng.normal(0, 2, 120)).round(), "stage": np.tile(list("abc"), 40)}
    )
    sheet = sheet.assign(same=1.0, name=[f"n{n}" for n in range(120)])
    table = associate(x, sheet.iloc[::-1]).set_index(["score", "variable"])
    assert len(table) == 4
    expected = stats.spearmanr(x["score"], sheet["age"])
    assert_allclose(table.loc[("score", "age"), ["effect", "p_value"]].tolist(), list(expected))
    by_stage = [ranks for _, ranks in x["score"].rank().groupby(sheet["stage"])]
    assert_allclose(table.at[("score", "stage"), "p_value"], stats.f_oneway(*by_stage).pvalue)
    expected = stats.chi2_contingency(pd.crosstab(x["group"], sheet["stage"])).pvalue
    assert_allclose(table.at[("group", "stage"), "p_value"], expected)


@pytest.mark.parametrize("n", [8, 100])
def test_associations_hold_their_level_with_rare_levels_and_ties(n):
    rng = np.random.default_rng(n)

    def columns(count):
        rare = rng.permuted(np.tile(np.arange(n) < 3, (2 * count, 1)), axis=1).T
        parts = rng.standard_normal((n, count)), rare[:, :count] * 1.0, rare[:, count:]
        return pd.concat(map(pd.DataFrame, parts), axis=1, ignore_index=True)

    table = associate(columns(12), columns(12))
    rates = (
        (table["p_value"] < 0.05).groupby([table["score"] // 12, table["variable"] // 12]).mean()
    )
    assert rates.max() < 0.1
    assert 0.005 < rates.mean() < 0.06
    assert (table["p_value"] < 0.001).sum() <= 4
