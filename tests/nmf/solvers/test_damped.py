"""The damped solver's parts against plain formulas, and both solvers on a group of networks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from sklearn_nmfdnn._nmf.losses import LOSSES
from sklearn_nmfdnn._nmf.mlp import forward
from sklearn_nmfdnn._nmf.solvers import SOLVERS, Memory, Problem, gram
from sklearn_nmfdnn._nmf.solvers.damped import draw_by_residual, non_negative_residual


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_block_inverse_solves_each_block(monkeypatch, random):
    monkeypatch.setattr(gram, "BLOCK", 4)
    monkeypatch.setattr(gram, "SMALL_BLOCK", 1)
    Z, right = random.normal(size=(1, 30, 10)), random.normal(size=(1, 10, 2))
    grams = [block.T @ block for block in np.split(Z[0], [4, 8], axis=1)]
    damped = block_diag(*(G + 0.3 * G.diagonal().mean() * np.eye(len(G)) for G in grams))
    solved = gram.BlockInverse(gram.gram_blocks(Z), 0.3, 0) @ right
    assert_allclose(solved[0], np.linalg.solve(damped, right[0]), atol=1e-6)


def test_a_tables_inputs_are_solved_together(random):
    Z, right = random.normal(size=(1, 50, 600)), random.normal(size=(1, 600, 2))
    G = Z[0].T @ Z[0]
    solved = gram.BlockInverse(gram.gram_blocks(Z, are_inputs=True), 0.3, 0) @ right
    assert_allclose(solved[0], np.linalg.solve(G + 0.3 * G.diagonal().mean() * np.eye(600), right[0]))


def test_the_hidden_target_is_non_negative_and_nearer_the_goal(random):
    Z, W, R = (random.normal(size=(1, *shape)) for shape in [(50, 9), (9, 3), (50, 3)])
    Z = Z.clip(0)
    change = non_negative_residual(Z, R, np.linalg.pinv(W))
    assert (Z + change).min() >= 0
    assert not change[Z == 0].any()
    assert np.linalg.norm(R - change @ W) < 0.8 * np.linalg.norm(R)
    assert_allclose(change, ((Z + R @ np.linalg.pinv(W)).clip(0) - Z) * (Z > 0), atol=1e-12)


def test_rows_drawn_by_residual_give_unbiased_sums(random):
    residual = np.tile(random.lognormal(size=(40, 2)), (20_000, 1, 1))
    rows, weights = draw_by_residual(residual, 10, random.random((20_000, 40)))
    estimate = (residual[0][rows] * weights).sum(1).mean(0)
    assert_allclose(estimate, residual[0].sum(0), rtol=0.01)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
def test_each_network_of_a_group_learns_its_own_planted_function(name, loss, random):
    X = random.standard_normal((3, 600, 3), np.float32)
    Y = np.stack([abs(X[at, :, at : at + 1]) - 0.7 for at in range(3)])
    Y = (Y > 0).astype(np.float32) if loss == "logistic" else Y
    problem = Problem((3, 32, 32, 1), LOSSES[loss], np.full(1, 0.5), 0.5, np.ones(3), 3, 600, 40, alpha=1e-4)
    solver = SOLVERS[name](problem, [], Memory(), random)
    solver.start(X, Y)
    for step in range(40):
        solver.expect(solver.step(X.copy(), Y, 1 - step / 40))
    predicted = LOSSES[loss].predict(forward(solver.model(), X)[-1])
    assert (np.square(predicted - Y).mean((1, 2)) < 0.15 * Y.var()).all()
