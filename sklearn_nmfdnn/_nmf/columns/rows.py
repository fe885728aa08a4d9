"""Reading a matrix in bounded pieces, and putting its rows in an order that depends on their contents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # a numpy array, possibly memory-mapped, a CSR matrix or a CodedFrame

# Sparse X with more columns stays sparse in each batch too; a Gram matrix would not pay there.
MAX_DENSE_COLUMNS = 2048
# A piece of about this many cells stays in the processor's cache.
CHUNK_CELLS = 1 << 18
# Past this many rows, merging duplicates would take more memory than the rest of the fit.
MAX_MERGED_ROWS = 2_000_000


def stays_sparse(X: Matrix) -> bool:
    """Tell whether the batches of X are sparse."""
    return sparse.issparse(X) and X.shape[1] > MAX_DENSE_COLUMNS


def float_type(X: Matrix) -> type:
    """Return the precision in which X is read."""
    return np.float32 if X.dtype == np.float32 else np.float64


def read(X: Matrix, rows: slice | np.ndarray, *, dense: bool = False) -> Any:
    """Return some rows as floats: sparse if X `stays_sparse`, unless they must be `dense`."""
    block = X[rows]
    if not sparse.issparse(block):
        return np.asarray(block, dtype=float_type(X))
    if dense or not stays_sparse(X):
        return block.toarray().astype(float_type(X), copy=False)
    block = sparse.csr_array(block, dtype=float_type(X), copy=True)
    block.sum_duplicates()
    return block


def cells_per_row(X: Matrix) -> int:
    """Return how many numbers `read` gives for an average row."""
    return 1 + X.nnz // X.shape[0] if stays_sparse(X) else X.shape[1]


def chunks(n_rows: int, width: int, min_rows: int = 1) -> Iterator[slice]:
    """Split the rows of a matrix this wide into cache-sized runs."""
    size = max(min_rows, CHUNK_CELLS // width)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _hash_rows(block: Any, seed: int) -> np.ndarray:
    """Return a random linear form of each row's bits, modulo 2⁶⁴."""
    values = (block.data if sparse.issparse(block) else np.ascontiguousarray(block)) + 0.0  # -0.0 is 0.0
    words = values.view(np.uint32)
    # Round numbers have all their bits at the top of a word, where few would reach the hash.
    words ^= words >> 20
    count = block.shape[1] * values.itemsize // 4
    factors = np.random.default_rng(seed).integers(1 << 64, size=count, dtype=np.uint64) | np.uint64(1)
    if not sparse.issparse(block):
        return np.einsum("ij,j->i", words, factors)
    by_column = factors.reshape(block.shape[1], -1)
    terms = np.einsum("ij,ij->i", words.reshape(-1, by_column.shape[1]), by_column[block.indices])
    return np.diff(np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])[block.indptr])


def distinct_rows(
    X: Matrix, y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the indices of the distinct weighted rows, ordered by their contents, and their weights.

    Shuffled rows, and integer weights in place of repeats, then reach the solver bit for bit the same.
    """
    n_rows = X.shape[0]
    rows = np.arange(n_rows, dtype=np.int32 if n_rows < 2**31 else np.int64)
    if weights is not None:
        rows, weights = rows[weights > 0], weights[weights > 0]
    if not 1 < len(rows) <= MAX_MERGED_ROWS:
        return rows, weights
    hashes = _hash_rows(y.reshape(n_rows, -1).astype(np.float64), seed=0)
    for chunk in chunks(n_rows, cells_per_row(X)):
        hashes[chunk] += _hash_rows(read(X, chunk), seed=1)
    _, first, group = np.unique(hashes[rows], return_index=True, return_inverse=True)
    return rows[first], np.bincount(group, weights).astype(np.float64)
