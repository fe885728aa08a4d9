"""What a fitted NMF estimator offers: predictions, its weights and a torch module."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._common.estimator import StoredEstimator
from .checks import check_columns, check_matrix
from .columns.frames import Coding
from .columns.preprocessor import Preprocessor, cast
from .columns.projection import fold
from .columns.rows import Matrix
from .mlp import Layer, widen
from .model import Features, Readout, as_module, map_outputs

if TYPE_CHECKING:
    import torch


class NMFPredictor(StoredEstimator, ABC):
    """The use of a fitted model, whose state is builtins and arrays alone."""

    _coding: Coding
    _stages: dict[str, Any]  # the fields of a Preprocessor
    _layers: list[Layer]
    _structure: dict[str, Any]  # the parameters that a later call can't change

    @abstractmethod
    def _readout(self) -> tuple[Readout, dict[str, np.ndarray]]:
        """Return the way from the output to `predict_proba` or `predict`, and the arrays it needs."""

    def _shown_output_layer(self, layer: Layer) -> Layer:
        """Return the output layer in the units of y."""
        return layer

    def _preprocessor(self) -> Preprocessor:
        return Preprocessor(**self._stages)

    def _as_matrix(self, X: Any, *, reset: bool) -> Matrix:
        allow_nan = self._structure["preprocessing"] == "auto"
        return check_matrix(self, X, self._coding, reset=reset, allow_nan=allow_nan)

    def _check_X(self, X: Any) -> Matrix:
        check_columns(self, X, None, reset=False)
        return self._as_matrix(X, reset=False)

    def _map_outputs(self, X: Any, finish: Any) -> np.ndarray:
        check_is_fitted(self)
        return map_outputs(self._preprocessor(), self._layers, self._check_X(X), finish)

    def _read_out(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        readout, arrays = self._readout()
        return self._map_outputs(X, lambda output: readout(output, cast(arrays, output.dtype)))

    def to_torch(self) -> "torch.nn.Module":
        """Return a torch module from raw numeric X to `predict_proba`, or to `predict` for the regressor.

        It includes the preprocessing, computes in the precision of its input, and exports to ONNX.

        Returns
        -------
        torch.nn.Module
            A module with copies of the weights as buffers.
        """
        check_is_fitted(self)
        if self._coding:
            names = getattr(self, "feature_names_in_", range(self.n_features_in_))
            raise ValueError(
                f"A torch module takes numbers, but the columns {[names[at] for at in self._coding]} are "
                "categorical. Encode them before fitting, with OneHotEncoder for instance."
            )
        return as_module(self._preprocessor(), self._layers, *self._readout())

    @property
    def preprocessor_(self) -> Features:
        """Its ``transform`` gives the columns that `coefs_` acts on."""
        check_is_fitted(self)
        return Features(self._check_X, self._preprocessor())

    def _shown_layers(self, part: int) -> list[np.ndarray]:
        check_is_fitted(self)
        layers = widen(self._layers)
        layers[0] = fold(self._stages["projection"], layers[0])
        layers[-1] = self._shown_output_layer(layers[-1])
        arrays = [layer[part][0] if part == 0 else layer[part][0, 0] for layer in layers]
        for array in arrays:
            array.flags.writeable = False
        return arrays

    @property
    def coefs_(self) -> list[np.ndarray]:
        """The weights of the model as one network, built anew on each access."""
        return self._shown_layers(0)

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """The biases that go with `coefs_`."""
        return self._shown_layers(1)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(getattr(self, "_layers", None))
