"""The ensemble's members for one block: its components, ridges on all features and one on few."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from omicsweave.numerics.classifiers import Linear, fit_ridge, ridge_solver, times_each
from omicsweave.numerics.svd import noise_edge
from omicsweave.supervised.core.committee import Committee, Reader, Reading, Trial, fit_committee
from omicsweave.supervised.core.data import Training
from omicsweave.supervised.core.reduction import (
    EXACT_SIZE,
    Reduced,
    is_wide,
    reduce_block,
    row_products,
    spectrum,
)
from omicsweave.supervised.settings import MemberSettings

#: The threshold moves so that a signature has no fewer and no more features than these.
SIGNATURE_SIZES = (3, 300)
#: Ridge penalties, in units of a sample's mean squared length. The firm one finds a signal on the
#: block's main axes, and the light one a signal beside them.
RIDGE, LIGHT_RIDGE = 3.0, 0.5
DENSE = {"all features": RIDGE, "all features, lightly penalised": LIGHT_RIDGE}


class Ensemble:
    """Training samples with their inner folds and decomposed blocks, which outcomes can share."""

    def __init__(
        self, training: Training, rng: np.random.Generator, settings: MemberSettings
    ) -> None:
        self.inner = training.inner_splits(rng)
        least = max(training.y.shape[1] - 1, 1)
        self.blocks = {
            name: _Members(x, training.data.present[name], self.inner, least, settings)
            for name, x in training.data.blocks.items()
        }

    def fit(
        self, training: Training, patterns: Iterable[tuple[str, ...]], *, kernel: bool = True
    ) -> Committee:
        """Fit every block's members, and pool them for samples with each of the ``patterns``."""
        # Over its share, a class's indicator estimates a likelihood ratio: small classes are heard.
        y = training.y / np.exp(training.log_prior) if training.values is None else training.y
        readers, readings = {}, {}
        for name, block in self.blocks.items():
            readers[name], readings[name] = block.fit(y)
        if training.values is not None:
            self._add_lasso(training, readers, readings)
        trials = [
            Trial(train, test, {name: each[i] for name, each in readings.items()})
            for i, (train, test) in enumerate(self.inner)
        ]
        return fit_committee(training, readers, trials, patterns, kernel=kernel)

    def _add_lasso(
        self, training: Training, readers: dict[str, Reader], readings: dict[str, list[Reading]]
    ) -> None:
        """Give each block its part of one lasso on all of them, as a further member."""
        from omicsweave.supervised.core.lasso import Lasso  # Classes need no compiler.

        lasso, _, refits = Lasso(training).tune(self.inner)
        for name, x in training.data.blocks.items():
            has = training.data.present[name]
            mean, weights = x[has].mean(axis=0), lasso.weights[name]
            members = {**readers[name].members, "lasso": Linear(weights, -mean @ weights)}
            readers[name] = replace(readers[name], members=members)
            for i, refit in enumerate(refits):
                part = (x @ refit.weights[name] - mean @ refit.weights[name]) * has[:, None]
                evidence = np.concatenate([readings[name][i].evidence, [part]])
                readings[name][i] = replace(readings[name][i], evidence=evidence)


class _Subset:
    """The leading components and the ridges of some samples, as maps from a block's scores."""

    def __init__(self, block: "_Members", rows: np.ndarray) -> None:
        self.rows, self.scores, self.wide = rows, block.reduced.scores, block.wide
        centred, total = self.scores[rows], block.variances.sum()
        self.mean = centred.mean(axis=0)
        centred -= self.mean
        if self.wide:
            products = centred.take(rows, axis=1)
            products -= products.mean(axis=1, keepdims=True)
        else:
            products = row_products(centred.T)
        self.solvers = [ridge_solver(products, share * total) for share in DENSE.values()]
        squares, axes = spectrum(products, block.settings["max_components"])
        edge = block.variances.mean() * noise_edge(len(rows), len(block.variances)) ** 2
        rank = max(np.sum(squares > edge), block.least_components)
        # Rounding leaves samples that are all alike with a trace of variance.
        scales = np.sqrt(len(rows) / squares[0]) * (squares[0] > 1e-10 * total)
        scales /= np.sqrt(squares[:rank]) if self.wide else 1.0
        self.leading = self._map(axes[:, :rank] * scales)

    def _map(self, weights: np.ndarray) -> Linear:
        if self.wide:
            own, weights = weights, np.zeros((len(self.mean), weights.shape[1]))
            weights[self.rows] = own
        return Linear(weights, -self.mean @ weights)

    def maps(self, centred: np.ndarray) -> list[Linear]:
        """Return the components, then the ridges for an outcome that is 0 in the other samples."""
        pull = centred[self.rows] if self.wide else self.scores.T @ centred
        return [self.leading, *(self._map(solve(pull)) for solve in self.solvers)]


