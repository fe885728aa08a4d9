"""A fit is quiet, leaves global state alone, and can be interrupted."""

import _thread
import pickle
import random
import signal
import threading
import time

import numpy as np
import pytest
import torch
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from sklearn_nmfdnn import NMFMLPClassifier
from sklearn_nmfdnn._nmf.solvers.damped import DampedSolver

X, y = load_iris(return_X_y=True)


def test_a_default_fit_prints_nothing(capfd):
    NMFMLPClassifier().fit(X, y)
    assert tuple(capfd.readouterr()) == ("", "")


def test_verbose_shows_a_progress_bar(capsys):
    NMFMLPClassifier(verbose=True, max_iter=4, n_parallel_networks=2, n_jobs=2, early_stopping=False).fit(
        X, y
    )
    assert "8/8" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_global_state_is_left_as_it_was(n_jobs):
    def state():
        return pickle.dumps((random.getstate(), np.random.get_state())), threadpool_info()  # noqa: NPY002

    before = state()
    NMFMLPClassifier(max_iter=3, n_parallel_networks=4, n_jobs=n_jobs, random_state=0).fit(X, y)
    assert state() == before


def test_numpys_seed_makes_a_fit_without_a_random_state_repeatable(request):
    before = np.random.get_state()  # noqa: NPY002
    request.addfinalizer(lambda: np.random.set_state(before))  # noqa: NPY002

    def fit(seed):
        np.random.seed(seed)  # noqa: NPY002
        return NMFMLPClassifier(max_iter=2).fit(X, y).predict_proba(X).tolist()

    assert fit(0) == fit(0) != fit(1)


@pytest.mark.parametrize("setting", ["float64", "inference", "autocast"])
def test_torchs_settings_do_not_change_the_model(setting, request):
    model = NMFMLPClassifier(max_iter=3, device="cpu:0", random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64 if setting == "float64" else torch.float32)
    with torch.inference_mode(setting == "inference"), torch.autocast("cpu", enabled=setting == "autocast"):
        assert (model.fit(X, y).predict_proba(X) == expected).all()


@pytest.fixture
def interrupt(monkeypatch):
    """Arrange for Ctrl-C in the third step from now."""

    def arrange():
        step = DampedSolver.step

        def interrupted(self, *arguments):
            if self.steps == 2:
                raise KeyboardInterrupt
            return step(self, *arguments)

        monkeypatch.setattr(DampedSolver, "step", interrupted)

    return arrange


@pytest.mark.parametrize("warm_start", [False, True])
def test_an_interrupted_fit_leaves_the_estimator_as_it_was(interrupt, warm_start):
    fitted, fresh = NMFMLPClassifier(warm_start=warm_start).fit(X, y), NMFMLPClassifier()
    before = pickle.dumps(fitted)
    interrupt()
    for model in (fitted, fresh):
        with pytest.raises(KeyboardInterrupt):
            model.fit(2 * X, y)
    assert pickle.dumps(fitted) == before
    with pytest.raises(NotFittedError):
        fresh.predict(X)


def test_an_interrupt_stops_a_grid_search(interrupt):
    interrupt()
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(NMFMLPClassifier(), {"alpha": [1e-3, 1e-2]}).fit(X, y)


def test_an_interrupt_stops_the_worker_threads(monkeypatch, request):
    # A process that a shell starts in the background ignores Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    step, steps = DampedSolver.step, []

    def counted(self, *arguments):
        steps.append(None)
        if self.steps == 3 and not pressed.locked() and pressed.acquire(blocking=False):
            _thread.interrupt_main()
        return step(self, *arguments)

    pressed = threading.Lock()
    monkeypatch.setattr(DampedSolver, "step", counted)
    with pytest.raises(KeyboardInterrupt):
        NMFMLPClassifier(max_iter=1000, n_iter_no_change=np.inf, n_parallel_networks=2, n_jobs=2).fit(X, y)
    time.sleep(0.2)
    count = len(steps)
    time.sleep(0.2)
    assert len(steps) == count < 4000
