"""One target's function, as a short formula."""

import numpy as np

from .formulas import Formula, Values, literal_of, substitute
from .minimise import all_states, shortest_formula, simplify
from .network import TargetFunction
from .prior import Prior
from .search import linear_scorer, search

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
    literals, lean = _tabulate(function, function.influence()[0])
    values, gain = Values(all_states(len(literals)).T.astype(np.float32)), _ERROR_COST * lean / len(lean)
    scorer = linear_scorer(values, -gain[None], gain[None])
    prior = Prior(np.zeros(len(literals), bool), _MAX_INPUTS)
    best = next(iter(search(values, scorer, prior, [_cover_sure_states(lean)]).formulas))
    return substitute(simplify(best), literals)


def read_draft(function: TargetFunction) -> Formula:
    """Return a formula, on the columns of X, that agrees with the function wherever that is sure."""
    literals, lean = _tabulate(function, function.influence(_N_DRAFT_PROBES)[0])
    return substitute(_cover_sure_states(lean), literals)


def _tabulate(function: TargetFunction, strength: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the influential columns as literals, and the probability less 0.5 in each of their states."""
    places = np.argsort(-strength, kind="stable")[:_MAX_INPUTS]
    # The minimiser branches on the last input first, which should be the strongest.
    places = places[strength[places] >= _MIN_INFLUENCE][::-1]
    bits = np.full((2 ** len(places), len(strength)), 0.5, np.float32)
    bits[:, places] = all_states(len(places))
    return [*map(literal_of, function.columns[places].tolist())], function(bits) - 0.5


def _cover_sure_states(lean: np.ndarray) -> Formula:
    return shortest_formula(lean > _UNSURE, lean < -_UNSURE)
