import numpy as np
import pytest

from omicsweave.errors import DataError, DataWarning
from omicsweave.factors import mofa
from omicsweave.factors.methods.mofa import views as mofa_views
from omicsweave.factors.methods.mofa.fit import Fit, Schedule
from omicsweave.factors.methods.mofa.method import TOLERANCES
from omicsweave.factors.methods.mofa.model import posterior_scores
from omicsweave.factors.methods.mofa.views import BinaryView, GaussianView, sample_sums
from omicsweave.factors.reading import match_factors
from tests.planted import planted_blocks
from tests.support import load_block

TEN = ["abc", "abc", "ab", "ac", "bc", "a", "a", "b", "c", "c"]
WIDTHS = dict.fromkeys("abc", 120)


def replay(stored):
    """Run the updates from mofapy2's start for as many iterations as it did."""
    start, views = stored.table("initial_factors"), []
    for block, kind in zip(
        stored.blocks.values(), stored.run["parameters"]["likelihoods"], strict=True
    ):
        values = block.loc[start.index].to_numpy()
        if kind == "bernoulli":
            views.append(BinaryView(values, slice(None), np.zeros(values.shape[1]), False))
        else:
            views.append(GaussianView(values - np.nanmean(values, axis=0), slice(None)))
    fit = Fit(views, start.to_numpy().T, 1.0, sparsity=True)
    fit.run(Schedule(stored.run["runs"][0]["iterations"], tolerance=0))
    return fit, (stored.table("r2").max() > 0.01).to_numpy()


@pytest.mark.parametrize("cohort", ["synthetic_factors", "breast_jive"])
def test_gaussian_updates_equal_mofapy2s(reference, cohort):
    stored = reference("mofa", cohort)
    fit, active = replay(stored)
    np.testing.assert_allclose(
        fit.z.T[:, active], stored.table("factors").loc[:, active], atol=1e-5
    )
    expected = stored.table("elbo")["elbo"].iloc[1:]
    bounds = {iteration: bound for iteration, bound, _ in fit.trace}
    np.testing.assert_allclose([bounds[iteration] for iteration in expected.index], expected, 1e-6)
    for name, (w, _) in zip(stored.blocks, fit.weights(), strict=True):
        expected = stored.table(f"weights_{name}").loc[:, active]
        np.testing.assert_allclose(w.T[:, active], expected, rtol=1e-3, atol=1e-7)


def test_variance_explained_equals_mofapy2s(reference, monkeypatch):
    stored = reference("mofa", "synthetic_factors")
    monkeypatch.setitem(TOLERANCES, "slow", 0)
    start = {"initial": stored.table("initial_factors"), "scaled_start": False}
    with pytest.warns(DataWarning, match="had not converged"):
        result = mofa(
            stored.blocks, **start, min_variance=0, convergence="slow", max_iterations=999
        )
    ours = result.variance.pivot(index="block", columns="factor", values="variance_explained")
    expected = stored.table("r2").loc[ours.index]
    np.testing.assert_allclose(np.sort(ours), np.sort(expected), atol=1e-4)


def test_binary_updates_equal_mofapy2s(reference):
    stored = reference("mofa", "cll")
    fit, active = replay(stored)
    expected = stored.table("factors").loc[:, active]
    ours = expected * 0 + fit.z.T[:, active]
    assert stored.least_correlation(ours, expected) > 0.999


@pytest.mark.parametrize("cohort", ["synthetic_factors", "breast_jive"])
def test_own_start_reaches_a_bound_at_least_as_high(reference, cohort):
    stored = reference("mofa", cohort)
    result, expected = mofa(stored.blocks, n_factors=10, min_variance=0), stored.run["runs"][0]
    assert result.facts["elbo"] >= expected["elbo"]
    assert (result.explained > np.array(expected["total_r2"]) - 0.02).all()


def test_finds_ighv_and_trisomy_12_in_cll():
    blocks = {name: load_block("cll", name) for name in ("drugs", "mutations")}
    result = mofa(blocks)
    leading = result.loadings.loc["mutations"].abs().idxmax()
    for marker, floor in (("IGHV", 0.6), ("trisomy12", 0.35)):
        factors = result.scores[leading.index[leading == marker]]
        assert factors.corrwith(blocks["mutations"][marker]).abs().max() > floor


@pytest.mark.parametrize("sparsity", [True, False])
def test_finds_ten_factors_from_twenty_with_gaps(sparsity):
    blocks, truth = planted_blocks(100, WIDTHS, TEN, missing=0.3)
    result = mofa(blocks, n_factors=20, sparsity=sparsity)
    assert result.scores.shape[1] == 10
    assert match_factors(truth, result.scores)["r_squared"].min() > 0.9
    assert (np.diff(result.details["elbo"]["elbo"]) > 0).all()
    assert ("inclusion" in result.details) == sparsity
    if sparsity:
        assert sorted(map("".join, result.structure["blocks"])) == sorted(TEN)


