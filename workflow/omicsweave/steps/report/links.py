"""Link the families."""

import pandas as pd

from omicsweave.report.section import Section
from omicsweave.steps.job import Job
from omicsweave.steps.report.results import Results


def top_drivers(job: Job, limit: int, *, leads_only: bool = True) -> pd.DataFrame:
    """Return a run's best significant genes, each once; only locus leads, if it names them."""
    genes = job.table("genes")
    keep = genes["q_value"] < 0.05
    if leads_only and "lead" in genes:
        keep &= genes["lead"].eq(True)
    return genes[keep].sort_values("rank").drop_duplicates("gene").head(limit)


def link_families(results: Results, section: Section) -> None:
    """Link the families."""
