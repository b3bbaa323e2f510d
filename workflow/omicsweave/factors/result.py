"""The result of every factor method, and the fitted model inside it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks, all_samples, as_blocks, has
from omicsweave.errors import DataError, examples, warn

#: Below this share of a block's features, new samples are refused.
MIN_COVERAGE = 0.5


@dataclass(frozen=True)
class BlockModel:
    """One block as ``means + scales * (scores @ loadings.T)``; on the logit scale if binary."""

    features: pd.Index
    means: np.ndarray
    scales: np.ndarray
    #: Features x factors.
    loadings: np.ndarray
    binary: bool = False

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """Return the values that these scores predict; probabilities for a binary block."""
        values = self.means + self.scales * (scores @ self.loadings.T)
        return 0.5 + 0.5 * np.tanh(values / 2) if self.binary else values

    def aligned(self, name: str, block: pd.DataFrame) -> pd.DataFrame:
        """Return the model's features of a new block, with NaN for those that it lacks."""
        if block.columns.equals(self.features):
            return block
        lacking = self.features[~has(block.columns, self.features)]
        found = f"Block '{name}' lacks {len(lacking)} of the model's {len(self.features)} features"
        if len(lacking) > (1 - MIN_COVERAGE) * len(self.features):
            raise DataError(f"{found} ({examples(lacking)}). Name them as in training.")
        if len(lacking):
            warn(f"{found}; they count as missing values.")
        return block.reindex(columns=self.features)


@dataclass(frozen=True)
class FactorModel(ABC):
    """What is needed to score new samples and to predict their values."""

    #: The reported factors. The loadings may have further columns, for factors too weak to report.
    factors: list[str]
    blocks: Mapping[str, BlockModel]

    @abstractmethod
    def latent(self, blocks: Blocks, samples: pd.Index) -> np.ndarray:
        """Return samples x the loadings' columns, from blocks with the model's features."""

    def loadings(self) -> dict[str, pd.DataFrame]:
        """Return each block's features x reported factors."""
        return {
            name: pd.DataFrame(block.loadings[:, : len(self.factors)], block.features, self.factors)
            for name, block in self.blocks.items()
        }

    @property
    def rows(self) -> pd.MultiIndex:
        """The ``block`` and ``feature`` of all loadings."""
        first, *others = (block.features for block in self.blocks.values())
        codes, features = first.append(others).factorize()
        owners = np.repeat(range(len(self.blocks)), [len(each) for each in (first, *others)])
        levels, names = [list(self.blocks), features], ["block", "feature"]
        return pd.MultiIndex(levels, [owners, codes], names=names, verify_integrity=False)

    def where_measured(self, scores: np.ndarray, blocks: Blocks, samples: pd.Index) -> np.ndarray:
        """Blank the scores that no value informs, if `latent` has not."""
        return scores

    def known(self, data: Any) -> dict[str, pd.DataFrame]:
        """Return the blocks that the model was fitted on, with its features."""
        given = as_blocks(data)
        names = [name for name in self.blocks if name in given and len(given[name])]
        if not names:
            raise DataError(
                f"The model has the blocks {examples(self.blocks)}, and was given "
                f"{examples(given)}. Name the blocks as in training."
            )
        return {name: self.blocks[name].aligned(name, given[name]) for name in names}

    def project(self, data: Any) -> pd.DataFrame:
        """Score each sample that has any block. No sample affects another."""
        blocks = self.known(data)
        samples = all_samples(blocks)
        scores = self.latent(blocks, samples)[:, : len(self.factors)]
        scores = self.where_measured(scores, blocks, samples)
        return pd.DataFrame(scores, index=samples.rename("sample"), columns=self.factors)

    def impute(self, data: Any) -> dict[str, pd.DataFrame]:
        """Return every block for every sample, with gaps and absent assays predicted."""
        blocks = self.known(data)
        samples = all_samples(blocks)
        scores = np.nan_to_num(self.latent(blocks, samples))
        filled = {}
        for name, block in self.blocks.items():
            values = block.expected(scores)
            if name in blocks:
                seen = blocks[name].reindex(samples).to_numpy(dtype=float)
                values = np.where(np.isnan(seen), values, seen)
            filled[name] = pd.DataFrame(values, index=samples, columns=block.features)
        return filled

    def renamed(self, names: list[str], signs: np.ndarray) -> Self:
        """Return the model with its reported factors renamed, and multiplied by ``signs``."""
        blocks = {}
        for name, block in self.blocks.items():
            weak = np.ones(block.loadings.shape[1] - len(signs))
            blocks[name] = replace(block, loadings=block.loadings * np.append(signs, weak))
        return replace(self, factors=names, blocks=blocks)

    def state(self) -> dict[str, Any]:
        """Return the model as JSON values and arrays."""
        blocks = {
            name: vars(block) | {"features": block.features.tolist()}
            for name, block in self.blocks.items()
        }
        return vars(self) | {"type": type(self).__name__, "blocks": blocks}


