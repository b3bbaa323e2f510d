"""Cohorts are compared, analyses are linked without circularity, and faults stay contained."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.config.plan import load_plan
from omicsweave.errors import DataError
from omicsweave.jobs.local import run_jobs
from omicsweave.overview.link_tests import against_groups, agreement_by_chance, genes_in_common
from tests.support import read_result, run_steps, small_study


@pytest.mark.long
def test_cohorts_are_compared(tmp_path):
    cohort = {
        "simulation": {"n_samples": 60, "n_genes": 300, "n_snps": 0},
        "samples": {"simulate": "samples"},
        "patient": "patient",
        "survival": {"time": "os_days", "event": "os_event"},
        "blocks": {
            "mrna": {"simulate": "expression", "kind": "expression"},
            "calls": {"simulate": "copy_number_calls", "kind": "copy_number_calls"},
        },
        "methods": {"igc": {}, "risk_model": {"repeats": 1}},
    }
    outdir = run_steps(tmp_path, {"cohorts": {"a": cohort, "b": cohort | {"methods": ["igc"]}}})
    table = read_result(outdir / "overview/cohorts/cohorts.tsv").set_index("result")
    assert table.loc["patients"].tolist() == ["60", "60"]
    assert 0 < float(table.loc["concordance on unseen patients", "a"]) < 1
    assert pd.isna(table.loc["concordance on unseen patients", "b"])
    shared = read_result(outdir / "overview/cohorts/shared_drivers.tsv")
    assert len(shared) > 0
    assert shared["rank_in_a"].equals(shared["rank_in_b"])


def test_a_planted_link_to_a_subtype_is_found_and_noise_is_not():
    rng = np.random.default_rng(0)
    groups = pd.Series(np.repeat(["C1", "C2", "C3"], 30), index=[f"s{i}" for i in range(90)])
    scores = pd.DataFrame(rng.normal(size=(90, 200)), index=groups.index).add_prefix("noise")
    scores["planted"] = rng.normal(size=90) - 2 * (groups == "C2")
    tests, means = against_groups(scores.iloc[::-1], groups)
    assert tests.iloc[0][["score", "group", "higher"]].tolist() == ["planted", "C2", False]
    assert means.loc["planted"].idxmin() == "C2"
    assert (tests["p_value"].iloc[1:] < 0.05).mean() < 0.09


def test_overlap_of_lists_is_held_against_chance():
    lists = {"a": ["X", "Y", "Z"], "b": ["Z", "X"], "c": ["Z"]}
    assert genes_in_common(lists)["analyses"].to_dict() == {"Z": 3, "X": 2}
    rng = np.random.default_rng(0)
    random_lists = {str(i): list(rng.choice(500, 60, replace=False)) for i in range(25)}
    pairs = agreement_by_chance(
        random_lists,
        dict.fromkeys(random_lists, range(500)),
        {name: [name] for name in random_lists},
    )
    assert (pairs["p_value"] < 0.05).mean() < 0.06
    assert abs(pairs["shared"].mean() - pairs["expected"].mean()) < 0.5


def test_lists_from_a_small_panel_do_not_agree_for_being_on_it():
    panel, genome = [f"g{i}" for i in range(30)], [f"g{i}" for i in range(5000)]
    lists = {"a": panel[:10], "b": [*panel[::3], *genome[100:150]]}
    [pair] = agreement_by_chance(
        lists, {"a": panel, "b": genome}, {"a": "x", "b": "y"}
    ).itertuples()
    assert (pair.candidates, pair.genes_second, pair.shared) == (30, 10, 4)
    assert pair.p_value > 0.3


def test_lists_from_the_same_data_get_no_p_value():
    genes = [f"g{i}" for i in range(500)]
    lists = dict.fromkeys(["clusters", "factors", "mutations"], genes[:20])
    data = {"clusters": ["mrna", "protein"], "factors": ["mrna"], "mutations": ["maf"]}
    pairs = agreement_by_chance(lists, dict.fromkeys(lists, genes), data)
    assert pairs["independent"].tolist() == [False, True, True]
    assert pairs.loc[0, ["expected", "p_value", "q_value"]].isna().all()
    assert (pairs.loc[1:, "q_value"] < 1e-20).all()


def test_a_crash_costs_its_own_section_and_fails_the_run(tmp_path, monkeypatch):
    def broken(*_):
        raise KeyError("oops")

    monkeypatch.setattr("omicsweave.subtypes.report.section.interpret", broken)
    monkeypatch.setattr("omicsweave.factors.analysis.run", broken)
    plan = load_plan(small_study(tmp_path, {"snf": {"k": 3}, "mofa": {}}))
    run_jobs(plan, skip=["finish"])
    assert (plan.outdir / "c" / "snf" / "clusters.tsv").is_file()
    assert "mofa failed. omicsweave met a fault" in (plan.outdir / "report.html").read_text()
    with pytest.raises(DataError, match=r"(?s)c/mofa: .*KeyError.*section on c/snf is incomplete"):
        run_jobs(plan, only=["finish"])


def test_a_crash_in_the_reports_own_sections_is_shown_and_fails_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("omicsweave.jobs.report.describe_methods", lambda *_: {}["oops"])
    plan = load_plan(small_study(tmp_path))
    run_jobs(plan, skip=["finish"])
    assert "This section is incomplete" in (plan.outdir / "report.html").read_text()
    with pytest.raises(DataError, match="section on overview/methods is incomplete"):
        run_jobs(plan, only=["finish"])
