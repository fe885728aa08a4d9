"""What the estimators take beside X: next states, levels or labels, weights, time gaps and a mask."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._common.estimator import check_weights
from ..dynamics._arguments import as_pandas

# Rows are of runs if over this share of them start where the row above ended.
_CHAINED = 0.3
# Otherwise a column may be the past of a target if their ranges have this share in common.
_OVERLAP = 0.2


def column_names(y: Any) -> np.ndarray | None:
    """Return the names of a DataFrame's columns, or the name of a Series, if they are strings."""
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return np.array(names, object) if all(isinstance(name, str) and name for name in names) else None


def holds_states(y: Any) -> bool:
    """Tell next states from labels. A single column holds labels if it has other values than 0 and 1."""
    values = np.asarray(y)
    if values.ndim != 2:
        return False
    return values.shape[1] != 1 or set(values[~pd.isna(values)].tolist()) <= {0, 1}


def as_states(y: Any) -> np.ndarray:
    """Return next states as floats, with NaN for "not observed"."""
    states = check_array(y, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y")
    if (wrong := (states != 0) & (states != 1) & ~np.isnan(states)).any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(
            f"y holds {states[row, column]:g} in row {row}, column {column}, but a 2-D y takes only 0, 1 and "
            "NaN. Learn continuous levels with WeightPredictedMLPRegressor, or pass labels as a 1-D y."
        )
    return states


def as_levels(y: Any) -> np.ndarray:
    """Return next levels as a matrix, with NaN for "not observed". A plain vector has no missing value."""
    finite = "allow-nan" if np.asarray(y).ndim == 2 else True
    levels = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=finite, input_name="y")
    return levels.reshape(len(levels), -1)


def continues(X: np.ndarray, y: np.ndarray) -> bool:
    """Tell histories and their next levels from a table with several targets, whose units have no link."""
    check_consistent_length(X, y)
    n = y.shape[1]
    if X.shape[1] % n:
        return False
    if (X[1:, :n] == y[:-1]).all(axis=1, where=~np.isnan(y[:-1] + X[1:, :n])).sum() > _CHAINED * len(X):
        return True
    past = X.reshape(len(X), -1, n)
    (low, high), (least, most) = ((np.fmin.reduce(part), np.fmax.reduce(part)) for part in (past, y))
    apart = np.minimum(high, most) - np.maximum(low, least) < _OVERLAP * np.maximum(high - low, most - least)
    return n > 1 and bool(apart.mean() < 0.5)


def as_gaps(time_step: Any, n_rows: int, unit: float | None = None) -> tuple[np.ndarray, float]:
    """Return each row's time gap in a unit, which is by default their median, and that unit."""
    if time_step is None:
        return np.ones(n_rows), unit or 1.0
    gaps = np.asarray(time_step)
    if gaps.dtype.kind not in "iufO" or gaps.shape not in ((), (n_rows,)):
        raise ValueError(
            f"time_step has shape {gaps.shape} and type {gaps.dtype}, but takes a number, or "
            f"one for each of the {n_rows} rows."
        )
    gaps = np.broadcast_to(gaps.astype(float), n_rows)
    if not (gaps > 0).all():
        row = (gaps > 0).argmin()
        raise ValueError(
            f"time_step holds {gaps[row]:g} in row {row}. Give a positive time, or np.inf for a steady state."
        )
    finite = gaps[np.isfinite(gaps)]
    unit = unit or (float(np.median(finite)) if len(finite) else 1.0)
    return gaps / unit, unit


def as_labels(y: Any) -> np.ndarray:
    """Return ordinary labels as a vector."""
    labels = column_or_1d(y, warn=True)
    if (missing := pd.isna(labels)).any():
        raise ValueError(
            f"Input y contains NaN in row {missing.argmax()}. Labels cannot be missing: drop those rows, "
            "or pass next states as a 2-D y, where NaN means 'not observed'."
        )
    labels = check_array(labels, dtype=None, ensure_2d=False, input_name="y")
    check_classification_targets(labels)
    return labels


def code_labels(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return one target for each class, or just the second class's if there are two."""
    if (unknown := ~np.isin(labels, classes)).any():
        raise ValueError(f"y holds the label {labels[unknown].tolist()[0]!r}, which fit did not see.")
    return (labels[:, None] == (classes[1:] if len(classes) == 2 else classes)).astype(np.float64)


def as_mask(
    allowed: Any, shape: tuple[int, int], targets: np.ndarray | None, columns: np.ndarray | None
) -> np.ndarray:
    """Return ``allowed_inputs`` as a Boolean array; a DataFrame is matched to the names that fit saw."""
    mask = np.atleast_2d(np.asarray(allowed))
    if mask.shape != shape:
        raise ValueError(
            f"allowed_inputs has shape {mask.shape}, but needs {shape}: "
            "a row for each variable and a column for each column of X."
        )
    if (wrong := ~np.isin(mask, (0, 1))).any():
        raise ValueError(f"allowed_inputs holds {mask[wrong].tolist()[0]!r}, but takes only True and False.")
    if isinstance(allowed := as_pandas(allowed), pd.DataFrame):
        mask = mask[match_names(column_names(allowed.T), targets, "The rows of allowed_inputs")]
        mask = mask[:, match_names(column_names(allowed), columns, "The columns of allowed_inputs")]
    return mask.astype(bool)


def match_names(given: np.ndarray | None, wanted: np.ndarray | None, what: str) -> np.ndarray | slice:
    """Return the index that puts named things in the order of fit; unnamed ones stay as they are."""
    if given is None or wanted is None or np.array_equal(given, wanted):
        return slice(None)
    places = {name: place for place, name in enumerate(given)}
    if missing := [name for name in wanted if name not in places]:
        raise ValueError(f"{what} do not include {missing[0]!r}.")
    return np.array([places[name] for name in wanted])


def as_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return a weight for every row, also when none were given."""
    weight = check_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weight is None else weight
