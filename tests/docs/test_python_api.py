"""The worked example runs as written, and methods take MuData and AnnData objects."""

import re
from types import SimpleNamespace

import pandas as pd

from omicsweave.factors import ajive
from omicsweave.subtypes import snf
from tests.support import REPOSITORY, load_block


def test_the_worked_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (REPOSITORY / "docs" / "python.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL)), names)
    assert (names["subtypes"].k, names["subtypes"].summary["stable"]) == (3, True)
    planted = names["cohort"].truth["drivers"].query("role == 'focal_driver'").index
    assert set(names["drivers"].top(3)) <= set(planted)
    assert 0.5 < names["classifier"].score("auc") <= 1
    assert all("C2" in (tmp_path / name).read_text() for name in ("survival.svg", "factors.svg"))


def test_objects_shaped_like_mudata_and_anndata_give_the_same_result():
    blocks = {name: load_block("synthetic_subtypes", name) for name in ("mrna", "protein")}
    annotated = {name: SimpleNamespace(to_df=block.copy) for name, block in blocks.items()}
    multimodal = SimpleNamespace(mod=annotated)
    pd.testing.assert_frame_equal(snf(multimodal, k=3).clusters, snf(blocks, k=3).clusters)
    pd.testing.assert_frame_equal(ajive(multimodal).scores, ajive(blocks).scores)
    assert snf(annotated["mrna"], k=3).labels.equals(snf(blocks["mrna"], k=3).labels)
