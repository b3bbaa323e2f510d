"""The overview of a list of drivers: who has which alteration, and where alterations gather."""

from functools import partial

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.drivers.cancer_genes import mark_known
from omicsweave.drivers.core.alterations import (
    BROAD,
    COPY_CLASSES,
    METHYLATION_CLASSES,
    MUTATION_CLASSES,
)
from omicsweave.drivers.inputs import DriverInputs
from omicsweave.drivers.methods.mutated_genes.patterns import site_names
from omicsweave.drivers.report.figures.landscape import burden_plot, lollipops, peak_plot
from omicsweave.drivers.report.figures.oncoprint import NOT_MEASURED, UNALTERED, oncoprint
from omicsweave.io.shipped import gene_covariates
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, series

ONCOPRINT_GENES, LOLLIPOPS = 25, 6
#: Each layer of the oncoprint: the roles of its blocks, and its classes.
LAYERS = {
    "state": (("copy_number", "calls"), [*COPY_CLASSES["gain"], *COPY_CLASSES["loss"]]),
    "methylation": (("methylation",), list(METHYLATION_CLASSES.values())),
    "mutation": (("mutations",), list(MUTATION_CLASSES.values())),
}


def add_oncoprint(inputs: DriverInputs, section: Section, alterations: pd.DataFrame) -> None:
    """Draw the first genes of ``alterations`` in every tumour, sorted gene by gene."""
    genes, samples = pd.Index(alterations["gene"].unique()[:ONCOPRINT_GENES]), inputs.tumours
    if genes.empty:
        return
    cells = pd.MultiIndex.from_product([genes, samples], names=["gene", "sample"]).to_frame()
    weight = np.zeros(len(cells))
    for name, (roles, classes) in LAYERS.items():
        blocks = [inputs.roles[role] for role in roles if role in inputs.roles]
        if not blocks:
            continue
        measured = has(blocks[0].values.index, samples)
        if name == "methylation" and inputs.expression is not None:
            measured &= has(inputs.expression.values.index, samples)
        own = alterations[alterations["alteration"].isin(classes)].set_index(["gene", "sample"])
        words = own["alteration"].reindex(cells.index)
        weight += np.where(words.isin(BROAD), 0.1, words.notna())
        blank = np.tile(np.where(measured, UNALTERED, NOT_MEASURED), len(genes))
        cells[name] = words.fillna(pd.Series(blank, cells.index))
    weights = weight.reshape(len(genes), len(samples))
    order = np.lexsort([*-weights[::-1], *(weights[::-1] < 1)])
    cells = cells.take(np.arange(len(cells)).reshape(weights.shape)[:, order].ravel())
    cells = cells.reset_index(drop=True)
    cells["mutated"] = cells.get("mutation", pd.Series("", cells.index)).isin(LAYERS["mutation"][1])
    cells["burden"] = cells["sample"].map(inputs.mutations.burden) if inputs.mutations else np.nan
    section.figure(
        "oncoprint",
        partial(oncoprint, cells),
        "The drivers in each tumour",
        "A column per tumour and a row per gene, strongest first. Copy number is shown in one "
        "direction only: that of the gene's peak or, for a mutated suppressor, loss. Each "
        "percentage is of the tumours that have that assay. White is not measured.",
        cells,
        paper="drivers",
    )


