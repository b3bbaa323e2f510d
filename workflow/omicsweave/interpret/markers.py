"""The features that set each group of samples apart from the rest."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.errors import DataError
from omicsweave.interpret.enrichment import hypergeometric_tail
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.kmeans import indicators
from omicsweave.numerics.moderation import f_log_p, fit_prior, shrink
from omicsweave.numerics.patients import one_per_patient
from omicsweave.numerics.scaling import CHUNK_CELLS, zscore
from omicsweave.numerics.voom import LogCounts
from omicsweave.prepare.recipe import m_values, recurrent

#: A marker differs from the rest by at least this many standard deviations within groups.
MIN_EFFECT = 0.5


@dataclass(frozen=True)
class Contrasts:
    """Each group of one grouping against the rest."""

    groups: pd.Index
    features: pd.Index
    #: The other columns of `find_markers`, each as groups x features.
    columns: dict[str, np.ndarray]

    def table(self, *, only_markers: bool = False) -> pd.DataFrame:
        """Return a row per group and feature."""
        group, feature = cells = np.nonzero(self.columns["marker"] | (not only_markers))
        names = {"group": self.groups[group], "feature": self.features[feature]}
        return pd.DataFrame(names | {name: all_[cells] for name, all_ in self.columns.items()})


def find_markers(
    values: pd.DataFrame,
    groups: pd.Series,
    *,
    kind: str = "continuous",
    patients: pd.Series | None = None,
    library_sizes: pd.Series | None = None,
    batches: pd.Series | None = None,
    fdr: float = 0.05,
) -> pd.DataFrame:
    """Test every feature for a difference between each group and all other samples.

    The test is limma's moderated t for that contrast in a model of all the groups: on M-values for
    ``methylation``, and Fisher's exact test in its place for ``mutation`` (0/1 features, of which
    the rare are not tested). If the groups were found in these data, the p-values rank features but
    do not show that groups exist.

    Parameters
    ----------
    values
        Samples x features; NaN is allowed.
    groups
        Each sample's group. With ``patients``, one sample of each is used.
    library_sizes
        Each sample's total reads, if ``values`` are log2 counts per million without gaps. Values
        then get voom's precision weights.
    batches
        Each sample's batch, which joins the model: groups are compared within batches.

    Returns
    -------
    A row per group and feature: ``group``, ``feature``, ``mean``, ``mean_rest`` (both on the scale
    of ``values``), ``effect`` (in standard deviations within groups), ``t``, ``p_value``,
    ``q_value`` (per group), ``explained`` (the groups' share of the feature's variance) and
    ``marker``: significant, with an effect of at least 0.5, and highest or lowest of all groups.
    """
    groupings = groups.to_frame()
    for _, found in contrasts(values, groupings, kind, patients, library_sizes, batches, fdr, 0):
        return found.table()
    shared = groups.reindex(values.index)
    raise DataError(
        f"{shared.count()} samples in {shared.nunique()} group(s) are too few for markers."
    )


def contrasts(
    values: pd.DataFrame,
    groupings: pd.DataFrame,
    kind: str,
    patients: pd.Series | None,
    library_sizes: pd.Series | None,
    batches: pd.Series | None,
    fdr: float = 0.05,
    least_t: float = 1.95,
) -> Iterator[tuple[Hashable, Contrasts]]:
    """Make the tests of `find_markers` for several groupings, in one reading of the values.

    A grouping with too few samples is passed over. P-values are worked out only from ``least_t``
    up, which leaves the q-values below 0.05 as they would be.
    """
    if library_sizes is not None and groupings.shape[1] > 1:  # Each has its own weights.
        for name in groupings:
            own = groupings[[name]]
            yield from contrasts(values, own, kind, patients, library_sizes, batches, fdr, least_t)
        return
    samples = one_per_patient(values.index.intersection(groupings.dropna().index), patients)
    rows = np.sort(values.index.get_indexer(samples))
    samples, matrix, weights = values.index[rows], values.to_numpy(), None
    coded = {name: pd.factorize(one, sort=True) for name, one in groupings.loc[samples].items()}
    if not (coded := {n: c for n, c in coded.items() if 2 <= len(c[1]) < len(samples) - 1}):
        return
    known = pd.Series(0, samples) if batches is None else batches.reindex(samples)
    strata = indicators(pd.factorize(known, use_na_sentinel=False)[0]).T
    members = [indicators(codes).T for codes, _ in coded.values()]
    if library_sizes is not None and not np.isnan(logged := matrix[rows].astype(float)).any():
        offsets = np.log2((library_sizes.loc[samples].to_numpy() + 1) / 1e6)
        weights = LogCounts(logged, offsets, np.ptp(logged, axis=0) > 0).weights(members[0][1:].T)
    # Genes too rare to reach any level would only raise the bar for the others.
    common = recurrent(matrix[rows]) if kind == "mutation" else None
    fits = _fits(matrix, rows, members, strata, kind, weights)
    for name, (_, levels) in coded.items():
        fit = [np.hstack(part) for part in zip(*fits.pop(0), strict=True)]
        columns = _tests(fit, common, len(strata) > 1, fdr, least_t)
        yield name, Contrasts(levels, values.columns, columns)


def _fits(
    matrix: np.ndarray,
    rows: np.ndarray,
    members: list[np.ndarray],
    strata: np.ndarray,
    kind: str,
    weights: np.ndarray | None,
) -> list[list[tuple[np.ndarray, ...]]]:
    """Return what `_tests` takes, for each grouping and a few features at a time.

    All comes from sums over the cells of groups x batches, in the precision of the values.
    """
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    cells = (np.vstack(members)[:, None] * strata).reshape(-1, len(rows)).astype(dtype)
    ends = np.cumsum([len(own) for own in members])[:-1]
    fits: list[list[tuple[np.ndarray, ...]]] = [[] for _ in members]
    for columns in pieces(max(matrix.shape[1], 1), CHUNK_CELLS // 4 // len(rows)):
        x = matrix.T[columns] if len(rows) == len(matrix) else matrix.T[columns].take(rows, axis=1)
        x = x.astype(dtype, copy=False)
        y = m_values(x) if kind == "methylation" else x
        gaps = np.isnan(x)
        # Measured from one of its own values, a constant feature is exactly 0.
        y = y - y[np.arange(len(y)), gaps.argmin(axis=1), None]
        counts = np.broadcast_to(cells.sum(axis=1), (len(x), len(cells)))
        if gaps.any():
            x, y[gaps], counts = np.where(gaps, 0, x), 0, counts - gaps.astype(dtype) @ cells.T
        weighted, precision = y, counts
        if weights is not None:
            weighted, precision = y * weights[:, columns].T, weights[:, columns].T @ cells.T
        squares = np.vecdot(weighted, y).astype(float)
        sums = np.array([counts.T, cells @ x.T, precision.T, cells @ weighted.T], float)
        sums = sums.reshape(4, len(cells) // len(strata), len(strata), len(x))
        for fit, own in zip(fits, np.split(sums, ends, axis=1), strict=True):
            fitted, unit, rank, explained = _fit_cells(own[2], own[3])
            within = squares - explained
            within[within < 32 * np.finfo(dtype).eps * squares] = 0.0
            fit.append((*own[:3].sum(axis=2), fitted, unit, own[0].sum(axis=(0, 1)) - rank, within))
    return fits


def _fit_cells(weights: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit groups and batches together, from groups x batches x features of weights and sums.

    Returns the groups' effects, the variances of their contrasts with the rest, the model's rank
    and its sum of squares. A contrast that no batch can show gets an all but infinite variance.
    """
    k, precision = len(weights), weights.sum(axis=1)
    if weights.shape[1] == 1:
        fitted = sums[:, 0] / np.where(precision > 0, precision, 1.0)
        with np.errstate(divide="ignore"):
            unit = 1 / precision + 1 / (precision.sum(axis=0) - precision)
        return fitted, unit, np.sum(precision > 0, axis=0), np.sum(fitted * sums[:, 0], axis=0)
    totals, precision = np.maximum(weights.sum(axis=0), 1e-12), precision.T
    means = sums.sum(axis=0) / totals
    overlap = (weights / totals).transpose(2, 0, 1) @ weights.transpose(2, 1, 0)
    values, axes = np.linalg.eigh(precision[:, :, None] * np.eye(k) - overlap)
    shown = values > 1e-8 * precision.sum(axis=1, keepdims=True)
    along = np.einsum("fkj,kf->fj", axes, np.sum(sums - weights * means, axis=1))
    solved = along * shown / np.where(shown, values, 1)
    others = precision[:, None] * (1 - np.eye(k))
    against = np.eye(k) - others / np.maximum(others.sum(axis=2, keepdims=True), 1e-12)
    unit = np.einsum("fkj,fj->kf", (against @ axes) ** 2, 1 / np.where(shown, values, 1e-9))
    rank = shown.sum(axis=1) + np.sum(totals > 1e-12, axis=0)
    explained = np.sum(totals * means**2, axis=0) + np.sum(along * solved, axis=1)
    return np.einsum("fkj,fj->kf", axes, solved), unit, rank, explained


