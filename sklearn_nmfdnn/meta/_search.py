"""A beam search for the candidate rules that the LSTM weighs.

A term is a conjunction of up to three literals, and a rule is an OR of terms. Each target is searched
twice: for rules that say when it is 1, and for rules that say when it is 0. With the rest of a rule
held fixed, the log likelihood is linear in where a new term holds, so one matrix product scores
every extension of a whole beam.

Literal ``2 * j`` is column j, ``2 * j + 1`` is its negation, and ``2 * columns`` always holds.
"""

from typing import NamedTuple

import torch
from torch import Tensor

# Longer conjunctions are found from the other side, as an OR of single literals.
TERM_LENGTH = 3
# The most terms in a rule; a hundred examples seldom show more.
RULE_LENGTH = 5
# Each of the first terms of a rule gets a fresh pool, grown on the rows that are still unexplained.
POOLS = 3
# Terms of each length in a pool, terms that are extended, and rules of each length that are kept.
# Doubling the three doubles the time and lowers the Brier score by about 1%.
TERMS_KEPT, TERM_BEAM, RULE_BEAM = 16, 12, 24
# The share of wrong labels that the search allows for. The LSTM infers the true share later.
SEARCH_NOISE = 0.02
# Terms still to come are expected to explain this share of the unexplained ones.
LEFT_TO_OTHERS = 0.5
# The score of what may not be chosen; finite, so that sums and differences stay numbers.
BARRED = -1e9


class Candidates(NamedTuple):
    """Rules for each search; the searches for "is 1" come first, then those for "is 0"."""

    terms: Tensor  # (searches, terms, TERM_LENGTH) literals; term 0 never holds
    rules: Tensor  # (searches, rules, RULE_LENGTH) indices of terms, padded with 0; rule 0 is empty
    valid: Tensor  # (searches, rules); False where a small problem has too few rules to fill the beam
    hits: Tensor  # (searches, rules) weight of the rows where the rule holds and should
    false_alarms: Tensor  # (searches, rules) weight of the rows where it holds and should not


def take(values: Tensor, index: Tensor) -> Tensor:
    """Return ``values[b, index[b]]`` for every b; far faster than ``gather`` on whole rows."""
    offsets = torch.arange(len(values), device=index.device) * values.shape[1]
    flat = (index.flatten(1) + offsets[:, None]).flatten()
    return values.flatten(0, 1).index_select(0, flat).view(*index.shape, *values.shape[2:])


def find_candidates(signs: Tensor, y: Tensor, weight: Tensor, allowed: Tensor) -> Candidates:
    """Search rules for every target.

    ``signs`` is (rows, columns) with values -1, 1 and 0 for missing; ``y`` and ``weight`` are
    (targets, rows); ``allowed`` is (targets, columns).
    """
    ones, zeros = torch.cat([y * weight, (1 - y) * weight]), torch.cat([(1 - y) * weight, y * weight])
    searches, (rows, columns) = len(ones), signs.shape
    grower = _TermGrower(signs, allowed.repeat(2, 1))
    literal_cost = (2 * allowed.sum(1, keepdim=True).clamp(min=1)).float().log().repeat(2, 1)

    terms = torch.full((searches, 1, TERM_LENGTH), 2 * columns, device=y.device)
    term_holds, term_prior = y.new_zeros(searches, 1, rows), y.new_full((searches, 1), BARRED)
    rules = terms.new_zeros(searches, 1, RULE_LENGTH)
    holds, prior, score = y.new_zeros(searches, 1, rows), y.new_zeros(searches, 1), y.new_zeros(searches, 1)
    found = [(rules, prior, holds)]
    for length in range(RULE_LENGTH):
        explained = (score.softmax(1)[:, None] @ holds)[:, 0]
        left_ones, left_zeros = (((1 - explained) * side).sum(1, keepdim=True) for side in (ones, zeros))
        rate = LEFT_TO_OTHERS * (left_ones + 0.5) / (left_ones + left_zeros + 1)
        if length < POOLS:
            otherwise = explained * (1 - SEARCH_NOISE) + (1 - explained) * rate
            new, new_holds, usable = grower.grow(ones, zeros, otherwise)
            size = (new < 2 * columns).sum(2)
            new_prior = torch.where(usable, torch.lgamma(size.float() + 1) - size * literal_cost, BARRED)
            terms, term_holds = torch.cat([terms, new], 1), torch.cat([term_holds, new_holds], 1)
            term_prior = torch.cat([term_prior, new_prior], 1)
            term_prior = term_prior.masked_fill(_repeats(terms, 2 * columns + 1), BARRED)

        gain = _gain(ones, zeros, rate, 1.0)[:, None]
        added = ((1 - holds) * gain) @ term_holds.mT
        score = added + ((holds * gain).sum(2) + prior)[:, :, None] + term_prior[:, None]
        # A term that explains no further row only crowds the beam.
        parent, term, score = _best(score.masked_fill_(added <= 1e-3, BARRED), 2 * RULE_BEAM)
        rules = take(rules, parent)
        rules[:, :, length] = term
        score, kept = _distinct(score, _repeats(rules, terms.shape[1]), RULE_BEAM)
        rules, parent, term = take(rules, kept), parent.gather(1, kept), term.gather(1, kept)
        holds = torch.maximum(take(holds, parent), take(term_holds, term))
        prior = torch.where(score > BARRED / 2, prior.gather(1, parent) + term_prior.gather(1, term), BARRED)
        found.append((rules, prior, holds))

    rules, prior, holds = (torch.cat(part, 1) for part in zip(*found, strict=True))
    hits, false_alarms = (holds @ torch.stack([ones, zeros], 2)).unbind(2)
    return Candidates(terms, rules, prior > BARRED / 2, hits, false_alarms)


