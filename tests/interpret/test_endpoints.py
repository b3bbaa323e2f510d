"""Several endpoints, and what is reported where hazards are not proportional."""

import re

import numpy as np
import pandas as pd
import pytest

from omicsweave.cohort import Cohort
from omicsweave.interpret.clinical import clinical_associations, survival_associations
from omicsweave.interpret.report.hazards import add_score_drift
from omicsweave.interpret.report.outcomes import add_group_survival
from omicsweave.report.section import Section
from tests.support import read_result

N = 240
SAMPLES = pd.Index([f"S{i}" for i in range(N)], name="sample")
ARM = pd.Series(np.where(np.arange(N) % 2, "b", "a"), SAMPLES)
STAGE = pd.Series(np.where(np.arange(N) // 2 % 2, "late", "early"), SAMPLES)


def cohort(*times, covariates=()):
    """A cohort whose endpoints are survival, e1, e2 and so on, with four events in five."""
    design = pd.DataFrame({"patient": SAMPLES, "normal": False}, SAMPLES)
    for number, time in enumerate(times):
        suffix = f":e{number}" if number else ""
        design[f"time{suffix}"], design[f"event{suffix}"] = time, 1.0 * (np.arange(N) % 5 > 0)
    sheet = STAGE.to_frame("stage")
    return Cohort("c", {}, sheet, design, covariates=covariates, time_unit="years")


def said(section):
    return " ".join(finding["text"] for finding in section.findings)


def test_each_endpoint_is_analysed_and_the_p_values_allow_for_their_number(tmp_path):
    rng, section = np.random.default_rng(0), Section(tmp_path, drawn=False)
    study = cohort(rng.exponential(size=N), rng.exponential(np.where(ARM == "a", 1.7, 1)))
    facts = add_group_survival(section, ARM, study)["endpoints"]
    table = read_result(tmp_path / "survival_endpoints.tsv").set_index("endpoint")
    assert facts["e1"]["log_rank_p"] == pytest.approx(2 * table.at["e1", "log_rank_p"])
    assert facts["e1"]["adjusted_p"] == pytest.approx(2 * table.at["e1", "cox_p"])
    assert "do not differ detectably in survival" in said(section)
    assert re.fullmatch(
        r"The groups differ in e1 \(.*\); not in survival \(.*\)\. b does worst\.",
        section.findings[0]["text"],
    )
    assert read_result(tmp_path / "cox_e1.tsv")["hazard_ratio"].item() > 1.3
    tests = clinical_associations((ARM == "b").to_frame("b") * 1.0, study).set_index("variable")
    assert tests.at["e1", "q_value"] == pytest.approx(2 * tests.at["e1", "p_value"])


def test_scores_unrelated_to_three_endpoints_hold_the_level():
    rng = np.random.default_rng(1)
    study = cohort(*rng.exponential(np.where(STAGE == "late", 1, 3), (3, N)), covariates=("stage",))
    table = survival_associations(pd.DataFrame(rng.normal(size=(N, 100)), SAMPLES), study)
    assert len(table) == 600
    assert 0.02 < np.mean(table["p_value"] < 0.05) < 0.08
    assert table["q_value"].min() > 0.05


def test_crossing_curves_get_restricted_means(tmp_path):
    study = cohort(np.random.default_rng(2).weibull(np.where(ARM == "a", 4.0, 0.7)))
    section = Section(tmp_path, drawn=False)
    add_group_survival(section, ARM, study)
    means = read_result(tmp_path / "restricted_means.tsv").set_index("group")
    assert means.at["b", "lower"] > means.at["a", "upper"]
    assert "hazards of the groups are not proportional" in said(section)
    assert "years in a" in said(section)
    scores = (ARM == "b").to_frame("x") + np.linspace(0, 0.1, N)[:, None]
    found = pd.DataFrame({"score": ["x"], "endpoint": "survival", "proportional_p": 1e-4})
    add_score_drift(section, "halves", found, scores, study)
    halves = read_result(tmp_path / "halves.tsv").set_index("group")
    assert halves.at["upper half", "mean"] == pytest.approx(means.at["b", "mean"])


def test_a_covariate_whose_effect_changes_with_time_becomes_the_strata(tmp_path):
    rng, section = np.random.default_rng(3), Section(tmp_path, drawn=False)
    hazards = np.where(ARM == "b", 2.0, 1.0)
    time = (rng.exponential(1 / hazards)) ** (1 / np.where(STAGE == "late", 4.0, 0.7))
    add_group_survival(section, ARM, cohort(time, covariates=("stage",)))
    assert "stratified by stage" in said(section)
    [term] = read_result(tmp_path / "cox_stratified.tsv").itertuples()
    assert term.lower < 2 < term.upper


@pytest.mark.parametrize("differ", [False, True])
def test_few_events_are_said_to_hide_a_difference_only_if_none_shows(tmp_path, differ):
    study, section = cohort(np.arange(1.0, N + 1)), Section(tmp_path, drawn=False)
    groups = pd.Series(np.where(np.arange(20) < 10, "a", "b"), SAMPLES[:20]) if differ else ARM[:20]
    add_group_survival(section, groups, study)
    assert "hazard ratios are imprecise" in said(section)
    assert ("only a very large difference" in said(section)) != differ
