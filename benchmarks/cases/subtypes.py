"""Speed, accuracy and error rates of the subtype methods."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import (
    Row,
    at_least,
    at_most,
    case,
    cpu_seconds,
    measure,
    python_peer,
    r_peer,
    shared,
    shared_block,
    speed_up,
)
from benchmarks.jobs import job_row, planned
from omicsweave import subtypes
from omicsweave.cohort import Cohort
from omicsweave.config.runs import Run
from omicsweave.numerics.agreement import adjusted_rand, matched_accuracy
from omicsweave.simulate.benchmark import DESIGNS, benchmark_cohort
from tests.subtypes.continua import SHAPES, continuum, with_clusters

Blocks = dict[str, pd.DataFrame]
#: The accuracy of one iClusterPlus fit on glioblastoma; its tuned, published one is 0.41.
ICLUSTERPLUS_ACCURACY = 0.43
ICLUSTERPLUS_FITS = 185


def _stored(cohort: str, *names: str) -> tuple[Blocks, pd.Series]:
    sheet = pd.read_csv(shared(f"data/{cohort}/samples.tsv"), sep="\t", index_col=0)
    return {name: shared_block(cohort, name) for name in names}, sheet["label"]


def _glioblastoma() -> tuple[Blocks, pd.Series]:
    return _stored("gbm_subtypes", "mrna", "methylation", "protein")


def _planted(n: int, width: int) -> tuple[Blocks, pd.Series]:
    """Three blocks in which four classes differ a little in every feature."""
    rng = np.random.default_rng(0)
    classes = pd.Series(rng.integers(0, 4, n), [f"s{i:05d}" for i in range(n)])
    blocks = {}
    for name in "abc":
        values = rng.standard_normal((n, width))
        values += rng.normal(0, 0.15, (4, width))[classes]
        blocks[name] = pd.DataFrame(values, classes.index, copy=False)
    return blocks, classes


@contextmanager
def _files(blocks: Blocks) -> Iterator[list[Path]]:
    """Write blocks for a peer, with samples numbered in the first block's order."""
    order = next(iter(blocks.values())).index
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.tsv") for name in blocks]
        for path, block in zip(paths, blocks.values(), strict=True):
            block.loc[order].reset_index(drop=True).to_csv(path, sep="\t", float_format="%.6g")
        yield paths


def _job(method: str, paths: list[Path]) -> tuple[Cohort, Run]:
    blocks = {p.stem: {"path": str(p), "kind": "continuous", "samples_in": "rows"} for p in paths}
    return planned({"blocks": blocks}, method)


def _snf_rows(blocks: Blocks, data: str, target: float, repeats: int) -> Iterator[Row]:
    run = partial(subtypes.snf, blocks, k=4, neighbours=20, distance="paper", start="original")
    ours, result = cpu_seconds(partial(run, sensitivity=False), repeats)
    with _files(blocks) as paths:
        peers = {
            "SNFtool": r_peer("snftool.R", ["SNFtool"], 4, *paths),
            "snfpy": python_peer("snfpy_fuse.py", "snf", 4, *paths),
        }
    for name, found in peers.items():
        agreement = (
            f" (ARI {adjusted_rand(result.labels.to_numpy(), found[1:]):.2f})" if found else ""
        )
        yield speed_up(f"snf, {data}{agreement}", ours, name, found and found[0], target)
    with _files(blocks) as paths:
        peers = {
            "SNFtool": r_peer("snftool.R", ["SNFtool"], 0, *paths),
            "snfpy": python_peer("snfpy_fuse.py", "snf", 0, *paths),
        }
        job = _job("snf", paths)
    for name, found in peers.items():
        yield job_row(job, data, name, found and found[0])


@case("snf")
def snf_small() -> Iterator[Row]:
    blocks, labels = _glioblastoma()
    yield from _snf_rows(blocks, "glioblastoma, 100 samples", 2, 5)
    published = subtypes.snf(blocks, k=4, neighbours=20, distance="paper")
    yield at_least(
        "snf accuracy, published settings", matched_accuracy(labels, published.labels), 0.63
    )


@case("snf_2000", slow=True)
def snf_large() -> Iterator[Row]:
    yield from _snf_rows(_planted(2000, 500)[0], "2,000 samples x 3 x 500", 10, 2)


