"""Bring a new cohort's block to a model: match its features, check its values, mend its scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import all_samples, has
from omicsweave.catalog.kinds import DISCRETE
from omicsweave.cohort import Block
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.patients import patient_codes
from omicsweave.supervised.core.preparation import Preparation, Samples
from omicsweave.supervised.core.scaling import COHORT_SIZE, distances, rescale, spreads_differ
from omicsweave.supervised.core.study import covariate_sheet

MIN_COVERAGE, FULL_COVERAGE = 0.5, 0.8
SCALINGS = ("auto", "training", "cohort", "sample")
#: Training samples that a profile is drawn from.
PROFILE_SAMPLES = 500


@dataclass(frozen=True)
class Profile:
    """What a block looked like in training."""

    kind: str
    #: `Block.preparation`, with which a new cohort is prepared alike.
    preparation: Mapping[str, Any]
    #: Per column of the recipe: its gene, if known, and how much the model leans on it.
    genes: Sequence[str | None]
    importance: np.ndarray
    #: The usual range of a sample's root mean square z-score.
    distances: np.ndarray
    #: Whether the model hardly uses the block, so that a sample can do without it.
    minor: bool = False


@dataclass(frozen=True)
class Received:
    """A new block, ready for the model, and what was noticed on the way."""

    #: Through the recipe; None if the block cannot be used.
    frame: pd.DataFrame | None
    #: Per sample: ``coverage``, ``distance`` and ``unlike``.
    samples: pd.DataFrame
    #: One row of the coverage table.
    facts: dict[str, Any]
    #: Per column of the recipe: whether most samples have a value of their own there.
    measured: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=bool))
    #: Draws x features: how far off the cohort's means may be after scaling, in deviations.
    errors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))


def profile_block(
    name: str,
    block: Block,
    preparation: Preparation,
    samples: Samples,
    importance: np.ndarray | None = None,
) -> Profile:
    """Describe the training samples of a block."""
    recipe = preparation.recipes[name]
    owners = samples.patients[has(block.values.index, samples.patients.index)].sort_index()
    some = owners.index[pd.factorize(owners)[0] % -(-len(owners) // PROFILE_SAMPLES) == 0]
    frame = preparation.adjusted(name, block, replace(samples, sheet=samples.sheet.loc[some]))
    low, high = np.quantile(distances(frame.to_numpy(), recipe), [0.05, 0.95])
    genes = genes_of(block, recipe.features)
    if importance is None or not importance.any():
        importance = np.ones(len(recipe.columns))
    # A tumour may well have no mutation or no altered copy number, but no assay is flat.
    floor = 0.0 if recipe.kind in (*DISCRETE, "copy_number") else low / 3
    return Profile(block.kind, block.preparation, genes, importance, np.array([floor, 1.5 * high]))


def receive(
    name: str,
    block: Block | None,
    preparation: Preparation,
    profile: Profile,
    samples: Samples,
    min_coverage: float,
    scaling: str,
) -> Received:
    """Ready a block of new samples.

    Features that the block lacks are estimated from those it has. It is set aside if it has under
    ``min_coverage`` of the model's features, counted or weighed by importance.
    """
    recipe, used = preparation.recipes[name], profile.importance > 0
    facts: dict[str, Any] = {"model_features": int(used.sum()), "found": 0, "matched_by_gene": 0}
    facts |= {"coverage": 0.0, "importance_covered": 0.0, "samples": 0, "scaling": None}
    unused = pd.DataFrame({"coverage": [], "distance": [], "unlike": []})
    if block is None:
        return Received(None, unused, facts | {"status": "absent"})
    if recipe.transform == "counts" and "counts" not in block.layers:
        raise DataError(f"The model reads raw counts in block '{block.name}'. Give kind: counts.")
    features = match_features(block, recipe.features, profile.genes)
    frame = replace(recipe, features=features).transformed(block, samples.sheet.index)
    frame = frame[frame.notna().any(axis=1)]
    measured = len(frame)
    frame = preparation.adjust(name, frame, block, samples, new=True)
    if measured and frame.empty:
        raise DataError(
            f"The model reads the change within a patient, so it needs two or more samples of each "
            f"in block '{name}', and a `patient` column that joins them."
        )
    x = frame.to_numpy()
    seen = ~np.isnan(x)
    found = seen.any(axis=0) & used
    facts |= {
        "found": int(found.sum()),
        "matched_by_gene": int(np.sum(found & (features != recipe.features))),
        "coverage": found.sum() / used.sum(),
        "importance_covered": profile.importance[found].sum() / profile.importance.sum(),
        "samples": len(frame),
    }
    if not found.any() or min(facts["coverage"], facts["importance_covered"]) < min_coverage:
        lacking = examples(recipe.features[used & ~found].unique(), 3)
        status = (
            f"has {found.sum():,} of the model's {used.sum():,} features ({facts['coverage']:.0%}; "
            f"{facts['importance_covered']:.0%} by importance); it lacks {lacking}, and its own "
            f"are named like {examples(block.values.columns[:3])}"
        )
        return Received(None, unused, facts | {"status": status})

    n_patients = samples.patients[frame.index].nunique()
    if preparation.paired and scaling == "auto":
        # Differences within patients have no shift to undo.
        differ = n_patients >= COHORT_SIZE and spreads_differ(x, recipe)
        scaling = "cohort" if differ else "training"
    made = rescale(name, x, recipe, profile.distances, n_patients, scaling)
    distance, (low, high) = distances(made.values, recipe), profile.distances
    checks = {"coverage": seen[:, used].mean(axis=1), "distance": distance}
    checks["unlike"] = (distance < low) | (distance > high) | made.unmended
    ready = recipe.complete(pd.DataFrame(made.values, index=frame.index, columns=frame.columns))
    facts |= {"scaling": made.scaling, "status": "used"}
    own = seen.mean(axis=0) >= FULL_COVERAGE
    return Received(ready, pd.DataFrame(checks, index=frame.index), facts, own, made.errors)


def receive_all(
    blocks: Mapping[str, Block],
    preparation: Preparation,
    profiles: Mapping[str, Profile],
    samples: Samples,
    min_coverage: float,
    scaling: str,
) -> dict[str, Received]:
    """Ready each of a model's blocks, and refuse if none is usable."""
    recipes = preparation.recipes
    if scaling not in SCALINGS:
        raise DataError(f"`scaling` is '{scaling}'; choose from {examples(SCALINGS)}.")
    if not blocks.keys() & recipes.keys():
        raise DataError(
            f"The model reads the blocks {examples(recipes, 12)}, and the new cohort has "
            f"{examples(blocks, 12)}. Name its blocks as in training."
        )
    received = {
        name: receive(
            name, blocks.get(name), preparation, profiles[name], samples, min_coverage, scaling
        )
        for name in recipes
    }
    faults = [
        f"Block '{name}' {each.facts['status']}."
        for name, each in received.items()
        if each.frame is None and name in blocks
    ]
    if all(each.frame is None for each in received.values()):
        raise DataError(
            f"Feature coverage is too low to predict: a block needs {min_coverage:.0%}. "
            f"{' '.join(faults)} Name the features as in training, "
            "or train on the shared ones with `validate_on`."
        )
    for fault in faults:
        warn(f"{fault} Its coverage is too low, so it was left out.")
    return received


