"""Prepare a cohort, and store it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from omicsweave.config.files import localise, without_password
from omicsweave.io.output import write_json, write_table
from omicsweave.io.prepared import save_cohort
from omicsweave.prepare.build import prepare_cohort
from omicsweave.prepare.journal import Journal


def main(output: Path, name: str, settings: Mapping[str, Any], threads: int = 1) -> None:
    """Write ``COHORT/prepared``. The ``threads`` read the files, and change no result."""
    journal, usual = Journal(), pa.cpu_count()
    pa.set_cpu_count(threads)
    try:
        with threadpool_limits(1):
            cohort = prepare_cohort(name, localise(settings, output.parents[2]), journal=journal)
    finally:
        pa.set_cpu_count(usual)
    for table_name, table in journal.tables().items():
        write_table(table, output.parent / f"{table_name}.tsv")
    for table_name, table in cohort.scores.items():
        write_table(table, output.parents[1] / "scores" / f"{table_name}.tsv")
    shown = without_password(json.dumps(settings))  # For `omicsweave compare`.
    write_json(json.loads(shown), output.parent / "settings.json")
    for finding in journal.findings:
        print(f"{finding['level']}: {finding['text']}")
    save_cohort(cohort, output.parent)
