"""Bayesian consensus clustering."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.errors import DataError, examples, suggest, warn
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.numerics.kmeans import first_best, indicators, kmeans
from omicsweave.subtypes.bcc_blocks import MixtureBlock
from omicsweave.subtypes.bcc_sampler import Draws, sample
from omicsweave.subtypes.components import Components, join, principal_scores
from omicsweave.subtypes.resampling import Consensus, co_association, membership
from omicsweave.subtypes.result import Subtypes, aligned, assemble, membership_table
from omicsweave.subtypes.views import Views, as_views, candidate_ks

#: Sweeps of the short run that scores each number of clusters.
TRIAL_SWEEPS = 100
#: Chains agree if their clusters have this adjusted Rand index, and adherence this R-hat.
AGREEMENT = 0.8
MAX_R_HAT = 1.1
TRACE_POINTS = 200


def bcc(
    blocks: Blocks,
    *,
    k: int | None = None,
    max_k: int = 5,
    sweeps: int = 1000,
    chains: int = 4,
    adherence: str = "per_block",
    exact: bool = False,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
) -> Subtypes:
    """Cluster each block, and find the overall clusters that they adhere to.

    Parameters
    ----------
    blocks
        Two or more continuous tables of samples x features. Values and assays may be missing.
    k, max_k
        The number of clusters. Left out, the one up to ``max_k`` with the highest mean adjusted
        adherence in a short run.
    sweeps, chains
        Gibbs sweeps per chain, of which the first fifth are discarded. Chains start apart.
    adherence
        ``per_block``, or one value ``shared`` by all blocks.
    exact
        Draw every feature's mean and precision even in wide blocks; see `LikelihoodDraws`.
    kinds
        Needed only to mark a block as raw ``counts``.

    Notes
    -----
    Lock and Dunson, Bioinformatics 29:2610 (2013). Clusters and adherence come from the most
    probable chain and those that agree with it. Confidence and similarity pool all chains, so
    that their disagreement shows.
    """
    if adherence not in (choices := ("per_block", "shared")):
        raise DataError(f"bcc has no adherence '{adherence}'. {suggest(adherence, choices)}")
    views = as_views(blocks, kinds)
    _check_blocks(views)
    ks = candidate_ks(views.n, k, max_k)
    mixtures = [MixtureBlock(view) for view in views.blocks]
    parts = [Components.of(view) for view in views.blocks]

    def run(count: int, sweeps: int, chains: int, shared: bool) -> Draws:
        rng = np.random.default_rng([seed, count])
        starts = _starts(parts, views.n, count, chains, rng)
        return sample(
            mixtures, starts, views.n, count, rng, sweeps=sweeps, shared=shared, exact=exact
        )

    runs = {} if k else {count: run(count, min(sweeps, TRIAL_SWEEPS), 2, False) for count in ks}
    scores = {count: _mean_adjusted(draws) for count, draws in runs.items()}
    k = k or max(scores, key=scores.__getitem__)
    draws = runs[k] = run(k, sweeps, chains, adherence == "shared")
    scores = scores or {k: _mean_adjusted(draws)}

    chain_table = _compare_chains(draws)
    used = chain_table["used"].to_numpy()
    solutions = {
        count: _central(d.overall[[d.log_posterior.argmax()]], count) for count, d in runs.items()
    }
    labels = solutions[k] = _central(draws.overall[used], k)
    pooled = draws.overall.reshape(-1, views.n)
    found = Consensus(labels, membership(pooled, labels, k))
    names = [view.name for view in views.blocks]
    adherence_table = _adherence_table(draws, used, names)
    return assemble(
        views,
        k,
        solutions,
        confidence=found.confidence,
        alone=[_central(own[used], k) for own in draws.blocks],
        k_choice=pd.DataFrame({"k": list(scores), "score": list(scores.values())}),
        similarity=co_association(pooled, k),
        tables={
            "adherence": adherence_table,
            "chains": chain_table,
            "trace": _trace(draws, names),
            "membership": membership_table(found.membership, labels, views),
        },
        summary={
            "converged": _converged(chain_table, adherence_table),
            "confidence": "share of the sweeps of all chains that put the sample in its cluster",
            "similarity": "share of the sweeps that put two samples together",
            "k_criterion": "mean adjusted adherence",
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


def _starts(
    parts: Sequence[Components], n: int, k: int, chains: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Start chains in turn from each block's own k-means clusters and from the joint ones.

    The first two take the best of many k-means runs, and later ones a single run.
    """
    joint = principal_scores(join(parts, n), max(k - 1, 2))
    starts = []
    for chain in range(chains):
        tries = 20 if chain < 2 else 1
        together = kmeans(joint, k, rng, starts=tries)
        own = [
            together[part.rows]
            if chain % 2
            else kmeans(part.denoised().scores, k, rng, starts=tries)
            for part in parts
        ]
        starts.append([aligned(o, together[part.rows]) for o, part in zip(own, parts, strict=True)])
    return [np.array(block) for block in zip(*starts, strict=True)]


def _central(history: np.ndarray, k: int) -> np.ndarray:
    """Return the sweep nearest to the mean co-clustering matrix of these chains (Dahl, 2006)."""
    sweeps = history.reshape(-1, history.shape[-1])
    distinct = np.array(list({labels.tobytes(): labels for labels in sweeps}.values()))
    members = indicators(distinct, k).swapaxes(1, 2)
    shared = members.reshape(-1, sweeps.shape[1]) @ co_association(sweeps, k).astype(float)
    closeness = 2 * np.sum(shared.reshape(members.shape) * members, axis=(1, 2))
    return distinct[first_best(closeness - np.sum(members.sum(axis=2) ** 2, axis=1))]


def _adjusted(alpha: np.ndarray, k: int) -> np.ndarray:
    return (k * alpha - 1) / (k - 1)


def _mean_adjusted(draws: Draws) -> float:
    kept = draws.adherence[draws.log_posterior.argmax(), draws.burn_in :]
    return float(_adjusted(kept, draws.k).mean())


def _compare_chains(draws: Draws) -> pd.DataFrame:
    estimates = [_central(history, draws.k) for history in draws.overall]
    best = draws.log_posterior.argmax()
    ari = np.array([adjusted_rand(estimates[best], labels) for labels in estimates])
    columns = {"log_posterior": draws.log_posterior - draws.log_posterior[best], "ari": ari}
    return pd.DataFrame({"chain": np.arange(len(ari)) + 1, **columns, "used": ari >= AGREEMENT})


def _adherence_table(draws: Draws, used: np.ndarray, names: list[str]) -> pd.DataFrame:
    kept = draws.adherence[:, draws.burn_in :]
    pooled = kept[used].reshape(-1, len(names))
    lower, upper = np.quantile(pooled, [0.025, 0.975], axis=0)
    alpha = pooled.mean(axis=0)
    columns = {
        "alpha": alpha,
        "lower": lower,
        "upper": upper,
        "adjusted": _adjusted(alpha, draws.k),
    }
    return pd.DataFrame({"block": names, **columns, "r_hat": split_r_hat(kept)})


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
