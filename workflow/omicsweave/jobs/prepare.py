"""Prepare a cohort, and store it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omicsweave.config.files import localise, without_password
from omicsweave.io.output import write_json, write_table
from omicsweave.io.prepared import save_cohort
from omicsweave.prepare.build import prepare_cohort
from omicsweave.prepare.journal import Journal


def main(output: Path, name: str, settings: Mapping[str, Any]) -> None:
    """Write ``COHORT/prepared``."""
    journal = Journal()
    cohort = prepare_cohort(name, localise(settings, output.parents[2]), journal=journal)
    for table_name, table in journal.tables().items():
        write_table(table, output.parent / f"{table_name}.tsv")
    for table_name, table in cohort.scores.items():
        write_table(table, output.parents[1] / "scores" / f"{table_name}.tsv")
    shown = without_password(json.dumps(settings))  # For `omicsweave compare`.
    write_json(json.loads(shown), output.parent / "settings.json")
    for finding in journal.findings:
        print(f"{finding['level']}: {finding['text']}")
    save_cohort(cohort, output.parent)
