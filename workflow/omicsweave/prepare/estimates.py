"""Add a cohort's estimated scores, and put those that the config names where they are used."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.config.cohort import CohortSettings
from omicsweave.errors import InputError, examples, suggest
from omicsweave.io.output import plain
from omicsweave.prepare.columns import is_share, purity_columns
from omicsweave.prepare.design import Roles
from omicsweave.prepare.identity import PLACE
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.roster import Roster
from omicsweave.scores.arms import cohort_arms
from omicsweave.scores.estimate import sample_scores

ESTIMATED_PURITY = "estimated_purity"


def with_scores(cohort: Cohort, settings: CohortSettings) -> Cohort:
    """Estimate the microenvironment, pathway and arm scores that the blocks allow."""
    if settings["scores"] is False:
        return cohort
    tumours = cohort.noun == "tumour" or settings["purity"] == "estimate"
    scores = sample_scores(cohort.blocks, cohort.species, tumours=tumours, **settings["scores"])
    tables = dict(scores.tables)
    if (arms := cohort_arms(cohort.blocks, cohort.species)) is not None:
        tables["arms"] = arms
    return replace(cohort, scores=tables, notes={**cohort.notes, "scores": plain(scores.facts)})


def with_named_scores(
    cohort: Cohort, settings: CohortSettings, roles: Roles, roster: Roster, trained: Collection[str]
) -> Cohort:
    """Settle the purity, and add to the sheet the scores that the config or a model names."""
    scores = {name: table[name] for table in cohort.scores.values() for name in table}
    if "purity" in scores:
        scores[ESTIMATED_PURITY] = scores["purity"]
    purity = _purity_column(cohort, roles.purity or settings["purity"], roster.journal)
    if purity == ESTIMATED_PURITY and purity not in scores:
        raise InputError(
            "`purity: estimate` needs a block of gene expression with most of the stromal and "
            "immune genes. Name a column under `purity`, or leave the key out."
        )
    by_lower = {name.lower(): name for name in scores} | ({"purity": purity} if purity else {})
    for name, key in roles.estimated.items():
        if name.lower() not in by_lower:
            where = roster.sheet.label if roster.sheet else "the cohort (`samples` names no sheet)"
            raise InputError(
                f"`{key}`: there is no column '{name}' in {where}, and no estimated score of that "
                f"name. {suggest(name, [*roster.rows.columns, *scores])}"
            )
    spelt = {name: by_lower[name.lower()] for name in roles.estimated}
    named = dict.fromkeys([*spelt.values(), *trained, *filter(None, [purity])])
    added = {name: scores[name] for name in named if name in scores and name not in cohort.samples}
    return replace(
        cohort,
        samples=cohort.samples.assign(**added),
        covariates=tuple(dict.fromkeys(spelt.get(name, name) for name in cohort.covariates)),
        remove=tuple(dict.fromkeys(spelt.get(name, name) for name in cohort.remove)),
        purity_column=purity,
        blocks={
            name: replace(block, preparation={**block.preparation, "estimated": list(added)})
            for name, block in cohort.blocks.items()
        },
    )


def _purity_column(cohort: Cohort, asked: str | bool | None, journal: Journal) -> str | None:
    if asked == "estimate":
        return ESTIMATED_PURITY
    if isinstance(asked, str):
        column = cohort.samples[asked]
        if not is_share(column):
            raise InputError(
                f"`purity`: column '{column.name}' holds {examples(column.dropna().unique(), 3)}. "
                "Give fractions from 0 to 1, or percentages."
            )
        return str(column.name)
    found = purity_columns(cohort.samples) if asked is None else []
    if found:
        journal.note(f"Column '{found[0]}' was taken for the tumour purity.")
    return next(iter(found), None)


def with_score_blocks(cohort: Cohort, names: Collection[str]) -> Cohort:
    """Add each of these tables of scores as a block."""
    blocks, filters = dict(cohort.blocks), dict(cohort.notes.get("filters", {}))
    for name in names:
        if name in blocks:
            raise InputError(f"`score_blocks`: a block is already named '{name}'. Rename it.")
        if name not in cohort.scores:
            source = "copy number with positions" if name == "arms" else "gene expression"
            raise InputError(f"`score_blocks`: '{name}' needs {source}, and `scores` switched on.")
        values = cohort.scores[name].rename_axis(index="sample", columns="feature")
        features = pd.DataFrame(index=values.columns, columns=["gene", *PLACE], dtype=float)
        features = features.astype({"gene": "str", "chromosome": "str"})
        if name == "arms":
            features["chromosome"] = values.columns.str.rstrip("pq")
        order = list(values.index)
        facts = {"kind": "continuous", "transform": None, "scores": name, "file_order": order}
        blocks[name] = Block(name, "continuous", values, features, preparation=facts)
        filters[name] = [{"step": "as estimated", "features": len(features), "variance_kept": 1.0}]
    return replace(cohort, blocks=blocks, notes={**cohort.notes, "filters": filters})
