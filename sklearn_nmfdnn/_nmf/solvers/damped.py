"""The sweep of Algorithm 1 with each least-squares problem damped, so that batches can be small.

For a layer with inputs Z and the residual R to its target, from the output layer down:

    W step:  W ← W + length · (Zᵀ Z + damping)⁻¹ Zᵀ R,  with Z centred
    Z step:  Ẑ = f(Z + R W⁺) ≥ 0,  and Ẑ − Z on the active units is the residual of the layer below

docs/algorithms.md lists the departures from the paper.
"""

import math

import torch
from torch import Tensor

from ..mlp import Layer, affine, forward
from .base import Problem, Solver
from .gram import BlockInverse, DiagonalInverse, column_sums, gram_blocks, sparse_inverse
from .regularisation import Regulariser

# Damping of the W step, as a share of the Gram matrix's mean diagonal. The first layer's is high, so
# that it does not chase the faint, noisy directions of the inputs.
INPUT_DAMPING, HIDDEN_DAMPING, OUTPUT_DAMPING = 1.5, 1.0, 0.3
# And outright, so that the stale Gram matrix of constant inputs allows no huge step once they vary.
GRAM_SHIFT = 0.01
# Damping of W⁺ in the Z step, as a share and outright: small weights would ask for targets so far off
# that f cuts every fall and no rise, and the activations would only grow.
TARGET_DAMPING, TARGET_SHIFT = 0.5, 5.0
# One factorisation serves this many steps.
REFRESH = 20
# A new network's first steps change it most, so one more comes soon.
EARLY_REFRESH = 4
# A hidden step changes the pre-activations by about this much, root mean square.
HIDDEN_STEP = 0.12
# The output step goes this share of the way to the minimum along its line.
OUTPUT_STEP = 0.3
HIDDEN_MOMENTUM, OUTPUT_MOMENTUM = 0.7, 0.5
# A unit's step is scaled by its own size plus this share of the layer's, so that idle units stay calm.
UNIT_DAMPING = 0.1
# That step is shorter by this power of the share of a full batch.
SMALL_BATCH_POWER = 0.25
# A few rows that are unusually wrong step no more than this many times as far.
MAX_SURPRISE = 2.0
# Fewer rows give no usable Gram matrix; such a batch uses running variances and a shorter step.
FULL_BATCH = 32
# A classifier's batch of at least this many rows hands down only this share of them, drawn by residual.
THINNED_BATCH, THINNED_SHARE = 512, 0.3
# Rows that update the running means.
MEAN_ROWS = 256
# Running statistics are cleared below this size, before they turn into slow denormal numbers.
NEGLIGIBLE = 1e-12


def non_negative_residual(inputs: Tensor, residual: Tensor, pseudo_inverse: Tensor) -> Tensor:
    """The Z step: return Ẑ − Z on the active units, where Ẑ = f(Z + R W⁺) is the non-negative target."""
    change = torch.baddbmm(inputs, residual, pseudo_inverse).relu_().sub_(inputs)
    return torch.ops.aten.threshold_backward(change, inputs, 0)  # zero where Z = 0, in one pass


