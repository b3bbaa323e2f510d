"""CNAmet: signal-to-noise weights of copy number and methylation, with permutation tests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from omicsweave.catalog.validate import checked
from omicsweave.drivers.core.assay import Assay, Pairs, chunks, stack
from omicsweave.drivers.core.calls import DIRECTIONS, calls_assay
from omicsweave.drivers.core.confounders import Adjusted, bar_cell_mixtures
from omicsweave.drivers.core.groups import centred
from omicsweave.drivers.core.shuffles import among_first, equal_values, shuffle_test
from omicsweave.drivers.result import Drivers, gene_table, reasons
from omicsweave.drivers.settings import CnametSettings
from omicsweave.errors import NotApplicable
from omicsweave.numerics.permutations import count_reaching

#: The expected sign of the change in expression.
BY_METHYLATION = {"hypo": 1, "hyper": -1}
#: Some genes x samples: expression, signed so that weights are positive, and one indicator or two.
Piece = tuple[np.ndarray, list[np.ndarray]]


@checked(CnametSettings)
def cnamet(
    expression: Any,
    calls: Any = None,
    methylation: Any = None,
    *,
    copy_number: Any = None,
    covariates: pd.DataFrame | None = None,
    composition: pd.DataFrame | None = None,
    genes: pd.Series | None = None,
    seed: int = 0,
    **settings: Unpack[CnametSettings],
) -> Drivers:
    """Weigh the change in expression with copy number, with methylation, and with both.

    Parameters
    ----------
    expression, calls, methylation
        Tumours x features: log expression, calls from -2 to 2, and beta values. One of the last
        two is enough. Of a gene's several probes, the most variable is used.
    copy_number, covariates, genes, composition
        As for `igc`, and the last as for `driver_consensus`.

    Returns
    -------
    Drivers
        ``effect`` is the weight, positive for a change in the expected direction; in the rows
        whose ``block`` names both assays it is the combined score. Tests are one-sided.

    Notes
    -----
    Louhimo and Hautaniemi, Bioinformatics 2011. By default p is (b + 1)/(B + 1), and genes that
    change the wrong way stay in the family of tests.
    """
    if calls is None and copy_number is None and methylation is None:
        raise NotApplicable("It needs copy number or methylation.")
    raw = Assay(expression, "expression", genes)
    adjusted = Adjusted.of(raw, covariates)
    measured = adjusted.expression
    copies = probes = None
    if calls is not None or copy_number is not None:
        assay = calls_assay(calls, copy_number, genes, settings)
        copies = Pairs(measured, assay, one_per_gene=True)
    if methylation is not None:
        probes = Pairs(measured, Assay(methylation, "methylation", genes), one_per_gene=True)

    def flagged(beta: np.ndarray, sign: int) -> np.ndarray:
        return beta < settings["hypo_below"] if sign > 0 else beta > settings["hyper_above"]

    def alone(pairs: Pairs, sign: int) -> Iterator[Piece]:
        for y, x in map(pairs.read, pairs.chunks()):
            yield sign * y, [sign * x > 0 if pairs is copies else flagged(x, sign)]

    test = partial(_test, settings, np.random.default_rng(seed))
    tables = [
        test(pairs.names, way, alone(pairs, sign))
        for pairs, ways in ((copies, DIRECTIONS), (probes, BY_METHYLATION))
        if pairs is not None
        for way, sign in ways.items()
    ]
    if copies is not None and probes is not None:
        partner, complete = probes.beside(copies.other), probes.samples.isin(copies.samples)
        both = np.flatnonzero(partner >= 0)

        def together(sign: int) -> Iterator[Piece]:
            for rows in chunks(len(both), len(complete)):
                y, beta = (values[:, complete] for values in probes.read(both[rows]))
                call = copies.other.take(partner[both[rows]], probes.samples[complete])
                y[np.isnan(call)] = np.nan
                yield sign * y, [sign * call > 0, flagged(beta, sign)]

        if len(both) and complete.any():
            names = probes.names.iloc[both].assign(block=f"{copies.other.name}+methylation")
            tables += [test(names, way, together(sign)) for way, sign in DIRECTIONS.items()]
    # Only some families get extra shuffles, which must not lift their genes above the others'.
    resolution = 1 / (settings["permutations"] + 1)
    tests = adjusted.charge(pd.concat(tables, ignore_index=True))
    if probes is not None:
        among = tests["block"].str.endswith("methylation")
        tests = bar_cell_mixtures(tests, among, raw, probes.other, composition)
    ranked = gene_table(tests, settings, resolution=resolution, control_union=settings["corrected"])
    betas = f"a beta value below {settings['hypo_below']} or above {settings['hyper_above']}"
    words = [what for what, pairs in (("a gain or a loss", copies), (betas, probes)) if pairs]
    return Drivers(ranked, facts={"alterations": ", or ".join(words)})


def _observe(y: np.ndarray, flags: list[np.ndarray]) -> dict[str, np.ndarray]:
    seen = ~np.isnan(y)
    inside = np.stack(flags, axis=1) & seen[:, None]
    n, y, sizes = seen.sum(axis=1), centred(y)[0], inside.sum(axis=2)
    squares, values = np.vecdot(y, y), y[:, None] * inside
    sums = values.sum(axis=2), np.vecdot(values, values), squares[:, None]
    if not seen.all():
        y = np.take_along_axis(y, np.argsort(~seen, axis=1, kind="stable"), axis=1)
    counts = {"n": n, "sizes": sizes, "shared": inside.all(axis=1).sum(axis=1)}
    return counts | {"y": y, "squares": squares, "weights": _weight(*sums, sizes, n[:, None])}


def _test(
    settings: CnametSettings,
    rng: np.random.Generator,
    names: pd.DataFrame,
    direction: str,
    pieces: Iterable[Piece],
) -> pd.DataFrame:
    """Test one indicator, or two together."""
    found = stack([_observe(*piece) for piece in pieces])
    weights, sizes, n = found.pop("weights").T, found["sizes"].T, found["n"]
    width = found["y"].shape[1]
    reason = reasons(
        {
            "too many missing values": n < (1 - settings["max_missing"]) * width - 1e-9,
            "under 2 tumours in a group": (np.minimum(sizes, n - sizes) < 2).any(axis=0),
            "constant expression in both groups": ~np.isfinite(weights).all(axis=0),
        }
    )
    usable = pd.isna(reason)
    weights[:, ~usable] = np.nan
    coverage = found["shared"] / np.maximum(n, 1)
    synergy = coverage if settings["favour_synergy"] else np.ones(len(n))
    effect, concordant = _score(weights, synergy), (weights > 0).all(axis=0)
    null = _Null(**found, synergy=synergy, observed=effect)
    reached, shuffles = shuffle_test(null.count, ~np.isnan(effect), width, settings, rng)
    if settings["corrected"]:
        p = np.where(usable & np.isnan(effect), 1.0, (reached + 1) / (shuffles + 1))
    else:
        p = np.where(concordant, reached / shuffles, np.nan)
        reason[usable & ~concordant] = "negative weight"
    # Under shuffles, a weight has a variance of about n / (4 k (n - k)).
    z = (2 * weights * np.sqrt(sizes * (n - sizes) / np.maximum(n, 1) / len(sizes))).sum(axis=0)
    table = names.assign(
        direction=direction,
        effect=effect,
        p_value=p,
        z=z,
        n=n,
        n_altered=found["shared"],
        coverage=coverage,
        permutations=pd.array(shuffles, dtype="Int64"),
        concordant=concordant,
        strength=z,
        reason=reason,
    )
    if len(weights) == 1:
        return table
    return table.assign(copy_number_weight=weights[0], methylation_weight=weights[1])


@np.errstate(divide="ignore", invalid="ignore")
def _weight(total: Any, inside: Any, squares: Any, k: Any, n: Any) -> np.ndarray:
    """Return (m1 - m0)/(sd1 + sd0) from the flagged samples' sum and sum of squares.

    The values are centred, so the other samples' sum is minus ``total``.
    """
    total_squared, floor, spreads = total * total, 1e-13 * squares, []
    for raw, size in ((inside, k), (squares - inside, n - k)):
        deviations = raw - total_squared * (1 / size)
        deviations[deviations <= floor] = 0.0
        deviations *= 1 / (size - 1)
        spreads.append(np.sqrt(deviations, out=deviations))
    return total * (n / (k * (n - k))) / np.add(*spreads)


@np.errstate(invalid="ignore")
def _score(weights: Any, synergy: np.ndarray) -> np.ndarray:
    if len(weights) == 1:
        return weights[0]
    first, second = weights
    return np.where((first > 0) & (second > 0), (first + second) * synergy, np.nan)


@dataclass(frozen=True)
class _Null:
    """The score under shuffles.

    The flagged samples are a range of the shuffled order: the first ``sizes[0]``, and
    for a second indicator a range that overlaps it in ``shared``. So the null depends on a
    gene's flags only through their counts, and one matrix product serves many genes.
    """

    #: Genes x samples, centred, with each gene's ``n`` observed values first.
    y: np.ndarray
    squares: np.ndarray
    n: np.ndarray
    sizes: np.ndarray
    shared: np.ndarray
    synergy: np.ndarray
    observed: np.ndarray

    def count(self, active: np.ndarray, all_orders: np.ndarray) -> np.ndarray:
        reached = np.zeros(len(self.y))
        for n, alike in equal_values(self.n[active]):
            orders, ordered = among_first(all_orders, n, n), active[alike]
            ordered = ordered[np.argsort(self.sizes[ordered, 0], kind="stable")]
            for piece in chunks(len(ordered), len(orders), cells=max(250_000, 2000 * n)):
                reached[ordered[piece]] = self._reached(ordered[piece], orders)
        return reached[active]

    def _reached(self, rows: np.ndarray, orders: np.ndarray) -> np.ndarray:
        n = orders.shape[1]
        y, sizes = self.y[rows, :n], self.sizes[rows].T
        sums = [_leading_sums(y, sizes[0], orders)]
        if len(sizes) == 2:
            start = sizes[0] - self.shared[rows]
            sums.append(_leading_sums(y, start + sizes[1], orders))
            sums[1] -= _leading_sums(y, start, orders)
        reached = np.empty(len(rows))
        for part in chunks(len(rows), len(orders), cells=30_000):
            squares = self.squares[rows[part], None]
            weights = [
                _weight(*moments[:, part], squares, k[part, None], n)  # type: ignore[call-arg]
                for moments, k in zip(sums, sizes, strict=True)
            ]
            null = _score(weights, self.synergy[rows[part], None])
            reached[part] = count_reaching(self.observed[rows[part]], null, axis=1)
        return reached


def _leading_sums(y: np.ndarray, counts: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """Return 2 x genes x shuffles: the sums of y and y squared over each order's first ``counts``.

    Genes with nearly the same count share one matrix product, and add their last few values.
    """
    runs: list[list[tuple[int, np.ndarray]]] = []
    extra = 0
    for count, rows in equal_values(counts):
        extra += len(rows) * (count - runs[-1][0][0]) if runs else 0
        if not runs or extra > orders.shape[1] // 2:
            runs, extra = [*runs, []], 0
        runs[-1].append((count, rows))

    sums = np.empty((2, len(y), len(orders)))
    marks, marked = np.zeros(orders.shape), 0
    for run in runs:
        start, together = run[0][0], np.concatenate([rows for _, rows in run])
        np.put_along_axis(marks, orders[:, marked:start], 1.0, axis=1)
        marked = start
        both = np.concatenate([y[together], y[together] ** 2])
        sums[:, together] = (both @ marks.T).reshape(2, len(together), -1)
        further = orders[:, start : run[-1][0]].T.astype(np.intp, order="C")
        for count, rows in run[1:]:
            last = y[rows].take(further[: count - start], axis=1)
            sums[0, rows] += last.sum(axis=1)
            sums[1, rows] += np.einsum("gjb,gjb->gb", last, last)
    return sums
