"""How the NMF classifier and regressor are fitted, apart from how they treat y."""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._common.atomic import draft_of
from .._common.estimator import check_weights
from .arrays import computing_on
from .checks import (
    check_categorical,
    check_columns,
    check_hidden_sizes,
    check_parameters,
    check_size,
    refuse_gaps,
)
from .columns.coding import learn_coding
from .columns.preprocessor import fit_preprocessor, follow_stream
from .columns.source import Source, read
from .columns.table import MAX_DENSE_COLUMNS, Table
from .columns.tally import Labels
from .explanation import summary_rows
from .losses import Loss, Pinball
from .mlp import hidden_sizes, widen
from .predictor import NMFPredictor
from .rows import Rows, choose_rows, hold_out
from .scoring import HeldOutScorer
from .solvers import SOLVERS, Memory, Problem
from .training.dataset import Dataset
from .training.fitting import calibrate, own_folds
from .training.job import Check, Job, Plan, averaging_credit
from .training.loop import Networks
from .training.parallel import train_networks
from .training.referee import mean_loss

# A stream is taken to bring at least this many rows, so that no solver commits to its first few.
MIN_STREAM_ROWS = 1000
# Smaller steps teach little each, so they count as one until they add up to this many rows.
ROWS_OF_A_STEP = 8


@dataclass(frozen=True)
class Supplied:
    """X and y as the user gave them, the rows of them that count, and those rows' coded targets."""

    X: Any
    source: Source
    y: np.ndarray
    rows: Rows
    targets: np.ndarray


