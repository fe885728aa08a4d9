"""Algorithm 1 of Imakura and Sakurai: alternating (nonlinear) semi-NMF, one layer at a time.

Rows are samples here, so the paper's [W, b] [Z; 1ᵀ] is Z @ W + b. docs/algorithms.md lists what the paper
leaves open and how it is filled.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..losses import SquaredError
from ..mlp import Layer, affine, forward
from .base import Problem, Solver
from .gram import column_sums, sparse_inverse
from .temperature import Temperature

# λ_W is alpha times this, times the mean squared length of a row of Z, so that it has no unit.
PENALTY_SCALE = 80.0
# A batch has this many rows for each unit of the widest layer; a least-squares fit to fewer is noise.
ROWS_PER_UNIT = 5
# A step that raises its objective is halved, this many times at most, and then dropped.
HALVINGS = 4
# Multiplicative updates in each semi-NMF; one alone closes little of the residual.
OUTPUT_ROUNDS = 3
# Rounds of NMF and nonlinear least squares for each layer of the stacked autoencoder.
AUTOENCODER_ROUNDS = 3
# Singular values of W below this share of the largest are left out of W⁺.
SINGULAR_CUTOFF = 0.04
EPSILON = 1e-12

Penalty = Tensor | float


def _squares(values: Tensor) -> Tensor:
    values = values.values().view(1, 1, -1) if values.is_sparse_csr else values
    return torch.linalg.vector_norm(values, dim=(1, 2), keepdim=True).square()


def solve_ridge(inputs: Tensor, right: Tensor, penalty: Penalty) -> Layer:
    """Return the (W, b) that minimise ‖right − inputs @ W − b‖² + penalty ‖W‖²."""
    offset = right.mean(1, keepdim=True)
    if inputs.is_sparse_csr:
        covariance = (inputs.mT @ (right - offset)[0])[None]
        change = sparse_inverse(column_sums(inputs, 2) + penalty) @ covariance
        effect = inputs @ change[0]
        length = (covariance * change).sum() / (effect.square().sum() + penalty * _squares(change) + EPSILON)
        return length * change, offset - length * effect.mean(0)
    mean = inputs.mean(1, keepdim=True)
    centred = inputs - mean
    wide = inputs.shape[2] > inputs.shape[1]
    gram = (centred @ centred.mT if wide else centred.mT @ centred).double()
    diagonal = gram.diagonal(dim1=1, dim2=2)[:, None]
    # The last term covers the rounding of a float32 Gram matrix.
    diagonal += penalty + EPSILON + 1e-6 * diagonal.sum(2, keepdim=True)
    factor = torch.linalg.cholesky_ex(gram).L
    if wide:
        weights = centred.mT @ torch.cholesky_solve((right - offset).double(), factor).float()
    else:
        weights = torch.cholesky_solve((centred.mT @ right).double(), factor).float()
    return weights, offset - mean @ weights


def update_output_layer(inputs: Tensor, target: Tensor, lambda_w: Penalty) -> Layer:
    """The W step of the semi-NMF, eq. 2: target ≈ inputs @ W + b."""
    return solve_ridge(inputs, target, lambda_w)


def update_output_inputs(
    layer: Layer, inputs: Tensor, target: Tensor, lambda_z: float, rounds: int = 1
) -> Tensor:
    """The Z step of the semi-NMF, eq. 2, by multiplicative updates, which keep Z ≥ 0.

    Z ← Z ⊙ √[((Y Wᵀ)₊ + Z G₋) / ((Y Wᵀ)₋ + Z G₊ + λ_Z Z)], with G = W Wᵀ and Y net of the bias.
    """
    weights, bias = layer
    pull, gram = (target - bias) @ weights.mT, weights @ weights.mT
    up, down, positive, negative = (
        pull.relu() + EPSILON,
        (-pull).relu() + EPSILON,
        gram.relu(),
        (-gram).relu(),
    )
    positive.diagonal(dim1=1, dim2=2).add_(lambda_z)
    for _ in range(rounds):
        inputs = up.baddbmm(inputs, negative).div_(down.baddbmm(inputs, positive)).sqrt_().mul_(inputs)
    return inputs


def _descend(
    move: Callable[[Tensor], tuple[Tensor, Tensor]], residual: Tensor, cost: Tensor
) -> tuple[Tensor, Tensor]:
    """Return for each network the longest of 1, ½, ¼ … that lowers its objective, and the new residual.

    `move` gives the residual and the penalty after a step of some length.
    """
    before = _squares(residual) + cost
    length = torch.ones_like(before)
    for _ in range(HALVINGS + 1):
        moved, penalty = move(length)
        lower = _squares(moved) + penalty <= before
        if lower.all():
            return length, moved
        length = torch.where(lower, length, length / 2)
    return length * lower, torch.where(lower, moved, residual)


def update_hidden_layer(
    layer: Layer, inputs: Tensor, target: Tensor, lambda_w: Penalty, share: float = 1.0
) -> tuple[Layer, Tensor]:
    """The W step of eq. 3 and 4, target ≈ f(inputs @ W + b): W ← W + Z⁺ R, with Z⁺ shrunk by λ_W.

    A batch that is a `share` of the rows bears that share of λ_W ‖W‖²; the rest of λ_W holds W where the
    other rows put it.
    Returns the layer and its new residual.
    """
    weights, bias = layer
    before = affine(layer, inputs)
    residual = target - before.relu()
    solved = solve_ridge(inputs, residual + share * (before - bias), lambda_w)
    change = (solved[0] - share * weights, solved[1])
    effect = affine(change, inputs)

    def move(length: Tensor) -> tuple[Tensor, Tensor]:
        cost = lambda_w * _squares(share * weights + length * change[0])
        return target - before.addcmul(effect, length).relu_(), cost

    length, residual = _descend(move, residual, lambda_w * _squares(share * weights))
    return (weights + length * change[0], bias + length * change[1]), residual


def update_hidden_inputs(
    layer: Layer, inputs: Tensor, target: Tensor, residual: Tensor, lambda_z: float
) -> Tensor:
    """The Z step of eq. 3: Z ← f((Z + R W⁺) (I + λ_Z (W Wᵀ)⁺)⁻¹), by the SVD W = U S Vᵀ."""
    U, S, Vt = torch.linalg.svd(layer[0], full_matrices=False)
    S = S[:, None]
    kept = (SINGULAR_CUTOFF * S[..., :1] < S) / (S.square() + lambda_z + EPSILON)
    change = (residual @ (Vt.mT * (S * kept)) - inputs @ (U * (lambda_z * kept))) @ U.mT
    # Waking idle units too would, step by step, leave every unit active and the layer linear.
    change *= inputs > 0

    def move(length: Tensor) -> tuple[Tensor, Tensor]:
        moved = inputs.addcmul(change, length).relu_()
        return target - affine(layer, moved).relu_(), lambda_z * _squares(moved)

    length, _ = _descend(move, residual, lambda_z * _squares(inputs))
    return inputs.addcmul(change, length).relu_()


class ClassicSolver(Solver):
    """Algorithm 1 as published: squared error, large batches and no step size."""

    def __init__(
        self, problem: Problem, layers: list[Layer], memory: dict[str, Tensor], random: torch.Generator
    ) -> None:
        self.temperature = Temperature(problem.loss, memory)
        super().__init__(problem, layers and self.temperature.remove(layers), memory, random)

    @staticmethod
    def auto_batch_size(n_rows: int, sizes: tuple[int, ...]) -> int:
        """Return several times the widest hidden layer, and at least 5,000."""
        return max(5000, ROWS_PER_UNIT * max(sizes[1:]))

    @staticmethod
    def auto_epochs(n_rows: float, steps_per_epoch: int) -> int:
        """Return enough epochs for 40 sweeps, and at least 10."""
        return max(10, math.ceil(40 / steps_per_epoch))

    def model(self) -> list[Layer]:
        return self.temperature.apply(self.layers)

    def _lambda_w(self, inputs: Tensor) -> Tensor:
        return self.problem.alpha * PENALTY_SCALE * _squares(inputs) / inputs.shape[-2]

    def start(self, X: Tensor, Y: Tensor) -> None:
        """Line 1: a stacked autoencoder, each layer fitted to reconstruct its own inputs."""
        self.layers = self._random_layers(len(Y), sparse=X.is_sparse_csr)
        inputs = X
        for depth, layer in enumerate(self.layers[:-1]):
            for _ in range(0 if inputs.is_sparse_csr else AUTOENCODER_ROUNDS):
                code = affine(layer, inputs).relu_()
                decoder = update_output_layer(code, inputs, self._lambda_w(code))
                code = update_output_inputs(decoder, code, inputs, self.problem.alpha_z, OUTPUT_ROUNDS)
                layer, _ = update_hidden_layer(layer, inputs, code, self._lambda_w(inputs), share=0)
            self.layers[depth] = layer
            inputs = affine(layer, inputs).relu_()
        self.layers[-1][0].zero_()
        mean = self.problem.target_mean
        self.layers[-1][1].copy_(
            torch.tensor(mean if self.problem.loss.classifies else self.problem.loss.link(mean))
        )

    def step(self, X: Tensor, Y: Tensor, pace: float) -> Tensor:
        """Lines 6 to 11."""
        *Z, output = forward(self.layers, X)
        loss, lambda_z = self.problem.loss, self.problem.alpha_z
        prediction = loss.predict(self.temperature.scale(output))
        target = Y
        if not loss.classifies and not isinstance(loss, SquaredError):
            # A linked loss becomes least squares on its working response.
            target = output + (Y - prediction) / torch.maximum(prediction, Y.mean(1, keepdim=True)).clamp(
                min=1
            )
        before = self.layers.copy()
        share = 0.0 if X.is_sparse_csr else min(1, Y.shape[1] / self.problem.n_rows)
        self.layers[-1] = update_output_layer(Z[-1], target, self._lambda_w(Z[-1]))
        self.temperature.observe(affine(self.layers[-1], Z[-1]), Y)
        if len(Z) > 1:
            target = update_output_inputs(self.layers[-1], Z[-1], target, lambda_z, OUTPUT_ROUNDS)
        for depth in range(len(Z) - 2, -1, -1):
            self.layers[depth], residual = update_hidden_layer(
                self.layers[depth], Z[depth], target, self._lambda_w(Z[depth]), share
            )
            if depth:
                target = update_hidden_inputs(self.layers[depth], Z[depth], target, residual, lambda_z)
        # A batch too small for the layers, and short of the data, only moves them by its share.
        trust = Y.shape[1] / min(self.problem.n_rows, ROWS_PER_UNIT * max(self.problem.sizes[1:]))
        if trust < 1:
            self.layers = [
                (old[0].lerp(new[0], trust), old[1].lerp(new[1], trust))
                for old, new in zip(before, self.layers, strict=True)
            ]
        return loss.by_row(prediction, Y).mean(1)