@case("bcc")
def bcc() -> Iterator[Row]:
    blocks, labels = _glioblastoma()
    peer = "bayesCC, extrapolated from 30 sweeps"
    with _files(blocks) as paths:
        theirs = r_peer("bayescc.R", ["bayesCC"], 4, 1000, *paths)
        yield job_row(_job("bcc", paths), "glioblastoma", peer, theirs and theirs[0])
    for exact in (False, True):
        run = partial(subtypes.bcc, blocks, k=4, chains=1, adherence="shared", exact=exact)
        job = f"bcc, glioblastoma, one chain of 1,000 sweeps{', exact' if exact else ''}"
        yield speed_up(job, cpu_seconds(run, 2)[0], peer, theirs and theirs[0], 100)
    accuracy = matched_accuracy(labels, subtypes.bcc(blocks, k=4).labels)
    yield at_least("bcc accuracy, against that of bayesCC", accuracy, 0.5)


@case("icluster")
def icluster() -> Iterator[Row]:
    blocks, labels = _glioblastoma()
    ours, result = cpu_seconds(partial(subtypes.icluster, blocks, k=4))
    with _files(blocks) as paths:
        fit = r_peer("iclusterplus.R", ["iClusterPlus"], 4, 20, *paths)
        one = "iClusterPlus, one fit, extrapolated from 3 of its 20 rounds"
        yield job_row(_job("icluster", paths), "glioblastoma", one, fit and fit[0])
    peer = f"iClusterPlus, {ICLUSTERPLUS_FITS} fits, extrapolated from 3 of one fit's 20 rounds"
    yield speed_up(
        "icluster, glioblastoma, tuned", ours, peer, fit and fit[0] * ICLUSTERPLUS_FITS, 2000
    )
    accuracy = matched_accuracy(labels, result.labels)
    yield at_least(
        "icluster accuracy, against that of iClusterPlus", accuracy, ICLUSTERPLUS_ACCURACY
    )


@case("intnmf", slow=True)
def intnmf() -> Iterator[Row]:
    blocks, labels = _glioblastoma()
    ours, result = cpu_seconds(partial(subtypes.intnmf, blocks, k=4, scaling="original"))
    with _files(blocks) as paths:
        fit = r_peer("intnmf.R", ["IntNMF"], 4, *paths)
        yield job_row(_job("intnmf", paths), "glioblastoma", "IntNMF at one k", fit and fit[0])
    yield speed_up("intnmf, glioblastoma, 30 starts", ours, "IntNMF", fit and fit[0], 20)
    if fit:
        yield at_most("its error over that of IntNMF", result.summary["error"] / fit[1], 1.002)
        agreement = adjusted_rand(result.labels.to_numpy(), fit[2:])
        yield at_least("ARI of its clusters with those of IntNMF", agreement, 0.9)
    for scaling in ("original", "standardised"):
        accuracy = matched_accuracy(labels, subtypes.intnmf(blocks, k=4, scaling=scaling).labels)
        yield Row(f"intnmf accuracy, scaling: {scaling}", f"{accuracy:.2f}")


@case("subtype_costs")
def costs() -> Iterator[Row]:
    blocks, labels = _glioblastoma()
    seconds = cpu_seconds(partial(subtypes.subtype_consensus, blocks), 1)[0]
    yield at_most("subtype_consensus, glioblastoma, k chosen and tested", seconds, 20, "s")
    for name in ("nemo", "concatenation", "autoencoder"):
        seconds, result = cpu_seconds(partial(getattr(subtypes, name), blocks, k=4))
        accuracy = matched_accuracy(labels, result.labels)
        yield Row(f"{name}, glioblastoma", f"{seconds:.3g} s", result=f"accuracy {accuracy:.2f}")


def _consensus_accuracy(blocks: Blocks, labels: pd.Series) -> float:
    # The clusters at a given k do not depend on the other k tried, nor on the test.
    k = labels.nunique()
    result = subtypes.subtype_consensus(blocks, k=k, max_k=2)
    return matched_accuracy(labels, result.labels)


@case("consensus_accuracy")
def consensus_accuracy() -> Iterator[Row]:
    blocks, labels = _glioblastoma()
    draws = [labels.sample(frac=0.9, random_state=seed).index for seed in range(20)]
    real = [
        _consensus_accuracy({n: b.loc[kept] for n, b in blocks.items()}, labels) for kept in draws
    ]
    yield at_least("consensus accuracy, twenty 90% subsamples of glioblastoma", np.mean(real), 0.68)

    complete, partial_data = (
        np.mean(
            [
                _consensus_accuracy(**vars(benchmark_cohort(*design, missing=missing, seed=seed)))
                for seed, design in enumerate(2 * DESIGNS, start=5000)
            ]
        )
        for missing in (0.0, 0.2)
    )
    yield at_least("consensus accuracy, the 16 simulated designs twice", complete, 0.83)
    yield at_most(
        "its loss when a fifth of the samples each lack a block", complete - partial_data, 0.05
    )


