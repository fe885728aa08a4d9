"""The `device` parameter, and the way of arrays onto it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor


def check_device(name: str) -> torch.device:
    """Return the device, or say why torch can't use it here."""
    try:
        return torch.empty(0, dtype=torch.float32, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"device={name!r} cannot be used: {str(error).splitlines()[0]}") from error


@contextmanager
def own_torch_settings(device: torch.device) -> Iterator[None]:
    """Set aside this thread's inference mode, autocast and gradients. Code within names its dtypes."""
    with torch.inference_mode(False), torch.autocast(device.type, enabled=False), torch.no_grad():
        yield


def to_tensor(array: np.ndarray | Tensor, device: torch.device | str) -> Tensor:
    """Return an array on the device. joblib's workers get read-only arrays, which torch can't share."""
    if isinstance(array, np.ndarray):
        array = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return array.to(device)


def to_tensors(arrays: Mapping[str, np.ndarray], device: torch.device | str) -> dict[str, Tensor]:
    """Return copies of named arrays on the device, which training may change."""
    return {name: to_tensor(array.copy(), device) for name, array in arrays.items()}
