"""Through Snakemake itself: a rerun redoes what changed, and a failure costs only its method."""

import gzip
import os
import re

import pytest

from tests.support import omicsweave, read_result, read_summary, small_study, snakemake


def jobs_run(process):
    assert process.returncode == 0, process.stderr
    output = process.stdout + process.stderr
    logs = re.findall(r"^\s+log: logs/(\S+)\.log", output, flags=re.MULTILINE)
    return set(logs) - {"finish"}


@pytest.mark.long
def test_a_rerun_redoes_only_what_changed(tmp_path):
    config = small_study(tmp_path, {"snf": {"k": 3}, "nemo": {"k": 3}})
    assert "c/prepare" in jobs_run(snakemake("--configfile", config))
    assert (tmp_path / "results" / "report.html").is_file()

    # The installed command picks up where Snakemake left off, from any folder.
    again = omicsweave("run", config, cwd=tmp_path.parent)
    assert "Everything is up to date" in again.stderr
    assert f"Report: {tmp_path / 'results' / 'report.html'}" in again.stderr

    small_study(tmp_path, {"snf": {"k": 2}, "nemo": {"k": 3}})
    redone = jobs_run(snakemake("--configfile", config))
    assert redone == {"c/snf", "c/snf.interpret", "c/comparison/subtypes", "report"}
    assert read_result(tmp_path / "results/c/snf/clusters.tsv")["cluster"].nunique() == 2

    (tmp_path / "cancer.txt").write_text("TP53\nMYC\n")
    config.write_text(config.read_text() + "cancer_genes: cancer.txt\n")
    planned = jobs_run(snakemake("-n", "--configfile", config))
    assert "c/snf.interpret" in planned
    assert not {"c/prepare", "c/snf"} & planned

    block = tmp_path / "mrna.tsv.gz"
    lines = gzip.decompress(block.read_bytes()).splitlines(keepends=True)
    block.write_bytes(gzip.compress(b"".join(lines[:-5])))
    os.utime(block, (1e9, 1e9))
    assert {"c/prepare", "c/nemo", "report"} <= jobs_run(snakemake("-n", "--configfile", config))


def test_a_method_fails_alone_and_the_report_says_why(tmp_path):
    methods = {"snf": {"k": 500}, "good": {"method": "snf", "k": 3}, "igc": {}}
    done = omicsweave("run", small_study(tmp_path, methods))
    results = tmp_path / "results"
    statuses = [read_summary(results / "c" / run)["status"] for run in methods]
    assert statuses == ["failed", "ok", "skipped"]
    assert done.returncode == 1
    assert re.search(r"error: 1 of 3 methods failed\.\n  c/snf: .*500", done.stderr)
    assert "Report: " in done.stderr
    assert not re.search("Traceback|Error in rule", done.stderr)
    page = (results / "report.html").read_text()
    assert "snf failed." in page
    assert "igc was skipped." in page
    assert [path.name for path in (results / "c" / "snf").glob("*.tsv")] == []


def test_bad_input_stops_the_run_before_any_method(tmp_path):
    config = small_study(tmp_path)
    config.write_text(config.read_text().replace("kind: expression", "kind: methylation"))
    done = omicsweave("run", config)
    assert done.returncode == 1
    assert done.stderr.count("error: ") == 1
    assert "mrna.tsv.gz" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "results" / "c" / "snf").exists()


def test_an_unknown_key_is_one_line_through_snakemake(tmp_path):
    config = small_study(tmp_path, {"snf": {"kk": 3}})
    done = snakemake("--configfile", config)
    assert done.returncode == 1
    assert (done.stdout + done.stderr).strip().endswith("unknown key 'kk'. Did you mean 'k'?")
    assert not (tmp_path / "results").exists()
