"""Report on classifiers and risk models."""

from collections.abc import Sequence

from omicsweave.report.section import Section
from omicsweave.steps.job import Job


def interpret(job: Job, section: Section) -> None:
    """Show how well the model predicts."""
    section.table("performance", job.table("performance"), "Performance", "On unseen samples.")


def compare(jobs: Sequence[Job], section: Section) -> None:
    """Set the runs side by side."""
