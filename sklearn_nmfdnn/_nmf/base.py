"""How the NMF classifier and regressor are fitted, apart from how they treat y."""

from abc import abstractmethod
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._common.atomic import draft_of
from .._common.estimator import check_weights
from .checks import check_columns, check_hidden_sizes, check_parameters, check_size
from .columns.frames import extend_coding, fit_coding
from .columns.preprocessor import Preprocessor, fit_preprocessor, follow_stream, sample_of
from .columns.rows import Matrix, read
from .mlp import hidden_sizes, widen
from .predictor import NMFPredictor
from .split import Rows, hold_out


class BaseNMFMLP(NMFPredictor):
    """Training. It adds ``_memory``, what the solver carries between calls; ``_loss`` and ``_prior``, the
    output's meaning and the targets' mean and variance; and ``_seed``, ``_steps``, ``_rows`` and ``_draws``,
    how far training has come.
    """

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
    _loss: str
    _prior: tuple[np.ndarray, float]

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` unchanged, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    # What the subclasses do with y.

    @abstractmethod
    def _check_targets(self, y: Any) -> np.ndarray:
        """Return y as an array, or refuse it."""

    @abstractmethod
    def _training_rows(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray | None, *, reset: bool, stream: bool
    ) -> Rows:
        """Return the rows with coded targets. Under `reset`, first set `_loss`, `_prior` and the code."""

    @abstractmethod
    def _validation_rows(self, X: Matrix, y: np.ndarray, weights: np.ndarray | None) -> Rows:
        """Return rows that are coded and weighted as the training rows last were."""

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
            Raw columns. NaN is a missing value, and a DataFrame's columns may be categorical.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight is the same as repeating the row.
        X_val, y_val, sample_weight_val : array-like, default=None
            The validation set for early stopping, in place of rows held out of X.

        Returns
        -------
        self
            The fitted estimator.
        """
        with draft_of(self) as draft:
            reset = not (draft.warm_start and draft.__sklearn_is_fitted__())
            rows = draft._check_training_data(X, y, sample_weight, reset=reset, stream=False)
            rows, validation = draft._split(rows, X_val, y_val, sample_weight_val)
            if reset:
                draft._fit_preprocessing(rows)
            draft._train(rows, validation, draft.max_iter)
            if draft.wide_iter:
                draft._widen()
                draft._train(rows, validation, draft.wide_iter)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        """Train a draft for one epoch on a chunk."""
        reset = not self.__sklearn_is_fitted__()
        rows = self._check_training_data(X, y, sample_weight, reset=reset, stream=True)
        if reset and self.rank not in ("auto", None):
            raise ValueError(
                f"rank={self.rank!r} needs all of X. Start the model with fit, or use rank='auto'."
            )
        previous = None if reset else self._preprocessor()
        automatic = self.preprocessing == "auto"
        self._store_preprocessor(follow_stream(previous, rows.X, rows.index, automatic=automatic))
        self._train(rows, None, 1, stream=True)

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

    def _check_training_data(self, X: Any, y: Any, sample_weight: Any, *, reset: bool, stream: bool) -> Rows:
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
        y = self._check_targets(y)
        weights = check_weights(sample_weight, len(y))
        check_columns(self, X, y, reset=reset)
        if stream and (reset or self._stages["moments"] is not None):
            self._coding = extend_coding(X, None if reset else self._coding)
        elif reset:
            self._coding = fit_coding(X, weights)
        return self._training_rows(self._as_matrix(X, reset=reset), y, weights, reset=reset, stream=stream)

    def _start_anew(self) -> None:
        # Without a random_state the seed is fresh entropy, which leaves numpy's global state alone.
        source = (
            np.random.RandomState() if self.random_state is None else check_random_state(self.random_state)
        )
        self._seed = int(source.randint(2**31 - 1))
        self._structure = self._fixed_parameters()
        self._layers = []
        self._memory: dict[str, np.ndarray] = {}
        self._steps = self._rows = self._draws = self.n_iter_ = 0
        self.loss_curve_: list[float] = []
        self.validation_scores_: list[float] | None = None
        self.best_validation_score_: float | None = None

    def _split(self, rows: Rows, X_val: Any, y_val: Any, weights: Any) -> tuple[Rows, Rows | None]:
        """Return the rows to train on and those, if any, to stop early on."""
        if X_val is None and y_val is None and weights is None:
            stops = self.early_stopping != "auto" and self.early_stopping
            return hold_out(rows, self.validation_fraction, self._seed) if stops else (rows, None)
        if X_val is None or y_val is None:
            raise ValueError(
                f"A validation set needs X_val and y_val; {'X' if X_val is None else 'y'}_val is None."
            )
        if not self.early_stopping:
            raise ValueError(
                "X_val is for early stopping, but early_stopping=False. Set it to 'auto' or True."
            )
        y_val = self._check_targets(y_val)
        weights = check_weights(weights, len(y_val), "sample_weight_val")
        return rows, self._validation_rows(self._check_X(X_val), y_val, weights)

    def _fit_preprocessing(self, rows: Rows) -> None:
        from .training.job import averaging_credit

        sample = rows.subset(sample_of(rows.X, rows.index))
        targets = sample.y[sample.index]
        if targets.dtype.kind == "i":
            targets = targets[:, None] == np.unique(targets)
        block, automatic = read(rows.X, sample.index), self.preprocessing == "auto"
        self._store_preprocessor(
            fit_preprocessor(
                block,
                targets.astype(np.float64),
                sample.weights_or_ones(),
                automatic=automatic,
                rank=self.rank,
                complete=len(sample.index) == len(rows.index),
                fineness=averaging_credit(self.n_parallel_networks, rows.count),
            )
        )

    def _store_preprocessor(self, preprocessor: Preprocessor) -> None:
        self._stages, self.rank_ = vars(preprocessor), preprocessor.rank

    def _train(self, rows: Rows, validation: Rows | None, epochs: int | str, *, stream: bool = False) -> None:
        """Train the networks for up to `epochs`, and store them with their history."""
        from .training.dataset import Dataset
        from .training.job import Progress, Task, make_job
        from .training.loop import Networks
        from .training.parallel import train_networks

        preprocessor, n_classes = self._preprocessor(), len(getattr(self, "classes_", ()))
        hidden = hidden_sizes(self._layers) if self._layers else self._structure["hidden_layer_sizes"]
        count = len(self._layers[0][0]) if self._layers else self.n_parallel_networks
        task = Task((preprocessor.width, *hidden, len(self._prior[0])), count, self._loss, *self._prior)
        check_size(task.sizes, count)

        def dataset(part: Rows) -> Dataset:
            return Dataset(part.X, part.y, part.index, part.weights, n_classes, preprocessor)

        data, held_out = dataset(rows), dataset(validation) if validation else None
        before = Progress(self._steps, self._rows, self._draws)
        job = make_job(
            self, task, data, rows.count, before, epochs=epochs, stream=stream, validates=bool(validation)
        )
        start = Networks(count, self._layers, self._memory)
        seeds = np.random.SeedSequence([self._seed, self._steps]).generate_state(count).tolist()
        result = train_networks(
            data, held_out, job, start, seeds, n_jobs=self.n_jobs, verbose=self.verbose > 0
        )

        self._layers, self._memory = result.networks.layers, result.networks.memory
        self._rows = self._rows + rows.count if stream else rows.count
        self._steps += len(result.losses) * job.plan.steps_per_epoch
        self._draws += len(result.losses) * job.plan.epoch_length
        self.loss_curve_ = self.loss_curve_ + result.losses
        self.n_iter_, self.loss_ = len(self.loss_curve_), result.losses[-1]
        if validation:
            self.validation_scores_ = (self.validation_scores_ or []) + result.scores
            self.best_validation_score_ = result.best_score

    def _widen(self) -> None:
        if (count := len(self._layers[0][0])) > 1:
            check_size(
                (self._layers[0][0].shape[1], *(count * units for units in hidden_sizes(self._layers))), 1
            )
            # The wide network has had all the networks' steps, so it trains on at a gentler pace.
            self._layers, self._memory, self._steps = widen(self._layers), {}, count * self._steps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.preprocessing == "auto"
        tags.input_tags.sparse = True
        return tags
