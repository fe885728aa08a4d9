"""The p networks of one call: split into groups, fanned out through joblib, and put together again."""

import math
from contextlib import closing
from itertools import pairwise

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, ThreadingBackend, get_active_backend

from ..mlp import join, select
from .dataset import Dataset
from .job import Job
from .loop import Networks, Result, train_group
from .monitor import Monitor
from .threads import available_threads, torch_threads

# Sizes of a step, as the multiplications of its forward pass.
# A lighter step gains little from a second thread, so its model does not depend on the thread count.
MULTITHREADED_STEP = 50e6
# Lighter steps are mostly Python, which threads can't share, so networks are grouped up to this size.
GROUP_STEP = 48e6
# A unit's passes over memory cost as much as this many weights.
UNIT_COST = 30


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
    weights = sum((inputs + UNIT_COST) * units for inputs, units in pairwise(job.problem.sizes))
    step = weights * job.plan.epoch_length / job.plan.steps_per_epoch
    size = _group_size(data, job.device, start.count, step)
    groups = [slice(first, min(first + size, start.count)) for first in range(0, start.count, size)]
    cores = available_threads() if step >= MULTITHREADED_STEP else 1
    with torch_threads(cores), torch.inference_mode():
        data, validation = data.cached(job.device), validation and validation.cached(job.device)
    workers = _count_workers(n_jobs, len(groups))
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
            results = Parallel(workers, prefer="threads", batch_size=1)(
                delayed(train_group)(*task) for task in tasks
            )
        monitor.finish(sum(len(result.losses) for result in results))
    return _join(results)


def _group_size(data: Dataset, device: torch.device, count: int, step: float) -> int:
    """Return the networks that train together. It ignores `n_jobs`, which so can't change their rounding."""
    if data.sparse:
        return 1
    if device.type != "cpu":
        return count
    # An even number of groups keeps two workers equally busy.
    pairs = math.ceil(count / max(1, GROUP_STEP // step) / 2)
    return math.ceil(count / (2 * pairs))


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
    counts, best = [group.count for group in groups], [result.best_score for result in results]
    return Result(
        Networks(sum(counts), join([group.layers for group in groups]), memory),
        _mean_curve([result.losses for result in results], counts),
        _mean_curve([result.scores for result in results], counts),
        None if None in best else float(np.average(np.array(best), weights=counts)),
    )


def _mean_curve(curves: list[list[float]], counts: list[int]) -> list[float]:
    """Average curves; one that stopped sooner keeps its last value."""
    length = max(map(len, curves))
    padded = [curve + curve[-1:] * (length - len(curve)) for curve in curves]
    return np.average(padded, axis=0, weights=counts).tolist()
