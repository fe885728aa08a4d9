"""Memory-mapped, large and sparse X."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor
from sklearn_nmfdnn._nmf.training import dataset

CAPPED_FIT = """
import resource, sys
import numpy as np
from sklearn_nmfdnn import NMFMLPClassifier

X = np.load(sys.argv[1], mmap_mode="r")
y = np.arange(len(X)) * 2 // len(X)
NMFMLPClassifier((8,), max_iter=1).fit(X[::100], y[::100]).predict(X[:5000])  # starts BLAS's threads
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + (250 << 20),) * 2)
print(NMFMLPClassifier((16,), max_iter=1, random_state=0).fit(X, y).score(X, y))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA covers all of the heap only on Linux")
def test_a_file_stored_class_by_class_streams_within_a_memory_cap(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (400_000, 250))
    for part, rows in enumerate(np.split(X, 20)):
        rows[:] = np.random.default_rng(part).random(rows.shape, np.float32)
        rows[:, :3] += 0.7 * (part >= 10)
    X.flush()
    run = subprocess.run([sys.executable, "-c", CAPPED_FIT, X.filename], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert float(run.stdout) > 0.96


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_an_X_in_memory_is_not_copied(monkeypatch, container):
    monkeypatch.setattr(dataset, "CACHE_BYTES", 0)
    monkeypatch.setattr("sklearn_nmfdnn._nmf.columns.preprocessor.SAMPLE_CELLS", 100_000)
    X = np.random.default_rng(0).random((60_000, 100))
    y, size, X = X[:, 0], X.nbytes, container(X)
    model = NMFMLPRegressor((8,), max_iter=1, random_state=0).fit(X[:100], y[:100])
    tracemalloc.start()
    score = model.fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.45 * size  # less than a copy in float32
    assert score > 0.95


def test_streaming_gives_the_model_of_the_cache(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 4))
    model = NMFMLPRegressor(max_iter=2, early_stopping=True, random_state=0)
    cached = model.fit(X, X[:, 0] ** 2).predict(X)
    monkeypatch.setattr(dataset, "CACHE_BYTES", 0)
    assert_allclose(model.fit(X, X[:, 0] ** 2).predict(X), cached, atol=1e-3)


def documents(n_rows=3000, n_words=100_000):
    """Bags of 40 words, of which 6 come from a vocabulary of the document's class."""
    random = np.random.default_rng(0)
    y = random.integers(3, size=n_rows)
    words = np.c_[
        random.zipf(1.2, (n_rows, 34)) % n_words,
        1000 * (y[:, None] + 1) + random.integers(200, size=(n_rows, 6)),
    ]
    return sparse.coo_array(
        (np.ones(words.size), (np.repeat(np.arange(n_rows), 40), words.ravel())), (n_rows, n_words)
    ).tocsr(), y


@pytest.mark.parametrize("solver", ["damped", "classic"])
def test_a_text_like_matrix_stays_sparse(solver, monkeypatch):
    X, y = documents()
    monkeypatch.setattr(sparse.csr_array, "toarray", pytest.fail)
    model = NMFMLPClassifier((16,), solver=solver, max_iter=8, n_parallel_networks=2, random_state=0)
    model.fit(X[:2000], y[:2000], X_val=X[2000:2400], y_val=y[2000:2400])
    assert model.score(X[2400:], y[2400:]) > (0.95 if solver == "damped" else 0.8)


def test_a_sparse_stream_is_learned_and_predicts_as_its_dense_form():
    X, y = documents(n_words=5000)
    model = NMFMLPClassifier((16,), random_state=0)
    for rows in np.split(np.arange(2500), 25):
        model.partial_fit(X[rows], y[rows], classes=range(3))
    assert model.score(X[2500:], y[2500:]) > 0.95
    assert_allclose(model.predict_proba(X[:9]), model.predict_proba(X[:9].toarray()))


def test_a_dense_model_predicts_wide_sparse_rows_alike():
    X, y = documents(60, 5000)
    model = NMFMLPClassifier((8,), max_iter=2).fit(X.toarray(), y)
    assert_allclose(model.predict_proba(X), model.predict_proba(X.toarray()))
    assert_allclose(model.partial_fit(X, y).predict_proba(X), model.predict_proba(X.toarray()))


def test_an_epoch_draws_each_row_as_often_as_its_weight_asks():
    weights = np.random.default_rng(0).exponential(size=50)
    times = np.bincount(dataset.draw_epoch(np.arange(50), weights, np.random.default_rng(1)), minlength=50)
    assert times.sum() == 50
    assert abs(times - weights / weights.mean()).max() < 1
