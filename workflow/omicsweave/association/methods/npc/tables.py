"""The tables of a non-parametric combination."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.association.core.matching import Members
from omicsweave.association.methods.npc.combination import COMBINATIONS, Tally
from omicsweave.association.methods.npc.partial import BlockModel
from omicsweave.numerics.fdr import benjamini_hochberg

#: By block name, and by (block names, combination).
Tallies = Mapping[Any, Tally]
#: A block's sign counts towards a row's direction below this p-value.
TELLING = 0.05


def _with_q(prefix: str, tally: Tally) -> dict[str, np.ndarray]:
    p = tally.p_values()
    return {f"{prefix}p_value": p, f"{prefix}q_value": benjamini_hochberg(p)}


def effects_and_directions(effects: np.ndarray, model: BlockModel) -> tuple[np.ndarray, pd.Index]:
    """Return each feature's effect and direction; of several groups, their range and highest."""
    levels = model.layout.levels
    if effects.shape[1] == 1:
        return effects[:, 0], pd.Index(["down", "up"]).take(1 * (effects[:, 0] > 0))
    seen = np.isin(levels, model.layout.outcome.iloc[model.reader.present].to_numpy())
    means = np.nan_to_num(np.column_stack([np.zeros(len(effects)), effects]))[:, seen]
    return np.ptp(means, axis=1), pd.Index(levels)[seen].take(means.argmax(axis=1))


def combined_table(
    labels: pd.Index,
    models: Mapping[str, BlockModel],
    best: Mapping[str, Members],
    scores: Mapping[str, np.ndarray],
    tallies: Tallies,
    combination: str,
    genes: Mapping[str, pd.Series],
) -> pd.DataFrame:
    """Return a row per gene or link: the chosen combination, the others, then each block."""
    everything, rows = tuple(models), pd.RangeIndex(len(labels))
    columns: dict[str, Any] = {}
    for name in COMBINATIONS:
        columns[f"{name}_statistic"] = tallies[everything, name].observed
        columns |= _with_q(f"{name}_", tallies[everything, name])
    directions, gene = {}, pd.Series(np.nan, rows, dtype="str")
    for name, model in models.items():
        at, (effect, direction) = best[name], effects_and_directions(model.observed.effects, model)
        columns |= {
            f"{name}_feature": pd.Series(model.features[at.features].astype("str"), at.rows),
            f"{name}_effect": pd.Series(effect[at.features], at.rows),
            f"{name}_direction": pd.Series(direction[at.features], at.rows, dtype="str"),
            f"{name}_statistic": pd.Series(scores[name][at.features], at.rows),
            **_with_q(f"{name}_", tallies[name]),
        }
        telling = columns[f"{name}_p_value"][at.rows] < TELLING
        directions[name] = columns[f"{name}_direction"][telling]
        if name in genes:
            known = genes[name].reindex(model.features[at.features]).astype("str")
            gene = gene.fillna(known.set_axis(at.rows))
    front = {
        "feature": labels,
        **_with_q("", tallies[everything, combination]),
        "gene": gene,
        "n_blocks": np.bincount(np.concatenate([at.rows for at in best.values()])),
        "direction": _agreed(directions, rows),
    }
    table = pd.DataFrame(front | columns, rows, copy=False)
    # Strong effects all share the smallest p-value; the blocks' own statistics order them.
    strength = table[[f"{name}_statistic" for name in models]].sum(axis=1)
    table = table.iloc[np.lexsort((-strength, table["p_value"]))].reset_index(drop=True)
    table.insert(3, "rank", np.arange(1, len(table) + 1))
    return table


def _agreed(directions: Mapping[str, pd.Series], rows: pd.Index) -> pd.Series:
    agreed = pd.Series(np.nan, rows, dtype="str")
    for direction in directions.values():
        direction = direction.reindex(rows)
        agreed = agreed.fillna(direction)
        agreed = agreed.mask(direction.notna() & (agreed != direction), "mixed")
    return agreed


def moderated_table(
    models: Mapping[str, BlockModel], best: Mapping[str, Members], tallies: Tallies
) -> pd.DataFrame:
    """Return limma's test of every feature of every block.

    Normal theory fails for mutations, calls and low counts, which get their permutation p-value.
    """
    parts = []
    for name, model in models.items():
        test = model.observed
        effect, direction = effects_and_directions(test.effects, model)
        shuffled = np.full(len(effect), np.nan)
        shuffled[best[name].features] = tallies[name].p_values()[best[name].rows]
        p = np.where(model.sparse, shuffled, test.p_value)
        columns = {
            "block": name,
            "feature": model.features.astype("str"),
            "effect": effect,
            "direction": direction,
            "statistic": test.t[:, 0] if test.t.shape[1] == 1 else test.f,
            "variance": test.fit.variance,
            "p_value": p,
            "q_value": benjamini_hochberg(p),
        }
        parts.append(pd.DataFrame(columns).iloc[np.argsort(test.log_p, kind="stable")])
    return pd.concat(parts, ignore_index=True).dropna(subset="statistic", ignore_index=True)


def subset_table(
    labels: pd.Index, sets: list[tuple[str, ...]], best: Mapping[str, Members], tallies: Tallies
) -> pd.DataFrame:
    """Return each combination's p-values for each set of blocks."""
    parts = []
    for blocks in sets:
        columns: dict[str, Any] = {"blocks": "+".join(blocks), "feature": labels}
        rows = np.concatenate([best[name].rows for name in blocks])
        columns["n_blocks"] = np.bincount(rows, minlength=len(labels))
        for name in COMBINATIONS:
            columns |= _with_q(f"{name}_", tallies[blocks, name])
        parts.append(pd.DataFrame(columns)[columns["n_blocks"] > 0])
    return pd.concat(parts, ignore_index=True)
