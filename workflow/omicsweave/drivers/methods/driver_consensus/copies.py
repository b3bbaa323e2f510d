"""The peaks of copy number, and the gene that each is most likely aimed at."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.drivers.core.alterations import COPY_CLASSES, Layer
from omicsweave.drivers.core.assay import Assay, Pairs, chunks
from omicsweave.drivers.core.calls import DIRECTIONS, as_calls, checked_calls
from omicsweave.drivers.core.data import Data
from omicsweave.drivers.core.tails import as_odds
from omicsweave.drivers.methods.copy_number_peaks.landscape import Landscape
from omicsweave.drivers.methods.copy_number_peaks.method import by_gene
from omicsweave.drivers.methods.copy_number_peaks.targets import settle
from omicsweave.drivers.methods.driver_consensus.response import expression_response, respond
from omicsweave.drivers.settings import Calling
from omicsweave.numerics.scaling import column_moments
from omicsweave.scores.arms import CALL_STEP

#: What is left of the score of a lead that is fragile, or whose expression does not respond.
DOUBTED = 0.1
#: The odds of a gene that methylation pushes the same way as its peak.
AGREEMENT = 2.0
#: Among a peak's genes, one or other has mutations that raise its odds this much by luck.
BY_LUCK = 10.0
#: The odds of a gene whose expression does not move, beside one that doubles in lockstep.
NO_RESPONSE = 0.01
#: A gene's odds are halved for every so many log units by which it is expressed less than the
#: most abundant gene of its peak.
HALVING = 3.0
#: A gene without expression cannot be confirmed: it gets this share of the average odds.
UNMEASURED = 0.5
#: A tumour's event is focal, for a gene, from this weight.
FOCAL_WEIGHT = 0.1
#: The role of a mutated gene that does not suit each direction.
AT_ODDS = {"gain": "suppressor", "loss": "oncogene"}
SAME_WAY = {"gain": "hypo", "loss": "hyper"}


@dataclass(frozen=True)
class Dosage:
    """Each gene's copy number in each tumour."""

    landscape: Landscape
    #: Log ratios, or calls if there are none.
    levels: Assay
    calls: Assay | None
    thresholds: Calling

    @classmethod
    def of(cls, landscape: Landscape, data: Data, thresholds: Calling) -> "Dosage":
        """Take the gene-level values that were given, or else read them from the landscape."""
        calls = None if data.calls is None else checked_calls(data.calls, data.genes)
        levels = calls
        if data.copy_number is not None:
            levels = Assay(data.copy_number, "copy_number", data.genes)
        if levels is None or not has(landscape.genes.index, levels.genes).any():
            values = landscape.values_at(landscape.genes, landscape.profiles.pieces, "value")
            levels, calls = Assay(values, "copy_number"), None
        return cls(landscape, levels, calls, thresholds)

    def called(self, cuts: pd.Series) -> np.ndarray:
        """Return genes x tumours: calls from -2 to 2, with the losses at the genes' ``cuts``."""
        assay, cut, landscape = self.calls or self.levels, cuts.notna().to_numpy(), self.landscape
        values = assay.take(assay.locate(cuts.index, cuts.index), landscape.profiles.samples)
        calls = values if self.calls else as_calls(values, **self.thresholds)
        if cut.any():
            parts = landscape.values_at(
                landscape.places(cuts[cut]), landscape.profiles.pieces, "value"
            )
            lost = as_calls(parts.to_numpy().T, **self.thresholds)
            calls[cut] = np.where(lost < 0, np.fmin(calls[cut], lost), calls[cut])
        return calls

    def shares(self, directions: pd.Series, cuts: pd.Series) -> pd.DataFrame:
        """Return the share of tumours with any call, and a high-level one, in that direction."""
        signs, shares = directions.map(DIRECTIONS).to_numpy(), np.empty((len(directions), 2))
        for rows in chunks(len(signs), len(self.landscape.profiles.samples), cells=2_000_000):
            calls = signs[rows, None] * self.called(cuts.iloc[rows])
            measured = np.maximum(np.count_nonzero(~np.isnan(calls), axis=1), 1)
            shares[rows] = np.transpose([(calls > step).sum(axis=1) / measured for step in (0, 1)])
        return pd.DataFrame(shares, directions.index, ["altered_share", "high_level_share"])

    def layer(self, directions: pd.Series, cuts: pd.Series, driving: pd.Index) -> Layer:
        """Name each tumour's change of these genes, if it is in the gene's direction."""
        parts = []
        for way, words in COPY_CLASSES.items():
            genes = directions.index[directions == way]
            own = cuts.reindex(genes)
            calls = DIRECTIONS[way] * self.called(own).T
            places = self.landscape.places(own)
            weights = self.landscape.values_at(places, self.landscape.events[way], "weight")
            cases = [calls > 1, (calls > 0) & (weights.to_numpy() >= FOCAL_WEIGHT), calls > 0]
            classes = np.select(cases, words[::-1], "")
            parts.append(pd.DataFrame(classes, weights.index, genes, object).mask(np.isnan(calls)))
        return Layer(pd.concat(parts, axis="columns"), driving)


