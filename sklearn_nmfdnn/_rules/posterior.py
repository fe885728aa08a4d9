"""The posterior of every target's rival formulas.

The targets of one system share the kind and the level of noise. Each takes these from the others alone,
so that no evidence counts twice.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from .rivals import Rivals

# The prior over kinds of noise counts as this many targets.
_NOISE_PRIOR_WEIGHT = 4.0
_POOLING_ROUNDS = 20
# Rounds of moving a posterior towards given edge probabilities, and the share of the way that each goes.
_TILTING_ROUNDS, _TILTING_STEP = 3, 0.4
# Edge probabilities are told apart down to this, near 0 and near 1.
_SUREST = 1e-4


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


def tilt(rivals: Rivals, posterior: Posterior, edges: np.ndarray) -> Posterior:
    """Take weight from the formulas that read a column more often than ``edges`` says.

    None is added the other way round: that an edge is likely does not tell its place in the rule.
    """
    mass = posterior.formulas.sum()
    log, wanted = np.log(posterior.formulas + np.finfo(float).tiny), logit(edges.clip(_SUREST, 1 - _SUREST))
    for _ in range(_TILTING_ROUNDS):
        found = logit((softmax(log) @ rivals.reads).clip(_SUREST, 1 - _SUREST))
        log = log + rivals.reads @ (_TILTING_STEP * np.minimum(wanted - found, 0))
    return posterior._replace(formulas=mass * softmax(log))
