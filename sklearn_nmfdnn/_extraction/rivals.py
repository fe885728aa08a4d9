"""The formulas that compete to explain one target's transitions."""

from collections.abc import Callable
from functools import lru_cache
from itertools import islice

import numpy as np

from . import noise
from .formulas import (
    FALSE,
    TRUE,
    Formula,
    evaluate,
    inputs,
    leaves,
    literal_of,
    literal_rows,
    substitute,
    to_integers,
    to_rows,
)
from .network import TargetFunction, uniform_probes
from .prior import Prior
from .reading import read_draft
from .search import MAX_LAG, Rows, search

# Beside the network's own inputs, rivals may use the columns that correlate best, up to so many.
_MAX_COLUMNS = 128
# The most rivals that are weighed. With four times as many, the rules are hardly better.
_MAX_RIVALS = 100
# Uniform histories on which formulas are compared with each other and with the network.
_N_PROBES = 1024
# In the search, a row that a missing input leaves open costs 1, and an error this much.
_ERROR_COST = 5


class Rivals:
    """Distinct formulas for one target, with their priors and their fit to the data.

    Attributes
    ----------
    rows, columns : ndarray
        The rows of X where the target is observed, and the columns that are the formulas' inputs.
    formulas : list
    stand_ins : list of int
        The two formulas that name no regulator: the target's commoner value, and its last value.
    reads : ndarray of bool, of shape (formulas, columns)
    is_other : ndarray of bool, of shape (columns,)
        False for the target's own last value.
    sizes, log_priors, errors, open_rows, misses, changes_explained : ndarray of shape (formulas,)
        A row is open if the formula's value there hangs on a missing input. It is half a miss.
    """

    def __init__(
        self, function: TargetFunction, X: np.ndarray, y: np.ndarray, allowed: np.ndarray, own: int | None
    ) -> None:
        """Search from the network's function. ``own`` is the column of the target's last value."""
        self.rows = np.flatnonzero(~np.isnan(y))
        if len(self.rows) < len(y):
            X, y = X[self.rows], y[self.rows]
        last = None if own is None else X[:, own]
        columns = _choose_columns(function.columns, X, y, allowed, own)
        place = {column: j for j, column in enumerate(columns.tolist())}
        self.without_rule = noise.without_rule(X[:, columns], y, last)

        prior = Prior(len(columns), int(allowed.sum()), place.get(own))
        draft = substitute(read_draft(function), place)
        found = search(_rows(X[:, columns], y == 1), prior, [draft])
        commoner = TRUE if y.mean() > 0.5 else FALSE
        stand_ins = [commoner, literal_of(place[own]) if own in place else commoner]
        distinct = _distinct(stand_ins, found, draft, len(columns))
        formulas, self._on_probes = list(distinct.values()), list(distinct)
        self.stand_ins = [formulas.index(formula) for formula in stand_ins]
        self.log_priors = np.array([prior(formula) for formula in formulas])
        self.sizes = np.array([len(leaves(formula)) for formula in formulas])
        probes = uniform_probes(_N_PROBES, len(columns))
        self.network_on_probes = function(probes[:, [place[column] for column in function.columns]])

        reads = np.zeros((len(formulas), len(columns)), bool)
        for row, formula in zip(reads, formulas, strict=True):
            row[list(inputs(formula))] = True
        used = reads.any(axis=0)
        renumbered = (used.cumsum() - 1).tolist()
        self.formulas = [substitute(formula, renumbered) for formula in formulas]
        self.columns, self.reads, self.is_other = columns[used], reads[:, used], columns[used] != own
        self._count(
            _rows(X[:, self.columns], y == 1), np.ones(len(y), bool) if last is None else last == 1 - y
        )

    def _count(self, rows: Rows, changes: np.ndarray) -> None:
        """Record how each formula fares. ``changes`` marks the rows where the target changes."""
        n, values = len(changes), to_integers(rows.literals)
        (labels,), (changing,) = to_integers(rows.labels[None]), to_integers(changes[None])
        predicted = [evaluate(formula, values) for formula in self.formulas]
        first_copy = (1 << n) - 1
        wrong = [(value ^ labels) & first_copy for value in predicted]
        maybe_wrong = [(value ^ labels) >> (len(rows.labels) - n) for value in predicted]
        is_open = [sure ^ maybe for sure, maybe in zip(wrong, maybe_wrong, strict=True)]
        pairs, pivotal = np.nonzero(self.reads), []
        for rival, j in zip(*(side.tolist() for side in pairs), strict=True):
            both = slice(literal_of(j), literal_of(j + 1))
            values[both] = values[both][::-1]
            pivotal.append((evaluate(self.formulas[rival], values) ^ predicted[rival]) & first_copy)
            values[both] = values[both][::-1]
        self.outcomes = noise.Outcomes(n, wrong, is_open, pivotal, *pairs)
        self.errors, self.open_rows = (np.array([*map(int.bit_count, bits)]) for bits in (wrong, is_open))
        self.misses = self.errors + self.open_rows / 2
        self.with_exceptions = noise.with_exceptions(self.errors, n, self.open_rows)
        self.n_changes = changing.bit_count()
        self.changes_explained = np.array([(changing & ~bits).bit_count() for bits in maybe_wrong])

    def is_redundant(self, rival: int) -> bool:
        """Tell whether a shorter formula, on some of the same inputs, fits as well."""
        shorter = (self.sizes < self.sizes[rival]) & (self.misses <= self.misses[rival])
        return not self.reads[shorter][:, ~self.reads[rival]].any(axis=1).all()

    def predictions(self) -> np.ndarray:
        """Return each formula's value on the probes, (formulas, probes)."""
        return to_rows(self._on_probes, _N_PROBES)


