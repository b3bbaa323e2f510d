"""Fit the risk model: a mean of Cox models, each weighed by its prior and its held-out likelihood.

With a hundred events, picking the penalty of best likelihood does worse than a fixed ridge. So the
prior is centred on that ridge, and only clear evidence moves the mean away from it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from omicsweave.numerics.censored import breslow
from omicsweave.numerics.penalised import INFINITE, Path, Penalty, cox_loss, cox_path
from omicsweave.supervised.core.data import COVARIATES, INNER_FOLDS, Training
from omicsweave.supervised.core.learner import Fit, Request, single_blocks
from omicsweave.supervised.core.linear_models import RiskScore
from omicsweave.supervised.core.reduction import Reduced, reduce_block

#: Penalties on the summed log likelihood, for blocks whose variances add up to 1. Their prior is
#: log-normal, around the fixed ridge and with this standard deviation in doublings.
RIDGE_GRID, FIXED_RIDGE, RIDGE_DOUBT = 2 ** np.arange(4, -8.1, -1.5), 2.0, 1.2
#: Elastic-net strengths, as shares of the largest useful one.
SPARSE_GRID = np.geomspace(0.8, 0.02, 17)
#: Prior weights beside the ridges' 1: of each elastic net, and of the covariates alone.
SPARSE_PRIOR, PLAIN_PRIOR = 0.06, 0.3
#: Each patient trains most inner folds, so their likelihood overstates the evidence this much.
OVERSTATEMENT = 2.0
#: A model with less than this share of the best one's weight is dropped, and ends its path.
LEAST_WEIGHT = 0.1
#: An elastic net chooses among this many features of each block: those of the strongest score.
SCREENED = 300
#: A ridge reads this many principal axes of each block. It would shrink later ones to little.
RIDGE_AXES = 150
TOLERANCE = 1e-5
#: Keeps a coefficient finite where a covariate's level has no events.
COVARIATE_RIDGE = 1.0


@dataclass(frozen=True)
class _Block:
    values: np.ndarray
    #: The root of its total variance.
    size: float
    #: None if no ridge is tried.
    reduced: Reduced | None

    @property
    def stretch(self) -> float:
        """The factor that gives its features a mean variance of 1."""
        return self.values.shape[1] ** 0.5 / self.size


@dataclass(frozen=True)
class _Candidate:
    log_weight: float
    mixing: float
    strength: float
    #: The coefficients and the risks of the fit to all samples, then of each inner fold's.
    betas: np.ndarray
    risks: np.ndarray


def learn(
    training: Training, request: Request, mixing: Sequence[float], times: Sequence[float]
) -> Fit:
    """Fit the model of all blocks and, if asked, its baselines."""
    data = training.data
    squares = {name: np.einsum("ij,ij->j", x, x) for name, x in data.inputs.items()}
    blocks = {
        name: _Block(
            x,
            np.sqrt(squares[name].sum() / data.present[name].sum()) or 1.0,
            reduce_block(x, RIDGE_AXES) if 0 in mixing else None,
        )
        for name, x in data.blocks.items()
    }

    def fit(reads: Sequence[str]) -> tuple[RiskScore, list[_Candidate]]:
        return _Problem(training, blocks, reads, request.rng).average(mixing, times)

    score, used = fit((*data.blocks, COVARIATES))
    rivals = single_blocks(data) + [(COVARIATES,)] * bool(data.covariates.shape[1])
    baselines = {
        reads: fit(reads)[0]
        for reads in rivals
        if request.rivals and _can_tune(training, data.only(*reads).complete)
    }
    best = max(used, key=lambda each: each.log_weight)
    penalty = best.strength if best.strength < INFINITE else None
    effects = {
        name: w[:, 0] * np.sqrt(squares[name] / len(data)) for name, w in score.weights.items()
    }
    return Fit(
        score,
        {name: np.abs(effect) for name, effect in effects.items()},
        baselines,
        sparse=all(each.mixing > 0 or each.strength == INFINITE for each in used),
        chosen={"mixing": best.mixing, "penalty": penalty},
        columns={name: {"log_hazard_ratio": effect} for name, effect in effects.items()},
    )


def _can_tune(training: Training, has: np.ndarray) -> bool:
    return len(np.unique(training.groups[has])) > INNER_FOLDS and bool(training.codes[has].any())


class _Problem:
    """The samples that have any of the blocks that a model ``reads``, and their inner folds.

    Every fit is made to all of them, then to each fold. Predictors are the covariates' axes, then
    each block's axes or screened features.
    """

    def __init__(
        self,
        training: Training,
        blocks: Mapping[str, _Block],
        reads: Sequence[str],
        rng: np.random.Generator,
    ) -> None:
        assert training.time is not None
        self.blocks = {name: block for name, block in blocks.items() if name in reads}
        has = [training.data.present[name] for name in self.blocks]
        self.rows = np.flatnonzero(np.any(has, axis=0)) if has else np.arange(len(training.data))
        some = replace(training, data=training.data.only(*{COVARIATES} & {*reads})).take(self.rows)
        self.time, self.event = training.time[self.rows], some.codes
        self.inner = some.inner_splits(rng)
        inside = np.ones((1 + len(self.inner), len(self.rows)), dtype=bool)
        for kept, (_, test) in zip(inside[1:], self.inner, strict=True):
            kept[test] = False
        # A fold's held-out samples leave before the first event. So they count for nothing in its
        # fit, and the predictors need no copy without them.
        self.outcomes = [(np.where(kept, self.time, -1.0), self.event * kept) for kept in inside]
        self.losses = cox_loss(self.time, self.event, np.stack([inside[1:] | True, inside[1:]]))
        covariates = some.data.covariates
        self.covariates = reduce_block(covariates) if covariates.shape[1] else None
        self.fixed = self.covariates.scores.T if self.covariates else covariates.T
        self.plain = self._paths([self.fixed] * len(self.outcomes), 0.0)

    def average(
        self, mixings: Sequence[float], times: Sequence[float]
    ) -> tuple[RiskScore, list[_Candidate]]:
        """Return the weighted mean of the candidates, and those that have a say in it."""
        tried = [self._judge(self.plain, np.log(PLAIN_PRIOR), 0.0, INFINITE)]
        screened = self._screen() if any(mixings) else {}
        for mixing in mixings if self.blocks else ():
            tried += self._follow(mixing, screened, max(each.log_weight for each in tried))
        top = max(each.log_weight for each in tried)
        used = [each for each in tried if each.log_weight >= top + np.log(LEAST_WEIGHT)]
        shares = np.exp([each.log_weight - top for each in used])
        shares /= shares.sum()
        weights = self._weights(used, shares, screened)
        risks = np.tensordot(shares, [each.risks for each in used], 1)
        held_out = np.empty(len(self.rows))
        for risk, (_, test) in zip(risks[1:], self.inner, strict=True):
            held_out[test] = risk[test]
        terms = {name: block.values @ weights[name][:, 0] for name, block in self.blocks.items()}
        variances = {name: float(term[self.rows].var()) for name, term in terms.items()}
        # The baseline takes held-out risks, since fitted ones are too spread out.
        distinct, hazard = breslow(self.time, self.event, np.exp(held_out.clip(-50, 50)))
        hazards = np.r_[0, hazard][np.searchsorted(distinct, times, "right")]
        return RiskScore(weights, variances, float(np.median(risks[0])), times, hazards), used

    def _screen(self) -> dict[str, np.ndarray]:
        """Return, by block, fits x features: those that each fit's own residuals point to most."""
        chosen = {}
        for name, block in self.blocks.items():
            residuals = np.zeros((len(self.outcomes), len(block.values)))
            residuals[:, self.rows] = [path.residual[0] for path in self.plain]
            # Rounding lets position settle a tie, as among the genes of one segment.
            scores = np.abs(residuals @ block.values).astype(np.float32)
            chosen[name] = np.array([_largest(each, SCREENED) for each in scores])
        return chosen

    def _paths(self, predictors: Sequence[np.ndarray], mixing: float) -> list[Path]:
        free = np.arange(len(predictors[0])) < len(self.fixed)
        ridge = free * COVARIATE_RIDGE / len(self.rows)
        penalty = Penalty(mixing * ~free, (1.0 - mixing) * ~free, ridge)
        return [
            cox_path(xt, time, event, penalty, TOLERANCE)
            for xt, (time, event) in zip(predictors, self.outcomes, strict=True)
        ]

    def _follow(
        self, mixing: float, screened: Mapping[str, np.ndarray], best: float
    ) -> Iterator[_Candidate]:
        """Yield one mixing's candidates, until their weight has fallen well under the ``best``."""
        blocks, n = self.blocks.values(), len(self.rows)
        if mixing:
            predictors = [self._screened(fit, screened) for fit in range(len(self.outcomes))]
            paths = self._paths(predictors, mixing)
            strengths = paths[0].entry * SPARSE_GRID
            priors = np.full(len(SPARSE_GRID), np.log(SPARSE_PRIOR))
        else:
            # A ridge is the same in any rotation, and on principal axes it converges at once.
            axes = (b.reduced.scores.T[:, self.rows] / b.size for b in blocks if b.reduced)
            predictors = [np.ascontiguousarray(np.vstack([self.fixed, *axes]))] * len(self.outcomes)
            paths, strengths = self._paths(predictors, mixing), RIDGE_GRID * len(blocks) / n
            priors = -0.5 * (np.log2(RIDGE_GRID / FIXED_RIDGE) / RIDGE_DOUBT) ** 2
            priors -= np.logaddexp.reduce(priors)
        before = -np.inf
        steps = zip(*(path.follow(strengths) for path in paths), strict=True)
        for strength, prior, _ in zip(strengths, priors, steps, strict=True):
            yield (made := self._judge(paths, prior, mixing, float(strength)))
            if before > made.log_weight < best + np.log(LEAST_WEIGHT):
                return
            before, best = made.log_weight, max(best, made.log_weight)

    def _screened(self, fit: int, screened: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return predictors x samples for one fit of an elastic net."""
        parts = [self.fixed]
        for name, block in self.blocks.items():
            part = block.values.T[screened[name][fit]]
            part *= block.stretch
            parts.append(part if part.shape[1] == len(self.rows) else part.take(self.rows, axis=1))
        return np.vstack(parts)

    def _judge(self, paths: list[Path], prior: float, mixing: float, strength: float) -> _Candidate:
        """Weigh fits by Verweij and van Houwelingen's cross-validated partial likelihood."""
        betas, risks = np.vstack([p.beta for p in paths]), np.vstack([p.fitted for p in paths])
        of_all, of_training = self.losses(risks[1:]).sum(axis=1)
        log_weight = prior - (of_all - of_training) / OVERSTATEMENT
        return _Candidate(log_weight, mixing, strength, betas, risks)

    def _weights(
        self, used: Sequence[_Candidate], shares: np.ndarray, screened: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Return the candidates' mean coefficients, as features x fits."""
        scaled = [(each, share * each.betas) for each, share in zip(used, shares, strict=True)]
        ridges = [betas for each, betas in scaled if not each.mixing and each.strength < INFINITE]
        nets = [betas for each, betas in scaled if each.mixing]
        weights, fits = {}, np.arange(len(self.outcomes))[:, None]
        axis = feature = len(self.fixed)
        for name, block in self.blocks.items():
            weights[name] = np.zeros((block.values.shape[1], len(fits)))
            if ridges and block.reduced:
                own = slice(axis, axis := axis + block.reduced.scores.shape[1])
                weights[name] += block.reduced.back(np.sum(ridges, axis=0)[:, own].T) / block.size
            if nets:
                own = slice(feature, feature := feature + screened[name].shape[1])
                weights[name][screened[name], fits] += np.sum(nets, axis=0)[:, own] * block.stretch
        if self.covariates:
            total = np.sum([betas[:, : len(self.fixed)] for _, betas in scaled], axis=0)
            weights[COVARIATES] = self.covariates.back(total.T)
        return weights


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the rising positions of the largest scores; among equals, the first."""
    near = np.flatnonzero(scores >= np.sort(scores)[-count:][0])
    return np.sort(near[np.argsort(-scores[near], kind="stable")[:count]])
