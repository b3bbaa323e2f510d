"""One run at a time in a folder, with a lock that cannot outlive its run."""

import fcntl
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from omicsweave.errors import InputError


@contextmanager
def exclusive(outdir: Path) -> Iterator[int]:
    """Hold OUTDIR, and yield the descriptor of the lock for child processes to inherit.

    Snakemake's own lock is a file, which a killed run leaves behind. The system releases this one
    when its holders die, so a name still written in it proves that Snakemake's lock is stale.
    """
    (outdir / "logs").mkdir(parents=True, exist_ok=True)
    snakemake_locks, host = outdir / ".snakemake" / "locks", socket.gethostname()
    with (outdir / "logs" / ".lock").open("a+", buffering=1) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another run is writing to {outdir}. Wait for it, or choose another --outdir."
            ) from None
        lock.seek(0)
        if lock.read().strip() == host:
            shutil.rmtree(snakemake_locks, ignore_errors=True)
        if any(snakemake_locks.glob("*.lock")):
            raise InputError(
                f"{outdir} is locked by a Snakemake run, perhaps on another machine. If none is "
                f"running, delete the folder {snakemake_locks} and run again."
            )
        lock.truncate(0)
        lock.write(f"{host}\n")
        try:
            yield lock.fileno()
        finally:
            if not any(snakemake_locks.glob("*.lock")):
                lock.truncate(0)