@case("consensus_null")
def consensus_null() -> Iterator[Row]:
    stable = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        gradients = rng.normal(size=(80, 1 + seed % 5)) / np.arange(1, 2 + seed % 5)
        blocks = {
            str(p): pd.DataFrame(
                gradients @ rng.normal(size=(gradients.shape[1], p)) + rng.normal(size=(80, p))
            )
            for p in (500, 300, 40)
        }
        stable += subtypes.subtype_consensus(blocks, seed=seed).summary["stable"]
    yield at_most("stable, of 20 cohorts of correlated noise", stable, 1)
    blocks = _stored("sim_a_small", "omics1", "omics2", "omics3")[0]
    p_value = subtypes.subtype_consensus(blocks).summary["p_value"]
    yield at_most("p-value on the published scenario A", p_value, 0.01)


def _is_stable(blocks: Blocks, seed: int) -> bool:
    return subtypes.subtype_consensus(blocks, seed=seed).summary["stable"]


def _continuum(shape: str, n: int, seed: int) -> dict[str, bool]:
    result = subtypes.subtype_consensus(continuum(shape, n, seed), seed=seed)
    verdicts = [result.summary["verdict"], *result.tables["group_verdicts"]["verdict"]]
    return {
        "stable": result.summary["stable"],
        "any": "distinct" in verdicts,
        "group": bool(result.groups),
    }


@case("consensus_gradients", slow=True)
def consensus_gradients() -> Iterator[Row]:
    sizes = (60, 100, 150, 300) * 5
    for shape in ("normal", "log-normal", "exponential"):
        found = pd.DataFrame(
            [_continuum(shape, n, s) for s, n in enumerate(sizes, start=300)]
        ).sum()
        job = f"of 20 cohorts of 60 to 300 with {shape} gradients"
        yield at_most(f"a distinct partition or group, {job}", found["any"], 1)
        if shape == "normal":
            yield at_most(f"any group, {job}", found["group"], 1)


@case("consensus_continua", slow=True)
def consensus_continua() -> Iterator[Row]:
    sizes = (30, 30, 60, 60, 60, 100, 100, 100, 200, 400)
    for shape in SHAPES:
        found = pd.DataFrame(
            [_continuum(shape, n, s) for s, n in enumerate(sizes, start=100)]
        ).sum()
        job = f"distinct, of 10 cohorts of 30 to 400 without clusters: {shape}"
        groups = f"it or a group: {found['any']}"
        yield replace(at_most(job, found["stable"], 1), result=groups)


@case("consensus_power")
def consensus_power() -> Iterator[Row]:
    designs = [
        ("three even clusters", [0.34, 0.33, 0.33], 6, 60, 7),
        ("three even clusters", [0.34, 0.33, 0.33], 4, 200, None),
        ("a cluster of 9%", [0.91, 0.09], 10, 100, 6),
        ("a cluster of 9%", [0.91, 0.09], 7, 200, None),
    ]
    for name, shares, distance, n, target in designs:
        cohorts = {seed: with_clusters(shares, distance, n, seed)[0] for seed in range(100, 108)}
        stable = sum(_is_stable(blocks, seed) for seed, blocks in cohorts.items())
        job = f"stable, of 8 cohorts of {n} with gradients and {name}, {distance} SD apart"
        yield at_least(job, stable, target) if target else Row(job, str(stable))
    stable = sum(
        _is_stable(benchmark_cohort(*design, seed=seed).blocks, seed)
        for seed, design in enumerate(DESIGNS, start=100)
    )
    yield at_least("stable, of the 16 simulated designs", stable, 16)


def run_at_scale(method: str, n: int) -> None:
    """Run in a process of its own, whose memory is measured. Prints CPU seconds and the ARI."""
    blocks, classes = _planted(n, 5000)
    seconds, result = cpu_seconds(partial(getattr(subtypes, method), blocks), 1)
    print(seconds, adjusted_rand(classes, result.labels))


def _scale_rows(method: str, n: int, limit: float) -> Iterator[Row]:
    code = f"from benchmarks.cases.subtypes import run_at_scale; run_at_scale({method!r}, {n})"
    usage = measure([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    seconds, ari = map(float, usage.output.split()[-2:])
    job = f"{method}, {n:,} samples x 3 x 5,000, k chosen"
    yield at_most(f"{job} (ARI {ari:.2f})", seconds, limit, "s")
    yield at_most(f"{job}, peak memory", usage.peak_gib, 12, "GiB")


@case("consensus_scale")
def consensus_scale() -> Iterator[Row]:
    yield from _scale_rows("subtype_consensus", 1000, 120)


@case("consensus_10000", slow=True)
def consensus_10000() -> Iterator[Row]:
    yield from _scale_rows("subtype_consensus", 10_000, 120)
