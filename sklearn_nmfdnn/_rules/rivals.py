"""The formulas that compete to explain one target's transitions."""

from dataclasses import dataclass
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
)
from .network import TargetFunction, uniform_probes
from .prior import Prior
from .reading import read_draft
from .search import MAX_LAG, search
from .tally import Tally, as_rows

# Beside the network's own inputs, rivals may use the columns that correlate best, up to so many.
_MAX_COLUMNS = 128
# The most rivals that are weighed. With four times as many, the rules are hardly better.
_MAX_RIVALS = 100
# Uniform histories on which formulas are compared with each other and with the network.
_N_PROBES = 1024


@dataclass(frozen=True)
class Rivals:
    """Distinct formulas for one target, with their priors and their fit to the data."""

    rows: np.ndarray  # of X, where the target is observed
    columns: np.ndarray  # of X, which are the formulas' inputs
    is_other: np.ndarray  # (columns,) False for the target's own last value
    formulas: list[Formula]
    stand_ins: list[int]  # the two that name no regulator: the target's commoner value, and its last one
    reads: np.ndarray  # (formulas, columns)
    sizes: np.ndarray
    log_priors: np.ndarray
    tally: Tally
    without_rule: np.ndarray  # the log evidence of the explanations that need no formula
    on_probes: list[int]  # each formula's value on uniform histories
    network_on_probes: np.ndarray

    def is_redundant(self, rival: int) -> bool:
        """Tell whether a shorter formula, on some of the same inputs, fits as well."""
        shorter = (self.sizes < self.sizes[rival]) & (self.tally.misses <= self.tally.misses[rival])
        return not self.reads[shorter][:, ~self.reads[rival]].any(axis=1).all()


def find_rivals(
    function: TargetFunction, X: np.ndarray, y: np.ndarray, allowed: np.ndarray, own: int | None
) -> Rivals:
    """Search the data from the network's function. ``own`` is the column of the target's last value."""
    rows = np.flatnonzero(~np.isnan(y))
    if len(rows) < len(y):
        X, y = X[rows], y[rows]
    last = None if own is None else X[:, own]
    columns = _choose_columns(function.columns, X, y, allowed, own)
    X, place = X[:, columns], {column: j for j, column in enumerate(columns.tolist())}

    prior = Prior(len(columns), int(allowed.sum()), place.get(own))
    draft = substitute(read_draft(function), place)
    commoner = TRUE if y.mean() > 0.5 else FALSE
    stand_ins = [commoner, literal_of(place[own]) if own in place else commoner]
    distinct = _distinct([*stand_ins, *_best_of(search(as_rows(X, y), prior, [draft])), draft], len(columns))
    formulas = list(distinct.values())

    # From here on, only the columns that some formula reads matter.
    reads = np.zeros((len(formulas), len(columns)), bool)
    for row, formula in zip(reads, formulas, strict=True):
        row[list(inputs(formula))] = True
    used = reads.any(axis=0)
    new_places = (used.cumsum() - 1).tolist()
    renumbered = [substitute(formula, new_places) for formula in formulas]
    changes = np.ones(len(y), bool) if last is None else last == 1 - y
    probes = uniform_probes(_N_PROBES, len(columns))
    return Rivals(
        rows=rows,
        columns=columns[used],
        is_other=columns[used] != own,
        formulas=renumbered,
        stand_ins=[formulas.index(formula) for formula in stand_ins],
        reads=reads[:, used],
        sizes=np.array([len(leaves(formula)) for formula in formulas]),
        log_priors=np.array([prior(formula) for formula in formulas]),
        tally=Tally(renumbered, reads[:, used], X[:, used], y, changes),
        without_rule=noise.without_rule(X, y, last),
        on_probes=list(distinct),
        network_on_probes=function(probes[:, [place[column] for column in function.columns]]),
    )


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


def _best_of(found: dict[Formula, float]) -> list[Formula]:
    floor = max(found.values()) - MAX_LAG
    return [formula for formula, score in islice(found.items(), _MAX_RIVALS) if score >= floor]


def _distinct(formulas: list[Formula], n_inputs: int) -> dict[int, Formula]:
    """Keep the first formula of each function, by its value on the probes."""
    values = _probe_values(n_inputs)
    distinct: dict[int, Formula] = {}
    for formula in formulas:
        distinct.setdefault(evaluate(formula, values), formula)
    return distinct


@lru_cache(maxsize=16)
def _probe_values(n_inputs: int) -> list[int]:
    return to_integers(literal_rows(uniform_probes(_N_PROBES, n_inputs)))
