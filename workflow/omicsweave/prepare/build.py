"""Take a cohort's files to a prepared cohort."""

from collections.abc import Mapping
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.errors import InputError, examples, suggest
from omicsweave.io.matrix import Matrix
from omicsweave.io.output import plain
from omicsweave.prepare import design as designs
from omicsweave.prepare.batch import correct_batches, repeat_correction
from omicsweave.prepare.filters import Sieve
from omicsweave.prepare.identity import PLACE, identify
from omicsweave.prepare.journal import Journal, counted
from omicsweave.prepare.loading import describe_inputs, load_blocks
from omicsweave.prepare.matching import check_overlap, name_columns, take_columns
from omicsweave.prepare.names import NORMAL_SUFFIX, in_order
from omicsweave.prepare.normalise import normalise
from omicsweave.prepare.roster import Roster, read_roster
from omicsweave.prepare.selection import select_samples
from omicsweave.prepare.sex import infer_sex
from omicsweave.prepare.survival import one_per_patient

Settings = Mapping[str, Any]


def prepare_cohort(
    name: str,
    settings: Settings,
    *,
    trained: Mapping[str, Settings] | None = None,
    journal: Journal | None = None,
) -> Cohort:
    """Read, check, match, normalise, filter and correct a cohort's blocks.

    Parameters
    ----------
    settings
        The cohort's checked config, in which every file has a local ``path``.
    trained
        The ``preparation`` of each block of a training cohort. Only those blocks are then read;
        they are normalised against it, sample by sample, and no feature is dropped.
    journal
        Receives the tables of what was dropped and how ids were mapped.
    """
    try:
        return _prepare(name, settings, trained, journal or Journal())
    except InputError as error:
        raise InputError(f"Cohort {name}: {error}") from None


def _prepare(
    name: str, settings: Settings, trained: Mapping[str, Settings] | None, journal: Journal
) -> Cohort:
    if trained is not None:
        wanted = _trained_blocks(settings["blocks"], trained)
        settings = {**settings, "blocks": wanted, "shared_features": None}
    specs, order = settings["blocks"], _filter_order(settings)
    roster = read_roster(settings, journal)
    roles = designs.find_roles(settings, roster)
    matrices, origins, normals, flow = _matched(settings, roster, trained is None, journal)

    index = _union(matrices)
    cells = roster.rows.reindex(roster.row_names(origins.get(s, s) for s in index)).set_axis(index)
    if isinstance(settings["split"], list):
        cells[designs.SPLIT] = designs.listed_split(index, settings["split"], roster, journal)
    samples = designs.typed_sheet(cells, roles, roster, journal)
    design = designs.design_of(cells, origins, normals, settings, roles, roster, journal)

    if trained is None:
        _check_shared_patients(matrices, design["patient"])

    facts, sieves = {}, {}
    for block in order:
        matrix, spec, model = matrices[block], specs[block], (trained or {}).get(block)
        identify(block, matrix, spec, settings.get("downloads"), journal)
        facts[block] = normalise(matrix, spec, model) | {
            key: spec[key] for key in ("kind", "transform")
        }
        rows = samples.loc[matrix.samples]
        batch = rows[roles.batches[block]] if spec["batch"] else None
        if model is not None:
            if model.get("combat"):
                repeat_correction(block, matrix, spec["kind"], batch, model["combat"], journal)
            continue
        if sex := infer_sex(matrix, spec["kind"]):
            journal.record("sex", block, sex)
        tumours = ~design["normal"][matrix.samples].to_numpy()
        sieve = sieves[block] = Sieve(block, matrix, spec, tumours, journal)
        sieve.drop_uninformative()
        sieve.apply()
        if batch is not None:
            protected = rows[list(roles.protected[block])]
            facts[block]["combat"] = correct_batches(
                block, matrix, spec, batch, protected, tumours, journal
            )
        donor = (spec["filter"] or {}).get("plus_genes_of")
        sieve.drop_invariable(matrices[donor].annotation["gene"] if donor else None)
        sieve.apply()
    _share_features({block: sieves[block] for block in settings["shared_features"] or ()})
    for block, matrix in matrices.items():
        _drop_empty_samples(block, matrix, specs[block]["kind"], journal)

    kept = _union(matrices)
    if len(kept) < flow[-1]["samples"]:
        flow.append({"step": "With any value", "samples": len(kept)})
    samples, design = samples.loc[kept], design.loc[kept]
    if settings["survival"]:
        assays = pd.Series(sum(kept.isin(matrix.samples) for matrix in matrices.values()), kept)
        design = one_per_patient(design, assays, journal)
    notes = {
        "inputs": describe_inputs(settings),
        "flow": flow,
        "findings": journal.findings,
        "dropped": journal.dropped_counts(),
        "simulated": any(spec["simulate"] for spec in specs.values()),
        "time_column": next(iter(roles.survival), None),
        "sex_column": roles.sex,
        **journal.facts,
    }
    blocks = {
        block: _block(block, matrix, specs[block], roles.batches.get(block), facts[block])
        for block, matrix in matrices.items()
    }
    annotations = designs.annotations_of(samples, design, roles)
    return Cohort(
        name,
        blocks,
        samples,
        design,
        roles.label,
        roles.split,
        roles.covariates,
        annotations,
        plain(notes),
    )


