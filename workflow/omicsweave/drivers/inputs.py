"""Give each block of a driver run its role, and gather what the method is handed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from omicsweave.blocks import has, rows
from omicsweave.catalog.kinds import EXPRESSION, without_repeats
from omicsweave.cohort import Block
from omicsweave.drivers.core.data import Data
from omicsweave.drivers.core.mutations import Mutations, read_mutations
from omicsweave.drivers.core.positions import Atlas
from omicsweave.errors import DataError, suggest, warn
from omicsweave.io.shipped import Species
from omicsweave.runs.job import Job

#: The argument of a driver method that takes each kind of block.
ROLES = {
    "copy_number": "copy_number",
    "copy_number_calls": "calls",
    "methylation": "methylation",
    "mutation": "mutations",
}
#: Array probes and miRNAs: ids that say nothing of a gene unless they are mapped to one.
NOT_GENES = r"(?i)cg\d|ch\.\w+\.\d|MIMAT\d|([a-z]{3}[-_.])?(mir|let)[-_.]"
#: Methods that read an alteration for itself, and expression only if there is some.
WITHOUT_EXPRESSION = ("driver_consensus", "mutated_genes", "copy_number_peaks")


def without_genes(block: Block) -> bool:
    """Say whether a block is of probes or miRNAs, none of which is mapped to a gene."""
    if block.features["gene"].notna().any():
        return False
    return bool(block.features.index.astype(str).str.match(NOT_GENES).mean() > 0.5)


def symbols(block: Block) -> pd.Series:
    """Return each feature's gene, or its own id where the gene is unknown."""
    features = block.features
    return features["gene"].astype("str").fillna(features.index.to_series())


