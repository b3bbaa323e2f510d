"""Genes that methylation switches off, or on, in a good share of the tumours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from omicsweave.drivers.core.alterations import METHYLATION_CLASSES, Layer
from omicsweave.drivers.core.assay import Assay, Pairs, chunks, stack
from omicsweave.drivers.core.confounders import explained_by_cells
from omicsweave.drivers.core.correlation import adjustment, residuals
from omicsweave.drivers.core.data import Data
from omicsweave.drivers.core.groups import quantiles
from omicsweave.drivers.core.tails import FLOOR
from omicsweave.drivers.methods.driver_consensus.response import expression_response, respond
from omicsweave.numerics.svd import noise_edge, truncated_svd

#: A beta value this far from the usual one is aberrant.
ABERRANT_BETA = 0.2
#: The share of tumours with aberrant methylation from which it counts as recurrent.
RECURRENT = 0.1
#: With so many genes, the spread of their correlations shows what passengers reach.
MANY_GENES = 200
#: The components of expression that stand above noise are found from about so many genes.
MOST_COMPONENTS, COMPONENT_GENES = 20, 5000
#: Methylation has no test of selection. The strongest gene scores as a mutated one with this
#: -log10 p, which is below those that are listed.
TOP_SCORE = 4.0


@dataclass(frozen=True)
class Methylation:
    """The evidence of methylation."""

    #: By gene: its best probe's response and events, the ``evidence_p`` and the ``score``.
    table: pd.DataFrame
    #: Genes x tumours: how far the beta strays in the gene's direction, 0 if it is not aberrant.
    shifts: pd.DataFrame

    @classmethod
    def of(cls, pairs: Pairs, data: Data, fdr: float) -> "Methylation":
        """Judge each gene by how far its response stands out among all genes'."""
        table = respond(pairs, data.covariates, -1, fdr)
        which, normals = table["pair"].to_numpy(), None
        if data.normal_methylation is not None:
            normals = Assay(data.normal_methylation, "normal methylation", data.genes)
        events, shifts = _events(pairs.other, pairs.in_other[which], pairs.samples, normals)
        change = expression_response(pairs, which, shifts, data.covariates)
        table = table.join([part.set_axis(table.index) for part in (events, change)])
        table["cell_mixture"] = False
        responding = table["responds"].to_numpy()
        table.loc[responding, "cell_mixture"] = explained_by_cells(
            table[responding], pairs.expression, pairs.other, data.composition
        )
        table["responds"] &= ~table["cell_mixture"]
        table["recurrent"] = table["altered_share"] >= RECURRENT

        p = table["p_value"]
        if p.count() >= MANY_GENES:
            p = np.maximum(p, _standing(pairs, which, data.covariates))
        p = p.clip(lower=FLOOR).where(table["responds"] & table["recurrent"], 1.0)
        # Methylation gathers in genes that are silent anyway, where a fall counts for less.
        falls = table["direction"] == "hyper"
        expressed = (2 * table["expression_level"]).clip(upper=1).where(falls).fillna(1.0)
        size = (table["expression_change"] * np.where(falls, -1, 1)).clip(lower=0).fillna(0.0)
        merit = table["recurrence"] * size * expressed * -np.log10(p)
        score = TOP_SCORE * merit / (merit.max() or 1.0)
        table = table.assign(evidence_p=p, score=score)
        return cls(table, pd.DataFrame(shifts, table.index, pairs.samples))

    @property
    def silenced(self) -> pd.DataFrame:
        """Tumours x genes: whether methylation switches the gene off, for those where it can."""
        can = self.table["responds"] & (self.table["direction"] == "hyper")
        return (self.shifts[can] > 0).T

    def layer(self, driving: pd.Index) -> Layer:
        """Name the aberrant tumours of these genes."""
        words = self.table.loc[driving, "direction"].map(METHYLATION_CLASSES).to_numpy(dtype=object)
        classes = np.where(self.shifts.loc[driving].T > 0, words, "")
        return Layer(pd.DataFrame(classes, self.shifts.columns, driving, dtype=object), driving)


@np.errstate(divide="ignore", invalid="ignore")
def _standing(pairs: Pairs, which: np.ndarray, covariates: pd.DataFrame | None) -> np.ndarray:
    """Test whether each pair's link is its own, and closer than most genes'.

    Hundreds of genes are methylated and silenced together in a subtype, or with a type of cell. So
    the leading components of expression are held fixed, beside the covariates.
    """
    design, n = adjustment(covariates, pairs.samples), len(pairs.samples)
    some = pairs.in_expression[which[:: 1 + len(which) // COMPONENT_GENES]]
    x = residuals(pairs.expression.take(some, pairs.samples), design)
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
    axes, sizes, _ = truncated_svd(x.T, max(1, min(MOST_COMPONENTS, n // 10)))
    clear = sizes > 1.05 * noise_edge(n, len(x)) / np.sqrt(n)
    design, parts = np.column_stack([design, axes[:, clear]]), []
    for rows in chunks(len(which), n):
        y, beta = (residuals(values, design) for values in pairs.read(which[rows]))
        parts.append(np.vecdot(y, beta) / np.sqrt(np.vecdot(y, y) * np.vecdot(beta, beta)))
    z = np.arctanh(-np.concatenate(parts).clip(-0.999999, 0.999999))
    low, middle = np.nanquantile(z, [0.16, 0.5])
    return np.nan_to_num(ndtr((max(middle, 0) - z) / max(middle - low, 1e-9)), nan=1.0)


def _events(
    assay: Assay, features: np.ndarray, samples: pd.Index, normals: Assay | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Describe how far the tumours stray from the normals' median beta, or else from their own.

    Returns a table, and the aberrant shifts in each feature's direction as features x samples.
    """
    parts = []
    for rows in chunks(len(features), len(samples)):
        beta = assay.take(features[rows], samples)
        usual = quantiles(beta, 0.5)[0]
        if normals is not None:
            healthy = quantiles(normals.named(assay.features[features[rows]]), 0.5)[0]
            usual = np.where(np.isnan(healthy), usual, healthy)
        shift = np.nan_to_num(beta - usual[:, None])
        shift *= np.abs(shift) > ABERRANT_BETA
        hyper = shift.sum(axis=1) >= 0
        shift = np.maximum(np.where(hyper[:, None], shift, -shift), 0.0)
        n = np.maximum(np.count_nonzero(~np.isnan(beta), axis=1), 1)
        part = {"direction": np.where(hyper, "hyper", "hypo"), "recurrence": shift.sum(axis=1) / n}
        part["altered_share"] = np.count_nonzero(shift, axis=1) / n
        parts.append(part | {"weights": shift.astype(np.float32)})
    columns = stack(parts)
    weights = columns.pop("weights")
    return pd.DataFrame(columns), weights
