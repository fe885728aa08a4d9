"""ReLU networks as lists of (weights, bias).

Every array has a leading network axis: weights are (p, inputs, units) and biases (p, 1, units).
Rows are samples, so the paper's W Z is Z @ W here.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from .arrays import Array, namespace, relu_

type Layer = tuple[Array, Array]


def affine(layer: Layer, inputs: Array) -> Array:
    """Return ``inputs @ weights + bias``. Inputs without a network axis are shared by the networks."""
    weights, bias = layer
    output = np.stack([inputs @ one for one in weights]) if sparse.issparse(inputs) else inputs @ weights
    output += bias
    return output


def forward(layers: Sequence[Layer], X: Array) -> list[Array]:
    """Return Z₀ = X, the hidden activations Z₁ … and, last, each network's output."""
    values = [X]
    for layer in layers[:-1]:
        values.append(relu_(affine(layer, values[-1])))
    return [*values, affine(layers[-1], values[-1])]


def mean_output(layers: Sequence[Layer], X: Array) -> Array:
    """Return the mean of the p networks' outputs, before any softmax."""
    outputs = forward(layers, X)[-1]
    return outputs[0, ...] if outputs.shape[0] == 1 else namespace(outputs).mean(outputs, axis=0)


def hidden_sizes(layers: Sequence[Layer]) -> tuple[int, ...]:
    """Return the widths of one network's hidden layers."""
    return tuple(weights.shape[2] for weights, _ in layers[:-1])


def mapped(function: Callable[[Array], Array], layers: Sequence[Layer]) -> list[Layer]:
    """Return the layers with a function applied to each array."""
    return [(function(weights), function(bias)) for weights, bias in layers]


def select(layers: Sequence[Layer], networks: slice | list[int]) -> list[Layer]:
    """Return some of the networks."""
    return mapped(lambda array: array[networks], layers)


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
