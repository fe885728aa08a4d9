"""The training loop, for one group of networks."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ..._common.device import to_tensor, to_tensors
from ..mlp import Layer
from ..solvers import Solver
from .dataset import Dataset, Reader, draw_epoch
from .job import Job
from .monitor import Monitor
from .safeguard import CHECKED_ROWS, pull_back
from .schedule import Schedule
from .stopping import BestAverage, Patience
from .threads import torch_threads


@dataclass(frozen=True)
class Networks:
    """Networks between calls, as numpy arrays with a leading network axis. No layers means untrained."""

    count: int
    layers: list[Layer] = field(default_factory=list)
    memory: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """Trained networks, with their mean loss and validation score in each epoch."""

    networks: Networks
    losses: list[float]
    scores: list[float]
    best_score: float | None


def train_group(
    data: Dataset,
    validation: Dataset | None,
    job: Job,
    start: Networks,
    seed: int,
    threads: int,
    monitor: Monitor,
) -> Result:
    """Train networks together, each on its own order of the rows."""
    with torch_threads(threads), torch.inference_mode():
        plan, random = job.plan, np.random.default_rng(seed)
        reader = Reader(data, job.device)

        def batches() -> Iterator[tuple[Tensor, Tensor]]:
            orders = [draw_epoch(data, plan.epoch_length, random) for _ in range(start.count)]
            return reader.batches(np.stack(orders), plan.steps_per_epoch)

        solver = _resume(job, start, seed)
        if not start.layers:
            solver.start(*next(batches()))
        keeper = validation and BestAverage(
            solver.model(), Reader(validation, job.device), job.problem.loss, trained=bool(start.layers)
        )
        schedule, patience = Schedule(plan), Patience(plan.patience, plan.tol)
        losses: list[float] = []
        scores: list[float] = []
        while len(losses) < schedule.epochs:
            step_losses = []
            for step, (X, Y) in enumerate(batches(), len(losses) * plan.steps_per_epoch):
                if monitor.cancelled:
                    raise KeyboardInterrupt
                step_losses.append(solver.step(X, Y, schedule.pace(step)))
                if keeper:
                    keeper.follow(solver.model())
            loss = torch.stack(step_losses).mean(0).cpu().numpy()
            losses.append(float(loss.mean()))
            monitor.report(losses[-1])
            if keeper:
                score = keeper.score()
                scores.append(float(score.mean()))
                if patience.is_spent(score):
                    break
            elif patience.is_spent(-loss) and schedule.epochs == plan.epochs:
                schedule.cool_down(len(losses))
        layers = keeper.best if keeper else solver.model()
        if not start.layers:
            rows = draw_epoch(data, min(plan.epoch_length, CHECKED_ROWS), random)
            layers = pull_back(layers, *next(reader.batches(rows[None], 1)), job.problem)
        networks = _export(start.count, layers, solver)
        return Result(networks, losses, scores, float(keeper.best_scores.mean()) if keeper else None)


def _resume(job: Job, start: Networks, seed: int) -> Solver:
    """Return a solver with copies of the networks, so that an interrupted call changes nothing."""
    layers = [(to_tensor(W.copy(), job.device), to_tensor(b.copy(), job.device)) for W, b in start.layers]
    memory = to_tensors(start.memory, job.device)
    return job.solver(job.problem, layers, memory, torch.Generator(job.device).manual_seed(seed))


def _export(count: int, layers: list[Layer], solver: Solver) -> Networks:
    arrays = [(W.contiguous().cpu().numpy(), b.cpu().numpy()) for W, b in layers]
    if not all(np.isfinite(array).all() for layer in arrays for array in layer):
        raise ValueError(
            "Training overflowed float32, so the estimator is left as it was. X or y holds values far "
            "beyond those that the scaling was fitted on: use preprocessing='auto', or fit anew."
        )
    return Networks(count, arrays, {name: value.cpu().numpy() for name, value in solver.memory.items()})
