"""Batches of inputs and targets on the training device: from a cache where that is small, else from X."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import Array, namespace, to_device, to_numpy
from ..columns.preprocessor import Preprocessor
from ..columns.table import Table, chunks
from ..mlp import Layer, forward

# Preprocessed rows are kept if they take no more than this, on a CPU and on another device.
CACHE_BYTES, DEVICE_CACHE_BYTES = 192 << 20, 2 << 30


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to train or to check on. y holds float targets, or the codes of classes."""

    table: Table | None
    y: np.ndarray
    weights: np.ndarray | None
    n_outputs: int
    preprocessor: Preprocessor
    device: str = "cpu"
    inputs: Array = None  # the cache, which takes the table's place

    def __len__(self) -> int:
        return len(self.y)

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once, and not with each task, if it says that it is large.
        return 4 * len(self) * (self.inputs.shape[1] if self.table is None else self.table.cells_per_row)

    @property
    def is_sparse(self) -> bool:
        """Whether the batches are sparse."""
        return self.table is not None and self.table.is_sparse and self.preprocessor.takes_sparse

    def cached(self) -> Dataset:
        """Return the same rows, ready to be drawn many times."""
        if self.table is None:
            return self
        data = replace(self, preprocessor=self.preprocessor.cast(self.preprocessor.precision(self.table)))
        shape = (len(self), len(self.preprocessor.spread))
        if self.is_sparse or 4 * shape[0] * shape[1] > (
            CACHE_BYTES if self.device == "cpu" else DEVICE_CACHE_BYTES
        ):
            return data
        inputs = np.empty(shape, np.float32)
        for rows in chunks(shape[0], max(shape[1], self.table.width)):
            inputs[rows] = data._preprocess(rows)
        return replace(data, table=None, inputs=to_device(inputs, self.device))

    def _preprocess(self, rows: slice | np.ndarray) -> Array:
        assert self.table is not None
        return self.preprocessor(self.preprocessor.read(self.table, rows))

    def read(self, rows: np.ndarray) -> Array:
        """Return the first layer's inputs for an array of rows of any shape. Sparse ones are a matrix."""
        if self.table is None:
            inputs = namespace(self.inputs).take(self.inputs, to_device(rows.ravel(), self.device), axis=0)
        elif sparse.issparse(inputs := self._preprocess(rows.ravel())):
            return inputs.astype(np.float32)
        else:
            inputs = to_device(np.ascontiguousarray(inputs, np.float32), self.device)
        return inputs.reshape(*rows.shape, -1)

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows' targets as floats, with a last axis of outputs."""
        y = self.y[rows]
        if y.dtype.kind == "f":
            return y
        return (y[..., None] == (1 if self.n_outputs == 1 else np.arange(self.n_outputs))).astype(np.float32)

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """Return a weight for each of the rows."""
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def outputs(self, layers: list[Layer], rows: np.ndarray) -> np.ndarray:
        """Return each network's output for some rows, on the host."""
        pieces = chunks(
            len(rows), max(len(self.preprocessor.spread) // 4, *(b.shape[0] * b.shape[2] for _, b in layers))
        )
        return np.concatenate([to_numpy(forward(layers, self.read(rows[piece]))[-1]) for piece in pieces], 1)

    def batches(
        self, rows: list[np.ndarray], size: int, random: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        """Yield X and Y without end, for each network from its own rows in its own order."""
        queues = [
            _drawn(own, None if self.weights is None else self.weights[own], size, random) for own in rows
        ]
        while True:
            batch = np.stack([next(queue) for queue in queues])
            yield self.read(batch), to_device(self.targets(batch), self.device)


def _drawn(
    rows: np.ndarray, weights: np.ndarray | None, size: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, draw_epoch(rows, weights, random)])
        yield waiting[:size]
        waiting = waiting[size:]


def draw_epoch(rows: np.ndarray, weights: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """Return as many rows in a random order, each as often as its weight asks, give or take one.

    Weights act here alone, so no solver knows of them, and a rare heavy row does not shake a step.
    """
    if weights is not None:
        ends = weights.cumsum()
        ends = (ends / ends[-1] * len(rows) + random.random()).astype(np.int64).clip(max=len(rows))
        rows = np.repeat(rows, np.diff(ends, prepend=0))
    return random.permutation(rows)
