"""Non-parametric combination of each block's tests over shared permutations."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.association.core.matching import Members, match_by_gene, match_by_links
from omicsweave.association.core.outcome import (
    Layout,
    code_outcome,
    free_terms,
    lay_out,
    residual_df,
)
from omicsweave.association.core.units import UnitReader, distinct_blocks, unit_batches
from omicsweave.association.methods.npc.combination import (
    COMBINATIONS,
    LEAST_SHUFFLES,
    Tally,
    combine,
    weigh_evidence,
)
from omicsweave.association.methods.npc.partial import (
    BlockModel,
    Projections,
    Refits,
    Shuffled,
    Statistic,
)
from omicsweave.association.methods.npc.presence import Censored
from omicsweave.association.methods.npc.shuffles import Shuffles, draw_shuffles, given_shuffles
from omicsweave.association.methods.npc.tables import (
    Tallies,
    combined_table,
    moderated_table,
    subset_table,
)
from omicsweave.association.result import Associations
from omicsweave.association.settings import NpcSettings
from omicsweave.blocks import Blocks, all_samples, rows
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, examples, suggest, warn
from omicsweave.numerics.chunks import pieces

#: Statistics handled at once, of rows in several blocks and in one alone: enough for a fast matrix
#: product, few enough for the cache.
CELLS, LEAST_ROWS = (130_000, 520_000), 32


@checked(NpcSettings)
def npc(
    blocks: Blocks,
    outcome: pd.Series,
    *,
    kinds: Mapping[str, str] | None = None,
    covariates: pd.DataFrame | None = None,
    batches: Mapping[str, pd.Series] | None = None,
    missing: Mapping[str, str] | None = None,
    patients: pd.Series | None = None,
    strata: pd.Series | None = None,
    genes: Mapping[str, pd.Series] | None = None,
    links: pd.DataFrame | None = None,
    statistic: Statistic | Mapping[str, Statistic] | None = None,
    permutations: int | pd.DataFrame = 1000,
    seed: int = 1,
    **settings: Unpack[NpcSettings],
) -> Associations:
    """Test each gene for association with an outcome in any of its blocks.

    After Pesarin and Salmaso (2010) and STATegRa's omicsNPC (Karathanasis et al. 2016). Unlike
    it, samples are matched by id, p-values are counts over B + 1, and they can fall below that
    floor, so that a false discovery rate over a genome is within reach.

    Parameters
    ----------
    blocks
        Samples x features. They may differ in samples and features, and have missing values.
    outcome, covariates, patients, strata
        By sample id. A patient with several outcomes is compared with itself; samples of one
        patient and outcome are merged. Shuffles stay within ``strata``.
    kinds
        ``counts`` get TMM and voom, ``methylation`` betas become M-values; others stay as given.
    batches
        For some blocks, each sample's batch, which that block's model holds fixed.
    missing
        For some blocks, whether gaps are ``low`` values or ``random``. By default the data decide.
    genes
        For some blocks, each feature's gene. A gene with several features in a block is
        represented by the best of them, chosen anew in every shuffle.
    links
        In place of matching by gene: a column per block, and a row per test.
    statistic
        Your own `Statistic`, for all blocks or by block. It gets the shuffled outcome itself.
    permutations
        How many; or a table with a column per sample, holding the ids whose outcome it gets.

    Returns
    -------
    Associations
        ``features``, best first; the tables ``moderated``, ``presence`` (under a detection
        limit) and, if asked for, ``subsets``.
    """
    frames = distinct_blocks(blocks)
    shares = _shares(settings["weights"] or {}, frames)
    coded = code_outcome(outcome, settings["outcome_type"], settings["baseline"])
    if patients is not None and not settings["use_patients"]:
        if repeats := patients.reindex(coded.index).dropna().duplicated().sum():
            warn(f"{repeats} samples repeat a patient, but were tested as if independent.")
        patients = None
    layout = lay_out(all_samples(frames), coded, covariates, patients, strata)
    kinds = {name: (kinds or {}).get(name, "continuous") for name in frames}
    batches, genes, censored = batches or {}, genes or {}, {}
    for name, frame in frames.items():
        if (asked := (missing or {}).get(name, "auto")) != "random":
            tested = rows(frame, layout.units.index)
            if found := Censored.of(tested, kinds[name], asked, batches.get(name)):
                censored[name], frames[name] = found, found.filled
    models = _testable(frames, kinds, batches, layout)
    if isinstance(permutations, pd.DataFrame):
        shuffles = given_shuffles(layout, permutations, settings["permute"])
    else:
        presence = [model.reader.present for model in models.values()]
        own_batches = [model.held[:, layout.covariates.shape[1] :] for model in models.values()]
        scheme = settings["permute"]
        shuffles = draw_shuffles(layout, presence, own_batches, permutations, scheme, seed)

    own = statistic if isinstance(statistic, Mapping) else dict.fromkeys(models, statistic)
    shuffled = _shuffled(models, shuffles, own, settings["refit"])
    scores = {
        name: test.observed
        if isinstance(test, Refits) and own.get(name)
        else -models[name].observed.log_p / np.log(10)
        for name, test in shuffled.items()
    }
    usable = {name: ~np.isnan(score) for name, score in scores.items()}
    features = {name: model.features for name, model in models.items()}
    if links is None:
        labels, members = match_by_gene(features, usable, genes)
    else:
        labels, members = match_by_links(features, usable, links)

    extend = settings["extend_tails"] and len(shuffles.orders) >= LEAST_SHUFFLES
    sets = [tuple(models)]
    if settings["subsets"]:
        sets += [part for size in range(2, len(models)) for part in combinations(models, size)]
    tallies = _tally(shuffled, members, shares, sets, len(labels), len(shuffles.orders), extend)
    best = {name: members[name].best(scores[name]) for name in models}
    table = combined_table(labels, models, best, scores, tallies, settings["combination"], genes)
    tables = {"moderated": moderated_table(models, best, tallies)}
    if presence_tests := [censored[name].test(models[name]) for name in models if name in censored]:
        tables["presence"] = pd.concat(presence_tests, ignore_index=True)
    if settings["subsets"]:
        tables["subsets"] = subset_table(labels, sets, best, tallies)
    if not extend:
        _warn_of_floor(table, len(shuffles.orders))
    return Associations(table, tables, _facts(layout, models, shuffles, shares, extend))


def _shares(weights: Mapping[str, float], frames: Blocks) -> dict[str, float]:
    for name in weights:
        if name not in frames:
            raise DataError(f"`weights` names no block '{name}'. {suggest(name, frames)}")
    total = sum(weights.get(name, 1.0) for name in frames)
    return {name: weights.get(name, 1.0) / total for name in frames}


def _testable(
    frames: Blocks, kinds: Mapping[str, str], batches: Mapping[str, pd.Series], layout: Layout
) -> dict[str, BlockModel]:
    """Model each block, passing over those in which the outcome cannot be tested."""
    models, reasons = {}, []
    for name, frame in frames.items():
        if name in COMBINATIONS:
            raise DataError(f"Block '{name}' has the name of a combination. Rename it.")
        reader = UnitReader.of(frame, layout.units, layout.outcome.index, kinds[name])
        batch = batches.get(name)
        held = np.hstack([layout.covariates, unit_batches(batch, layout.units)])
        model = BlockModel(name, frame.columns, reader, layout, held)
        if len(reader.present) < 3 or residual_df(*model.design) < 1:
            reasons.append(f"'{name}' has too few samples ({len(reader.present)}) for the model")
        elif not free_terms(*model.design):
            by = "covariates and patients" if batch is None else f"its `batch`, '{batch.name}'"
            reasons.append(f"in '{name}' it is constant, or fixed by {by}")
        elif frame.shape[1] == 0 or np.isnan(model.observed.log_p).all():
            reasons.append(f"no feature of '{name}' varies")
        else:
            models[name] = model
    if not models:
        raise DataError(f"'{layout.outcome.name}' cannot be tested: {'; '.join(reasons)}.")
    if reasons:
        warn(f"Blocks were left out of the test of '{layout.outcome.name}': {'; '.join(reasons)}.")
    return models


def _shuffled(
    models: Mapping[str, BlockModel],
    shuffles: Shuffles,
    own: Mapping[str, Statistic | None],
    refit: bool,
) -> dict[str, Shuffled]:
    if refit and shuffles.scheme == "freedman_lane":
        raise DataError("`refit` shuffles the outcome, so it excludes `permute: freedman_lane`.")
    tests: dict[str, Shuffled] = {}
    contrasts = {}
    for name, model in models.items():
        if refit or own.get(name):
            tests[name] = Refits(model, shuffles, own.get(name))
            continue
        units = model.reader.present.tobytes(), model.held.tobytes()
        if units not in contrasts:
            contrasts[units] = shuffles.contrasts(model.reader.present, model.design[1])
        tests[name] = Projections(model, shuffles, contrasts[units])
    return tests


def _tally(
    shuffled: Mapping[str, Shuffled],
    members: Mapping[str, Members],
    shares: Mapping[str, float],
    sets: list[tuple[str, ...]],
    n_rows: int,
    n_shuffles: int,
    extend: bool,
) -> Tallies:
    """Go through the rows in pieces, keeping a few numbers for each block and combination."""
    keys = [*shuffled, *((part, name) for part in sets for name in COMBINATIONS)]
    tallies = {key: Tally(n_rows, n_shuffles, extend) for key in keys}
    n_blocks = np.bincount(np.concatenate([np.unique(own.rows) for own in members.values()]))
    for alone in (True, False):
        chosen = np.flatnonzero((n_blocks == 1) == alone)
        for piece in pieces(len(chosen), max(LEAST_ROWS, CELLS[alone] // n_shuffles)):
            parts, reaching = {}, np.zeros(piece.stop - piece.start)
            for name, test in shuffled.items():
                if len((here := members[name].within(chosen[piece])).rows):
                    at, statistics = _best_of_rows(test, here)
                    surprise = test.surprise if extend else None
                    found = weigh_evidence(statistics, surprise, alone=alone)
                    reaching[chosen[piece].searchsorted(at)] = found.reaching
                    tallies[name].add(at, found.logs, found.reaching if alone else None)
                    parts[name] = (at, found, shares[name])
            for part in sets:
                if present := [parts[name] for name in part if name in parts]:
                    at = np.unique(np.concatenate([own_rows for own_rows, _, _ in present]))
                    known = reaching[chosen[piece].searchsorted(at)] if alone else None
                    for name, values in combine(present, at).items():
                        tallies[part, name].add(at, values, known)
    return tallies


def _best_of_rows(test: Shuffled, members: Members) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and, for each shuffle, the largest statistic among a row's features."""
    statistics = test.statistics(members.features)
    at, starts = np.unique(members.rows, return_index=True)
    if len(at) < len(statistics):
        statistics = np.stack([part.max(axis=0) for part in np.split(statistics, starts[1:])])
    return at, statistics


