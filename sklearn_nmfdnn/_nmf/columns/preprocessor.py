"""The whole way from a matrix to the network's inputs, fitted on a bounded sample and applied by batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .bins import fit_bins
from .encoding import Encoding, encode, fit_encoding, fit_sparse_encoding
from .projection import Projection, Rank, fit_projection, fit_scale, project, projected_width
from .rows import Matrix, cells_per_row, chunks, float_type, read, stays_sparse
from .running import Moments, running_encoding, update_moments

# The sample has about this many cells, within these numbers of rows.
SAMPLE_CELLS, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 5_000_000, 256, 20_000
# A projection that magnifies more than this would magnify float32's rounding past 1e-5.
MAX_SINGLE_PRECISION_GAIN = 20.0


@dataclass(frozen=True)
class Preprocessor:
    """An encoding and a projection, with the statistics behind them while they follow a stream."""

    encoding: Encoding
    projection: Projection
    rank: int
    needs_double: bool = False
    takes_sparse: bool = False  # it was fitted on sparse rows, and keeps their zeros
    moments: Moments | None = None

    @property
    def width(self) -> int:
        """The number of inputs of the first layer."""
        return projected_width(self.projection)

    def reads_sparse(self, X: Matrix) -> bool:
        """Tell whether `read` gives sparse blocks of X."""
        return self.takes_sparse and stays_sparse(X)

    def read(self, X: Matrix, rows: slice | np.ndarray) -> Any:
        """Return rows of X in the form and precision in which they are preprocessed."""
        return read(X, rows, dense=not self.takes_sparse).astype(self.precision(float_type(X)), copy=False)

    def precision(self, dtype: Any) -> Any:
        """Return the precision in which to preprocess an X of this one."""
        return np.float64 if self.needs_double else dtype

    def cast(self, dtype: Any) -> "Preprocessor":
        """Return the stages in the precision of the blocks that they will get."""
        return Preprocessor(cast(self.encoding, dtype), cast(self.projection, dtype), self.rank)

    def __call__(self, block: Any) -> Any:
        """Return the first layer's inputs for a block of rows."""
        return project(self.projection, encode(self.encoding, block))


def cast(arrays: dict[str, np.ndarray], dtype: Any) -> dict[str, np.ndarray]:
    """Return the arrays with their floats in this precision."""
    return {
        name: array.astype(dtype, copy=False) if array.dtype.kind == "f" else array
        for name, array in arrays.items()
    }


def sample_of(X: Matrix, rows: np.ndarray) -> slice:
    """Return evenly spaced positions in `rows`, few enough to fit the preprocessing on."""
    size = min(max(SAMPLE_CELLS // cells_per_row(X), MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)
    return slice(None, None, -(-len(rows) // size))


def fit_preprocessor(
    sample: Any,
    targets: np.ndarray,
    weights: np.ndarray,
    *,
    automatic: bool,
    rank: Rank,
    complete: bool = True,
    fineness: float = 1.0,
) -> Preprocessor:
    """Fit to a block of rows. Unless `automatic`, X is only centred, scaled as a whole and cut to `rank`."""
    encoding = fit_encoding(sample, complete=complete) if automatic else {}
    features = _encode_sample(encoding, sample)
    width = features.shape[1]
    binnable = automatic and not sparse.issparse(sample)
    if binnable and (bins := fit_bins(sample, features[:, : sample.shape[1]], targets, fineness)):
        encoding |= bins
        features = _encode_sample(encoding, sample)
    projection, kept = fit_projection(features, targets, weights, width=width, rank=rank, guided=automatic)
    matrices = (projection[name] for name in ("basis", "directions") if name in projection)
    magnifies = any(np.linalg.norm(matrix, axis=0).max() > MAX_SINGLE_PRECISION_GAIN for matrix in matrices)
    return Preprocessor(encoding, projection, min(kept, sample.shape[1]), magnifies, sparse.issparse(sample))


def _encode_sample(encoding: Encoding, sample: Any) -> Any:
    arrays = cast(encoding, sample.dtype)
    if sparse.issparse(sample):
        return encode(arrays, sample)
    return np.concatenate([encode(arrays, sample[chunk]) for chunk in chunks(*sample.shape)])


def follow_stream(
    previous: Preprocessor | None, X: Matrix, rows: np.ndarray, *, automatic: bool
) -> Preprocessor:
    """Return the preprocessing after one more chunk. One that was fitted whole stays as it is."""
    if previous is not None and previous.moments is None:
        return previous
    sample, width = read(X, rows[sample_of(X, rows)], dense=previous is not None), X.shape[1]
    if sparse.issparse(sample):
        encoding = fit_sparse_encoding(sample) if automatic else {}
        return Preprocessor(encoding, fit_scale(encode(encoding, sample)), width, takes_sparse=True)
    unchanged = {"mean": np.zeros(width), "gain": np.array(1.0)}
    if not automatic:
        return Preprocessor({}, unchanged, width)
    moments = update_moments(previous.moments if previous else None, sample.astype(np.float64))
    return Preprocessor(running_encoding(moments), unchanged, width, moments=moments)
