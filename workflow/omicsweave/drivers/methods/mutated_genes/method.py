"""Genes that are mutated more often, more harshly or more exactly than passengers are."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import has
from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.alterations import alteration_tables, mutation_layer
from omicsweave.drivers.core.assay import Assay
from omicsweave.drivers.core.mutations import UNCLASSED, Mutations, read_mutations
from omicsweave.drivers.core.positions import Atlas
from omicsweave.drivers.core.tails import FLOOR, fisher
from omicsweave.drivers.methods.mutated_genes.artefacts import shared_artefacts
from omicsweave.drivers.methods.mutated_genes.background import fit_background, recurrence_test
from omicsweave.drivers.methods.mutated_genes.patterns import hotspot_test, truncating_test
from omicsweave.drivers.result import Drivers, driver_list, gene_table
from omicsweave.drivers.settings import MutatedGenesSettings
from omicsweave.errors import NotApplicable, warn
from omicsweave.io.genes import gene_table as annotated_genes
from omicsweave.io.genes import to_symbols
from omicsweave.io.shipped import Species, gene_covariates
from omicsweave.wording import count, series

#: A tumour is hypermutated with this multiple of the median burden, if that is also a call in
#: this share of the genes (about 15 a megabase) and at least so many calls.
HYPER_FOLD, HYPER_SHARE, HYPER_CALLS = 5, 0.025, 10
#: Calls are weighed for a driver that is mutated in this share of the tumours.
DRIVER_SHARE = 0.02
#: The weight of a call in the median tumour, and the largest, in whole steps.
USUAL_WEIGHT, MOST_WEIGHT = 8, 12
#: Calls come from a gene panel if they hit under this share of the genes that an exome's would.
PANEL_BELOW = 0.5
#: Genes share the allowance of false discoveries by weight. Selection of one strength shows more
#: clearly in a longer gene, so the weight is the length over the median, within these limits; and
#: it is this part of that for a gene that is seldom expressed.
SIZE_WEIGHTS, SILENT_GENE_WEIGHT = (1 / 3, 3.0), 0.2
#: The share of truncating calls that marks a suppressor (Vogelstein et al. 2013).
SUPPRESSOR_SHARE = 0.2


@checked(MutatedGenesSettings)
def mutated_genes(
    mutations: Any,
    expression: Any = None,
    *,
    tumours: pd.Index | None = None,
    genes: pd.Series | None = None,
    species: Species = "human",
    **settings: Unpack[MutatedGenesSettings],
) -> Drivers:
    """Test each gene for more mutations, more truncating ones, and more in one codon than chance.

    Parameters
    ----------
    mutations
        A MAF as a table, with its silent calls if it has any; or tumours x genes of 0 and 1.
    expression
        Tumours x genes, log expression. Its means refine the background.
    tumours
        The tumours that were sequenced; by default those in ``mutations``.
    genes
        The symbol of each feature that is not named by one.

    Returns
    -------
    Drivers
        One row per coding gene. ``effect`` is the number of mutations over that expected.
        ``details["tumours"]`` has each tumour's burden.

    Notes
    -----
    The background follows Lawrence et al. (Nature 2013) and Martincorena et al. (Cell 2017), but
    needs no reference genome, so it knows no sequence context.
    """
    found = read_mutations(mutations, tumours, genes)
    if found.altering.empty:
        raise NotApplicable("No tumour has a mutation that changes a protein.")
    table, on_panel = _genes(found, settings["panel"], species)
    means = pd.Series(dtype=float)
    if expression is not None:
        means = Assay(expression, "expression", genes).means
    calls = found.calls.assign(
        gene=table.index.get_indexer(found.calls["gene"]),
        sample=found.samples.get_indexer(found.calls["sample"]),
    ).query("gene >= 0")
    hypermutated = _hypermutated(calls, len(found.samples), len(table))
    artefact = shared_artefacts(calls, ~hypermutated)
    dropped, calls = calls[artefact], calls[~artefact]
    if (calls["kind"] == "silent").all():
        raise NotApplicable("Every mutation is one that the same tumours share with others.")

    sequenced = np.ones((len(found.samples), 1))
    if found.sequenced is not None:
        sequenced = found.sequenced.reindex(columns=table.index, fill_value=True).to_numpy()
    table = table.assign(expression=means.rank(pct=True))
    tests = _recurrence(calls, table, hypermutated, sequenced)
    p, classed = tests["recurrence_p"].to_numpy(), (calls["kind"] != UNCLASSED).all()
    if classed:
        tests = tests.join(_patterns(calls, table, hypermutated))
        joint = [fisher(p, tests[name].to_numpy()) for name in ("truncating_p", "hotspot_p")]
        p = 3 * np.min([p, *joint], axis=0)
    tests.insert(1, "role", _roles(tests) if classed else None)
    if len(dropped):
        tests["n_artefacts"] = _count(dropped, "gene", len(table))
        commonest = table.index[dropped["gene"].value_counts().index[:3]]
        warn(
            f"{len(dropped):,} calls were left out as artefacts: the same tumours share the same "
            f"changes in {count(dropped['gene'].nunique(), 'gene')}, such as {series(commonest)}."
        )
        found = replace(found, calls=found.calls.drop(dropped.index))

    size = (table["cds_length"] / table["cds_length"].median()).fillna(1.0).clip(*SIZE_WEIGHTS)
    quiet = Atlas(species=species).seldom_expressed(table.index, means)
    prior = size.to_numpy() * np.where(quiet, SILENT_GENE_WEIGHT, 1.0)
    weighted = np.clip(p * prior.mean() / prior, FLOOR, 1.0)
    tests = tests.assign(
        block="mutations",
        direction="mutation",
        effect=tests["n_mutations"] / tests["expected"],
        p_value=np.where(tests["n_mutated"] > 0, weighted, 1.0),
        strength=-tests["recurrence_p"],
        concordant=True,
        feature=tests["gene"],
        reason=None,
    )
    ranked = gene_table(tests, settings, within=[])
    listed = pd.Index(driver_list(ranked), dtype="str")
    layers, silent = [mutation_layer(found.kinds(listed), listed)], calls["kind"] == "silent"
    per_tumour = {
        "n_mutations": _count(calls[~silent], "sample", len(found.samples)),
        "n_silent": _count(calls[silent], "sample", len(found.samples)),
        "hypermutated": hypermutated,
    }
    details = alteration_tables(layers, listed, found.samples)
    details["tumours"] = pd.DataFrame(per_tumour, found.samples.rename("sample"))
    facts = {
        "sequenced": f"a panel of {len(table):,} genes" if on_panel else "the exome",
        "tested_for": "recurrence, truncating calls and hotspots" if classed else "recurrence",
        "n_hypermutated": int(hypermutated.sum()),
    }
    return Drivers(ranked, details, facts)


def _count(calls: pd.DataFrame, by: str, size: int) -> np.ndarray:
    return np.bincount(calls[by], minlength=size)


def _hypermutated(calls: pd.DataFrame, n_tumours: int, n_genes: int) -> np.ndarray:
    burden = _count(calls[calls["kind"] != "silent"], "sample", n_tumours)
    if not burden.any():
        raise NotApplicable("No gene of `panel` has a mutation that changes its protein.")
    typical = np.median(burden[burden > 0])
    return burden > max(HYPER_FOLD * typical, HYPER_SHARE * n_genes, HYPER_CALLS)


def _recurrence(
    calls: pd.DataFrame, genes: pd.DataFrame, hypermutated: np.ndarray, sequenced: np.ndarray
) -> pd.DataFrame:
    """Count each gene's mutations, and test them against the background."""
    silent, altering = calls[calls["kind"] == "silent"], calls[calls["kind"] != "silent"]
    burden, n = _count(altering, "sample", len(hypermutated)), len(genes)
    genes = genes.assign(exposure=np.resize(burden @ sequenced / burden.sum(), n))
    ordinary = _count(calls[~hypermutated[calls["sample"]]], "gene", n)
    background = fit_background(ordinary, genes).scaled(len(altering) / ordinary.sum())

    # The fewer passengers a tumour has, the more a call in it says.
    odds = np.log1p(DRIVER_SHARE * n / np.maximum(burden, 1))
    usual = np.log1p(DRIVER_SHARE * n / np.median(burden[burden > 0]))
    weights = np.rint(USUAL_WEIGHT * odds / usual).astype(int).clip(0, MOST_WEIGHT)
    once = altering.drop_duplicates(["gene", "sample"])
    p, expected = recurrence_test(
        np.bincount(once["gene"], weights[once["sample"]], n).astype(int),
        np.bincount(weights, burden) / burden.sum(),
        background,
        _count(silent, "gene", n),
        len(silent) / len(altering),
    )
    columns = {
        "gene": genes.index,
        "n_mutated": _count(once, "gene", n),
        "mutated_share": _count(once, "gene", n) / np.maximum(sequenced.sum(axis=0), 1),
        "n_mutations": _count(altering, "gene", n),
        "expected": expected,
        "cds_length": genes["cds_length"].astype("Int64").array,
        "recurrence_p": p,
    }
    return pd.DataFrame(columns)


