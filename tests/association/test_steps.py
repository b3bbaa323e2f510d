import json

import numpy as np
import pandas as pd
import pytest

from omicsweave.io.genes import gene_table
from tests.prepare.helpers import names, settings_of, sheet_of, table
from tests.support import material, read_result, read_summary, run_steps, stored_cohort

ALL = {name: {} for name in ("npc", "feature_clustering", "qtl", "ase")}
BLOCKS = {
    "mrna": {"simulate": "counts", "kind": "counts"},
    "methylation": {"simulate": "methylation", "kind": "methylation"},
    "genotype": {"simulate": "genotype", "kind": "genotype", "positions": {"simulate": "variants"}},
    "alleles": {"simulate": "allele_counts", "kind": "allele_counts"},
}


def run(folder, cohort, skip=()):
    config = {"enrichment": {"go": ["cc"]}, "cohorts": {"c": cohort}}
    return run_steps(folder, config, skip=skip) / "c"


def simulated(methods, simulation=(), **keys):
    return {
        "simulation": {"n_genes": 300, "n_snps": 100, **dict(simulation)},
        "samples": {"simulate": "samples"},
        "label": "response",
        "patient": "patient",
        "blocks": BLOCKS,
        "methods": methods,
        **keys,
    }


def section(folder):
    return json.loads((folder / "section.json").read_text())


def figures(folder):
    return {path.stem for path in (folder / "figures").glob("*.svg")}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    methods = ALL | {"feature_clustering": {"threshold": 0.5}}
    return run(tmp_path_factory.mktemp("study"), simulated(methods, covariates=["age", "sex"]))


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("npc", {"volcano", "p_values", "combined_evidence", "overlap"}),
        ("feature_clustering", {"weightings", "neighbours_1"}),
        ("qtl", {"manhattan", "qq", "phenotype", "genotypes"}),
        ("ase", {"manhattan", "qq", "allele_shares", "p_values"}),
    ],
)
def test_each_method_has_its_figures_and_enrichment(results, method, expected):
    assert read_summary(results / method)["status"] == "ok"
    assert expected <= figures(results / method)
    assert (results / method / "enrichment.tsv").is_file()


def test_what_was_planted_is_found(results):
    for method in ("npc", "qtl", "ase"):
        scores = section(results / method)["facts"]["truth"]
        assert next(iter(scores.values())) >= 0.85
        assert all(value < 0.25 for name, value in scores.items() if "false" in name)
    truth = read_result(results / "simulated/truth_qtls.tsv").query("risk")
    chains = read_result(results / "qtl/chains.tsv").query("complete and kind == 'cis'")
    assert set() < set(truth["gene"]) <= set(chains["feature"])
    assert list(read_result(results / "npc/features.tsv"))[:3] == ["feature", "p_value", "q_value"]
    assert len(read_result(results / "comparison/association/genes.tsv")) >= 8


def test_normals_take_part_only_if_the_outcome_sets_them_apart(tmp_path):
    runs = {column: {"method": "npc", "outcome": column} for column in ("tissue", "sex")}
    folder = run(tmp_path, simulated(runs), skip=("interpret", "compare", "report"))
    tissue, sex = read_summary(folder / "tissue"), read_summary(folder / "sex")
    assert (tissue["n_samples"], tissue["n_paired_patients"]) == (40, 20)
    assert tissue["groups"] == ["normal", "tumour"]
    assert (sex["n_samples"], sex["n_paired_patients"]) == (150, 0)


def test_normals_stay_out_of_a_test_against_a_measurement(tmp_path):
    rng = np.random.default_rng(0)
    ids = pd.Index([f"S{i}" for i in range(40)], name="sample")
    normal = np.arange(40) >= 30
    purity = np.where(normal, 0, rng.uniform(0.5, 0.9, 40))
    sheet = pd.DataFrame({"tissue": np.where(normal, "normal", "tumour"), "purity": purity}, ids)
    sheet.to_csv(tmp_path / "samples.tsv", sep="\t")
    # Every feature parts tumours from normals, and none follows purity.
    block = pd.DataFrame(rng.normal(size=(40, 30)) + 3 * normal[:, None], ids).add_prefix("f")
    block.T.rename_axis("feature").to_csv(tmp_path / "x.tsv", sep="\t")
    cohort = {
        "samples": "samples.tsv",
        "label": "purity",
        "blocks": {"x": {"path": "x.tsv", "kind": "continuous"}},
        "methods": ["npc"],
    }
    folder = run(tmp_path, cohort, skip=("quality", "interpret", "report"))
    assert (read_result(folder / "npc/features.tsv")["q_value"] > 0.05).all()
    assert read_summary(folder / "npc")["n_samples"] == 30


def test_qtl_tests_factor_scores_and_bears_a_failed_factor_run(tmp_path):
    methods = {
        "qtl": {"factors": ["jive", "broken"], "blocks": ["genotype"]},
        "broken": {"method": "o2pls", "blocks": ["mrna"]},
    }
    cohort = simulated(methods, {"n_samples": 50})
    folder = run(tmp_path, cohort, skip=("interpret", "compare", "report"))
    assert set(read_result(folder / "qtl/pairs.tsv")["block"]) == {"jive"}
    assert any(
        "'broken' gave no factor scores" in w for w in read_summary(folder / "qtl")["warnings"]
    )


