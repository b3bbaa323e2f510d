"""The ensemble on the kinds of signal that its members are there for."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.simulate.benchmark import benchmark_cohort
from omicsweave.supervised import Design, ensemble, train_ensemble
from omicsweave.supervised.core import reduction
from tests.support import load_block, load_sheet


def test_a_class_that_shows_only_in_a_combination_of_blocks():
    cohort = benchmark_cohort("D", 50, seed=3)
    result = ensemble(cohort.blocks, cohort.labels, repeats=1)
    assert result.score("accuracy") > 0.8
    assert result.comparison.query("measure == 'accuracy'")["lower"].min() > 0


def test_a_few_features_among_thousands(planted):
    blocks, sheet = planted(sizes=(40, 40, 40), widths=(2000,))
    assert ensemble(blocks, sheet["label"], repeats=1).score("accuracy") > 0.8


def test_confidence_can_be_taken_at_its_word(planted):
    blocks, sheet = planted(sizes=(600, 600, 600), signal=0.5, widths=(100, 60))
    model = train_ensemble(blocks, sheet["label"][::8])
    unseen = sheet.index.difference(sheet.index[::8])
    for names in (["a", "b"], ["b"]):
        calls = model.predict({name: blocks[name].loc[unseen] for name in names}).predictions
        right = calls["predicted"] == sheet.loc[unseen, "label"]
        assert calls["confidence"].mean() == pytest.approx(right.mean(), abs=0.06)


def test_it_trains_when_no_sample_has_every_assay(planted):
    blocks, sheet = planted(sizes=(30, 30, 30))
    halves = {"a": blocks["a"].iloc[::2], "b": blocks["b"].iloc[1::2]}
    result = ensemble(halves, sheet["label"], repeats=1)
    assert result.score("accuracy") > 0.8
    fresh, truth = planted(seed=5)
    assert (result.model.predict(fresh).predictions["predicted"] == truth["label"]).mean() > 0.85


def test_a_missing_block_that_the_model_ignores_raises_no_doubt(planted):
    blocks, sheet = planted(widths=(40,))
    noise = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 1)), sheet.index)
    model = train_ensemble(blocks | {"noise": noise}, sheet["label"])
    assert model.predict(blocks).predictions["doubtful"].mean() < 0.2
    assert model.predict({"noise": noise}).predictions["reason"].str.contains("assay: a").all()


def test_covariates_are_used_when_they_know_more(planted):
    blocks, sheet = planted(sizes=(30, 30), signal=0)
    covariates = sheet[["age"]].add(30 * (sheet["label"] == "K1"), axis=0)
    result = ensemble(blocks, sheet["label"], design=Design(covariates=covariates), repeats=1)
    assert result.score("auc") > 0.9 > 0.7 > result.score("auc", "a alone")


def test_a_large_block_keeps_its_leading_axes(monkeypatch):
    monkeypatch.setattr(reduction, "EXACT_SIZE", 20)
    monkeypatch.setattr(reduction, "LEADING_AXES", 10)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 80)) + rng.normal(0, 0.3, (60, 80))
    reduced = reduction.reduce_block(x)
    scores, axes = reduced.scores, reduced.back(np.eye(10))
    assert np.allclose(scores, x @ axes, atol=1e-4)  # Single precision.
    assert np.allclose(np.linalg.norm(scores, axis=0)[:3], np.linalg.svd(x).S[:3])


def test_breast_subtypes():
    blocks = {name: load_block("breast_mixomics", name) for name in ("mrna", "mirna", "protein")}
    labels = load_sheet("breast_mixomics").query("split == 'train'")["label"]
    assert ensemble(blocks, labels).score("accuracy") >= 0.96


def test_numbers_serve_as_labels(planted):
    blocks, sheet = planted(sizes=(10, 10))
    labels = pd.Series(np.repeat([0.0, 1.0], 10), sheet.index)
    assert set(ensemble(blocks, labels, repeats=1).predictions["predicted"]) == {"0", "1"}


@pytest.mark.parametrize("widths", [(90, 70), (30, 25)])
def test_single_precision_leaves_the_probabilities(planted, monkeypatch, widths):
    blocks, sheet = planted(widths=widths)
    double = ensemble(blocks, sheet["label"], repeats=1).predictions
    monkeypatch.setattr("omicsweave.supervised.core.reduction.SINGLE_SIZE", 1)
    single = ensemble(blocks, sheet["label"], repeats=1).predictions
    assert 0 < (single["confidence"] - double["confidence"]).abs().max() < 1e-3
