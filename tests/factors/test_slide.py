from collections import Counter

import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import DataError
from omicsweave.factors import slide
from tests.planted import planted_blocks
from tests.support import load_block

STRUCTURE = ["abc", "abc", "ab", "ac", "bc", "a", "a", "b", "c", "c"]


@pytest.mark.parametrize("widths", [(100, 100, 100), (500, 200, 50)])
def test_recovers_joint_partly_shared_and_individual_ranks(widths):
    blocks, _ = planted_blocks(100, dict(zip("abc", widths, strict=True)), STRUCTURE)
    result = slide(blocks)
    assert result.ranks == Counter(map(tuple, STRUCTURE))
    np.testing.assert_allclose(result.scores.T @ result.scores, np.eye(10), atol=1e-10)
    for factor, active in result.structure["blocks"].items():
        used = (result.loadings[factor] != 0).groupby("block").any()
        assert tuple(used.index[used]) == active


def test_recovers_the_stored_cohorts_ranks():
    blocks = {name: load_block("synthetic_factors", name) for name in ("expr", "mirna", "prot")}
    assert list(slide(blocks).ranks.values()) == [2, 2, 1, 2]


def test_a_small_block_of_noise_does_not_end_the_search():
    blocks, _ = planted_blocks(100, {"a": 1000, "b": 1000, "c": 12}, ["ab", "a"], noise=4)
    assert slide(blocks).ranks == {("a", "b"): 1, ("a",): 1}


def test_sparse_loadings_keep_the_features_that_carry_the_factor():
    settings = (80, {"a": 100, "b": 100}, ["ab"])
    blocks, _ = planted_blocks(*settings, density=0.2, noise=0.3)
    kept = slide(blocks, sparsity=0.9).loadings.loc["a", "joint_1"] != 0
    carriers = planted_blocks(*settings, density=0.2, noise=0)[0]["a"].std() > 0
    assert kept.sum() == 10
    assert carriers[kept].all()


def test_a_patients_repeated_samples_do_not_pass_for_structure():
    once, _ = planted_blocks(30, {"a": 100, "b": 100}, ["ab"])
    blocks = {
        name: block.iloc[np.arange(90) // 3].reset_index(drop=True) for name, block in once.items()
    }
    patients = pd.Series(np.arange(90) // 3)
    assert slide(blocks, max_rank=15).scores.shape[1] > 10
    assert slide(blocks, patients=patients).scores.shape[1] <= 3


def test_settings_that_do_not_fit_name_the_range():
    blocks, _ = planted_blocks(12, {"a": 30, "b": 30}, ["ab"])
    with pytest.raises(DataError, match="choose 1 to 7"):
        slide(blocks, max_rank=8)
    with pytest.raises(DataError, match="choose at most 6"):
        slide(blocks, folds=10)
