"""Awkward X trains to a sensible model, and bad input is refused with its cause."""

import numpy as np
import pandas as pd
import polars as pl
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


def mixed_frame(n_rows=900):
    random = np.random.default_rng(0)
    colour, size, flag = (random.integers(k, size=n_rows) for k in (3, 4, 2))
    count = random.integers(5, size=n_rows)
    frame = pd.DataFrame(
        {
            "colour": pd.Categorical.from_codes(colour, ["red", "green", "blue"]),
            "size": np.array(["S", "M", "L", None], dtype=object)[size],
            "flag": flag.astype(bool),
            "count": pd.array(np.where(count == 4, None, count), dtype="Int64"),
            "maybe": pd.array(np.where(count == 0, None, flag == 0), dtype="boolean"),
            "id": [f"row {number}" for number in range(n_rows)],
        }
    )
    return frame, np.array([0, 3, 1])[colour] + np.array([2, 0, 1, 4])[size] + flag + count


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_categorical_string_boolean_and_nullable_columns(library):
    X, y = mixed_frame()
    if library == "polars":
        columns = {name: [None if pd.isna(value) else value for value in X[name].tolist()] for name in X}
        X = pl.DataFrame(columns).with_columns(pl.col("colour").cast(pl.Categorical))
    model = NMFMLPRegressor(random_state=0).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.99
    assert len(model.coefs_[0]) < 40
    assert_allclose(model.predict(X[700:701]), model.predict(X[700:])[:1])


def test_categories_go_by_value_and_a_new_one_is_harmless():
    X, y = mixed_frame()
    model = NMFMLPRegressor(random_state=0).fit(X, y)
    assert_allclose(model.predict(X.assign(colour=X["colour"].astype(str))), model.predict(X))
    known = [model.predict(X.assign(colour=colour)).mean() for colour in ("red", "green")]
    assert known[0] < model.predict(X.assign(colour="mauve")).mean() < known[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(count="many"), "'count' was numeric.*'many'"),
        (lambda X: X.assign(count=np.inf), "infinity"),
        (lambda X: X[X.columns[::-1]], "same order"),
        (lambda X: X.to_numpy(), "fitted on a DataFrame with categorical columns"),
        (lambda X: X[:0], "at least one row"),
    ],
)
def test_a_changed_frame_is_refused(change, message):
    X, y = mixed_frame(50)
    with pytest.raises(ValueError, match=message):
        NMFMLPRegressor(max_iter=1).fit(X, y).predict(change(X))


def test_dates_are_refused_by_name():
    with pytest.raises(ValueError, match="'day' holds datetime"):
        NMFMLPRegressor().fit(pd.DataFrame({"day": pd.date_range("2020", periods=5)}), range(5))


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
