"""The layers that all meta-models are made of, as functions of a dict of tensors."""

from collections.abc import Mapping

import numpy as np
import torch
from array_api_compat import array_namespace
from torch import Tensor

from .._common.blocks import Array

type Parameters = Mapping[str, Tensor]


def squash(x: Array) -> Array:
    """Keep small values as they are, and take the logarithm of large ones. It takes numpy arrays too."""
    xp = array_namespace(x)
    return xp.sign(x) * xp.log1p(xp.abs(x))


def dense(parameters: Parameters, name: str, *inputs: Tensor) -> Tensor:
    """Apply a linear layer to the inputs side by side."""
    joined = torch.cat(inputs, -1) if len(inputs) > 1 else inputs[0]
    return torch.nn.functional.linear(joined, parameters[f"{name}.weight"], parameters[f"{name}.bias"])


def lstm_step(parameters: Parameters, name: str, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """Advance an LSTM cell, and return its new output and memory."""
    enter, forget, leave, new = dense(parameters, name, x, h).sigmoid().chunk(4, -1)
    # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is several times faster than its tanh.
    c = forget * c + enter * (2 * new - 1)
    return leave * (2 * (2 * c).sigmoid() - 1), c


def initial_arrays(shapes: Mapping[str, tuple[int, ...]], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Draw weights that keep the scale of their inputs, and zero biases."""
    return {
        name: (rng.normal(0, shape[-1] ** -0.5, shape) * (len(shape) > 1)).astype(np.float32)
        for name, shape in shapes.items()
    }
