"""Take a cohort's files to a prepared cohort."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from typing import Any, cast

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION
from omicsweave.cohort import Block, Cohort, Summary
from omicsweave.config.cohort import BlockSettings, CohortSettings
from omicsweave.errors import InputError, examples, suggest
from omicsweave.io.matrix import precision
from omicsweave.io.output import plain
from omicsweave.prepare.assembly import Assembly, assemble, drop_empty_samples, union
from omicsweave.prepare.batch import correct_batches, repeat_correction
from omicsweave.prepare.design import Roles, find_roles
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.estimates import with_named_scores, with_score_blocks, with_scores
from omicsweave.prepare.filters import Sieve
from omicsweave.prepare.genome import cohort_genome
from omicsweave.prepare.identity import PLACE, identify
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.loading import describe_inputs
from omicsweave.prepare.normalise import normalise
from omicsweave.prepare.roles import with_roles
from omicsweave.prepare.roster import read_roster
from omicsweave.prepare.sex import infer_sex, sex_linked
from omicsweave.prepare.symbols import settle_symbols
from omicsweave.prepare.undetected import find_limits, repeat_limits

#: How a block was prepared.
Facts = Mapping[str, Any]


def prepare_cohort(
    name: str,
    settings: CohortSettings,
    *,
    trained: Mapping[str, Facts] | None = None,
    journal: Journal | None = None,
) -> Cohort:
    """Read, check, match, normalise, filter and correct a cohort's blocks.

    Parameters
    ----------
    settings
        The cohort's checked config, in which every file has a local ``path``.
    trained
        The ``preparation`` of each block of a training cohort. Only those blocks are then read;
        they are normalised against it, sample by sample, and no feature is dropped. A block of
        another kind than in training is normalised on its own.
    journal
        Receives the tables of what was dropped and how ids were mapped.
    """
    try:
        return _prepare(name, settings, trained, journal or Journal())
    except InputError as error:
        raise InputError(f"Cohort {name}: {error}") from None


def _prepare(
    name: str, settings: CohortSettings, trained: Mapping[str, Facts] | None, journal: Journal
) -> Cohort:
    if trained is not None:
        settings = _as_trained(settings, trained)
    order, roster = _filter_order(settings), read_roster(settings, journal)
    roles = find_roles(settings, roster)
    assembly = assemble(settings, roster, roles, training=trained is None)
    with ThreadPoolExecutor(1) as pool:
        # The checksums of large files take seconds, during which the values are worked on.
        inputs = pool.submit(describe_inputs, settings)
        _refine(order, assembly, settings, roles, trained)
        cohort = _cohort(
            name, settings, assembly, roles, {"inputs": inputs.result(), **journal.facts}
        )
    cohort = with_roles(cohort, settings, roles, journal, training=trained is None)
    needed = [name for model in (trained or {}).values() for name in model.get("estimated", ())]
    asked = roles.estimated or settings["score_blocks"] or settings["purity"] == "estimate"
    if trained is None or needed or asked:
        cohort = with_scores(cohort, settings)
    cohort = with_score_blocks(cohort, settings["score_blocks"])
    cohort = with_named_scores(cohort, settings, roles, roster, needed)
    notes = {"findings": journal.findings, "dropped": journal.dropped_counts(), **cohort.notes}
    return replace(cohort, notes=plain(notes))


def _refine(
    order: list[str],
    assembly: Assembly,
    settings: CohortSettings,
    roles: Roles,
    trained: Mapping[str, Facts] | None,
) -> None:
    """Identify and normalise each block; then filter and correct it, or do as training did."""
    settle_symbols(assembly.blocks, settings["species"])
    blocks, sieves = {block.name: block for block in assembly.blocks}, {}
    for block in map(blocks.__getitem__, order):
        identify(block, settings["species"], cast(Mapping[str, Any], settings).get("downloads"))
        model = (trained or {}).get(block.name, {})
        same_kind = bool(model) and model.get("kind", block.kind) == block.kind
        block.facts = normalise(block, model if same_kind else None)
        block.facts |= {"kind": block.kind, "transform": block.spec["transform"]}
        if trained is None:
            donor = block.spec["filter"] and block.spec["filter"]["plus_genes_of"]
            spared = blocks[donor].matrix.annotation["gene"] if donor else None
            sieves[block.name] = _filter_and_correct(block, assembly, roles, spared)
        if same_kind and model.get("detection"):
            repeat_limits(block, model["detection"])
        if model.get("combat"):
            repeat_correction(block, model["combat"])
    _share_features([sieves[name] for name in settings["shared_features"] or ()])
    for sieve in sieves.values():
        sieve.finish()
    for block in assembly.blocks:
        drop_empty_samples(block)


def _filter_and_correct(
    block: Draft, assembly: Assembly, roles: Roles, spared: pd.Series | None
) -> Sieve:
    find_limits(block)
    if sex := infer_sex(block.matrix, block.kind):
        block.record("sex", sex)
    samples = block.matrix.samples
    tumours = ~assembly.design["normal"][samples].to_numpy()
    sieve = Sieve(block, tumours)
    sieve.drop_uninformative()
    sieve.apply()
    protected = assembly.samples.loc[samples, list(roles.protected.get(block.name, ()))]
    block.facts["combat"] = correct_batches(block, protected, tumours)
    sieve.drop_invariable(spared)
    sieve.apply()
    return sieve


def _cohort(
    name: str, settings: CohortSettings, assembly: Assembly, roles: Roles, facts: Facts
) -> Cohort:
    kept, flow = union(assembly.blocks), assembly.flow
    if len(kept) < flow[-1]["samples"]:
        flow = [*flow, {"step": "With any value", "samples": len(kept)}]
    notes = {
        "flow": flow,
        "simulated": any(spec["simulate"] for spec in settings["blocks"].values()),
        "time_column": next(iter(roles.survival), None),
        "sex_column": roles.sex,
    }
    cohort = Cohort(
        name=name,
        blocks={block.name: _block(block) for block in assembly.blocks},
        samples=assembly.samples.loc[kept],
        design=assembly.design.loc[kept],
        notes={**notes, **facts},
        sex_chromosomes=settings["sex_chromosomes"],
        species=settings["species"],
        genome=cohort_genome(assembly.blocks),
    )
    linked = {
        key: replace(block, preparation={**block.preparation, "sex_linked": found})
        for key, block in cohort.blocks.items()
        if (found := sex_linked(block, cohort))
    }
    return replace(cohort, blocks={**cohort.blocks, **linked})


def _as_trained(settings: CohortSettings, trained: Mapping[str, Facts]) -> CohortSettings:
    """Keep the blocks that a model takes, or that its scores are estimated from, unfiltered."""
    specs = settings["blocks"]
    scored = [model["scores"] for model in trained.values() if model.get("scores")]
    if not scored and not specs.keys() & trained.keys():
        raise InputError(
            f"It has the blocks {examples(specs)}, but the model takes {examples(trained)}."
        )
    estimates = scored or any(model.get("estimated") for model in trained.values())
    blocks: dict[str, BlockSettings] = {
        name: {**spec, "filter": False}
        for name, spec in specs.items()
        if name in trained or (estimates and spec["kind"] in (*EXPRESSION, *COPY_NUMBER))
    }
    return {**settings, "blocks": blocks, "shared_features": None, "score_blocks": scored}


def _filter_order(settings: CohortSettings) -> list[str]:
    """Order the blocks so that one whose genes another keeps is filtered first."""
    specs = settings["blocks"]
    donors = {n: s["filter"]["plus_genes_of"] if s["filter"] else None for n, s in specs.items()}
    asked = {
        "plus_genes_of": filter(None, donors.values()),
        "shared_features": settings["shared_features"] or (),
    }
    for key, names in asked.items():
        for name in names:
            if name not in specs:
                raise InputError(f"`{key}`: there is no block '{name}'. {suggest(name, specs)}")
    sorter = TopologicalSorter({name: [donor] if donor else [] for name, donor in donors.items()})
    try:
        return list(sorter.static_order())
    except CycleError:
        raise InputError("`plus_genes_of`: these blocks name each other. Remove one.") from None


def _share_features(sieves: list[Sieve]) -> None:
    if sieves:
        shared = reduce(pd.Index.intersection, (s.matrix.features for s in sieves))
        for sieve in sieves:
            sieve.drop(~sieve.matrix.features.isin(shared), "not in all of `shared_features`")
            sieve.apply()


def _block(draft: Draft) -> Block:
    matrix, batches = draft.matrix, draft.batches
    samples, features = matrix.samples.rename("sample"), matrix.features.rename("feature")

    def frame(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values.T, index=samples, columns=features, copy=False)

    alleles = [column for column in ("reference", "alternate") if column in matrix.annotation]
    values = frame(matrix.values.astype(precision(draft.kind, matrix.values.size), copy=False))
    file_order = [sample for sample in matrix.file_order if sample in samples]
    return Block(
        name=draft.name,
        kind=draft.kind,
        values=values,
        features=matrix.annotation[["gene", *PLACE, "name", *alleles]].set_axis(features),
        layers={layer: frame(x) for layer, x in matrix.layers.items()},
        filter=draft.spec["filter"],
        batch=None if batches is None else str(batches.name),
        batches=batches,
        limits=None if draft.limits is None else draft.limits.reindex(samples),
        records=matrix.records,
        genome=matrix.genome,
        preparation=plain({**draft.facts, "file_order": file_order}),
        summary=draft.spread and Summary(values, *draft.spread),
    )
