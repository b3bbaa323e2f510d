"""Accuracy, honesty on null data, speed and scale of the classifiers and the risk model."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import (
    Row,
    at_least,
    at_most,
    case,
    cpu_seconds,
    r_peer,
    shared,
    shared_block,
    speed_up,
)
from benchmarks.jobs import job_row, planned, stored

GBM, BREAST = ("mrna", "methylation", "protein"), ("mrna", "mirna", "protein")


def cohort(name: str, blocks: tuple[str, ...]) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Return a reference cohort's blocks and sample sheet."""
    sheet = pd.read_csv(shared(f"data/{name}/samples.tsv"), sep="\t", index_col=0)
    return {block: shared_block(name, block) for block in blocks}, sheet


@case("ensemble_accuracy")
def ensemble_accuracy() -> Iterator[Row]:
    """Cross-validate the ensemble, with its defaults, on real and simulated cohorts."""
    from omicsweave.prepare.recipe import m_values
    from omicsweave.simulate.benchmark import DESIGNS, benchmark_cohort
    from omicsweave.supervised import ensemble

    blocks, sheet = cohort("gbm_subtypes", GBM)
    blocks["methylation"] = blocks["methylation"].transform(m_values)
    scores = [ensemble(blocks, sheet["label"], seed=seed).score("accuracy") for seed in (1, 2, 3)]
    yield at_least("ensemble: accuracy on gbm_subtypes, mean of 3 seeds", np.mean(scores), 0.79)

    blocks, sheet = cohort("breast_mixomics", BREAST)
    train, test = (sheet.loc[sheet["split"] == side, "label"] for side in ("train", "test"))
    result = ensemble(blocks, train)
    yield at_least("ensemble: accuracy on breast_mixomics", result.score("accuracy"), 0.96)
    new = {name: blocks[name].loc[test.index] for name in ("mrna", "mirna")}
    right = result.model.predict(new).predictions["predicted"].eq(test).mean()
    yield at_least("ensemble: accuracy on its 70 samples without proteins", right, 0.95)

    cohorts = [benchmark_cohort(*design, seed=500 + i) for i, design in enumerate(DESIGNS)]
    scores = [ensemble(each.blocks, each.labels, repeats=2).score("accuracy") for each in cohorts]
    yield at_least("ensemble: mean accuracy on the 16 simulated designs", np.mean(scores), 0.85)


@case("diablo_published")
def diablo_published() -> Iterator[Row]:
    """Repeat the 2020 comparison's glioblastoma test, where 19 of 25 samples were right."""
    from omicsweave.catalog.method import Recipe
    from omicsweave.config.methods import METHODS
    from omicsweave.supervised import Design, diablo

    blocks, sheet = cohort("gbm_subtypes", GBM)
    preset = dict(METHODS["diablo"].presets["published"])
    preset["recipe"] = Recipe(**preset["recipe"])
    result = diablo(blocks, sheet["label"], design=Design(split=sheet["split"]), **preset)
    right = round(25 * result.score("accuracy", evaluation="test"))
    job = "diablo, as published: right among the 25 glioblastoma test samples"
    yield Row(job, str(right), "the paper: 19", target="within 2", met=abs(right - 19) <= 2)


@case("risk_concordance")
def risk_concordance() -> Iterator[Row]:
    """Cross-validate the risk model on kidney cancer, and on noise in place of its blocks."""
    from omicsweave.supervised import Design, risk_model

    blocks, sheet = cohort("kirc_survival", ("protein", "mirna", "mutation"))
    design = Design(covariates=sheet[["age", "stage"]])
    result = risk_model(blocks, sheet, design=design)
    yield at_least("risk_model: concordance on kirc_survival", result.score("concordance"), 0.775)
    losses = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = {name: block * 0 + rng.normal(size=block.shape) for name, block in blocks.items()}
        result = risk_model(noise, sheet, design=design, seed=seed)
        alone = result.score("concordance", "the covariates alone")
        losses.append(abs(alone - result.score("concordance")))
    job = "risk_model on noise: largest gap from age and stage alone, of 5 draws"
    yield at_most(job, max(losses), 0.01)


