"""A best-first search for the formulas that best explain one target, under any observation model.

A formula's neighbours have one literal added, replaced or removed. Each such edit is a hole into which
any literal may go, and the formula's value is then ``low + change * literal``. So the observation model
can score every literal in every hole with a few matrix products.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .formulas import AND, FALSE, OR, TRUE, Formula, Values, gate, leaves
from .prior import Prior, log_shape

# Formulas that are expanded in a round, and neighbours that are kept from it.
_BEAM, _KEPT = 6, 48
# Rounds without a better formula before the search stops, and the most rounds in all.
_PATIENCE, _MAX_ROUNDS = 3, 20
# A longer formula is scored but not edited: it is no longer a short rule, and has many holes.
_MAX_EDITED_LEAVES = 14
# A formula whose log posterior lags this far behind the best one's is no rival, and only a stepping stone.
MAX_LAG = 8.0

# From ``low`` and ``change``, both (holes, rows), to the log likelihoods (holes, literals).
type Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]


class _Hole(NamedTuple):
    path: tuple[Formula, ...]  # from the top of a formula to one of its nodes
    kind: int | None  # the gate that joins the new literal to that node, or None to replace the node
    low: np.ndarray
    change: np.ndarray
    log_prior: float  # of the edited formula, less that of the new literal


class Found(NamedTuple):
    """Log prior plus log likelihood."""

    formulas: dict[Formula, float]  # best first
    with_input: np.ndarray  # (inputs,) that of the best neighbour, kept or not, which brought in each input


def linear_scorer(values: Values, if_false: np.ndarray, if_true: np.ndarray) -> Scorer:
    """Score by each row's log likelihoods, (settings, rows), at whichever setting suits a formula best."""
    gains, base = (if_true - if_false).astype(np.float32), if_false.sum(axis=1, dtype=np.float32)
    weighted = (gains[:, None] * values.literals).mT
    return lambda low, change: (change @ weighted + (low @ gains.T + base).T[:, :, None]).max(axis=0)


def search(
    values: Values,
    scorer: Scorer,
    prior: Prior,
    seeds: Iterable[Formula] = (),
    *,
    repeats: bool = True,
    patience: int = _PATIENCE,
) -> Found:
    """Edit the best formulas so far, round after round.

    Without ``repeats`` no input is named twice, which would sharpen a value between 0 and 1.
    """
    starts = list(dict.fromkeys([FALSE, TRUE, *seeds]))
    low = values.of(starts)
    fits = scorer(low, np.zeros_like(low))[:, FALSE]
    found = {start: prior(start) + fit for start, fit in zip(starts, fits.tolist(), strict=True)}
    expanded, beam, best, stale = {TRUE}, [start for start in starts if start != TRUE], -np.inf, 0
    with_literal = np.full(len(values.literals), -np.inf)
    for _ in range(_MAX_ROUNDS):
        expanded.update(beam)
        by_formula = [_holes(formula, values, prior) for formula in beam]
        if holes := [hole for some in by_formula for hole in some]:
            fits = scorer(np.array([hole.low for hole in holes]), np.array([hole.change for hole in holes]))
            if not repeats:
                named = np.zeros((len(beam), fits.shape[1]), bool)
                for row, formula in zip(named, beam, strict=True):
                    row[[leaf ^ sign for leaf in leaves(formula) for sign in (0, 1)]] = True
                fits[named.repeat([*map(len, by_formula)], axis=0)] = -np.inf
            scores = (
                fits + prior.of_literal + np.array([hole.log_prior for hole in holes], np.float32)[:, None]
            )
            with_literal = np.maximum(with_literal, scores.max(axis=0))
            for hole, literal in _promising(holes, scores, best):
                formula = _fill(holes[hole], literal)
                if formula not in found:
                    found[formula] = prior(formula) + float(fits[hole, literal])
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        stale, best = (0 if found[ranked[0]] > best else stale + 1), found[ranked[0]]
        beam = [formula for formula in ranked if formula not in expanded][:_BEAM]
        if not beam or stale == patience:
            break
    return Found({formula: found[formula] for formula in ranked}, with_literal[2:].reshape(-1, 2).max(axis=1))


def _promising(holes: list[_Hole], scores: np.ndarray, best: float) -> Iterator[tuple[int, int]]:
    """Yield the hole and the literal of the best neighbours."""
    # A constant removes what it replaces, and adds nothing new anywhere else.
    scores[[hole.kind is not None for hole in holes], : TRUE + 1] = -np.inf
    flat = scores.ravel()
    kept = np.argpartition(flat, -_KEPT)[-_KEPT:] if len(flat) > _KEPT else np.arange(len(flat))
    kept = kept[np.lexsort([kept, -flat[kept]])]
    n_close = np.count_nonzero(flat[kept] > max(best, flat[kept[0]]) - MAX_LAG)
    kept = kept[flat[kept] > -np.inf]
    return (divmod(place, scores.shape[1]) for place in kept[: max(n_close, 3 * _BEAM)].tolist())


def _holes(formula: Formula, values: Values, prior: Prior) -> list[_Hole]:
    n_leaves, n_gates, of_leaves = prior.parts(formula)
    holes: list[_Hole] = []

    def visit(path: tuple[Formula, ...], low: np.ndarray, change: np.ndarray) -> None:
        """List the holes at and below a node, where the formula's value is ``low + change * node``."""
        node = path[-1]
        is_leaf = type(node) is int
        if is_leaf:
            others = of_leaves - float(prior.of_literal[node])
            holes.append(_Hole(path, None, low, change, log_shape(max(n_leaves, 1), n_gates) + others))
        for kind in (AND, OR):
            # Joining by the parent's own kind is an edit of the parent.
            if n_leaves and (len(path) == 1 or path[-2][0] != kind):
                shape = log_shape(n_leaves + 1, n_gates + (is_leaf or node[0] != kind))
                holes.append(_Hole(path, kind, *_beside(kind, values[node], low, change), shape + of_leaves))
        if not is_leaf and node[0] in (AND, OR):
            for operand in node[1]:
                rest = values.joined(node[0], node[1] - {operand})
                visit((*path, operand), *_beside(node[0], rest, low, change))

    if n_leaves <= _MAX_EDITED_LEAVES:
        visit((formula,), values[FALSE], values[TRUE])
    return holes


def _beside(
    kind: int, rest: np.ndarray, low: np.ndarray, change: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pass ``low`` and ``change`` through a gate whose other operands come to ``rest``."""
    through = change * rest
    return (low, through) if kind == AND else (low + through, change - through)


def _fill(hole: _Hole, literal: int) -> Formula:
    *parents, old = hole.path
    new = literal if hole.kind is None else gate(hole.kind, (old, literal))
    for parent in reversed(parents):
        old, new = parent, gate(parent[0], [new, *(parent[1] - {old})])
    return new
