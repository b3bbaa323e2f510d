import json

import numpy as np
import pandas as pd
import pytest

from tests.support import load_block, material


class Reference:
    """An original tool's run on a stored cohort."""

    def __init__(self, tool, cohort):
        self.folder = material(f"reference/{tool}/{cohort}")
        self.run = json.loads((self.folder / "run.json").read_text())
        self.blocks = {name: load_block(cohort, name) for name in self.run["input"]}

    def table(self, name, index_col=0):
        return pd.read_csv(self.folder / f"{name}.tsv", sep="\t", index_col=index_col)

    @staticmethod
    def least_correlation(ours, theirs):
        """Compare column by column, matching rows by name."""
        assert ours.shape[1] == theirs.shape[1]
        theirs = theirs.set_axis(ours.columns, axis=1)
        return np.abs(ours.corrwith(theirs).to_numpy()).min()


@pytest.fixture
def reference():
    return Reference
