"""Combine what each block says of a sample into one prediction, whichever blocks it has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from omicsweave.numerics.classifiers import (
    KernelRidge,
    Linear,
    fit_blend,
    fit_discriminant,
    fit_kernel_ridge,
    fit_logistic,
    fit_ridge,
    fit_stacking,
    softmax,
    times_each,
)
from omicsweave.supervised.core.data import COVARIATES, Data, Training

SHRINKAGE = 0.2
KERNEL_WIDTH, KERNEL_RIDGE, KERNEL_POINTS = 1.0, 0.1, 1000
STACKING_RIDGE = 2.0
#: The share of new values that the interval of a prediction holds.
COVERAGE = 0.95
COVARIATE_RIDGE = 1.0
#: With this many samples that have all of a set of blocks, only they weigh its members.
ENOUGH_COMPLETE = 40


@dataclass(frozen=True)
class Reading:
    """What one block says of some samples; zeros for those that lack it."""

    #: Samples x components.
    components: np.ndarray
    #: Members x samples x classes: each member's support for each class.
    evidence: np.ndarray


@dataclass(frozen=True)
class Reader:
    """One block's linear maps, to its components and to each member's evidence."""

    components: Linear
    members: Mapping[str, Linear]

    def __call__(self, x: np.ndarray, present: np.ndarray) -> Reading:
        maps = [self.components, *self.members.values()]
        terms = zip(times_each(x.__matmul__, *(m.weights for m in maps)), maps, strict=True)
        components, *evidence = ((term + m.offset) * present[:, None] for term, m in terms)
        return Reading(components, np.stack(evidence))


@dataclass(frozen=True)
class Trial:
    """An inner fold: readings of all training samples, by readers fitted on ``train`` alone."""

    train: np.ndarray
    test: np.ndarray
    readings: Mapping[str, Reading]


@dataclass(frozen=True)
class Pool:
    """The model for samples with one set of blocks."""

    blocks: Sequence[str]
    #: Members that read the blocks' joined components.
    discriminant: Linear
    kernel: KernelRidge | None
    #: One weight for each block's members, in order, then the discriminant's and the kernel's.
    weights: np.ndarray
    #: For a measurement: the size of error that `COVERAGE` of the held-out samples stayed under.
    margin: float = 0.0

    def evidence(self, readings: Mapping[str, Reading], rows: np.ndarray) -> np.ndarray:
        """Return members x rows x classes."""
        joined = _joined(readings, self.blocks, rows)
        together = self.discriminant(joined)
        curved = self.kernel(joined) if self.kernel else np.zeros_like(together)
        own = [readings[name].evidence[:, rows] for name in self.blocks]
        return np.concatenate([*own, [together, curved]])


@dataclass(frozen=True)
class Committee:
    """A reader for each block, and a pool for each set of blocks that a sample may have."""

    readers: Mapping[str, Reader]
    pools: Sequence[Pool]
    log_prior: np.ndarray

    def read(self, data: Data) -> dict[str, Reading]:
        """Apply each block's reader."""
        blocks = data.inputs
        present = {**data.present, COVARIATES: np.ones(len(data), dtype=bool)}
        return {
            name: reader(blocks[name], present[name])
            for name, reader in self.readers.items()
            if name in blocks and blocks[name].shape[1]
        }

    def pool_for(self, blocks: Iterable[str]) -> Pool | None:
        """Return the largest pool that needs no other block than these."""
        at_hand = set(blocks)
        usable = [pool for pool in self.pools if at_hand.issuperset(pool.blocks)]
        return max(usable, key=lambda pool: len(pool.blocks), default=None)

    def scores(self, data: Data) -> tuple[np.ndarray, np.ndarray]:
        """Return samples x classes log odds, and the `Pool.margin` that goes with each sample."""
        readings = self.read(data)
        scores, margins = np.tile(self.log_prior, (len(data), 1)), np.full(len(data), np.inf)
        for pattern, rows in data.patterns().items():
            if pool := self.pool_for(readings.keys() & {*pattern, COVARIATES}):
                scores[rows] += np.tensordot(pool.weights, pool.evidence(readings, rows), 1)
                margins[rows] = pool.margin
        return scores, margins

    def predict(self, data: Data) -> np.ndarray:
        """Return samples x classes probabilities."""
        return softmax(self.scores(data)[0])

    def _contrast(self, scores: np.ndarray) -> np.ndarray:
        """Drop what all classes share, which moves no probability."""
        return scores - scores.mean(axis=-1, keepdims=True)

    def slopes(self) -> dict[str, np.ndarray]:
        """Return features x classes: how the log odds move with each feature, given all blocks.

        The kernel member enters by its best linear approximation.
        """
        pool = max(self.pools, key=lambda pool: len(pool.blocks))
        joined = pool.weights[-2] * pool.discriminant.weights
        if pool.kernel:
            points = pool.kernel.points
            linear = np.linalg.lstsq(points - points.mean(axis=0), pool.kernel(points))[0]
            joined = joined + pool.weights[-1] * linear
        weights, slopes = iter(pool.weights), {}
        for name in pool.blocks:
            reader = self.readers[name]
            own, joined = np.split(joined, [len(reader.components.offset)])
            total = reader.components.weights @ own
            total += sum(next(weights) * member.weights for member in reader.members.values())
            slopes[name] = self._contrast(total)
        return slopes

    def importance(self, data: Data) -> dict[str, np.ndarray]:
        """Return how far one standard deviation of each feature in ``data`` moves the log odds."""
        blocks, importance = data.inputs, {}
        for name, slopes in self.slopes().items():
            x = blocks[name]
            count = data.present.get(name, np.ones(len(x))).sum()
            spread = np.sqrt(np.einsum("ij,ij->j", x, x) / max(count - 1, 1))
            importance[name] = np.linalg.norm(slopes, axis=1) * spread
        return importance

    def member_weights(self, data: Data) -> pd.DataFrame:
        """Tabulate each member's share of the say, for samples that have every block."""
        pool, readings = max(self.pools, key=lambda pool: len(pool.blocks)), self.read(data)
        evidence = pool.evidence(readings, np.arange(len(data)))
        say = pool.weights * self._contrast(evidence).std(axis=(1, 2))
        names = [(name, member) for name in pool.blocks for member in self.readers[name].members]
        linear = "discriminant" if len(self.log_prior) > 1 else "linear"
        names += [("(joined)", linear), ("(joined)", "kernel")]
        table = pd.DataFrame(names, columns=["block", "member"])
        return table.assign(weight=say / (say.sum() or 1.0))


