"""The same code on a GPU, and the GPU's way of training all networks as one group."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from sklearn_nmfdnn import NMFMLPClassifier
from sklearn_nmfdnn._nmf.losses import LOSSES
from sklearn_nmfdnn._nmf.solvers import Problem
from sklearn_nmfdnn._nmf.solvers.damped import DampedSolver
from sklearn_nmfdnn._nmf.training import dataset, parallel

X, y = load_digits(return_X_y=True)
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])
@pytest.mark.parametrize("solver", ["damped", "classic"])
@pytest.mark.parametrize("cached", [True, False])
def test_networks_train_as_one_group(monkeypatch, device, solver, cached):
    monkeypatch.setattr(parallel, "_group_size", lambda data, device, count, step: count)
    if not cached:
        monkeypatch.setattr(dataset.Dataset, "cached", lambda self, device: self)
    model = NMFMLPClassifier(
        (48, 48),
        solver=solver,
        device=device,
        n_parallel_networks=3,
        early_stopping=True,
        max_iter=12,
        batch_size=1000,
        random_state=0,
    )
    model.fit(X[::2], y[::2]).partial_fit(X[:6:2], y[:6:2])
    assert model.score(X[1::2], y[1::2]) > 0.92
    assert b"torch" not in pickle.dumps(model)


@gpu
def test_a_step_does_not_wait_for_the_host(monkeypatch):
    step = DampedSolver.step

    def strict(self, *arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            return step(self, *arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(DampedSolver, "step", strict)
    assert NMFMLPClassifier(device="cuda", batch_size=600, n_parallel_networks=2).fit(X, y).score(X, y) > 0.97


def test_a_step_reads_no_value_back():
    """Tensors on the meta device have no values, so reading one on the host fails."""
    problem = Problem(
        (8, 16, 16, 3), LOSSES["softmax"], 1e-3, 1e-5, 600, 600, 8, False, 5, np.full(3, 1 / 3), 0.7
    )
    random = torch.Generator()
    solver = DampedSolver(problem, [], {}, random)
    solver.start(torch.empty(2, 600, 8), torch.empty(2, 600, 3))
    solver.layers = [(W.to("meta"), b.to("meta")) for W, b in solver.layers]
    for _ in range(3):
        loss = solver.step(torch.empty(2, 600, 8, device="meta"), torch.empty(2, 600, 3, device="meta"), 1.0)
    assert (loss.shape, loss.device.type) == ((2,), "meta")
