"""Awkward X trains to a sensible model, and bad input is refused with its cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.neural_network import MLPClassifier

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor

solvers = pytest.mark.parametrize("solver", ["damped", "classic"])


def planted(n_rows=900):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    return X, X[:, 0] + abs(X[:, 1])


def with_outlier(X):
    X = X.copy()
    X[5, 0] = 1e200
    return X


AWKWARD = {
    "constant columns": lambda X: np.c_[X, 0 * X, 0 * X + 1e9],
    "duplicate columns": lambda X: np.tile(X, 20),
    "collinear columns": lambda X: X @ np.random.default_rng(1).normal(size=(3, 300)),
    "large offset": lambda X: X + 1e12,
    "near 1e30": lambda X: (1e30 * X).astype(np.float32),
    "near 1e-30": lambda X: (1e-30 * X).astype(np.float32),
    "near 1e300": lambda X: 1e300 * X,
    "an outlier": with_outlier,
    "an ID column": lambda X: np.c_[X, np.arange(len(X))],
    "an empty column": lambda X: np.c_[X, np.full(len(X), np.nan)],
    "integers": lambda X: (20 * X).astype(np.int8),
    "negative strides": lambda X: X[:, ::-1],
    "sparse": sparse.csc_matrix,
}


@solvers
@pytest.mark.parametrize("change", AWKWARD)
def test_awkward_columns_train_to_a_good_model(solver, change):
    X, y = planted()
    X = AWKWARD[change](X)
    model = NMFMLPRegressor((32, 32), solver=solver, random_state=0).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.9


@solvers
@pytest.mark.parametrize("change", ["large offset", "near 1e30", "constant columns"])
def test_raw_columns_train_without_preprocessing(solver, change):
    X, y = planted()
    X = AWKWARD[change](X)
    assert (
        NMFMLPRegressor((32,), solver=solver, preprocessing=None, random_state=0).fit(X, y).score(X, y) > 0.9
    )


@solvers
def test_a_constant_target_or_constant_X_gives_the_mean(solver):
    X, y = planted(200)
    assert_allclose(NMFMLPRegressor(solver=solver).fit(X, 0 * y + 7.5).predict(X), 7.5)
    assert_allclose(
        NMFMLPRegressor(solver=solver, random_state=0).fit(0 * X, y).predict(X), y.mean(), atol=0.1 * y.std()
    )
    assert set(NMFMLPClassifier(solver=solver).fit(X, ["only"] * 200).predict(X)) == {"only"}


@solvers
@pytest.mark.parametrize("seed", range(3))
def test_a_handful_of_rows_is_learned(solver, seed):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert NMFMLPClassifier(solver=solver, random_state=seed).fit(X, [0, 1, 1, 0]).score(X, [0, 1, 1, 0]) == 1
    assert NMFMLPRegressor(solver=solver, random_state=seed).fit(X, [1, 2, 3, 5]).score(X, [1, 2, 3, 5]) > 0.9


@solvers
def test_more_columns_than_rows(solver):
    random = np.random.default_rng(0)
    y = np.arange(260) % 2
    X = random.normal(size=(260, 1500))
    X[:, :60] += y[:, None]
    ours, peer = NMFMLPClassifier(solver=solver, random_state=0), MLPClassifier(random_state=0)
    assert ours.fit(X[:60], y[:60]).score(X[60:], y[60:]) > peer.fit(X[:60], y[:60]).score(X[60:], y[60:])


def test_missingness_itself_is_learned():
    X, y = planted()
    X[::3, 2], y[::3] = np.nan, y[::3] + 5
    assert NMFMLPRegressor(random_state=0).fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.97


def test_a_value_first_missing_at_predict_counts_as_the_median():
    X, y = planted(901)
    model = NMFMLPRegressor(random_state=0).fit(X, y)
    assert_allclose(model.predict([[np.nan, 1, 0]]), model.predict([[np.median(X[:, 0]), 1, 0]]))


def test_a_code_for_missing_does_not_erase_its_column():
    X, y = planted(3000)
    X[::33, 0] = -9999
    assert NMFMLPRegressor(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.94


def test_a_long_tail_is_followed_within_the_training_range():
    x = np.random.default_rng(0).lognormal(sigma=1.5, size=(5000, 1))
    model = NMFMLPRegressor(random_state=0).fit(x, 3 * x[:, 0])
    assert_allclose(model.predict([[20], [100]]), [60, 300], rtol=0.15)


def test_the_difference_of_nearly_equal_columns_is_found():
    X, _ = planted()
    X, y = np.exp(X[:, :1]) + 1e-3 * X, X[:, 1] - X[:, 2]
    assert NMFMLPRegressor(random_state=0).fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.8


@pytest.mark.parametrize("cls", [NMFMLPClassifier, NMFMLPRegressor])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame])
def test_infinity_is_refused(cls, container):
    good, bad = container(np.eye(3)), container(np.diag([1, np.inf, 1]))
    with pytest.raises(ValueError, match="infinity"):
        cls().fit(bad, [0, 1, 0])
    with pytest.raises(ValueError, match="infinity"):
        cls(max_iter=1).fit(good, [0, 1, 0]).predict(bad)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"solver": "adam"}, "'adam'.*solver='damped'"),
        ({"hidden_layer_sizes": (10, 0)}, r"hidden_layer_sizes.*\(10, 0\)"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "the limit is"),
        ({"alpha": -1}, "alpha == -1"),
        ({"alpha": np.nan}, "alpha.*nan"),
        ({"alpha_z": np.inf}, "alpha_z == inf"),
        ({"rank": 1.5}, "rank.*1.5"),
        ({"rank": 0}, "rank.*0"),
        ({"max_iter": 0}, "max_iter.*0"),
        ({"batch_size": "big"}, "batch_size.*'big'"),
        ({"validation_fraction": 1}, "validation_fraction == 1"),
        ({"early_stopping": "yes"}, "early_stopping.*'yes'"),
        ({"n_parallel_networks": 0}, "n_parallel_networks == 0"),
        ({"n_jobs": 0}, "n_jobs.*0"),
        ({"device": "abacus"}, "device='abacus'"),
        ({"scoring": "luck"}, "'luck'"),
        ({"categorical_features": "all"}, "categorical_features.*'all'"),
        ({"categorical_features": [4]}, "holds 4.*0 to 3"),
        ({"categorical_features": ["town"]}, "holds 'town'"),
        ({"categorical_features": [True]}, "1 booleans.*4 columns"),
        ({"class_weight": "even"}, "class_weight.*'even'"),
        ({"class_weight": {0: -1}}, "non-negative"),
        ({"class_weight": {"cat": 2}}, "class_weight"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        NMFMLPClassifier(**parameters).fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (NMFMLPRegressor(), {"y": [0, 1, 2]}, "4 and 3"),
        (NMFMLPRegressor(), {"y": [0, 1, np.nan, 2]}, "NaN"),
        (NMFMLPRegressor(loss="poisson"), {"y": [0, 1, -2, 2]}, "non-negative y; got -2"),
        (NMFMLPRegressor(loss="gamma"), {"y": [3, 1, 0, 2]}, "positive y; got 0"),
        (NMFMLPRegressor(loss="quantile"), {}, "between 0 and 1; got None"),
        (NMFMLPRegressor(loss="quantile", quantile=[0.5, 95]), {}, "between 0 and 1; got 95"),
        (NMFMLPRegressor(loss="quantile", quantile=[0.5]), {"y": np.eye(4)}, "one column; got 4"),
        (NMFMLPRegressor(), {"y": np.full((4, 2), np.nan)}, "NaN in all of its 4 rows"),
        (NMFMLPRegressor(), {"y": [[1, np.nan]] * 4}, "Column 1 of y is NaN"),
        (NMFMLPRegressor(), {"sample_weight": [1, -1, 1, 1]}, "row 1 has -1"),
        (NMFMLPRegressor(), {"X_val": np.eye(4)}, "y_val is None"),
        (NMFMLPClassifier(), {"y": [0.5, 1, 2, 3]}, "continuous"),
        (NMFMLPClassifier(), {"y": 2 * np.eye(4)}, "0 or 1; got 2"),
        (NMFMLPClassifier(), {"y": pd.Series(["a", None, "b", "a"])}, "NaN|missing"),
        (NMFMLPClassifier(), {"y": np.array(["a", None, "b", "a"])}, "missing"),
    ],
)
def test_bad_arguments_are_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.eye(4), **{"y": [0, 1, 0, 1], **arguments})
