"""NMFMLPRegressor: targets to one scale, and outputs back to theirs."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score, r2_score
from sklearn.utils import Tags, check_array

from .._common.atomic import draft_of
from .._common.optional import pd
from .._common.storage import public
from .arrays import Array, Arrays, namespace
from .base import BaseNMFMLP
from .checks import check_choice
from .columns.running import Moments, update_moments, without_outliers
from .docs import with_shared_docs
from .export import Readout
from .losses import LOSSES, Loss, Pinball
from .rows import Rows

# A later target further out than this, in the fitted units, would overflow float32 when squared and summed.
MAX_TARGET = 1e6
LOG_LINKS = ("poisson", "gamma")


def _predictions(output: Array, arrays: Arrays, *, logarithmic: bool, flat: bool) -> Array:
    xp = namespace(output)
    output = xp.astype(output, arrays["scale"].dtype)  # a float32 output may still be added to 1e9
    if "ranks" in arrays:  # so that quantiles never cross
        output = xp.take(xp.sort(output, axis=1), arrays["ranks"], axis=1)
    values = (LOSSES["poisson"].predict(output) if logarithmic else output) * arrays["scale"] + arrays[
        "shift"
    ]
    return values[:, 0] if flat else values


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
    loss : {"squared_error", "absolute_error", "poisson", "gamma", "quantile"}, default="squared_error"
        ``"absolute_error"`` fits the median. ``"poisson"`` fits counts and other non-negative targets, and
        ``"gamma"`` positive ones, through a log link.
    quantile : float or list of float, default=None
        What ``loss="quantile"`` fits, between 0 and 1. A list is one fit, whose `predict` has a column for
        each. They never cross, and are calibrated on rows that the network did not train on.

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
    quantile: Any
    _moments: Moments | None

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (128, 64),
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
        quantile: float | Sequence[float] | None = None,
        categorical_features: Any = "from_dtype",
        scoring: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.solver = solver
        self.alpha = alpha
        self.alpha_z = alpha_z
        self.rank = rank
        self.preprocessing = preprocessing
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.warm_start = warm_start
        self.n_parallel_networks = n_parallel_networks
        self.n_jobs = n_jobs
        self.wide_iter = wide_iter
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        self.categorical_features = categorical_features
        self.scoring = scoring
        self.loss = loss
        self.quantile = quantile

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
        """Return the targets, shaped as the fitted y. A list of quantiles gives a column for each."""
        return self._read_out(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean R² of y's columns on their observed rows, or the mean D² of a list of quantiles."""
        predicted, quantiles = self.predict(X), self._structure["quantile"]
        if isinstance(quantiles, tuple):
            pairs = zip(quantiles, predicted.T, strict=True)
            return float(
                np.mean([d2_pinball_score(y, one, sample_weight=sample_weight, alpha=q) for q, one in pairs])
            )
        if predicted.ndim == 1 or not (gaps := np.asarray(pd.isna(np.asarray(y)))).any():
            return r2_score(y, predicted, sample_weight=sample_weight)
        weights = ~gaps.T * (1.0 if sample_weight is None else np.asarray(sample_weight))
        columns = zip(np.where(gaps, 0.0, y).T.astype(float), predicted.T, weights, strict=True)
        return float(np.mean([r2_score(true, one, sample_weight=w) for true, one, w in columns if w.any()]))

    def _readout(self) -> tuple[Readout, Arrays]:
        quantiles = self._structure["quantile"]
        listed = isinstance(quantiles, tuple)
        readout = partial(_predictions, logarithmic=self._loss in LOG_LINKS, flat=self._flat and not listed)
        return readout, self._units | ({"ranks": np.argsort(np.argsort(quantiles))} if listed else {})

    def _output_units(self) -> tuple[np.ndarray, np.ndarray]:
        scale = self._units["scale"]
        return (np.ones(1), np.log(scale)) if self._loss in LOG_LINKS else (scale, self._units["shift"])

    def _loss_function(self) -> Loss:
        if self._loss in LOSSES:
            return LOSSES[self._loss]
        return Pinball(np.atleast_1d(self._structure["quantile"] or 0.5).tolist())

    def _fixed_parameters(self) -> dict[str, Any]:
        check_choice("loss", self.loss, ("squared_error", "absolute_error", *LOG_LINKS, "quantile"))
        return super()._fixed_parameters() | {"loss": self.loss, "quantile": self._checked_quantile()}

    def _checked_quantile(self) -> float | tuple[float, ...] | None:
        if self.loss != "quantile":
            return None
        listed = np.iterable(self.quantile) and not isinstance(self.quantile, str)
        values: list[Any] = list(self.quantile) if listed else [self.quantile]
        for value in values or [self.quantile]:
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise ValueError(
                    f"loss='quantile' needs a quantile, or a list of them, between 0 and 1; got {value!r}."
                )
        return tuple(map(float, values)) if listed else float(values[0])

    def _check_targets(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if not (
            type(y) is np.ndarray and y.ndim == 1 and y.size and y.dtype == float and np.isfinite(y).all()
        ):
            options = {"ensure_2d": False, "dtype": np.float64, "input_name": "y", "estimator": self}
            y = check_array(y, ensure_all_finite="allow-nan", **options)
            y = y if y.ndim == 2 and y.shape[1] > 1 else check_array(y, **options)
        if self.loss in LOG_LINKS and len(wrong := y[y < 0 if self.loss == "poisson" else y <= 0]):
            kind = "non-negative" if self.loss == "poisson" else "positive"
            raise ValueError(f"loss={self.loss!r} needs a {kind} y; got {wrong[0]}.")
        if isinstance(self._structure["quantile"], tuple) and y.size > len(y):
            raise ValueError(
                f"A list of quantiles needs a y of one column; got {y.shape[1]}. Fit one for each."
            )
        return y, y

    def _learn_targets(self, y: np.ndarray, rows: Rows, *, reset: bool, stream: bool) -> None:
        if reset:
            self._loss, self._flat, self._moments = self.loss, y.ndim == 1, None
        values = (y.reshape(len(y), -1) if reset else self._as_columns(y))[rows.index]
        if stream and (reset or self._moments):
            self._moments = update_moments(self._moments, values)
            self._set_units(self._moments.mean, self._moments.spread)
        elif reset:
            weights = rows.weights_or_ones()[:, None] * ~np.isnan(values)
            if len(empty := np.flatnonzero(~weights.any(0))):
                raise ValueError(
                    f"Column {empty[0]} of y is NaN in every row, so it can't be learned. Drop it."
                )
            # Measured from a value of its own and in its own range, y neither overflows nor loses digits.
            low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
            origin, unit = np.nanmedian(values, axis=0), np.where(high > low, high - low, 1)
            scaled = np.nan_to_num((values - origin) / unit)
            mean = np.average(scaled, axis=0, weights=weights)
            spread = np.sqrt(np.average(np.square(scaled - mean), axis=0, weights=weights))
            if isinstance(loss := self._loss_function(), Pinball):  # which outliers must not move
                usual = np.quantile(abs(scaled), 0.7, axis=0)
                self._set_units(origin, np.where(usual > 0, usual, spread) * unit)
                zeros = np.zeros((1, len(self._baseline)))
                self._baseline = loss.offset(zeros, self._code_targets(values), rows.weights_or_ones())
            else:
                self._set_units(origin + mean * unit, spread * unit)

    def _as_columns(self, y: np.ndarray) -> np.ndarray:
        y = y.reshape(len(y), -1)
        if y.shape[1] != len(self._units["scale"]):
            raise ValueError(f"y has {y.shape[1]} outputs, but the model has {len(self._units['scale'])}.")
        return y

    def _set_units(self, centre: np.ndarray, spread: np.ndarray) -> None:
        """Give each target a centre of 0 and a spread of 1 or, under a log link, a mean of 1."""
        shift, scale = (np.zeros_like(centre), centre) if self._loss in LOG_LINKS else (centre, spread)
        self._units = {"shift": shift, "scale": np.where(scale > 0, scale, 1)}
        quantiles = self._structure["quantile"]
        self._baseline = np.tile((centre - shift) / self._units["scale"], np.size(quantiles))

    def _code_targets(self, y: np.ndarray) -> np.ndarray:
        y = self._as_columns(y)
        y = without_outliers(y, self._moments) if self._moments else y
        with np.errstate(over="ignore"):
            coded = (y - self._units["shift"]) / self._units["scale"]
        return coded.clip(-MAX_TARGET, MAX_TARGET).astype(np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
