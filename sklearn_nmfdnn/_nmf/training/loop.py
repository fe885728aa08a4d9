"""The training loop, for one group of networks.

A fit that checks itself has two parts. The *search* trains without the held-out rows, measures the loss on
them, regularises by it, and goes on while that pays. The *finish* takes the best state, adds those rows,
and brings the pace to zero.
"""

import math
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from ..arrays import Array, computing_on, namespace, to_device, to_numpy
from ..mlp import Layer, mapped, select
from ..solvers import Memory
from .dataset import Dataset
from .job import Check, Job
from .monitor import Monitor
from .referee import Referee

# The search's share of the steps. The pace falls no further until the finish.
SEARCH = 0.78
# It is judged this many times in the planned steps.
JUDGEMENTS = 12
# With automatic epochs, it may be this many times as long as planned. It goes on while its
# last third has lowered the loss by this share, and by more than chance.
MAX_STRETCH = 2.0
WORTHWHILE_GAIN = 0.03
# The training loss is a running mean over about this many rows.
STEADY_ROWS = 64
# Reading it makes the host wait for a GPU, so it is not read at every step.
STEPS_A_MEASURE = 2
# Where held-out rows fare worse than training rows, the gap counts this many times.
GAP_WEIGHT = 4.0


@dataclass(frozen=True)
class Networks:
    """Networks between calls, as numpy arrays with a leading network axis. No layers means untrained."""

    count: int
    layers: list[Layer] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    loss: float = math.inf  # on recent batches
    gap: float = 0.0  # how much higher it was on held-out rows


@dataclass(frozen=True)
class Result:
    """Trained networks, with their mean loss in each epoch and what was measured on held-out rows."""

    networks: Networks
    losses: list[float]
    scores: list[float] = field(default_factory=list)
    best_score: float | None = None
    held_outputs: list[np.ndarray] = field(default_factory=list)  # each network's, for its fold


def train_group(
    data: Dataset, validation: Dataset, job: Job, start: Networks, first: int, seed: int, monitor: Monitor
) -> Result:
    """Train networks together, each on its own order of the rows. The `first` is its place among all."""
    with computing_on(job.problem.device), np.errstate(over="ignore", invalid="ignore", under="ignore"):
        run = _Run(data, job, start, seed, monitor)
        return run.plain(first) if job.check is None else run.checked(job.check, validation, first)


