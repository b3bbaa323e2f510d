import numpy as np
import pytest

from omicsweave.errors import DataError, DataWarning
from omicsweave.factors import disco, jive, o2pls
from tests.planted import planted_blocks

COHORTS = ["synthetic_factors", "stategra_components", "breast_jive"]
RULES = {"single%": "single", "%accum": "cumulative", "rel.abs": "relative", "fixed.num": "fixed"}
PAIR = {"a": 150, "b": 120}


def fitted(method, stored):
    settings = stored.run["parameters"]
    return method(stored.blocks, common=settings["Rcommon"], distinctive=settings["Rspecific"])


@pytest.mark.filterwarnings("ignore:The .* rule kept")
@pytest.mark.parametrize("cohort", COHORTS)
def test_selection_equals_stategras(reference, cohort):
    stored = reference("component_analysis", cohort)
    for expected in stored.run["model_selection"]:
        facts = o2pls(stored.blocks, rule=RULES[expected["fac.sel"]], safeguards=False).facts
        if "error" not in expected:
            assert facts["common"] == expected["common"]
            assert list(facts["distinctive"].values()) == expected["distinctive"]
    details = disco(stored.blocks).details
    table = details["selection"].sort_values(
        "block", key=lambda b: b != next(iter(stored.blocks)), kind="stable"
    )
    np.testing.assert_allclose(
        table["ratio"], stored.table("selection_ratios", None)["ratio"], 1e-6
    )
    squares = np.sort(table[["own_squares", "other_squares"]], axis=None)
    np.testing.assert_allclose(squares, np.sort(stored.table("selection_ssq", None)["ssq"]), 1e-6)
    fractions = stored.table("selection_pca_fraction")
    ours = details["scree"].pivot(index="component", columns="block", values="variance_share")
    np.testing.assert_allclose(ours.loc[fractions.index, fractions.columns], fractions, atol=1e-6)


@pytest.mark.parametrize("cohort", COHORTS)
@pytest.mark.parametrize(("method", "tolerance"), [(disco, 5e-5), (jive, 1e-6), (o2pls, None)])
def test_components_equal_stategras(reference, cohort, method, tolerance):
    stored, name = reference("component_analysis", cohort), method.__name__
    result = fitted(method, stored)
    scores = stored.table(f"{name}_scores")
    names = scores.columns.str.replace(r"^common_(.+)_(\d+)$", r"joint_\2_\1", regex=True)
    assert (
        stored.least_correlation(result.scores[names.str.replace("common", "joint")], scores)
        > 0.9999
    )
    for block in stored.blocks:
        loadings = stored.table(f"{name}_loadings_{block}").filter(regex="^(common|distinctive)")
        names = loadings.columns.str.replace("common", "joint").str.replace("distinctive", block)
        assert stored.least_correlation(result.loadings.loc[block, names], loadings) > 0.9999
    if tolerance:
        expected = stored.table(f"{name}_vaf", None)
        assert result.details["vaf"]["part"].tolist() == expected["part"].tolist()
        np.testing.assert_allclose(result.details["vaf"]["vaf"], expected["vaf"], atol=tolerance)
    if method is jive:
        shares = result.variance.pivot_table("variance_explained", "block", "part", "sum")
        for part in ("joint", "individual"):
            expected = stored.run["results"]["jive"][f"{part}_fraction"]
            np.testing.assert_allclose(shares.loc[list(stored.blocks), part], expected, atol=2e-5)


def test_components_within_the_noise_are_cut_or_else_a_warning():
    blocks, _ = planted_blocks(25, PAIR, ["ab"])
    assert disco(blocks).ranks == {("a", "b"): 1}
    with pytest.warns(DataWarning, match="only 1 stand above noise"):
        jive(blocks, safeguards=False)


def test_the_default_finds_the_planted_counts_where_stategra_adds_noise(reference):
    stored = reference("component_analysis", "synthetic_factors")
    assert stored.run["model_selection"][0]["distinctive"] == [3, 4]
    assert o2pls(stored.blocks).facts["distinctive"] == {"expr": 2, "prot": 2}


def test_jive_takes_three_blocks():
    blocks, truth = planted_blocks(80, PAIR | {"c": 30}, ["abc", "a", "b", "b", "c"], noise=0.5)
    result = jive(blocks, common=1, distinctive={"a": 1, "b": 2, "c": 1})
    assert abs(result.scores["joint_1"].corr(truth["factor_0"])) > 0.95
    own = result.scores.drop(columns="joint_1")
    assert own.corrwith(result.scores["joint_1"]).abs().max() < 1e-3
    with pytest.raises(DataError, match="takes two blocks"):
        disco(blocks)


@pytest.mark.parametrize("method", [disco, jive, o2pls])
@pytest.mark.parametrize(("common", "own"), [(0, [2, 1]), (2, [0, 0]), (1, [0, 2]), (0, [0, 0])])
def test_any_count_may_be_zero(method, common, own):
    blocks, _ = planted_blocks(40, PAIR, ["ab", "a", "b", "b"])
    result = method(blocks, common=common, distinctive=own)
    parts = result.structure["part"]
    assert (parts == "joint").sum() == common * (2 if method is o2pls else 1)
    assert (parts == "individual").sum() == sum(own)
    assert np.isfinite(result.scores.to_numpy()).all()


def test_a_strong_batch_in_one_block_does_not_hide_the_common_component():
    blocks, _ = planted_blocks(100, PAIR, ["ab"])
    blocks["a"] += 4 * planted_blocks(100, PAIR, ["a"], noise=0, density=1, seed=2)[0]["a"]
    settings = {"standardise": False, "threshold": 0.02}
    result = disco(blocks, **settings)
    assert result.facts["common_chosen_by"] == "angles"
    assert result.ranks == {("a", "b"): 1, ("a",): 1}


@pytest.mark.parametrize("method", [disco, jive, o2pls])
def test_counts_that_do_not_fit_name_the_range(method):
    blocks, _ = planted_blocks(12, PAIR, ["ab"])
    with pytest.raises(DataError, match="`common` is 12; for these blocks choose 0 to 11"):
        method(blocks, common=12)
    with pytest.raises(DataError, match="choose 0 to 9"):
        method(blocks, common=2, distinctive=10)


@pytest.mark.parametrize("method", [disco, jive])
def test_stopping_early_is_a_warning(method):
    blocks, _ = planted_blocks(40, PAIR, ["ab", "a", "b"])
    with pytest.warns(DataWarning, match="had not converged after 2 iterations"):
        result = method(blocks, common=1, distinctive=1, max_iterations=2)
    assert result.facts["converged"] is False
