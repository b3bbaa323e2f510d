"""Run a factor method, and write its factors, its model and the blocks that were asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, rows, shared_samples
from omicsweave.catalog.kinds import KINDS
from omicsweave.errors import DataError, suggest, warn
from omicsweave.factors.numbering import numbered_like
from omicsweave.factors.paired import MIN_PATIENTS, changes_within, without_mirrors
from omicsweave.factors.reading import mean_following, regress_out
from omicsweave.factors.recurrence import half_sample_recurrence
from omicsweave.factors.result import Factors
from omicsweave.factors.settings import AJIVE, MOFA, SLIDE, FollowUp
from omicsweave.io.output import read_table
from omicsweave.predict import saved
from omicsweave.prepare.recipe import FittedRecipe, m_values
from omicsweave.prepare.values import beta_values
from omicsweave.runs.job import Job, Output
from omicsweave.runs.samples import Inputs

PARTS = ["joint", "partial", "individual"]
#: A main factor recurs this well in halves of the patients, and explains this share of a block.
RECURS, REAL_SHARE = 0.6, 0.03
MOST_MUTATED = 200
#: A block is minor if the scores of some training samples change this little without it.
MINOR_CHANGE, TRIED_SAMPLES = 0.15, 100
#: Limits for the fits to halves, which need only come near their factors.
BRIEF_FIT = {"max_iterations": 6, "resamples": 50}


def vet(job: Job) -> None:
    """Refuse what can be seen to fail before any fit."""
    options, sheet = job.pick(FollowUp), job.cohort.samples
    for key in options["colour_by"] or ():
        if key not in sheet:
            hint = suggest(key, sheet.columns)
            raise DataError(f"`colour_by`: the sample sheet has no column '{key}'. {hint}")
    if job.cohort.paired:
        if options["impute"]:
            raise DataError("`impute` needs factors of whole samples. Set `paired: false`.")
        samples = _samples(job)
        rosters = {name: rows(b.values.iloc[:, :1], samples) for name, b in job.blocks.items()}
        changes_within(rosters, job.cohort.patients)


def run(job: Job) -> Output:
    """Fit the job's method on the tumours, or on their changes within patients."""
    vet(job)
    cohort, options = job.cohort, job.pick(FollowUp)
    inputs = job.inputs(_samples(job), for_new_data=True)
    scored = fitted = {name: _capped(job, name, block) for name, block in inputs.blocks.items()}
    if cohort.paired:
        scored = changes_within(scored, cohort.patients)
        fitted = without_mirrors(scored, cohort.patients)
    result = _fit(job, fitted)
    if cohort.paired:
        result = replace(result, scores=result.project(scored))
    if options["numbered_like"]:
        result = numbered_like(result, _earlier_scores(str(options["numbered_like"]["path"])))
    if (k := options["k"]) and k >= len(result.scores):
        raise DataError(f"`k` is {k}; for these samples choose 2 to {len(result.scores) - 1}.")
    _check_factors("plot_factors", options["plot_factors"] or (), result)
    _check_factors("regress_out", options["regress_out"] or (), result)
    offsets = _offsets(job, result, scored)

    factors = _factor_table(job, result, fitted)
    tables = {
        "scores": result.scores,
        "loadings": _long_loadings(result),
        "variance": result.variance,
        "factors": factors,
        "blocks": _block_table(result),
        **{name: table for name, table in result.details.items() if name != "inclusion"},
    }
    if options["impute"]:
        tables |= _imputed(job, inputs, result)
    if options["regress_out"]:
        tables |= _regressed(job, result.scores[options["regress_out"]])
    summary = {
        "n_samples": len(result.scores),
        "blocks_used": list(result.model.blocks),
        "paired": cohort.paired,
        "factors_found": len(factors),
        "main_factors": list(factors.index[factors["main"]]),
        "offset_factors": offsets,
        "parts": {part: int((factors["part"] == part).sum()) for part in PARTS},
        **result.facts,
    }
    minor = _minor_blocks(result, inputs.blocks)
    return Output(tables, summary, saved.factor_model(job, inputs, result.model.state(), minor))


def _samples(job: Job) -> pd.Index:
    """Return the tumours, and the normals too where they make the pairs."""
    cohort = job.cohort
    owners = cohort.patients[cohort.tumours]
    with_normals = cohort.paired and owners[owners.duplicated()].nunique() < MIN_PATIENTS
    return job.usable_samples(cohort.design.index if with_normals else None)


def _capped(job: Job, name: str, values: pd.DataFrame) -> pd.DataFrame:
    """Keep a mutation block's commonest genes, with hypermutated tumours counted down.

    A few such tumours make thousands of genes look recurrent, which all say the same.
    """
    block, unlimited = job.blocks[name], not (job.recipe and job.recipe.max_features)
    if block.kind != "mutation" or block.filter is False or unlimited:
        return values
    if values.shape[1] <= MOST_MUTATED:
        return values
    burden = values.sum(axis=1)
    counts = values.div(burden.clip(lower=max(burden.median(), 1)), axis=0).sum()
    return values.loc[:, counts.rank(ascending=False, method="first") <= MOST_MUTATED]


def _earlier_scores(path: str) -> pd.DataFrame:
    table = read_table(Path(path), ["sample"])
    scores = table.set_index("sample").select_dtypes("number") if "sample" in table else None
    if scores is None or scores.empty or scores.index.has_duplicates:
        raise DataError(f"`numbered_like`: {path} is not the scores.tsv of a factor method.")
    return scores


