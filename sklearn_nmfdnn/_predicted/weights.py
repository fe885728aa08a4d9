"""The regressor's MLP, built from the rules and edges that were inferred.

Each likely regulator, and each conjunction of the rule, gets a ramp that saturates at both ends, which is
the difference of two hidden units. A ridge regression weighs the ramps, and shrinks the unlikely ones most.
"""

from typing import NamedTuple

import numpy as np

from .._common.blocks import Layers, run, select
from .._rules.formulas import inputs
from .._rules.inference import SeriesInference
from .._rules.minimise import cover, truth_table
from .._rules.transitions import Transitions

# A target's MLP reads its own level and this many regulators, and has up to this many conjunctions.
_REGULATORS, _TERMS = 8, 6
_SLOTS = 1 + _REGULATORS
# A regulator's ramp reaches this far to either side of its threshold, with low and high 1 away: it acts as a
# switch, or in proportion. Each target's held-out error chooses the reach, the penalty and the rate.
_REACHES, _PENALTIES = (0.45, 1.3), np.logspace(-3, 4, 15)
# The shares of the way to its rule that a usual step may leave a gene; only uneven gaps tell them apart.
_KEPT = np.array([0.02, 0.2, 0.4, 0.55, 0.7, 0.82, 0.92])
# A conjunction's ramp starts this far below a regulator's, if its other literals are fully met.
_JOINT_HEAD_START = 0.35
# The target's own level and the constant are hardly shrunk, as if they were this many times certain.
_FREE = 100.0
# The stretches of rows that are held out in turn, and the standard errors that tell two penalties apart.
_FOLDS, _CLEARLY = 5, 1.0


class Predicted(NamedTuple):
    layers: Layers
    kept: np.ndarray  # (targets,) the share of the way to its rule that a usual step leaves


def build_layers(inference: SeriesInference, z: np.ndarray, midpoints: np.ndarray) -> Predicted:
    """Return MLPs from ``z`` to the levels after a usual step. ``z`` is twice a level less its midpoint."""
    data, n_units = inference.model.data, 2 * (_SLOTS + _TERMS)
    n, kept = len(data.own), np.zeros(len(data.own))
    shapes = [(n, _SLOTS, n_units), (n, n_units), (n, n_units, 1), (n, 1)]
    layers = Layers(data.own.clip(min=0).repeat(_SLOTS).reshape(n, -1), *map(np.zeros, shapes))
    # The ridge explains the change, so the level itself passes through the first two units.
    has_own = data.own >= 0
    layers.first[has_own, 0, :2], layers.second[has_own, :2, 0] = [1, -1], [0.5, -0.5]
    layers.second_bias[has_own, 0] = midpoints[data.own[has_own]]
    for k, target in enumerate(inference.targets):
        trials = []
        for reach in _REACHES:
            alone = Layers._make(part[[target]] for part in layers)
            trials.append((*_fit_outputs(alone, _wire(alone, inference, k, reach), data, target, z), alone))
        _, kept[target], best = min(trials, key=lambda trial: trial[0])
        for part, (fitted,) in zip(layers, best, strict=True):
            part[target] = fitted
    return Predicted(Layers(layers.inputs, *(part.astype(np.float32) for part in layers[1:])), kept * has_own)


def _wire(layers: Layers, inference: SeriesInference, k: int, reach: float) -> np.ndarray:
    """Set the hidden layer of the k-th observed target in place, and return how likely each ramp is."""
    (columns,), (first,), (bias,) = layers[:3]
    ramps, ends, chances = first.reshape(_SLOTS, -1, 2), bias.reshape(-1, 2), np.zeros(len(bias) // 2)
    rivals, own = inference.rivals[k], inference.model.data.own[inference.targets[k]]
    best, edges = inference.posteriors[k].formulas.argmax(), inference.edges[k, : len(rivals.columns)]
    places = np.argsort(-(edges + rivals.reads[best]), kind="stable")[:_REGULATORS]
    chances[0] = _FREE * (own >= 0)
    for slot, place in enumerate(places, 1):
        columns[slot], chances[slot] = rivals.columns[place], edges[place]
        ramps[slot, slot], ends[slot] = 1, [reach, -reach]

    read, slot_of = sorted(inputs(rivals.formulas[best])), {place: j for j, place in enumerate(places, 1)}
    if 1 < len(read) <= _REGULATORS:
        on = truth_table(rivals.formulas[best], read)
        terms = [term for term in sorted([*cover(on, ~on), *cover(~on, on)], key=len) if len(term) > 1]
        for ramp, term in enumerate(terms[:_TERMS], _SLOTS):
            for literal in term:
                ramps[slot_of[read[literal // 2 - 1]], ramp] = -1 if literal & 1 else 1
            ends[ramp] = 1 - len(term) + np.array([reach + _JOINT_HEAD_START, -reach])
            chances[ramp] = edges[read].prod()
    return chances


def _fit_outputs(
    layers: Layers, chances: np.ndarray, data: Transitions, target: int, z: np.ndarray
) -> tuple[float, float]:
    """Add the target's change to its output layer in place. Return the error, and the share that is kept."""
    rows = ~np.isnan(data.y[:, target] + (data.now[:, target] if data.own[target] >= 0 else 0))
    if not rows.any():
        return 0.0, 0.0
    (now,), (hidden,) = run(layers, select(layers.inputs, z))
    spread, change = np.sqrt(np.r_[chances, _FREE]), (data.y[:, target] - now[:, 0])[rows]
    design = np.c_[hidden[:, ::2] - hidden[:, 1::2], np.ones(len(z))][rows] * spread
    trials = _KEPT[len(_KEPT) // 2, None] if data.is_even else _KEPT
    errors, solutions = zip(
        *(_ridge(design * p[rows, None], change) for p in data.progress(trials)), strict=True
    )
    weights = solutions[np.argmin(errors)] * spread
    layers.second[0, :, 0] += np.outer(weights[:-1], [1, -1]).ravel()
    layers.second_bias[0] += weights[-1]
    # With even gaps every rate fits alike, and the slope on the target's own level tells it.
    kept = 1 + 2 * weights[0] if data.is_even else trials[np.argmin(errors)]
    return min(errors), float(np.clip(kept, _KEPT[0], _KEPT[-1]))


def _ridge(design: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the least held-out error over the penalties, and the coefficients that have it.

    Stretches of rows are held out together, since the rows of a run share their errors.
    """
    table = np.c_[design, target]
    parts = np.array([part.T @ part for part in np.array_split(table, _FOLDS)])
    seen = parts.sum(axis=0) - np.r_[parts, np.zeros_like(parts[:1])]
    squares, basis = np.linalg.eigh(seen[:, :-1, :-1])
    solutions = basis @ (basis.mT @ seen[:, :-1, -1:] / (squares[..., None].clip(min=0) + _PENALTIES))
    rests = np.concatenate([solutions[:-1], -np.ones_like(solutions[:-1, :1])], axis=1)
    errors = (rests * (parts @ rests)).sum(axis=1)
    # The regulators were chosen with all rows in view, so a larger penalty wins unless it is clearly worse.
    losses = errors - errors[:, errors.sum(axis=0).argmin(), None]
    chosen = np.flatnonzero(losses.mean(axis=0) <= _CLEARLY * losses.std(axis=0) / np.sqrt(_FOLDS - 1))[-1]
    return errors.sum(axis=0).min(), solutions[-1, :, chosen]
