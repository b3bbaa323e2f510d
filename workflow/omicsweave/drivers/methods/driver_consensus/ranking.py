"""Join each kind's evidence into one score, one p-value and one list."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omicsweave.drivers.core.alterations import METHYLATION_CLASSES
from omicsweave.drivers.core.tails import FLOOR
from omicsweave.numerics.fdr import benjamini_hochberg

BLOCKS = {"mutation": "mutations", "copy_number": "copy_number", "methylation": "methylation"}
#: Beside a listed gene's strongest kind of evidence, another is named below this p-value.
NAMED_BELOW = 0.001
NEGLIGIBLE = 0.1
EXPECTED_CHANGE = {"gain": 1, "hypo": 1, "loss": -1, "hyper": -1}
#: The columns that come from the gene's strongest kind of evidence.
OF_THE_STRONGEST = [
    *("direction", "r", "recurrent", "altered_share", "recurrence", "expression_change"),
    *("expression_level", "n", "feature", "expression_feature", "n_features"),
]
#: Each kind's own columns, and their names in the result.
OWN = {
    "mutation": {
        **{name: name for name in ("role", "n_mutated", "mutated_share", "hotspot")},
        **{name: name for name in ("n_truncating", "n_two_hits", "two_hit_p")},
        **{"effect": "mutation_fold", "q_value": "mutation_q"},
    },
    "copy_number": {
        **{name: name for name in ("locus", "lead_gene", "target_share", "fragile")},
        **{name: name for name in ("recurrence_q", "focal_share", "high_level_share")},
        **{"r": "copy_number_r", "q_value": "copy_number_q"},
    },
    "methylation": {
        "r": "methylation_r",
        "q_value": "methylation_q",
        "cell_mixture": "cell_mixture",
    },
}


def rank_genes(
    tables: Mapping[str, pd.DataFrame], fdr: float, max_genes: int | None
) -> pd.DataFrame:
    """Return a row per gene, the listed ones first, each by its score.

    Each kind's table has a ``score`` and an ``evidence_p``. The scores add up. The p-value is the
    least, times the number of kinds.
    """
    names = pd.Index([], dtype="str").append([table.index for table in tables.values()])
    names = names.unique().sort_values().astype("str").rename("gene")
    scores, p = (
        pd.DataFrame({kind: table[column] for kind, table in tables.items()}).reindex(names)
        for column in ("score", "evidence_p")
    )
    if "copy_number" in p:
        # A peak's p-value holds for the whole genome, and its lead may be the wrong gene.
        p["copy_number"] = np.maximum(p["copy_number"] / len(names), 10 ** -scores["copy_number"])
    joint = (len(tables) * p.min(axis=1)).clip(FLOOR, 1).fillna(1.0)
    q = benjamini_hochberg(joint)
    passing = p.le(p.min(axis=1).clip(lower=NAMED_BELOW), axis=0) & (p < 1)
    strongest = (scores + 1e3 * passing).idxmax(axis=1)
    rows = [
        table.reindex(index=names[strongest == kind], columns=OF_THE_STRONGEST).astype(object)
        for kind, table in tables.items()
    ]
    best = pd.concat(rows).reindex(names).infer_objects().rename(columns={"r": "effect"})

    evidence = pd.Series("", names)
    for kind, table in tables.items():
        word = table["direction"].replace(METHYLATION_CLASSES).astype("str").reindex(names)
        evidence += (word + ", ").where(passing[kind]).fillna("")
    own = [
        table[table.columns.intersection(list(OWN[kind]))].rename(columns=OWN[kind]).reindex(names)
        for kind, table in tables.items()
    ]
    first = pd.DataFrame({"locus": None, "lead": False, "lead_gene": None}, names)
    first = first.drop(columns=[name for table in own for name in table], errors="ignore")
    ranked = pd.concat([first, *own, best], axis="columns")
    ranked = ranked.assign(
        block=strongest.map(BLOCKS),
        p_value=joint,
        q_value=q,
        listed=q < fdr,
        evidence=evidence.str.removesuffix(", ").where(q < fdr),
        score=scores.sum(axis=1),
        concordant=True,
        reason=None,
    )
    # Genes with next to no score are ordered by their events, times what those do to expression.
    expected = ranked["direction"].map(EXPECTED_CHANGE).astype(float)
    change = (expected * ranked["expression_change"].astype(float)).clip(lower=0).fillna(0.0)
    keys = ranked[["listed", "score"]].assign(
        score=ranked["score"].where(ranked["listed"] | (ranked["score"] > NEGLIGIBLE), 0.0),
        acting=ranked["recurrence"] * change,
        recurrence=ranked["recurrence"],
        rest=ranked["score"],
    )
    keys = keys.astype(float).fillna(0.0).round(9)
    ranked = ranked.iloc[np.lexsort(-keys.to_numpy().T[::-1])]
    ranked["rank"] = np.arange(len(names)) + 1
    ranked["listed"] &= ranked["rank"] <= (max_genes or len(names))
    front = ["evidence", "locus", "lead", "lead_gene", "score"]
    return ranked[[*front, *ranked.columns.drop(front)]]
