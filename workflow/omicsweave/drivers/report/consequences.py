"""Say which drivers exclude each other, and what each goes with."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import rows
from omicsweave.catalog.kinds import KINDS
from omicsweave.drivers.consequences import (
    driver_effects,
    driver_interactions,
    drivers_and_survival,
    drivers_by_subtype,
)
from omicsweave.drivers.inputs import DriverInputs, symbols
from omicsweave.interpret.report.clinical import outlook
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.figures.survival import forest_plot
from omicsweave.report.section import Level, Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, p_text, series

FDR, HEADLINE_Q = 0.05, 0.01
DRAWN = 15


def add_consequences(job: Finished, section: Section) -> None:
    """Set the drivers against each other, the label, survival and their own products."""
    altered, cohort = job.table("altered").set_index("sample"), job.cohort
    if not len(altered.columns):
        return
    section.heading("What goes with the drivers")
    label = None if cohort.label_is_measurement else cohort.labels
    add_interactions(job, section, label, str(cohort.label))
    if label is not None:
        add_by_subtype(job, section, label, str(cohort.label))
    _add_survival(job, section, altered)
    _add_effects(job, section, altered)


def add_interactions(
    job: Finished,
    section: Section,
    subtypes: pd.Series | None,
    name: str,
    level: Level = "headline",
) -> None:
    """Add the pairs that exclude each other or occur together, within ``subtypes`` if given."""
    altered, tumours = (job.table(table).set_index("sample") for table in ("altered", "tumours"))
    linked = None
    if job.has_table("loci"):
        genes = job.table("genes").dropna(subset="evidence").set_index("gene")
        linked = genes["chromosome"][genes["evidence"].astype("str").str.contains("gain|loss")]
    table = driver_interactions(altered, tumours, subtypes, linked)
    if table.empty:
        return
    held = "each tumour's burden" + ("" if subtypes is None else f" and {name}")
    found = table[table["q_value"] < FDR]
    for relation, verb in (("exclusive", "exclude each other"), ("co-occurring", "occur together")):
        if len(own := found[found["relation"] == relation]):
            first, others = own.iloc[0], (own["gene"] + " with " + own["other"]).iloc[1:]
            also = f" The same holds for {series(others, limit=3)}." if len(others) else ""
            section.finding(
                f"{first['gene']} and {first['other']} {verb}: "
                f"{count(first['both'], 'tumour has', 'tumours have')} "
                f"both, where {first['expected']:.1f} would by chance "
                f"({p_text(first['q_value'], 'q')}).{also}",
                level if relation == "exclusive" and first["q_value"] < HEADLINE_Q else "result",
                evidence="interactions",
            )
    if found.empty:
        section.finding(
            f"No two drivers exclude each other or occur together, allowing for {held}."
        )
    genes = altered.columns[altered.columns.isin([*table["gene"], *table["other"]])][:DRAWN]
    signs = np.where(table["relation"] == "exclusive", -1, 1)
    cells = table.assign(evidence=-np.log10(table["p_value"]) * signs)
    evidence, q = (
        cells.set_index(["other", "gene"])[part].unstack().reindex(genes[1:], columns=genes[:-1])
        for part in ("evidence", "q_value")
    )
    if len(genes) > 2:
        marks = (q < FDR).map({True: "*", False: ""}.get)
        look: Any = {"limits": (-4, 4), "diverging": True, "text": marks}
        evidence = evidence.rename_axis(index=None, columns=None)
        section.figure(
            "interactions",
            partial(matrix_heatmap, evidence, "signed -log10 p", **look),
            "Drivers that exclude each other, or occur together",
            f"Blue pairs meet less often than {held} would suggest, and red pairs more often. A "
            f"star marks q < {FDR}.",
            "interactions",
        )
    section.table(
        "interactions",
        table,
        "Pairs of drivers",
        f"The tumours with both alterations, and the number expected given {held}. Peaks on one "
        "chromosome are not tested against each other.",
    )
    section.methods(
        f"{count(len(table), 'pair')} of drivers were tested for mutual exclusivity and "
        f"co-occurrence by an exact conditional test, with each tumour's odds fitted to {held}."
    )


def add_by_subtype(job: Finished, section: Section, subtypes: pd.Series, name: str) -> None:
    """Add each driver's frequency in each of the ``subtypes``."""
    table = drivers_by_subtype(job.table("altered").set_index("sample"), subtypes, seed=job.seed)
    if table.empty:
        return
    found = table[table["q_value"] < FDR]
    named = (f"{row.gene} (most in {row.commonest_in})" for row in found.itertuples())
    section.finding(
        f"By {name}, the frequency differs for {series(named, limit=5)}."
        if len(found)
        else f"No driver's frequency differs clearly by {name}."
    )
    shares = table.set_index("gene").filter(regex="^share_").rename(columns=lambda c: c[6:])
    percent, title = 100 * shares.rename_axis(None), f"Drivers by {name}"
    figure = partial(matrix_heatmap, percent, "% of tumours altered", text=True, decimals=0)
    section.figure("by_subtype", figure, title, "Those that differ most come first.", "by_subtype")
    caption = "The chi-square test, permuted where counts are small, and the share of each group."
    section.table("by_subtype", table, title, caption)