@dataclass(frozen=True)
class Factors:
    """Axes of variation, each active in all blocks, in some or in one."""

    #: Samples x factors, missing for a sample without any of the factor's blocks. It has no
    #: columns if nothing was found.
    scores: pd.DataFrame
    #: ``block``, ``factor``, ``part`` and ``variance_explained``, a share of the block's total.
    variance: pd.DataFrame
    #: Per factor: ``part`` (``joint``, ``partial`` or ``individual``) and its ``blocks``, a tuple.
    structure: pd.DataFrame
    #: Per block, the share of its variance that the factors explain together.
    explained: pd.Series
    model: FactorModel
    #: The method's own diagnostics: tables, and JSON values.
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def loadings(self) -> pd.DataFrame:
        """(block, feature) x factors."""
        model = self.model
        loadings = np.vstack([block.loadings for block in model.blocks.values()])
        return pd.DataFrame(loadings[:, : len(model.factors)], model.rows, model.factors)

    @property
    def ranks(self) -> dict[tuple[str, ...], int]:
        """The number of factors that each set of blocks shares, for the sets that share any."""
        return dict(Counter(self.structure["blocks"]))

    def project(self, blocks: Any) -> pd.DataFrame:
        """Score new samples, which may lack blocks. Training samples get their own scores back."""
        return self.model.project(blocks)

    def impute(self, blocks: Any) -> dict[str, pd.DataFrame]:
        """Fill missing values and missing assays with what the factors predict."""
        return self.model.impute(blocks)


def convergence_facts(method: str, converged: bool, iterations: int) -> dict[str, Any]:
    """Return the facts of an iterative fit, and warn if it stopped at its limit."""
    if not converged:
        warn(
            f"{method} had not converged after {iterations} iterations, so its factors may still "
            "be changing. Raise `max_iterations`, or ask for fewer factors."
        )
    return {"converged": converged, "iterations": iterations}


def orientation(scores: np.ndarray, loadings: Sequence[np.ndarray]) -> np.ndarray:
    """Return the signs that make each factor's extreme scores and loadings mostly positive.

    The two together outlast a change of a few samples or features, as the largest value alone
    would not. ``loadings`` are features x factors for each block, on comparable scales.
    """
    cubes = [x * x * x for x in (scores, np.vstack(loadings))]
    lean = sum(x.sum(axis=0) / np.maximum(np.abs(x).sum(axis=0), 1e-300) for x in cubes)
    return np.where(lean < 0, -1.0, 1.0)


def part_of(active: Sequence[str], n_blocks: int) -> str:
    """Say whether a factor that is active in these blocks is joint, partial or individual."""
    if len(active) == 1:
        return "individual"
    return "joint" if len(active) == n_blocks else "partial"


def factor_names(structure: Iterable[Sequence[str]], n_blocks: int) -> list[str]:
    """Name factors after their blocks: ``joint_1``, ``partial_1``, ``mrna_1``."""
    counts: Counter[str] = Counter()
    names = []
    for active in structure:
        prefix = active[0] if len(active) == 1 else part_of(active, n_blocks)
        counts[prefix] += 1
        names.append(f"{prefix}_{counts[prefix]}")
    return names


def assemble(
    model: FactorModel,
    scores: pd.DataFrame,
    structure: Sequence[tuple[str, ...]],
    shares: np.ndarray,
    explained: np.ndarray,
    details: Mapping[str, pd.DataFrame],
    facts: Mapping[str, Any],
) -> Factors:
    """Label a method's arrays; ``shares`` of variance are blocks x factors."""
    names, factors = list(model.blocks), model.factors
    parts = [part_of(active, len(names)) for active in structure]
    rows = {"block": [name for name in names for _ in factors], "factor": factors * len(names)}
    rows["part"] = parts * len(names)
    index = pd.Index(factors, name="factor", dtype=str)
    return Factors(
        scores=scores.rename_axis("sample"),
        variance=pd.DataFrame({**rows, "variance_explained": shares.ravel()}),
        structure=pd.DataFrame({"part": parts, "blocks": list(structure)}, index=index),
        explained=pd.Series(explained, index=pd.Index(names, name="block"), name="explained"),
        model=model,
        details=details,
        facts=facts,
    )