@dataclass(frozen=True)
class Regressor(Committee):
    """A committee for a measurement. Its one "class" is the value, and ``log_prior`` the mean."""

    def predict(self, data: Data) -> np.ndarray:
        """Return samples x 1 values."""
        return self.scores(data)[0]

    def columns(self, data: Data) -> dict[str, np.ndarray]:
        """Return each sample's value, and the interval that should hold the true one."""
        scores, margins = self.scores(data)
        value = scores[:, 0]
        return {"predicted": value, "lower": value - margins, "upper": value + margins}

    def _contrast(self, scores: np.ndarray) -> np.ndarray:
        return scores


def likely_patterns(blocks: Sequence[str], seen: Iterable[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """List the sets of blocks to be ready for: of up to four blocks all, else the likeliest."""
    sizes = range(1, len(blocks) + 1) if len(blocks) <= 4 else (1, 2, len(blocks) - 1, len(blocks))
    return {*seen, *(subset for size in sizes for subset in combinations(blocks, size))}


def fit_committee(
    training: Training,
    readers: Mapping[str, Reader],
    trials: Sequence[Trial],
    patterns: Iterable[tuple[str, ...]],
    *,
    kernel: bool,
) -> Committee:
    """Fit a pool for each pattern of blocks, weighing its members on the trials' held-out samples.

    Covariates join each pool as one more member. Each block also gets a pool without them.
    """
    patterns = {tuple(name for name in pattern if name in readers) for pattern in patterns} - {()}
    assays = patterns | {(name,) for name in readers}
    if training.data.covariates.shape[1]:
        everyone = np.arange(len(training.data))
        readers = {**readers, COVARIATES: _covariate_reader(training, everyone)}
        trials = [_with_covariates(trial, training) for trial in trials]
    readings = Committee(readers, (), training.log_prior).read(training.data)
    pools = [p for each in sorted(assays) for p in _pools(training, readings, trials, each, kernel)]
    pools.sort(key=lambda pool: tuple(pool.blocks))
    return (Committee if training.values is None else Regressor)(readers, pools, training.log_prior)


def _covariate_reader(training: Training, rows: np.ndarray) -> Reader:
    x = training.data.covariates
    if training.values is None:
        odds = fit_logistic(x[rows], training.y[rows], COVARIATE_RIDGE)
        member = {"logistic": Linear(odds.weights, odds.offset - training.log_prior)}
    else:
        member = {"linear": fit_ridge(x[rows], training.y[rows], COVARIATE_RIDGE)}
    return Reader(Linear(np.zeros((x.shape[1], 0)), np.zeros(0)), member)


def _with_covariates(trial: Trial, training: Training) -> Trial:
    x = training.data.covariates
    reading = _covariate_reader(training, trial.train)(x, np.ones(len(x), dtype=bool))
    return Trial(trial.train, trial.test, {**trial.readings, COVARIATES: reading})


def _pools(
    training: Training,
    readings: Mapping[str, Reading],
    trials: Sequence[Trial],
    assays: tuple[str, ...],
    kernel: bool,
) -> Iterator[Pool]:
    """Yield the pool of some assays with any covariates, and for one assay also that without."""
    blocks = (*assays, COVARIATES) if COVARIATES in readings else assays
    has = np.column_stack([training.data.present[name] for name in assays])
    complete, y = np.asarray(has.all(axis=1)), training.y
    judged = complete if complete.sum() >= ENOUGH_COMPLETE else np.asarray(has.any(axis=1))

    def unweighted(read: Mapping[str, Reading], rows: np.ndarray, kernel: bool) -> Pool:
        widths = [read[name].components.shape[1] for name in assays]
        seen = np.repeat(has[rows], widths, axis=1)
        x = _joined(read, blocks, rows)
        if training.values is None:
            discriminant = fit_discriminant(x, y[rows], SHRINKAGE, seen)
        else:
            discriminant = fit_ridge(x, y[rows], SHRINKAGE * np.sum(x**2) / x.shape[1] + 1e-100)
        points = rows[complete[rows]]
        points = points[:: -(-len(points) // KERNEL_POINTS) or 1]
        curved = None
        if kernel and len(points) > training.n_classes:
            x = _joined(read, blocks, points)
            curved = fit_kernel_ridge(x, y[points], KERNEL_WIDTH, KERNEL_RIDGE)
        return Pool(blocks, discriminant, curved, np.empty(0))

    held_out = [trial.test[judged[trial.test]] for trial in trials]
    evidence = np.concatenate(
        [
            unweighted(trial.readings, trial.train, kernel).evidence(trial.readings, rows)
            for trial, rows in zip(trials, held_out, strict=True)
        ],
        axis=1,
    )
    weighed = {blocks: _weigh(training, np.concatenate(held_out), evidence)}
    if len(assays) == 1 and blocks != assays:
        # The covariates' one member stands before the two that read the joined components.
        weighed[assays] = _weigh(training, np.concatenate(held_out), np.delete(evidence, -3, 0))
    curved = kernel and any(weights[-1] > 0 for weights, _ in weighed.values())
    final = unweighted(readings, np.arange(len(y)), curved)
    for read, (weights, margin) in weighed.items():
        yield Pool(read, final.discriminant, final.kernel if weights[-1] else None, weights, margin)


def _weigh(training: Training, rows: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the `Pool.weights` and `Pool.margin` that suit the evidence on held-out ``rows``."""
    # A patient's samples are one witness, so the ridge grows with their number.
    ridge = STACKING_RIDGE * len(rows) / len(np.unique(training.groups[rows]))
    if training.values is None:
        return fit_stacking(evidence, training.y[rows], training.log_prior, ridge), 0.0
    centred = training.values[rows] - training.log_prior
    weights = fit_blend(evidence[:, :, 0], centred, ridge)
    errors = np.abs(centred - weights @ evidence[:, :, 0])
    return weights, float(np.quantile(errors, min(COVERAGE * (1 + 1 / len(rows)), 1.0)))


def _joined(readings: Mapping[str, Reading], blocks: Sequence[str], rows: np.ndarray) -> np.ndarray:
    return np.hstack([readings[name].components[rows] for name in blocks])
