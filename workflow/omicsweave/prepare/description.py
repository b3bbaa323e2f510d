"""A prepared cohort in a table and in the sentences of a methods section."""

from collections.abc import Iterator

import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.prepare.values import TRANSFORMS
from omicsweave.wording import count, series


def reading_table(cohort: Cohort) -> pd.DataFrame:
    """Return what each input was taken for, and what became of its rows and columns."""
    readings = cohort.notes.get("readings", {})
    columns = ["file", "read as", "ids", "values", "rows", "columns"]
    return pd.DataFrame.from_dict(readings, orient="index", columns=columns).rename_axis("input")


def block_table(cohort: Cohort) -> pd.DataFrame:
    """Return each block's kind, size, share of missing values and scale."""
    rows = {}
    for name, block in cohort.blocks.items():
        normals = _normals(cohort, block)
        rows[name] = {
            "kind": block.kind,
            f"{cohort.noun}s": len(block.values) - normals,
            "normals": normals,
            "features": block.values.shape[1],
            "missing": block.gaps.sum() / block.values.size,
            "values": _scale(block),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("block")


def _normals(cohort: Cohort, block: Block) -> int:
    return len(block.values) - len(cohort.tumour_rows(block))


def _scale(block: Block) -> str:
    facts = block.preparation
    if block.kind == "counts":
        scale = "TMM-normalised log2 CPM" if facts["tmm"] else "log2 CPM"
    elif block.kind == "intensity":
        scale = "log2 intensities" if facts["median"] is None else "median-scaled log2 intensities"
    elif facts.get("scores"):
        scale = "estimated scores"
    elif block.records is not None:
        scale = "mutated or not" if block.kind == "mutation" else "gene means of segments"
    else:
        scale = TRANSFORMS[facts["transform"]][1] if facts["transform"] else "as given"
    return scale + (", batch-corrected" if facts.get("combat") else "")


def methods_text(cohort: Cohort) -> Iterator[tuple[str, list[str]]]:
    """Yield sentences on what preparation recorded of each step, each with its citations."""
    for row in cohort.notes["dropped"]:
        if row["what"] == "sample" and row["block"] is None:
            reason = row["reason"].replace("listed in `exclude`", "excluded by name")
            yield f"We left out {count(row['count'], 'sample')} ({reason.replace('`', '')}).", []
    for name, block in cohort.blocks.items():
        if block.preparation.get("scores"):
            continue
        normals = _normals(cohort, block)
        samples = count(len(block.values) - normals, cohort.noun)
        samples += f" and {count(normals, 'normal')}" if normals else ""
        read = cohort.notes.get("features_read", {}).get(name, block.values.shape[1])
        features = count(read, "feature" if block.records is None else "gene")
        steps = cohort.notes.get("steps", {}).get(name, [])
        done = series([step["step"] for step in steps], len(steps)) or "used as given"
        citations = [citation for step in steps for citation in step["citations"]]
        yield (
            f"The {features} of {name} ({samples}) {'was' if read == 1 else 'were'} {done}.",
            citations,
        )
