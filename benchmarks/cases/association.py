"""Speed and memory of the association methods, beside STATegRa and Matrix eQTL."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import (
    HERE,
    Row,
    Usage,
    at_most,
    case,
    cpu_seconds,
    measure,
    r_peer,
    shared,
    shared_block,
    speed_up,
)
from benchmarks.jobs import job_row, planned, stored


def _apart(function: str, *arguments: object) -> tuple[Usage, list[float]]:
    """Call a function of this module in a process of its own, and read the numbers it prints."""
    code = f"from benchmarks.cases.association import {function} as f; f(*{arguments!r})"
    usage = measure([sys.executable, "-W", "ignore", "-c", code], cwd=HERE.parent)
    return usage, [float(word) for word in usage.output.split()]


def _agreement(job: str, ours: object, theirs: object, slack: float = 0) -> Row:
    met = bool(np.allclose(ours, theirs, rtol=0, atol=slack))  # type: ignore[arg-type]
    return Row(job, str(ours), str(theirs), target=f"within {slack}" if slack else "equal", met=met)


@case("npc")
def npc_speed() -> Iterator[Row]:
    from omicsweave.association import npc
    from omicsweave.config.methods import METHODS

    kinds = {"rnaseq": "counts", "rnaseqv2": "counts", "microarray": "continuous"}
    blocks = {name: shared_block("brca_batch93", name) for name in kinds}
    label = pd.read_csv(shared("data/brca_batch93/samples.tsv"), sep="\t", index_col=0)["label"]
    ours, result = cpu_seconds(lambda: npc(blocks, label, kinds=kinds))
    published = METHODS["npc"].presets["published"]
    refitted, _ = cpu_seconds(lambda: npc(blocks, label, kinds=kinds, **published), repeats=1)
    peer = r_peer("stategra_npc.R", ["STATegRa"])
    theirs = peer[0] if peer else None
    run = planned(stored("brca_batch93", kinds, label="label"), "npc")
    yield job_row(run, "brca_batch93", "STATegRa", theirs)
    yield speed_up("brca_batch93, 1,000 permutations", ours, "STATegRa", theirs, 100)
    yield speed_up(
        "the same, refitting voom in every permutation", refitted, "STATegRa", theirs, 20
    )
    if peer:
        found = int((result.features["p_value"] < 0.05).sum())
        yield _agreement("genes with p < 0.05, other permutations", found, int(peer[1]), 4)


def _npc_permutations() -> None:
    from omicsweave.association import npc

    rng = np.random.default_rng(1)
    blocks = {name: pd.DataFrame(rng.standard_normal((200, 20_000))) for name in "ab"}
    blocks["c"] = pd.DataFrame(rng.poisson(rng.gamma(4, 1, (200, 1)) * rng.gamma(4, 20, 20_000)))
    outcome = pd.Series(np.arange(200) % 2)
    print(
        cpu_seconds(lambda: npc(blocks, outcome, kinds={"c": "counts"}, permutations=10_000), 1)[0]
    )


@case("npc_permutations", slow=True)
def npc_permutations() -> Iterator[Row]:
    usage, (seconds,) = _apart("_npc_permutations")
    job = "20,000 genes x 3 blocks x 200 samples x 10,000 permutations"
    yield Row(job, f"{seconds:.3g} s")
    yield at_most("its peak memory", usage.peak_gib, 2, "GiB")


@case("feature_clustering")
def feature_clustering_speed() -> Iterator[Row]:
    from omicsweave.association import feature_clustering

    blocks = {name: shared_block("stategra_gbm", name) for name in ("mrna", "mirna")}
    links = {"mirna": pd.read_csv(shared("data/stategra_gbm/map.tsv"), sep="\t")}
    ours, result = cpu_seconds(lambda: feature_clustering(blocks, links=links, features=["IDH1"]))
    peer = r_peer("stategra_clustering.R", ["STATegRa"])
    job = "stategra_gbm, 1,740 genes; ours also clusters them"
    yield speed_up(job, ours, "STATegRa", peer[0] if peer else None, 10)
    keys = stored("stategra_gbm", dict.fromkeys(blocks, "expression"))
    run = planned(
        keys, "feature_clustering", links={"mirna": str(shared("data/stategra_gbm/map.tsv"))}
    )
    yield job_row(run, "stategra_gbm", "STATegRa", peer and peer[0])
    if peer:
        yield _agreement("neighbours of IDH1", len(result.tables["neighbours"]), int(peer[1]))


def _qtl(folder: str, n: int, n_variants: int, n_genes: int) -> None:
    """Simulate a study, leave it in ``folder`` for the peer, and scan it."""
    from omicsweave.association import qtl

    rng = np.random.default_rng(1)
    variants = rng.binomial(2, rng.uniform(0.1, 0.5, (n_variants, 1)), (n_variants, n)).astype(
        float
    )
    genes, covariates = rng.standard_normal((n_genes, n)), rng.standard_normal((2, n))
    variant_places = np.column_stack([1 + np.arange(n_variants) * 22 // n_variants] * 2).astype(
        float
    )
    variant_places[:, 1] = np.arange(n_variants) % (n_variants // 22 + 1) * (2.8e9 // n_variants)
    nearest = np.sort(rng.choice(n_variants, n_genes))
    gene_places = variant_places[nearest][:, [0, 1, 1]] + [0, 501, 30_501]
    genes[::10] += 0.5 * variants[nearest[::10]]
    arrays = {"variants": variants, "genes": genes, "covariates": covariates}
    for name, array in (
        arrays | {"variant_places": variant_places, "gene_places": gene_places}
    ).items():
        array.tofile(Path(folder) / name)
    columns = ["chromosome", "start", "end"]
    start = time.process_time()
    result = qtl(
        pd.DataFrame(variants.T, copy=False),
        {"mrna": pd.DataFrame(genes.T, copy=False)},
        variant_positions=pd.DataFrame(variant_places, columns=columns[:2]),
        positions={"mrna": pd.DataFrame(gene_places, columns=columns)},
        covariates=pd.DataFrame(covariates.T),
        transform="none",
        min_maf=0,
        cis_threshold=1e-2,
        trans_threshold=1e-5,
    )
    kinds = result.tables["pairs"]["kind"]
    print(time.process_time() - start, (kinds == "cis").sum(), (kinds == "trans").sum())


def _qtl_cohort(folder: Path, n: int) -> dict[str, Any]:
    """Write the study that `_qtl` left as a user's files, and return its config."""
    samples, blocks = [f"s{at}" for at in range(n)], {}
    for noun, kind in (("variant", "genotype"), ("gene", "continuous")):
        values = np.fromfile(folder / f"{noun}s").reshape(-1, n)
        ids = pd.Index([f"{noun}_{at}" for at in range(len(values))], name="id")
        places = np.fromfile(folder / f"{noun}_places").reshape(len(ids), -1).astype(int)
        paths = {key: str(folder / f"{noun}_{key}.parquet") for key in ("path", "positions")}
        pd.DataFrame(values, ids, samples).to_parquet(paths["path"])
        columns = ["chromosome", "start", "end"][: places.shape[1]]
        pd.DataFrame(places, ids, columns).to_parquet(paths["positions"])
        blocks[kind] = paths | {"kind": kind}
    pd.DataFrame(np.fromfile(folder / "covariates").reshape(-1, n).T, samples, ["a", "b"]).to_csv(
        folder / "sheet.csv", index_label="sample"
    )
    sheet = {"samples": str(folder / "sheet.csv"), "covariates": ["a", "b"]}
    return {"blocks": blocks, "genome": "hg19"} | sheet


@case("qtl", slow=True)
def qtl_speed() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        usage, (ours, *pairs) = _apart("_qtl", folder, 300, 100_000, 10_000)
        peer = r_peer("matrix_eqtl.R", ["MatrixEQTL"], folder, 300)
        run = planned(_qtl_cohort(Path(folder), 300), "qtl")
    name = f"MatrixEQTL, {'optimised' if peer[3] else 'reference'} BLAS" if peer else "MatrixEQTL"
    job = "100,000 variants x 10,000 genes x 300 samples, cis and trans"
    yield speed_up(job, ours, name, peer[0] if peer else None, 2)
    yield job_row(run, "the same", name, peer and peer[0])
    yield at_most("its peak memory, with 0.25 GiB of input", usage.peak_gib, 1, "GiB")
    if peer:
        counts = [[int(number) for number in side] for side in (pairs, peer[1:3])]
        yield _agreement("pairs reported in cis and in trans", *counts)
