"""Hand an association method the parts of the cohort that it takes."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from omicsweave.association.core.matching import gene_keys
from omicsweave.association.core.outcome import code_outcome, lay_out
from omicsweave.blocks import all_samples, rows
from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION, without_repeats
from omicsweave.cohort import Block
from omicsweave.config.blocks import TableFile
from omicsweave.errors import DataError, NotApplicable, examples, suggest, warn
from omicsweave.io.genes import as_named
from omicsweave.io.tables import read_frame
from omicsweave.numerics.design import is_measurement
from omicsweave.runs.job import Job, Output

#: Blocks that the config did not name serve as surrogates if they cover this share of the genes.
LEAST_COVERAGE = 0.25
#: The keyword arguments of a method's function.
Arguments = dict[str, Any]


def run(job: Job) -> Output:
    """Run the method, and return its tables."""
    result = job.method.function(**{**job.settings, **ARGUMENTS[job.method.name](job)})
    return Output({"features": result.features, **result.tables}, result.facts)


def vet(job: Job) -> None:
    """Raise what `run` would, as far as that shows without testing anything."""
    if job.method.name == "qtl" and job.parameters["factors"]:
        return
    given = {**job.settings, **ARGUMENTS[job.method.name](job)}
    if job.method.name == "npc":
        outcome = code_outcome(given["outcome"], given["outcome_type"], given["baseline"])
        patients = given["patients"] if given["use_patients"] else None
        samples = all_samples(given["blocks"])
        lay_out(samples, outcome, given["covariates"], patients, given["strata"])


def _column(job: Job, key: str, default: str | None = None) -> pd.Series | None:
    """Return the column of the sample sheet that a parameter names."""
    name, sheet = job.parameters[key] or default, job.cohort.samples
    if name is not None and name not in sheet:
        raise DataError(f"`{key}`: the sample sheet has no column '{name}'. {suggest(name, sheet)}")
    return None if name is None else sheet[name]


def _genes(job: Job) -> dict[str, pd.Series]:
    return {name: block.features["gene"] for name, block in job.blocks.items()}


def _batches(job: Job) -> dict[str, pd.Series]:
    return {name: b.batches for name, b in job.blocks.items() if b.batches is not None}


def _by_default(job: Job) -> bool:
    """Say whether the run has the blocks that it gets when the config names none."""
    return job.block_names == job.method.default_blocks(job.cohort.kinds)


def _voting_blocks(job: Job) -> dict[str, Block]:
    """Leave out a block that would give an assay a second vote, unless it is asked for."""
    blocks, weights = job.blocks, job.parameters["weights"]
    if not _by_default(job) or (weights and not isinstance(weights, Mapping)):
        return blocks
    kinds = {name: block.kind for name, block in blocks.items()}
    kept = {*without_repeats(kinds), *(weights or ())}
    return {name: block for name, block in blocks.items() if name in kept}


def _first_of_kind(job: Job, kind: str) -> Block | None:
    names = [name for name, block in job.blocks.items() if block.kind == kind]
    if len(names) > 1:
        warn(f"Of the blocks {examples(names)} only the first was used. Choose with `blocks`.")
    return job.blocks[names[0]] if names else None


def _respelt(job: Job, names: pd.Series, *blocks: str) -> pd.Series:
    """Spell a user's feature names as these blocks do."""
    known = pd.Index(names.dropna(), dtype="str")
    for block in blocks:
        known = as_named(known, job.blocks[block].values.columns, job.cohort.species)
    return pd.Series(known, names.dropna().index).reindex(names.index)


def _outcome(job: Job) -> tuple[pd.Series, str]:
    """Return the outcome of `npc` and its type; an ordinal one is tested for a trend."""
    cohort, kind = job.cohort, job.settings["outcome_type"]
    outcome = _column(job, "outcome", cohort.label)
    if outcome is None:
        raise NotApplicable("It needs a `label`.")
    name = str(outcome.name)
    if kind != "groups" and (name in cohort.orders or name in cohort.quantities):
        outcome, kind = cohort.ranked(name), "numeric"
    elif kind == "numeric" and pd.to_numeric(outcome, errors="coerce").count() == outcome.count():
        outcome = outcome.astype(float)
    # Normals take part as a group of their own: not with their patient's outcome, and not as the
    # far end of a measurement such as purity, where they would decide every slope.
    tumours, normals = outcome[cohort.tumours].dropna(), outcome[cohort.normals].dropna()
    if is_measurement(tumours) or (normals.isin(tumours).any() and tumours.nunique() > 1):
        outcome = tumours
    return outcome, kind


def _npc(job: Job) -> Arguments:
    (outcome, outcome_type), blocks = _outcome(job), _voting_blocks(job)
    values = {name: block.values for name, block in blocks.items()}
    kinds = {name: block.kind for name, block in blocks.items()}
    for name, block in blocks.items():
        # voom cannot bridge gaps.
        if block.kind == "counts" and block.layers["counts"].isna().any(axis=None):
            kinds[name] = "expression"
        elif block.kind == "counts":
            values[name] = block.layers["counts"]
    links = read_frame(job.parameters["links"]) if job.parameters["links"] else None
    if links is not None:
        links = links.assign(**{n: _respelt(job, links[n], n) for n in blocks if n in links})
    return {
        "blocks": values,
        "outcome": outcome,
        "outcome_type": outcome_type,
        "kinds": kinds,
        "covariates": job.cohort.adjustment(),
        "batches": _batches(job),
        "missing": {name: "random" if b.limits is None else "low" for name, b in blocks.items()},
        "patients": job.cohort.patients,
        "strata": _column(job, "strata"),
        "genes": _genes(job),
        "links": links,
        "permutations": job.parameters["permutations"],
        "seed": job.seed,
    }


