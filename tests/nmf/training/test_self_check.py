"""A default fit measures itself, so that it is neither overconfident nor biased."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import roc_auc_score

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

X, y = make_friedman1(3600, noise=5, random_state=0)


def score(rows=600, weights=None, **parameters):
    return (
        NMFMLPRegressor(random_state=0, **parameters)
        .fit(X[:rows], y[:rows], weights)
        .score(X[1000:], y[1000:])
    )


@pytest.mark.parametrize("n_rows", [20, 50, 100])
@pytest.mark.parametrize("width", [5, 30])
def test_labels_from_a_coin_give_no_confidence(n_rows, width):
    tops = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        model = NMFMLPClassifier(random_state=0).fit(
            random.normal(size=(n_rows, width)), random.integers(2, size=n_rows)
        )
        tops.append(model.predict_proba(random.normal(size=(300, width))).max(1).mean())
    assert np.mean(tops) < 0.7


@pytest.mark.parametrize("rows", [200, 1000])
def test_more_epochs_cost_next_to_nothing(rows):
    assert min(score(rows, max_iter=epochs) for epochs in (50, 400)) > score(rows) - 0.02


def test_neither_the_unit_of_the_weights_nor_repeating_every_row_matters():
    weights = np.random.default_rng(0).exponential(size=600)
    assert score() == score(weights=np.full(600, 2)) == score(weights=np.full(600, 1e-9))
    assert score(weights=weights) == pytest.approx(score(weights=1000 * weights), abs=1e-6)
    thrice = NMFMLPRegressor(random_state=0).fit(np.tile(X[:600], (3, 1)), np.tile(y[:600], 3))
    assert thrice.score(X[1000:], y[1000:]) == score()


def test_a_small_table_of_repeats_is_learned_as_it_is():
    bits = np.random.default_rng(0).integers(2, size=(2000, 4))
    assert NMFMLPClassifier(random_state=0).fit(bits, bits.sum(1) % 2).score(bits, bits.sum(1) % 2) == 1


def rare_events(offset, n_rows=30_000):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 8))
    return X, random.random(n_rows) < expit(1.5 * X[:, 0] + X[:, 1] * X[:, 2] + offset)


def test_class_weights_move_the_threshold_and_not_the_ranking():
    X, y = rare_events(-4, 6000)
    plain, balanced = (
        NMFMLPClassifier((32,), class_weight=weights, random_state=0).fit(X[:2000], y[:2000])
        for weights in (None, "balanced")
    )
    assert roc_auc_score(y, balanced.decision_function(X)) == pytest.approx(
        roc_auc_score(y, plain.decision_function(X))
    )
    assert_allclose(
        balanced.decision_function(X) - plain.decision_function(X), np.log(1 / y[:2000].mean() - 1)
    )


def test_the_mean_probability_of_a_rare_class_is_its_rate():
    X, y = rare_events(-6)
    model = NMFMLPClassifier(random_state=0).fit(X[:6000], y[:6000])
    assert model.predict_proba(X[6000:])[:, 1].mean() == pytest.approx(y[:6000].mean(), rel=0.1)


def test_a_rare_class_that_can_be_learned_by_heart_keeps_its_rate_on_new_rows():
    shares = []
    for seed in range(16):
        X, y = make_classification(20_000, 20, n_informative=8, weights=[0.99], flip_y=0, random_state=seed)
        model = NMFMLPClassifier(random_state=seed).fit(X[:4000], y[:4000])
        shares.append(model.predict_proba(X[4000:])[:, 1].mean() / y[:4000].mean())
    assert np.mean(shares) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_predictions_add_up_to_a_skewed_target(loss):
    costs = np.exp(2 * X[:, 0] + X[:, 1] + 1.5 * np.random.default_rng(0).normal(size=len(X)))
    model = NMFMLPRegressor((32, 32), loss=loss, random_state=0).fit(X, costs)
    assert model.predict(X).sum() == pytest.approx(costs.sum(), rel=0.005)


def test_a_small_signal_on_a_large_y_survives_float32_columns():
    single, times = X.astype(np.float32), 1.7e9 + X[:, 0]
    assert NMFMLPRegressor((16,), random_state=0).fit(single, times).score(single, times) > 0.99
