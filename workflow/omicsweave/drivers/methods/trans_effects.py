"""The genes elsewhere in the genome whose expression follows a driver locus."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, chunks, common_samples
from omicsweave.drivers.core.correlation import adjustment, correlation_p, residuals
from omicsweave.drivers.core.mutations import read_mutations
from omicsweave.drivers.core.positions import Atlas
from omicsweave.drivers.core.skew import allow_for_skew, third_moments
from omicsweave.drivers.result import Drivers, driver_list, gene_table, reasons
from omicsweave.drivers.settings import TransEffectsSettings
from omicsweave.errors import DataError, NotApplicable, suggest
from omicsweave.io.shipped import Species
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.ranks import normal_scores
from omicsweave.numerics.scaling import column_moments

LOCUS_COLUMNS = ["locus", "lead_gene", "block", "direction", "feature"]
TOP_TARGETS = 10


@checked(TransEffectsSettings)
def trans_effects(
    expression: Any,
    copy_number: Any = None,
    calls: Any = None,
    methylation: Any = None,
    mutations: Any = None,
    *,
    consensus: pd.DataFrame | None = None,
    covariates: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    positions: pd.DataFrame | None = None,
    genome: str | None = None,
    species: Species = "human",
    **settings: Unpack[TransEffectsSettings],
) -> Drivers:
    """Correlate the alteration at each driver locus with expression on the other chromosomes.

    Each target is adjusted for the covariates and for its own copy number, so that arms which
    tend to be altered together do not pass for each other's targets. It is adjusted for the
    tumour's mean copy number too: expression is a share of the whole, so gains anywhere seem to
    lower everything else.

    Parameters
    ----------
    expression, copy_number, calls, methylation
        Tumours x features: log expression, and at least one of log ratios, calls and betas.
    consensus
        The ``genes`` table of `driver_consensus`, whose first ``n_loci`` listed genes are followed.
    mutations, covariates, genes, positions, genome
        As for `driver_consensus`.

    Returns
    -------
    Drivers
        One row per target, with the locus that it follows most closely and Simes's p-value over
        all loci. ``effect`` is the partial correlation with the alteration.
        ``details["pairs"]`` has every pair with q below ``fdr``, and ``details["loci"]`` a summary.
    """
    measured = Assay(expression, "expression", genes)
    tables = {"copy_number": copy_number, "calls": calls, "methylation": methylation}
    assays = {role: Assay(t, role, genes) for role, t in tables.items() if t is not None}
    leads, atlas = settings["leads"], Atlas(genome, species, positions)
    if leads is None and consensus is None:
        raise NotApplicable("It needs the result of driver_consensus, or `leads` to follow.")
    if mutations is not None:
        found = read_mutations(mutations, None, genes)
        wanted = driver_list(cast(pd.DataFrame, consensus)) if leads is None else leads
        mutated = pd.Index(wanted).unique().intersection(found.altering["gene"])
        assays["mutations"] = Assay(found.flags(mutated), "mutations")
    n_loci = settings["n_loci"]
    loci = _listed(consensus, assays, n_loci) if leads is None else _named(leads, assays)

    own = assays.get("copy_number", assays.get("calls"))
    chromosomes = atlas.place(measured.genes)["chromosome"].to_numpy()
    homes = atlas.place(loci["lead_gene"])["chromosome"].fillna("").to_numpy()
    tests = []
    for role, rows in loci.groupby("block").indices.items():
        assay, chosen = assays[str(role)], loci.iloc[rows]
        samples = common_samples(measured, assay)
        x = assay.take(assay.features.get_indexer(chosen["feature"]), samples)
        r, p = _follow(measured, own, x, samples, covariates)
        elsewhere = chromosomes[:, None] != homes[rows]
        elsewhere &= measured.genes.to_numpy()[:, None] != chosen["lead_gene"].to_numpy()
        targets, which = np.nonzero(elsewhere)
        tests.append((targets, rows[which], r[elsewhere], p[elsewhere]))
    nothing = (np.zeros(0, dtype=int), np.zeros(0, dtype=int), np.zeros(0), np.zeros(0))
    target, locus, r, p = (np.concatenate(parts) for parts in zip(nothing, *tests, strict=True))

    pairs = loci.iloc[locus].reset_index(drop=True)
    pairs.insert(0, "gene", measured.genes[target])
    pairs = pairs.assign(expression_feature=measured.features[target], effect=r, p_value=p)
    reason = reasons({"constant, or too few tumours": np.isnan(p)})
    q = benjamini_hochberg(p)
    passing = q < settings["fdr"]
    every = pairs.assign(concordant=True, strength=np.abs(r), eligible=passing, reason=reason)
    ranked = gene_table(every, settings, within=[])
    found = pairs.assign(q_value=q)[passing].sort_values(["p_value", "gene"], ignore_index=True)
    details = {"pairs": found, "loci": _summarise(loci, pairs, found)}
    return Drivers(ranked.drop(columns="n_features", errors="ignore"), details)


def _listed(consensus: Any, assays: Mapping[str, Assay], n_loci: int) -> pd.DataFrame:
    """Take the consensus's loci, each with the assay here that holds its kind of alteration."""
    loci = consensus[consensus["listed"].astype(bool)].sort_values("rank")[LOCUS_COLUMNS]
    copies = "copy_number" if "copy_number" in assays else "calls"
    roles = {"gain": copies, "loss": copies, "mutation": "mutations"}
    loci = loci.assign(block=loci["direction"].map(roles).fillna("methylation"))
    return loci[loci["block"].isin(list(assays))].head(n_loci).reset_index(drop=True)


