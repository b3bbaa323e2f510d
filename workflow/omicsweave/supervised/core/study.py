"""The entrance of every supervised method: blocks, outcome and design, checked and lined up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import all_samples, as_blocks, has
from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block
from omicsweave.errors import DataError, NotApplicable, examples, warn
from omicsweave.numerics.design import is_measurement
from omicsweave.numerics.patients import patient_codes
from omicsweave.supervised.core.batches import whole_batches, with_batches
from omicsweave.supervised.core.coding import as_text
from omicsweave.supervised.core.data import Data, Training
from omicsweave.supervised.core.narrowing import narrowed
from omicsweave.supervised.core.preparation import Preparation, Samples, fit_preparation

#: Patients that a class needs: one to test on, one to tune on and one to learn from.
SMALLEST_CLASS = 3
FEWEST_EVENTS, FEWEST_MEASURED = 10, 8
#: For a continuous outcome: the quantiles that folds are stratified by, and the limits, in standard
#: deviations, at which training holds the features and the outcome.
STRATA, FEATURE_LIMIT, OUTCOME_LIMIT = 5, 3.0, 5.0
TRAIN_WORDS, TEST_WORDS = ("train", "training", "discovery"), ("test", "testing", "validation")


@dataclass(frozen=True)
class Design:
    """What is known of the samples besides their outcome. All of it is matched by sample id."""

    #: Samples x variables, numbers or text. An ordered categorical counts by its rank.
    covariates: pd.DataFrame | None = None
    #: Samples with one value here stay on one side of every split.
    patients: pd.Series | None = None
    #: ``train`` or ``test``. Test samples are scored once, by the model of all training samples.
    split: pd.Series | None = None
    #: Samples x variables, within whose levels performance is given too.
    subgroups: pd.DataFrame | None = None
    #: Each sample's batch, taken out inside each fold. A corrected `Block` brings its own.
    batches: pd.Series | None = None
    #: Whether to learn from the change within each of the ``patients``.
    paired: bool = False
    #: Samples x variables whose effects are taken out of the blocks.
    remove: pd.DataFrame | None = None
    #: ``days``, ``weeks``, ``months`` or ``years``, so that survival is given at whole years.
    time_unit: str | None = None


@dataclass(frozen=True)
class Study:
    """The samples that have an outcome and an assay, sorted by id."""

    blocks: Mapping[str, Block]
    recipe: Recipe
    design: Design
    #: Their covariates; it may have no columns.
    sheet: pd.DataFrame
    groups: np.ndarray
    is_test: np.ndarray
    #: Each sample's class, event or quantile.
    codes: np.ndarray
    #: The outcome is one of: named classes, times to an event, or measured values.
    classes: Sequence[str] = ()
    time: np.ndarray | None = None
    values: np.ndarray | None = None
    #: The times at which survival is predicted.
    times: Sequence[float] = ()

    @property
    def samples(self) -> pd.Index:
        """The samples' ids."""
        return self.sheet.index

    def some(self, rows: np.ndarray) -> Samples:
        """Describe some of the samples to a preparation."""
        patients = pd.Series(self.groups[rows], self.samples[rows])
        return Samples(self.sheet.iloc[rows], patients, self.design.remove)

    def narrowed(self, subsets: Iterable[np.ndarray]) -> "Study":
        """Drop the features that no preparation on one of these sets of samples would choose."""
        if self.design.paired or self.design.remove is not None:
            return self
        named, limit = [self.samples[rows] for rows in subsets], self.recipe.max_features
        return replace(self, blocks={n: narrowed(b, named, limit) for n, b in self.blocks.items()})

    def data(self, preparation: Preparation, rows: np.ndarray) -> Data:
        """Apply a preparation to some of the samples."""
        return preparation.apply(self.blocks, self.some(rows))

    def prepare(
        self, rows: np.ndarray, *, for_new_data: bool = False
    ) -> tuple[Preparation, Training]:
        """Fit the preparation on these samples alone, and apply it to them."""
        paired, groups = self.design.paired, self.groups[rows]
        preparation = fit_preparation(
            self.blocks, self.some(rows), self.recipe, paired=paired, for_new_data=for_new_data
        )
        if self.values is not None:
            preparation = replace(preparation, limit=FEATURE_LIMIT)
        batches = [block.batches for block in self.blocks.values() if block.batches is not None]
        return preparation, Training(
            self.data(preparation, rows),
            self.codes[rows],
            len(self.classes) or 2,
            groups,
            time=None if self.time is None else self.time[rows],
            values=None if self.values is None else _without_outliers(self.values[rows]),
            units=whole_batches(groups, (each.reindex(self.samples[rows]) for each in batches)),
        )


def _without_outliers(values: np.ndarray) -> np.ndarray:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    reach = OUTCOME_LIMIT * (high - low) / 2.56 or np.inf
    return values.clip(middle - reach, middle + reach)


