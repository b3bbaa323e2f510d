"""Infer each sample's sex from a block, and compare it with the sheet and the other blocks."""

from typing import Any

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import EXPRESSION, KINDS
from omicsweave.cohort import Block, Cohort
from omicsweave.io.genes import gene_table
from omicsweave.io.matrix import Matrix, by_row
from omicsweave.io.shipped import orthologues
from omicsweave.numerics.scaling import zscore

Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y")
#: Two groups of scores are the sexes if their means are this many deviations apart.
SEPARATION = 5.0
MIN_X_PROBES = 30
#: A feature without a place is taken to lie on X or Y if it correlates this well with sex, unless
#: more than this share of the block does.
LINKED, MOST_LINKED = 0.6, 0.1
#: Samples of each sex that this is judged on.
MOST_COMPARED = 100
#: Mouse genes on X and Y that the table of orthologues does not place there.
MOUSE_ONLY = ("Xist", "Tsix", "Eif2s3x", "Eif2s3y")
#: Names of bins, arms and bands, such as chrX_5Mb, X:1-500 or Xq28.
PLACE_ON_X_OR_Y = r"(?i:chr[XY])(?:$|[^A-Za-z])|[XY](?::\d|[pq](?:$|\d))"
WORDS = {"m": "male", "male": "male", "man": "male", "xy": "male"}
WORDS |= {"f": "female", "female": "female", "woman": "female", "xx": "female"}


def infer_sex(matrix: Matrix, kind: str) -> dict[str, Any] | None:
    """Return ``score`` (higher is male) and ``inferred`` by sample, if the block shows both sexes.

    Tumours lose the Y chromosome and the inactive X, so the lack of a signal proves little. A
    call is ``male`` or ``female`` only on a signal that is present: Y genes, XIST without Y
    genes, or the half-methylated probes of an inactive X. Otherwise it is ``unclear``.
    """
    genes, values = matrix.annotation["gene"], matrix.values
    on_x = (matrix.annotation["chromosome"] == "X").to_numpy()
    if kind in EXPRESSION and (on_y := genes.isin(Y_GENES).to_numpy()).any():
        score = pd.DataFrame(values[on_y]).mean().to_numpy()
        male = _upper_group(score, gap=2.0)
        if male is None:
            return None
        xist = pd.DataFrame(values[(genes == "XIST").to_numpy()]).mean().to_numpy()
        expressed = _upper_group(xist, gap=2.0)
        female = ~male & (False if expressed is None else expressed)
    elif kind == "methylation" and on_x.sum() >= MIN_X_PROBES:
        betas = pd.DataFrame(values[on_x])
        score = 1 - ((betas > 0.25) & (betas < 0.75)).sum().div(betas.count()).to_numpy()
        female = _upper_group(-score, gap=0.15)
        if female is None:
            return None
        male = np.zeros_like(female)
    else:
        return None
    calls = np.select([male, female], ["male", "female"], "unclear")
    return {
        "score": dict(zip(matrix.samples, score.round(4), strict=True)),
        "inferred": dict(zip(matrix.samples, calls, strict=True)),
        "y_genes": kind in EXPRESSION,
    }


def _upper_group(score: np.ndarray, gap: float) -> np.ndarray | None:
    """Split scores in two by least squares, and mark the clearly upper ones; None if unimodal."""
    ordered = np.sort(score[~np.isnan(score)])
    if len(ordered) < 6:
        return None
    sizes = np.arange(1, len(ordered))
    lower = np.cumsum(ordered)[:-1] / sizes
    upper = np.cumsum(ordered[::-1])[-2::-1] / sizes[::-1]
    cut = (sizes * sizes[::-1] * (upper - lower) ** 2).argmax()
    low, high = lower[cut], upper[cut]
    within = np.concatenate([ordered[: cut + 1] - low, ordered[cut + 1 :] - high]).std()
    if high - low < max(gap, SEPARATION * within):
        return None
    return score > low + 0.6 * (high - low)


def recorded_sex(cohort: Cohort) -> pd.Series:
    """Return ``male`` or ``female`` for the samples whose sheet says so in words."""
    column = cohort.notes.get("sex_column")
    cells = cohort.samples[column] if column else pd.Series()
    return cells.astype("str").str.lower().map(WORDS)


def sex_linked(block: Block, cohort: Cohort) -> list[str]:
    """Name the features without a position whose name, gene or values put them on X or Y."""
    unplaced = block.features[block.features["chromosome"].isna()]
    if unplaced.empty or not may_split_sexes(block.kind):
        return []
    named = unplaced.index.str.match(PLACE_ON_X_OR_Y)
    if cohort.species == "mouse":
        # Mouse genes have no positions here, but X and Y hold much the same genes in all mammals.
        chromosomes = unplaced["gene"].map(orthologues()).map(gene_table()["chromosome"])
        named |= (chromosomes.isin(["X", "Y"]) | unplaced["gene"].isin(MOUSE_ONLY)).to_numpy()
    follows = _follows_sex(block, cohort)[block.features["chromosome"].isna().to_numpy()]
    return list(unplaced.index[named | follows])


def may_split_sexes(kind: str) -> bool:
    """Say whether a kind's values on X and Y depend on their copies, as mutations do not."""
    return KINDS[kind].ordered and not KINDS[kind].germline and kind != "mutation"


def _follows_sex(block: Block, cohort: Cohort) -> np.ndarray:
    """Mark the features that follow the recorded sex, or else the inferred one."""
    column, inferred = cohort.notes.get("sex_column"), cohort.notes.get("sex", {})
    sex = recorded_sex(cohort).dropna()
    if sex.empty and column and cohort.samples[column].nunique() == 2:
        sex = cohort.samples[column].dropna()
    elif sex.empty and inferred:
        calls = next(iter(inferred.values()))
        sex = pd.Series(calls["inferred"]) == ("male" if calls["y_genes"] else "female")
    sex = sex[sex.index.isin(block.values.index)]
    sex = sex.groupby(sex).head(MOST_COMPARED)
    if sex.nunique() != 2 or sex.value_counts().min() < 3:
        return np.zeros(block.values.shape[1], dtype=bool)
    rows, values = block.values.index.get_indexer(sex.index), block.values.to_numpy().T
    contrast = zscore(pd.factorize(sex)[0][:, None].astype(float))[:, 0] / (len(sex) - 1)
    r = by_row(lambda x: contrast @ np.nan_to_num(zscore(x.take(rows, axis=1).T)), values)
    linked = np.abs(r) > max(LINKED, 3.5 / np.sqrt(len(sex)))
    return linked & (linked.mean() <= MOST_LINKED)


def sex_table(cohort: Cohort) -> pd.DataFrame:
    """Return each sample's ``score`` and ``inferred`` sex by block, beside the ``recorded`` one.

    A mismatch is a call against the recorded sex or, without one, against another block's call.
    """
    found = cohort.notes.get("sex", {})
    parts = [pd.DataFrame({"block": block, **facts}) for block, facts in found.items()]
    table = pd.concat(parts or [pd.DataFrame(columns=["block", "score", "inferred", "y_genes"])])
    table = table.rename_axis("sample").reset_index().astype({"score": float, "y_genes": bool})
    table = table[table["sample"].isin(cohort.design.index)]
    table["recorded"] = table["sample"].map(recorded_sex(cohort)).astype("str")
    called = table["inferred"].where(table["inferred"] != "unclear")
    disagree = called.groupby(table["sample"]).transform("nunique") > 1
    against = (called != table["recorded"]).where(table["recorded"].notna(), disagree)
    return table.assign(mismatch=called.notna() & against.astype(bool))
