"""The least that a user can give: blocks, and no sample sheet."""

from tests.support import read_summary, run_steps, stored_cohort


def test_a_cohort_without_a_sheet_reaches_its_report(tmp_path):
    kinds = {"mrna": "expression", "protein": "continuous"}
    cohort = stored_cohort("synthetic_subtypes", kinds, methods=["snf", "mofa", "ajive"])
    del cohort["samples"]
    outdir = run_steps(tmp_path, {"cohorts": {"c": cohort}})
    assert {read_summary(outdir / "c" / run)["status"] for run in cohort["methods"]} == {"ok"}
    assert "45 patients" in (outdir / "report.html").read_text()


def test_a_method_that_came_unasked_is_skipped_where_a_named_one_fails(tmp_path):
    methods = {"recommended": True, "subtype_consensus": False, "mofa": False, "methylmix": {}}
    kinds = {"mrna": "expression", "methylation": "methylation"}
    cohort = stored_cohort("synthetic_subtypes", kinds, methods=methods)
    outdir = run_steps(tmp_path, {"cohorts": {"c": cohort}})
    unasked, named = (read_summary(outdir / "c" / run) for run in ("driver_consensus", "methylmix"))
    assert (unasked["status"], named["status"]) == ("skipped", "failed")
    assert "share no gene" in unasked["reason"]
    assert "driver_consensus was skipped" in (outdir / "report.html").read_text()
