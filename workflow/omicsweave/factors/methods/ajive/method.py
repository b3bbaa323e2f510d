"""Angle-based joint and individual variation explained."""

from dataclasses import dataclass
from itertools import combinations
from typing import Unpack

import numpy as np
import pandas as pd

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, warn
from omicsweave.factors.core.linear import Centred
from omicsweave.factors.core.nulls import PILOT_DRAWS, random_direction_null, wedin_angles
from omicsweave.factors.core.spectrum import Spectrum
from omicsweave.factors.result import Factors
from omicsweave.factors.settings import AjiveSettings
from omicsweave.numerics.svd import truncated_svd

DEFAULT_SKIP = 1
#: The most components per block that are chosen automatically.
MAX_RANK = 150
#: A ratio of neighbouring singular values that a smoothly falling spectrum does not show.
CLEAR_GAP = 1.15
#: A share of the variance too small to move a block's rank for.
NEGLIGIBLE = 1e-3
#: These draws settle a direction one standard deviation from the Wedin cutoff: five of its errors.
WEDIN_PILOT = 100


@checked(AjiveSettings)
def ajive(blocks: Blocks, *, seed: int = 1, **settings: Unpack[AjiveSettings]) -> Factors:
    """Split each block into a joint part, a part of its own, and noise (Feng et al. 2018).

    Two or more complete blocks, samples x features. Features are centred, not scaled.

    Returns
    -------
    Factors
        Scores of unit length. Loadings are least-squares fits, so their product is J + I.

    Notes
    -----
    The Wedin bound draws random directions and the final check uses the Euclidean norm, as the
    paper and mvlearn do and the R package does not.
    """
    data = Centred(blocks, "aJIVE")
    table = _initial_ranks(data, settings)
    joint_rank, partial = settings["joint_rank"], settings["partial"]
    signal = table["initial_rank"].tolist()
    if joint_rank is not None and not 0 <= joint_rank <= min(signal):
        raise DataError(
            f"`joint_rank` is {joint_rank}; with initial ranks {signal} choose 0 to {min(signal)}."
        )
    split = _Split(data, signal, table["threshold"].tolist(), settings["resamples"], seed)
    everyone = tuple(range(len(signal)))
    split.share(everyone, joint_rank)
    if partial or (partial is None and joint_rank is None and not split.structure):
        for size in range(len(signal) - 1, 1, -1):
            for subset in combinations(everyone, size):
                split.share(subset, None)
    own = [split.remainder((b,), b) for b in everyone]
    axes = np.hstack([split.axes, *own])
    structure = split.structure + [(b,) for b in everyone for _ in range(own[b].shape[1])]
    member = data.membership(structure)
    loadings = [np.zeros((x.shape[1], len(structure))) for x in data.x]
    for x, block, on in zip(data.x, loadings, member, strict=True):
        block[:, on] = x.T @ np.linalg.pinv(axes[: data.n, on]).T

    table["individual_rank"] = [block.shape[1] for block in own]
    details = {"ranks": table, "scree": data.scree(signal), **split.tables()}
    facts = {
        "joint_rank": structure.count(everyone),
        "initial_ranks": dict(zip(data.names, signal, strict=True)),
        "individual_ranks": dict(zip(data.names, table["individual_rank"], strict=True)),
        **split.cutoffs,
    }
    return data.result(axes, loadings, structure, details, facts)


def _initial_ranks(data: Centred, settings: AjiveSettings) -> pd.DataFrame:
    rows = []
    given = data.per_block("ranks", settings["ranks"]), data.per_block("skip", settings["skip"])
    for name, spectrum, rank, skipped in zip(data.names, data.spectra, *given, strict=True):
        limit, rule = _largest_rank(spectrum), "given"
        if rank is None:
            skipped = DEFAULT_SKIP if skipped is None else skipped
            rank, rule = _choose_rank(name, spectrum, skipped, settings["noise_check"])
        elif not 1 <= rank <= limit:
            raise DataError(f"`ranks` is {rank} for block '{name}'; choose 1 to {limit}.")
        values = np.concatenate([[np.inf], spectrum.values, [0.0]])
        row = {"block": name, "initial_rank": rank, "chosen_by": rule}
        row |= {f"rank_at_skip_{s}": spectrum.profile_rank(s) for s in range(3)}
        rows.append(row | {"threshold": values[rank : rank + 2].mean()})
    return pd.DataFrame(rows)


