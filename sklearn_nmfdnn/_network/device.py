"""The `device` parameter."""

import torch


def check_device(name: str) -> torch.device:
    """Return the device, or say why torch can't use it here."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"device={name!r} cannot be used: {str(error).splitlines()[0]}") from error
