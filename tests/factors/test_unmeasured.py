"""A factor says nothing of the samples that lack its blocks."""

import numpy as np
import pandas as pd

from tests.support import read_result, run_steps


def test_a_skewed_factor_of_one_block_is_not_tied_to_having_that_block(tmp_path):
    rng = np.random.default_rng(0)
    samples = [f"s{i}" for i in range(200)]
    scores = {"rna": rng.normal(size=200), "protein": rng.exponential(size=200) ** 2}
    blocks = {}
    for name, score in scores.items():
        values = np.outer(rng.normal(size=40), score) + rng.normal(size=(40, 200))
        table = pd.DataFrame(values, columns=samples).rename(index=f"{name}{{}}".format)
        table.iloc[:, : 200 if name == "rna" else 120].to_csv(tmp_path / f"{name}.tsv", sep="\t")
        blocks[name] = {"path": f"{name}.tsv", "kind": "continuous"}
    folder = run_steps(tmp_path, {"cohorts": {"c": {"blocks": blocks, "methods": ["mofa"]}}}) / "c"
    assert sorted(read_result(folder / "mofa" / "factors.tsv")["blocks"]) == ["protein", "rna"]
    tests = read_result(folder / "mofa" / "associations.tsv").query("variable == 'has protein'")
    assert len(tests) == 1
    assert tests["q_value"].min() > 0.05
