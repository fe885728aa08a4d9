"""The prior probability of a formula.

It is spread over all formulas of a size and all inputs that could have filled them. So a rule pays for
the number of candidate regulators, and a perfect fit that chance would offer anyway counts for little.
"""

from functools import cache
from math import factorial, log

import numpy as np

from .formulas import AND, OR, TRUE, Formula

# Rules of 0 to 4 literals: the shares in published gene networks, flattened to suit other systems too.
_SIZE_SHARES = (0.02, 0.22, 0.19, 0.15, 0.115)
# Each longer size has this share of the one before, and so has each further gate at a given size.
_SIZE_DECAY, _GATE_DECAY = 0.73, 0.7
# The share of literals that activate: alone, in an OR and in an AND. Any one of a gene's activators tends
# to suffice, and any one of its inhibitors to veto, so negations gather in ANDs.
_ACTIVATING, _ACTIVATING_IN_GATE = 0.7, {OR: 0.82, AND: 0.57}
# The share of literals that are the target's own last value, if that is more than any other input's.
_OWN_SHARE = 0.08
# The share of literals that stand for an undeclared knock-out in a given run.
_HELD_SHARE = 0.002
# That of an input which is ruled out: as good as zero, but with a logarithm.
_BARRED_SHARE = 1e-100
# The longest formula whose shapes are counted exactly. A longer one pays a flat price for each further leaf.
_MAX_COUNTED, _LOG_FURTHER_LEAF = 32, -1.0
_BY_SIGN = {
    kind: (log(share / _ACTIVATING), log((1 - share) / (1 - _ACTIVATING)))
    for kind, share in _ACTIVATING_IN_GATE.items()
}


class Prior:
    """Log priors of formulas on some inputs, out of ``n_candidates`` that may regulate the target."""

    def __init__(
        self, is_own: np.ndarray, n_candidates: int, n_held: int = 0, barred: np.ndarray | bool = False
    ) -> None:
        """``is_own`` marks the target among the inputs. ``n_held`` more mark runs where it may be held."""
        shares = np.where(barred, _BARRED_SHARE, np.maximum(1 / max(n_candidates, 1), _OWN_SHARE * is_own))
        shares = np.r_[shares, [_HELD_SHARE] * n_held]
        signed = np.outer(shares, [_ACTIVATING, 1 - _ACTIVATING]).ravel()
        self.of_literal = np.log(np.r_[1, 1, signed]).astype(np.float32)
        self._of_literal = self.of_literal.tolist()

    def __call__(self, formula: Formula) -> float:
        n_leaves, n_gates, of_leaves = self.parts(formula)
        return log_shape(n_leaves, n_gates) + of_leaves

    def parts(self, formula: Formula) -> tuple[int, int, float]:
        """Return the number of leaves, the number of gates, and the leaves' share of the log prior."""
        if type(formula) is int:
            return int(formula > TRUE), 0, self._of_literal[formula]
        n_leaves, n_gates, total = 0, 1, 0.0
        by_sign = _BY_SIGN.get(formula[0], (0.0, 0.0))
        for operand in formula[1]:
            if type(operand) is int:
                n_leaves += 1
                total += self._of_literal[operand] + by_sign[operand & 1]
            else:
                more_leaves, more_gates, more = self.parts(operand)
                n_leaves, n_gates, total = n_leaves + more_leaves, n_gates + more_gates, total + more
        return n_leaves, n_gates, total


@cache
def log_shape(n_leaves: int, n_gates: int) -> float:
    """Return the log prior of a formula, less that of its literals."""
    if n_leaves > _MAX_COUNTED:
        counted = log_shape(_MAX_COUNTED, min(n_gates, _MAX_COUNTED - 1))
        return counted + _LOG_FURTHER_LEAF * (n_leaves - _MAX_COUNTED)
    last = len(_SIZE_SHARES) - 1
    size = _SIZE_SHARES[min(n_leaves, last)] * _SIZE_DECAY ** max(n_leaves - last, 0)
    if n_leaves < 2:
        return log(size if n_leaves else size / 2)
    gates = _GATE_DECAY ** (n_gates - 1) * (1 - _GATE_DECAY) / (1 - _GATE_DECAY ** (n_leaves - 1))
    # The leaves may be drawn in any order, and the top gate is an AND or an OR.
    return log(size * gates * factorial(n_leaves) / (2 * _n_trees(n_leaves, n_gates)))


@cache
def _n_trees(n_leaves: int, n_gates: int) -> int:
    """Count the trees on labelled leaves whose gates have two operands or more (the Ward numbers)."""
    if not 0 < n_gates < n_leaves:
        return int(n_leaves == 1 and n_gates == 0)
    fewer = n_leaves - 1
    return n_gates * _n_trees(fewer, n_gates) + (fewer + n_gates - 1) * _n_trees(fewer, n_gates - 1)
