"""Which features the page summarises, and whose values it has room for."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import KINDS
from omicsweave.cohort import Block, Cohort
from omicsweave.io.genes import names_of
from omicsweave.numerics.scaling import CHUNK_CELLS, pieces

#: Samples x features whose values the page carries, at a byte each.
VALUE_CELLS = 6_000_000
#: What a cell of a block with few distinct values costs, once packed.
DISCRETE_COST = 0.2
#: Of a block's features without a gene, and those that no run picked, the most variable are kept.
MAX_UNNAMED = 5000
#: A value is stored as one of this many steps above its feature's least; the last byte is a gap.
STEPS, MISSING = 250, 255
CHOSEN = ["gene", "block", "feature", "name", "column", "carried"]


def page_blocks(cohort: Cohort) -> list[Block]:
    """Return the blocks whose values can be plotted."""
    kinds = {name: KINDS[kind] for name, kind in cohort.kinds.items()}
    return [cohort.blocks[n] for n, kind in kinds.items() if kind.ordered and not kind.germline]


def choose_features(
    cohort: Cohort, picked: pd.DataFrame, drivers: Collection[str], wanted: Collection[str]
) -> pd.DataFrame:
    """Return the features to summarise, by ``gene`` (or their own name), and which are ``carried``.

    A gene has its most variable feature in each block, and any that a run picked. Values go first
    to the ``wanted`` genes, then to ``drivers``, to what was ``picked``, by its ``rank``, to the
    same genes in other blocks, and last to the most variable.
    """
    by_gene = picked.groupby("gene")["rank"].min()
    tables = []
    for number, block in enumerate(page_blocks(cohort)):
        features = block.values.columns
        genes = block.features["gene"].astype("str").array
        table = pd.DataFrame({"block": number, "feature": features, "gene": genes})
        names = names_of(block.features).astype("str").set_axis(table.index)
        # Where two would have one name, each is known by its id.
        table["name"] = names.mask(names.duplicated(keep=False), table["feature"])
        table["column"] = np.arange(len(table))
        ranked = picked[picked["block"] == block.name].groupby("feature")["rank"].min()
        table["own"] = ranked.reindex(features).to_numpy(dtype=float)
        variances = np.asarray(cohort.variances[block.name])
        table = table.iloc[np.argsort(-np.nan_to_num(variances), kind="stable")]
        unnamed = table["gene"].isna()
        table["gene"] = table["gene"].fillna(table["name"])
        named = table["gene"].isin(wanted) | table["feature"].isin(wanted)
        usual = ~table["gene"].duplicated() & ~(unnamed & (unnamed.cumsum() > MAX_UNNAMED))
        table = table.assign(named=named)[usual | named | table["own"].notna()]
        kin = table["gene"].map(by_gene)
        kind = KINDS[block.kind]
        tiers = [table["named"], table["gene"].isin(drivers), table["own"].notna(), kin.notna()]
        table["tier"] = np.select(tiers, range(4), 5 if kind.sparse else 4)
        table["place"] = table["own"].fillna(kin).fillna(pd.Series(range(len(table)), table.index))
        tables.append(table.assign(cost=DISCRETE_COST if kind.discrete else 1.0))
    if not tables:
        return pd.DataFrame(columns=CHOSEN)
    table = pd.concat(tables, ignore_index=True).sort_values(["tier", "place"], kind="stable")
    table["carried"] = table["cost"].cumsum() * len(cohort.design) <= VALUE_CELLS
    return table[CHOSEN].reset_index(drop=True)


def group_moments(block: Block, columns: np.ndarray, codes: pd.Series, groups: int) -> np.ndarray:
    """Return features x groups x (count, mean, standard deviation); ``codes`` number the groups."""
    values = block.values.to_numpy()
    member = (codes.reindex(block.values.index).to_numpy()[:, None] == np.arange(groups)) * 1.0
    moments = np.empty((len(columns), groups, 3))
    for part in pieces(len(columns), CHUNK_CELLS // max(len(values), 1)):
        x = values[:, columns[part]].T.astype(float)
        known = ~np.isnan(x)
        x = np.where(known, x, 0.0)
        n = known @ member
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = x @ member / n
            variance = np.maximum(x**2 @ member - n * mean**2, 0) / (n - 1)
        moments[part] = np.stack([n, mean, np.sqrt(np.where(n > 1, variance, np.nan))], axis=2)
    return moments


def as_bytes(block: Block, columns: np.ndarray, samples: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return features x samples as bytes, and each feature's least value and step.

    Whole numbers within a short range keep their exact values.
    """
    x = block.values.to_numpy()[:, columns].T
    low = np.nan_to_num(np.fmin.reduce(x, axis=1))
    span = np.nan_to_num(np.fmax.reduce(x, axis=1)) - low
    whole = ~(np.abs(x - np.rint(x)) > 0).any(axis=1) & (span <= STEPS)
    step = np.where(whole | (span == 0), 1.0, span / STEPS)
    stored = np.full((len(columns), len(samples)), MISSING, dtype=np.uint8)
    steps = np.rint((x - low[:, None]) / step[:, None])
    stored[:, samples.get_indexer(block.values.index)] = np.nan_to_num(steps, nan=MISSING)
    return stored, np.column_stack([low, step])