@pytest.mark.parametrize(("n", "width"), [(8, 300), (20, 2000), (200, 20)])
def test_tiny_or_narrow_noise_has_no_factor(n, width):
    assert mofa(planted_blocks(n, {"a": width, "b": width}, [])[0]).scores.shape == (n, 0)


def test_converges_on_binary_blocks_that_are_mostly_missing():
    widths = {"a": 200, "b": 200}
    blocks, truth = planted_blocks(300, widths, ["ab"] * 3, binary="ab", missing=0.8)
    result = mofa(blocks, n_factors=6)
    assert result.facts["converged"]
    assert (np.diff(result.details["elbo"]["elbo"]) > 0).all()
    assert match_factors(truth, result.scores)["r_squared"].min() > 0.6
    filled = result.impute(blocks)["a"]
    assert filled.mean(axis=None) == pytest.approx(blocks["a"].mean(axis=None), abs=0.02)


@pytest.mark.parametrize("intercepts", [True, False])
def test_binary_blocks_keep_their_rates_and_their_scores(intercepts):
    blocks, _ = planted_blocks(150, {"a": 60, "b": 40}, ["ab"], binary="b")
    result = mofa(blocks, n_factors=3, intercepts=intercepts)
    predicted = result.impute({"a": blocks["a"]})["b"]
    np.testing.assert_allclose(predicted.mean(), blocks["b"].mean(), atol=0.01)
    np.testing.assert_allclose(result.project(blocks), result.scores, atol=1e-7)
    assert result.explained["b"] > 0.03


def test_few_gaps_give_the_same_fit_by_either_route(monkeypatch):
    blocks, _ = planted_blocks(60, WIDTHS, ["abc", "a"], missing=0.02)
    dense = mofa(blocks, n_factors=4)
    monkeypatch.setattr(mofa_views, "SMALL", 0)
    np.testing.assert_allclose(mofa(blocks, n_factors=4).scores, dense.scores, atol=1e-8)


def test_the_units_of_a_block_do_not_matter():
    blocks, _ = planted_blocks(50, WIDTHS, ["abc", "a", "b"])
    rescaled = blocks | {"a": blocks["a"] * 1e-6 + 5, "b": blocks["b"] * 1e4}
    np.testing.assert_allclose(mofa(rescaled).scores.abs(), mofa(blocks).scores.abs(), atol=1e-6)


def test_one_block_is_enough_and_a_constant_one_is_left_out():
    blocks, _ = planted_blocks(50, {"a": 80, "b": 20}, ["a", "a"])
    with pytest.warns(DataWarning, match="block 'b' varies"):
        result = mofa(blocks | {"b": blocks["b"] * 0})
    assert result.ranks == {("a",): 2}


def test_bad_input_is_named():
    blocks, _ = planted_blocks(10, {"a": 30}, ["a"])
    with pytest.raises(DataError, match="choose 1 to 9"):
        mofa(blocks, n_factors=10)
    with pytest.raises(DataError, match="must be 0, 1 or missing"):
        mofa(blocks, likelihoods={"a": "bernoulli"})
    blocks["a"].iloc[2, 3] = np.inf
    with pytest.raises(DataError, match="sample 's00002', feature 'a3'"):
        mofa(blocks)


@pytest.mark.parametrize("missing", [0.0, 0.01])
def test_the_genes_of_one_segment_count_once_and_each_keeps_a_loading(missing):
    rng = np.random.default_rng(0)
    blocks = planted_blocks(60, {"a": 100, "b": 30}, ["ab", "a"])[0]
    genes = blocks["b"].iloc[:, np.repeat(np.arange(30), 20)].set_axis(range(600), axis=1)
    genes = genes * rng.uniform(0.8, 1.2, 600) + rng.normal(0, 0.05, genes.shape)
    blocks["b"] = genes.mask(rng.random(genes.shape) < missing)
    result = mofa(blocks)
    assert result.ranks == {("a", "b"): 1, ("a",): 1}
    assert 25 <= result.facts["merged_features"]["b"] <= 45
    slopes = genes.apply(result.scores["factor_1"].cov)
    assert result.loadings.loc["b", "factor_1"].corr(slopes) > 0.95
    np.testing.assert_allclose(result.project(blocks), result.scores, atol=1e-8)


@pytest.mark.parametrize("strength", [0.3, 4.0])
def test_scores_from_binary_values_solve_the_bounds_equations(strength):
    rng = np.random.default_rng(0)
    w, offsets = strength * rng.normal(size=(3, 60)), rng.normal(-2, 2, 60)
    y = 1.0 * (rng.normal(size=(40, 3)) @ w + offsets + rng.logistic(size=(40, 60)) > 0)
    view = BinaryView(np.where(rng.random(y.shape) < 0.2, np.nan, y), slice(None), offsets, True)
    z = posterior_scores([view], [(w, w**2 + 0.01)], 40)
    pull, square, cross = sample_sums([(view, (w, w**2 + 0.01))], 3, 40)
    exact = np.linalg.solve(cross.T + (1 + square.T[:, :, None]) * np.eye(3), pull.T[:, :, None])
    np.testing.assert_allclose(z.T, exact[:, :, 0], atol=1e-4)
