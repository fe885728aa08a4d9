"""The default meta-model: one LSTM cell, shared by all hidden units, that predicts their weights.

It runs a few rounds. Each round decodes the weights of every target's small MLP and a prior over the
candidate rules. The next round reads how that MLP fits the examples, and the posterior under that prior.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from .._common.blocks import Layers, run, select
from ._cells import Parameters, dense, lstm_step, squash
from ._examples import Examples
from ._layout import GROUP_SIZE, MAX_ROWS
from ._units import Batch, Units, shortlist_units

# How far an LSTM output of 1 moves the weight of a rule feature; some features run into the hundreds.
_PRIOR_STEP = 0.2
# The logit that a certain unit starts training with, and that an LSTM output of 1 adds to it.
_CERTAIN = 6.0
# Posterior masses are told apart down to this, near 0 and near 1.
_SMALLEST_MASS = 1e-4
# A floor on log probabilities: denormal numbers are slow.
_NEGLIGIBLE = -25.0


def batches(examples: Examples, device: torch.device | str) -> Iterator[Batch]:
    """Split the targets into even groups."""
    z, continuous = (torch.as_tensor(part, device=device) for part in (examples.z, examples.continuous))
    n_targets, by_target = len(examples.y), (examples.y, examples.weight, examples.allowed, examples.partners)
    for group in np.array_split(np.arange(n_targets), -(-n_targets // GROUP_SIZE)):
        y, weight, allowed, partners = (torch.as_tensor(part[group], device=device) for part in by_target)
        yield Batch(z, y, weight, allowed, partners, continuous, n_targets)


def _sample(batch: Batch) -> Batch:
    """Keep no more examples than training had. Rows are in hash order, so the first are a fair sample."""
    rows = batch.weight.any(0).byte().argsort(descending=True, stable=True)[:MAX_ROWS]
    weight = batch.weight[:, rows]
    weight = weight * (MAX_ROWS / weight.sum(1, keepdim=True).clamp(min=MAX_ROWS))
    return batch._replace(z=batch.z[rows], y=batch.y[:, rows], weight=weight)


def predict_weights(parameters: Parameters, config: Mapping[str, Any], batch: Batch) -> tuple[Layers, Tensor]:
    """Return one small MLP for each target of the batch, and the chance that its rule uses each input."""
    with torch.no_grad():
        batch = _sample(batch)
        seen = shortlist_units(batch, config["inputs"], config["terms"])
    selected, present = select(seen.inputs, batch.z), seen.direction.abs()[..., None]
    described = dense(parameters, "read_unit", seen.unit_features)
    h = c = torch.zeros_like(described)
    logit, second = torch.zeros_like(batch.y), torch.zeros_like(seen.direction)
    rule_logits = seen.rule_prior
    for done in range(config["rounds"]):
        belief = _read_posterior(seen, rule_logits)
        unit_fit, target_fit = _fit_features(seen, batch, logit, second)
        x = described + dense(parameters, "read_feedback", belief.of_units, unit_fit)
        if done:
            x = x + dense(parameters, "neighbours", *(seen.links @ h).chunk(2, 1))
        of_target = torch.cat([seen.target_features, belief.of_target, target_fit], 1)
        context = _pool(parameters, x.relu() * present + h, belief.mass, of_target)

        h, c = lstm_step(
            parameters, "lstm", (x + dense(parameters, "to_units", context)[:, None]).relu(), h, c
        )
        h = h * present

        unit_says, target_says = (
            dense(parameters, "decode_unit", h),
            dense(parameters, "decode_target", context),
        )
        layers = _decode(seen, unit_says[..., 1:], target_says[:, -1:], belief)
        if done + 1 < config["rounds"]:
            rule_logits = _reweigh(seen, unit_says[..., 0], target_says[:, :-1])
            with torch.no_grad():
                logit, second = run(layers, selected)[0][..., 0], layers.second[..., 0].detach()
    return layers, belief.mass[:, : seen.inputs.shape[1]]


class _Belief(NamedTuple):
    """What a posterior over the candidate rules says."""

    mass: Tensor  # (targets, units) the chance that the rule uses the unit
    effect: Tensor  # (targets, units) an input's expected effect on the target
    of_units: Tensor
    of_target: Tensor


def _read_posterior(seen: Units, rule_logits: Tensor) -> _Belief:
    n_slots, n_units = seen.inputs.shape[1], seen.direction.shape[1]
    evidence = rule_logits.logsumexp(1, keepdim=True)
    posterior = (rule_logits - evidence).clamp(min=_NEGLIGIBLE).exp()[:, None]
    mass, effect, alone = (posterior @ seen.membership)[:, 0].split([n_units, n_slots, n_slots], 1)
    effect, alone = (pad(part, (0, n_units - n_slots)) for part in (effect, alone))
    low, high = mass + _SMALLEST_MASS, (1 - mass).clamp(min=0) + _SMALLEST_MASS
    of_units = torch.stack([mass, low.log() / 4 + 1, high.log() / 4, low.sqrt(), 2 * effect, alone], 2)
    of_target = squash(torch.cat([(posterior @ seen.rule_features)[:, 0], evidence / 2], 1))
    return _Belief(mass, effect, of_units, of_target)


def _reweigh(seen: Units, of_units: Tensor, of_features: Tensor) -> Tensor:
    """Return the rules' log posterior, given what the LSTM adds for each unit and each rule feature."""
    by_units = of_units[:, None] @ seen.membership[..., : of_units.shape[1]].mT
    return seen.rule_prior + (by_units + _PRIOR_STEP * of_features[:, None] @ seen.rule_features.mT)[:, 0]


