"""`check` foretells what a run will do."""

from omicsweave.cli import main
from omicsweave.config.plan import load_plan
from omicsweave.io.genes import gene_table
from omicsweave.prepare.build import prepare_cohort
from omicsweave.runs.analyse import analyse_all
from tests.prepare.helpers import names, sheet_of, table
from tests.support import write_config


def test_check_gives_the_reasons_for_which_the_run_skips_methods(tmp_path, capsys):
    table(["TP53", "MYC", "EGFR", "KRAS"], 14).to_csv(tmp_path / "rna.csv")
    table(9, 14, low=-1, high=1).to_csv(tmp_path / "cn.csv")
    sheet_of(names(14), days=range(1, 15), dead=[1, 1] + [0] * 12).to_csv(tmp_path / "sheet.csv")
    (tmp_path / "sets.gmt").write_text("mine\t\tBRCA1\tBRCA2\n")
    blocks = {
        "rna": {"path": "rna.csv", "kind": "expression"},
        "cn": {"path": "cn.csv", "kind": "copy_number"},
    }
    cohort = {"samples": "sheet.csv", "survival": {"time": "days", "event": "dead"}}
    cohort |= {"blocks": blocks, "methods": ["risk_model", "ensemble"]}
    path = write_config(tmp_path, {"cohorts": {"c": cohort}, "gene_sets": {"own": "sets.gmt"}})
    assert main(["check", str(path)]) == 0
    printed, plan = capsys.readouterr().out, load_plan(path)
    results = analyse_all(prepare_cohort("c", plan.cohort_settings("c")), plan.runs)
    assert len(results) == 2
    for name, result in results.items():
        assert f"{name}: will be skipped. {result.summary['reason']}" in printed
    assert "warning: In the gene sets 'own', 1 of 1 set hold no measured gene" in printed


def test_check_foretells_drivers_and_associations_and_takes_the_better_expression(tmp_path, capsys):
    genes = gene_table().index[:60]
    table(genes[:6].append(gene_table().index[100:200]), 30).to_csv(tmp_path / "panel.csv")
    table(genes, 30).to_csv(tmp_path / "rna.csv")
    table(genes, 30, low=-1, high=1).to_csv(tmp_path / "cn.csv")
    sheet_of(names(30), arm=["a", "b"] * 15, site="one").to_csv(tmp_path / "sheet.csv")
    kinds = {"panel": "expression", "rna": "expression", "cn": "copy_number"}
    blocks = {name: {"path": f"{name}.csv", "kind": kind} for name, kind in kinds.items()}
    methods = {"cis_correlation": {}, "npc": {}, "flat": {"method": "npc", "outcome": "site"}}
    cohort = {"samples": "sheet.csv", "label": "arm", "blocks": blocks, "methods": methods}
    path = write_config(tmp_path, {"cohorts": {"c": cohort}})
    assert main(["check", str(path)]) == 1
    printed, plan = capsys.readouterr().out, load_plan(path)
    results = analyse_all(prepare_cohort("c", plan.cohort_settings("c")), plan.runs)
    for name in ("cis_correlation", "npc"):
        assert f"{name}: will run" in printed
        assert results[name].summary["status"] == "ok"
    assert results["flat"].summary["reason"] in printed
    assert results["cis_correlation"].summary["expression"] == "rna"
