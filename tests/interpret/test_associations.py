from math import factorial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from omicsweave.interpret.associations import associate


def test_associations_equal_the_textbook_tests():
    rng = np.random.default_rng(4)
    x = pd.DataFrame({"score": rng.standard_normal(120), "group": rng.choice(["u", "v"], 120)})
    sheet = pd.DataFrame(
        {"age": (x["score"] + rng.normal(0, 6, 120)).round(), "stage": np.tile(list("abc"), 40)}
    )
    sheet = sheet.assign(same=1.0, name=[f"n{n}" for n in range(120)])
    table = associate(x, sheet.iloc[::-1]).set_index(["score", "variable"])
    assert len(table) == 4
    expected = stats.spearmanr(x["score"], sheet["age"])
    assert_allclose(table.loc[("score", "age"), ["effect", "p_value"]].tolist(), list(expected))
    by_stage = [ranks for _, ranks in x["score"].rank().groupby(sheet["stage"])]
    assert_allclose(table.at[("score", "stage"), "p_value"], stats.kruskal(*by_stage).pvalue)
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


def exact_rank_p(values, inside):
    """Count, by adding one sample at a time, the subsets whose rank sum is as extreme."""
    ranks, size = (2 * stats.rankdata(values)).astype(int), inside.sum()
    ways = np.zeros((size + 1, ranks.sum() + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    distance = np.abs(np.arange(ranks.sum() + 1) - size * ranks.mean())
    return ways[size, distance >= distance[ranks[inside].sum()] - 1e-9].sum() / ways[size].sum()


@pytest.mark.parametrize("levels", ["untied", "half zero", "two", "four"])
@pytest.mark.parametrize("size", [20, 38])
def test_the_far_tail_is_no_smaller_than_the_exact_one(levels, size):
    at, rng = np.arange(80.0), np.random.default_rng(size)
    x = {"untied": at, "half zero": at.clip(40), "two": 1.0 * (at >= 60), "four": at // 20}[levels]
    for noise in (0, 5, 15):
        inside = stats.rankdata(at + rng.normal(0, noise, 80)) > 80 - size
        scores = pd.DataFrame({"number": x} | ({"text": x.astype(str)} if levels == "two" else {}))
        table = associate(
            scores, pd.DataFrame({"number": 1.0 * inside, "text": inside.astype(str)})
        )
        assert table["p_value"].between(exact_rank_p(x, inside) / 3, 1e-3).all()


def test_a_perfect_correlation_is_no_rarer_than_its_arrangements():
    x = pd.DataFrame({"x": np.arange(30.0)})
    assert 2 / factorial(30) < associate(x, x)["p_value"].item() < 1e-10


def visits(n_patients, each):
    patients = pd.Series(np.repeat(np.arange(n_patients), each))
    week = pd.Series(np.tile(np.arange(each), n_patients), dtype=float)
    return patients, pd.DataFrame({"week": week, "visit": week.astype(str)})


def test_a_variable_that_changes_within_pairs_gets_the_paired_t_test():
    rng, (patients, sheet) = np.random.default_rng(0), visits(15, 2)
    score = 5 * rng.normal(size=15)[patients] + 1.5 * sheet["week"] + rng.normal(size=30)
    table = associate(score.to_frame(), sheet.sample(frac=1, random_state=0), patients)
    assert table[["test", "n"]].to_numpy().tolist() == [["paired", 30]] * 2
    assert_allclose(table["p_value"], stats.ttest_rel(score[::2], score[1::2]).pvalue)
    assert table["p_value"].max() < 0.01 < 0.2 < associate(score.to_frame(), sheet)["p_value"].min()


def test_a_patients_own_variable_meets_the_mean_of_their_samples():
    rng, (patients, _) = np.random.default_rng(1), visits(30, 3)
    score, age = pd.Series(rng.normal(size=90)), pd.Series(rng.normal(size=30))
    [row] = associate(
        score.to_frame(), age[patients].set_axis(score.index).to_frame(), patients
    ).itertuples()
    assert row.n == 30
    assert_allclose([row.effect, row.p_value], stats.spearmanr(score.groupby(patients).mean(), age))


def test_a_patients_group_is_that_of_the_sample_that_stands_for_them():
    patients = pd.Series(np.repeat(np.arange(30), 2))
    arm = pd.Series(np.where(patients < 15, "a", "b"))
    groups = arm.where(patients.index % 2 == 1, "a").to_frame()
    assert associate(groups, arm.to_frame(), patients[::-1])["strength"].item() == pytest.approx(1)
    assert associate(groups, arm.to_frame(), patients).empty


@pytest.mark.parametrize(("n_patients", "each"), [(6, 2), (20, 2), (12, 4)])
def test_repeated_samples_hold_the_level_though_patients_have_their_own_trends(n_patients, each):
    rng, (patients, sheet) = np.random.default_rng(each), visits(n_patients, each)
    level, slope = rng.standard_t(5, (2, n_patients, 400))[:, patients]
    scores = pd.DataFrame(2 * level + slope * (sheet[["week"]].to_numpy() - 0.5))
    scores += rng.standard_t(5, scores.shape)
    scores = pd.concat([scores, (scores.iloc[:, :150] > 0).astype(str)], axis=1, ignore_index=True)
    sheet["arm"] = np.where(patients % 2, "a", "b")
    table = associate(scores, sheet, patients)
    rates = (table["p_value"] < 0.05).groupby([table["score"] < 400, table["variable"]]).mean()
    assert rates.max() < 0.08
    assert rates[True][["week", "visit"]].min() > 0.015
