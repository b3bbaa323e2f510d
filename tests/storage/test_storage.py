"""Results are written whole, and read back as they were."""

import json

import numpy as np
import pandas as pd
import pytest

from omicsweave.blocks import as_blocks, match_samples, require_complete
from omicsweave.errors import DataError, DataWarning, InputError
from omicsweave.io.model import load_model, save_model
from omicsweave.io.output import atomic, read_table, text_columns, write_table


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.tsv", "old")]


def test_ids_come_back_as_text_and_numbers_in_full(tmp_path):
    table = pd.DataFrame(
        {
            "sample": ["007", "1e3", "None"],
            "note": ['a\t"b"', "=1+1", None],
            "p": [1 / 3, 1e-300, np.nan],
        }
    )
    write_table(table, tmp_path / "table.tsv")
    back = read_table(tmp_path / "table.tsv", text_columns(table))
    pd.testing.assert_frame_equal(back, table, rtol=1e-9, atol=0)
    assert (tmp_path / "table.tsv").read_text().endswith("None\tNA\tNA\n")


def test_a_model_comes_back_whole(tmp_path):
    save_model(
        {"trees": [{"weights": np.eye(2)}], "names": pd.Index(["a"]), "k": np.int64(3)}, tmp_path
    )
    model = load_model(tmp_path)
    assert (model["names"], model["k"]) == (["a"], 3)
    assert np.array_equal(model["trees"][0]["weights"], np.eye(2))


def test_a_damaged_newer_or_absent_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"holds no model\.json"):
        load_model(tmp_path)
    save_model({"weights": np.ones(3)}, tmp_path)
    description = (tmp_path / "model.json").read_text()
    (tmp_path / "model.json").write_text(description.replace("weights", "heights"))
    with pytest.raises(InputError, match="is damaged"):
        load_model(tmp_path)
    (tmp_path / "model.json").write_text(description)
    (tmp_path / "model.npz").write_bytes((tmp_path / "model.npz").read_bytes()[:-20])
    with pytest.raises(InputError, match="is damaged"):
        load_model(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="from a newer omicsweave"):
        load_model(tmp_path)


def test_blocks_are_matched_by_id():
    first = pd.DataFrame({"x": [1.0, 2, 3, 4]}, index=list("abcd"))
    with pytest.warns(DataWarning, match="1 sample lacks"):
        matched = match_samples({"first": first, "second": 10 * first.iloc[:0:-1]})
    assert matched["second"]["x"].tolist() == [20, 30, 40]
    with pytest.raises(DataError, match="share 0 samples"):
        match_samples({"first": first, "second": first.rename(index=str.upper)})
    with pytest.raises(DataError, match="repeats the samples 'a'"):
        as_blocks(first.iloc[[0, 0, 1]])
    with pytest.raises(DataError, match="sample 'b', feature 'x'"):
        require_complete({"first": first.replace(2.0, np.nan)})


def test_text_that_a_spreadsheet_would_run_stays_text_and_reads_back(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+cmd|x", "'=quoted", "-ve", "-1", "+", None]
    table = pd.DataFrame({"=name": cells, "value": range(-8, 0)})
    write_table(table, tmp_path / "t.tsv")
    written = [line.split("\t")[0] for line in (tmp_path / "t.tsv").read_text().splitlines()]
    assert written[:5] == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+cmd|x", "''=quoted"]
    assert written[5:] == ["-ve", "-1", "+", "NA"]
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.tsv", ["=name"]), table)
