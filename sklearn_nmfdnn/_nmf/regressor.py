"""NMFMLPRegressor: targets to one scale, and outputs back to theirs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array

from .._common.atomic import draft_of
from .._common.storage import public
from .base import BaseNMFMLP
from .checks import check_choice
from .columns.rows import Matrix
from .columns.running import update_moments
from .docs import with_shared_docs
from .losses import LOSSES
from .mlp import Array, Layer
from .model import Readout
from .split import Rows

# A later target further out than this, in the fitted units, would overflow float32 when squared and summed.
MAX_TARGET = 1e6


def _means(output: Array, arrays: dict[str, Array], *, loss: str, flat: bool) -> Array:
    means = LOSSES[loss].predict(output) * arrays["scale"] + arrays["shift"]
    return means[:, 0] if flat else means


@public("sklearn_nmfdnn")
@with_shared_docs
class NMFMLPRegressor(RegressorMixin, BaseNMFMLP):
    """A ReLU network regressor, trained layer by layer by non-negative matrix factorisation.

    It takes raw columns, and one or several targets of any scale. Each layer, from the output down,
    solves ``min ‖target − f(Z W + b)‖² + λ_W ‖W‖² + λ_Z ‖Z‖²`` over W, b and Z ≥ 0, and hands Z on as
    the target of the layer below.

    Parameters
    ----------
    <parameters>
    loss : {"squared_error", "poisson"}, default="squared_error"
        ``"poisson"`` fits counts and other non-negative targets through a log link.

    Attributes
    ----------
    <attributes>

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_nmfdnn import NMFMLPRegressor
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> model = NMFMLPRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.95
    True
    """

    loss: str

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (128, 128),
        *,
        solver: str = "damped",
        alpha: float = 1e-3,
        alpha_z: float = 1e-5,
        rank: str | float | None = "auto",
        preprocessing: str | None = "auto",
        max_iter: str | int = "auto",
        batch_size: str | int = "auto",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        warm_start: bool = False,
        n_parallel_networks: int = 1,
        n_jobs: int | None = None,
        wide_iter: int = 0,
        device: str = "cpu",
        random_state: Any = None,
        verbose: int = False,
        loss: str = "squared_error",
    ) -> None:
        self._keep_parameters(locals())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on a chunk of any size, with no early stopping.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As in `fit`.

        Returns
        -------
        self
            The estimator.
        """
        with draft_of(self) as draft:
            draft._partial_fit(X, y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted targets, with as many dimensions as the y that was fitted."""
        return self._read_out(X)

    def _readout(self) -> tuple[Readout, dict[str, np.ndarray]]:
        return partial(_means, loss=self._loss, flat=self._flat), self._units

    def _shown_output_layer(self, layer: Layer) -> Layer:
        (weights, bias), scale = layer, self._units["scale"]
        if self._loss == "poisson":
            return weights, bias + np.log(scale)
        return weights * scale, bias * scale + self._units["shift"]

    def _fixed_parameters(self) -> dict[str, Any]:
        check_choice("loss", self.loss, ("squared_error", "poisson"))
        return super()._fixed_parameters() | {"loss": self.loss}

    def _check_targets(self, y: Any) -> np.ndarray:
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        if self.loss == "poisson" and y.min() < 0:
            raise ValueError(f"loss='poisson' needs a non-negative y; got {y.min()}.")
        return y

    def _training_rows(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray | None, *, reset: bool, stream: bool
    ) -> Rows:
        if reset:
            self._loss, self._flat, self._moments = self.loss, y.ndim == 1, None
        rows = Rows.distinct(X, y.reshape(len(y), -1) if reset else self._as_columns(y), weights)
        if stream and (reset or self._moments):
            self._moments = update_moments(self._moments, rows.y[rows.index])
            self._set_units(self._moments["mean"], self._moments["spread"])
        elif reset:
            values = rows.y[rows.index]
            # Measured from a value of its own and in its own range, y neither overflows nor loses digits.
            unit = np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), 1)
            scaled = (values - values[0]) / unit
            mean = np.average(scaled, axis=0, weights=rows.weights)
            variance = np.average(np.square(scaled - mean), axis=0, weights=rows.weights)
            self._set_units(values[0] + mean * unit, np.sqrt(variance) * unit)
        return self._in_units(rows)

    def _validation_rows(self, X: Matrix, y: np.ndarray, weights: np.ndarray | None) -> Rows:
        return self._in_units(Rows.distinct(X, self._as_columns(y), weights))

    def _as_columns(self, y: np.ndarray) -> np.ndarray:
        y = y.reshape(len(y), -1)
        if y.shape[1] != len(self._units["scale"]):
            raise ValueError(f"y has {y.shape[1]} outputs, but the model has {len(self._units['scale'])}.")
        return y

    def _set_units(self, mean: np.ndarray, spread: np.ndarray) -> None:
        """Give each target a mean of 0 and a variance of 1 or, if it is a count, a mean of 1."""
        shift, scale = (np.zeros_like(mean), mean) if self._loss == "poisson" else (mean, spread)
        scale = np.where(scale > 0, scale, 1)
        self._units = {"shift": shift, "scale": scale}
        self._prior = ((mean - shift) / scale, float(np.square(spread / scale).sum()))

    def _in_units(self, rows: Rows) -> Rows:
        with np.errstate(over="ignore"):
            y = ((rows.y - self._units["shift"]) / self._units["scale"]).clip(-MAX_TARGET, MAX_TARGET)
        return replace(rows, y=y.astype(np.float32))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
