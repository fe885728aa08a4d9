"""Algorithm 1 of Imakura and Sakurai: alternating (nonlinear) semi-NMF, one layer at a time.

Rows are samples here, so the paper's [W, b] [Z; 1ᵀ] is Z @ W + b. docs/algorithms.md lists what the paper
leaves open and how it is filled.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..arrays import Array, namespace, relu_
from ..losses import observed
from ..mlp import Layer, affine, forward
from .base import Memory, Problem, Solver
from .gram import column_sums, identity, sparse_inverse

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
# A classifier's outputs are fitted to 0 and 1. Less ½ and times this, they are about logits.
LOGIT_SCALE = 8.0
EPSILON = 1e-12

type Penalty = Array | float


def _squares(values: Array) -> Array:
    values = values.data[None, None] if sparse.issparse(values) else values
    return namespace(values).vecdot(values, values).sum(1)[:, None, None]


def solve_ridge(inputs: Array, right: Array, penalty: Penalty) -> Layer:
    """Return the (W, b) that minimise ‖right − inputs @ W − b‖² + penalty ‖W‖²."""
    xp, offset = namespace(right), right.mean(1, keepdims=True)
    if sparse.issparse(inputs):
        covariance = (inputs.T @ (right - offset)[0])[None]
        change = sparse_inverse(column_sums(inputs, 2) + penalty) @ covariance
        effect = (inputs @ change[0])[None]
        length = (covariance * change).sum() / (_squares(effect) + penalty * _squares(change) + EPSILON)
        return length * change, offset - length * effect.mean(1)
    mean = inputs.mean(1, keepdims=True)
    centred = inputs - mean
    wide = inputs.shape[2] > inputs.shape[1]
    gram = centred @ centred.mT if wide else centred.mT @ centred
    # The last term covers float32's rounding.
    gram += (penalty + EPSILON + 1e-6 * _squares(centred)) * identity(gram)
    if wide:
        weights = centred.mT @ xp.linalg.solve(gram, right - offset)
    else:
        weights = xp.linalg.solve(gram, centred.mT @ right)
    return weights, offset - mean @ weights


def update_output_layer(inputs: Array, target: Array, lambda_w: Penalty) -> Layer:
    """The W step of the semi-NMF, eq. 2: target ≈ inputs @ W + b."""
    return solve_ridge(inputs, target, lambda_w)


def update_output_inputs(
    layer: Layer, inputs: Array, target: Array, lambda_z: float, rounds: int = 1
) -> Array:
    """The Z step of the semi-NMF, eq. 2, by multiplicative updates, which keep Z ≥ 0.

    Z ← Z ⊙ √[((Y Wᵀ)₊ + Z G₋) / ((Y Wᵀ)₋ + Z G₊ + λ_Z Z)], with G = W Wᵀ and Y net of the bias.
    """
    weights, bias = layer
    pull, gram = (target - bias) @ weights.mT, weights @ weights.mT
    up, down = pull.clip(0) + EPSILON, (-pull).clip(0) + EPSILON
    positive, negative = gram.clip(0) + lambda_z * identity(gram), (-gram).clip(0)
    for _ in range(rounds):
        inputs = inputs * namespace(inputs).sqrt((up + inputs @ negative) / (down + inputs @ positive))
    return inputs


def _descend(
    move: Callable[[Array], tuple[Array, Array]], residual: Array, cost: Array
) -> tuple[Array, Array]:
    """Return for each network the longest of 1, ½, ¼ … that lowers its objective, and the new residual.

    `move` gives the residual and the penalty after a step of some length.
    """
    xp, before = namespace(residual), _squares(residual) + cost
    length = xp.ones_like(before)
    for _ in range(HALVINGS + 1):
        moved, penalty = move(length)
        lower = _squares(moved) + penalty <= before
        if lower.all():
            return length, moved
        length = xp.where(lower, length, length / 2)
    return length * lower, xp.where(lower, moved, residual)


def update_hidden_layer(
    layer: Layer, inputs: Array, target: Array, lambda_w: Penalty, share: float = 1.0
) -> tuple[Layer, Array]:
    """The W step of eq. 3 and 4, target ≈ f(inputs @ W + b): W ← W + Z⁺ R, with Z⁺ shrunk by λ_W.

    A batch that is a `share` of the rows bears that share of λ_W ‖W‖²; the rest of λ_W holds W where the
    other rows put it.
    Returns the layer and its new residual.
    """
    weights, bias = layer
    before = affine(layer, inputs)
    residual = target - before.clip(0)
    solved = solve_ridge(inputs, residual + share * (before - bias), lambda_w)
    change = (solved[0] - share * weights, solved[1])
    effect = affine(change, inputs)

    def move(length: Array) -> tuple[Array, Array]:
        cost = lambda_w * _squares(share * weights + length * change[0])
        return target - relu_(before + effect * length), cost

    length, residual = _descend(move, residual, lambda_w * _squares(share * weights))
    return (weights + length * change[0], bias + length * change[1]), residual


def update_hidden_inputs(
    layer: Layer, inputs: Array, target: Array, residual: Array, lambda_z: float
) -> Array:
    """The Z step of eq. 3: Z ← f((Z + R W⁺) (I + λ_Z (W Wᵀ)⁺)⁻¹), by the SVD W = U S Vᵀ."""
    U, S, Vt = namespace(inputs).linalg.svd(layer[0], full_matrices=False)
    S = S[:, None]
    kept = (SINGULAR_CUTOFF * S[..., :1] < S) / (S**2 + lambda_z + EPSILON)
    change = (residual @ (Vt.mT * (S * kept)) - inputs @ (U * (lambda_z * kept))) @ U.mT
    # Waking idle units too would, step by step, leave every unit active and the layer linear.
    change *= inputs > 0

    def move(length: Array) -> tuple[Array, Array]:
        moved = relu_(inputs + change * length)
        return target - relu_(affine(layer, moved)), lambda_z * _squares(moved)

    length, _ = _descend(move, residual, lambda_z * _squares(inputs))
    return relu_(inputs + change * length)


class ClassicSolver(Solver):
    """Algorithm 1 as published: squared error, large batches and no step size."""

    def __init__(
        self, problem: Problem, layers: list[Layer], memory: Memory, random: np.random.Generator
    ) -> None:
        if layers and problem.loss.classifies:
            layers = [*layers[:-1], (layers[-1][0] / LOGIT_SCALE, layers[-1][1] / LOGIT_SCALE + 0.5)]
        super().__init__(problem, layers, memory, random)

    @staticmethod
    def auto_batch_size(n_rows: int, sizes: tuple[int, ...]) -> int:
        """Return several times the widest hidden layer, and at least 5,000."""
        return max(5000, ROWS_PER_UNIT * max(sizes[1:]))

    @staticmethod
    def auto_steps(n_rows: float) -> float:
        """Return 40 sweeps."""
        return 40

    def model(self) -> list[Layer]:
        if not self.problem.loss.classifies:
            return self.layers
        weights, bias = self.layers[-1]
        return [*self.layers[:-1], (weights * LOGIT_SCALE, (bias - 0.5) * LOGIT_SCALE)]

    def _lambda_w(self, inputs: Array) -> Array:
        return self.problem.alpha * PENALTY_SCALE * _squares(inputs) / inputs.shape[-2]

    def start(self, X: Array, Y: Array) -> None:
        """Line 1: a stacked autoencoder, each layer fitted to reconstruct its own inputs."""
        loss, baseline = self.problem.loss, self.problem.baseline
        self.layers = self._random_layers(X, len(Y), baseline if loss.classifies else loss.link(baseline))
        inputs = X
        for depth, layer in enumerate(self.layers[:-1]):
            for _ in range(0 if sparse.issparse(inputs) else AUTOENCODER_ROUNDS):
                code = relu_(affine(layer, inputs))
                decoder = update_output_layer(code, inputs, self._lambda_w(code))
                code = update_output_inputs(decoder, code, inputs, self.problem.alpha_z, OUTPUT_ROUNDS)
                layer, _ = update_hidden_layer(layer, inputs, code, self._lambda_w(inputs), share=0)
            self.layers[depth] = layer
            inputs = relu_(affine(layer, inputs))

    def step(self, X: Array, Y: Array, pace: float) -> Array:
        """Lines 6 to 11."""
        *Z, output = forward(self.layers, X)
        loss, lambda_z = self.problem.loss, self.problem.alpha_z
        prediction = loss.predict((output - 0.5) * LOGIT_SCALE if loss.classifies else output)
        # A regression's loss becomes least squares on its working response, held within the plain error.
        residual = Y - output
        if not loss.classifies:
            residual = loss.residual(prediction, Y) / loss.curvature(prediction, Y)
            residual = namespace(Y).minimum(abs(residual), abs(Y - prediction)) * namespace(Y).sign(residual)
        target = output + (observed(residual, Y) if self.problem.has_gaps else residual)
        before = self.layers.copy()
        share = 0.0 if sparse.issparse(X) else min(1, Y.shape[1] / self.problem.n_rows)
        self.layers[-1] = update_output_layer(Z[-1], target, self._lambda_w(Z[-1]))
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
                (old[0] + trust * (new[0] - old[0]), old[1] + trust * (new[1] - old[1]))
                for old, new in zip(before, self.layers, strict=True)
            ]
        return self._mean_loss(prediction, Y)
