import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from omicsweave.cli import main
from omicsweave.io.prepared import load_cohort
from omicsweave.quality.block_agreement import agreements
from omicsweave.quality.checks import assess, findings
from omicsweave.quality.swaps import find_swaps
from tests.prepare.helpers import names, prepare, sheet_of, table
from tests.support import material, read_result, run_steps, write_config

SKIPPED = ("check_annotation", "report")


def linked(features=150, samples=40, blocks=3):
    """Return blocks that follow one signal per gene and sample."""
    rng, shape = np.random.default_rng(0), table(features, samples) * 0
    signal = rng.normal(size=shape.shape)
    return [shape + 8 + signal + 0.7 * rng.normal(size=shape.shape) for _ in range(blocks)]


def troubles(folder, tables, sheet=None, **keys):
    blocks = {name: (values, "expression") for name, values in zip("abc", tables, strict=False)}
    cohort = prepare(folder, blocks, sheet, **keys)
    return [text for text, level in findings(cohort, assess(cohort)) if level != "result"]


def swapped(values, one="S3", other="S17"):
    return values.rename(columns={one: other, other: one})


def test_clean_and_unrelated_blocks_raise_no_alarm(tmp_path):
    assert not troubles(tmp_path, linked())
    cohort = prepare(
        tmp_path, {name: (table(3000, 40, seed), "expression") for seed, name in enumerate("ab")}
    )
    assert not agreements(cohort)


def test_a_swap_is_named_with_its_block(tmp_path):
    a, b, c = linked()
    (text,) = troubles(tmp_path, [a, swapped(b), c])
    assert "'S3'" in text and "'S17'" in text and "swapped in b, against a, c" in text
    assert "swapped in a or b" in troubles(tmp_path, [a, swapped(b)])[0]
    one_person = sheet_of(names(40), who=[name if name != "S17" else "S3" for name in names(40)])
    assert not any(
        "swapped" in text for text in troubles(tmp_path, [a, swapped(b)], one_person, patient="who")
    )


def test_blocks_without_common_genes_are_compared_too(tmp_path):
    a, b = linked(samples=80, blocks=2)
    assert "swapped" in troubles(tmp_path, [a, swapped(b).rename(index=str.upper)])[0]


def test_a_ring_of_three_and_a_wrong_name_point_to_the_true_owners(tmp_path):
    a, b, c = linked()
    ring = b.rename(columns={"S1": "S2", "S2": "S3", "S3": "S1"}).drop(columns="S9")
    cohort = prepare(
        tmp_path,
        {
            "a": (a, "expression"),
            "b": (ring.rename(columns={"S8": "S9"}), "expression"),
            "c": (c, "expression"),
        },
    )
    found = find_swaps(agreements(cohort), cohort)
    assert dict(zip(found["sample"], found["partner"], strict=True)) == {
        "S2": "S1",
        "S3": "S2",
        "S1": "S3",
        "S9": "S8",
    }
    assert set(found["blocks"]) == {"b"}


@pytest.mark.parametrize("name", ["acc_tcga", "gbm_drivers"])
def test_a_swap_is_named_in_real_tumours(tmp_path, name):
    folder = material(f"data/{name}")
    kinds = {"mrna": "expression", "cn_segmented": "copy_number", "methylation": "methylation"}
    paths = {block: folder / f"{block}.tsv.gz" for block in kinds}
    cohort = prepare(
        tmp_path, {b: (str(path), kinds[b]) for b, path in paths.items() if path.exists()}
    )
    assert find_swaps(agreements(cohort), cohort).empty
    one, other = cohort.tumours[[10, 40]]
    mrna = replace(
        cohort.blocks["mrna"], values=swapped(cohort.blocks["mrna"].values.T, one, other).T
    )
    cohort = replace(cohort, blocks={**cohort.blocks, "mrna": mrna})
    (found,) = find_swaps(agreements(cohort), cohort).itertuples()
    assert {found.sample, found.partner} == {one, other}