@pytest.mark.parametrize("size", [10, pytest.param(24, marks=pytest.mark.long)])
def test_a_small_cohort_without_signal_gets_a_plain_report(tmp_path, size):
    folder = run(tmp_path, simulated(ALL, {"n_samples": size, "n_normals": 0, "signal": 0}))
    assert {read_summary(folder / name)["status"] for name in ALL} == {"ok"}
    assert section(folder / "npc")["findings"][0]["text"].startswith("None of")
    assert (folder.parent / "report.html").is_file()


def test_blocks_without_common_genes_are_tested_apart_or_linked_by_a_bare_table(tmp_path):
    links = pd.read_csv(material("data/synthetic_factors/map.tsv"), sep="\t")
    links.to_csv(tmp_path / "bare.csv", index=False, header=False)
    methods = {
        "npc": {},
        "unlinked": {"method": "feature_clustering"},
        "feature_clustering": {"links": {"mirna": "bare.csv"}, "features": "g01", "threshold": 0.5},
    }
    kinds = {"expr": "continuous", "mirna": "continuous"}
    folder = run(
        tmp_path, stored_cohort("synthetic_factors", kinds, label="grade", methods=methods)
    )
    assert len(read_result(folder / "npc/features.tsv")) == 110
    assert "share no gene" in section(folder / "npc")["findings"][1]["text"]
    assert read_summary(folder / "unlinked")["status"] == "skipped"
    assert len(read_result(folder / "feature_clustering/links.tsv")) == 83
    assert len(read_result(folder / "feature_clustering/neighbours.tsv")) == 15


def test_the_published_example_is_met_through_the_workflow(tmp_path):
    kinds = {"rnaseq": "counts", "rnaseqv2": "counts", "microarray": "expression"}
    methods = {"npc": {"preset": "published", "permutations": 19}, "paired": {"method": "npc"}}
    cohort = stored_cohort("brca_batch93", kinds, label="label", methods=methods)
    folder = run(tmp_path, cohort, skip=("quality", "interpret", "compare", "report"))
    expected = read_result(material("reference/npc/brca_batch93/npc.tsv")).set_index("feature")
    ours = read_result(folder / "npc/features.tsv").set_index("feature").loc[expected.index]
    for name in kinds:
        assert list(ours[f"{name}_statistic"]) == pytest.approx(expected[f"stat_{name}"], rel=1e-5)
    assert read_summary(folder / "paired")["n_paired_patients"] == 16


def test_a_vcf_of_the_normals_serves_their_tumours(tmp_path):
    rng, patients = np.random.default_rng(0), [f"P{i}" for i in range(40)]
    tumours, normals = [f"{p}-T" for p in patients], [f"{p}-N" for p in patients]
    sheet = {"sample": tumours + normals, "patient": patients * 2}
    sheet["tissue"] = ["tumour"] * 40 + ["normal"] * 40
    pd.DataFrame(sheet).to_csv(tmp_path / "samples.csv", index=False)
    dosages = rng.binomial(2, 0.4, 40)
    mrna = pd.DataFrame(rng.normal(8, 1, (2, 40)), pd.Index(["EGFR", "TP53"], name="gene"), tumours)
    mrna.loc["EGFR"] += 2 * dosages
    mrna.to_csv(tmp_path / "mrna.csv")
    lines = [
        ["##fileformat=VCFv4.2"],
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *normals],
        ["chr7", "55000000", "rs1", *"AG...", "GT", *np.array(["0/0", "0/1", "1/1"])[dosages]],
        ["chr7", "55000100", "rs2", *"AG...", "GT", *["0/0"] * 40],
    ]
    (tmp_path / "calls.vcf").write_text("".join("\t".join(line) + "\n" for line in lines))
    blocks = {
        "mrna": {"path": "mrna.csv", "kind": "expression"},
        "genotype": {"path": "calls.vcf", "kind": "genotype"},
    }
    cohort = {"samples": "samples.csv", "patient": "patient", "blocks": blocks, "methods": ["qtl"]}
    folder = run(tmp_path, cohort | {"genome": "GRCh38"}, skip=("quality", "report"))
    lead = read_result(folder / "qtl/features.tsv").iloc[0]
    assert (lead["feature"], lead["variant"], lead["q_value"] < 1e-6) == ("EGFR", "rs1", True)
    assert "monomorphic ('rs2')" in read_summary(folder / "qtl")["warnings"][0]


def test_hits_that_share_an_arms_copy_number_are_named_as_that_arm(tmp_path):
    genes = gene_table().query("gene_type == 'protein-coding'").groupby("arm").head(12)
    genes = genes[genes["arm"].isin(["20q", "1p", "5q"])]
    gained = np.outer(genes["arm"] == "20q", np.arange(30) % 2)
    blocks = {"cn": (table(list(genes.index), 30, low=-0.2, high=0.2) + gained, "copy_number")}
    study = settings_of(tmp_path, blocks, sheet_of(names(30), y=[*"ab"] * 15))
    cohort = {"samples": study["samples"]["path"], "label": "y", "methods": ["npc"]}
    cohort["blocks"] = {"cn": {"path": study["blocks"]["cn"]["path"], "kind": "copy_number"}}
    outdir = run_steps(tmp_path, {"cohorts": {"c": cohort}}, skip=("report", "quality"))
    assert "led by the copy number of 20q" in (outdir / "c/npc/section.json").read_text()
