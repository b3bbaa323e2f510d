"""Report what went in, what was dropped, and whether to trust the rest."""

from collections.abc import Sequence
from pathlib import Path

from omicsweave.io.prepared import load_cohort
from omicsweave.steps.interpretation import writing_section


def main(output: Path, formats: Sequence[str]) -> None:
    """Write ``COHORT/quality``."""
    cohort = load_cohort(output.parents[1] / "prepared")
    with writing_section(output, formats) as section:
        section.table("assays", cohort.assays, "Assays", "Which samples have which assays.")
