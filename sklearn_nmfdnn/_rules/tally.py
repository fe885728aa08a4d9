"""How formulas fare on one target's transitions, some of whose inputs may be missing."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from . import noise
from .formulas import Formula, evaluate, literal_of, literal_rows, to_integers
from .search import Rows

# In the search, a row that a missing input leaves open costs 1, and an error this much.
_ERROR_COST = 5


def as_rows(X: np.ndarray, y: np.ndarray) -> Rows:
    """Lay out transitions for the search.

    With missing inputs, each row comes twice. A missing literal first takes the label's value and then
    the opposite, so an error counts in both copies and an open row in the second alone.
    """
    literals, labels, missing = literal_rows(X == 1), y == 1, np.isnan(X)
    weights = np.full(len(y), _ERROR_COST)
    if missing.any():
        unknown = np.r_[np.zeros((2, len(y)), bool), missing.T.repeat(2, axis=0)]
        literals = np.hstack([np.where(unknown, fill, literals) for fill in (labels, ~labels)])
        labels, weights = np.tile(labels, 2), np.repeat([_ERROR_COST - 1, 1], len(y))
    return Rows(literals, labels, weights, _log_likelihood_of_cost(len(y)))


@lru_cache(maxsize=16)
def _log_likelihood_of_cost(n_rows: int) -> Callable[[np.ndarray], np.ndarray]:
    """The search does not know the noise yet, so it sums over all rates."""
    errors = np.arange(_ERROR_COST * n_rows + 1) / _ERROR_COST
    table = np.logaddexp.reduce(noise.with_exceptions(errors, n_rows), axis=1).astype(np.float32)
    return lambda cost: table.take(cost.astype(np.intp))


class Tally:
    """Counts for each formula. A row is open if the formula's value there hangs on a missing input.

    Attributes
    ----------
    errors, open_rows : ndarray of shape (formulas,)
    misses : ndarray of shape (formulas,)
        An open row is half a miss.
    n_changes : int
    changes_explained : ndarray of shape (formulas,)
    outcomes : noise.Outcomes
    """

    def __init__(
        self, formulas: list[Formula], reads: np.ndarray, X: np.ndarray, y: np.ndarray, changes: np.ndarray
    ) -> None:
        """``reads`` marks each formula's inputs, and ``changes`` the rows where the target changes."""
        rows, n = as_rows(X, y), len(y)
        values, (labels,) = to_integers(rows.literals), to_integers(rows.labels[None])
        predicted, first_copy = [evaluate(formula, values) for formula in formulas], (1 << n) - 1
        wrong = [(value ^ labels) & first_copy for value in predicted]
        maybe_wrong = [(value ^ labels) >> (len(rows.labels) - n) for value in predicted]
        is_open = [sure ^ maybe for sure, maybe in zip(wrong, maybe_wrong, strict=True)]
        self.errors, self.open_rows = (np.array([*map(int.bit_count, bits)]) for bits in (wrong, is_open))
        self.misses = self.errors + self.open_rows / 2

        (changing,) = to_integers(changes[None])
        self.n_changes = changing.bit_count()
        self.changes_explained = np.array([(changing & ~bits).bit_count() for bits in maybe_wrong])

        pivotal = [
            (_with_input_flipped(formulas[rival], j, values) ^ predicted[rival]) & first_copy
            for rival, j in np.argwhere(reads).tolist()
        ]
        self.outcomes = noise.Outcomes(n, wrong, is_open, pivotal, *np.nonzero(reads))


def _with_input_flipped(formula: Formula, place: int, values: list[int]) -> int:
    flipped, plain, negated = values.copy(), literal_of(place), literal_of(place, True)
    flipped[plain], flipped[negated] = values[negated], values[plain]
    return evaluate(formula, flipped)
