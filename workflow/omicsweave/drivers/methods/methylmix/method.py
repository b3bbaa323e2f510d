"""MethylMix: methylation that predicts expression, and its states."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, Pairs, chunks, stack
from omicsweave.drivers.core.confounders import bar_cell_mixtures
from omicsweave.drivers.core.correlation import correlate
from omicsweave.drivers.methods.methylmix.beta_mixture import MAX_COMPONENTS, fit_mixtures
from omicsweave.drivers.methods.methylmix.states import mend_split_states, rank_sum_p
from omicsweave.drivers.result import Drivers, gene_table
from omicsweave.drivers.settings import MethylmixSettings
from omicsweave.errors import DataError, warn
from omicsweave.numerics.metrics import mean_of_known

#: Component means, and a state and the normals, must differ by more than this.
MIN_DIFFERENCE = 0.1
NORMALS_P = 0.01
MIN_COMPONENT_SIZE = 3
#: Against fewer normals, the rank-sum test cannot reach `NORMALS_P` in a cohort of any size.
MIN_NORMALS = 3


@checked(MethylmixSettings)
def methylmix(
    expression: Any,
    methylation: Any,
    normal_methylation: Any = None,
    *,
    tumours: pd.Index | None = None,
    covariates: pd.DataFrame | None = None,
    composition: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    **settings: Unpack[MethylmixSettings],
) -> Drivers:
    """Find genes that methylation silences, and each tumour's methylation state.

    Parameters
    ----------
    expression, methylation, normal_methylation
        Samples x features: the tumours' log expression and beta values, and the normals' beta
        values. A feature named ``GENE---suffix`` belongs to ``GENE``.
    tumours
        The rows of ``methylation`` that get a state, with or without expression; by default all.
    covariates
        Samples x columns, numeric or text, added to the regression.
    composition, genes
        As for `driver_consensus`.

    Returns
    -------
    Drivers
        ``effect`` is the slope of expression on beta. ``details`` has ``regression`` (every
        feature), ``components``, and ``classes`` and ``dm_values`` (features x tumours).

    Notes
    -----
    Gevaert, Bioinformatics 2015. Unlike the original, it refuses a component of under 3 samples
    or of one value, uses the partial r squared, and keeps genes whose states cancel in sum.
    """
    assay = Assay(methylation, "methylation", genes)
    _require_betas(assay)
    pairs = Pairs(Assay(expression, "expression", genes), assay)
    tests = correlate(pairs, covariates, "pearson", skew=False).rename(columns={"slope": "effect"})
    r = tests.pop("r")
    tests = tests.assign(r_squared=r**2, strength=r**2, concordant=r < 0, direction="any")
    strong = (tests["p_value"] < settings["max_p"]) & (r**2 > settings["min_r_squared"])
    tests["predictive"] = tests["eligible"] = strong & (r < 0)
    shown = ["gene", "feature", "effect", "r_squared", "p_value", "n", "predictive"]
    details = {"regression": tests[shown].rename(columns={"effect": "slope"})}

    if settings["states"]:
        best = tests[tests["predictive"]].sort_values(["p_value", "feature"])
        fitted = best.groupby("gene").head(settings["max_probes"] or len(best)).index.sort_values()
        samples = assay.samples if tumours is None else assay.samples[assay.samples.isin(tumours)]
        normals = _normals(normal_methylation, genes) if settings["use_normals"] else None
        found = _find_states(assay, pairs.in_other[fitted], samples.sort_values(), normals)
        details |= _state_tables(tests.loc[fitted, ["gene", "feature"]], found, samples)
        _mark_drivers(tests, fitted, found, normals is not None)
    tests = bar_cell_mixtures(tests, tests["predictive"], pairs.expression, assay, composition)
    return Drivers(gene_table(tests, settings, within=["block"]), details)


def _normals(table: Any, genes: pd.Series | None) -> Assay | None:
    if table is None:
        return None
    normals = Assay(table, "normal methylation", genes)
    if len(normals.samples) < MIN_NORMALS:
        warn(
            f"States were not compared with normal tissue, which takes {MIN_NORMALS} samples; "
            f"there are {len(normals.samples)}. Every predictive gene is listed."
        )
        return None
    _require_betas(normals)
    return normals


def _require_betas(assay: Assay) -> None:
    lowest = np.fmin.reduce(assay.values, axis=None, initial=0)
    highest = np.fmax.reduce(assay.values, axis=None, initial=1)
    if lowest < 0 or highest > 1:
        raise DataError(
            f"Block '{assay.name}' holds {lowest if lowest < 0 else highest:g}. MethylMix needs "
            "beta values, from 0 to 1: convert M-values with 2^M / (1 + 2^M)."
        )


def _find_states(
    assay: Assay, features: np.ndarray, samples: pd.Index, normals: Assay | None
) -> dict[str, np.ndarray]:
    parts = []
    for rows in chunks(len(features), len(samples), cells=60_000) or [slice(0, 0)]:
        beta = assay.take(features[rows], samples)
        mixtures = fit_mixtures(beta, min_gap=MIN_DIFFERENCE, min_size=MIN_COMPONENT_SIZE)
        reference = normals.named(assay.features[features[rows]]) if normals else None
        values, p = _state_values(beta, mixtures.component, reference)
        component = mixtures.component.copy()
        for row, k in enumerate(np.count_nonzero(~np.isnan(mixtures.a), axis=1)):
            if k > 1 and not np.isnan(values[row, 0]):
                component[row] = mend_split_states(beta[row], component[row], values[row, :k])
        parts.append(vars(mixtures) | {"component": component, "dm_value": values, "p_value": p})
    return stack(parts)


@np.errstate(invalid="ignore")
def _state_values(
    beta: np.ndarray, component: np.ndarray, normals: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return features x 3: each component's DM value, and its p-value against the normals."""
    members = [np.where(component == k, beta, np.nan) for k in range(MAX_COMPONENTS)]
    means = np.column_stack([mean_of_known(values, 1) for values in members])
    if normals is None:
        return means, np.full(means.shape, np.nan)
    p = np.column_stack([rank_sum_p(values, normals) for values in members])
    difference = means - mean_of_known(normals, 1)[:, None]
    return difference * ((p < NORMALS_P) & (np.abs(difference) > MIN_DIFFERENCE)) + 0.0, p