def draw_by_residual(residual: Tensor, count: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
    """Draw rows by priority sampling. Return them with the weights that keep sums over rows unbiased."""
    size = torch.linalg.vector_norm(residual, dim=2).add_(NEGLIGIBLE)
    luck = torch.empty_like(size).uniform_(generator=random).add_(NEGLIGIBLE)
    priority, rows = (size / luck).topk(count + 1, dim=1)
    rows = rows[:, :count]
    return rows, (priority[:, count:] / size.gather(1, rows)).clamp_(min=1)[..., None]


def _take_rows(values: Tensor, rows: Tensor) -> Tensor:
    group, n_rows, width = values.shape
    flat = rows + n_rows * torch.arange(group, device=rows.device)[:, None]
    return values.reshape(-1, width).index_select(0, flat.ravel()).view(group, -1, width)


class DampedSolver(Solver):
    """The default solver."""

    def __init__(
        self, problem: Problem, layers: list[Layer], memory: dict[str, Tensor], random: torch.Generator
    ) -> None:
        super().__init__(problem, layers, memory, random)
        self.regulariser = Regulariser(problem, memory, random)
        self.steps, self.is_new = 0, not layers
        self.grams: dict[int, list[Tensor]] = {}
        self.inverses: dict[int, BlockInverse | DiagonalInverse] = {}
        self.pseudo_inverses: dict[int, Tensor] = {}
        self.momenta: dict[int, Layer] = {}

    @staticmethod
    def auto_batch_size(n_rows: int, sizes: tuple[int, ...]) -> int:
        """Return 4√rows, from 128, below which a step is all overhead, to 1,000."""
        return min(max(128, round(4 * math.sqrt(n_rows))), 1000)

    @staticmethod
    def auto_epochs(n_rows: float, steps_per_epoch: int) -> int:
        """Return enough epochs for 3√rows steps, at least 40 steps, and at least 10."""
        return max(10, math.ceil(max(40, 3 * math.sqrt(n_rows)) / steps_per_epoch))

    def start(self, X: Tensor, Y: Tensor) -> None:
        self.layers = self._random_layers(len(Y), sparse=X.is_sparse_csr)
        weights, bias = self.layers[-1]
        weights.zero_()
        bias.copy_(torch.tensor(self.problem.loss.link(self.problem.target_mean)))

    def step(self, X: Tensor, Y: Tensor, pace: float) -> Tensor:
        n_rows, top = Y.shape[1], len(self.layers) - 1
        *inputs, output = forward(self.layers, self.regulariser.perturb(X, pace))
        prediction = self.problem.loss.predict(output)
        residual = self.regulariser.residual(Y, prediction, pace)
        stale = self.steps % REFRESH == 0 or (self.is_new and self.steps == EARLY_REFRESH)
        for depth, values in enumerate(inputs):
            self._observe(depth, values, stale)
        pace *= min(1, n_rows / FULL_BATCH) ** SMALL_BATCH_POWER
        self._step_output_layer(inputs[top], residual, prediction, pace)
        weights = None
        if top and self.problem.loss.classifies and n_rows >= THINNED_BATCH and not X.is_sparse_csr:
            rows, weights = draw_by_residual(residual, int(THINNED_SHARE * n_rows), self.random)
            residual, *inputs = (_take_rows(values, rows) for values in (residual, *inputs))
        for depth in range(top, 0, -1):
            if stale or depth == top:
                self.pseudo_inverses[depth] = self._pseudo_inverse(self.layers[depth][0], n_rows)
            residual = non_negative_residual(inputs[depth], residual, self.pseudo_inverses[depth])
            if weights is not None and depth == top:
                residual *= weights
            self._step_hidden_layer(depth - 1, inputs[depth - 1], residual, n_rows, pace)
        self.regulariser.shrink(self.layers, n_rows, pace)
        self.steps += 1
        return self.problem.loss.by_row(prediction, Y).mean(1)

    def _running(self, name: str, value: Tensor, n_rows: int) -> Tensor:
        """Update and return a running mean, which a full batch mostly replaces."""
        if name in self.memory:
            value = torch.lerp(self.memory[name], value, n_rows / (n_rows + FULL_BATCH))
        self.memory[name] = value
        return value

    def _observe(self, depth: int, inputs: Tensor, stale: bool) -> None:
        """Track the mean of a layer's inputs and, when it is stale, invert their Gram matrix anew."""
        n_rows = inputs.shape[-2]
        damping = (
            OUTPUT_DAMPING if depth == len(self.layers) - 1 else HIDDEN_DAMPING if depth else INPUT_DAMPING
        )
        if inputs.is_sparse_csr:
            mean = self._running("mean_0", column_sums(inputs, 1) / n_rows, FULL_BATCH)
            squares = self._running("squares_0", column_sums(inputs, 2) / n_rows, FULL_BATCH)
            self.inverses[0] = sparse_inverse(squares.addcmul(mean, mean, value=-1).clamp_(min=0))
            return
        if f"mean_{depth}" not in self.memory and n_rows < FULL_BATCH:
            # Centred on its own mean, a first batch of one row would have nothing to learn from.
            self.memory[f"mean_{depth}"] = torch.zeros_like(inputs[:, :1])
        mean = self._running(f"mean_{depth}", inputs[:, :MEAN_ROWS].mean(1, keepdim=True), n_rows)
        if n_rows < FULL_BATCH:
            self.memory.setdefault(f"variance_{depth}", torch.ones_like(mean))  # as the inputs are scaled
            variance = self._running(
                f"variance_{depth}", (inputs - mean).square_().mean(1, keepdim=True), n_rows
            )
            self.inverses[depth] = DiagonalInverse(variance, HIDDEN_DAMPING, GRAM_SHIFT)
        elif stale:
            for state in (mean, *self.momenta.get(depth, ())):
                state.copy_(state.hardshrink(NEGLIGIBLE))
            blocks = gram_blocks((inputs - mean).mul_(n_rows**-0.5))
            for new, old in zip(blocks, self.grams.get(depth, ()), strict=False):
                new.lerp_(old.hardshrink(NEGLIGIBLE), 0.5)
            self.grams[depth] = blocks
            self.inverses[depth] = BlockInverse(blocks, damping, GRAM_SHIFT)

    @staticmethod
    def _pseudo_inverse(weights: Tensor, n_rows: int) -> Tensor:
        """Return the damped W⁺ = (WᵀW + damping)⁻¹ Wᵀ."""
        if n_rows < FULL_BATCH or weights.shape[2] == 1:
            return (
                DiagonalInverse(weights.square().sum(1, keepdim=True), TARGET_DAMPING, TARGET_SHIFT)
                @ weights.mT
            )
        return BlockInverse(gram_blocks(weights), TARGET_DAMPING, TARGET_SHIFT) @ weights.mT

    def _least_squares(self, depth: int, inputs: Tensor, residual: Tensor, n_rows: int) -> tuple[Tensor, ...]:
        """Return the damped least-squares change of W, the change of the bias, and Zᵀ R over the rows."""
        offset = residual.sum(1, keepdim=True).div_(n_rows)
        mean = self.memory[f"mean_{depth}"].mT
        if inputs.is_sparse_csr:
            covariance = (inputs.mT @ (residual[0] / n_rows))[None].addcmul_(mean, offset, value=-1)
        else:
            covariance = (mean * offset).baddbmm_(inputs.mT, residual, beta=-1, alpha=1 / n_rows)
        change = self.inverses[depth] @ covariance
        if depth not in self.momenta:
            self.momenta[depth] = (torch.zeros_like(change), torch.zeros_like(offset))
        return change, offset, covariance

    def _step_output_layer(self, inputs: Tensor, residual: Tensor, prediction: Tensor, pace: float) -> None:
        """The W step of eq. 2, with its length from a Newton search along the line."""
        depth = len(self.layers) - 1
        change, offset, _ = self._least_squares(depth, inputs, residual, residual.shape[1])
        change = self.momenta[depth][0].mul_(OUTPUT_MOMENTUM).add_(change)
        offset = offset.baddbmm_(self.memory[f"mean_{depth}"], change, alpha=-1)
        effect = affine((change, offset), inputs)
        slope = (effect * residual).sum((1, 2), keepdim=True).clamp_(min=0)
        curvature = effect.square_().mul_(self.problem.loss.curvature(prediction)).sum((1, 2), keepdim=True)
        length = slope.div_(curvature.add_(NEGLIGIBLE**2))
        for array, step in zip(self.layers[depth], (change, offset), strict=True):
            array.addcmul_(step, length, value=OUTPUT_STEP * pace)

    def _step_hidden_layer(
        self, depth: int, inputs: Tensor, residual: Tensor, n_rows: int, pace: float
    ) -> None:
        """The W step of eq. 3 and 4, scaled to move each unit's pre-activation by `HIDDEN_STEP`."""
        change, offset, covariance = self._least_squares(depth, inputs, residual, n_rows)
        # changeᵀ (Gram + damping) change bounds the mean squared effect, even on rows outside the batch.
        energy = covariance.mul_(change).sum(1, keepdim=True).addcmul_(offset, offset)
        usual = self._running(f"energy_{depth}", energy.clamp_(min=NEGLIGIBLE**2), n_rows)
        energy = usual if n_rows >= FULL_BATCH else usual.maximum(energy / MAX_SURPRISE**2)
        scale = energy.add(energy.mean(2, keepdim=True), alpha=UNIT_DAMPING).rsqrt_()
        change = self.momenta[depth][0].mul_(HIDDEN_MOMENTUM).addcmul_(change, scale)
        offset = self.momenta[depth][1].mul_(HIDDEN_MOMENTUM).addcmul_(offset, scale)
        weights, bias = self.layers[depth]
        weights.add_(change, alpha=HIDDEN_STEP * pace)
        bias.add_(offset.baddbmm(self.memory[f"mean_{depth}"], change, alpha=-1), alpha=HIDDEN_STEP * pace)
