"""A best-first search for the formulas that best explain labelled rows.

A formula's neighbours have one literal added, replaced or removed. Each such edit is a hole into which
any literal may go. The formula has one value where the hole is 0 and another where it is 1, so a single
matrix product counts the errors of every literal in every hole.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .formulas import AND, FALSE, OR, TRUE, Formula, evaluate, gate, to_integers, to_rows
from .prior import Prior, log_shape

# Formulas that are expanded in a round, and neighbours that are kept from it.
_BEAM, _KEPT = 6, 48
# Rounds without a better formula before the search stops, and the most rounds in all.
_PATIENCE, _MAX_ROUNDS = 3, 20
# A longer formula is scored but not edited: it is no longer a short rule, and has many holes.
_MAX_EDITED_LEAVES = 14
# A formula whose log posterior lags this far behind the best one's is no rival, and only a stepping stone.
MAX_LAG = 8.0


class Rows(NamedTuple):
    """What formulas are fitted to."""

    literals: np.ndarray  # (literals, rows), Boolean
    labels: np.ndarray  # (rows,), Boolean
    weights: np.ndarray  # (rows,), the cost of getting each row wrong
    log_likelihood: Callable[[np.ndarray], np.ndarray]  # of a total cost


class _Hole(NamedTuple):
    path: tuple[Formula, ...]  # from the top of a formula to one of its nodes
    kind: int | None  # the gate that joins the new literal to that node, or None to replace the node
    if_false: int
    if_true: int
    log_prior: float  # of the edited formula, less that of the new literal


def search(rows: Rows, prior: Prior, seeds: Iterable[Formula]) -> dict[Formula, float]:
    """Return the formulas found, best first, each with its log prior plus log likelihood."""
    values, (labels,) = to_integers(rows.literals), to_integers(rows.labels[None])
    weights = rows.weights.astype(np.float32)
    weighted_literals = (rows.literals * weights).T

    def wrong(predictions: list[int]) -> np.ndarray:
        return to_rows([prediction ^ labels for prediction in predictions], len(weights))

    starts = list(dict.fromkeys([FALSE, TRUE, *seeds]))
    fits = rows.log_likelihood(wrong([evaluate(start, values) for start in starts]) @ weights)
    found = {start: prior(start) + fit for start, fit in zip(starts, fits.tolist(), strict=True)}
    expanded, beam, best, stale = {TRUE}, [start for start in starts if start != TRUE], -np.inf, 0
    for _ in range(_MAX_ROUNDS):
        expanded.update(beam)
        holes = [hole for formula in beam for hole in _holes(formula, values, prior)]
        if holes:
            if_false = wrong([hole.if_false for hole in holes])
            change = wrong([hole.if_true for hole in holes]) - if_false
            fits = rows.log_likelihood((if_false @ weights)[:, None] + change @ weighted_literals)
            for hole, literal in _promising(holes, fits, prior, best):
                formula = _fill(holes[hole], literal)
                if formula not in found:
                    found[formula] = prior(formula) + float(fits[hole, literal])
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        stale, best = (0 if found[ranked[0]] > best else stale + 1), found[ranked[0]]
        beam = [formula for formula in ranked if formula not in expanded][:_BEAM]
        if not beam or stale == _PATIENCE:
            break
    return {formula: found[formula] for formula in ranked}


def _promising(holes: list[_Hole], fits: np.ndarray, prior: Prior, best: float) -> Iterator[tuple[int, int]]:
    """Yield the hole and the literal of the best neighbours."""
    scores = fits + prior.of_literal + np.array([hole.log_prior for hole in holes], np.float32)[:, None]
    # A constant removes what it replaces, and adds nothing new anywhere else.
    scores[[hole.kind is not None for hole in holes], : TRUE + 1] = -np.inf
    flat = scores.ravel()
    kept = np.argpartition(flat, -_KEPT)[-_KEPT:] if len(flat) > _KEPT else np.arange(len(flat))
    kept = kept[np.lexsort([kept, -flat[kept]])]
    n_close = np.count_nonzero(flat[kept] > max(best, flat[kept[0]]) - MAX_LAG)
    return (divmod(place, scores.shape[1]) for place in kept[: max(n_close, 3 * _BEAM)].tolist())


def _holes(formula: Formula, values: list[int], prior: Prior) -> list[_Hole]:
    n_leaves, n_gates, of_leaves = prior.parts(formula)
    holes: list[_Hole] = []

    def visit(path: tuple[Formula, ...], value: int, if_false: int, if_true: int) -> None:
        """List the holes at and below a node, given the formula's value if the node is false or true."""
        node, now = path[-1], if_false | if_true & value
        is_leaf = type(node) is int
        if is_leaf:
            others = of_leaves - float(prior.of_literal[node])
            holes.append(_Hole(path, None, if_false, if_true, log_shape(max(n_leaves, 1), n_gates) + others))
        for kind, low, high in ((AND, if_false, now), (OR, now, if_true)):
            # Joining by the parent's own kind is an edit of the parent.
            if n_leaves and (len(path) == 1 or path[-2][0] != kind):
                shape = log_shape(n_leaves + 1, n_gates + (is_leaf or node[0] != kind))
                holes.append(_Hole(path, kind, low, high, shape + of_leaves))
        if is_leaf or node[0] not in (AND, OR):
            return
        operands = [(operand, evaluate(operand, values)) for operand in node[1]]
        for operand, own in operands:
            rest = values[node[0]]
            for other, theirs in operands:
                if other is not operand:
                    rest = rest & theirs if node[0] == AND else rest | theirs
            through = if_false | if_true & rest
            visit((*path, operand), own, *((if_false, through) if node[0] == AND else (through, if_true)))

    if n_leaves <= _MAX_EDITED_LEAVES:
        visit((formula,), evaluate(formula, values), values[FALSE], values[TRUE])
    return holes


def _fill(hole: _Hole, literal: int) -> Formula:
    *parents, old = hole.path
    new = literal if hole.kind is None else gate(hole.kind, (old, literal))
    for parent in reversed(parents):
        old, new = parent, gate(parent[0], [new, *(parent[1] - {old})])
    return new
