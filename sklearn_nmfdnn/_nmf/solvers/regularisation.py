"""How the damped solver spends `alpha`: noise on the inputs, weight decay and shrinkage of whole inputs."""

import math

import torch
from torch import Tensor

from ..mlp import Layer
from .base import Problem

# The alpha at which the constants below hold. Strength grows as its square root, so that a grid over
# several decades runs from overfit to underfit.
USUAL_ALPHA = 1e-3
# Regularisation is at full strength from this many passes over the rows.
MANY_EPOCHS = 6
# Noise, in input spreads, for 100 rows a column while nothing of y is explained. It falls with the
# unexplained share, so it stays high on a noisy target and vanishes on a clean one.
NOISE, MAX_NOISE = 1.3, 1.15
# The share of it that is left as training ends.
FINAL_NOISE = 0.45
# It rises over this many steps, so that a clean target is found before the noise can hide it.
NOISE_RAMP = 12
# A classifier that sees its rows often keeps this much, times the spacing of the rows.
CLASS_NOISE = 0.38
# How fast the unexplained share follows the batches.
LEVEL_RATE = 0.35
# Weight decay a step at 2,000 rows, and the power of the rows by which it falls.
DECAY, DECAY_POWER, MAX_DECAY = 0.007, 0.4, 0.15
# Fewer rows than this decay no faster.
FEW_ROWS = 100
# Each input's weights shrink together by this share of the mean input's, a step, at 20 columns.
SHRINKAGE, MAX_SHRINKAGE = 0.045, 0.15
# Both hold when this share of y is unexplained. Decay is proportional to the share, and shrinkage follows
# this power of it, as a clean target can still have useless columns.
USUAL_SHARE, SHRINKAGE_POWER = 0.2, 0.4
# Labels start this smooth and sharpen as training ends, which leaves the probabilities calibrated.
SMOOTHING = 0.1
# Noise is a window on one pool of normal numbers, which is cheaper than drawing it anew.
POOL_SLACK = 1 << 14


class Regulariser:
    """The regularisation of one group of networks."""

    def __init__(self, problem: Problem, memory: dict[str, Tensor], random: torch.Generator) -> None:
        self.problem, self.memory, self.random = problem, memory, random
        self.pool = torch.empty(0)
        self.windows = 0
        strength = math.sqrt(problem.alpha / USUAL_ALPHA)
        rows, columns = problem.effective_rows, problem.n_columns
        # Rows that are seen once can't be overfitted.
        strength *= min(1, math.log1p(problem.epochs) / math.log1p(MANY_EPOCHS)) ** 2
        scarcity = (2000 / max(rows, FEW_ROWS)) ** DECAY_POWER
        self.decay = DECAY * strength * scarcity
        self.shrinkage = min(MAX_SHRINKAGE, SHRINKAGE * strength * scarcity**0.5 * (columns / 20) ** 0.3)
        if problem.rotated:
            self.shrinkage = 0.0
        self.noise = strength**0.5 * min(MAX_NOISE, NOISE * math.sqrt(100 * columns / rows))
        self.floor = 0.0
        self.smoothing = 0.0
        if problem.loss.classifies:
            self.floor = strength**0.5 * CLASS_NOISE * rows ** (-2 / columns)
            self.smoothing = SMOOTHING

    def perturb(self, X: Tensor, pace: float) -> Tensor:
        """Add noise to a dense batch, in place."""
        if X.is_sparse_csr or "unexplained" not in self.memory:
            return X
        if len(self.pool) < X.numel() + POOL_SLACK * (self.windows > 0):
            size = X.numel() + 2 * POOL_SLACK * (self.windows > 0)
            self.pool = X.new_empty(size).normal_(generator=self.random)
        # A stride coprime to any slack visits the windows in a scattered order.
        start = self.windows * 7919 % (len(self.pool) - X.numel() + 1)
        self.windows += 1
        noise = self.noise * (FINAL_NOISE + (1 - FINAL_NOISE) * pace) * min(1, self.windows / NOISE_RAMP)
        size = (self.memory["unexplained"] * noise).clamp_(min=self.floor)
        return X.addcmul_(self.pool[start : start + X.numel()].view_as(X), size)

    def residual(self, Y: Tensor, prediction: Tensor, pace: float) -> Tensor:
        """Return the residual to train on, and note how much of Y it leaves unexplained."""
        residual = Y - prediction
        share = residual.square().sum((1, 2), keepdim=True)
        share = share.div_(Y.shape[1] * self.problem.target_variance + 1e-12).clamp_(1e-12, 1)
        self.memory["unexplained"] = self.memory.get("unexplained", share).lerp(share, LEVEL_RATE)
        if self.smoothing:
            smoothing = self.smoothing * pace
            residual.add_(Y, alpha=-smoothing).add_(smoothing / max(2, Y.shape[2]))
        return residual

    def shrink(self, layers: list[Layer], n_rows: int, pace: float) -> None:
        """Decay the weights, in step with how far they have just moved."""
        pace *= min(1, n_rows / FEW_ROWS) ** 0.5
        share = self.memory["unexplained"] / USUAL_SHARE
        keep = 1 - (share * self.decay).clamp_(max=MAX_DECAY) * pace
        shrinkage = share.pow_(SHRINKAGE_POWER).mul_(keep).mul_(-self.shrinkage * pace)
        first = layers[0][0]
        norms = torch.linalg.vector_norm(first, dim=2, keepdim=True).add_(1e-12)
        excess = norms.mean(1, keepdim=True).div(norms).mul_(shrinkage)
        first.mul_(excess.add_(keep).clamp_(min=0))
        if top := len(layers) - 1:
            # The output shrinks towards its mean, which the steps would be too slow to bring back.
            layers[top][1].addcmul_(self.memory[f"mean_{top}"] @ layers[top][0], 1 - keep)
        for weights, _ in layers[1:]:
            weights.mul_(keep)
        for _, bias in layers[:-1]:
            bias.mul_(keep)  # or it would run away, trying to make up for the weights
