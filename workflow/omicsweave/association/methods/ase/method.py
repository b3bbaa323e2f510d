"""Allele-specific expression, from reference and alternate read counts."""

from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.association.core.outcome import lay_out_if_possible
from omicsweave.association.core.positions import GenomeLine, tidy_positions, windows
from omicsweave.association.core.units import by_id, distinct_blocks, patients_of
from omicsweave.association.methods.ase.causes import Predictors, associate
from omicsweave.association.methods.ase.counts import (
    against_balance,
    deep_enough,
    deepest,
    long_counts,
    summarise,
)
from omicsweave.association.result import Associations
from omicsweave.association.settings import AseSettings
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, warn
from omicsweave.io.genes import gene_table

COUNT_COLUMNS = ["sample", "site", "gene", "reference", "alternate", "gap", "p_value", "q_value"]


@checked(AseSettings)
def ase(
    reference: pd.DataFrame,
    alternate: pd.DataFrame,
    *,
    sites: pd.DataFrame | None = None,
    genome: str | None = None,
    patients: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    phenotype: pd.Series | None = None,
    genotypes: pd.DataFrame | None = None,
    variant_positions: pd.DataFrame | None = None,
    methylation: pd.DataFrame | None = None,
    probe_genes: pd.Series | None = None,
    **settings: Unpack[AseSettings],
) -> Associations:
    """Test whether the two alleles of a gene are expressed unequally, and what that goes with.

    Each count is tested against a beta-binomial whose mean is the reference bias (Castel et al.
    2015). The counts are unphased, so sites and genes combine their patients' two-sided tests by
    Fisher's method, from each patient's deepest site.

    Parameters
    ----------
    reference, alternate
        Samples x sites: reads at heterozygous sites, NaN elsewhere.
    sites
        By site: ``chromosome``, ``start`` and perhaps ``gene``. A site without a gene gets the
        one human gene that it lies in, on the build ``genome``, by default GRCh38.
    phenotype, genotypes, methylation
        By sample id: what to test each gene's imbalance against, beside the ``covariates``.
        Variants count within ``cis_distance`` of the gene, by ``variant_positions``. Methylation
        features belong to their ``probe_genes``, or else to the gene of their name.

    Returns
    -------
    Associations
        ``features`` has the genes. The tables are ``sites``, ``counts`` (each sample and site),
        ``samples`` and ``associations``.
    """
    reads = distinct_blocks({"reference": reference, "alternate": alternate})
    reference, alternate = reads.values()
    if reference.empty:
        raise DataError("There are no allele counts.")
    known = gene_table(genome)
    places = _annotate(sites, reference.columns, known)
    counts = deep_enough(long_counts(**reads), reference.columns, settings["min_depth"])
    counts["gene"] = counts["site"].map(places["gene"]).astype("str")
    counts["patient"] = counts["sample"].map(patients_of(by_id(reference.index), patients))
    bias, overdispersion = settings["reference_bias"], settings["overdispersion"]
    tested, samples = against_balance(counts, bias, overdispersion)

    spans = _spans(places, known)
    by_site = summarise(tested, "site").join(places[["gene", "chromosome", "start"]], on="site")
    by_gene = summarise(tested, "gene").join(spans[["chromosome", "start"]], on="gene")
    if by_gene.empty:
        warn("No site lies in a known gene, so only sites were tested. Add a `gene` column.")
    predictors = []
    if genotypes is not None:
        predictors.append(_nearby(genotypes, variant_positions, spans, settings["cis_distance"]))
    if methylation is not None:
        named = methylation.columns.to_series()
        genes = named if probe_genes is None else probe_genes.reindex(named.index).fillna(named)
        predictors.append(Predictors("methylation", methylation, genes.groupby(genes).indices))
    outcome = None
    if phenotype is not None:
        given = phenotype.reindex(pd.Index(samples["sample"]))
        layout = lay_out_if_possible(given, covariates, "The test against the phenotype")
        outcome = layout.outcome if layout else None
    tables = {
        "sites": by_site,
        "counts": tested[COUNT_COLUMNS].rename(columns={"gap": "reference_excess"}),
        "samples": samples,
        "associations": associate(deepest(tested, "gene"), outcome, predictors, covariates),
    }
    facts = {
        "n_samples": len(samples),
        "median_bias": round(float(samples["bias"].median()), 4),
        "median_overdispersion": round(float(samples["overdispersion"].median()), 5),
    }
    return Associations(by_gene.rename(columns={"gene": "feature"}), tables, facts)


def _annotate(sites: pd.DataFrame | None, names: pd.Index, known: pd.DataFrame) -> pd.DataFrame:
    """Return each site's place and gene."""
    placed = sites is not None and "chromosome" in sites
    places = tidy_positions(sites if placed else None, names)
    given = pd.Series(np.nan, names) if sites is None or "gene" not in sites else sites["gene"]
    places["gene"] = given.reindex(names).astype("str")
    if (waiting := places["gene"].isna() & places["start"].notna()).any():
        places.loc[waiting, "gene"] = _containing_genes(places[waiting], known)
    return places


def _containing_genes(places: pd.DataFrame, known: pd.DataFrame) -> pd.Series:
    """Name the one protein-coding gene around each place or, if there is none, the one other."""
    line, known = GenomeLine(), known.dropna(subset=["chromosome", "start", "end"])
    points = line.place(places, places.index)[0]
    found, taken = pd.Series(np.nan, places.index, dtype="str"), np.zeros(len(points), dtype=bool)
    coding = known["gene_type"] == "protein-coding"
    for genes in (known[coding], known[~coding]):
        starts, ends = line.place(genes, genes.index)
        by_start, by_end = np.argsort(starts), np.argsort(ends)
        opened = starts[by_start].searchsorted(points, "right")
        closed = ends[by_end].searchsorted(points, "left")
        # Where just one gene is open, the sums of the opened and the closed differ by its number.
        number = np.r_[0, by_start.cumsum()][opened] - np.r_[0, by_end.cumsum()][closed]
        single = (opened - closed == 1) & ~taken
        found[single] = genes.index[number[single]]
        taken |= opened > closed
    return found


def _spans(places: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Return each gene's extent: that of its sites, widened to the annotated gene they lie in."""
    spans = places.groupby("gene").agg({"chromosome": "first", "start": "min", "end": "max"})
    known = known.reindex(spans.index)
    overlap = (known["start"] <= spans["end"]) & (known["end"] >= spans["start"])
    known = known[overlap & (known["chromosome"] == spans["chromosome"])].reindex(spans.index)
    return spans.assign(
        start=np.fmin(spans["start"], known["start"]), end=np.fmax(spans["end"], known["end"])
    )


def _nearby(
    genotypes: pd.DataFrame, positions: pd.DataFrame | None, spans: pd.DataFrame, distance: int
) -> Predictors:
    line = GenomeLine()
    points = line.place(positions, genotypes.columns)[0]
    order = np.argsort(points, kind="stable")
    first, stop = windows(points[order], *line.place(spans, spans.index), distance)
    ranges = zip(spans.index, first, stop, strict=True)
    return Predictors("variant", genotypes, {gene: order[a:b] for gene, a, b in ranges if b > a})
