"""Driver methods from a config to their sections of the report."""

import json

import numpy as np
import pandas as pd
import pytest

from omicsweave.drivers import driver_list, igc
from omicsweave.drivers.cancer_genes import list_overlap, overlap_curve
from omicsweave.drivers.settings import MEMBERS
from omicsweave.interpret.overlap import intersections
from omicsweave.io.gene_sets import shipped_sets
from omicsweave.io.shipped import gene_covariates
from omicsweave.report.figures.overlap import venn
from tests.support import read_result, read_summary, run_steps, stored_cohort

KINDS = {"mrna": "expression", "cn_segmented": "copy_number", "cn_calls": "copy_number_calls"}
QUICK = ("quality", "report")


def section(folder):
    content = json.loads((folder / "section.json").read_text())
    content["figures"] = {item["name"] for item in content["items"] if item["type"] == "figure"}
    content["said"] = " ".join(finding["text"] for finding in content["findings"])
    return content


def cohort_of(folder, blocks, kinds, **keys):
    specs = {}
    for name, table in blocks.items():
        table.T.to_csv(folder / f"{name}.tsv", sep="\t", index_label="feature")
        specs[name] = {"path": f"{name}.tsv", "kind": kinds[name], "filter": False}
    return {"cohorts": {"c": {"blocks": specs, **keys}}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drivers")
    (folder / "known.txt").write_text("EGFR\nMYC\nPTEN\nCDKN2A\nRB1\nTP53\n")
    kinds = {"rna": "counts", "cn": "copy_number", "probes": "methylation", "mut": "mutation"}
    tables = {"rna": "counts", "cn": "copy_number", "probes": "methylation", "mut": "maf"}
    cohort = {
        "simulation": {"n_samples": 80, "n_genes": 800},
        "samples": {"simulate": "samples"},
        "label": "subtype",
        "blocks": {name: {"simulate": tables[name], "kind": kinds[name]} for name in kinds},
        "methods": ["driver_consensus", "trans_effects"],
    }
    config = {"cancer_genes": "known.txt", "cohorts": {"c": cohort}}
    return run_steps(folder, config, skip=QUICK) / "c"


def test_the_consensus_brings_its_members_and_finds_the_planted_drivers(study):
    for run in (*MEMBERS, "driver_consensus", "trans_effects"):
        assert read_summary(study / run)["status"] == "ok"
        assert "incomplete" not in section(study / run)["said"]
    assert read_summary(study / "driver_consensus")["adjusted_for"] == "purity"
    genes = read_result(study / "driver_consensus" / "genes.tsv")
    assert set(genes["block"]) == {"cn", "probes", "mut"}
    assert {f"{member}_q" for member in MEMBERS} <= set(genes.columns)
    truth = section(study / "driver_consensus")["facts"]["truth"]
    assert truth["share of focal drivers that lead their locus"] >= 0.85
    assert truth["share of planted drivers listed"] >= 0.85
    assert "cn+probes" in set(read_result(study / "cnamet" / "genes.tsv")["block"])


def test_normals_serve_as_the_reference_and_not_as_tumours(study):
    assert read_summary(study / "igc")["n_samples"] == 80
    assert read_result(study / "oncodrive_cis" / "genes.tsv")["z_normal"].notna().any()
    assert {"hyper", "hypo"} <= set(read_result(study / "methylmix" / "genes.tsv")["direction"])
    assert not any(name.endswith("-N") for name in read_result(study / "methylmix" / "classes.tsv"))


def test_the_figures_and_the_overlap_with_cancer_genes(study):
    consensus = section(study / "driver_consensus")
    drawn = {"genome", "top_genes", "oncoprint", "peaks", "lollipop", "interactions", "by_subtype"}
    assert drawn <= consensus["figures"]
    assert "known cancer genes, more than" in consensus["said"]
    assert "exclude each other" in consensus["said"]
    assert section(study / "comparison" / "drivers")["figures"] == {"upset", "venn", "cancer_genes"}


def test_the_oncoprint_shows_the_shares_of_the_table(study):
    folder = study / "driver_consensus"
    cells, genes = (read_result(folder / f"{name}.tsv") for name in ("figures/oncoprint", "genes"))
    genes = genes[genes["gene"].isin(cells["gene"])].set_index("gene")
    assert {"mutation", "gain", "loss"} <= set(genes["direction"])
    columns = {"mutation": "mutation", "gain": "state", "loss": "state"}
    for gene, own in cells.groupby("gene"):
        classes = own[columns.get(genes.at[gene, "direction"], "methylation")]
        share = (classes[classes != "not measured"] != "neutral").mean()
        assert share == pytest.approx(genes.at[gene, "altered_share"])
    assert cells["burden"].max() > 10


@pytest.mark.long
def test_each_method_can_lead_the_report_with_its_own_figures(tmp_path):
    kinds = {
        "rna": ("expression",) * 2,
        "cn": ("segments", "copy_number"),
        "mut": ("maf", "mutation"),
    }
    kinds["probes"] = ("methylation",) * 2
    wanted = {
        "mutated_genes": {"oncoprint", "lollipop", "burden", "interactions"},
        "copy_number_peaks": {"peaks", "burden"},
        "methylmix": {"mixtures", "top_genes", "oncoprint"},
    }
    cohort = {
        "simulation": {"n_samples": 50, "n_genes": 300},
        "genome": "GRCh38",
        "blocks": {name: {"simulate": what, "kind": kind} for name, (what, kind) in kinds.items()},
    }
    cohorts = {name: cohort | {"methods": [name]} for name in wanted}
    out = run_steps(tmp_path, {"cohorts": cohorts}, skip=QUICK)
    for name, figures in wanted.items():
        assert figures <= section(out / name / name)["figures"]


@pytest.mark.long
def test_a_users_cancer_genes_are_marked_and_change_no_rank(tmp_path, planted):
    kinds = {role: role for role in ("expression", "copy_number")}
    methods = {"driver_consensus": {"members": []}}
    blocks = {role: planted[0][role].rename(columns={"MYC": "PVT1"}) for role in kinds}
    config = cohort_of(tmp_path, blocks, kinds, methods=methods)
    folder = run_steps(tmp_path, config, skip=QUICK) / "c" / "driver_consensus"
    genes, before = (folder / "genes.tsv").read_bytes(), read_result(folder / "drivers.tsv")
    unknown = before["gene"][~before["known"]].iloc[0]
    (tmp_path / "known.txt").write_text(f"{unknown}\n")
    run_steps(tmp_path, config | {"cancer_genes": "known.txt"}, skip=QUICK)
    after = read_result(folder / "drivers.tsv")
    assert set(after["gene"][after["known"]]) == {*before["gene"][before["known"]], unknown}
    assert (folder / "genes.tsv").read_bytes() == genes


@pytest.mark.parametrize("column", ["purity", "Tumor Purity", None])
def test_methylation_that_follows_the_mix_of_cells_is_no_driver(tmp_path, column):
    rng, sets = np.random.default_rng(0), shipped_sets("tumour_microenvironment").as_mapping()
    others = sorted({gene for name, genes in sets.items() if "ESTIMATE" in name for gene in genes})
    names = ["MLH1", *others, *gene_covariates().index.difference(["MLH1", *others])[::12]]
    purity, marker = rng.uniform(0.3, 0.95, (80, 1)), np.isin(names, others)
    beta = np.where(marker, 0.85 * purity + 0.05, 0.1) + rng.normal(0, 0.03, (80, len(names)))
    log = np.log2(purity + np.where(marker, 16, 1) * (1 - purity)) + rng.normal(0, 0.4, beta.shape)
    beta[::3, 0] += 0.6
    log[::3, 0] -= 2
    ids = [f"S{i}" for i in range(80)]
    blocks = {
        "expression": log + rng.normal(7, 1.5, len(names)),
        "methylation": beta.clip(0.01, 0.99),
    }
    blocks = {role: pd.DataFrame(values, ids, names) for role, values in blocks.items()}
    sheet = pd.DataFrame({column or "age": purity[:, 0] if column else rng.normal(60, 9, 80)}, ids)
    sheet.to_csv(tmp_path / "s.csv", index_label="sample")
    methods = {"driver_consensus": {"members": ["methylmix"]}}
    config = cohort_of(tmp_path, blocks, {b: b for b in blocks}, samples="s.csv", methods=methods)
    out = run_steps(tmp_path, config, skip=(*QUICK, "interpret", "compare")) / "c"
    for run in ("driver_consensus", "methylmix"):
        assert read_summary(out / run)["adjusted_for"] == (column or "no covariates")
        assert driver_list(read_result(out / run / "genes.tsv")) == ["MLH1"]


@pytest.mark.long
def test_the_published_presets_give_the_2020_lists(tmp_path):
    methods = {name: {"preset": "published"} for name in MEMBERS[3:]}
    cohort = stored_cohort("synthetic_drivers", KINDS | {"methylation": "methylation"})
    out = run_steps(tmp_path, {"cohorts": {"c": cohort | {"methods": methods}}}, skip=QUICK) / "c"
    genes = {name: read_result(out / name / "genes.tsv") for name in methods}
    for name in ("igc", "cnamet", "plrs"):
        assert (genes[name]["listed"] == (genes[name]["q_value"] < 0.05)).all()
    assert genes["plrs"]["p_value"].equals(genes["plrs"]["p_model"])
    assert genes["oncodrive_cis"]["p_value"].equals(genes["oncodrive_cis"]["legacy_p"])
    assert genes["methylmix"]["listed"].equals(genes["methylmix"]["predictive"])
    assert not (out / "methylmix" / "components.tsv").exists()


def test_a_patient_counts_once(tmp_path, synthetic):
    blocks = {role: synthetic[role] for role in ("expression", "calls")}
    twice = {role: t.iloc[[*range(60), *range(60)]] for role, t in blocks.items()}
    ids = [f"{sample}{visit}" for visit in "ab" for sample in blocks["calls"].index]
    twice = {role: table.set_axis(ids) for role, table in twice.items()}
    (tmp_path / "s.tsv").write_text("id\twho\n" + "".join(f"{i}\t{i[:-1]}\n" for i in ids))
    kinds = {"expression": "expression", "calls": "copy_number_calls"}
    config = cohort_of(tmp_path, twice, kinds, samples="s.tsv", patient="who", methods=["igc"])
    out = run_steps(tmp_path, config, skip=(*QUICK, "interpret")) / "c" / "igc"
    assert "60 further tumour samples" in read_summary(out)["warnings"][0]
    once = igc(**blocks).genes
    assert read_result(out / "genes.tsv")["p_value"].head(20).tolist() == pytest.approx(
        once["p_value"].head(20).tolist(), abs=0, rel=1e-6
    )


def test_the_consensus_bears_the_failure_of_a_member(tmp_path):
    methods = {"cis_correlation": {"covariates": ["purty"]}}
    methods["driver_consensus"] = {"members": ["cis_correlation", "igc"]}
    config = {"cohorts": {"c": stored_cohort("synthetic_drivers", KINDS, methods=methods)}}
    out = run_steps(tmp_path, config, skip=(*QUICK, "interpret", "compare")) / "c"
    assert "no column 'purty'" in read_summary(out / "cis_correlation")["reason"]
    summary = read_summary(out / "driver_consensus")
    assert summary["status"] == "ok"
    assert "without cis_correlation" in summary["warnings"][0]
    assert "igc_q" in read_result(out / "driver_consensus" / "genes.tsv")


def test_a_tiny_cohort_says_plainly_that_it_found_nothing(tmp_path, synthetic):
    kinds = {role: role for role in synthetic} | {"calls": "copy_number_calls"}
    blocks = {role: table.iloc[:4, 34:48] for role, table in synthetic.items()}
    config = cohort_of(tmp_path, blocks, kinds, methods=["driver_consensus", "trans_effects"])
    out = run_steps(tmp_path, config, skip=QUICK) / "c"
    assert "No gene stands out" in section(out / "driver_consensus")["said"]
    assert "No driver locus" in section(out / "trans_effects")["said"]


def test_probes_need_a_map_and_are_then_tested_gene_by_gene(tmp_path, synthetic):
    probes = {"G21": "cg01", "G35": "cg02", "G22": "cg03"}
    blocks = {
        "rna": synthetic["expression"].rename(columns={"G21": "MLH1", "G22": "MGMT"}),
        "beta": synthetic["methylation"][list(probes)].rename(columns=probes),
        "calls": synthetic["calls"],
    }
    kinds = {"rna": "expression", "beta": "methylation", "calls": "copy_number_calls"}
    config = cohort_of(tmp_path, blocks, kinds, methods=["methylmix", "cnamet"])
    out = run_steps(tmp_path, config, skip=(*QUICK, "interpret", "compare")) / "c"
    assert read_summary(out / "methylmix")["status"] == "skipped"
    assert "'cg01'" in read_summary(out / "methylmix")["reason"]
    assert "`probe_map`" in read_summary(out / "cnamet")["warnings"][0]

    (tmp_path / "map.tsv").write_text("probe\tgene\ncg01\tMLH1\ncg02\tMLH1\ncg03\tMGMT\n")
    config["cohorts"]["c"]["blocks"]["beta"]["probe_map"] = "map.tsv"
    run_steps(tmp_path, config, skip=(*QUICK, "compare"))
    genes = read_result(out / "methylmix" / "genes.tsv").set_index("gene")
    assert genes["feature"].to_dict() == {"MLH1": "cg01", "MGMT": "cg03"}
    assert genes["listed"].all()


def test_genes_have_their_current_symbols(tmp_path, synthetic):
    # PAK7 is now PAK5, and MLL3 and KMT2C are one gene.
    rna = {"G03": "PAK7", "G54": "MLL3", "G55": "KMT2C", "G59": "ENSG00000146648"}
    calls = rna | {"G03": "PAK5", "G59": "EGFR"}
    blocks = {
        "rna": synthetic["expression"][list(rna)].rename(columns=rna),
        "calls": synthetic["calls"][list(rna)].rename(columns=calls),
    }
    kinds = {"rna": "expression", "calls": "copy_number_calls"}
    out = run_steps(tmp_path, cohort_of(tmp_path, blocks, kinds, methods=["igc"]), skip=QUICK)
    genes = read_result(out / "c" / "igc" / "genes.tsv")
    assert set(genes["gene"][genes["listed"]]) >= {"PAK5", "KMT2C", "EGFR"}
    assert set(genes["expression_feature"][genes["gene"] == "PAK5"]) == {"PAK7"}


def test_overlap_with_cancer_genes_is_hypergeometric_on_the_tested_genes():
    from scipy.stats import hypergeom

    tested = [f"g{i}" for i in range(200)]
    known = [*tested[:4], *tested[100:116], "never_tested"]
    expected = {"n": 10, "observed": 4, "expected": 1, "fold": 4}
    expected["p_value"] = hypergeom.sf(3, 200, 20, 10)
    assert list_overlap(tested[:10], tested, known) == pytest.approx(expected)
    assert overlap_curve(tested, known)["fold"].tolist() == pytest.approx([4, 2, 0.8, 0.4])
    assert list_overlap([], tested, known)["p_value"] == 1


@pytest.mark.parametrize("count", [2, 3, 4])
def test_each_venn_count_stands_in_its_own_region(count):
    lists = {
        f"list{i}": [
            f"{code}-{j}" for code in range(2**count) if code >> i & 1 for j in range(code)
        ]
        for i in range(count)
    }
    assert intersections(lists)["size"].tolist() == list(range(2**count - 1, 0, -1))
    axes = venn(lists).axes[0]
    for text in axes.texts:
        point = axes.transData.transform(text.get_position())
        inside = [shape.contains_point(point, radius=0) for shape in axes.patches]
        assert sum(2**i for i in range(count) if inside[i]) == int(text.get_text())
