"""A killed run, a full disk and a second run: none may change the results."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

from omicsweave.config.plan import read_config
from omicsweave.planning.lock import exclusive
from tests.support import assert_same_tables, omicsweave, run_steps, small_study


@pytest.fixture
def expected(tmp_path):
    folder = tmp_path / "undisturbed"
    return run_steps(folder, read_config(small_study(folder)))


@pytest.mark.long
def test_a_run_killed_at_random_points_resumes(tmp_path, expected):
    config, results = small_study(tmp_path), tmp_path / "results"
    pause = random.Random(1)
    for log in ("c/prepare", "c/snf", "c/snf.interpret", "report"):
        command = [sys.executable, "-m", "omicsweave", "run", config]
        run = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
        while run.poll() is None and not (results / "logs" / f"{log}.log").exists():
            time.sleep(0.02)
        time.sleep(pause.uniform(0, 0.6))
        assert run.poll() in (None, 0)
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    done = omicsweave("run", config)
    assert done.returncode == 0, done.stderr
    assert_same_tables(results, expected)
    assert not list(results.rglob(".partial-*"))


@pytest.mark.long
def test_a_run_that_filled_its_disk_resumes(tmp_path, expected):
    isolated = ["unshare", "--map-root-user", "--mount"]
    mount = ["mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run([*isolated, *mount], check=False).returncode:
        pytest.skip("needs a mount namespace, for a small disk")
    small_study(tmp_path)
    script = """
        mkdir disk; mount -t tmpfs -o size=64k tmpfs disk
        for size in 160k 320k 50m; do
            "$0" -m omicsweave run config.yaml --outdir disk/results; echo "exit $?"
            mount -o remount,size=$size disk
        done
        "$0" -m omicsweave run config.yaml --outdir disk/results; echo "exit $?"
        cp -r disk/results results
    """
    done = subprocess.run(
        [*isolated, "sh", "-c", script, sys.executable],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
        timeout=600,
    )
    assert done.stdout.split("\n")[:-1] == ["exit 1", "exit 1", "exit 1", "exit 0"], done.stderr
    assert done.stderr.count("No space left on device") >= 3, done.stderr
    assert "Traceback" not in done.stderr
    assert_same_tables(tmp_path / "results", expected)


def test_a_second_run_into_one_folder_is_refused(tmp_path):
    config = small_study(tmp_path)
    with exclusive(tmp_path / "results"):
        done = omicsweave("run", config)
    assert done.returncode == 1
    assert "Another run is writing to" in done.stderr
    assert not (tmp_path / "results" / "c").exists()


def test_a_lock_left_by_snakemake_itself_is_explained(tmp_path):
    locks = tmp_path / "results" / ".snakemake" / "locks"
    locks.mkdir(parents=True)
    (locks / "0.output.lock").write_text("report.html\n")
    done = omicsweave("run", small_study(tmp_path))
    assert done.returncode == 1
    assert f"delete the folder {locks}" in done.stderr
