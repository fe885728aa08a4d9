"""The damped solver's parts against plain formulas, and both solvers on a group of networks."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from sklearn_nmfdnn._nmf.losses import LOSSES
from sklearn_nmfdnn._nmf.mlp import forward
from sklearn_nmfdnn._nmf.solvers import SOLVERS, Problem, gram
from sklearn_nmfdnn._nmf.solvers.damped import draw_by_residual, non_negative_residual


@pytest.fixture
def random():
    return torch.Generator().manual_seed(0)


def test_the_block_inverse_solves_each_block(monkeypatch, random):
    monkeypatch.setattr(gram, "BLOCK", 4)
    Z, right = torch.randn(1, 30, 10, generator=random), torch.randn(1, 10, 2, generator=random)
    grams = [block.T @ block for block in np.split(Z[0].numpy(), [4, 8], axis=1)]
    damped = block_diag(*(G + 0.3 * G.diagonal().mean() * np.eye(len(G)) for G in grams))
    solved = gram.BlockInverse(gram.gram_blocks(Z), 0.3) @ right
    assert_allclose(solved[0], np.linalg.solve(damped, right[0].numpy()), atol=1e-6)


def test_the_hidden_target_is_non_negative_and_nearer_the_goal(random):
    Z, W, R = (torch.randn(1, *shape, generator=random) for shape in [(50, 9), (9, 3), (50, 3)])
    Z = Z.relu()
    change = non_negative_residual(Z, R, torch.linalg.pinv(W))
    assert (Z + change).min() >= 0
    assert not change[Z == 0].any()
    assert (R - change @ W).norm() < 0.8 * R.norm()


def test_rows_drawn_by_residual_give_unbiased_sums(random):
    residual = torch.randn(1, 40, 2, generator=random).exp().expand(20_000, -1, -1)
    rows, weights = draw_by_residual(residual, 10, random)
    estimate = (residual[0][rows] * weights).sum(1).mean(0)
    assert_allclose(estimate, residual[0].sum(0), rtol=0.01)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
def test_each_network_of_a_group_learns_its_own_planted_function(name, loss, random):
    X = torch.randn(3, 600, 3, generator=random)
    Y = torch.stack([X[at, :, at : at + 1].abs() - 0.7 for at in range(3)])
    Y = (Y > 0).float() if loss == "logistic" else Y
    problem = Problem(
        (3, 32, 32, 1), LOSSES[loss], 1e-4, 1e-5, 600, 600, 3, False, 40, np.full(1, 0.5), float(Y.var())
    )
    solver = SOLVERS[name](problem, [], {}, random)
    solver.start(X, Y)
    for step in range(40):
        solver.step(X.clone(), Y, 1 - step / 40)
    predicted = LOSSES[loss].predict(forward(solver.model(), X)[-1])
    assert ((predicted - Y).square().mean((1, 2)) < 0.15 * Y.var()).all()
    assert all(len(value) == 3 for value in solver.memory.values())