def _choose_columns(
    read: np.ndarray, X: np.ndarray, y: np.ndarray, allowed: np.ndarray, own: int | None
) -> np.ndarray:
    columns = np.flatnonzero(allowed)
    if len(columns) > _MAX_COLUMNS:
        # A missing value counts as off here, where it only thins out the candidates.
        on = X == 1
        n_on = on.sum(axis=0)
        correlation = np.abs((y - y.mean()) @ on) / np.sqrt(n_on * (len(y) - n_on) + 1)
        columns = columns[np.argsort(-correlation[columns], kind="stable")[:_MAX_COLUMNS]]
    return np.union1d(columns, [*read, own] if own is not None and allowed[own] else read).astype(int)


def _rows(X: np.ndarray, labels: np.ndarray) -> Rows:
    """Lay out the data for the search.

    With missing inputs, each row comes twice. A missing literal first takes the label's value and then
    the opposite, so an error counts in both copies and an open row in the second alone.
    """
    literals, missing = literal_rows(X == 1), np.isnan(X)
    weights = np.full(len(labels), _ERROR_COST)
    log_likelihood = _log_likelihood_of_cost(len(labels))
    if missing.any():
        unknown = np.r_[np.zeros((2, len(labels)), bool), missing.T.repeat(2, axis=0)]
        literals = np.hstack([np.where(unknown, fill, literals) for fill in (labels, ~labels)])
        labels, weights = np.tile(labels, 2), np.repeat([_ERROR_COST - 1, 1], len(labels))
    return Rows(literals, labels, weights, log_likelihood)


@lru_cache(maxsize=16)
def _log_likelihood_of_cost(n_rows: int) -> Callable[[np.ndarray], np.ndarray]:
    """The search does not know the noise yet, so it sums over all rates."""
    errors = np.arange(_ERROR_COST * n_rows + 1) / _ERROR_COST
    table = np.logaddexp.reduce(noise.with_exceptions(errors, n_rows), axis=1).astype(np.float32)
    return lambda cost: table.take(cost.astype(np.intp))


@lru_cache(maxsize=16)
def _probe_values(n_inputs: int) -> list[int]:
    return to_integers(literal_rows(uniform_probes(_N_PROBES, n_inputs)))


def _distinct(
    stand_ins: list[Formula], found: dict[Formula, float], draft: Formula, n_inputs: int
) -> dict[int, Formula]:
    """Return the formulas worth weighing, one for each function, by its value on the probes."""
    values, floor = _probe_values(n_inputs), max(found.values()) - MAX_LAG
    distinct: dict[int, Formula] = {}
    close = [formula for formula, score in islice(found.items(), _MAX_RIVALS) if score >= floor]
    for formula in [*stand_ins, *close, draft]:
        distinct.setdefault(evaluate(formula, values), formula)
    return distinct
