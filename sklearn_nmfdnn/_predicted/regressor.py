"""Weight prediction for levels."""

import os
import warnings
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_consistent_length

from .._common import blocks
from .._common.atomic import draft_of
from .._common.storage import public
from .._rules.choice import choose_for_levels
from .._rules.inference import Inference, SeriesInference
from .._rules.levels import Relaxation
from .._rules.scale import Scale
from .._rules.transitions import Transitions
from ..meta import MetaModel
from .base import WeightPredicted
from .checks import as_gaps, as_levels, as_weight, continues
from .weights import build_layers

if TYPE_CHECKING:
    import torch


@public("sklearn_nmfdnn")
class WeightPredictedMLPRegressor(RegressorMixin, WeightPredicted):
    """A two-layer MLP that learns from measured levels, each of which relaxes towards a Boolean rule.

    A search finds the rules that fit each variable. An LSTM, trained beforehand on simulated series, reads
    those and a few regressions, and says which edges are real. The MLP's hidden units follow from its
    answer, and fine-tuning changes them where the data shows a better fit.

    Parameters
    ----------
    meta_model : "default", path, MetaModel or None, default="default"
        The shipped meta-model, or a checkpoint or :class:`~sklearn_nmfdnn.meta.MetaModel` of the kind
        ``"series"``. With ``None``, the search alone weighs the edges and the MLP starts from random weights.
    thresholds : mapping of str to float, optional
        The level between low and high, for the variables where it is known.
    max_iter : int, default=100
        The most epochs of fine-tuning; 0 keeps the predicted weights.
    allowed_inputs : array-like of bool, of shape (n_variables, n_features), optional
        Which columns of X each variable's rule may depend on. Its next level always depends on its last.
    random_state : int, RandomState or None, default=None
        Only for ``meta_model=None``. Otherwise ``fit`` is deterministic.
    device : str, default="cpu"
        The torch device of the LSTM and of fine-tuning. The search and prediction run on numpy.

    Attributes
    ----------
    update_ : "relaxation"
    scale_ : {"linear", "logarithmic", "exponential"}
        The scale on which the levels were found to relax.
    thresholds_ : ndarray of shape (n_variables,)
        The raw level between each variable's low and high.
    time_step_ : float
        The median time gap, for which ``predict`` answers by default.
    n_outputs_ : int
    n_iter_ : int
        Epochs of fine-tuning, counting the pass that finds nothing to improve.
    coefs_, intercepts_ : list of ndarray
        The two layers in full. They act on that scale, with 0 for each variable's low and 1 for its high.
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
    >>> from sklearn_nmfdnn import WeightPredictedMLPRegressor
    >>> from sklearn_nmfdnn.dynamics import LogicProgram, make_transitions
    >>> program = LogicProgram({"a": "!c", "b": "a", "c": "a & b"})
    >>> rng = np.random.default_rng(0)
    >>> levels = [rng.random((10, 3))]
    >>> for _ in range(12):
    ...     pull = program.step(levels[-1] > 0.5) - levels[-1]
    ...     levels.append(levels[-1] + 0.3 * pull + rng.normal(0, 0.02, (10, 3)))
    >>> X, y = make_transitions(np.stack(levels, axis=1))
    >>> print(WeightPredictedMLPRegressor().fit(X, y).extract_program())
    x0 = !x2
    x1 = x0
    x2 = x0 & x1
    """

    def __init__(
        self,
        meta_model: str | os.PathLike[str] | MetaModel | None = "default",
        *,
        thresholds: Mapping[str, float] | None = None,
        max_iter: int = 100,
        allowed_inputs: ArrayLike | None = None,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.meta_model = meta_model
        self.thresholds = thresholds
        self.max_iter = max_iter
        self.allowed_inputs = allowed_inputs
        self.random_state = random_state
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike, *, time_step: ArrayLike | None = None) -> Self:
        """Infer the rules and edges, build the MLP from them, and fine-tune it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            One history of levels a row, with NaN for a missing value. Keep the rows of a run together and
            in order, as :func:`~sklearn_nmfdnn.dynamics.make_transitions` does.
        y : array-like of shape (n_samples, n_variables) or (n_samples,)
            Next levels, with NaN for "not observed", or an ordinary target.
        time_step : float or array-like of shape (n_samples,), optional
            The time from each history to its next levels. ``np.inf`` marks a steady state.

        Returns
        -------
        self
        """
        with draft_of(self) as draft:
            draft._fit(X, y, time_step)
        return self

    def _fit(self, X: Any, y: Any, time_step: Any) -> None:
        meta_model = self._meta_model("series")
        if meta_model is not None and self._meta_model("default") != MetaModel.default():
            warnings.warn(
                f"meta_model={self.meta_model!r} is for bits, so the shipped one reads the levels. "
                "Train your own with kind='series'.",
                stacklevel=3,
            )
        inputs, targets = self._learn_inputs(X, y)
        self._continues = continues(inputs, targets)
        raw = self._transitions(inputs, targets, time_step)
        self._note_observed(raw)
        model = self._observation(raw)
        inference, data = self._infer_series(model), model.data
        self._keep(inference, raw)
        scale, places = model.scaled.scale, data.layout.places
        self._scales = [np.array(scale.of(variables)[:-1]) for variables in places]
        self._own, self.time_step_ = data.own, as_gaps(time_step, len(inputs))[1]
        self.update_, self.scale_ = model.name, scale.name
        self.thresholds_ = scale.invert(model.curves[:, 0])[places[1]]
        self._fit_network(inference, model.curves[places[0], 0], meta_model is not None)

    def _fit_network(self, inference: SeriesInference, midpoints: np.ndarray, is_predicted: bool) -> None:
        from ..meta._fit import Training, tune_to_levels

        data = inference.model.data
        means = np.nansum(data.X, axis=0) / (~np.isnan(data.X)).sum(axis=0).clip(min=1)
        scaling = midpoints, np.full_like(midpoints, 0.5), means
        z = blocks.standardise(data.X, *scaling)
        layers, self._kept = build_layers(inference, z, midpoints)
        # Each row is put as the usual step that it implies. A steady state or a short step implies little.
        progress = data.progress(self._kept).T
        now = np.where(data.own >= 0, data.now, 0)
        levels = now + (data.y - now) / progress
        weight = ~np.isnan(levels) * np.isfinite(data.gap)[:, None] * progress.clip(max=1) ** 2
        allowed = data.allowed | (np.arange(len(midpoints)) == data.own[:, None])
        training = Training(int(self.max_iter), self._seed(not is_predicted), self.device)
        start = layers if is_predicted else None
        layers, self.n_iter_ = tune_to_levels(start, z, np.nan_to_num(levels).T, weight.T, allowed, training)
        self._arrays = blocks.Blocks._make([*layers, *scaling])._asdict()

    def predict(self, X: ArrayLike, *, time_step: ArrayLike | None = None) -> np.ndarray:
        """Return the next levels.

        They stay within the range that ``fit`` saw, unless a variable starts outside it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        time_step : float or array-like of shape (n_samples,), optional
            The time ahead, by default ``time_step_``. The regulators count as staying where they are.

        Returns
        -------
        ndarray of shape (n_samples, n_variables) or (n_samples,)
        """
        network, inputs = self.network_, self._check_inputs(X)
        before, after = (Scale._make([*part, self.scale_]) for part in self._scales)
        (inputs, excess), kept = before.split(inputs), self._kept
        levels = blocks.logits(network, inputs)
        if time_step is not None:
            kept = kept ** as_gaps(time_step, len(inputs), self.time_step_)[0][:, None]
            now = np.where(np.isnan(inputs[:, self._own]), network.fill[self._own], inputs[:, self._own])
            levels = now + (levels - now) * (1 - kept) / (1 - self._kept)
        levels = after.invert(levels) + kept * excess[:, self._own]
        return levels if self._has_states else levels[:, 0]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the observed levels, in the mean over the variables."""
        predicted, levels = self.predict(X), self._check_targets(y)
        check_consistent_length(predicted, levels)
        weight = as_weight(sample_weight, len(levels))
        scores = [
            r2_score(truth[seen], guess[seen], sample_weight=weight[seen])
            for truth, guess in zip(levels.T, predicted.reshape(levels.shape).T, strict=True)
            if (seen := ~np.isnan(truth)).any()
        ]
        if not scores:
            raise ValueError("y has no observed value to score.")
        return float(np.mean(scores))

    def to_torch(self) -> "torch.nn.Module":  # noqa: UP037 (inspect.signature would look for torch)
        """Return a torch module from raw X to the levels after ``time_step_``, (rows, variables)."""
        arrays = self.network_._asdict() | dict(zip(("before", "after"), self._scales, strict=True))
        arrays |= {"own": self._own.clip(min=0), "kept": self._kept}

        from .._common.module import ArrayModule

        return ArrayModule(partial(_predict_with, self.scale_), arrays)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _observation(self, data: Transitions) -> Relaxation:
        variables, given = data.layout.variables, {} if self.thresholds is None else self.thresholds
        if not hasattr(given, "items"):
            raise ValueError(f"thresholds must map names to levels, as in {{'CDC20': 1.5}}, not {given!r}.")
        for name, level in given.items():
            if name not in variables:
                raise ValueError(
                    f"thresholds names {name!r}, which is none of the variables, such as {variables[0]!r}."
                )
            if not isinstance(level, Real) or not np.isfinite(float(level)):
                raise ValueError(f"The threshold of {name!r} must be a finite number, not {level!r}.")
        return choose_for_levels(data, np.array([given.get(name, np.nan) for name in variables], float))

    def _infer(self, data: Transitions) -> Inference:
        if not data.observed:
            raise ValueError("y has no observed value: every entry is NaN.")
        return self._infer_series(self._observation(data))

    @property
    def _has_states(self) -> bool:
        return self._y_dimensions == 2

    def _learn_targets(self, y: Any) -> np.ndarray:
        self._y_dimensions = np.asarray(y).ndim
        return as_levels(y)

    def _check_targets(self, y: Any) -> np.ndarray:
        return self._in_order(as_levels(y), y) if self._has_states else as_levels(y)


def _predict_with(scale: str, arrays: Mapping[str, blocks.Array], X: blocks.Array) -> blocks.Array:
    before, after = (Scale._make([*arrays[name], scale]) for name in ("before", "after"))
    network = blocks.Blocks._make(arrays[name] for name in blocks.Blocks._fields)
    inputs, excess = before.split(X)
    return after.invert(blocks.forward(network, inputs)) + arrays["kept"] * excess[:, arrays["own"]]
