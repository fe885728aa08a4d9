"""ReLU networks as lists of (weights, bias), for numpy arrays and torch tensors alike.

Every array has a leading network axis: weights are (p, inputs, units) and biases (p, 1, units).
Rows are samples, so the paper's W Z is Z @ W here.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from scipy.linalg import block_diag

Array = Any  # a numpy array or a torch tensor
Layer = tuple[Array, Array]


def namespace(array: Array) -> Any:
    """Return numpy or torch, whichever the array belongs to."""
    return array_namespace(array, use_compat=False)


def affine(layer: Layer, inputs: Array) -> Array:
    """Return ``inputs @ weights + bias``. Sparse inputs are 2-D and shared by the networks."""
    weights, bias = layer
    if isinstance(inputs, np.ndarray) or (is_torch_array(inputs) and not inputs.is_sparse_csr):
        output = inputs @ weights
    else:
        output = namespace(weights).stack([inputs @ one for one in weights])
    output += bias
    return output


def relu_(values: Array) -> Array:
    """Apply f = max(0, ·) in place."""
    return np.maximum(values, 0, out=values) if isinstance(values, np.ndarray) else values.relu_()


def forward(layers: Sequence[Layer], X: Array) -> list[Array]:
    """Return Z₀ = X, the hidden activations Z₁ … and, last, each network's output."""
    values = [X]
    for layer in layers[:-1]:
        values.append(relu_(affine(layer, values[-1])))
    return [*values, affine(layers[-1], values[-1])]


def mean_output(layers: Sequence[Layer], X: Array) -> Array:
    """Return the mean of the p networks' outputs, before any softmax."""
    outputs = forward(layers, X)[-1]
    return outputs[0] if outputs.shape[0] == 1 else outputs.mean(0)


def hidden_sizes(layers: Sequence[Layer]) -> tuple[int, ...]:
    """Return the widths of one network's hidden layers."""
    return tuple(weights.shape[2] for weights, _ in layers[:-1])


def select(layers: Sequence[Layer], networks: slice) -> list[Layer]:
    """Return some of the networks."""
    return [(weights[networks], bias[networks]) for weights, bias in layers]


def join(groups: Sequence[Sequence[Layer]]) -> list[Layer]:
    """Put groups of networks together along the network axis."""
    return [
        (np.concatenate([weights for weights, _ in layer]), np.concatenate([bias for _, bias in layer]))
        for layer in zip(*groups, strict=True)
    ]


def widen(layers: Sequence[Layer]) -> list[Layer]:
    """Embed p networks in one p times as wide, with the same `mean_output` (the paper's section 3.2).

    First layers stand side by side, hidden layers are block-diagonal, and output layers are stacked
    and divided by p.
    """
    *hidden, (weights, bias) = layers
    if not hidden:
        return [(weights.mean(0, keepdims=True), bias.mean(0, keepdims=True))]
    wide = [
        ((block_diag(*W) if depth else np.hstack(list(W)))[None], b.reshape(1, 1, -1).copy())
        for depth, (W, b) in enumerate(hidden)
    ]
    return [*wide, (weights.reshape(1, -1, weights.shape[2]) / len(weights), bias.mean(0, keepdims=True))]
