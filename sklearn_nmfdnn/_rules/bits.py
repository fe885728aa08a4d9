"""Observation models for bits: a gene that differs from its rule follows it with some chance a step.

    P(next = 1) = slip + (1 - 2 slip) (now + chance (rule - now))

With a chance of 1 the updates are synchronous. The slips are either exceptions to the rule, or bits that
were misread, in which case the inputs are misread as often.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, expit, logit

from .formulas import Formula, Values, inputs
from .search import linear_scorer
from .transitions import Transitions


class Noise(NamedTuple):
    chance: float
    slip: float
    misread: bool
    share: float  # its prior


_SYNCHRONOUS = [
    *(Noise(1, slip, False, share) for slip, share in [(0.002, 0.25), (0.02, 0.06), (0.05, 0.05)]),
    *(Noise(1, slip, False, 0.04) for slip in (0.09, 0.14, 0.2)),
    *(Noise(1, slip, True, share) for slip, share in [(0.02, 0.06), (0.05, 0.06), (0.1, 0.05)]),
]
_ASYNCHRONOUS = [
    Noise(chance, slip, misread, share / 6)
    for chance, (slip, misread, share) in product(
        (0.08, 0.16, 0.27, 0.42, 0.6, 0.8), [(0.002, False, 0.35), (0.02, True, 0.2), (0.06, True, 0.1)]
    )
]
# The prior of a coin, of a coin for each last value of the target, and of an arbitrary function.
_WITHOUT_RULE = [0.15, 0.15, 0.05]
# The search is linear in a rule's value, and so takes the best of these few chances and slips.
_SEARCHED = {"synchronous": [(1, 0.002), (1, 0.05), (1, 0.16)], "asynchronous": [(0.25, 0.01), (0.65, 0.03)]}

# The rate of misreading at which targets tell each other which inputs they doubt.
_USUAL_SLIP = np.float32(0.05)


class Bits:
    """Synchronous or asynchronous bits. Between two samples, a gene reads its inputs ``lead`` of the way."""

    def __init__(self, data: Transitions, name: str, lead: float = 0.0) -> None:
        self.data, self.name, self.inputs = data, name, data.shifted(lead).T.astype(np.float32)
        self.kinds = _SYNCHRONOUS if name == "synchronous" else _ASYNCHRONOUS
        self.shares = np.array([*(kind.share for kind in self.kinds), *_WITHOUT_RULE])
        flips, stays = (data.weight @ (data.y == side).sum(axis=1) for side in (1 - data.now, data.now))
        self.flip_rate = (flips + 0.5) / (flips + stays + 1)

    def likelihood(self, target: int, columns: np.ndarray, held: np.ndarray) -> _BitLikelihood:
        """See :class:`Observation`."""
        return _BitLikelihood(self, target, columns, held)


class _BitLikelihood:
    def __init__(self, model: Bits, target: int, columns: np.ndarray, held: np.ndarray) -> None:
        data, self._kinds, self._flip_rate = model.data, model.kinds, model.flip_rate
        self._is_seen = rows = ~np.isnan(data.y[:, target])
        self._y, self._now = (part[rows, target].astype(np.float32) for part in (data.y, data.now))
        self._gap, self._weight = data.gap[rows], data.weight[rows].astype(np.float32)
        self._inputs, self._held = model.inputs[columns][:, rows], held[:, rows]
        self._inputs[columns == data.own[target]] = self._now
        self.values = self._misread(np.float32(0))

        self.changes = (self._now == 1 - self._y) | (data.own[target] < 0)
        # An asynchronous gene that stays may just not have had its turn.
        is_telling = self.changes | np.isinf(self._gap) | (model.name == "synchronous")
        self.shown = np.where(is_telling, self._y, np.nan)
        chance, slip = np.array(_SEARCHED[model.name], np.float32).T[:, :, None]
        if_false, if_true = (self._weight * np.log(self._observe(rule, chance, slip, 0)) for rule in (0, 1))
        self.of_edits = linear_scorer(self.values, if_false, if_true)

    def _misread(self, rate: np.ndarray | np.float32) -> Values:
        read = rate + (1 - 2 * rate) * np.where(np.isnan(self._inputs), np.float32(0.5), self._inputs)
        return Values(np.concatenate([read, self._held]))

    def _observe(self, rule: np.ndarray | int, chance: np.ndarray, slip: Any, misread: Any) -> np.ndarray:
        """Return the probability of each observed bit."""
        now = slip * misread + (1 - 2 * slip * misread) * np.where(np.isnan(self._now), 0.5, self._now)
        chance, turn = 1 - (1 - chance) ** self._gap.astype(np.float32), (2 * self._y - 1) * (1 - 2 * slip)
        return (0.5 + turn * (now - chance * now - 0.5)) + turn * chance * rule

    def of_formulas(self, formulas: list[Formula], doubts: np.ndarray | None = None) -> np.ndarray:
        """``doubts``, (inputs, rows of X), add to the log odds that an input was misread."""
        chance, slip, misread, _ = np.array(self._kinds, np.float32).T[:, :, None]
        rates, which = np.unique(slip * misread, return_inverse=True)
        if doubts is not None:
            rates = expit(logit(rates)[:, None, None] + doubts[:, self._is_seen])
        rule = np.stack(
            [(self._misread(rate) if rate.any() else self.values).of(formulas) for rate in rates], 1
        )
        return np.log(self._observe(rule[:, which.ravel()], chance, slip, misread)) @ self._weight

    def doubts(self, formulas: list[Formula], chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs that these formulas read, and what they add to the log odds of a misreading."""
        places = np.array(sorted(frozenset().union(*map(inputs, formulas))), int)
        values, one = self._misread(_USUAL_SLIP), np.ones(1)
        usual = self._observe(values.of(formulas), one, _USUAL_SLIP, 1)[:, None]
        low, high = (
            self._observe(end, one, _USUAL_SLIP, 1) / usual - 1 for end in values.ends(formulas, places)
        )
        if_low, if_high = (np.log1p(np.tensordot(chances, ratio, 1)) for ratio in (low, high))
        doubts = np.zeros((len(places), len(self._is_seen)), np.float32)
        doubts[:, self._is_seen] = np.nan_to_num((if_low - if_high) * (2 * self._inputs[places] - 1))
        return places, doubts

    def without_rule(self) -> np.ndarray:
        y, weight, n_inputs = self._y, self._weight, len(self._inputs)
        last = np.nan_to_num(self._now, nan=2)
        up, down, unknown = (_log_coin(y, weight * (last == value)) for value in range(3))
        # The rules share their noise with the other targets, so a coin may share its rate of flips too.
        usual = (weight * (last < 2)) @ np.log(np.where(last == y, 1 - self._flip_rate, self._flip_rate))
        slow = unknown + np.logaddexp(up + down, usual) - np.log(2)
        # A run that repeats its states tells an arbitrary function nothing new, and so no rule either.
        outcomes = set(zip(map(np.ndarray.tobytes, self._inputs.T), y.tolist(), strict=True))
        unseen, arbitrary = 1 - len(outcomes) * 0.5**n_inputs, -np.inf
        if len(dict(outcomes)) == len(outcomes) and unseen > 0:
            # It hides its regulators only where a state's neighbours, one input away, are all unseen.
            distinct = np.array([value for _, value in outcomes])
            arbitrary = _log_coin(distinct, np.ones_like(distinct)) + n_inputs * np.log(unseen)
        return np.array([_log_coin(y, weight), slow, arbitrary])


def _log_coin(y: np.ndarray, weight: np.ndarray) -> float:
    return betaln(weight @ y + 0.5, weight @ (1 - y) + 0.5) - betaln(0.5, 0.5)
