"""What the two weight-predicted estimators share: the stored MLP, and the way to the rule engine."""

import os
from dataclasses import replace
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._common import blocks
from .._common.estimator import StoredEstimator
from .._rules.experiments import suggest
from .._rules.inference import Inference, SeriesInference, infer
from .._rules.network import TargetFunction
from .._rules.observation import Observation
from .._rules.program import Edges, collect_edges, rank_regulators, to_program
from .._rules.transitions import Layout, Transitions, read_layout
from .._rules.verdict import judge
from ..dynamics import LogicProgram
from ..dynamics._arguments import as_pandas
from ..meta import MetaModel
from .checks import as_gaps, as_mask, column_names, match_names

# A pair of a target and a column takes about 16 bytes: this is 3 GB, or 4,400 variables at delay 10.
_MAX_PAIRS = 200_000_000


class WeightPredicted(StoredEstimator):
    """An MLP for each variable, and the rules and edges behind it."""

    meta_model: str | os.PathLike[str] | MetaModel | None
    max_iter: int
    allowed_inputs: ArrayLike | None
    random_state: Any
    device: str
    _arrays: dict[str, np.ndarray]
    _edges: dict[str, Any]
    # Where the MLP predicts a step towards the rules and not the rules, fit keeps those, and what it read.
    _program: LogicProgram | None
    _fingerprints: tuple[str, str]
    # Whether unnamed columns of X may be earlier values of those of y.
    _continues = True

    def extract_program(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, *, time_step: ArrayLike | None = None
    ) -> LogicProgram:
        """Return a short Boolean rule for each variable, which holds at the series' own spacing.

        Parameters
        ----------
        X, y : array-like, optional
            Transitions, as for ``fit``. Given these, each rule also carries its support there, its tied
            alternatives, and whether it is decided.
        time_step : float or array-like of shape (n_samples,), optional
            As for ``fit``. With the X and y of ``fit``, it is by default that of ``fit``.

        Returns
        -------
        LogicProgram
            Its delay is the columns of X over the variables.
        """
        check_is_fitted(self)
        if (X is None) != (y is None):
            raise ValueError("extract_program takes both X and y, or neither.")
        kept = {} if self._program is None else self._program.rules
        rules = {
            t: replace(kept[name], evidence=None)
            for t, name in enumerate(self._layout.targets)
            if name in kept
        }
        if X is not None:
            data = self._transitions(self._check_inputs(X), self._check_targets(y), time_step)
            n_compared = 1 if time_step is None else 2
            if kept and _fingerprints(data)[:n_compared] == self._fingerprints[:n_compared]:
                rules = {target: kept[rule.target] for target, rule in rules.items()}
            else:
                rules |= judge(self._infer(data))
        return to_program(self._layout, rules, self._functions())

    def regulators(self) -> pd.DataFrame:
        """List the edges, likeliest first.

        Returns
        -------
        DataFrame
            ``regulator``, ``target`` and ``delay``; ``sign``, which is 1 for activation and -1 for
            inhibition; ``strength``, the share of uniform states in which flipping the regulator is expected
            to flip the rule; and ``probability``, that the edge exists.
        """
        functions = self._functions()
        return rank_regulators(self._layout, Edges(**self._edges), functions)

    def suggest_experiments(
        self, X: ArrayLike, y: ArrayLike, n: int = 3, *, time_step: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Return the runs that would best separate the rules that these transitions leave open.

        Parameters
        ----------
        X, y : array-like
            The transitions so far, as for ``fit``.
        n : int, default=3
            The number of runs. Each is chosen given those before it.
        time_step : float or array-like of shape (n_samples,), optional
            As for ``fit``.

        Returns
        -------
        DataFrame
            A row for each run: each variable's starting state, 0 (low) or 1 (high); ``perturbed``, the
            variable to hold or None; ``held_at``, 0 for a knock-out and 1 for over-expression; and ``gain``,
            the bits that the run is expected to tell about the rules if it is measured without noise.
        """
        check_is_fitted(self)
        check_scalar(n, "n", Integral, min_val=1)
        return suggest(
            self._infer(self._transitions(self._check_inputs(X), self._check_targets(y), time_step)), n
        )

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
        return tags

    def _infer(self, data: Transitions) -> Inference:
        """Run the engine on these transitions."""
        raise NotImplementedError

    def _learn_targets(self, y: Any) -> np.ndarray:
        """Note what kind of y this is, and return it as (rows, targets)."""
        raise NotImplementedError

    def _check_targets(self, y: Any) -> np.ndarray:
        """Return y as fit laid it out."""
        raise NotImplementedError

    @property
    def _has_states(self) -> bool:
        """Whether y had a column for each variable, and was not a plain vector of labels or numbers."""
        raise NotImplementedError

    def _target_names(self) -> np.ndarray | None:
        return getattr(self, "target_names_in_", None)

    @property
    def _layout(self) -> Layout:
        columns = getattr(self, "feature_names_in_", None)
        histories = self._has_states and self._continues
        return read_layout(self.n_features_in_, self.n_outputs_, columns, self._target_names(), histories)

    def _learn_inputs(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Begin a fit: check the parameters, X and y, and note their shapes and names."""
        check_scalar(self.max_iter, "max_iter", Integral, min_val=0)
        inputs = self._check_inputs(X, reset=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self.__dict__.pop("target_names_in_", None)
        if (names := column_names(y)) is not None:
            self.target_names_in_ = names
        targets = self._learn_targets(y)
        self.n_outputs_ = targets.shape[1]
        if self.n_outputs_ * self.n_features_in_ > _MAX_PAIRS:
            raise ValueError(
                f"{self.n_outputs_:,} targets times {self.n_features_in_:,} columns is past the limit of "
                f"{_MAX_PAIRS:,}. Fit the targets in several parts, or shorten the delay."
            )
        self._allowed, self._program = self._check_allowed(), None
        return inputs, targets

    def _note_observed(self, data: Transitions) -> None:
        self._observed = np.isin(np.arange(self.n_outputs_), data.observed)
        if not data.observed:
            raise ValueError("y has no observed value: every entry is NaN or has zero weight.")

    def _transitions(
        self, X: np.ndarray, y: np.ndarray, time_step: Any, weight: np.ndarray | None = None
    ) -> Transitions:
        check_consistent_length(X, y)
        gap, weight = as_gaps(time_step, len(X))[0], np.ones(len(X)) if weight is None else weight
        allowed = np.broadcast_to(True, (y.shape[1], X.shape[1])) if self._allowed is None else self._allowed
        rows = slice(None) if weight.all() else weight > 0
        return Transitions(
            X[rows].astype(float, copy=False), y[rows], self._layout, gap[rows], weight[rows], allowed
        )

    def _infer_series(self, model: Observation) -> SeriesInference:
        """Run the engine where genes only tend to their rules, and have the LSTM weigh the edges."""
        inference, meta_model = infer(model), self._meta_model("series")
        if meta_model is None:
            return inference

        from ..meta._series import weigh_edges

        return inference.with_edges(weigh_edges(meta_model, inference, self.device))

    def _keep(self, inference: SeriesInference, data: Transitions) -> None:
        self._edges, self._fingerprints = collect_edges(inference)._asdict(), _fingerprints(data)
        self._program = to_program(data.layout, judge(inference), {})

    def _meta_model(self, kind: str) -> MetaModel | None:
        """Return the given meta-model if it does the job of this kind, and else the shipped one."""
        given = self.meta_model
        if given is None:
            return None
        if not isinstance(given, str | os.PathLike | MetaModel):
            raise ValueError(f"meta_model must be 'default', a path, a MetaModel or None, not {given!r}.")
        if given != "default":
            model = given if isinstance(given, MetaModel) else MetaModel.load(given)
            if (model.config["kind"] == "series") == (kind == "series"):
                return model
        return MetaModel.default(kind)

    def _seed(self, draws: bool) -> int:
        return check_random_state(self.random_state).randint(2**31) if draws else 0

    def _functions(self) -> dict[int, TargetFunction]:
        """Return the function of every target but the external inputs."""
        network = self.network_
        return {target: TargetFunction(network, target) for target in np.flatnonzero(self._observed).tolist()}

    def _check_inputs(self, X: Any, reset: bool = False) -> np.ndarray:
        return validate_data(
            self, as_pandas(X), reset=reset, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan"
        )

    def _in_order(self, states: np.ndarray, y: Any) -> np.ndarray:
        """Return y's values with the columns as fit had them."""
        if states.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {states.shape[1]} columns, but fit saw {self.n_outputs_}.")
        return states[:, match_names(column_names(y), self._target_names(), "y's columns")]

    def _check_allowed(self) -> np.ndarray | None:
        if self.allowed_inputs is None:
            return None
        columns, shape = getattr(self, "feature_names_in_", None), (self.n_outputs_, self.n_features_in_)
        if not self._has_states and len(np.atleast_2d(self.allowed_inputs)) == 1:
            return as_mask(self.allowed_inputs, (1, shape[1]), None, columns).repeat(shape[0], axis=0)
        return as_mask(
            self.allowed_inputs, shape, self._target_names() if self._has_states else None, columns
        )


def _fingerprints(data: Transitions) -> tuple[str, str]:
    return joblib.hash([np.ascontiguousarray(part) for part in (data.X, data.y)]), joblib.hash(data.gap)
