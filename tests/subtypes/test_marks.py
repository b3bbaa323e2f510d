"""Clusters are described by their gains, losses and mutations, and groups get a whole section."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from omicsweave.cohort import Block, Cohort
from omicsweave.interpret.clinical import clinical_associations
from omicsweave.interpret.report.clinical import outlook, ties_in_words
from omicsweave.interpret.survival import cox_model
from omicsweave.subtypes.report.marks import descriptions, find_marks
from tests.subtypes.cohorts import ids, planted
from tests.support import read_result, read_summary, run_steps


def cohort_with(calls, arms):
    design = pd.DataFrame({"patient": calls.index, "normal": False, "time": np.nan}, calls.index)
    block = Block("mutations", "mutation", calls.astype(float), pd.DataFrame(index=calls.columns))
    return Cohort("c", {"mutations": block}, design[[]], design, scores={"arms": arms})


def test_marks_are_worded_as_in_a_paper():
    rng, first = np.random.default_rng(0), np.arange(80) < 42
    arms = pd.DataFrame(rng.normal(0, 0.03, (80, 4)), ids(80), ["3p", "3q", "6p", "6q"])
    arms.loc[first, ["3p", "3q"]] -= 0.6
    arms.loc[~first, "6p"] += 0.5
    calls = pd.DataFrame(rng.random((80, 30)) < 0.05, ids(80)).add_prefix("passenger")
    calls = calls.assign(
        BAP1=np.arange(80) < 16, EIF1AX=np.arange(80) >= 70, GNAQ=np.arange(80) % 2
    )
    marks = find_marks(cohort_with(calls, arms), pd.DataFrame({"C1": first, "C2": ~first}, ids(80)))
    assert descriptions(marks, {"C1": "low ALCAM", "G1": "high CD8A"}) == {
        "C1": ["chromosome 3 loss", "BAP1 mutated"],
        "C2": ["6p gain", "EIF1AX mutated"],
        "G1": ["high CD8A"],
    }


def test_passengers_do_not_name_a_hypermutated_group_and_chance_names_nothing():
    rng, many = np.random.default_rng(1), np.arange(100) < 25
    chance = np.where(many[:, None], 0.6, 0.03)
    calls = pd.DataFrame(rng.random((100, 60)) < chance, ids(100)).add_prefix("passenger")
    arms = pd.DataFrame(rng.normal(0, 0.3, (100, 2)), ids(100), ["1p", "1q"])
    sets = pd.DataFrame({"G1": many, "G2": np.arange(100) % 4 == 0}, ids(100))
    assert descriptions(find_marks(cohort_with(calls, arms), sets), {}) == {
        "G1": ["many mutations"]
    }


def run(folder, blocks, sheet, settings, **cohort):
    for name, block in blocks.items():
        block.add_prefix(f"{name}_").T.rename_axis("id").to_csv(folder / f"{name}.tsv", sep="\t")
    sheet.rename_axis("sample").to_csv(folder / "sheet.tsv", sep="\t")
    cohort |= {
        "samples": "sheet.tsv",
        "blocks": {name: {"path": f"{name}.tsv", "kind": "continuous"} for name in blocks},
        "methods": {"subtype_consensus": {"resamples": 5, "max_k": 3} | settings},
    }
    results = run_steps(folder, {"cohorts": {"c": cohort}}, ("quality", "report"))
    folder = results / "c" / "subtype_consensus"
    return folder, json.loads((folder / "section.json").read_text())


def test_a_group_gets_markers_survival_a_classifier_and_the_users_names(tmp_path):
    blocks, rng, inside = planted(120, k=2)[0], np.random.default_rng(2), np.arange(120) < 15
    for block in blocks.values():
        block.iloc[:15, :12] += 3
    sheet = pd.DataFrame({"months": rng.exponential(np.where(inside, 10, 50)), "dead": 1}, ids(120))
    settings = {"k": 2, "names": {"C2": "Basal", "G1": "EBV"}, "colours": {"Basal": "red"}}
    survival = {"time": "months", "event": "dead"}
    sheet["age"] = 60 - 8 * np.log(sheet["months"].mask(inside, sheet["months"] * 5))
    sheet["age"] += rng.normal(0, 8, 120)
    sheet.loc[ids(120)[70:], "age"] = np.nan
    folder, section = run(tmp_path, blocks, sheet, settings, survival=survival, covariates=["age"])

    groups = read_result(folder / "distinct_groups.tsv")
    assert groups.query("group == 'EBV'")["sample"].tolist() == ids(15).tolist()
    assert set(read_result(folder / "clusters.tsv")["cluster"]) == {"C1", "Basal"}
    assert section["facts"]["colours"]["Basal"] == "#ff0000"
    assert "#ff0000" in (folder / "figures" / "survival_curves.svg").read_text()
    markers = read_result(folder / "group_markers.tsv").query(
        "cluster == 'EBV' and block == 'block0'"
    )
    assert set(markers["feature"].head(12)) == {f"block0_{at}" for at in range(12)}
    ebv = read_result(folder / "group_survival.tsv").query("group == 'EBV'").iloc[0]
    assert 2 < ebv["lower"] < 5 < ebv["upper"] < 20
    adjusted = read_result(folder / "group_survival.tsv").query("group == 'EBV'").iloc[1]
    outcome = sheet.rename(columns={"months": "time", "dead": "event"})
    model = cox_model(sheet[["age"]].assign(EBV=1.0 * inside), outcome)
    assert adjusted["hazard_ratio"] == pytest.approx(model.terms["hazard_ratio"].iloc[1], rel=1e-4)
    assert "EBV" in (folder / "model.json").read_text()
    texts = " ".join(finding["text"] for finding in section["findings"])
    assert "EBV differs in survival, adjusted (worse" in texts
    assert "block0, block1 and block2 together (120 patients)" in texts
    assert any("Nature Methods" in citation for citation in section["facts"]["citations"])


@pytest.mark.parametrize("removed", [False, True])
def test_purity_is_named_first_and_can_be_removed(tmp_path, removed):
    rng = np.random.default_rng(3)
    purity = pd.Series(rng.uniform(0.2, 1, 80), ids(80), name="purity")
    blocks = {
        name: pd.DataFrame(
            np.outer(purity, rng.normal(0, 4, 80)) + rng.normal(size=(80, 80)), ids(80)
        )
        for name in ("a", "b")
    }
    folder, section = run(tmp_path, blocks, purity.to_frame(), {}, remove=["purity"] * removed)
    start = "No subtypes were found" if removed else "Tumour purity largely explains"
    assert section["findings"][0]["text"].startswith(start)
    assert read_summary(folder)["verdict"] == ("none" if removed else "overlapping")


def test_a_missing_hazard_ratio_gets_no_direction():
    assert [outlook(ratio) for ratio in (2.0, 0.5, np.nan)] == [
        "worse, hazard ratio 2.00",
        "better, hazard ratio 0.50",
        "no hazard ratio can be estimated",
    ]


def test_a_gain_in_nearly_all_of_a_set_marks_it_though_half_the_rest_have_it():
    first, at = np.arange(80) < 42, np.arange(80)
    arms = pd.DataFrame({"8p": 0.0, "8q": 0.5 * np.where(first, at > 2, at % 2)}, ids(80))
    cohort = cohort_with(pd.DataFrame({"GNAQ": at % 2}, ids(80)), arms)
    marks = find_marks(cohort, pd.DataFrame({"C1": first}, ids(80)))
    assert marks["mark"].tolist() == ["8q gain"]


def test_a_column_that_restates_an_event_of_the_blocks_is_not_evidence():
    at = np.arange(80)
    sheet = {"status": np.where(at < 30, "mutant", "wild"), "grade": np.where(at < 42, "3", "1")}
    cohort = cohort_with(pd.DataFrame({"BAP1": at < 31}, ids(80)), pd.DataFrame(index=ids(80)))
    design = cohort.design.assign(event=np.nan)
    cohort = replace(
        cohort, samples=pd.DataFrame(sheet, ids(80)), annotations=(*sheet,), design=design
    )
    scores = pd.DataFrame({"factor": at * 1.0}, ids(80))
    words = ties_in_words(clinical_associations(scores, cohort, blocks=["mutations"]), cohort)
    assert words.startswith("status (a column that only restates BAP1 mutated) and grade (q = ")
    assert "restates" not in ties_in_words(clinical_associations(scores, cohort), cohort)
