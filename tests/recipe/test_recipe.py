"""A recipe learns from the training samples alone, and applies to any others."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block
from omicsweave.errors import DataError
from omicsweave.io.model import load_model, save_model
from omicsweave.prepare.recipe import FittedRecipe, fit_recipe, most_variable


def block_of(values, kind="expression", **fields):
    frame = pd.DataFrame(values).rename(index="s{}".format, columns="f{}".format).astype(float)
    return Block("b", kind, frame, pd.DataFrame(index=frame.columns), **({"filter": {}} | fields))


def structured(n=40, p=30):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + 0.2 * rng.normal(size=(n, p)) + 5


@pytest.mark.parametrize(("features", "kept"), [(12_042, 3_011), (22_977, 5_744)])
def test_top_variance_keeps_the_published_counts(features, kept):
    assert len(most_variable(np.arange(1.0, features + 1), share=0.25)) == kept


def test_the_blocks_filter_overrides_the_methods_cap():
    recipe = Recipe(max_features=5)
    counts = [
        len(fit_recipe(block_of(structured(), filter=rule), recipe).features)
        for rule in ({}, {"top_variance": 0.5}, False)
    ]
    assert counts == [5, 15, 30]


def test_held_out_samples_do_not_reach_the_fit_or_each_other():
    values = structured()
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    altered = values.copy()
    altered[31:] = 100 * altered[31:] + 7
    outputs = []
    for block in (block_of(values), block_of(altered)):
        fitted = fit_recipe(block, Recipe(max_features=20, scale=True), block.values.index[:30])
        outputs.append(fitted.apply(block).iloc[:31])
    pd.testing.assert_frame_equal(*outputs)
    assert np.isfinite(outputs[0]).all(axis=None)


def test_a_feature_that_is_constant_in_the_fold_is_left_out():
    values = structured()
    values[:, 0] = np.eye(40)[39]
    block = block_of(values)
    assert "f0" not in fit_recipe(block, Recipe(), block.values.index[:30]).features
    with pytest.raises(DataError, match="No feature of block 'b' varies"):
        fit_recipe(block_of(np.ones((5, 3))), Recipe())


def test_a_saved_recipe_estimates_features_that_a_new_cohort_lacks(tmp_path):
    block = block_of(structured())
    fitted = fit_recipe(block, Recipe(), block.values.index[:30], for_new_data=True)
    save_model(fitted.state(), tmp_path)
    new = block.values.iloc[30:, :4:-1].assign(extra=1.0)
    applied = FittedRecipe.from_state(load_model(tmp_path)).apply(
        Block("b", "expression", new, new.T)
    )
    assert list(applied.columns) == list(block.values.columns)
    assert (applied - block.values.iloc[30:]).abs().max(axis=None) < 1


def test_each_kind_gets_its_transform():
    betas = block_of([[0.5, 0.2], [0.8, 0.0], [0.2, 1.0]], "methylation")
    np.testing.assert_allclose(fit_recipe(betas, Recipe()).apply(betas)["f0"], [0, 2, -2])

    levels = block_of([[0], [1], [np.nan], [1]], "categorical", preparation={"levels": ["a", "b"]})
    indicators = fit_recipe(levels, Recipe()).apply(levels)
    assert indicators.to_dict("list") == {"f0=a": [1, 0, 0, 0], "f0=b": [0, 1, 1, 1]}

    raw = block_of([[3, 9], [5, 1], [8, 2]]).values
    counts = block_of(np.log2(raw.to_numpy()), "counts", layers={"counts": raw})
    assert fit_recipe(counts, Recipe(counts=True, scale=True)).apply(counts).equals(raw)
