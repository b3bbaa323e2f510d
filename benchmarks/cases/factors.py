"""Factor methods: speed beside their peers, recovery of planted structure, and scale."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import (
    Row,
    at_least,
    at_most,
    case,
    cpu_seconds,
    python_peer,
    r_peer,
    shared,
    shared_block,
    speed_up,
)
from benchmarks.jobs import job_row, job_seconds, planned, seen, stored
from omicsweave.blocks import all_samples
from omicsweave.config.methods import METHODS
from omicsweave.errors import DataWarning
from omicsweave.factors import numbered_like
from omicsweave.runs.analyse import analyse
from tests.planted import planted_blocks

#: Two joint factors, one for each pair of the blocks a, b and c, and five individual ones.
TEN_FACTORS = ["abc", "abc", "ab", "ac", "bc", "a", "a", "b", "c", "c"]
_TCGA = {"mrna": "expression", "mirna": "expression", "protein": "continuous", "cn": "copy_number"}
KINDS = {
    "breast_jive": dict.fromkeys(("mrna", "methylation", "mirna"), "continuous"),
    "kirc_survival": {"mirna": "expression", "protein": "continuous", "mutation": "mutation"},
    "acc_tcga": {"mrna": "expression", "cn_segmented": "copy_number"},
    "cll": {"drugs": "continuous", "mutations": "mutation"},
    "panel/tcga_brca": _TCGA,
    "panel/tcga_thca": {name: kind for name, kind in _TCGA.items() if name != "mrna"},
}


def fit(method: str, blocks: Any, **settings: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return METHODS[method].function(blocks, **settings)


def ten_factors(n: int, width: int, **settings: Any) -> Any:
    return planted_blocks(n, dict.fromkeys("abc", width), TEN_FACTORS, **settings)[0]


def mofapy2(blocks: Any, n_factors: int = 10) -> tuple[list[float], dict[str, np.ndarray]] | None:
    """Return its seconds, last and best bound, and each block's centred fit."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "blocks.npz"), Path(folder, "fitted.npz")
        np.savez(source, **{name: block.to_numpy() for name, block in blocks.items()})
        numbers = python_peer("mofapy2_fit.py", "mofapy2", source, n_factors, target)
        return (numbers, dict(np.load(target))) if numbers else None


def mvlearn(blocks: Any, *ranks: int) -> list[float] | None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "blocks.npz")
        np.savez(source, **{name: block.to_numpy() for name, block in blocks.items()})
        return python_peer("mvlearn_ajive.py", "mvlearn", source, *ranks)


def cll() -> Any:
    return {name: shared_block("cll", name) for name in ("drugs", "mutations")}


@case("ajive")
def ajive_speed() -> Iterator[Row]:
    structure = ["abc"] * 5 + ["a"] * 67 + ["b"] * 10 + ["c"] * 9
    blocks = planted_blocks(230, {"a": 26706, "b": 5000, "c": 198}, structure, density=1)[0]
    ours, result = cpu_seconds(partial(fit, "ajive", blocks, ranks=[72, 15, 14]), repeats=1)
    peer = mvlearn(blocks, 72, 15, 14)
    job = "aJIVE, 230 x (26,706, 5,000, 198), 1,000 draws"
    row = speed_up(job, ours, "mvlearn (extended from 2 and 22 draws)", peer and peer[0], 100)
    yield replace(row, met=row.met and result.facts["joint_rank"] == peer[1]) if peer else row
    run = planned(stored("breast_jive", KINDS["breast_jive"]), "ajive")
    peer = mvlearn(seen(*run))
    yield job_row(run, "breast_jive", "mvlearn", peer and peer[0])