def _state_tables(
    names: pd.DataFrame, found: dict[str, np.ndarray], samples: pd.Index
) -> dict[str, pd.DataFrame]:
    component, a, b = found["component"], found["a"], found["b"]
    cells = np.nonzero(~np.isnan(a))
    sizes = np.column_stack([(component == k).sum(axis=1) for k in range(MAX_COMPONENTS)])
    components = names.iloc[cells[0]].reset_index(drop=True)
    components = components.assign(
        component=cells[1] + 1,
        a=a[cells],
        b=b[cells],
        weight=found["weight"][cells],
        mean=(a / (a + b))[cells],
        n=sizes[cells],
        dm_value=found["dm_value"][cells],
        p_value=found["p_value"][cells],
        log_likelihood=found["log_likelihood"][cells[0]],
    )

    def by_sample(values: np.ndarray) -> pd.DataFrame:
        index = pd.Index(names["feature"], name="feature")
        columns = samples.sort_values().rename(None)
        return pd.DataFrame(np.where(component < 0, np.nan, values), index, columns)

    dm_values = np.take_along_axis(found["dm_value"], component, axis=1)
    return {
        "components": components,
        "classes": by_sample(component + 1).astype("Int8"),
        "dm_values": by_sample(dm_values.round(6)),
    }


def _mark_drivers(
    tests: pd.DataFrame, fitted: pd.Index, found: dict[str, np.ndarray], with_normals: bool
) -> None:
    """Add the number of states to ``tests`` and, given normals, the direction of the change."""
    counts = np.count_nonzero(~np.isnan(found["a"]), axis=1)
    tests["n_components"] = pd.Series(counts, fitted, dtype="Int8")
    if not with_normals:
        return
    hyper, hypo = (found["dm_value"] > 0).any(axis=1), (found["dm_value"] < 0).any(axis=1)
    tests.loc[fitted, "direction"] = np.select([hyper == hypo, hyper], ["any", "hyper"], "hypo")
    tests["eligible"] = tests.index.isin(fitted[hyper | hypo])
    if len(fitted) and not (found["p_value"] < NORMALS_P).any():
        warn(
            f"No state differs from the normals at p < {NORMALS_P}, so no gene is listed. If "
            "there are very few normals, set `use_normals: false`."
        )
