"""What all three estimators share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from .storage import Versioned


class StoredEstimator(Versioned, BaseEstimator):
    """An estimator in our storage format, whose full weight matrices are built only on request."""

    def __dir__(self) -> list[str]:
        # scikit-learn's `dir` and HTML repr read each attribute that is listed, and `coefs_` can be huge.
        hidden = ("coefs_", "intercepts_", "network_")
        return [name for name in object.__dir__(self) if name not in hidden and hasattr(self, name)]


def check_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    """Return one non-negative float64 weight a row, or None if there are none."""
    if weights is None:
        return None
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative; row {weights.argmin()} has {weights.min()}.")
    if not weights.any():
        raise ValueError(f"All values of {name} are zero, so there is nothing to learn from.")
    return weights