class BaseNMFMLP(NMFPredictor):
    """Training. ``_seed``, ``_steps``, ``_rows`` and ``_draws`` tell how far it has come."""

    hidden_layer_sizes: Any
    solver: str
    alpha: float
    alpha_z: float
    rank: Any
    preprocessing: str | None
    max_iter: Any
    batch_size: Any
    early_stopping: bool | str
    validation_fraction: float
    n_iter_no_change: int
    tol: float
    warm_start: bool
    n_parallel_networks: int
    n_jobs: int | None
    wide_iter: int
    device: str
    random_state: Any
    verbose: int
    categorical_features: Any
    scoring: Any
    _baseline: np.ndarray  # the best constant prediction, in the units of the coded targets
    _baseline_loss: float | None

    # What the subclasses do with y.

    @abstractmethod
    def _check_targets(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return y as an array, and as numbers that are equal where it is. Or refuse it."""

    @abstractmethod
    def _learn_targets(self, y: np.ndarray, rows: Rows, *, reset: bool, stream: bool) -> None:
        """Set how y is coded, and `_baseline`."""

    @abstractmethod
    def _code_targets(self, y: np.ndarray) -> np.ndarray:
        """Return the codes of classes, or float32 targets of shape (rows, outputs)."""

    @abstractmethod
    def _loss_function(self) -> Loss:
        """Return the loss of the coded targets."""

    def _score_weights(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        """Return the rows' weights in a validation score."""
        return weights

    def _fixed_parameters(self) -> dict[str, Any]:
        return {
            "hidden_layer_sizes": check_hidden_sizes(self.hidden_layer_sizes),
            "n_parallel_networks": self.n_parallel_networks,
            "preprocessing": self.preprocessing,
            "rank": self.rank,
        }

    # Training.

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the preprocessing and train the networks. After an exception the estimator is as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            Raw columns: numbers, categories, dates and text, with gaps. A frame may be of pandas, polars
            or pyarrow.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets. In a y of several columns, NaN means "not observed".
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, in any unit. An integer weight is the same as repeating the row.
        X_val, y_val, sample_weight_val : array-like, default=None
            The validation set for early stopping, in place of rows held out of X.

        Returns
        -------
        self
            The fitted estimator.
        """
        with draft_of(self) as draft:
            reset = not (draft.warm_start and draft.__sklearn_is_fitted__())
            given = draft._take(X, y, sample_weight, reset=reset, stream=False)
            validation = draft._take_validation(X_val, y_val, sample_weight_val)
            folds = [] if validation else draft._held_out(given, reset=reset)
            table = draft._learn_columns(given, folds, reset=reset, stream=False)
            draft._train(given, table, folds, validation, draft.max_iter)
            if draft.wide_iter:
                draft._widen()
                draft._train(given, table, folds if draft._stops_early() else [], validation, draft.wide_iter)
            draft._summarise(table)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        """Train a draft for one epoch on a chunk."""
        reset = not self.__sklearn_is_fitted__()
        given = self._take(X, y, sample_weight, reset=reset, stream=True)
        if reset and self.rank not in ("auto", None):
            raise ValueError(
                f"rank={self.rank!r} needs all of X. Start the model with fit, or use rank='auto'."
            )
        table = self._learn_columns(given, [], reset=reset, stream=True)
        # The rows are new, so their own loss is the one to regularise by.
        self._gap, self._summary = 0.0, None
        self._train(given, table, [], None, 1, stream=True)

    def warm_start_wide(
        self, X: Any = None, y: Any = None, *, sample_weight: Any = None, max_iter: int | None = None
    ) -> Self:
        """Embed the p networks in one that is p times as wide, and perhaps train it on.

        Parameters
        ----------
        X, y, sample_weight : array-like, default=None
            As in `fit`. Without them, the new estimator predicts what this one does.
        max_iter : int, default=None
            Epochs to train on; by default the estimator's own `max_iter`.

        Returns
        -------
        estimator
            A new fitted estimator with ``n_parallel_networks=1`` and ``warm_start=True``. This one is
            unchanged.
        """
        check_is_fitted(self)
        if X is None and (y is not None or sample_weight is not None or max_iter is not None):
            raise ValueError("warm_start_wide needs both X and y in order to train on; X is None.")
        wide = deepcopy(self)
        wide._widen()
        shape = {"hidden_layer_sizes": hidden_sizes(wide._layers), "n_parallel_networks": 1}
        wide.set_params(**shape, warm_start=True, wide_iter=0)
        wide._structure = wide._structure | shape
        if X is not None:
            wide.set_params(max_iter=self.max_iter if max_iter is None else max_iter)
            wide.fit(X, y, sample_weight).set_params(max_iter=self.max_iter)
        return wide

    def _take(self, X: Any, y: Any, sample_weight: Any, *, reset: bool, stream: bool) -> Supplied:
        """Check the parameters and the input, and start a new model or make sure that the old one fits."""
        check_parameters(self)
        if reset:
            self._start_anew()
        for name, value in self._fixed_parameters().items():
            if value != self._structure[name]:
                raise ValueError(
                    f"{name} is {value!r}, but the model that would train on has {self._structure[name]!r}. "
                    "Set it back, or start anew with warm_start=False or a clone."
                )
        if y is None:
            validate_data(self, X, y, skip_check_array=True)  # raises scikit-learn's own error
        # A chunk's order is the user's, and without categories nothing needs its rows' hashes.
        merge = not stream or reset or bool(self._coding.coders)
        source, y, rows = self._choose_rows(X, y, sample_weight, "sample_weight", reset=reset, merge=merge)
        self._learn_targets(y, rows, reset=reset, stream=stream)
        return Supplied(X, source, y, rows, self._code_targets(y[rows.index]))

    def _choose_rows(
        self, X: Any, y: Any, weights: Any, name: str, *, reset: bool, merge: bool
    ) -> tuple[Source, np.ndarray, Rows]:
        source, (y, keys) = read(X, self, declared_types=reset), self._check_targets(y)
        check_columns(self, source, reset=reset)
        if len(y) != source.shape[0]:
            raise ValueError(f"X and y have inconsistent numbers of samples: {source.shape[0]} and {len(y)}.")
        weights = check_weights(weights, len(y), name)
        if keys.ndim == 2 and (blank := np.isnan(keys).all(1)).any():
            weights = ~blank * (1.0 if weights is None else weights)
            if not weights.any():
                raise ValueError(
                    f"y is NaN in all of its {len(y)} rows that count, so there is nothing to learn from."
                )
        return source, y, choose_rows(source, keys, weights, [self._seed, self._steps], merge=merge)

    def _start_anew(self) -> None:
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._structure = self._fixed_parameters()
        self._layers = []
        self._memory, self._baseline_loss = Memory(), None
        self._recent_loss, self._gap = np.inf, 0.0
        self._steps = self._rows = self._draws = self.n_iter_ = 0
        self.loss_curve_: list[float] = []
        self.validation_scores_: list[float] | None = None
        self.best_validation_score_: float | None = None

    def _take_validation(self, X_val: Any, y_val: Any, weights: Any) -> Supplied | None:
        if X_val is None and y_val is None and weights is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError(
                f"A validation set needs X_val and y_val; {'X' if X_val is None else 'y'}_val is None."
            )
        if not self.early_stopping:
            raise ValueError(
                "X_val is for early stopping, but early_stopping=False. Set it to 'auto' or True."
            )
        source, y, rows = self._choose_rows(
            X_val, y_val, weights, "sample_weight_val", reset=False, merge=False
        )
        return Supplied(X_val, source, y, rows, self._code_targets(y[rows.index]))

    def _stops_early(self) -> bool:
        return self.early_stopping != "auto" and bool(self.early_stopping)

    def _held_out(self, given: Supplied, *, reset: bool) -> list[np.ndarray]:
        """Return the folds that check the fit. A model that trains on may have seen any row."""
        if self._stops_early():
            return hold_out(given.targets, self.validation_fraction, 1, self._seed)
        if not (reset and self.early_stopping):
            return []
        quantiles = self._structure.get("quantile") is not None
        # A step on a wide sparse X costs by its columns, so further networks would not come cheap.
        wide = sparse.issparse(given.source.matrix) and given.source.shape[1] > MAX_DENSE_COLUMNS
        return own_folds(given.targets, self._seed, quantiles=quantiles, several=not wide)

    def _learn_columns(self, given: Supplied, folds: list[np.ndarray], *, reset: bool, stream: bool) -> Table:
        """Fit or update the coding and the preprocessing, and return the rows' table."""
        rows, unseen = given.rows, folds[0] if folds else slice(0)
        examples = Labels.of(given.targets, self._baseline, rows.weights_or_ones(), rows.folds, unseen)
        follows = stream and (reset or self._preprocessor.moments is not None)
        self._coding, table = learn_coding(
            None if reset else self._coding,
            given.source,
            rows.index,
            examples,
            categorical=check_categorical(self.categorical_features, given.source),
            stream=follows,
        )
        refuse_gaps(table, self.preprocessing)
        automatic = self.preprocessing == "auto"
        if follows:
            self._preprocessor = follow_stream(
                None if reset else self._preprocessor, table, automatic=automatic
            )
            self._add_inputs()
        elif reset:
            self._preprocessor = fit_preprocessor(
                table,
                examples.targets,
                automatic=automatic,
                rank=self.rank,
                bounded=self._coding.bounded,
                fineness=averaging_credit(self.n_parallel_networks, table.n_rows),
            )
        self.rank_ = self._preprocessor.rank
        return table

    def _add_inputs(self) -> None:
        """Give the first layer weights of zero for columns that a stream has only now filled."""
        if self._layers and (more := len(self._preprocessor.spread) - self._layers[0][0].shape[1]):
            weights, bias = self._layers[0]
            self._layers = [(np.pad(weights, ((0, 0), (0, more), (0, 0))), bias), *self._layers[1:]]
            self._memory = Memory()

    def _train(
        self,
        given: Supplied,
        table: Table,
        folds: list[np.ndarray],
        validation: Supplied | None,
        epochs: int | str,
        *,
        stream: bool = False,
    ) -> None:
        """Train the networks for up to `epochs`, and store them with their history."""
        device = "cpu" if table.is_sparse and self._preprocessor.takes_sparse else self.device
        with computing_on(device):
            data = held = self._dataset(given, table, device)
            if validation:
                whole = refuse_gaps(self._coding.read(validation.source), self.preprocessing)
                held = self._dataset(validation, whole.take(validation.rows.index), device)
        job = self._job(
            data, self._check(validation or given, folds, bool(validation)), epochs, stream=stream
        )
        count = max(job.n_networks, len(folds))
        start = Networks(count, self._layers, self._memory, self._recent_loss, self._gap)
        seed = [self._seed, self._steps]
        result = train_networks(data, held, job, start, seed, n_jobs=self.n_jobs, verbose=self.verbose > 0)
        if not stream:
            result = calibrate(result, data, held, job, is_new=not self._layers)

        self._layers, self._memory = result.networks.layers, result.networks.memory
        self._recent_loss, self._gap = result.networks.loss, result.networks.gap
        self._rows = self._rows + len(data) if stream else len(data)
        self._steps += len(result.losses) * job.plan.steps_per_epoch
        self._draws += len(result.losses) * job.plan.steps_per_epoch * job.plan.batch_size
        self.loss_curve_ = self.loss_curve_ + result.losses
        self.n_iter_, self.loss_ = len(self.loss_curve_), result.losses[-1]
        if job.check and (job.check.explicit or self.scoring is not None):
            self.validation_scores_ = (self.validation_scores_ or []) + result.scores
            self.best_validation_score_ = result.best_score

    def _dataset(self, given: Supplied, table: Table, device: str) -> Dataset:
        data = Dataset(
            table, given.targets, given.rows.weights, len(self._baseline), self._preprocessor, device
        )
        return data.cached()

    def _check(self, given: Supplied, folds: list[np.ndarray], separate: bool) -> Check | None:
        if not (folds or separate):
            return None
        explicit, scorer = separate or self._stops_early(), None
        by_score = explicit and not isinstance(self._loss_function(), Pinball)
        if self.scoring != "loss" and (self.scoring is not None or by_score):
            weights = self._score_weights(given.targets, given.rows.weights)
            scorer = HeldOutScorer(self, given.X, given.y, given.rows.index, weights)
        rejoin = not explicit and self._structure.get("quantile") is None
        return Check(
            [np.arange(len(given.targets))] if separate else folds, separate, explicit, rejoin, scorer
        )

    def _job(self, data: Dataset, check: Check | None, epochs: int | str, *, stream: bool) -> Job:
        hidden = hidden_sizes(self._layers) if self._layers else self._structure["hidden_layer_sizes"]
        count = len(self._layers[0][0]) if self._layers else self.n_parallel_networks
        sizes = (len(self._preprocessor.spread), *hidden, len(self._baseline))
        check_size(sizes, count)
        n_rows = max(self._rows + len(data), MIN_STREAM_ROWS) if stream else len(data)
        solver, loss = SOLVERS[self.solver], self._loss_function()
        plan = Plan.of(
            solver,
            sizes,
            len(data),
            epochs,
            self.batch_size,
            credit=averaging_credit(count, n_rows),
            steps_before=min(self._steps, self._draws // ROWS_OF_A_STEP),
            stream=stream,
            sparse=data.is_sparse,
        )
        rows = np.arange(0, len(data), 1 + len(data) * sizes[-1] // 1_000_000)
        now = mean_loss(loss, loss.link(self._baseline), data.targets(rows), data.weights_of(rows))
        share = len(data) / (len(data) + MIN_STREAM_ROWS) if stream and self._baseline_loss else 1
        self._baseline_loss = share * now + (1 - share) * (self._baseline_loss or 0)
        problem = Problem(
            sizes=sizes,
            loss=loss,
            baseline=self._baseline,
            baseline_loss=self._baseline_loss,
            spread=self._preprocessor.spread,
            n_columns=self.rank_,
            n_rows=n_rows,
            epochs=(self._draws + plan.steps * plan.batch_size) / n_rows,
            alpha=self.alpha,
            alpha_z=self.alpha_z,
            rotated=self.rank_ < len(self._coding.numeric),
            has_gaps=bool(np.isnan(data.y).any()),
            device=data.device,
        )
        return Job(solver, problem, plan, check, count, self.n_iter_no_change, self.tol)

    def _summarise(self, table: Table) -> None:
        """Measure the importances on some training rows. A sparse table's are worked out on request."""
        self._summary = None
        if not table.is_sparse:
            rows = slice(None, None, -(-table.n_rows // summary_rows(self._layers)))
            self._summary = self._explainer().summarise(self.preprocessor_.encoded(table, rows))

    def _widen(self) -> None:
        if (count := len(self._layers[0][0])) > 1:
            check_size(
                (self._layers[0][0].shape[1], *(count * units for units in hidden_sizes(self._layers))), 1
            )
            # The wide network has had all the networks' steps, so it trains on at a gentler pace.
            self._layers, self._memory, self._steps = widen(self._layers), Memory(), count * self._steps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.preprocessing == "auto"
        tags.input_tags.sparse = True
        return tags