def _tests(
    fit: list[np.ndarray], common: np.ndarray | None, batched: bool, fdr: float, least_t: float
) -> dict[str, np.ndarray]:
    """Return the columns of `Contrasts`. ``common`` marks the features to test, if they are 0/1."""
    counts, sums, precision, fitted, unit, df, within = fit
    with np.errstate(divide="ignore", invalid="ignore"):
        total = precision.sum(axis=0)
        overall = (precision * fitted).sum(axis=0) / total
        difference = (fitted - overall) * total / (total - precision)
        between = (precision * (fitted - overall) ** 2).sum(axis=0)
        variance = np.where((df > 0) & (within + between > 0), within / df, np.nan)
        prior_df, prior_variance = fit_prior(variance, df)
        spread = np.sqrt(shrink(variance, df, prior_df, prior_variance))
        t = difference / (spread * np.sqrt(unit))
        t[(counts == 0) | (counts == counts.sum(axis=0))] = np.nan
        effect = difference * np.sqrt(total / counts.sum(axis=0)) / spread
        means_rest = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)
        columns = {"mean": sums / counts, "mean_rest": means_rest, "effect": effect, "t": t}
        explained = np.broadcast_to(between / (between + within), t.shape)
    freedom = np.minimum(df + prior_df, df[np.isfinite(variance)].sum())
    p, q = np.full((2, *t.shape), np.nan)
    for group in range(1 if len(t) == 2 else len(t)):
        own = slice(None) if len(t) == 2 else group  # Two groups have one test.
        tested = ~np.isnan(t[group]) if common is None else ~np.isnan(t[group]) & common
        at = np.flatnonzero(tested if common is not None else np.abs(t[group]) >= least_t)
        found = np.exp(f_log_p(t[group, at] ** 2, 1, freedom[at]))
        if common is not None:
            exact = fisher_p(np.rint(sums[:, at]), counts[:, at])[group]
            found = np.maximum(exact, found * batched)
        p[own, at], q[own, at] = found, benjamini_hochberg(found, int(tested.sum()))
    seen = np.where(counts > 0, fitted, overall)
    extreme = np.where(t > 0, seen >= seen.max(axis=0), seen <= seen.min(axis=0))
    marker = (q < fdr) & extreme & (np.abs(effect) >= MIN_EFFECT)
    return columns | {"p_value": p, "q_value": q, "explained": explained, "marker": marker}


