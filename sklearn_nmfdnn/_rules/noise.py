"""The likelihood of a target's observations, under each way in which they may have come about.

The target may follow a rule but for some exceptions; or follow it exactly while every measured bit,
inputs included, is sometimes wrong; or follow no short rule at all.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit, logit

from .formulas import to_rows

EXCEPTION_RATES = np.array([0.002, 0.02, 0.05, 0.09, 0.14, 0.2])
MISREAD_RATES = np.array([0.02, 0.05, 0.1])
# The prior of each of those rates, and then of a coin, a slow coin and an arbitrary function.
PRIOR_SHARES = np.array([0.25, 0.06, 0.05, 0.04, 0.04, 0.04, 0.06, 0.06, 0.05, 0.15, 0.15, 0.05])


def with_exceptions(errors: np.ndarray, n_rows: int, open_rows: np.ndarray | int = 0) -> np.ndarray:
    """Return the log likelihood of formulas at each rate of exceptions. An open row is a fair coin."""
    counts = np.stack(np.broadcast_arrays(errors, n_rows - errors - open_rows, open_rows), axis=1)
    return counts @ np.log([EXCEPTION_RATES, 1 - EXCEPTION_RATES, np.full_like(EXCEPTION_RATES, 0.5)])


class Outcomes(NamedTuple):
    """How formulas fare on each row, as integers with a bit a row."""

    n_rows: int
    wrong: list[int]
    open: list[int]  # rows where the formula's value hangs on a missing input
    # For each pair of a formula and one of its inputs: the rows where flipping the input flips the formula.
    pivotal: list[int]
    pivot_formula: np.ndarray
    pivot_input: np.ndarray


class Misreading:
    """Formulas whose value is off whenever a pivotal input was misread. Arrays lead with the rate."""

    def __init__(self, outcomes: Outcomes, doubt: np.ndarray | None = None) -> None:
        """``doubt``, (rates, inputs, rows), is what other targets add to the log odds of a misreading."""
        self._outcomes, self._rates = outcomes, MISREAD_RATES.astype(np.float32)[:, None, None]
        self._wrong, is_open, self._pivotal = (to_rows(bits, outcomes.n_rows) for bits in outcomes[1:4])
        misread = self._rates if doubt is None else expit(logit(self._rates) + doubt)
        log_sound = np.log1p(-misread * (1 - 1e-6))
        if doubt is not None:
            log_sound = log_sound[:, outcomes.pivot_input]
        owners = (np.arange(len(self._wrong))[:, None] == outcomes.pivot_formula).astype(np.float32)
        sound = np.exp(owners @ (self._pivotal * log_sound))
        self._likelihood = np.where(is_open, 0.5, self._observe(np.abs(self._wrong - sound)))

    def _observe(self, agrees: np.ndarray) -> np.ndarray:
        """The probability of the observed bit, which may be misread itself."""
        return self._rates + (1 - 2 * self._rates) * agrees

    def log_likelihoods(self) -> np.ndarray:
        """Return the log likelihoods, (formulas, rates)."""
        return np.log(self._likelihood).sum(axis=2, dtype=float).T

    def doubt(self, posterior: np.ndarray, n_inputs: int) -> np.ndarray:
        """Return what this target adds to the log odds that an input was misread, (rates, inputs, rows)."""
        formulas, inputs = self._outcomes.pivot_formula, self._outcomes.pivot_input
        gain = (self._observe(self._wrong) / self._likelihood - 1)[:, formulas] * self._pivotal
        votes = ((np.arange(n_inputs)[:, None] == inputs) * posterior[formulas]).astype(np.float32)
        misread = np.minimum(self._rates * (1 + votes @ gain), 1 - self._rates)
        return logit(misread) - logit(self._rates)


def without_rule(X: np.ndarray, y: np.ndarray, last: np.ndarray | None) -> np.ndarray:
    """Return the log evidence of a coin, of a coin for each last value of the target, and of any function."""
    codes = np.where(np.isnan(X), 2, X).astype(np.int8)
    groups = [y] if last is None else [y[last == 0], y[last == 1], y[np.isnan(last)]]
    slow = sum(map(_log_coin, groups))
    # A run that repeats its states tells an arbitrary function nothing new, and so no rule either.
    outcomes = set(zip(map(np.ndarray.tobytes, codes), y.tolist(), strict=True))
    unseen = 1 - len(outcomes) * 0.5 ** X.shape[1]
    arbitrary = -np.inf
    if len(dict(outcomes)) == len(outcomes) and unseen > 0:
        # It hides its regulators only where a state's neighbours, one input away, are all unseen.
        arbitrary = _log_coin(np.array([value for _, value in outcomes])) + X.shape[1] * np.log(unseen)
    return np.array([_log_coin(y), slow, arbitrary])


def _log_coin(y: np.ndarray) -> float:
    ones = y.sum()
    return betaln(ones + 0.5, len(y) - ones + 0.5) - betaln(0.5, 0.5)
