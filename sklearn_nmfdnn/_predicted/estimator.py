"""The scikit-learn face of weight prediction."""

import os
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._common import blocks
from .._common.atomic import draft_of
from .._common.estimator import StoredEstimator
from .._common.storage import public
from .._rules import FittedNetwork, extract_program, rank_regulators
from ..dynamics import LogicProgram
from ..meta import MetaModel
from .checks import (
    as_labels,
    as_mask,
    as_states,
    as_weight,
    code_labels,
    column_names,
    holds_states,
    match_names,
)

if TYPE_CHECKING:
    import torch

_FLOATS = (np.float64, np.float32)


@public("sklearn_nmfdnn")
class WeightPredictedMLP(ClassifierMixin, StoredEstimator):
    """A two-layer MLP that learns a Boolean system from a handful of transitions.

    An LSTM, trained beforehand on synthetic logic programs, reads the transitions and predicts the
    MLP's weights. Fine-tuning then changes them where the data shows a better fit.

    Parameters
    ----------
    meta_model : "default", path, MetaModel or None, default="default"
        The shipped meta-model, a checkpoint, a :class:`~sklearn_nmfdnn.meta.MetaModel`, or ``None``
        for the paper's baseline of random initial weights.
    max_iter : int, default=100
        The most epochs of fine-tuning; 0 keeps the predicted weights.
    allowed_inputs : array-like of bool, of shape (n_variables, n_features), optional
        Which columns of X each variable may depend on. For labels, one row serves all classes.
    random_state : int, RandomState or None, default=None
        Only for ``meta_model=None`` and the paper's meta-model. With the default, ``fit`` is deterministic.
    device : str, default="cpu"
        The torch device that ``fit`` runs on. Prediction runs on numpy.

    Attributes
    ----------
    classes_ : ndarray
        The labels; for a 2-D y, the numbers of its columns, as in ``MLPClassifier``, or ``[1]`` for one.
    n_outputs_ : int
        Output units: one for each variable or class, and one for two classes.
    n_iter_ : int
        Epochs of fine-tuning, counting the pass that finds nothing to improve.
    coefs_, intercepts_ : list of ndarray
        The two layers in full, acting on raw X. They are built on request and never stored.
    n_features_in_ : int
    feature_names_in_, target_names_in_ : ndarray of str
        The column names of X and of y, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_nmfdnn import WeightPredictedMLP
    >>> from sklearn_nmfdnn.dynamics import LogicProgram
    >>> program = LogicProgram({"a": "!b", "b": "a & c[-2]", "c": "a | b"})
    >>> X = np.random.default_rng(0).integers(2, size=(230, 6))
    >>> y = program.step(X)
    >>> model = WeightPredictedMLP().fit(X[:30], y[:30])
    >>> model.score(X[30:], y[30:])
    1.0
    >>> print(model.extract_program())
    x0 = !x1
    x1 = x0 & x2[-2]
    x2 = x0 | x1
    """

    def __init__(
        self,
        meta_model: str | os.PathLike[str] | MetaModel | None = "default",
        *,
        max_iter: int = 100,
        allowed_inputs: ArrayLike | None = None,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.meta_model = meta_model
        self.max_iter = max_iter
        self.allowed_inputs = allowed_inputs
        self.random_state = random_state
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Predict the weights, and then fine-tune them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            One history a row: 0/1, Boolean or continuous, with NaN for a missing value.
        y : array-like of shape (n_samples, n_variables) or (n_samples,)
            Next states, with NaN for "not observed", or ordinary labels.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 counts as seeing the row twice.

        Returns
        -------
        self
        """
        with draft_of(self) as draft:
            draft._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        check_scalar(self.max_iter, "max_iter", Integral, min_val=0)
        model = _load(self.meta_model)
        inputs = self._check_inputs(X, reset=True)
        targets = self._learn_targets(y)
        check_consistent_length(inputs, targets)
        weight = as_weight(sample_weight, len(inputs))
        self._observed = ~np.isnan(targets[weight > 0]).all(axis=0)
        if not self._observed.any():
            raise ValueError("y has no observed value: every entry is NaN or has zero weight.")
        self._allowed = self._check_allowed()
        draws = model is None or model.config["kind"] == "paper"
        seed = check_random_state(self.random_state).randint(2**31) if draws else 0

        from ..meta._fit import fit_network

        network, self.n_iter_ = fit_network(
            model, inputs, targets, weight, self._allowed, int(self.max_iter), seed, self.device
        )
        self._arrays = network._asdict()

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the logits: one column for each variable or class, and a vector for two classes."""
        logits = self._logits(X)
        return logits[:, 0] if self._state_type is None and len(self.classes_) == 2 else logits

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each variable's probability of being 1 next, or each class's probability.

        Returns
        -------
        ndarray of shape (n_samples, n_variables) or (n_samples, n_classes)
        """
        logits = self._logits(X)
        return self._link()(logits)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the logarithm of :meth:`predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most likely next states, or labels."""
        scores = self.decision_function(X)
        if self._state_type is not None:
            return (scores > 0).astype(self._state_type)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of observed bits that are right, or the accuracy on labels.

        For a 2-D y this departs from scikit-learn, whose all-or-nothing score is zero at 100 variables.
        """
        check_is_fitted(self)
        if self._state_type is None:
            return super().score(X, y, sample_weight)
        predicted, states = self.predict(X), self._check_targets(y)
        check_consistent_length(predicted, states)
        weight = ~np.isnan(states) * as_weight(sample_weight, len(states))[:, None]
        if not weight.any():
            raise ValueError("y has no observed value to score.")
        return float(np.average(predicted == states, weights=weight))

    def extract_program(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> LogicProgram:
        """Read a short rule for each variable from the network.

        Parameters
        ----------
        X, y : array-like, optional
            Transitions of 0 and 1. Given these, each rule also carries its support there, its tied
            alternatives, and whether it is decided.

        Returns
        -------
        LogicProgram
            Its delay is the columns of X over the variables.
        """
        network = self._described()
        inputs = None if X is None else self._check_inputs(X)
        return extract_program(network, inputs, None if y is None else self._check_targets(y))

    def regulators(self) -> pd.DataFrame:
        """Return a DataFrame of regulator, target, delay, sign and strength, strongest first."""
        return rank_regulators(self._described())

    def to_torch(self) -> "torch.nn.Module":
        """Return a torch module from raw X to :meth:`predict_proba`. It exports to ONNX."""
        network = self.network_

        from .._common.module import ArrayModule

        return ArrayModule(partial(blocks.predict_with, self._link()), network._asdict())

    @property
    def network_(self) -> blocks.Blocks:
        """The MLP as it is stored: small MLPs side by side."""
        check_is_fitted(self)
        return blocks.Blocks(**self._arrays)

    @property
    def coefs_(self) -> list[np.ndarray]:
        """The two weight matrices."""
        return blocks.dense_coefs(self.network_)

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """The two bias vectors."""
        return blocks.dense_intercepts(self.network_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = True
        return tags

    def _logits(self, X: Any) -> np.ndarray:
        return blocks.logits(self.network_, self._check_inputs(X))

    def _link(self) -> Callable[[Any], Any]:
        if self._state_type is not None:
            return blocks.bit_probabilities
        return blocks.two_class_probabilities if len(self.classes_) == 2 else blocks.class_probabilities

    def _described(self) -> FittedNetwork:
        network, labels = self.network_, self._state_type is None
        names = getattr(self, "target_names_in_", None)
        if labels and len(self.classes_) != 2:
            names = self.classes_
        columns = getattr(self, "feature_names_in_", None)
        return FittedNetwork(network, self.n_outputs_, columns, names, self._allowed, self._observed, labels)

    def _check_inputs(self, X: Any, reset: bool = False) -> np.ndarray:
        return validate_data(self, X, reset=reset, dtype=_FLOATS, ensure_all_finite="allow-nan")

    def _learn_targets(self, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError("WeightPredictedMLP requires y to be passed, but the target y is None.")
        self.__dict__.pop("target_names_in_", None)
        if (names := column_names(y)) is not None:
            self.target_names_in_ = names
        if holds_states(y):
            targets, given = as_states(y), np.asarray(y).dtype
            self._state_type: str | None = given.name if given.kind in "biuf" else "int64"
            # A lone 0 would tell scorers that the one column of probabilities is that of the label 0.
            self.classes_ = np.arange(targets.shape[1]) if targets.shape[1] > 1 else np.array([1])
        else:
            labels = as_labels(y)
            self._state_type, self.classes_ = None, np.unique(labels)
            targets = code_labels(labels, self.classes_)
        self.n_outputs_ = targets.shape[1]
        return targets

    def _check_targets(self, y: Any) -> np.ndarray:
        if self._state_type is None:
            return code_labels(as_labels(y), self.classes_)
        states = as_states(y)
        if states.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {states.shape[1]} columns, but fit saw {self.n_outputs_}.")
        return states[:, match_names(column_names(y), getattr(self, "target_names_in_", None), "y's columns")]

    def _check_allowed(self) -> np.ndarray | None:
        if self.allowed_inputs is None:
            return None
        columns, targets = getattr(self, "feature_names_in_", None), getattr(self, "target_names_in_", None)
        shape = (self.n_outputs_, self.n_features_in_)
        if self._state_type is None and len(np.atleast_2d(self.allowed_inputs)) == 1:
            return as_mask(self.allowed_inputs, (1, shape[1]), None, columns).repeat(shape[0], axis=0)
        return as_mask(self.allowed_inputs, shape, None if self._state_type is None else targets, columns)


def _load(meta_model: Any) -> MetaModel | None:
    if meta_model is None or isinstance(meta_model, MetaModel):
        return meta_model
    if not isinstance(meta_model, str | os.PathLike):
        raise ValueError(f"meta_model must be 'default', a path, a MetaModel or None, not {meta_model!r}.")
    return MetaModel.default() if meta_model == "default" else MetaModel.load(meta_model)
