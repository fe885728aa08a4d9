"""WeightPredictedMLP in scikit-learn's tools, in files, in torch and in ONNX."""

import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks
from torch.overrides import TorchFunctionMode

from sklearn_nmfdnn import WeightPredictedMLP, WeightPredictedMLPRegressor
from sklearn_nmfdnn.dynamics import brier_scorer, make_transitions, random_program
from sklearn_nmfdnn.meta import MetaModel, train_meta_model

STORED = Path(__file__).parents[1] / "stored"
X = np.random.default_rng(0).integers(2, size=(60, 12))
STATES = random_program(6, 2, random_state=0).step(X)
TARGETS = {"states": STATES, "two classes": X[:, 0] & X[:, 3], "three classes": X[:, 0] + X[:, 3]}
GAPPY = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)


@parametrize_with_checks([WeightPredictedMLP()])
def test_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_variables", [1, 2, 6])
@pytest.mark.parametrize("scoring", [None, brier_scorer])
def test_a_grid_search_prefers_predicted_weights(n_variables, scoring):
    grid = {"meta_model": [None, "default"]}
    search = GridSearchCV(WeightPredictedMLP(max_iter=5, random_state=0), grid, scoring=scoring, cv=2)
    search.fit(X, STATES[:, :n_variables])
    assert search.best_params_ == {"meta_model": "default"}
    assert search.predict(X).shape == search.predict_proba(X).shape == (60, n_variables)


def test_cross_validates_with_unobserved_states():
    y = np.where(np.isnan(GAPPY[:, :6]), np.nan, STATES)
    assert cross_validate(WeightPredictedMLP(), X, y, cv=KFold(3))["test_score"].mean() > 0.9


def test_cross_val_predict_gives_a_probability_for_each_variable():
    p = cross_val_predict(WeightPredictedMLP(), X, STATES, cv=3, method="predict_proba")
    assert np.mean((p > 0.5) == STATES) > 0.9


def test_works_inside_other_estimators_and_inspection():
    y = TARGETS["two classes"]
    assert CalibratedClassifierCV(WeightPredictedMLP(), cv=2).fit(X, y).score(X, y) == 1
    assert StackingClassifier([("ours", WeightPredictedMLP())], cv=2).fit(X, y).score(X, y) == 1
    model = WeightPredictedMLP().fit(X, y)
    importance = permutation_importance(model, X, y, random_state=0).importances_mean
    assert np.flatnonzero(importance > 0.01).tolist() == [0, 3]
    assert np.diff(partial_dependence(model, X * 1.0, [0]).average[0]) > 0.3


def test_sample_weight_is_routed():
    weight, train = np.arange(60) % 3, np.arange(40)
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            WeightPredictedMLP().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        )
        folds, params = [(train, np.arange(40, 60))], {"sample_weight": weight}
        (routed,) = cross_validate(model, X, STATES, cv=folds, params=params, return_estimator=True)[
            "estimator"
        ]
    direct = WeightPredictedMLP().fit(X[train], STATES[train], weight[train])
    assert_array_equal(routed.predict_proba(X), direct.predict_proba(X))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames_with_nulls_give_the_model_of_arrays_and_keep_their_names(library):
    def frame(values, prefix):
        columns = {
            f"{prefix}{i}": [None if v != v else bool(v) for v in part] for i, part in enumerate(values.T)
        }
        if library == "pandas":
            return pd.DataFrame(columns, dtype="boolean")
        return pytest.importorskip("polars").DataFrame(columns)

    y = np.where(np.isnan(GAPPY[:, 6:]), np.nan, STATES)
    model = WeightPredictedMLP().fit(frame(GAPPY, "in"), frame(y, "out"))
    expected = WeightPredictedMLP().fit(GAPPY, y).predict_proba(GAPPY)
    assert_allclose(model.predict_proba(frame(GAPPY, "in")), expected, atol=1e-6)
    assert (model.feature_names_in_[1], model.target_names_in_[1]) == ("in1", "out1")


def test_fit_leaves_global_state_alone():
    def states():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return pickle.dumps([numpy_state, torch.get_rng_state().tolist(), torch.is_grad_enabled()])

    before = states()
    WeightPredictedMLP().fit(GAPPY, STATES)
    assert states() == before


