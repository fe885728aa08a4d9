"""A fitted NMF model as a function of a table, in chunks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .arrays import cast
from .columns.encoding import encode
from .columns.preprocessor import Preprocessor
from .columns.projection import fold
from .columns.table import Table, chunks
from .mlp import Layer, mapped

# From this many rows, rebuilding the first layer for one call pays.
FOLD_ROWS = 2048


def by_chunk(n_rows: int, width: int, compute: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Return a result for each row, holding the work of one chunk at a time."""
    result = np.empty(0)
    for rows in chunks(n_rows, width):
        values = compute(rows)
        if rows.start == 0:
            result = np.empty((n_rows, *values.shape[1:]), values.dtype)
        result[rows] = values
    return result


def run(
    preprocessor: Preprocessor,
    layers: list[Layer],
    table: Table,
    network: Callable[[list[Layer], Any], np.ndarray],
) -> np.ndarray:
    """Return what `network` makes of the layers and their inputs, in the table's precision."""
    dtype = table.dtype
    stages: Callable[[Any], Any] = preprocessor.cast(preprocessor.precision(table))
    if table.n_rows >= FOLD_ROWS and preprocessor.encoding and "basis" not in preprocessor.projection:
        # The projection moves into the first layer, which spares the many bins two passes.
        stages = partial(encode, cast(preprocessor.encoding, dtype))
        layers = [fold(preprocessor.projection, layers[0]), *layers[1:]]
    layers = mapped(lambda array: array.astype(dtype, copy=False), layers)
    inputs = table.cells_per_row if preprocessor.takes_sparse else max(table.width, len(preprocessor.spread))
    return by_chunk(
        table.n_rows,
        max(inputs, *(bias.size for _, bias in layers)),
        lambda rows: network(layers, stages(preprocessor.read(table, rows)).astype(dtype, copy=False)),
    )


@dataclass(frozen=True, repr=False)
class Features:
    """The `preprocessor_` of a fitted estimator."""

    read: Callable[[Any], Table]
    stages: Preprocessor

    def transform(self, X: Any) -> Any:
        """Return the columns that `coefs_` acts on."""
        return self.encoded(self.read(X), slice(None))

    def encoded(self, table: Table, rows: slice | np.ndarray) -> Any:
        """Return them for some rows of a table."""
        block = self.stages.read(table, rows)
        return encode(self.stages.cast(block.dtype).encoding, block)

    def __repr__(self) -> str:
        return f"Features({', '.join(self.stages.encoding) or 'as given'})"
