"""An epoch of Adam on MLPs side by side, for bits or for levels."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from .._common.blocks import Layers, run, select
from ._adam import Adam


class Criterion(NamedTuple):
    link: Callable[[Tensor], Tensor]  # from the output to the expected target
    of_outputs: Callable[..., Tensor]


BITS, LEVELS = Criterion(torch.sigmoid, binary_cross_entropy_with_logits), Criterion(torch.positive, mse_loss)


class Lesson(NamedTuple):
    """What MLPs are trained on."""

    z: Tensor  # (rows, columns)
    y: Tensor  # (targets, rows)
    weight: Tensor  # (targets, rows)
    loss: Criterion


def descend(
    adam: Adam,
    inputs: Tensor,
    is_open: Tensor | None,
    lesson: Lesson,
    size: int,
    rate: float,
    rng: np.random.Generator,
) -> Iterator[None]:
    """Pass over the rows in batches of about this size, yielding after each. Closed slots stay at zero."""
    z, y, weight, loss = lesson
    for rows in torch.tensor(rng.permutation(len(z)), device=z.device).tensor_split(-(-len(z) // size)):
        with torch.enable_grad():
            layers = Layers(inputs, **adam.parameters)
            masked = layers if is_open is None else layers._replace(first=layers.first * is_open)
            outputs = run(masked, select(inputs, z[rows]))[0].mT.flatten(0, 1)
            (loss.of_outputs(outputs, y[:, rows], reduction="none") * weight[:, rows]).sum().backward()
        adam.step(rate)
        yield
