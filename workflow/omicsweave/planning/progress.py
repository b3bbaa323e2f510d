"""Follow a Snakemake run: its output goes to a log, and the terminal gets a line per job."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import psutil

from omicsweave.errors import InputError

DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def follow(command: Sequence[str], log: Path, lock: int) -> bool:
    """Run Snakemake, which inherits the descriptor ``lock``, and say whether it succeeded."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        pass_fds=[lock],
    ) as snakemake:
        signal.signal(signal.SIGTERM, lambda *_: snakemake.send_signal(signal.SIGINT))
        try:
            with log.open("w", encoding="utf-8", buffering=1) as stream:
                _show_progress(snakemake.stdout or (), stream)
        except KeyboardInterrupt:
            snakemake.communicate()  # It was interrupted too, and is cancelling its jobs.
            raise
        except OSError as error:
            # Snakemake can wait for ever once it is unable to write its own records.
            _kill_with_jobs(snakemake.pid)
            raise InputError(
                f"Cannot write to {log.parents[1]}: {error.strerror}. Mend that and run the same "
                "command again; finished jobs are kept."
            ) from None
    return snakemake.returncode == 0


def _kill_with_jobs(pid: int) -> None:
    parent = psutil.Process(pid)
    for process in [parent, *parent.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _show_progress(lines: Iterable[str], log: TextIO) -> None:
    started, tasks, job_id, finished = time.monotonic(), {}, "", ""
    for line in lines:
        log.write(line)
        if found := re.match(r"\s+jobid: (\d+)", line):
            job_id = found[1]
        elif found := re.match(r"\s+wildcards: task=(.*)", line):
            tasks[job_id] = found[1]
        elif found := re.search(r"Finished jobid: (\d+) \(Rule: (\w+)\)", line):
            finished = f"{found[2]} {tasks.get(found[1], '')}".strip()
        elif found := re.match(r"(\d+) of (\d+) steps .* done", line):
            minutes, seconds = divmod(int(time.monotonic() - started), 60)
            place = f"{found[1]:>{len(found[2])}}/{found[2]}"
            print(f"[{place}] {minutes}:{seconds:02} {finished}", file=sys.stderr, flush=True)
        elif line.startswith("Nothing to be done"):
            print("Everything is up to date.", file=sys.stderr)
        elif cause := next((cause for cause in DISK_FULL if cause in line), None):
            raise OSError(errno.ENOSPC, cause)
