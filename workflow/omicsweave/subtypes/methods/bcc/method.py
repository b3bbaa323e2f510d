"""Bayesian consensus clustering."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.numerics.kmeans import first_best, indicators
from omicsweave.subtypes.core.resampling import co_association, membership, own_shares
from omicsweave.subtypes.core.views import Views, as_views, candidate_ks
from omicsweave.subtypes.methods.bcc.blocks import MixtureBlock
from omicsweave.subtypes.methods.bcc.sampler import Draws, sample
from omicsweave.subtypes.methods.bcc.starts import Starts
from omicsweave.subtypes.result import Subtypes, assemble, membership_table
from omicsweave.subtypes.settings import BccSettings

#: Sweeps of the short run that scores each number of clusters.
TRIAL_SWEEPS = 100
#: Chains agree if their clusters have this adjusted Rand index, and adherence this R-hat.
AGREEMENT = 0.8
MAX_R_HAT = 1.1
TRACE_POINTS = 200


@checked(BccSettings)
def bcc(
    blocks: Blocks,
    *,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
    **settings: Unpack[BccSettings],
) -> Subtypes:
    """Cluster each block, and find the overall clusters that they adhere to.

    ``blocks`` are two or more continuous tables of samples x features; values and whole assays may
    be missing. ``kinds`` is needed only to mark a block as raw ``counts``.

    Lock and Dunson, Bioinformatics 29:2610 (2013). Clusters, confidence and
    similarity pool all chains, so that their disagreement shows. Adherence and the blocks' own
    clusters come from the chains that agree with the result.
    """
    k = settings["k"]
    views = as_views(blocks, kinds)
    _check_blocks(views)
    ks = candidate_ks(views.n, k, settings["max_k"])
    mixtures = [MixtureBlock(view) for view in views.blocks]
    starts = Starts(views)

    def run(count: int, *, trial: bool) -> Draws:
        rng = np.random.default_rng([seed, count])
        sweeps, shared = settings["sweeps"], settings["adherence"] == "shared"
        if trial:
            first, sweeps, shared = starts.apart(count, rng), min(sweeps, TRIAL_SWEEPS), False
        else:
            first = starts.together(count, settings["chains"], rng)
        return sample(
            mixtures,
            first,
            views.n,
            count,
            rng,
            sweeps=sweeps,
            shared=shared,
            exact=settings["exact"],
        )

    trials = {} if k else {count: run(count, trial=True) for count in ks}
    scores = {count: _mean_adjusted(trial) for count, trial in trials.items()}
    solutions = {count: _central(trial.overall, count) for count, trial in trials.items()}
    # A k that is too large can win by leaving its spare clusters empty.
    k = k or max(2, int(np.sum(np.bincount(solutions[max(ks, key=scores.__getitem__)]) >= 3)))
    draws = run(k, trial=False)
    scores = scores or {k: _mean_adjusted(draws)}
    solutions[k] = _central(draws.overall, k)
    labels, pooled = solutions[k], draws.overall.reshape(-1, views.n)
    shares = membership(pooled, labels, k)
    chain_table = _compare_chains(draws, shares.argmax(axis=1))
    used = chain_table["used"].to_numpy()
    names = [view.name for view in views.blocks]
    adherence_table = _adherence_table(draws, used, names)
    return assemble(
        views,
        k,
        solutions,
        confidence=own_shares(shares, labels),
        alone=[_central(own[used], k) for own in draws.blocks],
        k_choice={"k": list(scores), "score": list(scores.values())},
        similarity=co_association(pooled, k),
        tables={
            "adherence": adherence_table,
            "chains": chain_table,
            "trace": _trace(draws, names),
            "membership": membership_table(shares, labels, views),
        },
        summary={
            "converged": _converged(chain_table, adherence_table),
            "confidence": "share of the sweeps of all chains that put the sample in its cluster",
            "similarity": "share of the sweeps that put two samples together",
            "k_criterion": "mean adjusted adherence in a short run",
        },
    )


def _check_blocks(views: Views) -> None:
    if discrete := [view.name for view in views.blocks if view.discrete]:
        raise DataError(
            f"bcc models continuous features, and block {examples(discrete)} is 0/1 or "
            "categorical. Leave it out with `blocks`, or use icluster."
        )
    if len(views.blocks) < 2:
        raise DataError("bcc needs two blocks that vary. For one block, use concatenation.")


def _central(history: np.ndarray, k: int) -> np.ndarray:
    """Return the sweep nearest to the mean co-clustering matrix of these chains (Dahl, 2006)."""
    sweeps = history.reshape(-1, history.shape[-1])
    distinct = np.array(list({labels.tobytes(): labels for labels in sweeps}.values()))
    members = indicators(distinct, k).swapaxes(1, 2).astype(np.float32)
    shared = (members.reshape(-1, sweeps.shape[1]) @ co_association(sweeps, k)).astype(float)
    closeness = 2 * np.sum(shared.reshape(members.shape) * members, axis=(1, 2))
    return distinct[first_best(closeness - np.sum(members.sum(axis=2) ** 2, axis=1))]


def _adjusted(alpha: np.ndarray, k: int) -> np.ndarray:
    return (k * alpha - 1) / (k - 1)


def _mean_adjusted(draws: Draws) -> float:
    return float(_adjusted(draws.adherence[:, draws.burn_in :], draws.k).mean())


def _compare_chains(draws: Draws, usual: np.ndarray) -> pd.DataFrame:
    """Compare each sample's commonest cluster in a chain with that over all chains."""
    own = [membership(history, usual, draws.k).argmax(axis=1) for history in draws.overall]
    ari = np.array([adjusted_rand(usual, labels) for labels in own])
    columns = {
        "chain": np.arange(len(ari)) + 1,
        "log_posterior": draws.log_posterior - draws.log_posterior.max(),
        "ari": ari,
        "used": ari >= min(AGREEMENT, ari.max()),
    }
    return pd.DataFrame(columns)


