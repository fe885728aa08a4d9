"""The posterior of every target's rival formulas.

The targets of one system share the kind and the level of noise. Each takes these from the others alone,
so that no evidence counts twice.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .rivals import Rivals

# The prior over kinds of noise counts as this many targets.
_NOISE_PRIOR_WEIGHT = 4.0
_POOLING_ROUNDS = 20


class Posterior(NamedTuple):
    """One target's probabilities. What they lack to 1 is that of a function with no short formula."""

    formulas: np.ndarray
    coin: float
    slow_coin: float
    log_evidence: float


def weigh(targets: list[Rivals], prior_shares: np.ndarray) -> list[Posterior]:
    """Return each target's posterior in the light of the others'."""
    by_noise = np.array([np.logaddexp.reduce(rivals.joint) for rivals in targets])
    evidence, counts = np.hstack([by_noise, [rivals.without_rule for rivals in targets]]), prior_shares
    for _ in range(_POOLING_ROUNDS):
        shares = softmax(evidence + np.log(counts), axis=1)
        counts = _NOISE_PRIOR_WEIGHT * prior_shares + shares.sum(axis=0) - shares
    totals = np.logaddexp.reduce(evidence + np.log(counts / counts.sum(axis=1, keepdims=True)), axis=1)
    n = by_noise.shape[1]
    return [
        Posterior(np.exp(rivals.joint - of_rules) @ share[:n], share[n], share[n + 1], total)
        for rivals, of_rules, share, total in zip(targets, by_noise, shares, totals, strict=True)
    ]
