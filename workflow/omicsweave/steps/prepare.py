"""Prepare a cohort, and store it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omicsweave.io.output import clear
from omicsweave.io.prepared import save_cohort
from omicsweave.planning.files import localise
from omicsweave.prepare.build import prepare_cohort


def main(output: Path, name: str, settings: Mapping[str, Any]) -> None:
    """Write ``COHORT/prepared``."""
    cohort = prepare_cohort(name, localise(settings, output.parents[2]))
    clear(output.parent)
    save_cohort(cohort, output.parent)