def _matched(
    settings: Settings, roster: Roster, training: bool, journal: Journal
) -> tuple[dict[str, Matrix], dict[str, str], set[str], list[dict[str, Any]]]:
    """Read the blocks and give their columns the cohort's ids.

    Also returns the sample that each copy or matched normal is named after, the samples from
    files of normals, and the flow of samples.
    """
    specs = settings["blocks"]
    matrices, filed = load_blocks(specs, roster, journal)
    named = name_columns(matrices, specs, roster, filed, journal)
    origins, normals = {}, set()
    for block, names in filed.items():
        normals |= set(named[block]["sample"][named[block]["name"].isin(names)])
    for sample in normals:
        if sample.endswith(NORMAL_SUFFIX) and sample not in roster.rows.index:
            origins[sample] = sample.removesuffix(NORMAL_SUFFIX)
    tumours = {block: columns[~columns["sample"].isin(normals)] for block, columns in named.items()}
    # Inherited variants are often called on the normals of the other blocks' patients.
    somatic = [block for block, spec in specs.items() if training and spec["kind"] != "genotype"]
    check_overlap(matrices, tumours, roster, journal, strict=somatic)
    named, flow = select_samples(named, settings, roster, journal)
    for block, matrix in matrices.items():
        _check_shared_columns(matrix, named[block], settings, roster)
        origins |= take_columns(block, matrix, named[block], specs[block], journal)
        _drop_empty_samples(block, matrix, specs[block]["kind"], journal, zeros=True)
    return matrices, origins, normals, flow


def _check_shared_columns(
    matrix: Matrix, columns: pd.DataFrame, settings: Settings, roster: Roster
) -> None:
    """Let one column serve several samples only if they are marked as one patient's."""
    for _, shared in columns[columns.duplicated("position", keep=False)].groupby("position"):
        patient = settings["patient"] and roster.column(settings["patient"], "patient")
        if not patient or roster.rows.loc[shared["sample"], patient].nunique() != 1:
            raise InputError(
                f"The sheet gives '{shared['name'].iloc[0]}' of {matrix.label} to the samples "
                f"{examples(shared['sample'])}. Correct the sheet or, if they are one person's, "
                "mark them with `patient`."
            )


def _check_shared_patients(matrices: Mapping[str, Matrix], patients: pd.Series) -> None:
    owners = {block: set(patients[matrix.samples]) for block, matrix in matrices.items()}
    for block, own in owners.items():
        rest = set().union(*(theirs for other, theirs in owners.items() if other != block))
        if rest and not own & rest:
            raise InputError(
                f"{matrices[block].label} shares no sample or patient with the other blocks: it has "
                f"{examples(sorted(own), 3)}, against {examples(sorted(rest), 3)}. Link them with "
                "`patient` or `sample_column`."
            )


def _union(matrices: Mapping[str, Matrix]) -> pd.Index:
    names = {sample for matrix in matrices.values() for sample in matrix.samples}
    return pd.Index(in_order(names), dtype="str", name="sample")


def _trained_blocks(specs: Settings, trained: Mapping[str, Settings]) -> dict[str, Any]:
    wanted = {block: {**spec, "filter": False} for block, spec in specs.items() if block in trained}
    if not wanted:
        raise InputError(
            f"It has the blocks {examples(specs)}, but the model takes {examples(trained)}."
        )
    for block, spec in wanted.items():
        if spec["kind"] != (kind := trained[block].get("kind", spec["kind"])):
            raise InputError(
                f"blocks.{block}: it is of kind {spec['kind']}, but was {kind} in training."
            )
    return wanted


def _filter_order(settings: Settings) -> list[str]:
    """Order the blocks so that one whose genes another keeps is filtered first."""
    specs = settings["blocks"]
    donors = {block: (spec["filter"] or {}).get("plus_genes_of") for block, spec in specs.items()}
    asked = {
        "plus_genes_of": filter(None, donors.values()),
        "shared_features": settings["shared_features"] or (),
    }
    for key, names in asked.items():
        for name in names:
            if name not in specs:
                raise InputError(f"`{key}`: there is no block '{name}'. {suggest(name, specs)}")
    try:
        return list(
            TopologicalSorter({b: [d] if d else [] for b, d in donors.items()}).static_order()
        )
    except CycleError:
        raise InputError("`plus_genes_of`: these blocks name each other. Remove one.") from None


def _share_features(sieves: Mapping[str, Sieve]) -> None:
    if sieves:
        shared = reduce(pd.Index.intersection, (s.matrix.features for s in sieves.values()))
        for sieve in sieves.values():
            sieve.drop(~sieve.matrix.features.isin(shared), "not in all of `shared_features`")
            sieve.apply()


def _drop_empty_samples(
    block: str, matrix: Matrix, kind: str, journal: Journal, *, zeros: bool = False
) -> None:
    """A sample without a value, or without a read, does not have the assay."""
    highest = np.fmax.reduce(matrix.values, axis=0)
    empty = np.isnan(highest) | (zeros and kind == "counts" and highest == 0)
    if empty.all():
        raise InputError(f"{matrix.label} holds no value for any of the cohort's samples.")
    if empty.any():
        journal.drop(block, "sample", matrix.samples[empty], "no values")
        journal.note(
            f"Block '{block}' has no values for {counted(int(empty.sum()), 'sample')} "
            f"({examples(matrix.samples[empty], 3)}), which count as lacking the assay."
        )
        matrix.take_samples(np.flatnonzero(~empty))


def _block(name: str, matrix: Matrix, spec: Settings, batch: str | None, facts: Settings) -> Block:
    samples, features = matrix.samples.rename("sample"), matrix.features.rename("feature")

    def frame(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values.T, index=samples, columns=features, copy=False)

    alleles = [column for column in ("reference", "alternate") if column in matrix.annotation]
    return Block(
        name=name,
        kind=spec["kind"],
        values=frame(matrix.values),
        features=matrix.annotation[["gene", *PLACE, *alleles]].set_axis(features),
        layers={layer: frame(values) for layer, values in matrix.layers.items()},
        filter=spec["filter"],
        batch=batch,
        preparation=plain({**facts, "file_order": [s for s in matrix.file_order if s in samples]}),
    )
