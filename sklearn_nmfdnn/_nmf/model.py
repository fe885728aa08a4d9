"""A fitted NMF model as a function of X: in chunks on numpy, or as a torch module."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .columns.encoding import encode
from .columns.preprocessor import Preprocessor, cast
from .columns.projection import fold
from .columns.rows import Matrix, cells_per_row, chunks, float_type
from .mlp import Array, Layer, mean_output

if TYPE_CHECKING:
    import torch

# Fewer rows than this would make the matrix products slow.
MIN_CHUNK_ROWS = 256
# From this many rows, rebuilding the first layer for one call pays.
FOLD_ROWS = 2048

#: Turns the networks' mean output into what the user gets, given arrays of the output's kind.
Readout = Callable[[Array, dict[str, Array]], Array]


def map_outputs(
    preprocessor: Preprocessor, layers: list[Layer], X: Matrix, finish: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return `finish` of the networks' mean output, holding one chunk of activations at a time."""
    dtype, n_rows = float_type(X), X.shape[0]
    stages: Callable[[Any], Any] = preprocessor.cast(preprocessor.precision(dtype))
    if n_rows >= FOLD_ROWS and "binned" in preprocessor.encoding and preprocessor.precision(dtype) == dtype:
        # The projection moves into the first layer, which spares the many bins three passes.
        stages = partial(encode, cast(preprocessor.encoding, dtype))
        layers = [fold(preprocessor.projection, layers[0]), *layers[1:]]
    layers = [(weights.astype(dtype, copy=False), bias.astype(dtype, copy=False)) for weights, bias in layers]
    width = cells_per_row(X) if preprocessor.takes_sparse else max(X.shape[1], preprocessor.width)
    result = np.empty(0)
    for chunk in chunks(n_rows, max(width, *(bias.size for _, bias in layers)), MIN_CHUNK_ROWS):
        inputs = stages(preprocessor.read(X, chunk)).astype(dtype, copy=False)
        values = finish(mean_output(layers, inputs))
        if chunk.start == 0:
            result = np.empty((n_rows, *values.shape[1:]), values.dtype)
        result[chunk] = values
    return result


def as_module(
    preprocessor: Preprocessor, layers: list[Layer], readout: Readout, readout_arrays: dict[str, np.ndarray]
) -> "torch.nn.Module":
    """Return the same computation as a torch module."""
    from .._common.module import ArrayModule

    parts = {
        "encoding": preprocessor.encoding,
        "projection": preprocessor.projection,
        "weights": {str(depth): layer[0] for depth, layer in enumerate(layers)},
        "bias": {str(depth): layer[1] for depth, layer in enumerate(layers)},
        "readout": readout_arrays,
    }
    arrays = {f"{part}_{name}": array for part, named in parts.items() for name, array in named.items()}
    return ArrayModule(partial(_run_module, readout=readout, needs_double=preprocessor.needs_double), arrays)


def _run_module(
    arrays: dict[str, "torch.Tensor"], X: "torch.Tensor", *, readout: Readout, needs_double: bool
) -> "torch.Tensor":
    def part(prefix: str, like: "torch.Tensor") -> dict[str, "torch.Tensor"]:
        return {
            name.removeprefix(prefix): array.to(like.dtype) if array.is_floating_point() else array
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    X = X if X.is_floating_point() else X.double()
    block = X.double() if needs_double else X
    inputs = Preprocessor(part("encoding_", block), part("projection_", block), rank=0)(block).to(X.dtype)
    layers = list(zip(part("weights_", X).values(), part("bias_", X).values(), strict=True))
    return readout(mean_output(layers, inputs), part("readout_", X))


@dataclass(frozen=True, repr=False)
class Features:
    """The `preprocessor_` of a fitted estimator."""

    check: Callable[[Any], Matrix]
    stages: Preprocessor

    def transform(self, X: Any) -> Any:
        """Return the columns that `coefs_` acts on."""
        block = self.stages.read(self.check(X), slice(None))
        return encode(self.stages.cast(block.dtype).encoding, block)

    def __repr__(self) -> str:
        return f"Features({', '.join(self.stages.encoding) or 'as given'})"
