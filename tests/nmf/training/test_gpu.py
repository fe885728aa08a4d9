"""The same code on torch, where all networks train as one group: on the CPU, and on a GPU if there is one."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from sklearn_nmfdnn import NMFMLPClassifier, NMFMLPRegressor
from sklearn_nmfdnn._nmf.losses import LOSSES
from sklearn_nmfdnn._nmf.solvers import Memory, Problem
from sklearn_nmfdnn._nmf.solvers.damped import DampedSolver
from sklearn_nmfdnn._nmf.training import dataset

X, y = load_digits(return_X_y=True)
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=gpu)])
@pytest.mark.parametrize("solver", ["damped", "classic"])
@pytest.mark.parametrize("cached", [True, False])
def test_networks_train_as_one_group(monkeypatch, device, solver, cached):
    if not cached:
        monkeypatch.setattr(dataset, "DEVICE_CACHE_BYTES", 0)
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


@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=gpu)])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", "gamma"])
def test_torch_fits_as_well_as_numpy(device, loss):
    targets = np.where(np.eye(2)[y % 2] * (y[:, None] > 7), np.nan, X[:, 20:22] + 1)
    on_numpy, on_torch = (
        NMFMLPRegressor((16,), loss=loss, device=name, max_iter=6, random_state=0)
        .fit(X, targets)
        .score(X, targets)
        for name in ("cpu", device)
    )
    assert on_torch == pytest.approx(on_numpy, abs=0.02)


def test_a_step_reads_no_value_back():
    """Tensors on the meta device have no values, so reading one on the host fails."""
    sizes, X, Y = (8, 16, 16, 3), torch.empty(2, 600, 8, device="meta"), torch.empty(2, 600, 3, device="meta")
    problem = Problem(sizes, LOSSES["softmax"], np.full(3, 1 / 3), 1.1, np.ones(8), 8, 600, 5, device="meta")
    solver = DampedSolver(problem, [], Memory(), np.random.default_rng(0))
    solver.start(X, Y)
    losses = [solver.step(X, Y, 1.0) for _ in range(3)]
    arrays = [*losses, *(array for layer in solver.layers for array in layer)]
    assert {(array.device.type, array.dtype) for array in arrays} == {("meta", torch.float32)}