def _largest_rank(spectrum: Spectrum) -> int:
    """Leave a component for the noise, unless the block has none at all."""
    n, p = spectrum.x.shape
    return max(1, spectrum.rank - (spectrum.rank >= min(n - 1, p)))


def _choose_rank(name: str, spectrum: Spectrum, skip: int, noise_check: bool) -> tuple[int, str]:
    rank = min(max(spectrum.profile_rank(skip), 1), _largest_rank(spectrum))
    if noise_check:
        clean = spectrum.noise_rank(min(MAX_RANK, max(rank, 40)))
        if clean is not None and _overrules(clean, rank, spectrum.values):
            return clean, "noise check"
    if rank > MAX_RANK:
        warn(
            f"The profile likelihood gives block '{name}' a rank of {rank}; {MAX_RANK} was used. "
            "Read the scree plot and set `ranks`."
        )
        return MAX_RANK, "limit"
    return rank, "profile likelihood"


def _overrules(clean: int, profile: int, values: np.ndarray) -> bool:
    """Say whether the profile cut lies deep in the noise, or misses a plain edge of the signal."""
    if clean == profile or 2 * clean < profile:
        return clean != profile
    last, following = values[clean - 1 : clean + 1]
    return last > CLEAR_GAP * following and last**2 > NEGLIGIBLE * (values @ values)


