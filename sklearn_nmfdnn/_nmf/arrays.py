"""The array libraries: numpy on a CPU, torch on another device, and ndonnx while a graph is traced."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy import sparse

type Array = Any  # of any of the three
type Arrays = dict[str, Array]


def namespace(array: Array) -> Any:
    """Return the array API of an array."""
    return np if isinstance(array, np.ndarray) or sparse.issparse(array) else array_namespace(array)


def relu_(values: Array) -> Array:
    """Return f(values) = max(0, values), which may overwrite them."""
    if isinstance(values, np.ndarray):
        return values.clip(0, np.inf, out=values)  # several times as fast as np.maximum with a scalar
    return values.relu_() if hasattr(values, "relu_") else namespace(values).clip(values, 0.0)


def between(values: Array, low: Array, high: Array) -> Array:
    """Clip to arrays of bounds, which not every library's own `clip` takes."""
    xp = namespace(values)
    return values.clip(low, high) if xp is np else xp.minimum(xp.maximum(values, low), high)


def cast(arrays: Arrays, dtype: Any) -> Arrays:
    """Return numpy arrays with their floats in this precision."""
    return {
        name: array.astype(dtype, copy=False) if array.dtype.kind == "f" else array
        for name, array in arrays.items()
    }


def to_numpy(array: Array) -> np.ndarray:
    """Return an array on the host."""
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def to_device(array: np.ndarray, device: str) -> Array:
    """Return an array where `device` computes: "cpu" is numpy, and any other name is torch's."""
    if device == "cpu":
        return array
    from .._common.device import to_tensor

    return to_tensor(array, device)


def computing_on(device: str) -> AbstractContextManager[Any]:
    """Refuse a device that can't be used, and set aside the user's settings of its library."""
    if device == "cpu":
        return nullcontext()
    from .._common.device import check_device, own_torch_settings

    return own_torch_settings(check_device(device))
