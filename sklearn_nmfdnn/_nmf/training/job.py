"""What one call of training is to do, worked out from the estimator's parameters and the data."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from ..._common.device import check_device
from ..losses import LOSSES
from ..solvers import SOLVERS, Problem, Solver
from .dataset import Dataset
from .schedule import Plan

# A fit draws at least this many rows an epoch; a handful are repeated, each time under other noise.
MIN_EPOCH_LENGTH = 64
# A stream is taken to bring at least this many rows, so that no solver commits to its first few.
MIN_STREAM_ROWS = 1000
# Smaller steps teach little each, so they count as one until they add up to this many rows.
ROWS_OF_A_STEP = 8
# A step on sparse X costs by its columns, hardly by its rows, so it gets a row for this many columns.
SPARSE_COLUMNS_PER_ROW = 20
# At most this many networks earn `averaging_credit`, and one for so many rows: all of them share the
# errors that come of having few rows.
MAX_COUNTED_NETWORKS, ROWS_PER_NETWORK = 8, 250


class Settings(Protocol):
    """The estimator's parameters that shape a call."""

    solver: str
    alpha: float
    alpha_z: float
    batch_size: Any
    n_iter_no_change: int
    tol: float
    device: str


class Task(NamedTuple):
    """The networks to fit, and what their outputs mean."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    n_networks: int
    loss: str
    target_mean: np.ndarray
    target_variance: float


class Progress(NamedTuple):
    """How far earlier calls have come."""

    steps: int
    rows: int  # distinct ones, or those of a stream
    draws: int


@dataclass(frozen=True)
class Job:
    """What all the groups of one call have in common."""

    solver: type[Solver]
    problem: Problem
    plan: Plan
    device: torch.device


def averaging_credit(n_networks: int, n_rows: int) -> float:
    """Return how many times as many rows each network may act as if it had.

    Averaged networks cancel each other's noise, so each can train longer, on finer bins, with less
    regularisation.
    """
    return min(n_networks, MAX_COUNTED_NETWORKS, max(1, n_rows / ROWS_PER_NETWORK)) ** (1 / 3)


def make_job(
    settings: Settings,
    task: Task,
    data: Dataset,
    n_rows: int,
    before: Progress,
    *,
    epochs: Any,
    stream: bool,
    validates: bool,
) -> Job:
    """Plan up to `epochs` on data that stands for `n_rows` rows, and resolve what is "auto"."""
    assert data.preprocessor is not None
    solver = SOLVERS[settings.solver]
    length = n_rows if stream else n_rows * math.ceil(MIN_EPOCH_LENGTH / n_rows)
    n_rows = max(before.rows + n_rows, MIN_STREAM_ROWS) if stream else n_rows
    credit = averaging_credit(task.n_networks, n_rows)
    # Automatic epochs are already no more than it takes, so only a validation score cuts them short.
    patience = settings.n_iter_no_change if validates or epochs != "auto" else None

    automatic = settings.batch_size == "auto"
    size = solver.auto_batch_size(length, task.sizes) if automatic else settings.batch_size
    if epochs == "auto":
        epochs = solver.auto_epochs(length * credit, math.ceil(length / size))
    if automatic and data.sparse:
        size = max(size, min(task.sizes[0] // SPARSE_COLUMNS_PER_ROW, math.ceil(length / 2)))
    steps_before = min(before.steps, before.draws // ROWS_OF_A_STEP)
    plan = Plan(int(epochs), length, math.ceil(length / size), steps_before, patience, settings.tol)

    problem = Problem(
        sizes=task.sizes,
        loss=LOSSES[task.loss],
        alpha=settings.alpha,
        alpha_z=settings.alpha_z,
        n_rows=n_rows,
        effective_rows=n_rows * credit,
        n_columns=data.preprocessor.rank,
        rotated=data.preprocessor.rank < data.X.shape[1],
        epochs=(before.draws + plan.epochs * length) / n_rows,
        target_mean=task.target_mean,
        target_variance=task.target_variance,
    )
    return Job(solver, problem, plan, check_device(settings.device))
