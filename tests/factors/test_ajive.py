import numpy as np
import pytest

from omicsweave.errors import DataError
from omicsweave.factors import ajive
from omicsweave.factors.core.nulls import random_direction_null, wedin_angles
from tests.planted import planted_blocks

COHORTS = ["synthetic_factors", "breast_mixomics", "breast_jive"]
WIDTHS = {"a": 120, "b": 80, "c": 60}


@pytest.mark.parametrize("cohort", COHORTS)
def test_decomposition_equals_the_r_package(reference, cohort):
    stored = reference("ajive", cohort)
    settings, expected = stored.run["parameters"], stored.run["seeds"][0]
    result = ajive(stored.blocks, skip=settings["skip"], joint_rank=expected["joint_rank"])

    ranks = result.details["ranks"]
    assert ranks["initial_rank"].tolist() == settings["initial_ranks"]
    assert ranks["individual_rank"].tolist() == expected["individual_ranks"]
    for skip, chosen in stored.run["profile_likelihood_ranks"].items():
        assert ranks[f"rank_at_{skip}"].tolist() == chosen
    values = stored.table("singular_values", None).rename(columns={"index": "component"})
    both = values.merge(result.details["scree"], on=["block", "component"])
    assert len(both) == len(values)
    np.testing.assert_allclose(both["singular_value_y"], both["singular_value_x"], 1e-6, 1e-6)
    stacked = stored.table("stacked_singular_values").iloc[:, 0]
    ours = result.details["directions"]["squared_singular_value"]
    np.testing.assert_allclose(ours, stacked[: len(ours)], atol=1e-6)
    shares = result.variance.pivot_table("variance_explained", "block", "part", "sum")
    variance = stored.table("variance").loc[shares.index]
    np.testing.assert_allclose(shares, variance[shares.columns], atol=1e-6)
    np.testing.assert_allclose(1 - result.explained[shares.index], variance["residual"], atol=1e-6)
    scores = stored.table("scores")
    assert stored.least_correlation(result.scores[scores.columns], scores) > 0.9999


@pytest.mark.parametrize("cohort", COHORTS)
def test_cutoffs_equal_mvlearns(reference, cohort):
    stored = reference("ajive", cohort)
    expected = stored.run["mvlearn"]["seeds"][0]
    facts = ajive(stored.blocks, ranks=stored.run["parameters"]["initial_ranks"]).facts
    for cutoff in ("wedin_cutoff", "random_cutoff"):
        assert facts[cutoff] == pytest.approx(expected[cutoff], abs=0.05)
    assert facts["joint_rank"] in (expected["joint_rank"], stored.run["seeds"][0]["joint_rank"])


@pytest.mark.parametrize("noise", [0.5, 2, 3, 4])
def test_stopping_the_wedin_draws_early_changes_no_verdict(noise, monkeypatch):
    blocks, _ = planted_blocks(60, WIDTHS, ["abc"] * 4 + ["a", "b", "c"], noise=noise)
    early = ajive(blocks, ranks=[5, 5, 5])
    monkeypatch.setattr("omicsweave.factors.methods.ajive.method.WEDIN_PILOT", 1000)
    whole = ajive(blocks, ranks=[5, 5, 5])
    assert early.ranks == whole.ranks
    squares = whole.details["directions"].query("blocks == 'a+b+c'")["squared_singular_value"]
    margin = (squares - whole.facts["wedin_cutoff"]).abs().min()
    spread = whole.details["null_draws"]["wedin"].std()
    assert margin < 2 * spread or early.details["null_draws"]["wedin"].count() == 100
    assert early.facts["wedin_cutoff"] == pytest.approx(whole.facts["wedin_cutoff"], abs=spread)


def test_compressed_draws_have_the_distribution_of_plain_ones():
    rng = np.random.default_rng(0)

    def frame(n, rank):
        return np.linalg.qr(rng.standard_normal((n, rank))).Q

    plain = [
        np.linalg.norm(np.hstack([frame(30, r) for r in (9, 3, 4)]), 2) ** 2 for _ in range(800)
    ]
    levels = [5, 50, 95]
    ours = random_direction_null(30, (3, 4, 9), 2000, 1)
    np.testing.assert_allclose(np.percentile(ours, levels), np.percentile(plain, levels), atol=0.03)

    values = np.concatenate([[30, 25, 20], np.geomspace(10, 1, 17)])
    plain = [
        max(np.linalg.norm(values[3:, None] * frame(size - 3, 3)[:17], 2) for size in (20, 24)) / 20
        for _ in range(800)
    ]
    ours = wedin_angles(values, (20, 24), 3, 2000, rng)
    np.testing.assert_allclose(np.percentile(ours, levels), np.percentile(plain, levels), atol=0.01)


def test_partly_shared_directions_are_individual_unless_asked_for():
    blocks, _ = planted_blocks(80, WIDTHS, ["abc", "abc", "ab", "bc", "a", "c", "c"])
    assert ajive(blocks, resamples=100).ranks == {
        ("a", "b", "c"): 2,
        ("a",): 2,
        ("b",): 2,
        ("c",): 3,
    }
    assert ajive(blocks, resamples=100, partial=True).ranks == {
        ("a", "b", "c"): 2,
        ("a", "b"): 1,
        ("b", "c"): 1,
        ("a",): 1,
        ("c",): 2,
    }


def test_a_block_of_noise_does_not_hide_what_the_others_share():
    blocks, _ = planted_blocks(80, WIDTHS, ["ab", "ab", "a"])
    assert ajive(blocks, resamples=100).ranks == {("a", "b"): 2, ("a",): 1}


@pytest.mark.parametrize("related", [True, False])
def test_one_feature_of_outsize_variance_does_not_hide_the_signal(related):
    blocks, truth = planted_blocks(60, {"a": 100, "b": 30}, ["ab"])
    other = np.random.default_rng(0).standard_normal(60)
    blocks["b"]["b0"] = 15 * (truth["factor_0"] if related else other)
    assert ajive(blocks, resamples=100).facts["initial_ranks"]["b"] == (1 if related else 2)


def test_weak_signal_is_not_cut_in_the_middle_of_the_noise():
    blocks, _ = planted_blocks(200, {"a": 200, "b": 200}, ["ab", "a", "b"], noise=3)
    result = ajive(blocks, resamples=100)
    assert result.details["ranks"]["rank_at_skip_1"].min() > 50
    assert result.ranks == {("a", "b"): 1, ("a",): 1, ("b",): 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ranks": 40}, "40 for block 'a'; choose 1 to 18"),
        ({"ranks": [2, 2]}, "one for each of a, b, c"),
        ({"ranks": {"d": 2}}, "no block 'd'"),
        ({"ranks": 3, "joint_rank": 4}, "choose 0 to 3"),
    ],
)
def test_ranks_that_do_not_fit_name_the_range(settings, message):
    with pytest.raises(DataError, match=message):
        ajive(planted_blocks(20, WIDTHS, ["abc"])[0], **settings)
