"""Error rates and power of the association methods, on simulated data."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, at_least, at_most, case

GENES = 2000


def _blocks(rng: np.random.Generator, n: int, shift: Any = 0.0, tails: float = 30) -> dict:
    """Return three blocks whose genes are correlated by 0.5; the counts are overdispersed."""
    common = rng.standard_t(tails, (n, GENES))
    a, b, c = (shift + (common + rng.standard_t(tails, (n, GENES))) / 2**0.5 for _ in range(3))
    means = (
        rng.lognormal(4, 1.5, GENES) * rng.lognormal(0, 0.4, (n, 1)) * np.exp(0.5 * c.clip(-6, 6))
    )
    counts = rng.poisson(means * rng.gamma(10, 0.1, means.shape))
    scales = rng.lognormal(0, 0.4, GENES)
    return {"a": pd.DataFrame(a * scales), "b": pd.DataFrame(b), "counts": pd.DataFrame(counts)}


def _groups(n: int, levels: int = 2) -> pd.Series:
    return pd.Series(np.arange(n) % levels)


def _skewed(rng: np.random.Generator) -> dict:
    blocks = _blocks(rng, 80, tails=3)
    blocks["b"] = pd.DataFrame(rng.random((80, GENES)) < rng.uniform(0.02, 0.2, GENES), dtype=float)
    return {"blocks": blocks, "outcome": pd.Series(np.arange(80) < 10)}


def _confounded(rng: np.random.Generator, **options: str) -> dict:
    age = rng.standard_normal(40)
    blocks = _blocks(rng, 40, np.outer(age, rng.normal(0, 0.7, GENES)))
    outcome = pd.Series(age + rng.standard_normal(40))
    return {
        "blocks": blocks,
        "outcome": outcome,
        "covariates": pd.DataFrame({"age": age}),
        **options,
    }


def _repeated(rng: np.random.Generator, paired: bool) -> dict:
    patient = np.arange(40) // 2
    blocks = _blocks(rng, 40, rng.normal(0, 1.5, (20, GENES))[patient])
    outcome = _groups(40) if paired else pd.Series(patient % 2)
    return {"blocks": blocks, "outcome": outcome, "patients": pd.Series(patient)}


def _unequal_depth(rng: np.random.Generator) -> dict:
    outcome = pd.Series(np.arange(100) < 35)
    depth = rng.lognormal(0, 0.3, 100) * np.where(outcome, 3, 1)
    means = np.outer(depth, np.geomspace(0.1, 1000, GENES)) * rng.gamma(3, 1 / 3, (100, GENES))
    return {"blocks": {"counts": pd.DataFrame(rng.poisson(means))}, "outcome": outcome}


def _gappy(rng: np.random.Generator) -> dict:
    blocks = _blocks(rng, 60)
    blocks["a"] = blocks["a"].iloc[15:].mask(rng.random((45, GENES)) < 0.2)
    blocks["b"] = blocks["b"].iloc[:45]
    genes = {"b": pd.Series(np.sort(rng.integers(0, 400, GENES)))}
    return {"blocks": blocks, "outcome": _groups(60, 3), "genes": genes}


def _batched(rng: np.random.Generator) -> dict:
    batch = np.arange(60) // 6
    blocks = _blocks(rng, 60, rng.normal(0, 1, (10, GENES))[batch])
    outcome = pd.Series(np.arange(60) % 6 < np.where(batch % 2, 5, 1))
    return {
        "blocks": blocks,
        "outcome": outcome,
        "batches": dict.fromkeys(blocks, pd.Series(batch)),
    }


def _censored(rng: np.random.Generator) -> dict:
    light = np.arange(60) < 24
    logs = rng.normal(24, 2.5, GENES) + rng.normal(0, 0.5, (60, GENES))
    seen = logs - light[:, None] + rng.normal(0, 0.5, logs.shape) > 22
    return {"blocks": {"a": pd.DataFrame(logs).where(seen)}, "outcome": pd.Series(light)}


NULLS: dict[str, Callable[[np.random.Generator], dict]] = {
    "correlated blocks, overdispersed counts": lambda r: {
        "blocks": _blocks(r, 40),
        "outcome": _groups(40),
    },
    "5 against 5 samples": lambda r: {"blocks": _blocks(r, 10), "outcome": _groups(10)},
    "10 against 70, outliers, rare mutations": _skewed,
    "numeric outcome tied to a covariate": _confounded,
    "the same, Freedman-Lane": lambda r: _confounded(r, permute="freedman_lane"),
    "low counts, one group three times as deep": _unequal_depth,
    "outcome uneven over ten batches": _batched,
    "a detection limit, one group at half the loading": _censored,
    "pairs": lambda r: _repeated(r, paired=True),
    "two samples per patient": lambda r: _repeated(r, paired=False),
    "3 groups, missing assays and values, several probes": _gappy,
}


def _error_rates(job: str, p_values: list[Any], levels: tuple[float, ...]) -> Row:
    """Hold the share of null p-values below each level against the level, give or take chance."""
    p = np.concatenate([np.ravel(values) for values in p_values])
    p = p[~np.isnan(p)]
    rates = np.array([(p <= level).mean() for level in levels])
    limits = np.array([1.05 * level + 3 * (level / len(p)) ** 0.5 for level in levels])
    shown, nominal, most = (", ".join(f"{x:.2g}" for x in row) for row in (rates, levels, limits))
    target = f"at most {most} (nominal {nominal}, and chance)"
    return Row(f"null, {job}", shown, target=target, met=bool((rates <= limits).all()))


@case("npc_errors")
def npc_errors() -> Iterator[Row]:
    from omicsweave.association import npc

    for job, simulate in NULLS.items():
        studies = (simulate(np.random.default_rng(seed)) for seed in range(15))
        tables = [npc(kinds={"counts": "counts"}, permutations=300, **s).features for s in studies]
        for_all = ["fisher_p_value", "liptak_p_value", "tippett_p_value"]
        yield _error_rates(job, [table[for_all] for table in tables], (0.05, 1e-3, 1e-4))


@case("npc_power")
def npc_power() -> Iterator[Row]:
    from omicsweave.association import npc

    combined, single, false = [], [], []
    for seed in range(10):
        shift = 0.8 * np.outer(
            _groups(60), np.where(np.arange(GENES) < 100, (-1) ** np.arange(GENES), 0)
        )
        blocks = _blocks(np.random.default_rng(seed), 60, shift)
        result = npc(blocks, _groups(60), kinds={"counts": "counts"})
        hits = result.features.loc[result.features["q_value"] < 0.05, "feature"].astype(int)
        alone = result.tables["moderated"].query("q_value < 0.05")
        combined.append((hits < 100).sum())
        false.append((hits >= 100).sum() / max(len(hits), 1))
        single.append((alone["feature"].astype(int) < 100).groupby(alone["block"]).sum().max())
    job = "true genes of 100 at FDR 0.05: weak effects shared by 3 correlated blocks"
    ours, best = np.mean(combined), np.mean(single)
    yield Row(job, f"{ours:.1f}", f"limma, best block: {best:.1f}", target="more", met=ours > best)
    yield at_most("false share of those discoveries (10 studies)", np.mean(false), 0.07)


@case("qtl_errors")
def qtl_errors() -> Iterator[Row]:
    from omicsweave.association import qtl

    rng, n = np.random.default_rng(1), 120
    ancestry = _groups(n).to_numpy()[:, None]
    frequencies = rng.uniform(0.05, 0.3, 500) + 0.2 * ancestry * rng.random(500)
    genotypes = pd.DataFrame(rng.binomial(2, frequencies)).mask(rng.random((n, 500)) < 0.02)
    blocks = _blocks(rng, n, ancestry * rng.normal(0, 0.5, GENES), tails=3)
    blocks = {
        "a": blocks["a"],
        "counts": np.log2(blocks["counts"].add(0.5).div(blocks["counts"].median(axis=1), axis=0)),
    }
    options = {"covariates": pd.DataFrame(ancestry), "trans_threshold": 0.05}
    for model in ("linear", "anova"):
        tables = qtl(genotypes, blocks, model=model, **options).tables
        p = np.ones(tables["tests"]["n_tests"].sum())
        p[: len(tables["pairs"])] = tables["pairs"]["p_value"]
        job = f"{model} model, outliers, overdispersed counts, two populations"
        yield _error_rates(job, [p], (0.05, 1e-3, 1e-5))


def _allele_counts(rng: np.random.Generator, share: np.ndarray, depth: np.ndarray) -> tuple:
    reference = rng.binomial(depth, rng.beta(share * 30, (1 - share) * 30, depth.shape))
    absent = rng.random(depth.shape) < 0.5
    return pd.DataFrame(reference).mask(absent), pd.DataFrame(depth - reference).mask(absent)


@case("ase_errors")
def ase_errors() -> Iterator[Row]:
    from omicsweave.association import ase

    rng, n, n_sites = np.random.default_rng(1), 100, 1500
    sites = pd.DataFrame({"gene": [f"g{i // 2}" for i in range(n_sites)], "chromosome": "1"})
    sites["start"] = np.arange(n_sites) // 2 * 1e6
    # Expression, and so depth, is three times as high in one group; no imbalance differs.
    outcome = _groups(n)
    depth = rng.poisson(rng.lognormal(3.5, 0.6, n_sites) * (1 + 2 * outcome.to_numpy()[:, None]))
    options = {
        "sites": sites,
        "phenotype": outcome,
        "genotypes": pd.DataFrame(rng.binomial(2, 0.4, (n, n_sites))),
        "variant_positions": sites,
        "methylation": pd.DataFrame(rng.beta(2, 5, (n, n_sites))),
        "probe_genes": sites["gene"],
    }
    # One study has too few sites to show a level of 0.001.
    nulls = [
        ase(*_allele_counts(rng, np.full(n_sites, 0.55), depth), sites=sites) for _ in range(40)
    ]
    for name in ("counts", "sites", "genes"):
        p = [one.tables.get(name, one.features)["p_value"] for one in nulls]
        yield _error_rates(f"biased, overdispersed {name}, 40 studies", p, (0.05, 1e-3))
    imbalanced = np.arange(n_sites) < 300
    share = np.where(imbalanced, 0.55 + rng.choice([-0.2, 0.2], depth.shape), 0.55)
    results = [ase(*_allele_counts(rng, share, depth), **options) for _ in range(8)]
    plain = [ase(*_allele_counts(rng, share, depth), sites=sites) for _ in range(32)]
    genes = pd.concat(result.features for result in (*results, *plain))
    planted = genes["feature"].isin(sites["gene"][imbalanced])
    job = "genes, beside 20% that are imbalanced, 40 studies"
    yield _error_rates(job, [genes["p_value"][~planted]], (0.05, 1e-3))
    found = (genes["q_value"][planted] < 0.05).mean()
    yield at_least("share of the imbalanced genes found", found, 0.9)
    for kind, rows in pd.concat(r.tables["associations"] for r in results).groupby("kind"):
        yield _error_rates(f"imbalance against {kind}, 8 studies", [rows["p_value"]], (0.05, 1e-3))