@case("components", slow=True)
def components_speed() -> Iterator[Row]:
    names = ("mrna", "methylation")
    blocks = {name: shared_block("breast_jive", name) for name in names}
    files = [shared(f"data/breast_jive/{name}.tsv.gz") for name in names]
    choosing, *peer = r_peer("stategra_components.R", ["STATegRa"], *files, 2, 3, 2) or [None] * 4
    keys = stored("breast_jive", dict.fromkeys(names, "continuous"))
    methods = {"disco": ("DISCO-SCA", 5), "jive": ("JIVE", 20), "o2pls": ("O2PLS", 2)}
    for (method, (title, target)), theirs in zip(methods.items(), peer, strict=True):
        ours, _ = cpu_seconds(partial(fit, method, blocks, common=2, distinctive=[3, 2]))
        yield speed_up(f"{title}, breast_jive", ours, "STATegRa", theirs, target)
        whole = theirs and choosing + theirs
        yield job_row(planned(keys, method), "breast_jive", "STATegRa, choosing and fitting", whole)


@case("mofa")
def mofa_speed() -> Iterator[Row]:
    for name in ("breast_jive", "kirc_survival", "acc_tcga", "cll"):
        cohort, run = planned(stored(name, KINDS[name]), "mofa")
        ours, output = job_seconds(cohort, run)
        blocks = seen(cohort, run)
        peer = mofapy2({n: block.reindex(all_samples(blocks)) for n, block in blocks.items()})
        job = f"MOFA job, {name}: {output.summary['starting_factors']} factors and two half fits"
        yield speed_up(job, ours, "mofapy2 (10 factors)", peer and peer[0][0], 5)


@case("mofa_large", slow=True)
def mofa_large() -> Iterator[Row]:
    for missing, words in ((0, "complete"), (0.3, "30% missing")):
        blocks = ten_factors(500, 2000, missing=missing)
        ours, peer = cpu_seconds(partial(fit, "mofa", blocks), 1)[0], mofapy2(blocks)
        yield speed_up(f"MOFA, 500 x 3 x 2,000, {words}", ours, "mofapy2", peer and peer[0][0], 5)


@case("mcia")
def mcia_speed() -> Iterator[Row]:
    for name in ("breast_jive", "acc_tcga"):
        cohort, run = planned(stored(name, KINDS[name]), "mcia")
        ours, output = job_seconds(cohort, run)
        scores = output.tables["scores"]
        with tempfile.TemporaryDirectory() as folder:
            files = {Path(folder, f"{n}.tsv"): block for n, block in seen(cohort, run).items()}
            for path, block in files.items():
                block.loc[scores.index].T.to_csv(path, sep="\t")
            peer = r_peer("omicade4.R", ["omicade4"], folder, scores.shape[1], *files)
            theirs = pd.read_csv(Path(folder, "SynVar.tsv"), sep="\t") if peer else None
        yield speed_up(
            f"MCIA job, {name}, with two half fits", ours, "omicade4", peer and peer[0], 20
        )
        if theirs is not None:
            least = scores.corrwith(theirs.set_axis(scores.columns, axis=1)).abs().min()
            yield at_least(f"MCIA, {name}: least correlation with omicade4's scores", least, 0.999)


@case("factor_stability")
def stability() -> Iterator[Row]:
    """Drop a fortieth of the samples, or a tenth of the features, or change the seed."""
    rows = []
    for name in ("breast_jive", "kirc_survival", "acc_tcga", "panel/tcga_brca", "panel/tcga_thca"):
        cohort, run = planned(stored(name, KINDS[name]), "mofa")
        output, blocks = analyse(cohort, run), seen(cohort, run)
        scores, main = output.tables["scores"], output.summary["main_factors"]
        yield Row(f"MOFA on {name}: main factors", f"{len(main)} of {scores.shape[1]}")
        fewer_samples = {n: b.drop(scores.index[::40], errors="ignore") for n, b in blocks.items()}
        fewer_features = {n: b.loc[:, b.var().rank(pct=True) > 0.1] for n, b in blocks.items()}
        for changed, seed in ((fewer_samples, run.seed), (fewer_features, run.seed), (blocks, 0)):
            again = fit("mofa", changed, seed=seed)
            pinned = numbered_like(again, scores).scores
            for factor in main:
                r = again.scores.corrwith(scores[factor])
                match = r.abs().idxmax()
                kept = factor in pinned and pinned[factor].corr(scores[factor]) > 0
                rows.append((factor in scores.columns[:3], r[match] > 0, match == factor, kept))
    table = pd.DataFrame(rows, columns=["leading", "sign", "number", "pinned"])
    job = "Main factors after a small change: share that keep"
    yield at_least(f"{job} their sign", table["sign"].mean(), 0.95)
    yield at_least(
        f"{job} their number, of the first three", table.query("leading")["number"].mean(), 0.9
    )
    yield at_least(f"{job} their number, of all", table["number"].mean(), 0.9)
    yield at_least(f"{job} both, with `numbered_like`", table["pinned"].mean(), 0.95)


