"""A prepared cohort in a table and in the sentences of a methods section."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.io.matrix import row_chunks

TMM = (
    "Robinson MD, Oshlack A (2010). A scaling normalization method for differential expression "
    "analysis of RNA-seq data. Genome Biology 11:R25."
)
COMBAT = (
    "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray expression data "
    "using empirical Bayes methods. Biostatistics 8:118-127."
)


def _scale(block: Block) -> str:
    facts = block.preparation
    if block.kind == "counts":
        return "TMM-normalised log2 CPM" if facts["tmm"] else "log2 CPM"
    if block.kind == "intensity":
        return "log2 intensities" if facts["median"] is None else "median-scaled log2 intensities"
    return f"transformed by {facts['transform']}" if facts["transform"] else "as given"


def block_table(cohort: Cohort) -> pd.DataFrame:
    """Return each block's kind, size, share of missing values and scale."""
    rows = {}
    for name, block in cohort.blocks.items():
        values, normals = (
            block.values.to_numpy().T,
            int(block.values.index.isin(cohort.normals).sum()),
        )
        corrected = ", batch-corrected" if block.preparation.get("combat") else ""
        rows[name] = {
            "kind": block.kind,
            "tumours": len(block.values) - normals,
            "normals": normals,
            "features": len(values),
            "missing": sum(np.isnan(values[part]).sum() for part in row_chunks(values))
            / values.size,
            "values": _scale(block) + corrected,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("block")


def methods_text(cohort: Cohort) -> Iterator[tuple[str, list[str]]]:
    """Yield a sentence on how each block was prepared, with its citations."""
    for name, block in cohort.blocks.items():
        first, *filters = cohort.notes["filters"][name]
        scale = _scale(block)
        sentence = f"Values of {name} ({block.kind}) were "
        sentence += {"as given": "used as given"}.get(
            scale, scale if scale.startswith("tr") else f"converted to {scale}"
        )
        citations = [TMM] if block.preparation.get("tmm") else []
        if batches := cohort.notes.get("batches", {}).get(name):
            sentence += f" and corrected for {batches['column']} with ComBat"
            sentence += (
                f", protecting {', '.join(batches['protected'])}" if batches["protected"] else ""
            )
            citations.append(COMBAT)
        if filters:
            sentence += (
                f"; {filters[-1]['features']:,} of {first['features']:,} features were kept "
                f"(dropped: {'; '.join(step['step'] for step in filters)})"
            )
        yield f"{sentence}.", citations