@case("supervised_null", slow=True)
def supervised_null() -> Iterator[Row]:
    """Give each of 30 patients three near-identical samples and a random outcome."""
    from omicsweave.supervised import Design, component_models, diablo, ensemble, risk_model

    runs: dict[Any, dict[str, Any]] = {ensemble: {}, risk_model: {}, diablo: {}}
    runs[component_models] = {"trees": 100, "ranks": 4, "joint_rank": 1}
    for method, options in runs.items():
        rows = []
        for seed in range(40):
            rng, patient = np.random.default_rng(seed), pd.Series(np.arange(90) // 3)
            blocks = {
                name: pd.DataFrame(
                    rng.normal(size=(30, 60))[patient] + rng.normal(0, 0.05, (90, 60))
                )
                for name in "ab"
            }
            outcome = pd.Series(rng.permutation(30)[patient] % 2)
            if method is risk_model:
                outcome = pd.DataFrame({"time": rng.exponential(size=30)[patient], "event": 1})
            design = Design(patients=patient)
            table = method(
                blocks, outcome, design=design, repeats=2, seed=seed, **options
            ).performance
            rows.append(table[table["measure"].isin(["auc", "concordance"])].iloc[0])
        table, name = pd.DataFrame(rows), method.__name__
        mean = table["estimate"].mean()
        job = f"{name} on 40 null cohorts of triplicates: mean {table['measure'].iloc[0]}"
        yield Row(job, f"{mean:.3f}", target="0.5 within 0.05", met=abs(mean - 0.5) <= 0.05)
        yield at_most(
            f"{name} there: share said to beat chance", (table["lower"] > 0.5).mean(), 0.075
        )


def _breast(blocks: tuple[str, ...]) -> dict[str, Any]:
    return stored("breast_mixomics", dict.fromkeys(blocks, "continuous"), label="label")


@case("diablo_tuning")
def diablo_tuning() -> Iterator[Row]:
    """Tune two components over 27 settings in ten folds."""
    from omicsweave.catalog.method import Recipe
    from omicsweave.supervised.core.study import Design, classification_study
    from omicsweave.supervised.methods.diablo.tuning import Rules, Tuner

    blocks, sheet = cohort("breast_mixomics", BREAST)
    labels = sheet.loc[sheet["split"] == "train", "label"]
    training = classification_study(blocks, labels, Design(), Recipe()).prepare(np.arange(150))[1]

    def tune() -> None:
        splits = training.inner_splits(np.random.default_rng(1), 10)
        tuner = Tuner(training, splits, Rules(0.1, "mixomics", "balanced"))
        for _ in range(2):
            tuner.add(tuner.best([np.array([5, 12, 25])] * 3, "full"))

    theirs = r_peer("mixomics_tune.R", ["mixOmics"], shared("data/breast_mixomics"))
    job = "diablo: tuning on breast_mixomics, 540 fits"
    yield speed_up(job, cpu_seconds(tune)[0], "mixOmics", theirs and theirs[0], 20)
    run = planned(_breast(BREAST), "diablo")
    yield job_row(run, "breast_mixomics", "mixOmics, one tuning", theirs and theirs[0])


@case("component_protocol")
def component_protocol() -> Iterator[Row]:
    """Run the 2021 protocol. Ours also cross-validates the forests, the lasso and the baselines."""
    from omicsweave.supervised import component_models

    blocks, sheet = cohort("breast_mixomics", ("mrna", "mirna"))
    options: dict[str, Any] = {"ranks": [26, 23], "joint_rank": 9, "folds": 10, "repeats": 1}
    component_models(blocks, sheet["label"], **options | {"folds": 2, "trees": 10})
    ours, _ = cpu_seconds(
        lambda: component_models(blocks, sheet["label"], ridge=0.0, lasso_splits=50, **options), 1
    )
    packages = ["ajive", "nnet", "randomForest", "glmnet", "pROC"]
    theirs = r_peer("component_protocol.R", packages, shared("data/breast_mixomics"), 50)
    job = "component_models: the published protocol on breast_mixomics"
    yield speed_up(job, ours, "R", theirs and theirs[0] + theirs[1], 5)
    run = planned(_breast(("mrna", "mirna")), "component_models")
    yield job_row(run, "breast_mixomics", "R", theirs and theirs[0] + theirs[1])


@case("penalised_paths")
def penalised_paths() -> Iterator[Row]:
    """Follow 100 lasso strengths, on the same grid and to the same tolerance as glmnet."""
    blocks, sheet = cohort("gbm_subtypes", GBM)
    codes = pd.factorize(sheet["label"], sort=True)[0]
    x = pd.concat(blocks, axis=1).loc[sheet.index].to_numpy()
    yield from _against_glmnet("multinomial lasso path, 100 x 8,788", x, codes, 0, 0.01)
    blocks, sheet = cohort("breast_mixomics", ("mrna", "mirna"))
    x = pd.concat(blocks, axis=1).loc[sheet.index].to_numpy()
    codes = (sheet["label"] == "Her2").to_numpy(int)
    yield from _against_glmnet("binomial lasso path, 220 x 384", x, codes, 0, 0.01)
    blocks, sheet = cohort("kirc_survival", ("protein", "mirna"))
    x = pd.concat([*blocks.values(), sheet["age"]], axis=1).loc[sheet.index].to_numpy()
    outcome = sheet[["time", "event"]].to_numpy(float)
    yield from _against_glmnet("Cox lasso path, 446 x 405, age unpenalised", x, outcome, 1, 0.05)


def _against_glmnet(
    job: str, x: np.ndarray, y: np.ndarray, free: int, depth: float
) -> Iterator[Row]:
    from omicsweave.numerics.kmeans import indicators
    from omicsweave.numerics.penalised import Penalty, cox_path, multinomial_path

    x, is_cox = (x - x.mean(axis=0)) / x.std(axis=0), y.ndim == 2
    factors = np.r_[np.ones(x.shape[1] - free), np.zeros(free)]
    l1 = np.r_[[] if is_cox else [0], factors / factors.mean()]
    penalty = Penalty(l1, 0 * l1, 0 * l1)

    def start() -> Any:
        if is_cox:
            return cox_path(x.T, y[:, 0], y[:, 1], penalty)
        return multinomial_path(
            np.vstack([np.ones(len(x)), x.T]), indicators(y, y.max() + 1), penalty
        )

    strengths = start().entry * np.geomspace(1, depth, 100)
    ours, path = cpu_seconds(lambda: list(start().follow(strengths)))
    family = "cox" if is_cox else "binomial" if y.max() == 1 else "multinomial"
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"x": x, "y": y, "lambda": strengths, "factors": factors}.items():
            np.savetxt(Path(folder, f"{name}.tsv"), values, "%.12g", "\t")
        theirs = r_peer("glmnet_path.R", ["glmnet"], folder, family)
        yield speed_up(job, ours, "glmnet", theirs and theirs[0], 1)
        if theirs:
            fits = (np.loadtxt(Path(folder, "beta.tsv"), ndmin=2), path[-1].T[not is_cox :])
            gap = np.std(x @ (fits[0] - fits[1])) / np.std(x @ fits[0])
            yield at_most(f"{job}: relative difference of the last fit", gap, 0.02)