def _feature_clustering(job: Job) -> Arguments:
    blocks, given = _voting_blocks(job), job.parameters["links"] or {}
    expressed = [name for name, block in blocks.items() if block.kind in EXPRESSION]
    candidates = [*expressed, *blocks] if _by_default(job) else list(blocks)
    reference = job.parameters["reference"] or min(candidates, key=lambda name: name in given)
    for name in (reference, *given):
        if name not in job.blocks:
            raise DataError(f"This run has no block '{name}'. {suggest(name, job.blocks)}")
    surrogates = [name for name in job.blocks if name != reference and name in {*blocks, *given}]
    if _by_default(job) and not job.parameters["weights"] and not job.parameters["cluster_weights"]:
        keys = {n: gene_keys(b.values.columns, b.features["gene"]) for n, b in job.blocks.items()}
        coverage = {name: keys[reference].isin(keys[name]).mean() for name in surrogates}
        # Copy number makes neighbours on a chromosome alike, whatever they do.
        telling = [name for name in surrogates if job.blocks[name].kind not in COPY_NUMBER]
        ample = [name for name in telling if coverage[name] >= LEAST_COVERAGE]
        surrogates = list(given) or ample or sorted(surrogates, key=lambda n: -coverage[n])[:1]
    queries = job.settings["features"]
    names, tumours = (reference, *surrogates), job.cohort.tumours
    return {
        "blocks": {name: rows(job.blocks[name].values, tumours) for name in names},
        "links": {name: _read_links(job, spec, reference, name) for name, spec in given.items()},
        "features": queries and list(_respelt(job, pd.Series(queries), reference)),
        "genes": _genes(job),
        "groups": _column(job, "groups"),
        "seed": job.seed,
    }


def _read_links(job: Job, spec: TableFile, *blocks: str) -> pd.DataFrame:
    """Read pairs of features. The header counts as a pair too: a real one names no features."""
    table = read_frame(spec)
    header = pd.DataFrame([table.columns], columns=table.columns)
    table = pd.concat([header, table], ignore_index=True)
    return table.iloc[:, :2].apply(lambda names: _respelt(job, names, *blocks))


def _qtl(job: Job) -> Arguments:
    genotype = _first_of_kind(job, "genotype")
    traits = {name: block for name, block in job.blocks.items() if block.kind != "genotype"}
    values = {name: block.values for name, block in traits.items()} | _factor_scores(job)
    if genotype is None or not values:
        raise NotApplicable("It needs genotypes, and a molecular block or `factors` to test.")
    return {
        "genotypes": _by_patient(job, genotype.values),
        "blocks": values,
        "variant_positions": genotype.features,
        "positions": {name: block.features for name, block in traits.items()},
        "kinds": {name: block.kind for name, block in traits.items()},
        "covariates": job.cohort.adjustment(),
        "batches": _batches(job),
        "patients": job.cohort.patients,
        "phenotype": _column(job, "outcome", job.cohort.label),
    }


def _factor_scores(job: Job) -> dict[str, pd.DataFrame]:
    """Read the scores of the runs named in ``factors``; one that failed costs only itself."""
    scores = {}
    for name in job.parameters["factors"]:
        other = job.upstream.get(name)
        if other and other.ok and other.method.family == "factors":
            label = f"{name}_scores" if name in job.blocks else name
            scores[label] = other.table("scores").set_index("sample")
        else:
            reason = other.summary["reason"] if other else "It does not apply to this cohort."
            warn(f"'{name}' gave no factor scores to test. {reason or 'It is no factor method.'}")
    return scores


def _by_patient(job: Job, genotypes: pd.DataFrame) -> pd.DataFrame:
    """Give each tumour its own genotypes or, lacking them, those of its patient's other sample."""
    tumours, patient = job.cohort.tumours, job.cohort.patients
    typed = job.cohort.one_per_patient(genotypes.index)
    donors = pd.Series(typed, patient[typed].to_numpy())
    source = tumours.to_series().where(tumours.isin(genotypes.index), patient[tumours].map(donors))
    source = source.dropna()
    return rows(genotypes, source).set_axis(source.index)


def _ase(job: Job) -> Arguments:
    cohort = job.cohort
    alleles, genotype, methylation = (
        _first_of_kind(job, kind) for kind in ("allele_counts", "genotype", "methylation")
    )
    if alleles is None:
        raise NotApplicable("It needs a block of kind allele_counts.")
    arguments: Arguments = {
        "reference": rows(alleles.layers["reference"], cohort.tumours),
        "alternate": rows(alleles.layers["alternate"], cohort.tumours),
        "sites": alleles.features,
        "genome": alleles.genome or cohort.genome,
        "patients": cohort.patients,
        "covariates": cohort.adjustment(*job.block_names),
        "phenotype": _column(job, "outcome", cohort.label),
    }
    if genotype:
        dosages = _by_patient(job, genotype.values)
        arguments |= {"genotypes": dosages, "variant_positions": genotype.features}
    if methylation:
        genes = methylation.features["gene"]
        arguments |= {"methylation": methylation.values, "probe_genes": genes}
    return arguments


ARGUMENTS: Mapping[str, Callable[[Job], Arguments]] = {
    "npc": _npc,
    "feature_clustering": _feature_clustering,
    "qtl": _qtl,
    "ase": _ase,
}