def fisher_p(ones: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return twice the smaller tail of Fisher's exact test, groups x features."""
    total, all_ones = counts.sum(axis=0), ones.sum(axis=0)
    more = hypergeometric_tail(ones, all_ones, counts, total)
    fewer = hypergeometric_tail(counts - ones, total - all_ones, counts, total)
    return np.minimum(1.0, 2 * np.minimum(more, fewer))


def top_markers(tests: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Return each group's best ``limit`` markers in each ``direction``, strongest first."""
    markers = tests[tests["marker"]].drop(columns="marker")
    markers = markers.assign(direction=np.where(markers["t"] > 0, "up", "down"))
    order = np.lexsort((-markers["t"].abs(), markers["p_value"], pd.factorize(markers["group"])[0]))
    return markers.iloc[order].groupby(["group", "direction"], sort=False).head(limit)


def representative_features(
    values: pd.DataFrame, markers: pd.DataFrame, per_group: int
) -> list[str]:
    """Pick a few of each group's `top_markers` to draw, raised ones first.

    A feature that nearly repeats one already picked, as neighbours on a copy-number segment do, is
    passed over.
    """
    raised_first = markers.iloc[np.argsort(markers["direction"] == "down", kind="stable")]
    candidates = raised_first.groupby("group").head(10 * per_group)
    x = values[candidates["feature"].unique()]
    z = np.nan_to_num(zscore(x.to_numpy(dtype=float)))
    z /= np.linalg.norm(z, axis=0)
    correlation = np.abs(z.T @ z)
    picked: list[int] = []
    for group in markers["group"].unique():
        limit = len(picked) + per_group
        for at in x.columns.get_indexer(candidates["feature"][candidates["group"] == group]):
            if len(picked) < limit and not (correlation[at, picked] > 0.95).any():
                picked.append(at)
    return x.columns[picked].tolist()
