"""X as users give it: an array, a sparse matrix, or a pandas, polars or pyarrow frame."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ..._common.optional import pd
from .column import Column

# A numeric frame of up to this many cells is converted at once; a larger one is not copied.
WHOLE_CELLS = 4_000_000
# pandas hands over this few rows faster as one array of objects than column by column.
FEW_ROWS = 16


@dataclass(frozen=True)
class Source:
    """Either one matrix of numbers, or separate columns."""

    shape: tuple[int, int]
    names: list[Any] | None = None  # of a frame's columns
    matrix: Any = None  # a numpy array, which may be memory-mapped, or a CSR matrix
    columns: list[Column] | None = None

    def name(self, position: int) -> Any:
        """Return what to call a column."""
        return position if self.names is None else self.names[position]

    def column(self, position: int) -> Column:
        """Return one column."""
        if self.columns is not None:
            return self.columns[position]
        if sparse.issparse(self.matrix):
            return Column(position, self.matrix[:, [position]].toarray()[:, 0])
        return Column(self.name(position), np.asarray(self.matrix[:, position]))


def read(X: Any, estimator: Any, *, declared_types: bool) -> Source:
    """Read X without copying a large one. Only a fit needs the `declared_types` of a frame's columns."""
    if type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size:
        return Source(X.shape, matrix=X)
    if nw.dependencies.is_into_dataframe(X):
        if 0 in X.shape:
            raise ValueError(f"X has shape {X.shape}, but it needs at least one row and one column.")
        return _read_frame(X, declared_types)
    if isinstance(X, list | tuple) and (X := np.array(rows := X)).dtype.kind in "US":
        X = np.array(rows, dtype=object)  # or the numbers among them would become text
    X = check_array(X, "csr", dtype=None, ensure_all_finite=False, estimator=estimator, input_name="X")
    if X.dtype.kind in "biuf":
        return Source(X.shape, matrix=X)
    return Source(X.shape, columns=[Column.of(position, values) for position, values in enumerate(X.T)])


def _read_frame(X: Any, declared_types: bool) -> Source:
    if isinstance(X, pd.DataFrame):
        names, types = X.columns.tolist(), set(X.dtypes)
        if X.size <= WHOLE_CELLS and all(isinstance(one, np.dtype) and one.kind in "biuf" for one in types):
            return Source(X.shape, names, X.to_numpy(np.result_type(*types)))
        if len(X) <= FEW_ROWS and not declared_types:
            return Source(
                X.shape, names, columns=list(map(Column.of, names, X.to_numpy(object).T, strict=True))
            )
    frame = nw.from_native(X, eager_only=True)
    return Source(
        frame.shape, frame.columns, columns=[_read_series(series) for series in frame.iter_columns()]
    )


def _read_series(series: Any) -> Column:
    dtype, name, native = series.dtype, series.name, series.to_native()
    declared = dtype in (nw.Categorical, nw.Enum)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return Column(name, utc.astype("M8[us]"), zone=dtype.time_zone)
    if isinstance(native, pd.Series) and (declared or dtype == nw.String):
        return Column.of(name, native, declared=declared)  # pandas finds their distinct values faster
    values = series.to_numpy()
    if values.ndim > 1 or declared:  # numpy would spread the lists of the one, and lose the gaps of the other
        values = np.fromiter(series.to_list(), object)
    return Column.of(name, values, declared=declared)