def _named(leads: Sequence[str], assays: Mapping[str, Assay]) -> pd.DataFrame:
    rows = []
    for gene in dict.fromkeys(leads):
        assay = next((assay for assay in assays.values() if gene in assay.genes), None)
        if assay is None:
            known = [name for assay in assays.values() for name in assay.genes.unique()]
            hint = suggest(gene, known)
            raise DataError(f"leads: '{gene}' has no copy number, methylation or mutation. {hint}")
        own = np.flatnonzero(assay.genes == gene)
        spread = column_moments(assay.values[own].T)[1]
        rows.append((gene, gene, assay.name, "any", assay.features[own[spread.argmax()]]))
    return pd.DataFrame(rows, columns=LOCUS_COLUMNS)


@np.errstate(divide="ignore", invalid="ignore")
def _follow(
    expression: Assay,
    own: Assay | None,
    x: np.ndarray,
    samples: pd.Index,
    covariates: pd.DataFrame | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return targets x loci: the partial correlations with the rows of ``x``, and their p-values.

    A gap in an alteration counts as its fitted value, which costs a little power.
    """
    if own is not None:
        level = pd.Series(column_moments(own.values)[0], own.samples, name="mean copy number")
        covariates = pd.concat([covariates, level], axis="columns")
    design = adjustment(covariates, samples)
    x = residuals(x, design)
    x_skew, targets = third_moments(x), np.arange(len(expression.features))
    in_own = None if own is None else own.locate(expression.features, expression.genes)
    r, p = np.empty((2, len(targets), len(x)))
    for rows in chunks(len(targets), len(samples)):
        y = normal_scores(expression.take(targets[rows], samples).T).T
        seen = ~np.isnan(y)
        y, n, xx = residuals(y, design), seen.sum(axis=1, keepdims=True), seen @ (x**2).T
        df, floor = n - 2 - design.shape[1], 1e-10 * xx
        if own is not None and in_own is not None:
            dosage = residuals(np.where(seen, own.take(in_own[rows], samples), np.nan), design)
            length = np.linalg.norm(dosage, axis=1, keepdims=True)
            dosage /= np.maximum(length, 1e-300)
            y -= dosage * np.vecdot(y, dosage)[:, None]
            xx, df = xx - (dosage @ x.T) ** 2, df - (length > 0)
        yy = np.vecdot(y, y)[:, None]
        usable = (xx > floor) & (yy > 1e-20) & (df > 0)
        r[rows] = np.where(usable, np.clip(y @ x.T / np.sqrt(xx * yy), -1, 1), np.nan)
        skews = np.sign(r[rows]) * x_skew, third_moments(y)[:, None]
        p[rows] = np.minimum(2 * allow_for_skew(correlation_p(r[rows], df), *skews, n), 1.0)
    return r, p


def _summarise(loci: pd.DataFrame, pairs: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    def per_locus(table: pd.DataFrame) -> np.ndarray:
        counts = table.groupby("locus")["gene"].nunique()
        return counts.reindex(loci["locus"], fill_value=0).to_numpy()

    strongest = found.groupby("locus")["gene"].agg(lambda names: ", ".join(names[:TOP_TARGETS]))
    return loci.assign(
        n_tested=per_locus(pairs[pairs["p_value"].notna()]),
        n_targets=per_locus(found),
        n_positive=per_locus(found[found["effect"] > 0]),
        n_negative=per_locus(found[found["effect"] < 0]),
        strongest=strongest.reindex(loci["locus"]).to_numpy(),
    )