class NoFloat64(TorchFunctionMode):
    """Fails as a device without double precision would."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        assert getattr(result, "dtype", None) != torch.float64, function
        return result


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def test_no_setting_of_torch_changes_a_fit(lab):
    def fit_all():
        paper = train_meta_model(
            kind="paper", n_variables=6, delay=2, n_programs=1, n_transitions=9, n_steps=1
        )
        default = train_meta_model(programs=[random_program(48, random_state=0)], n_steps=1)
        series = train_meta_model(kind="series", programs=[lab.program], n_programs=1, n_steps=1)
        models = [WeightPredictedMLP(each, max_iter=1, random_state=0) for each in (default, paper, None)]
        fitted = [model.fit(GAPPY, STATES).predict_proba(X) for model in models]
        return [*fitted, WeightPredictedMLPRegressor(series, max_iter=1).fit(*levels).predict(levels[0])]

    levels = make_transitions(lab.levels(n_runs=5))
    usual = fit_all()
    with default_dtype(torch.float64), torch.inference_mode(), torch.autocast("cpu"), NoFloat64():
        unusual = fit_all()
        assert (torch.is_inference_mode_enabled(), torch.get_default_dtype()) == (True, torch.float64)
    for expected, found in zip(usual, unusual, strict=True):
        assert_allclose(found, expected, rtol=1e-3)


def test_numpys_global_seed_makes_an_unseeded_call_repeatable():
    def draw():
        np.random.seed(0)  # noqa: NPY002
        return str(random_program(5)), WeightPredictedMLP(None, max_iter=1).fit(X, STATES).coefs_[0].tolist()

    state = np.random.get_state()  # noqa: NPY002
    assert draw() == draw()
    np.random.set_state(state)  # noqa: NPY002


def test_threads_predict_at_once():
    model = WeightPredictedMLP().fit(X, STATES)
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(model.predict_proba, np.split(GAPPY, 30)))
    assert_allclose(np.concatenate(rows), model.predict_proba(GAPPY), atol=1e-12)


@pytest.mark.parametrize("meta_model", ["default", None])
@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_torch_module_matches(meta_model, kind, dtype):
    model = WeightPredictedMLP(meta_model, max_iter=3).fit(GAPPY, TARGETS[kind])
    assert_allclose(
        model.to_torch()(torch.tensor(GAPPY.astype(dtype))), model.predict_proba(GAPPY), atol=1e-5
    )


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")  # torch's own exporter
@pytest.mark.parametrize("kind", ["states", "two classes"])
def test_onnx_matches_at_any_batch_size(kind, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model, rows = WeightPredictedMLP().fit(X, TARGETS[kind]), GAPPY.astype(np.float32)
    path, shapes = tmp_path / "model.onnx", [{0: torch.export.Dim.DYNAMIC}]
    torch.onnx.export(model.to_torch(), (torch.tensor(rows[:5]),), path, dynamic_shapes=shapes, verbose=False)
    session = runtime.InferenceSession(path)
    for n in (1, 60):
        assert_allclose(
            session.run(None, {session.get_inputs()[0].name: rows[:n]})[0],
            model.predict_proba(rows[:n]),
            atol=1e-5,
        )


def test_a_stored_model_loads_and_predicts_without_torch():
    code = """if True:
        import sys, joblib, numpy as np
        model, saved = joblib.load(sys.argv[1] + ".joblib"), np.load(sys.argv[1] + "_predictions.npz")
        np.testing.assert_allclose(model.predict_proba(saved["X"]), saved["predicted"], atol=1e-6)
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code, STORED / "weight_predicted_v1"], check=True)


def test_files_of_the_first_format_open_whole():
    saved = joblib.load(STORED / "weight_predicted_d26cc15.joblib")
    X, y = (
        pd.DataFrame(saved["X"], columns=["a[-1]", "b[-1]", "c[-1]"]),
        pd.DataFrame(saved["y"], columns=list("abc")),
    )
    for name, model in saved["models"].items():
        assert_allclose(model.predict_proba(X), saved["probabilities"][name], atol=1e-9)
        assert model.regulators()["probability"].between(0, 1).all()
    model = saved["models"]["states"]
    assert str(model.extract_program(X, y)) == str(saved["program"])
    assert len(model.suggest_experiments(X, y)) == 3
    assert_allclose(
        sklearn.clone(model).fit(X, y).predict_proba(X), saved["probabilities"]["states"], atol=1e-4
    )
    assert saved["unfitted"].get_params() == WeightPredictedMLP(max_iter=7).get_params()


def test_a_stored_checkpoint_predicts_the_same_weights():
    with np.load(STORED / "weight_predicted_v1_predictions.npz") as saved:
        model = WeightPredictedMLP(STORED / "weight_predicted_v1_checkpoint.npz", max_iter=0)
        refitted = model.fit(saved["X_train"], saved["y_train"]).predict_proba(saved["X"])
        # Near-ties in the search fall differently on another processor, but only among unlikely rules.
        assert_allclose(refitted, saved["from_checkpoint"], atol=0.02)


def test_a_pickle_holds_only_public_classes_and_does_not_grow_with_the_data():
    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module.partition(".")[0] if module.startswith("numpy") else module)
            return super().find_class(module, name)

    modules = set()
    Recording(io.BytesIO(pickle.dumps(WeightPredictedMLP(MetaModel.default()).fit(X, STATES)))).load()
    assert modules == {"numpy", "sklearn_nmfdnn"}
    few, many = (len(pickle.dumps(WeightPredictedMLP(max_iter=0).fit(X[:n], STATES[:n]))) for n in (20, 60))
    assert few == many


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn_nmfdnn._common.storage.FORMAT_VERSION", 99)
        joblib.dump(WeightPredictedMLP().fit(X, STATES), tmp_path / "model.joblib")
    with pytest.raises(ValueError, match="format 99"):
        joblib.load(tmp_path / "model.joblib")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_trains_and_fits_as_well_as_the_cpu():
    meta_model = train_meta_model(start=MetaModel.default(), n_steps=2, device="cuda")
    for model in (meta_model, None):
        gpu, cpu = (
            WeightPredictedMLP(model, random_state=0, device=d).fit(GAPPY, STATES) for d in ("cuda", "cpu")
        )
        assert isinstance(gpu.network_.first, np.ndarray)
        assert brier_scorer(gpu, X, STATES) == pytest.approx(brier_scorer(cpu, X, STATES), abs=0.01)
