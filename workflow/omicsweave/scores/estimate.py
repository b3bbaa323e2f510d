"""Score every sample of a cohort from its gene expression."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

import pandas as pd

from omicsweave.catalog.kinds import EXPRESSION
from omicsweave.catalog.validate import checked, validate
from omicsweave.cohort import Block
from omicsweave.config.annotation import Annotation, ScoreSettings
from omicsweave.errors import InputError, suggest
from omicsweave.io.gene_sets import load_gene_sets, shipped_sets
from omicsweave.io.shipped import Species, progeny
from omicsweave.scores.signatures import cell_types, covered, estimate, pathway_activities
from omicsweave.scores.single_sample import gene_ranks, gsva, ssgsea_of_ranks

#: A block with fewer known genes is not gene expression, or too small a panel to rank.
MIN_GENES = 100
#: Under this share of a shipped collection, the few sets that a panel covers would mislead.
MIN_SCORED = 0.25


@dataclass(frozen=True)
class Scores:
    """Scores of the samples that have the block, and how they were made."""

    #: ``microenvironment`` and ``pathways``, samples x scores; absent if none could be scored.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: The ``block``, its number of ``genes``, the ``method``, and by source the numbers of
    #: scores ``made`` and ``refused`` for a lack of genes.
    facts: Mapping[str, Any] = field(default_factory=dict)


@checked(ScoreSettings)
def sample_scores(
    blocks: Mapping[str, Block],
    species: Species = "human",
    *,
    tumours: bool = True,
    **settings: Unpack[ScoreSettings],
) -> Scores:
    """Estimate purity, stromal and immune content, cell types and pathway activity.

    A score with under half of its genes measured is left out. So is ``purity``, unless the samples
    are ``tumours``. The other settings are those of the config's ``scores``.
    """
    block = _expression(blocks, settings["block"])
    if block is None:
        return Scores()
    values = _by_gene(block)
    signatures = shipped_sets("tumour_microenvironment", species)
    usable = covered(signatures, values.columns)
    ranks = gene_ranks(values)
    content, cells = estimate(ranks, usable), cell_types(values, usable)
    shipped = {"go": [], "pathways": settings["pathways"]}
    asked = validate(Annotation, {"enrichment": shipped, "gene_sets": settings["gene_sets"]})
    collections = load_gene_sets(asked, species, values.columns)
    pathways = {}
    for name, sets in collections.items():
        kept = covered(sets, values.columns)
        scored = (
            gsva(values, kept) if settings["method"] == "gsva" else ssgsea_of_ranks(ranks, kept)
        )
        pathways[name] = scored.rename(columns=kept.terms.set_index("term")["name"])
    pathways["progeny"] = pathway_activities(values, species)
    offered = {"estimate": 2, "cell_types": len(signatures.terms) - 2}
    offered |= {name: len(sets.terms) for name, sets in collections.items()}
    offered["progeny"] = progeny(species)["pathway"].nunique()
    for name, table in pathways.items():
        if name not in settings["gene_sets"] and table.shape[1] < MIN_SCORED * offered[name]:
            pathways[name] = table.iloc[:, :0]

    made = {"estimate": len(content.columns.difference(["purity"])), "cell_types": cells.shape[1]}
    made |= {name: table.shape[1] for name, table in pathways.items()}
    content = content if tumours else content.drop(columns="purity", errors="ignore")
    tables = {"microenvironment": [content, cells], "pathways": list(pathways.values())}
    joined = {name: pd.concat(parts, axis=1) for name, parts in tables.items()}
    return Scores(
        {
            name: table.loc[:, ~table.columns.duplicated()].rename_axis("sample")
            for name, table in joined.items()
            if table.shape[1]
        },
        {
            "block": block.name,
            "genes": values.shape[1],
            "method": settings["method"],
            "made": made,
            "refused": {name: offered[name] - made[name] for name in made},
        },
    )


def _expression(blocks: Mapping[str, Block], asked: str | None) -> Block | None:
    """Return the block asked for, or else the expression block with the most known genes."""
    if asked is not None and asked not in blocks:
        raise InputError(f"`scores`: there is no block '{asked}'. {suggest(asked, blocks)}")
    names = [asked] if asked else [name for name in blocks if blocks[name].kind in EXPRESSION]
    genes = {name: blocks[name].features["gene"].nunique() for name in names}
    if asked and genes[asked] < MIN_GENES:
        raise InputError(
            f"`scores`: block '{asked}' has {genes[asked]} known genes, and scores need "
            f"{MIN_GENES}. Name another `block`, or give this one a `probe_map`."
        )
    best = max(genes, key=genes.__getitem__, default=None)
    return blocks[best] if best is not None and genes[best] >= MIN_GENES else None


def _by_gene(block: Block) -> pd.DataFrame:
    """Return samples x genes; of a gene's several features, the highest on average."""
    genes = block.features["gene"].to_numpy()
    means = pd.Series(block.values.mean().to_numpy())
    order = means[pd.notna(genes) & means.notna()].sort_values(ascending=False, kind="stable").index
    at = order[~pd.Index(genes[order]).duplicated()].sort_values()
    return block.values.iloc[:, at].set_axis(pd.Index(genes[at], dtype="str"), axis=1)