def _pool(parameters: Parameters, units: Tensor, mass: Tensor, of_target: Tensor) -> Tensor:
    """Sum up what the units of each target have in common, and then the targets of the system."""
    pooled = units.mean(1), units.max(1).values, (mass[:, None] @ units)[:, 0] / 2
    target = dense(parameters, "read_target", of_target, *pooled).relu()
    system = dense(parameters, "to_system", target).relu().mean(0).expand(len(target), -1)
    return target + dense(parameters, "context", target, system).relu()


def _decode(seen: Units, outputs: Tensor, bias: Tensor, belief: _Belief) -> Layers:
    """Turn the LSTM's outputs into weights. Zero outputs give exact conjunctions, weighed by their mass."""
    free, by_mass, by_effect, offset = outputs[..., :4].unbind(2)
    strictness = 1 + outputs[..., None, 4:] / 2
    # A unit is relu(1 - Σ strictness × [literal fails]), and a literal fails by (1 - sign × z) / 2.
    first = (strictness @ seen.literals)[:, :, 0] / 2
    in_unit = seen.literals.abs().sum(3)
    first_bias = 1 - (strictness[:, :, 0] * in_unit).sum(2) / 2
    size = in_unit.sum(2)
    certainty = belief.mass * (by_mass + (size > 1)) + belief.effect * (1 + by_effect)
    second = seen.direction * (free + _CERTAIN * certainty)
    second_bias = bias - (second * (0.5**size + offset / 4)).sum(1, keepdim=True)
    return Layers(seen.inputs, first.mT, first_bias, second[..., None], second_bias)


def _fit_features(seen: Units, batch: Batch, logit: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Describe the fit so far: the gradient and Newton step of each output weight, and the errors."""
    p = logit.sigmoid()
    residual, curvature = batch.weight * (batch.y - p), batch.weight * p * (1 - p)
    gradient = (residual[:, None] @ seen.centred)[:, 0] * seen.direction
    hessian = (curvature[:, None] @ seen.centred.square())[:, 0]
    squared = (residual * (batch.y - p)).sum(1)
    of_target = [
        squash(residual.sum(1) / (curvature.sum(1) + 1)),
        squared.log1p(),
        (curvature.sum(1) + 0.1).log() - (squared + 0.1).log(),
    ]
    of_units = torch.stack([second * seen.direction, gradient, gradient / (hessian + 0.25), hessian], 2)
    return squash(of_units), torch.stack(of_target, 1)
