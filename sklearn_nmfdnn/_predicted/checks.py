"""What WeightPredictedMLP takes beside X: next states or labels, sample weights, and a mask of inputs."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._common.estimator import check_weights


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
    if isinstance(allowed, pd.DataFrame):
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
