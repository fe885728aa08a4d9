"""How the networks are spread over workers does not change them."""

import os
import pickle
from concurrent.futures import CancelledError

import joblib
import numpy as np
import pytest
from distributed import Client, KilledWorker, LocalCluster, get_task_stream
from numpy.testing import assert_array_equal
from sklearn.datasets import make_friedman1
from threadpoolctl import ThreadpoolController

from sklearn_nmfdnn import NMFMLPRegressor
from sklearn_nmfdnn._nmf.solvers.damped import DampedSolver
from sklearn_nmfdnn._nmf.training import parallel
from sklearn_nmfdnn._nmf.training.dataset import Dataset

X, y = make_friedman1(3000, random_state=0)


def fit(**parameters):
    return NMFMLPRegressor((32, 32), max_iter=3, n_parallel_networks=4, random_state=0, **parameters).fit(
        X, y
    )


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("options", [{"early_stopping": True}, {"solver": "classic"}])
def test_the_backend_does_not_change_the_model(backend, options):
    with joblib.parallel_config(backend=backend):
        spread = fit(n_jobs=2, **options)
    alone = fit(**options)
    assert_array_equal(spread.predict(X), alone.predict(X))
    assert spread.loss_curve_ == alone.loss_curve_


def test_the_networks_differ_and_their_mean_is_better():
    several, one = fit(), fit().set_params(n_parallel_networks=1).fit(X, y)
    assert not np.allclose(*np.split(several.coefs_[0], 4, axis=1)[:2])
    assert several.score(X, y) > one.score(X, y)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_groups_of_unequal_size_add_up_to_the_networks_asked_for(count):
    model = NMFMLPRegressor((8,), max_iter=2, n_parallel_networks=count, early_stopping=True).fit(X, y)
    networks = np.split(model.coefs_[0], count, axis=1)
    assert len({network.tobytes() for network in networks}) == count
    assert networks[0].shape[1] == 8
    assert model.set_params(warm_start=True).fit(X, y).n_iter_ == 4


def test_averaged_networks_train_longer_only_where_rows_are_plenty():
    def epochs(n_rows, count):
        return (
            NMFMLPRegressor((4,), n_parallel_networks=count, early_stopping=False)
            .fit(X[:n_rows], y[:n_rows])
            .n_iter_
        )

    assert epochs(200, 8) == epochs(200, 1)
    assert epochs(3000, 1) < epochs(3000, 8) == epochs(3000, 16)


@pytest.mark.parametrize("n_jobs", [1, 2, 64])
def test_workers_do_not_oversubscribe_the_cores(monkeypatch, n_jobs):
    step, threads = DampedSolver.step, set()
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers

    def blas_threads():
        return max(library.num_threads for library in libraries)

    def observed(self, *arguments):
        threads.add(blas_threads())
        return step(self, *arguments)

    monkeypatch.setattr(DampedSolver, "step", observed)
    monkeypatch.setattr(parallel, "MULTITHREADED_STEP", 0)
    monkeypatch.setattr(parallel, "GROUP_STEP", 0)
    with ThreadpoolController().limit(limits=2):
        fit(n_jobs=n_jobs)
    workers = parallel._count_workers(n_jobs, 4)
    assert workers == min(n_jobs, 4, joblib.cpu_count())
    assert threads == {max(1, min(2, joblib.cpu_count()) // workers)}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


dask_warnings = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:Port 8787")


@dask_warnings
def test_a_cluster_gives_the_local_model_and_gets_the_data_once(client, monkeypatch):
    sent = []

    def counted(self):
        sent.append(self)
        return vars(self)

    monkeypatch.setattr(Dataset, "__getstate__", counted, raising=False)
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as tasks:
        remote = fit()
    assert len(tasks.data) == 2  # these light networks train in pairs
    assert len(sent) == 1
    assert_array_equal(remote.predict(X), fit().predict(X))


@dask_warnings
def test_a_lost_worker_leaves_the_estimator_as_it_was(client, monkeypatch):
    model = fit(warm_start=True)
    before = pickle.dumps(model)

    def die(*arguments):
        os._exit(1)

    monkeypatch.setattr(parallel, "_train_with", die)
    with joblib.parallel_config(backend="dask"), pytest.raises((KilledWorker, CancelledError)):
        model.fit(X, y)
    assert pickle.dumps(model) == before