def _warn_of_floor(table: pd.DataFrame, n_shuffles: int) -> None:
    at_floor = table[table["p_value"] < 1.5 / n_shuffles]
    if len(at_floor) > 3 * len(table) / n_shuffles and at_floor["q_value"].min() > 0.05:
        remedy = "Set `extend_tails`, or raise `permutations`."
        warn(
            f"{len(at_floor)} features, such as {examples(at_floor['feature'][:3])}, have the "
            f"smallest possible p-value, 1/{n_shuffles}, yet none can reach FDR 0.05. "
            f"{remedy if n_shuffles >= LEAST_SHUFFLES else 'See the moderated tests.'}"
        )


def _facts(
    layout: Layout,
    models: Mapping[str, BlockModel],
    shuffles: Shuffles,
    shares: Mapping[str, float],
    extend: bool,
) -> dict[str, Any]:
    used = np.unique(np.concatenate([model.reader.present for model in models.values()]))
    return {
        "n_samples": int(layout.units.isin(layout.outcome.index[used]).sum()),
        "outcome": str(layout.outcome.name),
        "groups": layout.levels,
        "group_sizes": layout.outcome.value_counts().to_dict() if layout.levels else {},
        "n_paired_patients": len(np.unique(layout.groups[layout.paired])),
        "n_permutations": len(shuffles.orders) - 1,
        "tails_extended": extend,
        "tested_blocks": {
            name: {
                "n_samples": len(model.reader.present),
                "voom": model.log_counts is not None,
                "weight": shares[name],
                "prior_df": model.observed.prior_df,
                "prior_variance": model.observed.prior_variance,
            }
            for name, model in models.items()
        },
    }
