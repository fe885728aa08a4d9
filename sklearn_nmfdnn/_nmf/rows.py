"""Which rows count, in an order that depends on their contents alone, and which of them check the fit."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from .columns.source import Source
from .columns.table import Table, chunks
from .columns.tally import FOLDS

# Past this many rows, merging duplicates would take more memory than the rest of the fit.
MAX_ROWS = 2_000_000
# Repeats are evidence where chance would give at least this share of the rows an equal one.
CHANCE_OF_REPEAT = 0.05
# So few distinct rows are a table of counts, whose common divisor is evidence too.
FEW_CELLS = 100
# Counts stand for at most this many rows.
MAX_COPIES = 100_000


@dataclass(frozen=True)
class Rows:
    """The rows `index` of X and y. Their weights have a mean of 1, and None means that all are equal."""

    index: np.ndarray
    weights: np.ndarray | None
    folds: np.ndarray  # for cross-fitting

    def weights_or_ones(self) -> np.ndarray:
        """Return a weight for each row."""
        return np.ones(len(self.index)) if self.weights is None else self.weights


def _relative(weights: np.ndarray | None) -> np.ndarray | None:
    if weights is None or weights.min() == weights.max():
        return None
    return weights / weights.max() / (weights / weights.max()).mean()


def choose_rows(source: Source, y: np.ndarray, weights: np.ndarray | None, seed: Any, *, merge: bool) -> Rows:
    """Drop the rows of no weight and, if asked to, merge equal ones and order them by a hash.

    Shuffled rows, and integer weights in place of repeats, then reach the solver bit for bit the same, and
    no row is checked against its own copy. But where the columns have so few values that equal rows come by
    chance, they are separate observations, and are spread out again.
    """
    index: np.ndarray = np.arange(len(y), dtype=np.int32 if len(y) < 2**31 else np.int64)
    if weights is not None:
        index, weights = index[weights > 0], weights[weights > 0]
    if not merge or len(index) > MAX_ROWS:
        return Rows(index, _relative(weights), (index % FOLDS).astype(np.int8))
    numbers = source.matrix if source.columns is None else [column.keys() for column in source.columns]
    keys = Table(numbers, len(y))
    hashes = _hash_rows(y.reshape(len(y), -1).astype(np.float64), seed=0)
    for rows in chunks(len(y), keys.cells_per_row):
        hashes[rows] += _hash_rows(keys.read(rows), seed=1)
    hashes, first, group = np.unique(hashes[index], return_index=True, return_inverse=True)
    index, weights = index[first], np.bincount(group, weights).astype(np.float64)
    if not _repeats_by_chance(keys, index):
        return Rows(index, _relative(weights), ((hashes >> np.uint64(40)) % FOLDS).astype(np.int8))
    unit = float(weights.min())
    if weights.max() < 2**53 and not (weights % 1).any():
        unit = 1 if len(index) <= FEW_CELLS else float(np.gcd.reduce(weights.astype(np.int64)))
    copies = np.rint(weights / max(unit, weights.sum() / max(MAX_COPIES, len(y)))).clip(1).astype(np.int64)
    folds = np.random.default_rng(seed).integers(FOLDS, size=copies.sum(), dtype=np.int8)
    return Rows(np.repeat(index, copies), _relative(np.repeat(weights / copies, copies)), folds)


def _repeats_by_chance(keys: Table, index: np.ndarray) -> bool:
    """Tell whether independent columns like these would often make equal rows."""
    if keys.is_sparse:
        return False
    sample, expected = keys.read(index[:: 1 + len(index) // 1000]), float(len(index))
    for column in sample.T:
        expected *= np.square(np.unique(column, return_counts=True)[1] / len(column)).sum()
        if expected < CHANCE_OF_REPEAT:
            return False
    return True


@lru_cache(maxsize=8)
def _factors(seed: int, count: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(1 << 64, size=count, dtype=np.uint64) | np.uint64(1)


def _hash_rows(block: Any, seed: int) -> np.ndarray:
    """Return a random linear form of each row's bits, modulo 2⁶⁴."""
    values = np.add(block.data if sparse.issparse(block) else block, 0.0, order="C")  # -0.0 is 0.0
    words = values.view(np.uint32)
    # Round numbers have all their bits at the top of a word, where few would reach the hash.
    words ^= words >> 20
    factors = _factors(seed, block.shape[1] * values.itemsize // 4)
    if not sparse.issparse(block):
        return np.einsum("ij,j->i", words, factors)
    by_column = factors.reshape(block.shape[1], -1)
    terms = np.einsum("ij,ij->i", words.reshape(-1, by_column.shape[1]), by_column[block.indices])
    return np.diff(np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])[block.indptr])


def hold_out(y: np.ndarray, share: float, n_folds: int, seed: int) -> list[np.ndarray]:
    """Return disjoint folds of about this share of the rows, each spread evenly over the values of y.

    Each class keeps a row to train on.
    """
    strata = y.reshape(len(y), -1)[:, 0]
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[np.argsort(strata[order], kind="stable")]
    if y.dtype.kind == "i":
        order = order[1:][strata[order[1:]] == strata[order[:-1]]]
    count = min(len(order), len(y) - 1, max(2, math.ceil(share * n_folds * len(y))))
    held = order[((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)]
    return [held[fold::n_folds] for fold in range(min(n_folds, count))]
