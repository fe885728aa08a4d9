"""The sweep of Algorithm 1 with each least-squares problem damped, so that batches can be small.

For a layer with inputs Z and the residual R to its target, from the output layer down:

    W step:  W ← W + length · (Zᵀ Z + damping)⁻¹ Zᵀ R,  with Z centred
    Z step:  Ẑ = f(Z + R W⁺) ≥ 0,  and Ẑ − Z on the active units is the residual of the layer below

docs/algorithms.md lists the departures from the paper.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, namespace, relu_
from ..losses import observed
from ..mlp import Layer, affine, forward
from .base import Memory, Problem, Solver
from .gram import BlockInverse, DiagonalInverse, column_sums, gram_blocks, sparse_inverse
from .regularisation import Regulariser

# Damping of the W step, as a share of the Gram matrix's mean diagonal.
HIDDEN_DAMPING, OUTPUT_DAMPING = 0.6, 0.3
# And outright, so that the stale Gram matrix of constant inputs allows no huge step once they vary.
GRAM_SHIFT = 0.01
# Damping of W⁺ in the Z step, as a share and outright: small weights would ask for targets so far off
# that f cuts every fall and no rise, and the activations would only grow.
TARGET_DAMPING = (0.5, 5.0)
# One factorisation serves this many steps; fewer at first, when the network changes most.
REFRESH = 40
# The regulariser's focus on the useful inputs serves this many.
FOCUS_STEPS = 5
# A hidden step changes the pre-activations by about this much, root mean square.
HIDDEN_STEP = 0.12
# The output step goes this share of the way to the minimum along its line.
OUTPUT_STEP = 0.3
MOMENTUM = 0.6
# A unit's step is scaled by its own size plus this share of the layer's, so that idle units stay calm.
UNIT_DAMPING = 0.1
# Fewer rows give no usable Gram matrix; such a batch uses running variances and a shorter step.
FULL_BATCH = 32
# A classifier's batch of at least this many rows hands down only this share of them, drawn by residual.
THINNED_BATCH, THINNED_SHARE = 256, 0.35
TINY = 1e-24


def non_negative_residual(inputs: Array, residual: Array, pseudo_inverse: Array) -> Array:
    """The Z step: return Ẑ − Z on the active units, where Ẑ = f(Z + R W⁺) is the non-negative target."""
    change = residual * pseudo_inverse if residual.shape[2] == 1 else residual @ pseudo_inverse
    # Ẑ − Z is the change, but no less than −Z. The upper bound is 0 on idle units, and else out of reach.
    xp, bound = namespace(inputs), -inputs
    xp.maximum(change, bound, out=change)
    bound *= -1e20
    xp.minimum(change, bound, out=change)
    return change


def draw_by_residual(residual: Array, count: int, luck: Array) -> tuple[Array, Array]:
    """Draw rows by priority sampling. Return them with the weights that keep sums over rows unbiased."""
    xp = namespace(residual)
    size = xp.sqrt(xp.vecdot(residual, residual)) + 1e-12
    priority = size / luck
    rows = xp.argsort(-priority, axis=1, stable=False)[:, : count + 1]
    threshold, rows = xp.take_along_axis(priority, rows[:, count:], axis=1), rows[:, :count]
    return rows, (threshold / xp.take_along_axis(size, rows, axis=1)).clip(1)[..., None]


def _flush(array: Array) -> None:
    """Round away what is about to become a denormal number, which would slow each step many times over."""
    array += 1e-5
    array -= 1e-5


@lru_cache(maxsize=64)
def _shares(xp: Any, count: int, device: Any) -> Array:
    return xp.full((1, count), 1 / count, dtype=xp.float32, device=device)


def _row_mean(values: Array) -> Array:
    """Return the mean over the rows, as a product, which is the fastest way."""
    return _shares(namespace(values), values.shape[1], values.device) @ values


class DampedSolver(Solver):
    """The default solver."""

    def __init__(
        self, problem: Problem, layers: list[Layer], memory: Memory, random: np.random.Generator
    ) -> None:
        super().__init__(problem, layers, memory, random)
        self.regulariser = Regulariser(problem, memory, random, self._array)
        self.steps, self.refresh, self.is_new = 0, 0, not layers
        self.grams: dict[int, list[Array]] = {}
        self.inverses: dict[int, BlockInverse | DiagonalInverse] = {}
        self.pseudo_inverses: dict[int, Array] = {}
        self.momenta: dict[int, Layer] = {}

    @staticmethod
    def auto_batch_size(n_rows: int, sizes: tuple[int, ...]) -> int:
        """Return 3.2√rows, from 128, below which a step is all overhead, to 1,000."""
        return min(max(128, round(3.2 * math.sqrt(n_rows))), 1000)

    @staticmethod
    def auto_steps(n_rows: float) -> float:
        """Return 2.4√rows, and at least 40."""
        return max(40, 2.4 * math.sqrt(n_rows))

    def start(self, X: Array, Y: Array) -> None:
        self.layers = self._random_layers(X, len(Y), self.problem.loss.link(self.problem.baseline))

    def expect(self, loss: float) -> None:
        self.regulariser.expect(loss)

    def step(self, X: Array, Y: Array, pace: float) -> Array:
        n_rows, top, loss = Y.shape[1], len(self.layers) - 1, self.problem.loss
        *inputs, output = forward(self.layers, self.regulariser.perturb(X, pace))
        prediction = loss.predict(output)
        residual = loss.residual(prediction, self.regulariser.smooth(Y, pace))
        residual = observed(residual, Y) if self.problem.has_gaps else residual
        if stale := self.steps == self.refresh:
            self.refresh += min(REFRESH, 4 + 2 * self.steps if self.is_new else REFRESH)
        for depth, values in enumerate(inputs):
            self._observe(depth, values, stale)
        pace *= min(1, n_rows / FULL_BATCH) ** 0.25
        self._step_output_layer(inputs[top], residual, loss.curvature(prediction, Y), pace)
        weights = None
        if top and loss.classifies and n_rows >= THINNED_BATCH and not sparse.issparse(X):
            luck = self._array(1 - self.random.random(Y.shape[:2]))
            rows, weights = draw_by_residual(residual, int(THINNED_SHARE * n_rows), luck)
            networks = namespace(Y).arange(len(Y), device=Y.device)[:, None]
            residual, *inputs = (values[networks, rows] for values in (residual, *inputs))
        for depth in range(top, 0, -1):
            if stale or depth == top:
                self.pseudo_inverses[depth] = self._pseudo_inverse(self.layers[depth][0], n_rows)
            residual = non_negative_residual(inputs[depth], residual, self.pseudo_inverses[depth])
            if weights is not None and depth == top:
                residual *= weights * THINNED_SHARE
            self._step_hidden_layer(depth - 1, inputs[depth - 1], residual, n_rows, pace)
        self.regulariser.shrink(self.layers, n_rows, pace)
        self.steps += 1
        if self.steps % FOCUS_STEPS == 0 and not (sparse.issparse(X) or self.problem.rotated):
            self.regulariser.focus(self.layers[0][0])
        return self._mean_loss(prediction, Y)

    @staticmethod
    def _running(means: dict[Any, Array], key: Any, value: Array, n_rows: int) -> Array:
        """Update and return a running mean, which a full batch mostly replaces."""
        if key in means:
            value = means[key] + (value - means[key]) * (n_rows / (n_rows + FULL_BATCH))
        means[key] = value
        return value

    def _observe(self, depth: int, inputs: Array, stale: bool) -> None:
        """Track the mean of a layer's inputs and, when it is stale, invert their Gram matrix anew."""
        n_rows, means, variances = inputs.shape[-2], self.memory.means, self.memory.variances
        if sparse.issparse(inputs):
            mean = self._running(means, 0, column_sums(inputs, 1) / n_rows, FULL_BATCH)
            variance = (column_sums(inputs, 2) / n_rows - mean**2).clip(0)
            self.inverses[0] = sparse_inverse(self._running(variances, 0, variance, FULL_BATCH))
            return
        if n_rows < FULL_BATCH and depth not in variances:
            # Centred on its own mean, a first batch of one row would have nothing to learn from.
            means.setdefault(depth, 0 * inputs[:, :1])
            variances[depth] = 0 * inputs[:, :1] + 1  # as the inputs are scaled
        mean = self._running(means, depth, _row_mean(inputs), n_rows)
        if stale:
            for array in (mean, self.layers[depth][0], *self.momenta.get(depth, ())):
                _flush(array)
        if n_rows < FULL_BATCH:
            variance = self._running(variances, depth, _row_mean((inputs - mean) ** 2) + 1e-12, n_rows)
            self.inverses[depth] = DiagonalInverse(variance, HIDDEN_DAMPING, GRAM_SHIFT)
        elif stale:
            blocks = gram_blocks((inputs - mean) * n_rows**-0.5, are_inputs=not depth)
            for new, old in zip(blocks, self.grams.get(depth, ()), strict=False):
                new += old
                new /= 2
                _flush(new)
            self.grams[depth] = blocks
            damping = OUTPUT_DAMPING if depth == len(self.layers) - 1 else HIDDEN_DAMPING
            self.inverses[depth] = BlockInverse(blocks, damping, GRAM_SHIFT)

    @staticmethod
    def _pseudo_inverse(weights: Array, n_rows: int) -> Array:
        """Return the damped W⁺ = (WᵀW + damping)⁻¹ Wᵀ."""
        if n_rows < FULL_BATCH or weights.shape[2] == 1:
            return DiagonalInverse((weights**2).sum(1, keepdims=True), *TARGET_DAMPING) @ weights.mT
        return BlockInverse(gram_blocks(weights), *TARGET_DAMPING) @ weights.mT

    def _least_squares(self, depth: int, inputs: Array, residual: Array) -> tuple[Array, Array, Array]:
        """Return the damped least-squares change of W, the change of the bias, and Zᵀ R over the rows.

        The first and the last are not yet divided by the number of rows.
        """
        offset = _row_mean(residual)
        covariance = (inputs.T @ residual[0])[None] if sparse.issparse(inputs) else inputs.mT @ residual
        if depth or sparse.issparse(inputs):
            covariance -= self.memory.means[depth].mT * (offset * residual.shape[1])
        return self.inverses[depth] @ covariance, offset, covariance

    def _with_momentum(self, depth: int, step: Layer) -> Layer:
        if depth not in self.momenta:
            self.momenta[depth] = step
        else:
            for mean, array in zip(self.momenta[depth], step, strict=True):
                mean *= MOMENTUM
                mean += array
        return self.momenta[depth]

    def _step_output_layer(self, inputs: Array, residual: Array, curvature: Array, pace: float) -> None:
        """The W step of eq. 2, with its length from a Newton search along the line."""
        depth = len(self.layers) - 1
        change, offset, _ = self._least_squares(depth, inputs, residual)
        change = self._with_momentum(depth, (change / residual.shape[1], offset))[0]
        offset = offset - self.memory.means[depth] @ change
        effect = affine((change, offset), inputs)
        slope = relu_((effect * residual).sum((1, 2), keepdims=True))
        length = OUTPUT_STEP * pace * slope / ((effect**2 * curvature).sum((1, 2), keepdims=True) + TINY)
        for array, step in zip(self.layers[depth], (change, offset), strict=True):
            array += step * length

    def _step_hidden_layer(
        self, depth: int, inputs: Array, residual: Array, n_rows: int, pace: float
    ) -> None:
        """The W step of eq. 3 and 4, scaled to move each unit's pre-activation by `HIDDEN_STEP`."""
        xp, count = namespace(residual), residual.shape[1]
        change, offset, covariance = self._least_squares(depth, inputs, residual)
        # changeᵀ (Gram + damping) change bounds the mean squared effect, even on rows outside the batch.
        covariance *= change
        energy = abs(_row_mean(covariance)) * (change.shape[1] / count**2) + offset**2 + TINY
        usual = self._running(self.memory.energies, depth, energy, n_rows)
        # A few rows that are unusually wrong step no more than twice as far.
        energy = usual if n_rows >= FULL_BATCH else xp.maximum(usual, energy / 4)
        scale = HIDDEN_STEP * pace / xp.sqrt(energy + UNIT_DAMPING * _row_mean(energy.mT))
        change *= scale / count
        if not depth and self.regulariser.favour is not None:
            change *= self.regulariser.favour
        change, offset = self._with_momentum(depth, (change, offset * scale))
        weights, bias = self.layers[depth]
        weights += change
        bias += offset - self.memory.means[depth] @ change if depth or sparse.issparse(inputs) else offset
