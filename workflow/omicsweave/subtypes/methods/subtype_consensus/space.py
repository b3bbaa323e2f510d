"""The blocks' principal components, weighed by what recurs and what other blocks share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from omicsweave.numerics.spectral import leading_eigen
from omicsweave.numerics.svd import noise_edge, top_eigen
from omicsweave.subtypes.core.affinity import gram_distances
from omicsweave.subtypes.core.components import Components, inner_products, join
from omicsweave.subtypes.core.views import View
from omicsweave.subtypes.methods.subtype_consensus.splits import best_cuts

RANK = 15
JOINT_RANK = 22
#: Standard scores are held within this limit, so that a few wild values make no component.
CLIP = 3.0
#: The worth of a component that no other block shares; that of a fully shared one is 1 more.
UNSHARED = 0.1
#: The gain of a cut (see `best_cuts`) at which a component counts in full, shared or not.
CLEAR_CUT = 0.3
#: A cut that sets off a smaller share of the samples shows a group, not a partition.
SMALLEST_SIDE = 0.08
#: A block has full weight from this much evidence, or from that of the best block.
ENOUGH = 0.3
RIDGE = 0.3
ECHO_Z = 4.0


@dataclass(frozen=True)
class Kernel:
    """One block, as the inner products of its samples with those of a core of the cohort."""

    name: str
    #: Where its rows and its columns stand among all the samples, rising.
    rows: np.ndarray
    core: np.ndarray
    products: np.ndarray
    n_features: int
    #: As in `View`.
    coarse: bool
    discrete: bool

    @classmethod
    def of(cls, view: View, core: np.ndarray) -> "Kernel":
        """Take the products of a block's clipped standard scores."""
        x, inside = _tamed(view), np.isin(view.rows, core)
        products = x @ (x if inside.all() else x[inside]).T
        places = view.rows, view.rows[inside]
        return cls(view.name, *places, products, x.shape[1], view.coarse, view.discrete)

    @cached_property
    def distances(self) -> np.ndarray:
        """The squared distances within the core."""
        return gram_distances(self.products[np.searchsorted(self.rows, self.core)])

    def among(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of those ``samples`` that the core has, and their `distances`."""
        _, places, own = np.intersect1d(samples, self.core, return_indices=True)
        return places, self.distances[own].take(own, axis=1)

    def alignment(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the block's variance along each column of scores, as a z-score under shuffling."""
        given, squared = self.among(rows)
        if len(given) < 3:
            return np.zeros(scores.shape[1])
        axes = scores[given] - scores[given].mean(axis=0)
        axes /= np.linalg.norm(axes, axis=0) + 1e-12
        products = inner_products(squared)
        np.fill_diagonal(products, 0)
        spread = np.sqrt(2 * np.mean(products**2)) + 1e-12
        return np.einsum("ij,ij->j", axes, products @ axes) / spread

    def components(self, fitted: np.ndarray) -> Components | None:
        """Learn axes from the ``fitted`` samples alone, and place all the samples on them."""
        columns = np.flatnonzero(np.isin(self.core, fitted))
        if len(columns) < 3:
            return None
        own = np.searchsorted(self.rows, self.core[columns])
        products = self.products.take(columns, axis=1).astype(float)
        products -= products[own].mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        values, vectors = leading_eigen(products[own], min(RANK, self.n_features, len(own) - 1))
        if not (real := values > max(1e-5 * values[0], 1e-9)).any():
            return None
        placed = products @ (vectors[:, real] / values[real])
        return Components(self.rows, placed, np.sqrt(values[real]), self.n_features, len(own))


def _tamed(view: View) -> np.ndarray:
    """Return a block's clipped standard scores, scaled so that noise keeps its usual edge."""
    x = view.centred().astype(np.float32)
    if (gaps := np.isnan(x)).any():
        x[gaps] = 0
        x /= np.sqrt(np.maximum(1 - gaps.mean(axis=1, keepdims=True), 0.1))
    np.clip(x, -CLIP, CLIP, out=x)
    x -= x.mean(axis=0)
    variances = np.einsum("ij,ij->j", x, x, dtype=float) / len(x)
    x *= noise_edge(*x.shape) / (np.sqrt(len(x) * variances.max()) + np.sqrt(variances.sum()))
    return x


@dataclass(frozen=True)
class Space:
    """Axes learnt from some samples, with all n samples placed on them."""

    n: int
    fitted: np.ndarray
    parts: dict[str, Components]
    kernels: dict[str, Kernel]

    @classmethod
    def fit(cls, kernels: Sequence[Kernel], fitted: np.ndarray, n: int) -> "Space":
        """Learn from the samples at the positions ``fitted``, which lie in the kernels' core."""
        parts = {kernel.name: part for kernel in kernels if (part := kernel.components(fitted))}
        return cls(n, fitted, parts, {kernel.name: kernel for kernel in kernels})

    def without(self, name: str) -> "Space":
        """Return the space of the other blocks."""
        return replace(self, parts={key: part for key, part in self.parts.items() if key != name})

    def own(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the fitted samples that have a block, and their scores in it."""
        part = self.parts[name]
        inside = np.isin(part.rows, self.fitted)
        return part.rows[inside], part.scores[inside]

    @cached_property
    def shared(self) -> dict[str, np.ndarray]:
        """Per block, the share of each component that the others predict in a left-out sample."""
        filled = {name: np.zeros((self.n, len(p.sizes))) for name, p in self.parts.items()}
        for name, part in self.parts.items():
            filled[name][part.rows] = part.vectors * np.sqrt(part.sizes / part.sizes[0])
        shares = {}
        for name in self.parts:
            rows, y = self.own(name)
            others = [scores[rows] for other, scores in filled.items() if other != name]
            errors = left_out_errors(np.hstack(others), y, RIDGE) if others else y
            shares[name] = np.clip(1 - np.sum(errors**2, axis=0) / np.sum(y**2, axis=0), 0, 1)
        return shares

    @cached_property
    def cut(self) -> dict[str, np.ndarray]:
        """Per block, how clearly each component falls in two, from 0 to 1."""
        gains = {name: best_cuts(self.own(name)[1], SMALLEST_SIDE)[1] for name in self.parts}
        # In a block of a few levels, any one common feature makes a clean cut.
        counted = [name for name in gains if not self.kernels[name].coarse] or list(gains)
        return {n: (n in counted) * np.clip(gain / CLEAR_CUT, 0, 1) for n, gain in gains.items()}

    def worth(self, name: str) -> np.ndarray:
        """Return what each of a block's components counts for."""
        return UNSHARED + np.maximum(self.shared[name], self.cut[name])

    @cached_property
    def weighted(self) -> dict[str, Components]:
        """Per block, its denoised components, each scaled by its worth.

        Square roots of their sizes keep the first few from drowning the rest.
        """
        weighted = {}
        for name, part in self.parts.items():
            share = part.denoised().sizes / part.sizes.sum() * self.worth(name)
            share *= max(self.weights[name], 0.01)
            weighted[name] = replace(part, sizes=np.sqrt(share * part.n_features * part.n_fitted))
        return weighted

    def echo(self, name: str) -> float:
        """Return the clearest cut in another block that this one, however faintly, also follows."""
        clearest = 0.0
        for other in self.parts.keys() - {name}:
            if (clear := self.cut[other] > 0.1).any():
                rows, scores = self.own(other)
                follows = self.kernels[name].alignment(rows, scores[:, clear]) > ECHO_Z
                clearest = max(clearest, (follows * self.cut[other][clear]).max())
        return clearest

    @cached_property
    def weights(self) -> dict[str, float]:
        """Each block's weight, from 0 to 1.

        Its evidence is the sum, over its components, of how far each recurs times its worth.
        The first counts for little unless it falls in two: alone, it is one gradient. A block
        whose components are lost in its noise still counts if it has an `echo`.
        """
        evidence = {}
        for name, part in self.parts.items():
            worth = self.worth(name)
            worth[0] *= max(UNSHARED, self.cut[name][0])
            evidence[name] = float(recurring(part) @ worth)
            if evidence[name] < ENOUGH:
                evidence[name] += self.echo(name)
        enough = min(ENOUGH, max(evidence.values()))
        return {name: min(1.0, e / enough) if enough else 1.0 for name, e in evidence.items()}

    @cached_property
    def dimensions(self) -> int:
        """How many components stand above the noise."""
        return sum(int(np.count_nonzero(recurring(part))) for part in self.parts.values())

    @cached_property
    def joint(self) -> np.ndarray:
        """Samples x the leading components of the weighted, joined blocks."""
        joined = join(list(self.weighted.values()), self.n)
        joined -= joined[self.fitted].mean(axis=0)
        values, axes = top_eigen(joined[self.fitted].T @ joined[self.fitted], JOINT_RANK)
        return joined @ axes[:, values > 1e-8 * values[0]]

    @cached_property
    def reined(self) -> np.ndarray:
        """`joint` with its far points drawn in, so that a few cannot claim a centre of k-means."""
        lengths = np.linalg.norm(self.joint, axis=1, keepdims=True)
        return self.joint / np.maximum(lengths / np.median(lengths[self.fitted]).clip(1e-12), 1)


def recurring(part: Components) -> np.ndarray:
    """Return the squared cosine expected between each axis and the true one (Paul, 2007)."""
    n, p = part.n_fitted, part.n_features
    rest = np.maximum(part.sizes**2 - n - p, 0)
    spike = (rest + np.sqrt(np.maximum(rest**2 - 4 * n * p, 0))) / (2 * n) + 1e-12
    # Noise passes its edge by a few per cent now and then.
    real = part.sizes > 1.03 * noise_edge(n, p)
    return real * np.clip((1 - p / n / spike**2) / (1 + p / n / spike), 0, 1)


def left_out_errors(x: np.ndarray, y: np.ndarray, ridge: float) -> np.ndarray:
    """Return each sample's error in a ridge regression of the columns of y fitted without it."""
    x = x - x.mean(axis=0)
    solved = np.linalg.solve(x.T @ x + ridge * np.eye(x.shape[1]), x.T)
    leverage = np.einsum("ij,ji->i", x, solved) + 1 / len(x)
    return (y - y.mean(axis=0) - x @ (solved @ y)) / np.maximum(1 - leverage, 1e-6)[:, None]
