"""Before a run: check the results folder, and mark the jobs whose results cannot be trusted.

Snakemake reruns a job for a newer input or, while it has its own records, a changed parameter. It
overlooks an edited module, an input replaced by an older one, and a lost or damaged table. So each
job has one more input, its stamp, which is old if the job's ledger holds and new if it does not.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from omicsweave.ledger import BOOKS, INHERITED, Ledger, refuse_foreign
from omicsweave.planning.tasks import ANNOTATION_CHECKED, REPORT_FILES, Task

STAMP = BOOKS + "/{}.stamp"
#: The file that each kind of job writes last, and a key that shows it to be ours.
RECORDS = {
    "*/prepared/cohort.json": "blocks",
    "*/simulated/simulation.json": "simulation",
    "*/*/summary.json": "cpu_seconds",
    "**/section.json": "findings",
    "downloads/*.json": "sha256",
    "downloads/genes/*.json": "terms_sent",
    "overview/summary.json": "crashes",
}


def admit(outdir: Path, tasks: Iterable[Task]) -> None:
    """Refuse a folder in which a user's file lies where Snakemake would delete it."""
    declared = [name for task in tasks for name in task.outputs]
    if not (outdir / BOOKS).is_dir():
        _adopt(outdir)
        declared += ["logs/report.log", "logs/finish.log"]
    refuse_foreign(outdir, declared)


def stamp_jobs(outdir: Path, tasks: Sequence[Task]) -> list[Task]:
    """Write every job's stamp, with its digest, and return the jobs whose results do not hold."""
    stale = {t.output: t for t in tasks if not Ledger(outdir, t.output).holds(t.asked())}
    admit(outdir, stale.values())
    for task in tasks:
        ledger, stamp = Ledger(outdir, task.output), outdir / STAMP.format(task.output)
        if task.output in stale:
            for name, mark in ledger.read()[0].items():
                if name in task.outputs:
                    ledger.keep_if_edited(name, mark)
        elif _read(stamp).get("digest") == task.digest and not stamp.stat().st_mtime:
            continue
        stamp.parent.mkdir(parents=True, exist_ok=True)
        # Snakemake passes over a newer input whose content is the same, hence the time.
        stamp.write_text(json.dumps({"digest": task.digest, "time": time.time()}))
        if task.output not in stale:
            os.utime(stamp, (0, 0))
    return list(stale.values())


def _adopt(outdir: Path) -> None:
    """Take over results without ledgers: those of release 0.1, or a copy without hidden files.

    What a job's record lists is removed when the job reruns. Any other file of its folder may be
    the user's, so it stays, unless the job writes one of that very name.
    """
    found: list[Path] = []
    for pattern, key in RECORDS.items():
        for path in outdir.glob(pattern):
            if key not in (record := _read(path)):
                continue
            listed = [path, *(path.parent / name for name in _listed(record))]
            ledger = Ledger(outdir, path.relative_to(outdir).as_posix())
            if key == "crashes":
                found += [outdir / name for name in ("status.json", *REPORT_FILES)]
                found += outdir.glob("logs/*.log")
            elif not re.match("overview/|downloads/|[^/]+/comparison/links/", ledger.record):
                ledger.add((one.relative_to(outdir).as_posix(), None) for one in listed)
            found += path.parent.rglob("*")
            if key == "blocks":
                found.append(outdir / ANNOTATION_CHECKED)
    if found:
        names = (path.relative_to(outdir).as_posix() for path in set(found) if path.is_file())
        Ledger(outdir, INHERITED).add((name, None) for name in names)


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}


def _listed(record: dict[str, Any]) -> list[str]:
    figures = [item["name"] for item in record.get("items", ()) if item["type"] == "figure"]
    tables = [f"{name}.tsv" for name in record.get("tables", ())]
    return tables + [f"figures/{name}.{kind}" for name in figures for kind in ("svg", "tsv")]