def new_samples(
    blocks: Mapping[str, Block], sheet: pd.DataFrame | None, patients: pd.Series | None
) -> Samples:
    """Describe every sample of a new cohort's blocks."""
    index = all_samples({name: block.values for name, block in blocks.items()})
    sheet = covariate_sheet(index, sheet)
    return Samples(sheet, pd.Series(patient_codes(index, patients), sheet.index), sheet)


def coverage_table(received: Mapping[str, Received]) -> pd.DataFrame:
    """Return a row per block of the model."""
    return pd.DataFrame([{"block": name, **each.facts} for name, each in received.items()])


def sample_checks(
    received: Mapping[str, Received],
    preparation: Preparation,
    profiles: Mapping[str, Profile],
    new: Samples,
) -> pd.DataFrame:
    """Return each sample's ``coverage`` of the blocks it has, its doubts, and their evidence."""
    samples = new.sheet.index
    table = pd.DataFrame({"coverage": 0.0, "doubtful": False, "reason": None}, index=samples)
    (found, wanted), doubts = np.zeros((2, len(samples))), {}
    for name, each in received.items():
        checks = each.samples.reindex(samples)
        coverage, size = checks["coverage"], each.facts["model_features"]
        table[f"coverage_{name}"] = coverage.fillna(0.0)
        table[f"distance_{name}"] = checks["distance"]
        found += coverage.fillna(0.0).to_numpy() * size
        wanted += coverage.notna().to_numpy() * size
        lacking = "missing" if each.facts["status"] in ("used", "absent") else "unusable"
        doubts[f"{lacking} assay: {name}"] = coverage.isna() & (not profiles[name].minor)
        doubts[f"low coverage of {name} features"] = coverage < FULL_COVERAGE
        doubts[f"{name} values unlike the training data"] = checks["unlike"].eq(True)
    doubts["no usable assay"] = wanted == 0
    doubts["no paired sample"] = ~new.patients.duplicated(keep=False) & preparation.paired
    coding = preparation.coding
    for name, gap in zip(coding.sources, np.isnan(coding.raw(new.sheet)).T, strict=True):
        doubts[f"missing or unknown covariate: {name}"] = gap & (not coding.minor)
    for name in sorted({name for each in preparation.recipes.values() for name in each.removed}):
        gap = new.sheet.reindex(columns=[name])[name].isna()
        doubts[f"missing {name}, which the model takes out"] = gap
    for reason, marked in doubts.items():
        table = with_doubt(table, marked, reason)
    return table.assign(coverage=found / np.maximum(wanted, 1))