def as_prepared(data: Any) -> dict[str, Block]:
    """Take prepared blocks as they are, and any other tables as blocks of plain numbers."""
    if isinstance(data, Mapping) and data and all(isinstance(b, Block) for b in data.values()):
        return dict(data)
    blocks = {}
    for name, frame in as_blocks(data).items():
        values = frame.astype(float).set_axis(frame.columns.astype(str), axis=1)
        if values.columns.has_duplicates:
            repeated = examples(values.columns[values.columns.duplicated()].unique())
            raise DataError(f"Block '{name}' repeats the features {repeated}. Rename them.")
        if np.isinf(values.to_numpy()).any():
            raise DataError(f"Block '{name}' has infinite values. Make them finite, or NaN.")
        features = pd.DataFrame(index=values.columns)
        blocks[name] = Block(name, "continuous", values.dropna(how="all"), features)
    return blocks


def label_study(data: Any, labels: pd.Series, design: Design, recipe: Recipe) -> Study:
    """Line up a study of a measurement, or else of classes."""
    if not is_measurement(labels.dropna()):
        return classification_study(data, labels, design, recipe)
    blocks, known = as_prepared(data), labels.dropna().astype(float)
    if len(odd := known.index[np.isinf(known)]):
        raise DataError(f"The label is infinite in {examples(odd)}. Make it finite, or empty.")
    samples, is_test = _split(_labelled(blocks, known, design), design)
    study = _study(blocks, samples, is_test, design, recipe, labels.name)
    values = known[samples].to_numpy()
    if (n := len(set(study.groups[~is_test]))) < FEWEST_MEASURED or not np.ptp(values[~is_test]):
        raise NotApplicable(
            f"{n} training patients have the label; predicting a measurement needs "
            f"{FEWEST_MEASURED} who differ in it."
        )
    edges = np.quantile(values[~is_test], np.linspace(0, 1, STRATA + 1)[1:-1])
    return replace(study, codes=np.searchsorted(edges, values), values=values)


def classification_study(data: Any, labels: pd.Series, design: Design, recipe: Recipe) -> Study:
    """Line up a study of classes. Samples without a label, and tiny classes, are left out."""
    if is_measurement(labels.dropna()):
        raise NotApplicable(
            "The label is a measurement, and this method predicts classes. `ensemble` predicts it."
        )
    blocks = as_prepared(data)
    samples, is_test = _split(_labelled(blocks, labels.dropna(), design), design)
    named = as_text(labels[samples])
    sizes = pd.Series(patient_codes(samples, design.patients)[~is_test])
    sizes = sizes.groupby(named[~is_test].to_numpy()).nunique()
    sizes = sizes.reindex(sorted(set(named)), fill_value=0)
    classes, tiny = sizes.index[sizes >= SMALLEST_CLASS], sizes.index[sizes < SMALLEST_CLASS]
    kept = named.isin(classes).to_numpy()
    if len(classes) < 2:
        found = examples((f"{name}: {size}" for name, size in sizes.items()), 8)
        raise DataError(
            f"Two classes with at least {SMALLEST_CLASS} training patients each are needed; the "
            f"patients per class are {found}. Merge classes, or choose another label."
        )
    if len(tiny):
        warn(
            f"Classes with fewer than {SMALLEST_CLASS} training patients were left out, and are "
            f"never predicted: {examples(tiny)} ({np.sum(~kept)} samples)."
        )
    study = _study(blocks, samples[kept], is_test[kept], design, recipe, labels.name)
    return replace(study, codes=classes.get_indexer(named[kept]), classes=list(classes))


def endpoint_studies(
    data: Any, survival: pd.DataFrame | Mapping[str, pd.DataFrame], design: Design, recipe: Recipe
) -> dict[str, Study]:
    """Line up a study of each endpoint that has events enough."""
    endpoints = {"survival": survival} if isinstance(survival, pd.DataFrame) else survival
    blocks, studies, faults = as_prepared(data), {}, {}
    for name, table in endpoints.items():
        try:
            studies[name] = survival_study(blocks, table, design, recipe)
        except NotApplicable as fault:
            faults[name] = fault
    if not studies:
        raise next(iter(faults.values()), NotApplicable("No patient has a usable time and event."))
    for name, reason in faults.items():
        warn(f"The endpoint '{name}' has no risk model. {reason}")
    return studies


