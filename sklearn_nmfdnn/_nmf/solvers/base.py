"""The interface between the training loop and a solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..arrays import Array, to_device
from ..losses import Loss, observed
from ..mlp import Layer

# The first weights on a sparse X, whose rows have unit length. Most columns get too few steps to forget
# a large start.
SPARSE_START = 0.3
# The first biases' spread, which scatters the kinks.
START_BIAS = 0.3


@dataclass(frozen=True)
class Problem:
    """What is to be fitted, as far as a solver needs to know."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    loss: Loss
    baseline: np.ndarray  # the best constant prediction
    baseline_loss: float
    spread: np.ndarray  # of each input
    n_columns: int  # the dimension of the data, before any bins
    n_rows: int  # distinct training rows, or the rows of a stream so far
    epochs: float  # passes over those rows, counting earlier calls
    alpha: float = 1e-3  # λ_W
    alpha_z: float = 1e-5  # λ_Z
    rotated: bool = False  # whether the inputs are principal axes, none of which is useless by itself
    has_gaps: bool = False  # whether targets may be NaN
    device: str = "cpu"


@dataclass
class Memory:
    """The little that a later call needs in order to carry on. Each array has the network axis first."""

    means: dict[int, Array] = field(default_factory=dict)  # of each layer's inputs
    variances: dict[int, Array] = field(default_factory=dict)  # of the same, for batches of a few rows
    energies: dict[int, Array] = field(default_factory=dict)  # the usual size of each unit's step

    def map(self, function: Callable[..., Array], *others: Memory) -> Memory:
        """Return a function of each array, and of its like in the other memories."""
        return Memory(
            **{
                name: {key: function(part[key], *(getattr(one, name)[key] for one in others)) for key in part}
                for name, part in vars(self).items()
            }
        )


class Solver(ABC):
    """Trains a group of networks in place. Every array has the group as its first axis."""

    def __init__(
        self, problem: Problem, layers: list[Layer], memory: Memory, random: np.random.Generator
    ) -> None:
        self.problem = problem
        self.layers = layers
        self.memory = memory
        self.random = random

    @staticmethod
    @abstractmethod
    def auto_batch_size(n_rows: int, sizes: tuple[int, ...]) -> int:
        """Return the rows a step that suit this solver."""

    @staticmethod
    @abstractmethod
    def auto_steps(n_rows: float) -> float:
        """Return the steps that this solver usually needs."""

    @abstractmethod
    def start(self, X: Array, Y: Array) -> None:
        """Set the initial guess, from one batch."""

    @abstractmethod
    def step(self, X: Array, Y: Array, pace: float) -> Array:
        """Sweep once from the output layer down, and return the networks' mean loss before it.

        X is (group, rows, inputs), or one sparse matrix, and may be overwritten. `pace` falls from 1 to 0
        as training ends.
        """

    def expect(self, loss: float) -> None:  # noqa: B027 (the classic solver's penalty is fixed)
        """Take note of the loss that new rows would have, by which to regularise."""

    def model(self) -> list[Layer]:
        """Return the networks as they are to predict."""
        return self.layers

    def _array(self, values: np.ndarray) -> Array:
        return to_device(values.astype(np.float32, copy=False), self.problem.device)

    def _mean_loss(self, prediction: Array, Y: Array) -> Array:
        terms = self.problem.loss.terms(prediction, Y)
        return (observed(terms, Y) if self.problem.has_gaps else terms).sum() / (Y.shape[0] * Y.shape[1])

    def _random_layers(self, X: Array, group: int, output: np.ndarray) -> list[Layer]:
        """Return random hidden layers under an output layer that gives `output`."""
        layers: list[Layer] = []
        for depth, (inputs, units) in enumerate(pairwise(self.problem.sizes[:-1])):
            weights, bias = (self.random.standard_normal((group, n, units), np.float32) for n in (inputs, 1))
            weights *= SPARSE_START if sparse.issparse(X) and not depth else (2 / inputs) ** 0.5
            layers.append((weights, START_BIAS * bias * (not sparse.issparse(X))))
        layers.append((np.zeros((group, *self.problem.sizes[-2:])), np.tile(output, (group, 1, 1))))
        return [(self._array(weights), self._array(bias)) for weights, bias in layers]
