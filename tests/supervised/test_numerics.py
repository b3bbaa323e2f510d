"""Folds, measures, paths and forests, against independent implementations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from omicsweave.catalog.method import Recipe
from omicsweave.cohort import Block
from omicsweave.numerics import forest
from omicsweave.numerics.censored import concordance
from omicsweave.numerics.classifiers import fit_logistic, fit_stacking, softmax
from omicsweave.numerics.cox import cox
from omicsweave.numerics.folds import stratified_folds
from omicsweave.numerics.kmeans import indicators
from omicsweave.numerics.metrics import classification_measures
from omicsweave.numerics.penalised import Penalty, cox_loss, cox_path, linear_path, multinomial_path
from omicsweave.numerics.survival_metrics import weighted_concordance
from omicsweave.prepare.recipe import fit_recipe
from omicsweave.supervised.core.narrowing import narrowed


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.integers(2, 6), st.integers(0, 99))
def test_folds_are_even_and_keep_groups_whole(sizes, n_folds, seed):
    rng, classes = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    groups = np.repeat(np.arange(len(classes)), rng.integers(1, 4, len(classes)))
    folds = stratified_folds(classes[groups], groups, n_folds, rng)
    of_group = folds[np.unique(groups, return_index=True)[1]]
    assert np.array_equal(of_group[groups], folds)
    for c in range(len(sizes)):
        assert np.ptp(np.bincount(of_group[classes == c], minlength=n_folds)) <= 1


def test_measures_match_scikit_learn():
    rng = np.random.default_rng(0)
    codes, times = rng.choice(3, 80, p=[0.5, 0.3, 0.2]), rng.integers(1, 4, 80)
    chances = softmax(np.round(indicators(codes, 3) + rng.normal(size=(80, 3))))
    ours = classification_measures(times[None] * 1.0, codes, chances, chances.argmax(axis=1))
    codes, chances = codes.repeat(times), chances.repeat(times, axis=0)
    calls = chances.argmax(axis=1)
    theirs = {
        ("accuracy", None): metrics.accuracy_score(codes, calls),
        ("balanced_accuracy", None): metrics.balanced_accuracy_score(codes, calls),
        ("mean_f1", None): metrics.f1_score(codes, calls, average="macro"),
        ("auc", None): metrics.roc_auc_score(codes, chances, multi_class="ovo"),
        ("auc", 2): metrics.roc_auc_score(codes == 2, chances[:, 2]),
        ("f1", 1): metrics.f1_score(codes == 1, calls == 1),
        ("precision", 1): metrics.precision_score(codes == 1, calls == 1),
    }
    assert {key: ours[key][0] for key in theirs} == pytest.approx(theirs)


def test_weighted_concordance_is_that_of_repeated_patients():
    rng = np.random.default_rng(1)
    time, event, risk = rng.integers(1, 15, 60), rng.integers(2, size=60), rng.integers(6, size=60)
    times = rng.integers(0, 3, 60)
    expected = concordance(time.repeat(times), event.repeat(times), risk.repeat(times))
    assert weighted_concordance(times[None] * 1.0, time, event, risk)[0] == pytest.approx(expected)


def test_logistic_regression_matches_scikit_learn():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(90, 4))
    codes = (x[:, :3] + rng.normal(size=(90, 3))).argmax(axis=1)
    theirs = LogisticRegression(C=0.5, tol=1e-10).fit(x, codes).predict_proba(x)
    assert np.allclose(softmax(fit_logistic(x, indicators(codes, 3), 2.0)(x)), theirs, atol=1e-5)


def test_stacking_recovers_the_true_weights():
    rng = np.random.default_rng(3)
    evidence = rng.normal(size=(3, 5000, 3))
    codes = (2 * evidence[0] - evidence[2] / 9 + rng.gumbel(size=(5000, 3))).argmax(axis=1)
    weights = fit_stacking(evidence, indicators(codes, 3), np.zeros(3), 1e-3)
    assert weights == pytest.approx([2, 0, 0], abs=0.1)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_multinomial_path_is_optimal(n_classes):
    rng = np.random.default_rng(4)
    xt = np.vstack([np.ones(70), rng.normal(size=(120, 70))])
    y = indicators(
        (xt[1 : n_classes + 1] + rng.normal(size=(n_classes, 70))).argmax(axis=0), n_classes
    )
    l1 = np.r_[0, 0, np.ones(119)]
    path = multinomial_path(xt, y, Penalty(l1, 0 * l1, 0 * l1), 1e-12)
    strengths = path.entry * np.geomspace(1, 0.1, 12)
    for strength, beta in zip(strengths, path.follow(strengths), strict=True):
        eta = np.vstack([np.zeros((n_classes - len(beta), 70)), beta @ xt]).T
        pull = (xt @ (y - softmax(eta)) / 70).T[-len(beta) :]
        assert np.all(np.abs(pull) <= strength * l1 + 1e-4)
        assert np.allclose(pull[beta != 0], (strength * l1 * np.sign(beta))[beta != 0], atol=1e-4)
    assert np.count_nonzero(beta) > 15


@pytest.mark.parametrize("mixing", [0.0, 0.5, 1.0])
def test_the_cox_path_is_optimal_with_ties(mixing):
    rng = np.random.default_rng(5)
    xt = rng.normal(size=(12, 80))
    time, event = np.ceil(5 * rng.exponential(np.exp(-xt[1]))), rng.random(80) < 0.7
    factors = np.r_[0.0, np.ones(11)]
    penalty = Penalty(mixing * factors, (1 - mixing) * factors, 0 * factors)
    *_, (beta,) = cox_path(xt, time, event, penalty, 1e-13).follow([0.4, 0.2, 0.1])
    loss = cox_loss(time, event)

    def objective(b):
        return loss(b @ xt) / 80 + 0.1 * (penalty.l1 @ np.abs(b) + penalty.l2 @ b**2 / 2)

    steps = 1e-4 * np.vstack([np.eye(12), -np.eye(12)])
    assert min(objective(beta + step) for step in steps) > objective(beta)


def test_the_cox_path_ends_at_the_plain_fit():
    rng = np.random.default_rng(6)
    xt = rng.normal(size=(3, 100))
    time, event = rng.exponential(np.exp(-xt[0])), rng.random(100) < 0.7
    path = cox_path(xt, time, event, Penalty(np.ones(3), np.zeros(3), np.zeros(3)), 1e-13)
    assert np.allclose(next(path.follow([0.0]))[0], cox(xt.T, time, event).coefficients, atol=1e-4)


def test_trees_are_pure_and_keep_a_patient_in_or_out_of_the_bag(monkeypatch):
    monkeypatch.setattr(forest, "BATCH_NODES", 1000)
    rng = np.random.default_rng(7)
    x, codes, groups = rng.normal(size=(40, 5)), rng.integers(3, size=40), np.arange(40) // 2
    grown = forest.grow_forest(x, codes, 3, groups, 60, rng)
    assert np.all((grown.forest.votes(x) == codes)[~grown.out_of_bag])
    assert np.array_equal(grown.out_of_bag[:, ::2], grown.out_of_bag[:, 1::2])
    assert grown.out_of_bag.mean() == pytest.approx(np.exp(-1), abs=0.05)


def test_the_linear_lasso_is_optimal_on_the_rows_it_is_given():
    rng, rows = np.random.default_rng(0), np.arange(0, 90, 2)
    xt = np.vstack([np.ones(90), rng.normal(size=(120, 90))])
    y = 5 + 2 * xt[1] - xt[2] + rng.normal(size=90)
    y[1::2] = 1e6
    l1 = np.r_[0.0, np.ones(120)]
    path = linear_path(xt, y, rows, Penalty(l1, 0 * l1, 0 * l1), 1e-12)
    beta = list(path.follow([1.0, 0.5, 0.25]))[-1][0]
    pull = xt[:, rows] @ (y[rows] - beta @ xt[:, rows]) / len(rows)
    assert np.allclose(pull[beta != 0], 0.25 * (np.sign(beta) * l1)[beta != 0], atol=1e-4)
    assert np.abs(pull).max() < 0.2501
    assert beta[1] > 1 > 0 > beta[2]


@pytest.mark.parametrize("n_subsets", [1, 4])
def test_a_narrowed_block_gives_each_subset_the_features_of_the_whole(n_subsets):
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(50, 1, (40, 600)).astype(np.float32)).rename(columns=str)
    values = values.mask(rng.random(values.shape) < 0.02)
    whole = Block("a", "continuous", values, pd.DataFrame(index=values.columns))
    whole = replace(whole, filter=True, eligible=np.arange(600) % 3 > 0)
    subsets = [values.index[np.arange(40) % 4 != fold] for fold in range(n_subsets)]
    narrow, recipe = narrowed(whole, subsets, 30), Recipe(max_features=30)
    assert narrow.values.shape[1] < 300
    for samples in subsets:
        chosen = [fit_recipe(block, recipe, samples).features for block in (narrow, whole)]
        assert chosen[0].equals(chosen[1])
