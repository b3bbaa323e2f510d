import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omicsweave.errors import DataError
from omicsweave.factors import mcia
from tests.planted import planted_blocks
from tests.support import load_block, material


def test_equals_omicade4():
    blocks = {name: load_block("synthetic_factors", name) for name in ("expr", "mirna", "prot")}
    folder = material("reference/mcia/synthetic_factors")
    scores, squares, rv = (
        pd.read_csv(folder / f"{n}.tsv", sep="\t") for n in ("SynVar", "cov2", "RV")
    )
    result = mcia(blocks, n_factors=5)
    ours = result.scores.loc[scores.index].to_numpy()
    assert_allclose(ours * np.sign(np.sum(ours * scores.to_numpy(), axis=0)), scores, atol=1e-6)
    assert_allclose(result.details["coinertia"].T, squares, rtol=1e-5)
    assert_allclose(result.facts["eigenvalues"], squares.sum(), rtol=1e-5)
    # omicade4 leaves the features' weights out of its RV coefficients.
    assert_allclose(result.details["rv"]["rv"], rv.to_numpy()[np.triu_indices(3, 1)], atol=0.03)


@pytest.mark.parametrize("scaling", ["correspondence", "centred", "standardised"])
def test_unrelated_variation_of_two_blocks_is_not_called_shared(scaling):
    blocks, truth = planted_blocks(100, {"a": 130, "b": 110}, ["ab", "a", "b"], noise=0.7)
    result = mcia(blocks, scaling=scaling)
    assert result.ranks[("a", "b")] == 1
    assert abs(result.scores["factor_1"].corr(truth["factor_0"])) > 0.9


def test_more_factors_than_the_blocks_hold_are_refused():
    blocks = planted_blocks(30, {"a": 4, "b": 3}, ["ab"])[0]
    with pytest.raises(DataError, match="choose 1 to 4"):
        mcia(blocks, n_factors=6, scaling="centred")
