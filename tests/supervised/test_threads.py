"""Folds on two threads give what they give on one."""

import pandas as pd
import pytest

from omicsweave.simulate.cohort import simulate_cohort
from omicsweave.supervised import diablo, ensemble, risk_model


@pytest.mark.parametrize("method", [ensemble, risk_model, diablo])
def test_the_result_does_not_depend_on_the_threads(method):
    cohort = simulate_cohort(n_samples=60, n_normals=0, n_genes=100, missing_assays=0)
    blocks = {name: cohort.blocks[name] for name in ("expression", "methylation")}
    sheet = cohort.sheets["samples"]
    survival = pd.DataFrame({"time": sheet["os_days"], "event": sheet["os_event"]})
    outcome = survival if method is risk_model else sheet["response"]
    one, two = (method(blocks, outcome, repeats=1, threads=threads) for threads in (1, 2))
    for table in ("predictions", "performance", "features"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(two, table), rtol=1e-8)
