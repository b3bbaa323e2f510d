"""The paper figures: each gathers the panels that a cohort's leading sections drew for it."""

from pathlib import Path
from string import ascii_lowercase
from typing import Any, get_args

import pandas as pd

from omicsweave.overview.results import Results
from omicsweave.report.paper import Panel, arrange, compose
from omicsweave.report.section import HALF_PANEL, Paper, Section


def panels_of(results: Results, paper: str) -> list[tuple[Path, dict[str, Any]]]:
    """Return the figures that the leading sections drew for a paper figure, with their folders."""
    leading = sorted(results.leading, key=lambda job: job.method.family != "subtypes")
    folders = [*(job.folder for job in leading), results.folder / "quality"]
    folders.insert(0 if paper == "cohort" else len(folders), results.links)
    return [
        (folder, item)
        for folder in folders
        for item in results.sections[folder]["items"]
        if item.get("paper") == paper
    ]


def add_paper_figures(results: Results, section: Section) -> None:
    """Compose each figure that has panels, with a legend made of their captions."""
    for paper in get_args(Paper):
        found = panels_of(results, paper)
        if not found:
            continue
        # Halves stand together, so that no whole panel leaves a hole beside one.
        half_first = found[0][1]["inches"][0] <= HALF_PANEL
        found.sort(key=lambda panel: (panel[1]["inches"][0] <= HALF_PANEL) != half_first)
        panels = [
            Panel(folder / "figures" / item["name"], *item["inches"]) for folder, item in found
        ]
        placed = arrange(panels)
        found = found[: len(placed)]
        compose(placed, section.folder / "figures", paper, section.formats)
        legend, sources = [], []
        for letter, (folder, item) in zip(ascii_lowercase, found, strict=False):
            legend.append(f"({letter}) {item['title'].rstrip('.')}. {item['caption']}")
            source = folder.relative_to(results.folder.parent) / f"{item['source']}.tsv"
            sources.append((letter, item["title"], source.as_posix()))
        table = pd.DataFrame(sources, columns=["panel", "title", "source"])
        samples = any(item["samples"] for _, item in found)
        section.composed(paper, paper.capitalize(), " ".join(legend), table, samples=samples)