def test_duplicates_outliers_and_offsets_are_named(tmp_path):
    (a,) = linked(blocks=1)
    rng = np.random.default_rng(1)
    (text,) = troubles(tmp_path, [a.assign(S5=a["S6"] + rng.normal(0, 0.2, 150))])
    assert "'S5' and 'S6' are near-identical" in text
    (text,) = troubles(tmp_path, [a.assign(S7=rng.normal(8, 4, 150))])
    assert "'S7' (far from the others)" in text
    assert "follows each sample's mean" in " ".join(
        troubles(tmp_path, [a + rng.uniform(-2, 2, 40)])
    )


def test_sex_is_judged_by_signals_that_are_present(tmp_path):
    male = np.arange(40) % 2 == 1
    (a,) = linked(blocks=1)
    a = a.rename(index={"f1": "RPS4Y1", "f2": "DDX3Y", "f3": "XIST"})
    a.iloc[:2] = 0.3 * a.iloc[:2] + 8 * male
    a.iloc[2] = 0.3 * a.iloc[2] + 8 * ~male
    a.iloc[:2, 3] = 2.0  # A male tumour that lost Y.
    recorded = np.where(male, "M", "Female")
    recorded[:2] = ["M", "Female"]
    sheet = sheet_of(names(40), Gender=recorded)
    first, second = troubles(tmp_path, [a], sheet)
    assert "'S1' is recorded as male but looks female in a. It may be swapped with 'S2'" in first
    assert "'S2' is recorded as female but looks male" in second

    beta = table(names(50, "cg"), 40, low=0, high=0.15) + 0.4 * ~male
    keys = {"positions": pd.DataFrame({"chr": "X", "pos": 1}, beta.index)}
    sex = assess(prepare(tmp_path, {"beta": (beta, "methylation", keys)}, sheet)).sex
    assert sex["sample"][sex["mismatch"]].tolist() == ["S1"]


def study(folder, tables, sheet, **keys):
    folder.mkdir(exist_ok=True)
    sheet.to_csv(folder / "sheet.csv")
    blocks = {}
    for name, (values, kind, *more) in tables.items():
        values.to_csv(folder / f"{name}.csv")
        blocks[name] = {"path": f"{name}.csv", "kind": kind, **(more[0] if more else {})}
    return {"cohorts": {"c": {"samples": "sheet.csv", "blocks": blocks, "methods": [], **keys}}}


def test_check_and_the_report_both_name_a_swap_and_names_stay_text(tmp_path, capsys):
    odd = {"S3": "<script>alert(1)</script>", "S17": "=1+1", "S4": "a; b $(x)"}
    a, b = (values.rename(columns=odd) for values in linked(blocks=2))
    tables = {
        "a": (a, "expression", {"batch": "run"}),
        "b": (swapped(b, odd["S3"], "=1+1"), "expression"),
    }
    sheet = sheet_of(a.columns, run=["$x^", "_y"] * 20, age=range(40))
    config = study(tmp_path, tables, sheet)
    outdir = run_steps(tmp_path, config, skip=SKIPPED[:1])
    page = (outdir / "report.html").read_text()
    assert "<script>alert" not in page and page.index("seem to be swapped") < page.index(
        "What went in"
    )
    assert set(read_result(outdir / "c/quality/swaps.tsv").iloc[0, :2]) == {odd["S3"], "'=1+1"}
    assert odd["S4"] in load_cohort(outdir / "c/prepared").tumours

    capsys.readouterr()
    config["cohorts"]["c"]["methods"] = {"snf": {"k": 3}, "igc": {}}
    assert main(["check", str(write_config(tmp_path, config))]) == 0
    printed = capsys.readouterr().out
    assert "serious: Samples '<script>" in printed and "snf: will run on a, b" in printed
    assert "igc: will be skipped" in printed and "first read the 1 serious finding" in printed
    config["cohorts"]["c"]["methods"] = {"snf": {"k": 40}}
    assert main(["check", str(write_config(tmp_path, config))]) == 1
    assert "k is 40, but there are 40" in capsys.readouterr().out
    config["cohorts"]["c"]["blocks"]["a"]["kind"] = "methylation"
    assert main(["check", str(write_config(tmp_path, config))]) == 1
    assert "a.csv: the value" in capsys.readouterr().err


