"""Every kind of y, and the weights on it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, make_classification, make_friedman1
from sklearn.metrics import log_loss, mean_poisson_deviance, r2_score, recall_score

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

solvers = pytest.mark.parametrize("solver", ["damped", "classic"])


@solvers
@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pd.Categorical])
def test_string_labels_come_back(solver, kind):
    X, y = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[y]
    model = NMFMLPClassifier(solver=solver, max_iter=10, random_state=0).fit(X, kind(names.tolist()))
    assert model.classes_.tolist() == ["setosa", "versicolor", "virginica"]
    assert np.mean(model.predict(X) == names) > 0.94


@solvers
def test_multilabel_targets_are_learned(solver):
    X = np.random.default_rng(0).normal(size=(900, 4))
    y = np.c_[X[:, 0] > 0, X[:, 1] * X[:, 2] > 0, X[:, 3] > 1]
    model = NMFMLPClassifier(solver=solver, random_state=0).fit(X[:700], y[:700])
    assert (model.predict(X[700:]) == y[700:]).mean(0).min() > 0.9


@solvers
def test_targets_of_very_different_scales_are_each_fitted(solver):
    X = np.random.default_rng(0).normal(size=(900, 3))
    y = np.c_[1e-8 * np.sin(X[:, 0]), 1e9 + X[:, 1] * X[:, 2], 1e30 * abs(X[:, 2])]
    model = NMFMLPRegressor(solver=solver, random_state=0).fit(X[:700], y[:700])
    assert r2_score(y[700:], model.predict(X[700:]), multioutput="raw_values").min() > 0.85


@solvers
@pytest.mark.parametrize("level", [0.3, 1000])
def test_poisson_loss_recovers_the_planted_rate(solver, level):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    rate = level * np.exp(X[:, 0] - 0.5 * abs(X[:, 1]))
    model = NMFMLPRegressor((32, 32), solver=solver, loss="poisson", random_state=0).fit(
        X, random.poisson(rate)
    )
    unexplained = mean_poisson_deviance(rate, model.predict(X)) / mean_poisson_deviance(
        rate, 0 * rate + rate.mean()
    )
    assert unexplained < (0.05 if solver == "damped" else 0.25)
    assert model.predict(X).mean() == pytest.approx(rate.mean(), rel=0.1)


def test_regression_follows_a_trend_beyond_the_data():
    random = np.random.default_rng(0)
    X = random.uniform(size=(1000, 2))
    model = NMFMLPRegressor(random_state=0).fit(X, 3 * X[:, 0] + X[:, 1] + random.normal(0, 0.05, 1000))
    assert_allclose(model.predict([[1.25, 0.5], [-0.25, 0.5]]), [4.25, -0.25], atol=0.25)


def test_probabilities_are_close_to_the_planted_ones():
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 6))
    truth = 1 / (1 + np.exp(-2 * X[:, 0] * X[:, 1] - X[:, 2]))
    y = random.random(8000) < truth
    proba = NMFMLPClassifier(random_state=0).fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]
    assert log_loss(y[4000:], proba) < log_loss(y[4000:], truth[4000:]) + 0.035


@solvers
def test_alpha_spans_overfit_to_underfit(solver):
    X, y = make_friedman1(1300, noise=5, random_state=0)
    models = [
        NMFMLPRegressor(solver=solver, alpha=alpha, early_stopping=False, random_state=0).fit(
            X[:300], y[:300]
        )
        for alpha in (1e-8, 1e-2, 1e3)
    ]
    train, test = ([model.score(X[rows], y[rows]) for model in models] for rows in (np.s_[:300], np.s_[300:]))
    assert train[0] > 0.95 > train[1] > train[2]
    assert test[1] > max(test[0], test[2]) + 0.05


@pytest.mark.parametrize("alpha", [1e-3, 1e-2, 1e-1, 1, 1e3])
@pytest.mark.parametrize("noise", [6, 100])
def test_no_alpha_makes_a_model_worse_than_the_mean(alpha, noise):
    X, y = make_friedman1(300, noise=noise, random_state=0)
    assert NMFMLPRegressor(alpha=alpha, random_state=0).fit(X, y).score(X, y) > -0.01


@solvers
def test_balanced_class_weights_find_the_rare_class(solver):
    X, y = make_classification(6000, 6, weights=[0.96], class_sep=0.6, flip_y=0, random_state=1)
    plain, balanced = (
        NMFMLPClassifier((32,), solver=solver, class_weight=weights, random_state=0).fit(X[:3000], y[:3000])
        for weights in (None, "balanced")
    )
    assert (
        recall_score(y[3000:], balanced.predict(X[3000:]))
        > recall_score(y[3000:], plain.predict(X[3000:])) + 0.1
    )


@solvers
def test_weights_set_the_mean_of_conflicting_rows(solver):
    X, y = np.tile([[0.0], [0.0], [1.0], [1.0]], (100, 1)), np.tile([0.0, 1.0, 2.0, 3.0], 100)
    model = NMFMLPRegressor(solver=solver, random_state=0).fit(X, y, np.tile([3, 1, 1, 3], 100))
    assert_allclose(model.predict([[0], [1]]), [0.25, 2.75], atol=0.06)


def test_integer_weights_equal_repeated_rows_of_a_frame():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=40), "kind": random.choice(list("abcdefghijklmnop"), 40)})
    y, times = random.integers(3, size=40), random.integers(4, size=40)
    rows = random.permutation(np.repeat(np.arange(40), times))
    model = NMFMLPClassifier(class_weight="balanced", early_stopping=True, random_state=0)
    assert_array_equal(
        model.fit(X, y, times).predict_proba(X), model.fit(X.iloc[rows], y[rows]).predict_proba(X)
    )


@solvers
@pytest.mark.parametrize(
    "options", [{}, {"rank": 20}, {"preprocessing": None}, {"preprocessing": None, "rank": 0.9}]
)
@pytest.mark.parametrize("cls", [NMFMLPClassifier, NMFMLPRegressor])
def test_coefs_act_on_the_preprocessed_columns(cls, solver, options):
    X, y = (array[:300] for array in load_digits(return_X_y=True))
    model = cls((8, 6), solver=solver, max_iter=3, n_parallel_networks=2, random_state=0, **options).fit(X, y)
    values = model.preprocessor_.transform(X)
    if "preprocessing" in options:
        assert_array_equal(values, X)
    for weights, bias in zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True):
        values = np.maximum(values @ weights + bias, 0)
    expected = model.decision_function(X) if cls is NMFMLPClassifier else model.predict(X)[:, None]
    assert_allclose(values @ model.coefs_[-1] + model.intercepts_[-1], expected, atol=1e-5)
    assert model.coefs_[1].shape == (16, 12)
    with pytest.raises(ValueError, match="read-only"):
        model.coefs_[0][0, 0] = 1


@pytest.mark.parametrize("seed", range(8))
def test_extreme_settings_give_no_diverged_model(seed):
    random = np.random.default_rng(seed)
    X = random.standard_t(1, size=(200, 20))
    y = np.exp(2 * (np.tanh(X[:, 0]) + 0.1 * random.standard_t(2, 200)).clip(-3, 3))
    model = NMFMLPRegressor((16,) * 6, loss="poisson", alpha=0, max_iter=1, random_state=seed).fit(X, y)
    assert mean_poisson_deviance(y, model.predict(X)) <= 1.5 * mean_poisson_deviance(y, 0 * y + y.mean())


def noisy_line(n_rows=3000):
    """Errors that are skewed, and that grow with the second column."""
    random = np.random.default_rng(0)
    X = random.uniform(size=(n_rows, 3))
    return X, 4 * X[:, 0] + (0.2 + X[:, 1]) * random.exponential(size=n_rows)


def true_quantile(X, share):
    return 4 * X[:, 0] - (0.2 + X[:, 1]) * np.log(1 - share)


def test_a_list_of_quantiles_is_calibrated_ordered_as_asked_and_never_crosses():
    X, y = noisy_line(8000)
    shares = np.array([0.95, 0.05, 0.5])
    model = NMFMLPRegressor((32, 32), loss="quantile", quantile=shares.tolist(), random_state=0)
    predicted = model.fit(X[:3000], y[:3000]).predict(X[3000:])
    assert_allclose((y[3000:, None] < predicted).mean(0), shares, atol=0.035)
    assert abs(predicted - true_quantile(X[3000:], shares[:, None]).T).mean(0).max() < 0.25
    assert 0.3 < model.score(X[3000:], y[3000:]) < 0.7
    wild = model.predict(np.random.default_rng(0).normal(size=(500, 3)) * 10)
    assert (np.diff(wild[:, [1, 2, 0]]) >= 0).all()


@solvers
@pytest.mark.parametrize("options", [{"loss": "absolute_error"}, {"loss": "quantile", "quantile": 0.5}])
def test_the_median_is_not_moved_by_outliers(solver, options):
    X, y = noisy_line()
    y[::100] = 1e6
    predicted = NMFMLPRegressor((32, 32), solver=solver, random_state=0, **options).fit(X, y).predict(X)
    assert predicted.shape == y.shape
    assert abs(predicted - true_quantile(X, 0.5)).mean() < 0.2


def test_gamma_loss_recovers_the_planted_mean():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    mean = 500 * np.exp(X[:, 0] - 0.5 * abs(X[:, 1]))
    model = NMFMLPRegressor((32, 32), loss="gamma", random_state=0).fit(X, mean * random.gamma(2, 0.5, 3000))
    assert abs(np.log(model.predict(X) / mean)).mean() < 0.15


@solvers
@pytest.mark.parametrize("stream", [False, True])
def test_gaps_in_a_y_of_several_columns_are_not_observed(solver, stream):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 3))
    whole = np.c_[X[:, 0] + 100, abs(X[:, 1]), X[:, 2]]
    # The large values are missing most, which any filling in would show.
    gaps = random.random(whole.shape) < np.where(whole > whole.mean(0), 0.7, 0.2)
    for cls, y in [(NMFMLPRegressor, whole), (NMFMLPClassifier, 1.0 * (whole > whole.mean(0)))]:
        model, seen = cls((32,), solver=solver, random_state=0), np.where(gaps, np.nan, y)
        for _ in range(15 if stream else 1):
            (model.partial_fit if stream else model.fit)(X, seen)
        assert min(model.score(X, y), model.score(X, seen)) > (0.8 if solver == "damped" else 0.65)
