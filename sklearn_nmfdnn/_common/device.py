"""The `device` parameter, and the way of arrays onto it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor


def check_device(name: str) -> torch.device:
    """Return the device, or say why torch can't use it here."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"device={name!r} cannot be used: {str(error).splitlines()[0]}") from error


def to_tensor(array: np.ndarray | Tensor, device: torch.device | str) -> Tensor:
    """Return an array on the device. joblib's workers get read-only arrays, which torch can't share."""
    if isinstance(array, np.ndarray):
        array = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return array.to(device)


def to_tensors(arrays: Mapping[str, np.ndarray], device: torch.device | str) -> dict[str, Tensor]:
    """Return copies of named arrays on the device, which training may change."""
    return {name: to_tensor(array.copy(), device) for name, array in arrays.items()}
