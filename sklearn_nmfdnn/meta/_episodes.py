"""The stream of synthetic episodes that the default meta-model is trained on.

An episode is a system, a few of its transitions to learn from, and many more to be tested on. The mix
follows what users bring: single transitions and runs, slow series, noise, gaps, continuous levels,
and targets that follow no rule.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..dynamics import LogicProgram, random_program
from ._layout import MAX_ROWS

type Programs = Callable[[np.random.Generator], LogicProgram]
type Pairs = tuple[np.ndarray, np.ndarray]

# Unseen transitions in an episode; more would cost time and hardly steady the gradient.
_N_QUERIES = 128
# Ranges of the number of examples, and the share of episodes in each.
_EXAMPLES, _EXAMPLE_SHARES = ((1, 8), (8, 128), (128, MAX_ROWS)), (0.04, 0.89, 0.07)
# The shares of systems of each sort, when the user brings no programs.
_LEVELS, _THRESHOLDS, _CLUSTERS = 0.13, 0.03, 0.05
# The shares of episodes with each complication.
_RUNS, _SLOW, _SKEWED, _NOISY, _GAPS = 0.45, 0.15, 0.08, 0.35, 0.07
_CONTINUOUS, _LAWLESS, _MASKED, _ONE_TARGET = 0.05, 0.10, 0.05, 0.08


class Episode(NamedTuple):
    """Examples to read, and queries with the probability that each target is observed as 1."""

    X: np.ndarray
    y: np.ndarray
    allowed: np.ndarray | None
    queries: np.ndarray
    answers: np.ndarray


def draw_episode(rng: np.random.Generator, programs: Programs | None = None) -> Episode:
    """Draw an episode on one of our systems, or on one of the user's programs."""
    n = log_uniform(rng, *_EXAMPLES[rng.choice(len(_EXAMPLES), p=_EXAMPLE_SHARES)])
    sort = 1.0 if programs else rng.random()
    if sort < _LEVELS:
        X, y = _binarised_levels(rng, n)
    elif sort < _LEVELS + _THRESHOLDS:
        X, y = _thresholds(rng, n)
    elif sort < _LEVELS + _THRESHOLDS + _CLUSTERS:
        X, y = _clusters(rng, n)
    else:
        X, y = _observe(rng, (programs or _draw_program)(rng), n)

    if rng.random() < _ONE_TARGET:
        y = y[:, rng.integers(y.shape[1]), None]
    X, chance = X.astype(np.float32), y * 1.0
    if rng.random() < _LAWLESS:
        lawless = rng.random(chance.shape[1]) < 1.3 * rng.random()
        chance[:, lawless] = rng.beta(1.5, 1.5, np.count_nonzero(lawless))
    if rng.random() < _NOISY:
        noise = np.exp(rng.uniform(np.log(0.015), np.log(0.2)))
        chance += noise * (1 - 2 * chance)
        if rng.random() < 0.5:
            X = abs(X - (rng.random(X.shape, np.float32) < noise))
    y = (rng.random(chance[:n].shape) < chance[:n]) * 1.0
    if rng.random() < _CONTINUOUS:
        X = X + rng.uniform(0.05, 0.4) * rng.standard_normal(X.shape, np.float32)
    if rng.random() < _GAPS:
        for values in (X, y):
            values[rng.random(values.shape) < 0.2 * rng.random()] = np.nan
    allowed = rng.random((y.shape[1], X.shape[1])) < rng.uniform(0.5, 1) if rng.random() < _MASKED else None
    return Episode(X[:n], y, allowed, X[n:], chance[n:].astype(np.float32))


def log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return int(low * ((high + 1) / low) ** rng.random())


def _draw_size(rng: np.random.Generator) -> int:
    return log_uniform(rng, 1, 6) if rng.random() < 0.08 else log_uniform(rng, 6, 200)


def _draw_program(rng: np.random.Generator) -> LogicProgram:
    if rng.random() < 0.55:
        return random_program(_draw_size(rng), int(rng.choice([1, 2, 3, 5, 10, 10, 10])), random_state=rng)
    delay = int(rng.choice([1, 2, 3], p=[0.85, 0.1, 0.05]))
    program = random_program(_draw_size(rng), delay, kind="gene", min_rate=0, random_state=rng)
    # Some genes are external inputs, which have no rule and keep their value.
    inputs = 0.2 * rng.random()
    rules = {target: rule for target, rule in program.rules.items() if rng.random() >= inputs}
    return LogicProgram(rules, program.variables, delay)


def _observe(rng: np.random.Generator, program: LogicProgram, n: int) -> Pairs:
    """Return n transitions, and then the queries from other runs."""
    steps = log_uniform(rng, 2, 24) if rng.random() < _RUNS else 1
    # In a slow series a variable follows its rule only now and then, and else keeps its value.
    pace = rng.uniform(0.08, 0.6) if steps > 1 and rng.random() < _SLOW else 1.0
    # Experiments often start near one resting state, so that some variables are hardly ever seen to move.
    ones: ArrayLike = 0.5
    if rng.random() < (_SKEWED if pace == 1 else 0.5):
        evenness = rng.uniform(0.1, 0.8)
        ones = rng.beta(evenness, evenness, len(program.variables))
    return _split(*draw_runs(rng, program, _count_runs(n, steps), steps, pace, ones), n)


