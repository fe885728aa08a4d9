"""Measured series of made-up gene networks, on which the series meta-model is trained.

It is meant to be far messier than any observation model: each system draws its own rates, saturation,
protein lag, hidden inputs and genes, noise, outliers, gaps and knock-outs. Time is counted in samples.
The numbers here are the ranges of those draws.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from .._rules.formulas import AND, FALSE, OR, Formula, Values, from_expression, gate, inputs, literal_of
from ..dynamics import make_transitions
from ._episodes import Programs, log_uniform

# Steps of the integration between two samples.
_SUBSTEPS = 4
# Samples after which a system counts as settled.
_SETTLING = 14
# The most transitions in a system; more would mostly cost time.
_MAX_ROWS = 320


class Measured(NamedTuple):
    """Transitions, and the columns that truly regulate each target."""

    X: np.ndarray
    y: np.ndarray
    gap: np.ndarray
    truth: np.ndarray  # (targets, columns)
    of_bits: bool


class _Network(NamedTuple):
    truth: np.ndarray  # (genes, genes * delay)
    respond: Callable[[np.ndarray], np.ndarray]  # from (genes * delay, runs) in 0 to 1, to (genes, runs)


def draw_series(rng: np.random.Generator, programs: Programs | None = None) -> Measured:
    """Draw a system, or take one of the user's programs, and measure it."""
    sort = rng.choice(["rules", "graded", "bits", "steps"], p=[0.34, 0.35, 0.23, 0.08])
    network = _of_program(rng, programs) if programs else _draw_network(rng, sort)
    n, delay = len(network.truth), network.truth.shape[1] // len(network.truth)
    steps = 1 if rng.random() < 0.04 else log_uniform(rng, *(4, 12) if rng.random() < 0.3 else (10, 30))
    length = delay + steps
    rows = log_uniform(rng, 10, 60) if rng.random() < 0.2 else log_uniform(rng, 60, _MAX_ROWS)
    n_runs = -(-rows // steps)

    # After the runs come the steady states: a wild type, and knock-outs of some or all genes.
    knocked = rng.permutation(n)[: n if rng.random() < 0.6 else rng.integers(n)]
    n_steady = (1 + len(knocked)) * (rng.random() < 0.25)
    held = np.full((n, n_runs + n_steady), np.nan)
    if n_steady:
        held[knocked, n_runs + 1 + np.arange(len(knocked))] = 0
    if rng.random() < 0.3:
        for run in np.flatnonzero(rng.random(n_runs) < rng.uniform(0.1, 0.6)):
            held[rng.integers(n), run] = rng.random() < 0.2
    times = np.arange(length)
    if rng.random() < 0.2:
        times = np.r_[0, np.cumsum(rng.choice([1, 2, 3], length - 1, p=[0.6, 0.25, 0.15]))]
    simulate = _levels if sort in ("rules", "graded") else _bits
    course = simulate(rng, network, held, n_runs, max(times[-1], _SETTLING * bool(n_steady)), sort)
    runs, steady = course[times, :, :n_runs].transpose(2, 0, 1), course[-1, :, n_runs:].T

    truth = network.truth.copy()
    if rng.random() < 0.08:
        # Some genes, or all, have nothing to do with the others.
        lawless = rng.random(n) < 2 * rng.random()
        # They jump about, or wander: smooth curves that have no link are the easiest to mistake for a rule.
        walk = gaussian_filter1d(rng.standard_normal(runs.shape), rng.uniform(0.2, 3), axis=1)
        walk = walk.cumsum(1) if rng.random() < 0.4 else walk
        noise = rng.permuted(runs, axis=1) if rng.random() < 0.25 else expit(walk / walk.std())
        runs[..., lawless] = (noise.round() if simulate is _bits else noise)[..., lawless]
        truth[lawless], truth[:, np.tile(lawless, delay)] = False, False
    of_bits = sort == "bits" or (simulate is _levels and rng.random() < 0.08)
    measured = np.r_[runs.reshape(-1, n), steady]
    measured = measured if sort == "bits" else _measure(rng, measured)
    if of_bits and sort != "bits":
        measured = 1.0 * (measured > np.quantile(measured, [0.05, 0.95], axis=0).mean(0))
    if sort == "bits" and rng.random() < 0.3:
        measured = abs(measured - (rng.random(measured.shape) < rng.uniform(0.005, 0.06)))
    runs, steady = measured[: n_runs * length].reshape(runs.shape), measured[n_runs * length :]
    if rng.random() < 0.1:
        runs[rng.random(runs.shape) < 0.1 * rng.random()] = np.nan

    X, y = make_transitions(runs, delay)
    is_declared = ~np.isnan(held.T) & ((rng.random() < 0.4) | (np.arange(held.shape[1]) >= n_runs))[:, None]
    X, y = np.r_[X, np.tile(steady, delay)], np.r_[y, steady]
    y[is_declared.repeat([steps] * n_runs + [1] * n_steady, axis=0)] = np.nan
    gap = np.tile(np.diff(times)[delay - 1 :], n_runs)
    gap = np.r_[gap / np.median(gap) if rng.random() < 0.85 else np.ones(len(gap)), [np.inf] * n_steady]
    shown = rng.random(n) >= 0.25 * rng.random() * (rng.random() < 0.15) * (np.arange(n) > 1)
    columns = np.tile(shown, delay)
    return Measured(X[:, columns], y[:, shown], gap, truth[shown][:, columns], of_bits)


def _of_formulas(formulas: list[Formula], delay: int) -> _Network:
    truth = np.zeros((len(formulas), len(formulas) * delay), bool)
    for row, formula in zip(truth, formulas, strict=True):
        row[list(inputs(formula))] = True
    return _Network(truth, lambda active: Values(active).of(formulas))


def _of_program(rng: np.random.Generator, programs: Programs) -> _Network:
    program = programs(rng)
    atoms = [(name, back + 1) for back in range(program.delay) for name in program.variables]
    formulas = [
        from_expression(program.rules[name].expression, atoms) if name in program.rules else literal_of(gene)
        for gene, name in enumerate(program.variables)
    ]
    return _of_formulas(formulas, program.delay)


def _draw_network(rng: np.random.Generator, sort: str) -> _Network:
    is_graded = sort == "graded"
    n = log_uniform(rng, 40, 110) if rng.random() < 0.1 else log_uniform(rng, 4, 36)
    delay, activating = 1 + (rng.random() < 0.08), rng.uniform(0.45, 0.8)
    # Some networks have hubs and few loops, as those of transcription do, and others are tangles.
    fame = np.tile(rng.lognormal(0, rng.uniform(0, 2.2 if is_graded else 1.2), n), delay)
    upstream, mutual = rng.random() ** (0.3 if is_graded else 2), rng.uniform(0, 6) * (not is_graded)
    extra = rng.uniform(0.3, 1.8) if is_graded else rng.uniform(0.5, 3.2)
    extra *= min(1, (n - 2) / 9)  # a small network is no denser than one of a dozen genes
    sources = rng.uniform(0, 0.25 if is_graded else 0.15)
    loops = rng.uniform(0, 0.5) ** 2 * (2 - 1.5 * is_graded)
    self_inhibiting = 0.5 if sort == "steps" else 0.15
    fame[:n] = np.sort(fame[:n])[::-1] if rng.random() < upstream else fame[:n]
    truth, formulas = np.zeros((n, n * delay), bool), []
    for gene in range(n):
        odds = fame * np.tile(
            np.where(np.arange(n) < gene, 1, 1.001 - upstream) * (1 + mutual * truth[:, gene]), delay
        )
        odds *= 1 + rng.uniform(0, 4) * (truth[:gene].any(1) @ truth[:gene] > 0) * (
            rng.random(n * delay) < 0.3
        )
        odds[gene] = 0
        size = min(1 + rng.negative_binomial(2, 2 / (2 + extra)), 9, n - 1)
        chosen = rng.choice(n * delay, size, replace=False, p=odds / odds.sum()).tolist()
        literals = [literal_of(column, rng.random() > activating) for column in chosen]
        if rng.random() < loops:
            literals.insert(rng.integers(size + 1), literal_of(gene, rng.random() < self_inhibiting))
        is_source = rng.random() < (sources if gene else upstream)
        formulas.append(
            (FALSE if is_graded else literal_of(gene)) if is_source else _draw_formula(rng, literals)
        )
        truth[gene, list(inputs(formulas[-1]))] = True
    network = _of_formulas(formulas, delay)
    if not is_graded:
        return network

    # A graded gene mixes its rule with a weighted sum of the same regulators.
    corners = np.where(np.eye(n * delay, n * delay + 1), 1.0, 0.5)
    raised = network.respond(corners)
    weights = np.sign(raised[:, :-1] - raised[:, -1:]) * rng.uniform(0.25, 1, truth.shape)
    weights /= np.abs(weights).sum(1, keepdims=True).clip(min=1) ** rng.random()
    basal = (rng.normal(0.5, 0.2, n) - weights.sum(1) / 2)[:, None]
    share = np.where(truth.any(1), rng.beta(0.6, 0.6, n) ** rng.uniform(0.3, 2), 1)[:, None]
    return _Network(
        truth,
        lambda active: (1 - share) * network.respond(active) + share * (basal + weights @ active).clip(0, 1),
    )


def _draw_formula(rng: np.random.Generator, literals: list[int]) -> Formula:
    if len(literals) == 1:
        return literals[0]
    cut = 1 if rng.random() < 0.7 else rng.integers(1, len(literals))
    # Inhibitors tend to veto, and activators to suffice.
    kind = AND if rng.random() < (0.75 if literals[0] & 1 else 0.4) else OR
    if len(literals) > 3 and rng.random() < 0.15:
        # A regulator that takes part in two complexes.
        other = gate(AND, [literals[0] ^ rng.integers(2).item(), _draw_formula(rng, literals[2:])])
        return gate(OR, [gate(AND, literals[:2]), other])
    return gate(kind, [_draw_formula(rng, literals[:cut]), _draw_formula(rng, literals[cut:])])


def _history(past: list[np.ndarray], delay: int, substeps: int) -> np.ndarray:
    return np.concatenate([past[max(-1 - back * substeps, -len(past))] for back in range(delay)])


def _bits(
    rng: np.random.Generator, network: _Network, held: np.ndarray, n_runs: int, duration: int, sort: str
) -> np.ndarray:
    """Return (times, genes, runs) of genes that follow their rules now and then, or for "steps" always."""
    n, substeps = len(held), 1 if sort == "steps" or rng.random() < 0.25 else _SUBSTEPS
    rate = np.exp(rng.uniform(np.log(0.1), np.log(1.5)) + rng.normal(0, 0.6 * rng.random() ** 2, (n, 1)))
    haste = np.where(np.arange(held.shape[1]) < n_runs, 1, 4)  # a steady state must have settled
    chance = 1 if sort == "steps" else -np.expm1(-rate * haste / substeps)
    ones = rng.beta(0.6, 0.6, (n, 1)) if rng.random() < 0.15 else 0.5
    past = [np.where(np.isnan(held), rng.random(held.shape) < ones, held)]
    for _ in range(duration * substeps):
        goal = network.respond(_history(past, network.truth.shape[1] // n, substeps)).round()
        past.append(np.where(np.isnan(held) & (rng.random(held.shape) < chance), goal, past[-1]))
    return np.array(past[::substeps])


def _levels(
    rng: np.random.Generator, network: _Network, held: np.ndarray, n_runs: int, duration: int, sort: str
) -> np.ndarray:
    """Return (times, genes, runs) of messenger levels, which act through proteins and Hill functions."""
    n, is_graded, is_run = len(held), sort == "graded", np.arange(held.shape[1]) < n_runs
    genes = (n, 1)

    def pace(least: float, most: float) -> np.ndarray:
        rate = np.exp(rng.uniform(np.log(least), np.log(most)) + rng.normal(0, rng.uniform(0.1, 0.6), genes))
        return -np.expm1(-np.where(is_run, rate, rate.clip(min=0.6)) / _SUBSTEPS)

    of_levels = pace(0.25, 2.0) if is_graded else pace(0.12, 1.6)
    of_proteins = pace(0.4, 3.0) if rng.random() < (0.7 if is_graded else 0.25) else 1.0
    half = 0.5 + rng.uniform(0.05, 0.45 if is_graded else 0.3) * rng.uniform(-1, 1, genes)
    hill = 1 + rng.uniform(0.5, 4 if is_graded else 9) * rng.uniform(0.1, 1.3, genes)
    hill += 20 * (not is_graded and rng.random() < 0.12)  # switches
    jitter = rng.uniform(0, 0.35) ** 2 * np.sqrt(2 * of_levels)
    wander = rng.uniform(0, 0.2) * (rng.random() < 0.25)

    # Runs start anywhere, or at rest. Then a stimulus moves some genes for a while.
    at_rest = rng.random() < (0.8 if is_graded else 0.12)
    reach = np.exp(rng.uniform(np.log(max(0.04, 1 / n)), np.log(0.6))) * (at_rest or rng.random() < 0.1)
    stimulus = (
        rng.uniform(-1, 1, held.shape) * rng.uniform(0.5, 1.2) * (rng.random(held.shape) < reach) * is_run
    )
    stop = duration * (rng.uniform(0.3, 0.7) if rng.random() < 0.7 else rng.choice([0.1, 1.0]))
    level = rng.random(genes if at_rest else held.shape) + np.zeros(held.shape)
    level = level.round() if rng.random() < 0.15 else level
    level[:, ~is_run] = level[:, :1]
    protein, hidden, past, course = level, np.zeros(held.shape), [], []
    for step in range(-_SETTLING * _SUBSTEPS * at_rest // 2, duration * _SUBSTEPS + 1):
        if step >= 0:
            level = np.where(np.isnan(held), level, held)
            course.append(level)
        protein = protein + of_proteins * (level - protein)
        past.append(1 / (1 + (half / (protein + 1e-6)) ** hill))
        hidden += (wander * rng.standard_normal(held.shape) * 4 - hidden / 2) / (3 * _SUBSTEPS)
        goal = network.respond(_history(past, network.truth.shape[1] // n, _SUBSTEPS))
        goal = (goal + hidden + stimulus * (0 <= step < stop * _SUBSTEPS)).clip(0, 1)
        shake = jitter * np.sqrt(level + 0.05) * rng.standard_normal(held.shape)
        level = (level + (1 - (1 - of_levels) ** (1 + 2 * (step < 0))) * (goal - level) + shake).clip(min=0)
    return np.array(course[::_SUBSTEPS])


def _measure(rng: np.random.Generator, levels: np.ndarray) -> np.ndarray:
    """Report levels, (samples, genes), as an assay might: raw, counted or logged, with blunders."""
    n, assay = levels.shape[1], rng.random()
    most = 0.5 if np.isin(levels, (0, 1)).all() else 0.3  # full switches show through more noise
    noise = np.exp(rng.uniform(np.log(0.012), np.log(0.25)) + rng.normal(0, 0.4 * rng.random(), n))
    if assay < 0.12:
        levels = np.exp(rng.uniform(2, 6) * (levels - 1 + noise / 2 * rng.standard_normal(levels.shape)))
    else:
        levels = (levels + rng.uniform(0, 0.45) ** 2) * np.exp(noise * rng.standard_normal(levels.shape))
        levels += rng.uniform(0, most) ** 2 * (rng.random() < 0.6) * rng.standard_normal(levels.shape)
        levels = levels.clip(min=0) if rng.random() < 0.7 else levels
    if assay < 0.22:
        levels = rng.poisson(levels.clip(min=0) * np.exp(rng.uniform(4, 8) + rng.normal(0, 0.5, n))) * 1.0
    if rng.random() < 0.12:
        levels = np.log(levels.clip(min=0) + rng.uniform(0.01, 0.1) * levels.std() + 1e-6)
    if rng.random() < 0.12:
        levels *= np.where(
            rng.random(levels.shape) < 0.02 * rng.random(), rng.lognormal(0, 1.5, levels.shape), 1
        )
    return levels
