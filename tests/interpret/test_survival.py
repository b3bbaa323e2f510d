"""Survival statistics against R's survival 3.5-3, on null data and on degenerate input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omicsweave.errors import DataError, DataWarning
from omicsweave.interpret.survival import (
    cox_model,
    group_survival,
    holm,
    restricted_means,
    scores_against_survival,
    stratified_model,
)
from omicsweave.numerics.censored import concordance, kaplan_meier, log_rank, median_time
from omicsweave.numerics.cox import cox, proportional_hazards
from tests.support import load_sheet


@pytest.fixture
def trial():
    """Sixty patients with many tied times. The expected values are R's, for the same formulas."""
    i = np.arange(60)
    columns = {
        "time": i * 7 % 13 + 1.0 + 4 * (i % 3 == 0),
        "event": (i * 5 % 7 < 5) * 1.0,
        "dose": np.sin(i) + i * 7 % 13 / 10,
        "arm": np.array(["a", "b", "c"])[i % 3],
    }
    return pd.DataFrame(columns, index=[f"P{n}" for n in i])


def test_cox_model_matches_coxph_drop1_and_cox_zph(trial):
    model = cox_model(trial[["dose", "arm"]], trial)
    expected = {
        "coefficient": [-0.42173456092, 1.04274984553, 0.85937097097],
        "standard_error": [0.23348949833, 0.41671335880, 0.40853839095],
        "lower": [0.41504614655, 1.25358402716, 1.06040449926],
        "upper": [1.0365485028, 6.4204808951, 5.2597921120],
        "p_value": [0.070883206889, 0.012338262121, 0.035419848394],
    }
    assert_allclose(model.terms[list(expected)], pd.DataFrame(expected), rtol=1e-7)
    assert model.terms["reference"].fillna("").tolist() == ["", "a", "a"]
    assert_allclose(model.tests["statistic"], [3.35407671, 7.57653416], rtol=1e-7)
    assert_allclose(model.tests["proportional_p"], [0.066292156782, 0.578620624413], rtol=1e-7)
    assert_allclose([model.proportional_p, model.concordance], [0.205816630539, 0.6999214454])


def test_curves_and_log_rank_match_survfit_and_survdiff(trial):
    result = group_survival(trial["arm"], trial)
    assert_allclose(result.log_rank.statistic, 6.5170907978)
    assert_allclose(result.groups["expected"], [22.324214136, 9.682448056, 10.993337808])
    medians = [[12, 9, np.nan], [9, 5, np.nan], [10, 6, np.nan]]
    assert_allclose(result.groups[["median", "median_lower", "median_upper"]], medians)
    curve = kaplan_meier(trial["time"], trial["event"]).set_index("time")
    expected = [
        [54, 0.86666666667, 0.78478343527, 0.95709348255],
        [28, 0.52517384182, 0.40641928730, 0.67862813787],
    ]
    assert_allclose(curve.loc[[3, 9], ["at_risk", "survival", "lower", "upper"]], expected)


def test_strata_and_restricted_means_match_coxph_and_survfit(trial):
    covariates = trial[["dose"]].assign(site=list("wxyz") * 15)
    terms, p = stratified_model(trial["arm"], trial, covariates, ["site"])
    assert_allclose(terms["coefficient"], [1.33968483341, 0.78664508185, -0.49336808829])
    assert_allclose(terms["standard_error"], [0.45380405543, 0.43685840096, 0.24636423704])
    assert_allclose(p, 0.0089436894148, rtol=1e-6)
    means = restricted_means(group_survival(trial["arm"], trial, permutations=0).curves)
    assert (means["horizon"] == 13).all()
    assert_allclose(means["mean"], [10.8031565657, 7.7330687831, 8.0059948980])
    assert_allclose(means["standard_error"], [0.62607431935, 0.93700643585, 0.92398103077])


def test_concordance_with_tied_times_and_risks_matches_r(trial):
    assert_allclose(
        concordance(trial["time"], trial["event"], trial["dose"].round()), 0.40494893951
    )
    assert np.isnan(concordance([1, 2], [0, 0], [1, 2]))


def test_kidney_cohort_matches_r():
    sheet = load_sheet("kirc_survival")
    assert median_time(kaplan_meier(sheet["time"], sheet["event"])) == 2752
    assert_allclose(group_survival(sheet["stage"], sheet).log_rank.statistic, 108.5949, rtol=1e-6)
    model = cox_model(sheet[["age", "stage"]], sheet)
    assert model.n == 444
    assert_allclose(
        model.terms["coefficient"], [0.0363539, 0.4149878, 0.9755712, 1.9210957], atol=1e-7
    )
    assert_allclose(model.concordance, 0.7631976, atol=1e-7)


def test_results_do_not_depend_on_the_order_of_rows(trial):
    first = group_survival(trial["arm"], trial, permutations=499)
    mixed = trial.sample(frac=1, random_state=1)
    second = group_survival(mixed["arm"], trial.iloc[::-1], permutations=499)
    assert first.log_rank.permutation_p == second.log_rank.permutation_p
    pd.testing.assert_frame_equal(first.curves, second.curves)


