"""Adam on a dict of tensors. The first ``torch.optim`` optimiser in a process costs over a second."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

# Kingma and Ba's defaults, which the paper uses.
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Schedule(NamedTuple):
    """The step size rises to its peak, stays, and falls to zero, over these shares of the run."""

    peak: float
    rise: float = 0.01
    fall: float = 0.8
    max_gradient: float = math.inf  # a longer one is scaled down to this norm
    decay: float = 0.0  # of the weights, as in AdamW

    def rate(self, progress: float) -> float:
        """Return the step size after this share of the run."""
        return self.peak * min(
            progress / max(self.rise, progress), (1 - progress) / max(self.fall, 1 - progress)
        )


@dataclass
class Adam:
    """The parameters, which a step changes in place, and their running moments."""

    parameters: dict[str, Tensor]
    means: dict[str, Tensor] = field(default_factory=dict)
    squares: dict[str, Tensor] = field(default_factory=dict)
    steps: int = 0

    def __post_init__(self) -> None:
        self.parameters = {name: value.detach().requires_grad_() for name, value in self.parameters.items()}
        for moments in (self.means, self.squares):
            moments.update({k: torch.zeros_like(v) for k, v in self.parameters.items() if k not in moments})

    @torch.no_grad()
    def step(self, rate: float, decay: float = 0.0) -> None:
        """Move against the gradients that ``backward`` has left, and clear them."""
        self.steps, kept = self.steps + 1, 1 - rate * decay
        rate *= (1 - _SQUARE_DECAY**self.steps) ** 0.5 / (1 - _MEAN_DECAY**self.steps)
        for name, value in self.parameters.items():
            if (gradient := value.grad) is not None:
                mean = self.means[name].lerp_(gradient, 1 - _MEAN_DECAY)
                square = self.squares[name].lerp_(gradient.square_(), 1 - _SQUARE_DECAY)
                value.mul_(kept).addcdiv_(mean, torch.sqrt(square, out=gradient).add_(_EPSILON), value=-rate)
                value.grad = None

    def subset(self, keep: Tensor) -> Adam:
        """Carry on with some entries of every tensor's first axis."""
        parameters, means, squares = (
            {name: value[keep] for name, value in part.items()}
            for part in (self.parameters, self.means, self.squares)
        )
        return Adam(parameters, means, squares, self.steps)
