"""Time our code and its peers, and say whether each target is met."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

HERE = Path(__file__).parent
SHARED = HERE.parents[1] / "shared"


@dataclass(frozen=True)
class Row:
    """One line of the performance table."""

    job: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


class Unavailable(Exception):
    """The case needs data or a program that is not here."""


CASES: dict[str, Callable[[], Iterable[Row]]] = {}
SLOW: set[str] = set()


def case(name: str, *, slow: bool = False) -> Callable[[Any], Any]:
    """Register a case. A ``slow`` one, over a minute or so, runs only when named or with --slow."""

    def register(function: Any) -> Any:
        CASES[name] = function
        if slow:
            SLOW.add(name)
        return function

    return register


def shared(relative: str) -> Path:
    """Return a path in the reference material beside the repository."""
    if not (SHARED / relative).exists():
        raise Unavailable(f"needs ../shared/{relative}")
    return SHARED / relative


def shared_block(cohort: str, name: str) -> pd.DataFrame:
    """Return a block of a reference cohort, as samples x features."""
    table = pd.read_csv(shared(f"data/{cohort}/{name}.tsv.gz"), sep="\t", index_col=0)
    return table.T.astype(float)


def cpu_seconds(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """Return the least CPU time of a few calls, and the result. The first call compiles."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


@dataclass(frozen=True)
class Usage:
    """What a program cost, its children included. ``peak_gib`` is that of the largest process."""

    wall: float
    cpu: float
    peak_gib: float
    output: str


def measure(command: list[Any], **options: Any) -> Usage:
    """Run a program to its end, and fail with its output if it does."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{output[-3000:]}")
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20, output)


def r_peer(script: str, packages: Iterable[str], *arguments: Any) -> list[float] | None:
    """Run ``peers/<script>``, and return the numbers on its last line, CPU seconds first.

    Returns None if R or one of the packages is not installed.
    """
    loads = ";".join(f"loadNamespace('{name}')" for name in packages) or "0"
    if not shutil.which("Rscript"):
        return None
    if subprocess.run(["Rscript", "-e", loads], capture_output=True, check=False).returncode:
        return None
    output = measure(["Rscript", HERE / "peers" / script, *arguments]).output
    return [float(word) for word in output.strip().splitlines()[-1].split()]


def python_peer(script: str, module: str, *arguments: Any) -> list[float] | None:
    """Like `r_peer`, in the interpreter that ``PEER_PYTHON`` names, which has ``module``."""
    python = os.environ.get("PEER_PYTHON")
    if not python or subprocess.run([python, "-c", f"import {module}"], check=False).returncode:
        return None
    output = measure([python, HERE / "peers" / script, *arguments]).output
    return [float(word) for word in output.strip().splitlines()[-1].split()]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def speed_up(job: str, ours: float, peer: str, theirs: float | None, target: float) -> Row:
    """Compare CPU seconds with a peer's, which are None if it is not installed."""
    time_taken, aim = f"{_figure(ours)} s", f"{target:,g}x"
    if theirs is None:
        return Row(job, time_taken, f"{peer}: not installed", "", aim)
    ratio = theirs / ours
    shown = f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"
    return Row(job, time_taken, f"{peer}: {_figure(theirs)} s", shown, aim, ratio >= target)


def at_most(job: str, value: float, limit: float, unit: str = "") -> Row:
    """Hold a cost or an error rate against its limit."""
    target = f"at most {limit:g} {unit}"
    return Row(job, f"{_figure(value)} {unit}", target=target, met=value <= limit)


def at_least(job: str, value: float, floor: float, unit: str = "") -> Row:
    """Hold an accuracy against its floor."""
    target = f"at least {floor:g} {unit}"
    return Row(job, f"{_figure(value)} {unit}", target=target, met=value >= floor)
