"""The subtype sections of whole runs: what they say, and that odd cohorts do not break them."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from omicsweave.io.gene_sets import shipped_sets
from omicsweave.io.prepared import load_cohort
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.subtypes.report.run import SubtypeRun
from omicsweave.subtypes.report.verdict import add_verdict
from tests.support import REPOSITORY, read_result, read_summary, run_steps

GENES = shipped_sets("go_cc").genes[5000:5300]


def study(folder, n=90, *, methods, sheet=None, second=None, cohort=None, **top):
    """Run three subtypes marked by 20 genes each; the third dies early and came in one batch."""
    rng, group = (
        np.random.default_rng(1),
        np.repeat([0, 1, 2], [n - n // 3 - n // 4, n // 3, n // 4]),
    )
    ids = pd.Index([f"{number:03d}" for number in range(n)], name="sample")
    signal = 2.5 * (np.arange(300) // 20 == group[:, None])
    blocks = {"mrna": pd.DataFrame(rng.normal(8 + signal), ids, GENES)}
    blocks["protein"] = pd.DataFrame(rng.normal(signal[:, :60:2]), ids).add_prefix("antibody ")
    if second:
        blocks["protein"] = second(blocks["protein"], group)
    columns = {
        "kind": np.array(["luminal", "basal", "a rather long name for a histological class"])[
            group
        ],
        "age": rng.normal(60, 10, n).round(),
        "plate": np.where(group == 2, 7, np.arange(n) % 2),
        "months": rng.exponential(np.where(group == 2, 8, 50)).round(1) + 0.1,
        "dead": (rng.random(n) < 0.8) * 1,
    }
    folder.mkdir(exist_ok=True)
    pd.DataFrame(columns, ids).assign(**(sheet or {})).to_csv(folder / "sheet.tsv", sep="\t")
    for name, block in blocks.items():
        block.T.rename_axis("feature").to_csv(folder / f"{name}.tsv", sep="\t")
    sets = (f"module {m}\t\t" + "\t".join(GENES[20 * m :][:20]) for m in range(15))
    (folder / "sets.gmt").write_text("\n".join(sets))
    settings = {
        "samples": "sheet.tsv",
        "label": "kind",
        "survival": {"time": "months", "event": "dead"},
        "covariates": ["age"],
        "blocks": {
            "mrna": {"path": "mrna.tsv", "kind": "expression"},
            "protein": {"path": "protein.tsv", "kind": "continuous"},
        },
        "methods": methods,
    }
    config = {"cohorts": {"c": settings | (cohort or {})}, "gene_sets": {"own": "sets.gmt"}}
    return run_steps(folder, config | {"enrichment": {"go": []}} | top, ("quality", "report")) / "c"


def section(folder):
    return json.loads((folder / "section.json").read_text())


def said(folder, level=None):
    findings = section(folder)["findings"]
    return " ".join(finding["text"] for finding in findings if level in (None, finding["level"]))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    methods = {
        "subtype_consensus": {"k": 3, "resamples": 5},
        "snf": {"k": 3, "blocks": ["mrna"]},
        "bcc": {"k": 3},
        "icluster": {"k": 2},
    }
    return study(tmp_path_factory.mktemp("study"), methods=methods, node_size="months")


def test_the_leading_run_has_every_figure_with_a_caption_and_a_source(results):
    folder = results / "subtype_consensus"
    figures = {item["name"]: item for item in section(folder)["items"] if item["type"] == "figure"}
    assert figures.keys() >= {
        *("heatmap", "embedding", "similarity", "k_choice", "solutions", "network", "members"),
        *("survival_curves", "hazard_ratios", "block_clusters", "pathway_scores"),
    }
    for name, item in figures.items():
        assert "<text" in (folder / "figures" / f"{name}.svg").read_text()
        assert (folder / f"{item['source']}.tsv").is_file()
        assert item["caption"]
    assert "3 distinct subtypes" in said(folder, "headline")


def test_planted_labels_markers_and_pathways_are_recovered(results):
    folder = results / "snf"
    assert read_result(folder / "label_agreement.tsv")["accuracy"].item() == 1
    markers = read_result(folder / "markers.tsv")
    raised = markers.query("block == 'mrna' and cluster == 'C2' and direction == 'up'")
    assert set(raised["feature"].head(20)) == set(GENES[20:40])
    assert markers.groupby("block")["circular"].all().to_dict() == {"mrna": True, "protein": False}
    enriched = read_result(folder / "enrichment_mrna.tsv").drop_duplicates("list").set_index("list")
    assert enriched.loc[["C1 up", "C3 up"], "term"].tolist() == ["module 0", "module 2"]
    scores = read_result(folder / "pathway_scores.tsv").merge(read_result(folder / "clusters.tsv"))
    assert scores.groupby("cluster")["module 1 [own]"].mean().idxmax() == "C2"


def test_a_subtype_that_is_a_batch_is_called_one(results):
    assert "Subtype C3 of snf is really plate '7'" in said(results / "snf", "serious")


def test_the_survival_headline_is_corrected_for_the_methods_tried(results):
    comparison = results / "comparison" / "subtypes"
    runs = read_result(comparison / "runs.tsv").set_index("run")
    assert runs["cox_p_corrected"].min() == pytest.approx(4 * runs["cox_p"].min())
    assert "subtypes of subtype_consensus differ in survival" in said(comparison, "headline")
    assert "corrected for the 4 methods" in said(comparison, "headline")
    assert "survival" not in said(results / "subtype_consensus", "headline")
    agreement = read_result(comparison / "agreement.tsv").set_index("run")
    assert agreement.at["snf", "bcc"] == 1 > agreement.at["snf", "icluster"]


def test_a_missing_assay_that_marks_a_subtype_and_no_events(tmp_path):
    folder = study(
        tmp_path,
        methods={"nemo": {"k": 3}},
        sheet={"dead": 0, "plate": 1},
        second=lambda block, group: block[(group != 1) | (np.arange(90) % 15 == 0)],
        colour_by=["agee"],
    )
    assert "really the patients without protein" in said(folder / "nemo", "serious")
    assert not (folder / "nemo" / "cox.tsv").exists()
    assert "Did you mean 'age'?" in " ".join(section(folder / "nemo")["warnings"])


def test_clusters_formed_with_survival_are_not_tested_on_it(tmp_path):
    methods = {"nemo": {"k": 3}, "autoencoder": {"k": 2, "use_survival": True}}
    folder = study(tmp_path, 60, methods=methods)
    assert "circular" in said(folder / "autoencoder", "warning")
    runs = read_result(folder / "comparison" / "subtypes" / "runs.tsv").set_index("run")
    assert np.isnan(runs.at["autoencoder", "log_rank_p"])
    assert runs.at["nemo", "log_rank_p_corrected"] == runs.at["nemo", "log_rank_p"]


def test_a_tiny_cohort_with_few_events_gets_a_whole_section_and_warnings(tmp_path):
    folder = study(tmp_path, 8, methods={"snf": {"k": 3}}, sheet={"dead": [1, 1] + [0] * 6}) / "snf"
    assert "With 2 events in 3 subtypes" in said(folder, "warning")
    assert "do not differ detectably in survival" in said(folder, "headline")
    assert "incomplete" not in said(folder)


def test_gsea_and_the_published_background_run_on_request(tmp_path):
    options = {"go": ["cc"], "gsea": True, "gsea_permutations": 10, "background": "genome"}
    folder = study(tmp_path, 40, methods={"nemo": {"k": 2}}, enrichment=options) / "nemo"
    assert "own" in set(read_result(folder / "ranked_enrichment_gsea.tsv")["collection"])
    sizes = read_result(folder / "enrichment_mrna.tsv").groupby("collection")["background_size"]
    assert sizes.max()["go_cc"] == len(shipped_sets("go_cc").genes)


def test_too_few_genes_leave_an_empty_table_and_the_reason(tmp_path):
    folder = study(tmp_path, 40, methods={"nemo": {"k": 2}}, enrichment={"go": [], "min_size": 299})
    assert read_result(folder / "nemo" / "ranked_enrichment.tsv").empty
    texts = " ".join(str(item.get("text")) for item in section(folder / "nemo")["items"])
    assert "no gene set holds 299 to 500 of the 300 genes measured" in texts


def test_the_documented_example_runs(results, tmp_path, monkeypatch):
    sheet = read_result(results.parents[1] / "sheet.tsv").set_index("sample")
    names = {
        "mrna": pd.read_csv(results.parents[1] / "mrna.tsv", sep="\t", index_col=0).T,
        "sheet": sheet.rename(columns={"months": "time", "dead": "event"}),
        "subtype": read_result(results / "snf" / "clusters.tsv").set_index("sample")["cluster"],
    }
    page = (REPOSITORY / "docs" / "interpretation.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.partition("```python")[2].partition("```")[0], names)
    assert names["model"].tests.at["subtype", "p_value"] < 1e-6
    assert set(names["enriched"]["list"]) == {"C1", "C2", "C3"}
    assert (tmp_path / "survival.svg").is_file()


@pytest.mark.parametrize("another_passes", [True, False])
def test_a_failing_k_does_not_deny_the_subtypes_at_another(results, tmp_path, another_passes):
    folder = shutil.copytree(results / "subtype_consensus", tmp_path / "subtype_consensus")
    summary = read_summary(folder) | {"verdict": "none", "p_value": 0.5}
    (folder / "summary.json").write_text(json.dumps(summary))
    tried = read_result(folder / "k_choice.tsv")
    tried["p_value"] = np.where((tried["k"] == 4) & another_passes, 0.003, 0.5)
    tried.to_csv(folder / "k_choice.tsv", sep="\t", index=False)
    written = Section(folder)
    add_verdict(SubtypeRun(Finished.open(load_cohort(results / "prepared"), folder)), written, {})
    verdict = written.findings[0]["text"]
    assert ("There is a gap at k = 4;" in verdict) == another_passes
    assert ("No subtypes were found" in verdict) != another_passes


def test_clusters_without_a_gap_between_them_are_named(results, tmp_path):
    folder = shutil.copytree(results / "subtype_consensus", tmp_path / "subtype_consensus")
    summary = read_summary(folder) | {"groups": [["C1", "C3"], ["C2"]]}
    (folder / "summary.json").write_text(json.dumps(summary))
    written = Section(folder)
    add_verdict(SubtypeRun(Finished.open(load_cohort(results / "prepared"), folder)), written, {})
    verdict = written.findings[0]["text"]
    assert "C2 is distinct; C1 and C3 overlap" in verdict
