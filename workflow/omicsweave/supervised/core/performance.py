"""Score held-out predictions, with intervals from resampling patients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.numerics.censored import kaplan_meier
from omicsweave.numerics.metrics import (
    classification_measures,
    confidence_bins,
    mean_of_known,
    regression_measures,
    wilson_interval,
)
from omicsweave.numerics.survival_metrics import horizon_measures, weighted_concordance

DRAWS = 1000
#: Measures that are not a share of successes.
NO_SHARES = ("brier", "calibration_error", "r_squared", "spearman", "rmse", "mae")
COMPARED = ("accuracy", "balanced_accuracy", "auc", "concordance", "r_squared", "spearman")
SMALLEST_SUBGROUP = 10
#: Survival is judged at a time if this many patients had the event by then, and outlived it.
FEWEST_AT_HORIZON = 5
#: In cross-validation any two patients help to predict each other, which up to doubles the variance
#: of a score. So each counts as this much of an independent test patient.
CROSS_VALIDATED_WORTH = 0.5
Key = tuple[str, int | None]
ENDS = ["estimate", "lower", "upper"]


@dataclass(frozen=True)
class Forecasts:
    """One model's held-out predictions."""

    #: ``model`` for the method's own, else ``alternative``, ``block``, ``block_and_covariates``
    #: or ``covariates``.
    role: str
    #: Repeats x samples x classes (one column for a value, several for a risk); NaN if unjudged.
    values: np.ndarray
    #: Repeats x samples.
    calls: np.ndarray

    @property
    def judged(self) -> np.ndarray:
        """Which samples have a prediction in every repeat."""
        return ~np.isnan(self.values).any(axis=(0, 2))


@dataclass(frozen=True)
class Truth:
    """The samples' outcomes, as in a `Study`."""

    codes: np.ndarray
    classes: Sequence[str] = ()
    time: np.ndarray | None = None
    values: np.ndarray | None = None
    times: Sequence[float] = ()


def can_judge(time: np.ndarray, event: np.ndarray, horizon: float) -> bool:
    """Say whether enough patients had the event by a time, and enough outlived it."""
    return bool(min(np.sum(event[time <= horizon]), np.sum(time > horizon)) >= FEWEST_AT_HORIZON)


@dataclass(frozen=True)
class Evaluation:
    """Several models' predictions of the same samples, with the truth. The method's comes first."""

    name: str
    samples: pd.Index
    truth: Truth
    groups: np.ndarray
    #: Repeats x samples.
    folds: np.ndarray
    models: Mapping[str, Forecasts]


