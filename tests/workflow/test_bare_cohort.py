"""The least that a user can give: blocks, and no sample sheet."""

from tests.support import read_summary, run_steps, stored_cohort


def test_a_cohort_without_a_sheet_reaches_its_report(tmp_path):
    kinds = {"mrna": "expression", "protein": "continuous"}
    cohort = stored_cohort("synthetic_subtypes", kinds, methods=["snf", "mofa", "ajive"])
    del cohort["samples"]
    outdir = run_steps(tmp_path, {"cohorts": {"c": cohort}})
    assert {read_summary(outdir / "c" / run)["status"] for run in cohort["methods"]} == {"ok"}
    assert "45 patients" in (outdir / "report.html").read_text()
