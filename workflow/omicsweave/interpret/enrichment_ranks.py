"""Enrichment of gene sets along a ranking of all genes, and pathway scores per sample."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from omicsweave.blocks import has
from omicsweave.interpret.enrichment import members_among, ordered
from omicsweave.io.gene_sets import GeneSets
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.ranks import normal_scores
from omicsweave.numerics.scaling import centre_and_scale, zscore

COLUMNS = (
    *("list", "collection", "term", "name", "direction", "shift", "statistic", "p_value"),
    *("q_value", "set_size", "background_size", "inflation", "genes"),
)
GSEA_NAMES = {"ES": "enrichment_score", "NES": "normalised_score"}
GSEA_NAMES |= {"NOM p-val": "p_value", "FDR q-val": "q_value"}
GSEA_COLUMNS = (*COLUMNS[:5], *GSEA_NAMES.values(), "genes")
#: Correlation assumed within a set when no data are given, as in limma's cameraPR.
ASSUMED_CORRELATION = 0.01
#: Residual directions that are enough to estimate a set's correlation.
MAX_DIRECTIONS = 200
#: The share of the ranking, at either end, whose members of a set are named.
LEADING_SHARE = 0.1


def by_gene(values: pd.DataFrame, genes: pd.Series) -> pd.DataFrame:
    """Average the rows (features) of each gene; ``genes`` gives each feature's symbol."""
    symbols = pd.Index(genes.reindex(values.index).array, dtype="str")
    named = values.set_axis(symbols)
    named = named[symbols.notna()] if symbols.hasnans else named
    return named.groupby(level=0).mean() if named.index.has_duplicates else named


def gene_values(values: pd.DataFrame, samples: pd.Index, genes: pd.Series) -> pd.DataFrame:
    """Return samples x genes, from a block's values and the genes of the features to use."""
    return by_gene(values.loc[values.index.intersection(samples), genes.index].T, genes).T


def _standard_scores(data: pd.DataFrame) -> np.ndarray:
    """Return z-scores with each gap at 0, in single precision if the data are."""
    x = data.to_numpy()
    z = x.astype(np.result_type(x, np.float32))
    means, scales = centre_and_scale(z)
    z -= means.astype(z.dtype)
    z /= scales.astype(z.dtype)
    z[np.isnan(z)] = 0.0
    return z


def rank_test(
    scores: pd.DataFrame,
    gene_sets: Mapping[str, GeneSets],
    data: pd.DataFrame | None = None,
    sample_scores: pd.DataFrame | None = None,
    *,
    min_size: int = 10,
    max_size: int = 500,
    max_p: float = 1.0,
) -> pd.DataFrame:
    """Test whether each set's genes rank higher or lower than the others, allowing for correlation.

    The statistic is the mean normal score of a set's ranks. Correlated genes rise and fall
    together by chance, so its variance is inflated by their correlation in ``data``, as in CAMERA
    (Wu and Smyth 2012). Unlike there, only the part of the ranking that is sampling noise is
    inflated, which keeps power where many genes respond.

    Parameters
    ----------
    scores
        Genes x rankings: signed loadings or test statistics. Genes with a gap are left out.
    gene_sets
        Collections, by name. Each has its own universe and false discovery rate.
    data
        Samples x genes, from which the scores came. Without it a correlation of 0.01 is assumed,
        which is too liberal for strongly co-expressed sets.
    sample_scores
        Samples x rankings: the factor or group indicator that each ranking measures the genes
        against. Correlation is estimated after removing them all.

    Returns
    -------
    A row per ranking and set with p up to ``max_p``, with `COLUMNS`.
    """
    scores = scores.dropna()
    scores = scores.loc[:, scores.nunique() > 1]
    noise = None if data is None else _Noise(data.reindex(columns=scores.index), sample_scores)
    parts = []
    for collection, whole in gene_sets.items():
        sets = whole.within(scores.index, min_size, max_size)
        if len(sets.genes) <= max_size:  # A set of all the genes has nothing to compare with.
            sets = sets.within(None, min_size, len(sets.genes) - 1)
        if sets.terms.empty or scores.empty:
            continue
        genes = sets.positions_in(scores.index)
        inflation = 1 + (sets.sizes - 1) * ASSUMED_CORRELATION
        if noise is not None and noise.df > 1:
            inflation = noise.inflation(sets, genes)
        shares = np.array([noise.share(name, genes) if noise else 1.0 for name in scores])
        df = max(noise.df, 1) if noise else np.inf
        table = _test_rankings(sets, scores.iloc[genes], inflation[:, None], shares, df, max_p)
        parts.append(table.assign(collection=collection))
    return ordered(parts, list(scores.columns), COLUMNS)