def survival_study(data: Any, survival: pd.DataFrame, design: Design, recipe: Recipe) -> Study:
    """Line up a study of ``time`` and ``event``."""
    if not {"time", "event"} <= set(survival.columns):
        raise DataError("Survival needs the columns `time` and `event` (1 or 0).")
    blocks, known = as_prepared(data), survival[["time", "event"]].dropna().astype(float)
    if len(odd := known.index[(known["time"] < 0) | ~known["event"].isin([0, 1])]):
        raise DataError(f"Samples {examples(odd)} have a negative time, or an event not 0 or 1.")
    samples, is_test = _split(_with_outcome(blocks, known.index, "usable survival"), design)
    time, events = known.loc[samples, "time"].to_numpy(), known.loc[samples, "event"].to_numpy(int)
    study = _study(blocks, samples, is_test, replace(design, paired=False), recipe)
    if (n_events := len(set(study.groups[(events == 1) & ~is_test]))) < FEWEST_EVENTS:
        raise NotApplicable(
            f"{n_events} training patients had the event; a risk model needs {FEWEST_EVENTS}."
        )
    return replace(study, codes=events, time=time)


def _study(
    blocks: Mapping[str, Block],
    samples: pd.Index,
    is_test: np.ndarray,
    design: Design,
    recipe: Recipe,
    label: Any = None,
) -> Study:
    """Return a study that has yet to be given its outcome."""
    blocks = {name: with_batches(block, design.batches) for name, block in blocks.items()}
    sheet = covariate_sheet(samples, design.covariates, without=[label])
    groups = patient_codes(samples, design.patients)
    return Study(blocks, recipe, design, sheet, groups, is_test, np.zeros_like(groups))


def _labelled(blocks: Mapping[str, Block], labels: pd.Series, design: Design) -> pd.Index:
    """Return the samples with an assay and a label; if paired, of the patients with several."""
    samples = _with_outcome(blocks, labels.index, "label")
    if not design.paired:
        return samples
    by_patient = labels[samples].groupby(patient_codes(samples, design.patients))
    if by_patient.nunique().max() < 2:
        raise NotApplicable(
            "`paired` asks about the change within a patient, but no patient's samples differ in "
            "the label. Set `patient`, or leave `paired` out."
        )
    alone = by_patient.transform("size").to_numpy() < 2
    if alone.any():
        warn(f"Samples with no other of their patient were left out: {examples(samples[alone])}.")
    return samples[~alone]


def covariate_sheet(
    samples: pd.Index, covariates: pd.DataFrame | None, without: Any = ()
) -> pd.DataFrame:
    """Return the covariates of these samples, never including the outcome itself."""
    sheet = pd.DataFrame(index=samples) if covariates is None else covariates.reindex(samples)
    sheet = sheet.drop(columns=[name for name in without if name in sheet.columns])
    return sheet.set_axis(sheet.columns.astype(str), axis=1).rename_axis("sample")


def _with_outcome(blocks: Mapping[str, Block], known: pd.Index, outcome: str) -> pd.Index:
    if known.has_duplicates:
        raise DataError(f"The outcome repeats the samples {examples(known[known.duplicated()])}.")
    measured = all_samples({name: block.values for name, block in blocks.items()})
    samples = known[has(measured, known)].sort_values()
    if samples.empty:
        raise DataError(
            f"No sample has both an assay and {outcome}: the blocks have {examples(measured, 3)}, "
            f"the outcome has {examples(known, 3) or 'none'}."
        )
    return samples


def _split(samples: pd.Index, design: Design) -> tuple[pd.Index, np.ndarray]:
    """Return the samples that are on one side of the fixed split, and which are to be tested."""
    if design.split is None:
        return samples, np.zeros(len(samples), dtype=bool)
    words = design.split.reindex(samples).astype("string").str.strip().str.lower()
    train, test = (words.isin(side).to_numpy(bool) for side in (TRAIN_WORDS, TEST_WORDS))
    if len(odd := words[~train & ~test].dropna().unique()) or not train.any():
        raise DataError(
            f"The split holds {examples(odd) or 'no training sample'}. Write train or test."
        )
    if unplaced := int(np.sum(~train & ~test)):
        warn(f"{unplaced} samples are marked neither train nor test, and were left out.")
    groups = patient_codes(samples, design.patients)
    if (leaking := test & np.isin(groups, groups[train])).any():
        warn(
            f"Test samples whose patient is also in training were left out: "
            f"{examples(samples[leaking])}."
        )
    kept = train | (test & ~leaking)
    return samples[kept], test[kept]


def complete_cases(training: Training, method: str, *, warn_of_loss: bool) -> Training:
    """Keep the training samples that have every block."""
    complete = training.only(*training.data.inputs)
    if not complete.learnable:
        raise DataError(
            f"{method} trains on samples that have every block, and a training fold has "
            f"{len(complete.data)}, of {len(set(complete.codes))} class(es). Choose fewer "
            "`blocks`, or use ensemble."
        )
    if warn_of_loss and (lacking := len(training.data) - len(complete.data)):
        warn(f"{lacking} samples lack an assay: {method} predicts but cannot train on them.")
    if warn_of_loss and (lost := len(set(training.codes)) - len(set(complete.codes))):
        warn(f"{lost} class(es) have no sample with every assay, so {method} never predicts them.")
    return complete
