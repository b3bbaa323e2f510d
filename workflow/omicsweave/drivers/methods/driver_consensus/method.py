"""One list of drivers, from mutations, peaks of copy number, methylation and expression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.catalog.setting import pick
from omicsweave.catalog.validate import checked
from omicsweave.drivers.cancer_genes import mark_known
from omicsweave.drivers.core.alterations import Layer, alteration_tables, mutation_layer
from omicsweave.drivers.core.assay import Assay, Pairs, pair_each
from omicsweave.drivers.core.correlation import correlate
from omicsweave.drivers.core.data import Data
from omicsweave.drivers.core.mutations import Mutations, read_mutations
from omicsweave.drivers.core.positions import UNPLACED, Atlas
from omicsweave.drivers.core.tails import FLOOR
from omicsweave.drivers.methods.copy_number_peaks.landscape import as_segment_table
from omicsweave.drivers.methods.copy_number_peaks.method import read_landscape
from omicsweave.drivers.methods.driver_consensus.copies import Dosage, agreement, judge_peaks
from omicsweave.drivers.methods.driver_consensus.loci import describe_loci, name_loci
from omicsweave.drivers.methods.driver_consensus.members import run_members, tabulate_evidence
from omicsweave.drivers.methods.driver_consensus.methylation import Methylation
from omicsweave.drivers.methods.driver_consensus.ranking import rank_genes
from omicsweave.drivers.methods.driver_consensus.two_hits import add_second_hits
from omicsweave.drivers.methods.mutated_genes.method import mutated_genes
from omicsweave.drivers.result import Drivers, in_column_order
from omicsweave.drivers.settings import Calling, DriverConsensusSettings
from omicsweave.errors import NotApplicable, warn
from omicsweave.io.shipped import Species, cancer_genes


@checked(DriverConsensusSettings)
def driver_consensus(
    expression: Any = None,
    copy_number: Any = None,
    calls: Any = None,
    methylation: Any = None,
    mutations: Any = None,
    *,
    segments: pd.DataFrame | None = None,
    tumours: pd.Index | None = None,
    normal_expression: Any = None,
    normal_methylation: Any = None,
    covariates: pd.DataFrame | None = None,
    composition: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    positions: pd.DataFrame | None = None,
    genome: str | None = None,
    species: Species = "human",
    evidence: Mapping[str, pd.DataFrame] | None = None,
    seed: int = 0,
    **settings: Unpack[DriverConsensusSettings],
) -> Drivers:
    """Rank genes by the evidence that selection acts on them. No list of cancer genes is used.

    Parameters
    ----------
    expression, copy_number, calls, methylation
        Tumours x features: log expression, log ratios, calls and betas.
    mutations, segments
        As for `mutated_genes` and `copy_number_peaks`. Mutations or copy number alone are enough;
        methylation needs expression.
    tumours
        The samples to use; by default all.
    normal_expression, normal_methylation
        Normal samples x features.
    covariates
        Samples x columns, numeric or text, that the response of expression is adjusted for.
    composition
        Samples x columns: the purity, or immune and stromal scores. A link between methylation and
        expression that they explain is not listed.
    genes, positions, genome
        The symbol of each feature that is not named by one; ``chromosome``, ``start`` and ``end``
        by gene, where they are not to come from the gene table; and the build of all positions.
    evidence
        The ``genes`` table of each member, by name. Without it, the members that apply are run.

    Returns
    -------
    Drivers
        One row per gene; ``direction`` is its strongest kind of evidence. ``details`` has ``loci``,
        the ``alterations`` of the listed genes, the tumours ``altered`` in each, each of the
        ``tumours``' burden and, with copy number, the ``arms`` and the ``track`` of the genome.
    """
    if as_segment_table(copy_number) is not None:
        copy_number, segments = None, copy_number
    data = Data(
        expression=expression,
        copy_number=copy_number,
        calls=calls,
        methylation=methylation,
        mutations=mutations,
        segments=segments,
        tumours=tumours,
        normal_expression=normal_expression,
        normal_methylation=normal_methylation,
        covariates=covariates,
        composition=composition,
        genes=genes,
        positions=positions,
        genome=genome,
        species=species,
        seed=seed,
    )
    fdr, thresholds = settings["fdr"], pick(Calling, settings)
    assays = _Assays.of(data, thresholds, fdr)
    data = replace(data, mutations=assays.mutations)
    if evidence is None:
        if copy_number is None and segments is not None and assays.dosage is not None:
            levels = assays.dosage.levels
            by_gene = pd.DataFrame(levels.values.T, levels.samples, levels.features, copy=False)
            data = replace(data, copy_number=by_gene)
        evidence = run_members(settings["members"], data, thresholds)

    tables: dict[str, pd.DataFrame] = {}
    details: dict[str, pd.DataFrame] = {}
    peaks = arms = None
    methylated = None if assays.methylation is None else assays.methylation.table
    if assays.mutations is not None:
        tested = evidence.get("mutated_genes")
        if tested is None:
            tested = mutated_genes(**data.arguments("mutated_genes")).genes
        tables["mutation"] = _mutation_table(tested, assays, covariates)
    if assays.dosage is not None:
        tables["copy_number"], peaks = judge_peaks(
            assays.dosage, assays.dosage_pairs, tables.get("mutation"), methylated, covariates, fdr
        )
        arms = assays.dosage.landscape.arms(fdr)
        details |= {"arms": arms, "track": assays.dosage.landscape.track}
    if methylated is not None:
        tables["methylation"] = methylated

    ranked = rank_genes(tables, fdr, settings["max_genes"])
    ranked["agreement"] = False
    if methylated is not None and "copy_number" in tables:
        ways = tables["copy_number"]["direction"].reindex(ranked.index)
        ranked["agreement"] = agreement(ways, methylated)
    places = Atlas(genome, species, positions).place(ranked.index)
    coding = (places["gene_type"] == "protein-coding").astype("boolean")
    ranked = ranked.join([places, tabulate_evidence(evidence, ranked.index, fdr)])
    ranked = ranked.assign(coding=coding.mask(places["gene_type"].isna())).reset_index()
    if copy_number is None and segments is None:
        ranked["block"] = ranked["block"].replace("copy_number", "calls")
    ranked = name_loci(ranked, arms)
    loci = describe_loci(ranked, peaks, arms, tables.get("copy_number"))
    listed, tumour_table = ranked[ranked["listed"]].set_index("gene"), assays.tumours
    details |= alteration_tables(assays.layers(listed, tables), listed.index, tumour_table.index)
    details |= {"loci": mark_known(loci, cancer_genes(species).index), "tumours": tumour_table}
    return Drivers(in_column_order(ranked), details, {"evidence": list(tables)})


@dataclass(frozen=True)
class _Assays:
    """The data, each kind read and, where it can be, paired with expression."""

    expression: Assay | None
    mutations: Mutations | None
    dosage: Dosage | None
    dosage_pairs: Pairs | None
    methylation: Methylation | None

    @classmethod
    def of(cls, data: Data, thresholds: Calling, fdr: float) -> "_Assays":
        expression = mutations = dosage = None
        if data.expression is not None:
            expression = Assay(data.expression, "expression", data.genes, data.tumours)
        if data.mutations is not None:
            mutations = read_mutations(data.mutations, data.tumours, data.genes)
        finest = data.copy_number if data.segments is None else data.segments
        if finest is not None or data.calls is not None:
            atlas = Atlas(data.genome, data.species, data.positions)
            threshold, beside = thresholds["call_threshold"], expression and expression.genes
            landscape = read_landscape(
                finest, data.calls, data.tumours, atlas, data.genes, threshold, beside
            )
            if not landscape.placed:
                warn(f"{UNPLACED} Without, only high-level changes count, and no arm is known.")
            dosage = Dosage.of(landscape, data, thresholds)
        others = [] if dosage is None else [dosage.levels]
        if data.methylation is not None:
            others.append(Assay(data.methylation, "methylation", data.genes))
        alone = mutations is None and dosage is None
        found = pair_each(expression, others, needed=alone) if expression and others else []
        paired = {pairs.other.name: pairs for pairs in found}
        probes = paired.pop("methylation", None)
        if mutations is not None and mutations.altering.empty:
            mutations = None
        if mutations is None and dosage is None and probes is None:
            raise NotApplicable("It needs mutations, copy number, or methylation with expression.")
        methylation = None if probes is None else Methylation.of(probes, data, fdr)
        return cls(expression, mutations, dosage, next(iter(paired.values()), None), methylation)

    @property
    def tumours(self) -> pd.DataFrame:
        """Each tumour's number of mutations, and the shares of its genome that are altered."""
        parts = []
        if self.mutations is not None:
            parts.append(self.mutations.burden.astype("Int64").to_frame())
        if self.dosage is not None:
            shares = self.dosage.landscape.tumours
            parts.append(shares if self.dosage.landscape.placed else shares[[]])
        if self.methylation is not None:
            parts.append(pd.DataFrame(index=self.methylation.shifts.columns))
        return pd.concat(parts, axis="columns").sort_index().rename_axis("sample")

    def layers(self, listed: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> list[Layer]:
        """Return each assay's alterations of the listed genes.

        A gene without a peak shows its losses if it is a suppressor, since they are second hits.
        """

        def driving(words: str) -> pd.Index:
            return listed.index[listed["evidence"].str.contains(words)]

        layers = []
        if self.mutations is not None:
            layers.append(mutation_layer(self.mutations.kinds(listed.index), driving("mutation")))
        if self.dosage is not None:
            by_peak = driving("gain|loss")
            suppressor = listed.get("role", listed["direction"]) == "suppressor"
            ways = pd.Series("loss", listed.index).where(suppressor)
            ways[by_peak] = tables["copy_number"].loc[by_peak, "direction"]
            layers.append(self.dosage.layer(ways, tables["copy_number"]["cut"], by_peak))
        if self.methylation is not None:
            layers.append(self.methylation.layer(driving("methylation")))
        return layers


def _mutation_table(
    tested: pd.DataFrame, assays: _Assays, covariates: pd.DataFrame | None
) -> pd.DataFrame:
    """Add second hits, and the response of expression, to the table of `mutated_genes`."""
    assert assays.mutations is not None
    table = tested.set_index("gene").sort_index()
    table = add_second_hits(table, assays.mutations, assays.dosage, assays.methylation)
    table["evidence_p"] = table["evidence_p"].clip(lower=FLOOR)
    if (expression := assays.expression) is not None:
        genes = table.index[table["n_mutated"] > 2].intersection(expression.genes)
        flags = assays.mutations.flags(genes)
        if len(genes) and flags.index.isin(expression.samples).sum() > 2:
            pairs = Pairs(expression, Assay(flags, "mutations"), quiet=True)
            response = correlate(pairs, covariates, "normal_scores").set_index("gene")
            table = table.join(response[["r", "expression_feature"]])
    score, recurrent = -np.log10(table["evidence_p"]), table["q_value"] < 0.05
    return table.assign(score=score, altered_share=table["mutated_share"], recurrent=recurrent)
