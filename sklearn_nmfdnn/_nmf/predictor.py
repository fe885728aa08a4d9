"""What a fitted NMF estimator offers: predictions, explanations, its weights, and other forms of it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._common.estimator import StoredEstimator
from .arrays import Arrays
from .checks import check_columns, refuse_gaps
from .columns.coding import Coding
from .columns.preprocessor import Preprocessor
from .columns.projection import fold
from .columns.source import read
from .columns.table import Table
from .explanation import Explainer, Explanation, Summary, summary_rows
from .export import Pipeline, Readout, as_module, write_onnx
from .mlp import Layer, forward, mean_output, widen
from .model import Features, by_chunk, run
from .state import migrate, pack, unpack

if TYPE_CHECKING:
    import torch


class NMFPredictor(StoredEstimator, ABC):
    """The use of a fitted model."""

    n_features_in_: int
    _coding: Coding
    _preprocessor: Preprocessor
    _layers: list[Layer]
    _summary: Summary | None
    _structure: dict[str, Any]  # the parameters that a later call can't change

    @abstractmethod
    def _readout(self) -> tuple[Readout, Arrays]:
        """Return the way from the output to `predict_proba` or `predict`, and the arrays it needs."""

    @abstractmethod
    def _output_units(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the factor and the shift that take the output to logits, or to y before its link."""

    def _table(self, X: Any) -> Table:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        source = read(X, self, declared_types=False)
        check_columns(self, source, reset=False)
        return refuse_gaps(self._coding.read(source), self._structure["preprocessing"])

    def _map_outputs(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return `finish` of the networks' mean output."""
        table = self._table(X)
        return run(self._preprocessor, self._layers, table, lambda *call: finish(mean_output(*call)))

    def _read_out(self, X: Any) -> np.ndarray:
        def finish(output: np.ndarray) -> np.ndarray:
            readout, arrays = self._readout()
            return readout(output, arrays)

        return self._map_outputs(X, finish)

    def embed(self, X: Any) -> np.ndarray:
        """Return the last hidden layer, which is the factorisation's non-negative Z.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            Rows as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_units)
            With several networks, their units side by side, as in `coefs_`.
        """
        table = self._table(X)
        if len(self._layers) == 1:
            raise ValueError("embed needs a hidden layer, but hidden_layer_sizes=().")
        return run(self._preprocessor, self._layers, table, lambda *call: np.hstack(list(forward(*call)[-2])))

    def explain(self, X: Any) -> Bunch:
        """Return each column's contribution to each row's output.

        They are integrated gradients from the mean row, less their mean over the training rows. A category,
        a date or a text is one column. ``shap.Explanation(**result)`` gives them to shap's plots.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            Rows as for `predict`.

        Returns
        -------
        Bunch
            ``values`` of shape (n_samples, n_features), with a last axis if there are several outputs;
            ``base_values``, of that shape without the features; and ``feature_names``. Base and values add
            up to `decision_function`, or to a regressor's output before its link: the prediction, or its
            logarithm for the Poisson and gamma losses.
        """
        table = self._table(X)
        explainer, features = self._explainer(), self.preprocessor_
        width = 8 * self._layers[-1][1].shape[2] * max(bias.size for _, bias in self._layers)
        values = by_chunk(
            table.n_rows, width, lambda rows: explainer.contributions(features.encoded(table, rows))
        )
        (scale, shift), means = self._output_units(), self._summarised().means
        values -= means
        values *= scale
        base = np.tile((explainer.base() + means.sum(0)) * scale + shift, (table.n_rows, 1))
        if base.shape[1] == 1:
            values, base = values[..., 0], base[:, 0]
        return Explanation(values=values, base_values=base, feature_names=self._names())

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", (f"x{at}" for at in range(self.n_features_in_))))

    def _explainer(self) -> Explainer:
        return Explainer(self._preprocessor, self._layers, self._coding.owners(), self.n_features_in_)

    def _summarised(self) -> Summary:
        """Return the summary from `fit`, or else one on random rows with the inputs' means and spreads."""
        if self._summary is not None:
            return self._summary
        projection, spread = self._preprocessor.projection, self._preprocessor.spread
        scores = np.random.default_rng(0).standard_normal(
            (summary_rows(self._layers), len(spread)), np.float32
        )
        changes = scores * (spread / projection["gain"])
        if "basis" in projection:
            rank = projection["basis"].shape[1]
            changes = np.c_[changes[:, :rank] @ np.linalg.pinv(projection["basis"]), changes[:, rank:]]
        return self._explainer().summarise(projection["mean"] + changes)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the mean size of the contributions that `explain` gives."""
        check_is_fitted(self)
        return self._summarised().importances.copy()

    @property
    def feature_types_(self) -> np.ndarray:
        """Each column's kind: "numeric", "categorical", "datetime", "text" or "ignored"."""
        check_is_fitted(self)
        return np.array(self._coding.kinds, object)

    def _pipeline(self) -> Pipeline:
        check_is_fitted(self)
        return Pipeline(self._names(), self._coding, self._preprocessor, self._layers, *self._readout())

    def to_torch(self) -> "torch.nn.Module":  # noqa: UP037 (inspect.signature would look for torch)
        """Return a torch module from raw numeric X to `predict_proba`, or to `predict` for the regressor.

        It includes the preprocessing, and computes in the precision of its input.

        Returns
        -------
        torch.nn.Module
            A module with copies of the weights as buffers.
        """
        return as_module(self._pipeline())

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Write one ONNX file from the raw columns to the prediction. It needs the ``onnx`` extra.

        A model that was fitted on a frame has an input for each column, under its name, of shape (rows, 1);
        one that was fitted on an array has the input ``X``. Numbers are float64, or float32 if all of them
        were, with NaN for a gap. Text is a string, with "" for a gap. A regressor's output is
        ``prediction``; a classifier's are ``probabilities`` and ``label``.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        write_onnx(self._pipeline(), path, getattr(self, "classes_", None))

    @property
    def preprocessor_(self) -> Features:
        """Its ``transform`` gives the columns that `coefs_` acts on."""
        check_is_fitted(self)
        return Features(self._table, self._preprocessor)

    def _shown_layers(self, part: int) -> list[np.ndarray]:
        check_is_fitted(self)
        layers, (scale, shift) = widen(self._layers), self._output_units()
        layers[0] = fold(self._preprocessor.projection, layers[0])
        layers[-1] = layers[-1][0] * scale, layers[-1][1] * scale + shift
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

    def __getstate__(self) -> dict[str, Any]:
        return pack(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(unpack(state))

    def _migrate(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        return migrate(state)