def _patterns(calls: pd.DataFrame, genes: pd.DataFrame, hypermutated: np.ndarray) -> pd.DataFrame:
    """Count each gene's calls by class, and test for truncation and for hotspots."""
    counts = {
        f"n_{kind.replace('-', '_')}": _count(calls[calls["kind"] == kind], "gene", len(genes))
        for kind in ("missense", "in-frame", "truncating", "silent")
    }
    altering = calls[calls["kind"] != "silent"]
    hot = hotspot_test(altering[~hypermutated[altering["sample"]]], genes["cds_length"].to_numpy())
    return pd.DataFrame(counts).assign(truncating_p=truncating_test(altering, len(genes))).join(hot)


def _genes(
    found: Mutations, panel: list[str] | None, species: Species
) -> tuple[pd.DataFrame, bool]:
    """Return the covariates of the genes that were sequenced, and whether they are a panel."""
    shipped = gene_covariates(species)
    counts = found.calls["gene"].value_counts().sort_index()
    names = counts.index if panel is None else pd.Index(panel).unique().sort_values()
    current = to_symbols(names, species).fillna(names.to_series())
    if panel is not None:
        spelt = to_symbols(counts.index, species).fillna(counts.index.to_series())
        own = pd.Series(counts.index, spelt)
        current.index = current.map(own[~own.index.duplicated()]).fillna(names.to_series())
        current = current[~current.index.duplicated()]
    # A driver's calls say nothing of the genes sequenced, so no gene counts with more than a few.
    lengths = shipped["cds_length"].dropna()
    calls = counts.clip(upper=max(3, counts.quantile(0.9))).sum()
    in_exome = -np.expm1(-calls * lengths / lengths.sum()).sum()
    on_panel = panel is not None or has(shipped.index, current).sum() < PANEL_BELOW * in_exome
    if not on_panel:
        current = pd.concat([current, shipped.index.difference(current).to_series()]).sort_index()
    places = annotated_genes(species=species)[["chromosome", "start", "end"]]
    table = shipped.reindex(current).join(places).set_axis(current.index.astype("str"))
    return table, bool(on_panel)


def _roles(tests: pd.DataFrame) -> np.ndarray:
    """Say what the pattern of calls suggests: hotspots an oncogene, truncation a suppressor."""
    cut = tests["n_truncating"]
    many = (cut > 2) & (cut >= SUPPRESSOR_SHARE * tests["n_mutations"])
    suppressor = many | ((cut > 1) & (tests["truncating_p"] < 0.05))
    outweighed = (tests["n_hotspot"] >= 2 * cut) | ((cut <= 2) & ~suppressor)
    oncogene = (tests["hotspot_p"] < 0.05) & outweighed
    return np.select([oncogene, suppressor], ["oncogene", "suppressor"], "unclear")