class _TermGrower:
    """Grows terms one literal at a time, trying every column at each step."""

    def __init__(self, signs: Tensor, allowed: Tensor) -> None:
        self.signs = signs
        self.barred = BARRED * (~allowed).float()[:, None]
        both = torch.stack([1 + signs.T, 1 - signs.T], 1).flatten(0, 1) / 2
        self.literal_holds = torch.cat([both, torch.ones_like(both[:1])])

    def grow(self, ones: Tensor, zeros: Tensor, otherwise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the best terms of each length, where they hold, and whether they may be used."""
        searches, (rows, columns) = len(ones), self.signs.shape
        terms = torch.full((searches, 1, TERM_LENGTH), 2 * columns, device=ones.device)
        holds, usable = ones.new_ones(searches, 1, rows), ones.new_ones(searches, 1, dtype=torch.bool)
        found = []
        for length in range(TERM_LENGTH):
            terms, holds, usable = terms[:, :TERM_BEAM], holds[:, :TERM_BEAM], usable[:, :TERM_BEAM]
            # An unfinished term is scored as if a further, unknown literal held in half of its rows.
            gain = holds * _gain(ones, zeros, otherwise, 1.0 if length == TERM_LENGTH - 1 else 0.5)[:, None]
            contrast = gain @ self.signs
            score = contrast.abs().add_(torch.where(usable, gain.sum(2), BARRED)[:, :, None])
            score.add_(self.barred).scatter_(2, terms[:, :, :length] // 2, BARRED)
            parent, column, score = _best(score, 2 * TERMS_KEPT)
            negated = contrast.flatten(1).gather(1, parent * columns + column) < 0
            terms = take(terms, parent)
            terms[:, :, length] = 2 * column + negated
            score, kept = _distinct(score, _repeats(terms, 2 * columns + 1), TERMS_KEPT)
            terms, usable = take(terms, kept), score > BARRED / 2
            last = torch.nn.functional.embedding(terms[:, :, length], self.literal_holds)
            holds = take(holds, parent.gather(1, kept)) * last
            found.append((terms, holds, usable))
        terms, holds, usable = (torch.cat(part, 1) for part in zip(*found, strict=True))
        return terms, holds, usable


def _gain(ones: Tensor, zeros: Tensor, otherwise: Tensor, chance: float) -> Tensor:
    """Each row's log likelihood ratio if a term holds there with this chance."""
    with_term = chance * (1 - SEARCH_NOISE) + (1 - chance) * otherwise
    return ones * (with_term / otherwise).log() + zeros * ((1 - with_term) / (1 - otherwise)).log()


def _best(score: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the two indices and the score of the best entries of each matrix, best first."""
    # The best entries lie in the columns with the best maxima, and a maximum is far cheaper than a top-k.
    columns = score.amax(1).topk(min(count, score.shape[2]), sorted=False).indices
    near = score.gather(2, columns[:, None].expand(-1, score.shape[1], -1)).flatten(1)
    best, place = near.topk(min(count, near.shape[1]))
    return place // columns.shape[1], columns.gather(1, place % columns.shape[1]), best


def _repeats(sets: Tensor, base: int) -> Tensor:
    """Mark each set of integers below ``base`` that equals an earlier one of its search."""
    powers = base ** torch.arange(sets.shape[2], device=sets.device)
    keys, order = (sets.sort(2).values * powers).sum(2).sort(dim=1, stable=True)
    same = torch.nn.functional.pad(keys[:, 1:] == keys[:, :-1], (1, 0))
    return torch.empty_like(same).scatter_(1, order, same)


def _distinct(score: Tensor, repeats: Tensor, count: int) -> tuple[Tensor, Tensor]:
    return score.masked_fill(repeats, BARRED).topk(min(count, score.shape[1]))