def test_check_simulates_but_does_not_download(tmp_path, capsys):
    blocks = {"a": {"simulate": "counts", "kind": "counts"}}
    cohort = {
        "simulation": {"n_samples": 20, "n_genes": 100, "blocks": ["counts"]},
        "blocks": blocks,
    }
    config = {"cohorts": {"c": cohort}, "downloads": {"cache": "cache"}}
    assert main(["check", str(write_config(tmp_path, config))]) == 0
    blocks["a"] = {"url": "http://127.0.0.1:9/counts.tsv", "kind": "counts"}
    assert main(["check", str(write_config(tmp_path, config))]) == 1
    assert "`check` uses no network. Run `omicsweave fetch" in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("samples", [2, 3, 13])
def test_the_section_is_whole_for_tiny_and_odd_blocks(tmp_path, samples):
    gappy = table(40, samples).mask(table(40, samples, 1) > 9)
    tables = {
        "one": (table(1, samples), "continuous", {"batch": "run"}),
        "gappy": (gappy, "expression", {"batch": "run"}),
        "few": (table(12, 2), "continuous"),
        "levels": (table(3, samples).map(lambda x: f"level {x:.0f}"), "categorical"),
    }
    sheet = sheet_of(
        names(samples),
        run=np.arange(samples) % 2,
        tissue=["normal", *"t" * (samples - 1)],
        empty=None,
    )
    outdir = run_steps(tmp_path, study(tmp_path, tables, sheet, label="empty"), skip=SKIPPED)
    section = json.loads((outdir / "c/quality/section.json").read_text())
    assert section["items"][-1]["name"] == "identifier_counts"


def test_the_batch_figure_shows_a_batch_that_lies_beyond_the_first_components(tmp_path):
    rng, run = np.random.default_rng(0), np.arange(60) % 2
    causes = np.column_stack([3 * rng.normal(size=(60, 2)), run])
    values = causes @ rng.normal(size=(3, 200)) + 0.3 * rng.normal(size=(60, 200))
    block = pd.DataFrame(values.T).add_prefix("S").rename(index=lambda i: f"f{i}")
    tables = {"a": (block, "continuous", {"batch": "run"})}
    config = study(tmp_path, tables, sheet_of(block.columns, run=np.array(["p", "q"])[run]))
    points = read_result(run_steps(tmp_path, config, SKIPPED) / "c/quality/figures/batch_a.tsv")
    before = points[points["when"] == "before"]
    assert before["components"].iloc[0].startswith("PC3")
    assert abs(before["x"].corr(before["sample"].str[1:].astype(int) % 2)) > 0.9


@pytest.mark.parametrize("wrong", [0, 1])
def test_the_report_draws_sex_and_says_whether_it_fits_the_record(tmp_path, wrong):
    male = np.arange(40) % 2 == 1
    (a,) = linked(blocks=1)
    a = a.rename(index={"f1": "RPS4Y1", "f2": "DDX3Y", "f3": "XIST"})
    a.iloc[:3] = 0.3 * a.iloc[:3] + 8 * np.array([male, male, ~male])
    recorded = np.where(male | (np.arange(40) < wrong), "male", "female")
    recorded[-1] = ""
    config = study(tmp_path, {"a": (a, "expression")}, sheet_of(names(40), sex=recorded))
    quality = run_steps(tmp_path, config, skip=SKIPPED) / "c/quality"
    said = (quality / "section.json").read_text()
    assert ("No sample contradicts" in said, "Sex mismatch" in said) == (not wrong, wrong)
    assert "not recorded" in (quality / "figures/sex.svg").read_text()
