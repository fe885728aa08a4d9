"""Choose a target's rule among its rivals, and say whether the data decides it."""

from collections.abc import Sequence

import numpy as np

from ..dynamics import Evidence
from ..dynamics._expression import Expression, to_text
from .formulas import to_expression, to_rows
from .minimise import simplify
from .posterior import Posterior
from .rivals import Rivals

# The rule should be close to the network's function and to the rivals' vote, mixed in this proportion.
_NETWORK_SHARE = 0.4
# A rule that is e times less probable must be this much closer to them, as a share of all states.
_ERRORS_PER_NAT = 0.003
# A rule is decided when its regulators are all true with this probability, and nothing ties with it. That
# keeps the promised 90% though the search misses some rivals.
_DECIDED = 0.97
# It must also predict so many of the target's changes, and such a share of them. Any two genes that switch
# once fit each other, and a gene that merely keeps pace with the target gets half of its changes right.
_MIN_CHANGES, _MIN_SHARE_OF_CHANGES = 3, 0.7
# A rival with this share of the rule's posterior ties with it.
_TIED = 0.2
_MAX_ALTERNATIVES = 5


def judge(
    rivals: Rivals, posterior: Posterior, atoms: Sequence[tuple[str, int]]
) -> tuple[Expression, Evidence]:
    """Return the rule and its evidence. ``atoms`` names the columns of X."""
    # A coin is best written as its commoner side, and a slow coin as G = G.
    merit = posterior.formulas.copy()
    np.add.at(merit, rivals.stand_ins, [posterior.coin, posterior.slow_coin])
    best = _closest(rivals, posterior.formulas, merit)
    tied = _ties(rivals, merit, best)

    regulators = rivals.reads[best]
    confidence = posterior.formulas @ rivals.reads[:, regulators].all(axis=1) if regulators.any() else 0.0
    is_tested = rivals.tally.changes_explained[best] >= max(
        _MIN_CHANGES, _MIN_SHARE_OF_CHANGES * rivals.tally.n_changes
    )
    n_settled = len(rivals.rows) - int(rivals.tally.open_rows[best])
    names = [atoms[column] for column in rivals.columns]
    rule, *alternatives = (
        to_expression(simplify(rivals.formulas[rival]), names) for rival in [best, *tied[:_MAX_ALTERNATIVES]]
    )
    return rule, Evidence(
        support=n_settled - int(rivals.tally.errors[best]),
        n_transitions=n_settled,
        confidence=min(float(confidence), 1.0),
        decided=bool(confidence >= _DECIDED and is_tested and not tied and best not in rivals.stand_ins),
        alternatives=tuple(map(to_text, alternatives)),
    )


def _closest(rivals: Rivals, posterior: np.ndarray, merit: np.ndarray) -> int:
    """Return the formula with the fewest expected errors. Where no formula is likely, the network decides."""
    predictions = to_rows(rivals.on_probes, len(rivals.network_on_probes))
    votes = (1 - _NETWORK_SHARE) * posterior
    consensus = votes @ predictions + (1 - votes.sum()) * rivals.network_on_probes
    expected_errors = predictions @ (1 - 2 * consensus) / len(consensus)
    loss = expected_errors - _ERRORS_PER_NAT * np.log(merit + np.finfo(float).tiny)
    return next(int(rival) for rival in np.argsort(loss, kind="stable") if not rivals.is_redundant(rival))


def _ties(rivals: Rivals, merit: np.ndarray, best: int) -> list[int]:
    # Whatever the prior prefers, the data cannot rule out a rival that is as short and fits as well.
    is_as_good = (rivals.tally.misses <= rivals.tally.misses[best]) & (rivals.sizes <= rivals.sizes[best])
    is_tied = is_as_good | (merit > _TIED * merit[best])
    order = np.lexsort([-merit, ~is_as_good])
    return [int(rival) for rival in order[is_tied[order]] if rival != best and not rivals.is_redundant(rival)]
