"""Genome builds and gene ids, on the real cohorts' own files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, at_most, case, shared
from omicsweave.config.plan import make_plan
from omicsweave.errors import InputError
from omicsweave.io.block import read_block
from omicsweave.io.genes import are_entrez_ids
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.genome import settle_genomes
from omicsweave.prepare.identity import identify
from omicsweave.prepare.journal import Journal


def read(path: Path, kind: str) -> tuple[Draft, Any]:
    """Return one file as a block, and the settings of a cohort that has only it."""
    config = {"cohorts": {"c": {"blocks": {"a": {"path": str(path), "kind": kind}}, "methods": []}}}
    settings = make_plan(config, None).cohort_settings("c")
    spec = settings["blocks"]["a"]
    return Draft("a", spec, read_block(spec), Journal()), settings


def build_of(path: Path, kind: str) -> str | None:
    """Tell a file's build from its positions alone."""
    block, settings = read(path, kind)
    block.matrix.build = None
    try:
        settle_genomes([block], settings)
    except InputError:
        return None
    return block.matrix.genome


@case("genome_builds")
def genome_builds() -> Iterator[Row]:
    """Every segment file and MAF of the panel is on hg19."""
    for suffix, kind, name in (
        ("seg", "copy_number", "segment files"),
        ("maf", "mutation", "MAFs"),
    ):
        found = [build_of(path, kind) for path in shared("data/panel").glob(f"*/*.{suffix}.gz")]
        yield Row(
            f"{name} told to be hg19 from their positions alone",
            f"{found.count('GRCh37')} of {len(found)}",
            result=f"{found.count('GRCh38')} wrong",
            target="none wrong",
            met="GRCh38" not in found,
        )


@case("gene_ids")
def gene_ids() -> Iterator[Row]:
    """How many real ids resolve offline, and how often other numbers pass for Entrez ids."""
    for name in ("uveal/mrna", "metabric/mrna", "cptac_colon/protein", "tcga_blca/protein"):
        block, _ = read(shared(f"data/panel/{name}.tsv.gz"), "continuous")
        identify(block, "human", None)
        genes = block.matrix.annotation["gene"]
        yield Row(f"{name}: ids with one gene", f"{genes.notna().mean():.1%} of {len(genes):,}")
    rng = np.random.default_rng(1)
    sizes = [(n, n * spread) for n in (10, 60, 500, 5000) for spread in (2, 5, 30)] * 50
    taken = [are_entrez_ids(pd.Index(rng.choice(top, n, replace=False) + 1)) for n, top in sizes]
    yield at_most(
        f"share of {len(taken)} random lists of numbers taken for genes", np.mean(taken), 0.01
    )
