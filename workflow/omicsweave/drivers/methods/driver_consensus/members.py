"""What each of the other driver methods says of each gene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import without_repeats
from omicsweave.catalog.setting import keys_of
from omicsweave.drivers.core.data import Data
from omicsweave.drivers.settings import MEMBERS, METHODS
from omicsweave.errors import DataError, NotApplicable, suggest, warn


def tabulate_evidence(
    evidence: Mapping[str, pd.DataFrame], genes: pd.Index, fdr: float
) -> pd.DataFrame:
    """Return, by gene, each method's best ``NAME_rank`` and ``NAME_q``, and their ``support``.

    The support is the share of the methods that tested the gene and found a change in the
    expected direction with q below ``fdr``.
    """
    columns, votes = {}, {}
    for name, table in evidence.items():
        tested = table.loc[table["q_value"].notna(), ["gene", "rank", "q_value", "concordant"]]
        found = (tested["q_value"] < fdr) & tested["concordant"].astype(bool)
        best = tested.assign(found=found.astype(float), gene=genes.get_indexer(tested["gene"]))
        best = best.sort_values(["found", "rank"], ascending=[False, True]).drop_duplicates("gene")
        best = best.set_index("gene").reindex(range(len(genes))).set_axis(genes)
        columns[f"{name}_rank"] = best["rank"].astype("Int64")
        columns[f"{name}_q"], votes[name] = best["q_value"].astype(float), best["found"]
    ballot = pd.DataFrame(votes, index=genes, dtype=float)
    counts = {"support": ballot.mean(axis=1), "n_methods": np.nansum(ballot, axis=1).astype(int)}
    return pd.DataFrame(counts | columns, index=genes)


def run_members(
    members: Sequence[str], data: Data, settings: Mapping[str, Any] = {}
) -> dict[str, pd.DataFrame]:
    """Run the members for which there are data, each with those ``settings`` that it has too.

    The failure of one is borne.
    """
    by_kind = {
        "expression": data.expression,
        "copy_number": data.segments if data.copy_number is None else data.copy_number,
        "copy_number_calls": data.calls,
        "methylation": data.methylation,
        "mutation": data.mutations,
    }
    kinds = {kind: kind for kind, table in by_kind.items() if table is not None}
    compared = [kind for kind in without_repeats(kinds) if kind not in ("expression", "mutation")]
    data = replace(data, blocks={kind: by_kind[kind] for kind in compared})
    tables, methods = {}, {method.name: method for method in METHODS}
    for name in members:
        if name not in MEMBERS:
            raise DataError(f"members: '{name}' is not a member. {suggest(name, MEMBERS)}")
        method = methods[name]
        if method.obstacle(kinds, {}) or (name == "cis_correlation" and not compared):
            continue
        own = {key: value for key, value in settings.items() if key in keys_of(method.settings)}
        try:
            tables[name] = method.function(**data.arguments(name), **own).genes
        except NotApplicable:
            continue
        except DataError as error:
            warn(f"The consensus goes without {name}: {error}")
    return tables