def dosage_response(
    pairs: Pairs, dosage: Dosage, directions: pd.Series, covariates: pd.DataFrame | None, fdr: float
) -> pd.DataFrame:
    """Return, by gene, the test of its response, and its change in the tumours most altered.

    ``high`` is the level of its expression in the tumours that have most of it.
    """
    table = respond(pairs, covariates, 1, fdr)
    which = table["pair"].to_numpy()
    signs = directions.map(DIRECTIONS).reindex(table.index).fillna(1).to_numpy()[:, None]
    scale = CALL_STEP if dosage.levels is dosage.calls else 1.0
    weights = np.empty((len(which), len(pairs.samples)), dtype=np.float32)
    for rows in chunks(*weights.shape):
        ratios = scale * signs[rows] * pairs.other.take(pairs.in_other[which[rows]], pairs.samples)
        weights[rows] = np.where(ratios > dosage.landscape.threshold, np.square(ratios), 0.0)
    mean, variance = column_moments(pairs.expression.values.T)
    table["high"] = (mean + 2 * np.sqrt(variance))[pairs.in_expression[which]]
    return table.join(expression_response(pairs, which, weights, covariates).set_axis(table.index))


def judge_peaks(
    dosage: Dosage,
    pairs: Pairs | None,
    mutated: pd.DataFrame | None,
    methylated: pd.DataFrame | None,
    covariates: pd.DataFrame | None,
    fdr: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row per gene, with its peak's ``evidence_p`` if it is a sound lead, and the peaks.

    Within a peak the odds of each gene, from its events, are multiplied by those from its
    expression, its mutations and its methylation.
    """
    means = pd.Series(dtype=float) if pairs is None else pairs.expression.means
    landscape = dosage.landscape
    peaks, targets = landscape.peaks(means)
    genes, way = pd.Index(targets["gene"]), targets["peak"].map(peaks["direction"]).astype(object)
    response = None
    if pairs is not None:
        first = by_gene(landscape, *settle(peaks, targets, fdr))["direction"]
        response = dosage_response(pairs, dosage, first, covariates, fdr)
        own = response.reindex(genes).set_axis(targets.index)
        change = (way.map(DIRECTIONS).astype(float) * own["expression_change"]).clip(lower=0)
        # The size of the change counts for more than the fit: housekeeping passengers follow
        # their dosage most tightly, but move least.
        below = own["high"].groupby(targets["peak"]).transform("max") - own["high"]
        odds = NO_RESPONSE + (own["strength"] * change**2 * 2 ** (-below / HALVING)).fillna(0.0)
        # A gene that was not measured is taken to respond like the others in peaks. But where
        # nearly all were, it was dropped as unexpressed.
        measured, covered = own["n"].notna(), has(response.index, landscape.genes.index).mean()
        unknown = UNMEASURED * (1 - covered) * odds[measured].mean()
        targets["odds"] *= odds.where(measured, np.fmax(unknown, NO_RESPONSE))
        # A gain may switch a silent gene on, but beside unmeasured neighbours that proves little.
        targets["silent"] &= ~(own["responds"].eq(True) & (way == "gain") & (covered > 0.5))
    if mutated is not None:
        own = mutated.reindex(genes).set_axis(targets.index)
        suited = own["p_value"].where(own["role"] != way.map(AT_ODDS))
        targets["odds"] *= np.maximum(as_odds(suited) / BY_LUCK, 1.0)
    if methylated is not None:
        targets["odds"] *= np.where(agreement(way.set_axis(genes), methylated), AGREEMENT, 1.0)

    peaks, targets = settle(peaks, targets, fdr)
    table = by_gene(landscape, peaks, targets).rename(columns={"q_value": "recurrence_q"})
    peak_p = table.pop("p_value")
    table = table.drop(columns="altered_share").join(
        dosage.shares(table["direction"], table["cut"])
    )
    table["feature"] = table.index
    sound = ~table["fragile"]
    if response is not None:
        table = table.join(response.drop(columns="feature"))
        table["feature"] = response["feature"].reindex(table.index).fillna(table["feature"])
        sound &= table["responds"].ne(False)
    return table.assign(
        recurrent=table["recurrence_q"] < fdr,
        evidence_p=peak_p.where(sound & table["named"]),
        score=table["score"] * np.where(sound, 1.0, DOUBTED),
    ), peaks


def agreement(directions: pd.Series, methylated: pd.DataFrame) -> np.ndarray:
    """Mark the genes whose methylation acts on their expression as their copy number would."""
    acting = methylated.loc[methylated["responds"] & (methylated["recurrence"] > 0), "direction"]
    own = acting.reindex(directions.index).astype(object).fillna("").to_numpy()
    return own == directions.map(SAME_WAY).to_numpy(dtype=object)
