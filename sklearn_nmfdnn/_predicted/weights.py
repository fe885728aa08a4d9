"""The regressor's MLP, built from the rules and edges that were inferred.

Each likely regulator gets two hidden units, one for either side of its threshold, and each conjunction of
the rule gets one. The output weights are a ridge regression that shrinks a unit by how unlikely it is.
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
# The penalties among which each target's leave-one-out error chooses.
_PENALTIES = np.logspace(-3, 2, 11)
# The target's own level and the constant are hardly shrunk, as if they were this many times certain.
_FREE = 100.0
# The shares of the way to its rule that a usual step may leave a gene; uneven gaps choose among them.
_KEPT = np.array([0.02, 0.2, 0.4, 0.55, 0.7, 0.82, 0.92])


class Predicted(NamedTuple):
    layers: Layers
    kept: np.ndarray  # (targets,) the share of the way to its rule that a usual step leaves


def build_layers(inference: SeriesInference, z: np.ndarray, midpoints: np.ndarray) -> Predicted:
    """Return MLPs from ``z`` to the levels after a usual step. ``z`` is twice a level less its midpoint."""
    data, n_units = inference.model.data, 2 * _SLOTS + _TERMS
    n, kept = len(data.own), np.zeros(len(data.own))
    shapes = [(n, _SLOTS, n_units), (n, n_units), (n, n_units, 1), (n, 1)]
    layers = Layers(data.own.clip(min=0).repeat(_SLOTS).reshape(n, -1), *map(np.zeros, shapes))
    # The ridge explains the change, so the level itself passes through the first two units.
    has_own = data.own >= 0
    layers.first[has_own, 0, :2], layers.second[has_own, :2, 0] = [1, -1], [0.5, -0.5]
    layers.second_bias[has_own, 0] = midpoints[data.own[has_own]]
    for k, target in enumerate(inference.targets):
        alone = Layers._make(part[target, None] for part in layers)
        chances = _wire(alone, inference, k)
        kept[target] = _fit_outputs(alone, chances, data, target, z) * has_own[target]
    return Predicted(Layers(layers.inputs, *(part.astype(np.float32) for part in layers[1:])), kept)


def _wire(layers: Layers, inference: SeriesInference, k: int) -> np.ndarray:
    """Set the hidden layer of the k-th observed target in place, and return how likely each unit is."""
    (columns,), (first,), (bias,) = layers[:3]
    rivals, own = inference.rivals[k], inference.model.data.own[inference.targets[k]]
    best, edges = inference.posteriors[k].formulas.argmax(), inference.edges[k, : len(rivals.columns)]
    ranked = np.argsort(-(edges + rivals.reads[best]), kind="stable")
    places, chances = ranked[rivals.columns[ranked] != own][:_REGULATORS], np.zeros(len(bias))
    chances[:2] = _FREE * (own >= 0)
    for slot, place in enumerate(places, 1):
        columns[slot], first[slot, 2 * slot : 2 * slot + 2] = rivals.columns[place], [1, -1]
        chances[2 * slot : 2 * slot + 2] = edges[place]

    read, slot_of = sorted(inputs(rivals.formulas[best])), {place: j for j, place in enumerate(places, 1)}
    if 1 < len(read) <= _REGULATORS:
        on = truth_table(rivals.formulas[best], read)
        terms = [term for term in sorted([*cover(on, ~on), *cover(~on, on)], key=len) if len(term) > 1]
        for unit, term in enumerate(terms[:_TERMS], 2 * _SLOTS):
            for literal in term:
                first[slot_of.get(read[literal // 2 - 1], 0), unit] = -1 if literal & 1 else 1
            bias[unit], chances[unit] = 1.5 - len(term), edges[read].prod()
    return chances


def _fit_outputs(layers: Layers, chances: np.ndarray, data: Transitions, target: int, z: np.ndarray) -> float:
    """Add the target's change to its output layer in place, and return the share that a usual step leaves."""
    rows = ~np.isnan(data.y[:, target] + (data.now[:, target] if data.own[target] >= 0 else 0))
    if not rows.any():
        return 0.0
    (now,), (hidden,) = run(layers, select(layers.inputs, z))
    spread = np.sqrt(np.r_[chances, _FREE])
    design, change = np.c_[hidden, np.ones(len(z))][rows] * spread, (data.y[:, target] - now[:, 0])[rows]
    trials = _KEPT[len(_KEPT) // 2, None] if data.is_even else _KEPT
    errors, solutions = zip(
        *(_ridge(design * p[rows, None], change) for p in data.progress(trials)), strict=True
    )
    weights = solutions[np.argmin(errors)] * spread
    layers.second[0, :, 0] += weights[:-1]
    layers.second_bias[0] += weights[-1]
    if data.is_even:
        # Every rate then fits alike, and the slope on the target's own level tells it.
        return float(np.clip(1 + weights[0] - weights[1], _KEPT[0], _KEPT[-1]))
    return float(trials[np.argmin(errors)])


def _ridge(design: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the least leave-one-out error over the penalties, and the coefficients that have it."""
    squares, basis = np.linalg.eigh(design.T @ design)
    rotated, inverse = design @ basis, 1 / (squares[:, None].clip(min=0) + _PENALTIES)
    coefficients = (target @ rotated)[:, None] * inverse
    errors = np.square((target[:, None] - rotated @ coefficients) / (1 - rotated**2 @ inverse)).sum(axis=0)
    return errors.min(), basis @ coefficients[:, errors.argmin()]
