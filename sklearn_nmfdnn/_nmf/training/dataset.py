"""Rows of X and y as tensors on the training device: cached where they are small, else read by batch."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..._common.device import to_tensor, to_tensors
from ..columns.preprocessor import Preprocessor
from ..columns.rows import Matrix, cells_per_row, chunks, float_type

# Preprocessed rows are kept if they take no more than this, or this share of a GPU's free memory.
CACHE_BYTES, GPU_CACHE_SHARE = 128 << 20, 0.4

# torch warns once in a process that CSR tensors are "beta". Filtering that is not safe among threads, so
# the warning is used up here.
with warnings.catch_warnings(action="ignore", category=UserWarning):
    torch.zeros(1, 1).to_sparse_csr()


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows `rows` of X and y, with their weights. y holds floats, or the codes of `n_classes` classes.

    Without a preprocessor, X and y are already those rows, and X is ready for the first layer.
    """

    X: Matrix
    y: np.ndarray
    rows: np.ndarray
    weights: np.ndarray | None
    n_classes: int
    preprocessor: Preprocessor | None

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once, and not with each task, if it says that it is large.
        return 4 * self.X.shape[0] * cells_per_row(self.X)

    @property
    def sparse(self) -> bool:
        """Whether the batches are sparse."""
        return self.preprocessor is not None and self.preprocessor.reads_sparse(self.X)

    def cached(self, device: torch.device) -> "Dataset":
        """Return the same rows preprocessed, if they fit."""
        if self.preprocessor is None or self.sparse:
            return self
        shape = (len(self.rows), self.preprocessor.width)
        room = GPU_CACHE_SHARE * torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else CACHE_BYTES
        if 4 * shape[0] * shape[1] > room:
            return self
        reader, inputs = Reader(self, device), torch.empty(shape, dtype=torch.float32, device=device)
        for chunk in chunks(shape[0], max(shape[1], self.X.shape[1]), min_rows=256):
            inputs[chunk] = reader.preprocess(self.rows[chunk])
        X = inputs.numpy() if device.type == "cpu" else inputs
        return replace(self, X=X, y=self.y[self.rows], preprocessor=None)


class Reader:
    """Turns positions in a dataset into batches."""

    def __init__(self, data: Dataset, device: torch.device) -> None:
        self.data, self.device = data, device
        if data.preprocessor is None:
            self.inputs, self.targets = to_tensor(data.X, device), to_tensor(data.y, device)
            return
        self.read = partial(data.preprocessor.read, data.X)
        self.stages = data.preprocessor.cast(data.preprocessor.precision(float_type(data.X)))
        if not data.sparse:
            self.stages = replace(
                self.stages,
                encoding=to_tensors(self.stages.encoding, device),
                projection=to_tensors(self.stages.projection, device),
            )

    def preprocess(self, rows: np.ndarray) -> Tensor:
        """Return rows of the raw X as the first layer's inputs."""
        block = self.read(rows)
        if not self.data.sparse:
            return self.stages(to_tensor(block, self.device)).float()
        block = self.stages(block).astype(np.float32)
        starts, columns, values = map(torch.from_numpy, (block.indptr, block.indices, block.data))
        return torch.sparse_csr_tensor(starts, columns, values, block.shape, check_invariants=False).to(
            self.device
        )

    def batches(self, positions: np.ndarray, count: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Split (group, rows) positions into `count` batches of near-equal size, and yield each X and Y."""
        if self.data.preprocessor is None:
            for part in to_tensor(positions, self.device).tensor_split(count, 1):
                flat = part.ravel()
                yield self._shaped(
                    self.inputs.index_select(0, flat), self.targets.index_select(0, flat), len(part)
                )
        else:
            for piece in np.array_split(positions, count, 1):
                rows = self.data.rows[piece.ravel()]
                yield self._shaped(
                    self.preprocess(rows), to_tensor(self.data.y[rows], self.device), len(piece)
                )

    def _shaped(self, X: Tensor, y: Tensor, group: int) -> tuple[Tensor, Tensor]:
        if not y.is_floating_point() and self.data.n_classes == 2:
            y = y[:, None].float()
        elif not y.is_floating_point():
            y = X.new_zeros((len(y), self.data.n_classes), layout=torch.strided).scatter_(
                1, y[:, None].long(), 1
            )
        return X if X.is_sparse_csr else X.view(group, -1, X.shape[1]), y.view(group, -1, y.shape[1])


def draw_epoch(data: Dataset, length: int, random: np.random.Generator) -> np.ndarray:
    """Return `length` shuffled positions, each as often as its weight asks, give or take one.

    Weights act here alone, so no solver knows of them, and a rare heavy row does not shake a step.
    """
    count = len(data.rows)
    if data.weights is None and length % count == 0:
        positions = np.tile(np.arange(count, dtype=data.rows.dtype), length // count)
    else:
        ends = np.arange(1.0, count + 1) if data.weights is None else data.weights.cumsum()
        ends *= length / ends[-1]
        ends[-1] = length
        ends += random.random()
        times = np.diff(ends.astype(data.rows.dtype).clip(max=length), prepend=0)
        positions = np.repeat(np.arange(count, dtype=data.rows.dtype), times)
    random.shuffle(positions)
    return positions
