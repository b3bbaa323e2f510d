"""Threads, memory and run time of a job, from the size of its input.

Measured peaks are held against these figures in ``benchmarks/cases/workflow.py``.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omicsweave.catalog.kinds import DISCRETE
from omicsweave.config.files import files_in, localise
from omicsweave.config.methods import METHODS
from omicsweave.config.runs import Run
from omicsweave.errors import InputError

#: The interpreter, the libraries, the gene table and the gene sets.
BASE_MB = 1200
BASE_MINUTES = 15
#: Below this many values a second thread costs more than it gains.
THREADED_CELLS = 3_000_000
#: The same for the values in a cohort's files, and the threads that then read them.
THREADED_INPUT = 50_000_000
READERS = 4
#: Copies held at once: of the input by prepare, of a method's features, and of a matrix of
#: samples x samples.
PREPARE_COPIES = 2
WORKING_COPIES = {"drivers": 4, "subtypes": 4, "factors": 8, "supervised": 16, "association": 6}
SAMPLE_MATRICES = {"subtypes": 8}


@dataclass(frozen=True)
class Needs:
    """What a job's first attempt asks for."""

    mem_mb: int = BASE_MB
    runtime: int = BASE_MINUTES
    threads: int = 1


DOWNLOAD = Needs(runtime=240)
#: Simulating, a study and the report, whose size no input tells.
LARGE = Needs(mem_mb=3 * BASE_MB, runtime=4 * BASE_MINUTES)


def for_reading(settings: Mapping[str, Any], outdir: Path) -> Needs:
    """Size a job that reads a cohort's files. Until they exist it is sized as a small one."""
    try:
        cells = _input_cells(localise(settings, outdir))
    except (OSError, InputError):
        return Needs()
    return _for_cells(PREPARE_COPIES * cells, READERS if cells >= THREADED_INPUT else 1)


def for_cohort(folder: Path, run: Run | None = None) -> Needs:
    """Size a run on the cohort that is prepared in ``folder``, or else a section on it."""
    try:
        blocks = json.loads((folder / "prepared" / "cohort.json").read_bytes())["blocks"]
        return _for_blocks([blocks[name] for name in (run.blocks if run else blocks)], run)
    except (OSError, ValueError, KeyError):  # It is yet to be prepared, or prepared again.
        return Needs()


def _for_cells(cells: float, threads: int = 1) -> Needs:
    return Needs(
        mem_mb=BASE_MB + math.ceil(8 * cells / 1e6),
        runtime=BASE_MINUTES + math.ceil(cells / 2e7),
        threads=threads,
    )


def _for_blocks(used: Sequence[Mapping[str, Any]], run: Run | None) -> Needs:
    stored = sum(math.prod(block["shape"]) * (1 + len(block["layers"])) for block in used)
    samples = max((block["shape"][0] for block in used), default=0)
    if not run:
        return _for_cells(1.5 * stored + 2 * samples**2)
    method = METHODS[run.method]
    # Without a recipe, a method takes its features a gene-level block's worth at a time.
    limit = run.recipe["max_features"] if run.recipe else 25_000
    working = 0
    for block in used:
        rows, features = block["shape"]
        chosen = run.recipe and (not block["filter"] or block["filter"].get("top_variance"))
        working += rows * (features if chosen or not limit else min(features, limit))
    pairs = SAMPLE_MATRICES.get(method.family, 3) * samples**2
    threads = method.threads if working + pairs >= THREADED_CELLS else 1
    return _for_cells(stored + threads * WORKING_COPIES[method.family] * working + pairs, threads)


def _input_cells(settings: Mapping[str, Any]) -> float:
    """Guess how many values the files hold, from their size as text."""
    cells = 0.0
    for spec in files_in(settings):
        path = Path(spec["path"])
        members = [member for member in path.rglob("*") if member.is_file()] or [path]
        cells += sum(map(_text_bytes, members)) / (2 if spec.get("kind") in DISCRETE else 5)
    return cells


def _text_bytes(path: Path) -> int:
    size = path.stat().st_size
    if path.suffix != ".gz" or size < 4:
        return size if path.suffix in (".tsv", ".csv", ".txt") else 4 * size
    with path.open("rb") as stream:
        stream.seek(-4, 2)
        # A gzip file ends with its content's size, but only modulo 4 GiB.
        return max(int.from_bytes(stream.read(), "little"), 3 * size)