class _Members:
    """One block, reduced once, so that each inner fold refits in few dimensions.

    A wide block's scores are the products of its samples, and its fits weigh samples.
    """

    def __init__(
        self,
        x: np.ndarray,
        present: np.ndarray,
        inner: Sequence[tuple[np.ndarray, np.ndarray]],
        least_components: int,
        settings: MemberSettings,
    ) -> None:
        self.x, self.present, self.settings = x, present, settings
        self.least_components, self.wide = least_components, is_wide(x)
        self.variances = np.maximum(np.einsum("ij,ij->j", x, x) / max(present.sum() - 1, 1), 1e-100)
        if self.wide:
            self.reduced = Reduced(row_products(x), x.T.__matmul__)
        else:
            self.reduced = Reduced(x, np.asarray) if x.shape[1] <= EXACT_SIZE else reduce_block(x)
        subsets = (np.flatnonzero(present), *(train[present[train]] for train, _ in inner))
        #: All samples that have the block, then each inner fold's, if there are any to learn from.
        self.subsets = {i: _Subset(self, rows) for i, rows in enumerate(subsets) if len(rows) > 1}
        self.n_folds = len(inner)

    def fit(self, y: np.ndarray) -> tuple[Reader, list[Reading]]:
        """Return the reader fitted on all samples, and every sample as read by each inner fold."""
        centred = [_centred_on(y, subset.rows) for subset in self.subsets.values()]
        contrasts = (each / np.maximum(np.linalg.norm(each, axis=0), 1e-100) for each in centred)
        pulls = times_each(self.x.T.__matmul__, *contrasts)
        nothing = Reading(np.zeros((len(y), 1)), np.zeros((len(DENSE) + 1, *y.shape)))
        readings, has = [nothing] * self.n_folds, self.present[:, None]
        for (i, subset), outcome, pull in zip(self.subsets.items(), centred, pulls, strict=True):
            maps, (chosen, few) = subset.maps(outcome), self._signature(subset.rows, y, pull)
            if i:
                components, *dense = (each(subset.scores) for each in maps)
                evidence = np.stack([*dense, few(self.x[:, chosen])])
                readings[i - 1] = Reading(components * has, evidence * has)
            else:
                reader = self._reader(maps, chosen, few)
        return reader, readings

    def _reader(self, maps: list[Linear], chosen: np.ndarray, few: Linear) -> Reader:
        """Turn maps from the scores, and one from the ``chosen`` features, into maps from all."""
        weights = times_each(self.reduced.back, *(each.weights for each in maps))
        components, *dense = map(Linear, weights, (each.offset for each in maps))
        signature = Linear(np.zeros((self.x.shape[1], len(few.offset))), few.offset)
        signature.weights[chosen] = few.weights
        return Reader(components, dict(zip(DENSE, dense, strict=True)) | {"signature": signature})

    def _signature(
        self, rows: np.ndarray, y: np.ndarray, pull: np.ndarray
    ) -> tuple[np.ndarray, Linear]:
        """Return the features that mark the outcome, and a ridge that favours the stronger ones."""
        z = np.abs(pull).max(axis=1) / np.sqrt(self.variances)
        falling = np.r_[np.sort(z)[::-1], 0]
        highest, lowest = falling[np.minimum(SIGNATURE_SIZES, len(z))]
        # The margin keeps a tie at the top, as among the genes of one segment, in the signature.
        excess = z - np.clip(self.settings["signature_threshold"], lowest, highest) + 1e-6
        chosen = np.flatnonzero(excess > 0)
        x = self.x.T[chosen].take(rows, axis=1).T * excess[chosen]
        fitted = fit_ridge(x, y[rows], RIDGE * x.var(axis=0).sum() + 1e-100)
        return chosen, Linear(fitted.weights * excess[chosen, None], fitted.offset)


def _centred_on(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the outcome, centred within ``rows`` and 0 elsewhere."""
    centred = np.zeros_like(y)
    centred[rows] = y[rows] - y[rows].mean(axis=0)
    return centred