def _add_survival(job: Finished, section: Section, altered: pd.DataFrame) -> None:
    covariates = job.cohort.adjustment()
    table = drivers_and_survival(altered, job.cohort.endpoints, covariates, seed=job.seed)
    if table.empty:
        return
    several = table["endpoint"].nunique() > 1
    names = table["gene"] + (" (" + table["endpoint"] + ")" if several else "")
    found = table.assign(name=names)[table["q_value"] < FDR]
    named = (
        f"{row.name} ({outlook(row.hazard_ratio)}; {p_text(row.q_value, 'q')})"
        for row in found.itertuples()
    )
    held = "" if covariates is None else f", adjusted for {series(covariates.columns)}"
    section.finding(
        f"Survival differs with {series(named, limit=4)}{held}."
        if len(found)
        else f"No driver goes clearly with survival{held} "
        f"({count(table['events'].max(), 'event')})."
    )
    terms = table.assign(variable=names, level="altered", reference="not").head(DRAWN)
    section.figure(
        "driver_survival",
        partial(forest_plot, terms),
        "Drivers and survival",
        "A Cox model for each driver. Right of 1, its tumours do worse. The p-values are not "
        "corrected for the number of drivers; the table's q-values are.",
        "driver_survival",
    )
    caption = "Hazard ratios of altered against other tumours; q is over all drivers and endpoints."
    section.table("driver_survival", table, "Drivers and survival", caption)
    section.methods(f"Each driver was set against survival in its own Cox model{held}.")


def _add_effects(job: Finished, section: Section, altered: pd.DataFrame) -> None:
    blocks = {name: b for name, b in job.cohort.blocks.items() if KINDS[b.kind].abundance}
    if not blocks:
        return
    values = {name: rows(block.values, altered.index) for name, block in blocks.items()}
    genes = pd.concat(map(symbols, blocks.values()))
    table = driver_effects(altered, values, DriverInputs(job).covariates, genes)
    if table.empty:
        return
    for block, own in table[table["q_value"] < FDR].groupby("block", sort=False):
        sides = {"lower": own["gene"][own["change"] < 0], "higher": own["gene"][own["change"] > 0]}
        words = "; and ".join(f"{way} for {series(g)}" for way, g in sides.items() if len(g))
        section.finding(f"In the altered tumours, the driver's own level in {block} is {words}.")
    section.table(
        "driver_effects",
        table,
        "Each driver's effect on its own transcript or protein",
        "The change is the mean in the altered tumours less that in the others, in the block's "
        "units. Truncation and deletion usually lower a gene; a hotspot need not move it.",
    )
