"""Early stopping, warm starts, streams, and the wide network."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, make_friedman1
from sklearn.metrics import get_scorer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils import shuffle

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

solvers = pytest.mark.parametrize("solver", ["damped", "classic"])


@pytest.fixture(scope="module")
def digits():
    X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    return X[:1200], y[:1200], X[1200:], y[1200:]


@solvers
def test_early_stopping_restores_the_best_weights(solver):
    X, y = make_friedman1(400, noise=4, random_state=0)
    model = NMFMLPRegressor(solver=solver, alpha=1e-7, max_iter=200, n_iter_no_change=4, random_state=0)
    weights = np.arange(200) % 3
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:], sample_weight_val=weights)
    assert len(model.validation_scores_) == len(model.loss_curve_) == model.n_iter_ < 200
    assert model.score(X[200:], y[200:], weights) == pytest.approx(max(model.validation_scores_), abs=1e-4)
    assert model.validation_scores_[-1] < model.best_validation_score_


def test_class_weights_count_in_the_validation_score():
    X, y = shuffle(*load_iris(return_X_y=True), random_state=0)
    X = X[:, :2] + np.arange(150)[:, None] * 1e-6
    model = NMFMLPClassifier(class_weight={0: 1, 1: 5, 2: 2}, random_state=0)
    model.fit(X[:90], y[:90], X_val=X[90:], y_val=y[90:])
    assert model.best_validation_score_ == pytest.approx(
        model.score(X[90:], y[90:], np.array([1, 5, 2])[y[90:]])
    )


def test_early_stopping_with_string_labels_and_a_class_of_one_row():
    X, y = load_iris(return_X_y=True)
    labels = np.array(["a", "b", "c"], dtype=object)[y]
    labels[0] = "lonely"
    model = NMFMLPClassifier(early_stopping=True, random_state=0).fit(X, labels)
    assert model.classes_.tolist() == ["a", "b", "c", "lonely"]
    assert model.score(X, labels) > 0.9


def test_a_level_training_loss_ends_a_long_fit(digits):
    X, y, X_test, y_test = digits
    model = NMFMLPClassifier((32,), max_iter=5000, random_state=0).fit(X, y)
    assert model.n_iter_ < 1000
    assert model.score(X_test, y_test) > 0.96


@solvers
def test_each_warm_start_adds_epochs(digits, solver):
    X, y, X_test, y_test = digits
    model = NMFMLPClassifier(solver=solver, max_iter=1, warm_start=True, random_state=0)
    for call in range(1, 11):
        assert model.fit(X, y).n_iter_ == len(model.loss_curve_) == call
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 4
    assert model.score(X_test, y_test) > 0.95


@pytest.mark.parametrize(
    "change", [{"hidden_layer_sizes": (9,)}, {"n_parallel_networks": 2}, {"rank": 2}, {"preprocessing": None}]
)
def test_a_warm_start_refuses_another_architecture(change):
    X, y = load_iris(return_X_y=True)
    model = NMFMLPClassifier(max_iter=1, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=f"{next(iter(change))} is .*warm_start=False"):
        model.set_params(**change).fit(X, y)


def test_a_warm_start_refuses_new_classes_and_accepts_fewer():
    X, y = load_iris(return_X_y=True)
    model = NMFMLPClassifier(max_iter=1, warm_start=True).fit(X, y)
    assert model.fit(X[:100], y[:100]).classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match=r"new classes \[3\]"):
        model.fit(X, y + 1)


def stream(model, X, y, size, **options):
    for start in range(0, len(X), size):
        model.partial_fit(X[start : start + size], y[start : start + size], **options)
    return model


@pytest.mark.parametrize("size", [10, 100])
def test_a_raw_stream_does_as_well_as_the_scaled_mlp(digits, size):
    X, y, X_test, y_test = digits
    scale = StandardScaler().fit(X).transform
    ours = stream(NMFMLPClassifier(random_state=0), X, y, size, classes=range(10))
    peer = stream(MLPClassifier(random_state=0), scale(X), y, size, classes=range(10))
    assert ours.score(X_test, y_test) >= peer.score(scale(X_test), y_test)


def test_a_stream_learns_from_one_row_at_a_time(digits):
    X, y, X_test, y_test = digits
    assert stream(NMFMLPClassifier(random_state=0), X, y, 1, classes=range(10)).score(X_test, y_test) > 0.95


@solvers
@pytest.mark.parametrize("first", ["usual", "one row", "tiny", "huge", "outlier"])
def test_an_odd_first_chunk_does_no_lasting_harm(solver, first):
    X, y = make_friedman1(4500, random_state=0)
    odd = {
        "usual": (X[:50], y[:50]),
        "one row": (X[:1], y[:1]),
        "tiny": (X[:50] * 1e-6, y[:50] * 1e-6),
        "huge": (X[:5] * 1e3, y[:5] * 1e3),
        "outlier": (np.r_[X[:49], 1e12 * X[:1]], y[:50]),
    }
    model = NMFMLPRegressor((64, 64), solver=solver, random_state=0).partial_fit(*odd[first])
    stream(model, X[:4000], y[:4000], 100)
    peer = stream(MLPRegressor(random_state=0), (X[:4000] - 0.5) * 3.5, (y[:4000] - 14) / 5, 100)
    assert model.score(X[4000:], y[4000:]) > max(0.8, peer.score((X[4000:] - 0.5) * 3.5, (y[4000:] - 14) / 5))


def test_a_stream_learns_from_batches_of_one_class(digits):
    X, y, X_test, y_test = digits
    model = NMFMLPClassifier(random_state=0)
    for rows in np.array_split(np.arange(1200), 12):
        for label in range(10):
            model.partial_fit(X[rows][y[rows] == label], y[rows][y[rows] == label], classes=range(10))
    assert model.score(X_test, y_test) > 0.85


def test_a_stream_learns_labels_and_categories_that_come_late():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": random.normal(size=2000), "kind": ["a"] * 20 + list(random.choice(list("abcd"), 1980))}
    )
    y = np.c_[X["x"] > 0, X["kind"].isin(["b", "d"])]
    assert stream(NMFMLPClassifier(random_state=0), X, y, 20).score(X, y) > 0.92


@solvers
def test_a_stream_goes_on_unchanged_after_a_pickle(digits, solver):
    X, y, X_test, _ = digits
    model = stream(NMFMLPClassifier(solver=solver), X[:200], y[:200], 50, classes=range(10))
    restored = pickle.loads(pickle.dumps(model))
    for one in (model, restored):
        stream(one, X[200:400], y[200:400], 50)
    assert_array_equal(model.predict_proba(X_test), restored.predict_proba(X_test))


@solvers
def test_partial_fit_goes_on_after_an_early_stop(digits, solver):
    X, y, X_test, y_test = digits
    model = NMFMLPClassifier(solver=solver, early_stopping=True, n_iter_no_change=1, random_state=0).fit(
        X[:150], y[:150]
    )
    before = model.score(X_test, y_test)
    assert stream(model, X, y, 100).score(X_test, y_test) > before + 0.02


@solvers
@pytest.mark.parametrize("hidden", [(), (12,), (12, 8), (8, 8, 8, 8)])
def test_the_wide_network_predicts_what_the_narrow_ones_did(digits, solver, hidden):
    X, y, X_test, _ = digits
    model = NMFMLPClassifier(hidden, solver=solver, n_parallel_networks=3, max_iter=3).fit(X, y)
    before, wide = model.decision_function(X_test), model.warm_start_wide()
    assert_allclose(wide.decision_function(X_test), before, atol=1e-5 * abs(before).max())
    assert wide.hidden_layer_sizes == tuple(3 * units for units in hidden)
    assert (wide.n_parallel_networks, wide.warm_start) == (1, True)
    assert wide.fit(X, y).n_iter_ == 6
    assert_array_equal(model.decision_function(X_test), before)


@solvers
def test_training_the_wide_network_keeps_its_start(solver):
    X, y = make_friedman1(3000, noise=0.3, random_state=0)
    train, test = (X[:2000], y[:2000]), (X[2000:], y[2000:])
    model = NMFMLPRegressor((24, 24), solver=solver, n_parallel_networks=4, random_state=0).fit(*train)
    wide = model.warm_start_wide(*train, max_iter=1)
    assert 1 - wide.score(*test) < 1.1 * (1 - model.score(*test))
    assert wide.coefs_[1][:24, 24:].any()
    assert_array_equal(model.set_params(wide_iter=1).fit(*train).predict(X), wide.predict(X))


def test_partial_fit_takes_its_arguments_in_the_order_of_the_mlp():
    X, y = load_iris(return_X_y=True)
    assert NMFMLPClassifier().partial_fit(X, y, np.ones(150), [0, 1, 2, 3]).classes_.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("row", [10, 2010])
def test_one_wild_target_does_not_wreck_a_stream(row):
    X, y = make_friedman1(4500, random_state=0)
    y[row] = 1e6
    assert stream(NMFMLPRegressor(random_state=0), X[:4000], y[:4000], 100).score(X[4000:], y[4000:]) > 0.88


@pytest.mark.parametrize("early_stopping", [True, "auto"])
def test_scoring_decides_which_state_is_kept(early_stopping):
    X, y = make_friedman1(600, random_state=0)

    def perverse(model, X, y):
        return -model.score(X, y)

    good, bad = (
        NMFMLPRegressor(scoring=scoring, early_stopping=early_stopping, random_state=0).fit(X, y)
        for scoring in ("neg_mean_absolute_error", perverse)
    )
    assert -1.5 < good.best_validation_score_ == max(good.validation_scores_) < 0
    assert 1 - bad.score(X, y) > 5 * (1 - good.score(X, y))


def test_the_best_validation_score_is_the_scorers_own():
    X, y = load_digits(return_X_y=True)
    model = NMFMLPClassifier((16,), scoring="roc_auc_ovr", random_state=0)
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert model.best_validation_score_ == pytest.approx(get_scorer("roc_auc_ovr")(model, X[300:], y[300:]))
