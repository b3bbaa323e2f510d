"""Quantitative trait loci: variants that act on molecular features, in cis and in trans."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.association.core.outcome import lay_out_if_possible
from omicsweave.association.core.positions import GenomeLine, tidy_positions
from omicsweave.association.core.units import (
    UnitReader,
    by_id,
    distinct_blocks,
    merge_replicates,
    patients_of,
    unit_batches,
    unit_covariates,
)
from omicsweave.association.methods.qtl.block import BlockQtl, Side, variant_status
from omicsweave.association.methods.qtl.steps import Phenotype, chains
from omicsweave.association.result import Associations
from omicsweave.association.settings import QtlSettings
from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.design import orthonormal_basis

#: Fewest residual degrees of freedom for a block to be scanned.
LEAST_DF = 4


@checked(QtlSettings)
def qtl(
    genotypes: pd.DataFrame,
    blocks: Blocks,
    *,
    variant_positions: pd.DataFrame | None = None,
    positions: Mapping[str, pd.DataFrame] | None = None,
    kinds: Mapping[str, str] | None = None,
    covariates: pd.DataFrame | None = None,
    batches: Mapping[str, pd.Series] | None = None,
    patients: pd.Series | None = None,
    phenotype: pd.Series | None = None,
    **settings: Unpack[QtlSettings],
) -> Associations:
    """Regress every feature on every variant, beside the covariates.

    With ``transform="none"`` and ``min_maf=0`` the results are those of Matrix eQTL (Shabalin
    2012). The defaults guard against the false hits that an outlier in a rare genotype gives.

    Parameters
    ----------
    genotypes
        Samples x variants: dosages from 0 to 2. A missing one takes the variant's mean.
    blocks
        Samples x features, on a log scale; factor scores serve too. Each block is tested on the
        samples that it shares with the genotypes. Samples of one patient are averaged.
    variant_positions, positions
        By variant, and by block and feature: ``chromosome``, ``start`` and perhaps ``end``.
        Without a position, a pair counts as trans.
    kinds
        Blocks of kind ``methylation`` are tested as M-values.
    batches
        For some blocks, each sample's batch, which that block's model holds fixed.
    phenotype
        By sample id; if given, the three-step analysis is run, each step at ``step_fdr``.

    Returns
    -------
    Associations
        ``features`` has each feature's best variant in cis. The tables are ``pairs``,
        ``variants``, ``tests``, ``quantiles`` and, with a phenotype, ``chains``.
    """
    genotypes = distinct_blocks({"genotypes": genotypes})["genotypes"]
    _check_dosages(genotypes)
    frames, line = distinct_blocks(blocks), GenomeLine()
    units = merge_replicates(patients_of(by_id(genotypes.index), patients))
    design = unit_covariates(covariates, units)
    places = line.place(variant_positions, genotypes.columns)

    scans, reasons = [], []
    for name, frame in frames.items():
        own = units[units.index.isin(frame.index)]
        reader = UnitReader.of(frame, own, design.index, (kinds or {}).get(name, "continuous"))
        held = np.hstack([design, unit_batches((batches or {}).get(name), units)])
        basis = orthonormal_basis(held[reader.present])
        if len(basis) - basis.shape[1] < LEAST_DF or frame.shape[1] == 0:
            reasons.append(f"'{name}' shares {len(basis)} samples with the genotypes")
            continue
        variants = Side(genotypes.columns, UnitReader.of(genotypes, own, design.index), *places)
        where = line.place((positions or {}).get(name), frame.columns)
        model = settings["model"] == "anova", settings["transform"] == "ranks"
        traits = Side(frame.columns, reader, *where)
        block = BlockQtl(name, variants, traits, basis, *model, settings["cis_distance"])
        status = variant_status(variants.reader, settings["min_maf"])[1]
        scans.append((block, np.flatnonzero(status == "tested")))
    if not scans:
        raise DataError(f"Too few samples for QTL tests and covariates: {'; '.join(reasons)}.")
    if reasons:
        warn(f"Blocks were left out, with too few samples: {'; '.join(reasons)}.")

    everyone = UnitReader.of(genotypes, units, design.index)
    placed = tidy_positions(variant_positions, genotypes.columns)
    table = _variant_table(everyone, placed, settings["min_maf"])
    thresholds = {"cis": settings["cis_threshold"], "trans": settings["trans_threshold"]}
    results = [block.scan(tested, thresholds, settings["trans"]) for block, tested in scans]
    tests = pd.DataFrame([row for result in results for row in result.counts()])
    if not tests.loc[tests["kind"] == "cis", "n_tests"].any():
        warn(
            f"No variant lies within {settings['cis_distance']:,} bases of a feature, so no pair "
            f"is in cis. {np.isnan(places[0]).sum()} of the {len(table)} variants have no "
            "position; give both sides `positions` on one genome build."
        )
    tables = {
        "pairs": pd.concat([result.pairs() for result in results], ignore_index=True),
        "variants": table,
        "tests": tests,
        "quantiles": pd.concat([result.quantiles() for result in results], ignore_index=True),
    }
    used = np.unique(np.concatenate([block.traits.reader.present for block, _ in scans]))
    facts: dict[str, object] = {"n_samples": len(used)}
    if trait := _phenotype(phenotype, units, covariates):
        first_step = trait.of_variants(everyone, (table["status"] == "tested").to_numpy())
        tables["variants"] = table.join(first_step)
        tables["chains"] = chains(trait, first_step, scans, settings["step_fdr"])
        facts["outcome"] = str(trait.layout.outcome.name)
    leads = pd.concat([result.leads() for result in results], ignore_index=True)
    return Associations(leads, tables, facts)


def _check_dosages(genotypes: pd.DataFrame) -> None:
    if genotypes.empty:
        raise DataError("There are no genotypes.")
    values = genotypes.to_numpy()
    outside = (np.fmin.reduce(values) < -1e-6) | (np.fmax.reduce(values) > 2 + 1e-6)
    if outside.any():
        raise DataError(
            f"Dosages lie from 0 to 2, but not those of {examples(genotypes.columns[outside])}. "
            "Write a missing call as NA."
        )


def _variant_table(reader: UnitReader, places: pd.DataFrame, min_maf: float) -> pd.DataFrame:
    """Describe every variant, and name those that cannot be tested."""
    maf, status = variant_status(reader, min_maf)
    names = places.index.astype("str")
    words = {"rare": f"rarer than `min_maf` ({min_maf:g})"}
    skipped = [
        f"{(status == reason).sum():,} are {words.get(reason, reason)} "
        f"({examples(names[status == reason], 3)})"
        for reason in np.unique(status[status != "tested"])
    ]
    if "tested" not in status:
        raise DataError(f"No variant can be tested: {'; '.join(skipped)}.")
    if skipped:
        warn(f"Some variants were not tested: {'; '.join(skipped)}.")
    columns = {"chromosome": places["chromosome"].array, "position": places["start"].to_numpy()}
    return pd.DataFrame({"variant": names, **columns, "maf": maf, "status": status})


def _phenotype(
    phenotype: pd.Series | None, units: pd.Series, covariates: pd.DataFrame | None
) -> Phenotype | None:
    """Give each patient the phenotype that its samples agree on."""
    if phenotype is None:
        return None
    by_unit = phenotype.reindex(units.index).groupby(units.to_numpy(), sort=False)
    single = by_unit.first().where(by_unit.nunique() == 1)
    layout = lay_out_if_possible(single, covariates, "The three-step analysis")
    return Phenotype(layout, single.index) if layout else None
