"""One target's function, as a short formula."""

import numpy as np

from .formulas import Formula, literal_rows, substitute, to_integers
from .minimise import all_states, shortest_formula, simplify
from .network import TargetFunction
from .prior import Prior
from .search import Rows, search

# The function is tabulated on its most influential inputs: at most so many, each with at least so much.
_MAX_INPUTS, _MIN_INFLUENCE = 10, 0.01
# Where the probability is within this of one half, the first draft may take either value.
_UNSURE = 0.2
# Log likelihood of an expected error of 100%. A literal costs about 4, so it must mend 1% of the states.
_ERROR_COST = 400.0
# A draft only starts a search on the data, so a rough measure of influence will do.
_N_DRAFT_PROBES = 48


def read_rule(function: TargetFunction) -> Formula:
    """Return the formula, on the columns of X, that best trades its length against agreement."""
    columns, lean = _tabulate(function, function.influence()[0])
    n, weights = len(columns), 2 * np.abs(lean) / len(lean)
    rows = Rows(literal_rows(all_states(n)), lean > 0, weights, lambda cost: -_ERROR_COST * cost)
    best = next(iter(search(rows, Prior(n, _MAX_INPUTS, None), [_cover_sure_states(lean, n)])))
    return substitute(simplify(best), columns)


def read_draft(function: TargetFunction) -> Formula:
    """Return a formula, on the columns of X, that agrees with the function wherever that is sure."""
    columns, lean = _tabulate(function, function.influence(_N_DRAFT_PROBES)[0])
    return substitute(_cover_sure_states(lean, len(columns)), columns)


def _tabulate(function: TargetFunction, strength: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the influential columns, and the probability less 0.5 in each of their states."""
    places = np.argsort(-strength, kind="stable")[:_MAX_INPUTS]
    # The minimiser branches on the last input first, which should be the strongest.
    places = places[strength[places] >= _MIN_INFLUENCE][::-1]
    bits = np.full((2 ** len(places), len(strength)), 0.5, np.float32)
    bits[:, places] = all_states(len(places))
    return function.columns[places].tolist(), function(bits) - 0.5


def _cover_sure_states(lean: np.ndarray, n_inputs: int) -> Formula:
    on, off = to_integers(np.array([lean > _UNSURE, lean < -_UNSURE]))
    return shortest_formula(on, off, n_inputs)
