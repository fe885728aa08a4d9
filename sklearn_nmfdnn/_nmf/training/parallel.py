"""The p networks of one call: split into groups, fanned out through joblib, and put together again."""

import math
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, ThreadingBackend, get_active_backend

from ..mlp import join, select
from .dataset import Dataset
from .job import Job
from .loop import Networks, Result, train_group
from .monitor import Monitor
from .threads import available_threads, blas_threads

# Sizes of a step, as the multiplications of its forward pass.
# A lighter step gains little from a second thread, so its model does not depend on the thread count.
MULTITHREADED_STEP = 100e6
# Lighter steps are mostly Python, which threads can't share, so networks are grouped up to this size.
GROUP_STEP = 48e6


def train_networks(
    data: Dataset,
    validation: Dataset,
    job: Job,
    start: Networks,
    seed: Any,
    *,
    n_jobs: int | None,
    verbose: bool,
) -> Result:
    """Train the networks, in groups that don't depend on `n_jobs`, which so can't change their rounding."""
    step = job.plan.batch_size * sum(inputs * units for inputs, units in pairwise(job.problem.sizes))
    size = _group_size(data, job.n_networks, step)
    groups = [slice(first, min(first + size, job.n_networks)) for first in range(0, job.n_networks, size)]
    if start.count > job.n_networks:  # networks that only serve to check a small table
        groups = [slice(start.count)]
    workers = _count_workers(n_jobs, len(groups))
    threads = max(1, available_threads() // workers) if step >= MULTITHREADED_STEP else 1
    with closing(Monitor(job.plan.epochs * len(groups), verbose=verbose)) as monitor:
        tasks = [
            (
                threads,
                data,
                validation,
                job,
                _select(start, group),
                group.start or 0,
                [*seed, group.stop],
                monitor,
            )
            for group in groups
        ]
        if len(groups) == 1:
            results = [_train_with(*tasks[0])]
        else:
            with blas_threads(threads) if workers > 1 else nullcontext():
                results = Parallel(workers, prefer="threads", batch_size=1)(
                    delayed(_train_with)(*t) for t in tasks
                )
        monitor.finish(sum(len(result.losses) for result in results))
    return _join(results)


def _train_with(threads: int, *task: Any) -> Result:
    with blas_threads(threads):
        return train_group(*task)


def _group_size(data: Dataset, count: int, step: float) -> int:
    if data.is_sparse:
        return 1
    if data.device != "cpu":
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
    memory = networks.memory.map(lambda array: array[group])
    return replace(
        networks,
        count=len(range(networks.count)[group]),
        layers=select(networks.layers, group),
        memory=memory,
    )


def _join(results: list[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    groups = [result.networks for result in results]
    memory = groups[0].memory.map(lambda *arrays: np.concatenate(arrays), *(one.memory for one in groups[1:]))
    counts, best = [group.count for group in groups], [result.best_score for result in results]
    loss, gap = np.average([(group.loss, group.gap) for group in groups], axis=0, weights=counts).tolist()
    return Result(
        Networks(sum(counts), join([group.layers for group in groups]), memory, loss, gap),
        _mean_curve([result.losses for result in results], counts),
        _mean_curve([result.scores for result in results], counts),
        None if None in best else float(np.average(np.array(best), weights=counts)),
        [output for result in results for output in result.held_outputs],
    )


def _mean_curve(curves: list[list[float]], counts: list[int]) -> list[float]:
    """Average curves; one that stopped sooner keeps its last value."""
    length = max(map(len, curves))
    padded = [curve + curve[-1:] * (length - len(curve)) for curve in curves]
    return np.average(padded, axis=0, weights=counts).tolist()
