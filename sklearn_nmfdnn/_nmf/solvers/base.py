"""The interface between the training loop and a solver."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ..losses import Loss
from ..mlp import Layer

# The first weights on a sparse X, whose rows have unit length. Most columns get too few steps to forget
# a large start.
SPARSE_START = 0.3


@dataclass(frozen=True)
class Problem:
    """What is to be fitted, as far as a solver needs to know."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    loss: Loss
    alpha: float  # λ_W
    alpha_z: float  # λ_Z
    n_rows: int  # distinct training rows, or the rows of a stream so far
    effective_rows: float  # more than that, if several networks are averaged
    n_columns: int  # the dimension of the data, before any bins
    rotated: bool  # whether the inputs are principal axes, none of which is useless by itself
    epochs: float  # passes over those rows, counting earlier calls
    target_mean: np.ndarray
    target_variance: float  # summed over the outputs


class Solver(ABC):
    """Trains a group of networks in place. Every tensor has the group as its first axis.

    `memory` is the little that a later call needs in order to carry on: vectors, never a Gram matrix.
    """

    def __init__(
        self, problem: Problem, layers: list[Layer], memory: dict[str, Tensor], random: torch.Generator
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
    def auto_epochs(n_rows: float, steps_per_epoch: int) -> int:
        """Return the epochs that this solver needs."""

    @abstractmethod
    def start(self, X: Tensor, Y: Tensor) -> None:
        """Set the initial guess, from one batch."""

    @abstractmethod
    def step(self, X: Tensor, Y: Tensor, pace: float) -> Tensor:
        """Sweep once from the output layer down, and return each network's loss before it.

        X is (group, rows, inputs), or one sparse matrix, and may be overwritten. `pace` falls from 1 to 0
        as training ends.
        """

    def model(self) -> list[Layer]:
        """Return the networks as they are to predict."""
        return self.layers

    def _random_layers(self, group: int, *, sparse: bool) -> list[Layer]:
        """Return He-initialised layers with zero biases."""
        zeros = partial(torch.zeros, dtype=torch.float32, device=self.random.device)
        layers = []
        for depth, (inputs, units) in enumerate(pairwise(self.problem.sizes)):
            size = SPARSE_START if sparse and not depth else (2 / inputs) ** 0.5
            layers.append(
                (zeros(group, inputs, units).normal_(0, size, generator=self.random), zeros(group, 1, units))
            )
        return layers
