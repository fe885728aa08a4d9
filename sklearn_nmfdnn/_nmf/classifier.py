"""NMFMLPClassifier: labels to class codes, and outputs to probabilities."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .._common.atomic import draft_of
from .._common.estimator import check_weights
from .._common.optional import pd
from .._common.storage import public
from .arrays import Array, Arrays, namespace
from .base import BaseNMFMLP
from .docs import with_shared_docs
from .export import Readout
from .losses import LOSSES, MAX_EXPONENT, Loss
from .rows import Rows


def _probabilities(output: Array, arrays: Arrays, *, loss: str, multilabel: bool) -> Array:
    xp = namespace(output)
    output = output + xp.astype(arrays["shift"], output.dtype)
    if loss == "logistic" and not multilabel:
        output = xp.concat([-output, output], axis=1)
    return LOSSES[loss].predict(output)


def _distinct(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels) if labels.dtype.kind in "biuf" else pd.unique(labels).astype(labels.dtype)


@public("sklearn_nmfdnn")
@with_shared_docs
class NMFMLPClassifier(ClassifierMixin, BaseNMFMLP):
    """A ReLU network classifier, trained layer by layer by non-negative matrix factorisation.

    It takes raw columns, and binary, multiclass or multilabel targets. Each layer, from the output
    down, solves ``min ‖target − f(Z W + b)‖² + λ_W ‖W‖² + λ_Z ‖Z‖²`` over W, b and Z ≥ 0, and hands Z
    on as the target of the layer below.

    Parameters
    ----------
    <parameters>
    class_weight : dict, "balanced" or None, default=None
        Weights of the classes. They multiply each class's odds after training, which moves the threshold as
        weighted rows would, without their noise. They also weigh the rows in a validation score.

    Attributes
    ----------
    classes_ : ndarray
        The labels; for a multilabel y, its column numbers.
    <attributes>

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_nmfdnn import NMFMLPClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = NMFMLPClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    class_weight: Any
    classes_: Any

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
        class_weight: dict[Any, float] | str | None = None,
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
        self.class_weight = class_weight

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch on a chunk of any size, with no early stopping.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As in `fit`.
        classes : array-like, default=None
            All the labels of the stream. The first call needs them, unless y is multilabel.

        Returns
        -------
        self
            The estimator.
        """
        with draft_of(self) as draft:
            given = None if classes is None else np.unique(classes)
            if not self.__sklearn_is_fitted__():
                draft.classes_ = given
            elif given is not None and not np.array_equal(given, self.classes_):
                raise ValueError(
                    f"classes={given.tolist()} differ from the model's {self.classes_.tolist()}."
                )
            draft._partial_fit(X, y, sample_weight)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the logits: of shape (n_samples,) for two classes, and else (n_samples, n_classes)."""
        return self._map_outputs(
            X, lambda output: self._logits(output)[:, 0 if self._is_binary() else slice(None)]
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class or label, of shape (n_samples, n_classes)."""
        return self._read_out(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class, or for a multilabel target the 0/1 indicators."""

        def decide(output: np.ndarray) -> np.ndarray:
            output = self._logits(output)
            if self._label_dtype:
                return (output > 0).astype(self._label_dtype)
            return self.classes_.take(output[:, 0] > 0 if self._is_binary() else output.argmax(1))

        return self._map_outputs(X, decide)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean accuracy. A row of a multilabel y is right if all its observed labels are."""
        values = y if sparse.issparse(y) else np.asarray(y)
        if sparse.issparse(y) or values.ndim != 2 or not (gaps := pd.isna(values)).any():
            return super().score(X, y, sample_weight)
        weights = check_weights(sample_weight, len(values))
        right = ((self.predict(X) == np.where(gaps, 0, values)) | gaps).all(1)
        return float(np.average(right, weights=~gaps.all(1) * (1.0 if weights is None else weights)))

    def _is_binary(self) -> bool:
        return len(self.classes_) == 2 and not self._label_dtype

    def _logits(self, output: np.ndarray) -> np.ndarray:
        return output + self._shift.astype(output.dtype)

    def _readout(self) -> tuple[Readout, Arrays]:
        return partial(_probabilities, loss=self._loss, multilabel=bool(self._label_dtype)), {
            "shift": self._shift
        }

    def _output_units(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(1, np.float32), self._shift

    def _loss_function(self) -> Loss:
        return LOSSES[self._loss]

    def _check_targets(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        y = y.toarray() if sparse.issparse(y) else y
        if not (type(y) is np.ndarray and y.ndim == 1 and y.size and y.dtype.kind in "biuU"):
            several = (
                np.ndim(y) == 2 and np.shape(y)[1] > 1
                if hasattr(y, "shape") or isinstance(y, list)
                else False
            )
            finite = "allow-nan" if several else True
            y = check_array(
                y, ensure_2d=False, dtype=None, ensure_all_finite=finite, input_name="y", estimator=self
            )
        if y.ndim == 2 and y.shape[1] > 1:
            gaps = pd.isna(y)
            if len(others := y[~gaps][(y[~gaps] != 0) & (y[~gaps] != 1)]):
                raise ValueError(
                    f"Unknown label type: a y of {y.shape[1]} columns must hold indicators, 0 or 1; got "
                    f"{others[:1].tolist()[0]!r}. For several multiclass outputs, use MultiOutputClassifier."
                )
            keys = np.where(gaps, np.nan, y).astype(np.float64)
            return keys if y.dtype == object else y, keys
        y = y if y.ndim == 1 else column_or_1d(y, warn=True)
        if y.dtype.kind in "biu":
            return y, y
        if y.dtype.kind != "U":  # any other value is a label
            labels = _distinct(y)
            if y.dtype.kind != "f" and pd.isna(labels).any():
                raise ValueError(
                    f"y has a missing label in row {pd.isna(y).argmax()}. Drop or label that row."
                )
            # The distinct labels say all there is to say, and bring no warning about many rare classes.
            check_classification_targets(np.repeat(labels, 2).astype(y.dtype))
        return y, y if y.dtype.kind == "f" else pd.util.hash_array(y.astype(object)) >> np.uint64(11)

    def _learn_targets(self, y: np.ndarray, rows: Rows, *, reset: bool, stream: bool) -> None:
        if reset:
            self._label_dtype = y.dtype.name if y.ndim == 2 else None
            if y.ndim == 2 or not stream:
                self.classes_ = np.arange(y.shape[1]) if y.ndim == 2 else np.sort(_distinct(y))
            elif self.classes_ is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self._loss = "logistic" if y.ndim == 2 or len(self.classes_) == 2 else "softmax"
        # A stream's first chunk says little of the classes' shares.
        shares = np.full(len(self.classes_), 0.5 if y.ndim == 2 else 1 / len(self.classes_))
        if not stream:
            shares = self._shares(self._code_targets(y[rows.index]), rows.weights_or_ones())
        if reset:
            self._baseline = shares[int(self._is_binary()) :]
        self._class_weights = self._weigh_classes(shares, stream=stream)
        self._shift = np.zeros(len(self._baseline))
        if self._class_weights is not None:
            logs = np.log((self._class_weights / self._class_weights.max()).clip(np.exp(-2 * MAX_EXPONENT)))
            self._shift = np.diff(logs) if self._is_binary() else logs

    def _code_targets(self, y: np.ndarray) -> np.ndarray:
        expected = (len(self.classes_),) if self._label_dtype else ()
        if y.shape[1:] != expected:
            raise ValueError(
                f"y has shape {y.shape}, but the model was fitted on one of shape {(len(y), *expected)}."
            )
        if y.ndim == 2:
            return y.astype(np.float32)
        if y.dtype.kind == self.classes_.dtype.kind != "O":
            codes = self.classes_.searchsorted(y).clip(max=len(self.classes_) - 1)
            codes[self.classes_[codes] != y] = -1
        else:
            codes = pd.Index(self.classes_).get_indexer(pd.Index(y))
        if codes.min() < 0:
            raise ValueError(
                f"y has new classes {_distinct(y[codes < 0])[:10].tolist()}, and the model knows only "
                f"{self.classes_.tolist()}. Fit anew, or name all classes in the first call to partial_fit."
            )
        return codes.astype(np.int32)

    def _shares(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each class's or label's share of the weight."""
        if targets.ndim == 2:
            return (weights @ np.nan_to_num(targets) + 1e-9) / (weights @ ~np.isnan(targets) + 2e-9)
        return np.bincount(targets, weights, len(self.classes_)) / weights.sum()

    def _weigh_classes(self, shares: np.ndarray, *, stream: bool) -> np.ndarray | None:
        """Return `class_weight` as one weight a class."""
        wanted = self.class_weight
        if wanted is None:
            return None
        if self._label_dtype:
            raise ValueError("class_weight needs one class a row, but y is multilabel. Use sample_weight.")
        if isinstance(wanted, str) and wanted == "balanced":
            if stream:
                raise ValueError(
                    "class_weight='balanced' needs all of y, which partial_fit does not see. Pass a dict; "
                    "sklearn.utils.class_weight.compute_class_weight gives the values."
                )
            return 1 / np.where(shares > 0, shares * len(shares), 1)
        if not isinstance(wanted, dict):
            raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {wanted!r}.")
        weights = compute_class_weight(wanted, classes=self.classes_, y=self.classes_)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError(
                f"class_weight must hold finite, non-negative weights, not all zero; got {wanted!r}."
            )
        return weights

    def _score_weights(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        if self._class_weights is None:
            return weights
        return self._class_weights[targets] * (1.0 if weights is None else weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