class Scorer:
    """Tabulates an evaluation. All models meet the same resampled cohorts, so they are paired.

    Each draw weighs the patients at random (the Bayesian bootstrap) and scores one repeat, so an
    interval holds both the luck of the cohort and the luck of the folds.
    """

    def __init__(self, evaluation: Evaluation, seed: int) -> None:
        self.evaluation, self.truth = evaluation, evaluation.truth
        self.own_name, self.own = next(iter(evaluation.models.items()))
        patient = np.unique(evaluation.groups, return_inverse=True)[1]
        repeats, n = evaluation.folds.shape
        draws = (DRAWS if n <= 2000 else DRAWS // 4) // repeats + 1
        rng = np.random.default_rng(seed)
        self.worth = CROSS_VALIDATED_WORTH if np.ptp(evaluation.folds) else 1.0
        weights = rng.gamma(self.worth, size=(repeats, draws, patient.max() + 1))
        weights[:, 0] = 1
        self.weights = weights[:, :, patient]
        # Two models that differ on one patient would differ in every draw. So each comparison
        # gains two imagined patients, one in favour of either model.
        self.imagined = rng.laplace(size=(repeats, draws)) * (np.arange(draws) > 0)
        self._scored: dict[tuple[str, bytes], dict[Key, np.ndarray]] = {}

    def tables(self, subgroups: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return the tables of performance, comparison, subgroups and any calibration."""
        paired = ["model_estimate", "baseline_estimate", "difference", "lower", "upper"]
        layouts: dict[str, tuple[Iterator[Any], list[str] | None]] = {
            "performance": (self._performance(), None),
            "comparison": (self._comparison(), ["baseline", "role", "measure", "samples", *paired]),
        }
        columns = ["variable", "level", "measure", "samples", *ENDS]
        layouts["subgroups"] = self._subgroups(subgroups), columns
        if self.truth.classes:
            columns = ["confidence", "accuracy", "lower", "upper", "samples"]
            layouts["calibration"] = self._calibration(), columns
        if (time := self.truth.time) is not None:
            columns = ["time", "predicted", "observed", "lower", "upper", "samples"]
            layouts["calibration"] = self._survival_calibration(time), columns
            layouts["horizons"] = self._horizons(time), ["model", "role", "time", "measure", *ENDS]
        tables = {key: pd.DataFrame(rows, columns=names) for key, (rows, names) in layouts.items()}
        for table in tables.values():
            table.insert(0, "evaluation", self.evaluation.name)
        return tables

    def _patients(self, kept: np.ndarray) -> int:
        return len(np.unique(self.evaluation.groups[kept]))

    def _measure(
        self, model: Forecasts, repeat: int, kept: np.ndarray, weights: np.ndarray
    ) -> dict[Key, np.ndarray]:
        truth, values, weights = self.truth, model.values[repeat, kept], weights[:, kept]
        if truth.classes:
            calls = model.calls[repeat, kept]
            return classification_measures(weights, truth.codes[kept], values, calls)
        if truth.values is not None:
            return regression_measures(weights, truth.values[kept], values[:, 0])
        assert truth.time is not None
        outcome = (truth.time[kept], truth.codes[kept])
        return {("concordance", None): weighted_concordance(weights, *outcome, values[:, 0])}

    def _draws(self, name: str, kept: np.ndarray) -> dict[Key, np.ndarray]:
        """Return repeats x draws for each measure; the first draw is the cohort itself."""
        if (key := (name, kept.tobytes())) not in self._scored:
            model = self.evaluation.models[name]
            each = [self._measure(model, r, kept, w) for r, w in enumerate(self.weights)]
            self._scored[key] = {m: np.array([one[m] for one in each]) for m in each[0]}
        return self._scored[key]

    def _interval(self, key: Key, draws: np.ndarray, kept: np.ndarray) -> tuple[float, ...]:
        (measure, of_class), (estimate, lower, upper) = key, _summarise(draws)
        if measure in NO_SHARES:
            return estimate, lower, upper
        # Resampling cannot show errors that a small sample happens to lack; Wilson's bound can.
        whole = of_class is None or measure == "auc"
        patients = self._patients(kept if whole else kept & (self.truth.codes == of_class))
        low, high = map(float, wilson_interval(estimate, max(patients, 1) * self.worth))
        return estimate, min(lower, low), max(upper, high)

    def _performance(self) -> Iterator[dict[str, Any]]:
        for name, model in self.evaluation.models.items():
            if not (kept := model.judged).any():
                continue
            by_fold = self._fold_means(model, kept)
            for key, draws in self._draws(name, kept).items():
                measure, of_class = key
                if of_class is not None and model is not self.own:
                    continue
                yield {
                    "model": name,
                    "role": model.role,
                    "measure": measure,
                    "class": None if of_class is None else self.truth.classes[of_class],
                    **dict(zip(ENDS, self._interval(key, draws, kept), strict=True)),
                    "sd_over_repeats": draws[:, 0].std(ddof=1) if len(draws) > 1 else np.nan,
                    "mean_over_folds": by_fold[key],
                    "chance": self._chance(key, kept),
                    "samples": int(kept.sum()),
                }

    def _fold_means(self, model: Forecasts, kept: np.ndarray) -> dict[Key, float]:
        each = [
            self._measure(model, r, kept, (folds == np.unique(folds)[:, None]).astype(float))
            for r, folds in enumerate(self.evaluation.folds)
        ]
        return {
            key: float(mean_of_known(np.concatenate([one[key] for one in each]), 0))
            for key in each[0]
        }

    def _chance(self, key: Key, kept: np.ndarray) -> float:
        """Return what the best guess without data scores."""
        sizes = np.bincount(self.truth.codes[kept])
        guesses = {"accuracy": sizes.max() / sizes.sum(), "auc": 0.5, "concordance": 0.5}
        guesses |= {"r_squared": 0.0, "spearman": 0.0}
        return (guesses | {"balanced_accuracy": 1 / np.count_nonzero(sizes)}).get(key[0], np.nan)

    def _comparison(self) -> Iterator[tuple]:
        for name, model in self.evaluation.models.items():
            kept = model.judged & self.own.judged
            if model is self.own or not kept.any():
                continue
            ours, theirs = self._draws(self.own_name, kept), self._draws(name, kept)
            doubt = self.imagined / self._patients(kept)
            for key in (key for key in ours if key[0] in COMPARED and key[1] is None):
                both = ours[key][:, 0].mean(), theirs[key][:, 0].mean()
                difference = _summarise(ours[key] - theirs[key] + doubt)
                yield name, model.role, key[0], int(kept.sum()), *both, *difference

    def _subgroups(self, subgroups: pd.DataFrame) -> Iterator[tuple]:
        for variable, column in subgroups.reindex(self.evaluation.samples).items():
            for level in sorted(column.dropna().unique(), key=str):
                kept = (column == level).to_numpy(bool, na_value=False) & self.own.judged
                if SMALLEST_SUBGROUP <= (n := int(kept.sum())) < len(kept):
                    for key, draws in self._draws(self.own_name, kept).items():
                        if key[0] in COMPARED and key[1] is None:
                            yield variable, str(level), key[0], n, *self._interval(key, draws, kept)

    def _calibration(self) -> Iterator[tuple]:
        kept = self.own.judged
        calls = self.own.calls[:, kept]
        confidence = np.take_along_axis(self.own.values[:, kept], calls[:, :, None], 2).ravel()
        right, bins = (calls == self.truth.codes[kept]).ravel(), confidence_bins(confidence)
        for inside in (bins == b for b in np.unique(bins)):
            accuracy = right[inside].mean()
            ends = wilson_interval(accuracy, inside.mean() * self._patients(kept))
            yield confidence[inside].mean(), accuracy, *ends, inside.sum() / len(calls)

    def _judged_times(self, time: np.ndarray) -> list[tuple[int, float]]:
        """List the times that these samples can judge, each with its column of the forecasts."""
        times = enumerate(self.truth.times, 1)
        return [
            (at, horizon) for at, horizon in times if can_judge(time, self.truth.codes, horizon)
        ]

    def _horizons(self, time: np.ndarray) -> Iterator[tuple]:
        for name, model in self.evaluation.models.items():
            if model.role not in ("model", "covariates") or not (kept := model.judged).all():
                continue
            for at, horizon in self._judged_times(time):
                each = [
                    horizon_measures(weights, time, self.truth.codes, values[:, at], horizon)
                    for weights, values in zip(self.weights, model.values, strict=True)
                ]
                for measure in each[0]:
                    ends = self._interval(
                        (measure, None), np.array([e[measure] for e in each]), kept
                    )
                    yield name, model.role, horizon, measure, *ends

    def _survival_calibration(self, time: np.ndarray) -> Iterator[tuple]:
        event = self.truth.codes
        for at, horizon in self._judged_times(time):
            predicted = self.own.values[:, :, at].mean(axis=0)
            bins = confidence_bins(predicted, int(np.clip(event.sum() // 25, 3, 5)))
            for inside in (bins == b for b in np.unique(bins)):
                curve = kaplan_meier(time[inside], event[inside])
                seen = curve.loc[curve["time"] <= horizon, "survival"].to_numpy().min(initial=1.0)
                # Wilson's interval, on Peto's effective number, holds at a survival of 0 or 1 too.
                beyond = np.sum(time[inside] > horizon)
                size = min(beyond / seen, inside.sum()) if beyond else event[inside].sum()
                ends = wilson_interval(seen, max(size, 1))
                yield horizon, predicted[inside].mean(), seen, *ends, int(inside.sum())


def _summarise(draws: np.ndarray) -> tuple[float, float, float]:
    """Return the `ENDS` of repeats x draws."""
    estimate = float(draws[:, 0].mean())
    lower, upper = np.quantile(draws[:, 1:], [0.025, 0.975])
    return estimate, min(lower, estimate), max(upper, estimate)
