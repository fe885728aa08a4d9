"""The posterior of every target's rival formulas.

The targets of one system inform each other. They share the kind and the level of noise. A variable that
regulates others is likelier to regulate this one. And where several targets contradict an input, it was
probably misread. Each target takes these from the others alone, so that no evidence counts twice.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from . import noise
from .rivals import Rivals

# The prior over kinds of noise counts as this many targets.
_NOISE_PRIOR_WEIGHT = 4.0
_POOLING_ROUNDS = 20
# Every column starts with this many targets to its credit, so only a real hub stands out.
_HUB_PRIOR_WEIGHT = 4.0


class Posterior(NamedTuple):
    """One target's probabilities. What they lack to 1 is that of a function with no short formula."""

    formulas: np.ndarray
    coin: float
    slow_coin: float


def weigh(targets: list[Rivals], n_rows: int, n_columns: int) -> list[Posterior]:
    """Return each target's posterior: first on its own, then in the light of the others'."""
    misread = [noise.Misreading(rivals.tally.outcomes).log_likelihoods() for rivals in targets]
    alone = _posteriors(targets, [rivals.log_priors for rivals in targets], misread)
    return _posteriors(
        targets,
        _priors_with_hubs(targets, alone, n_columns),
        _likelihoods_with_doubts(targets, alone, n_rows, n_columns),
    )


def _posteriors(
    targets: list[Rivals], priors: list[np.ndarray], misread: list[np.ndarray]
) -> list[Posterior]:
    joints = [
        prior[:, None] + np.hstack([_with_exceptions(rivals), likelihoods])
        for rivals, prior, likelihoods in zip(targets, priors, misread, strict=True)
    ]
    by_noise = np.array([np.logaddexp.reduce(joint) for joint in joints])
    evidence = np.hstack([by_noise, [rivals.without_rule for rivals in targets]])
    counts = noise.PRIOR_SHARES
    for _ in range(_POOLING_ROUNDS):
        shares = softmax(evidence + np.log(counts), axis=1)
        counts = _NOISE_PRIOR_WEIGHT * noise.PRIOR_SHARES + shares.sum(axis=0) - shares
    return [
        Posterior(np.exp(joint - total) @ share[: len(total)], *share[len(total) : -1])
        for joint, total, share in zip(joints, by_noise, shares, strict=True)
    ]


def _with_exceptions(rivals: Rivals) -> np.ndarray:
    return noise.with_exceptions(rivals.tally.errors, len(rivals.rows), rivals.tally.open_rows)


def _priors_with_hubs(targets: list[Rivals], posteriors: list[Posterior], n_columns: int) -> list[np.ndarray]:
    credit, uses = np.full(n_columns, _HUB_PRIOR_WEIGHT), []
    for rivals, posterior in zip(targets, posteriors, strict=True):
        uses.append(posterior.formulas @ rivals.reads * rivals.is_other)
        credit[rivals.columns] += uses[-1]
    priors, total = [], credit.sum()
    for rivals, own in zip(targets, uses, strict=True):
        odds = (credit[rivals.columns] - own) / ((total - own.sum()) / n_columns)
        priors.append(rivals.log_priors + rivals.reads @ (np.log(odds) * rivals.is_other))
    return priors


def _likelihoods_with_doubts(
    targets: list[Rivals], posteriors: list[Posterior], n_rows: int, n_columns: int
) -> list[np.ndarray]:
    """One round of belief propagation from the targets to the inputs and back."""
    total, doubts = np.zeros((len(noise.MISREAD_RATES), n_columns, n_rows), np.float32), []
    cells = [np.s_[:, rivals.columns[:, None], rivals.rows] for rivals in targets]
    for rivals, posterior, where in zip(targets, posteriors, cells, strict=True):
        doubts.append(noise.Misreading(rivals.tally.outcomes).doubt(posterior.formulas, len(rivals.columns)))
        total[where] += doubts[-1]
    return [
        noise.Misreading(rivals.tally.outcomes, total[where] - own).log_likelihoods()
        for rivals, own, where in zip(targets, doubts, cells, strict=True)
    ]