def test_permutation_holds_its_level_where_chi_square_fails():
    rng, groups = np.random.default_rng(1), np.repeat([0, 1, 2, 3], [51, 3, 3, 3])
    tests = [
        log_rank(rng.exponential(size=60), rng.random(60) < 0.6, groups, permutations=199, seed=n)
        for n in range(600)
    ]
    assert 0.025 < np.mean([test.permutation_p <= 0.05 for test in tests]) < 0.075
    assert np.mean([test.p_value <= 0.05 for test in tests]) > 0.08


def test_cox_tests_hold_their_level_and_see_drift():
    rng, p = np.random.default_rng(2), []
    for _ in range(300):
        x = rng.standard_normal((120, 2))
        time, event = rng.exponential(np.exp(-x[:, 0])), rng.random(120) < 0.7
        fit = cox(x, time, event)
        p.append([fit.p_values[1], proportional_hazards(x, time, event, fit, [[1, 0]])[0, 2]])
    assert_allclose(np.mean(np.array(p) < 0.05, axis=0), 0.05, atol=0.035)
    arm = np.arange(200) % 2
    crossing, died = rng.weibull(np.where(arm, 3.0, 0.7)), np.ones(200)
    assert proportional_hazards(arm, crossing, died, cox(arm, crossing, died), [[1]])[0, 2] < 1e-6


def test_adjustment_removes_a_confounded_difference():
    rng = np.random.default_rng(3)
    age = pd.Series(rng.normal(60, 10, 400), name="age")
    group = pd.Series(np.where(age + rng.normal(0, 5, 400) > 60, "old", "young"))
    survival = pd.DataFrame({"time": rng.exponential(np.exp(-age / 10)), "event": 1.0})
    assert scores_against_survival(group.to_frame(), survival)["p_value"].item() < 1e-10
    assert (
        scores_against_survival(group.to_frame(), survival, age.to_frame())["p_value"].item() > 0.01
    )


def test_a_group_without_events_has_no_interval_but_is_still_tested(trial):
    trial.loc[trial["arm"] == "c", "event"] = 0.0
    model = cox_model(trial[["arm", "dose"]], trial)
    terms = model.terms.set_index("level")
    assert terms.at["c", "hazard_ratio"] == 0
    assert terms.loc["c", ["lower", "upper", "p_value"]].isna().all()
    assert np.isfinite(terms.at["b", "upper"])
    assert model.tests.at["arm", "p_value"] < 1e-4


def test_constant_and_repeated_predictors_are_not_estimated(trial):
    predictors = trial[["dose"]].assign(twice=2 * trial["dose"], same=1.0, word="x")
    model = cox_model(predictors, trial)
    assert model.terms["coefficient"].notna().tolist() == [True, False, False]
    assert_allclose(
        model.terms["coefficient"][0], cox_model(trial[["dose"]], trial).terms["coefficient"][0]
    )


def test_few_or_no_events_are_named(trial):
    with pytest.raises(DataError, match="had 0 events"):
        group_survival(trial["arm"], trial.assign(event=0.0))
    with pytest.raises(DataError, match="had an event"):
        cox_model(trial[["arm"]], trial.assign(event=0.0))
    with pytest.warns(DataWarning, match="4 events for 3 coefficients"):
        cox_model(trial[["dose", "arm"]], trial.assign(event=(np.arange(60) < 4) * 1.0))


def test_a_group_censored_before_any_event_drops_out_of_the_log_rank_test(trial):
    early = pd.DataFrame({"time": 0.5, "event": 0.0, "arm": ["0", "0", "z"]})
    both = pd.concat([trial, early])
    test = log_rank(both["time"], both["event"], both["arm"])
    assert test.df == 2
    assert_allclose(test.statistic, 6.5170907978, rtol=1e-6)


def test_holm_counts_only_the_tests_made():
    corrected = holm(pd.Series([0.04, np.nan, 0.01, 0.03]))
    assert_allclose(corrected, [0.06, np.nan, 0.03, 0.06])


def test_the_adjusted_test_holds_its_level_with_few_events():
    rng, groups, ours, asymptotic = np.random.default_rng(4), pd.Series(list("abcdef") * 3), [], []
    for _ in range(150):
        age = pd.DataFrame({"age": rng.standard_normal(18)})
        survival = pd.DataFrame({"time": rng.exponential(np.exp(age["age"])), "event": 1.0})
        ours.append(scores_against_survival(groups.to_frame(), survival, age)["p_value"].item())
        with pytest.warns(DataWarning, match="unstable"):
            asymptotic.append(cox_model(age.assign(g=groups), survival).tests.at["g", "p_value"])
    assert np.mean(np.array(ours) < 0.05) < 0.07 < 0.1 < np.mean(np.array(asymptotic) < 0.05)
