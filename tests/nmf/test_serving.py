"""Storing a model, loading it elsewhere, and exporting it."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor
from sklearn_nmfdnn._common import storage

STORED = Path(__file__).parents[1] / "stored"
X, y = load_wine(return_X_y=True)

LOAD_AND_TRAIN_ON = """
import sys
import joblib
import sklearn.neural_network
before = set(sys.modules)
model, X, y = joblib.load(sys.argv[1])
proba = model.predict_proba(X)
joblib.dump((proba, model.fit(X, y).predict_proba(X)), sys.argv[1])
type(model)().fit(X, y).explain(X)
assert "torch" not in sys.modules
assert "pandas" not in set(sys.modules) - before
"""


def test_a_new_process_predicts_the_same_and_trains_on_without_torch(tmp_path):
    model = NMFMLPClassifier(n_parallel_networks=2, warm_start=True, max_iter=5).fit(X, y)
    joblib.dump((model, X, y), path := tmp_path / "model.joblib")
    subprocess.run([sys.executable, "-c", LOAD_AND_TRAIN_ON, path], check=True)
    loaded, trained_on = joblib.load(path)
    assert_allclose(loaded, model.predict_proba(X), rtol=1e-12)
    assert_allclose(trained_on, model.fit(X, y).predict_proba(X), rtol=1e-12)


def test_a_memory_mapped_model_predicts_and_trains_on(tmp_path):
    joblib.dump(NMFMLPClassifier(random_state=0).fit(X, y), tmp_path / "model.joblib")
    assert joblib.load(tmp_path / "model.joblib", mmap_mode="r").partial_fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize("cls", [NMFMLPClassifier, NMFMLPRegressor])
@pytest.mark.parametrize("solver", ["damped", "classic"])
def test_a_file_holds_only_builtins_arrays_and_our_public_class(cls, solver):
    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module if module.startswith("sklearn") else module.partition(".")[0])
            return super().find_class(module, name)

    modules, frame = set(), pd.DataFrame({"x": X[:, 0], "when": pd.cut(X[:, 1], 3), "kind": y.astype(str)})
    model = cls(solver=solver, early_stopping=True, max_iter=2).fit(frame, y).partial_fit(frame, y)
    Recorder(BytesIO(pickle.dumps(model))).load()
    assert modules == {"sklearn_nmfdnn", "numpy"}


def test_a_file_does_not_grow_with_the_data():
    data = np.random.default_rng(0).normal(size=(20_000, 5))
    small, large = (
        len(pickle.dumps(NMFMLPRegressor((8,), max_iter=1).fit(data[:n], data[:n, 0])))
        for n in (2000, 20_000)
    )
    assert large < 1.05 * small < 12_000


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(storage, "FORMAT_VERSION", 99)
        saved = pickle.dumps(NMFMLPClassifier())
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        pickle.loads(saved)


@pytest.mark.parametrize("name", ["classifier", "regressor", "stream"])
def test_models_stored_in_format_1_open_and_train_on(name):
    model, columns, y, expected = joblib.load(STORED / f"nmf_{name}_format_1.joblib")
    X = pd.DataFrame(columns)
    assert_allclose(getattr(model, "predict_proba", model.predict)(X), expected, rtol=1e-9)
    assert model.partial_fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize("name", ["weighted", "classic", "poisson", "raw", "stream"])
def test_models_stored_by_the_last_commit_of_format_1_are_whole(name):
    model, columns, y, expected = joblib.load(STORED / "nmf_d26cc15.joblib")[name]
    X = pd.DataFrame(columns)
    model = pickle.loads(pickle.dumps(model))
    assert_allclose(getattr(model, "predict_proba", model.predict)(X), expected, rtol=1e-9, atol=1e-12)
    assert model.explain(X).values.shape[:2] == X.shape
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert clone(model).fit(X, y).score(X, y) > 0.6
    assert model.set_params(warm_start=True, max_iter=5).fit(X, y).score(X, y) > 0.85


def test_rare_levels_and_words_stay_out_of_a_file():
    notes = [f"routine check number {word}" for word in ["Rumpelstiltskin", *range(1, len(X))]]
    frame = pd.DataFrame({"x": X[:, 0], "name": ["Rapunzel"] * 2 + ["Anon"] * (len(X) - 2), "note": notes})
    for train in (NMFMLPRegressor().fit, NMFMLPRegressor().partial_fit):
        stored = pickle.dumps(train(frame, y).partial_fit(frame, y).partial_fit(frame, y)).lower()
        assert b"routine" in stored
        assert b"rapunzel" not in stored
        assert b"rumpel" not in stored


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_rows_are_predicted_as_few_are(dtype):
    model, rows = NMFMLPClassifier(n_parallel_networks=2, random_state=0).fit(X, y), X.astype(dtype)
    many = model.predict_proba(np.tile(rows, (30, 1)))
    assert_allclose(many[-len(X) :], model.predict_proba(rows), atol=100 * np.finfo(dtype).eps, strict=True)


def test_threads_predict_concurrently():
    model = NMFMLPClassifier(max_iter=3).fit(X, y)
    inputs = [X[start:].astype([np.float32, np.float64][start % 2]) for start in range(64)]
    with ThreadPoolExecutor(8) as pool:
        for rows, proba in zip(inputs, pool.map(model.predict_proba, inputs), strict=True):
            assert_array_equal(proba, model.predict_proba(rows))


def exported_cases():
    holes, (cancer, benign) = np.where(np.eye(*X.shape), np.nan, X), load_breast_cancer(return_X_y=True)
    return [
        (NMFMLPClassifier(n_parallel_networks=2), holes, y),
        (NMFMLPClassifier(), cancer, benign),
        (NMFMLPClassifier(solver="classic", rank=5), X, np.c_[y > 0, y < 2]),
        (NMFMLPRegressor(), holes, X[:, :2]),
        (NMFMLPRegressor(loss="quantile", quantile=[0.9, 0.1]), np.c_[X[:, 0] * np.nan, X], X[:, 0]),
        (NMFMLPRegressor(loss="poisson", preprocessing=None), X, y),
        (NMFMLPRegressor(), X[:, :1] + 1e-4 * X[:, 1:4], X[:, 1] - X[:, 2]),
    ]


def run_onnx(model, X, path):
    onnxruntime = pytest.importorskip("onnxruntime")
    if not path.exists():
        model.to_onnx(path)
    session = onnxruntime.InferenceSession(path)
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})
    feed = {
        one.name: X[[one.name]].to_numpy(object if "string" in one.type else float)
        for one in session.get_inputs()
    }
    return session.run(None, feed)


@pytest.mark.parametrize(("model", "X", "y"), exported_cases())
def test_torch_and_onnx_match_the_estimator(model, X, y, tmp_path):
    model.set_params(max_iter=8, random_state=0).fit(X, y)
    predict, module = getattr(model, "predict_proba", model.predict), model.to_torch()
    for rows in (X, X.astype(np.float32)):
        expected, output = predict(rows), module(torch.from_numpy(rows)).numpy()
        assert (output.dtype, output.shape) == (rows.dtype, expected.shape)
        assert_allclose(output, expected, atol=1e-4 * abs(expected).max())
    for rows in (X[:1], X):
        assert_allclose(
            run_onnx(model, rows, tmp_path / "model.onnx")[0], predict(rows), atol=1e-7, strict=True
        )
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


# torch's exporter warns of its own use of deprecated names.
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_torch_can_export_the_module(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, rows, _ = exported_cases()[0]
    model.set_params(max_iter=3).fit(rows := rows.astype(np.float32), y)
    example, path = (torch.from_numpy(rows[:2]),), tmp_path / "model.onnx"
    torch.onnx.export(
        model.to_torch(),
        example,
        path,
        input_names=["X"],
        dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}],
        verbose=False,
        dynamo=True,
    )
    assert_allclose(
        onnxruntime.InferenceSession(path).run(None, {"X": rows})[0], model.predict_proba(rows), atol=1e-4
    )


@pytest.mark.parametrize("cls", [NMFMLPClassifier, NMFMLPRegressor])
def test_onnx_takes_raw_columns_with_gaps_and_unseen_levels(cls, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": np.where(random.random(900) < 0.1, np.nan, random.lognormal(size=900)),
            "label": random.choice(["red", "grün", "", "007"], 900),
            "post code": [f"N{code}" for code in random.integers(60, size=900)],
            "shop": pd.Categorical(random.choice([3, 5, 8, None], 900)),
            "dirty": random.choice(["1.5", "2", "7.25", "9", "?"], 900),
            "id": [f"row{number}" for number in range(900)],
        }
    )
    target = frame["label"].str.len() + frame["post code"].str[1:].astype(int) % 3
    model = cls((16,), random_state=0).fit(
        frame, target if cls is NMFMLPRegressor else target.map("c{}".format)
    )
    later = frame[:50].assign(label=["blue", None, "red", "007", ""] * 10, shop=[3, 99, np.nan, 5, 8] * 10)
    later.loc[:5, "post code"] = "Z9"
    outputs = run_onnx(model, later, tmp_path / "model.onnx")
    assert_allclose(outputs[0], getattr(model, "predict_proba", model.predict)(later), atol=1e-6)
    if cls is NMFMLPClassifier:
        assert_array_equal(outputs[1], model.predict(later))


def test_onnx_refuses_a_date_by_name_and_writes_nothing(tmp_path):
    frame = pd.DataFrame({"x": X[:, 0], "day": pd.date_range("2020", periods=len(X))})
    with pytest.raises(ValueError, match="'day' is of the kind 'datetime'"):
        NMFMLPRegressor(max_iter=1).fit(frame, y).to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_the_module_has_gradients_in_X_and_can_be_pickled():
    module = pickle.loads(pickle.dumps(NMFMLPRegressor(random_state=0).fit(X, 3 * X[:, 0]).to_torch()))
    rows = torch.tensor(X, requires_grad=True)
    module(rows).sum().backward()
    assert rows.grad[:, 0].median() == pytest.approx(3, abs=0.4)


def test_to_torch_names_the_categorical_columns():
    with pytest.raises(ValueError, match=r"\['kind'\] are categorical"):
        NMFMLPClassifier(max_iter=1).fit(pd.DataFrame({"x": X[:, 0], "kind": y.astype(str)}), y).to_torch()
