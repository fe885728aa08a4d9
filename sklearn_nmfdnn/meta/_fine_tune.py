"""Fine-tuning of predicted weights, which leaves them alone unless the data proves that it helps.

Free training on ten examples would destroy what the meta-model knows. So a share of the rows is held
out, the weights are pulled back towards the predicted ones, and a target takes its tuned weights only
if they are clearly better on the held-out rows. Spare units and inputs let it learn rules outside the prior.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from .._common.blocks import WEIGHTS, Layers, run, select
from ._adam import Adam
from ._descent import BITS, Criterion, Lesson, descend

# With fewer examples, too few are held out to show a gain; with a lower Brier score, there is none to show.
_MIN_EXAMPLES, _GOOD_ENOUGH = 40, 1e-3
# One example in this many is held out, and at most so many rows.
_HOLD_OUT_EVERY, _MAX_HELD_OUT = 4, 2048
# Tuned weights must beat the predicted ones by this many standard errors of the held-out Brier score.
_SIGNIFICANCE = 2.0
# A wrong bit costs 1. The like for levels is this many times their mean squared error.
_LARGE_ERROR = 4.0
# Random hidden units that are added, and inputs: one for so many rows, up to a limit.
_SPARE_UNITS, _ROWS_A_SPARE_INPUT, _MAX_SPARE_INPUTS = 32, 16, 40
# An epoch has about this many steps, with batches between these sizes.
_STEPS_AN_EPOCH, _MIN_BATCH, _MAX_BATCH = 16, 64, 512
_RATE = 0.02
# Each step moves the weights back by the step size times this over the examples, so the data takes over.
_ANCHOR = 30.0
# A target stops after one idle epoch for this many rows, within these limits: a parity shows late.
_ROWS_AN_IDLE_EPOCH, _MIN_PATIENCE, _MAX_PATIENCE = 50, 4, 25
# An epoch is idle unless it lowers the held-out Brier score by this share.
_PROGRESS = 0.01
# Rows that go through the networks at once, outside training.
_ROWS_AT_ONCE = 1024


class Tuned(NamedTuple):
    layers: Layers
    epochs: int


@torch.no_grad()
def fine_tune(predicted: Layers, batch: Lesson, allowed: Tensor, max_epochs: int) -> Tuned:
    """Tune each target's MLP on all rows. ``allowed`` marks the columns that it may read."""
    if not max_epochs:
        return Tuned(predicted, 0)
    examples = batch.weight.sum(1)
    residual = batch.y - _predict(predicted, batch.z, batch.loss)
    brier = (batch.weight * residual.square()).sum(1) / examples.clamp(min=1)
    (active,) = ((examples >= _MIN_EXAMPLES) & (brier > _GOOD_ENOUGH)).nonzero(as_tuple=True)
    if not len(active):
        return Tuned(predicted, 1)

    # The seed is fixed, as the rows and columns come in an order that depends on their contents alone.
    rng, n_rows = np.random.default_rng(0), len(batch.z)
    rows, held_out, kept = _hold_out(batch)
    # Inputs picked with the held-out rows in view would pass the test on those rows by luck.
    start, is_open = _add_spares(predicted, batch.z, allowed, kept * residual, rng)
    z, y = batch.z[rows], batch.y[:, rows]
    before = residual[:, rows].square()
    best = Layers(*(part.clone() for part in start))
    best_errors, record = before.clone(), torch.full_like(brier, torch.inf)
    idle = torch.zeros_like(brier)
    patience = np.clip(n_rows // _ROWS_AN_IDLE_EPOCH, _MIN_PATIENCE, _MAX_PATIENCE)
    size = int(np.clip(n_rows // _STEPS_AN_EPOCH, _MIN_BATCH, _MAX_BATCH))

    adam, epochs = Adam({name: getattr(start, name)[active] for name in WEIGHTS}), 0
    while len(active) and epochs < max_epochs:
        anchor = Layers(*(part[active] for part in start))
        lesson = batch._replace(y=batch.y[active], weight=kept[active])
        pull = _RATE * _ANCHOR / lesson.weight.sum(1).clamp(min=_ANCHOR)
        for _ in descend(adam, anchor.inputs, is_open[active], lesson, size, _RATE, rng):
            for name, value in adam.parameters.items():
                value.lerp_(getattr(anchor, name), pull.view(-1, *[1] * (value.ndim - 1)))
        epochs += 1
        errors = (y[active] - _predict(anchor._replace(**adam.parameters), z, batch.loss)).square()
        score = _mean(errors, held_out[active])
        better = score < _mean(best_errors[active], held_out[active])
        best_errors[active[better]] = errors[better]
        for name, value in adam.parameters.items():
            getattr(best, name)[active[better]] = value[better]
        idle[active] = torch.where(score < (1 - _PROGRESS) * record[active], 0, idle[active] + 1)
        record[active] = torch.minimum(record[active], score)
        goes_on = (idle[active] < patience) & (score > _GOOD_ENOUGH)
        active, adam = active[goes_on], adam.subset(goes_on)

    gains = (before - best_errors) / (1 if batch.loss is BITS else _LARGE_ERROR * brier[:, None])
    # The 1 keeps a few small gains, which happen to agree, from passing for certainty.
    accepted = (gains * held_out).sum(1) > _SIGNIFICANCE * (1 + (gains.square() * held_out).sum(1)).sqrt()
    if not accepted.any():
        return Tuned(predicted, epochs)
    for tuned, original in zip(best, start, strict=True):
        tuned[~accepted] = original[~accepted]
    # The spare units of the other targets have no say, and must not look as if they read anything.
    best.first[~accepted, :, -_SPARE_UNITS:] = 0
    return Tuned(best, epochs)


def _add_spares(
    layers: Layers, z: Tensor, allowed: Tensor, residual: Tensor, rng: np.random.Generator
) -> tuple[Layers, Tensor]:
    """Add the inputs that best match the residual, and units with no say yet. Mark the open slots."""
    n_slots = layers.inputs.shape[1]
    n_spare = min(max(z.shape[1] - n_slots, 0), len(z) // _ROWS_A_SPARE_INPUT, _MAX_SPARE_INPUTS)
    centred = z - z.mean(0)
    match = (residual @ centred).abs() / (centred.norm(dim=0) + 1)
    match = torch.where(allowed, match, -1.0).scatter_(1, layers.inputs, -2.0)
    inputs = torch.cat([layers.inputs, match.topk(n_spare).indices], 1)
    is_open = allowed.gather(1, inputs)[..., None]
    spare = z.new_tensor(rng.normal(0, inputs.shape[1] ** -0.5, (inputs.shape[1], _SPARE_UNITS)))
    first = torch.cat([pad(layers.first, (0, 0, 0, n_spare)), spare * is_open], 2)
    first_bias = pad(layers.first_bias, (0, _SPARE_UNITS))
    second = pad(layers.second, (0, 0, 0, _SPARE_UNITS))
    return Layers(inputs, first, first_bias, second, layers.second_bias), is_open


def _hold_out(batch: Lesson) -> tuple[Tensor, Tensor, Tensor]:
    """Return the held-out rows, how many examples each counts as, and the weight left to train on."""
    n_rows, n_columns = batch.z.shape
    turn = torch.arange(1, n_rows + 1, device=batch.z.device) % _HOLD_OUT_EVERY
    if n_columns <= math.log2(2 * n_rows) and _is_binary(batch.z):
        # Most possible rows have been seen, so new ones will be repeats: hold out a share of the repeats.
        taken = torch.minimum(((batch.weight + turn) / _HOLD_OUT_EVERY).floor(), batch.weight)
        counts = taken
    else:
        # A large weight is no further proof that a gain carries over to other rows.
        taken = batch.weight * (turn == 0)
        counts = taken * (taken > 0).sum(1, keepdim=True) / taken.sum(1, keepdim=True).clamp(min=1)
    rows = taken.any(0).nonzero()[:_MAX_HELD_OUT, 0]
    return rows, counts[:, rows], batch.weight.index_add(1, rows, taken[:, rows], alpha=-1)


def _is_binary(z: Tensor) -> bool:
    return all(len(column.unique()) <= 3 for column in z.T)  # the third value stands for a missing one


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum(1) / weight.sum(1).clamp(min=1)


def _predict(layers: Layers, z: Tensor, loss: Criterion) -> Tensor:
    pieces = [run(layers, select(layers.inputs, rows))[0] for rows in z.split(_ROWS_AT_ONCE)]
    return loss.link(torch.cat(pieces, 1)[..., 0])
