"""The measured figures: a table per case in benchmarks/results, and the main rows in the manual."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import HERE, Row
from omicsweave import __version__

RESULTS = HERE / "results"
PAGE = HERE.parent / "docs" / "performance.md"
HEADER = "| case | job | ours | peer | result | target | met |\n|---|---|---|---|---|---|---|\n"
#: The rows that the manual shows: by case, a pattern of their job.
MAIN = {
    "scorecard_drivers": "Eight cancers: (known|the same)",
    "scorecard_mutations": "11 cancers: known",
    "drivers_cancer_genes": "all four",
    "scorecard_subtypes": "recovered|EBV-|basal breast|chosen k",
    "scorecard_classes": "mean of",
    "scorecard_risks": "mean of",
    "scorecard_measurement": "at its defaults",
    "purity": "",
    "uveal": "",
    "two_cohorts": "CPU|nothing to do",
    "demo": "every method",
    "fresh_clone": "",
    "large_cohort": "patients x|at their peak",
    "many_patients": "patients x|at their peak",
    "igc": "",
    "plrs": "acc_tcga",
    "methylmix": "",
    "mofa": "",
    "snf": "job, glio",
    "snf_2000": "job",
    "mcia": "job, breast",
    "pathway_scores": "by gsva, ",
}


def line(name: str, row: Row) -> str:
    """Return a row as Markdown."""
    met = {True: "yes", False: "**no**", None: ""}[None if row.met is None else bool(row.met)]
    cells = (f"`{name}`", row.job, row.ours, row.peer, row.result, row.target, met)
    return "| " + " | ".join(cell.strip() for cell in cells) + " |\n"


def processor() -> str:
    """Name this machine's processor, since times differ threefold between machines."""
    details = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    return found[1] if found else platform.machine()


def record(name: str, rows: Sequence[Row]) -> None:
    """Replace one case's table, and its rows in the manual."""
    table = HEADER + "".join(line(name, row) for row in rows)
    stamp = f"Measured with omicsweave {__version__} on {processor()}."
    (RESULTS / f"{name}.md").write_text(f"{table}\n{stamp}\n")
    PAGE.write_text(page())


def page() -> str:
    """Return docs/performance.md, with the main rows as they are now recorded."""
    before, _, rest = PAGE.read_text().partition(HEADER)
    rows = [
        row
        for name, pattern in MAIN.items()
        for path in RESULTS.glob(f"{name}.md")
        for row in path.read_text().splitlines(keepends=True)
        if row.startswith("| `") and re.search(pattern, row.split(" | ")[1])
    ]
    return before + HEADER + "".join(rows) + rest[rest.index("\n## ") :]
