"""Choose the genes of a simulated cohort, and the part that each one plays."""

import gzip
from functools import cache

import numpy as np
import pandas as pd

from omicsweave import ROOT
from omicsweave.errors import InputError
from omicsweave.io.genes import gene_table, genome_order
from omicsweave.simulate.design import Design

#: Focal drivers are taken from here first, so that a reader recognises them.
FAMILIAR_DRIVERS = {
    "EGFR": "gain",
    "CDKN2A": "loss",
    "MYC": "gain",
    "PTEN": "loss",
    "ERBB2": "gain",
    "RB1": "loss",
    "CCND1": "gain",
    "SMAD4": "loss",
    "MDM2": "gain",
    "STK11": "loss",
    "PDGFRA": "gain",
    "BAP1": "loss",
}
#: Share of the genes in each programme: the genes that follow one subtype or one factor.
PROGRAMME_SHARE = 0.03
DOSAGE_SHARE = 0.3


@cache
def _genome(coding_only: bool) -> pd.DataFrame:
    """Return the placed genes of the autosomes, in genome order."""
    table = gene_table().dropna(subset=["start", "end", "arm"])
    wanted = (table["gene_type"] == "protein-coding") | (not coding_only)
    table = table[wanted & table["chromosome"].str.isdigit()]
    table = table.iloc[genome_order(table)].astype({"start": int, "end": int})
    return table.rename_axis("gene")[["chromosome", "start", "end", "arm"]]


@cache
def _gene_sets() -> dict[str, list[str]]:
    """Return the GO biological processes of middling size."""
    with gzip.open(ROOT / "resources" / "go_bp.gmt.gz", "rt", encoding="utf-8") as lines:
        rows = (line.rstrip("\n").split("\t") for line in lines if 60 < line.count("\t") <= 251)
        return {row[0]: row[2:] for row in rows}


def programme_names(design: Design) -> list[str]:
    """Name the subtypes, then the factors."""
    subtypes = [f"subtype_{i + 1}" for i in range(design.n_subtypes)]
    return subtypes + [f"factor_{i + 1}" for i in range(design.n_factors)]


def choose_genes(design: Design) -> pd.DataFrame:
    """Return the cohort's genes in genome order.

    Columns: ``chromosome``, ``start``, ``end``, ``arm``; ``focal`` (gain or loss) and
    ``methylated`` (hyper or hypo) for drivers; ``programme`` and the ``gene_set`` it was drawn
    from; ``plain`` if it has none of those parts; ``dosage``, the change in log2 expression per
    unit of copy-number log ratio.
    """
    rng, genome = design.generator("genes"), _genome(design.n_genes <= len(_genome(True)))
    names = programme_names(design)
    size = max(3, round(PROGRAMME_SHARE * design.n_genes))
    planted = size * len(names) + design.n_focal_drivers + design.n_methylation_drivers
    if not planted <= design.n_genes <= len(genome):
        raise InputError(
            f"simulation.n_genes is {design.n_genes}. The drivers, subtypes and factors take "
            f"{planted} genes and the genome has {len(genome)}; choose a number between them."
        )
    roles = ["focal", "methylated", "programme", "gene_set"]
    genes = genome.assign(**dict.fromkeys(roles, ""))

    def unused() -> pd.Index:
        return genes.index[(genes[roles] == "").all(axis=1)]

    def draw(count: int) -> pd.Index:
        free = unused()
        return free[rng.choice(len(free), count, replace=False)]

    familiar = list(FAMILIAR_DRIVERS)[: design.n_focal_drivers]
    genes.loc[familiar, "focal"] = [FAMILIAR_DRIVERS[gene] for gene in familiar]
    others = draw(design.n_focal_drivers - len(familiar))
    genes.loc[others, "focal"] = np.resize(["gain", "loss"], len(others))
    methylated = draw(design.n_methylation_drivers)
    genes.loc[methylated, "methylated"] = np.resize(["hyper", "hyper", "hypo"], len(methylated))

    sets = _gene_sets()
    for name, title in zip(names, rng.choice(list(sets), len(names), replace=False), strict=True):
        members = rng.permutation(unused().intersection(sets[title]).to_numpy())[: size // 2]
        genes.loc[members, ["programme", "gene_set"]] = [name, str(title)]
        genes.loc[draw(size - len(members)), "programme"] = name

    genes = genes.drop(draw(len(genome) - design.n_genes))
    follows = rng.random(len(genes)) < DOSAGE_SHARE
    genes["dosage"] = np.where(follows, rng.uniform(0.5, 1.0, len(genes)), 0.0)
    genes.loc[genes["focal"] != "", "dosage"] = 1.8
    return genes.assign(plain=(genes[roles] == "").all(axis=1))