@dataclass(frozen=True)
class DriverInputs:
    """The blocks and samples that a driver run, or its interpretation, works on."""

    job: Job

    @cached_property
    def blocks(self) -> dict[str, Block]:
        """The run's blocks, but for alterations that have nothing to do with single genes."""
        blocks = self.job.blocks.items()
        return {n: b for n, b in blocks if b.kind in EXPRESSION or not without_genes(b)}

    @cached_property
    def expression(self) -> Block | None:
        """The expression block; of several, the one with most genes in common with the rest.

        A method that can do without takes none that is of miRNAs or unmapped probes.
        """
        blocks, optional = self.blocks.values(), self.job.method.name in WITHOUT_EXPRESSION
        candidates = [
            b for b in blocks if b.kind in EXPRESSION and not (optional and without_genes(b))
        ]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        others = [pd.Index(symbols(b)).unique() for b in blocks if b.kind not in EXPRESSION]

        def merit(block: Block) -> tuple[int, int]:
            return sum(has(o, symbols(block)).sum() for o in others), block.features["gene"].count()

        return max(candidates, key=merit)

    @cached_property
    def roles(self) -> dict[str, Block]:
        """The first block of each kind of alteration, by its role."""
        blocks = reversed(self.blocks.values())
        return {ROLES[block.kind]: block for block in blocks if block.kind in ROLES}

    @cached_property
    def others(self) -> dict[str, Block]:
        """Every block but expression, and but calls that repeat log ratios."""
        names = without_repeats({name: block.kind for name, block in self.blocks.items()})
        return {n: self.blocks[n] for n in names if self.blocks[n] is not self.expression}

    @cached_property
    def genes(self) -> pd.Series | None:
        """The gene of every feature that is not named by it."""
        known = [block.features["gene"] for block in self.blocks.values()]
        renamed = pd.concat([own[own.array != own.index.array] for own in known]).dropna()
        return renamed if len(renamed) else None

    @cached_property
    def atlas(self) -> Atlas:
        """The place of each gene, as the copy-number and expression blocks give it."""
        cohort, copies = self.job.cohort, map(self.roles.get, ("copy_number", "calls"))
        blocks = [block for block in (*copies, self.expression) if block is not None]
        genome = next((block.genome for block in blocks if block.genome), cohort.genome)
        columns = ["chromosome", "start", "end"]
        places = [
            b.features[columns].set_axis(symbols(b)) for b in blocks if b.genome in (genome, None)
        ]
        return Atlas(genome, cast(Species, cohort.species), pd.concat(places) if places else None)

    @cached_property
    def measured(self) -> pd.Index:
        """The tumours that have any of the run's assays."""
        tumours = self.job.cohort.tumours
        return tumours[self.have(self.job.blocks.values(), tumours)]

    @staticmethod
    def have(blocks: Iterable[Block], samples: pd.Index) -> np.ndarray:
        """Say which samples are in any of the blocks."""
        return np.any([has(block.values.index, samples) for block in blocks], axis=0)

    @cached_property
    def tumours(self) -> pd.Index:
        """The tumour that stands for each of their patients."""
        return self.job.cohort.one_per_patient(self.measured).sort_values()

    def normals(self, block: Block | None) -> pd.DataFrame | None:
        """Return a block's values in one normal sample per patient, if it has any."""
        cohort = self.job.cohort
        if block is None or not (own := has(block.values.index, cohort.normals)).any():
            return None
        return rows(block.values, cohort.one_per_patient(cohort.normals[own]).sort_values())

    @cached_property
    def mutations(self) -> Mutations | None:
        """The tumours' calls, with their classes and positions if the block has them."""
        if (block := self.roles.get("mutations")) is None:
            return None
        sequenced = self.tumours[has(block.values.index, self.tumours)]
        table = block.values if block.records is None else block.records
        return read_mutations(table, sequenced, self.genes)

    @cached_property
    def covariates(self) -> pd.DataFrame | None:
        """What the tests hold fixed: the covariates, the blocks' batches, and the purity."""
        cohort, names = self.job.cohort, self.job.parameters.get("covariates")
        if not self.job.parameters.get("adjust"):
            return None
        for name in names or ():
            if name not in cohort.samples:
                hint = suggest(name, cohort.samples.columns)
                raise DataError(f"covariates: the sample sheet has no column '{name}'. {hint}")
        purity = [] if cohort.purity_column is None else [cohort.purity_column]
        columns = [*(cohort.covariates if names is None else names), *purity]
        return cohort.adjustment(*self.blocks, columns=columns)

    @cached_property
    def composition(self) -> pd.DataFrame | None:
        """What is known of each tumour's mix of cells: the purity, or else estimated scores."""
        cohort = self.job.cohort
        if not self.job.parameters.get("adjust") or "methylation" not in self.roles:
            return None
        if cohort.purity is not None:
            return cohort.purity.to_frame()
        scores = cohort.scores.get("microenvironment", pd.DataFrame()).filter(["immune", "stromal"])
        return None if scores.empty else scores

    @cached_property
    def data(self) -> Data:
        """The method's data.

        Only expression is cut to the tumours. The other blocks may be too large to copy, and are
        matched to it by id.
        """
        values = {role: block.values for role, block in self.roles.items()}
        expression, copies = self.expression, self.roles.get("copy_number")
        placed = self.job.method.name in (*WITHOUT_EXPRESSION, "trans_effects")
        atlas = self.atlas if placed else Atlas()
        return Data(
            expression=None if expression is None else rows(expression.values, self.tumours),
            copy_number=values.get("copy_number"),
            calls=values.get("calls"),
            methylation=values.get("methylation"),
            mutations=self.mutations if placed else None,
            segments=None if copies is None else copies.records,
            tumours=self.tumours,
            normal_expression=self.normals(expression),
            normal_methylation=self.normals(self.roles.get("methylation")),
            covariates=self.covariates,
            composition=self.composition,
            genes=self.genes,
            positions=atlas.positions,
            genome=atlas.genome,
            species=atlas.species,
            seed=self.job.seed,
            blocks={name: block.values for name, block in self.others.items()},
            kinds=self.job.cohort.kinds,
        )

    def probabilities(self) -> dict[str, pd.DataFrame] | None:
        """Return the blocks that the run names as call probabilities, by state."""
        names, blocks = self.job.parameters["probabilities"], self.job.cohort.blocks
        if names is None:
            return None
        for name in filter(None, names.values()):
            if name not in blocks:
                raise DataError(f"probabilities: no block '{name}'. {suggest(name, blocks)}")
        return {state: blocks[name].values for state, name in names.items() if name}

    def evidence(self) -> dict[str, pd.DataFrame]:
        """Return the ``genes`` table of each run that this one reads and that ended well."""
        tables = {}
        for name, run in self.job.upstream.items():
            if run.method.family != self.job.method.family:
                raise DataError(f"members: '{name}' is not a driver method. Remove it.")
            if run.ok:
                tables[name] = run.table("genes")
            elif run.summary["status"] == "failed":
                warn(f"It goes without {name}, which failed: {run.summary['reason']}")
        return tables
