"""A finished run of a factor method, read back for interpretation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import rows
from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.factors.paired import changes_within
from omicsweave.factors.projection import from_state
from omicsweave.factors.recurrence import correlations
from omicsweave.factors.result import FactorModel
from omicsweave.factors.settings import FollowUp
from omicsweave.io.genes import names_of
from omicsweave.io.genome import cytobands_at
from omicsweave.io.model import load_model
from omicsweave.report import style
from omicsweave.runs.job import Finished
from omicsweave.supervised.state import from_state as from_saved

#: The most factors in a figure or table that has a row for each.
SHOWN_FACTORS = 20


@dataclass(frozen=True)
class FactorRun:
    """Tables in the shapes that the follow-up needs."""

    job: Finished

    @property
    def title(self) -> str:
        """The method's short name, or the run's if it has its own."""
        job = self.job
        return job.method.title.partition(":")[0] if job.name == job.method.name else job.name

    @cached_property
    def options(self) -> FollowUp:
        """What the config asks to be done with the factors."""
        return self.job.pick(FollowUp)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Samples x factors, missing where a sample lacks every block of the factor."""
        return self.job.table("scores").set_index("sample")

    @cached_property
    def factors(self) -> pd.DataFrame:
        """By factor: ``part``, ``blocks``, ``largest_share``, ``recurrence`` and ``main``."""
        return self.job.table("factors").set_index("factor")

    @cached_property
    def _saved(self) -> dict[str, Any]:
        return load_model(self.job.folder)

    @cached_property
    def model(self) -> FactorModel:
        """The saved model."""
        return from_state(self._saved["projection"])

    @cached_property
    def loadings(self) -> dict[str, pd.DataFrame]:
        """Each block's features x factors."""
        return self.model.loadings()

    @property
    def parts(self) -> pd.Series:
        """Whether each factor is joint, partial or individual."""
        return self.factors["part"]

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Factors x blocks: the share of the block's variance."""
        table = self.job.table("variance")
        wide = table.pivot(index="factor", columns="block", values="variance_explained")
        return wide.reindex(index=self.scores.columns, columns=list(self.model.blocks))

    @cached_property
    def active(self) -> pd.DataFrame:
        """Factors x blocks: whether the factor belongs to the block and has loadings there."""
        listed = self.factors["blocks"].str.split(", ")
        member = [[block in blocks for block in self.shares.columns] for blocks in listed]
        return (self.shares != 0) & pd.DataFrame(member, self.shares.index, self.shares.columns)

    @cached_property
    def main(self) -> list[str]:
        """The factors that recur and explain a real share; those of copy number alone last."""
        main = [name for name in self._by_strength if name in self.job.summary["main_factors"]]
        return sorted(main, key=lambda name: self.kinds(name) <= set(COPY_NUMBER))

    def kinds(self, factor: str) -> set[str]:
        """Return the kinds of the blocks in which a factor is active."""
        kinds = self.job.cohort.kinds
        return {kinds[block] for block in self.active.columns[self.active.loc[factor]]}

    @cached_property
    def ranked(self) -> list[str]:
        """The factors that the config asks to see, the main ones, and then the others."""
        asked = self.options["plot_factors"] or ()
        return list(dict.fromkeys([*asked, *self.main, *self._by_strength]))

    @cached_property
    def _by_strength(self) -> pd.Index:
        return self.shares.sum(axis=1).sort_values(ascending=False, kind="stable").index

    @property
    def shown(self) -> list[str]:
        """As many of `ranked` as a heatmap has room for."""
        return self.ranked[:SHOWN_FACTORS]

    @property
    def full(self) -> bool:
        """Whether to draw every figure: for the leading run, and for one that asks for plots."""
        asked = self.options["colour_by"] or self.options["plot_factors"]
        return self.job.leading or bool(asked)

    @cached_property
    def arms(self) -> pd.DataFrame:
        """Arms x factors: each correlation, made positive where the arm's usual change rises."""
        cohort = self.job.cohort
        if "arms" not in cohort.scores or cohort.paired:
            return pd.DataFrame(columns=self.scores.columns, dtype=float)
        arms = rows(cohort.scores["arms"], self.scores.index)
        lost = (arms.mean() < 0).to_numpy()
        names = arms.columns + np.where(lost, " loss", " gain")
        tied = correlations(arms, self.scores.loc[arms.index]) * np.where(lost, -1, 1)[:, None]
        return pd.DataFrame(tied, names, self.scores.columns)

    def burden(self, block: str, factor: str) -> float:
        """Return a factor's rank correlation with the number of mutated genes."""
        counts = self.job.cohort.blocks[block].values.sum(axis=1)
        return pd.concat([counts, self.scores[factor]], axis=1).corr("spearman").iat[0, 1]

    @property
    def colours(self) -> dict[str, str]:
        """Each block's colour."""
        return style.block_colours(self.job.cohort.blocks)

    def inputs(self, samples: pd.Index) -> dict[str, pd.DataFrame]:
        """Return these samples' blocks as the method saw them."""
        cohort, recipes = self.job.cohort, from_saved(self._saved["recipes"])
        wanted = self.scores.index if cohort.paired else samples
        blocks = {
            name: recipes[name].apply(cohort.blocks[name], wanted, cohort.removed)
            for name in self.model.blocks
        }
        blocks = changes_within(blocks, cohort.patients) if cohort.paired else blocks
        return {name: rows(block, samples) for name, block in blocks.items()}

    def feature_names(self, block: str, features: pd.Index) -> list[str]:
        """Name features by their gene where they have one."""
        names = names_of(self.job.cohort.blocks[block].features)
        places = names.index.get_indexer(features)
        return np.where(places < 0, features, names.iloc[places]).tolist()

    def labels(self, name: str, features: pd.Index) -> list[str]:
        """Name features for a figure: copy number by its band, where any one gene would mislead."""
        block, names = self.job.cohort.blocks[name], self.feature_names(name, features)
        if block.kind not in COPY_NUMBER or not block.genome:
            return names
        places = block.features.reindex(features)
        bands = cytobands_at(places["chromosome"], places["start"], block.genome)
        return [band or own for band, own in zip(bands, names, strict=True)]
