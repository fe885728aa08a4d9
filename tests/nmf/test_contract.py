"""scikit-learn's own checks, and its wider toolbox."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_wine, make_friedman1
from sklearn.ensemble import StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor
from sklearn_nmfdnn._nmf import predictor

BOTH = [NMFMLPClassifier, NMFMLPRegressor]


@parametrize_with_checks(
    [
        cls((16, 16), max_iter=10, solver=solver, n_parallel_networks=p)
        for cls in BOTH
        for solver, p in (("damped", 1), ("damped", 3), ("classic", 2))
    ]
    + [cls((16,), max_iter=20, preprocessing=None) for cls in BOTH]
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", BOTH)
def test_changed_columns_get_scikit_learns_error(cls):
    check_dataframe_column_names_consistency(cls.__name__, cls(max_iter=2))


def test_pipeline_in_a_parallel_grid_search():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(
        StandardScaler(), NMFMLPClassifier(n_parallel_networks=2, n_jobs=2, random_state=0)
    )
    search = GridSearchCV(pipeline, {"nmfmlpclassifier__alpha": [1e-3, 1e3]}, cv=3, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"nmfmlpclassifier__alpha": 1e-3}
    assert search.best_score_ > 0.93


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: StackingClassifier([("nmf", model)], LogisticRegression(), cv=2),
        lambda model: HalvingGridSearchCV(model, {"alpha": [1e-3, 1e-2]}, cv=2, random_state=0),
    ],
)
def test_works_inside_meta_estimators(wrap):
    X, y = load_breast_cancer(return_X_y=True)
    assert wrap(NMFMLPClassifier(random_state=0)).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93


def test_inspection_finds_the_planted_effects(pyplot):
    X, y = make_friedman1(600, random_state=0)
    model = NMFMLPRegressor(random_state=0).fit(X, y)
    importances = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert set(importances.argsort()[-5:]) == {0, 1, 2, 3, 4}
    result = PartialDependenceDisplay.from_estimator(model, X, [3], grid_resolution=5).pd_results[0]
    assert np.polyfit(result["grid_values"][0], result["average"][0], 1)[0] == pytest.approx(10, abs=1)


def test_sample_weight_is_routed():
    X, y = load_wine(return_X_y=True)
    with sklearn.config_context(enable_metadata_routing=True):
        model = NMFMLPClassifier(random_state=0).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        fits = cross_validate(
            model, X, y, cv=2, params={"sample_weight": 1.0 * (y != 2)}, return_estimator=True
        )
    assert set(fits["estimator"][0].predict(X)) == {0, 1}


def test_own_validation_set_goes_through_a_pipeline():
    X, y = make_friedman1(400, random_state=0)
    X = 1000 * X + 50
    with sklearn.config_context(enable_metadata_routing=True):
        model = NMFMLPRegressor(random_state=0).set_fit_request(X_val=True, y_val=True)
        pipeline = Pipeline([("scale", StandardScaler()), ("model", model)], transform_input=["X_val"])
        pipeline.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert model.best_validation_score_ == pytest.approx(pipeline.score(X[300:], y[300:]), abs=1e-4)
    assert model.best_validation_score_ > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_give_the_model_of_their_array(frame):
    X, y = load_wine(return_X_y=True)
    table = frame({f"x{at}": column for at, column in enumerate(X.T)})
    model = NMFMLPClassifier(random_state=0).fit(table, y)
    assert_array_equal(model.feature_names_in_, [f"x{at}" for at in range(13)])
    assert_allclose(model.predict_proba(table), NMFMLPClassifier(random_state=0).fit(X, y).predict_proba(X))


def test_the_wide_matrices_are_built_only_on_request(monkeypatch):
    X, y = load_wine(return_X_y=True)
    model = NMFMLPClassifier(n_parallel_networks=2, max_iter=2).fit(X, y)
    monkeypatch.setattr(predictor, "widen", pytest.fail)
    assert "classes_" in dir(model)
    assert "NMFMLPClassifier" in estimator_html_repr(model)
    assert len(model.predict(X)) == len(X)