def _large_cohort(n: int, widths: tuple[int, ...]) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Simulate ten factors that act on every block, and a class and a hazard that follow them."""
    rng = np.random.default_rng(1)
    factors, blocks = rng.normal(size=(n, 10)), {}
    for b, width in enumerate(widths):
        values = rng.normal(size=(width, n))
        values += rng.normal(0, 0.15, (width, 10)) @ factors.T
        blocks[f"block_{b}"] = pd.DataFrame(values.T, copy=False)
    sheet = pd.DataFrame({"label": (factors[:, :4] + rng.normal(0, 0.5, (n, 4))).argmax(axis=1)})
    sheet["time"] = rng.exponential(np.exp(-0.7 * factors[:, 0]))
    return blocks, sheet.assign(event=rng.random(n) < 0.5, age=rng.normal(60, 9, n))


@case("supervised_1000")
def supervised_1000() -> Iterator[Row]:
    """Run the two recommended methods on 1,000 patients."""
    from omicsweave.supervised import Design, ensemble, risk_model

    blocks, sheet = _large_cohort(1000, (20_000, 20_000, 20_000))
    design = Design(covariates=sheet[["age"]])
    for method, outcome in ((ensemble, sheet["label"]), (risk_model, sheet)):
        seconds = cpu_seconds(lambda m=method, o=outcome: m(blocks, o, design=design), 1)[0]
        yield at_most(f"{method.__name__}: 1,000 patients x 3 x 20,000", seconds, 120, "s")
