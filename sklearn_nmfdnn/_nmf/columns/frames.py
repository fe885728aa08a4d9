"""DataFrames as numeric matrices, with categorical columns one-hot.

A *coding* maps the position of each categorical column to its number of slots and its known levels.
Such a column becomes one 0/1 column a slot, and one more for rare and unknown levels.
"""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_complex_dtype, is_numeric_dtype

Coding = dict[int, tuple[int, list[Any]]]

# A level seen less often teaches nothing, which also keeps an ID-like column out of the model.
MIN_LEVEL_COUNT = 3
# The most frequent levels of a column get a slot; this bounds the first layer.
MAX_LEVELS = 512
# A stream reserves slots for the levels still to come.
STREAM_SLOTS = 64
# A numeric frame of up to this many cells is converted at once, a larger one by batch.
CONVERT_WHOLE_CELLS = 4_000_000

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}


def is_frame(X: Any) -> bool:
    """Tell a pandas or polars DataFrame from an array."""
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def _is_plain_numeric(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(X.dtypes)
    )


def _columns(X: Any) -> list[pd.Series]:
    if isinstance(X, pd.DataFrame):
        return [column for _, column in X.items()]
    return [pd.Series(column.to_numpy(), name=column.name, copy=False) for column in X]


def _is_categorical(column: pd.Series) -> bool:
    if column.dtype.kind in "mMc" or infer_dtype(column) in {"date", "datetime", "timedelta", "period"}:
        raise ValueError(
            f"Column {column.name!r} holds {infer_dtype(column)} values, which are neither real numbers "
            "nor categories. Turn it into numbers first, or drop it."
        )
    if column.dtype == object:
        return infer_dtype(column) not in _NUMBERS
    return not is_numeric_dtype(column.dtype) or is_complex_dtype(column.dtype)


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return codes and levels. Levels are builtins, so that they can be stored; missing is None."""
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    values = (level.item() if isinstance(level, np.generic) else level for level in levels.tolist())
    return codes, [
        None if pd.isna(value) is True else value if type(value) in (str, int, float, bool) else str(value)
        for value in values
    ]


def fit_coding(X: Any, weights: np.ndarray | None) -> Coding:
    """Give a slot to each frequent level of each categorical column."""
    if not is_frame(X) or _is_plain_numeric(X):
        return {}
    if weights is not None:
        weights = weights / min(1.0, weights[weights > 0].mean())
    coding = {}
    for position, column in enumerate(_columns(X)):
        if _is_categorical(column):
            codes, levels = _factorize(column)
            counts = np.bincount(codes, weights)
            frequent = np.flatnonzero(counts >= MIN_LEVEL_COUNT - 1e-9)
            ranked = sorted(frequent, key=lambda code: (-counts[code], repr(levels[code])))[:MAX_LEVELS]
            coding[position] = (len(ranked), [levels[code] for code in ranked])
    return coding


def extend_coding(X: Any, coding: Coding | None) -> Coding:
    """Fill free slots with the levels that are new in this chunk of a stream; None starts a stream."""
    if not is_frame(X) or coding == {} or (coding is None and _is_plain_numeric(X)):
        return coding or {}
    columns = _columns(X)
    if coding is None:
        coding = {
            position: (min(MAX_LEVELS, max(STREAM_SLOTS, len(getattr(column.dtype, "categories", ())))), [])
            for position, column in enumerate(columns)
            if _is_categorical(column)
        }
    return {
        position: (slots, list(dict.fromkeys([*known, *_factorize(columns[position])[1]]))[:slots])
        for position, (slots, known) in coding.items()
    }


class CodedFrame:
    """A frame's columns, which become rows of a matrix only as they are asked for."""

    def __init__(self, X: Any, coding: Coding) -> None:
        self.numbers: list[np.ndarray] = []
        self.codes: list[tuple[int, np.ndarray]] = []
        columns = _columns(X)
        width = len(columns) - len(coding)
        for position, column in enumerate(columns):
            if position in coding:
                slots, known = coding[position]
                codes, levels = _factorize(column)
                slot_of = {level: slot for slot, level in enumerate(known)}
                slot = np.array([slot_of.get(level, slots) for level in levels], dtype=np.int16)
                self.codes.append((width, slot[codes]))
                width += slots + 1
            else:
                self.numbers.append(_numbers(column))
        self.shape = (len(X), width)
        single = self.numbers and all(values.dtype == np.float32 for values in self.numbers)
        self.dtype = np.dtype(np.float32 if single else np.float64)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        count = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        matrix = np.zeros((count, self.shape[1]), self.dtype)
        for position, values in enumerate(self.numbers):
            matrix[:, position] = values[rows]
        for start, codes in self.codes:
            matrix[:, start:][np.arange(count), codes[rows]] = 1
        return matrix


def _numbers(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    if _is_categorical(column):
        for value in column.dropna().head(1):
            raise ValueError(
                f"Column {column.name!r} was numeric when the model was fitted, but is now of type "
                f"{column.dtype} and holds {value!r}. Convert it to numbers."
            )
    return pd.to_numeric(column.astype(object)).to_numpy(dtype=np.float64, na_value=np.nan)


def as_matrix(X: Any, coding: Coding) -> np.ndarray | CodedFrame:
    """Return a frame as something with a shape, a dtype and rows, without copying a large one."""
    if not coding and _is_plain_numeric(X) and X.size <= CONVERT_WHOLE_CELLS:
        return X.to_numpy(dtype=np.float32 if set(X.dtypes) == {np.dtype(np.float32)} else np.float64)
    return CodedFrame(X, coding)
