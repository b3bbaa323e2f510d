"""The workflow outside a clone: installed, or as another workflow's module."""

import os
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, omicsweave, read_result, read_summary, small_study, snakemake


def pip(*words):
    command = [sys.executable, "-m", "pip", *map(str, words), "--no-deps", "--no-build-isolation"]
    subprocess.run(command, check=True, capture_output=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.long
def test_the_installed_command_runs_from_any_folder(tmp_path, source):
    package = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        pip("wheel", REPOSITORY, "--wheel-dir", tmp_path)
        (package,) = tmp_path.glob("*.whl")
    elif not (REPOSITORY / ".git").exists():
        pytest.skip("needs a git clone")
    site, study = tmp_path / "site", tmp_path / "my study; v2"
    pip("install", package, "--target", site)

    small_study(study)
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = omicsweave("run", "config.yaml", "--outdir", "out", cwd=study, env=environment)
    assert done.returncode == 0, done.stderr
    assert read_summary(study / "out" / "c" / "snf")["status"] == "ok"
    assert (study / "out" / "report.html").is_file()
    # The rules came from the installed bundle, not from the clone.
    bundle = subprocess.check_output(
        [sys.executable, "-c", "import omicsweave; print(omicsweave.ROOT)"], env=environment
    )
    assert bundle.decode().startswith(str(site))


@pytest.mark.long
def test_another_workflow_uses_ours_as_a_module(tmp_path):
    small_study(tmp_path, {"mofa": {}})
    (tmp_path / "raw").mkdir()
    (tmp_path / "mrna.tsv.gz").rename(tmp_path / "raw" / "mrna.tsv.gz")
    manual = (REPOSITORY / "docs" / "cluster.md").read_text()
    (tmp_path / "Snakefile").write_text(manual.split("```python\n")[1].split("```")[0])
    done = snakemake(cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert read_summary(tmp_path / "omics" / "c" / "mofa")["status"] == "ok"
    assert (tmp_path / "omics" / "report.html").is_file()
    assert read_result(tmp_path / "first_factor.tsv").columns.tolist() == ["sample", "factor_1"]
    assert "Nothing to be done" in snakemake(cwd=tmp_path).stderr


def test_a_table_is_a_target(tmp_path):
    config = small_study(tmp_path, {"snf": {"k": 3}, "igc": {}})
    done = snakemake("c/snf/clusters.tsv", "--configfile", config)
    assert done.returncode == 0, done.stderr
    assert read_result(tmp_path / "results/c/snf/clusters.tsv")["cluster"].nunique() == 3
    assert not (tmp_path / "results" / "report.html").exists()
    assert "mem_mb=" in done.stderr

    skipped = snakemake("c/igc/genes.tsv", "--configfile", config)
    assert "There is no c/igc/genes.tsv. It needs a block of kind copy_number" in skipped.stderr
