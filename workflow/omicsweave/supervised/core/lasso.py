"""The lasso on all features of all blocks, with the covariates unpenalised."""

from collections.abc import Sequence

import numpy as np

from omicsweave.numerics.classifiers import log_loss
from omicsweave.numerics.penalised import TOLERANCE, Path, Penalty, linear_path, multinomial_path
from omicsweave.supervised.core.data import Training
from omicsweave.supervised.core.linear_models import LinearClassifier

#: Strengths as shares of the largest useful one, and the steps tried beyond the best.
RELATIVE_GRID, PATIENCE = np.geomspace(1, 0.01, 24), 3
#: Inner folds only rank the strengths, which needs less precision than the coefficients do.
TUNING_TOLERANCE = 1e-5
#: Keeps a covariate's coefficient finite where it separates the classes.
COVARIATE_RIDGE = 1e-3


class Lasso:
    """Standardised features (divisor n), with penalty factors that sum to their number."""

    def __init__(self, training: Training) -> None:
        self.blocks = training.data.inputs
        self.y, self.measured = training.y, training.values is not None
        parts = [np.ones((1, len(self.y))), *(x.T for x in self.blocks.values())]
        self.xt = np.concatenate(parts, out=np.empty((sum(map(len, parts)), len(self.y))))
        self.means = np.r_[0, self.xt[1:].mean(axis=1)]
        self.xt -= self.means[:, None]
        spreads = np.sqrt(np.einsum("ij,ij->i", self.xt, self.xt) / len(self.y))
        self.scales = np.where(spreads > 1e-12, spreads, 1.0)
        self.xt /= self.scales[:, None]
        free, columns = training.data.covariates.shape[1], len(self.xt) - 1
        l1 = np.r_[0, np.full(columns - free, columns / (columns - free)), np.zeros(free)]
        fixed = np.r_[1e-9, np.zeros(columns - free), np.full(free, COVARIATE_RIDGE / len(self.y))]
        self.penalty = Penalty(l1, np.zeros_like(l1), fixed)

    def path(self, rows: np.ndarray | None = None, tolerance: float = TOLERANCE) -> Path:
        """Start a path on all samples, or on some."""
        if self.measured:
            rows = np.arange(len(self.y)) if rows is None else rows
            return linear_path(self.xt, self.y[:, 0], rows, self.penalty, tolerance)
        if rows is None:
            return multinomial_path(self.xt, self.y, self.penalty, tolerance)
        return multinomial_path(self.xt.take(rows, axis=1), self.y[rows], self.penalty, tolerance)

    def classifier(self, beta: np.ndarray) -> LinearClassifier:
        """Return a path's coefficients on the scale of the features."""
        beta = (self._per_class(beta) / self.scales).T
        ends = np.cumsum([x.shape[1] for x in self.blocks.values()])[:-1]
        weights = dict(zip(self.blocks, np.split(beta[1:], ends), strict=True))
        return LinearClassifier(weights, beta[0] - self.means @ beta)

    def tune(
        self,
        inner: Sequence[tuple[np.ndarray, np.ndarray]],
        grid: Sequence[float] | np.ndarray | None = None,
    ) -> tuple[LinearClassifier, float, list[LinearClassifier]]:
        """Return the lasso of least cross-validated deviance, its strength and its inner fits.

        A ``grid`` of falling strengths is tried to its end, the default until the deviance turns.
        """
        whole = self.path()
        strengths = whole.entry * RELATIVE_GRID if grid is None else np.asarray(grid)
        paths = [self.path(train, TUNING_TOLERANCE) for train, _ in inner]
        # Above every path's entry nothing changes, so one such strength stands for all.
        strengths = strengths[max(np.sum(strengths >= max(path.entry for path in paths)) - 1, 0) :]
        truth = np.concatenate([self.y[test] for _, test in inner])

        def deviance(betas: Sequence[np.ndarray]) -> float:
            used = np.any(betas, axis=(0, 1))
            xt, folds = self.xt[used], zip(betas, inner, strict=True)
            fitted = np.hstack([beta[:, used] @ xt[:, test] for beta, (_, test) in folds])
            if self.measured:
                return float(np.sum((fitted.T - truth) ** 2) / truth.var())
            return log_loss(self._per_class(fitted).T, truth)

        step, least, refits = 0, np.inf, ()
        for at, betas in enumerate(zip(*(path.follow(strengths) for path in paths), strict=True)):
            if (loss := deviance(betas)) < least - 1e-9 or not at:
                step, least, refits = at, loss, betas
            elif grid is None and at - step >= PATIENCE:
                break
        *_, beta = whole.follow(strengths[: step + 1])
        return self.classifier(beta), float(strengths[step]), list(map(self.classifier, refits))

    def _per_class(self, rows: np.ndarray) -> np.ndarray:
        """Give the first of two classes its row of zeros."""
        return np.vstack([np.zeros_like(rows), rows]) if len(rows) < self.y.shape[1] else rows
