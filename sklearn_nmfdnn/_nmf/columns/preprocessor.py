"""The whole way from a table to the network's inputs, fitted on a bounded sample and applied by batch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Arrays, cast
from .encoding import Marginals, encode, fit_sparse_encoding
from .projection import Rank, fit_basis, fit_projection, project
from .running import Moments, running_encoding, update_moments
from .table import Table, chunks

# The sample has about this many cells, within these numbers of rows.
SAMPLE_CELLS, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 4_000_000, 256, 10_000
# A basis that magnifies more than this would magnify float32's rounding past 1e-5.
MAX_SINGLE_PRECISION_GAIN = 20.0


@dataclass(frozen=True)
class Preprocessor:
    """An encoding and a projection, with the statistics behind them while they follow a stream."""

    encoding: Arrays
    projection: Arrays
    spread: np.ndarray  # of each input of the first layer
    rank: int
    needs_double: bool = False
    takes_sparse: bool = False  # it was fitted on sparse rows, and keeps their zeros
    moments: Moments | None = None

    def read(self, table: Table, rows: slice | np.ndarray) -> Any:
        """Return rows in the form and precision in which they are preprocessed."""
        return table.read(rows, dense=not self.takes_sparse).astype(self.precision(table), copy=False)

    def precision(self, table: Table) -> Any:
        """Return the precision in which to preprocess a table."""
        return np.float64 if self.needs_double else table.dtype

    def cast(self, dtype: Any) -> Preprocessor:
        """Return the stages in the precision of the blocks that they will get."""
        if dtype == np.float64:
            return self
        return replace(self, encoding=cast(self.encoding, dtype), projection=cast(self.projection, dtype))

    def __call__(self, block: Any) -> Any:
        """Return the first layer's inputs for a block of rows."""
        return project(self.projection, encode(self.encoding, block))


def sample_of(table: Table) -> slice:
    """Return evenly spaced rows, few enough to fit the preprocessing on."""
    size = min(max(SAMPLE_CELLS // max(1, table.cells_per_row), MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)
    return slice(None, None, -(-table.n_rows // size))


def fit_preprocessor(
    table: Table,
    targets: np.ndarray,
    *,
    automatic: bool,
    rank: Rank,
    bounded: bool = False,
    fineness: float = 1,
) -> Preprocessor:
    """Fit to a table. Unless `automatic`, it is only centred, scaled as a whole and cut to `rank`."""
    rows = sample_of(table)
    sample = table.read(rows)
    if sparse.issparse(sample):
        if rank not in ("auto", None):
            raise ValueError(
                f"rank={rank!r} would make this sparse X of {table.width} columns dense. "
                "Use rank='auto', or put a TruncatedSVD before the estimator."
            )
        encoding = fit_sparse_encoding(sample) if automatic else {}
        return Preprocessor(
            encoding, *fit_projection(encode(encoding, sample)), table.width, takes_sparse=True
        )
    marginals = Marginals(sample) if automatic else None
    encoding = marginals.linear(complete=len(sample) == table.n_rows, bounded=bounded) if marginals else {}
    # Levels are no measurements, so unless the user asks, only the numeric columns are mixed.
    width = table.leading if rank in ("auto", None) else table.width
    scaling: Arrays = {name: encoding[name][:width] for name in ("centre", "slope") if name in encoding}
    basis, raised = None, False
    if width:
        basis, raised = fit_basis(
            _encode(scaling, sample[:, :width]), targets[rows] if automatic else None, rank
        )
    if marginals and basis is None:  # bending the columns would undo the relations that a basis rests on
        encoding |= marginals.warp(encoding)
    if marginals:
        encoding |= marginals.bins(encoding, fineness)
    kept = table.width if basis is None else table.width - width + basis.shape[1]
    magnifies = (
        raised and basis is not None and np.linalg.norm(basis, axis=0).max() > MAX_SINGLE_PRECISION_GAIN
    )
    return Preprocessor(encoding, *fit_projection(_encode(encoding, sample), basis), kept, bool(magnifies))


def _encode(encoding: Arrays, sample: np.ndarray) -> np.ndarray:
    arrays = cast(encoding, sample.dtype)
    width = sample.shape[1] + len(encoding.get("binned", ()))
    return np.concatenate([encode(arrays, sample[rows]) for rows in chunks(len(sample), width)])


def follow_stream(previous: Preprocessor | None, table: Table, *, automatic: bool) -> Preprocessor:
    """Return the preprocessing after one more chunk. One that was fitted whole stays as it is."""
    if previous is not None and previous.moments is None:
        return previous
    if previous is None and table.is_sparse:
        return fit_preprocessor(table, np.empty(0), automatic=automatic, rank=None)
    unchanged = {"mean": np.zeros(table.width), "gain": np.array(1.0)}
    if not automatic:
        return Preprocessor({}, unchanged, np.ones(table.width), table.width)
    sample = table.read(sample_of(table), dense=True).astype(np.float64, copy=False)
    moments = update_moments(previous.moments if previous else None, sample)
    encoding = running_encoding(moments)
    return Preprocessor(encoding, unchanged, moments.spread * encoding["slope"], table.width, moments=moments)