def _adherence_table(draws: Draws, used: np.ndarray, names: list[str]) -> pd.DataFrame:
    kept = draws.adherence[:, draws.burn_in :]
    pooled = kept[used].reshape(-1, len(names))
    lower, upper = np.quantile(pooled, [0.025, 0.975], axis=0)
    alpha = pooled.mean(axis=0)
    columns = {"block": names, "alpha": alpha, "lower": lower, "upper": upper}
    return pd.DataFrame(columns).assign(adjusted=_adjusted(alpha, draws.k), r_hat=split_r_hat(kept))


def split_r_hat(chains: np.ndarray) -> np.ndarray:
    """Return Gelman and Rubin's statistic on the halves of chains x sweeps x quantities."""
    half = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :half], chains[:, half : 2 * half]])
    within = np.maximum(halves.var(axis=1, ddof=1).mean(axis=0), 1e-24)
    return np.sqrt((half - 1) / half + halves.mean(axis=1).var(axis=0, ddof=1) / within)


def _trace(draws: Draws, names: list[str]) -> pd.DataFrame:
    chains, sweeps, _ = draws.adherence.shape
    shown = np.arange(0, sweeps, -(-sweeps // TRACE_POINTS))
    levels = [range(1, chains + 1), shown + 1, names]
    index = pd.MultiIndex.from_product(levels, names=["chain", "sweep", "block"])
    return pd.DataFrame({"alpha": draws.adherence[:, shown].ravel()}, index).reset_index()


def _converged(chains: pd.DataFrame, adherence: pd.DataFrame) -> bool:
    worst = adherence["r_hat"].max()
    if chains["used"].all() and worst <= MAX_R_HAT:
        return True
    warn(
        f"The chains have not converged: {chains['used'].sum()} of {len(chains)} reached the "
        f"reported clusters, and R-hat of adherence is up to {worst:.2f}. With many features the "
        "start decides the result and more sweeps seldom help; compare with subtype_consensus."
    )
    return False
