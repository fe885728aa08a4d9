"""NMFMLPClassifier: labels to class codes, and outputs to probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .._common.atomic import draft_of
from .._common.storage import public
from .base import BaseNMFMLP
from .columns.rows import Matrix
from .docs import with_shared_docs
from .losses import LOSSES
from .mlp import Array, namespace
from .model import Readout
from .split import Rows


def _probabilities(output: Array, arrays: dict[str, Array], *, loss: str, binary: bool) -> Array:
    if binary:
        output = namespace(output).concatenate([-output, output], 1)
    return LOSSES[loss].predict(output)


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
        Weights of the classes, which multiply the sample weights, also in the validation score.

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
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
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
        return self._map_outputs(X, lambda output: output[:, 0] if self._is_binary() else output)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class or label, of shape (n_samples, n_classes)."""
        return self._read_out(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class, or for a multilabel target the 0/1 indicators."""

        def decide(output: np.ndarray) -> np.ndarray:
            if self._label_dtype:
                return (output > 0).astype(self._label_dtype)
            return self.classes_.take(output[:, 0] > 0 if self._is_binary() else output.argmax(1))

        return self._map_outputs(X, decide)

    def _is_binary(self) -> bool:
        return len(self.classes_) == 2 and not self._label_dtype

    def _readout(self) -> tuple[Readout, dict[str, np.ndarray]]:
        return partial(_probabilities, loss=self._loss, binary=self._is_binary()), {}

    def _check_targets(self, y: Any) -> np.ndarray:
        y = y.toarray() if sparse.issparse(y) else y
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        if y.ndim == 1 or y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
            if y.dtype.kind in "biuU":
                return y  # any such value is a label
            labels = pd.unique(y)
            if pd.isna(labels).any():
                raise ValueError(
                    f"y has a missing label in row {pd.isna(y).argmax()}. Drop or label that row."
                )
            # The distinct labels say all there is to say, and bring no warning about many rare classes.
            check_classification_targets(np.repeat(labels, 2).astype(y.dtype))
        elif len(others := y[(y != 0) & (y != 1)]):
            raise ValueError(
                f"Unknown label type: a y of {y.shape[1]} columns must hold indicators, 0 or 1; got "
                f"{others[:1].tolist()[0]!r}. For several multiclass outputs, use MultiOutputClassifier."
            )
        return y

    def _training_rows(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray | None, *, reset: bool, stream: bool
    ) -> Rows:
        if reset:
            self._label_dtype = y.dtype.name if y.ndim == 2 else None
            if y.ndim == 2 or not stream:
                self.classes_ = (
                    np.arange(y.shape[1]) if y.ndim == 2 else np.sort(pd.unique(y)).astype(y.dtype)
                )
            elif self.classes_ is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self._loss = "logistic" if y.ndim == 2 or len(self.classes_) == 2 else "softmax"
        rows = Rows.distinct(X, self._encode(y), weights)
        self._class_weights = self._weigh_classes(rows, stream=stream)
        rows = self._weighted(rows)
        if reset:
            # A stream's first chunk says little of the classes' shares.
            even = np.full(len(self.classes_), 0.5 if y.ndim == 2 else 1 / len(self.classes_))
            mean = (even if stream else self._shares(rows))[int(self._is_binary()) :]
            self._prior = (mean, float(mean @ (1 - mean)))
        return rows

    def _validation_rows(self, X: Matrix, y: np.ndarray, weights: np.ndarray | None) -> Rows:
        return self._weighted(Rows.distinct(X, self._encode(y), weights))

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Return class codes, or the 0/1 columns of a multilabel y."""
        expected = (len(self.classes_),) if self._label_dtype else ()
        if y.shape[1:] != expected:
            raise ValueError(
                f"y has shape {y.shape}, but the model was fitted on one of shape {(len(y), *expected)}."
            )
        if y.ndim == 2:
            return y.astype(np.float32)
        codes = pd.Index(self.classes_).get_indexer(pd.Index(y)).astype(np.int32)
        if codes.min() < 0:
            raise ValueError(
                f"y has new classes {pd.unique(y[codes < 0])[:10].tolist()}, and the model knows only "
                f"{self.classes_.tolist()}. Fit anew, or name all classes in the first call to partial_fit."
            )
        return codes

    def _shares(self, rows: Rows) -> np.ndarray:
        """Return each class's or label's share of the weight."""
        y = rows.y[rows.index]
        if y.ndim == 2:
            return np.average(y, axis=0, weights=rows.weights).astype(np.float64)
        totals = np.bincount(y, rows.weights, len(self.classes_))
        return totals / totals.sum()

    def _weigh_classes(self, rows: Rows, *, stream: bool) -> np.ndarray | None:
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
            shares = self._shares(rows)
            return 1 / np.where(shares > 0, shares * len(shares), 1)
        if not isinstance(wanted, dict):
            raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {wanted!r}.")
        weights = compute_class_weight(wanted, classes=self.classes_, y=self.classes_)
        if not (np.isfinite(weights).all() and weights.min() >= 0):
            raise ValueError(f"class_weight must hold finite, non-negative weights; got {wanted!r}.")
        return weights

    def _weighted(self, rows: Rows) -> Rows:
        if self._class_weights is None:
            return rows
        weights = rows.weights_or_ones() * self._class_weights[rows.y[rows.index]]
        if not weights.any():
            raise ValueError(f"class_weight={self.class_weight!r} makes all the weights zero.")
        return replace(rows, weights=weights).subset(weights > 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
