"""What one call of training is to do: how long it trains, at what pace, and on which rows it is checked."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..mlp import Layer
from ..solvers import Problem, Solver

# A fit draws at least this many rows an epoch; a handful are repeated, each time under other noise.
MIN_EPOCH_LENGTH = 64
MIN_AUTO_EPOCHS = 8
# A step on sparse X costs by its columns, hardly by its rows, so it gets a row for this many columns.
SPARSE_COLUMNS_PER_ROW = 20
# At most this many networks earn `averaging_credit`, and one for so many rows: all of them share the
# errors that come of having few rows.
MAX_COUNTED_NETWORKS, ROWS_PER_NETWORK = 8, 250
# The pace rises over this share of a call's steps, but no more than `HORIZON`.
WARM_UP = 0.07
# A model that goes on in short calls slows down once it has had this many steps.
HORIZON = 20

#: Scores one network, given its output for some of the checked rows. Higher is better.
type Scorer = Callable[[list[Layer], np.ndarray, np.ndarray], float]


def averaging_credit(n_networks: int, n_rows: int) -> float:
    """Return how many times as many rows each network may act as if it had.

    Averaged networks cancel each other's noise, so each can train longer, on finer bins.
    """
    return min(n_networks, MAX_COUNTED_NETWORKS, max(1, n_rows / ROWS_PER_NETWORK)) ** (1 / 3)


@dataclass(frozen=True)
class Plan:
    """The length and the pace of one call."""

    epochs: int
    steps_per_epoch: int
    batch_size: int
    automatic: bool  # the fit may change the epochs by what it measures
    usual_steps: int  # what "auto" would have planned
    steps_before: int  # in earlier calls

    @classmethod
    def of(
        cls,
        solver: type[Solver],
        sizes: tuple[int, ...],
        n_rows: int,
        epochs: int | str,
        batch_size: int | str,
        *,
        credit: float,
        steps_before: int,
        stream: bool,
        sparse: bool,
    ) -> Plan:
        """Resolve what is "auto"."""
        length = n_rows if stream else n_rows * math.ceil(MIN_EPOCH_LENGTH / n_rows)
        size = solver.auto_batch_size(length, sizes) if isinstance(batch_size, str) else batch_size
        usual = max(MIN_AUTO_EPOCHS, math.ceil(solver.auto_steps(length * credit) / math.ceil(length / size)))
        if batch_size == "auto" and sparse:
            size = max(size, min(sizes[0] // SPARSE_COLUMNS_PER_ROW, math.ceil(length / 2)))
        steps, automatic = math.ceil(length / size), isinstance(epochs, str)
        epochs = usual if automatic else int(epochs)
        return cls(epochs, steps, math.ceil(length / steps), automatic, usual * steps, steps_before)

    @property
    def steps(self) -> int:
        """The planned steps."""
        return self.epochs * self.steps_per_epoch

    def pace(self, step: int, floor: float = 0.0) -> float:
        """Return a step's pace: a short rise, then a straight fall to zero.

        With a `floor`, it falls no more slowly than in a usual fit, and stays there. A later call has its
        own fall, from a peak that is lower the more the model has trained.
        """
        steps = min(self.steps, self.usual_steps) if floor else self.steps
        horizon = max(steps, HORIZON)
        rise = min(1, (step + 1) / min(WARM_UP * steps, HORIZON))
        return math.sqrt(horizon / (horizon + self.steps_before)) * rise * max(1 - step / steps, floor)


@dataclass(frozen=True)
class Check:
    """How a call measures itself on rows that it does not train on."""

    folds: list[np.ndarray]  # network i holds out fold i, modulo their number
    separate: bool  # they are rows of a validation set of its own
    explicit: bool  # the user asked for early stopping, so the best weights are the result
    rejoin: bool  # the rows are trained on in the end
    scorer: Scorer | None  # None goes by the loss


@dataclass(frozen=True)
class Job:
    """What all the groups of one call have in common."""

    solver: type[Solver]
    problem: Problem
    plan: Plan
    check: Check | None
    n_networks: int
    patience: float  # epochs without a gain of `tol`
    tol: float
