"""The two forms of y that WeightPredictedMLP takes, both coded as columns of 0, 1 and NaN."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets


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
            "NaN. Binarise continuous levels with dynamics.Binarizer, or pass labels as a 1-D y."
        )
    return states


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
