"""A torch module around a function of stored arrays."""

from collections.abc import Callable, Mapping

import numpy as np
import torch


class ArrayModule(torch.nn.Module):
    """Hold named arrays as buffers and compute ``function(arrays, X)``.

    The buffers follow the module to another device or precision, into ``state_dict`` and into ONNX.
    """

    def __init__(
        self,
        function: Callable[[dict[str, torch.Tensor], torch.Tensor], torch.Tensor],
        arrays: Mapping[str, np.ndarray],
    ) -> None:
        super().__init__()
        self.function = function
        self.names = tuple(arrays)
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(np.array(array, order="C")))
        self.eval()

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        return self.function({name: getattr(self, name) for name in self.names}, X)
