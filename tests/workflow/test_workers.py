"""The workers of a local run: reused after a good job, replaced after a bad one."""

import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from omicsweave.jobs import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")


def in_worker(code, **names):
    return warm.call(partial(exec, f"import os, time\n{code}", names))


def worker(folder, then=""):
    """Return the process id of the worker that gets the next job, and how the job ended."""
    cause = in_worker(f"note.write_text(str(os.getpid()))\n{then}", note=folder / "pid")
    return int((folder / "pid").read_text()), cause


@pytest.fixture(autouse=True)
def helper(monkeypatch):
    endings = []
    monkeypatch.setenv(warm.HELPER, "")
    monkeypatch.setattr(warm.atexit, "register", endings.append)
    warm.start_helper([])
    yield
    for end in reversed(endings):
        end()


def test_one_worker_runs_job_after_job(tmp_path):
    (pid, cause), *later = (worker(tmp_path) for _ in range(20))
    assert pid != os.getpid()
    assert cause is None
    assert set(later) == {(pid, None)}


def test_a_killed_worker_is_reported_and_replaced(tmp_path):
    pid, cause = worker(tmp_path, "os.kill(os.getpid(), 9)")
    assert cause == warm.KILLED
    other, cause = worker(tmp_path)
    assert other != pid
    assert cause is None


def test_a_worker_that_grew_large_gives_its_memory_back(tmp_path):
    pid, cause = worker(tmp_path, f"b'x' * {1024 * warm.RETIRING_KB}")
    assert cause is None
    assert worker(tmp_path)[0] != pid


def test_a_busy_worker_is_passed_over_and_ends_with_its_job(tmp_path):
    note = tmp_path / "busy"
    job = f"import os, time; os.symlink(str(os.getpid()), {str(note)!r}); time.sleep(600)"
    client = f"import functools, {warm.__name__} as w; w.call(functools.partial(exec, {job!r}))"
    with subprocess.Popen([sys.executable, "-c", client]) as waiting:
        while not note.is_symlink():
            assert waiting.poll() is None
            time.sleep(0.01)
        busy = psutil.Process(int(note.readlink().name))
        assert worker(tmp_path)[0] != busy.pid
        waiting.kill()
    deadline = time.monotonic() + 60
    while busy.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.01)
