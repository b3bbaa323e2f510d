"""Pack a cohort for the page: the index that it reads at once, and the genes' parts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from omicsweave.catalog.kinds import KINDS
from omicsweave.cohort import Block
from omicsweave.overview.lookup.features import STEPS
from omicsweave.overview.lookup.groups import group_records
from omicsweave.overview.lookup.parts import GENES_PER_PART, GeneParts
from omicsweave.overview.lookup.samples import quality_flags, sample_columns
from omicsweave.report.packing import (
    json_array,
    json_object,
    json_rows,
    json_values,
    packed,
    to_json,
)
from omicsweave.report.privacy import SMALLEST_GROUP
from omicsweave.wording import series

#: Genes that the look-up offers before anything is typed.
EXAMPLES = 10


def pack_lookups(parts: GeneParts) -> tuple[dict[str, str], dict[str, str]]:
    """Return the named pieces of the full report, and those of the copy for sharing."""
    common, groups = _of_genes(parts), group_records(parts.results)
    carried, values = parts.values()
    full = shared = parts.summaries()
    if parts.has_groups_under(SMALLEST_GROUP):
        shared = parts.summaries(SMALLEST_GROUP)
    index = json_object(**common, **_of_samples(parts, groups, carried))
    bare = json_object(**common, **_without_samples(parts, groups))
    return {"index": packed(index), **full, **values}, {"index": packed(bare), **shared}


def _of_genes(parts: GeneParts) -> dict[str, str]:
    results = parts.results
    aliases = parts.features.melt("gene", ["name", "feature"], value_name="alias")
    aliases = aliases[aliases["alias"] != aliases["gene"]].drop_duplicates("alias")
    counts = results.alterations.value_counts(["gene", "alteration"]).reset_index()
    cut = f"Only the first ranks of {series(parts.cut_runs)} are here." if parts.cut_runs else ""
    colours = parts.grouping.colours or {}
    drivers = results.lead("drivers")
    content = {
        "noun": parts.cohort.noun,
        "genes_per_part": GENES_PER_PART,
        "grouping": parts.grouping.name,
        "summarised": [{"name": str(name), "colour": ink} for name, ink in colours.items()],
        "examples": parts.ranks.loc[parts.ranks["picked"], "gene"].unique()[:EXAMPLES].tolist(),
        "runs": [{"title": job.name, "lists_drivers": job is drivers} for job in parts.runs],
        "ranks_note": cut,
    }
    return {name: to_json(value) for name, value in content.items()} | {
        "genes": json_array(json_values(parts.genes.to_series())),
        "aliases": json_array(json_rows(aliases[["alias", "gene"]])),
        "alteration_counts": json_array(json_rows(counts)),
    }


def _of_samples(
    parts: GeneParts, groups: Sequence[dict[str, Any]], carried: pd.DataFrame
) -> dict[str, str]:
    results, samples = parts.results, parts.cohort.design.index

    def numbered(table: pd.DataFrame) -> str:
        return json_array(json_rows(table.assign(sample=samples.get_indexer(table["sample"]))))

    columns = sample_columns(results, parts.grouping)
    plane = [c.name for topic in ("Map", "Factors") for c in columns if c.topic == topic][:2]
    note = (
        f"The page holds the values of {len(carried):,} of the {len(parts.features):,} features "
        f"that it summarises, each to 1/{STEPS} of its range: genes named in the config, drivers, "
        "markers, leading features, and then the most variable."
    )
    return {
        "samples": to_json(samples),
        "columns": json_array(pa.array([column.json(samples) for column in columns])),
        "features": json_array(json_rows(carried, 5)),
        "alterations": numbered(results.alterations),
        "flags": numbered(quality_flags(results)),
        "groups": to_json([g | {"members": samples.get_indexer(g["members"])} for g in groups]),
        "blocks": to_json([_described(block, samples) for block in parts.blocks]),
        "map": to_json(plane if len(plane) == 2 else []),
        "values_note": to_json(note),
    }


def _without_samples(parts: GeneParts, groups: Sequence[dict[str, Any]]) -> dict[str, str]:
    large = [dict(group, members=()) for group in groups if group["size"] >= SMALLEST_GROUP]
    return dict.fromkeys(("samples", "columns", "features", "map"), "[]") | {
        "groups": to_json(large),
        "blocks": to_json([_described(block, pd.Index([])) for block in parts.blocks]),
    }


def _described(block: Block, samples: pd.Index) -> dict[str, Any]:
    return {
        "name": block.name,
        "unit": KINDS[block.kind].unit,
        "binary": block.kind == "mutation",
        "lacking": np.flatnonzero(block.values.index.get_indexer(samples) < 0),
    }
