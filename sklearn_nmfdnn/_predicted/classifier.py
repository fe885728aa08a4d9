"""Weight prediction for bits and labels."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._common import blocks
from .._common.atomic import draft_of
from .._common.storage import public
from .._rules.bits import Bits
from .._rules.choice import choose_for_bits
from .._rules.inference import Inference, infer_from_network
from .._rules.program import Edges
from .._rules.transitions import Transitions
from ..meta import MetaModel
from .base import WeightPredicted
from .checks import as_labels, as_states, as_weight, code_labels, holds_states

if TYPE_CHECKING:
    import torch

_UPDATES = ("auto", "synchronous", "asynchronous")
# Under asynchronous updates, the MLP reads only the regulators that are at least this probable.
_WORTH_READING = 0.1


@public("sklearn_nmfdnn")
class WeightPredictedMLP(ClassifierMixin, WeightPredicted):
    """A two-layer MLP that learns a Boolean system from a handful of transitions.

    An LSTM, trained beforehand on synthetic logic programs, reads the transitions and predicts the
    MLP's weights. Fine-tuning then changes them where the data shows a better fit.

    Parameters
    ----------
    meta_model : "default", path, MetaModel or None, default="default"
        The shipped meta-model, a checkpoint, a :class:`~sklearn_nmfdnn.meta.MetaModel`, or ``None``
        for the paper's baseline of random initial weights.
    update : {"auto", "synchronous", "asynchronous"}, default="auto"
        Whether every variable follows its rule at every step, or only with some chance a step.
        With ``"auto"`` the data chooses. Either way ``predict`` gives the next observed state, and
        :meth:`extract_program` the rules that the variables tend to.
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
    update_ : {"synchronous", "asynchronous"}
        What was chosen.
    n_outputs_ : int
        Output units: one for each variable or class, and one for two classes.
    n_iter_ : int
        Epochs of fine-tuning, counting the pass that finds nothing to improve.
    coefs_, intercepts_ : list of ndarray
        The two layers in full, acting on raw X. They are built on request and never stored.
    n_features_in_ : int
    feature_names_in_, target_names_in_ : ndarray of str
        The column names of X and of y, if they had any.

    References
    ----------
    Yin Jun Phua and Katsumi Inoue, "Learning dynamics from limited sample with multilayer perceptron
    initialized by weight prediction" (in Japanese), Tokyo Institute of Technology and National Institute
    of Informatics.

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
        update: str = "auto",
        max_iter: int = 100,
        allowed_inputs: ArrayLike | None = None,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.meta_model = meta_model
        self.update = update
        self.max_iter = max_iter
        self.allowed_inputs = allowed_inputs
        self.random_state = random_state
        self.device = device

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        time_step: ArrayLike | None = None,
    ) -> Self:
        """Predict the weights, and then fine-tune them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            One history a row: 0/1, Boolean or continuous, with NaN for a missing value.
        y : array-like of shape (n_samples, n_variables) or (n_samples,)
            Next states, with NaN for "not observed", or ordinary labels.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 counts as seeing the row twice.
        time_step : float or array-like of shape (n_samples,), optional
            The time from each history to its next state, which counts under asynchronous updates.
            ``np.inf`` marks a steady state.

        Returns
        -------
        self
        """
        with draft_of(self) as draft:
            draft._fit(X, y, sample_weight, time_step)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, time_step: Any) -> None:
        if self.update not in _UPDATES:
            raise ValueError(f"update must be 'auto', 'synchronous' or 'asynchronous', not {self.update!r}.")
        meta_model, (inputs, targets) = self._meta_model("default"), self._learn_inputs(X, y)
        data = self._transitions(inputs, targets, time_step, as_weight(sample_weight, len(inputs)))
        self._note_observed(data)
        model, allowed, weight = self._observation(data, self.update), self._allowed, data.weight
        self.update_ = "synchronous" if model is None else model.name
        if model is not None:
            self._keep(self._infer_series(model), data)
            edges, allowed = Edges(**self._edges), np.arange(inputs.shape[1]) == data.own[:, None]
            target, slot = np.nonzero(edges.probability >= _WORTH_READING)
            allowed[target, edges.columns[target, slot]] = True

        from ..meta._fit import Training, fit_to_bits

        seed = self._seed(meta_model is None or meta_model.config["kind"] == "paper")
        fitted = fit_to_bits(
            meta_model, data.X, data.y, weight, allowed, Training(int(self.max_iter), seed, self.device)
        )
        self._arrays, self.n_iter_ = fitted.network._asdict(), fitted.epochs
        if model is None:
            self._edges = (fitted.edges or _no_edges(self.n_outputs_))._asdict()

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
        check_is_fitted(self)
        if self._state_type is not None:
            # Single precision is twice as fast, and enough for a sign.
            return (blocks.logits(self.network_, self._check_inputs(X), np.float32) > 0).astype(
                self._state_type
            )
        scores = self.decision_function(X)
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

    def to_torch(self) -> "torch.nn.Module":  # noqa: UP037 (inspect.signature would look for torch)
        """Return a torch module from raw X to :meth:`predict_proba`. It exports to ONNX."""
        network = self.network_

        from .._common.module import ArrayModule

        return ArrayModule(partial(blocks.predict_with, self._link()), network._asdict())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _logits(self, X: Any) -> np.ndarray:
        return blocks.logits(self.network_, self._check_inputs(X))

    def _link(self) -> Callable[[Any], Any]:
        if self._state_type is not None:
            return blocks.bit_probabilities
        return blocks.two_class_probabilities if len(self.classes_) == 2 else blocks.class_probabilities

    def _observation(self, data: Transitions, update: str) -> Bits | None:
        """Return the asynchronous model of these transitions, or None if they count as synchronous."""
        if update == "synchronous":
            return None
        if self._has_states and (data.own[data.observed] >= 0).all() and not len(_levels_in(data.X)):
            model = choose_for_bits(data, update)
            return model if model.name == "asynchronous" else None
        if update == "asynchronous":
            raise ValueError(
                "update='asynchronous' needs a 2-D y, and an X of 0 and 1 that holds each variable's "
                "last value, as make_transitions gives. For levels, use WeightPredictedMLPRegressor."
            )
        return None

    def _infer(self, data: Transitions) -> Inference:
        if len(levels := _levels_in(data.X)):
            raise ValueError(
                f"X holds {levels[0]:g}, and rules need 0 and 1. For levels, use WeightPredictedMLPRegressor."
            )
        if data.observed and (model := self._observation(data, self.update_)):
            return self._infer_series(model)
        return infer_from_network(Bits(data, "synchronous"), self._functions())

    @property
    def _has_states(self) -> bool:
        return self._state_type is not None

    def _target_names(self) -> np.ndarray | None:
        return super()._target_names() if self._has_states or len(self.classes_) == 2 else self.classes_

    def _learn_targets(self, y: Any) -> np.ndarray:
        if not holds_states(y):
            labels = as_labels(y)
            self._state_type: str | None = None
            self.classes_ = np.unique(labels)
            return code_labels(labels, self.classes_)
        states, given = as_states(y), np.asarray(y).dtype
        self._state_type = given.name if given.kind in "biuf" else "int64"
        # A lone 0 would tell scorers that the one column of probabilities is that of the label 0.
        self.classes_ = np.arange(states.shape[1]) if states.shape[1] > 1 else np.array([1])
        return states

    def _check_targets(self, y: Any) -> np.ndarray:
        return (
            self._in_order(as_states(y), y) if self._has_states else code_labels(as_labels(y), self.classes_)
        )

    def _migrate(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        state = {"update": "auto", **state}
        if "_arrays" in state:
            state |= {
                "update_": "synchronous",
                "_edges": _no_edges(state["n_outputs_"])._asdict(),
                "_program": None,
            }
        return state


def _levels_in(X: np.ndarray) -> np.ndarray:
    return X[(X != 0) & (X != 1) & ~np.isnan(X)]


def _no_edges(n_targets: int) -> Edges:
    """With no posterior over the edges, their strengths bound their probabilities from below."""
    return Edges(np.zeros((n_targets, 0), int), np.zeros((n_targets, 0)))
