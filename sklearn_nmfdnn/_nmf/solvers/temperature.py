"""Probabilities from outputs that were fitted to 0/1 targets by least squares."""

import torch
from torch import Tensor

from ..losses import Loss
from ..mlp import Layer

# The candidates. Training rows alone would push the scale without end, so it has a top.
MIN_SCALE, MAX_SCALE, CANDIDATES = 2.0, 12.0, 12
# The losses of the candidates are a running mean over about this many rows, and use no more of a batch.
ROWS = 1000


class Temperature:
    """One factor for each network, which turns output − ½ into logits and changes no decision.

    For a loss that does not classify it does nothing.
    """

    def __init__(self, loss: Loss, memory: dict[str, Tensor]) -> None:
        self.loss, self.memory = loss, memory

    def observe(self, output: Tensor, Y: Tensor) -> None:
        """Move to the factor with the lowest log loss on recent batches."""
        if not self.loss.classifies:
            return
        output, Y = output[:, :ROWS], Y[:, :ROWS]
        scales = torch.linspace(MIN_SCALE, MAX_SCALE, CANDIDATES, dtype=Y.dtype, device=Y.device)
        logits = (output[:, None] - 0.5) * scales[:, None, None]
        losses = self.loss.by_row(self.loss.predict(logits), Y[:, None]).mean(2)
        losses = self.memory.get("losses", losses).lerp(losses, Y.shape[1] / ROWS)
        self.memory.update(losses=losses, temperature=scales[losses.argmin(1)].view(-1, 1, 1))

    def _factor(self) -> Tensor | float:
        return self.memory.get("temperature", MAX_SCALE / 2)

    def scale(self, output: Tensor) -> Tensor:
        """Return the logits of an output."""
        return (output - 0.5) * self._factor() if self.loss.classifies else output

    def apply(self, layers: list[Layer]) -> list[Layer]:
        """Fold the factor into the output layer."""
        weights, bias = layers[-1]
        return (
            [*layers[:-1], (weights * self._factor(), self.scale(bias))] if self.loss.classifies else layers
        )

    def remove(self, layers: list[Layer]) -> list[Layer]:
        """Undo `apply`."""
        weights, bias = layers[-1]
        factor = self._factor()
        return [*layers[:-1], (weights / factor, bias / factor + 0.5)] if self.loss.classifies else layers
