"""Each step of Algorithm 1 lowers its objective, and repeated it recovers a planted solution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from sklearn_nmfdnn._nmf.losses import LOSSES
from sklearn_nmfdnn._nmf.mlp import affine, forward
from sklearn_nmfdnn._nmf.solvers import Memory, Problem, classic

seeds = pytest.mark.parametrize("seed", range(5))


def normal(seed, *shapes):
    random = np.random.default_rng(seed)
    return [random.standard_normal((2, *shape), np.float32) for shape in shapes]


def squares(values):
    return np.square(values, dtype=float).sum((1, 2))


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_the_output_weights_are_the_ridge_solution(shape):
    Z, Y = normal(0, shape, (shape[0], 3))
    weights, bias = classic.update_output_layer(Z, Y, 2.0)
    ridge = Ridge(2.0).fit(Z[1], Y[1])
    assert_allclose(weights[1], ridge.coef_.T, atol=1e-3)
    assert_allclose(bias[1, 0], ridge.intercept_, atol=1e-3)


@seeds
def test_the_semi_nmf_step_lowers_eq_2_and_stays_non_negative(seed):
    Z, Y, *layer = normal(seed, (60, 8), (60, 3), (8, 3), (1, 3))
    Z = Z.clip(0)
    for _ in range(5):
        moved = classic.update_output_inputs(layer, Z, Y, 0.5)
        before, after = (squares(Y - affine(layer, z)) + 0.5 * squares(z) for z in (Z, moved))
        assert (after < before).all()
        assert moved.min() >= 0
        Z = moved


def test_the_semi_nmf_step_recovers_planted_activations():
    planted, *layer = normal(0, (40, 4), (4, 12), (1, 12))
    Z = np.ones_like(planted)
    for _ in range(1500):
        Z = classic.update_output_inputs(layer, Z, affine(layer, abs(planted)), 0)
    assert_allclose(Z, abs(planted), atol=0.02)


@seeds
def test_both_steps_lower_eq_3(seed):
    Z, target, *layer = normal(seed, (80, 10), (80, 6), (10, 6), (1, 6))
    Z, target = Z.clip(0), target.clip(0)

    def objective(layer, Z):
        return squares(target - affine(layer, Z).clip(0)) + 3 * squares(layer[0]) + 0.1 * squares(Z)

    moved, residual = classic.update_hidden_layer(layer, Z, target, 3.0)
    assert (objective(moved, Z) < objective(layer, Z)).all()
    moved_Z = classic.update_hidden_inputs(moved, Z, target, residual, 0.1)
    assert (objective(moved, moved_Z) < objective(moved, Z)).all()
    assert moved_Z.min() >= 0


@seeds
def test_nonlinear_least_squares_recovers_planted_weights(seed):
    X, weights, bias, *layer = normal(seed, (400, 5), (5, 4), (1, 4), (5, 4), (1, 4))
    planted, layer = (weights, 0.3 * bias), (layer[0], 0 * layer[1])
    for _ in range(300):
        layer, _ = classic.update_hidden_layer(layer, X, affine(planted, X).clip(0), 0.0)
    assert_allclose(layer[0], planted[0], atol=0.01)
    assert_allclose(layer[1], planted[1], atol=0.01)


def test_the_hidden_z_step_recovers_planted_activations():
    planted, *layer = normal(0, (30, 3), (3, 40), (1, 40))
    target, Z = affine(layer, planted.clip(0)).clip(0), np.ones_like(planted)
    for _ in range(100):
        Z = classic.update_hidden_inputs(layer, Z, target, target - affine(layer, Z).clip(0), 0.0)
    assert_allclose(Z, planted.clip(0), atol=0.01)


def test_the_autoencoder_start_reconstructs_better_than_random_weights(monkeypatch):
    factors, mixing = normal(0, (500, 12), (12, 12))
    X = (factors * 0.6 ** np.arange(12, dtype=np.float32)) @ mixing
    problem = Problem((12, 6, 1), LOSSES["squared_error"], np.zeros(1), 0.5, np.ones(12), 12, 500, 1)

    def error():
        solver = classic.ClassicSolver(problem, [], Memory(), np.random.default_rng(0))
        solver.start(X, X[..., :1])
        code = forward(solver.layers, X)[1]
        return squares(X - affine(classic.update_output_layer(code, X, 0.0), code))

    trained = error()
    monkeypatch.setattr(classic, "AUTOENCODER_ROUNDS", 0)
    assert (trained < 0.9 * error()).all()
