"""End the run: with an error, once the report is written, if any method failed."""

import json
from collections.abc import Sequence
from pathlib import Path

from omicsweave.errors import DataError


def main(output: Path, runs: Sequence[str]) -> None:
    """Write each run's status, or raise an error that lists the failed ones."""
    summaries = {
        run: json.loads((output.parent / run / "summary.json").read_bytes()) for run in runs
    }
    failed = [
        f"\n  {run}: {s['reason']}" for run, s in summaries.items() if s["status"] == "failed"
    ]
    if failed:
        raise DataError(f"{len(failed)} of {len(runs)} methods failed.{''.join(failed)}")
    output.write_text(json.dumps({run: s["status"] for run, s in summaries.items()}, indent=1))
