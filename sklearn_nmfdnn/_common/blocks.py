"""A two-layer MLP stored as small MLPs side by side, each reading its own few inputs.

The forward pass is a pure function of the arrays, and runs on numpy and torch alike.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

type Array = Any  # a numpy array or a torch tensor

# Hidden activations computed at once; this many stay in the processor's cache.
_ACTIVATIONS_AT_ONCE = 1 << 16
# Fewer rows than this make the matrix products inefficient.
_MIN_ROWS = 128
# Logits are clipped here, which keeps probabilities strictly inside (0, 1) even in float32.
_MAX_LOGIT = 15.0


class Layers(NamedTuple):
    """The weights of the blocks. Output ``o`` of block ``g`` is target ``g * outputs + o``."""

    inputs: Array  # (blocks, slots) columns of X; a slot that is not used has zero weights
    first: Array  # (blocks, slots, units)
    first_bias: Array  # (blocks, units)
    second: Array  # (blocks, units, outputs)
    second_bias: Array  # (blocks, outputs)


WEIGHTS = ("first", "first_bias", "second", "second_bias")


class Blocks(NamedTuple):
    """The layers, and the affine map that takes the two values of a binary column to -1 and 1."""

    inputs: Array
    first: Array
    first_bias: Array
    second: Array
    second_bias: Array
    centre: Array  # (columns,)
    spread: Array  # (columns,)
    fill: Array  # (columns,) what stands in for a missing value

    def of_target(self, target: int) -> tuple[Blocks, np.ndarray]:
        """Return one target's network on just the columns that it reads, and those columns."""
        block, output = divmod(target, self.second.shape[2])
        used = self.first[block].any(axis=1)
        columns = self.inputs[block, used]
        alone = Blocks(
            np.arange(len(columns))[None],
            self.first[block, used][None],
            self.first_bias[block][None],
            self.second[block, :, output][None, :, None],
            self.second_bias[block, output][None, None],
            self.centre[columns],
            self.spread[columns],
            self.fill[columns],
        )
        return alone, columns


def standardise(X: Array, centre: Array, spread: Array, fill: Array) -> Array:
    """Fill in missing values and apply the affine map."""
    xp = array_namespace(X)
    return (xp.where(xp.isnan(X), fill, X) - centre) / spread


def select(inputs: Array, z: Array) -> Array:
    """Hand each block its columns of ``z``, as (blocks, rows, slots)."""
    xp = array_namespace(z)
    return xp.matrix_transpose(z.T[inputs])


def run(layers: Layers | Blocks, selected: Array) -> tuple[Array, Array]:
    """Return the logits (blocks, rows, outputs) and the hidden layer (blocks, rows, units)."""
    hidden = (selected @ layers.first + layers.first_bias[:, None, :]).clip(min=0)
    return hidden @ layers.second + layers.second_bias[:, None, :], hidden


def forward(network: Blocks, X: Array) -> Array:
    """Return the logits of all targets, (rows, targets): float32 for float32 X, and else float64."""
    xp = array_namespace(X)
    dtype = xp.float32 if X.dtype == xp.float32 else xp.float64
    network = network._replace(**{name: xp.astype(getattr(network, name), dtype) for name in WEIGHTS})
    z = standardise(xp.astype(X, network.centre.dtype), network.centre, network.spread, network.fill)
    by_block, _ = run(network, select(network.inputs, xp.astype(z, network.first.dtype, copy=False)))
    n_targets = network.second_bias.shape[0] * network.second_bias.shape[1]
    return xp.reshape(xp.permute_dims(by_block, (1, 0, 2)), (-1, n_targets))


def logits(network: Blocks, X: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """Compute :func:`forward` in numpy, in place and on pieces that stay in the processor's cache."""
    dtype = dtype or (np.float32 if X.dtype == np.float32 else np.float64)
    (n_blocks, n_slots), n_units = network.inputs.shape, network.first.shape[2]
    # The bias is the weight of a last input, which is always 1.
    first: Array = np.concatenate([network.first, network.first_bias[:, None]], axis=1, dtype=dtype).mT
    inputs = np.concatenate([network.inputs, np.full((n_blocks, 1), X.shape[1])], axis=1)
    second = network.second.astype(dtype, copy=False).mT
    fill = ((network.fill - network.centre) / network.spread).astype(dtype)[:, None]
    n_rows = min(len(X), max(_MIN_ROWS, _ACTIVATIONS_AT_ONCE // max(network.first_bias.size, X.shape[1])))
    at_once = min(n_blocks, max(1, _ACTIVATIONS_AT_ONCE // (n_rows * max(n_units, n_slots))))
    z, selected = np.ones((X.shape[1] + 1, n_rows), dtype), np.empty((at_once, n_slots + 1, n_rows), dtype)
    # numpy's maximum with an array of zeros is five times as fast as with the number.
    hidden, zeros = np.zeros((2, at_once, n_units, n_rows), dtype)
    result = np.empty((n_blocks, second.shape[1], len(X)), dtype)
    for rows in _pieces(len(X), n_rows):
        z[:-1] = ((X[rows] - network.centre) / network.spread).T
        np.copyto(z[:-1], fill, where=np.isnan(z[:-1]))
        for some in _pieces(n_blocks, at_once):
            np.matmul(first[some], z.take(inputs[some], axis=0, out=selected, mode="clip"), out=hidden)
            np.matmul(second[some], np.maximum(hidden, zeros, out=hidden), out=result[some, :, rows])
    result += network.second_bias[..., None]
    return result.reshape(-1, len(X)).T


def _pieces(total: int, size: int) -> list[slice]:
    """Cover a range with slices of one size, of which the last two may overlap."""
    return [slice(start, start + size) for start in [*range(0, total - size, size), total - size]]


def bit_probabilities(logit: Array) -> Array:
    """Return each target's probability of being 1."""
    return 1 / (1 + array_namespace(logit).exp(-logit.clip(min=-_MAX_LOGIT, max=_MAX_LOGIT)))


def class_probabilities(logit: Array) -> Array:
    """Return probabilities that sum to 1, from one target for each class."""
    each = bit_probabilities(logit)
    return each / array_namespace(logit).sum(each, axis=1, keepdims=True)


def two_class_probabilities(logit: Array) -> Array:
    """Return the probabilities of both classes, from the target of the second."""
    return bit_probabilities(array_namespace(logit).concat([-logit, logit], axis=1))


def predict_with(link: Callable[[Array], Array], arrays: Mapping[str, Array], X: Array) -> Array:
    """Return the probabilities of the network with these arrays."""
    return link(forward(Blocks(**arrays), X))


def dense_coefs(network: Blocks) -> list[np.ndarray]:
    """Return the two weight matrices of the same MLP written out in full, acting on raw X."""
    n_blocks, n_units, n_outputs = network.second.shape
    block = np.arange(n_blocks)
    first = np.zeros((len(network.centre), n_blocks, n_units), np.float32)
    np.add.at(first, (network.inputs, block[:, None]), network.first / network.spread[network.inputs, None])
    second = np.zeros((n_blocks, n_units, n_blocks, n_outputs), np.float32)
    second[block, :, block] = network.second
    return [first.reshape(len(first), -1), second.reshape(n_blocks * n_units, -1)]


def dense_intercepts(network: Blocks) -> list[np.ndarray]:
    """Return the two bias vectors that go with :func:`dense_coefs`."""
    shift = (network.centre / network.spread)[network.inputs][:, None] @ network.first
    return [(network.first_bias - shift[:, 0]).ravel(), network.second_bias.flatten()]
