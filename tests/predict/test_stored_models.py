"""Models of format 1 keep opening, and predicting the same.

Users hold such files, so never regenerate these: a change that breaks them needs a new format.
"""

from pathlib import Path

import pandas as pd
import pytest

from omicsweave.cli import main
from tests.support import read_result

STORED = Path(__file__).parent / "stored"
MODELS = ["ensemble", "risk_model", "diablo", "logistic", "forest", "ajive", "mofa"]


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_as_it_did(name, tmp_path):
    words = ["predict", STORED / name, STORED / "new/config.yaml", "--outdir", tmp_path]
    assert main(list(map(str, words))) == 0
    expected = read_result(STORED / name / "expected.tsv")
    made = read_result(tmp_path / ("predictions.tsv" if "confidence" in expected else "scores.tsv"))
    pd.testing.assert_frame_equal(made[expected.columns], expected, atol=1e-8, rtol=1e-6)
