"""iGC: Welch's test of expression in altered tumours against the others."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import stdtr

from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, Pairs, stack
from omicsweave.drivers.core.calls import DIRECTIONS, calls_assay
from omicsweave.drivers.core.confounders import Adjusted
from omicsweave.drivers.core.groups import centred, group_moments
from omicsweave.drivers.result import Drivers, gene_table, reasons
from omicsweave.drivers.settings import IgcSettings

STATES = {"gain": 1, "neutral": 0, "loss": -1}


@checked(IgcSettings)
def igc(
    expression: Any,
    calls: Any = None,
    *,
    copy_number: Any = None,
    covariates: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    **settings: Unpack[IgcSettings],
) -> Drivers:
    """Test whether often gained or lost genes are expressed differently where they are altered.

    Parameters
    ----------
    expression, calls
        Tumours x genes: log expression, and calls from -2 to 2, of which the sign is used.
    copy_number
        Without ``calls``, the log ratios from which they are derived.
    covariates
        Samples x columns, numeric or text, that are first regressed out of expression.
    genes
        The symbol of each feature that is not named by one.

    Returns
    -------
    Drivers
        ``effect`` is the difference in mean expression; the p-value is two-sided.

    Notes
    -----
    Lai et al., BMC Bioinformatics 2017. Unlike the original, it counts calls of 2 and -2, and a
    constant gene or a direction without genes does not end the run.
    """
    assay = calls_assay(calls, copy_number, genes, settings)
    adjusted = Adjusted.of(Assay(expression, "expression", genes), covariates)
    pairs = Pairs(adjusted.expression, assay)
    states = stack([_state_moments(pairs, rows) for rows in pairs.chunks()])
    names, tests = pairs.names, []
    for direction, threshold in (("gain", settings["gain_prop"]), ("loss", settings["loss_prop"])):
        tested = states[f"{direction}_share"] > threshold
        moments = {name: column[tested] for name, column in states.items()}
        tests.append(names[tested].assign(**_welch(moments, direction, settings["reference"])))
    table = adjusted.charge(pd.concat(tests, ignore_index=True))
    signed = settings["concordant_only"]
    ranked = gene_table(table, settings, concordant_only=signed, control_union=signed)
    shares = {"gained_in": settings["gain_prop"], "lost_in": settings["loss_prop"]}
    return Drivers(ranked, facts={name: f"{100 * share:g}%" for name, share in shares.items()})


def _state_moments(pairs: Pairs, rows: slice) -> dict[str, np.ndarray]:
    y = pairs.expression.take(pairs.in_expression[rows], pairs.samples)
    sign = np.sign(pairs.other.take(pairs.in_other[rows], pairs.samples))
    seen = ~np.isnan(y)
    y, level = centred(y)
    columns = {"level": level}
    for state, code in STATES.items():
        member = sign == code
        columns[f"{state}_share"] = np.count_nonzero(member, axis=1) / len(pairs.samples)
        moments = group_moments(y, member & seen)
        columns |= zip((f"{state}_n", f"{state}_mean", f"{state}_squares"), moments, strict=True)
    return columns


def _pooled(moments: dict[str, np.ndarray], states: list[str]) -> tuple[np.ndarray, ...]:
    """Return the size, the mean and the variance of the mean of several states together."""
    sizes = np.array([moments[f"{state}_n"] for state in states])
    means = np.nan_to_num([moments[f"{state}_mean"] for state in states])
    size = sizes.sum(axis=0)
    mean = (sizes * means).sum(axis=0) / size
    between = (sizes * (means - mean) ** 2).sum(axis=0)
    squares = sum(moments[f"{state}_squares"] for state in states) + between
    return size, mean, squares / (size - 1) / size


@np.errstate(divide="ignore", invalid="ignore")
def _welch(moments: dict[str, np.ndarray], direction: str, reference: str) -> dict[str, Any]:
    others = [s for s in STATES if s != direction] if reference == "rest" else ["neutral"]
    n1, m1, a = _pooled(moments, [direction])
    n0, m0, b = _pooled(moments, others)
    few = (n1 < 2) | (n0 < 2)
    constant = a + b <= 1e-26 * (m1 - m0) ** 2
    t = np.where(few | constant, np.nan, (m1 - m0) / np.sqrt(a + b))
    df = (a + b) ** 2 / (a**2 / (n1 - 1) + b**2 / (n0 - 1))
    return {
        "direction": direction,
        "effect": m1 - m0,
        "p_value": 2 * stdtr(df, -np.abs(t)),
        "t": t,
        "strength": np.abs(t),
        "concordant": DIRECTIONS[direction] * (m1 - m0) > 0,
        **{f"{state}_share": moments[f"{state}_share"] for state in STATES},
        **{f"{state}_mean": moments[f"{state}_mean"] + moments["level"] for state in STATES},
        "reason": reasons(
            {"under 2 tumours in a group": few, "constant expression in both groups": constant}
        ),
    }