class _Run:
    def __init__(self, data: Dataset, job: Job, start: Networks, seed: int, monitor: Monitor) -> None:
        self.data, self.job, self.plan, self.monitor = data, job, job.plan, monitor
        self.count, self.random = start.count, np.random.default_rng(seed)
        self.losses: list[Array] = []
        self.loss, self.gap, self.noted = start.loss, start.gap, 0
        self.every = math.ceil(min(self.plan.steps, self.plan.usual_steps) / JUDGEMENTS)

        def copied(array: np.ndarray) -> Array:  # so that an interrupted call changes nothing
            return to_device(np.array(array, np.float32), job.problem.device)

        self.solver = job.solver(
            job.problem, mapped(copied, start.layers), start.memory.map(copied), self.random
        )
        self.solver.expect(self.loss + self.gap)

    def use(self, rows: list[np.ndarray]) -> None:
        """Train each network on these rows from now on."""
        self.batches = self.data.batches(rows, self.plan.batch_size, self.random)
        if not self.solver.layers:
            self.solver.start(*next(self.batches))

    def step(self, pace: float) -> int:
        """Take a step, and return how many there have been."""
        if self.monitor.cancelled:
            raise KeyboardInterrupt
        self.losses.append(self.solver.step(*next(self.batches), pace))
        if len(self.losses) % self.plan.steps_per_epoch == 0:
            self.monitor.report(self.losses[-1])
        if len(self.losses) % STEPS_A_MEASURE == 0:
            self.measure()
        return len(self.losses)

    def measure(self, held_out: float | None = None) -> None:
        """Tell the solver what loss new rows would have, from the recent batches or from held-out rows."""
        if recent := self.losses[self.noted :]:
            rows, self.noted = len(recent) * self.plan.batch_size, len(self.losses)
            share = rows / (rows + STEADY_ROWS) if self.loss < math.inf else 1
            self.loss = share * float(sum(recent)) / len(recent) + (1 - share) * min(self.loss, 1e30)
        if held_out is not None:
            self.gap = held_out - self.loss
            self.gap *= GAP_WEIGHT if self.gap > 0 else 1
        self.solver.expect(self.loss + self.gap)

    def cool_down(self, pace: float, steps: int) -> None:
        """Bring the pace to zero."""
        for step in range(steps):
            self.step(pace * (1 - step / steps))

    def epoch_losses(self, since: int = 0) -> list[float]:
        losses = to_numpy(namespace(self.solver.layers[0][0]).stack(self.losses[since:]))
        size = self.plan.steps_per_epoch
        return [float(losses[start : start + size].mean()) for start in range(0, len(losses), size)]

    def plain(self, first: int) -> Result:
        """Train on all rows. A number of epochs is cut short once the training loss is level."""
        plan, best, idle = self.plan, math.inf, 0
        self.use([np.arange(len(self.data))] * self.count)
        for step in range(plan.steps):
            steps = self.step(plan.pace(step))
            if steps % plan.steps_per_epoch == 0 and not plan.automatic and plan.epochs > self.job.patience:
                loss = self.epoch_losses(steps - plan.steps_per_epoch)[0]
                best, idle = min(best, loss), idle + 1 if loss > best - self.job.tol else 0
                if idle > self.job.patience:
                    self.cool_down(plan.pace(step), min(plan.steps - steps, round(steps * (1 / SEARCH - 1))))
                    break
        return Result(self.export(self.solver.model(), first), self.epoch_losses())

    def checked(self, check: Check, validation: Dataset, first: int) -> Result:
        """Search and, unless the user asked for the best state, finish."""
        everything, trained = np.arange(len(self.data)), bool(self.solver.layers)
        folds = (check.folds[(first + at) % len(check.folds)] for at in range(self.count))
        self.use(rows := [everything if check.separate else np.delete(everything, fold) for fold in folds])
        referee = Referee(check, validation, self.job.problem.loss, self.solver.model(), first)
        if trained:
            referee.judge()
        self.search(referee, check.explicit)
        scores = [score for steps, score in referee.history if steps]
        if check.explicit:
            return Result(
                self.export(referee.best, first),
                self.epoch_losses(),
                scores,
                referee.best_score,
                referee.best_outputs,
            )
        own = list(range(min(self.count, self.job.n_networks - first))) if check.rejoin else []
        # A few rows are fitted much further in the finish, so there the networks also go on without them.
        checkers = list(range(self.count)) if len(check.folds) > 1 or not check.rejoin else []
        if referee.best_steps < len(self.losses) or own + checkers != list(range(self.count)):
            layers, memory = (
                select(referee.best, own + checkers),
                self.solver.memory.map(itemgetter(own + checkers)),
            )
            self.solver = self.job.solver(self.job.problem, layers, memory, self.random)
            self.solver.expect(self.loss + self.gap)
        self.use([everything] * len(own) + [rows[at] for at in checkers])
        plan = self.plan
        steps = math.ceil((1 - SEARCH) * max(referee.best_steps / SEARCH, min(plan.steps, plan.usual_steps)))
        self.cool_down(
            plan.pace(len(self.losses), 1 - SEARCH),
            steps if plan.automatic else min(steps, plan.steps - len(self.losses)),
        )
        layers = self.solver.model()
        outputs = [
            validation.outputs(select(layers, [len(own) + at]), referee.folds[at])[0] for at in checkers
        ]
        return Result(
            self.export(layers, first),
            self.epoch_losses(),
            scores,
            referee.best_score,
            outputs or referee.best_outputs,
        )

    def search(self, referee: Referee, explicit: bool) -> None:
        plan, patience = self.plan, self.job.patience * self.plan.steps_per_epoch
        limit, every = plan.steps, plan.steps_per_epoch
        if not explicit:
            every = self.every
            limit = max(1, int(SEARCH * plan.steps * (MAX_STRETCH if plan.automatic else 1)))
            patience = max(patience, SEARCH * plan.usual_steps)
        for step in range(limit):
            steps = self.step(plan.pace(step, 0 if explicit else 1 - SEARCH))
            due = steps % every == 0 or steps == limit
            if due or steps % (1 + steps // 32) == 0:
                referee.follow(self.solver.model(), steps)
            if not due:
                continue
            self.measure(referee.judge())
            if referee.gain_since(steps - patience - 1) < self.job.tol:
                break
            overtime = not explicit and plan.automatic and steps >= SEARCH * plan.steps
            if overtime and not referee.gain_since(steps * 2 / 3) > max(
                WORTHWHILE_GAIN, referee.chance
            ) * abs(referee.history[-1][1]):
                break

    def export(self, layers: list[Layer], first: int) -> Networks:
        """Return the networks on the host, without those that only served to check."""
        count = min(self.count, self.job.n_networks - first)

        def own(array: Array) -> np.ndarray:
            return to_numpy(array[:count]).copy()

        arrays = mapped(own, layers)
        if not all(np.isfinite(array).all() for layer in arrays for array in layer):
            raise ValueError(
                "Training overflowed float32, so the estimator is left as it was. X or y holds values far "
                "beyond those that the scaling was fitted on: use preprocessing='auto', or fit anew."
            )
        return Networks(count, arrays, self.solver.memory.map(own), self.loss, max(0, self.gap))