@dataclass
class _Split:
    """Takes shared directions out of the blocks, one set of blocks at a time."""

    data: Centred
    ranks: list[int]
    thresholds: list[float]
    resamples: int
    seed: int

    def __post_init__(self) -> None:
        self.axes = self.data.no_axes()
        self.structure: list[tuple[int, ...]] = []
        self.directions: list[tuple] = []
        self.nulls: dict[str, np.ndarray] = {"random": np.empty(0), "wedin": np.empty(0)}
        self.cutoffs: dict[str, float] = {}
        self._remainders: dict[tuple[int, bytes], np.ndarray] = {}
        self._angles: dict[tuple[int, int], np.ndarray] = {}

    def remainder(self, subset: tuple[int, ...], b: int) -> np.ndarray:
        """Return orthonormal axes for the signal of block ``b`` that no larger set shares."""
        larger = np.flatnonzero(self.data.membership(self.structure)[list(subset)].all(axis=0))
        if (key := (b, larger.tobytes())) not in self._remainders:
            self._remainders[key] = self._signal_without(b, self.axes[:, larger])
        return self._remainders[key]

    def _signal_without(self, b: int, taken: np.ndarray) -> np.ndarray:
        data = self.data
        taken = taken @ np.linalg.inv(np.linalg.qr(taken[: data.n], mode="r"))
        values, vectors = data.spectra[b].leading(self.ranks[b], taken[: data.n])
        keep = values >= self.thresholds[b] * (1 - 1e-12)
        axes = data.block_axes(b, vectors[:, keep] / values[keep])
        return axes - taken @ (taken[: data.n].T @ axes[: data.n])

    def share(self, subset: tuple[int, ...], rank: int | None) -> None:
        """Keep the directions in which the signals of these blocks agree."""
        n = self.data.n
        bases = [self.remainder(subset, b) for b in subset]
        widths = tuple(basis.shape[1] for basis in bases)
        if min(widths) == 0:
            return
        stacked = np.hstack(bases)
        _, values, rotation = truncated_svd(stacked[:n], min(widths))
        candidates = stacked @ (rotation / values)
        cutoffs = self._cutoffs(subset, widths, values**2) if rank is None else (np.nan, np.nan)
        if rank is None:
            # Blocks without noise agree exactly, and their Wedin bound is exact agreement too.
            rank = int(np.sum((values**2 > cutoffs[0]) & (values**2 > cutoffs[1] - 1e-9)))
        keep = np.arange(len(values)) < rank
        for b in subset:
            strength = np.linalg.norm(self.data.x[b].T @ candidates[:n], axis=0)
            keep &= strength >= self.thresholds[b]
        # A direction that narrowly missed a larger set would otherwise return in each of its parts.
        earlier = self.axes[:n, self.data.membership(self.structure)[list(subset)].any(axis=0)]
        keep &= np.sum((np.linalg.qr(earlier).Q.T @ candidates[:n]) ** 2, axis=0) < 0.5
        self.axes = np.hstack([self.axes, candidates[:, keep]])
        self.structure += [subset] * int(keep.sum())
        names = "+".join(self.data.names[b] for b in subset)
        for j, value in enumerate(values):
            status = "shared" if keep[j] else "dropped" if j < rank else "not shared"
            self.directions.append((names, j + 1, value**2, *cutoffs, status))

    def _cutoffs(
        self, subset: tuple[int, ...], widths: tuple[int, ...], squares: np.ndarray
    ) -> tuple[float, float]:
        n_blocks = len(self.ranks)
        free = self.data.n - self.structure.count(tuple(range(n_blocks)))

        def null(draws: int) -> np.ndarray:
            return random_direction_null(free, tuple(sorted(widths)), draws, self.seed)

        if len(subset) == n_blocks:
            cutoff = float(np.percentile(random := null(self.resamples), 95))
            wedin, wedin_cutoff = self._wedin(subset, squares[squares > cutoff])
            self.nulls = {"random": random, "wedin": wedin}
            self.cutoffs = {"random_cutoff": cutoff, "wedin_cutoff": wedin_cutoff}
            return cutoff, wedin_cutoff
        # The many smaller sets share the 5%, and a few draws settle those far from the cutoff.
        random = null(PILOT_DRAWS)
        _, wedin_cutoff = self._wedin(subset, squares[squares > random.mean()])
        doubtful = np.abs(squares - random.max()) < 3 * random.std()
        if np.any(doubtful & (squares > wedin_cutoff)):
            random = null(self.resamples)
        return float(np.percentile(random, 100 - 5 / (2**n_blocks - n_blocks - 2))), wedin_cutoff

    def _wedin(self, subset: tuple[int, ...], squares: np.ndarray) -> tuple[np.ndarray, float]:
        """Return draws of the Wedin bound, and the cutoff that is to judge these ``squares``."""
        for draws in (min(WEDIN_PILOT, self.resamples), self.resamples):
            wedin = len(subset) - np.sum([self._sines(b, draws) ** 2 for b in subset], axis=0)
            cutoff = float(np.percentile(wedin, 5))
            if np.all(np.abs(squares - cutoff) >= wedin.std()):
                break
        return wedin, cutoff

    def _sines(self, b: int, draws: int) -> np.ndarray:
        if (b, draws) not in self._angles:
            values = self.data.spectra[b].values
            n, p = self.data.x[b].shape
            rng = np.random.default_rng([self.seed, b + 1])
            self._angles[b, draws] = wedin_angles(values, (n, p), self.ranks[b], draws, rng)
        return self._angles[b, draws]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return every direction that was tried, and the draws behind the joint rank."""
        columns = ["blocks", "direction", "squared_singular_value"]
        columns += ["random_cutoff", "wedin_cutoff", "status"]
        return {
            "directions": pd.DataFrame(self.directions, columns=columns),
            "null_draws": pd.DataFrame({name: pd.Series(x) for name, x in self.nulls.items()}),
        }
