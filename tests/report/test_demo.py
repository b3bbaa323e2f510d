"""The demo, through Snakemake in the clone, from nothing to a page in a browser."""

import json
import re
from urllib.parse import unquote

import pandas as pd
import pytest

from omicsweave.config.methods import METHODS
from tests.report.browsing import visit
from tests.support import read_result, snakemake


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    outdir = tmp_path_factory.mktemp("demo")
    done = snakemake("--config", f"outdir={outdir}")
    assert done.returncode == 0, done.stderr[-3000:]
    assert f"Report: {outdir / 'report.html'}" in done.stderr
    return outdir


def test_every_method_runs_and_keeps_the_contract(demo):
    assert json.loads((demo / "status.json").read_text()) == {f"demo/{m}": "ok" for m in METHODS}
    contract = {
        "drivers": {"genes": "gene block direction effect p_value q_value rank"},
        "subtypes": {"clusters": "sample cluster confidence"},
        "factors": {
            "scores": "sample",
            "loadings": "block feature factor loading",
            "variance": "block factor part variance_explained",
        },
        "supervised": {
            "predictions": "sample repeat fold",
            "features": "block feature importance stability",
        },
        "npc": {"features": "feature p_value q_value"},
    }
    for name, method in METHODS.items():
        for table, columns in contract.get(name, contract.get(method.family, {})).items():
            assert set(columns.split()) <= set(read_result(demo / "demo" / name / f"{table}.tsv"))


def test_the_recommended_methods_find_what_was_planted(demo):
    def table(path):
        return read_result(demo / "demo" / f"{path}.tsv")

    found = table("subtype_consensus/clusters").merge(table("simulated/truth_subtypes"))
    assert pd.crosstab(found["cluster"], found["subtype"]).max().sum() >= 0.95 * len(found)
    focal = table("simulated/truth_drivers").query("role == 'focal_driver'")["gene"]
    assert focal.isin(table("driver_consensus/genes").nsmallest(25, "rank")["gene"]).mean() >= 0.75
    scores = read_result(demo / "overview" / "truth" / "truth.tsv").groupby("run")["value"].first()
    assert set(scores.index) == set(METHODS)
    assert scores[["mofa", "trans_effects"]].min() > 0.85


def test_the_page_is_small_and_its_files_exist(demo):
    page = (demo / "report.html").read_text()
    assert len(page.encode()) < 25e6
    links = {unquote(link) for link in re.findall(r'<a [^>]*href="([^"#]+)"', page)}
    assert len(links) > 200
    assert [link for link in links if not (demo / link).is_file()] == []
    anchors = set(re.findall(r'href="#([^"]+)"', page))
    assert anchors <= set(re.findall(r' id="([^"]+)"', page))
    assert all("<text" in (demo / link).read_text() for link in links if link.endswith(".svg"))


def test_the_methods_section_and_the_workbook_cover_what_ran(demo):
    methods = (demo / "overview" / "methods" / "methods.txt").read_text()
    assert all(f"({name})" in methods and m.citation in methods for name, m in METHODS.items())
    assert not re.search(r"[{}]", methods)
    with pd.ExcelFile(demo / "supplement.xlsx", engine="calamine") as workbook:
        contents = pd.read_excel(workbook, "Contents").set_index("file")
        sheet = pd.read_excel(workbook, contents.loc["demo/driver_consensus/genes.tsv", "sheet"])
    genes = read_result(demo / "demo" / "driver_consensus" / "genes.tsv")
    pd.testing.assert_frame_equal(sheet[["gene", "q_value"]], genes[["gene", "q_value"]])


@pytest.mark.long
def test_every_view_opens_offline_without_an_error(demo, open_page):
    page = open_page(demo / "report.html")
    views = page.locator("nav a").evaluate_all("(links) => links.map((link) => link.hash)")
    assert len(set(views)) > len(METHODS)
    for view in dict.fromkeys(views):
        visit(page, view)
        assert page.locator(".view:visible").get_attribute("id") == unquote(view[1:])
