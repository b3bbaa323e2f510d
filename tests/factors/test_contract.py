"""What every factor method promises."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omicsweave.config.methods import METHODS
from omicsweave.errors import DataError, DataWarning
from omicsweave.factors import project
from omicsweave.io.model import load_model, save_model
from tests.planted import planted_blocks

NAMES = ["mofa", "ajive", "jive", "disco", "o2pls", "slide", "mcia"]


@pytest.fixture(params=NAMES)
def method(request):
    return METHODS[request.param].function


@pytest.fixture(scope="module")
def cohort():
    """Sixty samples to fit, forty new ones, and the truth."""
    blocks, truth = planted_blocks(100, {"a": 130, "b": 110}, ["ab", "ab", "a", "b"], noise=0.7)
    blocks["a"] += 10
    old, new = (
        {k: b.iloc[part] for k, b in blocks.items()} for part in (slice(60), slice(60, None))
    )
    return old, new, truth


def test_order_of_samples_does_not_matter_and_input_is_untouched(method, cohort):
    blocks = cohort[0]
    shuffled = {
        name: b.sample(frac=1, random_state=i) for i, (name, b) in enumerate(blocks.items())
    }
    before = shuffled["a"].copy()
    result, again = method(blocks), method(shuffled)
    assert set(result.structure["part"]) == {"joint", "individual"}
    pd.testing.assert_frame_equal(again.scores.sort_index(), result.scores, atol=1e-8, rtol=0)
    pd.testing.assert_frame_equal(shuffled["a"], before)


def test_saved_model_gives_training_samples_their_scores(method, cohort, tmp_path):
    result = method(cohort[0])
    save_model(result.model.state(), tmp_path)
    reordered = {name: block.iloc[:7, ::-1] for name, block in cohort[0].items()}
    projected = project(load_model(tmp_path), reordered)
    pd.testing.assert_frame_equal(projected, result.scores.iloc[:7], atol=1e-8, rtol=0)


def test_an_absent_assay_is_predicted_from_the_other(method, cohort):
    training, new, _ = cohort
    result = method(training)
    joint = result.structure.index[result.structure["part"] == "joint"]
    alone = result.project({"b": new["b"]})
    assert alone[joint].corrwith(result.project(new)[joint]).min() > 0.9
    error = ((result.impute({"b": new["b"]})["a"] - new["a"]) ** 2).mean(axis=None)
    assert error < 0.7 * new["a"].var().mean()


def test_new_samples_need_most_of_the_features(method, cohort):
    result, block = method(cohort[0]), cohort[1]["a"]
    with pytest.warns(DataWarning, match="lacks 10 of the model's 130"):
        result.project({"a": block.iloc[:, 10:].assign(extra=1.0)})
    with pytest.raises(DataError, match="lacks 100"):
        result.project({"a": block.iloc[:, 100:]})
    with pytest.raises(DataError, match="Name the blocks as in training"):
        result.project({"c": block})


def test_pure_noise_is_a_result_without_factors(method):
    blocks, _ = planted_blocks(30, {"a": 200, "b": 90}, [])
    result = method(blocks)
    assert result.scores.shape == result.project(blocks).shape == (30, 0)
    assert result.variance.empty
    np.testing.assert_allclose(result.explained, 0)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.integers(3, 25),
    widths=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    rank=st.integers(0, 3),
    noise=st.sampled_from([0.0, 1e-9, 0.1, 1.0]),
    fault=st.sampled_from(["none", "same block", "repeated samples", "binary", "one outlier"]),
)
def test_degenerate_blocks_give_finite_results_or_a_data_error(n, widths, rank, noise, fault):
    structure = ["ab", "a", "b"][:rank]
    blocks, _ = planted_blocks(n, dict(zip("ab", widths, strict=True)), structure, noise=noise)
    if fault == "same block":
        blocks["b"] = blocks["a"]
    elif fault == "repeated samples":
        blocks = {k: b.iloc[np.arange(n) % 3].set_axis(b.index) for k, b in blocks.items()}
    elif fault == "binary":
        blocks["b"] = (blocks["b"] > 0).astype(float)
    elif fault == "one outlier":
        blocks["b"] = blocks["b"].mul(np.arange(n) == 0, axis=0)
    for name in NAMES:
        with warnings.catch_warnings(action="error"):
            warnings.simplefilter("ignore", DataWarning)
            try:
                result = METHODS[name].function(blocks)
            except DataError:
                continue
            assert np.isfinite(result.scores.to_numpy()).all(), name
            assert (result.variance["variance_explained"].abs() < 2).all(), name
            assert result.explained.between(-0.05, 1 + 1e-6).all(), name
