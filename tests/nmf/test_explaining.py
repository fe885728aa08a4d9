"""Contributions, importances and embeddings, and other libraries' ways to inspect a model."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import PartialDependenceDisplay, permutation_importance

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor


@pytest.fixture(scope="module")
def houses():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "area": random.lognormal(size=1500),
            "town": random.choice(["Ely", "Rye", "Hove"], 1500),
            "sold": pd.to_datetime(random.integers(700, size=1500), unit="D"),
            "noise": random.normal(size=1500),
        }
    )
    y = (
        np.log(X["area"]) * (1 + (X["town"] == "Rye"))
        + 2 * (X["town"] == "Ely")
        + (X["sold"].dt.day_of_week > 4)
    )
    X.loc[::25, "area"] = np.nan
    return NMFMLPRegressor((32, 32), random_state=0).fit(X, y), X, y


@pytest.mark.parametrize(
    ("model", "target", "output"),
    [
        (NMFMLPClassifier((), class_weight={0: 3, 1: 1, 2: 1}), lambda y: y, "decision_function"),
        (NMFMLPClassifier((8, 8, 8), n_parallel_networks=2), lambda y: y, "decision_function"),
        (NMFMLPClassifier(rank=4, class_weight="balanced"), lambda y: y > 0, "decision_function"),
        (NMFMLPRegressor(preprocessing=None), lambda y: np.c_[y, 1e6 * y], "predict"),
        (NMFMLPRegressor(loss="poisson"), lambda y: 100 * y, "log"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_contributions_add_up_to_the_output(model, target, output, method):
    X, y = load_wine(return_X_y=True)
    model.set_params(max_iter=5).fit(X, target(y))
    if method == "partial_fit":
        model.set_params(class_weight=None) if hasattr(model, "classes_") else None
        model.partial_fit(X, target(y))
    expected = np.log(model.predict(X)) if output == "log" else getattr(model, output)(X)
    result = model.explain(X)
    assert_allclose(
        result.base_values + result["values"].sum(1), expected, atol=1e-9 * abs(expected).max(), strict=True
    )
    assert model.feature_importances_.min() >= 0
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_contributions_are_close_to_brute_force_shapley_values(houses):
    model, X, _ = houses
    rows, others = (X.iloc[index].reset_index(drop=True) for index in np.divmod(np.arange(100, 4100), 100))
    values = {
        known: model.predict(others.assign(**{name: rows[name] for name in known})).reshape(40, 100).mean(1)
        for size in range(5)
        for known in combinations(X, size)
    }
    exact = [
        sum(
            (values[tuple(one for one in X if one in (*known, name))] - value) / (4 * comb(3, len(known)))
            for known, value in values.items()
            if name not in known
        )
        for name in X
    ]
    result = model.explain(X[1:41])
    assert result.feature_names == list(X)
    assert np.corrcoef(result["values"].ravel(), np.transpose(exact).ravel())[0, 1] > 0.95


def test_importances_find_planted_columns_and_ignore_ids():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4000, 48))).add_prefix("x")
    X["id"], X["shop"] = [f"c{n}" for n in range(4000)], [f"s{n}" for n in random.integers(500, size=4000)]
    y = X["x0"] + abs(X["x1"]) + np.sin(2 * X["x2"]) + X["x3"] * X["x4"] + random.normal(0, 0.3, 4000)
    importances = NMFMLPRegressor(random_state=0).fit(X, y).feature_importances_
    assert set(importances.argsort()[-5:]) == set(range(5))
    assert importances[-2:].max() < 0.02


@pytest.mark.parametrize(
    "selector", [lambda m: RFE(m, n_features_to_select=2, step=3), lambda m: SelectFromModel(m)]
)
def test_selectors_keep_the_planted_columns(selector):
    X = np.random.default_rng(0).normal(size=(600, 8))
    chosen = selector(NMFMLPClassifier((32,), random_state=0)).fit(X, X[:, 2] * X[:, 5] > 0)
    assert chosen.get_support(indices=True).tolist() == [2, 5]


def test_a_wide_sparse_model_explains_itself():
    X = sparse.random(600, 3000, 0.002, "lil", random_state=0)
    X[::2, 7] = 1
    model = NMFMLPClassifier((8,), random_state=0).fit(X, np.arange(600) % 2)
    result = model.explain(X[:5])
    assert_allclose(result.base_values + result["values"].sum(1), model.decision_function(X[:5]))
    assert model.feature_importances_.argmax() == 7


def test_the_embedding_is_what_the_output_layer_acts_on():
    X, y = load_wine(return_X_y=True)
    model = NMFMLPClassifier((8, 5), n_parallel_networks=3, max_iter=3).fit(X, y)
    Z = model.embed(X)
    assert (Z.shape, Z.min()) == ((len(X), 15), 0)
    assert_allclose(Z @ model.coefs_[-1] + model.intercepts_[-1], model.decision_function(X), atol=1e-5)


def test_scikit_learns_inspection_works_on_strings_dates_and_gaps(houses, pyplot):
    model, X, y = houses
    drops = permutation_importance(model, X, y, n_repeats=1, random_state=0).importances_mean
    assert drops.argsort().tolist() == [3, 2, 1, 0]
    display = PartialDependenceDisplay.from_estimator(
        model, X[:200], ["noise", "town"], categorical_features=["town"]
    )
    assert np.ptp(display.pd_results[0]["average"]) < 0.2
    assert display.pd_results[1]["average"][0].argmax() == 0  # Ely


@pytest.mark.filterwarnings("ignore")  # shap warns of much that it uses
def test_shap_explains_a_frame_and_plots_our_contributions(houses, pyplot):
    shap = pytest.importorskip("shap")
    model, X, _ = houses
    theirs = shap.KernelExplainer(model.predict, X[100:130].assign(sold=X["sold"].astype(str))).shap_values(
        X[:10], silent=True
    )
    explanation = shap.Explanation(**model.explain(X[:10]))
    assert np.corrcoef(theirs.ravel(), explanation.values.ravel())[0, 1] > 0.9
    assert {label.get_text() for label in shap.plots.bar(explanation, show=False).get_yticklabels()} == set(X)