def add_peaks(job: Finished, section: Section, peaks: pd.DataFrame, known: pd.Index) -> None:
    """Draw the genome with the listed ``peaks``, and say which arms change most often."""
    arms = job.table("arms")
    if arms.empty:
        return
    top = arms[arms["listed"].astype(bool)].sort_values("altered_share", ascending=False).head(4)
    if named := [f"{r.arm} {r.direction} ({r.altered_share:.0%})" for r in top.itertuples()]:
        sentence = f"The commonest recurrent changes of whole arms are {series(named)}."
        section.finding(sentence, "headline", evidence="arms")
    peaks = peaks[peaks["listed"].astype(bool)].astype(dict.fromkeys(["locus", "lead_gene"], "str"))
    peaks = mark_known(peaks, known).sort_values("score", ascending=False)
    band = peaks["locus"].str.replace(" .*", "", regex=True)
    beside = peaks["known_genes"].str.replace(",.*", "", regex=True)
    new = [str(g) not in locus.split() for g, locus in zip(beside, peaks["locus"], strict=True)]
    chosen, beside = peaks["locus"].str.extract(r": (\S+(?: or \S+)?)")[0], beside.where(new)
    names = chosen.str.replace(" or ", "/").fillna(band) + (" (" + beside + ")").fillna("")
    points = peaks[["chromosome", "start", "direction", "score"]].assign(name=names)
    section.figure(
        "peaks",
        partial(peak_plot, job.table("track"), points),
        "Gains and losses along the genome",
        "Gains point up and losses down. Above: the share of tumours with a change of any extent. "
        "Below: what remains once each tumour's arms are taken out. A significant peak has a dot, "
        "and is named after its lead gene, with a known cancer gene of the peak in brackets.",
        "track",
        paper="drivers",
    )
    section.table(
        "arms",
        arms,
        "Whole arms",
        "An arm is listed if it changes in more tumours than their other arms would suggest. Such "
        "a change points at no single gene.",
        shown=arms.drop(columns="p_value"),
    )


def add_lollipops(inputs: DriverInputs, section: Section, listed: pd.DataFrame) -> None:
    """Draw where the first mutated drivers are hit, if the calls have positions."""
    if inputs.mutations is None:
        return
    genes = pd.Index(listed.loc[listed["direction"] == "mutation", "gene"].head(LOLLIPOPS))
    calls = inputs.mutations.altering
    calls = calls[calls["gene"].isin(genes)].dropna(subset=["codon", "position"], how="all")
    if calls.empty:
        return
    by_codon = calls["codon"].notna().groupby(calls["gene"]).transform("mean") > 0.5
    codons = calls["gene"].map(gene_covariates(inputs.atlas.species)["cds_length"]) / 3
    calls = calls.assign(
        site=calls["codon"].where(by_codon, calls["position"]),
        length=np.fmax(codons, calls.groupby("gene")["codon"].transform("max")).where(by_codon),
        alteration=calls["kind"].astype("str").map(MUTATION_CLASSES),
        name=site_names(calls),
    )
    sites = calls.groupby(["gene", "site", "alteration"], as_index=False).agg(
        tumours=("sample", "nunique"), name=("name", "first"), length=("length", "first")
    )
    sites = sites.sort_values("gene", key=genes.get_indexer, kind="stable")
    section.figure(
        "lollipop",
        partial(lollipops, sites),
        "Where the mutations fall",
        "Missense mutations that gather in a few codons mark an oncogene. Truncating ones spread "
        "along the gene mark a tumour suppressor.",
        sites,
        paper="drivers",
    )


def add_burden(job: Finished, section: Section) -> None:
    """Say how heavily the tumours are altered."""
    tumours = job.table("tumours")
    parts, columns = [], [name for name in ("fraction_altered", "n_mutations") if name in tumours]
    if "n_mutations" in tumours:
        n, block = tumours["n_mutations"], DriverInputs(job).roles["mutations"]
        typical = f"{count(round(n.median()), 'mutation')} in proteins"
        if block.records is None:
            among = f"among the {len(block.features):,} in {block.name}"
            typical = f"{count(round(n.median()), 'mutated gene')} {among}"
        parts.append(f"{typical} (range {n.min():,.0f} to {n.max():,.0f})")
    if "fraction_altered" in tumours:
        parts.append(f"{tumours['fraction_altered'].median():.0%} of its genome gained or lost")
    if not parts or tumours[columns].dropna().empty:
        return
    section.finding(f"The median tumour has {' and '.join(parts)}.")
    if heavy := job.summary.get("n_hypermutated"):
        section.text(
            f"{count(heavy, 'tumour is', 'tumours are')} hypermutated. Their calls weigh little, "
            "and are left out of the background and the hotspots."
        )
    section.figure(
        "burden",
        partial(burden_plot, tumours),
        "Burden of alterations",
        "A point per tumour. Tumours far above the rest in mutations have often lost mismatch "
        "repair or proofreading.",
        "tumours",
        live=columns if len(columns) > 1 else None,
    )