def _fit(job: Job, blocks: Blocks, limits: Mapping[str, int] = {}) -> Factors:
    settings = dict(job.settings)
    settings |= {key: min(settings[key], limits[key]) for key in limits.keys() & settings.keys()}
    if job.method in (MOFA, AJIVE, SLIDE):
        settings["seed"] = job.seed
    if job.method is SLIDE:
        settings["patients"] = job.cohort.patients
    return job.method.function(blocks, **settings)


def _factor_table(job: Job, result: Factors, blocks: Blocks) -> pd.DataFrame:
    """Say of each factor where it is active, how much it explains and whether it recurs."""
    refit = partial(_fit, job, limits=BRIEF_FIT)
    recurrence = half_sample_recurrence(
        refit, blocks, result.scores, patients=job.cohort.patients, seed=job.seed
    )
    largest = _shares(result).max(axis=0)
    return result.structure.assign(
        blocks=result.structure["blocks"].map(", ".join),
        largest_share=largest,
        recurrence=recurrence,
        main=(largest >= REAL_SHARE) & ~(recurrence < RECURS),
    )


def _shares(result: Factors) -> np.ndarray:
    """Return blocks x factors: the share of the block's variance."""
    return result.variance["variance_explained"].to_numpy().reshape(len(result.explained), -1)


def _minor_blocks(result: Factors, blocks: Blocks) -> list[str]:
    """Name the blocks that a new sample can do without; never one with a factor of its own."""
    doubted = [name for name in blocks if (name,) not in result.ranks and len(blocks) > 1]
    if not doubted or len(samples := shared_samples(blocks)[:TRIED_SAMPLES]) < 2:
        return []
    some = {name: rows(block, samples) for name, block in blocks.items()}
    scores, minor = result.project(some), []
    for name in doubted:
        without = result.project({other: some[other] for other in some if other != name})
        if ((scores - without).std() < MINOR_CHANGE * scores.std()).all():
            minor.append(name)
    return minor


def _offsets(job: Job, result: Factors, blocks: Blocks) -> list[str]:
    """Name the factors that shift whole samples, and warn of them."""
    found = mean_following(result, blocks)
    # A shift of all methylation or all copy number is biology: a methylator, a doubled genome.
    found = found.loc[[KINDS[job.cohort.kinds[name]].abundance for name in found["block"]]]
    for row in found.itertuples():
        warn(
            f"{row.factor} follows each sample's mean over block '{row.block}' (r = "
            f"{row.correlation:.2f}) and moves its features together. That is often a fault of "
            "normalising; if it is, centre the samples or list the factor in `regress_out`."
        )
    return list(found["factor"].unique())


def _check_factors(key: str, names: Sequence[str], result: Factors) -> None:
    for name in names:
        if name not in result.scores:
            hint = suggest(name, result.scores.columns) or "No factor was found."
            raise DataError(f"`{key}`: there is no factor '{name}'. {hint}")


def _long_loadings(result: Factors) -> pd.DataFrame:
    """List the loadings, but for a factor's on a block where the method fixes them all at 0."""
    wide = result.loadings
    owners, values = wide.index.codes[0], wide.to_numpy()
    used = np.array([values[owners == b].any(axis=0) for b in range(len(result.explained))])
    features, factors = np.nonzero(used[owners])
    table = {name: wide.index.get_level_values(name)[features] for name in wide.index.names}
    table |= {"factor": wide.columns[factors], "loading": values[features, factors]}
    if "inclusion" in result.details:
        table["inclusion"] = result.details["inclusion"].to_numpy()[features, factors]
    return pd.DataFrame(table)


def _block_table(result: Factors) -> pd.DataFrame:
    parts = result.structure["part"].to_numpy()
    table = {"n_features": [len(block.features) for block in result.model.blocks.values()]}
    table |= {part: _shares(result) @ (parts == part) for part in PARTS}
    return pd.DataFrame(table | {"explained": result.explained, "residual": 1 - result.explained})


def _imputed(job: Job, inputs: Inputs, result: Factors) -> dict[str, pd.DataFrame]:
    """Complete every tumour that has any of the blocks, even one that the method left out."""
    blocks = {
        name: recipe.apply(job.blocks[name], job.cohort.tumours, job.cohort.removed)
        for name, recipe in inputs.recipes.items()
    }
    tables = {}
    for name, filled in result.impute(blocks).items():
        recipe = inputs.recipes[name]
        # Features that the method dropped as constant come back at their one value.
        filled = rows(filled, job.cohort.tumours).reindex(columns=recipe.columns)
        filled = _prepared_units(filled, recipe)
        if recipe.transform != "indicators":
            seen = job.blocks[name].values.reindex(index=filled.index, columns=filled.columns)
            filled = seen.where(seen.notna(), filled)
        tables[f"imputed_{name}"] = filled.T.rename_axis(index="feature", columns=None)
    return tables


def _prepared_units(values: pd.DataFrame, recipe: FittedRecipe) -> pd.DataFrame:
    x = values.to_numpy()
    x = np.where(np.isnan(x), recipe.means, x * recipe.scales + recipe.means if recipe.scale else x)
    if recipe.transform == "m_values":
        x = beta_values(x)
    elif recipe.kind in ("mutation", "methylation"):
        x = np.clip(x, 0, 1)
    return pd.DataFrame(x, index=values.index, columns=values.columns)


def _regressed(job: Job, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Clear all features of each block, not only those that the method saw."""
    tables = {}
    for name, block in job.blocks.items():
        if not KINDS[block.kind].ordered:
            continue
        values, logit = block.values, block.kind == "methylation"
        if logit:
            values = pd.DataFrame(m_values(values.to_numpy()), values.index, values.columns)
        cleared = regress_out(values, scores)
        cleared = cleared.apply(beta_values, raw=True, axis=1) if logit else cleared
        tables[f"regressed_{name}"] = cleared.T.rename_axis(index="feature", columns=None)
    return tables
