"""Share the cost of starting among the jobs of a local run.

Most jobs spend longer on imports, compiled code, fonts and gene tables than on computing. So one
helper process does the imports and forks workers, each of which runs one job after another.
Snakemake's own job process waits for the worker, and the worker ends if that process is killed.
Anywhere else (a cluster, conda, a host workflow) jobs run on their own.
"""

import atexit
import gc
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Client, Connection, wait
from pathlib import Path

from omicsweave import PACKAGE

#: Holds the helper's address and interpreter, for the jobs to find.
HELPER = "OMICSWEAVE_HELPER"
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
KILLED = "The job was killed, most likely for lack of memory. Use fewer cores, or filter harder."
#: A worker that has grown past this ends after its job, which gives the memory back.
RETIRING_KB = 700_000


def start_helper(modules: Iterable[str]) -> None:
    """Start the helper, which lives as long as this process. Only Linux forks safely."""
    if sys.platform != "linux":
        return
    folder = tempfile.TemporaryDirectory(prefix="omicsweave-")
    address = str(Path(folder.name, "socket"))
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):  # The path may be too long.
        listener.bind(address)
        listener.listen()
        code = f"import sys; sys.path[0] = sys.argv[1]; from {__name__} import serve; serve()"
        helper = subprocess.Popen(
            [sys.executable, "-c", code, PACKAGE.parent, str(listener.fileno()), *modules],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_THREAD,
        )
        os.environ[HELPER] = f"{address}\n{sys.executable}"
        atexit.register(folder.cleanup)
        atexit.register(helper.communicate)


def call(work: Callable[[], str | None]) -> str | None:
    """Return ``work()``, which is why it failed or None, from a worker if there is a helper."""
    address, _, interpreter = os.environ.get(HELPER, "").partition("\n")
    if interpreter != sys.executable or not Path(address).exists():
        return work()
    try:
        with Client(address) as connection:
            connection.send((work, Path.cwd(), dict(os.environ)))
            return connection.recv()
    except (EOFError, ConnectionError):
        return KILLED


def serve() -> None:
    """Hand each job's connection to an idle worker or a new one, until standard input closes."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    listener = socket.socket(fileno=int(sys.argv[2]))
    for module in sys.argv[3:]:
        with suppress(Exception):  # If it matters, a worker meets it and reports it.
            import_module(f"omicsweave.{module}")
    gc.freeze()
    workers: list[socket.socket] = []
    while 0 not in wait([listener, 0]):
        with listener.accept()[0] as job:
            while not (worker := _idle(workers)):
                ours, theirs = socket.socketpair()
                if not os.fork():
                    for inherited in (listener, job, ours, *workers):
                        inherited.close()
                    _work(theirs)
                theirs.close()
                workers.append(ours)
                wait([ours])
            with suppress(ConnectionError):
                socket.send_fds(worker, [b"."], [job.fileno()])
    for worker in workers:
        worker.close()
    with suppress(ChildProcessError):
        while os.wait():
            pass
    os._exit(0)


def _idle(workers: list[socket.socket]) -> socket.socket | None:
    """Return a worker that has asked for a job, and forget those that have ended."""
    for worker in [worker for worker in workers if wait([worker], 0)]:
        with suppress(ConnectionError):
            if worker.recv(1):
                return worker
        workers.remove(worker)
        worker.close()
    return None


def _work(helper: socket.socket) -> None:
    try:
        gc.set_threshold(200_000)
        gc.enable()
        helper.send(b".")
        while descriptors := socket.recv_fds(helper, 1, 1)[1]:
            with Connection(descriptors[0]) as job:
                if not _do(job, helper):
                    break
    finally:
        os._exit(0)


def _do(job: Connection, helper: socket.socket) -> bool:
    """Run one job, and say whether this worker is fit for another."""
    work, folder, environment = job.recv()
    os.chdir(folder)
    os.environ.update(environment)
    done = threading.Event()
    # The other end sends nothing more, so polling returns only when it has gone.
    watch = threading.Thread(target=lambda: job.poll(None) and not done.is_set() and os._exit(1))
    watch.start()
    cause = work()
    done.set()
    if fit := not cause and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < RETIRING_KB:
        helper.send(b".")
    job.send(cause)
    watch.join()
    return fit
