"""A table of numbers whose rows are put together only as they are asked for, in bounded pieces."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

# A sparse X with more columns stays sparse in each batch too; a Gram matrix would not pay there.
MAX_DENSE_COLUMNS = 2048
# A piece of about this many cells stays in the processor's cache. Fewer rows would slow the products.
CHUNK_CELLS, MIN_CHUNK_ROWS = 1 << 17, 256


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Split the rows of a matrix this wide into cache-sized runs."""
    size = max(MIN_CHUNK_ROWS, CHUNK_CELLS // max(width, 1))
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


@dataclass(frozen=True)
class Part:
    """What one coder adds to the table: `hot` 0/1 columns, then columns of numbers."""

    codes: np.ndarray | None = None  # each row's 0/1 column; from `hot` up, it has none
    hot: int = 0
    numbers: Sequence[np.ndarray] = field(default_factory=list)


class Table:
    """The numeric columns of X, left where they are, and then the coders' parts.

    `numbers` is a matrix or a list of columns, of which `index` picks the rows. The parts hold just those.
    """

    def __init__(
        self, numbers: Any, n_rows: int, index: np.ndarray | None = None, parts: Sequence[Part] = ()
    ) -> None:
        self.numbers, self.index, self.n_rows = numbers, index, n_rows
        listed = isinstance(numbers, list)
        self.leading = self.width = len(numbers) if listed else numbers.shape[1]
        types = {column.dtype for column in numbers} if listed else {numbers.dtype}
        self.dtype = np.dtype(np.float32 if types == {np.dtype(np.float32)} else np.float64)
        self.derived: dict[int, np.ndarray] = {}
        self.hot = np.empty((sum(part.hot > 0 for part in parts), n_rows), np.int32)
        lines = iter(self.hot)
        for part in parts:
            if part.hot and part.codes is not None:
                next(lines)[:] = np.where(part.codes < part.hot, self.width + part.codes, -1)
            self.derived.update(enumerate(part.numbers, self.width + part.hot))
            self.width += part.hot + len(part.numbers)
        self.is_sparse = sparse.issparse(numbers) and not parts and self.width > MAX_DENSE_COLUMNS

    def take(self, index: np.ndarray) -> Table:
        """Return some rows of a table that has all of X's."""
        part = copy(self)
        part.index, part.n_rows, part.hot = index, len(index), self.hot[:, index]
        part.derived = {at: column[index] for at, column in self.derived.items()}
        return part

    @property
    def cells_per_row(self) -> int:
        """How many numbers `read` gives for an average row."""
        return 1 + self.numbers.nnz // self.numbers.shape[0] if self.is_sparse else self.width

    def read(self, rows: slice | np.ndarray, *, dense: bool = False) -> Any:
        """Return some rows as floats: sparse if the table is, unless they must be `dense`."""
        source = rows if self.index is None else self.index[rows]
        if not isinstance(self.numbers, list):
            leading = self.numbers[source]
            if self.is_sparse and not dense:
                leading = sparse.csr_array(leading, dtype=self.dtype, copy=True)
                leading.sum_duplicates()
                return leading
            leading = np.asarray(leading.toarray() if sparse.issparse(leading) else leading, self.dtype)
            if self.width == self.leading:
                return leading
        count = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        # Column by column, which is how the encoding goes through it. The last line takes the codes of -1.
        block = np.zeros((self.width + 1, count), self.dtype)
        if isinstance(self.numbers, list):
            for at, column in enumerate(self.numbers):
                block[at] = column[source]
        else:
            block[: self.leading] = leading.T
        for at, column in self.derived.items():
            block[at] = column[rows]
        block[self.hot[:, rows], np.arange(count)] = 1
        return block[:-1].T