class _Noise:
    """What the data say of the chance variation in rankings of their genes."""

    def __init__(self, data: pd.DataFrame, sample_scores: pd.DataFrame | None) -> None:
        design = pd.DataFrame(index=data.index) if sample_scores is None else sample_scores.dropna()
        samples = data.index.intersection(design.index).sort_values()
        x = _standard_scores(data.loc[samples])
        axes = zscore(design.loc[samples].to_numpy(dtype=float)) / np.sqrt(len(samples) - 1)
        left, singular, _ = np.linalg.svd(axes, full_matrices=False)
        basis, cross = left[:, singular > 1e-8].astype(x.dtype), x.T @ axes.astype(x.dtype)
        residuals = np.subtract(x, basis @ (basis.T @ x), out=x)
        self.df = len(samples) - 1 - basis.shape[1]
        spread = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / max(self.df, 1))
        spread[spread < 1e-5] = np.inf
        self.t = pd.DataFrame(cross / spread[:, None], columns=design.columns)
        residuals /= spread
        if self.df > MAX_DIRECTIONS:
            directions = np.random.default_rng(0).standard_normal((MAX_DIRECTIONS, len(samples)))
            residuals = directions.astype(x.dtype) @ residuals
            self.df = round(1 / (1 / MAX_DIRECTIONS + 1 / self.df))
        self.residuals = np.ascontiguousarray(residuals.T, dtype=float)

    def inflation(self, sets: GeneSets, genes: np.ndarray) -> np.ndarray:
        """Return the variance of each set's mean residual, over that of independent genes."""
        centred = self.residuals[genes]
        centred -= centred.mean(axis=0)
        sums = sets.members @ centred
        per_gene = max(np.einsum("ij,ij->", centred, centred) / (len(genes) - 1), 1e-300)
        independent = per_gene * sets.sizes * (1 - sets.sizes / len(genes))
        return np.maximum(np.einsum("ij,ij->i", sums, sums) / independent, 1.0)

    def share(self, ranking: object, genes: np.ndarray) -> float:
        """Return how much of a ranking's variance is sampling noise, where its genes are densest.

        Pure noise gives t-statistics a spread of 1, and true effects widen it.
        """
        if ranking not in self.t or len(genes) < 100:
            return 1.0
        t, half = np.sort(self.t[ranking].to_numpy()[genes]), len(genes) // 3
        spread = (t[half:] - t[:-half]).min() / (2 * ndtri(2 / 3))
        return float(1 / max(spread, 1.0) ** 2)


def _test_rankings(
    sets: GeneSets,
    scores: pd.DataFrame,
    inflation: np.ndarray,
    shares: np.ndarray,
    df: float,
    max_p: float,
) -> pd.DataFrame:
    """Test one collection along every ranking. Arrays are sets x rankings."""
    universe, sizes = len(scores), sets.sizes[:, None]
    normal = zscore(normal_scores(scores.to_numpy(dtype=float)))
    total = 1 + shares * (inflation - 1)
    sums = sets.members @ normal
    statistic = sums / np.sqrt(sizes * (1 - sizes / universe) * total)
    # Only the correlated part of the variance is an estimate (Welch and Satterthwaite).
    freedom = np.minimum(df * (total / (shares * inflation)) ** 2, max(universe - 2, 1))
    p = 2 * stdtr(freedom, -np.abs(statistic))
    q = np.column_stack([benjamini_hochberg(column) for column in p.T])

    found, genes = [], []
    for at, own in enumerate(normal.T):
        rising = np.argsort(own, kind="stable")
        for sign, order in ((1, rising[::-1]), (-1, rising)):
            leading = order[: int(np.ceil(LEADING_SHARE * universe))]
            leading = leading[sign * (own[leading] - np.median(own)) > 0]
            kept = np.flatnonzero((p[:, at] <= max_p) & ((statistic[:, at] > 0) == (sign > 0)))
            found.append([kept, np.full(len(kept), at)])
            genes.append(members_among(sets, kept, leading))
    cells = rows, rankings = tuple(np.hstack(found))
    return sets.terms.iloc[rows].assign(
        list=scores.columns[rankings],
        direction=np.where(statistic[cells] > 0, "up", "down"),
        shift=(sums / sizes)[cells],
        statistic=statistic[cells],
        p_value=p[cells],
        q_value=q[cells],
        set_size=sets.sizes[rows],
        background_size=universe,
        inflation=total[cells],
        genes=pd.concat(genes).array,
    )


def pathway_scores(data: pd.DataFrame, sets: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Score each sample on each set of genes: the mean z-score of those that were measured.

    ``data`` is samples x genes. Each sample's mean over all genes is removed first, so a sample
    that is high everywhere does not score high on every set. A gap counts as the gene's mean.
    """
    z = _standard_scores(data)
    means = {name: z[:, has(genes, data.columns)].mean(axis=1) for name, genes in sets.items()}
    return pd.DataFrame(means, data.index).sub(z.mean(axis=1), axis=0)


def gsea(
    scores: pd.DataFrame,
    gene_sets: Mapping[str, GeneSets],
    *,
    min_size: int = 10,
    max_size: int = 500,
    permutations: int = 1000,
    seed: int = 1,
) -> pd.DataFrame:
    """Run gseapy's ranked GSEA (Subramanian et al. 2005) on each column of genes x rankings.

    It permutes genes, so it takes them to be independent and overstates co-expressed sets.
    Returns `GSEA_COLUMNS`; ``genes`` is the leading edge.
    """
    import gseapy

    options = {"min_size": min_size, "max_size": max_size, "permutation_num": permutations}
    options |= {"threads": 1, "seed": seed, "no_plot": True}
    parts = []
    for name, column in scores.items():
        finite = column[np.isfinite(column)]
        ranking = column.dropna().clip(finite.min(), finite.max())
        ranking = ranking.sort_index().sort_values(ascending=False, kind="stable")
        for collection, whole in gene_sets.items():
            sets = whole.within(ranking.index, min_size, min(max_size, len(ranking) - 1))
            if sets.terms.empty or ranking.nunique() < 2:
                continue
            found = gseapy.prerank(ranking, sets.as_mapping(), **options).res2d.set_index("Term")
            found = found.reindex(sets.terms["term"]).reset_index(drop=True)
            numbers = found[list(GSEA_NAMES)].astype(float).rename(columns=GSEA_NAMES)
            table = sets.terms.join(numbers).assign(
                list=name,
                collection=collection,
                direction=np.where(numbers["enrichment_score"] > 0, "up", "down"),
                p_value=numbers["p_value"].clip(lower=1 / (permutations + 1)),
                genes=found["Lead_genes"].str.replace(";", ", "),
            )
            parts.append(table)
    return ordered(parts, list(scores.columns), GSEA_COLUMNS)
