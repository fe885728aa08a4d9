"""The p networks of one call: split into groups, fanned out through joblib, and put together again."""

from contextlib import closing
from itertools import pairwise

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, ThreadingBackend, get_active_backend

from .._network.mlp import join, select
from .dataset import Dataset
from .loop import Job, Networks, Result, train_group
from .monitor import Monitor
from .threads import available_threads, torch_threads

# Sizes of a step, as the multiplications of its forward pass.
# A lighter step gains little from a second thread, so its model does not depend on the thread count.
MULTITHREADED_STEP = 50e6
# A step also costs about this much in Python, during which other threads wait.
STEP_OVERHEAD = 6e6
# Processes take seconds to start, and pay from about this much work in steps that are mostly Python.
PROCESS_START = 6e10


def train_networks(
    data: Dataset,
    validation: Dataset | None,
    job: Job,
    start: Networks,
    seeds: list[int],
    *,
    n_jobs: int | None,
    verbose: bool,
) -> Result:
    """Train the networks, each group from its first seed."""
    size = _group_size(data, job, start.count)
    groups = [slice(first, first + size) for first in range(0, start.count, size)]
    step = (
        sum(m * n for m, n in pairwise(job.problem.sizes)) * job.plan.epoch_length / job.plan.steps_per_epoch
    )
    cores = available_threads() if step >= MULTITHREADED_STEP else 1
    with torch_threads(cores), torch.inference_mode():
        data, validation = data.cached(job.device), validation and validation.cached(job.device)
    workers = _count_workers(n_jobs, len(groups))
    work = (step + STEP_OVERHEAD) * job.plan.epochs * job.plan.steps_per_epoch * len(groups)
    prefer = "processes" if step < STEP_OVERHEAD and work > PROCESS_START else "threads"
    with closing(Monitor(job.plan.epochs * len(groups), verbose=verbose)) as monitor:
        tasks = [
            (
                data,
                validation,
                job,
                _select(start, group),
                seeds[group.start],
                max(1, cores // workers),
                monitor,
            )
            for group in groups
        ]
        if len(groups) == 1:
            results = [train_group(*tasks[0])]
        else:
            results = Parallel(workers, prefer=prefer, batch_size=1)(
                delayed(train_group)(*task) for task in tasks
            )
        monitor.finish(sum(len(result.losses) for result in results))
    return _join(results)


def _group_size(data: Dataset, job: Job, count: int) -> int:
    """A GPU takes all networks at once; a CPU takes each alone, so `n_jobs` can't change its rounding."""
    return 1 if job.device.type == "cpu" or data.sparse else count


def _count_workers(n_jobs: int | None, n_groups: int) -> int:
    """Return the workers asked for, but on this machine no more than it has cores to give."""
    if n_groups == 1:
        return 1
    workers = min(effective_n_jobs(n_jobs), n_groups)
    backend, _ = get_active_backend()
    if isinstance(backend, LokyBackend | MultiprocessingBackend | ThreadingBackend):
        # Inside another joblib loop, such as a search, this worker's share is its thread count.
        return min(workers, available_threads() if backend.nesting_level else cpu_count())
    return workers


def _select(networks: Networks, group: slice) -> Networks:
    memory = {name: array[group] for name, array in networks.memory.items()}
    return Networks(group.stop - group.start, select(networks.layers, group), memory)


def _join(results: list[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    groups = [result.networks for result in results]
    memory = {name: np.concatenate([group.memory[name] for group in groups]) for name in groups[0].memory}
    best = [result.best_score for result in results if result.best_score is not None]
    return Result(
        Networks(sum(group.count for group in groups), join([group.layers for group in groups]), memory),
        _mean_curve([result.losses for result in results]),
        _mean_curve([result.scores for result in results]),
        float(np.mean(best)) if best else None,
    )


def _mean_curve(curves: list[list[float]]) -> list[float]:
    """Average curves; one that stopped sooner keeps its last value."""
    length = max(map(len, curves))
    return np.mean([curve + curve[-1:] * (length - len(curve)) for curve in curves], axis=0).tolist()
