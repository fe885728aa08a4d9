"""Noise on the inputs, weight decay and shrinkage of whole inputs, all set by one strength.

    strength = √(alpha / 0.001) · √(100 columns / rows) · the share of y that is unexplained

That share is measured on held-out rows where the fit has them, and else on recent batches.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..arrays import Array, namespace, relu_
from ..mlp import Layer
from .base import Memory, Problem

USUAL_ALPHA = 1e-3
# A loss beyond this many times the baseline's tells nothing more.
MAX_SHARE = 2.0
# Rows that are seen once can't be overfitted. The strength is full from this many passes.
MANY_EPOCHS = 6
# Each is (factor, power of the strength, ceiling). Noise is in an input's spread; the others are a step's.
NOISE = (0.75, 0.6, 1.1)
DECAY = (0.035, 0.8, 0.15)
SHRINKAGE = (0.085, 0.5, 0.2)
# The share of the noise that is left as training ends.
FINAL_NOISE = 0.4
# It rises over this many steps, so that a clean target is found before the noise can hide it.
NOISE_RAMP = 12
# An input's noise falls with this power of its use. A weight of zero has the root of this share of a step.
QUIET, LEAST_FAVOUR = 0.75, 0.3
# Labels start this smooth and sharpen as training ends.
SMOOTHING = 0.05
# A step on fewer rows than this moves the weights less, so it decays them less.
FULL_DECAY_ROWS = 100


class Regulariser:
    """The regularisation of one group of networks."""

    def __init__(
        self, problem: Problem, memory: Memory, random: np.random.Generator, array: Callable[..., Array]
    ) -> None:
        self.problem, self.memory, self.random, self.array = problem, memory, random, array
        self.pool: Array = None
        self.steps = 0
        self.quiet: Array = 1.0  # a factor on each input's noise
        self.favour: Array = None  # and on the step of each first weight
        self.baseline = array(problem.baseline)
        self.expect(problem.baseline_loss)

    def expect(self, loss: float) -> None:
        """Set each kind of regularisation from the loss that new rows would have."""
        problem = self.problem
        share = min(MAX_SHARE, max(0, loss) / (problem.baseline_loss + 1e-12)) ** problem.loss.power
        strength = share * math.sqrt(100 * problem.n_columns / problem.n_rows)
        seen = min(1, problem.epochs / MANY_EPOCHS) ** 2
        self.noise, self.decay, self.shrinkage = (
            seen * min(factor * strength**power, ceiling) * (problem.alpha / USUAL_ALPHA) ** (power / 2)
            for factor, power, ceiling in (NOISE, DECAY, SHRINKAGE)
        )

    def focus(self, weights: Array) -> None:
        """Give the inputs that the first layer relies on less noise, and its large weights longer steps.

        Both favour units that read few columns, as a table's columns have meanings of their own.
        """
        squares = weights**2 + 1e-12
        use = squares.sum(2)[:, None] * self.array(self.problem.spread**2 + 1e-12)
        self.quiet = (0.5 + 0.5 * use / use.mean(2, keepdims=True)) ** -QUIET
        self.favour = (
            LEAST_FAVOUR + (1 - LEAST_FAVOUR) * (squares / squares.mean(1, keepdims=True)) ** 0.5
        ) ** 0.5

    def perturb(self, X: Array, pace: float) -> Array:
        """Add noise to a dense batch, in place."""
        self.steps += 1
        if sparse.issparse(X) or self.steps == 1:
            return X
        group, n_rows, width = X.shape
        # Noise is a window on one pool of rows, which is cheaper than drawing it anew.
        size = group * n_rows
        if self.pool is None:
            pool = self.random.random((size + 256, width), np.float32) - 0.5
            self.pool = self.array(pool * (12**0.5 * self.problem.spread).astype(np.float32))
        start = self.random.integers(len(self.pool) - size + 1)
        level = (FINAL_NOISE + (1 - FINAL_NOISE) * pace) * min(1, self.steps / NOISE_RAMP)
        X += self.pool[start : start + size].reshape(X.shape) * (level * self.noise * self.quiet)
        return X

    def smooth(self, Y: Array, pace: float) -> Array:
        """Return the targets to step towards."""
        if not self.problem.loss.classifies:
            return Y
        return Y + SMOOTHING * pace * (self.baseline - Y)

    def shrink(self, layers: list[Layer], n_rows: int, pace: float) -> None:
        """Decay the weights, in step with how far they have just moved."""
        pace *= min(1, n_rows / FULL_DECAY_ROWS) ** 0.5
        keep, first = 1 - min(self.decay, 0.5) * pace, layers[0][0]
        if self.problem.rotated:
            first *= keep
        else:
            norms = (namespace(first).vecdot(first, first) ** 0.5 + 1e-12)[..., None]
            cut = norms.sum(1, keepdims=True) * (keep * min(self.shrinkage, 0.5) * pace / first.shape[1])
            first *= relu_(keep - cut / norms)
        if top := len(layers) - 1:
            # The output shrinks towards its mean, which the steps would be too slow to bring back.
            weights, bias = layers[top]
            bias += (self.memory.means[top] @ weights) * (1 - keep)
        # The hidden biases too, or they would run away, trying to make up for the weights.
        for array in (*(weights for weights, _ in layers[1:]), *(bias for _, bias in layers[:-1])):
            array *= keep