@case("factor_recovery")
def recovery() -> Iterator[Row]:
    designs = [(100, 200, 1.0), (200, 500, 3.0), (60, 300, 1.0), (300, 100, 2.0)]
    cohorts = [(n, p, {"noise": noise, "seed": s}) for n, p, noise in designs for s in range(5)]
    found = [
        fit("mofa", ten_factors(n, p, missing=0.3, **rest), n_factors=20).scores.shape[1]
        for n, p, rest in cohorts
    ]
    job = "MOFA, 10 planted factors from 20, 30% missing: worst miscount in 20 cohorts"
    yield at_most(job, max(abs(count - 10) for count in found), 1)
    planted = Counter(map(tuple, TEN_FACTORS))
    for method, title, settings in (("ajive", "aJIVE", {"partial": True}), ("slide", "SLIDE", {})):
        exact = [
            fit(method, ten_factors(n, p, **rest), **settings).ranks == planted
            for n, p, rest in cohorts
        ]
        job = f"{title}: share of 20 cohorts with every joint, partial and individual rank right"
        yield at_least(job, np.mean(exact), 0.9)
    shapes = [(20, 500), (50, 50), (100, 300), (200, 30)]
    noise = [
        planted_blocks(n, {"a": p, "b": p}, [], seed=s)[0] for n, p in shapes for s in range(10)
    ]
    for method in ("mofa", "ajive", "slide", "jive", "mcia"):
        share = np.mean([fit(method, blocks).scores.shape[1] > 0 for blocks in noise])
        yield at_most(f"{method}: share of 40 cohorts of pure noise with any factor", share, 0.05)


@case("mofa_missing")
def mofa_missing() -> Iterator[Row]:
    blocks, rng = cll(), np.random.default_rng(1)
    drugs = blocks["drugs"]
    masks = {
        "a tenth of the drug values": rng.random(drugs.shape) < 0.1,
        "20 patients' whole drug assay": np.isin(range(200), rng.permutation(200)[:20])[:, None],
    }
    for words, mask in masks.items():
        hidden = mask & drugs.notna().to_numpy()
        masked = blocks | {"drugs": drugs.mask(hidden)}
        guesses = [fit("mofa", masked).impute(masked)["drugs"].reindex(drugs.index).to_numpy()]
        if peer := mofapy2(masked):
            guesses.append(peer[1]["drugs"] + masked["drugs"].mean().to_numpy())
        errors = [np.sqrt(np.nanmean((g - drugs.to_numpy())[hidden] ** 2)) for g in guesses]
        yield Row(
            f"MOFA on cll, imputing {words}: root mean squared error",
            f"{errors[0]:.4f}",
            f"mofapy2: {errors[-1]:.4f}" if peer else "mofapy2: not installed",
            target="no higher",
            met=bool(errors[0] <= errors[1]) if peer else None,
        )

    sparse = planted_blocks(300, {"a": 200, "b": 200}, ["ab"] * 3, binary="ab", missing=0.8)[0]
    result, peer = fit("mofa", sparse, n_factors=10), mofapy2(sparse)
    fall = result.details["elbo"]["elbo"].max() - result.facts["elbo"]
    yield Row(
        "MOFA, binary blocks 80% missing, 3 planted factors: fall of the bound from its best",
        f"{fall:.3g}; {result.scores.shape[1]} factors",
        f"mofapy2: {peer[0][2] - peer[0][1]:.3g}" if peer else "mofapy2: not installed",
        target="0, converged, 3 factors",
        met=bool(fall == 0 and result.facts["converged"] and result.scores.shape[1] == 3),
    )