def draw_runs(
    rng: np.random.Generator,
    program: LogicProgram,
    runs: int,
    steps: int,
    pace: float = 1,
    ones: ArrayLike = 0.5,
) -> Pairs:
    """Return X and y as (runs, steps, columns). ``ones`` is each variable's chance of starting at 1."""
    n_variables = len(program.variables)
    history = np.less(rng.random((runs, program.delay, n_variables), np.float32), ones).reshape(runs, -1)
    X, y = [], []
    for _ in range(steps):
        moves = rng.random((runs, n_variables)) < pace
        X.append(history)
        y.append(np.where(moves, program.step(history) == 1, history[:, :n_variables]))
        history = np.concatenate([y[-1], history[:, :-n_variables]], axis=1)
    return np.stack(X, 1), np.stack(y, 1)


def _binarised_levels(rng: np.random.Generator, n: int) -> Pairs:
    """Imitate a measured series: levels relax towards their regulators' pull, seen through noise."""
    size, steps, delay = _draw_size(rng), log_uniform(rng, 5, 30), int(rng.choice([1, 1, 1, 2, 3]))
    shape = (_count_runs(n, steps), size)
    wiring = rng.normal(0, rng.uniform(0.2, 2), (size, size)) * (rng.random((size, size)) < 2 / size)
    pace = rng.uniform(0.1, 0.65) * rng.uniform(0.5, 1.5, size)
    jitter = rng.uniform(0.02, 0.2)
    stimulus = rng.normal(0, 1.5, shape) * (rng.random(shape) < rng.uniform(0.03, 0.5))
    level, stop, series = rng.normal(0, rng.random() ** 3, shape), rng.uniform(0.3, 1.5) * steps, []
    for step in range(steps + delay):
        series.append(level)
        pull = np.tanh(level @ wiring + stimulus * (step < stop)) + rng.normal(0, jitter, shape)
        level = level + pace * (pull - level)
    levels = np.stack(series, 1)
    levels += rng.normal(0, rng.uniform(0.1, 0.4) ** 2, levels.shape) * rng.lognormal(0, 0.7, size)
    # In a few runs a gene sits at another level throughout, as after a knock-out.
    levels += rng.normal(0, 2, (shape[0], 1, size)) * (
        rng.random((shape[0], 1, size)) < 0.15 * rng.random() ** 2
    )
    # Thresholds lie between the mean and the middle of the range, where two-means puts them.
    middle = (levels.min((0, 1)) + levels.max((0, 1))) / 2
    bits = levels > middle + rng.random() * (levels.mean((0, 1)) - middle)
    X = np.concatenate([bits[:, delay - back : -back] for back in range(1, delay + 1)], axis=2)
    return _split(X, bits[:, delay:], n)


def _thresholds(rng: np.random.Generator, n: int) -> Pairs:
    """Draw weighted votes of several inputs, binary or continuous: no short rule describes them."""
    size = _draw_size(rng)
    X = rng.standard_normal((n + _N_QUERIES, size))
    X = X if rng.random() < 0.6 else np.sign(X)
    votes = rng.standard_normal((size, size)) * (rng.random((size, size)) < rng.uniform(2, 8) / size)
    return (X + 1) / 2, X @ votes > rng.normal(0, 0.7, size)


def _clusters(rng: np.random.Generator, n: int) -> Pairs:
    """Draw an ordinary table: classes with their own means, in correlated and often skewed columns."""
    size, n_classes, n_factors = _draw_size(rng), log_uniform(rng, 2, 10), log_uniform(rng, 1, 10)
    labels = rng.choice(n_classes, n + _N_QUERIES, p=rng.dirichlet(np.full(n_classes, 4)))
    factors = rng.normal(0, rng.uniform(0.5, 4), (n_classes, n_factors))[labels]
    factors += rng.standard_normal(factors.shape)
    loadings = rng.standard_normal((n_factors, size)) * (rng.random((n_factors, size)) < rng.uniform(0.1, 1))
    X = factors @ loadings + rng.standard_normal((len(labels), size))
    X = np.maximum(X, 0) if rng.random() < 0.4 else X
    return X / X.std(0).clip(min=1) / 2, labels[:, None] == np.arange(int(n_classes == 2), n_classes)


def _count_runs(n: int, steps: int) -> int:
    return -(-n // steps) + -(-_N_QUERIES // steps)


def _split(X: np.ndarray, y: np.ndarray, n: int) -> Pairs:
    """Take the first n and the last queries of (runs, steps, columns); no run has rows in both."""
    rows = np.r_[:n, -_N_QUERIES:0]
    return X.reshape(-1, X.shape[2])[rows], y.reshape(-1, y.shape[2])[rows]
