"""What the LSTM reads: a shortlist of hidden units for each target, and exact counts about them.

A unit is one input, turned so that it agrees with the target, or one conjunction from the search.
Nothing here is learned.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from .._common.blocks import select
from ._candidates import CandidateRules, log_evidence
from ._cells import squash
from ._search import BARRED, TERM_LENGTH, find_candidates, take

# The first five rule features weighed by these give a rule's log posterior before the LSTM has a say.
_FIRST_GUESS = (0.8, 0.2, 0.0, 0.0, 1.0)
# Units are shortlisted under a flatter posterior, since the LSTM may favour other rules than we do.
_SHORTLIST_TEMPERATURE = 1.5
# An input's evidence on its own counts this much on the shortlist, beside the rules that use it.
_SINGLE_INPUT_SHARE = 0.5


class Batch(NamedTuple):
    """A group of targets of one system."""

    z: Tensor  # (rows, columns)
    y: Tensor  # (targets, rows)
    weight: Tensor  # (targets, rows)
    allowed: Tensor  # (targets, columns)
    partners: Tensor  # (targets, columns)
    continuous: Tensor  # (columns,)
    n_variables: int  # targets in the whole system


class Units(NamedTuple):
    """Every tensor starts with the axis of targets. Units are the inputs first, then the terms."""

    inputs: Tensor  # (slots,) shortlisted columns
    literals: Tensor  # (units, TERM_LENGTH, slots) +1 or -1 at the slot of each of a unit's literals
    direction: Tensor  # (units,) +1 if the unit speaks for 1, -1 if for 0, and 0 if it is padding
    centred: Tensor  # (rows, units) where each unit holds, less its mean
    links: Tensor  # (2 * units, units) averages over units that share inputs, then over look-alikes
    unit_features: Tensor  # (units, UNIT_FEATURES)
    target_features: Tensor  # (TARGET_FEATURES,)
    rule_features: Tensor  # (rules, RULE_FEATURES)
    rule_prior: Tensor  # (rules,) log posterior at first guess
    membership: Tensor  # (rules, units + 2 * slots) uses the unit; effect of the input; has it as a term


def shortlist_units(batch: Batch, n_inputs: int, n_terms: int) -> Units:
    """Search for rules, shortlist ``n_inputs`` inputs and ``n_terms`` conjunctions, and describe them."""
    signs = torch.where(batch.continuous, batch.z.sign(), batch.z)
    ones, zeros = batch.y * batch.weight, (1 - batch.y) * batch.weight
    totals = torch.stack([ones.sum(1), zeros.sum(1)], 1)
    rules = CandidateRules(find_candidates(signs, batch.y, batch.weight, batch.allowed), signs.shape[1])
    features = rules.describe(totals, batch.allowed.sum(1))
    prior = (
        features[:, :, : len(_FIRST_GUESS)] @ signs.new_tensor(_FIRST_GUESS) + BARRED * (~rules.valid).float()
    )
    term_mass, column_mass = rules.masses((prior / _SHORTLIST_TEMPERATURE).softmax(1))

    counts = _contingency(torch.stack([ones, zeros], 1) @ (1 + signs) / 2, totals)
    alone = _dependence(counts).masked_fill(~batch.allowed, BARRED).softmax(1)
    rank = torch.where(batch.allowed, column_mass + _SINGLE_INPUT_SHARE * alone + batch.partners, -1.0)
    rank, inputs = rank.topk(min(n_inputs, rank.shape[1]))
    counts = take(counts, inputs)
    turn = 1 - 2 * (counts[..., 0] * counts[..., 3] < counts[..., 1] * counts[..., 2]).float()
    turn = turn * (rank >= 0)

    # (targets, terms, TERM_LENGTH): each literal's slot, or one past the last if it has none.
    n_slots = inputs.shape[1]
    slot_of = inputs.new_full((len(inputs), signs.shape[1] + 1), n_slots)
    slot_of.scatter_(1, inputs, torch.arange(n_slots, device=inputs.device).expand_as(inputs))
    slots = take(slot_of, rules.columns)
    eligible = (rules.size > 1) & ((slots < n_slots).sum(2) == rules.size)
    mass, terms = torch.where(eligible, term_mass, 0.0).topk(min(n_terms, eligible.shape[1]))
    side = rules.side.gather(1, terms) * (mass > 0)
    literals = torch.cat(
        [
            pad(turn.diag_embed()[:, :, None], (0, 0, 0, TERM_LENGTH - 1)),
            one_hot(take(slots, terms), n_slots + 1)[..., :-1]
            * (take(rules.sign, terms) * side.abs()[..., None])[..., None],
        ],
        1,
    )
    direction = torch.cat([turn.abs(), side], 1)
    membership = rules.membership(slots, terms, turn, side)

    wiring = literals.sum(2)
    size = wiring.abs().sum(2)
    holds = ((select(inputs, signs) @ wiring.mT - size[:, None]) / 2 + 1).clamp(min=0)
    holds = holds * direction.abs()[:, None]
    n = totals.sum(1, keepdim=True).clamp(min=1)
    centred = holds - batch.weight[:, None] @ holds / n[..., None]
    links, look_alikes = _links(wiring, centred, batch.weight)
    counts = _contingency(torch.stack([ones, zeros], 1) @ holds, totals)
    counts = torch.where(direction[..., None] < 0, counts[..., [1, 0, 3, 2]], counts)
    others = (column_mass.sum(0) - column_mass).gather(1, inputs).clamp(min=0)
    described = [
        *(counts.log1p() / 2).unbind(2),
        *(2 * counts / n[..., None]).unbind(2),
        *(-counts[..., 1:3]).exp().unbind(2),
        squash(_dependence(counts)) / 2,
        direction,
        *(size == length for length in range(1, TERM_LENGTH + 1)),
        direction * wiring.sum(2),
        (wiring.abs() @ others.log1p()[..., None])[..., 0] / size.clamp(min=1),
        (wiring.abs() @ batch.continuous[inputs][..., None].float())[..., 0] / size.clamp(min=1),
        look_alikes.log1p(),
        4 * (batch.weight[:, None] @ (holds * (1 - holds)))[:, 0] / n,
        (wiring @ batch.partners.gather(1, inputs)[..., None].float())[..., 0] * direction,
    ]
    target_features = _describe_targets(batch, signs, totals)
    unit_features = torch.stack(described, 2)
    return Units(
        inputs,
        literals,
        direction,
        centred,
        links,
        unit_features,
        target_features,
        features,
        prior,
        membership,
    )


def _contingency(where_holds: Tensor, totals: Tensor) -> Tensor:
    """From the ones and zeros where a unit holds, (targets, 2, units), add those where it does not."""
    return torch.cat([where_holds, totals[..., None] - where_holds], 1).clamp(min=0).mT


def _dependence(counts: Tensor) -> Tensor:
    """Return the log Bayes factor of "the target depends on this unit"."""
    a, b, c, d = counts.unbind(2)
    return log_evidence(a, b) + log_evidence(c, d) - log_evidence((a + c)[:, :1], (b + d)[:, :1])


def _links(wiring: Tensor, centred: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return the two averages over a unit's neighbours, and how many units look like it on the data."""
    covariance = (centred * weight[..., None]).mT @ centred
    variance = covariance.diagonal(dim1=1, dim2=2) + 0.01
    alike = (covariance.square() / (variance[:, None] * variance[..., None])).square()
    shared = wiring.abs() @ wiring.abs().mT
    links = torch.stack([shared, alike], 1) * (
        1 - torch.eye(wiring.shape[1], dtype=wiring.dtype, device=wiring.device)
    )
    total = links.sum(3, keepdim=True)
    return (links / (total + 0.5)).flatten(1, 2), total[:, 1, :, 0]


def _describe_targets(batch: Batch, signs: Tensor, totals: Tensor) -> Tensor:
    n = totals.sum(1)
    agreement = ((batch.partners.float() @ signs.T) * batch.weight * (2 * batch.y - 1)).sum(1)
    shared = [math.log(signs.shape[1] / batch.n_variables) / 2, math.log(len(n)) / 2 - 1]
    features = [
        n.log1p() - 3.5,
        (batch.weight > 0).float().sum(1).log1p() - n.log1p(),
        batch.allowed.float().sum(1).log1p() / 2 - 2,
        ((totals[:, 0] + 0.5) / (totals[:, 1] + 0.5)).log() / 2,
        totals.amin(1).log1p() / 2,
        (batch.weight @ signs).abs().mean(1) / n.clamp(min=1) * 3,
        *(torch.full_like(n, value) for value in shared),
        2 * agreement / n.clamp(min=1) - 1,
        ((n - agreement).clamp(min=0) / 2).log1p() - 1,
    ]
    return torch.stack(features, 1)
