"""The search's candidate rules, described by the features from which their posterior is made."""

import math

import torch
from torch import Tensor

from ._search import RULE_LENGTH, TERM_LENGTH, Candidates, take

# A Beta prior on the share of wrong labels: most systems have none, and a few have a tenth.
_NOISE_PRIOR = (0.2, 8.0)


class CandidateRules:
    """The candidates of both searches, joined along one axis of terms and one of rules for each target."""

    def __init__(self, found: Candidates, n_columns: int) -> None:
        def join(both: Tensor) -> Tensor:
            return torch.cat(both.chunk(2), 1)

        side = torch.ones_like(found.hits[:, :1])
        side[len(side) // 2 :] = -1
        literals, self.n_columns = join(found.terms), n_columns
        self.columns = literals // 2
        self.sign = (1 - 2 * (literals % 2)).float() * (self.columns < n_columns)
        self.size = self.sign.abs().sum(2)
        self.side = join(side.expand(-1, found.terms.shape[1]))
        self.terms = join(found.rules + (side[..., None] < 0) * found.terms.shape[1])
        self.rule_side = join(side.expand_as(found.hits))
        self.valid, self.hits, self.false_alarms = map(join, (found.valid, found.hits, found.false_alarms))
        self.sizes = take(self.size, self.terms)
        # On uniform inputs, the chance that each term fails, and that all of a rule's terms do.
        self.term_fails = torch.where(self.sizes > 0, 1 - 0.5**self.sizes, 1.0)
        self.fails = self.term_fails.prod(2)

    def describe(self, totals: Tensor, n_allowed: Tensor) -> Tensor:
        """Return the features of which a rule's log posterior is a weighted sum."""
        n, side = totals.sum(1, keepdim=True), self.rule_side
        misses = (torch.where(side > 0, totals[:, :1], totals[:, 1:]) - self.hits).clamp(min=0)
        errors = misses + self.false_alarms
        passes = (n - errors - self.hits).clamp(min=0)
        lawless = log_evidence(totals[:, :1], totals[:, 1:])
        n_terms, n_literals = (self.sizes > 0).sum(2), self.sizes.sum(2)
        orderings = torch.lgamma(self.sizes + 1).sum(2) + torch.lgamma(n_terms.float() + 1)
        mixed = (n_terms > 1) & (n_literals > n_terms)
        features = [
            log_evidence(errors, self.hits + passes, *_NOISE_PRIOR) - lawless,
            log_evidence(self.hits, self.false_alarms) + log_evidence(misses, passes) - lawless,
            misses.log1p(),
            self.false_alarms.log1p(),
            orderings - n_literals * (1 + (2 * n_allowed[:, None] + 1).float().log()),
            errors,
            n_literals,
            side * take(self.sign.sum(2), self.terms).sum(2),
            side,
            side * (1 - 2 * self.fails),
            mixed,
            mixed * side,
            *(n_terms == length for length in range(RULE_LENGTH + 1)),
        ]
        return torch.stack(features, 2)

    def masses(self, posterior: Tensor) -> tuple[Tensor, Tensor]:
        """Return how much of the posterior each term has, and each column."""
        shares = posterior.repeat_interleave(RULE_LENGTH, 1)
        of_terms = torch.zeros_like(self.size).scatter_add_(1, self.terms.flatten(1), shares)
        of_columns = of_terms.new_zeros(len(of_terms), self.n_columns + 1)
        of_columns.scatter_add_(1, self.columns.flatten(1), of_terms.repeat_interleave(TERM_LENGTH, 1))
        return of_terms, of_columns[:, :-1].clamp(max=1)

    def membership(self, slots: Tensor, terms: Tensor, turn: Tensor, side: Tensor) -> Tensor:
        """Return, for each rule, the units that it uses, each input's effect, and its one-input terms."""
        n_slots, n_terms = turn.shape[1], terms.shape[1]
        places = take(slots, self.terms).flatten(2)

        def by_slot(values: Tensor) -> Tensor:
            total = values.new_zeros(*places.shape[:2], n_slots + 1)
            return total.scatter_add_(2, places, values.flatten(2))[..., :-1]

        pull = take(self.sign * self.side[..., None], self.terms)
        # On uniform inputs, the chance that a literal decides the rule.
        decides = 2 * (1 - self.term_fails) * self.fails[..., None] / self.term_fails
        unit_of = torch.full_like(slots[..., 0], n_terms)
        unit_of.scatter_(1, terms, torch.arange(n_terms, device=terms.device).expand_as(terms))
        has_term = pull.new_zeros(*places.shape[:2], n_terms + 1).scatter_(2, take(unit_of, self.terms), 1.0)
        parts = [
            by_slot(pull.abs()).clamp(max=1),
            has_term[..., :-1] * side.abs()[:, None],
            by_slot(pull * decides[..., None]) * turn[:, None],
            by_slot(pull * (self.sizes == 1)[..., None]) * turn[:, None],
        ]
        return torch.cat(parts, 2)


def log_evidence(ones: Tensor, zeros: Tensor, a: float = 0.5, b: float = 0.5) -> Tensor:
    """Return the log probability of these counts under a rate drawn from Beta(a, b)."""
    normaliser = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return torch.lgamma(ones + a) + torch.lgamma(zeros + b) - torch.lgamma(ones + zeros + a + b) - normaliser