def doubts_in_words(checks: pd.DataFrame) -> str:
    """Count the doubtful samples, and each reason."""
    reasons = checks["reason"].dropna().astype(str).str.split("; ").explode().value_counts()
    listed = "; ".join(f"{reason} in {n:,}" for reason, n in reasons.items())
    marked = f"{checks['doubtful'].sum():,} of {len(checks):,} marked doubtful"
    return f"{marked} ({listed})" if listed else marked


def with_doubt(table: pd.DataFrame, marked: Any, reason: str) -> pd.DataFrame:
    """Make the ``marked`` rows ``doubtful``, and add to their ``reason``."""
    reasons = [
        (f"{old}; {reason}" if isinstance(old, str) else reason) if mark else old
        for old, mark in zip(table["reason"], marked, strict=True)
    ]
    return table.assign(doubtful=table["doubtful"] | np.asarray(marked, dtype=bool), reason=reasons)


def genes_of(block: Block, features: pd.Index) -> list[str | None]:
    """Return the gene of each of some features, where it is known."""
    known = block.features["gene"] if "gene" in block.features else pd.Series(dtype=object)
    return known.reindex(features).to_numpy(dtype=object, na_value=None).tolist()


def match_features(block: Block, features: pd.Index, genes: Sequence[str | None]) -> pd.Index:
    """Name the block's own for each feature: by id, or else as the only one of its gene."""
    lacking = ~has(block.values.columns, features)
    # Two probes of one gene can be methylated quite differently, so probes match by id alone.
    if not lacking.any() or "gene" not in block.features or block.kind == "methylation":
        return features
    theirs = block.features["gene"].dropna().drop_duplicates(keep=False)
    theirs = theirs[~has(features, theirs.index)]
    ours = pd.Series(genes, dtype=object)
    by_gene = ours.mask(ours.duplicated(keep=False)).map(pd.Series(theirs.index, theirs))
    return pd.Index(np.where(lacking & by_gene.notna().to_numpy(), by_gene, features))
