"""The cluster profiles give the same tables as a local run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from omicsweave.config.plan import read_config
from omicsweave.planning.rules import DEMO
from tests.support import assert_same_tables, omicsweave, run_steps, small_study


@pytest.mark.cluster
def test_the_demo_on_a_one_node_slurm(tmp_path):
    if os.geteuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "ip"))):
        pytest.skip("needs root, Slurm and munge")
    command = [
        "unshare",
        "--net",
        "--uts",
        "--mount",
        Path(__file__).with_name("one_node_slurm.sh"),
    ]
    command += [sys.executable, "-m", "omicsweave", "run", DEMO, "--outdir", "on_slurm"]
    # This Slurm keeps no accounts, so job states come from squeue.
    command += [
        "--profile",
        "slurm",
        "--",
        "--slurm-no-account",
        "--slurm-status-command",
        "squeue",
    ]
    command += ["--slurm-init-seconds-before-status-checks", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr

    log = (tmp_path / "on_slurm" / "logs" / "snakemake.txt").read_text()
    assert len(re.findall("has been submitted with SLURM jobid", log)) > 26
    assert "localrule finish" in log
    assert omicsweave("run", DEMO, "--outdir", tmp_path / "local").returncode == 0
    assert_same_tables(tmp_path / "on_slurm", tmp_path / "local")


@pytest.mark.long
def test_the_generic_profile_submits_sized_and_grouped_jobs(tmp_path):
    qsub = tmp_path / "bin" / "qsub"
    qsub.parent.mkdir()
    qsub.write_text(
        f'#!/bin/bash\necho "$*" >>{tmp_path}/submitted\nsh "${{@: -1}}" >&2\necho $$\n'
    )
    qsub.chmod(0o755)
    environment = os.environ | {"PATH": f"{qsub.parent}:{os.environ['PATH']}"}
    config = small_study(tmp_path)
    options = ("--profile", "generic", "--", "--seconds-between-status-checks", "1")
    done = omicsweave("run", config, *options, env=environment)
    assert done.returncode == 0, done.stderr

    submitted = (tmp_path / "submitted").read_text().splitlines()
    assert len(submitted) == 5  # prepare, quality, scores, snf with its follow-up, and the report
    assert all(re.search(r"ncpus=1:mem=\d{4}mb -l walltime=\d+ ", line) for line in submitted)
    local = tmp_path / "local"
    assert_same_tables(tmp_path / "results", run_steps(local, read_config(small_study(local))))
